"""One person, for an admin."""

from askback.people.access import Caller, Permission
from askback.people.accounts import person_row
from askback.people.directory import Person, list_people
from askback.service import Service


def find_person(service: Service, caller: Caller, id: str) -> Person:
    """Anyone else is refused before the id is looked up, so that they cannot learn which ids exist."""
    caller.must(Permission.ADMINISTER)
    return list_people(service, caller, name=person_row(service, id).name).items[0]
