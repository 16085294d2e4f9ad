"""A look travels by POST: its purpose stays out of addresses and logs, and no link can make anyone look."""

from collections.abc import Callable

from fastapi import Response
from pydantic import Field

from askback.errors import Invalid
from askback.view import View
from askback.web.page import Page

LOOK = ["GET", "POST"]


class Looking(View):
    purpose: str | None = None
    cursor: int | None = Field(default=None, ge=0, lt=2**62)


def with_purpose(page: Page, draw: Callable[[str | None], Response]) -> Response:
    """Asks for a purpose only when the use case refuses to go on without one."""
    try:
        return draw(page.form.get("purpose"))
    except Invalid as refusal:
        page.refusal = refusal if "purpose" in page.form else None
        return page.show("purpose.html", action=page.request.url.path)
