"""Each person's snooze and mutes."""

from collections.abc import Iterator

from sqlalchemy import BigInteger, Column, Text

from askback_events.event import Recorded
from askback_events.schema import Instant
from askback_events.streams.pace import (
    AreaMuted,
    AreaUnmuted,
    MechanismMuted,
    MechanismUnmuted,
    Snoozed,
    SnoozeEnded,
)
from askback_projections.changes import Change, Delete, Put
from askback_projections.projection import Projection

projection = Projection("pace", version=1)

snoozes = projection.table(
    "snoozes",
    Column("person", Text, primary_key=True),
    Column("until", Instant, nullable=False),
)

mutes = projection.table(
    "mutes",
    Column("person", Text, primary_key=True),
    # An area or, where there is a probe, the hash of its mechanism.
    Column("subject", Text, primary_key=True),
    Column("probe", BigInteger),
)


@projection.on(Snoozed)
def snooze(recorded: Recorded[Snoozed]) -> Iterator[Change]:
    yield Put(snoozes, (recorded.person,), {"until": recorded.event.until})


@projection.on(SnoozeEnded)
def end_snooze(recorded: Recorded[SnoozeEnded]) -> Iterator[Change]:
    yield Delete(snoozes, (recorded.person,))


@projection.on(MechanismMuted)
def mute_mechanism(recorded: Recorded[MechanismMuted]) -> Iterator[Change]:
    yield Put(mutes, (recorded.person, recorded.event.mechanism), {"probe": recorded.event.probe})


@projection.on(MechanismUnmuted)
def unmute_mechanism(recorded: Recorded[MechanismUnmuted]) -> Iterator[Change]:
    yield Delete(mutes, (recorded.person, recorded.event.mechanism))


@projection.on(AreaMuted)
def mute_area(recorded: Recorded[AreaMuted]) -> Iterator[Change]:
    yield Put(mutes, (recorded.person, recorded.event.area), {"probe": None})


@projection.on(AreaUnmuted)
def unmute_area(recorded: Recorded[AreaUnmuted]) -> Iterator[Change]:
    yield Delete(mutes, (recorded.person, recorded.event.area))
