"""The section of each part and comparison. Only vectors are loaded; the rest is in manifests."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from wordknit import store
from wordknit.entities.model import IMPORTED, EntityModel, described
from wordknit.errors import ProjectError
from wordknit.examples import KIND_NAMES
from wordknit.progress import counted
from wordknit.project.folder import ProjectFolder
from wordknit.project.model_card import hub_base
from wordknit.project.plan import has_earlier_graph
from wordknit.project.state import task_part
from wordknit.project.tasks import encoder_version
from wordknit.reporting.charts import axis_over, curve, epoch_curves
from wordknit.reporting.entries import (
    by_count,
    by_count_and_sample,
    distinct,
    entity_entries,
    word_entries,
)
from wordknit.reporting.inputs import corpus_sizes, graph_sizes, linker_sizes, made_from, some_of
from wordknit.reporting.maps import map_of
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
_LABELS_OF_A_COMPARISON = 3
_FUNCTION_WORDS = 150
_WORDS_EFFORT = 0.25  # most words are rare, and their neighbours tell little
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
    task = _task_trained_on(folder, result.get("train"))
    if subject := task or some_of(result.get("example_files", {}).get("test", []), 1):
        title = f"{title}: {subject}"
    body = render(
        "comparison.html",
        result=result,
        kind=KIND_NAMES[result["kind"]],
        task=task,
        files=_example_files(result),
        some_labels=some_of(result.get("labels", []), _LABELS_OF_A_COMPARISON),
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


def untested_section(folder: ProjectFolder) -> Section | None:
    """Return what stands in for the comparisons of an encoder that reads the graph."""
    if "entities" not in (_current_version(folder) or {}):
        return None
    return Section("Comparison", "Untested", "whether the graph helps", render("untested.html"))


def _task_trained_on(folder: ProjectFolder, digest: str | None) -> str | None:
    for name in folder.state.tasks:
        with suppress(ProjectError):  # the task's section tells of that
            if folder.manifest(task_part(name))["inputs"]["train"] == digest:
                return name
    return None


def _current_version(folder: ProjectFolder) -> dict[str, str] | None:
    try:
        return None if has_earlier_graph(folder, "encoder") else encoder_version(folder)
    except ProjectError:  # the encoder's section tells of that
        return None


def _words(folder: ProjectFolder, manifest: dict[str, Any]) -> Section:
    model = folder.words()
    table, counts = model.vectors, model.counts
    # The very commonest words mean little, so the map names them last.
    labelling = {"first_named": min(len(table) // 50, _FUNCTION_WORDS)}
    body = render(
        "words.html",
        manifest=manifest,
        map=map_of(table.matrix, by_count(counts), word_entries(table, counts), _WORDS_EFFORT)
        | labelling,
        curves=epoch_curves(manifest),
    )
    uses = f"{counted(int(counts.sum()), 'occurrence')} of its words"
    inputs = made_from(folder, "words", *corpus_sizes(manifest), uses)
    return Section("Words", f"{len(table):,}", f"vectors of {table.dim} numbers", body, inputs)


def _entities(folder: ProjectFolder, manifest: dict[str, Any]) -> Section:
    model = folder.entities()
    table, validation, curves = model.vectors, model.validation, epoch_curves(manifest)
    if validation and validation.get("checks"):
        epochs, scores = zip(*validation["checks"], strict=True)
        curves.append(curve("MRR at each check", "epoch", scores, epochs))
    uses = np.bincount(model.triples[:, 1], minlength=len(model.relations))
    commonest = by_count(uses)[:_LISTED_RELATIONS].tolist() if len(model.triples) else []
    body = render(
        "entities.html",
        manifest=manifest,
        map=_entity_map(folder, model, manifest.get("suggestions", [])),
        curves=curves,
        is_imported=model.settings["model"] == IMPORTED,
        validation=validation,
        in_a_line=described(validation) if validation else None,
        relations=[(model.relations.names[row], int(uses[row])) for row in commonest],
        relation_count=len(model.relations),
    )
    caption = f"vectors of {table.dim} numbers"
    caption += f", MRR {validation['mrr']:.3f}" if validation else ", untested"
    inputs = made_from(folder, "entities", *graph_sizes(model))
    return Section("Entities", f"{len(table):,}", caption, body, inputs)


def _entity_map(
    folder: ProjectFolder, model: EntityModel, suggestions: Iterable[Mapping[str, Any]]
) -> dict[str, Any]:
    """Whatever a large graph leaves out, the map has the entities that the page names."""
    linker, named = None, [fact[end] for fact in suggestions for end in ("head", "tail")]
    with suppress(ProjectError):  # there is no linker, or its section tells what is wrong
        named += _entities_in(folder.manifest("linker"))
        linker = folder.linker()
    table, (heads, tails) = model.vectors, model.triples[:, ::2].T
    degrees = np.bincount(np.append(heads, tails[tails != heads]), minlength=len(table))
    first = np.array([table.row(key) for key in named if key in table], np.intp)
    wanted = distinct(first, by_count_and_sample(degrees))
    return map_of(table.matrix, wanted, entity_entries(table, degrees, linker))


def _entities_in(manifest: Mapping[str, Any]) -> Iterator[str]:
    """Yield those of the linker's audit and of its example sentences."""
    audit, examples = manifest.get("audit") or {}, manifest.get("examples") or {}
    sentences = list(examples.get("sentences", []))
    for name in _AUDIT_LISTS:
        sentences += examples.get(name, {}).values()
        for entry in audit.get(name, [])[:_LISTED_LINKS]:
            yield from (link["entity"] for link in entry.get("entities", [entry]))
    yield from (entity for sentence in sentences for _, _, entity, _ in sentence["mentions"])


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
    inputs = made_from(folder, "linker", *linker_sizes(manifest), *corpus_sizes(manifest))
    if not audit:
        return Section("Linker", "Ready", "with no audit", body, inputs)
    share = f"{audit['sentences_with_a_link']:.0%}"
    return Section("Linker", share, "of the sentences have a link", body, inputs)


def _encoder(folder: ProjectFolder, manifest: dict[str, Any]) -> Section:
    # A report is passed around, and a base's path would tell of this machine and its user.
    base = hub_base(manifest) or Path(manifest["settings"]["base"]).name
    manifest = manifest | {"settings": manifest["settings"] | {"base": base}}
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
    steps = f"after {counted(settings['steps'], 'step')} of" if settings["steps"] else "without"
    caption = f"{steps} pretraining" + _EARLIER * is_stale
    inputs = made_from(folder, "encoder", f"the base {base}", *corpus_sizes(manifest))
    return Section("Encoder", settings["architecture"].upper(), caption, body, inputs)


def _task(folder: ProjectFolder, part: str, manifest: dict[str, Any]) -> Section:
    figures, is_stale = manifest["validation"], has_earlier_graph(folder, part)
    metric = "F1" if figures["metric"] == "f1" else "accuracy"
    labels = sorted(figures["labels"].items(), key=lambda label: -label[1]["support"])
    scores = [curve(f"Validation {metric}", "epoch", manifest["scores"])]
    body = render(
        "task.html",
        manifest=manifest,
        is_stale=is_stale,
        kind=KIND_NAMES[figures["kind"]],
        metric=metric,
        labels=labels[:_LISTED_LABELS],
        curves=epoch_curves(manifest) + scores,
    )
    caption = f"{metric} in validation" + _EARLIER * is_stale
    score, inputs = figures[figures["metric"]], _example_files(manifest)
    return Section(title_of(part), f"{score:.3f}", caption, body, inputs)


def _example_files(record: Mapping[str, Any]) -> str:
    files = record.get("example_files", {})
    return " · ".join(f"--{flag} {some_of(names)}" for flag, names in files.items())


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
