"""One person's log of corrections. A correction's id is its version in this stream."""

from typing import Literal

from askback_events.event import Event
from askback_events.trace import BlobRef

Origin = Literal["added", "agent", "scan", "import"]
"""`scan` marks what a heuristic found and the person accepted. No correction enters a rate."""


def corrections_stream(person: str) -> str:
    return f"corrections-{person}"


class CorrectionLogged(Event, frozen=True):
    TYPE = "corrections.logged"
    content: BlobRef
    scope: str
    """The scope of the vault that holds the words: that of the session in which they were found, if there is one."""
    origin: Origin
    source: Literal["user", "self"]
    strength: Literal["strong", "pattern"]
    tokens_wasted: int | None


class CorrectionsDismissed(Event, frozen=True):
    TYPE = "corrections.dismissed"
    corrections: tuple[int, ...]


class CorrectionsAddressed(Event, frozen=True):
    """The person has applied a proposal."""

    TYPE = "corrections.addressed"
    corrections: tuple[int, ...]
    proposal: str
