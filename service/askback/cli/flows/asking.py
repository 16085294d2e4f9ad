"""Asks the next probe in the terminal. Ctrl-C and the end of input record nothing."""

import sys
from string import ascii_lowercase

import typer
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table

from askback.cli.output import Json
from askback.cli.screen import prose, show, text
from askback.cli.serving import next_probe
from askback.client.connect import connect

_STYLES = {"passed": "bold green", "failed": "bold yellow"}
_VOTES = {"y": True, "n": False}


def ask() -> None:
    with connect() as client:
        probe = next_probe(client)
        show(question_view(probe))
        if not probe["pending"]:
            return
        try:
            answer = _read_answer(ascii_lowercase[: len(probe["options"])])
        except (EOFError, KeyboardInterrupt):
            show("", text("Nothing was recorded. The question will wait.", "dim"))
            return
        graded = client.post(f"/v1/probes/{probe['probe_id']}/answer", answer)
        show("", _result_view(probe, graded), "")
        if graded["outcome"] in ("passed", "failed") and (useful := _read_vote()) is not None:
            client.post(f"/v1/probes/{probe['probe_id']}/vote", {"useful": useful})
        show(_hint(probe, graded))


def question_view(probe: Json) -> RenderableType:
    if not probe["pending"]:
        return prose(probe["note"])
    heading = f"{probe['topic']}  ·  probe {probe['probe_id']}"
    if probe.get("follows"):
        heading += f"  ·  coming back to probe {probe['follows']}"
    parts: list[RenderableType] = [text(heading, "dim"), ""]
    if excerpt := probe["excerpt"]:
        parts += [excerpt_view(excerpt), ""]
    return Group(*parts, prose(probe["question"], "bold"), "", options_view(probe["options"]), "")


def excerpt_view(excerpt: Json) -> RenderableType:
    return Padding.indent(text(f"{excerpt['line'] or ''} │ ", "dim") + text(excerpt["code"], "cyan"), 2)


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


def _read_vote() -> bool | None:
    """One key at a terminal, and one line from a script. Anything but y or n is no vote."""
    sys.stdout.write("Worth asking? y/n, or Enter to pass: ")
    sys.stdout.flush()
    try:
        typed = typer.getchar() if sys.stdin.isatty() else sys.stdin.readline()
    except (EOFError, KeyboardInterrupt):
        typed = ""
    key = typed.strip().lower()  # Over a slow link, a key and the Enter after it arrive as one.
    sys.stdout.write(f"{key if key in _VOTES else ''}\n")
    return _VOTES.get(key)


def _result_view(probe: Json, graded: Json) -> RenderableType:
    headline = text(graded["headline"], _STYLES.get(graded["outcome"], "bold"))
    if not (key := graded["key"]):
        return headline
    answer = prose(f" The answer is {key}: {probe['options'][ascii_lowercase.index(key)]}")
    return Group(text("") + headline + answer, "", prose(graded["explanation"]))


def _hint(probe: Json, graded: Json) -> RenderableType:
    id = probe["probe_id"]
    hint = f"`askback why {id}` shows why you were asked."
    if graded["outcome"] == "failed":
        hint += f" If the key is wrong, `askback dispute {id}`."
    elif graded["outcome"] == "skipped":
        hint += f" `askback mute {id}` stops questions about this."
    if graded["next"]["pending"]:
        hint += f" {graded['next']['waiting']} more waiting."
    return prose(hint, "dim")
