"""Sets money aside before a call. The check runs under the append lock, so concurrent workers cannot overshoot."""

from dataclasses import dataclass

from sqlalchemy import Connection

from askback.backends.call import Request
from askback.backends.prices import input_bytes
from askback.recipes.recipe import Recipe
from askback.service import Service
from askback.spending.limits import CannotSpend, limits_on, refusal, uses_of
from askback.spending.pauses import paused_until, provider_of
from askback_events.billing import Account, Allowance, Bill
from askback_events.command import Effect
from askback_events.trace import Micros
from askback_projections.folds.ledger import payers_of

__all__ = ["CannotSpend", "Reservation", "ceiling_of", "reserve"]

CLAUDE_CLI_REQUESTS = 4
"""The claude command asks again by itself after a reply that it cannot use."""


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
    ceiling = ceiling_of(service, recipe, request)
    bill = Bill(account, recipe.id, now.date(), ceiling, allowance.id if allowance else None)

    def guard(connection: Connection) -> None:
        limits = limits_on(connection, payers_of(bill, person), bill.day, allowance)
        if limits and ceiling is None:
            raise CannotSpend("unknown_price", until=None)
        if limits and ceiling:
            uses = uses_of(connection, [limit.heading for limit in limits], now)
            if refused := refusal(ceiling, list(zip(limits, uses, strict=True)), now):
                raise refused
        if until := paused_until(connection, provider_of(recipe, request.model), now):
            raise CannotSpend("provider_busy", until)

    return Reservation(bill, guard)


def ceiling_of(service: Service, recipe: Recipe, request: Request) -> Micros | None:
    """The most that one attempt can cost, or None if the model has no known price."""
    backend = recipe.settings.backend
    if backend == "openai-compatible" and _is_on_this_machine(recipe):
        return 0
    size, total = input_bytes(request), 0
    for earlier in range(CLAUDE_CLI_REQUESTS if backend == "claude-cli" else 1):
        # Each further request carries the replies before it.
        most = service.prices.ceiling(request.model, size + earlier * request.max_tokens, request.max_tokens)
        if most is None:
            return None
        total += most
    return total


def _is_on_this_machine(recipe: Recipe) -> bool:
    from askback.backends import transport

    url = transport.address(recipe.settings.base_url or "")
    return url is not None and transport.is_loopback(url)
