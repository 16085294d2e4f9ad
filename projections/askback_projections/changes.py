"""What a fold asks for. A change never depends on reading a table, so any number can be merged before one write."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Table

Key = tuple[Any, ...]
"""The values of a table's primary key, in the order of its columns."""


class Put(NamedTuple):
    """Make a row, or replace it. Columns that are left out are null."""

    table: Table
    key: Key
    values: Mapping[str, Any]


class Update(NamedTuple):
    """Set columns of a row, if it is there."""

    table: Table
    key: Key
    values: Mapping[str, Any]


class Add(NamedTuple):
    """Add to the counters of a row, which start at zero. A table that is added to takes no other change."""

    table: Table
    key: Key
    values: Mapping[str, int]


class Delete(NamedTuple):
    table: Table
    key: Key


Change = Put | Update | Add | Delete


def merge(earlier: Change, later: Change) -> Change:
    """The one change that does what two changes to the same row would."""
    if isinstance(later, Add) and isinstance(earlier, Add):
        totals = dict(earlier.values)
        for column, amount in later.values.items():
            totals[column] = totals.get(column, 0) + amount
        return Add(later.table, later.key, totals)
    if isinstance(later, Update):
        if isinstance(earlier, Delete):
            return earlier
        return type(earlier)(later.table, later.key, {**earlier.values, **later.values})
    return later
