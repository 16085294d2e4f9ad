"""Puts the routes together."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from askback.api.body_size import BodySize
from askback.api.door import Door
from askback.api.problems import Problem, answer_errors_as_problems
from askback.api.request_log import RequestLog
from askback.api.routing import RoutesOnDemand, route_modules, router_of
from askback.people.access import Caller
from askback.service import Service
from askback.transcripts.digest import UPLOAD_LIMIT


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return document


def create_app(service: Service, local_caller: Caller | None = None) -> FastAPI:
    """With `local_caller` no token is asked for, so such an app is only ever called inside the process."""
    app = _Api(
        title="askback",
        version=version("askback"),
        summary="Asks one question about what a coding agent shipped, and can always say why.",
        docs_url=None,  # Those pages load scripts from another host.
        redoc_url=None,
        # Its logs and inner spans would record validation failures and exception text.
        telemetry={"logs": False, "operation_spans": False, "metrics": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    app.state.door = Door(service, local_caller)
    answer_errors_as_problems(app)
    if local_caller:
        app.add_middleware(RoutesOnDemand, router=app.router)
    else:
        for module in route_modules():
            app.include_router(router_of(module))
    app.add_middleware(RequestLog)
    app.add_middleware(BodySize, limit=UPLOAD_LIMIT)
    return app
