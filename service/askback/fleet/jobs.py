"""Procrastinate's jobs, on PostgreSQL. A job is only a hint that a run is due: it holds the run's id and nothing else.

Jobs are written in SQL, so that they commit with the append and only a worker has to import Procrastinate.
"""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, column, exists, table, text

from askback.fleet.rota import LANES
from askback_events.event import Event, Recorded
from askback_events.streams.run import RunRequested, RunRetried
from askback_projections.folds.runs import unfinished

TASK = "drive"

_BAND = 100_000_000
"""Each lane has this many priorities, all below those of the lane before it."""

# A person's nth run goes n places behind the front of its lane, level with everyone else's nth.
_ENQUEUE = text("""
    WITH placed AS (
        SELECT run, lane, since,
            row_number() OVER (PARTITION BY person, lane ORDER BY since, run) AS place,
            (1 - array_position(CAST(:lanes AS text[]), lane)) * :band AS top
        FROM unfinished_runs
        WHERE person IN (SELECT person FROM unfinished_runs WHERE run = ANY(:runs))
    )
    INSERT INTO procrastinate_jobs (queue_name, task_name, queueing_lock, args, priority)
    SELECT lane, :task, run, jsonb_build_object('run', run), greatest(front - place, top - :band + 1)
    FROM placed, LATERAL (
        SELECT coalesce(max(priority), top) AS front FROM procrastinate_jobs
        WHERE status = 'todo' AND priority <= top AND priority > top - :band
    ) AS waiting
    WHERE run = ANY(:runs)
    ORDER BY since, run
    ON CONFLICT DO NOTHING
""").bindparams(lanes=list(LANES), band=_BAND, task=TASK)

_PROMOTE = text("""
    UPDATE procrastinate_jobs SET priority = 1 WHERE id = (
        SELECT min(id) FROM procrastinate_jobs WHERE status = 'todo' AND queue_name <> 'live' AND priority <= 0
    )
""")

_DISCARD = text("""
    DELETE FROM procrastinate_jobs AS job
    WHERE status = 'todo' AND NOT EXISTS (SELECT FROM unfinished_runs WHERE run = job.queueing_lock)
        OR status <> 'todo' AND NOT EXISTS (
            SELECT FROM procrastinate_workers WHERE id = job.worker_id AND last_heartbeat > now() - interval '1 minute'
        )
""")

_jobs = table("procrastinate_jobs", column("queueing_lock"))

NOT_QUEUED: ColumnElement[bool] = ~exists().where(_jobs.c.queueing_lock == unfinished.c.run, text("status = 'todo'"))
"""Of an unfinished run. A job that a worker has taken does not count, since that worker may be dead."""


def enqueue_new_runs(connection: Connection, batch: Sequence[Recorded[Event]]) -> None:
    """Listens to the log, after the projections."""
    runs = [recorded.event.run for recorded in batch if isinstance(recorded.event, RunRequested | RunRetried)]
    enqueue(connection, runs)


def enqueue(connection: Connection, runs: Sequence[str]) -> None:
    if runs:
        connection.execute(_ENQUEUE, {"runs": list(runs)})


def promote_longest_waiting(connection: Connection) -> None:
    connection.execute(_PROMOTE)


def discard_dead_jobs(connection: Connection) -> None:
    """Those that a dead worker held, and those whose run was finished by other means."""
    connection.execute(_DISCARD)
