from fastapi import APIRouter

from askback.api.dependencies import TheService
from askback.api.problems import problems
from askback.view import View

router = APIRouter(tags=["health"])


class Health(View):
    ok: bool = True


@router.get("/healthz")
async def alive() -> Health:
    """The process is up."""
    return Health()


@router.get("/readyz", responses=problems(503))
def ready(service: TheService) -> Health:
    """The database answers."""
    service.log.head()
    return Health()
