"""What has been spent or set aside, under each heading that a budget can limit.

A call counts at its ceiling from the moment that it starts. Its true cost replaces that when it is known; a call
whose cost is never learned goes on counting at its ceiling.
"""

from collections.abc import Iterator

from sqlalchemy import BigInteger, Column, Text

from askback_events.billing import Bill, CallStarted, Traced
from askback_events.event import Recorded
from askback_projections.changes import Add, Change
from askback_projections.projection import Projection

projection = Projection("ledger", version=1)

ledger = projection.table(
    "ledger",
    # `deployment`, `person:ID` or `allowance:ID`.
    Column("payer", Text, primary_key=True),
    # A day, a month, or `ever` for an allowance.
    Column("period", Text, primary_key=True),
    Column("committed", BigInteger, nullable=False),
    # The part of `committed` that calls still under way have set aside.
    Column("in_flight", BigInteger, nullable=False),
)


def headings(bill: Bill, person: str | None) -> list[tuple[str, str]]:
    """A replay is the operator's doing, so it never uses up the budget of the person whose session it reads."""
    day = bill.day.isoformat()
    payers = ["deployment"] if person is None or bill.account == "replay" else ["deployment", f"person:{person}"]
    found = [(payer, period) for payer in payers for period in (day, day[:7])]
    return [*found, (f"allowance:{bill.allowance}", "ever")] if bill.allowance else found


@projection.on(CallStarted)
def reserve(recorded: Recorded[CallStarted]) -> Iterator[Change]:
    bill = recorded.event.bill
    if bill.reserved:
        for heading in headings(bill, recorded.person):
            yield Add(ledger, heading, {"committed": bill.reserved, "in_flight": bill.reserved})


@projection.on(Traced)
def settle(recorded: Recorded[Traced]) -> Iterator[Change]:
    bill, call = recorded.event.bill, recorded.event.trace.call
    if bill is None:
        return
    reserved = bill.reserved or 0
    cost = reserved if call is None or call.cost is None else call.cost
    for heading in headings(bill, recorded.person):
        yield Add(ledger, heading, {"committed": cost - reserved, "in_flight": -reserved})
