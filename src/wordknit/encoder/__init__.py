"""ERNIE and ZEN as `transformers` models. Importing this registers them with the Auto classes."""

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForPreTraining,
    AutoModelForSequenceClassification,
)

from wordknit.encoder.data.collator import Collator
from wordknit.encoder.models.architectures import ARCHITECTURES
from wordknit.encoder.models.config import WordknitErnieConfig, WordknitZenConfig
from wordknit.encoder.models.ernie import WordknitErnieModel
from wordknit.encoder.models.heads import WordknitErnieForPreTraining, WordknitZenForPreTraining
from wordknit.encoder.models.task_heads import (
    WordknitBertForTask,
    WordknitErnieForTask,
    WordknitZenForTask,
)
from wordknit.encoder.models.zen import WordknitZenModel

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

for _own in (ARCHITECTURES["ernie"], ARCHITECTURES["zen"]):
    AutoConfig.register(_own.config.model_type, _own.config, exist_ok=True)
    AutoModel.register(_own.config, _own.body, exist_ok=True)
    AutoModelForPreTraining.register(_own.config, _own.pretraining, exist_ok=True)
    AutoModelForSequenceClassification.register(_own.config, _own.task, exist_ok=True)
