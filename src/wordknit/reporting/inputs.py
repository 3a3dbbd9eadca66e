"""What went into a project: its files, and the size of each part's inputs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from wordknit.entities.model import IMPORTED, EntityModel
from wordknit.progress import counted
from wordknit.project.folder import ProjectFolder
from wordknit.project.recipe import ROLES, Input, Recipe

_LISTED = 8


def input_files(recipe: Recipe) -> dict[str, str]:
    """Name the files of each flag. Their folders stay out of a page that may be mailed."""
    files = defaultdict[str, list[str]](list)
    for role, given in recipe.inputs.items():
        files[f"--{role}"] += _names_of(given)
    for update in recipe.updates:
        if not update.is_idle:
            files[f"--update --{update.role}"] += _names_of(update)
    return {flag: some_of(list(dict.fromkeys(names))) for flag, names in files.items()}


def _names_of(given: Input) -> list[str]:
    other = "data from Python" if given.kept else "a file whose name was not recorded"
    return [path.name for path in given.paths] or [other]


def some_of(names: Sequence[str], most: int = _LISTED) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def made_from(folder: ProjectFolder, part: str, *facts: str) -> str:
    """Join the facts of a part's inputs, and tell where those are not the recipe's files."""
    manifest, keys, recipe = folder.manifest(part), folder.pointer(part).keys, folder.state.recipe
    remarks, roles = [], [role for role in ROLES if role in manifest["inputs"] and role in keys]
    if manifest.get("extracted"):
        remarks.append("the graph was extracted from the corpus")
        roles = [role for role in roles if role == "corpus"]  # the others' keys are not of files
    if updates := manifest.get("updates"):
        remarks.append(f"after {counted(len(updates), 'update')}")
    if changed := [f"--{role}" for role in roles if keys[role] != recipe.key(role)]:
        remarks.append(f"trained before the last change to {', '.join(changed)}")
    return " · ".join([*facts, *remarks])


def corpus_sizes(manifest: Mapping[str, Any]) -> list[str]:
    if "documents" not in (sizes := manifest.get("sizes", {})):
        return []
    documents = counted(sizes["documents"], "document")
    text = f"{documents} ({counted(sizes['characters'], 'character')})"
    return [f"{text} in the last update" if manifest.get("updates") else text]


def graph_sizes(model: EntityModel) -> list[str]:
    if model.settings["model"] == IMPORTED:
        return [f"{counted(len(model.vectors), 'vector')} from --entity-vectors"]
    return [
        *([counted(len(model.triples), "triple")] if len(model.triples) else []),
        counted(len(model.vectors), "entity", "entities"),
        counted(len(model.relations), "relation"),
    ]


def linker_sizes(manifest: Mapping[str, Any]) -> list[str]:
    nouns = {
        "entities": ("entity's name", "entities' names"),
        "aliases": ("alias", "aliases"),
        "types": ("type", "types"),
        "descriptions": ("description", "descriptions"),
        "gold_documents": ("document with gold mentions", "documents with gold mentions"),
        "overrides": ("override", "overrides"),
    }
    sizes = manifest.get("sizes", {})
    return [counted(sizes[key], *noun) for key, noun in nouns.items() if sizes.get(key)]
