"""Asks the next probe in the terminal. Ctrl-C and the end of input record nothing."""

from string import ascii_lowercase

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table

from askback.cli.output import Json
from askback.cli.screen import prose, show, text
from askback.client.connect import connect

_STYLES = {"passed": "bold green", "failed": "bold yellow"}


def ask() -> None:
    with connect() as client:
        probe = client.get("/v1/probes/next")
        show(question_view(probe))
        if not probe["pending"]:
            return
        try:
            answer = _read_answer(ascii_lowercase[: len(probe["options"])])
        except (EOFError, KeyboardInterrupt):
            show("", text("Nothing was recorded. The question will wait.", "dim"))
            return
        show("", _result_view(probe, client.post(f"/v1/probes/{probe['probe_id']}/answer", answer)))


def question_view(probe: Json) -> RenderableType:
    if not probe["pending"]:
        return prose(probe["note"])
    parts: list[RenderableType] = [text(f"{probe['topic']}  ·  probe {probe['probe_id']}", "dim"), ""]
    if excerpt := probe["excerpt"]:
        line = text(f"{excerpt['line'] or ''} │ ", "dim") + text(excerpt["code"], "cyan")
        parts += [Padding.indent(line, 2), ""]
    return Group(*parts, prose(probe["question"], "bold"), "", options_view(probe["options"]), "")


def options_view(options: list[str], notes: dict[str, str] | None = None) -> RenderableType:
    grid = Table.grid(padding=(0, 2))
    for letter, option in zip(ascii_lowercase, options, strict=False):
        note = (notes or {}).get(letter)
        grid.add_row(text(letter, "bold"), prose(option) + text(f"  ← {note}" if note else "", "bold green"))
    return Padding.indent(grid, 2)


def _read_answer(letters: str) -> Json:
    while True:
        typed = input(f"{'/'.join(letters)}, Enter to skip, or /wrong: ").strip()
        word, _, rest = typed.partition(" ")
        if not typed:
            return {"skip": True}
        if word.lower() == "/wrong":
            return {"wrong": True, "objection": rest or input("What is wrong with it? (optional) ")}
        if typed.lower() in list(letters):
            return {"pick": typed.lower()}
        show(text("That is not one of the options.", "yellow"))


def _result_view(probe: Json, graded: Json) -> RenderableType:
    headline = text(graded["headline"], _STYLES.get(graded["outcome"], "bold"))
    parts: list[RenderableType] = [headline]
    if key := graded["key"]:
        answer = prose(f" The answer is {key}: {probe['options'][ascii_lowercase.index(key)]}")
        parts = [text("") + headline + answer, "", prose(graded["explanation"])]
    hint = f"`askback why {probe['probe_id']}` shows why you were asked."
    if graded["next"]["pending"]:
        hint += f" {graded['next']['waiting']} more waiting."
    return Group(*parts, "", prose(hint, "dim"))
