from pathlib import Path
from typing import Annotated

import typer

from askback.cli.output import AsJson, Failed, Json, examples, print_json
from askback.home import home_path

app = typer.Typer()


@app.command(epilog=examples("askback digest session.jsonl", "askback digest ~/.claude/projects --json"))
def digest(
    paths: Annotated[list[Path], typer.Argument(help="Transcripts, or folders that hold them.", readable=False)],
    as_json: AsJson = False,
) -> None:
    """Show exactly what would be uploaded. Stores nothing and calls nobody."""
    from askback.agents.projects import NOT_ALLOWED, load_projects
    from askback.transcripts.reading import Unread, read_all

    projects = load_projects(home_path())
    found = list(read_all(paths))
    unread = [each.reason for each in found if isinstance(each, Unread)]
    digests = [each for each in found if not isinstance(each, Unread) and projects.admits(each)]
    not_allowed = len(found) - len(unread) - len(digests)
    result: Json = {"sessions": [each.model_dump(mode="json") for each in digests]}
    if not_allowed:
        result["not_allowed"] = not_allowed
    if digests and not as_json:
        from askback.cli.screen import show, table, text

        rows = table("agent", "session", "project", "typed turns", "edits", "lines skipped")
        for each in digests:
            typed = sum(turn.role == "human" for turn in each.turns)
            rows.add_row(
                *map(text, (each.format, each.session_id, each.cwd, typed, len(each.edits), each.skipped_lines))
            )
        show(rows, *(text(note, "yellow") for each in digests for note in each.notes))
        show(text("--json prints every word that would be uploaded.", "dim"))
    if not_allowed and not as_json:
        from askback.cli.screen import prose, show

        show(prose(NOT_ALLOWED.format(not_allowed), "yellow"))
    if unread:
        raise Failed("\n".join(unread), result)
    if as_json:
        print_json(result)
