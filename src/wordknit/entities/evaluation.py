"""Link prediction: figures from ranks, overall and by relation, beside a popularity baseline."""

from collections import Counter
from typing import Any

import numpy as np

from wordknit.entities.model import EntityModel
from wordknit.entities.naming import in_model_ids
from wordknit.entities.ranking import Exam, Ranks
from wordknit.entities.scoring import scorer_of
from wordknit.entities.splitting import numbered_for_ranking
from wordknit.entities.triples import (
    NO_TRIPLES,
    UNSEEN,
    Triples,
    grouped_by_relation,
    is_among,
    is_seen,
    renumbered,
)
from wordknit.errors import InputError
from wordknit.graph import Graph
from wordknit.progress import warn
from wordknit.runtime.context import ONE_THREAD, Runtime
from wordknit.runtime.devices import reporting_a_full_gpu
from wordknit.runtime.sorting import distinct

SHAPES = ("1-1", "1-N", "N-1", "N-N")

_MANY = 1.5  # per entity, on average


@reporting_a_full_gpu()
def evaluate(
    model: EntityModel, test: Graph, known: Graph | None, threads: int | None, device: str
) -> dict[str, Any]:
    keys = model.vectors.keys, model.relations.keys
    tables = model.vectors, model.relations
    triples = numbered_for_ranking(in_model_ids(test, *tables), *keys, "test")
    others = renumbered(in_model_ids(known, *tables), *keys) if known else NO_TRIPLES
    runtime = Runtime.checked(threads, device)
    clean = without_trained(model, triples, "test")
    # Those left out are still true, so they are no rivals.
    report = ranking_report(model, clean, np.vstack([others, triples]), runtime)
    return report | {"in_training": len(triples) - len(clean)}


def without_trained(model: EntityModel, triples: Triples, purpose: str) -> Triples:
    """Leave out the triples that the model may remember, those of an earlier graph too."""
    is_trained = is_among(triples, model.triples) | is_among(triples, model.retired_triples)
    clean, repeats = triples[~is_trained], int(is_trained.sum())
    if not is_seen(clean).any():
        rest = ", and the others have an id that the graph lacks" if len(clean) else ""
        raise InputError(
            f"The vectors were trained on {repeats:,} of the {len(triples):,} {purpose} triples"
            f"{rest}, so ranking them would only measure memory.\n"
            "Give other triples, or take these out of the graph and train again without --update."
        )
    if repeats:
        warn(
            f"leaving out {repeats:,} of the {len(triples):,} {purpose} triples, "
            "which the vectors were trained on."
        )
    return clean


def ranking_report(
    model: EntityModel,
    triples: Triples,
    known: Triples = NO_TRIPLES,
    runtime: Runtime = ONE_THREAD,
) -> dict[str, Any]:
    """Rank all the triples, which are in the model's numbers, whether trained on or not."""
    scorer, relations = scorer_of(model), model.relations
    exam = Exam(triples, [model.triples, model.valid_triples, known], scorer.sizes)
    ranks = exam.ranks(scorer, runtime)
    shapes = relation_shapes(model.triples, len(relations))
    places = np.flatnonzero(triples[:, 1] != UNSEEN)
    groups = grouped_by_relation(triples[places], len(relations))
    tested = [row for row, _ in Counter(triples[places, 1].tolist()).most_common()]
    return headline(exam, ranks, model.triples) | {
        "ties": "mean rank",
        "relations": {
            relations.keys[row]: {"name": relations.names[row], "shape": shapes[row]}
            | _by_side(ranks[:, places[groups[row]]], exam.sizes.entities)
            for row in tested
        },
    }


def figures(ranks: Ranks, entities: int) -> dict[str, float]:
    """A miss adds nothing to the MRR and the hits, and takes the last place in the mean rank."""
    return {
        "mrr": float(np.mean(1 / ranks)),
        "mean_rank": float(np.minimum(ranks, entities).mean()),
        **{f"hits@{top}": float(np.mean(ranks <= top)) for top in (1, 3, 10)},
    }


def headline(exam: Exam, ranks: Ranks, training: Triples) -> dict[str, Any]:
    entities, count = exam.sizes.entities, len(exam.triples)
    seen = exam.triples[is_seen(exam.triples)]
    return _by_side(ranks, entities) | {
        # A triple's two ranks go together, so the triples are the sample.
        "mrr_error": float((1 / ranks).mean(0).std(ddof=1) / count**0.5) if count > 1 else None,
        "queries": 2 * count,
        "unseen": count - len(seen),
        "reversed_in_training": int(is_among(seen[:, ::-2], training[:, ::2]).sum()),
        "popularity": figures(exam.popularity_ranks(training), entities),
        "shapes": _by_shape(exam, ranks, relation_shapes(training, exam.sizes.relations)),
    }


def _by_side(ranks: Ranks, entities: int) -> dict[str, Any]:
    sides = {"tails": figures(ranks[0], entities), "heads": figures(ranks[1], entities)}
    return figures(ranks, entities) | {"triples": ranks.shape[1]} | sides


def _by_shape(exam: Exam, ranks: Ranks, shapes: list[str]) -> dict[str, Any]:
    places = np.flatnonzero(exam.triples[:, 1] != UNSEEN)
    shape_of = np.array(shapes)[exam.triples[places, 1]]
    return {
        shape: _by_side(ranks[:, places[shape_of == shape]], exam.sizes.entities)
        for shape in SHAPES
        if shape in shape_of
    }


def relation_shapes(triples: Triples, relations: int) -> list[str]:
    """Name each relation's shape: "1-N" has one head for a tail, and many tails for a head."""

    def side(other_end: int) -> list[str]:
        pairs = distinct(triples[:, other_end].astype(np.int64) * relations + triples[:, 1])
        others = np.bincount(pairs % relations, minlength=relations)
        means = np.bincount(triples[:, 1], minlength=relations) / np.maximum(others, 1)
        return ["N" if mean >= _MANY else "1" for mean in means]

    return [f"{heads}-{tails}" for heads, tails in zip(side(2), side(0), strict=True)]
