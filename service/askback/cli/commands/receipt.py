from typing import Annotated

import typer

from askback.cli.output import AsJson, examples, print_json
from askback.client.connect import connect

app = typer.Typer()


@app.command(epilog=examples("askback receipt", "askback receipt 412 > receipt.txt"))
def receipt(
    position: Annotated[int | None, typer.Argument(min=1, help="The erasure's position in the log.")] = None,
    cursor: Annotated[int | None, typer.Option(help="List those before this position.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print an erasure's signed receipt again or, with no position, list the erasures."""
    from askback.cli.notes import print_receipt
    from askback.cli.screen import show
    from askback.cli.views.audit import erasures_view, more

    with connect() as client:
        found = client.get(f"/v1/erasures/{position}") if position else client.get("/v1/erasures", cursor=cursor)
    if position:
        print_receipt(found, as_json)
    elif as_json:
        print_json(found)
    else:
        show(erasures_view(found["items"]) if found["items"] else "Nothing has been erased.", *more(found))
