"""The append-only log. Positions are dense, and become visible in order, so a reader never meets a gap."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection

from askback_events import bulk, codec
from askback_events.command import Command
from askback_events.commit import Commit, Listener, Result
from askback_events.database import Database
from askback_events.errors import StoreError, UnreadableEvent
from askback_events.event import Event, Recorded
from askback_events.merkle import Frontier
from askback_events.turnstile import Turnstile

Clock = Callable[[], datetime]

LOCK_IDLE_SECONDS = 8
"""How long PostgreSQL lets the holder of the append lock stay silent before it ends that connection."""

_HEAD = "SELECT size, frontier, folds FROM log_head"
_STREAM = "SELECT position, body FROM events WHERE stream = ? ORDER BY version"
_RANGE = "SELECT position, body FROM events WHERE position > ? AND position <= ? ORDER BY position"


def system_clock() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class Head:
    size: int
    frontier: bytes
    folds: str


class Log:
    def __init__(self, database: Database, clock: Clock = system_clock) -> None:
        self.database = database
        self.clock = clock
        self.listeners: list[Listener] = []
        """Called inside each append's transaction, in order."""
        self.folds = ""
        """Names the projections among the listeners. An append is refused if the database expects others."""
        self._turnstile: Turnstile[Command, list[Recorded[Event]]] = Turnstile(self._commit)

    def append(self, command: Command) -> list[Recorded[Event]]:
        """Returns once the command is durable. Commands that wait in this process share one commit."""
        return self._turnstile.submit(command)

    def stream(self, name: str) -> list[Recorded[Event]]:
        with self.database.read() as connection:
            rows = bulk.run(connection, _STREAM, name)
        return [codec.decode(position, body) for position, body in rows]

    def head(self) -> Head:
        with self.database.read() as connection:
            return read_head(connection)

    def read(self, after: int, limit: int) -> list[Recorded[Event]]:
        """The next events, for a reader that follows the log."""
        with self.database.read() as connection:
            return read_range(connection, after, min(after + limit, read_head(connection).size))

    @contextmanager
    def locked(self) -> Iterator[tuple[Connection, Head]]:
        """A transaction during which nobody else appends. The lock is held until commit."""
        limits = {"idle_in_transaction_session_timeout": LOCK_IDLE_SECONDS, "lock_timeout": self.database.lock_wait}
        with self.database.write(limits) as connection:
            [found] = bulk.run(connection, _HEAD if self.database.is_sqlite else f"{_HEAD} FOR UPDATE")
            yield connection, Head(*found)

    def _commit(self, commands: Callable[[], Sequence[Command]]) -> list[Result]:
        """Whoever comes while the lock is being taken is still in time for this commit."""
        try:
            with self.locked() as (connection, found):
                if found.folds != self.folds:
                    raise StoreError(
                        "Another version of askback has rebuilt this database's projections. "
                        "Restart this program, in that version; nothing was changed."
                    )
                tree = Frontier(found.size, found.frontier)
                return Commit(connection, tree, self.clock(), self.listeners).write(commands())
        except StoreError:
            raise
        except Exception as error:
            if len(commands()) == 1:
                return [error]
            # One command's effect spoiled the transaction. Alone, it spoils only its own.
            return [self._alone(command) for command in commands()]

    def _alone(self, command: Command) -> Result:
        try:
            return self._commit(lambda: [command])[0]
        except StoreError as error:
            return error


def read_head(connection: Connection) -> Head:
    return Head(*bulk.run(connection, _HEAD)[0])


def read_range(connection: Connection, after: int, last: int) -> list[Recorded[Event]]:
    """Every event after one position and up to another. It stops at one that is missing or unreadable."""
    rows = bulk.run(connection, _RANGE, after, last)
    if len(rows) < last - after:
        present = {position for position, _ in rows}
        raise UnreadableEvent(next(p for p in range(after + 1, last + 1) if p not in present), "it is missing")
    return [codec.decode(position, body) for position, body in rows]
