"""Drawing with Rich. Text from a transcript or a model enters only through `text` or `prose`, so it is never markup."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

from rich import box
from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn
from rich.table import Table
from rich.text import Text

from askback.plain import printable

_WIDEST = 110


def console(*, stderr: bool = False) -> Console:
    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    made.width = min(made.width, _WIDEST)
    return made


def show(*parts: RenderableType) -> None:
    """One under another."""
    screen = console()
    for part in parts:
        screen.print(text(part) if isinstance(part, str) else part)


def text(words: object, style: str = "") -> Text:
    return Text(printable("" if words is None else str(words)), style)


def prose(words: str, style: str = "") -> Text:
    """Shows what stands between backticks as code."""
    pieces = re.split(r"`([^`\n]+)`", printable(words))
    return Text.assemble(*((piece, "cyan" if place % 2 else "") for place, piece in enumerate(pieces)), style=style)


def table(*headings: str) -> Table:
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
    for heading in headings:
        made.add_column(heading, overflow="fold")
    return made


def when(moment: str | None) -> str:
    return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M") if moment else ""


def dollars(amount: float | None) -> str:
    return "unknown" if amount is None else f"${amount:,.4f}" if 0 < amount < 1 else f"${amount:,.2f}"


@contextmanager
def progress(doing: str) -> Iterator[Callable[[int, int | None], None]]:
    """Yields a function to tell how much is done, and of how much. It draws only on a terminal."""
    screen = console(stderr=True)
    columns = SpinnerColumn(), TextColumn(doing, markup=False), BarColumn(), MofNCompleteColumn()
    with Progress(
        *columns, console=screen, transient=True, disable=not screen.is_terminal, redirect_stdout=False
    ) as bar:
        task = bar.add_task(doing, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
