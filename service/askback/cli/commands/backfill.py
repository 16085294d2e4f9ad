from collections import Counter
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from askback.cli.output import AsJson, Failed, Json, examples, print_json
from askback.cli.views.agents import AgentName
from askback.client.connect import Client, connect
from askback.errors import AskbackError, Unavailable
from askback.home import home_path

if TYPE_CHECKING:
    from askback.agents.backfill import Plan, Wanted

app = typer.Typer()

_ERRORS_IN_A_ROW = 3
_ROWS_SHOWN = 25
_RESUME = "Run the same command to go on; nothing is read or paid for twice."


@app.command(epilog=examples("askback backfill", "askback backfill --since 30d --source codex --limit 20 --go"))
def backfill(
    since: Annotated[str, typer.Option(help="A span such as 12h, 7d or 2w, or a date.")] = "7d",
    limit: Annotated[int | None, typer.Option(min=0, help="At most this many, newest first.")] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(help="A part of a project's path, a pattern or a session id. May be repeated.")
    ] = None,
    source: Annotated[list[AgentName] | None, typer.Option(help="Only this agent. May be repeated.")] = None,
    go: Annotated[bool, typer.Option("--go", help="Capture them. Without this, nothing is sent or spent.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find past sessions, and show what capturing them would cost."""
    from askback.agents.backfill import Wanted, make_plan, moment_of
    from askback.agents.projects import load_projects
    from askback.cli.screen import progress

    try:
        start = moment_of(since, datetime.now(UTC))
    except (ValueError, OverflowError):
        raise typer.BadParameter("--since takes a span such as 12h, 7d or 2w, or a date such as 2026-03-01.") from None
    wanted = Wanted(start, limit, exclude or [], source or [], load_projects(home_path()))
    with connect() as client:
        with progress("Reading transcripts") as advance:
            plan = make_plan(client, wanted, advance)
        result = _described(plan)
        if not as_json:
            _show_plan(plan, go)
        if go:
            captured: list[Json] = []
            stopped = _capture(client, plan, wanted, captured)
            result["captured"] = captured
            if not as_json:
                _show_verdicts(captured)
            if stopped:
                raise Failed(f"{stopped} {_RESUME}", result)
    if as_json:
        print_json(result)


def _capture(client: Client, plan: "Plan", wanted: "Wanted", captured: list[Json]) -> str | None:
    """Returns what went wrong. One at a time, so that an interrupt leaves no queue that would go on spending."""
    from askback.agents.backfill import objection
    from askback.cli.flows.waiting import wait_for_verdict
    from askback.cli.screen import progress
    from askback.transcripts.reading import read_session

    failures: list[str] = []
    try:
        with progress("Capturing sessions") as advance:
            for done, (found, _) in enumerate(plan.sessions):
                advance(done, len(plan.sessions))
                try:
                    for digest in read_session(found.candidate.path, found.candidate.session_id):
                        if not objection(digest, wanted):
                            accepted = client.post("/v1/sessions", digest.model_dump(mode="json"), lane="backfill")
                            captured.append(wait_for_verdict(client, accepted["id"]))
                except Unavailable as error:
                    return str(error)
                except AskbackError as error:
                    failures.append(str(error))
                if [each["verdict"] for each in captured[-_ERRORS_IN_A_ROW:]] == ["error"] * _ERRORS_IN_A_ROW:
                    return f"Stopped after {_ERRORS_IN_A_ROW} errors in a row: {captured[-1]['reason']}"
    except KeyboardInterrupt:
        return f"Interrupted after {len(captured)} of {len(plan.sessions)} sessions."
    failures += [each["reason"] for each in captured if each["verdict"] == "error"]
    return " ".join(dict.fromkeys(failures)) or None


def _described(plan: "Plan") -> Json:
    listed = [
        {
            "source": found.candidate.source,
            "session_id": found.outline.session_id,
            "path": str(found.candidate.path),
            "cwd": found.cwd,
            "standing": estimate["standing"],
        }
        for found, estimate in plan.sessions
    ]
    return {
        "sessions": len(listed),
        "estimate_usd": plan.usd,
        "recipe": plan.recipe,
        "plan": listed,
        "skipped": plan.skipped,
        "older": plan.older,
    }


def _show_plan(plan: "Plan", go: bool) -> None:
    from askback.cli.screen import dollars, prose, show, table, text, when

    rows = table("last changed", "agent", "project", "typed turns", "edits", "standing")
    for found, estimate in plan.sessions[:_ROWS_SHOWN]:
        changed, outline = when(found.candidate.modified.isoformat()), found.outline
        rows.add_row(
            *map(text, (changed, outline.format, found.cwd, outline.typed, outline.edits, estimate["standing"]))
        )
    if plan.sessions:
        more = len(plan.sessions) - _ROWS_SHOWN
        show(rows, text(f"and {more} more; --json lists them all.\n" if more > 0 else "", "dim"))
    reasons = Counter(each["reason"] for each in plan.skipped) + Counter({"older than --since": plan.older})
    show(*(text(f"Skipped {count}: {reason}.", "dim") for reason, count in reasons.most_common()))
    show(*(text(each["detail"], "yellow") for each in plan.skipped if each["detail"]))
    show(text("Claude Code and Gemini CLI delete transcripts after 30 days, unless told otherwise.", "dim"))
    if plan.backend == "catalog":
        cost = "It calls no model, so this is free."
    elif plan.usd is None:
        cost = "The cost is unknown, because a model has no price. ASKBACK_PRICES_FILE can give it one."
    else:
        cost = (
            f"It would cost from {dollars(plan.usd[0])}, if all are silent, to about {dollars(plan.usd[1])} at worst."
        )
    show(f"Sessions to capture: {len(plan.sessions)}, with the {plan.recipe} recipe. {cost}")
    if plan.sessions and not go:
        show(prose("Nothing was captured. Add `--go` to start."))


def _show_verdicts(captured: list[Json]) -> None:
    from askback.cli.screen import prose, show

    verdicts = Counter(each["verdict"] for each in captured)
    counts = f"Asked about: {verdicts['ask']}. Silent: {verdicts['silent']}. In error: {verdicts['error']}."
    show("", prose(f"{counts} Run `askback` to answer." if verdicts["ask"] else counts))
