"""Waits for a session's verdict, for as long as its run is getting somewhere."""

import time
from datetime import UTC, datetime

from askback.cli.output import Json
from askback.client.connect import Client

PATIENCE_SECONDS = 40
"""How long a run may go without finishing a stage. A model call that is under way is always waited for."""

_POLL_SECONDS = 0.05, 0.5


def wait_for_verdict(client: Client, session: str) -> Json:
    """Giving up loses nothing: the run stays unfinished, and goes on when it is next driven."""
    status = client.get(f"/v1/sessions/{session}")
    deadline, pause = time.monotonic() + PATIENCE_SECONDS, _POLL_SECONDS[0]
    while status["verdict"] is None:
        client.nudge(status["run"])
        before, status = status, client.get(f"/v1/sessions/{session}")
        if status["verdict"]:
            break
        if status["stages_done"] != before["stages_done"]:
            deadline = time.monotonic() + PATIENCE_SECONDS
        healthy_call = status["state"] == "running" and status["code"] is None
        if not healthy_call and time.monotonic() + _seconds_to_retry(status) > deadline:
            return _given_up(status)
        time.sleep(pause)
        pause = min(pause * 1.5, _POLL_SECONDS[1])
    return status


def _seconds_to_retry(status: Json) -> float:
    retry_at = status["retry_at"]
    return max((datetime.fromisoformat(retry_at) - datetime.now(UTC)).total_seconds(), 0) if retry_at else 0


def _given_up(status: Json) -> Json:
    cause = status["reason"] or "No worker has taken the session yet."
    return status | {"verdict": "error", "reason": f"{cause} The session is stored; capture it again to go on."}
