"""ERNIE as a `transformers` model. Importing this package registers it with the Auto classes."""

from transformers import AutoConfig, AutoModel, AutoModelForPreTraining

from wordknit.encoder.config import ErnieConfig
from wordknit.encoder.heads import ErnieForPreTraining
from wordknit.encoder.network import ErnieModel

__all__ = ["ErnieConfig", "ErnieForPreTraining", "ErnieModel"]

AutoConfig.register(ErnieConfig.model_type, ErnieConfig, exist_ok=True)
AutoModel.register(ErnieConfig, ErnieModel, exist_ok=True)
AutoModelForPreTraining.register(ErnieConfig, ErnieForPreTraining, exist_ok=True)
