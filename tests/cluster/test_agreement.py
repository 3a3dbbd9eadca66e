"""Two real processes on loopback, beside one."""

import json
import shutil
import sys

import numpy as np
import pytest
import torch

import scenes
from batchsteps import network_and_batch, plain_gradient
from launching import finished, torchrun

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="needs the loopback device lo"),
]


@pytest.fixture(scope="module")
def steady_base(world, tmp_path_factory):
    """Without dropout, which each process draws for itself."""
    base = shutil.copytree(world.base, tmp_path_factory.mktemp("steady") / "bert")
    config = json.loads((base / "config.json").read_text())
    config |= {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    (base / "config.json").write_text(json.dumps(config))
    return base


@pytest.fixture(scope="module")
def both(world, steady_base, tmp_path_factory):
    """Return for each scene what the two processes got."""
    folder = tmp_path_factory.mktemp("scenes")
    (folder / "files").mkdir()
    for number in range(17):
        (folder / "files" / f"{number:02}.txt").write_text(str(number))
    job = torchrun(scenes.__file__, folder, world.corpus, world.graph, world.base, steady_base)
    status, _, notes = finished(job)
    assert status == 0, notes
    first, second = (json.loads((folder / f"{rank}.json").read_text()) for rank in (0, 1))
    return {name: (first[name], second[name]) for name in first}


@pytest.mark.parametrize("method", scenes.WORD_METHODS)
def test_word_similarity_is_that_of_one_process(both, method):
    (first, second), (alone, _) = both[f"words {method}"], scenes.words(method)
    assert first == second
    assert first[0] == pytest.approx(alone, abs=0.015)
    assert alone > 0.8


@pytest.mark.parametrize("method", scenes.ENTITY_METHODS)
def test_the_mrr_is_that_of_one_process(both, method):
    (first, second), (alone, _) = both[f"entities {method}"], scenes.entities(method)
    assert first == second
    assert first[0] == pytest.approx(alone, abs=0.015)
    assert alone > 0.1


@pytest.mark.parametrize("batch", scenes.BATCHES)
def test_the_encoder_s_gradient_is_that_of_one_process(both, world, batch):
    expected = plain_gradient(*network_and_batch(world.base, scenes.BATCHES[batch][0]))
    for gradient in both[f"gradient {batch}"]:
        torch.testing.assert_close(torch.tensor(gradient), expected, rtol=1e-3, atol=1e-5)


def test_pretraining_takes_the_steps_of_one_process(both, world, steady_base, tmp_path):
    (ours, _), alone = both["bert"], scenes.plain_bert(world, tmp_path / "bert", steady_base)
    for name in ("mlm", "nsp"):
        assert ours["losses"][name] == pytest.approx(alone["losses"][name], abs=1e-3)
    assert ours["inputs"] == alone["inputs"]


def test_shards_have_the_words_and_phrases_of_the_whole(both):
    alone = scenes.vocabulary()
    assert both["vocabulary"] == (alone, alone)
    assert len(alone[1]) > 10


def test_shared_linking_gives_the_audit_of_one_process(both, world, tmp_path):
    alone = scenes.project(world, tmp_path / "one", only="linker", linker={"dim": 0})["linker"]
    assert both["linker"][0] == alone
    assert alone["audit"]["links"] == 480


def test_a_wiki_s_pages_are_dealt_out_and_give_the_linker_of_one_process(both, world, tmp_path):
    alone, pages = scenes.from_a_wiki(world, tmp_path / "one")
    (ours, first), (_, second) = both["wiki"]
    assert ours == alone
    assert first + second == pages
    assert min(first, second) > 0.45 * pages


def test_many_files_are_dealt_out(both):
    assert both["files"] == tuple([str(number) for number in range(rank, 17, 2)] for rank in (0, 1))


def test_uneven_and_empty_shards_end_and_lose_nothing(both):
    assert both["uneven"][0] == pytest.approx(scenes.uneven(), abs=0.015)


def test_unrelated_changes_add_up_and_equal_ones_do_not_overshoot(both):
    for merged, _ in both["merged"]:
        np.testing.assert_allclose(merged["vectors"], [[2, 2], [3, 3], [18, 18], [1, 1]], rtol=1e-6)
        assert merged["tally"] == [[2, 2], [3, 3], [21, 21], [1, 1]]


def test_traffic_follows_the_changed_rows_and_not_the_table(both):
    small, large = both["merged"][0]
    assert small["bytes"] == large["bytes"] == 2 * (4 * 5 + 2 * 3 * 3)  # row numbers, and rows


def test_the_rows_that_move_most_arrive_first_and_all_within_sixteen_rounds(both):
    first, second = both["tiers"]
    assert first == second
    assert first[0] == [1, 1 / 4, 1 / 16]
    assert (first[3], first[-1]) == ([1, 1, 1 / 4], [1, 1, 1])


def test_the_gpu_s_code_merges_too(both, world, tmp_path):
    alone = scenes.on_the_device(world, tmp_path / "one")
    assert both["on the device"][0] == pytest.approx(alone, abs=0.015, rel=0.02)


def test_zen_an_extracted_graph_and_a_short_budget_all_end(both):
    assert len(both["zen"][0]["losses"]["mlm"]) == 3
    assert both["extracted"][0] == ["words", "entities", "linker", "encoder"]
    assert both["hurried"][0]["encoder"]["hurried"] == pytest.approx(0.2)


def test_an_update_is_made_together(both):
    assert both["updated"] == ([True, 1, True],) * 2
