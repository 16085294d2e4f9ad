"""Finds the runs that need a worker. It reads what the log says is unfinished, so a lost job loses no run."""

from sqlalchemy import ColumnElement, select

from askback.fleet.rota import Waiting
from askback.runs.leases import has_died, leases
from askback.service import Service
from askback_projections.folds.runs import unfinished


def due_runs(service: Service, *conditions: ColumnElement[bool]) -> list[Waiting]:
    """The runs that could go on now and that no living worker holds, the oldest first."""
    now = service.now()
    query = (
        select(unfinished.c.run, unfinished.c.person, unfinished.c.lane, leases.c.holder, leases.c.until)
        .outerjoin(leases, leases.c.run == unfinished.c.run)
        .where(unfinished.c.wake_at <= now, *conditions)
        .order_by(unfinished.c.since, unfinished.c.run)
    )
    with service.database.read() as connection:
        rows = connection.execute(query).all()
    return [
        Waiting(run, person, lane)
        for run, person, lane, holder, until in rows
        if holder is None or until <= now or has_died(holder)
    ]
