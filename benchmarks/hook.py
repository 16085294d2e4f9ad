"""How long an agent waits for `askback hook`, as a ratio to a bare start of the same Python.

python benchmarks/hook.py
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

from filelock import FileLock

from askback.agents.hook import NEXT_IN_LINE
from askback.agents.installing import hook_command, program
from askback.home import home_path, make_home

ROUNDS = 60
LIMIT = 2.5
PAYLOAD = json.dumps({"session_id": "s", "transcript_path": "/nowhere/s.jsonl", "reason": "other"}).encode()


def seconds(command: list[str], *, close: bool) -> float:
    """Until the process has ended and its output has closed, which is what an agent waits for."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        assert child.stdin and child.stdout
        child.stdin.write(PAYLOAD)
        if close:
            child.stdin.close()
        child.stdout.read()
        child.wait()
        return time.perf_counter() - start


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.clear()
        os.environ["HOME"] = scratch
        home = make_home(home_path())
        cases = {
            "bare Python": ([sys.executable, "-c", "pass"], True),
            "as installed": (hook_command(home), True),
            "input left open": (hook_command(home), False),
            "without --home": ([*program(), "hook"], True),
        }
        times: dict[str, list[float]] = {name: [] for name in cases}
        # With a drainer next in line, the detached process starts no other, which would slow the next measurement.
        with FileLock(home / NEXT_IN_LINE):
            for _ in range(ROUNDS):
                for name, (command, close) in cases.items():
                    times[name].append(seconds(command, close=close))
            time.sleep(3)
        assert len(list(home.glob("spool/*.json"))) == 3 * ROUNDS
    medians = {name: statistics.median(taken) for name, taken in times.items()}
    for name, median in medians.items():
        print(f"{name:24}{median * 1000:6.1f} ms {median / medians['bare Python']:6.2f}x")
    return int(max(medians.values()) > LIMIT * medians["bare Python"])


if __name__ == "__main__":
    sys.exit(main())
