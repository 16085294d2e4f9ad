"""Lists the hook in `--help`. The entry point calls it directly, before any of this is imported."""

from typing import Annotated

import typer

from askback.cli.output import examples

app = typer.Typer()


@app.command(epilog=examples("""echo '{"transcript_path": "/path/to/session.jsonl"}' | askback hook"""))
def hook(
    home: Annotated[str | None, typer.Option(help="Stands in for ASKBACK_HOME where that is unset.")] = None,
) -> None:
    """Called by an agent when a session ends, with its payload on standard input. Prints nothing and exits 0."""
    from askback.agents import hook as agents

    agents.hook(["--home", home] if home else [])
