"""Prints signed notes, whose every byte counts."""

import io
import sys

from askback.cli.output import Json, print_json
from askback.plain import printable


def print_note(note: str) -> None:
    """Never wrapped, and in UTF-8 whatever the locale, since a signature line begins with an em dash."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.stdout.write(printable(note))


def print_receipt(receipt: Json, as_json: bool) -> None:
    if as_json:
        print_json(receipt)
    else:
        print_note(receipt["receipt"])
