"""Splits a week's answers into blocks, each with enough people behind it. Only sums of whole blocks are ever shown.

Hiding small cells one table at a time is not enough, since a total minus the rest, or an area minus a signal, gives
them back. Sums of blocks can be added and subtracted in any way, and what is left is still made of whole blocks.
The split looks at who answered and never at how, so its shape tells nothing of an outcome either.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

MIXED = None
"""The label of a block whose cells do not agree on it."""

LabelValues = tuple[str | None, ...]


@dataclass(frozen=True)
class Block:
    labels: LabelValues
    """Most important first: the last is the first to be given up."""
    people: frozenset[str]
    """Any `smallest` of them are as good as all."""
    counts: Counter[str]


def publishable(cells: Sequence[Block], smallest: int) -> list[Block]:
    """Blocks that hold every cell exactly once, or none at all if too few people are behind the cells."""
    return _split(cells, 0, smallest) if _enough(cells, smallest) else []


def _split(cells: Sequence[Block], depth: int, smallest: int) -> list[Block]:
    if depth == len(cells[0].labels):
        return [_joined(cells)]
    groups: dict[str, list[Block]] = defaultdict(list)
    for cell in cells:
        groups[cell.labels[depth] or ""].append(cell)

    blocks: list[Block] = []
    rest: list[Block] = []
    for _, group in sorted(groups.items()):
        if _enough(group, smallest):
            blocks += _split(group, depth + 1, smallest)
        else:
            rest += group
    if _enough(rest, smallest):
        return blocks + _split(rest, depth + 1, smallest)
    if rest:
        # The block that takes them in loses its label, so it is the one that is missed least.
        host = min(range(len(blocks)), key=lambda place: _weight(blocks[place]))
        blocks[host] = _joined([blocks[host], *rest])
    return blocks


def _enough(cells: Sequence[Block], smallest: int) -> bool:
    return len({person for cell in cells for person in cell.people}) >= smallest


def _weight(block: Block) -> tuple[int, int]:
    """Made of what a later correction cannot change, so that a week is split the same way for ever."""
    return sum(label is not MIXED for label in block.labels), block.counts["responses"]


def _joined(cells: Sequence[Block]) -> Block:
    counts: Counter[str] = Counter()
    for cell in cells:
        counts.update(cell.counts)
    # A cell in which nobody answered, such as a lone expiry, rides along and costs the block no label.
    answered = [cell for cell in cells if cell.people]
    columns = zip(*(cell.labels for cell in answered), strict=True)
    labels = tuple(column[0] if len(set(column)) == 1 else MIXED for column in columns)
    return Block(labels, frozenset().union(*(cell.people for cell in cells)), counts)
