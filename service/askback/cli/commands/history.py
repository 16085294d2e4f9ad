from typing import Annotated

import typer

from askback.cli.output import AsJson, Json, examples, print_json
from askback.client.connect import connect

app = typer.Typer()


@app.command(epilog=examples("askback history", "askback history --limit 100 --json"))
def history(
    limit: Annotated[int, typer.Option(min=1, max=200, help="How many to show.")] = 20,
    cursor: Annotated[int | None, typer.Option(help="Show those older than this probe.")] = None,
    as_json: AsJson = False,
) -> None:
    """List your own probes, newest first."""
    with connect() as client:
        page = client.get("/v1/probes", limit=limit, cursor=cursor)
    if as_json:
        print_json(page)
        return
    from askback.cli.screen import prose, show, table, text, when

    rows = table("probe", "asked", "status", "question")
    for item in page["items"]:
        question = prose(item["question"]) if item["question"] else text("erased", "dim")
        if item["note"]:
            question += text(f"\nAn admin wrote: {item['note']}", "dim")
        rows.add_row(text(item["probe_id"]), when(item["created_at"]), text(_status(item)), question)
    show(rows if page["items"] else "You have not been asked anything yet.")
    if page["next_cursor"]:
        show(prose(f"`askback history --cursor {page['next_cursor']}` shows older ones.", "dim"))


def _status(item: Json) -> str:
    lines = [item["status"].replace("_", " ")]
    if item["follows"]:
        lines.append(f"follows {item['follows']}")
    if item["useful"] is not None:
        lines.append("worth asking" if item["useful"] else "not worth asking")
    if item["dispute"] and item["dispute"] != "voided":
        lines.append("re-keyed" if item["dispute"] == "rekeyed" else f"dispute {item['dispute']}")
    return "\n".join(lines)
