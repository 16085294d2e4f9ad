from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from askback.cli.output import AsJson, Failed, examples, print_json
from askback.client.connect import connect
from askback.home import home_path

app = typer.Typer()

_A_REQUEST = 25


@app.command(epilog=examples("askback import-grask ~/.claude/grask/grask.db"))
def import_grask(
    database: Annotated[Path, typer.Argument(metavar="DB", help="It is not changed.", readable=False)],
    as_json: AsJson = False,
) -> None:
    """Bring in your sessions, probes and answers from grask, with their dates and costs. It can be run again."""
    from askback.agents.projects import NOT_ALLOWED, load_projects
    from askback.cli.screen import progress, prose, show
    from askback.grask.database import read_grask

    projects = load_projects(home_path())
    found, faults = read_grask(database)
    sessions = [session.model_dump(mode="json") for session in found if projects.admits_folder(session.cwd)]
    new = Counter(sessions=0, probes=0, outcomes=0)
    with connect() as client, progress("Importing sessions") as advance:
        for start in range(0, len(sessions), _A_REQUEST):
            advance(start, len(sessions))
            new.update(client.post("/v1/imports/grask", {"sessions": sessions[start : start + _A_REQUEST]}))
    if not_allowed := len(found) - len(sessions):
        new["not_allowed"] = not_allowed
    if not as_json:
        show(f"Newly imported: {new['sessions']} sessions, {new['probes']} probes and {new['outcomes']} outcomes.")
        show(*([prose(NOT_ALLOWED.format(not_allowed), "yellow")] if not_allowed else []))
    if faults:
        raise Failed("\n".join([*faults, "The other sessions were imported."]), new)
    if as_json:
        print_json(new)
