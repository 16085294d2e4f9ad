"""What `install` and `uninstall` share: the agents' names, and the report of what changed."""

from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING

from askback.cli.output import Failed, print_json

if TYPE_CHECKING:
    from askback.agents.installing import Change

_STYLES = {"installed": "green", "removed": "green", "unchanged": "dim", "failed": "bold red"}


class AgentName(StrEnum):
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    PI = "pi"
    OPENCODE = "opencode"
    GEMINI = "gemini"


def report(changes: Sequence["Change"], as_json: bool, closing: str) -> None:
    result = {"agents": [change.model_dump() for change in changes]}
    failures = [change.note or "" for change in changes if change.result == "failed"]
    if not as_json:
        from askback.cli.screen import prose, show, table, text

        rows = table("agent", "hook and skill", "in")
        for change in changes:
            rows.add_row(text(change.agent), text(change.result, _STYLES[change.result]), text(change.path))
        notes = [text(change.note, "yellow") for change in changes if change.note and change.result != "failed"]
        show(rows, "", *notes, *([] if failures else [prose(closing)]))
    if failures:
        raise Failed("\n".join(failures), result)
    if as_json:
        print_json(result)
