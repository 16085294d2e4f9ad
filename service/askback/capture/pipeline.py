"""All of capture, cheapest stage first. A stage may end the run in silence, with a reason; an error never does."""

from dataclasses import dataclass
from typing import Protocol

from askback.capture.case import Case
from askback.capture.extract import EXTRACT, extract
from askback.capture.findings import Draft, Minted, Moment, Seed, Selection, Triage, Verification
from askback.capture.mint import MINT, mint
from askback.capture.question import Question
from askback.capture.select import SELECT, select
from askback.capture.steps import Steps


@dataclass(frozen=True)
class Silence:
    reason: str


class Author(Protocol):
    """The four stages that a recipe does in its own way: by models, or from the catalog."""

    def triage(self, known: list[str]) -> list[Triage]: ...

    def seed(self, moment: Moment) -> Seed: ...

    def draft(self, moment: Moment, seed: Seed, selection: Selection) -> Draft: ...

    def verify(self, moment: Moment, question: Question) -> Verification: ...


def capture(case: Case, author: Author, steps: Steps) -> Minted | Silence:
    extraction = steps.rule("extract", EXTRACT, lambda: extract(case))
    if not extraction.human_turns and not extraction.edits:
        return Silence("already_judged" if extraction.already_judged else "nothing_to_read")

    triages = author.triage(extraction.history.names)
    if not any(triage.moments for triage in triages):
        return Silence("no_evidence" if any(triage.unfounded for triage in triages) else "no_moment")

    selection = steps.rule("select", SELECT, lambda: select(triages, case.history(), case.fingerprint))
    moment = selection.chosen
    if moment is None:
        return Silence(selection.losers[0].reason)

    seed = author.seed(moment)
    if seed.claim is None:
        return Silence("seed_declined")

    draft = author.draft(moment, seed, selection)
    if draft.refusals:
        return Silence("gates_refused")

    if not author.verify(moment, draft.question).upheld:
        return Silence("verifier_refused")

    return steps.rule("mint", MINT, lambda: mint(case, moment, draft.question))
