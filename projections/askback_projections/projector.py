"""Applies folds to events and writes the result, with one statement for each kind of change to each table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Executable, Table, bindparam, delete, update

from askback_events.codec import event_types
from askback_events.database import upsert
from askback_events.event import Event, Recorded
from askback_projections.changes import Add, Change, Delete, Key, Put, Update, merge
from askback_projections.projection import Projection

Shape = tuple[Table, type[Change], tuple[str, ...]]
"""Changes of one shape (table, kind and columns) are one statement."""


class Projector:
    def __init__(self, projections: Sequence[Projection], into: Mapping[Table, Table] | None = None) -> None:
        """`into` sends a table's changes to another table, as a rebuild needs."""
        self._into = into or {}
        self._folds = {
            kind: [fold for projection in projections for fold in projection.folds_of(kind)]
            for kind in event_types().values()
        }
        self._statements: dict[Shape, Executable] = {}

    def __call__(self, connection: Connection, batch: Sequence[Recorded[Event]]) -> None:
        groups: dict[Shape, list[Change]] = defaultdict(list)
        for change in self._fold(batch):
            columns = tuple(change.values) if isinstance(change, Update) else ()
            groups[change.table, type(change), columns].append(change)
        for shape, changes in groups.items():
            if shape not in self._statements:
                self._statements[shape] = _statement(connection, self._into.get(shape[0], shape[0]), shape[1])
            connection.execute(self._statements[shape], _parameters(shape, changes))

    def _fold(self, batch: Sequence[Recorded[Event]]) -> list[Change]:
        rows: dict[tuple[Table, Key], Change] = {}
        for recorded in batch:
            for fold in self._folds[type(recorded.event)]:
                for change in fold(recorded):
                    row = change.table, change.key
                    earlier = rows.get(row)
                    rows[row] = change if earlier is None else merge(earlier, change)
        return list(rows.values())


def _statement(connection: Connection, table: Table, kind: type[Change]) -> Executable:
    if kind in (Update, Delete):
        this_row = [column == bindparam(f"key_{column.name}") for column in table.primary_key]
        return update(table).where(*this_row) if kind is Update else delete(table).where(*this_row)
    insert = upsert(connection, table)
    others = [column for column in table.columns if not column.primary_key]
    if not others:
        return insert.on_conflict_do_nothing()
    new = insert.excluded
    values = {column.name: column + new[column.name] if kind is Add else new[column.name] for column in others}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)


def _parameters(shape: Shape, changes: Sequence[Change]) -> list[dict[str, Any]]:
    table, kind, _ = shape
    inserts = kind in (Put, Add)
    key = [column.name if inserts else f"key_{column.name}" for column in table.primary_key]
    blank = dict.fromkeys(table.columns.keys(), 0 if kind is Add else None) if inserts else {}
    return [
        {**blank, **dict(zip(key, change.key, strict=True)), **({} if isinstance(change, Delete) else change.values)}
        for change in changes
    ]
