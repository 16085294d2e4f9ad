"""A person, known to the log only by a random id."""

from askback_events.event import Event
from askback_events.vocabulary import Role


def person_stream(person: str) -> str:
    return f"person-{person}"


class PersonAdded(Event, frozen=True):
    TYPE = "person.added"
    roles: tuple[Role, ...]
