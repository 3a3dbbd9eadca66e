"""ERNIE as a `transformers` model. Importing this package registers it with the Auto classes."""

from transformers import AutoConfig, AutoModel, AutoModelForPreTraining

from wordknit.encoder.config import WordknitErnieConfig
from wordknit.encoder.heads import WordknitErnieForPreTraining
from wordknit.encoder.network import WordknitErnieModel

__all__ = ["WordknitErnieConfig", "WordknitErnieForPreTraining", "WordknitErnieModel"]

AutoConfig.register(WordknitErnieConfig.model_type, WordknitErnieConfig, exist_ok=True)
AutoModel.register(WordknitErnieConfig, WordknitErnieModel, exist_ok=True)
AutoModelForPreTraining.register(WordknitErnieConfig, WordknitErnieForPreTraining, exist_ok=True)
