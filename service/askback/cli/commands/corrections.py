import sys
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from askback.cli.output import AsJson, Failed, Json, examples, print_json
from askback.client.connect import Client, connect
from askback.errors import AskbackError, Conflict

app = typer.Typer(
    name="corrections", help="Log where you had to correct the agent, and teach it.", no_args_is_help=True
)


class Source(StrEnum):
    user = "user"
    self = "self"


class Strength(StrEnum):
    strong = "strong"
    pattern = "pattern"


@app.command(epilog=examples("askback corrections scan ~/.claude/projects", "askback corrections scan . --review"))
def scan(
    paths: Annotated[list[Path], typer.Argument(help="Transcripts, or folders that hold them.", readable=False)],
    review: Annotated[bool, typer.Option("--review", help="Go through the findings, and log some.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find where you corrected the agent, with no model. Nothing is stored unless you review it."""
    from askback.cli.screen import show
    from askback.cli.views import corrections as corrections_view
    from askback.corrections import mining
    from askback.corrections.suggestions import Suggestion, suggestions
    from askback.transcripts.digest import Digest
    from askback.transcripts.reading import Unread, read_all

    unread: list[str] = []
    suggested: list[Suggestion] = []

    def one_at_a_time() -> Iterator[Digest]:
        for found in read_all(paths):
            if isinstance(found, Unread):
                unread.append(found.reason)
            else:
                suggested.extend(suggestions(found) if review else ())
                yield found

    result = mining.scan(one_at_a_time()).model_dump(mode="json")
    if review and result["sessions"]:
        with connect() as client:
            logged = [item["found_in"] for item in _all_corrections(client)]
            new = (each for each in suggested if each.place.model_dump() not in logged)
            entries = [entry.model_dump(mode="json") for entry in corrections_view.review(new)]
            result |= _log(client, "/v1/corrections/batch", {"entries": entries}, as_json)
    elif result["sessions"] and not as_json:
        show(*corrections_view.scan_view(result))
    if unread:
        raise Failed("\n".join(unread), result)
    if as_json:
        print_json(result)


@app.command(epilog=examples('askback corrections add "Ran npm install" "Always use pnpm in this repository"'))
def add(
    failure: Annotated[str, typer.Argument(help="What the agent did, in at most 30 words.")],
    correction: Annotated[str, typer.Argument(help="What it should do, in at most 30 words.")],
    context: Annotated[str | None, typer.Option(help="What it was working on.")] = None,
    tokens_wasted: Annotated[int | None, typer.Option(min=0, help="What the failure cost.")] = None,
    source: Annotated[Source, typer.Option(help="Who noticed: you, or the agent itself.")] = Source.user,
    strength: Annotated[Strength | None, typer.Option(help="By default, read from the wording.")] = None,
    as_json: AsJson = False,
) -> None:
    """Log one correction."""
    new = {
        "failure": failure,
        "correction": correction,
        "context": context or None,
        "tokens_wasted": tokens_wasted,
        "source": source,
        "strength": strength,
    }
    with connect() as client:
        result = _log(client, "/v1/corrections", new, as_json)
    if as_json:
        print_json(result)


@app.command("import", epilog=examples("askback corrections import .pi/corrections.jsonl"))
def import_file(
    file: Annotated[Path, typer.Argument(help="A corrections.jsonl of pi-upskill.", readable=False)],
    as_json: AsJson = False,
) -> None:
    """Log the entries of a pi-upskill file. Importing it again adds only what is new."""
    from askback.cli.screen import show, text
    from askback.corrections.upskill import parse

    imported = parse(file.read_bytes(), str(file))
    entries = [entry.model_dump(mode="json") for entry in imported.entries]
    with connect() as client:
        result = _log(client, "/v1/corrections/batch", {"entries": entries}, as_json)
    if as_json:
        print_json(result | {"markers": imported.markers, "shortened_lines": imported.shortened_lines})
    elif imported.shortened_lines:
        show(text(f"Lines cut to 30 words: {', '.join(map(str, imported.shortened_lines))}.", "yellow"))


@app.command(epilog=examples("askback corrections export corrections.jsonl", "askback corrections export | wc -l"))
def export(
    file: Annotated[Path | None, typer.Argument(help="A new file. By default, standard output.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write your corrections as a pi-upskill file."""
    from askback.corrections.entry import Entry
    from askback.corrections.upskill import render

    with connect() as client:
        entries = [Entry.model_validate(item) for item in _all_corrections(client)]
    data = render(entries)
    if file:
        if file.is_file() and file.read_bytes() not in (b"", data):
            raise Conflict(f"{file} is already there, with other content. Export to a new file.")
        file.write_bytes(data)
    if as_json:
        print_json({"entries": [entry.model_dump(mode="json", exclude_none=True) for entry in entries]})
    elif file is None:
        sys.stdout.write(data.decode())


@app.command(epilog=examples("askback corrections status"))
def status(as_json: AsJson = False) -> None:
    """Show what counts, what was addressed and what came back."""
    with connect() as client:
        _show_status(client.get("/v1/corrections/status"), as_json)


@app.command(epilog=examples("askback corrections dismiss 4"))
def dismiss(id: Annotated[int, typer.Argument(help="A correction's id.")], as_json: AsJson = False) -> None:
    """Stop a correction from counting."""
    with connect() as client:
        _show_status(client.post(f"/v1/corrections/{id}/dismiss"), as_json)


@app.command(epilog=examples("askback corrections propose", "askback corrections propose --apply"))
def propose(
    repo: Annotated[Path, typer.Option(metavar="DIR", help="The project's root.", readable=False)] = Path(),
    apply: Annotated[bool, typer.Option("--apply", help="Write the proposal that was shown last.")] = False,
    as_json: AsJson = False,
) -> None:
    """Propose the one edit to the agent's instructions that would save the most tokens."""
    from askback.cli.screen import show
    from askback.cli.views.corrections import offer_view
    from askback.corrections.project import Project
    from askback.corrections.teaching import apply_edit, propose_edit

    project = Project(repo)
    with connect() as client:
        offer = apply_edit(client, project) if apply else propose_edit(client, project)
    if as_json:
        print_json(offer)
    else:
        show(*offer_view(offer))


def _log(client: Client, route: str, body: Json, as_json: bool) -> Json:
    """Logs entries and, if they fill the log, proposes an edit for the current folder."""
    from askback.cli.screen import show
    from askback.cli.views.corrections import offer_view, progress_view
    from askback.corrections.project import Project
    from askback.corrections.teaching import propose_edit

    logged = client.post(route, body)
    progress, offer = logged["status"], {}
    if progress["open"] - len(logged["ids"]) < progress["threshold"] <= progress["open"]:
        try:
            offer = propose_edit(client, Project(Path()))
        except AskbackError as error:
            # The entries are stored, and a failure here would invite logging them again.
            offer = {"proposal": None, "note": f"No edit could be proposed. {error}"}
    if not as_json:
        skipped = f" Skipped, as logged before or forgotten: {logged['skipped']}." if logged["skipped"] else ""
        show(f"Logged: {len(logged['ids'])}.{skipped}", *(offer_view(offer) if offer else [progress_view(progress)]))
    return logged | offer


def _all_corrections(client: Client) -> Iterator[Json]:
    page = client.get("/v1/corrections")
    yield from page["items"]
    while page["next_cursor"]:
        page = client.get("/v1/corrections", cursor=page["next_cursor"])
        yield from page["items"]


def _show_status(status: Json, as_json: bool) -> None:
    if as_json:
        print_json(status)
        return
    from askback.cli.screen import show
    from askback.cli.views.corrections import status_view

    show(*status_view(status))
