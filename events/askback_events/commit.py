"""Writes a batch of commands in one transaction, in which a command that is refused fails alone."""

from collections.abc import Callable, Sequence
from datetime import datetime

from sqlalchemy import Connection, bindparam, exc, select

from askback_events import bulk, codec
from askback_events.command import Command
from askback_events.errors import Erased, VersionConflict
from askback_events.event import Event, Recorded
from askback_events.merkle import Frontier
from askback_events.schema import blobs, events, microseconds

Listener = Callable[[Connection, Sequence[Recorded[Event]]], None]
Result = list[Recorded[Event]] | Exception

_VERSION = "SELECT coalesce(max(version), 0) FROM events WHERE stream = given.value"
_KEY_LIVES = "SELECT count(*) FROM vault_keys WHERE id = given.value"
_EARLIER = select(events.c.position, events.c.body).where(events.c.command == bindparam("key"))
_MOVE_HEAD = "UPDATE log_head SET size = ?, frontier = ?"


class Commit:
    """Made while the head is locked. Rows gather in memory and are written together."""

    def __init__(self, connection: Connection, tree: Frontier, now: datetime, listeners: Sequence[Listener]) -> None:
        self._connection = connection
        self._tree = tree
        self._now = now
        self._listeners = listeners
        self._versions: dict[str, int] = {}
        self._key_lives: dict[str, int] = {}
        self._recorded: list[Recorded[Event]] = []
        self._event_rows: list[bulk.Row] = []
        self._blob_rows: list[bulk.Row] = []

    def write(self, commands: Sequence[Command]) -> list[Result]:
        self._look_up_versions(commands)
        self._look_up_keys(commands)
        results = [self._result_of(command, commands) for command in commands]
        self._flush()
        bulk.run(self._connection, _MOVE_HEAD, self._tree.size, self._tree.packed)
        return results

    def _result_of(self, command: Command, batch: Sequence[Command]) -> Result:
        if command.key and (earlier := self._recorded_under(command.key)):
            return earlier
        if refusal := self._refusal(command):
            return refusal
        recorded = self._record(command)
        if command.effect:
            self._flush()
            command.effect(self._connection)
            self._look_up_keys(batch)  # An effect may have destroyed one.
        return recorded

    def _look_up_versions(self, commands: Sequence[Command]) -> None:
        streams = {append.stream for command in commands for append in command.appends}
        self._versions = bulk.read_for_each(self._connection, _VERSION, streams)

    def _look_up_keys(self, commands: Sequence[Command]) -> None:
        if ids := {blob.key for command in commands for blob in command.blobs}:
            self._key_lives = bulk.read_for_each(self._connection, _KEY_LIVES, ids)

    def _recorded_under(self, key: str) -> list[Recorded[Event]]:
        self._flush()
        rows = sorted(self._connection.execute(_EARLIER, {"key": key}), key=lambda row: row.position)
        return [codec.decode(position, body) for position, body in rows]

    def _refusal(self, command: Command) -> Exception | None:
        for append in command.appends:
            if self._versions[append.stream] != append.expected:
                return VersionConflict(f"{append.stream} is not at version {append.expected}")
        for blob in command.blobs:
            if not self._key_lives[blob.key]:
                return Erased(blob.key)
        if command.guard:
            self._flush()
            try:
                command.guard(self._connection)
            except exc.SQLAlchemyError:
                raise
            except Exception as refusal:
                return refusal
        return None

    def _record(self, command: Command) -> list[Recorded[Event]]:
        recorded = []
        for append in command.appends:
            for version, event in enumerate(append.events, start=append.expected + 1):
                at = append.at or self._now
                placed = Recorded(self._tree.size + 1, append.stream, version, at, append.person, command.actor, event)
                self._event_rows.append(self._row(placed, command.key))
                self._versions[append.stream] = version
                recorded.append(placed)
        self._blob_rows += [(blob.id, blob.key, blob.ciphertext) for blob in command.blobs]
        self._recorded += recorded
        return recorded

    def _row(self, recorded: Recorded[Event], command: str | None) -> bulk.Row:
        """In the order of the table's columns."""
        body = codec.encode(recorded)
        place = recorded.position, recorded.stream, recorded.version
        about = recorded.event.TYPE, microseconds(recorded.at), recorded.person, command
        return *place, *about, body, self._tree.append(body)

    def _flush(self) -> None:
        if self._blob_rows:
            bulk.insert(self._connection, blobs, self._blob_rows)
        if self._event_rows:
            bulk.insert(self._connection, events, self._event_rows)
            for listener in self._listeners:
                listener(self._connection, self._recorded)
        self._recorded, self._event_rows, self._blob_rows = [], [], []
