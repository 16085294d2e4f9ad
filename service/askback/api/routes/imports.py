from askback.api.dependencies import TheCaller, TheService, v1
from askback.api.problems import problems
from askback.grask.history import GraskHistory
from askback.grask.importing import GraskImported, import_grask

router = v1("imports")


@router.post("/imports/grask", responses=problems(413))
def import_from_grask(service: TheService, caller: TheCaller, history: GraskHistory) -> GraskImported:
    """Adds sessions that grask kept to your own history. The same again adds nothing."""
    return import_grask(service, caller, history)
