"""The section of each part and comparison. Only vectors are loaded; the rest is in manifests."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from wordknit import store
from wordknit.entities.model import IMPORTED, EntityModel, described
from wordknit.errors import ProjectError
from wordknit.progress import counted
from wordknit.project.folder import ProjectFolder
from wordknit.project.plan import has_earlier_graph
from wordknit.project.tasks import encoder_version
from wordknit.reporting.charts import axis_over, curve, epoch_curves
from wordknit.reporting.maps import by_count, by_count_and_sample, map_of
from wordknit.reporting.rendering import render
from wordknit.tasks.comparison.verdict import (
    baselines,
    caveats,
    describe_arm,
    describe_verdict,
    gain_rows,
)

_LISTED_RELATIONS = 12
_LISTED_LINKS = 10
_LISTED_LABELS = 20
_FUNCTION_WORDS = 150
_LOSS_TITLES = {"mlm": "Masked tokens", "nsp": "Next sentence", "entity": "Masked entities"}
_EARLIER = ", with earlier entity vectors"
_AUDIT_LISTS = ("frequent", "ambiguous", "left_out")


class Section(NamedTuple):
    title: str
    figure: str  # for the overview, where the caption explains it
    caption: str
    body: Markup
    made_from: str = ""


class Stretch(NamedTuple):
    """Part of an example sentence: plain text, or a mention to highlight."""

    text: str
    entity: str | None = None
    name: str | None = None
    is_focus: bool = False  # the words that the example is there to show, linked or not


def part_section(folder: ProjectFolder, part: str) -> Section:
    if part.startswith("tasks/"):
        return _task(folder, part, folder.manifest(part))
    makers = {"words": _words, "entities": _entities, "linker": _linker, "encoder": _encoder}
    return makers[part](folder, folder.manifest(part))


def comparison_section(folder: ProjectFolder, title: str, file: Path) -> Section:
    folder.check_stays_inside([file])
    result = store.read_versioned(file)
    gains, is_earlier = list(gain_rows(result)), result["inputs"] != _current_version(folder)
    body = render(
        "comparison.html",
        result=result,
        verdict=describe_verdict(result),
        describe_arm=describe_arm,
        baselines=baselines(result),
        gains=gains,
        axis=axis_over([0.0, *(row[end] for row in gains for end in ("low", "high"))]),
        caveats=caveats([result]),
        is_earlier=is_earlier,
    )
    caption = f"{result['gains']['plain']['gain']:+.3f} over the plain model".replace("-", "−")
    caption += ", with an earlier encoder" if is_earlier else ""
    return Section(title, result["verdict"].capitalize(), caption, body)


def _current_version(folder: ProjectFolder) -> dict[str, str] | None:
    try:
        return None if has_earlier_graph(folder, "encoder") else encoder_version(folder)
    except ProjectError:  # the encoder's section tells of that
        return None


def _words(folder: ProjectFolder, manifest: dict[str, Any]) -> Section:
    model = folder.words()
    # The very commonest words mean little, so the map names them last.
    labelling = {"first_named": min(len(model.vectors) // 50, _FUNCTION_WORDS)}
    body = render(
        "words.html",
        manifest=manifest,
        map=map_of(model.vectors, model.counts, by_count(model.counts)) | labelling,
        curves=epoch_curves(manifest),
    )
    uses = f"{counted(int(model.counts.sum()), 'occurrence')} of its words"
    made_from = _listed(manifest, *_corpus_sizes(manifest), uses)
    caption = f"vectors of dim {model.vectors.dim}"
    return Section("Words", f"{len(model.vectors):,}", caption, body, made_from)


def _entities(folder: ProjectFolder, manifest: dict[str, Any]) -> Section:
    model = folder.entities()
    table, validation, curves = model.vectors, model.validation, epoch_curves(manifest)
    degrees = np.bincount(model.triples[:, ::2].ravel(), minlength=len(table))
    if validation and validation.get("checks"):
        epochs, scores = zip(*validation["checks"], strict=True)
        curves.append(curve("MRR at each check", "epoch", scores, epochs))
    uses = np.bincount(model.triples[:, 1], minlength=len(model.relations))
    commonest = by_count(uses)[:_LISTED_RELATIONS].tolist() if len(model.triples) else []
    body = render(
        "entities.html",
        manifest=manifest,
        map=map_of(table, degrees, by_count_and_sample(degrees)),
        curves=curves,
        is_imported=model.settings["model"] == IMPORTED,
        validation=validation,
        in_a_line=described(validation) if validation else None,
        relations=[(model.relations.names[row], int(uses[row])) for row in commonest],
        relation_count=len(model.relations),
    )
    caption = f"vectors of dim {table.dim}"
    caption += f", MRR {validation['mrr']:.3f}" if validation else ""
    made_from = _listed(manifest, *_graph_sizes(model))
    return Section("Entities", f"{len(table):,}", caption, body, made_from)


def _linker(folder: ProjectFolder, manifest: dict[str, Any]) -> Section:
    audit, examples = manifest.get("audit"), manifest.get("examples") or {}

    def illustrated(name: str) -> list[dict[str, Any]]:
        entries = manifest["audit"][name][:_LISTED_LINKS]
        found = [examples.get(name, {}).get(entry["text"]) for entry in entries]
        return [
            entry | {"example": example and highlighted(example)}
            for entry, example in zip(entries, found, strict=True)
        ]

    body = render(
        "linker.html",
        manifest=manifest,
        audit=audit,
        sentences=list(map(highlighted, examples.get("sentences", []))),
        lists={name: illustrated(name) for name in _AUDIT_LISTS if audit},
        curves=epoch_curves(manifest),
    )
    made_from = _listed(manifest, *_linker_sizes(manifest), *_corpus_sizes(manifest))
    if not audit:
        return Section("Linker", "Ready", "with no audit", body, made_from)
    share = f"{audit['sentences_with_a_link']:.0%}"
    return Section("Linker", share, "of the sentences have a link", body, made_from)


def _encoder(folder: ProjectFolder, manifest: dict[str, Any]) -> Section:
    settings, losses = manifest["settings"], manifest["losses"]
    is_stale = has_earlier_graph(folder, "encoder")
    body = render(
        "encoder.html",
        manifest=manifest,
        is_stale=is_stale,
        titles=_LOSS_TITLES,
        curves=[
            curve(f"Loss: {title.lower()}", "step", losses[name])
            for name, title in _LOSS_TITLES.items()
            if losses.get(name)
        ],
    )
    caption = f"after {counted(settings['steps'], 'step')}" + _EARLIER * is_stale
    made_from = _listed(manifest, f"the base {settings['base']}", *_corpus_sizes(manifest))
    return Section("Encoder", settings["architecture"].upper(), caption, body, made_from)


def _task(folder: ProjectFolder, part: str, manifest: dict[str, Any]) -> Section:
    figures, is_stale = manifest["validation"], has_earlier_graph(folder, part)
    metric = "F1" if figures["metric"] == "f1" else "accuracy"
    labels = sorted(figures["labels"].items(), key=lambda label: -label[1]["support"])
    scores = [curve(f"Validation {metric}", "epoch", manifest["scores"])]
    body = render(
        "task.html",
        manifest=manifest,
        is_stale=is_stale,
        metric=metric,
        labels=labels[:_LISTED_LABELS],
        curves=epoch_curves(manifest) + scores,
    )
    caption = f"{metric} in validation" + _EARLIER * is_stale
    return Section(title_of(part), f"{figures[figures['metric']]:.3f}", caption, body)


def highlighted(example: Mapping[str, Any]) -> list[Stretch]:
    text, focus = example["text"], tuple(example.get("focus", ()))
    marks = {(start, end): (entity, name) for start, end, entity, name in example["mentions"]}
    if focus:
        marks.setdefault(focus, (None, None))
    before, after = ("…" * is_cut for is_cut in example.get("is_cut", (False, False)))
    stretches, at = [Stretch(before)], 0
    for (start, end), (entity, name) in sorted(marks.items()):
        marked = Stretch(text[start:end], entity, name, (start, end) == focus)
        stretches += [Stretch(text[at:start]), marked]
        at = end
    return [*stretches, Stretch(text[at:] + after)]


def title_of(part: str) -> str:
    kind, _, name = part.partition("/")
    return f"Task: {name}" if name else kind.title()


def _listed(manifest: Mapping[str, Any], *facts: str) -> str:
    remarks = ["the graph was extracted from the corpus"] if manifest.get("extracted") else []
    if updates := manifest.get("updates"):
        remarks.append(f"after {counted(len(updates), 'update')}")
    return " · ".join([*facts, *remarks])


def _corpus_sizes(manifest: Mapping[str, Any]) -> list[str]:
    if "documents" not in (sizes := manifest.get("sizes", {})):
        return []
    documents = counted(sizes["documents"], "document")
    text = f"{documents} ({counted(sizes['characters'], 'character')})"
    return [f"{text} in the last update" if manifest.get("updates") else text]


def _graph_sizes(model: EntityModel) -> list[str]:
    if model.settings["model"] == IMPORTED:
        return [f"{counted(len(model.vectors), 'vector')} from --entity-vectors"]
    return [
        *([counted(len(model.triples), "triple")] if len(model.triples) else []),
        counted(len(model.vectors), "entity", "entities"),
        counted(len(model.relations), "relation"),
    ]


def _linker_sizes(manifest: Mapping[str, Any]) -> list[str]:
    nouns = {
        "entities": ("entity's name", "entities' names"),
        "aliases": ("alias", "aliases"),
        "types": ("type", "types"),
        "descriptions": ("description", "descriptions"),
        "gold_documents": ("document with gold mentions", "documents with gold mentions"),
        "overrides": ("override", "overrides"),
    }
    sizes = manifest.get("sizes", {})
    return [counted(sizes[key], *noun) for key, noun in nouns.items() if sizes.get(key)]
