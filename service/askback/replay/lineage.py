"""The probes that have stood for one snapshot: the one that its run minted, then each that a promotion put instead."""

from askback.probes.probe import Probe, load_probe
from askback_events.log import Log
from askback_events.streams.probe import ProbeWithdrawn


def lineage(log: Log, first: int) -> list[Probe]:
    """The last is the one that stands now, if any does."""
    probes = [load_probe(log, first)]
    while (withdrawal := replacement_of(probes[-1])) and withdrawal.replaced_by:
        probes.append(load_probe(log, withdrawal.replaced_by))
    return probes


def replacement_of(probe: Probe) -> ProbeWithdrawn | None:
    settled = probe.settled
    return settled if isinstance(settled, ProbeWithdrawn) and settled.reason == "replaced" else None
