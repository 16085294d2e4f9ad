"""Measures reading Claude Code transcripts: speed beside grask, memory on a huge file, redaction on hostile text.

python benchmarks/reading.py [FOLDER] [--megabytes 500]

FOLDER holds Claude Code transcripts. grask is installed into a scratch folder for this run only.
"""

import argparse
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from askback.transcripts.reading import read
from askback.transcripts.redaction import redact

PUBLIC = Path(__file__).resolve().parents[2] / "shared/transcripts/public/claude-code"
PEER = "grask==0.1.0rc8"
ROUNDS = 31
IDS = re.compile(rb'("(?:uuid|parentUuid|id|tool_use_id)": ?")')
HOSTILE = {
    "one long word": "a",
    "unclosed assignments": 'password=\\"',
    "nothing but secrets": 'password="abc" ',
    "unfinished URLs": "://a:b",
    "unfinished keys": "-----BEGIN PRIVATE" + " KEY-----",
    "keys inside an unfinished token": "eyJaaaaaaaa-AK" + "IAAAAAAAAAAAAAAAAA-",
    "commands on one line": "curl mysql -u a:b ",
}


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def speed(paths: list[Path], scratch: Path) -> None:
    installer = ["uv", "pip"] if shutil.which("uv") else [sys.executable, "-m", "pip"]
    subprocess.run([*installer, "install", "--quiet", "--target", scratch / "peer", PEER], check=True)
    sys.path.append(str(scratch / "peer"))
    from grask.dialogue import extract_dialogue
    from grask.transcript import extract

    def ours() -> None:
        for path in paths:
            list(read(path))

    def theirs() -> None:
        for path in paths:
            extract(path)
            extract_dialogue(path)

    rounds = [(seconds(ours), seconds(theirs)) for _ in range(ROUNDS)]
    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    our_time, their_time = (median(times) for times in zip(*rounds, strict=True))
    print(f"{len(paths)} files, {megabytes:.1f} MB, median of {ROUNDS} rounds in turn")
    print(f"  askback, read and redact  {megabytes / our_time:5.0f} MB/s")
    print(f"  grask, two passes         {megabytes / their_time:5.0f} MB/s")
    print(f"  ratio                     {median(peer / own for own, peer in rounds):5.2f} (target 1.5)")


def memory(paths: list[Path], scratch: Path, megabytes: int) -> None:
    """The transcripts are repeated under fresh ids, since a reader skips a record that it has seen."""
    huge = scratch / "huge.jsonl"
    with huge.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            fresh = rb"\g<1>%d-" % file.tell()
            for path in paths:
                file.write(IDS.sub(fresh, path.read_bytes()))
    reading = "import sys, pathlib, askback.transcripts.reading as r; list(r.read(pathlib.Path(sys.argv[1])))"
    subprocess.run([sys.executable, "-c", reading, huge], check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"A file of {huge.stat().st_size / 1e6:.0f} MB is read in {peak / 1e6:.0f} MB of memory (target 300)")


def hostile() -> None:
    print("Redacting 1 MB of hostile text, and its time over that of 250 KB (4 is linear, 16 quadratic)")
    for name, unit in HOSTILE.items():
        small, large = (unit * (size // len(unit)) for size in (250_000, 1_000_000))
        short, long = (min(seconds(redact, text) for _ in range(2)) for text in (small, large))
        print(f"  {name:32} {long:6.3f} s {long / short:5.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=PUBLIC)
    parser.add_argument("--megabytes", type=int, default=500)
    arguments = parser.parse_args()
    paths = sorted(arguments.folder.rglob("*.jsonl"))
    if not paths:
        parser.error(f"{arguments.folder} holds no transcripts")
    with tempfile.TemporaryDirectory() as scratch:
        memory(paths, Path(scratch), arguments.megabytes)  # First, while the reader is this process's only child.
        speed(paths, Path(scratch))
    hostile()


if __name__ == "__main__":
    main()
