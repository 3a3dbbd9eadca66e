"""An exported model as a module of sentence-transformers, with its linker and its graph."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sentence_transformers.base.modules import InputModule

from wordknit.entities.features.table import FeatureTable
from wordknit.formats.files import PathLike
from wordknit.inference.encoding import Encoder, Encoding
from wordknit.project.export import SENTENCE_MODULE_SETTINGS
from wordknit.project.exported import load

_GRAPH_WIDTH = 256
_HUB_OPTIONS = "token", "cache_folder", "revision", "local_files_only"


class GraphEncoder(InputModule):
    """Gives `encode`'s sentence vector, and with a `graph_weight` one of its entities beside it."""

    config_file_name = SENTENCE_MODULE_SETTINGS
    config_keys = ["graph_weight"]  # noqa: RUF012

    def __init__(self, path: PathLike, graph_weight: float = 0.0) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.graph_weight, self._model = graph_weight, load(path)
        self.register_buffer("marker", torch.empty(0), persistent=False)  # shows the device

    @classmethod
    def load(cls, model_name_or_path: str, subfolder: str = "", **options: Any) -> Self:  # type: ignore[override]
        hub = {name: options[name] for name in _HUB_OPTIONS if name in options}
        folder = str(cls.load_dir_path(model_name_or_path, subfolder, **hub))
        return cls(folder, **cls.load_config(folder))

    def save(self, output_path: str, *arguments: Any, **options: Any) -> None:
        if not Path(output_path).samefile(self._model):
            shutil.copytree(self._model, output_path, dirs_exist_ok=True)
        self.save_config(output_path)

    def preprocess(self, inputs: Sequence[Any], prompt: str | None = None, **_: Any) -> Any:
        return {"texts": [(prompt or "") + text for text in inputs]}

    def forward(self, features: dict[str, Any], **_: Any) -> dict[str, Any]:
        device = self.get_buffer("marker").device
        # Not "cuda": the library picks a GPU unasked, and ONNX Runtime may have no support for it.
        self._model = self._model._on("auto" if device.type in ("cuda", "mps") else "cpu", None)
        encoder = self._model._encoder
        rows = [self._vector(encoder, one) for one in encoder.encode_many(features["texts"])]
        return features | {"sentence_embedding": torch.from_numpy(np.stack(rows)).to(device)}

    def get_embedding_dimension(self) -> int:
        return int(self.forward({"texts": [""]})["sentence_embedding"].shape[1])

    def _vector(self, encoder: Encoder, encoding: Encoding) -> NDArray[np.float32]:
        table = encoder.processor.table
        if not (self.graph_weight and isinstance(table, FeatureTable)):
            return encoding.sentence
        rows = np.array([table.row(mention.entity) for mention in encoding.mentions], np.int64)
        columns = np.arange(table.width) % _GRAPH_WIDTH  # hashed columns can be hashed again
        graph = np.bincount(columns, table.hashed(rows).sum(axis=0), _GRAPH_WIDTH).astype(
            np.float32
        )
        return _unit(np.append(_unit(encoding.sentence), self.graph_weight * _unit(graph)))


def _unit(vector: NDArray[np.float32]) -> NDArray[np.float32]:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)
