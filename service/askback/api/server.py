"""Serves the API, and works through runs in the same process."""

import socket
import threading

import uvicorn

from askback.api.app import create_app
from askback.errors import Unavailable
from askback.runs.worker import work
from askback.service import Service
from askback.telemetry.logs import log


def serve(service: Service, host: str, port: int, workers: int) -> None:
    """Runs until SIGINT or SIGTERM, then lets requests and model calls under way finish."""
    listener = _listen(host, port)
    stopping = threading.Event()
    worker = threading.Thread(target=work, args=(service, workers, stopping), name="dispatcher")
    config = uvicorn.Config(create_app(service), log_config=None, access_log=False, server_header=False)
    if workers:
        worker.start()
    log.info("listening", host=host, port=listener.getsockname()[1])
    try:
        uvicorn.Server(config).run([listener])
    finally:
        stopping.set()
        if workers:
            worker.join()


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(
            f"Cannot listen on {host} port {port}: {error.strerror}. Choose another with --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
