"""Works through the unfinished runs on a pool of threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import select

from askback.runs.driver import drive
from askback.runs.leases import has_died, leases
from askback.service import Service
from askback.telemetry.logs import log
from askback_events.errors import StoreError
from askback_projections.folds.runs import unfinished

POLL_SECONDS = 0.1


def due_runs(service: Service, most: int) -> list[str]:
    now = service.now()
    query = (
        select(unfinished.c.run, leases.c.holder, leases.c.until)
        .outerjoin(leases, leases.c.run == unfinished.c.run)
        .where(unfinished.c.wake_at <= now)
        .order_by(unfinished.c.wake_at)
        .limit(most)
    )
    with service.database.read() as connection:
        rows = connection.execute(query).all()
    return [run for run, holder, until in rows if holder is None or until <= now or has_died(holder)]


def work(service: Service, concurrency: int, stopping: threading.Event) -> None:
    """Returns once `stopping` is set and the runs under way have come to rest."""
    busy: set[str] = set()

    def take(run: str) -> None:
        try:
            drive(service, run)
        except Exception:
            log.exception("run set aside", run_id=run)
            stopping.wait(1)
        finally:
            busy.discard(run)

    with ThreadPoolExecutor(concurrency, thread_name_prefix="worker") as pool:
        while not stopping.wait(POLL_SECONDS):
            try:
                due = due_runs(service, most=100)
            except StoreError:
                log.exception("cannot look for work")
                stopping.wait(1)
                continue
            for run in due:
                if run not in busy and len(busy) < 2 * concurrency:
                    busy.add(run)
                    pool.submit(take, run)
