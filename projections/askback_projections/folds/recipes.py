"""Every recipe that has been stored, whether to be activated or only replayed."""

from collections.abc import Iterator

from sqlalchemy import BigInteger, Column, Text

from askback_events.event import Recorded
from askback_events.schema import Instant
from askback_events.streams.recipes import RecipeRegistered
from askback_projections.changes import Change, Put
from askback_projections.projection import Projection

projection = Projection("recipes", version=1)

recipes = projection.table(
    "recipes",
    Column("recipe", Text, primary_key=True),
    Column("position", BigInteger, nullable=False),
    Column("registered_at", Instant, nullable=False),
)


@projection.on(RecipeRegistered)
def register(recorded: Recorded[RecipeRegistered]) -> Iterator[Change]:
    yield Put(recipes, (recorded.event.recipe,), {"position": recorded.position, "registered_at": recorded.at})
