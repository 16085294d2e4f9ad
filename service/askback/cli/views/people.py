"""The people of a team server, and their tokens."""

from askback.cli.output import Json
from askback.cli.screen import Part, table, text, when


def people_view(people: list[Json]) -> Part:
    rows = table("name", "roles", "id", "")
    for person in people:
        state = "disabled" if person["disabled"] else ""
        rows.add_row(text(person["name"]), ", ".join(person["roles"]), text(person["id"], "dim"), state)
    return rows


def tokens_view(tokens: list[Json]) -> Part:
    rows = table("id", "made", "by", "expires", "")
    for token in tokens:
        state = "expired" if token["expired"] else "in use" if token["in_use"] else ""
        expires = when(token["expires_at"]) or "never"
        rows.add_row(text(token["id"]), when(token["created_at"]), text(token["issued_by"]), expires, state)
    return rows if tokens else "There are no tokens."


def lifetime(token: Json) -> str:
    lasts = f"lasts until {when(token['expires_at'])}" if token["expires_at"] else "does not expire"
    return f"Token {token['id']} {lasts}."
