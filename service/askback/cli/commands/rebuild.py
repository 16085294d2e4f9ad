from typing import Annotated

import typer

from askback.cli.output import AsJson, Failed, examples, print_json
from askback.client.connect import connect

app = typer.Typer()


@app.command(epilog=examples("askback rebuild", "askback rebuild --check"))
def rebuild(
    check: Annotated[bool, typer.Option("--check", help="Only compare with the live tables.")] = False,
    as_json: AsJson = False,
) -> None:
    """Refold the log into the queue and the rate tables. It is free, and the service goes on meanwhile."""
    from askback.cli.screen import progress, show

    with connect() as client, progress("Folding events"):
        result = client.post("/v1/rebuild", check=check)
    if not result["equal"]:
        tables = ", ".join(result["differing"])
        raise Failed(f"These tables are not what the log folds to: {tables}. Run `askback rebuild`.", result)
    if as_json:
        print_json(result)
    else:
        show(f"The live tables {'match' if check else 'were rebuilt from'} the log's {result['events']:,} events.")
