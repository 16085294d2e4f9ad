from pathlib import Path
from typing import Annotated

import typer

from askback.cli.output import AsJson, examples, print_json
from askback.client.connect import connect, segment
from askback.recipes.files import BUILT_IN, built_in_files, named_or_read, write_folder

app = typer.Typer(
    name="recipe", help="Choose and edit what shapes a run: models, prompts and settings.", no_args_is_help=True
)


@app.command(epilog=examples("askback recipe activate anthropic", "askback recipe activate ./my-recipe"))
def activate(
    recipe: Annotated[str, typer.Argument(metavar="NAME_OR_DIR", help=f"{', '.join(BUILT_IN)}, an id, or a folder.")],
    as_json: AsJson = False,
) -> None:
    """Read new sessions with this recipe. Only this starts sending code to a model; a key alone never does."""
    with connect() as client:
        active = client.post("/v1/recipes/active", {"recipe": named_or_read(recipe)})
    if as_json:
        print_json({field: active[field] for field in ("id", "name", "backend")})
        return
    from askback.cli.screen import show

    sends = "Nothing is sent anywhere" if active["backend"] == "catalog" else f"Parts of each go to {active['backend']}"
    show(f"New sessions are read with {active['name']} ({active['id']}). {sends}.")


@app.command(epilog=examples("askback recipe export anthropic ./my-recipe", "askback recipe export active ./current"))
def export(
    name: Annotated[str, typer.Argument(help=f"{', '.join(BUILT_IN)}, an id, or `active`.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write recipe.toml and prompts/.")],
    as_json: AsJson = False,
) -> None:
    """Write a recipe's files to a folder, to edit them."""
    if name in BUILT_IN:
        files = built_in_files(name)
    else:
        with connect() as client:
            files = client.get(f"/v1/recipes/{segment(name)}")["files"]
    write_folder(folder, files)
    if as_json:
        print_json({"folder": str(folder), "files": sorted(files)})
        return
    from askback.cli.screen import show

    show(f"Wrote {', '.join(sorted(files))} in {folder}.")
