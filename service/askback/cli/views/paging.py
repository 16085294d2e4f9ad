"""The last line of a list that has another page."""

from collections.abc import Iterator

from askback.cli.output import Json
from askback.cli.screen import Part, prose


def more(page: Json, option: str = "--cursor") -> Iterator[Part]:
    if page["next_cursor"] is not None:
        yield prose(f"`{option} {page['next_cursor']}` shows more.", "dim")
