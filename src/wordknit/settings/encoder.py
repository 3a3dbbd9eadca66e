"""The `encoder.*` settings."""

import os
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Field

from wordknit.settings.section import Section

ENGLISH_BASE = "sentence-transformers/all-MiniLM-L6-v2"
CHINESE_BASE = "google-bert/bert-base-chinese"

Precision: TypeAlias = Literal["auto", "float32", "bfloat16"]


def _read_path(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


class EncoderSettings(Section):
    section = "encoder"

    base: Annotated[str | None, BeforeValidator(_read_path)] = Field(None, min_length=1)
    architecture: Literal["ernie"] = "ernie"
    fusion: Literal["residual", "paper"] = "residual"
    masking: Literal["token"] = "token"
    knowledge_layers: int | None = Field(None, ge=1)
    steps: int | None = Field(None, ge=0)
    learning_rate: float = Field(1e-4, gt=0)
    batch_size: int = Field(8, ge=1, le=4_096)
    max_length: int = Field(128, ge=8)
    precision: Precision = "auto"
