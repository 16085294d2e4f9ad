"""A probe's state, folded from its stream."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import reduce
from typing import cast

from askback.errors import NotFound
from askback_events.command import Append
from askback_events.event import Event, Recorded
from askback_events.log import Log
from askback_events.streams.probe import (
    ProbeAnswered,
    ProbeExpired,
    ProbeMinted,
    ProbeReinstated,
    ProbeServed,
    ProbeSettled,
    probe_stream,
)


@dataclass(frozen=True)
class Probe:
    minted: Recorded[ProbeMinted]
    events: tuple[Recorded[Event], ...] = ()
    served: bool = False
    settled: ProbeSettled | None = None

    @property
    def id(self) -> int:
        return self.minted.event.probe

    @property
    def person(self) -> str:
        assert self.minted.person, "a probe is always for someone"
        return self.minted.person

    def status(self, now: datetime) -> str:
        """`pending`, an outcome, `expired` or `withdrawn`. A probe expires on time even if no event says so yet."""
        match self.settled:
            case None:
                return "pending" if now < self.minted.event.expires_at else "expired"
            case ProbeAnswered(outcome=outcome):
                return outcome
            case ProbeExpired():
                return "expired"
        return "withdrawn"

    def then(self, *events: Event) -> Append:
        return Append(probe_stream(self.id), len(self.events), events, self.person)


def evolve(probe: Probe, recorded: Recorded[Event]) -> Probe:
    probe = replace(probe, events=(*probe.events, recorded))
    match recorded.event:
        case ProbeServed():
            return replace(probe, served=True)
        case ProbeSettled() as settled:
            return replace(probe, settled=settled)
        case ProbeReinstated():
            return replace(probe, settled=None)
    return probe


def fold_probe(events: Sequence[Recorded[Event]]) -> Probe:
    return reduce(evolve, events, Probe(cast(Recorded[ProbeMinted], events[0])))


def load_probe(log: Log, id: int) -> Probe:
    events = log.stream(probe_stream(id))
    if not events:
        raise no_such_probe(id)
    return fold_probe(events)


def own_probe(log: Log, person: str, id: int) -> Probe:
    probe = load_probe(log, id)
    if probe.person != person:
        raise no_such_probe(id)
    return probe


def no_such_probe(id: int) -> NotFound:
    """The same for a probe that is someone else's, so that nobody learns which ids exist."""
    return NotFound(f"You have no probe {id}. `askback history` lists yours.")
