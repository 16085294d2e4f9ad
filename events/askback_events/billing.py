"""What every model call leaves in the log, whatever it is for, so that budgets and spend miss none."""

from datetime import date
from typing import Literal

from askback_events.event import Event
from askback_events.trace import Micros, ReasoningTrace, Value

Account = Literal["capture", "replay", "explain", "corrections"]


class Allowance(Value, frozen=True):
    """A hard limit that a group of calls shares, such as those of one replay."""

    id: str
    limit: Micros


class Bill(Value, frozen=True):
    """What was set aside for a call. Its ending repeats this, so that a fold settles it without looking back."""

    account: Account
    recipe: str
    day: date
    reserved: Micros | None
    """The most that the call can cost, or None for a model of unknown price."""
    allowance: str | None = None


class CallStarted(Event, frozen=True):
    """Committed before a model is called, so that a crash leaves a visible attempt."""

    bill: Bill
    model: str


class Traced(Event, frozen=True):
    """The end of a step, by rule or by model. It has a bill exactly when it ends a `CallStarted`."""

    trace: ReasoningTrace
    bill: Bill | None
