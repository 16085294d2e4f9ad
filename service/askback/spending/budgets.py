"""Sets money aside before a call. The check runs under the append lock, so concurrent workers cannot overshoot."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from askback.backends.call import Request
from askback.backends.prices import input_bytes
from askback.recipes.recipe import Recipe
from askback.service import Service
from askback_events.billing import Account, Allowance, Bill
from askback_events.command import Effect
from askback_projections.folds.ledger import ledger

_UNTIL_OTHERS_SETTLE = timedelta(seconds=1)


class CannotSpend(Exception):
    def __init__(self, reason: str, until: datetime | None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.until = until
        """When to try again, or None if waiting will not help."""


@dataclass(frozen=True)
class Reservation:
    """Commit the bill in a `CallStarted`, with the guard on that command. The guard raises `CannotSpend`."""

    bill: Bill
    guard: Effect


def reserve(
    service: Service,
    person: str,
    account: Account,
    recipe: Recipe,
    request: Request,
    allowance: Allowance | None = None,
) -> Reservation:
    now = service.now()
    ceiling = service.prices.ceiling(request.model, input_bytes(request), request.max_tokens)

    def guard(connection: Connection) -> None:
        if allowance is None:
            return
        if ceiling is None:
            raise CannotSpend("unknown_price", until=None)
        spent = select(ledger.c.committed, ledger.c.in_flight).where(ledger.c.payer == f"allowance:{allowance.id}")
        committed, in_flight = connection.execute(spent).first() or (0, 0)
        if committed + ceiling > allowance.limit:
            may_fit_soon = committed - in_flight + ceiling <= allowance.limit
            raise CannotSpend("over_allowance", until=now + _UNTIL_OTHERS_SETTLE if may_fit_soon else None)

    return Reservation(Bill(account, recipe.id, now.date(), ceiling, allowance.id if allowance else None), guard)
