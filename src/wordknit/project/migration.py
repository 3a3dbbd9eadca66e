"""Format 1, in which each part was a folder that training replaced.

Readers see such a project as a state whose versions lie in those folders. The first writer copies
them into versions, commits that state, and only then removes them.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from wordknit import store
from wordknit.checkpoint import ARRAYS, write_arrays
from wordknit.entities.model import load_entities
from wordknit.errors import DamageError, reporting_damage, reporting_writes
from wordknit.linking.saving import load_linker
from wordknit.project.networks import check_network_files
from wordknit.project.recipe import ANNOTATIONS, Input, Recipe, Role, Update
from wordknit.project.state import PARTS, Pointer, State, kind_of, task_part
from wordknit.project.versions import name_of, write_version
from wordknit.project_layout import EXTRACTED, VERSIONS
from wordknit.settings.section import DEFAULT_SEED
from wordknit.vectors import load_vectors, vectors_fingerprint
from wordknit.words.model import load_words

#: Ends the name of a checkpoint, in place of a digest of its run.
UNKNOWN_RUN = "format-1"

#: In the manifest of entities that format 1 updated: the digest of the graph before that.
FIRST_GRAPH = "first_graph"

_WHOLE_INPUTS = "counted_in_format_1"
_BESIDE_THE_MODEL = (store.MANIFEST, "passages.jsonl.gz", "phrases.npy")
_OPTIONAL: tuple[Role, ...] = ("graph", "entity-vectors", "valid-triples", "links", "overrides")
_RECORDED: tuple[Role, ...] = ("corpus", *_OPTIONAL)  # the inputs that its manifests name


@dataclass(frozen=True)
class OldLayout:
    """A project of format 1, described in the terms of format 2."""

    state: State = field(default_factory=State)
    places: dict[str, Path] = field(default_factory=dict)  # of the versions and checkpoints
    additions: dict[str, dict[str, Any]] = field(default_factory=dict)  # to the manifests


def old_layout(project: Path, check_inside: Callable[[Iterable[Path]], None]) -> OldLayout:
    places, pointers, manifests = dict[str, Path](), dict[str, Pointer](), dict[str, Any]()
    for part, place in _saved(project):
        check_inside([place, *place.iterdir()])
        manifests[part] = _manifest(place)
        version = name_of(kind_of(part), manifests[part] or {"damaged": part})
        pointers[part], places[version] = Pointer(version=version), place
    additions = {
        pointers[part].version: _additions(part, places[pointers[part].version], manifests[part])
        for part in ("words", "entities", "linker")
        if part in pointers
    }
    for part in {"entities", "linker"} & pointers.keys():  # an update dropped this mark
        if "updates" in manifests[part] and (project / EXTRACTED).is_dir():
            additions[pointers[part].version]["extracted"] = manifests[part]["extracted"] = True
    of_entities = additions[pointers["entities"].version] if "entities" in pointers else {}
    recipe = _recipe(manifests, of_entities)
    for part, pointer in State(parts=pointers).networks.items():
        if "entities" in manifests[part].get("inputs", {}):
            pointers[part] = _with_knowledge(pointer, manifests[part], pointers, additions)
    for part in PARTS:
        if recorded := manifests.get(part, {}).get("inputs"):
            absent = [role for role in _OPTIONAL if role not in recipe.inputs]
            absent += ANNOTATIONS if part == "linker" else ()
            keys = {name: recipe.key(name) for name in [*recorded, *absent]}
            pointers[part] = pointers[part].but(keys=keys)
    checkpoints = {}
    for number, (part, place) in enumerate(_saved(project, ".unfinished")):
        checkpoints[part] = f"{kind_of(part)}-{number}-{UNKNOWN_RUN}"
        places[checkpoints[part]] = place
    state = State(recipe=recipe, parts=pointers, checkpoints=checkpoints, command="train")
    return OldLayout(state, places, additions)


def copy_into_versions(project: Path, layout: OldLayout, checkpoints: Path) -> None:
    """A damaged part goes along as it is, without the digests that would call it whole."""
    for pointer in layout.state.parts.values():
        version, place = pointer.version, layout.places[pointer.version]
        try:
            with reporting_damage(version, ""):
                manifest = store.read_json(place / store.MANIFEST)
                manifest |= layout.additions.get(version, {})
                check_loads(version, place, manifest)
        except DamageError:
            copy_folder(place, project / VERSIONS / version)
            continue
        kind = version.partition("-")[0]
        write_version(project, kind, manifest, partial(_copy_files, place), version)
    for name in layout.state.checkpoints.values():
        copy_folder(layout.places[name], checkpoints / name)
        _gather_arrays(checkpoints / name)


def _gather_arrays(checkpoint: Path) -> None:
    """Format 1 had a file for each table, and one for a task's best weights."""
    tables, best = list(checkpoint.glob("*.npy")), list(checkpoint.glob("best.safetensors"))
    if not (tables or best):
        return
    # A damaged one stays as it is, and the run that would resume it tells the user.
    with suppress(DamageError), reporting_writes(checkpoint):
        with reporting_damage(checkpoint.name, ""):
            arrays = {path.stem: np.load(path, allow_pickle=False) for path in tables}
            for path in best:
                arrays |= load_file(checkpoint / ARRAYS)
                arrays |= {f"best/{name}": weight for name, weight in load_file(path).items()}
        write_arrays(checkpoint, arrays)
        store.flush(checkpoint / ARRAYS)
        for path in tables + best:
            path.unlink()


def remove_old_folders(project: Path, parts: Iterable[str]) -> None:
    """Remove what was copied. `encoder` stays the folder for `transformers`, with its model."""
    for part in (part for part in parts if kind_of(part) in (*PARTS, "task")):
        folder = project / part
        for path in filter(Path.is_file, list(folder.glob("*"))):
            if part != "encoder" or path.name in _BESIDE_THE_MODEL:
                store.remove(path)
        with suppress(OSError):  # it holds the model, or a folder of the user's
            folder.rmdir()
        store.remove(folder.with_name(f".{folder.name}.old"))
    for kind in (*PARTS, "tasks", EXTRACTED):
        for pattern in ("{}.unfinished", ".{}.new", ".{}.unfinished.*", "{}/.*.new"):
            for leftover in list(project.glob(pattern.format(kind))):
                store.remove(leftover)
    with suppress(OSError):
        (project / "tasks").rmdir()


def check_loads(version: str, place: Path, manifest: dict[str, Any]) -> None:
    loaders = {"words": load_words, "entities": load_entities, "linker": load_linker}
    if load := loaders.get(version.partition("-")[0]):
        load(place, manifest)
    else:
        check_network_files(place)


def counted_opening(texts: Iterable[str], manifest: dict[str, Any]) -> int:
    """Return how many of the first `texts` were all that one run of format 1 learned from.

    That format kept no digest of each document, but this recognises a file that has only grown.
    """
    if not (trained_on := manifest.get(_WHOLE_INPUTS)):
        return 0
    running = enumerate(store.running_fingerprints(texts), 1)
    return max((count for count, digest in running if digest in trained_on), default=0)


def _saved(project: Path, ending: str = "") -> Iterator[tuple[str, Path]]:
    """A kill in the midst of a swap left a part under the name `.PART.old`."""
    tasks = project / f"tasks{ending}"
    names = {path.name for path in tasks.glob("*") if (path / store.MANIFEST).exists()}
    names = {name[1:].removesuffix(".old") if name.endswith(".old") else name for name in names}
    folders = {part: project / f"{part}{ending}" for part in PARTS}
    folders |= {task_part(name): tasks / name for name in sorted(names) if name[0] != "."}
    for part, folder in folders.items():
        if place := store.find_folder(folder):
            yield part, place


def _manifest(place: Path) -> dict[str, Any]:
    """Return nothing for a damaged one, which is reported when its part is read."""
    with suppress(DamageError), reporting_damage("", ""):
        manifest = dict(store.read_json(place / store.MANIFEST))
        return manifest | {"inputs": dict(manifest["inputs"])}
    return {}


def _additions(part: str, place: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    """Return what format 2's manifest has too. A lineage is what format 1's encoders recorded."""
    with suppress(DamageError), reporting_damage("", ""):
        if part == "entities":
            table = load_vectors(place, "entities")
            has_names = table.names != [key.replace("_", " ") for key in table.keys]
            first = {FIRST_GRAPH: manifest["inputs"]["graph"]} if "updates" in manifest else {}
            digest = vectors_fingerprint(table)
            return first | {"table": digest, "lineage": digest, "has_names": has_names}
        runs, name = store.runs_of(manifest), "corpus" if part == "words" else "links"
        counted = {_WHOLE_INPUTS: [run["inputs"][name] for run in runs if name in run["inputs"]]}
        made_from = [digest for run in runs for digest in run["inputs"].values()]
        made_from += [f"{run['asked']} {run['seed']}" for run in runs]
        return counted if part == "words" else counted | {"lineage": store.fingerprint(made_from)}
    return {}


def _with_knowledge(
    pointer: Pointer,
    manifest: dict[str, Any],
    pointers: dict[str, Pointer],
    additions: dict[str, dict[str, Any]],
) -> Pointer:
    """Format 1 kept one table. A network that learned from an earlier one has nothing to read."""
    if "entities" not in pointers or "linker" not in pointers:
        return pointer
    entities, linker = pointers["entities"].version, pointers["linker"].version
    learned = manifest["inputs"]["entities"]
    is_kept = additions[entities].get("table", learned) == learned
    return pointer.but(entities=entities, linker=linker) if is_kept else pointer


def _recipe(manifests: dict[str, dict[str, Any]], of_entities: dict[str, Any]) -> Recipe:
    """The manifests tell the settings, and which inputs there were, but not their paths."""
    parts = {part: manifests[part] for part in PARTS if manifests.get(part)}
    roles = {
        name
        for manifest in parts.values()
        for name in manifest["inputs"]
        if not (name == "graph" and manifest.get("extracted"))
    }
    if "entity-vectors" in roles:  # they may have come without a graph
        roles.discard("graph")
    settings = {
        f"{part}.{name}": value
        for part, manifest in parts.items()
        for name, value in manifest.get("asked", {}).items()
    }
    if base := parts.get("encoder", {}).get("base_folder"):
        settings |= {"encoder.base": base} if "encoder.base" in settings else {}
    seeds = (manifest["seed"] for manifest in reversed(parts.values()) if "seed" in manifest)
    inputs = {role: Input() for role in _RECORDED if role in roles}
    if inputs.keys() & {"graph", "entity-vectors"}:  # its own file may have had them
        aliases = parts.get("linker", {}).get("inputs", {}).get("aliases")
        inputs |= {"names": Input()} if of_entities.get("has_names") else {}
        inputs |= {"aliases": Input()} if aliases not in (None, store.fingerprint([])) else {}
    updates = [Update(role="graph")] * (FIRST_GRAPH in of_entities)
    return Recipe(inputs=inputs, updates=updates, settings=settings, seed=next(seeds, DEFAULT_SEED))


def _copy_files(source: Path, target: Path) -> None:
    for path in source.iterdir():
        if path.is_file() and path.name != store.MANIFEST:
            shutil.copyfile(path, target / path.name)


def copy_folder(source: Path, target: Path) -> None:
    with reporting_writes(target):
        target.mkdir(parents=True, exist_ok=True)
        _copy_files(source, target)
        shutil.copyfile(source / store.MANIFEST, target / store.MANIFEST)
        for path in target.iterdir():
            store.flush(path)
