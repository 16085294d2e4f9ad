"""A recipe as the stages use it. It is checked whole when it is read, so that a mistake costs nothing."""

import hashlib
import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, ValidationError

from askback.backends.call import BackendName, Effort
from askback.capture import catalog_author, evidence, gates, material, replies, salience
from askback.capture.extract import EXTRACT
from askback.capture.mint import MINT
from askback.capture.select import SELECT
from askback.catalog import library
from askback.errors import Invalid
from askback.recipes.faults import SETTINGS_FILE, BadRecipe, RecipeFault, fault, setting_fault, suggestion
from askback.view import View

PROMPTS = ("triage", "seed", "draft", "verify")
OPTIONAL_PROMPTS = ("guess", "explain", "propose")
"""Each is used only if the recipe has a table of its name."""

LONGEST_FILE = 200_000

_PROMPT_FILES = {f"prompts/{name}.md": name for name in (*PROMPTS, *OPTIONAL_PROMPTS)}
_CATALOG_FILE = re.compile(r"catalog/[^/\\]+\.toml")
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")
_TOML_PLACE = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")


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
    session: int | None = Field(default=material.Limits.session, ge=5000)


class RecipeSettings(_Strict):
    name: str = Field(pattern=r"^[\w.-]{1,60}$")
    backend: Literal[BackendName, "catalog"]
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
    files = {name: re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")) for name, text in files.items()}
    if faults := [found for name, text in files.items() for found in _unreadable(name, text)]:
        raise BadRecipe(faults)
    faults = [*_unknown_files(files), *_catalog_faults(files)]
    texts = _rendered(files, faults)
    settings = _settings(files, faults)
    if faults or settings is None:
        raise BadRecipe(sorted(faults, key=lambda found: (found.file != SETTINGS_FILE, found.file, found.line or 0)))
    prompts = {name: Prompt(name, texts[name], getattr(settings, name)) for name in _in_use(settings)}
    return Recipe(RecipeText(files=files, rules=rules or _rule_versions(settings, files)), settings, prompts)


def _in_use(settings: RecipeSettings) -> list[str]:
    if settings.backend == "catalog":
        return []
    return [*PROMPTS, *(name for name in OPTIONAL_PROMPTS if getattr(settings, name))]


def _unreadable(name: str, text: str) -> Iterator[RecipeFault]:
    if len(text) > LONGEST_FILE:
        yield fault(name, None, f"it is longer than {LONGEST_FILE:,} characters.")
    elif found := _NOT_TEXT.search(text):
        line = text.count("\n", 0, found.start()) + 1
        yield fault(name, line, "it holds a NUL or half a character. Save the file as UTF-8.")


def _unknown_files(files: Mapping[str, str]) -> Iterator[RecipeFault]:
    known = [SETTINGS_FILE, *_PROMPT_FILES]
    for name in files:
        if name not in known and not (_CATALOG_FILE.fullmatch(name) and name.isprintable()):
            yield fault(name, None, f"no stage reads a file of this name. {suggestion(name, known)}")


def _catalog_faults(files: Mapping[str, str]) -> Iterator[RecipeFault]:
    entries = {name: text for name, text in files.items() if _CATALOG_FILE.fullmatch(name)}
    try:
        if entries:
            library.load(entries)
    except Invalid:
        for name, text in entries.items():
            try:
                library.load({name: text})
            except Invalid as error:
                cause = str(error).removeprefix(name)
                line = re.search(r"\bline (\d{1,9})\b", cause)
                yield fault(name, int(line[1]) if line else None, re.sub(r"^( line \d+)?:? ", "", cause))


def _rendered(files: Mapping[str, str], faults: list[RecipeFault]) -> dict[str, str]:
    texts = {}
    for file in files.keys() & _PROMPT_FILES:
        from askback.recipes.templates import render  # The default recipe has no prompt, and starts without Jinja.

        try:
            texts[_PROMPT_FILES[file]] = render(file, files[file])
        except BadRecipe as bad:
            faults += bad.faults
    return texts


def _settings(files: Mapping[str, str], faults: list[RecipeFault]) -> RecipeSettings | None:
    toml = files.get(SETTINGS_FILE)
    if toml is None:
        faults.append(fault(SETTINGS_FILE, None, "it is missing. `askback recipe export` writes one to start from."))
        return None
    try:
        settings = RecipeSettings.model_validate(tomllib.loads(toml))
    except ValidationError as error:
        faults += [_refused_setting(toml, refusal) for refusal in error.errors()]
    except (ValueError, RecursionError) as error:
        place = _TOML_PLACE.search(str(error))
        line = int(place[1] or toml.rstrip().count("\n") + 1) if place else None
        faults.append(fault(SETTINGS_FILE, line, f"it is not valid TOML: {_TOML_PLACE.sub('', str(error))}."))
    else:
        faults += _incomplete(settings, files)
        return settings
    return None


def _refused_setting(toml: str, refusal: Mapping[str, Any]) -> RecipeFault:
    path = [str(step) for step in refusal["loc"]]
    if refusal["type"] == "extra_forbidden":
        table = RecipeSettings if len(path) == 1 else LimitSettings if path[0] == "limits" else ModelSettings
        return setting_fault(toml, path, f"there is no such setting. {suggestion(path[-1], table.model_fields)}")
    allowed = "60 letters, digits and . - _" if path == ["name"] else "200 letters, digits and . - _ : / @ +"
    messages = {
        "missing": "it must be set.",
        "model_type": "it must be a table.",
        "string_pattern_mismatch": f"it must be one word, of up to {allowed}",
    }
    return setting_fault(toml, path, messages.get(refusal["type"], f"{refusal['msg']}."))


def _incomplete(settings: RecipeSettings, files: Mapping[str, str]) -> Iterator[RecipeFault]:
    toml = files[SETTINGS_FILE]
    needs_address = settings.backend == "openai-compatible" or settings.base_url is not None
    if needs_address and not _is_http(settings.base_url or ""):
        yield setting_fault(toml, ["base_url"], "it must be the model server's http:// or https:// address.")
    for name in _in_use(settings):
        if getattr(settings, name) is None:
            yield setting_fault(toml, ["backend"], f"{settings.backend} needs a [{name}] table with a model.")
        if f"prompts/{name}.md" not in files:
            yield fault(f"prompts/{name}.md", None, f"it is missing, and the {name} stage needs it.")


def _is_http(address: str) -> bool:
    try:
        parts = urlsplit(address)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and address.isprintable()
    except ValueError:
        return False


def _rule_versions(settings: RecipeSettings, files: Mapping[str, str]) -> dict[str, str]:
    shared = {rule.name: rule.version for rule in (EXTRACT, SELECT, MINT)} | {"gates": gates.VERSION}
    if settings.backend == "catalog":
        return shared | {"catalog": f"{catalog_author.VERSION}.{_catalog(files).version}"}
    shown = f"{material.VERSION}.{salience.version()}" if settings.limits.session else material.VERSION
    return shared | {"evidence": evidence.VERSION, "material": shown, "replies": replies.VERSION}


def _catalog(files: Mapping[str, str]) -> library.Catalog:
    return library.load({name: text for name, text in files.items() if name.startswith("catalog/")})


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
