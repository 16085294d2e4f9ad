"""Gathers what a person takes away: all that is held about them, or the evidence for one decision."""

import json
from pathlib import Path

from askback.agents.saving import save
from askback.cli.output import Json
from askback.cli.screen import progress
from askback.client.connect import Client, Query


def everything_held(client: Client) -> Json:
    events: list[Json] = []
    contents: dict[str, str] = {}
    withheld: set[str] = set()
    erased: set[str] = set()
    with progress("Reading events") as advance:
        cursor = 0
        while cursor is not None:
            page = client.get("/v1/export", cursor=cursor)
            events += page["items"]
            contents |= page["contents"]
            withheld.update(page["withheld"])
            erased.update(page["erased"])
            cursor = page["next_cursor"]
            advance(len(events), None)
    return {
        "person": page["person"],
        "events": events,
        # Two runs may share a blob, and only one of them be withheld.
        "contents": {id: text for id, text in contents.items() if id not in withheld},
        "withheld": sorted(withheld),
        "erased": sorted(erased),
    }


def export_bundle(client: Client, path: str, file: Path, **query: Query) -> Json:
    """The bundle is saved first, so that it is there as evidence even if its checkpoint shows a fork."""
    from askback.audit.proofs.witness import Witness

    witness = Witness()
    exported = client.get(f"{path}/bundle", **query)
    save_json(file, exported["bundle"])
    witness.see(client, exported["bundle"]["checkpoint"], exported["public_key"])
    return exported


def save_json(file: Path, content: Json) -> None:
    save(file, f"{json.dumps(content, indent=1, ensure_ascii=False)}\n".encode())
