from pathlib import Path
from typing import Annotated

import typer

from askback.cli.flows.waiting import holds_up_others, wait_for_verdict, without_waiting
from askback.cli.output import AsJson, Failed, Json, examples, print_json
from askback.client.connect import connect
from askback.errors import Gone, Invalid, TooLarge
from askback.home import home_path

app = typer.Typer()

_STYLES = {"ask": "bold green", "silent": "dim", "error": "bold red"}


@app.command(epilog=examples("askback capture session.jsonl", "askback capture ~/.claude/projects --json"))
def capture(
    paths: Annotated[list[Path], typer.Argument(help="Transcripts, or folders that hold them.", readable=False)],
    as_json: AsJson = False,
) -> None:
    """Read sessions and wait for each verdict: ask, silent or error. The same content again only retries an error."""
    from askback.agents.projects import NOT_ALLOWED, load_projects
    from askback.cli.screen import progress, prose, show
    from askback.transcripts.reading import Unread, read_all

    sessions: list[Json] = []
    failures: list[str] = []
    not_allowed = 0
    verdict_of = wait_for_verdict
    projects = load_projects(home_path())
    with connect() as client, progress("Capturing sessions") as advance:
        for found in read_all(paths):
            if isinstance(found, Unread):
                failures.append(found.reason)
                continue
            if not projects.admits(found):
                not_allowed += 1
                continue
            try:
                accepted = client.post("/v1/sessions", found.model_dump(mode="json"))
            except (Gone, Invalid, TooLarge) as refusal:
                failures.append(f"Session {found.session_id}: {refusal}")
                continue
            sessions.append(verdict_of(client, accepted["id"]))
            if holds_up_others(sessions[-1]):
                verdict_of = without_waiting
            advance(len(sessions), None)
    failures += dict.fromkeys(session["reason"] for session in sessions if session["verdict"] == "error")
    if sessions and not as_json:
        _show(sessions)
    if not_allowed and not as_json:
        show(prose(NOT_ALLOWED.format(not_allowed), "yellow"))
    result = {"sessions": sessions} | ({"not_allowed": not_allowed} if not_allowed else {})
    if failures:
        raise Failed("\n".join(failures), result)
    if as_json:
        print_json(result)


def _show(sessions: list[Json]) -> None:
    from askback.cli.screen import prose, show, table, text

    rows = table("session", "verdict", "why")
    for session in sessions:
        why = f"Probe {session['probe_id']}." if session["probe_id"] else session["reason"]
        rows.add_row(text(session["id"]), text(session["verdict"], _STYLES[session["verdict"]]), prose(why))
    asked = any(session["probe_id"] for session in sessions)
    hint = "Run `askback` to answer." if asked else "`askback why --session ID` explains a verdict."
    show(rows, "", prose(hint))
    if any(session["code"] in ("daily_cap", "daily_cap_unread") for session in sessions):
        show(prose("What the daily cap silences is not asked about later. ASKBACK_DAILY_CAP sets the cap.", "yellow"))
