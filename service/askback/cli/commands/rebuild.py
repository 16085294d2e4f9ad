import time
from typing import Annotated

import typer

from askback.cli.output import AsJson, Failed, Json, examples, print_json
from askback.client.connect import Client, connect
from askback.errors import NotFound

app = typer.Typer()

_MOST_MISSES = 50


@app.command(epilog=examples("askback rebuild", "askback rebuild --check", "askback rebuild --as-of 2026-03-02T09:00Z"))
def rebuild(
    check: Annotated[bool, typer.Option("--check", help="Only compare with the live tables.")] = False,
    as_of: Annotated[
        str | None, typer.Option(metavar="POSITION|TIME", help="Only show your queue and the rates as they were then.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Refold the log into the queue and the rate tables. It is free, and the service goes on meanwhile."""
    if check and as_of is not None:
        raise typer.BadParameter("Choose one of --check and --as-of.")
    with connect() as client:
        result = _followed(client, client.post("/v1/rebuilds", check=check, as_of=as_of))
    past = result.pop("past")
    if result["differing"]:
        tables = ", ".join(result["differing"])
        raise Failed(f"These tables are not what the log folds to: {tables}. Run `askback rebuild`.", result)
    if as_json:
        print_json({"events": result["events"], **past} if past else result)
    elif past:
        _show_past(past)
    else:
        from askback.cli.screen import show

        show(f"The live tables {'match' if check else 'were rebuilt from'} the log's {result['events']:,} events.")


def _followed(client: Client, job: Json) -> Json:
    from askback.cli.screen import progress

    misses = 0
    with progress("Folding events") as advance:
        while job["result"] is None:
            advance(job["folded"], job["of"])
            try:
                job, misses = client.get(f"/v1/rebuilds/{job['id']}"), 0
            except NotFound:  # Behind a load balancer, only some requests reach the server that has it.
                misses += 1
                if misses > _MOST_MISSES:
                    raise
                time.sleep(0.1)
    return dict(job["result"])


def _show_past(past: Json) -> None:
    from askback.cli.screen import show, table, text, when
    from askback.cli.views.rates import rates_view

    rows = table("probe", "topic", "asked", "shown")
    for probe in past["queue"]:
        shown = "yes" if probe["served"] else "no"
        rows.add_row(str(probe["probe_id"]), text(probe["topic"] or "(erased)"), when(probe["created_at"]), shown)
    show(
        text(f"As of {when(past['at'])}, position {past['position']:,}\n", "bold"),
        rows if past["queue"] else "Your queue was empty.",
        "",
        *rates_view(past["rates"], ["recipe"]),
    )
