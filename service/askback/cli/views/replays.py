"""Replays in a terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table

from askback.cli.output import Json
from askback.cli.screen import dollars, prose, table, text, when
from askback.cli.views.recipes import now_active, titled
from askback.cli.views.replay_report import Grid, report, title
from askback.plain import counted


def plan_view(plan: Json) -> Iterator[RenderableType]:
    snapshots = f" ({plan['snapshots']:,} snapshots)" if plan["snapshots"] != plan["sessions"] else ""
    controls = f", with {counted(plan['controls'], 'control')}" if plan["controls"] else ""
    yield text(f"{titled(plan['recipe'])} over {counted(plan['sessions'], 'session')}{snapshots}{controls}", "bold")
    if plan["changed_stages"]:
        yield f"Stages that changed: {', '.join(plan['changed_stages'])}"
    low, high = plan["estimate_usd"]
    if high is not None:
        yield f"Likely cost: {dollars(low)} to {dollars(high)}. It stops at {dollars(plan['budget_usd'])}."


def status_line(status: Json) -> str:
    errors = f", {status['errors']:,} in error" if status["errors"] else ""
    done = f"{status['done']:,} of {counted(status['runs'], 'run')} done{errors}"
    return f"Replay {status['replay_id']} is {_state(status)}: {done}. Spent: {_spend(status)}."


def list_view(replays: list[Json]) -> RenderableType:
    if not replays:
        return prose("There are no replays yet. `askback replay run --help` shows how to start one.")
    rows = table("replay", "recipe", "state", "runs", "spent", "started", "by")
    for each in replays:
        done, started = f"{each['done']:,}/{each['runs']:,}", when(each["started_at"])
        cells = each["replay_id"], each["recipe"]["name"], _state(each), done, _spend(each), started, each["started_by"]
        rows.add_row(*map(text, cells))
    return rows


def diff_view(diff: Json) -> Iterator[RenderableType]:
    yield text(title(diff), "bold")
    for part in report(diff):
        yield from ("", _drawn(part) if isinstance(part, Grid) else part)
    if diff["cases"]:
        command = f"askback replay case {diff['replay']['replay_id']} {diff['cases'][0]['case']}"
        yield from ("", prose(f"`{command}` shows a case side by side.", "dim"))


def case_view(case: Json) -> Iterator[RenderableType]:
    yield text(f"Case {case['case']}: {case['change'].replace('_', ' ')}\n", "bold")
    sides = {name: case[name] for name in ("baseline", "candidate", "control") if case[name]}
    columns = table(*sides)
    columns.expand = True
    for column in columns.columns:
        column.ratio = 1
    for row in zip(*map(_parts, sides.values()), strict=True):
        if any(row):
            columns.add_row(*(Group(*part, "") for part in row))
    yield columns
    if case["withheld"]:
        yield text(f"Withheld: {case['withheld']}", "dim")


def switch_view(switched: Json) -> Iterator[RenderableType]:
    yield now_active(switched["active"])
    if counts := [f"{switched[done]:,} {done}" for done in ("replaced", "withdrawn", "reinstated") if switched[done]]:
        yield f"Pending probes: {', '.join(counts)}."


def _parts(side: Json) -> list[list[RenderableType]]:
    moment, seed, question = side["moment"], side["seed"], side["question"]
    return [
        [text(titled(side["recipe"]), "dim"), text(f"{side['verdict']}: {side['reason']}")],
        [text(f"{moment['mechanism']} ({moment['signal']})", "bold"), prose(moment["why"])] if moment else [],
        [prose(f"Claim: {seed['claim']}" if seed["claim"] else f"Declined: {seed['truth']}")] if seed else [],
        list(_question(question)) if question else [],
        [prose(refusal, "red") for refusal in side["refusals"]],
    ]


def _question(question: Json) -> Iterator[RenderableType]:
    yield prose(question["text"], "bold")
    for place, option in enumerate(question["options"]):
        yield prose(f"✓ {option}", "green") if place == question["key"] else prose(f"· {option}")
    yield prose(question["explanation"], "dim")


def _drawn(grid: Grid) -> Table:
    made = table(*grid.headings)
    for row in grid.rows:
        made.add_row(*map(text, row))
    return made


def _state(status: Json) -> str:
    return str(status["state"]).replace("_", " ")


def _spend(status: Json) -> str:
    limit = "" if status["budget_usd"] is None else f" of {dollars(status['budget_usd'])}"
    return dollars(status["spent_usd"]) + limit
