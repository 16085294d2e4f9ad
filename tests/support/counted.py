"""Appends the events that the rates count, without the runs and questions that would lead to them."""

from askback_events.command import Append, Command
from askback_events.labels import Labels
from askback_events.sealing import new_id
from askback_events.streams.probe import ProbeAnswered
from askback_events.trace import ReasoningTrace

RULE = ReasoningTrace("rule", "grade", "1", None)
IMPORTED = ReasoningTrace("imported", "grade", "1", None)
SQL = Labels("r1", "v1", "m1", "asked_why", "sql")
TIME = Labels("r1", "v1", "m1", "asked_why", "time")


def happen(world, person, *events, at=None):
    world.service.log.append(Command([Append(f"counted-{new_id()}", 0, events, person, at)]))


def answered(outcome="passed", labels=SQL, shape=None, trace=RULE):
    return ProbeAnswered(1, labels, outcome, None, trace, shape)


def crowd(world, size, *events, called="p"):
    """The same events happen to each of several people."""
    for number in range(size):
        happen(world, f"{called}{number}", *events)
