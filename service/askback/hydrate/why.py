"""The use cases behind `why`: check who is asking, gather the dossier, and hydrate it."""

from contextlib import suppress

from askback.errors import NotFound
from askback.hydrate.dossier import Dossier, blob_refs
from askback.hydrate.hydration import hydrate
from askback.hydrate.spoilers import Spoilers, spoilers_in
from askback.hydrate.views import Hydration
from askback.people.access import Caller
from askback.probes.probe import Probe, load_probe, own_probe
from askback.recipes.registry import stored_recipe
from askback.runs.cases import mechanism_hash
from askback.runs.history import recall
from askback.runs.run import Run, load_run
from askback.service import Service
from askback.sessions.session import load_session, own_session
from askback_events.errors import Erased
from askback_events.streams.run import RunRequested, RunRetried
from askback_events.trace import BlobRef


def why_probe(service: Service, caller: Caller, id: int) -> Hydration:
    probe = own_probe(service.log, caller.id, id)
    dossier = gather(service, load_run(service.log, probe.minted.event.run), probe)
    return hydrate(dossier, owners_spoilers(service, dossier))


def why_session(service: Service, caller: Caller, id: str, revision: int | None = None) -> Hydration:
    """The latest revision, unless another is named."""
    revisions = own_session(service.log, caller.id, id).revisions
    if revision is not None and not 1 <= revision <= len(revisions):
        raise NotFound(f"Session {id} has no revision {revision}; its latest is {len(revisions)}.")
    run = load_run(service.log, revisions[(revision or len(revisions)) - 1].run)
    minted = run.finished.event.probe if run.finished else None
    dossier = gather(service, run, load_probe(service.log, minted) if minted else None)
    return hydrate(dossier, owners_spoilers(service, dossier))


def gather(service: Service, run: Run, probe: Probe | None) -> Dossier:
    session = run.requested.event.session
    events = [recorded.event for recorded in (*run.events, *(probe.events if probe else ()))]
    recipes = {event.recipe for event in events if isinstance(event, RunRequested | RunRetried)}
    contents: dict[BlobRef, str] = {}
    with suppress(Erased):
        contents = service.vault.locker(run.person, session).read_all(blob_refs(events))
    return Dossier(
        run=run,
        probe=probe,
        session_runs=[stored.run for stored in load_session(service.log, session).revisions],
        recipes={id: stored_recipe(service, id) for id in recipes},
        contents=contents,
        now=service.now(),
    )


def owners_spoilers(service: Service, dossier: Dossier) -> Spoilers:
    if not dossier.contents:
        return Spoilers()
    person = dossier.run.person
    fingerprint = service.vault.fingerprints(person)
    with service.database.read() as connection:
        waiting = recall(connection, person, dossier.now).pending
    return spoilers_in(dossier, lambda name: mechanism_hash(fingerprint, name) in waiting)
