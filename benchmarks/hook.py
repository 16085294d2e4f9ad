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
from pathlib import Path

from filelock import FileLock

from askback.agents.installing import program

ROUNDS = 40
LIMIT = 2.5
PAYLOAD = json.dumps({"session_id": "s", "transcript_path": "/nowhere/s.jsonl", "reason": "other"}).encode()


def seconds(command: list[str], home: str, *, close: bool) -> float:
    """Until the process has ended and its output has closed, which is what an agent waits for."""
    start = time.perf_counter()
    environ = {"HOME": home, "ASKBACK_HOME": home, "PATH": os.defpath}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environ, bufsize=0) as child:
        assert child.stdin and child.stdout
        child.stdin.write(PAYLOAD)
        if close:
            child.stdin.close()
        child.stdout.read()
        child.wait()
        return time.perf_counter() - start


def main() -> int:
    cases = {
        "bare Python": ([sys.executable, "-c", "pass"], True),
        "hook": ([*program(), "hook"], True),
        "hook, input left open": ([*program(), "hook"], False),
    }
    times: dict[str, list[float]] = {name: [] for name in cases}
    # With the queue full each drainer leaves at once, and the pause keeps it out of the next measurement.
    with tempfile.TemporaryDirectory() as home, FileLock(Path(home, "drainer-next.lock")):
        for _ in range(ROUNDS):
            for name, (command, close) in cases.items():
                times[name].append(seconds(command, home, close=close))
                time.sleep(0.2)
        assert len(list(Path(home).glob("spool/*.json"))) == 2 * ROUNDS
    medians = {name: statistics.median(taken) for name, taken in times.items()}
    for name, median in medians.items():
        print(f"{name:24}{median * 1000:6.1f} ms {median / medians['bare Python']:6.2f}x")
    return int(max(medians.values()) > LIMIT * medians["bare Python"])


if __name__ == "__main__":
    sys.exit(main())
