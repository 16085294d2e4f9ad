"""Limits on spending, and who changed them."""

from typing import Literal

from askback_events.event import Event
from askback_events.trace import Micros

BUDGETS = "budgets"

Period = Literal["day", "month"]

Scope = Literal["deployment", "each_person", "person"]
"""All calls together; each person's own; or those of the one person whom the event is about, in place of that."""


class BudgetSet(Event, frozen=True):
    TYPE = "budget.set"
    scope: Scope
    period: Period
    limit: Micros | None
    """None takes the limit away."""
