"""What the page says of each part. Only the vectors are loaded; the rest is in the manifests."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from wordknit.entities.model import IMPORTED, EntityModel, described
from wordknit.progress import counted
from wordknit.project.folder import ProjectFolder
from wordknit.project.plan import has_earlier_graph
from wordknit.report.charts import curve, epoch_curves
from wordknit.report.highlighting import highlighted
from wordknit.report.maps import by_count, by_count_and_chance, map_of
from wordknit.report.rendering import render

_LISTED_RELATIONS = 12
_LISTED_LINKS = 10
_LISTED_LABELS = 20
_FUNCTION_WORDS = 150
_LOSS_TITLES = {"mlm": "Masked tokens", "nsp": "Next sentence", "entity": "Masked entities"}
_EARLIER = ", with earlier entity vectors"
_AUDIT_LISTS = ("frequent", "likely_false", "ambiguous", "left_out")


class Section(NamedTuple):
    title: str
    figure: str  # for the overview, where the caption explains it
    caption: str
    body: Markup
    made_from: str = ""


class Parts:
    """Makes the section of each part of a project."""

    def __init__(self, folder: ProjectFolder) -> None:
        self._folder = folder

    def section(self, part: str) -> Section:
        if part.startswith("tasks/"):
            return self._task(part, self._folder.manifest(part))
        makers: dict[str, Callable[[dict[str, Any]], Section]] = {
            "words": self._words,
            "entities": self._entities,
            "linker": self._linker,
            "encoder": self._encoder,
        }
        return makers[part](self._folder.manifest(part))

    def _words(self, manifest: dict[str, Any]) -> Section:
        model = self._folder.words()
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

    def _entities(self, manifest: dict[str, Any]) -> Section:
        model = self._folder.entities()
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
            map=map_of(table, degrees, by_count_and_chance(degrees)),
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

    def _linker(self, manifest: dict[str, Any]) -> Section:
        audit, examples = manifest.get("audit"), manifest.get("examples") or {}

        def illustrated(name: str, entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
            found = [examples.get(name, {}).get(entry["text"]) for entry in entries]
            return [
                entry | {"example": example and highlighted(example)}
                for entry, example in zip(entries, found, strict=True)
            ]

        names = _AUDIT_LISTS if audit else ()
        body = render(
            "linker.html",
            manifest=manifest,
            audit=audit,
            sentences=list(map(highlighted, examples.get("sentences", []))),
            lists={own: illustrated(own, manifest["audit"][own][:_LISTED_LINKS]) for own in names},
            curves=epoch_curves(manifest),
        )
        made_from = _listed(manifest, *_linker_sizes(manifest), *_corpus_sizes(manifest))
        if not audit:
            return Section("Linker", "Ready", "with no audit", body, made_from)
        share = f"{audit['sentences_with_a_link']:.0%}"
        return Section("Linker", share, "of the sentences have a link", body, made_from)

    def _encoder(self, manifest: dict[str, Any]) -> Section:
        settings, losses = manifest["settings"], manifest["losses"]
        is_stale = has_earlier_graph(self._folder, "encoder")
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

    def _task(self, part: str, manifest: dict[str, Any]) -> Section:
        figures, is_stale = manifest["validation"], has_earlier_graph(self._folder, part)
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
        "gold_documents": ("document with gold mentions", "documents with gold mentions"),
        "overrides": ("override", "overrides"),
    }
    sizes = manifest.get("sizes", {})
    return [counted(sizes[key], *noun) for key, noun in nouns.items() if sizes.get(key)]
