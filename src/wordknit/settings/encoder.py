"""The `encoder.*` and `finetune.*` settings."""

import os
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Field

from wordknit.settings.section import Names, Section

ENGLISH_BASE = "sentence-transformers/all-MiniLM-L6-v2"
CHINESE_BASE = "google-bert/bert-base-chinese"
MULTILINGUAL_BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Precision: TypeAlias = Literal["auto", "float32", "bfloat16"]
Masking: TypeAlias = Literal["token", "word", "phrase", "entity", "mixed", "staged"]


def _read_path(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


class EncoderSettings(Section):
    section = "encoder"

    base: Annotated[str | None, BeforeValidator(_read_path)] = Field(None, min_length=1)
    architecture: Literal["ernie", "zen", "bert"] = "ernie"
    fusion: Literal["residual", "paper"] = "residual"
    features: Names = None
    masking: Masking = "token"
    knowledge_layers: int | None = Field(None, ge=1)
    steps: int | None = Field(None, ge=0)
    interpolate: bool | None = None
    learning_rate: float = Field(1e-4, gt=0)
    batch_size: int = Field(8, ge=1, le=4_096)
    # It changes no gradient, so no manifest or checkpoint records it.
    micro_batch_size: int | None = Field(None, ge=1, exclude=True)
    max_length: int = Field(128, ge=8)
    precision: Precision = "auto"
    lexicon: Annotated[str | None, BeforeValidator(_read_path)] = Field(None, min_length=1)
    ngrams: int = Field(30_000, ge=1)
    ngram_start: Literal["skipgram", "random"] = "skipgram"

    def masks_phrases(self) -> bool:
        return self.masking in ("phrase", "mixed", "staged")

    def named_features(self) -> list[str] | None:
        """Return the entity features to read, or None for all. The paper's fusion reads none."""
        is_paper = self.features is None and self.fusion == "paper"
        return [] if is_paper or self.architecture != "ernie" else self.features

    def asked_steps(self) -> int | None:
        """None is as many as fit in the time. Beside entity features, those gain nothing."""
        is_default = self.named_features() != [] and self.masking == "token"
        return 0 if self.steps is None and is_default else self.steps

    def uses_ngrams(self) -> bool:
        return self.architecture == "zen" or self.masks_phrases()

    def unused(self) -> list[str]:
        """Return the settings that differ from their default, and yet have no effect."""
        has_effect = {
            "fusion": self.architecture == "ernie",
            "features": self.architecture == "ernie",
            "knowledge_layers": self.architecture != "bert",
            "lexicon": self.uses_ngrams(),
            "ngrams": self.uses_ngrams() and not self.lexicon,
            "ngram_start": self.architecture == "zen",
        }
        changed = self.model_dump(exclude_defaults=True)
        return [name for name in changed if not has_effect.get(name, True)]

    def builds_on(self) -> list[str]:
        """Return the parts of a project that this encoder needs."""
        if self.architecture == "ernie":
            return ["entities", "linker"]
        return ["linker"] if self.masking in ("entity", "mixed", "staged") else []


class FinetuneSettings(Section):
    section = "finetune"

    epochs: int | None = Field(None, ge=1)
    learning_rate: float | None = Field(None, gt=0)
    batch_size: int | None = Field(None, ge=1, le=4_096)
    max_length: int = Field(256, ge=16)
    precision: Precision = "auto"
    no_relation: str | None = None
