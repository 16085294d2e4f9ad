from pydantic import Field

from askback.api.dependencies import TheCaller, TheService, v1
from askback.api.problems import problems
from askback.recipes.registry import RecipeView, activate, show
from askback.view import View

router = v1("recipes")


class RecipeChoice(View):
    recipe: str | dict[str, str] = Field(description="A built-in name, a stored recipe's id, or files by path.")


@router.post("/recipes/active", responses=problems(403, 404, 413))
def activate_recipe(service: TheService, caller: TheCaller, choice: RecipeChoice) -> RecipeView:
    """New sessions are read with this recipe from now on."""
    return activate(service, caller, choice.recipe)


@router.get("/recipes/{name}", responses=problems(403, 404))
def get_recipe(service: TheService, caller: TheCaller, name: str) -> RecipeView:
    """A recipe with its files, by a built-in name, by id, or `active`."""
    return show(service, caller, name)
