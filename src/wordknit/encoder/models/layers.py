"""What the networks that add knowledge to a BERT share."""

import torch
from torch import Tensor, nn
from transformers import BertPreTrainedModel
from transformers import initialization as init

_WORD_EMBEDDINGS = "embeddings.word_embeddings"


class ZeroStartLinear(nn.Linear):
    """Starts at zero, unless a checkpoint has it. `_init_weights` knows it by this class."""


class ExtendedBert(BertPreTrainedModel):
    supports_gradient_checkpointing = False
    _supports_flash_attn = _supports_flex_attn = False

    def get_input_embeddings(self) -> nn.Module:
        return self.base_model.get_submodule(_WORD_EMBEDDINGS)

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.base_model.set_submodule(_WORD_EMBEDDINGS, value)

    def _init_weights(self, module: nn.Module) -> None:
        """Start what a checkpoint lacks. `init` leaves alone the weights that were loaded."""
        super()._init_weights(module)
        if isinstance(module, ZeroStartLinear):
            init.zeros_(module.weight)


def attention_bias(mask: Tensor | None, dtype: torch.dtype) -> Tensor | None:
    """Return what a BERT layer adds to its attention scores, to hide the padding."""
    if mask is None:
        return None
    return (mask[:, None, None, :] == 0).to(dtype) * torch.finfo(dtype).min
