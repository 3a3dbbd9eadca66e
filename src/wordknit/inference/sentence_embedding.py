"""One vector for a text, as the base's sentence-transformers files define it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.progress import warn

# Each takes the tokens' vectors and their positions from 1. Several are joined in this order.
_POOLING: dict[str, Any] = {
    "cls": lambda tokens, _: tokens[0],
    "max": lambda tokens, _: tokens.max(axis=0),
    "mean": lambda tokens, _: tokens.mean(axis=0),
    "mean_sqrt_len_tokens": lambda tokens, _: tokens.sum(axis=0) / len(tokens) ** 0.5,
    "weightedmean": lambda tokens, positions: np.average(tokens, axis=0, weights=positions),
    "lasttoken": lambda tokens, _: tokens[-1],
}


class SentenceEmbedding(NamedTuple):
    """A config keeps it as `sentence_embedding`. The defaults serve a base without such files."""

    pooling: Sequence[str] = ("mean",)
    normalize: bool = False
    prompt: str = ""  # goes before the text
    include_prompt: bool = True  # in the pooling

    @classmethod
    def of(cls, config: Any) -> Self:
        return cls(**getattr(config, "sentence_embedding", {}))

    @classmethod
    def read(cls, base: str) -> Self | None:
        """Return what the files of `base`, a hub name or a folder, say if it has them."""
        listed = _optional_json(base, "modules.json") or ()
        paths = {module["type"].rpartition(".")[2]: module["path"] for module in listed}
        if "Pooling" not in paths:
            return None
        if others := sorted(paths.keys() - {"Transformer", "Pooling", "Normalize"}):
            warn(f"sentence vectors go without the base's {' and '.join(others)} module.")
        pooling = _json(base, f"{paths['Pooling']}/config.json")
        settings = _optional_json(base, "config_sentence_transformers.json") or {}
        prompt = (settings.get("prompts") or {}).get(settings.get("default_prompt_name")) or ""
        includes_prompt = pooling.get("include_prompt", True)
        return cls(_modes(pooling), "Normalize" in paths, prompt, includes_prompt)

    def pool(self, windows: Sequence[NDArray[np.float32]], prompt_tokens: int) -> Any:
        """Take each window's tokens, special ones too. Windows count by their length."""
        skipped = 0 if self.include_prompt else prompt_tokens
        kept = [tokens[min(skipped, len(tokens) - 1) :] for tokens in windows]
        vectors = [
            np.concatenate(
                [
                    _POOLING[mode](tokens, np.arange(len(tokens)) + skipped + 1)
                    for mode in self.pooling
                ]
            )
            for tokens in kept
        ]
        vector = np.average(vectors, axis=0, weights=list(map(len, kept))).astype(np.float32)
        return vector / max(float(np.linalg.norm(vector)), 1e-12) if self.normalize else vector


def _modes(pooling: dict[str, Any]) -> list[str]:
    """Older files have a flag for each mode, such as `pooling_mode_cls_token`."""
    flags = (name.removeprefix("pooling_mode_") for name, value in pooling.items() if value is True)
    flagged = {name for flag in flags for name in (flag, flag.rpartition("_token")[0])}
    modes = pooling.get("pooling_mode") or [mode for mode in _POOLING if mode in flagged] or "mean"
    modes = [modes] if isinstance(modes, str) else modes
    if unknown := [mode for mode in modes if mode not in _POOLING]:
        raise ValueError(f"Its pooling, {unknown[0]!r}, is none of {', '.join(_POOLING)}.")
    return modes


def _json(base: str, name: str) -> Any:
    from transformers.utils.hub import cached_file

    return store.read_json(Path(str(cached_file(base, name))))


def _optional_json(base: str, name: str) -> Any:
    try:
        return _json(base, name)
    except OSError:  # offline, a file that the base lacks looks like one that is not cached
        return None
