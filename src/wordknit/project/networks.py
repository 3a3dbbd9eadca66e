"""The files of a saved encoder or task, as far as they can be known without torch."""

from pathlib import Path

from wordknit import store

_WEIGHTS = "model.safetensors"
_SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")

NETWORK_FILES = (_WEIGHTS, *_SETTINGS)


def check_network_files(place: Path) -> None:
    from safetensors import safe_open

    safe_open(place / _WEIGHTS, "numpy")
    for name in _SETTINGS:
        store.read_json(place / name)
