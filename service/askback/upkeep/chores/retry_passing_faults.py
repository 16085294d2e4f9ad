from datetime import timedelta

from askback.fleet.failures import retry_after_outage
from askback.service import Service

EVERY = timedelta(minutes=5)
NEEDS_WORKER = True


def run(service: Service) -> None:
    retry_after_outage(service)
