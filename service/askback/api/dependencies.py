"""What a route is handed: the service, and the caller that the credential names."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from askback.api.problems import problems
from askback.errors import Unauthenticated
from askback.people.access import Caller
from askback.people.accounts import authenticate
from askback.service import Service

_bearer = HTTPBearer(auto_error=False, description="A token from `askback user add`.")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def _caller(request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]) -> Caller:
    local: Caller | None = request.app.state.local_caller
    if local:
        return local
    if given is None:
        raise Unauthenticated("This needs a token, sent as `Authorization: Bearer TOKEN`.")
    return authenticate(request.app.state.service, given.credentials)


TheService = Annotated[Service, Depends(_service)]
TheCaller = Annotated[Caller, Depends(_caller)]

Cursor = Annotated[int | None, Query(ge=0, lt=2**62, description="The `next_cursor` of the page before.")]
PageSize = Annotated[int, Query(ge=1, le=200)]


def v1(tag: str) -> APIRouter:
    """A router whose every route needs a token."""
    return APIRouter(prefix="/v1", tags=[tag], dependencies=[Depends(_caller)], responses=problems(400, 401, 422, 503))
