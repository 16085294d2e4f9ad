"""The queue: every probe that is not settled."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Boolean, Column, Index, Text

from askback_events.event import Recorded
from askback_events.schema import Instant, Position
from askback_events.streams.probe import ProbeMinted, ProbeReinstated, ProbeServed, ProbeSettled
from askback_projections.changes import Change, Delete, Put, Update
from askback_projections.projection import Projection

projection = Projection("pending", version=1)

pending = projection.table(
    "pending",
    Column("probe", Position, primary_key=True, autoincrement=False),
    Column("person", Text, nullable=False),
    Column("session", Text, nullable=False),
    Column("mechanism", Text, nullable=False),
    Column("content_id", Text, nullable=False),
    Column("content_sha256", Text, nullable=False),
    Column("served", Boolean, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("expires_at", Instant, nullable=False),
    Index("pending_by_person", "person", "probe"),
    Index("pending_by_expiry", "expires_at"),
)


@projection.on(ProbeMinted)
def join(recorded: Recorded[ProbeMinted]) -> Iterator[Change]:
    yield _queued(recorded.event, recorded.person, recorded.at)


@projection.on(ProbeReinstated)
def rejoin(recorded: Recorded[ProbeReinstated]) -> Iterator[Change]:
    yield _queued(recorded.event.minted, recorded.person, recorded.event.minted_at)


def _queued(minted: ProbeMinted, person: str | None, at: datetime) -> Put:
    row = {
        "person": person,
        "session": minted.session,
        "mechanism": minted.mechanism,
        "content_id": minted.content.id,
        "content_sha256": minted.content.sha256,
        "served": False,
        "created_at": at,
        "expires_at": minted.expires_at,
    }
    return Put(pending, (minted.probe,), row)


@projection.on(ProbeServed)
def serve(recorded: Recorded[ProbeServed]) -> Iterator[Change]:
    yield Update(pending, (recorded.event.probe,), {"served": True})


@projection.on(ProbeSettled)
def leave(recorded: Recorded[ProbeSettled]) -> Iterator[Change]:
    yield Delete(pending, (recorded.event.probe,))
