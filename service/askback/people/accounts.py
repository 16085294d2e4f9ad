"""Adding people, and telling who holds a token."""

import hashlib
import secrets
from collections.abc import Collection
from contextlib import suppress
from typing import Any, get_args

from sqlalchemy import Connection, Row, bindparam, insert, select

from askback.errors import Conflict, Invalid, NotFound, Unauthenticated
from askback.people.access import Caller, Permission
from askback.people.tables import people, tokens
from askback.service import Service
from askback.view import View
from askback_events.command import Append, Command
from askback_events.sealing import new_id
from askback_events.streams.person import PersonAdded, person_stream
from askback_events.vocabulary import Role

LOCAL_NAME = "local"
LONGEST_NAME = 200

_HOLDER = (
    select(people, tokens.c.expires_at)
    .join(tokens, tokens.c.person == people.c.id)
    .where(tokens.c.hash == bindparam("hash"))
)


class NewPerson(View):
    id: str
    name: str
    roles: list[Role]
    token: str


def add_person(service: Service, caller: Caller, name: str, roles: Collection[Role]) -> NewPerson:
    caller.must(Permission.ADMINISTER)
    name = name.strip()
    if not name or len(name) > LONGEST_NAME or not name.isprintable():
        raise Invalid(f"A name is 1 to {LONGEST_NAME} printable characters.")
    if name == LOCAL_NAME:
        raise Conflict(f"The name {LOCAL_NAME} is kept for whoever works on the database directly. Choose another.")
    token = f"askback_{secrets.token_urlsafe(32)}"
    held = sorted({"developer", *roles})
    return NewPerson(id=_enrol(service, name, held, token, actor=caller.id), name=name, roles=held, token=token)


def authenticate(service: Service, token: str) -> Caller:
    with service.database.read() as connection:
        row = connection.execute(_HOLDER, {"hash": _hashed(token)}).first()
    if row is None or (row.expires_at and row.expires_at <= service.now()):
        raise Unauthenticated("This token is unknown, expired or revoked. Ask an admin for a new one.")
    return _caller(row)


def local_caller(service: Service) -> Caller:
    """Whoever can open the database and the master key could do anything anyway, so they have every role."""
    with suppress(NotFound):
        return person_named(service, LOCAL_NAME)
    with suppress(Conflict):  # Another process got there first.
        _enrol(service, LOCAL_NAME, get_args(Role), token=None, actor=None)
    return person_named(service, LOCAL_NAME)


def person_named(service: Service, name: str) -> Caller:
    with service.database.read() as connection:
        row = connection.execute(select(people).where(people.c.name == name)).first() if name.isprintable() else None
    if row is None:
        raise NotFound("Nobody has that name. `askback user list` shows the names.")
    return _caller(row)


def _enrol(service: Service, name: str, roles: Collection[Role], token: str | None, actor: str | None) -> str:
    person = new_id()

    def name_is_free(connection: Connection) -> None:
        if connection.scalar(select(people.c.id).where(people.c.name == name)):
            raise Conflict(f"Someone is already named {name}.")

    def store(connection: Connection) -> None:
        service.vault.enrol(connection, person)
        connection.execute(insert(people).values(id=person, name=name, roles=" ".join(roles)))
        if token:
            row = {"hash": _hashed(token), "id": new_id(), "person": person, "created_at": service.now()}
            connection.execute(insert(tokens), row)

    added = Append(person_stream(person), 0, [PersonAdded(tuple(roles))], person)
    service.log.append(Command([added], actor=actor, guard=name_is_free, effect=store))
    return person


def _caller(row: Row[Any]) -> Caller:
    return Caller(row.id, row.name, frozenset(row.roles.split()))


def _hashed(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
