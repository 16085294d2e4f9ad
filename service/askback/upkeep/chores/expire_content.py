from datetime import timedelta

from askback.audit.erasure.retention import expire_content
from askback.service import Service

EVERY = timedelta(hours=1)


def run(service: Service) -> None:
    expire_content(service)
