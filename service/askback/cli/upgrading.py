"""Shows the rebuild that an upgrade starts. Most starts have none, so nothing is loaded until there is one."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_WORTH_SHOWING = 1_000


@contextmanager
def upgrade_progress() -> Iterator[Callable[[int, int], None]]:
    """Yields what `open_service` takes as `progress`."""
    with ExitStack() as stack:
        draw: Callable[[int, int], None] | None = None

        def advance(done: int, total: int) -> None:
            nonlocal draw
            if draw is None and total >= _WORTH_SHOWING:
                from askback.cli.screen import progress

                draw = stack.enter_context(progress("Rebuilding tables for this version of askback"))
            if draw:
                draw(done, total)

        yield advance
