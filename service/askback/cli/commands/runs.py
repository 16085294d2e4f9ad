from typing import Annotated

import typer

from askback.cli.output import AsJson, Json, examples, print_json
from askback.client.connect import connect, segment

app = typer.Typer(name="runs", epilog=examples("askback runs", "askback runs retry --all"))


@app.callback(invoke_without_command=True)
def runs(
    context: typer.Context,
    limit: Annotated[int, typer.Option(min=1, max=200, help="How many to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List the runs that ended in error, and count those that are unfinished. For admins."""
    if context.invoked_subcommand:
        return
    with connect() as client:
        failed = client.get("/v1/runs/failed", limit=limit)
    if as_json:
        print_json(failed)
    else:
        _show(failed)


@app.command(epilog=examples("askback runs retry RUN", "askback runs retry --all"))
def retry(
    run: Annotated[str | None, typer.Argument(help="An id from `askback runs`.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every failed run.")] = False,
    as_json: AsJson = False,
) -> None:
    """Try failed runs again, under the recipe that is active now. Under the same one, finished stages stand."""
    from askback.cli.screen import progress, show

    if bool(run) == everything:
        raise typer.BadParameter("Give either a run or --all.")
    with connect() as client, progress("Retrying") as report:
        retried = client.post(f"/v1/runs/{segment(run)}/retry" if run else "/v1/runs/retry")
        for done, id in enumerate(retried["runs"]):
            report(done, len(retried["runs"]))
            client.nudge(id)
    if as_json:
        print_json(retried)
    else:
        show(f"Runs retried: {len(retried['runs']):,}. `askback runs` lists any that fail again.")


def _show(failed: Json) -> None:
    from askback.cli.screen import show, table, text, when

    show(f"Unfinished: {_counts(failed['unfinished'])}.", f"Failed: {_counts(failed['by_code'])}.")
    if not failed["items"]:
        return
    listed = table("Run", "Lane", "Failed", "Why")
    for run in failed["items"]:
        listed.add_row(text(run["id"]), text(run["lane"]), when(run["failed_at"]), text(run["reason"]))
    show("", listed, "", text("`askback runs retry --all` tries them again.", "dim"))


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items())) or "none"
