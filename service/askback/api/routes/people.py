from askback.api.dependencies import TheCaller, TheService, v1
from askback.api.problems import problems
from askback.people.accounts import NewPerson, add_person
from askback.view import View
from askback_events.vocabulary import Role

router = v1("people")


class Newcomer(View):
    name: str
    roles: list[Role] = []


@router.post("/people", status_code=201, responses=problems(403, 409, 413))
def create_person(service: TheService, caller: TheCaller, newcomer: Newcomer) -> NewPerson:
    """Everyone is a developer, besides any role named. The token is shown only here."""
    return add_person(service, caller, newcomer.name, newcomer.roles)
