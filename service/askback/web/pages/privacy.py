"""Who has seen what is kept about a person, and their own copy of it."""

import json
from typing import Any

from fastapi import APIRouter, Response

from askback.audit.access import looks_at_me
from askback.audit.export import export
from askback.web.page import Cursor, ThePage, download

router = APIRouter()


@router.get("/privacy")
def privacy(page: ThePage, cursor: Cursor = None) -> Response:
    looks = looks_at_me(page.service, page.caller, cursor)
    return page.show("privacy.html", looks=looks, settings=page.service.settings)


@router.post("/export")
def export_all(page: ThePage) -> Response:
    part = export(page.service, page.caller)
    whole: dict[str, Any] = part.model_dump(mode="json", exclude={"next_cursor"})
    while part.next_cursor is not None:
        part = export(page.service, page.caller, part.next_cursor)
        whole["items"] += [event.model_dump(mode="json") for event in part.items]
        whole["contents"] |= part.contents
        whole["withheld"] += part.withheld
        whole["erased"] += part.erased
    return download(json.dumps(whole, indent=2), "askback-export.json")
