from typing import Literal

from askback.api.dependencies import TheCaller, TheService, v1
from askback.api.problems import problems
from askback.sessions.intake import Accepted, submit
from askback.sessions.status import SessionStatus, session_status
from askback.transcripts.digest import Digest

router = v1("sessions")


@router.post("/sessions", status_code=202, responses=problems(410, 413))
def upload_session(
    service: TheService, caller: TheCaller, digest: Digest, lane: Literal["live", "backfill"] = "live"
) -> Accepted:
    """Answers once the digest is durable. The same again gives the same id, and retries an error."""
    return submit(service, caller, digest, lane)


@router.get("/sessions/{id}", responses=problems(404))
def get_session(service: TheService, caller: TheCaller, id: str) -> SessionStatus:
    """The verdict on the latest revision."""
    return session_status(service, caller, id)
