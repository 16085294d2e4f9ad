"""Every replay, in the order in which they were started."""

from collections.abc import Iterator

from sqlalchemy import BigInteger, Column, Text

from askback_events.event import Recorded
from askback_events.streams.replay import ReplayStarted
from askback_projections.changes import Change, Put
from askback_projections.projection import Projection

projection = Projection("replays", version=1)

replays = projection.table(
    "replays",
    Column("replay", Text, primary_key=True),
    Column("position", BigInteger, nullable=False),
)


@projection.on(ReplayStarted)
def start(recorded: Recorded[ReplayStarted]) -> Iterator[Change]:
    yield Put(replays, (recorded.event.replay,), {"position": recorded.position})
