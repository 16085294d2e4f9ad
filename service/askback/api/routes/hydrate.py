from askback.api.dependencies import TheCaller, TheService, v1
from askback.api.problems import problems
from askback.hydrate.views import Hydration
from askback.hydrate.why import why_probe, why_session

router = v1("hydrate")


@router.get("/probes/{id}/hydrate", responses=problems(404))
def hydrate_probe(service: TheService, caller: TheCaller, id: int) -> Hydration:
    """Why this was asked. Until the probe is settled, its owner is shown nothing that gives the key away."""
    return why_probe(service, caller, id)


@router.get("/sessions/{id}/hydrate", responses=problems(404))
def hydrate_session(service: TheService, caller: TheCaller, id: str, revision: int | None = None) -> Hydration:
    """Why this session led to a probe, or why it did not."""
    return why_session(service, caller, id, revision)
