"""Gathers what select may know of a person."""

from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, select

from askback.capture.findings import Extraction, History, Minted, Selection
from askback.runs.run import Run
from askback.service import Service
from askback_events.errors import Erased
from askback_events.trace import BlobRef
from askback_events.vault import Locker
from askback_projections.folds.history import probes

PASS_HOLDS_FOR = timedelta(days=90)
_PROBES_RECALLED = 500
_NAMES_RECALLED = 12

_LATEST = (
    select(probes)
    .where(probes.c.person == bindparam("person"))
    .order_by(probes.c.probe.desc())
    .limit(bindparam("most"))
)


def recall(connection: Connection, person: str, now: datetime) -> History:
    rows = connection.execute(_LATEST, {"person": person, "most": _PROBES_RECALLED}).all()
    return History(
        pending=sorted({row.mechanism for row in rows if row.status == "pending" and row.expires_at > now}),
        passed=sorted(
            {row.mechanism for row in rows if row.status == "passed" and row.settled_at > now - PASS_HOLDS_FOR}
        ),
        times_asked=Counter(row.mechanism for row in rows),
    )


def recent_names(service: Service, person: str) -> list[str]:
    """The mechanisms of the person's last probes. A repeat is found only if triage gives it the same name."""
    with service.database.read() as connection:
        rows = connection.execute(_LATEST, {"person": person, "most": _NAMES_RECALLED}).all()
    names = []
    for row in rows:
        with suppress(Erased):
            content = service.vault.locker(person, row.session).read(BlobRef(row.content_id, row.content_sha256))
            names.append(Minted.model_validate_json(content).moment.mechanism)
    return list(dict.fromkeys(names))


def recorded_history(run: Run, locker: Locker) -> History:
    """What a run knew when it selected or, if it never got that far, when it began."""
    extracted, selected = run.completed.get(("extract", 0)), run.completed.get(("select", 0))
    if extracted is None:
        return History()
    at_first = Extraction.model_validate_json(locker.read(extracted.event.result)).history
    if selected is None:
        return at_first
    at_select = Selection.model_validate_json(locker.read(selected.event.result)).history
    return at_select.model_copy(update={"names": at_first.names})
