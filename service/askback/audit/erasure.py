"""Erasing a person, forgetting a session, and expiring old ones. The log stays whole; its keys do not."""

from datetime import datetime, timedelta
from functools import partial

from pydantic import Field
from sqlalchemy import exists, select

from askback.audit.destruction import destroy_person, destroy_session, sweep
from askback.audit.erasure_record import Wanted, add_to_record, read_record
from askback.audit.positions import bodies_at, one_page
from askback.audit.proofs import encoded, prove, signed_head, signer
from askback.errors import NotFound
from askback.people.access import Caller, Permission
from askback.people.accounts import person_named
from askback.people.last_admin import keeps_an_admin
from askback.service import Service, deciding_again
from askback.sessions.session import load_session, no_such_session
from askback.view import View
from askback_events.event import Event, Recorded
from askback_events.schema import events, keys
from askback_events.streams.person import person_stream
from askback_events.streams.session import SessionContentDestroyed, SessionStored, session_stream
from askback_events.streams.vault import erasure_stream
from askback_projections.folds.audit import erasures


class Erasure(View):
    position: int = Field(description="Of the event that records it.")
    person: str | None
    session: str | None = Field(description="Null when the whole person was erased.")
    at: datetime


class Receipt(Erasure):
    receipt: str = Field(description="A signed note that states all this.")
    public_key: str
    event: str = Field(description="The event's bytes, which are the leaf that `proof` starts from.")
    proof: list[str]
    checkpoint: str


class ErasurePage(View):
    items: list[Erasure]
    next_cursor: int | None


def erase(service: Service, caller: Caller, name: str) -> Receipt:
    caller.must(Permission.ADMINISTER)
    try:
        person = person_named(service, name).id
    except NotFound:
        reapply_erasures(service)  # The name may be gone because an erasure was cut short after its commit.
        raise NotFound("Nobody has that name. If they were erased, `askback receipt` lists the receipts.") from None
    # Checked before the outside record is written, since what that holds is carried out whatever else happens.
    with service.database.read() as connection:
        keeps_an_admin(caller, service.now(), person)(connection)
    add_to_record(service.settings.erasures, [Wanted(person=person, at=service.now())])
    destroy_person(service, person, caller.id)
    sweep(service)
    return _receipt(service, service.log.stream(erasure_stream(person))[0])


def forget(service: Service, caller: Caller, id: str) -> Receipt:
    """One's own session or, for an admin, anyone's. It is never taken in again."""
    session = load_session(service.log, id)
    if session.person is None or not (session.person == caller.id or caller.may(Permission.ADMINISTER)):
        raise no_such_session()
    if not session.forgotten:
        add_to_record(service.settings.erasures, [Wanted(person=session.person, session=id, at=service.now())])
        deciding_again(partial(_forget, service, session.person, id, caller.id))
    sweep(service)
    return _receipt(service, next(filter(_is_tombstone, service.log.stream(session_stream(id)))))


def reapply_erasures(service: Service) -> int:
    """Do what the outside record holds and the database lacks, and finish what was cut short. Returns how many."""
    recorded = {wanted.target: wanted for wanted in read_record(service.settings.erasures)}
    with service.database.read() as connection:
        done = {row.session or row.person: row for row in connection.execute(select(erasures))}
    # Another server may have done the erasing, and have written to a record of its own.
    if unrecorded := [row for target, row in done.items() if target not in recorded and row.person]:
        wanted = (Wanted(person=row.person, session=row.session, at=row.at) for row in unrecorded)
        add_to_record(service.settings.erasures, wanted)
    undone = [
        wanted
        for target, wanted in recorded.items()
        if target not in done and service.log.stream(person_stream(wanted.person))
    ]
    for each in undone:
        if each.session:
            deciding_again(partial(_forget, service, each.person, each.session, None))
        else:
            destroy_person(service, each.person, None)
    sweep(service)
    return len(undone)


def expire_content(service: Service) -> int:
    """Destroy each session that has not been added to for the retention period. Returns how many."""
    if service.settings.retention_days is None:
        return 0
    cutoff = service.now() - timedelta(days=min(service.settings.retention_days, 100_000))
    own_events = events.c.stream == session_stream("") + keys.c.scope
    old = select(keys.c.owner, keys.c.scope).where(
        exists().where(own_events), ~exists().where(own_events, events.c.at > cutoff)
    )
    with service.database.read() as connection:
        due = connection.execute(old).all()
    expired = sum(deciding_again(partial(_expire, service, person, session, cutoff)) for person, session in due)
    sweep(service)
    return expired


def list_erasures(service: Service, caller: Caller, cursor: int | None = None, limit: int = 50) -> ErasurePage:
    """Newest first."""
    caller.must(Permission.AUDIT)
    earlier = [] if cursor is None else [erasures.c.position < cursor]
    query = select(erasures).where(*earlier).order_by(erasures.c.position.desc()).limit(limit + 1)
    with service.database.read() as connection:
        items = [Erasure.model_validate(row._asdict()) for row in connection.execute(query)]
    return ErasurePage(items=items[:limit], next_cursor=one_page([item.position for item in items], limit)[1])


def receipt_at(service: Service, caller: Caller, position: int) -> Receipt:
    """A receipt is made from the log, so one that was lost can be had again."""
    caller.must(Permission.AUDIT)
    with service.database.read() as connection:
        known = connection.scalar(select(erasures.c.position).where(erasures.c.position == position))
    if known is None:
        raise NotFound(f"No erasure is recorded at position {position}. `askback receipt` lists them.")
    return _receipt(service, service.log.read(position - 1, 1)[0])


def _forget(service: Service, person: str, id: str, actor: str | None) -> None:
    session = load_session(service.log, id)
    if not session.forgotten:
        destroy_session(service, person, id, session.version, "forgotten", actor)


def _expire(service: Service, person: str, id: str, cutoff: datetime) -> bool:
    history = service.log.stream(session_stream(id))
    resumed = any(isinstance(recorded.event, SessionStored) and recorded.at > cutoff for recorded in history)
    if resumed or service.vault.key_id(person, id) is None:
        return False
    destroy_session(service, person, id, len(history), "expired", None)
    return True


def _is_tombstone(recorded: Recorded[Event]) -> bool:
    return isinstance(recorded.event, SessionContentDestroyed) and recorded.event.cause == "forgotten"


def _receipt(service: Service, recorded: Recorded[Event]) -> Receipt:
    session = recorded.event.session if isinstance(recorded.event, SessionContentDestroyed) else None
    key = signer(service.vault)
    with service.database.read() as connection:
        head, note = signed_head(connection, key)
        proof = prove(connection, recorded.position, head.size)
        body = bodies_at(connection, [recorded.position])[recorded.position]
    lines = (
        "askback erasure receipt 1",
        f"log {head.origin}",
        f"person {recorded.person}",
        f"erased {f'session {session}' if session else 'everything'}",
        f"at {recorded.at.isoformat()}",
        f"position {recorded.position}",
    )
    return Receipt(
        position=recorded.position,
        person=recorded.person,
        session=session,
        at=recorded.at,
        receipt=key.sign("".join(f"{line}\n" for line in lines)),
        public_key=str(key.verifier),
        event=body.decode(),
        proof=encoded(proof),
        checkpoint=note,
    )
