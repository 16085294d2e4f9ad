"""Decides what a probe's owner may not see yet: whatever could give away the key of any probe of theirs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

from askback.capture.findings import Extraction
from askback.hydrate.dossier import Dossier
from askback_events.vocabulary import Stage

_AFTER_EXTRACT = frozenset(get_args(Stage)) - {"extract"}


@dataclass(frozen=True)
class Spoilers:
    stages: frozenset[Stage] = frozenset()
    """The stages whose requests, replies and findings are held back."""
    mechanisms: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()

    @property
    def hide_key(self) -> bool:
        return "draft" in self.stages


def spoilers_in(dossier: Dossier, is_pending: Callable[[str], bool]) -> Spoilers:
    """`is_pending` tells whether the owner has a probe waiting about the mechanism of that name."""
    named = frozenset(moment.mechanism for moment in dossier.moments)
    chosen = dossier.selection.chosen if dossier.selection else None
    if dossier.probe and dossier.probe.status(dossier.now) == "pending":
        return Spoilers(_AFTER_EXTRACT, named, _everything("until the probe is settled"))
    if named and not dossier.probe and _may_yet_mint(dossier):
        return Spoilers(_AFTER_EXTRACT, named, _everything("while this run may still become a probe"))
    if chosen and not dossier.probe and is_pending(chosen.mechanism):
        return Spoilers(_AFTER_EXTRACT, named, _everything("until a probe about the same thing is settled"))

    # Triage is told the names of recent probes, and its reply names every candidate.
    told = {name for extraction in dossier.findings("extract", Extraction) for name in extraction.history.names}
    others = (named | told) - ({chosen.mechanism} if chosen else set())
    if waiting := frozenset(filter(is_pending, others)):
        note = "What triage and select read and found, until another probe that they name is settled."
        return Spoilers(frozenset({"triage", "select"}), waiting, (note,))
    return Spoilers()


def _may_yet_mint(dossier: Dossier) -> bool:
    ended = dossier.run.finished
    return ended is None or ended.event.verdict != "silent"


def _everything(until: str) -> tuple[str, ...]:
    parts = (
        "The key, the explanation and the order before the shuffle",
        "The mechanism, the seed and the agent's side of the conversation",
        "Requests to models, their replies, and the gates' reasons",
    )
    return tuple(f"{part}, {until}." for part in parts)
