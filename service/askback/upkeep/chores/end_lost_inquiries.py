from datetime import timedelta

from askback.inquiries.conduct import end_lost_calls
from askback.service import Service

EVERY = timedelta(minutes=5)


def run(service: Service) -> None:
    end_lost_calls(service)
