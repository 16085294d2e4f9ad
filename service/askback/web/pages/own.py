"""What is kept about a person, who has seen it, and how often they are asked."""

import json
from functools import partial
from typing import Any, get_args

from fastapi import APIRouter, Response

from askback.audit.access import looks_at_me
from askback.audit.export import export
from askback.people.tokens import list_tokens
from askback.probes.pace import Snooze, Subject, end_snooze, mute, pace, snooze, unmute
from askback.web.cookies import VISIT
from askback.web.page import Cursor, ThePage, download, go
from askback.web.visits import end_visit
from askback_events.vocabulary import Area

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


@router.get("/settings")
def settings(page: ThePage) -> Response:
    tokens = list_tokens(page.service, page.caller).items
    return page.show("settings.html", pace=pace(page.service, page.caller), areas=get_args(Area), tokens=tokens)


@router.post("/snooze")
def start_snooze(page: ThePage) -> Response:
    page.form_page = partial(settings, page)
    snooze(page.service, page.caller, page.parsed(Snooze))
    return go("/settings", "saved")


@router.post("/wake")
def wake(page: ThePage) -> Response:
    end_snooze(page.service, page.caller)
    return go("/settings", "saved")


@router.post("/mute")
def mute_subject(page: ThePage) -> Response:
    page.form_page = partial(settings, page)
    mute(page.service, page.caller, page.parsed(Subject))
    return go("/settings", "saved")


@router.post("/unmute")
def unmute_subject(page: ThePage) -> Response:
    unmute(page.service, page.caller, page.parsed(Subject))
    return go("/settings", "saved")


@router.post("/sign-out")
def sign_out(page: ThePage) -> Response:
    end_visit(page.service, VISIT.read(page.request))
    response = go("/sign-in")
    VISIT.clear(page.request, response)
    return response
