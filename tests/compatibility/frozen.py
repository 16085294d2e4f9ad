"""A folder that `freeze.py` wrote. It is never changed again, so tests work on a copy."""

import gzip
import json
import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from tests.support.world import open_world

HERE = Path(__file__).parent
STORE = "askback.db.gz"
BACKUP = "askback.backup"
MASTER_KEY = "test-only-master.key"
ERASURES = "erasures.jsonl"
CHECKPOINT = "checkpoint.txt"


@dataclass(frozen=True)
class Frozen:
    folder: Path

    @cached_property
    def facts(self):
        return self.document("facts")

    @property
    def checkpoint(self):
        return (self.folder / CHECKPOINT).read_text(encoding="utf-8")

    def document(self, name):
        return json.loads(gzip.decompress((self.folder / f"{name}.json.gz").read_bytes()))

    def furnish(self, home):
        """With what is kept apart from the database."""
        home.mkdir(exist_ok=True)
        shutil.copyfile(self.folder / MASTER_KEY, home / "master.key")
        shutil.copyfile(self.folder / ERASURES, home / ERASURES)

    def unpack(self, home):
        self.furnish(home)
        (home / "askback.db").write_bytes(gzip.decompress((self.folder / STORE).read_bytes()))

    @contextmanager
    def opened(self, home, database_url=None):
        """At the moment of the freeze, so that nothing has expired."""
        with open_world(home, database_url) as world:
            world.clock.now = datetime.fromisoformat(self.facts["now"])
            world.tokens = self.facts["tokens"]
            yield world


def every_frozen():
    return [Frozen(folder) for folder in sorted(HERE.glob("v[0-9]*"))]


def client(world, name):
    http = world.http()
    http.headers["Authorization"] = f"Bearer {world.tokens[name]}"
    return http


def lost(old, new, place):
    """Where `new` no longer says what `old` did. It may say more."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            yield from lost(value, new[name], f"{place}.{name}") if name in new else [f"{place}.{name} is gone"]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from lost(before, after, f"{place}[{index}]")
    elif old != new:
        yield f"{place} was {old!r:.80} and is {new!r:.80}"
