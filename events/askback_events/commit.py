"""Writes a batch of commands in one transaction, in which a command that is refused fails alone."""

from collections.abc import Callable, Sequence
from datetime import datetime

from sqlalchemy import Connection, bindparam, exc, insert, select, update

from askback_events import codec
from askback_events.command import Command
from askback_events.errors import Erased, VersionConflict
from askback_events.event import Event, Recorded
from askback_events.merkle import Frontier
from askback_events.schema import blobs, events, head, keys

Listener = Callable[[Connection, Sequence[Recorded[Event]]], None]
Result = list[Recorded[Event]] | Exception

_VERSIONS = select(events.c.stream, events.c.version).where(
    events.c.stream.in_(bindparam("streams", expanding=True)),
    events.c.version.in_(bindparam("versions", expanding=True)),
)
_LIVE_KEYS = select(keys.c.id).where(keys.c.id.in_(bindparam("ids", expanding=True)))
_EARLIER = select(events.c.position, events.c.body).where(events.c.command == bindparam("key"))
_INSERT_EVENTS = insert(events)
_INSERT_BLOBS = insert(blobs)
_MOVE_HEAD = update(head)


class Commit:
    """Made while the head is locked. Rows gather in memory and are written together."""

    def __init__(self, connection: Connection, tree: Frontier, now: datetime, listeners: Sequence[Listener]) -> None:
        self._connection = connection
        self._tree = tree
        self._now = now
        self._listeners = listeners
        self._taken: set[tuple[str, int]] = set()
        self._live_keys: set[str] = set()
        self._recorded: list[Recorded[Event]] = []
        self._event_rows: list[dict[str, object]] = []
        self._blob_rows: list[dict[str, object]] = []

    def write(self, commands: Sequence[Command]) -> list[Result]:
        self._look_up_versions(commands)
        self._look_up_keys(commands)
        results = [self._result_of(command, commands) for command in commands]
        self._flush()
        self._connection.execute(_MOVE_HEAD, {"size": self._tree.size, "frontier": self._tree.packed})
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
        """Versions are dense, so a stream is at `expected` if that version exists and the next does not."""
        appends = [append for command in commands for append in command.appends]
        wanted = {
            "streams": list({append.stream for append in appends}),
            "versions": list({append.expected + step for append in appends for step in (0, 1)}),
        }
        self._taken = {(stream, version) for stream, version in self._connection.execute(_VERSIONS, wanted)}

    def _look_up_keys(self, commands: Sequence[Command]) -> None:
        if ids := list({blob.key for command in commands for blob in command.blobs}):
            self._live_keys = set(self._connection.scalars(_LIVE_KEYS, {"ids": ids}))

    def _recorded_under(self, key: str) -> list[Recorded[Event]]:
        self._flush()
        rows = sorted(self._connection.execute(_EARLIER, {"key": key}), key=lambda row: row.position)
        return [codec.decode(position, body) for position, body in rows]

    def _refusal(self, command: Command) -> Exception | None:
        for append in command.appends:
            reached = append.expected == 0 or (append.stream, append.expected) in self._taken
            if not reached or (append.stream, append.expected + 1) in self._taken:
                return VersionConflict(f"{append.stream} is not at version {append.expected}")
        for blob in command.blobs:
            if blob.key not in self._live_keys:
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
                self._taken.add((append.stream, version))
                recorded.append(placed)
        self._blob_rows += [{"id": blob.id, "key": blob.key, "ciphertext": blob.ciphertext} for blob in command.blobs]
        self._recorded += recorded
        return recorded

    def _row(self, recorded: Recorded[Event], command: str | None) -> dict[str, object]:
        body = codec.encode(recorded)
        return {
            "position": recorded.position,
            "stream": recorded.stream,
            "version": recorded.version,
            "type": recorded.event.TYPE,
            "at": recorded.at,
            "person": recorded.person,
            "command": command,
            "body": body,
            "hashes": self._tree.append(body),
        }

    def _flush(self) -> None:
        if self._blob_rows:
            self._connection.execute(_INSERT_BLOBS, self._blob_rows)
        if self._event_rows:
            self._connection.execute(_INSERT_EVENTS, self._event_rows)
            for listener in self._listeners:
                listener(self._connection, self._recorded)
        self._recorded, self._event_rows, self._blob_rows = [], [], []
