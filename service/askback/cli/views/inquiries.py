"""Draws the hydration of an explanation or a proposal."""

from collections.abc import Iterator
from typing import Literal

from rich.console import RenderableType
from rich.padding import Padding

from askback.cli.output import Json, print_json
from askback.cli.screen import dollars, prose, show, text, when
from askback.client.connect import Client, segment


def show_trace(
    client: Client,
    kind: Literal["explanation", "proposal"],
    id: str,
    as_json: bool,
    *,
    full: bool = False,
    purpose: str | None = None,
) -> None:
    hydration = client.get(f"/v1/{kind}s/{segment(id)}/hydrate", purpose=purpose)
    if as_json:
        print_json(hydration)
    else:
        show(*_parts(hydration, full))


def _parts(hydration: Json, full: bool) -> Iterator[RenderableType]:
    stage, recipe = hydration["stages"][0], hydration["recipe"]
    trace = stage["trace"]
    sections = [(exhibit["title"], exhibit["text"]) for exhibit in hydration["evidence"]]
    if full:
        sections += [(part.capitalize(), trace[part]) for part in ("prompt", "request", "reply") if trace[part]]
    yield prose(hydration["summary"], "bold")
    for title, words in sections:
        yield from ("", text(title, "bold underline"), Padding.indent(text(words), 2))
    made = f"{when(stage['at'])}, recipe {recipe['name']} ({recipe['id']}). {_author(trace)}"
    yield from (
        "",
        text(made + (" --full shows the request and reply." if trace["request"] and not full else ""), "dim"),
    )


def _author(trace: Json) -> str:
    if trace["kind"] == "rule":
        return f"By the rule {trace['name']}, version {trace['prompt_version']}."
    by = f"By {trace['model']}, prompt {trace['prompt_version']}"
    if trace["reused_from"]:
        return f"{by}, from the cache at no cost."
    tokens = f"{sum(trace['tokens'].values()):,}" if trace["tokens"] else "unknown"
    return f"{by}: {tokens} tokens, cost {dollars(trace['cost_usd'])}, {trace['duration_ms']} ms."
