"""A recipe as the stages use it. It is checked whole when it is read, so that a mistake costs nothing."""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

from pydantic import ConfigDict, Field, ValidationError

from askback.backends.call import BackendName, Effort
from askback.capture import catalog_author, evidence, gates, material, replies
from askback.capture.extract import EXTRACT
from askback.capture.mint import MINT
from askback.capture.select import SELECT
from askback.catalog import library
from askback.errors import Invalid
from askback.view import View
from askback_events.vocabulary import Area

SETTINGS_FILE = "recipe.toml"
PROMPTS = ("triage", "seed", "draft", "verify")
OPTIONAL_PROMPTS = ("guess", "explain", "propose")
"""Each is used only if the recipe has a table of its name."""


class _Strict(View):
    model_config = ConfigDict(extra="forbid")


class ModelSettings(_Strict):
    model: str = Field(pattern=r"^[\w.:/@+-]{1,200}$")
    max_tokens: int = Field(gt=0, le=128_000)
    effort: Effort | None = None
    timeout: float = Field(default=60, gt=0, le=3600)


class LimitSettings(_Strict):
    window: int = Field(default=material.Limits.window, ge=1000)
    human_turn: int = Field(default=material.Limits.human_turn, ge=100)
    agent_turn: int = Field(default=material.Limits.agent_turn, ge=20)
    edit: int = Field(default=material.Limits.edit, ge=500)


class RecipeSettings(_Strict):
    name: str = Field(pattern=r"^[\w.-]{1,60}$")
    backend: BackendName | Literal["catalog"]
    base_url: str | None = None
    limits: LimitSettings = LimitSettings()
    triage: ModelSettings | None = None
    seed: ModelSettings | None = None
    draft: ModelSettings | None = None
    verify: ModelSettings | None = None
    guess: ModelSettings | None = None
    explain: ModelSettings | None = None
    propose: ModelSettings | None = None


@dataclass(frozen=True)
class Prompt:
    name: str
    text: str
    settings: ModelSettings

    @property
    def version(self) -> str:
        return _hashed(self.text)


class RecipeText(View):
    """What is stored: the operator's files, and the versions of the program's rules when they were registered."""

    files: dict[str, str]
    rules: dict[str, str]


@dataclass(frozen=True)
class Recipe:
    text: RecipeText
    settings: RecipeSettings
    prompts: Mapping[str, Prompt]

    @cached_property
    def id(self) -> str:
        return _hashed(json.dumps(self.text.model_dump(), sort_keys=True))

    @property
    def catalog(self) -> library.Catalog:
        return _catalog(self.text.files)

    @property
    def limits(self) -> material.Limits:
        return material.Limits(**self.settings.limits.model_dump())


def parse_recipe(files: Mapping[str, str], rules: Mapping[str, str] | None = None) -> Recipe:
    """`files` maps paths such as `prompts/draft.md` to text. `rules` is given only for a recipe read from the log."""
    files = {name: text.removeprefix("\ufeff").replace("\r\n", "\n") for name, text in files.items()}
    settings = _settings(files)
    wanted = [*PROMPTS, *(name for name in OPTIONAL_PROMPTS if getattr(settings, name))]
    prompts = {} if settings.backend == "catalog" else {name: _prompt(name, files, settings) for name in wanted}
    return Recipe(RecipeText(files=files, rules=rules or _rule_versions(settings, files)), settings, prompts)


def _settings(files: Mapping[str, str]) -> RecipeSettings:
    if SETTINGS_FILE not in files:
        raise Invalid(f"The recipe has no {SETTINGS_FILE}. `askback recipe export` writes one to start from.")
    try:
        return RecipeSettings.model_validate(tomllib.loads(files[SETTINGS_FILE]))
    except tomllib.TOMLDecodeError as error:
        raise Invalid(f"{SETTINGS_FILE} is not valid TOML: {error}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        raise Invalid(f"{SETTINGS_FILE}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from None


def _prompt(name: str, files: Mapping[str, str], settings: RecipeSettings) -> Prompt:
    from jinja2 import StrictUndefined, TemplateError
    from jinja2.sandbox import SandboxedEnvironment

    file, model = f"prompts/{name}.md", getattr(settings, name)
    if model is None or file not in files:
        raise Invalid(f"A recipe with the {settings.backend} backend needs [{name}] in {SETTINGS_FILE}, and {file}.")
    try:
        text = SandboxedEnvironment(undefined=StrictUndefined).from_string(files[file]).render(areas=get_args(Area))
    except TemplateError as error:
        raise Invalid(f"{file}: {error.message}.") from None
    return Prompt(name, text, model)


def _rule_versions(settings: RecipeSettings, files: Mapping[str, str]) -> dict[str, str]:
    shared = {rule.name: rule.version for rule in (EXTRACT, SELECT, MINT)} | {"gates": gates.VERSION}
    if settings.backend == "catalog":
        return shared | {"catalog": f"{catalog_author.VERSION}.{_catalog(files).version}"}
    return shared | {"evidence": evidence.VERSION, "material": material.VERSION, "replies": replies.VERSION}


def _catalog(files: Mapping[str, str]) -> library.Catalog:
    return library.load({name: text for name, text in files.items() if name.startswith("catalog/")})


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
