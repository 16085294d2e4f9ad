"""Draws scans, lessons and proposals, and walks the developer through a review."""

import sys
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from rich.console import RenderableType

from askback.cli.output import Json
from askback.cli.screen import console, prose, table, text
from askback.corrections.entry import Placed, shortened
from askback.corrections.suggestions import Suggestion
from askback.transcripts.redaction import redact

_STATES = {"watching": "dim", "due": "bold", "addressed": "green", "came_back": "yellow"}
_DIFF_STYLES = {"+": "green", "@": "cyan"}
_MOST_LESSONS = 25


def scan_view(scan: Json) -> Iterator[RenderableType]:
    if scan["retries"]:
        rows = table("session", "turn", "marker", "you said")
        for each in scan["retries"]:
            rows.add_row(*map(text, (each["session"][:8], each["turn"], each["marker"], shortened(each["prompt"]))))
        yield from (rows, "")
    if scan["self_corrections"]:
        rows = table("session", "turn", "marker", "the agent failed repeatedly at")
        for each in scan["self_corrections"]:
            failed = f"{each['tool']} ({each['failures']} times): {each['preview'][:80]}"
            rows.add_row(*map(text, (each["session"][:8], each["turn"], each["marker"], failed)))
        yield from (rows, "")
    markers = ", ".join(f"{marker} {count}" for marker, count in scan["by_marker"].items())
    found = f"Sessions: {scan['sessions']}. Typed turns: {scan['turns']}. Corrections: {len(scan['retries'])}"
    yield f"{found} ({markers})." if markers else f"{found}."
    yield prose("A heuristic found these, and nothing was stored. `--review` logs the ones that you accept.", "dim")


def status_view(status: Json) -> Iterator[RenderableType]:
    if not status["entries"]:
        yield prose("No corrections yet. Log one with `askback corrections add`, or find them with `scan`.")
        return
    rows = table("state", "open", "tokens", "correction", "ids")
    for lesson in status["lessons"][:_MOST_LESSONS]:
        tokens = "" if lesson["tokens_wasted"] is None else f"{lesson['tokens_wasted']:,}"
        state = text(lesson["state"].replace("_", " "), _STATES[lesson["state"]])
        ids = " ".join(map(str, lesson["corrections"]))
        rows.add_row(state, text(lesson["open"]), tokens, text(lesson["correction"]), text(ids, "dim"))
    yield rows
    if len(status["lessons"]) > _MOST_LESSONS:
        yield text(f"--json lists all {len(status['lessons'])} lessons.", "dim")
    yield from ("", progress_view(status))


def progress_view(status: Json) -> RenderableType:
    counts = any(lesson["state"] in ("due", "came_back") for lesson in status["lessons"])
    advice = " `askback corrections propose` can suggest an edit now." if counts else ""
    return prose(f"Open: {status['open']} of the {status['threshold']} that bring a proposal.{advice}")


def offer_view(offer: Json) -> Iterator[RenderableType]:
    proposal = offer["proposal"]
    if proposal is None:
        yield prose(offer["note"])
        return
    for line in proposal["diff"].removesuffix("\n").split("\n"):
        yield text(line, _DIFF_STYLES.get(line[:1], "dim"))
    wasted = "" if proposal["tokens_wasted"] is None else f" Tokens wasted: {proposal['tokens_wasted']:,}."
    yield from ("", prose(f"Corrections: {len(proposal['corrections'])}.{wasted} {proposal['reason']}"))
    done = f"Written to {proposal['edit']['path']}." if proposal["applied"] else "Add `--apply` to write exactly this."
    yield prose(f"{done} `askback why --proposal {proposal['id']}` shows the trace.", "dim")


def review(found: Iterable[Suggestion]) -> list[Placed]:
    """It talks on standard error, which leaves standard output to the result. What was accepted is kept on quitting."""
    accepted = []
    try:
        for each in found:
            _say("", text(f"Session {each.place.session[:8]}, turn {each.place.turn}: {each.place.marker}", "dim"))
            _say(text(f"Failure:    {each.failure}"), text(f"Correction: {each.correction or '(yours to say)'}"))
            choice = _typed("Log it? [y]es, [e]dit, [q]uit, or Enter to pass: ").lower()[:1]
            if choice == "q":
                break
            failure, correction = each.failure, each.correction
            if choice == "e":
                failure = _typed("Failure (Enter keeps it): ") or failure
            if choice == "e" or (choice == "y" and not correction):
                correction = _typed("Correction: ") or correction
            if choice in ("y", "e") and correction:
                accepted.append(each.accepted(failure, correction, datetime.now(UTC)))
    except (EOFError, KeyboardInterrupt):
        _say("")
    return accepted


def _say(*parts: RenderableType) -> None:
    for part in parts:
        console(stderr=True).print(part)


def _typed(prompt: str) -> str:
    console(stderr=True).print(prompt, end="")
    line = sys.stdin.readline()
    if not line:
        raise EOFError
    return redact(line).strip()
