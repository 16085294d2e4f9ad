"""Stays with a replay until it is over. Locally this process is the worker; against a server it only watches."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from askback.cli.output import Failed, Json
from askback.cli.screen import progress
from askback.client.connect import Client, segment

AT_ONCE = 4
PATIENCE = timedelta(minutes=2)
"""How long a wait, for a budget or a provider, is worth sitting through."""

_POLL_SECONDS = 0.25


def follow(client: Client, id: str) -> Json:
    """Leaving loses nothing: whatever is unfinished goes on when the replay is resumed."""
    pool = ThreadPoolExecutor(AT_ONCE, thread_name_prefix="replay")
    try:
        return _until_over(client, id, pool)
    except KeyboardInterrupt:
        advice = f"`askback replay resume {id}` goes on with it, and `askback replay cancel {id}` ends it."
        raise Failed(f"Interrupted. {advice}", {"replay_id": id}) from None
    finally:
        pool.shutdown(cancel_futures=True)  # The runs under way finish, so that no paid reply is thrown away.


def _until_over(client: Client, id: str, pool: ThreadPoolExecutor) -> Json:
    nudged: dict[str, Future[None]] = {}
    with progress(f"Replay {id}") as advance:
        while True:
            status = client.get(f"/v1/replays/{segment(id)}")
            advance(status["done"], status["runs"])
            if status["state"] != "running" or _waits_too_long(status):
                return status
            nudged |= {run: pool.submit(client.nudge, run) for run in status["due"] if run not in nudged}
            time.sleep(_POLL_SECONDS)
            for run in [run for run, nudge in nudged.items() if nudge.done()]:
                nudged.pop(run).result()


def _waits_too_long(status: Json) -> bool:
    until = status["waiting_until"]
    return until is not None and datetime.fromisoformat(until) > datetime.now(UTC) + PATIENCE
