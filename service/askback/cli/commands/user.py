from enum import StrEnum
from typing import Annotated

import typer

from askback.cli.output import AsJson, examples, print_json
from askback.client.connect import connect

app = typer.Typer(name="user", help="Manage the people of a team server.", no_args_is_help=True)


class RoleName(StrEnum):
    DEVELOPER = "developer"
    LEAD = "lead"
    AUDITOR = "auditor"
    ADMIN = "admin"


@app.command(epilog=examples("askback user add NAME", "askback user add NAME --role lead --role auditor"))
def add(
    name: Annotated[str, typer.Argument(help="Kept outside the log, so that it can be erased.")],
    roles: Annotated[list[RoleName] | None, typer.Option("--role", help="Besides developer. May be repeated.")] = None,
    as_json: AsJson = False,
) -> None:
    """Add a person, and print their token. It is shown only this once."""
    with connect() as client:
        person = client.post("/v1/people", {"name": name, "roles": roles or []})
    if as_json:
        print_json(person)
        return
    from askback.cli.screen import show

    show(f"Added {person['name']} as {', '.join(person['roles'])}. Their token, shown only this once:", person["token"])
