"""Which parts of a bundle's hydration are facts that must follow from the log, and which are only wording.

A later askback may word things differently and add fields, and must still accept today's bundles. Any other change
to a hydration needs a new bundle format.
"""

import hashlib
from collections.abc import Iterator

from pydantic import JsonValue

_WORDING = {("summary",), ("candidates", "reason"), ("stages", "advice")}
_PROMPT = ("stages", "trace", "prompt")

Place = tuple[str | int, ...]


def false_claim(claimed: JsonValue, rebuilt: JsonValue) -> str | None:
    """The first place at which the bundle states a fact that was not rebuilt."""
    return next((_written(place) for place in _differences(claimed, rebuilt, ()) if not _is_wording(place)), None)


def reworded(claimed: JsonValue, rebuilt: JsonValue) -> list[str]:
    return [_written(place) for place in _differences(claimed, rebuilt, ()) if _is_wording(place)]


def _differences(claimed: JsonValue, rebuilt: JsonValue, place: Place) -> Iterator[Place]:
    if isinstance(claimed, dict) and isinstance(rebuilt, dict):
        for name, value in claimed.items():
            if name not in rebuilt:
                yield (*place, name)
            elif not (_fields((*place, name)) == _PROMPT and _is_prompt(value, rebuilt.get("prompt_version"))):
                yield from _differences(value, rebuilt[name], (*place, name))
    elif isinstance(claimed, list) and isinstance(rebuilt, list) and len(claimed) == len(rebuilt):
        for index, (one, other) in enumerate(zip(claimed, rebuilt, strict=True)):
            yield from _differences(one, other, (*place, index))
    elif claimed != rebuilt:
        yield place


def _is_prompt(text: JsonValue, version: JsonValue) -> bool:
    """A prompt's version is its hash, so its text is proved even if its template would render differently today."""
    return isinstance(text, str) and hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12] == version


def _is_wording(place: Place) -> bool:
    return _fields(place) in _WORDING


def _fields(place: Place) -> tuple[str, ...]:
    return tuple(step for step in place if isinstance(step, str))


def _written(place: Place) -> str:
    return ".".join(str(step)[:40] for step in place)
