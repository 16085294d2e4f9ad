"""Events and names by position and id, for the pages that a look-up returns."""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Connection, select

from askback.people.tables import people
from askback_events import codec
from askback_events.event import Event, Recorded
from askback_events.schema import events


def events_at(connection: Connection, positions: Sequence[int]) -> list[Recorded[Event]]:
    """In the order of the positions."""
    bodies = bodies_at(connection, positions)
    return [codec.decode(position, bodies[position]) for position in positions]


def bodies_at(connection: Connection, positions: Collection[int]) -> dict[int, bytes]:
    rows = connection.execute(select(events.c.position, events.c.body).where(events.c.position.in_(positions)))
    return {row.position: row.body for row in rows}


def names_of(connection: Connection, ids: Iterable[str | None]) -> dict[str | None, str]:
    """An erased person has no entry."""
    rows = connection.execute(select(people.c.id, people.c.name).where(people.c.id.in_(set(ids) - {None})))
    return {row.id: row.name for row in rows}


def one_page(positions: Sequence[int], limit: int) -> tuple[Sequence[int], int | None]:
    """From up to `limit + 1` positions: those of this page, and the cursor of the next."""
    return positions[:limit], positions[limit - 1] if len(positions) > limit else None
