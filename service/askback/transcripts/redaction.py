"""Runs before a digest leaves the machine and again on the server, so a second pass must change nothing."""

import re
from functools import cache
from typing import Any, TypeVar

import re2
from pydantic import BaseModel

from askback.transcripts.digest import Digest, Edit, ToolCall, Turn
from askback.transcripts.previews import PREVIEW_LIMIT, fingerprint, without_file_content
from askback.transcripts.secrets import MARK, RULES, Rule, is_secret_file

WITHHELD = "The content of environment and key files was left out."

_CONTROLS = rb"[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]"
_CONTROL = re.compile(rb"\x1b\[[0-9;?]{0,32}[A-Za-z]|" + _CONTROLS)
_SPACING = re.compile(rb"\r(?!\n)|[\x0b\x0c]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LINE = re.compile(rb"[^\n]+")
_MARK = MARK.decode()
_MOST_PASSES = 8

Part = TypeVar("Part", bound=BaseModel)


def redact(text: str) -> str:
    """The text without secrets, control characters or half surrogate pairs, and with as many lines as it had."""
    try:
        data = text.encode()
    except UnicodeEncodeError:
        return redact(_SURROGATE.sub("\ufffd", text))
    cleaned = _redacted(data)
    return text if cleaned is data else cleaned.decode(errors="replace")


def _redacted(data: bytes) -> bytes:
    # Hiding one secret can bring the rest of a line within another rule's reach.
    for _ in range(_MOST_PASSES):
        matching = _sieve().Match(data)
        if not matching or (cleaned := _apply(matching, data)) == data:
            return data
        data = cleaned
    return _LINE.sub(MARK, data)


def scrub(digest: Digest) -> Digest:
    edits = [_scrub_edit(edit) for edit in digest.edits]
    redacted_files = {_name(edit.path) for edit in edits if _MARK in (edit.before or "") or _MARK in (edit.after or "")}
    notes = [redact(note) for note in digest.notes]
    if WITHHELD not in notes and any(is_secret_file(path) for path in {edit.path for edit in edits}):
        notes.append(WITHHELD)
    return digest.model_copy(
        update={
            "session_id": redact(digest.session_id)[:512] or "\ufffd",
            "cwd": digest.cwd and redact(digest.cwd),
            "git_branch": digest.git_branch and redact(digest.git_branch),
            "turns": [_scrub_turn(turn) for turn in digest.turns],
            "edits": edits,
            "tool_calls": [_scrub_call(call, redacted_files) for call in digest.tool_calls],
            "notes": notes,
        }
    )


def _scrub_turn(turn: Turn) -> Turn:
    # A terminal ends the lines of pasted text with a bare carriage return.
    text = turn.text.replace("\r\n", "\n").replace("\r", "\n")
    return _with(turn, text=redact(text), id=turn.id and redact(turn.id))


def _scrub_edit(edit: Edit) -> Edit:
    path = redact(edit.path)
    if is_secret_file(path):
        return _with(edit, path=path, before=edit.before and "", after=edit.after and "")
    return _with(edit, path=path, before=edit.before and redact(edit.before), after=edit.after and redact(edit.after))


def _scrub_call(call: ToolCall, redacted_files: set[str]) -> ToolCall:
    together = f"{call.tool}\n{call.args_hash}\n{call.preview}"  # Calls are many and short, so one scan beats three.
    if len(call.preview) > PREVIEW_LIMIT or without_file_content(redact(together)) != together:
        call = _with(call, tool=redact(call.tool), args_hash=redact(call.args_hash), preview=_short(call.preview))
    # With the rest of the arguments in view, their hash would let anyone test guesses at what was hidden.
    if _MARK in call.preview or (redacted_files and redacted_files & set(map(_name, call.preview.split(", ")))):
        return _with(call, args_hash=fingerprint(call.preview.encode()))
    return call


def _name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _short(preview: str) -> str:
    preview = without_file_content(redact(preview))
    limit = PREVIEW_LIMIT
    # A cut can leave something that reads as a new secret, and its mark may be the longer.
    while len(preview) > PREVIEW_LIMIT:
        preview = without_file_content(redact(preview[:limit]))
        limit -= len(MARK)
    return preview


def _with(part: Part, **fields: object) -> Part:
    unchanged = fields.items() <= vars(part).items()
    return part if unchanged else part.model_copy(update=fields)


def _apply(matching: list[int], data: bytes) -> bytes:
    if len(RULES) in matching:
        return _CONTROL.sub(b"", _SPACING.sub(b" ", data))
    for index in sorted(matching):
        data = _hide(RULES[index], data)
    return data


def _hide(rule: Rule, data: bytes) -> bytes:
    pieces = []
    kept = 0
    for found in _compiled(rule.pattern).finditer(data):
        start, end = found.span(1)
        if rule.applies(data[start:end]):
            pieces += [data[kept:start], _LINE.sub(MARK, data[start:end])]
            kept = end
    return b"".join([*pieces, data[kept:]])


@cache
def _sieve() -> Any:
    """Tells in one scan which rules match, which for most text is none."""
    sieve = re2.Set.SearchSet(_options())
    for rule in RULES:
        sieve.Add(rule.pattern.encode())
    sieve.Add(_CONTROLS)
    sieve.Compile()
    return sieve


@cache
def _compiled(pattern: str) -> Any:
    return re2.compile(pattern.encode(), _options())


def _options() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1  # type: ignore[attr-defined]
    options.max_mem = 32 * 2**20
    options.log_errors = False
    return options
