"""Standard output is the result and nothing else. Progress and failures go to standard error, unless `--json`."""

import json
import sys
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from askback.errors import AskbackError
from askback.plain import printable

Json = dict[str, Any]

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


class Failed(AskbackError):
    """A failure that still has a result, which `--json` prints beside the error."""

    def __init__(self, message: str, result: Mapping[str, Any]) -> None:
        super().__init__(message)
        self.result = result


def print_json(result: Mapping[str, Any]) -> None:
    sys.stdout.write(json.dumps(result) + "\n")


def report_failure(message: str, as_json: bool, result: Mapping[str, Any] | None = None) -> int:
    if as_json:
        print_json({**(result or {}), "error": message})
    else:
        sys.stderr.write(f"askback: {printable(message)}\n")
    return 1


def examples(*commands: str) -> str:
    """For a command's `epilog`."""
    return "\n\n".join(["Examples:", *commands])
