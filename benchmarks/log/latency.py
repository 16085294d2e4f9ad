"""What a person waits for, on a log and on one ten times as long. The two take turns, so noise falls on both."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from statistics import median

from askback.hydrate.why import why_probe
from askback.people.access import Caller
from askback.probes.answering import record
from askback.probes.grading import Answer
from askback.probes.queue import next_probe
from askback.rates.report import rates
from askback.service import Service
from askback.view import View
from benchmarks.log.stores import Store
from benchmarks.log.traffic import staff_of
from benchmarks.report import Row
from tests.support.sessions import asking
from tests.support.world import Clock, World

MOST = 1.5


def rows(small: Store, large: Store, quick: bool) -> Iterator[Row]:
    with ExitStack() as stack:
        less, more = sides = [_Side(stack.enter_context(store.open()), stack) for store in (small, large)]
        for _ in range(3 if quick else 31):
            for side in sides:
                side.take_a_turn()
    for work in less.milliseconds:
        low, high = median(less.milliseconds[work]), median(more.milliseconds[work])
        name = f"{work} at ten times the events, {small.kind}"
        yield Row(name, f"{low:,.1f} and {high:,.1f} ms", high / low, f"at most {MOST}", high <= MOST * low)


class _Side:
    def __init__(self, service: Service, stack: ExitStack) -> None:
        self.milliseconds: dict[str, list[float]] = defaultdict(list)
        self._world = World(service, Clock(), stack)
        self._world.use_model()
        self._staff = iter(staff_of(service))
        self._time("First rates in a process", lambda: rates(service, self._world.me))

    def take_a_turn(self) -> None:
        """The rates are read after an answer, so the current week must be summed again."""
        service = self._world.service
        person, probe = self._mint()
        self._time("Next probe", lambda: next_probe(service, person))
        self._time("Answer", lambda: record(service, person, probe, Answer(pick="a")))
        self._time("Hydrate", lambda: why_probe(service, person, probe))
        self._time("Rates", lambda: rates(service, self._world.me))

    def _mint(self) -> tuple[Caller, int]:
        """For the next person with half a year of history who has not reached today's cap."""
        for person in self._staff:
            if probe := self._world.capture(asking(), person).probe_id:
                return person, probe
        raise SystemExit("Too few people were given a probe.")

    def _time(self, work: str, use_case: Callable[[], View]) -> None:
        began = time.perf_counter()
        use_case().model_dump_json()
        self.milliseconds[work].append((time.perf_counter() - began) * 1000)
