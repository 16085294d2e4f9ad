"""Draws the pages that an auditor's look-ups return."""

from rich.console import RenderableType
from rich.table import Table

from askback.cli.output import Json
from askback.cli.screen import dollars, prose, table, text, when


def looks_view(looks: list[Json]) -> RenderableType:
    rows = table("when", "who", "opened", "purpose")
    for look in looks:
        about = f"probe {look['probe']}" if look["probe"] else f"session {look['session']}" if look["session"] else ""
        purpose = text(look["purpose"]) if look["purpose"] else text("erased", "dim")
        rows.add_row(when(look["at"]), text(look["viewer"]), text(f"{look['what']} {about}"), purpose)
    return rows


def decisions_view(decisions: list[Json]) -> RenderableType:
    rows = _unbroken(table("when", "run", "probe", "stage", "by"), "run", "probe", "stage")
    for each in decisions:
        by = f"{each['model'] or each['kind']} {each['prompt_version']}"
        rows.add_row(when(each["at"]), *map(text, (each["run"], each["probe"], each["stage"], by)))
    return rows


def sent_view(decisions: list[Json]) -> RenderableType:
    rows = _unbroken(table("when", "run", "to", "tokens", "cost"), "run", "tokens", "cost")
    for each in decisions:
        sent, tokens = each["sent"], each["sent"]["tokens"]
        count = f"{tokens['input'] + tokens['cache_read'] + tokens['cache_write']:,}" if tokens else "unknown"
        to = f"{each['model']} at {sent['base_url'] or sent['backend']}, for {each['stage']}"
        rows.add_row(when(each["at"]), *map(text, (each["run"], to, count)), dollars(sent["cost_usd"]))
    return rows


def events_view(events: list[Json]) -> RenderableType:
    rows = _unbroken(table("position", "when", "type", "stream"), "position", "type")
    for each in events:
        cells = each["type"], f"{each['stream']}@{each['version']}"
        rows.add_row(text(each["position"]), when(each["at"]), *map(text, cells))
    return rows


def erasures_view(erasures: list[Json]) -> RenderableType:
    rows = _unbroken(table("position", "when", "person", "erased"), "position", "person")
    for each in erasures:
        what = f"session {each['session']}" if each["session"] else "everything"
        rows.add_row(text(each["position"]), when(each["at"]), text(each["person"]), text(what))
    return rows


def more(page: Json, option: str = "--cursor") -> list[RenderableType]:
    cursor = page["next_cursor"]
    return [] if cursor is None else [prose(f"`{option} {cursor}` shows more.", "dim")]


def _unbroken(rows: Table, *headings: str) -> Table:
    """An id is copied into the next command, so the other columns give way to it."""
    for column in rows.columns:
        column.no_wrap = column.header in headings
    return rows
