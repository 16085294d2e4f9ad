"""Everything that a hydration is made from. With a dossier in hand, hydrating needs no database."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import astuple
from pydantic import BaseModel

from askback.capture.findings import Moment, Selection, Triage
from askback.probes.probe import Probe
from askback.recipes.recipe import Recipe
from askback.runs.run import Run
from askback.transcripts.digest import Digest
from askback_events.trace import BlobRef
from askback_events.vocabulary import Stage

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class Dossier:
    run: Run
    probe: Probe | None
    session_runs: list[str]
    recipes: Mapping[str, Recipe]
    """By id. A run that was retried may have used more than one."""
    contents: Mapping[BlobRef, str]
    """Empty once the session is erased."""
    now: datetime

    def text(self, ref: BlobRef | None) -> str | None:
        return self.contents.get(ref) if ref else None

    def parsed(self, ref: BlobRef | None, shape: type[M]) -> M | None:
        text = self.text(ref)
        return None if text is None else shape.model_validate_json(text)

    def findings(self, stage: Stage, shape: type[M]) -> list[M]:
        """One for each part of the stage."""
        results = (recorded.event.result for (done, _), recorded in self.run.completed.items() if done == stage)
        return [finding for result in results if (finding := self.parsed(result, shape))]

    @cached_property
    def snapshot(self) -> Digest | None:
        return self.parsed(self.run.requested.event.snapshot, Digest)

    @cached_property
    def selection(self) -> Selection | None:
        return next(iter(self.findings("select", Selection)), None)

    @cached_property
    def moments(self) -> list[Moment]:
        """Every moment that triage named, founded or not."""
        triages = self.findings("triage", Triage)
        return [
            moment for triage in triages for moment in (*triage.moments, *(lost.moment for lost in triage.unfounded))
        ]


def blob_refs(value: object) -> Iterator[BlobRef]:
    """Every blob that an event, or a sequence of events, names."""
    if isinstance(value, BlobRef):
        yield value
    elif isinstance(value, Struct):
        yield from blob_refs(astuple(value))
    elif isinstance(value, tuple | list):
        for part in value:
            yield from blob_refs(part)
