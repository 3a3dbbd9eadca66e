"""A project's encoder, and the controls that a comparison holds it against."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wordknit import store
from wordknit.errors import ProjectError, SettingsError, first_line
from wordknit.linking.linker import Linker
from wordknit.progress import note
from wordknit.project.folder import CATCH_UP, ProjectFolder
from wordknit.settings.encoder import EncoderSettings
from wordknit.vectors import Vectors

if TYPE_CHECKING:
    import torch
    from transformers import BertPreTrainedModel

    from wordknit.encoder.base import Start
    from wordknit.encoder.model import Encoder

_CONTROLS = "controls"


def current_encoder(folder: ProjectFolder, linker: Linker | None = None) -> "Encoder":
    """An encoder that takes no entities has a linker only if it is given one."""

    def load(place: Path, manifest: dict[str, Any]) -> "Encoder":
        own_linker, own_table = linker, None
        if "entities" in manifest["inputs"]:
            own_linker, own_table = linker or folder.linker(), folder.entities().vectors
            title = f"The encoder of {folder.path}"
            folder.check_knowledge(title, manifest["inputs"], own_linker, own_table, CATCH_UP)
        from wordknit.encoder.model import Encoder
        from wordknit.encoder.saving import load_network

        return Encoder(*load_network("body", place, own_linker, own_table))

    return folder.read("encoder", load)


def shuffled(table: Vectors) -> Vectors:
    """Each entity keeps a vector of its own, but one that says nothing true of it."""
    order = np.random.default_rng(0).permutation(len(table))
    return Vectors(table.keys, table.matrix[order], table.names)


class Controls:
    """Encoders that went the project's own way, but for its knowledge."""

    def __init__(
        self, folder: ProjectFolder, encoder: "Encoder", identity: str, place: "torch.device"
    ) -> None:
        self._place = place
        self._folder, self._encoder, self._identity = folder, encoder, identity
        self._manifest = folder.manifest("encoder")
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
        if "seconds" not in self._manifest:
            raise ProjectError(
                f"The encoder of {self._folder.path} was saved without the text that it was "
                f"pretrained on, which the {name} control needs.\nDelete its folder. {CATCH_UP}"
            )
        return float(self._manifest["seconds"])

    def pretrained(self, name: str, table: Vectors | None) -> "BertPreTrainedModel":
        """Pretrain the base on the same text: as ERNIE with `table`, or else as a plain BERT."""
        import torch

        from wordknit.checkpoint import Checkpoint
        from wordknit.encoder.lexicons import saved_phrases
        from wordknit.encoder.passages import saved_passages, stored_passages
        from wordknit.encoder.pretraining import pretrain
        from wordknit.encoder.saving import load_network, save_network

        if self.settings.steps == 0:
            return self._encoder.network if table else self.plain()
        part, settings = f"{_CONTROLS}/{name}", self.settings if table else self._as_bert
        if not self._is_saved(name):
            note(f"{name}: pretraining it as the project's encoder was")
            start = self._start(settings)
            recipe, unfinished = {"encoder": self._identity}, self._folder.checkpoint(part)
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
                    threads=torch.get_num_threads(),
                    device=self._place.type,
                    checkpoint=Checkpoint(unfinished, name, recipe),
                    phrases=phrases,
                )
            manifest = {"inputs": recipe, "losses": result.losses}
            with store.replacing_part(self._folder.path / part, manifest) as draft:
                save_network(start.network, start.tokenizer, draft)
            self._folder.drop_checkpoint(part)
        body: BertPreTrainedModel = self._folder.read(
            part, lambda place, _: load_network("body", place, None, None)[0]
        )
        return body

    def _is_saved(self, name: str) -> bool:
        part = f"{_CONTROLS}/{name}"
        saved = self._folder.manifest(part)["inputs"] if self._folder.has(part) else None
        return saved == {"encoder": self._identity}

    def _start(self, settings: EncoderSettings) -> "Start":
        from wordknit.encoder.base import start_from_base

        table, seed = self._encoder.maker.table, self._manifest["seed"]
        try:
            return start_from_base(self.base, settings, table.dim if table else 0, seed)
        except SettingsError as error:
            raise ProjectError(
                f"{first_line(error)}\nThe controls start from the encoder's base model. "
                "Put it back where it was, or train the encoder again."
            ) from error
