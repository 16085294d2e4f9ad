"""Rows that go straight to the driver arrive as they would through SQLAlchemy, and so do its errors."""

from contextlib import closing

import pytest
from sqlalchemy import BigInteger, Boolean, Column, LargeBinary, MetaData, Table, Text, exc, select

from askback_events import bulk
from askback_events.database import Database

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


def test_bytes_arrive_unchanged_beside_other_rows(database):
    contents = {name: name.encode() + bytes(range(256)) for name in AWKWARD}
    of_files = bulk.Statements(database.engine.dialect, files, ["content"])

    written(database, {of_files.insert(): [(content, name) for name, content in contents.items()]})
    notes_found = written(database, {of_files.update(): [(b"", "007")], statements(database).put(): [("ada", 1)]})

    with database.read() as connection:
        assert dict(connection.execute(select(files)).all()) == contents | {"007": b""}
    assert notes_found == {("ada", 1, None, None)}


def test_a_statement_with_no_rows_changes_nothing(database):
    assert written(database, {statements(database, "text", "seen").put(): []}) == set()


def test_a_broken_constraint_is_an_integrity_error_and_undoes_the_transaction(database):
    with pytest.raises(exc.IntegrityError):
        written(database, {statements(database, "text").insert(): [("first", "ada", 1), ("second", "ada", 1)]})

    assert written(database, {}) == set()
