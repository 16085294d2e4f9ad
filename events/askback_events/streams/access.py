"""A look at the log or at someone's content. Each is a stream of its own, so that two looks never conflict."""

from askback_events.event import Event
from askback_events.trace import BlobRef


def access_stream(look: str) -> str:
    return f"access-{look}"


class ContentOpened(Event, frozen=True):
    """The event's actor looked, and its person, if it has one, was looked at."""

    TYPE = "access.content_opened"
    what: str
    purpose: BlobRef
    session: str | None = None
    probe: int | None = None
