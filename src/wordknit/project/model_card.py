"""The README of an exported model."""

import json
import re
from collections.abc import Mapping
from typing import Any

from wordknit.entities.features.table import FeatureTable
from wordknit.examples import KIND_NAMES, MARKED_SPANS
from wordknit.project.disclosure import Disclosure
from wordknit.vectors import Vectors

_ARCHITECTURES = {
    "Ernie": "ERNIE, a {} encoder that fuses a knowledge graph's entity vectors into its tokens",
    "Zen": "ZEN, a {} encoder that adds the states of n-grams to its tokens",
    "Bert": "a {} encoder",
}
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_SAMPLES = {
    "pair": ["Dylan sang", "He made music"],
    "typing": ["[[Bob Dylan]] sang"],
    "relation": ["[[Bob Dylan]] was born in [[Duluth]]"],
}
_IN_WORDKNIT = """\
import wordknit

exported = wordknit.load(folder)
exported.{call}
"""
_IN_TRANSFORMERS = """\

# Or, as a model of transformers:
import wordknit.encoder
{imports}
model = {loader}.from_pretrained(folder)
collator = wordknit.encoder.Collator.from_pretrained(folder)
model(**collator([{sample}])).{output}
"""
_CARD = """\
---
library_name: {library}
tags: [wordknit]
{base_field}---

# {title}

This is {architecture}, trained with wordknit. {origin}

```python
{code}```

`folder` is a local copy of this one. {knowledge}

## The text in it

{disclosure}

## Before you share it

Name the training data, its licence and the intended use here. The base model's licence applies too.
"""


def model_card(
    config: Mapping[str, Any],
    manifest: Mapping[str, Any],
    table: Vectors | None,
    disclosure: Disclosure,
    is_extracted: bool,
    is_onnx: bool,
) -> str:
    """It holds none of the user's own text, and no path."""
    kind = config.get("task")
    base = manifest.get("base", "") if kind else hub_base(manifest)
    family, stem = config["model_type"], "Bert"
    if family.startswith("wordknit-"):
        stem, family = family.partition("-")[2].title(), config.get("base_model_type", "bert")
    return _CARD.format(
        library="onnx" if is_onnx else "transformers",
        base_field=f"base_model: {base}\n" if base else "",
        title=f"A model for {KIND_NAMES[kind]}" if kind else "A text encoder",
        architecture=_ARCHITECTURES[stem].format(f"`{family}`"),
        origin=_tuning(config, manifest) if kind else _pretraining(manifest, base),
        code=_example(kind, stem, is_onnx),
        knowledge=_knowledge(table, is_extracted) if table else "",
        disclosure="\n".join(disclosure.sentences()),
    )


def _example(kind: str | None, stem: str, is_onnx: bool) -> str:
    texts = _SAMPLES.get(kind or "", ["Bob Dylan sang"])
    arguments = ", ".join(map(json.dumps, texts))
    call = f"predict(exported.tasks[0], {arguments})" if kind else f"encode({arguments}).sentence"
    in_transformers = _IN_TRANSFORMERS.format(
        imports="" if kind else "from transformers import AutoModel\n",
        loader=f"wordknit.encoder.Wordknit{stem}ForTask" if kind else "AutoModel",
        sample=json.dumps({"text": texts[0], "text2": texts[1]} if texts[1:] else texts[0]),
        output="logits" if kind else "last_hidden_state",
    )
    return _IN_WORDKNIT.format(call=call) + in_transformers * (not is_onnx)


def hub_base(encoder: Mapping[str, Any]) -> str:
    """Return the name of the base in an encoder's manifest, or "" where that is a path."""
    base: str = encoder["settings"]["base"]
    return base if _HUB_NAME.fullmatch(base) and not encoder.get("base_folder") else ""


def _pretraining(manifest: Mapping[str, Any], base: str) -> str:
    start = f" from `{base}`" if base else ""
    before_and_after = (manifest.get("held_out") or {}).values()
    losses = " to ".join(f"{figures['mlm']:.2f}" for figures in before_and_after)
    held_out = f" Its held-out masked-token loss went from {losses}." if losses else ""
    return f"It was pretrained for {manifest['settings']['steps']:,} steps{start}.{held_out}"


def _tuning(config: Mapping[str, Any], manifest: Mapping[str, Any]) -> str:
    figures = manifest["validation"]
    marks = " Mark its spans with `[[ ]]`." if config["task"] in MARKED_SPANS else ""
    return (
        f"Its {len(config['id2label']):,} labels are in `config.json`.{marks} Its "
        f"{figures['metric']} is {figures[figures['metric']]:.3f} on the {figures['examples']:,} "
        "validation examples. Those chose its epoch, so the figure is a little flattered."
    )


def _knowledge(table: Vectors, is_extracted: bool) -> str:
    origin = " The graph was extracted from the corpus, so its names are that text's words."
    features = " Their features give away many of the graph's triples."
    return (
        "Its subfolder `wordknit` holds the linker, with the graph's names, and the vectors of "
        f"{len(table):,} entities.{features * isinstance(table, FeatureTable)}"
        f"{origin * is_extracted}"
    )
