"""Rows that go straight to the driver arrive as they would through SQLAlchemy, and so do its errors."""

from contextlib import ExitStack, closing

import pytest
from sqlalchemy import BigInteger, Boolean, Column, LargeBinary, MetaData, Table, Text, exc, select

from askback_events import bulk
from askback_events.database import Database
from askback_events.errors import StoreError

notes = Table(
    "notes",
    MetaData(),
    Column("user", Text, primary_key=True),
    Column("order", BigInteger, primary_key=True),
    Column("text", Text),
    Column("seen", Boolean),
)
files = Table("files", MetaData(), Column("name", Text, primary_key=True), Column("content", LargeBinary))

AWKWARD = ["", "null", 'it\'s "so" \\n\n\t%s ? $1', '["a"]', "007", "日本語 🙂"]


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as opened:
        with opened.write() as connection:
            notes.create(connection)
            files.create(connection)
        yield opened


def statements(database, *columns):
    return bulk.Statements(database.engine.dialect, notes, columns)


def written(database, work):
    with database.write() as connection:
        bulk.write(connection, work)
        return set(map(tuple, connection.execute(select(notes))))


def test_any_text_and_any_number_arrive_unchanged(database):
    rows = [(text, True, text, 2**63 - 1) for text in AWKWARD] + [(None, None, "ada", -(2**63))]

    found = written(database, {statements(database, "text", "seen").put(): rows})

    assert found == {(user, order, text, seen) for text, seen, user, order in rows}


def test_statements_that_are_sent_together_each_change_only_their_own_rows(database):
    put = statements(database, "text", "seen").put()
    written(database, {put: [("old", False, "ada", order) for order in range(4)]})

    found = written(
        database,
        {
            put: [("put", None, "ada", 0)],
            statements(database, "seen").update(): [(True, "ada", 1), (True, "nobody", 1)],
            statements(database).delete(): [("ada", 2), ("nobody", 3)],
        },
    )

    assert found == {("ada", 0, "put", None), ("ada", 1, "old", True), ("ada", 3, "old", False)}


def test_inserted_bytes_are_found_again_by_name(database):
    contents = {name: name.encode() + bytes(range(256)) for name in AWKWARD}

    with database.write() as connection:
        bulk.insert(connection, files, list(contents.items()))
        found = bulk.read_for_each(connection, "SELECT content FROM files WHERE name = given.value", [*contents, "x"])

    assert found == contents | {"x": None}


def test_a_broken_constraint_is_an_integrity_error_and_undoes_the_transaction(database):
    with pytest.raises(exc.IntegrityError), database.write() as connection:
        bulk.insert(connection, files, [("a", b"1"), ("a", b"2")])

    with database.read() as connection:
        assert bulk.run(connection, "SELECT name FROM files") == []


def test_one_failure_clears_the_pool_of_every_connection_that_the_server_has_ended(cluster):
    url = cluster.new_database()
    with closing(Database(url)) as database, closing(Database(url)) as other:
        with ExitStack() as stack:
            pooled = [bulk.run(stack.enter_context(database.read()), "SELECT pg_backend_pid()") for _ in range(3)]
        with other.read() as connection:
            for [(process,)] in pooled:
                bulk.run(connection, "SELECT pg_terminate_backend(?, 10000)", process)

        with pytest.raises(StoreError, match="cannot be used"), database.read() as connection:
            bulk.run(connection, "SELECT 1")

        with ExitStack() as stack:
            assert [bulk.run(stack.enter_context(database.read()), "SELECT 1") for _ in range(3)] == [[(1,)]] * 3
