"""A `Query` gives what SQLAlchemy would give for the same statement, and fails as it would."""

from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import Boolean, Column, LargeBinary, MetaData, Table, Text, bindparam, func, literal, select

from askback_events.database import Database, insert_if_absent
from askback_events.driver import Query, among, each_of
from askback_events.errors import StoreError
from askback_events.schema import Instant
from tests.events.test_bulk import AWKWARD

notes = Table(
    "notes",
    MetaData(),
    Column("name", Text, primary_key=True),
    Column("at", Instant),
    Column("seen", Boolean),
    Column("content", LargeBinary),
)

NOON = datetime(2026, 7, 1, 12, 0, 0, 1, tzinfo=UTC)
ADD = Query(insert_if_absent(notes).returning(notes.c.name))


@pytest.fixture
def connection(database_url):
    with closing(Database(database_url)) as database, database.read() as opened:
        notes.create(opened)
        for hours, name in enumerate(AWKWARD):
            ADD.all(opened, name=name, at=NOON + timedelta(hours=hours), seen=hours % 2 == 0, content=name.encode())
        ADD.all(opened, name="blank", at=None, seen=None, content=None)
        yield opened


@pytest.mark.parametrize(
    ("statement", "values"),
    [
        (select(notes), {}),
        (select(notes).where(notes.c.at > bindparam("since")), {"since": NOON}),
        (select(notes.c.seen).where(notes.c.at == NOON, notes.c.name.not_like("%x")), {}),
        (select(notes.c.at.label("when")).limit(bindparam("most")), {"most": 2}),
    ],
    ids=["every type", "a moment given", "constants", "a label and a limit"],
)
def test_it_reads_as_sqlalchemy_does(connection, statement, values):
    statement = statement.order_by(notes.c.name)
    expected = [row._asdict() for row in connection.execute(statement, values)]

    found = [row._asdict() for row in Query(statement).all(connection, **values)]

    assert expected
    assert repr(found) == repr(expected)  # So that 1 does not pass for True.


def test_a_row_that_is_there_is_not_inserted_again(connection):
    assert ADD.scalar(connection, name="blank", at=NOON, seen=True, content=b"") is None
    assert ADD.scalar(connection, name="new", at=NOON, seen=True, content=b"") == "new"


@pytest.mark.parametrize("names", [[], ["007"], AWKWARD, [*AWKWARD, *map(str, range(70_000))]], ids=len)
def test_any_number_of_any_strings_can_be_looked_for(connection, names):
    found = Query(select(notes.c.name).where(among(notes.c.name, "names"))).all(connection, names=names)

    assert {row.name for row in found} == set(names) & set(AWKWARD)


def test_given_strings_come_back_as_a_table(connection):
    assert Query(select(each_of("names").c.value)).all(connection, names=AWKWARD) == [(name,) for name in AWKWARD]


def test_one_failure_clears_the_pool_of_every_connection_that_the_server_has_ended(cluster):
    url, one = cluster.new_database(), Query(select(literal(1)))
    with closing(Database(url)) as database, closing(Database(url)) as other:
        with ExitStack() as stack:
            pooled = [stack.enter_context(database.read()).scalar(func.pg_backend_pid()) for _ in range(3)]
        with other.read() as connection:
            for process in pooled:
                connection.execute(func.pg_terminate_backend(process, 10_000))

        with pytest.raises(StoreError, match="cannot be used"), database.read() as connection:
            one.scalar(connection)

        with ExitStack() as stack:
            assert [one.scalar(stack.enter_context(database.read())) for _ in range(3)] == [1] * 3
