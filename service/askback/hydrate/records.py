"""The events behind one run. The log and an evidence bundle are read by the same code, so they cannot disagree."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from askback.probes.probe import Probe, fold_probe
from askback.runs.run import Run, fold_run
from askback_events.event import Event, Recorded
from askback_events.streams.probe import ProbeMinted, ProbeWithdrawn, probe_stream
from askback_events.streams.recipes import RecipeRegistered, recipe_stream
from askback_events.streams.run import RunRequested, RunRetried, run_stream
from askback_events.streams.session import SessionContentDestroyed, SessionStored, session_stream
from askback_events.streams.vault import erasure_stream
from askback_events.trace import BlobRef
from askback_events.vault import blob_refs, key_id_of

Streams = Callable[[str], Sequence[Recorded[Event]]]


@dataclass(frozen=True)
class Records:
    run: Run
    probe: Probe | None
    related: Mapping[int, Probe]
    """The probe that this run comes back to, and the other versions of a probe that was replaced."""
    session: Sequence[Recorded[Event]]
    erasure: Sequence[Recorded[Event]]
    recipes: Mapping[str, Recorded[Event]]
    """Each one's registration, by id. A retried run may have used two, and an imported run has none."""

    @property
    def events(self) -> list[Recorded[Event]]:
        probes = [*filter(None, [self.probe]), *self.related.values()]
        streams = [self.run.events, self.session, self.erasure, self.recipes.values(), *(p.events for p in probes)]
        return sorted((recorded for stream in streams for recorded in stream), key=lambda each: each.position)

    @property
    def blobs(self) -> set[BlobRef]:
        """Of the run and its probe."""
        own = (*self.run.events, *(self.probe.events if self.probe else ()))
        return set(blob_refs([recorded.event for recorded in own]))

    @property
    def session_runs(self) -> list[str]:
        return [recorded.event.run for recorded in self.session if isinstance(recorded.event, SessionStored)]

    @property
    def destroyed_by(self) -> str | None:
        """`erased`, `forgotten` or `expired`, if an event says that the snapshot is gone."""
        key = key_id_of(self.run.requested.event.snapshot)
        events = (recorded.event for recorded in self.session)
        causes = (event.cause for event in events if isinstance(event, SessionContentDestroyed) and event.key == key)
        return "erased" if self.erasure else next(causes, None)

    def registration(self, recipe: str) -> RecipeRegistered | None:
        recorded = self.recipes.get(recipe)
        return recorded.event if recorded and isinstance(recorded.event, RecipeRegistered) else None


def records_of(streams: Streams, run_id: str, probe_id: int | None) -> Records:
    run = fold_run(streams(run_stream(run_id)))
    probe = None if probe_id is None else fold_probe(streams(probe_stream(probe_id)))
    named: set[int | None] = {run.requested.event.follows}
    used = set()
    for recorded in (*run.events, *(probe.events if probe else ())):
        match recorded.event:
            case RunRequested(recipe=recipe) | RunRetried(recipe=recipe):
                used.add(recipe)
            case ProbeMinted(follows=follows, replaces=replaces):
                named |= {follows, replaces}
            case ProbeWithdrawn(replaced_by=replaced_by):
                named.add(replaced_by)
    return Records(
        run=run,
        probe=probe,
        related={id: fold_probe(streams(probe_stream(id))) for id in sorted(filter(None, named - {probe_id}))},
        session=streams(session_stream(run.requested.event.session)),
        erasure=streams(erasure_stream(run.person)),
        recipes={id: recorded for id in sorted(used) for recorded in streams(recipe_stream(id))[:1]},
    )
