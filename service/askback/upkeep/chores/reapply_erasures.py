from datetime import timedelta

from askback.audit.erasure.erasing import reapply_erasures
from askback.service import Service

EVERY = timedelta(minutes=5)


def run(service: Service) -> None:
    reapply_erasures(service)
