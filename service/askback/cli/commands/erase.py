from typing import Annotated

import typer

from askback.cli.output import AsJson, examples
from askback.client.connect import connect

app = typer.Typer()


@app.command(epilog=examples("askback erase NAME --yes > receipt.txt", "askback erase local --yes"))
def erase(
    name: Annotated[str, typer.Argument(help="Without a server, you are `local`.")],
    yes: Annotated[bool, typer.Option("--yes", help="Confirm. It cannot be undone.")] = False,
    as_json: AsJson = False,
) -> None:
    """Destroy a person's content, keys, name and tokens, and print a signed receipt."""
    if not yes:
        raise typer.BadParameter("Erasing cannot be undone, not even from a backup. Add --yes to go on.")
    with connect() as client:
        receipt = client.post("/v1/erasures", {"name": name})
    from askback.cli.notes import print_receipt

    print_receipt(receipt, as_json)
