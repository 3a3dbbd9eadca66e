"""The classes for each value of `encoder.architecture`. "bert" is any base, with nothing added."""

from typing import Any, NamedTuple

from transformers import AutoConfig, PreTrainedConfig

from wordknit.encoder.models import ernie, zen
from wordknit.encoder.models.backbones import base_config
from wordknit.encoder.models.heads import ForPreTraining
from wordknit.encoder.models.task_heads import ForTask


class WordknitBertForTask(ForTask):
    """A task's head on a base model of any family."""

    config_class: Any = AutoConfig


class Architecture(NamedTuple):
    pretraining: type[ForPreTraining]
    task: type[ForTask]
    config: Any = None  # these two are the base's if they are None
    body: Any = None

    def config_for(self, base: PreTrainedConfig, **settings: Any) -> Any:
        return self.config.from_base(base, **settings) if self.config else base_config(base)


ARCHITECTURES = {
    "ernie": Architecture(
        ernie.WordknitErnieForPreTraining,
        ernie.WordknitErnieForTask,
        ernie.WordknitErnieConfig,
        ernie.WordknitErnieModel,
    ),
    "zen": Architecture(
        zen.WordknitZenForPreTraining,
        zen.WordknitZenForTask,
        zen.WordknitZenConfig,
        zen.WordknitZenModel,
    ),
    "bert": Architecture(ForPreTraining, WordknitBertForTask),
}


def architecture_of(model_type: str) -> Architecture:
    fused = {kind.config.model_type: kind for kind in ARCHITECTURES.values() if kind.config}
    return fused.get(model_type, ARCHITECTURES["bert"])
