"""The claude command as a model and nothing more: no tools, no hooks, no files read, and no session left behind."""

import json
import math
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from askback.backends import faults
from askback.backends.call import Fault, Reply, Request
from askback.backends.usage import Usage

_SYSTEM_FILE = "system.txt"
_LOG_IN = "Run `claude` and log in."

_NO_COMMAND = Fault(
    "no_command", "The claude command is not on PATH or cannot start. Install Claude Code.", passing=False
)
_NOT_LOGGED_IN = Fault("no_key", f"The claude command is not logged in. {_LOG_IN}", passing=False)
_FAILED = Fault(
    "command_failed",
    "The claude command gave no result. Check that it is up to date; its own message is in the trace.",
    passing=True,
)


class _Result(BaseModel):
    is_error: bool
    structured_output: Any = None
    stop_reason: str | None = None
    api_error: str | None = None
    api_error_status: int | None = None
    total_cost_usd: Decimal | None = Field(default=None, ge=0)
    usage: Usage | None = None
    models: dict[str, Any] = Field(default={}, alias="modelUsage")


class ClaudeCli:
    def __init__(self, environ: Mapping[str, str]) -> None:
        # The server's own settings include its token and database password, which the command has no use for.
        self._environ = {name: value for name, value in environ.items() if not name.startswith("ASKBACK_")}

    def complete(self, request: Request) -> Reply:
        arguments, settings = _arguments(request), _settings(request)
        sent = json.dumps(
            {"arguments": arguments, "environment": settings, "system": request.system, "stdin": request.material},
            ensure_ascii=False,
        )
        command = shutil.which("claude", path=self._environ.get("PATH", ""))
        if command is None:
            return Reply(sent, fault=_NO_COMMAND, cost=0)
        with TemporaryDirectory(prefix="askback-", ignore_cleanup_errors=True) as scratch:
            Path(scratch, _SYSTEM_FILE).write_text(request.system, encoding="utf-8")
            try:
                output = _run([str(Path(command).absolute()), *arguments], self._environ | settings, scratch, request)
            except subprocess.TimeoutExpired:
                return Reply(sent, fault=faults.TIMEOUT)
            except OSError:
                return Reply(sent, fault=_NO_COMMAND, cost=0)
        return _read(Reply(sent, raw=output), request)


def _arguments(request: Request) -> list[str]:
    arguments = [
        "-p",
        "--output-format=json",
        f"--json-schema={json.dumps(request.shape.model_json_schema())}",
        f"--model={request.model}",
        f"--system-prompt-file={_SYSTEM_FILE}",
        "--tools=",
        "--safe-mode",
        "--strict-mcp-config",
        "--disable-slash-commands",
        "--no-session-persistence",
    ]
    if request.effort:
        arguments.append(f"--effort={request.effort}")
    return arguments


def _settings(request: Request) -> dict[str, str]:
    return {
        # askback's hook does nothing under this, so a call cannot be captured and lead to another.
        "ASKBACK_INSIDE": "1",
        # Otherwise an `@path` in a transcript makes the command read that file and send it.
        "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request.max_tokens),
        "CLAUDE_CODE_MAX_RETRIES": "0",
    }


def _run(command: list[str], environ: dict[str, str], folder: str, request: Request) -> str:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder, env=environ, start_new_session=True
    ) as child:
        try:
            output, complaint = child.communicate(request.material.encode(), timeout=request.timeout)
        except BaseException:
            _kill(child)
            raise
    return (output or complaint).decode("utf-8", "replace")


def _kill(child: subprocess.Popen[bytes]) -> None:
    """The command may be a wrapper, whose own child would go on spending."""
    if sys.platform == "win32":
        child.kill()
    else:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)


def _read(reply: Reply, request: Request) -> Reply:
    try:
        result = _Result.model_validate_json(reply.raw or "")
    except ValidationError:
        return replace(reply, fault=_FAILED)
    reply = replace(
        reply,
        model=next(iter(result.models), None),
        stop_reason=result.stop_reason,
        tokens=result.usage.tokens() if result.usage else None,
        cost=None if result.total_cost_usd is None else math.ceil(round(result.total_cost_usd * 1_000_000, 3)),
    )
    if fault := _fault(result):
        return replace(reply, fault=fault)
    return faults.accept(reply, json.dumps(result.structured_output, ensure_ascii=False), request.shape)


def _fault(result: _Result) -> Fault | None:
    """The result's `subtype` says "success" even when the call failed, so it is not consulted."""
    if result.api_error == "no_credential":
        return _NOT_LOGGED_IN
    if result.api_error_status:
        return faults.of_status(result.api_error_status, remedy_for_401=_LOG_IN)
    if result.stop_reason == "refusal":
        return faults.REFUSED
    return _FAILED if result.is_error else None
