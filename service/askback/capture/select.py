"""Select: ranks the moments in code, takes the best that may be asked, and keeps why each other one lost."""

from collections.abc import Callable, Sequence
from typing import get_args

from askback.capture.findings import History, Moment, Selection, SetAside, Triage, Understanding
from askback.capture.steps import Rule
from askback_events.vocabulary import Signal

SELECT = Rule("select", "1")

_STRONGEST_FIRST: tuple[Signal, ...] = get_args(Signal)


def select(triages: Sequence[Triage], history: History, fingerprint: Callable[[str], str]) -> Selection:
    understood = [shown for triage in triages for shown in triage.understood]
    chosen: Moment | None = None
    losers = []
    for moment in sorted((moment for triage in triages for moment in triage.moments), key=_rank):
        reason = _cancelled(moment, understood) or objection(fingerprint(moment.mechanism), history)
        if reason is None and chosen is None:
            chosen = moment
        else:
            losers.append(SetAside(moment=moment, reason=reason or _outranked(moment, chosen)))
    return Selection(history=history, chosen=chosen, losers=losers)


def objection(mechanism: str, history: History) -> str | None:
    """Why this person is not to be asked about this mechanism now."""
    if mechanism in history.pending:
        return "already_pending"
    if mechanism in history.passed:
        return "recently_passed"
    return None


def _rank(moment: Moment) -> tuple[int, int, int]:
    return _STRONGEST_FIRST.index(moment.signal), -moment.risk, -(moment.turn or 0)


def _cancelled(moment: Moment, understood: Sequence[Understanding]) -> str | None:
    later = (shown for shown in understood if shown.turn > (moment.turn or 0))
    return "understood_later" if any(shown.mechanism == moment.mechanism for shown in later) else None


def _outranked(moment: Moment, winner: Moment | None) -> str:
    if winner is None or moment.signal != winner.signal:
        return "weaker_signal"
    if moment.risk < winner.risk:
        return "lower_risk"
    return "earlier_turn" if (moment.turn or 0) < (winner.turn or 0) else "listed_later"
