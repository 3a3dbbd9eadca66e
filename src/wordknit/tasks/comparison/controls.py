"""The arms of a comparison: the encoder, and the controls that lack its knowledge."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from transformers import PreTrainedModel

from wordknit import store
from wordknit.checkpoint import Checkpoint, save_in_place_of
from wordknit.corpus import Document
from wordknit.encoder.data.passages import stored_passages
from wordknit.encoder.loading import InitialModel, start_from_base
from wordknit.encoder.pretraining import pretrain
from wordknit.encoder.saving import load_network, save_network
from wordknit.entities.features.table import shuffled
from wordknit.errors import ProjectError, SettingsError, first_line, reporting_damage
from wordknit.inference.encoding import Encoder
from wordknit.progress import note
from wordknit.runtime.context import Runtime
from wordknit.settings.encoder import EncoderSettings
from wordknit.tasks.comparison.arms import Arm
from wordknit.vectors import Vectors

_NO_KNOWLEDGE = {"architecture": "bert", "masking": "token"}


@dataclass(frozen=True)
class Controls:
    """An encoder and how it was pretrained, so that its controls can be pretrained alike."""

    encoder: Encoder
    base: str
    settings: EncoderSettings
    seed: int
    seconds: float  # that its pretraining took
    read_corpus: Callable[[], tuple[Iterable[Document], np.ndarray | None]]  # and phrases to mask
    folder: Path  # keeps the pretrained controls
    inputs: dict[str, str]  # digests; a kept control with others is pretrained again
    runtime: Runtime

    @property
    def knowledge(self) -> Arm:
        return Arm("knowledge", lambda: self.encoder.network, self.encoder.processor.table)

    def arms(self, has_pretrained_arm: bool) -> list[Arm]:
        table, settings = self.encoder.processor.table, self.settings
        arms = [Arm("plain", self._plain, None), self.knowledge]
        if table is not None:
            arms.append(self._pretrained_arm("shuffled", shuffled(table)))
        # With no table to shuffle, the control that matters is equal pretraining.
        is_wanted = has_pretrained_arm or (table is None and settings.steps)
        if is_wanted and settings != self._plain_settings:
            arms.append(self._pretrained_arm("pretrained", None))
        return arms

    def seconds_to_pretrain(self, arm: Arm) -> float:
        is_needed = arm.name in ("shuffled", "pretrained") and self.settings.steps
        return self.seconds if is_needed and not self._is_saved(arm.name) else 0.0

    @property
    def _plain_settings(self) -> EncoderSettings:
        return self.settings.model_copy(update=_NO_KNOWLEDGE)

    def _plain(self) -> PreTrainedModel:
        body: PreTrainedModel = self._start(self._plain_settings).network.base_model
        return body

    def _pretrained_arm(self, name: str, table: Vectors | None) -> Arm:
        return Arm(name, partial(self._pretrained, name, table), table)

    def _pretrained(self, name: str, table: Vectors | None) -> PreTrainedModel:
        if self.settings.steps == 0:
            return self.encoder.network if table else self._plain()
        if not self._is_saved(name):
            self._pretrain(name, table)
        with self._reading(name) as folder:
            body: PreTrainedModel = load_network("body", folder, None, None)[0]
        return body

    def _pretrain(self, name: str, table: Vectors | None) -> None:
        """Pretrain the base on the same text and save it: as ERNIE with `table`, or else plain."""
        note(f"{name}: pretraining it as the project's encoder was")
        settings = self.settings if table else self._plain_settings
        start, unfinished = self._start(settings), self.folder.with_suffix(".unfinished") / name
        documents, phrases = self.read_corpus()
        with stored_passages(documents, holds_out=False) as passages:
            result = pretrain(
                *(start, passages, self.encoder.processor.linker if table else None, table),
                settings=settings,
                seed=self.seed,
                runtime=self.runtime,
                checkpoint=Checkpoint(unfinished, name, self.inputs),
                phrases=phrases if settings.masks_phrases() else None,
            )

        def save() -> None:
            manifest = {"inputs": self.inputs, "losses": result.losses}
            with store.replacing_folder(self.folder / name, manifest) as draft:
                save_network(start.network, start.tokenizer, draft)

        save_in_place_of(unfinished, save)
        with suppress(OSError):  # it holds the other control's
            unfinished.parent.rmdir()

    def _is_saved(self, name: str) -> bool:
        if store.find_folder(self.folder / name) is None:
            return False
        with self._reading(name) as folder:
            return bool(store.read_versioned(folder / store.MANIFEST)["inputs"] == self.inputs)

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        folder = self.folder / name
        with reporting_damage(f"{folder} is damaged", "Delete that folder and compare again."):
            yield store.find_folder(folder) or folder

    def _start(self, settings: EncoderSettings) -> InitialModel:
        table = self.encoder.processor.table
        try:
            return start_from_base(self.base, settings, table.dim if table else 0, self.seed)
        except SettingsError as error:
            raise ProjectError(
                f"{first_line(error)}\nThe controls start from the encoder's base model. "
                "Put it back where it was, or train the encoder again."
            ) from error
