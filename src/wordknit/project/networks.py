"""The files of a saved encoder or task, as far as they can be known without torch."""

import shutil
from pathlib import Path
from typing import Any, NamedTuple

from wordknit import store

WEIGHTS_FILE, TOKENIZER_FILE = "model.safetensors", "tokenizer.json"
_CONFIGS = ("config.json", "tokenizer_config.json")
_NGRAMS = "ngram_encoder.tokens"
_PATH_SETTINGS = ("name_or_path", "_file")
_DEFAULT_LABELS = {"0": "LABEL_0", "1": "LABEL_1"}  # which `transformers` leaves out of a config

NETWORK_FILES = (WEIGHTS_FILE, TOKENIZER_FILE, *_CONFIGS)


class SavedNetwork(NamedTuple):
    folder: Path
    configs: dict[str, dict[str, Any]]  # by file, and without the paths that a base may bring
    ngrams: list[str]

    @property
    def config(self) -> dict[str, Any]:
        return self.configs["config.json"]

    def copy_to(self, target: Path, with_weights: bool) -> None:
        for name in [WEIGHTS_FILE] * with_weights + [TOKENIZER_FILE]:
            shutil.copyfile(self.folder / name, target / name)
        for name, values in self.configs.items():
            store.write_json(target / name, values, indent=2)


def check_network_files(folder: Path) -> None:
    from safetensors import safe_open

    safe_open(folder / WEIGHTS_FILE, "numpy")
    for name in (TOKENIZER_FILE, *_CONFIGS):
        store.read_json(folder / name)


def read_network(folder: Path) -> SavedNetwork:
    check_network_files(folder)
    configs = {name: _without_paths(store.read_json(folder / name)) for name in _CONFIGS}
    if "task" in configs["config.json"]:
        configs["config.json"].setdefault("id2label", _DEFAULT_LABELS)
    is_zen = configs["config.json"].get("ngram_count")
    return SavedNetwork(folder, configs, _ngrams(folder) if is_zen else [])


def _without_paths(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if not name.endswith(_PATH_SETTINGS)}


def _ngrams(folder: Path) -> list[str]:
    """ZEN keeps them among its weights, as rows of subword ids that are filled up with -1."""
    from safetensors import safe_open
    from tokenizers import Tokenizer

    weights: Any = safe_open(folder / WEIGHTS_FILE, "numpy")
    [name] = [name for name in weights.keys() if name.endswith(_NGRAMS)]  # noqa: SIM118
    rows = [row[row >= 0].tolist() for row in weights.get_tensor(name)]
    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
    return [text.strip() for text in tokenizer.decode_batch(rows, skip_special_tokens=False)]
