"""Many rows at the price of few: they go straight to the driver, without SQLAlchemy's work for each.

SQLite runs a statement once a row, which is cheap within one process. PostgreSQL runs it once, over a JSON array.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import msgspec
from sqlalchemy import Column, Connection, Dialect, Table, exc

Row = Sequence[Any]
"""Values as the database stores them, so a moment is in microseconds."""

Work = Mapping[str, Sequence[Row]]
"""The rows for each of several statements."""

_json = msgspec.json.Encoder().encode

_GIVEN = "jsonb_array_elements(%s::jsonb) AS given"
# Always true. It makes the planner expect one row, and so find each by its key instead of scanning the table.
_BY_KEY = "jsonb_typeof(given) = 'array'"


class Statements:
    """The SQL that `write` runs on one table. A row holds the columns that it sets, then the primary key."""

    def __init__(self, dialect: Dialect, table: Table, columns: Sequence[str]) -> None:
        quote = dialect.identifier_preparer.quote
        self._is_sqlite = dialect.name == "sqlite"
        self._table = quote(table.name)
        self._key = [quote(column.name) for column in table.primary_key]
        self._others = [quote(name) for name in columns]
        self._given = {
            quote(column.name): _given(dialect, place, column)
            for place, column in enumerate([*(table.c[name] for name in columns), *table.primary_key])
        }

    def put(self) -> str:
        return self._upsert([f"{name} = excluded.{name}" for name in self._others])

    def add(self) -> str:
        return self._upsert([f"{name} = {self._table}.{name} + excluded.{name}" for name in self._others])

    def update(self) -> str:
        return f"UPDATE {self._table} SET {', '.join(self._equated(self._others))} {self._by_key('FROM')}"

    def delete(self) -> str:
        return f"DELETE FROM {self._table} {self._by_key('USING')}"

    def _upsert(self, settings: Sequence[str]) -> str:
        values = ", ".join(self._given.values())
        source = f"VALUES ({values})" if self._is_sqlite else f"SELECT {values} FROM {_GIVEN}"
        action = f"UPDATE SET {', '.join(settings)}" if settings else "NOTHING"
        into = f"{self._table} ({', '.join(self._given)})"
        return f"INSERT INTO {into} {source} ON CONFLICT ({', '.join(self._key)}) DO {action}"

    def _by_key(self, joining: str) -> str:
        this_row = " AND ".join(self._equated(self._key))
        return f"WHERE {this_row}" if self._is_sqlite else f"{joining} {_GIVEN} WHERE {_BY_KEY} AND {this_row}"

    def _equated(self, names: Sequence[str]) -> list[str]:
        return [f"{name} = {self._given[name]}" for name in names]


def _given(dialect: Dialect, place: int, column: Column[Any]) -> str:
    return "?" if dialect.name == "sqlite" else f"(given->>{place})::{column.type.compile(dialect)}"


def write(connection: Connection, work: Work) -> None:
    """Run each statement over its rows, in no set order. So no two may change the same row."""
    with _driver(connection) as driver:
        if connection.dialect.name == "sqlite":
            for statement, rows in work.items():
                driver.executemany(statement, rows)
        elif work:
            # In one order, the same statements are the same text, which PostgreSQL has planned already.
            statements = sorted(work)
            parts = ", ".join(f"part{number} AS ({statement})" for number, statement in enumerate(statements))
            driver.execute(f"WITH {parts} SELECT", [_json(work[statement]).decode() for statement in statements])


def insert(connection: Connection, table: Table, rows: Sequence[Row]) -> None:
    """Add whole rows, which may hold bytes."""
    names = ", ".join(f'"{column.name}"' for column in table.columns)
    with _driver(connection) as driver:
        if connection.dialect.name == "sqlite":
            driver.executemany(f"INSERT INTO {table.name} ({names}) VALUES ({', '.join('?' * len(table.c))})", rows)
            return
        with driver.cursor().copy(f"COPY {table.name} ({names}) FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(_types_of(table, connection.dialect))
            for row in rows:
                copy.write_row(row)


@lru_cache(maxsize=8)
def _types_of(table: Table, dialect: Dialect) -> list[str]:
    return [column.type.compile(dialect).lower() for column in table.columns]


def run(connection: Connection, statement: str, *values: object) -> list[tuple[Any, ...]]:
    """The rows, if any, of a statement that marks each value with `?`."""
    with _driver(connection) as driver:
        if connection.dialect.name == "sqlite":
            return list(driver.execute(statement, values))
        cursor = driver.execute(statement.replace("?", "%s"), values, binary=True)
        return list(cursor.fetchall()) if cursor.rownumber is not None else []


def read_for_each(connection: Connection, query: str, names: Iterable[str]) -> dict[str, Any]:
    """What a query for one value gives for each name, which it calls `given.value`."""
    each = "json_each(?)" if connection.dialect.name == "sqlite" else "json_array_elements_text(?::json)"
    found = run(connection, f"SELECT given.value, ({query}) FROM {each} AS given", _json(list(names)).decode())
    return dict(found)


@contextmanager
def _driver(connection: Connection) -> Iterator[Any]:
    """The driver's own connection, with its errors turned into those that SQLAlchemy would raise."""
    failure = connection.dialect.loaded_dbapi.Error
    try:
        yield connection.connection.driver_connection
    except failure as error:
        if connection.dialect.is_disconnect(error, connection.connection, None):
            # Once SQLAlchemy has met the loss itself, it also drops the pool's other connections to that server.
            with suppress(exc.DBAPIError):
                connection.exec_driver_sql("SELECT 1")
        raise exc.DBAPIError.instance(None, None, error, failure) from None
