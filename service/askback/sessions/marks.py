"""Remembers which turns and edits of a person have been judged, so that a resumed or copied session is judged once.

A mark is a keyed hash of content, so it is kept outside the log, where erasure can reach it.
"""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Column, Connection, Table, Text, select

from askback.transcripts.digest import Digest
from askback_events.database import upsert
from askback_events.schema import metadata
from askback_events.vault import Fingerprints
from askback_projections.folds.runs import runs

_A_QUERY = 5_000

marks = Table(
    "marks",
    metadata,
    Column("person", Text, primary_key=True),
    Column("mark", Text, primary_key=True),
    Column("run", Text, nullable=False),
)


@dataclass(frozen=True)
class Marks:
    """By index in the digest."""

    turns: dict[int, str]
    edits: dict[int, str]

    @property
    def all(self) -> list[str]:
        return [*self.turns.values(), *self.edits.values()]


def marks_of(digest: Digest, fingerprint: Fingerprints) -> Marks:
    """A turn's mark covers all that was typed before it, so one "why?" is not taken for another."""
    turns, earlier = {}, ""
    for index, turn in enumerate(digest.turns):
        if turn.role == "human":
            earlier = turns[index] = fingerprint("turn", earlier, turn.text, str(turn.at))
    edits = {
        index: fingerprint("edit", edit.path, edit.before or "", edit.after or "")
        for index, edit in enumerate(digest.edits)
    }
    return Marks(turns, edits)


def judged(connection: Connection, person: str, among: Marks) -> set[str]:
    """A run that ended in error has judged nothing."""
    wanted = among.all
    known = (
        select(marks.c.mark)
        .join(runs, runs.c.run == marks.c.run)
        .where(marks.c.person == person, runs.c.verdict.is_distinct_from("error"))
    )
    return {
        mark
        for start in range(0, len(wanted), _A_QUERY)
        for mark in connection.scalars(known.where(marks.c.mark.in_(wanted[start : start + _A_QUERY])))
    }


def claim(connection: Connection, person: str, run: str, new: Collection[str]) -> None:
    if new:
        statement = upsert(connection, marks).on_conflict_do_update(
            index_elements=["person", "mark"], set_={"run": run}
        )
        connection.execute(statement, [{"person": person, "mark": mark, "run": run} for mark in new])
