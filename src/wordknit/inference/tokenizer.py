"""A saved tokenizer, opened without `transformers`, which would import torch."""

from pathlib import Path

from tokenizers import Tokenizer

from wordknit import store

#: Format 1 did not save the names of a tokenizer's inputs.
FORMAT_1_INPUTS = ["input_ids", "token_type_ids", "attention_mask"]


class PlainTokenizer:
    """Has what `InputProcessor` asks of a tokenizer, under the names of `transformers`."""

    def __init__(self, folder: Path) -> None:
        self.backend_tokenizer = backend = Tokenizer.from_file(str(folder / "tokenizer.json"))
        settings = store.read_json(folder / "tokenizer_config.json")
        self.model_input_names = settings.get("model_input_names", FORMAT_1_INPUTS)
        self.cls_token_id, self.sep_token_id, self.pad_token_id, self.unk_token_id = (
            backend.token_to_id(settings.get(f"{role}_token") or "")
            for role in ("cls", "sep", "pad", "unk")
        )
        added = backend.get_added_tokens_decoder().items()
        self.all_special_ids = [number for number, token in added if token.special]

    def __len__(self) -> int:
        return int(self.backend_tokenizer.get_vocab_size())
