from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from askback.cli.output import AsJson, Failed, Json, examples, print_json
from askback.client.connect import connect
from askback.client.login import server_in_use
from askback.home import make_home

app = typer.Typer()


@app.command(epilog=examples("askback verify", "askback verify --checkpoint checkpoint.txt --key log.pub"))
def verify(
    checkpoint: Annotated[Path | None, typer.Option(metavar="FILE", help="A checkpoint that you kept.")] = None,
    key: Annotated[str | None, typer.Option(help="With --checkpoint: the public key, or a file with it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Read the whole log and vault again, and name the first thing that was altered."""
    from askback.audit.proofs.reviewer_files import kept_checkpoint, kept_key
    from askback.cli.screen import prose, show

    if key and not checkpoint:
        raise typer.BadParameter("--key opens a checkpoint, so it needs --checkpoint.")
    note = kept_checkpoint(checkpoint) if checkpoint else None
    public_key = str(kept_key(key)) if key else None
    result = _on_the_server(note, public_key) if server_in_use() else _here(note, public_key)
    result = {name: value for name, value in result.items() if value is not None}
    if not result["ok"]:
        raise Failed(result["error"], result)
    if as_json:
        print_json(result)
        return
    show(f"All {result['events']:,} events, and the contents that they name, are as they were written.")
    if checkpoint:
        show(f"The first {result['checkpoint_size']:,} are those of {checkpoint}.")
    else:
        show(prose("Only `--checkpoint`, with one that was kept elsewhere, can show a full rewrite.", "dim"))


def _on_the_server(note: str | None, key: str | None) -> Json:
    from askback.audit.proofs.witness import LogForked, Witness, hold_server_to

    witness = Witness()
    with connect() as client:
        result = client.post("/v1/verify", {"checkpoint": note, "key": key})
        if not result["ok"]:
            return result
        # The server has only given its word. These proofs are checked here.
        signed = client.post("/v1/checkpoints")
        try:
            if note:
                hold_server_to(client, note, signed["note"], key or signed["public_key"])
            witness.see(client, signed["note"], signed["public_key"])
        except LogForked as forked:
            return result | {"ok": False, "error": str(forked), "checkpoint_size": None}
    return result


def _here(note: str | None, key: str | None) -> Json:
    """Not through the service, whose start would rebuild projections from the very log that is in doubt."""
    from askback.audit.proofs.verification import verify_log
    from askback.cli.screen import progress
    from askback.service import open_service
    from askback.settings import read_settings
    from askback_events.database import Database
    from askback_events.master_key import MasterKeys
    from askback_events.migrate import stored_schema
    from askback_events.vault import Vault

    settings = read_settings()
    make_home(settings.home)
    with closing(Database(settings.database)) as database, progress("Verifying events") as advance:
        if not stored_schema(database):
            with open_service(settings):
                pass  # First use: there is nothing yet but an empty log.
        return verify_log(Vault(database, MasterKeys(settings.master_key)), note, key, advance).model_dump()
