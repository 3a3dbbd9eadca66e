"""Checking the flags of `train`, and changing the project's recipe as they say."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from wordknit.errors import SettingsError, suggestion
from wordknit.formats.corpora.mediawiki import MEDIAWIKI
from wordknit.formats.files import existing_paths
from wordknit.formats.registry import detect_format
from wordknit.progress import note
from wordknit.project.recipe import RETIRING, ROLES, Input, Recipe, Role
from wordknit.runtime.budget import parse_budget
from wordknit.settings.run import gather_settings, given_settings
from wordknit.settings.section import checked_seed
from wordknit.workflows.inputs.given import Copies, given_inputs, read_otherwise
from wordknit.workflows.stages import STAGES, all_sections
from wordknit.workflows.stages.base import parse_section


class TrainFlags:
    """The arguments of `train`, checked as far as that takes no project and no data."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self.only = _parse_only(arguments["only"])
        self.budget = parse_budget(arguments["budget"])
        self.is_update, self.is_dry_run = arguments["update"], arguments["dry_run"]
        config = existing_paths(arguments["config"])[0] if arguments["config"] else None
        self.settings = given_settings(config, arguments["settings"], all_sections())
        self.copies = Copies()
        inputs = {role: arguments[role.replace("-", "_")] for role in ROLES}
        self._inputs = {role: value for role, value in inputs.items() if value is not None}
        self._reading = arguments["encoding"], arguments["columns"]
        self._seed, self._language = arguments["seed"], arguments["language"]
        forget = arguments["forget"]
        self._forget = [forget] if isinstance(forget, str) else list(forget)

        if self.is_update and "entity-vectors" in self._inputs:
            raise SettingsError("--entity-vectors replaces the entities, so leave out --update.")
        if self.is_update and (self._forget or arguments["force"]):
            raise SettingsError("--forget and --force train parts anew, so leave out --update.")
        if not self.is_update and (retiring := [role for role in RETIRING if role in self._inputs]):
            raise SettingsError(f"--{retiring[0]} changes a trained graph. Give it with --update.")
        if not isinstance(language := self._language, str | None):
            raise SettingsError(f"language must be a code such as 'en' or 'zh', not {language!r}.")

    def applied_to(self, recipe: Recipe) -> tuple[Recipe, dict[Role, Input]]:
        """Return the changed recipe, and the given inputs. Those of an update join it later."""
        for name in self._forget:
            recipe = recipe.forgetting(name, all_sections())
        recipe = recipe.but(
            settings=_merged_settings(recipe.settings, self.settings),
            seed=recipe.seed if self._seed is None else checked_seed(self._seed),
            language=self._language or recipe.language,
        )
        given = given_inputs(self._inputs, *self._reading, recipe, self.copies)
        if self.is_update:
            return recipe, given
        is_for_the_recipe = any(self._reading) and not given  # --encoding and --columns alone
        return _with_inputs(
            recipe, read_otherwise(recipe, *self._reading) if is_for_the_recipe else given
        ), given


def _parse_only(only: str | Iterable[str] | None) -> list[str] | None:
    if only is None:
        return None
    known = [stage.part for stage in STAGES]
    parts = [part.strip().lower() for part in (only.split(",") if isinstance(only, str) else only)]
    if unknown := [part for part in parts or [""] if part not in known]:
        raise SettingsError(
            f"--only cannot name {unknown[0]!r}.{suggestion(unknown[0], known, most=1)}\n"
            f"The parts are: {', '.join(known)}."
        )
    return parts


def _merged_settings(saved: dict[str, Any], asked: dict[str, Any]) -> dict[str, Any]:
    """Validate them. A path becomes absolute, so that the recipe runs from any folder."""
    settings = gather_settings(None, saved | asked, all_sections()).of_training()
    for kind in (kind for stage in STAGES for kind in stage.sections):
        values = parse_section(kind, saved | asked).given()
        settings |= {f"{kind.section}.{name}": value for name, value in values.items()}
    for name in asked.keys() & settings.keys() & {"encoder.base", "encoder.lexicon"}:
        path = os.path.expanduser(settings[name])  # noqa: PTH111 (a hub's name is no path)
        if os.path.exists(path):  # noqa: PTH110
            settings[name] = os.path.realpath(path)
    return settings


def _with_inputs(recipe: Recipe, given: dict[Role, Input]) -> Recipe:
    for role, new in given.items():
        updates, recipe = recipe.updates, recipe.replacing(role, new)
        if recipe.updates != updates:
            note(f"recipe: this --{role} also takes the place of what updates added to the last")
    if "corpus" in given and not recipe.inputs.get("graph", given["corpus"]).is_named:
        text = given["corpus"]  # in format 1, the unrecorded graph may have been a wiki's links
        if any(detect_format(path, text.encoding) is MEDIAWIKI for path in text.paths):
            return recipe.without_input("graph")
    return recipe
