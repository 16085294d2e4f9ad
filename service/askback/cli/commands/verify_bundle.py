from pathlib import Path
from typing import Annotated

import typer

from askback.cli.output import AsJson, Failed, examples, print_json

app = typer.Typer()


@app.command(epilog=examples("askback verify-bundle probe-12.json --key log.pub"))
def verify_bundle(
    file: Annotated[Path, typer.Argument(help="Written by `askback why ID --export FILE`.")],
    key: Annotated[str, typer.Option(metavar="PUBLIC_KEY", help="The log's public key, or a file with it.")],
    full: Annotated[bool, typer.Option("--full", help="Also show each prompt, request and reply.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check an evidence bundle, with no server or database, and show what it proves."""
    from askback.audit.bundles.bundle import BadBundle, check_bundle
    from askback.audit.proofs.reviewer_files import kept_key

    try:
        checked = check_bundle(file.read_bytes(), kept_key(key)).model_dump(mode="json")
    except BadBundle as error:
        raise Failed(f"{file} does not verify. {error}", {"ok": False}) from None
    if as_json:
        print_json(checked)
        return
    from askback.cli.screen import show, text
    from askback.cli.views.why import why_view

    show(*why_view(checked["hydration"], full=full), "")
    verdict = (
        f"Verified. All of the above was rebuilt from {checked['events']} events and {checked['contents']} contents, "
        f"which are in the log {checked['origin']} as it stood at {checked['checkpoint_size']:,} events."
    )
    show(text(verdict, "bold green"))
    if checked["hydration"]["withheld"]:
        show(text("Only what stands under Withheld is the server's own word.", "yellow"))
    if checked["only_signed"]:
        places = ", ".join(checked["only_signed"])
        show(text(f"The file says more than the above, or says it in other words. Only signed: {places}.", "yellow"))
