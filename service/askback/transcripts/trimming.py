"""A digest must fit the upload limit. What a person typed matters most, so it goes last, and indexes never shift."""

from collections.abc import Callable

from pydantic import BaseModel

from askback.transcripts.digest import UPLOAD_LIMIT, Digest

TRIMMED = "[trimmed]"

_ROOM_FOR_NOTES = 1000
_WIDEST_CHARACTER = 4
_PART_OVERHEAD = 200


def trim(digest: Digest, limit: int = UPLOAD_LIMIT) -> Digest:
    """Expects a scrubbed digest. Whole texts go, oldest first, since a cut could leave half a secret's mark."""
    if _most_bytes(digest) <= limit or _size(digest) <= limit:
        return digest
    stages: list[tuple[str, Callable[[Digest, int], Digest]]] = [
        ("agent text", lambda digest, excess: _without_text(digest, excess, "assistant")),
        ("tool calls", _without_calls),
        ("edits", _without_edits),
        ("prompts", lambda digest, excess: _without_text(digest, excess, "human")),
    ]
    for name, stage in stages:
        excess = _size(digest) - limit
        if excess > 0 and (smaller := stage(digest, excess + _ROOM_FOR_NOTES)) != digest:
            note = f"Some {name} had to be trimmed to fit the upload limit."
            digest = smaller.model_copy(update={"notes": [*digest.notes, note]})
    return digest


def fits(digest: Digest) -> bool:
    return _most_bytes(digest) <= UPLOAD_LIMIT or _size(digest) <= UPLOAD_LIMIT


def _without_text(digest: Digest, excess: int, role: str) -> Digest:
    turns = list(digest.turns)
    candidates = {index: _size(turn) for index, turn in enumerate(turns) if turn.role == role}
    for index in _order(candidates):
        if excess > 0 and len(turns[index].text) > len(TRIMMED):
            turns[index] = turns[index].model_copy(update={"text": TRIMMED})
            excess -= candidates[index] - _size(turns[index])
    return digest.model_copy(update={"turns": turns})


def _without_calls(digest: Digest, excess: int) -> Digest:
    gone = _enough({index: _size(call) for index, call in enumerate(digest.tool_calls)}, excess)
    kept = [call for index, call in enumerate(digest.tool_calls) if index not in gone]
    return digest.model_copy(update={"tool_calls": kept})


def _without_edits(digest: Digest, excess: int) -> Digest:
    gone = _enough({index: _size(edit) for index, edit in enumerate(digest.edits)}, excess)
    return digest.model_copy(update={"edits": [edit for index, edit in enumerate(digest.edits) if index not in gone]})


def _enough(sizes: dict[int, int], excess: int) -> set[int]:
    gone = set()
    for index in _order(sizes):
        if excess <= 0:
            break
        gone.add(index)
        excess -= sizes[index]
    return gone


def _order(sizes: dict[int, int]) -> list[int]:
    """Oldest first, except that one giant goes before it can push out everything older."""
    return sorted(sizes, key=lambda index: (sizes[index] < UPLOAD_LIMIT // 8, index))


def _size(part: BaseModel) -> int:
    return len(part.model_dump_json().encode())


def _most_bytes(digest: Digest) -> int:
    """An upper bound that spares ordinary digests from being serialised."""
    characters = len(digest.session_id) + len(digest.cwd or "") + len(digest.git_branch or "")
    characters += sum(len(note) for note in digest.notes)
    characters += sum(len(turn.text) + len(turn.id or "") for turn in digest.turns)
    characters += sum(len(edit.path) + len(edit.before or "") + len(edit.after or "") for edit in digest.edits)
    characters += sum(len(call.tool) + len(call.args_hash) + len(call.preview) for call in digest.tool_calls)
    parts = 1 + len(digest.notes) + len(digest.turns) + len(digest.edits) + len(digest.tool_calls)
    return characters * _WIDEST_CHARACTER + parts * _PART_OVERHEAD
