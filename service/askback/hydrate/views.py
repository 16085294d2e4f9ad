"""The shape of a hydration. A null text was withheld or erased; `withheld` and `erased` say which."""

from datetime import datetime
from typing import Literal

from pydantic import Field, JsonValue

from askback.view import View
from askback_events.vocabulary import Area, Signal, Stage, Verdict


class TurnEvidence(View):
    kind: Literal["turn"] = "turn"
    turn: int
    role: Literal["human", "assistant"]
    text: str
    quote: str | None = Field(description="The part of `text` that the moment rests on.")


class DiffLine(View):
    sign: Literal["+", "-", " "]
    number: int | None
    text: str
    cited: bool


class EditEvidence(View):
    kind: Literal["edit"] = "edit"
    path: str
    line: int | None
    code: str
    diff: list[DiffLine]


class CandidateView(View):
    chosen: bool
    signal: Signal
    turn: int | None
    place: str | None
    quote: str | None
    area: Area | None
    mechanism: str | None
    why: str | None
    code: str | None = Field(description="Why it lost, as a fixed word.")
    reason: str | None


class GateView(View):
    draft: int = Field(description="Which draft was checked, from 1.")
    gate: str
    passed: bool
    detail: str | None


class TokenCounts(View):
    input: int
    output: int
    cache_read: int
    cache_write: int


class ToolView(View):
    tool: str
    args_hash: str
    preview: str | None


class TraceView(View):
    kind: Literal["model", "rule", "imported"]
    name: str
    prompt_version: str = Field(description="For a rule, the rule's version.")
    snapshot: str | None = Field(description="The id of the snapshot in the vault.")
    made_from: list[str] = []
    duration_ms: int | None = None
    tools: list[ToolView] = []
    backend: str | None = None
    model: str | None = Field(default=None, description="The model that answered or, if none did, the one asked for.")
    model_asked: str | None = None
    parameters: dict[str, JsonValue] = {}
    tokens: TokenCounts | None = None
    cost_usd: float | None = Field(default=None, description="Null when it is unknown, and for a rule.")
    request_id: str | None = None
    stop_reason: str | None = None
    reused_from: str | None = None
    prompt: str | None = None
    request: str | None = None
    reply: str | None = None


class StageView(View):
    stage: Stage | Literal["answer"]
    part: int
    status: Literal["completed", "failed", "under_way"]
    position: int
    at: datetime
    fault: str | None = None
    advice: str | None = None
    result: dict[str, JsonValue] | None = None
    trace: TraceView


class ProbeView(View):
    id: int
    status: str
    created_at: datetime
    expires_at: datetime
    follows: int | None
    topic: str | None = None
    question: str | None = None
    options: list[str] = []
    key: str | None = None
    explanation: str | None = None
    misconception: str | None = None
    pick: str | None = None
    objection: str | None = None


class RecipeSummary(View):
    id: str
    name: str
    backend: str


class Hydration(View):
    summary: str
    session: str
    run: str
    runs: list[str] = Field(description="The run of each revision of the session, oldest first.")
    verdict: Verdict | None
    code: str | None = Field(description="Why the run ended so, as a fixed word.")
    recipe: RecipeSummary
    probe: ProbeView | None
    evidence: list[TurnEvidence | EditEvidence]
    candidates: list[CandidateView]
    gates: list[GateView]
    stages: list[StageView]
    withheld: list[str]
    erased: bool
