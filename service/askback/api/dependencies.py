"""What a route is handed: the service, and the caller that the credential names."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.requests import ClientDisconnect

from askback.api.body_shape import check_shape
from askback.api.door import Door
from askback.api.problems import problems
from askback.errors import AskbackError, Invalid
from askback.people.access import Caller
from askback.service import Service

_bearer = HTTPBearer(auto_error=False, description="A token from `askback user add`.")

_CHECKED_AT_ONCE = 50_000
"""A larger body is checked off the event loop."""


class _Guarded(APIRoute):
    """FastAPI parses a body before it runs any dependency, which would let a stranger have 8 MB parsed."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            request.state.caller = await _admitted(request)
            if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
                raise Invalid("An address cannot hold a NUL.")
            if self.body_field:
                await _check_body(request)
            return await handle(request)

        return guarded


async def _admitted(request: Request) -> Caller:
    door: Door = request.app.state.door
    given = await _bearer(request)
    address = request.client.host if request.client else ""
    return await run_in_threadpool(door.admit, given.credentials if given else None, address)


async def _check_body(request: Request) -> None:
    try:
        body = await request.body()
    except ClientDisconnect:
        raise AskbackError("The body was cut short. Nothing was stored.") from None
    if len(body) > _CHECKED_AT_ONCE:
        await run_in_threadpool(check_shape, body)
    else:
        check_shape(body)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


TheService = Annotated[Service, Depends(_service)]
TheCaller = Annotated[Caller, Depends(_caller)]
"""Only for a route of a `v1` router."""

Cursor = Annotated[int | None, Query(ge=0, lt=2**62, description="The `next_cursor` of the page before.")]
PageSize = Annotated[int, Query(ge=1, le=200)]


def v1(tag: str) -> APIRouter:
    """A router whose every route needs a token."""
    return APIRouter(
        prefix="/v1",
        tags=[tag],
        route_class=_Guarded,
        dependencies=[Depends(_bearer)],  # For the OpenAPI document.
        responses=problems(400, 401, 413, 422, 429, 503),
    )
