from typing import Annotated

import typer

from askback.cli.output import AsJson, examples, print_json
from askback.client.connect import connect

app = typer.Typer()


@app.command(
    epilog=examples('askback events --purpose "Annual audit"', 'askback events --after 200 --purpose "…" --json')
)
def events(
    purpose: Annotated[str, typer.Option(help="Why you are looking. It is recorded.")],
    after: Annotated[int, typer.Option(min=0, help="Start after this position.")] = 0,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many to show.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Read the log in order. For auditors; no event holds anyone's words."""
    with connect() as client:
        page = client.get("/v1/events", after=after, limit=limit, purpose=purpose)
    if as_json:
        print_json(page)
        return
    from askback.cli.screen import show
    from askback.cli.views.audit import events_view, more

    show(events_view(page["items"]) if page["items"] else "There is no later event.", *more(page, "--after"))
