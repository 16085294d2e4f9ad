"""What an evaluation may cost, worked out before any call is made."""

from pydantic import BaseModel

from askback.backends.prices import Prices, input_bytes
from askback.capture.case import Case
from askback.capture.findings import History
from askback.capture.guess import LOOKS
from askback.capture.model_author import DRAFT_TRIES
from askback.capture.replies import DraftReply, GuessReply, SeedReply, TriageReply, VerifyReply
from askback.capture.windows import windows
from askback.evaluation.examples import ExampleSet
from askback.recipes.recipe import Recipe
from askback.spending.calls import request_for
from askback_events.trace import Micros

_AFTER_TRIAGE: dict[str, tuple[type[BaseModel], int]] = {
    "seed": (SeedReply, 1),
    "draft": (DraftReply, DRAFT_TRIES),
    "guess": (GuessReply, DRAFT_TRIES * LOOKS),
    "verify": (VerifyReply, 1),
}
_EARLIER_REPLIES = " " * 6000
"""Room for what a later stage is shown besides the session: the seed, and the drafts that were refused."""


def ceiling(recipe: Recipe, examples: ExampleSet, prices: Prices) -> Micros | None:
    """If every case took every call, and every reply were as long as it may be. Retries are not counted."""
    if not recipe.prompts:
        return 0
    total = 0
    for example in examples.cases:
        shown = windows(Case(example.digest(), History, str, salt=""), recipe.limits)
        calls: list[tuple[str, str, type[BaseModel]]] = [("triage", window, TriageReply) for window in shown]
        for name, (shape, most) in _AFTER_TRIAGE.items():
            if name in recipe.prompts:
                calls += [(name, max(shown, key=len, default="") + _EARLIER_REPLIES, shape)] * most
        for name, material, shape in calls:
            request = request_for(recipe.prompts[name], material, shape)
            price = prices.ceiling(request.model, input_bytes(request), request.max_tokens)
            if price is None:
                return None
            total += price
    return total
