from typing import Annotated

import typer

from askback.cli.output import AsJson, examples, print_json
from askback.client.connect import connect

app = typer.Typer()


@app.command(epilog=examples("askback access", "askback access --json"))
def access(
    limit: Annotated[int, typer.Option(min=1, max=200, help="How many to show.")] = 50,
    cursor: Annotated[int | None, typer.Option(help="Show those before this position.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show who has opened your traces, and why."""
    with connect() as client:
        page = client.get("/v1/access", limit=limit, cursor=cursor)
    if as_json:
        print_json(page)
        return
    from askback.cli.screen import show
    from askback.cli.views.audit import looks_view, more

    show(looks_view(page["items"]) if page["items"] else "Nobody else has opened your traces.", *more(page))
