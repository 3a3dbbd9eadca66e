"""The `finetune.*` settings."""

from pydantic import Field

from wordknit.settings.encoder import Precision
from wordknit.settings.section import Section


class FinetuneSettings(Section):
    section = "finetune"

    epochs: int | None = Field(None, ge=1)
    learning_rate: float | None = Field(None, gt=0)
    batch_size: int | None = Field(None, ge=1, le=4_096)
    max_length: int = Field(256, ge=16)
    precision: Precision = "auto"
    no_relation: str | None = None
