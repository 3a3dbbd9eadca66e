"""ERNIE and ZEN as `transformers` models. Importing this registers them with the Auto classes."""

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForPreTraining,
    AutoModelForSequenceClassification,
)

from wordknit.encoder.collator import Collator
from wordknit.encoder.models.architectures import ARCHITECTURES, WordknitBertForTask
from wordknit.encoder.models.ernie import (
    WordknitErnieConfig,
    WordknitErnieForPreTraining,
    WordknitErnieForTask,
    WordknitErnieModel,
)
from wordknit.encoder.models.zen import (
    WordknitZenConfig,
    WordknitZenForPreTraining,
    WordknitZenForTask,
    WordknitZenModel,
)

__all__ = [
    "Collator",
    "WordknitBertForTask",
    "WordknitErnieConfig",
    "WordknitErnieForPreTraining",
    "WordknitErnieForTask",
    "WordknitErnieModel",
    "WordknitZenConfig",
    "WordknitZenForPreTraining",
    "WordknitZenForTask",
    "WordknitZenModel",
]

for _kind in (ARCHITECTURES["ernie"], ARCHITECTURES["zen"]):
    AutoConfig.register(_kind.config.model_type, _kind.config, exist_ok=True)
    AutoModel.register(_kind.config, _kind.body, exist_ok=True)
    AutoModelForPreTraining.register(_kind.config, _kind.pretraining, exist_ok=True)
    AutoModelForSequenceClassification.register(_kind.config, _kind.task, exist_ok=True)
