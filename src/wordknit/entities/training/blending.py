"""Fitting the blend of `entities.preset=best`, on triples that none of its signals has seen."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from wordknit.entities.prediction.blend import Blend
from wordknit.entities.prediction.predictor import LinkPredictor
from wordknit.entities.prediction.ranker import Examples, Ranker
from wordknit.entities.prediction.signals import RULED_OUT
from wordknit.entities.prediction.texts import TextSpace, text_spaces
from wordknit.entities.rules.adjacency import Adjacency
from wordknit.entities.training.milestone import Milestone
from wordknit.entities.triples import Triples, with_inverses
from wordknit.progress import Bar, counted, note, warn
from wordknit.runtime.budget import allowance, share_of_the_rest, within
from wordknit.runtime.threads import deferred_interrupt, work_in_threads

_BUDGET_SHARE = 0.3  # of what is left; judging and calibrating the blend take as long again
_LEAST_PRIOR = -70  # keeps slow subnormal numbers out


def fit_blend(
    predictor: LinkPredictor,
    descriptions: Mapping[str, str],
    held_out: Triples,
    true: Triples,
    seed: int,
    threads: int,
    milestone: Milestone,
) -> Blend:
    """The `true` triples, which include those `held_out`, do not count as wrong answers."""
    blend = Blend(None, text_spaces(predictor.entities, descriptions), descriptions)
    note(f"entities: blending {', '.join(blend.signals)} on {counted(len(held_out), 'triple')}")
    if milestone.work.keys() == set(Ranker._fields):
        return replace(blend, ranker=Ranker(**milestone.work))
    queries, examples = with_inverses(held_out, len(predictor.relations)), None
    if batches := [queries[indices] for indices in predictor.batches(queries)]:
        true_answers = Adjacency.of(true, predictor.scorer.sizes)
        make = partial(_examples, predictor, blend.texts, true_answers)
        with within(share_of_the_rest(_BUDGET_SHARE)):
            examples = _all_examples(make, batches, threads, milestone)
    if examples is None:
        lack = "--budget leaves no time" if batches else "there is no held-out triple"
        warn(f"{lack} to fit the blend, so its signals only vote.")
        return blend
    ranker = Ranker.fit(examples, seed, threads)
    milestone.save(ranker._asdict())
    return replace(blend, ranker=ranker)


def _all_examples(
    make: Callable[[Triples], Examples], batches: list[Triples], threads: int, milestone: Milestone
) -> Examples | None:
    """Return None if the budget runs out. At a pause, the batches that are done are the first."""
    *firsts, total = np.cumsum([0, *map(len, batches)]).tolist()
    parts = {0: Examples(**milestone.work)} if milestone.work else {}  # by their first query

    def done() -> int:
        return sum(len(part.answers) for part in list(parts.values()))

    def work(at: int) -> None:
        parts[firsts[at]] = make(batches[at])

    def go_on() -> bool:
        bar.reach(done())
        return not (pressed() or milestone.is_due() or allowance().seconds_left() <= 0)

    with Bar("entities", "queries", total, done()) as bar, deferred_interrupt() as pressed:
        while done() < total and not pressed() and not allowance().has_run_out():
            work_in_threads(work, iter(range(firsts.index(done()), len(batches))), threads, go_on)
            in_order = (parts[first] for first in sorted(parts))
            parts = {0: Examples(*map(np.concatenate, zip(*in_order, strict=True)))}
            milestone.save(parts[0]._asdict())
        bar.reach(done())
    return parts[0] if done() == total else None


def _examples(
    predictor: LinkPredictor, texts: Mapping[str, TextSpace], true: Adjacency, queries: Triples
) -> Examples:
    sources, relation, answers = queries[:, 0].copy(), int(queries[0, 1]), queries[:, 2]
    priors, candidates, features = predictor.shortlists(relation, sources, texts)
    for row, source, answer in zip(priors, sources, answers, strict=True):
        others = true.neighbours(source, relation)
        row[others[others != answer]] = RULED_OUT
    listed = np.take_along_axis(priors, candidates, axis=1)
    np.put_along_axis(priors, candidates, RULED_OUT, axis=1)
    rest = np.log(np.exp(priors.clip(_LEAST_PRIOR)).sum(axis=1))
    right = (np.column_stack([candidates, answers]) == answers[:, None]).argmax(axis=1)
    return Examples(features, np.column_stack([listed, rest]), right, predictor.folds(queries))
