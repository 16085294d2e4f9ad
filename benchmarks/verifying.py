"""How the memory of `verify` grows with the log: its peak on a log, and on one ten times as long.

python benchmarks/verifying.py [DATABASE_URL]   # an empty database; by default a temporary SQLite file
"""

import sys
import tempfile
import tracemalloc
from pathlib import Path

from askback.audit.verification import verify_log
from askback.service import Service, open_service
from askback.settings import Settings
from askback_events.command import Append, Command
from askback_events.sealing import new_id
from askback_events.streams.access import ContentOpened, access_stream
from askback_events.vault import DEPLOYMENT

SIZES = 2_000, 20_000
A_COMMIT = 500


def grow(service: Service, size: int) -> None:
    """Each event names a blob of its own."""
    locker = service.vault.locker(DEPLOYMENT, "benchmark", create=True)
    while service.log.head().size < size:
        blobs = [locker.seal(new_id()) for _ in range(A_COMMIT)]
        looks = [ContentOpened("events", blob.ref) for blob in blobs]
        service.log.append(Command([Append(access_stream(new_id()), 0, looks)], blobs))


def peak_of_verify(service: Service) -> int:
    tracemalloc.start()
    result = verify_log(service.vault)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    if not result.ok:
        sys.exit(result.error)
    return peak


def main() -> None:
    url = sys.argv[1] if len(sys.argv) > 1 else None
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=Path(home), database_url=url, master_key_file=None)
        with open_service(settings) as service:
            peaks = []
            for size in SIZES:
                grow(service, size)
                peaks.append(peak_of_verify(service))
                print(f"{size:>7,} events: {peaks[-1] / 1e6:.2f} MB of Python objects at the peak")
    print(f"ratio {peaks[1] / peaks[0]:.2f}")


if __name__ == "__main__":
    main()
