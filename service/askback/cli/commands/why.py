from typing import Annotated

import typer

from askback.cli.output import AsJson, examples, print_json
from askback.client.connect import connect, segment

app = typer.Typer()


@app.command(epilog=examples("askback why 12", "askback why 12 --full", "askback why --session 3fa85f6457174562"))
def why(
    probe: Annotated[int | None, typer.Argument(metavar="[ID]", help="A probe's id.")] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Explain a session's verdict instead.")] = None,
    revision: Annotated[int | None, typer.Option(help="With --session: an earlier revision, from 1.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Also show each prompt, request and reply.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show why a probe was asked, or why a session led to none."""
    if (probe is None) == (session is None):
        raise typer.BadParameter("Give either a probe's id or --session.")
    with connect() as client:
        if session is None:
            hydration = client.get(f"/v1/probes/{probe}/hydrate")
        else:
            hydration = client.get(f"/v1/sessions/{segment(session)}/hydrate", revision=revision)
    if as_json:
        print_json(hydration)
        return
    from askback.cli.screen import show
    from askback.cli.why_view import why_view

    show(*why_view(hydration, full=full))
