"""Fetches the next probe. Where no server keeps time, this is the moment at which a miss can come back."""

from askback.cli.output import Json
from askback.client.connect import Client


def next_probe(client: Client) -> Json:
    """Only an empty queue waits for a follow-up to be written, since a model may take a while over it."""
    probe = client.get("/v1/probes/next")
    if probe["pending"] or probe["reason"] in ("never_captured", "snoozed"):
        return probe
    runs = client.post("/v1/probes/follow-ups")["runs"]
    for run in runs:
        client.nudge(run)
    return client.get("/v1/probes/next") if runs else probe
