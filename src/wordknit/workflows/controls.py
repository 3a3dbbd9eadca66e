"""The controls that a comparison holds a project's encoder against."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wordknit import store
from wordknit.checkpoint import Checkpoint, save_in_place_of
from wordknit.errors import ProjectError, SettingsError, first_line, reporting_damage
from wordknit.progress import note
from wordknit.project.folder import ProjectFolder
from wordknit.project.tasks import encoder_version
from wordknit.runtime.context import Runtime
from wordknit.settings.encoder import EncoderSettings
from wordknit.vectors import Vectors

if TYPE_CHECKING:
    import torch
    from transformers import BertPreTrainedModel

    from wordknit.encoder.model import Encoder
    from wordknit.encoder.models.backbones import Start

_CONTROLS = "controls"


def shuffled(table: Vectors) -> Vectors:
    """Each entity keeps a vector of its own, but one that says nothing true of it."""
    order = np.random.default_rng(0).permutation(len(table))
    return Vectors(table.keys, table.matrix[order], table.names)


class Controls:
    """Encoders that went the project's own way, but for its knowledge."""

    def __init__(self, folder: ProjectFolder, encoder: "Encoder", place: "torch.device") -> None:
        self._place = place
        self._folder, self._encoder = folder, encoder
        self._manifest = folder.manifest("encoder")
        version = encoder_version(folder)
        self._recipe = {"encoder": version["encoder"]}
        if version.get("entities") != self._manifest["inputs"].get("entities"):
            self._recipe["entities"] = version["entities"]  # an updated table shuffles otherwise
        self.settings = EncoderSettings.parse(self._manifest["settings"])
        folder_of_base = self._manifest.get("base_folder")
        is_there = folder_of_base and Path(folder_of_base).is_dir()
        self.base = str(folder_of_base if is_there else self.settings.base)
        self._as_bert = self.settings.model_copy(
            update={"architecture": "bert", "masking": "token"}
        )

    def plain(self) -> "BertPreTrainedModel":
        body: BertPreTrainedModel = self._start(self._as_bert).network.bert
        return body

    def seconds_to_pretrain(self, name: str) -> float:
        """Return what the project's own pretraining took, or 0 if this control needs none."""
        if self.settings.steps == 0 or self._is_saved(name):
            return 0.0
        return float(self._manifest["seconds"])

    def pretrained(self, name: str, table: Vectors | None) -> "BertPreTrainedModel":
        """Pretrain the base on the same text: as ERNIE with `table`, or else as a plain BERT."""
        import torch

        from wordknit.encoder.data.lexicons import saved_phrases
        from wordknit.encoder.data.passages import saved_passages, stored_passages
        from wordknit.encoder.models.saving import load_network, save_network
        from wordknit.encoder.pretraining import pretrain

        if self.settings.steps == 0:
            return self._encoder.network if table else self.plain()
        settings = self.settings if table else self._as_bert
        if not self._is_saved(name):
            note(f"{name}: pretraining it as the project's encoder was")
            start = self._start(settings)
            unfinished = self._folder.path / f"{_CONTROLS}.unfinished" / name
            documents, phrases = self._folder.read(
                "encoder",
                lambda place, _: (
                    saved_passages(place),
                    saved_phrases(place) if settings.masks_phrases() else None,
                ),
            )
            with stored_passages(documents, holds_out=False) as passages:
                result = pretrain(
                    *(start, passages, self._encoder.maker.linker if table else None, table),
                    settings=settings,
                    seed=self._manifest["seed"],
                    runtime=Runtime(torch.get_num_threads(), self._place.type),
                    checkpoint=Checkpoint(unfinished, name, self._recipe),
                    phrases=phrases,
                )
            manifest = {"inputs": self._recipe, "losses": result.losses}

            def save() -> None:
                with store.replacing_folder(self._folder_of(name), manifest) as draft:
                    save_network(start.network, start.tokenizer, draft)

            save_in_place_of(unfinished, save)
            with suppress(OSError):  # it holds the other control's
                unfinished.parent.rmdir()
        with self._reading(name) as place:
            body: BertPreTrainedModel = load_network("body", place, None, None)[0]
        return body

    def _is_saved(self, name: str) -> bool:
        if store.find_folder(self._folder_of(name)) is None:
            return False
        with self._reading(name) as place:
            return bool(store.read_versioned(place / store.MANIFEST)["inputs"] == self._recipe)

    def _folder_of(self, name: str) -> Path:
        return self._folder.path / _CONTROLS / name

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        folder = self._folder_of(name)
        with reporting_damage(f"{folder} is damaged", "Delete that folder and compare again."):
            yield store.find_folder(folder) or folder

    def _start(self, settings: EncoderSettings) -> "Start":
        from wordknit.encoder.models.backbones import start_from_base

        table, seed = self._encoder.maker.table, self._manifest["seed"]
        try:
            return start_from_base(self.base, settings, table.dim if table else 0, seed)
        except SettingsError as error:
            raise ProjectError(
                f"{first_line(error)}\nThe controls start from the encoder's base model. "
                "Put it back where it was, or train the encoder again."
            ) from error
