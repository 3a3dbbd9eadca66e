"""All the sections together, gathered from a TOML file and from keywords."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_type_hints

from wordknit.errors import InputError, SettingsError, suggestion
from wordknit.settings.encoder import EncoderSettings, FinetuneSettings
from wordknit.settings.entities import EntitySettings
from wordknit.settings.linker import LinkerSettings
from wordknit.settings.section import Section
from wordknit.settings.words import WordSettings

DocumentUnit: TypeAlias = Literal["line", "paragraph", "file"]


class CorpusSettings(Section):
    section = "corpus"

    document: DocumentUnit | None = None


@dataclass(frozen=True)
class RunSettings:
    corpus: CorpusSettings
    words: WordSettings
    entities: EntitySettings
    linker: LinkerSettings
    encoder: EncoderSettings
    finetune: FinetuneSettings

    def of_training(self) -> dict[str, Any]:
        """Return what was set for `train`, by full name and as validated."""
        return {
            f"{section.section}.{name}": value
            for section in (self.corpus, self.words, self.entities, self.linker, self.encoder)
            for name, value in section
            if name in section.model_fields_set and value is not None
        }


SECTIONS: list[type[Section]] = list(get_type_hints(RunSettings).values())


def given_settings(
    config: Path | None, overrides: Mapping[str, Any], sections: Sequence[type[Section]] = SECTIONS
) -> dict[str, Any]:
    """Return a config file's settings by their full names, with `overrides` on top.

    Both `{"words.dim": 50}` and `{"words": {"dim": 50}}` set `words.dim`.
    """
    given = {}
    for source in (_read_config(config) if config else {}, overrides):
        for full_name, value in _flatten(source):
            section, _, name = full_name.lower().partition(".")
            if section not in [kind.section for kind in sections] or not name:
                raise SettingsError(_unknown(full_name))
            given[full_name.lower()] = value
    return given


def gather_settings(
    config: Path | None, overrides: Mapping[str, Any], sections: Sequence[type[Section]] = SECTIONS
) -> RunSettings:
    """Validate what `given_settings` returns."""
    values: dict[str, dict[str, Any]] = {kind.section: {} for kind in sections}
    for full_name, value in given_settings(config, overrides, sections).items():
        section, _, name = full_name.partition(".")
        values[section][name] = value
    parsed: list[Any] = [kind.parse(values[kind.section]) for kind in SECTIONS]
    return RunSettings(*parsed)


def _flatten(settings: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}.{name}", inner) for name, inner in value.items())
        else:
            yield key, value


def _unknown(name: str) -> str:
    if name in ("seed", "threads", "device"):
        return f"{name!r} is not a setting but an option of its own: use --{name}."
    known = [full_name for kind in SECTIONS for full_name in kind.names()]
    same_ending = [full_name for full_name in known if full_name.endswith(f".{name}")]
    hint = f" Did you mean {' or '.join(map(repr, same_ending))}?" if same_ending else ""
    return (
        f"Unknown setting {name!r}.{hint or suggestion(name, known, most=1)}\n"
        f"Settings are written section.name, in the sections "
        f"{', '.join(kind.section for kind in SECTIONS)}."
    )


def _read_config(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid UTF-8 TOML: {error}.\n"
            'Write a [section] line, then lines such as dim = 100 or fusion = "paper".'
        ) from None
