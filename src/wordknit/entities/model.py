"""Trained entity and relation vectors, what they can be asked, and their saved form."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.entities.features.knowledge import Neighbourhoods
from wordknit.entities.labels import Labels, in_model_ids
from wordknit.entities.triples import NO_TRIPLES, Triples, renumbered
from wordknit.errors import ProjectError
from wordknit.formats.files import PathLike
from wordknit.formats.readers.choices import columns_by_input
from wordknit.formats.readers.graphs import as_graph
from wordknit.formats.saved import load_folder, save_folder
from wordknit.formats.tables.memory import Rows
from wordknit.graph import Graph
from wordknit.nearest import Matrix
from wordknit.progress import counted
from wordknit.results.scores import RankingScores
from wordknit.runtime.context import ONE_THREAD, Runtime
from wordknit.runtime.devices import Device, reporting_a_full_gpu
from wordknit.vectors import Vectors, checked_top, load_vectors, save_vectors

if TYPE_CHECKING:
    from wordknit.entities.models.base import Scorer
    from wordknit.entities.prediction.blend import Blend
    from wordknit.entities.prediction.completion import Completions
    from wordknit.entities.prediction.predictor import LinkPredictor
    from wordknit.entities.prediction.suggestion import Suggestions, TypesById

IMPORTED = "imported"  # in place of a model's name

_LEAKED_SHARE_TO_REPORT = 0.1


@dataclass(frozen=True, eq=False)
class EntityModel:
    vectors: Vectors  # by entity id
    relations: Vectors
    settings: dict[str, Any]  # with the values chosen for this graph filled in
    losses: list[float] = field(repr=False)  # per epoch, the mean for a query
    validation: dict[str, Any] | None = field(default=None, repr=False)
    #: Reciprocal relations, if they were learned: the vectors that lead from a tail to its head.
    inverse_relations: Matrix | None = field(default=None, repr=False)
    triples: Triples = field(default_factory=NO_TRIPLES.copy, repr=False)  # trained on
    valid_triples: Triples = field(default_factory=NO_TRIPLES.copy, repr=False)  # true, unseen
    #: Trained on, and taken out of the graph since.
    retired_triples: Triples = field(default_factory=NO_TRIPLES.copy, repr=False)
    #: For an update: Adagrad's mean sum of each entity, then relation, then inverse.
    squares: NDArray[np.float32] | None = field(default=None, repr=False)
    asked: dict[str, Any] = field(default_factory=dict, repr=False)  # as the user set them
    blend: "Blend | None" = field(default=None, repr=False)  # under the preset `best`
    #: From scores to probabilities. It takes held-out triples, and format 1 has none.
    calibration: NDArray[np.float64] | None = field(default=None, repr=False)

    def complete(
        self,
        head: str | None,
        relation: str | None,
        tail: str | None,
        *,
        top: int = 10,
        new: bool = False,
    ) -> "Completions":
        """Return the likeliest values for the one that is "?" or None. Others are ids or names.

        Without a gap, the tail is the only value. `new` leaves out the triples that are known.
        """
        from wordknit.entities.prediction.completion import complete

        labels, given = (self.entity_labels, self.relation_labels), (head, relation, tail)
        return complete(self.predictor, labels, self.triples, self.valid_triples, given, top, new)

    def suggest(
        self,
        relation: str | None = None,
        *,
        top: int = 20,
        types: "TypesById | None" = None,
    ) -> "Suggestions":
        """Return the likeliest facts that the graph lacks, of one relation or of all.

        With the entities' `types`, a relation joins only types that it joins already.
        """
        from wordknit.entities.prediction.completion import RELATION, row_of

        check_has_relations(self)
        relations = list(range(len(self.relations)))
        if relation is not None:
            relations = [row_of(self.relation_labels, RELATION, relation, self.triples)]
        return suggestions_for(self, relations, checked_top(top), types or {})

    def evaluate(
        self,
        *,
        triples: Graph | Rows,
        known: Graph | Rows | None = None,
        threads: int | None = None,
        device: Device = "auto",
        encoding: str = "utf-8",
        columns: Mapping[str, str] | None = None,
    ) -> RankingScores:
        """Rank the head and the tail of each triple that was not trained on.

        Those trained on and those `known` are filtered out of the ranking.
        """
        from wordknit.entities.evaluation.splits import numbered_for_ranking, without_trained

        check_has_relations(self)
        is_empty = isinstance(known, list | tuple) and not known
        own = columns_by_input(columns, {"triples": triples, "known": known}, encoding)
        true = None if known is None or is_empty else as_graph(known, encoding, own["known"])
        tables, keys = (self.vectors, self.relations), (self.vectors.keys, self.relations.keys)
        graph = in_model_ids(as_graph(triples, encoding, own["triples"]), *tables)
        test = numbered_for_ranking(graph, *keys, "test")
        others = renumbered(in_model_ids(true, *tables), *keys) if true else NO_TRIPLES
        runtime = Runtime.checked(threads, device)
        clean = without_trained(test, self.triples, self.retired_triples, "test")
        # Those left out are still true, so they are filtered too.
        report = ranking_report(self, clean, np.vstack([others, test]), runtime)
        return RankingScores(report, in_training=len(test) - len(clean))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a folder that `EntityModel.load` reads. It holds the graph too."""
        facts = {
            name: getattr(self, name) for name in ("settings", "losses", "validation", "asked")
        }
        save_folder(path, "EntityModel", facts, partial(save_entities, self), overwrite)

    @staticmethod
    def load(path: PathLike) -> "EntityModel":
        return load_folder(path, "EntityModel", load_entities)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the predictor, whose caches cannot be pickled."""
        return {name: value for name, value in vars(self).items() if name != "predictor"}

    def with_texts_of(self, graph: Graph) -> Self:
        """Bring the blend up to date with the model's names and the graph's descriptions."""
        if not self.blend:
            return self
        return replace(self, blend=self.blend.with_texts(self.vectors, graph.descriptions))

    @cached_property
    def predictor(self) -> "LinkPredictor":
        from wordknit.entities.prediction.predictor import LinkPredictor

        check_has_relations(self)
        tables = self.vectors, self.relations
        return LinkPredictor(scorer_of(self), tables, self.triples, self.blend, self.calibration)

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        return Neighbourhoods.of(self.triples, len(self.vectors))

    @cached_property
    def entity_labels(self) -> Labels:
        return Labels(self.vectors)

    @cached_property
    def relation_labels(self) -> Labels:
        return Labels(self.relations)


def scorer_of(model: EntityModel) -> "Scorer":
    from wordknit.entities.models import make_interaction
    from wordknit.entities.models.base import Scorer

    entities, relations = model.vectors, model.relations
    interaction = make_interaction(model.settings["model"], entities.dim, model.settings["norm"])
    return Scorer.of(interaction, entities.matrix, relations.matrix, model.inverse_relations)


def suggestions_for(
    model: EntityModel, relations: list[int], top: int, types: "TypesById", effort: float = 1
) -> "Suggestions":
    """A retired triple is passed over too: it was taken out on purpose."""
    from wordknit.entities.prediction.suggestion import suggest

    passed_over = np.vstack([model.valid_triples, model.retired_triples])
    return suggest(model.predictor, relations, top, passed_over, types, effort)


@reporting_a_full_gpu()
def ranking_report(
    model: EntityModel, triples: Triples, known: Triples = NO_TRIPLES, runtime: Runtime = ONE_THREAD
) -> dict[str, Any]:
    """Rank all the triples, which are in the model's numbers, whether trained on or not."""
    from wordknit.entities.evaluation.evaluator import RankBasedEvaluator
    from wordknit.entities.evaluation.metrics import (
        metrics_by_relation,
        overall_metrics,
        rank_metrics,
    )

    scorer, training = scorer_of(model), model.triples
    evaluator = RankBasedEvaluator(triples, [training, model.valid_triples, known], scorer.sizes)
    ranks, of_blend = evaluator.ranks(scorer, runtime), {}
    if model.blend:
        of_blend = {
            "signals": model.blend.signals,
            "embedding": rank_metrics(ranks, len(model.vectors)),
        }
        ranks = model.predictor.ranks(evaluator, model.valid_triples, runtime.threads)
    relations = metrics_by_relation(evaluator, ranks, training, model.relations)
    overall = overall_metrics(evaluator, ranks, training)
    return overall | of_blend | {"ties": "mean rank", "relations": relations}


def validation_report(model: EntityModel, triples: Triples, runtime: Runtime) -> dict[str, Any]:
    report = ranking_report(model, triples, runtime=runtime)
    del report["ties"], report["relations"]  # which only `evaluate` reports
    return report


def check_has_relations(model: EntityModel) -> None:
    if model.settings["model"] == IMPORTED:
        raise ProjectError(
            "These entity vectors came from --entity-vectors, without relations or a way to score "
            "triples.\nTo complete, evaluate or update them, train on --graph with "
            "--forget entity-vectors."
        )


def described(figures: Mapping[str, Any]) -> str:
    """Put a model's `validation` into a line."""
    error = "" if figures["mrr_error"] is None else f" ± {figures['mrr_error']:.3f}"
    kind = "held-out triple" if figures["source"] == "held out" else "validation triple"
    unseen = f" ({figures['unseen']:,} with an unseen id, as misses)" if figures["unseen"] else ""
    line = (
        f"MRR {figures['mrr']:.3f}{error} on {counted(figures['triples'], kind)}{unseen}; "
        f"popularity alone gets {figures['popularity']['mrr']:.3f}"
    )
    if embedding := figures.get("embedding"):
        line += f", and the embedding alone {embedding['mrr']:.3f}"
    if (share := figures["reversed_in_training"] / figures["triples"]) >= _LEAKED_SHARE_TO_REPORT:
        line += f"; {share:.0%} have their reversed pair in training, which may give them away"
    return f"before the update, {line}" if figures.get("is_earlier") else line


def save_entities(model: EntityModel, folder: Path) -> None:
    save_vectors(model.vectors, folder, "entities")
    save_vectors(model.relations, folder, "relations")
    model.neighbourhoods.save(folder)
    for name in _array_names(
        model.settings, len(model.retired_triples) > 0, model.calibration is not None
    ):
        store.write_array(folder / f"{name}.npy", getattr(model, name))
    if model.blend:
        model.blend.save(folder)


def load_entities(folder: Path, manifest: dict[str, Any]) -> EntityModel:
    optional = ((folder / f"{name}.npy").exists() for name in ("retired_triples", "calibration"))
    names, blend = _array_names(manifest["settings"], *optional), None
    if manifest["settings"].get("preset") == "best":
        from wordknit.entities.prediction.blend import Blend

        blend = Blend.load(folder)
    model = EntityModel(
        load_vectors(folder, "entities"),
        load_vectors(folder, "relations"),
        manifest["settings"],
        manifest["losses"],
        manifest.get("validation"),
        asked=store.asked_so_far(manifest),
        blend=blend,
        **{name: store.read_array(folder / f"{name}.npy") for name in names},
    )
    if neighbourhoods := Neighbourhoods.load(folder):
        vars(model)["neighbourhoods"] = neighbourhoods  # as the cached property would
    return model


def _array_names(settings: Mapping[str, Any], has_retired: bool, is_calibrated: bool) -> list[str]:
    of_softmax = ["inverse_relations", "squares"] if settings["loss"] == "softmax" else []
    optional = ["retired_triples"] * has_retired + ["calibration"] * is_calibrated
    return ["triples", "valid_triples", *of_softmax, *optional]
