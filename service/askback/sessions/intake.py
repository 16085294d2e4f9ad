"""Takes a digest in. Once this returns, the snapshot and the request for its run are durable together."""

from sqlalchemy import Connection

from askback.errors import Gone
from askback.people.access import Caller
from askback.recipes.registry import active_recipe
from askback.runs.retrying import retry_if_failed
from askback.runs.run import load_run
from askback.service import Service, deciding_again
from askback.sessions.marks import Marks, claim, judged, marks_of
from askback.sessions.session import Session, load_session, session_id
from askback.telemetry.logs import log
from askback.telemetry.spans import traceparent
from askback.transcripts.digest import Digest
from askback.transcripts.redaction import scrub
from askback.view import View
from askback_events.command import Append, Command
from askback_events.errors import VersionConflict
from askback_events.streams.run import RunRequested, run_stream
from askback_events.streams.session import SessionRevised, SessionSubmitted, session_stream
from askback_events.vocabulary import Lane


class Accepted(View):
    id: str


def submit(service: Service, caller: Caller, digest: Digest, lane: Lane = "live") -> Accepted:
    """The same content again changes nothing, except that it retries an error."""
    digest = scrub(digest)
    fingerprint = service.vault.fingerprints(caller.id)
    id = session_id(fingerprint, digest.format, digest.session_id)
    marks = marks_of(digest, fingerprint)
    content = fingerprint("content", *marks.all)

    def attempt() -> None:
        session = load_session(service.log, id)
        if session.forgotten:
            raise Gone(f"Session {id} was forgotten on request, so askback does not take it again.")
        if session.revisions and session.revisions[-1].content == content:
            retry_if_failed(service, load_run(service.log, session.revisions[-1].run), caller.id)
            return
        with service.database.read() as connection:
            seen = judged(connection, caller.id, marks)
        if not session.revisions or not seen.issuperset(marks.all):
            _store(service, caller.id, session, digest, marks, seen, content, lane)

    deciding_again(attempt)
    return Accepted(id=id)


def _store(
    service: Service,
    person: str,
    session: Session,
    digest: Digest,
    marks: Marks,
    seen: set[str],
    content: str,
    lane: Lane,
) -> None:
    revision = len(session.revisions) + 1
    run = f"{session.id}.{revision}"
    snapshot = service.vault.locker(person, session.id, create=True).seal(digest.model_dump_json())
    kind = SessionRevised if session.revisions else SessionSubmitted
    stored = kind(session.id, revision, snapshot.ref, content, digest.format, run)
    requested = RunRequested(
        run=run,
        session=session.id,
        snapshot=snapshot.ref,
        recipe=active_recipe(service).id,
        lane=lane,
        judged_turns=tuple(index for index, mark in marks.turns.items() if mark in seen),
        judged_edits=tuple(index for index, mark in marks.edits.items() if mark in seen),
        traceparent=traceparent(),
    )

    def no_copy_came_first(connection: Connection) -> None:
        if judged(connection, person, marks) != seen:
            raise VersionConflict("a copy of this session has just arrived")

    service.log.append(
        Command(
            [
                Append(session_stream(session.id), session.version, [stored], person),
                Append(run_stream(run), 0, [requested], person),
            ],
            [snapshot],
            actor=person,
            guard=no_copy_came_first,
            effect=lambda connection: claim(connection, person, run, set(marks.all) - seen),
        )
    )
    log.info("session stored", run_id=run)
