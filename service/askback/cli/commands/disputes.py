from typing import Annotated

import typer

from askback.cli.output import AsJson, Json, examples, print_json
from askback.client.connect import connect

app = typer.Typer(name="disputes", help="For admins: read the probes whose keys are disputed, and rule on them.")

ProbeId = Annotated[int, typer.Argument(metavar="ID", help="The disputed probe.")]
Note = Annotated[str | None, typer.Option(help="Shown to the developer.")]


@app.callback(
    invoke_without_command=True,
    epilog=examples("askback disputes", "askback disputes rekey 12 c", 'askback disputes void 12 --note "Both hold."'),
)
def disputes(
    context: typer.Context,
    resolved: Annotated[bool, typer.Option("--all", help="Include those that are resolved.")] = False,
    cursor: Annotated[int | None, typer.Option(help="Show those older than this probe.")] = None,
    as_json: AsJson = False,
) -> None:
    if context.invoked_subcommand:
        return
    with connect() as client:
        page = client.get("/v1/disputes", resolved=resolved, cursor=cursor)
    if as_json:
        print_json(page)
        return
    from askback.cli.screen import prose, show

    for item in page["items"]:
        _show(item)
    if not page["items"]:
        show("No key has been disputed." if resolved else "No dispute is open.")
    if page["next_cursor"]:
        show(prose(f"`--cursor {page['next_cursor']}` shows older ones.", "dim"))


@app.command(epilog=examples('askback disputes void 12 --note "Two options are true."'))
def void(probe: ProbeId, note: Note = None, as_json: AsJson = False) -> None:
    """Strike the question out. Its answer counts neither way."""
    _rule(probe, {"action": "void", "note": note}, as_json)


@app.command(epilog=examples("askback disputes rekey 12 c"))
def rekey(
    probe: ProbeId,
    key: Annotated[str, typer.Argument(metavar="LETTER", help="The true option.")],
    note: Note = None,
    as_json: AsJson = False,
) -> None:
    """Make another option the key. The answer is graded again."""
    _rule(probe, {"action": "rekey", "key": key, "note": note}, as_json)


@app.command(epilog=examples('askback disputes dismiss 12 --note "I ran it, and it prints 2."'))
def dismiss(probe: ProbeId, note: Note = None, as_json: AsJson = False) -> None:
    """Uphold the key."""
    _rule(probe, {"action": "dismiss", "note": note}, as_json)


def _rule(probe: int, ruling: Json, as_json: bool) -> None:
    with connect() as client:
        ruled = client.post(f"/v1/disputes/{probe}/ruling", ruling)
    if as_json:
        print_json(ruled)
    else:
        _show(ruled)


def _show(item: Json) -> None:
    from askback.cli.flows.asking import excerpt_view, options_view
    from askback.cli.screen import prose, show, text, when

    heading = f"probe {item['probe_id']}  ·  {item['state']}  ·  {when(item['opened_at'])}  ·  recipe {item['recipe']}"
    show(text(heading, "dim"), "")
    if not (shared := item["shared"]):
        show(item["withheld"], "")
        return
    if shared["excerpt"]:
        show(excerpt_view(shared["excerpt"]), "")
    keys = {shared["key"]: "old key", shared["new_key"]: "key"} if shared["new_key"] else {shared["key"]: "key"}
    show(prose(shared["question"], "bold"), "", options_view(shared["options"], keys), "", prose(shared["explanation"]))
    for label, words in (("Argument", shared["argument"]), ("Note", shared["note"])):
        if words:
            show("", text(f"{label}: ", "bold") + prose(words, "not bold"))
    show("")
