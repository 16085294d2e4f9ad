"""The limits that are in force."""

from collections.abc import Iterator

from sqlalchemy import BigInteger, Column, Text

from askback_events.event import Recorded
from askback_events.streams.budgets import BudgetSet
from askback_projections.changes import Change, Delete, Put
from askback_projections.projection import Projection

projection = Projection("budgets", version=1)

budgets = projection.table(
    "budgets",
    # `deployment`, `each_person` or `person:ID`.
    Column("payer", Text, primary_key=True),
    Column("period", Text, primary_key=True),
    Column("amount", BigInteger, nullable=False),
)


@projection.on(BudgetSet)
def limit(recorded: Recorded[BudgetSet]) -> Iterator[Change]:
    budget = recorded.event
    key = f"person:{recorded.person}" if budget.scope == "person" else budget.scope, budget.period
    yield Delete(budgets, key) if budget.limit is None else Put(budgets, key, {"amount": budget.limit})
