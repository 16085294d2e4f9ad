import typer

from askback.cli.output import AsJson, examples, print_json
from askback.client.connect import connect

app = typer.Typer()


@app.command(epilog=examples("askback serve --json"))
def serve(as_json: AsJson = False) -> None:
    """Print your next probe without asking it, for a script or an agent. `askback record` takes the answer."""
    with connect() as client:
        probe = client.get("/v1/probes/next")
    if as_json:
        print_json(probe)
        return
    from askback.cli.asking import question_view
    from askback.cli.screen import show

    show(question_view(probe))
