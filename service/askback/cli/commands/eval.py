import io
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from askback.cli.output import AsJson, Failed, Json, examples, print_json
from askback.recipes.files import BUILT_IN, built_in_files, named_or_read

if TYPE_CHECKING:
    from askback.evaluation.examples import ExampleSet
    from askback.evaluation.report import Scores
    from askback.recipes.recipe import Recipe
    from askback.settings import Settings

app = typer.Typer()


@app.command(
    "eval",
    epilog=examples("askback eval catalog", "askback eval anthropic --budget 5", "askback eval ./mine --limit 4 --go"),
)
def evaluate(
    source: Annotated[str, typer.Argument(metavar="RECIPE", help=f"{', '.join(BUILT_IN)}, active, an id or a folder.")],
    cases: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own cases.", readable=False)] = None,
    only: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Just this case. May be repeated.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Just the first so many cases.")] = None,
    budget: Annotated[float | None, typer.Option(metavar="USD", help="Run, and spend at most this.")] = None,
    go: Annotated[bool, typer.Option("--go", help="Run a recipe that calls a model, with no budget.")] = False,
    every: Annotated[bool, typer.Option("--all", help="List every case, not only those that went wrong.")] = False,
    as_json: AsJson = False,
) -> None:
    """Score a recipe on labelled sessions. It leaves your log alone, and calls a model only with --budget or --go."""
    from askback.backends.prices import Prices
    from askback.cli.views.evaluation import show_estimate, show_scores
    from askback.evaluation.estimate import ceiling
    from askback.evaluation.examples import read_examples
    from askback.settings import read_settings

    if budget is not None and not 0 < budget < 1_000_000:
        raise typer.BadParameter("--budget must be an amount of dollars above zero.")
    settings, recipe = read_settings(), _recipe(source)
    chosen = read_examples(cases).narrowed(only or [], limit)
    most = ceiling(recipe, chosen, Prices.from_file(settings.prices_file) if settings.prices_file else Prices())
    runs = go or budget is not None or not recipe.prompts
    report: Json = {
        "recipe": recipe.id,
        "recipe_name": recipe.settings.name,
        "set": chosen.id,
        "cases": len(chosen.cases),
        "ceiling_usd": None if most is None else most / 1_000_000,
        "ran": runs,
    }
    scores = _scores(settings, recipe, chosen, budget) if runs else None
    if scores:
        report |= scores.model_dump(mode="json")
    if not as_json:
        show_scores(report, scores, every=every) if scores else show_estimate(report)
    if scores and scores.errors:
        raise Failed(_failure(scores, len(chosen.cases)), report)
    if as_json:
        print_json(report)


def _recipe(source: str) -> "Recipe":
    from askback.client.connect import connect, segment
    from askback.recipes.recipe import parse_recipe

    found = named_or_read(source)
    if not isinstance(found, str):
        return parse_recipe(found)
    if found in BUILT_IN:
        return parse_recipe(built_in_files(found))
    with connect() as client:
        return parse_recipe(client.get(f"/v1/recipes/{segment(found)}")["files"])


def _scores(settings: "Settings", recipe: "Recipe", chosen: "ExampleSet", budget: float | None) -> "Scores":
    from askback.cli.screen import progress
    from askback.evaluation.report import score
    from askback.evaluation.trial import try_cases
    from askback.telemetry.logs import configure_logs

    configure_logs(io.StringIO())  # Its lines name runs in a log that is about to be deleted.
    results = []
    with progress("Evaluating") as advance:
        advance(0, len(chosen.cases))
        for result in try_cases(settings, recipe, chosen, None if budget is None else int(budget * 1_000_000)):
            results.append(result)
            advance(len(results), len(chosen.cases))
    return score(results)


def _failure(scores: "Scores", cases: int) -> str:
    advice = " ".join(dict.fromkeys(result.advice for result in scores.results if result.advice))
    left = cases - len(scores.results)
    return f"{scores.errors} of {cases} cases ended in error{f', and {left} were not run' if left else ''}. {advice}"
