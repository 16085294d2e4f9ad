from askback.api.dependencies import TheCaller, TheService, v1
from askback.api.problems import problems
from askback.rebuilding import Rebuilt, rebuild_projections

router = v1("operations")


@router.post("/rebuild", responses=problems(403))
def rebuild(service: TheService, caller: TheCaller, check: bool = False) -> Rebuilt:
    """Refolds the log while the service goes on. With `check`, only compares."""
    return rebuild_projections(service, caller, check=check)
