from contextlib import suppress
from typing import Annotated

import typer

from askback.cli.output import AsJson, Failed, examples, print_json
from askback.client.connect import connect
from askback.errors import Gone
from askback.home import home_path, make_home

app = typer.Typer()

_STYLES = {"broken": "bold red", "unrecognised": "bold red", "warning": "yellow", "quiet": "dim", "ok": "green"}
_FAULTS = {"broken": "Capture is broken.", "unrecognised": "An agent writes a format that askback does not recognise."}


@app.command(epilog=examples("askback doctor", "askback doctor --retry"))
def doctor(
    retry: Annotated[bool, typer.Option("--retry", help="First retry your sessions that ended in error.")] = False,
    as_json: AsJson = False,
) -> None:
    """Tell whether askback is quiet or broken, and what to do. Exits 1 if sessions are not getting through."""
    from askback.agents.doctor import examine, worst

    if retry:
        _retry()
    checks = examine(make_home(home_path()))
    status = worst(checks)
    result = {"ok": status not in _FAULTS, "status": status, "checks": [check.model_dump() for check in checks]}
    if not as_json:
        from askback.cli.screen import prose, show, table, text

        rows = table("check", "status", "found")
        for check in checks:
            advice = prose(f"\n{check.advice}" if check.advice else "", "dim")
            rows.add_row(text(check.subject), text(check.status, _STYLES[check.status]), prose(check.found) + advice)
        show(rows)
    if status in _FAULTS:
        raise Failed(_FAULTS[status], result)
    if as_json:
        print_json(result)


def _retry() -> None:
    from askback.cli.flows.waiting import wait_for_verdict

    with connect() as client:
        for failed in client.get("/v1/capture")["failed"]:
            with suppress(Gone):
                wait_for_verdict(client, client.post(f"/v1/sessions/{failed['id']}/retry")["id"])
