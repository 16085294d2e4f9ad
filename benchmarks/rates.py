"""Measures whether reading the rates slows as the log and the company grow tenfold.

python benchmarks/rates.py [--events 100000]

Both logs cover the same 26 weeks. Their events go straight through the real fold, since the rates never read the log.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from statistics import median
from typing import get_args

from askback.people.accounts import local_caller
from askback.rates.report import WEEKS, rates
from askback.service import Service, open_service
from askback.settings import Settings
from askback_events.billing import Bill
from askback_events.event import Event, Recorded
from askback_events.labels import Labels
from askback_events.streams.probe import KeyShape, ProbeAnswered, ProbeRated, ProbeServed
from askback_events.streams.run import RunFinished, StageCompleted
from askback_events.trace import BlobRef, ModelCall, ReasoningTrace, Tokens
from askback_events.vocabulary import Area, Signal
from askback_projections.folds.rates import projection
from askback_projections.projector import Projector

NOW = datetime(2026, 7, 1, 12, tzinfo=UTC)
EVENTS_A_PERSON = 500
ROUNDS = 41
TRACE = ReasoningTrace("model", "draft", "v1", None, call=ModelCall("x", "m", {}, tokens=Tokens(900, 90), cost=2000))


def session(dice: random.Random, at: datetime) -> list[Event]:
    """Only events that the rates count, so a real log of the same length holds fewer of them."""
    bill = Bill("capture", "recipe", at.date(), None)
    triage = StageCompleted(TRACE, bill, "run", "triage", 0, None, BlobRef("", ""))
    if dice.random() < 0.7:
        return [triage, RunFinished("run", "silent", "no_moment", Labels("recipe", "v1", "m"), "live")]
    labels = Labels("recipe", "v1", "m", dice.choice(get_args(Signal)), dice.choice(get_args(Area)))
    answer = ProbeAnswered(
        1, labels, dice.choice(["passed", "failed"]), None, TRACE, KeyShape(dice.randrange(4), False)
    )
    return [
        triage,
        RunFinished("run", "ask", "minted", labels, "live"),
        ProbeServed(1),
        answer,
        ProbeRated(1, labels, True),
    ]


def history(events: int) -> Iterator[Recorded[Event]]:
    dice, made = random.Random(0), 0
    while made < events:
        at = NOW - timedelta(weeks=WEEKS) * (1 - made / events)
        person = str(dice.randrange(events // EVENTS_A_PERSON))
        for event in session(dice, at):
            made += 1
            yield Recorded(made, "", 1, at, person, None, event)


def fold(service: Service, events: int) -> None:
    projector, recorded = Projector([projection]), history(events)
    while batch := list(islice(recorded, 5000)):
        with service.database.write() as connection:
            projector(connection, batch)


def milliseconds(service: Service, *, after_an_event: bool = False) -> float:
    caller = local_caller(service)
    if after_an_event:
        with service.database.write() as connection:
            Projector([projection])(connection, [Recorded(0, "", 1, NOW, "0", None, ProbeServed(1))])
    began = time.process_time()
    rates(service, caller).model_dump_json()
    return (time.process_time() - began) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=100_000, help="The smaller log.")
    small = parser.parse_args().events
    with ExitStack() as stack:
        services = []
        for events in (small, 10 * small):
            home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            settings = Settings(home=home, database_url=None, master_key_file=None)
            services.append(stack.enter_context(open_service(settings, clock=lambda: NOW, environ={})))
            fold(services[-1], events)
        rounds = {
            "first in a process": [[milliseconds(service) for service in services]],
            "nothing new": [[milliseconds(service) for service in services] for _ in range(ROUNDS)],
            "after an event": [[milliseconds(each, after_an_event=True) for each in services] for _ in range(ROUNDS)],
        }
    for name, times in rounds.items():
        less, more = (median(column) for column in zip(*times, strict=True))
        print(f"{name:20} {less:8.1f} ms of CPU, and {more:8.1f} ms with ten times as much: {more / less:.2f}")


if __name__ == "__main__":
    main()
