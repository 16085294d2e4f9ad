import typer

from askback.cli.output import AsJson, examples, print_json
from askback.cli.serving import next_probe
from askback.client.connect import connect

app = typer.Typer()


@app.command(epilog=examples("askback serve --json"))
def serve(as_json: AsJson = False) -> None:
    """Print your next probe without asking it, for a script or an agent. `askback record` takes the answer."""
    with connect() as client:
        probe = next_probe(client)
    if as_json:
        print_json(probe)
        return
    from askback.cli.flows.asking import question_view
    from askback.cli.screen import show

    show(question_view(probe))
