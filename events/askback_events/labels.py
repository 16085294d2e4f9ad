"""The groups that a run or a probe is counted in."""

from askback_events.trace import Value
from askback_events.vocabulary import Area, Signal


class Labels(Value, frozen=True):
    """Repeated in each event that is counted, so that a fold never reads and a count stays with its recipe.

    `prompt_version` and `model` are those of the stage that drafted the question or, without one, that spoke last.
    """

    recipe: str
    prompt_version: str | None = None
    model: str | None = None
    signal: Signal | None = None
    area: Area | None = None
