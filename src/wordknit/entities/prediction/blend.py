"""What `entities.preset=best` adds to a model, and its saved form."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from wordknit import store
from wordknit.entities.prediction.ranker import Ranker
from wordknit.entities.prediction.texts import KINDS, TextSpace, text_spaces
from wordknit.vectors import Vectors

_FILE = "blend.json"


@dataclass(frozen=True)
class Blend:
    ranker: Ranker | None  # without one, the signals' votes are the scores
    texts: dict[str, TextSpace]  # by kind
    descriptions: Mapping[str, str]  # kept for updates

    @property
    def signals(self) -> list[str]:
        return ["embedding", "rules", "structure", *self.texts]

    def with_texts(self, entities: Vectors, descriptions: Mapping[str, str]) -> Self:
        """Return it for another graph. The ranker knows no entity or relation, so it stays."""
        texts = text_spaces(entities, descriptions, self.texts)
        return replace(self, texts=texts, descriptions=descriptions)

    def save(self, folder: Path) -> None:
        if self.ranker:
            store.write_fields(folder, "ranker", self.ranker)
        for kind, space in self.texts.items():
            space.save(folder, kind)
        contents = {"has_ranker": bool(self.ranker), "texts": list(self.texts)}
        store.write_json(folder / _FILE, contents | {"descriptions": self.descriptions})

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = store.read_json(folder / _FILE)
        texts = {kind: TextSpace.load(folder, kind) for kind in KINDS if kind in saved["texts"]}
        weights = saved["has_ranker"] and store.read_fields(folder, "ranker", Ranker._fields)
        return cls(Ranker(*weights) if weights else None, texts, saved["descriptions"])
