"""The few plain sentences that open a hydration. They are made by rule, from what was recorded."""

from askback.capture.findings import Moment
from askback.capture.reasons import SIGNALS, sentence
from askback.hydrate.dossier import Dossier
from askback.hydrate.spoilers import Spoilers

_ENDINGS = {
    "pending": "It is waiting for an answer.",
    "passed": "The answer was right.",
    "failed": "The answer was not the key.",
    "skipped": "It was skipped.",
    "premise_rejected": "Its premise was rejected.",
    "error": "It could not be graded.",
    "expired": "It expired unanswered.",
    "withdrawn": "It was withdrawn unanswered.",
}


def summarise(dossier: Dossier, spoilers: Spoilers, subject: str) -> str:
    """`subject` is "You" or "The developer"."""
    chosen = dossier.selection.chosen if dossier.selection else None
    sentences: list[str | None] = [_outcome(dossier)] if dossier.probe is None else []
    if chosen:
        sentences.append(_moment(chosen, subject, spoilers))
    if dossier.probe:
        sentences += [_origin(dossier), _ENDINGS[dossier.probe.status(dossier.now)]]
    elif not chosen:
        sentences.append(_extent(dossier))
    if dossier.snapshot is None:
        sentences.append("The session's content was erased; only the record of the steps remains.")
    return " ".join(filter(None, sentences))


def _outcome(dossier: Dossier) -> str:
    run = dossier.run
    failure = run.failures[-1] if run.failures else None
    advice = dossier.text(failure.advice) if failure else None
    if run.finished is None:
        waiting = sentence(run.deferred.reason) if run.deferred else advice
        return f"askback has not finished with this session. {waiting or ''}".strip()
    ended = run.finished.event
    if ended.verdict == "error":
        cause = advice if advice and failure and failure.fault == ended.reason else sentence(ended.reason)
        return f"askback could not finish with this session. {cause} Capturing it again resumes from there."
    if ended.verdict == "ask":
        return "This run wrote a question in shadow, and nobody was asked it."
    return f"Nothing was asked. {sentence(ended.reason)}"


def _moment(moment: Moment, subject: str, spoilers: Spoilers) -> str:
    said = f"{subject} {SIGNALS[moment.signal]}"
    if moment.quote and not (spoilers.hide_key and moment.signal == "long_explanation"):
        place = f", and the code shipped in {moment.citation.place}" if moment.citation else ""
        return f"{said} (“{' '.join(moment.quote.split())}”){place}."
    return f"{said}, in {moment.citation.place}." if moment.citation else f"{said}."


def _origin(dossier: Dossier) -> str:
    if dossier.probe and dossier.probe.minted.event.trace.kind == "imported":
        return "This probe was imported from another tool, which kept no transcript, model or prompt."
    count = len(dossier.moments)
    picked = f" picked this from {count} candidates and" if count > 1 else ""
    drafts = [recorded.event.trace for (stage, _), recorded in dossier.run.completed.items() if stage == "draft"]
    if drafts and drafts[-1].call:
        model = drafts[-1].call.answered or drafts[-1].call.asked
        return f"askback{picked} had {model} write the question, and a blind check agreed with its key."
    return f"askback{picked} took the question from its catalog, with no model."


def _extent(dossier: Dossier) -> str | None:
    digest = dossier.snapshot
    if digest is None:
        return None
    typed = sum(turn.role == "human" for turn in digest.turns)
    name = dossier.recipes[dossier.run.recipe].settings.name
    return f"The {name} recipe was given {_counted(typed, 'typed turn')} and {_counted(len(digest.edits), 'edit')}."


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'' if count == 1 else 's'}"
