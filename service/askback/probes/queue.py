"""The next probe for a person or, when there is none, the reason why."""

from contextlib import suppress
from datetime import datetime
from typing import Literal

from pydantic import Field
from sqlalchemy import Connection, bindparam, select

from askback.capture.findings import Minted
from askback.people.access import Caller
from askback.probes.expiry import expire
from askback.probes.probe import load_probe
from askback.service import Service, deciding_again
from askback.view import View
from askback_events.command import Command
from askback_events.errors import Erased
from askback_events.streams.probe import ProbeServed
from askback_events.trace import BlobRef
from askback_projections.folds.history import probes
from askback_projections.folds.pending import pending
from askback_projections.folds.runs import runs, unfinished

_WAITING = select(pending).where(pending.c.person == bindparam("person")).order_by(pending.c.probe)

EmptyReason = Literal["never_captured", "capturing", "capture_failed", "dropped", "expired", "caught_up"]

_NOTES: dict[EmptyReason, str] = {
    "never_captured": "No session has been captured yet. Run `askback install`, or `askback capture PATH`.",
    "capturing": "A session is still being read. Try again in a moment.",
    "capture_failed": "The last session could not be read to the end. `askback why --session {session}` says why.",
    "dropped": "The last question did not pass its checks, and was dropped. See `askback why --session {session}`.",
    "expired": "The last question expired unanswered. `askback history` lists it.",
    "caught_up": "You are caught up. Most sessions need no question.",
}


class Excerpt(View):
    """The line that the question is about."""

    file: str
    line: int | None
    code: str


class NextProbe(View):
    pending: Literal[True]
    probe_id: int
    question: str
    options: list[str]
    topic: str = Field(description="Places the work, and does not hint at the answer.")
    excerpt: Excerpt | None
    created_at: datetime
    expires_at: datetime
    waiting: int = Field(description="How many probes are in the queue, this one included.")


class EmptyQueue(View):
    pending: None
    reason: EmptyReason
    note: str


def next_probe(service: Service, caller: Caller) -> NextProbe | EmptyQueue:
    """The oldest first, so that asking again gives the same probe until it is settled."""
    with service.database.read() as connection:
        rows = connection.execute(_WAITING, {"person": caller.id}).all()
    now = service.now()
    for place, row in enumerate(rows):
        if row.expires_at <= now:
            expire(service, row.probe)
            continue
        with suppress(Erased):
            content = service.vault.locker(caller.id, row.session).read(BlobRef(row.content_id, row.content_sha256))
            if row.served or _serve(service, caller, row.probe):
                return _view(
                    row.probe, Minted.model_validate_json(content), row.created_at, row.expires_at, len(rows) - place
                )
    with service.database.read() as connection:
        reason, session = _why_empty(connection, caller.id)
    return EmptyQueue(pending=None, reason=reason, note=_NOTES[reason].format(session=session))


def _serve(service: Service, caller: Caller, id: int) -> bool:
    """Record the first showing. False if the probe was settled in the meantime."""

    def attempt() -> bool:
        probe = load_probe(service.log, id)
        if not probe.served and not probe.settled:
            service.log.append(Command([probe.then(ProbeServed(id))], actor=caller.id))
        return not probe.settled

    return deciding_again(attempt)


def excerpt_of(minted: Minted) -> Excerpt | None:
    cited = minted.moment.citation
    return Excerpt(file=cited.file, line=cited.line, code=cited.code) if cited else None


def _view(id: int, minted: Minted, created_at: datetime, expires_at: datetime, waiting: int) -> NextProbe:
    return NextProbe(
        pending=True,
        probe_id=id,
        question=minted.question.text,
        options=minted.question.options,
        topic=minted.topic,
        excerpt=excerpt_of(minted),
        created_at=created_at,
        expires_at=expires_at,
        waiting=waiting,
    )


def _why_empty(connection: Connection, person: str) -> tuple[EmptyReason, str | None]:
    own_runs = select(runs).where(runs.c.person == person, runs.c.replay.is_(None))
    last = connection.execute(own_runs.order_by(runs.c.position.desc()).limit(1)).first()
    if last is None:
        return "never_captured", None
    under_way = select(unfinished.c.run).where(unfinished.c.person == person, unfinished.c.lane != "replay")
    if connection.scalar(under_way.limit(1)):
        return "capturing", None
    if last.verdict == "error":
        return "capture_failed", last.session
    if last.reason in ("verifier_refused", "gates_refused"):
        return "dropped", last.session
    latest = select(probes.c.status).where(probes.c.person == person).order_by(probes.c.probe.desc()).limit(1)
    return "expired" if connection.scalar(latest) == "expired" else "caught_up", None
