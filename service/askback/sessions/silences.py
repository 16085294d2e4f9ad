"""A person's own sessions that led to no question, newest first. A resumed one is listed each time it was read."""

from datetime import datetime
from pathlib import PureWindowsPath
from typing import Any

from pydantic import Field
from sqlalchemy import Row, select

from askback.capture.reasons import sentence
from askback.people.access import Caller
from askback.service import Service
from askback.sessions.session import load_session, snapshot_of
from askback.view import View
from askback_projections.folds.runs import runs

_LONGEST_OPENING = 160


class Silence(View):
    run: str
    at: datetime
    reason: str
    erased: bool
    project: str | None
    opening: str | None = Field(description="The start of what they first typed, to know the session by.")


class SilencePage(View):
    items: list[Silence]
    next_cursor: int | None


def silences(service: Service, caller: Caller, cursor: int | None = None, limit: int = 20) -> SilencePage:
    own = select(runs).where(runs.c.person == caller.id, runs.c.lane.in_(("live", "backfill")))
    query = own.where(runs.c.verdict == "silent").order_by(runs.c.position.desc()).limit(limit + 1)
    with service.database.read() as connection:
        rows = connection.execute(query if cursor is None else query.where(runs.c.position < cursor)).all()
    items = [_silence(service, row) for row in rows[:limit]]
    return SilencePage(items=items, next_cursor=rows[limit - 1].position if len(rows) > limit else None)


def _silence(service: Service, row: Row[Any]) -> Silence:
    revision = next(each for each in load_session(service.log, row.session).revisions if each.run == row.run)
    digest = snapshot_of(service.vault, row.person, revision)
    typed = next((turn.text for turn in digest.turns if turn.role == "human"), "") if digest else ""
    return Silence(
        run=row.run,
        at=row.requested_at,
        reason=sentence(row.reason),
        erased=digest is None,
        # A Windows path is split at either kind of slash.
        project=PureWindowsPath(digest.cwd).name if digest and digest.cwd else None,
        opening=_shortened(" ".join(typed.split())) or None,
    )


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_OPENING else f"{text[:_LONGEST_OPENING].rstrip()}…"
