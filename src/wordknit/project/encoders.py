"""A project's encoder, and the controls that a comparison holds it against."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wordknit import store
from wordknit.errors import ProjectError, SettingsError, first_line
from wordknit.linking.linker import Linker
from wordknit.progress import note
from wordknit.project.folder import CATCH_UP, ProjectFolder, check_linker_fits
from wordknit.settings.encoder import EncoderSettings
from wordknit.vectors import Vectors

if TYPE_CHECKING:
    from wordknit.encoder.base import Start
    from wordknit.encoder.model import Encoder
    from wordknit.encoder.network import WordknitErnieModel

_CONTROLS = "controls"


def current_encoder(
    folder: ProjectFolder, linker: Linker | None = None, table: Vectors | None = None
) -> "Encoder":
    with folder.reading("encoder") as (place, _):
        table, linker = table or folder.entities().vectors, linker or folder.linker()
        if not folder.encoder_is_current(table):
            raise ProjectError(
                f"The encoder of {folder.path} is out of date: the entity vectors have changed "
                f"since it was trained.\n{CATCH_UP}"
            )
        check_linker_fits(folder.path, linker.entities, table.keys)
        from wordknit.encoder.model import Encoder, load_network
        from wordknit.encoder.network import WordknitErnieModel

        return Encoder(*load_network(WordknitErnieModel, place, linker, table))


def shuffled(table: Vectors) -> Vectors:
    """Each entity keeps a vector of its own, but one that says nothing true of it."""
    order = np.random.default_rng(0).permutation(len(table))
    return Vectors(table.keys, table.matrix[order], table.names)


class Controls:
    """Encoders that went the project's own way, but for the graph."""

    def __init__(self, folder: ProjectFolder, encoder: "Encoder", identity: str) -> None:
        self._folder, self._encoder, self._identity = folder, encoder, identity
        self._manifest = folder.manifest("encoder")
        self._settings = EncoderSettings.parse(self._manifest["settings"])

    def plain(self) -> "WordknitErnieModel":
        """Given no entities, an untrained ERNIE of the residual form is its base model."""
        if self._settings.steps == 0 and self._settings.fusion == "residual":
            return self._encoder.network
        return self._start(self._settings.model_copy(update={"fusion": "residual"})).network.bert

    def seconds_to_pretrain(self, name: str) -> float:
        """Return what the project's own pretraining took, or 0 if this control needs none."""
        if self._settings.steps == 0 or self._is_saved(name):
            return 0.0
        if "seconds" not in self._manifest:
            raise ProjectError(
                f"The encoder of {self._folder.path} was saved without the text that it was "
                f"pretrained on, which the {name} control needs.\nDelete its folder. {CATCH_UP}"
            )
        return float(self._manifest["seconds"])

    def pretrained(
        self, name: str, table: Vectors | None, threads: int, device: str
    ) -> "WordknitErnieModel":
        """Pretrain the base on the same text, with `table` or with no entities. It is kept."""
        from wordknit.checkpoint import Checkpoint
        from wordknit.encoder.model import load_network, save_network
        from wordknit.encoder.network import WordknitErnieModel
        from wordknit.encoder.passages import saved_passages, stored_passages
        from wordknit.encoder.pretraining import pretrain

        if self._settings.steps == 0:
            return self._encoder.network if table else self.plain()
        maker, part, seed = self._encoder.maker, f"{_CONTROLS}/{name}", self._manifest["seed"]
        if not self._is_saved(name):
            note(f"{name}: pretraining it as the project's encoder was")
            (self._folder.path / _CONTROLS).mkdir(exist_ok=True)
            fusion = self._settings.fusion if table else "residual"
            start = self._start(settings := self._settings.model_copy(update={"fusion": fusion}))
            recipe, unfinished = {"encoder": self._identity}, self._folder.checkpoint(part)
            with self._folder.reading("encoder") as (place, _):
                documents = saved_passages(place)
            with stored_passages(documents, holds_out=False) as passages:
                result = pretrain(
                    *(start, passages, maker.linker if table else None, table or maker.table),
                    settings=settings,
                    seed=seed,
                    threads=threads,
                    device=device,
                    checkpoint=Checkpoint(unfinished, name, recipe),
                )
            manifest = {"inputs": recipe, "losses": result.losses}
            with store.replacing_part(self._folder.path / part, manifest) as draft:
                save_network(start.network, start.tokenizer, draft)
            store.remove_part(unfinished)
        with self._folder.reading(part) as (place, _):
            return load_network(WordknitErnieModel, place, None, maker.table)[0]

    def _is_saved(self, name: str) -> bool:
        part = f"{_CONTROLS}/{name}"
        saved = self._folder.manifest(part)["inputs"] if self._folder.has(part) else None
        return saved == {"encoder": self._identity}

    def _start(self, settings: EncoderSettings) -> "Start":
        from wordknit.encoder.base import start_from_base

        dim, seed = self._encoder.maker.table.dim, self._manifest["seed"]
        folder = self._manifest.get("base_folder")
        try:
            return start_from_base(
                folder if folder and Path(folder).is_dir() else str(settings.base),
                settings,
                dim,
                seed,
            )
        except SettingsError as error:
            raise ProjectError(
                f"{first_line(error)}\nThe controls start from the encoder's base model. "
                "Put it back where it was, or train the encoder again."
            ) from error
