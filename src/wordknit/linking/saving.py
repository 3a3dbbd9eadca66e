"""A linker's files: in a project, and bundled with the entity table in an exported model."""

from functools import cache, partial
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wordknit import store
from wordknit.errors import ProjectError, reporting_damage
from wordknit.linking.candidates.alias_table import AliasTable
from wordknit.linking.candidates.aliases import Aliases, with_gold_aliases
from wordknit.linking.candidates.gold import GoldStatistics
from wordknit.linking.candidates.overrides import Override, Overrides
from wordknit.linking.descriptions import Descriptions
from wordknit.linking.disambiguation.disambiguator import Disambiguator
from wordknit.linking.entity_table import load_table, save_table
from wordknit.linking.linker import Linker
from wordknit.linking.mentions.trie import TRIE_VERSION, AliasTrie
from wordknit.linking.scoring.network import SCORER_VERSION, Scorer
from wordknit.linking.taxonomy import Taxonomy
from wordknit.runtime.memory import collector_paused
from wordknit.vectors import Vectors

if TYPE_CHECKING:
    from wordknit.linking.lookup.index import Lookup

_TRIE = f"index {TRIE_VERSION}"
_SCORER = f"scorer {SCORER_VERSION}"
_BUNDLE = "wordknit"
_STEMS = (
    *("features", "neighbourhoods_*"),
    *("entities", "linker", "alias_*", "gold", "index", "index_*", "profile_*", "joint_*"),
    *("taxonomy", "taxonomy_*", "description*", "lookup*"),
    *("keyword_*", "prominence", "scorer"),
)

#: Paths within an export: one that it always has, and patterns of all that it may have.
BUNDLE_MARKER = f"{_BUNDLE}/{store.MANIFEST}"
BUNDLE_FILES = (
    *(_BUNDLE, BUNDLE_MARKER),
    *(f"{_BUNDLE}/{stem}.{ending}" for stem in _STEMS for ending in ("json", "npy")),
)


def pieces_of(linker: Linker) -> list[str]:
    """Return the manifest's `holds`: the pieces that are saved beside linker.json."""
    return list(_pieces(linker))


def minimal_manifest(linker: Linker) -> dict[str, Any]:
    """Return what `load_linker` needs of a manifest."""
    settings = {"threshold": linker.threshold, "inexact": linker.inexact}
    return {"holds": pieces_of(linker), "settings": settings}


def save_linker(linker: Linker, folder: Path) -> None:
    aliases, names = linker.aliases, linker.names
    owned = zip(aliases.texts, aliases.entities, strict=True)
    store.write_array(folder / "alias_entities.npy", np.asarray(aliases.entities))
    store.write_array(folder / "alias_priors.npy", np.asarray(aliases.priors))
    contents = {
        "entities": linker.entities,
        "names": names,
        "aliases": [None if text == names[row] else text for text, row in owned],
        "everyday": sorted(linker.alias_table.common_words),
        "corpus_words": linker.alias_table.corpus_words,
        "overrides": linker.overrides.rules,
    }
    store.write_json(folder / "linker.json", contents)
    for piece in _pieces(linker).values():
        piece.save(folder)


def load_linker(folder: Path, manifest: dict[str, Any]) -> Linker:
    holds = manifest["holds"]
    with collector_paused():
        contents = store.read_json(folder / "linker.json")
        aliases = _load_aliases(folder, contents)
        gold = GoldStatistics.load(folder) if "gold" in holds else None
        all_aliases = with_gold_aliases(aliases, gold.alias_counts) if gold else aliases
        trie = AliasTrie.load(folder) if _TRIE in holds else AliasTrie.build(all_aliases.texts)
    common_words = frozenset(contents["everyday"])
    return Linker(
        tuple(contents["entities"]),
        tuple(contents["names"]),
        aliases,
        AliasTable(all_aliases, trie, common_words, gold, contents.get("corpus_words", {})),
        Disambiguator.load(folder, holds),
        Overrides(list(starmap(Override, contents["overrides"]))),
        manifest["settings"]["threshold"],
        Taxonomy.load(folder) if "taxonomy" in holds else Taxonomy(),
        Descriptions.load(folder) if "descriptions" in holds else Descriptions(),
        cache(partial(_load_lookup, folder.absolute(), all_aliases)) if "lookup" in holds else None,
        manifest["settings"].get("inexact", True),
        Scorer.load(folder) if _SCORER in holds else None,
    )


def _load_aliases(folder: Path, contents: dict[str, Any]) -> Aliases:
    if "labels" in contents:  # in format 1
        return Aliases.of_rows(contents.pop("labels"))
    entities, priors = (
        column.tolist() for column in store.read_fields(folder, "alias", ("entities", "priors"))
    )
    names, owned = contents["names"], zip(contents.pop("aliases"), entities, strict=True)
    return Aliases.of_columns((text or names[row] for text, row in owned), entities, priors)


def _load_lookup(folder: Path, aliases: Aliases) -> "Lookup":
    from wordknit.linking.lookup.index import Lookup

    advice = "If the project has changed since it was opened, open it again. Or else train it anew."
    with reporting_damage(f"The lookup in {folder} is damaged or gone", advice):
        return Lookup.load(folder, aliases)


def save_bundle(
    export: Path, linker: Linker | None, table: Vectors | None, reading: dict[str, Any]
) -> None:
    """`reading` says how the model's text is to be read."""
    (folder := export / _BUNDLE).mkdir()
    manifest: dict[str, Any] = {"format": store.FORMAT_VERSION, "reading": reading}
    if linker and table:
        save_linker(linker, folder)
        save_table(table, folder)
        manifest["linker"] = minimal_manifest(linker)
    store.write_json(folder / store.MANIFEST, manifest, indent=2)


def load_bundle(export: Path) -> tuple[Linker | None, Vectors | None, dict[str, Any]]:
    if not (folder := export / _BUNDLE).is_dir():
        raise ProjectError(f"{export} is no folder that `wordknit export DIR encoder OUT` wrote.")
    with reporting_damage(f"{folder} is damaged", "Export the model again."):
        manifest = store.read_versioned(folder / store.MANIFEST)
        if "linker" not in manifest:
            return None, None, manifest["reading"]
        linker = load_linker(folder, manifest["linker"])
        return linker, load_table(folder, linker), manifest["reading"]


def _pieces(linker: Linker) -> dict[str, Any]:
    table = linker.alias_table
    pieces: dict[str, Any] = {_TRIE: table.trie, "gold": table.gold, _SCORER: linker.scorer}
    pieces |= {"taxonomy": linker.taxonomy, "descriptions": linker.descriptions}
    pieces |= {"lookup": linker.lookup_index, **linker.disambiguator.pieces()}
    return {name: piece for name, piece in pieces.items() if piece}
