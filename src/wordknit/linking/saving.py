"""The linker's saved form. Its manifest lists under `holds` which optional pieces it has."""

from itertools import starmap
from pathlib import Path
from typing import Any

from wordknit import store
from wordknit.linking.disambiguation.coherence import Profiles
from wordknit.linking.disambiguation.joint import JointVectors
from wordknit.linking.disambiguation.ranker import Chooser
from wordknit.linking.gold import Context, Gold, Sighting, Use, with_uses
from wordknit.linking.linker import Linker
from wordknit.linking.mentions.dictionary import Dictionary
from wordknit.linking.mentions.index import INDEX_VERSION, NameIndex
from wordknit.linking.mentions.labels import Label
from wordknit.linking.overrides import Override, Overrides
from wordknit.runtime.garbage import collector_paused

_INDEX = f"index {INDEX_VERSION}"


def pieces_of(linker: Linker) -> list[str]:
    optional = {"gold": linker.dictionary.gold, **linker.chooser._asdict()}
    return [_INDEX, *(name for name, piece in optional.items() if piece)]


def save_linker(linker: Linker, folder: Path) -> None:
    contents = {
        **{"entities": linker.entities, "names": linker.names},
        "labels": [(label.text, label.entity, label.prior) for label in linker.labels],
        **{"everyday": sorted(linker.dictionary.everyday), "overrides": linker.overrides.rules},
    }
    store.write_json(folder / "linker.json", contents)
    if gold := linker.dictionary.gold:
        _save_gold(gold, folder)
    for piece in (linker.dictionary.index, *linker.chooser):
        if piece:
            piece.save(folder)


def load_linker(folder: Path, manifest: dict[str, Any]) -> Linker:
    holds = manifest["holds"]
    with collector_paused():
        contents = store.read_json(folder / "linker.json")
        labels = list(starmap(Label, contents.pop("labels")))
        gold = _load_gold(folder) if "gold" in holds else None
        all_labels = with_uses(labels, gold.uses) if gold else labels
        index = NameIndex.load(folder) if _INDEX in holds else NameIndex.build(all_labels)
    return Linker(
        contents["entities"],
        contents["names"],
        labels,
        Dictionary(all_labels, index, frozenset(contents["everyday"]), gold),
        Chooser(
            Profiles.load(folder) if "profiles" in holds else None,
            JointVectors.load(folder) if "vectors" in holds else None,
        ),
        Overrides(list(starmap(Override, contents["overrides"]))),
        manifest["settings"]["threshold"],
    )


def _save_gold(gold: Gold, folder: Path) -> None:
    taught = {
        **{"uses": gold.uses, "sightings": gold.sightings, "entity_rates": gold.entity_rates},
        "documents": gold.documents,
        "document_counts": [(*wording, count) for wording, count in gold.document_counts.items()],
        "contexts": [(*wording, contexts) for wording, contexts in gold.contexts.items()],
    }
    store.write_json(folder / "gold.json", taught)


def _load_gold(folder: Path) -> Gold:
    """Format 1 kept no record of the documents."""
    taught = store.read_json(folder / "gold.json")
    return Gold(
        list(starmap(Use, taught["uses"])),
        list(starmap(Sighting, taught["sightings"])),
        taught["entity_rates"],
        {digest: list(map(tuple, spans)) for digest, spans in taught.get("documents", {}).items()},
        {(text, row): count for text, row, count in taught.get("document_counts", [])},
        {
            (text, row): list(starmap(Context, contexts))
            for text, row, contexts in taught.get("contexts", [])
        },
    )
