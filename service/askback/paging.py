"""Cuts one page from a query. The cursor is the key of the page's last row, so new rows never shift a page."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select


def page_of(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    key: ColumnElement[Any],
    cursor: int | None,
    limit: int,
    *,
    oldest_first: bool = False,
) -> tuple[Sequence[Row[*tuple[Any, ...]]], int | None]:
    """The rows, and the cursor of the next page if there is one. `key` is a column that the query selects."""
    if cursor is not None:
        query = query.where(key > cursor if oldest_first else key < cursor)
    rows = connection.execute(query.order_by(key if oldest_first else key.desc()).limit(limit + 1)).all()
    return rows[:limit], rows[limit - 1]._mapping[key] if len(rows) > limit else None
