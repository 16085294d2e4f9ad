import json
from datetime import UTC, datetime

import pytest

from askback_events import codec
from askback_events.errors import UnreadableEvent
from askback_events.event import Recorded
from askback_events.streams.probe import ProbeServed

SERVED = Recorded(7, "probe-3", 2, datetime(2026, 3, 2, 9, tzinfo=UTC), "p1", None, ProbeServed(3))

BYTES = (
    b'{"position":7,"stream":"probe-3","version":2,"type":"probe.served","schema":1,'
    b'"at":"2026-03-02T09:00:00Z","person":"p1","actor":null,"data":{"probe":3}}'
)


def changed(**fields):
    return json.dumps(json.loads(BYTES) | fields).encode()


def test_an_event_has_one_spelling():
    assert codec.encode(SERVED) == BYTES
    assert codec.decode(7, BYTES) == SERVED


def test_an_older_schema_is_upcast_step_by_step(monkeypatch):
    steps = {-1: lambda data: {"id": data["number"]}, 0: lambda data: {"probe": data["id"]}}
    monkeypatch.setattr(ProbeServed, "upcast", lambda schema, data: steps[schema](data))

    assert codec.decode(7, changed(schema=-1, data={"number": 3})) == SERVED


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (changed(type="probe.teleported"), "does not know"),
        (changed(schema=2), "does not know"),
        (changed(schema=0), "nothing upgrades"),
        (changed(data={}), "probe"),
        (changed(position=8), "belongs at position 8"),
        (BYTES[:-5], "truncated"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_position(body, cause):
    with pytest.raises(UnreadableEvent, match=f"position 7 .*{cause}"):
        codec.decode(7, body)


def test_no_two_types_share_a_stored_name():
    codec.event_types()
    named = {kind for kind in codec._descendants(codec.Event) if "TYPE" in vars(kind)}

    assert named == set(codec.event_types().values())
