import re
from typing import Annotated, get_args

import typer

from askback.cli.output import AsJson, Json, examples, print_json
from askback.client.connect import connect
from askback_events.vocabulary import Area

app = typer.Typer()

_AREAS = get_args(Area)


@app.command(epilog=examples("askback mute 12", "askback mute sql", "askback mute sql --off", "askback mute"))
def mute(
    subject: Annotated[
        str | None, typer.Argument(metavar="[ID_OR_AREA]", help=f"A probe, or one of: {', '.join(_AREAS)}.")
    ] = None,
    off: Annotated[bool, typer.Option("--off", help="Undo the mute.")] = False,
    as_json: AsJson = False,
) -> None:
    """Stop questions about a probe's mechanism, or about an area. Alone, it lists all that limits your questions."""
    if off and subject is None:
        raise typer.BadParameter("Say which probe or area to unmute.")
    body = None if subject is None else _subject(subject.strip().lower())
    with connect() as client:
        pace = client.post("/v1/pace/unmute" if off else "/v1/pace/mute", body) if body else client.get("/v1/pace")
    if as_json:
        print_json(pace)
    else:
        _show(pace)


def _subject(word: str) -> Json:
    if re.fullmatch(r"[0-9]{1,18}", word):
        return {"probe_id": int(word)}
    if word not in _AREAS:
        raise typer.BadParameter(f"Give a probe's id, or one of: {', '.join(_AREAS)}.")
    return {"area": word}


def _show(pace: Json) -> None:
    from askback.cli.screen import prose, show, table, text, when

    rows = table("muted", "what")
    for area in pace["muted_areas"]:
        rows.add_row(text(area), "The whole area.")
    for probe in pace["muted_probes"]:
        rows.add_row(text(probe["probe_id"]), prose(probe["question"]) if probe["question"] else text("erased", "dim"))
    show(*((rows, prose("`--off` undoes a mute.", "dim")) if rows.row_count else ("Nothing is muted.",)))
    show("", f"In the last 24 hours you had {pace['asked_today']} of at most {pace['daily_cap']} questions.")
    if pace["snoozed_until"]:
        show(f"Snoozed until {when(pace['snoozed_until'])}.")
    if pace["backed_off_until"]:
        show(f"After three skips in a row, there are no new questions until {when(pace['backed_off_until'])}.")
