"""Everything that a hydration is made from. With a dossier in hand, hydrating needs no database."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from pydantic import BaseModel

from askback.capture.findings import Minted, Moment, Selection, Triage
from askback.hydrate.records import Records
from askback.probes.probe import Probe
from askback.recipes.recipe import Recipe
from askback.runs.run import Run
from askback.transcripts.digest import Digest
from askback_events.trace import BlobRef
from askback_events.vocabulary import Stage

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class Dossier:
    records: Records
    recipes: Mapping[str, Recipe]
    contents: Mapping[BlobRef, str]
    """Empty once the session is erased. In a bundle, it lacks what was withheld."""
    erased: bool
    now: datetime
    names: Mapping[str | None, str] = field(default_factory=dict)
    """Of those who promoted or rolled back a replay. Names are outside the log, so a bundle has none."""

    @property
    def run(self) -> Run:
        return self.records.run

    @property
    def probe(self) -> Probe | None:
        return self.records.probe

    @property
    def imported(self) -> bool:
        traces = [recorded.event.trace for recorded in self.run.completed.values()]
        return any(trace.kind == "imported" for trace in traces) or bool(
            self.probe and self.probe.minted.event.trace.kind == "imported"
        )

    def text(self, ref: BlobRef | None) -> str | None:
        return self.contents.get(ref) if ref else None

    def parsed(self, ref: BlobRef | None, shape: type[M]) -> M | None:
        text = self.text(ref)
        return None if text is None else shape.model_validate_json(text)

    def findings(self, stage: Stage, shape: type[M]) -> list[M]:
        """One for each part of the stage."""
        results = (recorded.event.result for (done, _), recorded in self.run.completed.items() if done == stage)
        return [finding for result in results if (finding := self.parsed(result, shape))]

    def recipe_name(self, id: str) -> str:
        return self.recipes[id].settings.name if id in self.recipes else id

    @cached_property
    def snapshot(self) -> Digest | None:
        return self.parsed(self.run.requested.event.snapshot, Digest)

    @cached_property
    def selection(self) -> Selection | None:
        return next(iter(self.findings("select", Selection)), None)

    @cached_property
    def minted(self) -> Minted | None:
        """The question, whether it was queued or written in shadow."""
        if self.probe:
            return self.parsed(self.probe.minted.event.content, Minted)
        return next(iter(self.findings("mint", Minted)), None)

    @cached_property
    def chosen(self) -> Moment | None:
        if self.selection:
            return self.selection.chosen
        return self.minted.moment if self.minted else None

    @cached_property
    def moments(self) -> list[Moment]:
        """Every moment that triage named, founded or not."""
        triages = self.findings("triage", Triage)
        return [
            moment for triage in triages for moment in (*triage.moments, *(lost.moment for lost in triage.unfounded))
        ]
