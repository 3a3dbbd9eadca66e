"""The stage that trains the entity vectors, or takes them from elsewhere."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

from wordknit import store
from wordknit.checkpoint import Resumable
from wordknit.entities.model import IMPORTED, EntityModel, save_entities, suggestions_for
from wordknit.entities.training.defaults import settings_for_graph
from wordknit.graph import Graph, graph_fingerprint, unordered_fingerprint
from wordknit.progress import counted, note, warn
from wordknit.project.plan import Wanted
from wordknit.settings.entities import EntitySettings
from wordknit.vectors import Vectors, vectors_fingerprint
from wordknit.workflows.inputs.reader import annotation_digests
from wordknit.workflows.stages.base import Save, Stage

_SECONDS_PER_TRIPLE = {"softmax": 2e-5, "margin": 3e-7}  # at dim 100
_MOST_TRIPLES_FOR_EXAMPLES = 2_000_000  # on 20 million, their rules take minutes and gigabytes


class EntityStage(Stage):
    part, budget_share = "entities", 3

    def lacks(self, parts: Collection[str]) -> str | None:
        return None if self.inputs.has_graph() else "needs --graph"

    def wanted(self) -> Wanted:
        inputs = self.inputs
        if inputs.has("entity-vectors"):
            need = inputs.need("entity-vectors", self._table_digests)
            return Wanted({"entity-vectors": need}, asked={}, seed=None)
        needs = {
            "graph": inputs.need("graph", lambda: inputs.graph.digests),
            "valid-triples": inputs.need("valid-triples", self._valid_digests),
        }
        if self.run.settings.entities.preset == "best":
            needs["descriptions"] = inputs.need("descriptions", self._description_digests)
        wanted = self._wanted(self.run.settings.entities, needs)
        return wanted._replace(hidden_changes=partial(_side_effects, wanted.asked))

    def prepare(self, earlier: Collection[str]) -> float:
        given, valid = self.inputs.graph, self.inputs.valid_triples
        if given.vectors:
            return 0
        sizes = len(given.graph), len(given.graph.entities)
        asked, threads = self.run.settings.entities, self.run.runtime.threads
        blending = _seconds_for_blend(*sizes, valid) / threads if asked.preset == "best" else 0
        return seconds_for_entities(asked, *sizes, threads) + blending

    def train(self, resumable: Resumable, save: Save) -> None:
        run, given, asked = self.run, self.inputs.graph, self.run.settings.entities
        if given.vectors:
            model = _imported(given.vectors, asked)
        else:
            from wordknit.entities.training.pipeline import fit_entity_model

            graph, valid = given.graph, self.inputs.valid_triples
            model = fit_entity_model(graph, valid, asked, None, run.seed, run.runtime, resumable)
        facts = facts_of(model) | ({"extracted": True} if given.is_extracted else {})
        save(partial(save_entities, model), facts | {"lineage": facts["table"]})

    def _table_digests(self) -> list[str]:
        table = self.inputs.graph.vectors
        return [imported_digest(table)] if table else []

    def _description_digests(self) -> list[str]:
        return annotation_digests(self.inputs.graph.graph, "descriptions")

    def _valid_digests(self) -> list[str]:
        valid = self.inputs.valid_triples
        return [unordered_fingerprint(valid), graph_fingerprint(valid)] if valid else []


def imported_digest(table: Vectors) -> str:
    return store.fingerprint([vectors_fingerprint(table)], table.names)


def facts_of(model: EntityModel) -> dict[str, Any]:
    facts = {"settings": model.settings, "losses": model.losses, "validation": model.validation}
    return facts | {"table": vectors_fingerprint(model.vectors), "suggestions": _examples(model)}


def _examples(model: EntityModel) -> list[dict[str, Any]]:
    """Return a few suggestions for the report, from a quick search of the commonest relations."""
    if len(model.triples) > _MOST_TRIPLES_FOR_EXAMPLES:
        return []
    commonest = np.argsort(-np.bincount(model.triples[:, 1]), kind="stable")[:3].tolist()
    found = commonest and suggestions_for(model, commonest, top=10, types={}, effort=0.1)
    return [suggestion._asdict() for suggestion in found]


def seconds_for_entities(asked: EntitySettings, triples: int, entities: int, threads: int) -> float:
    settings = settings_for_graph(asked, triples, entities, has_valid_triples=False)
    each = _SECONDS_PER_TRIPLE[settings.loss] * settings.dim / 100
    return triples * settings.epochs * each / threads


def _seconds_for_blend(triples: int, entities: int, valid: Graph | None) -> float:
    """Each held-out triple is two queries, to fit the blend and again to judge and calibrate it."""
    held_out = min(len(valid), 10_000) if valid else min(triples // 20, 2_000)
    return 5 * held_out * (1e-3 + 6e-8 * entities + 1e-8 * triples)


def _side_effects(asked: Mapping[str, Any], saved: Mapping[str, Any]) -> list[str]:
    """Setting `margin` or `epochs` has an effect, even with the value that it had."""
    reasons, used = [], saved["settings"]
    if "margin" in asked and "loss" not in asked and used["loss"] != "margin":
        reasons.append(f"entities.loss was {used['loss']}, and entities.margin chooses margin")
    has_stopped = len(saved["losses"]) != used["epochs"]
    is_now_fixed = "epochs" in asked and "epochs" not in saved["asked"]
    if is_now_fixed and has_stopped and "valid-triples" not in saved["inputs"]:
        reasons.append("it stopped early, and entities.epochs now asks for all")
    return reasons


def _imported(table: Vectors, asked: EntitySettings) -> EntityModel:
    if unused := list(asked.given()):
        warn(f"entities.{unused[0]} has no effect with --entity-vectors.")
    note(f"entities: {counted(len(table), 'vector')} of dim {table.dim} taken as they are")
    settings = {"model": IMPORTED, "loss": None, "epochs": 0, "dim": table.dim}
    return EntityModel(table, Vectors([], np.empty((0, table.dim))), settings, losses=[])
