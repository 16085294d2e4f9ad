"""Every probe that a person was given, and what became of it."""

from collections.abc import Iterator

from sqlalchemy import BigInteger, Boolean, Column, Index, Text

from askback_events.event import Recorded
from askback_events.schema import Instant, Position
from askback_events.streams.probe import (
    DisputeDismissed,
    KeyDisputed,
    ProbeAnswered,
    ProbeExpired,
    ProbeMinted,
    ProbeRated,
    ProbeReinstated,
    ProbeRekeyed,
    ProbeVoided,
    ProbeWithdrawn,
)
from askback_projections.changes import Change, Put, Update
from askback_projections.projection import Projection

projection = Projection("history", version=2)

probes = projection.table(
    "probes",
    Column("probe", Position, primary_key=True, autoincrement=False),
    Column("person", Text, nullable=False),
    Column("session", Text, nullable=False),
    Column("run", Text, nullable=False),
    Column("recipe", Text, nullable=False),
    Column("mechanism", Text, nullable=False),
    Column("area", Text),
    Column("content_id", Text, nullable=False),
    Column("content_sha256", Text, nullable=False),
    Column("follows", BigInteger),
    # `pending`, an outcome, `expired`, `withdrawn` or `voided`.
    Column("status", Text, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("expires_at", Instant, nullable=False),
    Column("settled_at", Instant),
    Column("useful", Boolean),
    # `open`, `dismissed`, `voided` or `rekeyed`.
    Column("dispute", Text),
    Index("probes_by_person", "person", "probe"),
    Index("probes_by_status", "status", "settled_at"),
    Index("probes_by_follows", "follows"),
    Index("probes_by_dispute", "dispute", "probe"),
)


@projection.on(ProbeMinted)
def mint(recorded: Recorded[ProbeMinted]) -> Iterator[Change]:
    minted = recorded.event
    row = {
        "person": recorded.person,
        "session": minted.session,
        "run": minted.run,
        "recipe": minted.labels.recipe,
        "mechanism": minted.mechanism,
        "area": minted.labels.area,
        "content_id": minted.content.id,
        "content_sha256": minted.content.sha256,
        "follows": minted.follows,
        "status": "pending",
        "created_at": recorded.at,
        "expires_at": minted.expires_at,
    }
    yield Put(probes, (minted.probe,), row)


@projection.on(ProbeAnswered)
def answer(recorded: Recorded[ProbeAnswered]) -> Iterator[Change]:
    yield Update(probes, (recorded.event.probe,), {"status": recorded.event.outcome, "settled_at": recorded.at})


@projection.on(ProbeExpired)
def expire(recorded: Recorded[ProbeExpired]) -> Iterator[Change]:
    yield Update(probes, (recorded.event.probe,), {"status": "expired", "settled_at": recorded.at})


@projection.on(ProbeWithdrawn)
def withdraw(recorded: Recorded[ProbeWithdrawn]) -> Iterator[Change]:
    yield Update(probes, (recorded.event.probe,), {"status": "withdrawn", "settled_at": recorded.at})


@projection.on(ProbeReinstated)
def reinstate(recorded: Recorded[ProbeReinstated]) -> Iterator[Change]:
    yield Update(probes, (recorded.event.minted.probe,), {"status": "pending", "settled_at": None})


@projection.on(ProbeRated)
def rate(recorded: Recorded[ProbeRated]) -> Iterator[Change]:
    yield Update(probes, (recorded.event.probe,), {"useful": recorded.event.useful})


@projection.on(KeyDisputed)
def dispute(recorded: Recorded[KeyDisputed]) -> Iterator[Change]:
    yield Update(probes, (recorded.event.probe,), {"dispute": "open"})


@projection.on(DisputeDismissed)
def dismiss(recorded: Recorded[DisputeDismissed]) -> Iterator[Change]:
    yield Update(probes, (recorded.event.probe,), {"dispute": "dismissed"})


@projection.on(ProbeVoided)
def void(recorded: Recorded[ProbeVoided]) -> Iterator[Change]:
    yield Update(probes, (recorded.event.probe,), {"dispute": "voided", "status": "voided"})


@projection.on(ProbeRekeyed)
def rekey(recorded: Recorded[ProbeRekeyed]) -> Iterator[Change]:
    yield Update(probes, (recorded.event.probe,), {"dispute": "rekeyed", "status": recorded.event.outcome})
