import json
from pathlib import Path
from typing import Annotated

import typer

from askback.cli.output import AsJson, Json, examples, print_json
from askback.client.connect import Client, connect

app = typer.Typer()


@app.command(epilog=examples("askback export mine.json", "askback export | jq .person"))
def export(
    file: Annotated[Path | None, typer.Argument(help="Where to write it. By default, standard output.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write out everything that askback holds about you, as JSON."""
    from askback.agents.saving import save
    from askback.cli.screen import show

    with connect() as client:
        everything = _everything(client)
    if file is None:
        print_json(everything)
        return
    save(file, f"{json.dumps(everything, indent=1, ensure_ascii=False)}\n".encode())
    counts = {part: len(everything[part]) for part in ("events", "contents", "withheld", "erased")}
    if as_json:
        print_json({"file": str(file), **counts})
        return
    show(f"Wrote {file}, with {counts['events']:,} events and {counts['contents']:,} contents.")
    if counts["withheld"]:
        show(f"{counts['withheld']:,} more are withheld until your waiting probes are answered or skipped.")


def _everything(client: Client) -> Json:
    from askback.cli.screen import progress

    events: list[Json] = []
    contents: dict[str, str] = {}
    withheld: set[str] = set()
    erased: set[str] = set()
    with progress("Reading events") as advance:
        cursor = 0
        while cursor is not None:
            page = client.get("/v1/export", cursor=cursor)
            events += page["items"]
            contents |= page["contents"]
            withheld.update(page["withheld"])
            erased.update(page["erased"])
            cursor = page["next_cursor"]
            advance(len(events), None)
    return {
        "person": page["person"],
        "events": events,
        # Two runs may share a blob, and only one of them be withheld.
        "contents": {id: text for id, text in contents.items() if id not in withheld},
        "withheld": sorted(withheld),
        "erased": sorted(erased),
    }
