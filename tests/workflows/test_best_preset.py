"""Training, resuming and updating under `entities.preset=best`."""

import numpy as np
import pytest

import layout
import wordknit as wk
from entitysteps import kinships
from wordknit.checkpoint import Checkpoint
from wordknit.entities.prediction.predictor import LinkPredictor
from wordknit.entities.training import blending
from wordknit.entities.triples import is_among
from wordknit.runtime.budget import Allowance

TRIPLES, NAMES, LEFT_OUT = kinships(20)
QUICK = {"dim": 8, "epochs": 6}
BEST = {"only": "entities", "threads": 1, "entities": QUICK | {"preset": "best", "held_out": 20}}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return wk.train(tmp_path_factory.mktemp("whole"), graph=wk.Graph(TRIPLES, NAMES), **BEST)


def test_the_vectors_are_those_of_fast(whole):
    fast = wk.train_entities(wk.Graph(TRIPLES, NAMES), threads=1, held_out=20, **QUICK)
    np.testing.assert_array_equal(whole.entities.vectors.matrix, fast.vectors.matrix)
    assert whole.entities.validation["embedding"]["mrr"] == pytest.approx(fast.validation["mrr"])


def test_no_signal_has_seen_the_triples_that_it_is_fitted_and_judged_on(monkeypatch):
    batches, asked = LinkPredictor.batches, []

    def spy(predictor, queries):
        asked.append(is_among(queries, np.column_stack(predictor.graph[1:4])))
        return batches(predictor, queries)

    monkeypatch.setattr(LinkPredictor, "batches", spy)
    model = wk.train_entities(wk.Graph(TRIPLES), threads=1, **BEST["entities"])
    assert [(len(is_seen), is_seen.sum()) for is_seen in asked] == [(40, 0)] * 3
    assert len(model.predictor.graph.targets) == 2 * len(TRIPLES)  # they are put back


def test_evaluating_the_validation_triples_gives_the_figure_out_of_fold():
    graph, valid = wk.Graph(TRIPLES[30:] + TRIPLES[:30:2], NAMES), wk.Graph(TRIPLES[1:30:2])
    model = wk.train_entities(graph, valid_triples=valid, preset="best", threads=1, **QUICK)
    assert model.evaluate(triples=valid)["mrr"] == pytest.approx(model.validation["mrr"])
    [found] = model.complete(*TRIPLES[5])
    assert found.known
    assert found.probability < 1


@pytest.mark.parametrize("saved", [set(), {"features"}, {"hidden"}], ids=str)
def test_a_run_cut_off_in_the_blend_goes_on_from_there(saved, whole, tmp_path, monkeypatch, capsys):
    save, made = Checkpoint.save, []

    def save_then_fail(self, position, arrays):
        save(self, position, arrays)
        if "work" in position and saved <= set(position["work"]):
            raise SystemExit

    def one_job(work, jobs, *_):
        made.append(work(next(jobs)))

    monkeypatch.setattr(blending, "work_in_threads", one_job)
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", save_then_fail)
        with pytest.raises(SystemExit):
            wk.train(tmp_path, graph=wk.Graph(TRIPLES, NAMES), **BEST)
    capsys.readouterr()
    resumed = wk.train(tmp_path, only="entities", threads=1)
    assert "whose vectors are trained" in capsys.readouterr().err
    assert layout.files(resumed, "entities") == layout.files(whole, "entities")
    assert len(made) == 10  # a batch for each relation and direction, none of them twice


def test_without_time_or_held_out_triples_the_signals_vote(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(blending, "share_of_the_rest", lambda _: Allowance(0, 0))
    for held_out, lack in ((20, "leaves no time"), (0, "no held-out triple")):
        settings = BEST | {"entities": BEST["entities"] | {"held_out": held_out}}
        wk.train(tmp_path, graph=wk.Graph(TRIPLES, NAMES), **settings)
        assert lack in capsys.readouterr().err
        assert wk.load(tmp_path).complete("d0", "grandparent", "?")[0].key == "a0"


def test_descriptions_count_and_an_update_brings_new_ones(write, tmp_path):
    def described(**more):
        texts = {f"{age}{n}": f"clan{n}x" for age in "de" for n in range(3, 20)} | more
        return write("texts.tsv", "".join(f"{key}\t{text}\n" for key, text in texts.items()))

    def is_told():
        [found] = wk.load(folder).complete("d2", "cousin", "e2")
        return any("similar descriptions" in reason["text"] for reason in found.reasons)

    folder = tmp_path / "out"
    before = wk.train(folder, graph=TRIPLES, descriptions=described(), **BEST).entities
    assert (before.validation["signals"][-1], is_told()) == ("descriptions", False)
    described(d2="red hair", e2="red hair")
    wk.train(folder, update=True, threads=1)
    assert is_told()
    wk.train(folder, graph=[("baby", "parent", "c7")], update=True, threads=1)
    wk.train(folder, descriptions=write("more.tsv", "baby\tsmall\n"), update=True, threads=1)
    files = layout.files(wk.load(folder), "entities")
    after = wk.train(folder, only="entities", threads=1)
    assert layout.files(after, "entities") == files  # it is up to date
    assert (after.entities.blend.descriptions["baby"], is_told()) == ("small", True)
    np.testing.assert_array_equal(after.entities.vectors["a0"], before.vectors["a0"])


def test_training_goes_on_from_a_model_with_its_blend(whole):
    after = wk.train_entities(wk.Graph([("baby", "parent", "c7")]), start=whole.entities, threads=1)
    assert after.blend.ranker is whole.entities.blend.ranker
    assert after.complete("baby", "grandparent", "?")[0].key == "a7"
