"""Each failure names its cause, exits 1, and loses nothing."""

import sqlite3
from contextlib import closing

import pytest

from askback_events.database import Database
from askback_events.streams.run import RunRequested
from tests.support.programs import askback
from tests.support.sessions import asking, write_transcript


@pytest.fixture
def transcript(tmp_path):
    return write_transcript(tmp_path / "session.jsonl", asking())


@pytest.fixture
def probe(transcript):
    return askback("capture", transcript, "--json").json["sessions"][0]["probe_id"]


def error_of(*arguments, **options):
    ran = askback(*arguments, "--json", **options)
    assert (ran.status, ran.err) == (1, "")
    return ran.json["error"]


@pytest.mark.parametrize("command", ["capture", "digest"])
@pytest.mark.parametrize(("content", "cause"), [(None, "not"), ("", "empty"), ('{"colour": "red"}\n', "recognise")])
def test_a_file_that_is_no_transcript_is_named_and_never_silent(world, tmp_path, command, content, cause):
    path = tmp_path / "odd.jsonl"
    if content is not None:
        path.write_text(content)

    error = error_of(command, path)

    assert "odd.jsonl" in error
    assert cause in error
    assert world.events(RunRequested) == []


def test_one_bad_file_does_not_lose_the_good_one_after_it(tmp_path, transcript):
    ran = askback("capture", tmp_path / "missing.jsonl", transcript, "--json")

    assert ran.status == 1
    assert [session["verdict"] for session in ran.json["sessions"]] == ["ask"]


def test_a_bad_letter_records_nothing(probe):
    assert "a, b, c, d" in error_of("record", probe, "--pick", "z")
    assert askback("serve", "--json").json["probe_id"] == probe


def test_an_answer_can_be_repeated_but_not_changed(probe):
    first = askback("record", probe, "--pick", "a").json

    assert askback("record", probe, "--pick", " A").json == first
    assert "cannot be changed" in error_of("record", probe, "--pick", "b")


@pytest.mark.parametrize(
    "arguments", [("record", 999, "--skip"), ("why", 999), ("why", 10**30), ("why", "--session", "x")]
)
def test_an_unknown_id_is_said_to_be_unknown(arguments):
    assert "You have no" in error_of(*arguments)


def test_an_expired_probe_takes_no_answer(world):
    assert "expired" in error_of("record", world.mint(), "--pick", "a")  # The world's clock is months behind.


@pytest.mark.parametrize(
    "arguments", [("record", 1), ("record", 1, "--skip", "--wrong"), ("why",), ("capture",), ("fly",)]
)
def test_misuse_exits_2(arguments):
    assert askback(*arguments).status == 2


def test_a_corrupt_database_is_named_and_left_as_it_is(home):
    home.mkdir()
    (home / "askback.db").write_bytes(b"not a database" * 500)

    assert "askback.db is corrupt" in error_of("serve")
    assert (home / "askback.db").read_bytes() == b"not a database" * 500


def test_a_locked_database_is_named_and_takes_the_answer_afterwards(home, probe, monkeypatch):
    monkeypatch.setitem(Database.__init__.__kwdefaults__, "lock_wait", 0.05)
    with closing(sqlite3.connect(home / "askback.db", isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")

        assert "askback.db is locked" in error_of("record", probe, "--pick", "a")

    assert askback("record", probe, "--skip").json["outcome"] == "skipped"


def test_a_lost_master_key_is_not_replaced_and_everything_returns_with_it(home, probe, tmp_path):
    kept = (home / "master.key").rename(tmp_path / "kept.key")

    assert "master.key is missing" in error_of("serve")
    assert not (home / "master.key").exists()
    assert askback("serve", "--json", ASKBACK_MASTER_KEY_FILE=kept).json["probe_id"] == probe


@pytest.mark.parametrize(("content", "cause"), [("ab" * 32, "is not the master key"), ("hello", "64 hexadecimal")])
def test_another_master_key_is_refused(home, probe, content, cause):
    (home / "master.key").write_text(content)

    assert cause in error_of("serve")


@pytest.mark.parametrize(
    ("environ", "cause"),
    [
        ({"ASKBACK_DATABASE_URL": "mysql://db/askback"}, "not on mysql"),
        ({"ASKBACK_DATABASE_URL": "what"}, "cannot be read"),
        ({"ASKBACK_DAILY_CAP": "many"}, "ASKBACK_DAILY_CAP"),
        ({"ASKBACK_URL": "example", "ASKBACK_TOKEN": "t"}, "http://"),
    ],
)
def test_a_bad_setting_is_named(environ, cause):
    assert cause in error_of("serve", **environ)


def test_the_home_and_all_in_it_are_private(home, probe):
    assert home.stat().st_mode & 0o077 == 0
    assert [(home / name).stat().st_mode & 0o077 for name in ("askback.db", "master.key")] == [0, 0]
