"""A database with grask's tables, filled by a test."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

OPTIONS = ["It is dropped", "It is sent twice", "It waits in the buffer"]
QUOTE = "why does the message vanish when the socket closes?"

_SCHEMA = """
CREATE TABLE sessions (session_id, cwd, git_branch, verdict, signal, topic, cost_usd, duration_ms, triaged_at);
CREATE TABLE seeds (id INTEGER PRIMARY KEY, session_id, signal, topic, quotes, refs, hypothesis, cost_usd);
CREATE TABLE probes (
    id INTEGER PRIMARY KEY, seed_id, question, options, correct_idx, explanation, cost_usd, created_at
);
CREATE TABLE asks (id INTEGER PRIMARY KEY, probe_id, asked_at, outcome, objection);
CREATE TABLE answers (ask_id, answer);
ALTER TABLE sessions ADD discarded_usd;
ALTER TABLE sessions ADD discard_reason;
"""


class Grask:
    """Each method adds a row and returns its id. Everything happens at `when`."""

    def __init__(self, path, days_ago=1):
        self.path = path
        self.when = datetime.now(UTC) - timedelta(days=days_ago)
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(_SCHEMA)

    def session(self, id, verdict="ask", **columns):
        row = {"session_id": id, "cwd": "/srv/relay", "verdict": verdict, "cost_usd": 0.05}
        self._add("sessions", row | {"triaged_at": self.when.isoformat()} | columns)
        return id

    def seed(self, session, quote=QUOTE):
        row = {"session_id": session, "signal": "asked_why", "topic": f"unflushed buffers {session}", "cost_usd": 0.2}
        lists = {"quotes": json.dumps([quote]), "refs": '["net/send.py:4"]'}
        return self._add("seeds", row | lists | {"hypothesis": "Closing a socket sends what is buffered."})

    def probe(self, seed, **columns):
        row = {"seed_id": seed, "question": "What becomes of an unflushed message?", "options": json.dumps(OPTIONS)}
        row |= {"correct_idx": 0, "explanation": "Nothing flushes it.", "cost_usd": 0.3}
        return self._add("probes", row | {"created_at": self.when.isoformat()} | columns)

    def asked(self, id, **columns):
        return self.probe(self.seed(self.session(id)), **columns)

    def answer(self, probe, outcome, picked=None, objection=None):
        at = (self.when + timedelta(hours=1)).isoformat()
        ask = self._add("asks", {"probe_id": probe, "asked_at": at, "outcome": outcome, "objection": objection})
        if picked:
            self._add("answers", {"ask_id": ask, "answer": picked})

    def _add(self, table, row):
        statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        with closing(sqlite3.connect(self.path)) as connection, connection:
            return connection.execute(statement, list(row.values())).lastrowid
