"""The limit for any route of askback's: FastAPI with one indexed read, and no token, log line or metric.

python -m benchmarks.bare DATABASE_URL PORT PROBE
"""

import sys

import uvicorn
from fastapi import FastAPI
from sqlalchemy import bindparam, select

from askback_events.database import Database
from askback_projections.folds.pending import pending

ONE = select(pending.c.probe, pending.c.session).where(pending.c.probe == bindparam("probe"))


def main():
    url, port, probe = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    app, engine = FastAPI(), Database(url).engine

    @app.get("/v1/probes/next")
    def read():
        with engine.connect() as connection:
            return connection.execute(ONE, {"probe": probe}).one()._asdict()

    uvicorn.run(app, port=port, log_level="warning", access_log=False)


if __name__ == "__main__":
    main()
