"""Refolds the log into the projections, or checks that they are what it folds to."""

from pydantic import Field

from askback.people.access import Caller, Permission
from askback.service import Service
from askback.view import View
from askback_projections.projection import all_projections
from askback_projections.rebuild import Progress, no_progress, rebuild
from askback_projections.scratch import compare


class Rebuilt(View):
    events: int
    equal: bool = Field(description="Whether the live tables are now what the log folds to.")
    differing: list[str]


def rebuild_projections(service: Service, caller: Caller, *, check: bool, progress: Progress = no_progress) -> Rebuilt:
    caller.must(Permission.ADMINISTER)
    if not check:
        return Rebuilt(events=rebuild(service.log, all_projections(), progress), equal=True, differing=[])
    found = compare(service.log, all_projections(), progress)
    return Rebuilt(events=found.events, equal=not found.differing, differing=found.differing)
