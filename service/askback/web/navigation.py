"""The menu, and the words that confirm a change. A missing link guards nothing: the use case behind it does."""

from askback.people.access import Caller, Permission

Section = tuple[str, dict[str, str]]

_SECTIONS: dict[Permission | None, Section] = {
    None: ("You", {"/": "Next probe", "/history": "History", "/privacy": "Privacy", "/settings": "Settings"}),
    Permission.SEE_TEAM_RATES: ("Team", {"/team": "Rates"}),
    Permission.AUDIT: ("Audit", {"/audit": "Search", "/events": "Events", "/checkpoints": "Checkpoints"}),
    Permission.ADMINISTER: (
        "Admin",
        {
            "/people": "People",
            "/budgets": "Budgets",
            "/runs": "Failed runs",
            "/disputes": "Disputes",
            "/recipes": "Recipes",
            "/replays": "Replays",
        },
    ),
}

DONE = {
    "voted": "Your vote is counted. It helps to choose what gets asked.",
    "disputed": "Your dispute is with the admins. Their ruling will show here.",
    "saved": "Saved.",
    "revoked": "The token is revoked.",
    "retried": "Queued again. Stages that had finished are not paid for twice.",
    "ruled": "The ruling is recorded, and the developer can read it.",
    "activated": "This recipe now reads every new session.",
    "signed": "A checkpoint is signed. Keep a copy away from this server.",
}


def menu_for(caller: Caller) -> list[Section]:
    return [section for needed, section in _SECTIONS.items() if needed is None or caller.may(needed)]
