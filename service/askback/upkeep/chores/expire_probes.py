from datetime import timedelta

from askback.probes.expiry import expire_overdue
from askback.service import Service

EVERY = timedelta(minutes=5)


def run(service: Service) -> None:
    expire_overdue(service)
