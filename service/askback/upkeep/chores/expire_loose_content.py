from datetime import timedelta

from askback.inquiries.retention import expire_loose_content
from askback.service import Service

EVERY = timedelta(hours=1)


def run(service: Service) -> None:
    expire_loose_content(service)
