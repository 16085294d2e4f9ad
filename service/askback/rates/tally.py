"""Reads one week's counters and adds them up by each grouping. What leaves this module is safe for a lead to see.

The work depends on how many labels a week has, never on how many events or people.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Table, bindparam, select

from askback.rates.blocks import Block, LabelValues, publishable
from askback_events.database import Database
from askback_projections.folds.rates import LABELS, OUTCOMES, respondents, responses, spend, work

Group = tuple[str, str | None]
"""A grouping and one of its values, such as `("area", "sql")`."""

Tally = Mapping[Group, Counter[str]]

EVERYTHING: Group = ("week", "")

_ABOUT_THE_PERSON = ("area", "signal")
_ONE_RESPONSE = (*OUTCOMES, "voided", "useful", "not_useful")
_CELL = ("week", "kind", *LABELS)
_SOME_RESPONDENTS = (
    select(respondents.c.person)
    .where(*(respondents.c[name] == bindparam(name) for name in _CELL))
    .limit(bindparam("smallest"))
)


@dataclass(frozen=True)
class Week:
    monday: date
    changes: int
    """With this in its key, a remembered tally is never out of date."""
    served: int


@lru_cache(maxsize=1024)
def tally_of(database: Database, week: Week, first_open: date, smallest: int) -> Tally:
    """The result is shared between requests, and must not be changed."""
    closed = week.monday < first_open
    tally: dict[Group, Counter[str]] = defaultdict(Counter)

    def add(labels: LabelValues, counts: Counter[str]) -> None:
        tally[EVERYTHING].update(counts)
        for grouping, value in zip(LABELS, labels, strict=True):
            # Polled live, these would tell what the session that has just ended was about.
            if closed or grouping not in _ABOUT_THE_PERSON:
                tally[grouping, value].update(counts)

    with database.snapshot() as connection:
        for row in _rows(connection, work, week):
            add(_labels(row), _counts(row))
        for row in _rows(connection, spend, week):
            if row["account"] == "capture":
                add(_labels(row), _counts(row))
            tally["account", row["account"]].update(_counts(row))
        for kind in ("answers", "votes") if closed else ():
            for block in publishable(_cells(connection, week, kind, first_open, smallest), smallest):
                add(block.labels, Counter({**block.counts, f"shown_{kind}": 1}))
    if tally[EVERYTHING]["shown_answers"]:
        tally[EVERYTHING]["served"] = week.served
    return dict(tally)


def _cells(connection: Connection, week: Week, kind: str, first_open: date, smallest: int) -> list[Block]:
    counts: dict[LabelValues, Counter[str]] = defaultdict(Counter)
    for row in _rows(connection, responses, week):
        if row["kind"] == kind and row["known"] < first_open.isoformat():
            counts[_labels(row)].update(_counts(row))
    cells = []
    for labels, counted in counts.items():
        cell = dict(zip(_CELL, (week.monday.isoformat(), kind, *labels), strict=True))
        people = frozenset(connection.scalars(_SOME_RESPONDENTS, {**cell, "smallest": smallest}))
        if people:
            counted["responses"] = sum(counted[name] for name in _ONE_RESPONSE)
        else:
            # Only the correction of an imported answer puts an outcome here, and that answer was never counted.
            counted = Counter({name: count for name, count in counted.items() if name not in _ONE_RESPONSE})
        cells.append(Block(labels, people, counted))
    # What an import dates back into a closed week is under a recipe that nobody answered then.
    answered = {cell.labels[0] for cell in cells if cell.people}
    return [cell for cell in cells if cell.labels[0] in answered]


def _rows(connection: Connection, table: Table, week: Week) -> Iterator[Mapping[Any, Any]]:
    return iter(connection.execute(select(table).where(table.c.week == week.monday.isoformat())).mappings().all())


def _labels(row: Mapping[str, Any]) -> LabelValues:
    return tuple(row[name] for name in LABELS)


def _counts(row: Mapping[str, Any]) -> Counter[str]:
    return Counter({name: value for name, value in row.items() if value and isinstance(value, int)})
