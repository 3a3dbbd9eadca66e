"""Each architecture's classes."""

from typing import NamedTuple

from transformers import BertConfig, BertModel, BertPreTrainedModel

from wordknit.encoder.models import heads
from wordknit.encoder.models import task_heads as tasks
from wordknit.encoder.models.config import WordknitErnieConfig, WordknitZenConfig
from wordknit.encoder.models.ernie import WordknitErnieModel
from wordknit.encoder.models.zen import WordknitZenModel


class Classes(NamedTuple):
    config: type[BertConfig]
    body: type[BertPreTrainedModel]
    pretraining: type[heads.ForPreTraining]
    task: type[tasks.ForTask]


ARCHITECTURES = {
    "ernie": Classes(
        WordknitErnieConfig,
        WordknitErnieModel,
        heads.WordknitErnieForPreTraining,
        tasks.WordknitErnieForTask,
    ),
    "zen": Classes(
        WordknitZenConfig,
        WordknitZenModel,
        heads.WordknitZenForPreTraining,
        tasks.WordknitZenForTask,
    ),
    "bert": Classes(BertConfig, BertModel, heads.BertForPreTraining, tasks.WordknitBertForTask),
}
BY_MODEL_TYPE = {own.config.model_type: own for own in ARCHITECTURES.values()}
