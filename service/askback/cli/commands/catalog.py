from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from askback.cli.output import AsJson, Failed, examples, print_json

app = typer.Typer(name="catalog", help="The mechanisms that askback asks about without a model.", no_args_is_help=True)


@app.command("list", epilog=examples("askback catalog list", "askback catalog list our-entries/"))
def list_(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="A team's own entries, to list too.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the built-in entries."""
    from askback.catalog.library import load
    from askback.catalog.proving import read_folder
    from askback.cli.screen import prose, show, table, text

    catalog = load(read_folder(folder) if folder else {})
    entries = sorted(catalog.entries.values(), key=lambda entry: entry.id)
    if as_json:
        items = [entry.model_dump(include={"id", "area", "title", "risk"}) for entry in entries]
        print_json({"version": catalog.version, "items": items})
        return
    rows = table("entry", "area", "risk", "title")
    for entry in entries:
        rows.add_row(text(entry.id), entry.area, str(entry.risk), prose(entry.title))
    show(rows, f"\n{len(entries)} entries.")


@app.command(epilog=examples("askback catalog test our-entries/"))
def test(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of entries, one .toml file each.")],
    as_json: AsJson = False,
) -> None:
    """Check a folder's entries and prove their keys. This runs the folder's programs with your rights."""
    from askback.catalog.proving import check_folder
    from askback.cli.screen import progress, show, table, text

    with progress("Proving keys"):
        report = check_folder(folder)
    counts = Counter(check.status for check in report.checks)
    result = {"ok": report.passed, "checks": [asdict(check) for check in report.checks]}
    if report.passed:
        if as_json:
            print_json(result)
        else:
            show(f"All {counts['passed']} checks passed.")
        return
    if not as_json:
        rows = table("entry", "check", "result", "why")
        for check in (*report.failed, *report.missing):
            status = text(check.status, "bold red" if check.status == "failed" else "yellow")
            rows.add_row(text(check.entry), f"{check.kind} {check.number or ''}", status, text(check.detail))
        show(rows)
    summary = f"Of {counts.total()} checks, {counts['failed']} failed and {counts['missing']} lack a toolchain."
    raise Failed(summary, result)
