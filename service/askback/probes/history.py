"""A person's own probes, newest first."""

from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import Row, select

from askback.capture.findings import Minted
from askback.people.access import Caller
from askback.service import Service
from askback.view import View
from askback_events.errors import Erased
from askback_events.trace import BlobRef
from askback_projections.folds.history import probes


class PastProbe(View):
    probe_id: int
    session: str
    status: str = Field(description="`pending`, an outcome, `expired` or `withdrawn`.")
    question: str | None = Field(description="Null once the session is erased.")
    topic: str | None
    created_at: datetime
    settled_at: datetime | None


class ProbePage(View):
    items: list[PastProbe]
    next_cursor: int | None


def history(service: Service, caller: Caller, cursor: int | None = None, limit: int = 20) -> ProbePage:
    query = select(probes).where(probes.c.person == caller.id).order_by(probes.c.probe.desc()).limit(limit + 1)
    with service.database.read() as connection:
        rows = connection.execute(query if cursor is None else query.where(probes.c.probe < cursor)).all()
    items = [_past(service, row) for row in rows[:limit]]
    return ProbePage(items=items, next_cursor=items[-1].probe_id if len(rows) > limit else None)


def _past(service: Service, row: Row[Any]) -> PastProbe:
    try:
        content = service.vault.locker(row.person, row.session).read(BlobRef(row.content_id, row.content_sha256))
        minted = Minted.model_validate_json(content)
    except Erased:
        minted = None
    return PastProbe(
        probe_id=row.probe,
        session=row.session,
        status="expired" if row.status == "pending" and row.expires_at <= service.now() else row.status,
        question=minted.question.text if minted else None,
        topic=minted.topic if minted else None,
        created_at=row.created_at,
        settled_at=row.settled_at,
    )
