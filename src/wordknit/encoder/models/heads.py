"""The pretraining heads that all architectures share: BERT's (Devlin et al., 2019)."""

from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedConfig
from transformers.utils.generic import ModelOutput

from wordknit.encoder.models import backbones
from wordknit.encoder.models.backbones import WordknitPreTrainedModel

IGNORED = -100


@dataclass
class PreTrainingOutput(ModelOutput):
    loss: Tensor | None = None  # the sum of the others
    mlm_loss: Tensor | None = None
    nsp_loss: Tensor | None = None
    entity_loss: Tensor | None = None
    entity_logits: Tensor | None = None  # (batch, slots, candidates)


class ModelWithHead(WordknitPreTrainedModel):
    """Holds its encoder as `base_model`: ERNIE, ZEN, or the base alone under its usual name."""

    base_model: Any
    body: ClassVar[Any] = staticmethod(backbones.new_backbone)

    def __init__(self, config: PreTrainedConfig) -> None:
        super().__init__(config)
        body = self.body(config)
        self.base_model_prefix = body.base_model_prefix
        self.add_module(self.base_model_prefix, body)

    def add_heads(self) -> None:
        """Add those that only this architecture has."""


class ForPreTraining(ModelWithHead):
    """Masked language modelling (MLM) with the base's head, and next sentence prediction (NSP).

    The heads keep their names, so a base alone is saved as a checkpoint of its own family.
    """

    losses: ClassVar[tuple[str, ...]] = ("mlm", "nsp")

    def __init__(self, config: PreTrainedConfig) -> None:
        super().__init__(config)
        stock = backbones.pretraining_class(config).from_config(backbones.base_config(config))
        for name, head in backbones.heads_of(stock).items():
            self.add_module(name, head)
        self.stock_class = type(stock).__name__
        self._mlm_head = backbones.mlm_head_of(stock)
        self._decoder = self.name_of(stock.get_output_embeddings())
        self._tied_weights_keys = {
            self.adopted_name(stock, target): self.adopted_name(stock, source)
            for target, source in stock.all_tied_weights_keys.items()
        }
        self._nsp_head = backbones.family_of(config).nsp_head or "nsp_head"
        if getattr(self.get_backbone(), "pooler", None) is None:
            self.nsp_pooler = _Pooler(config.hidden_size)
        if self._nsp_head == "nsp_head":
            self.nsp_head = nn.Linear(config.hidden_size, 2)
        self.add_heads()
        self.post_init()

    def name_of(self, module: nn.Module) -> Any:
        return next(name for name, candidate in self.named_modules() if candidate is module)

    def adopted_name(self, stock: Any, weight: str) -> str:
        """Return the name here of a weight of the family's own class for pretraining."""
        prefix, _, rest = weight.partition(".")
        is_body = prefix == stock.base_model_prefix
        return f"{self.name_of(self.get_backbone())}.{rest}" if is_body else weight

    @property
    def mlm_head(self) -> nn.Sequential:
        return nn.Sequential(*map(self.get_submodule, self._mlm_head))

    @property
    def nsp_modules(self) -> tuple[Any, Any]:
        """The pooler, and the head on it."""
        pooler = self.nsp_pooler if hasattr(self, "nsp_pooler") else self.get_backbone().pooler
        return pooler, self.get_submodule(self._nsp_head)

    def get_output_embeddings(self) -> Any:
        return self.get_submodule(self._decoder)

    def set_output_embeddings(self, new_embeddings: nn.Linear) -> None:
        self.set_submodule(self._decoder, new_embeddings)
        if tied_bias := self._tied_weights_keys.get(f"{self._decoder}.bias"):
            owner, _, name = tied_bias.rpartition(".")
            setattr(self.get_submodule(owner), name, new_embeddings.bias)

    def forward(
        self, *, labels: Tensor, next_sentence_label: Tensor, **inputs: Tensor
    ) -> PreTrainingOutput:
        """The arguments are those of `BertForPreTraining`."""
        return self.text_losses(self.base_model(**inputs), labels, next_sentence_label)

    def text_losses(
        self, encoded: Any, labels: Tensor, next_sentence_label: Tensor
    ) -> PreTrainingOutput:
        tokens, is_masked = encoded.last_hidden_state, labels != IGNORED
        # Scoring the whole vocabulary at the masked positions alone saves most of the head's cost.
        mlm = mean_cross_entropy(self.mlm_head(tokens[is_masked]), labels[is_masked])
        pooler, nsp_head = self.nsp_modules
        pooled = pooler(tokens) if isinstance(pooler, _Pooler) else encoded.pooler_output
        nsp = mean_cross_entropy(nsp_head(pooled), next_sentence_label)
        return PreTrainingOutput(mlm + nsp, mlm, nsp)


class _Pooler(nn.Module):
    """BERT's, for a base that has none."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.dense = nn.Linear(width, width)

    def forward(self, tokens: Tensor) -> Any:
        return self.dense(tokens[:, 0]).tanh()


def mean_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Zero rather than NaN for a batch with nothing to predict."""
    return functional.cross_entropy(logits, labels) if len(labels) else logits.sum()
