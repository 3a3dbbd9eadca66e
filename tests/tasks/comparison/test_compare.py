import random
import shutil

import numpy as np
import pytest

import wordknit as wk
from invented import TOWNS
from wordknit.cli.comparison import show_comparison
from wordknit.tasks.comparison import arms
from wordknit.tasks.comparison.bootstrap import gain, verdict


@pytest.fixture
def copy(land, tmp_path, few_resamplings):
    return shutil.copytree(land.path, tmp_path / "copy")


def test_knowledge_wins_where_only_the_graph_knows_and_a_cut_off_run_goes_on(
    land, copy, monkeypatch, capsys
):
    files = land.files("homes", lambda person, town: {"text": f"{person} is there", "label": town})
    fine_tune, titles = arms.fine_tune, []

    def fail_at_the_fourth(*arguments, title, **options):
        titles.append(title)
        if len(titles) == 4:
            raise KeyboardInterrupt
        return fine_tune(*arguments, title=title, **options)

    monkeypatch.setattr(arms, "fine_tune", fail_at_the_fourth)
    with pytest.raises(KeyboardInterrupt):
        wk.compare(copy, **files, seeds=2, pretrained_arm=True, **land.quick)
    result = wk.compare(copy, **files, seeds=2, pretrained_arm=True, **land.quick)
    assert len(titles) == 4 * 2 + 1
    assert result["verdict"] == "helps"
    means = {name: own["mean"] for name, own in result["arms"].items()}
    assert means.pop("knowledge") > 0.9
    assert means.keys() == {"plain", "shuffled", "pretrained"}
    assert max(*means.values(), result["majority"]) < 0.42  # chance is 0.25 ± 0.04
    show_comparison(result)
    printed = capsys.readouterr()
    assert "Verdict: the graph helps" in printed.out
    assert "5 runs to go, and pretraining: about" in printed.err
    wk.compare(copy, **files, seeds=2, seed=1, **land.quick)
    assert "3 runs to go: about" in capsys.readouterr().err


def test_with_random_labels_it_does_not_and_each_arm_tries_several_rates(land, copy):
    chance = random.Random(1)
    files = land.files("random", lambda own, _: {"text": own, "label": chance.choice([*TOWNS])})
    result = wk.compare(copy, **files, seeds=1, threads=1, finetune={"epochs": 3})
    assert result["verdict"] != "helps"
    for arm in result["arms"].values():
        assert len(arm["tried"]) >= 2
        best = max(own["validation"] for own in arm["tried"])
        assert {"learning_rate": arm["learning_rate"], "validation": best} in arm["tried"]


def test_leaks_are_pointed_out(land, copy):
    def record(person, town):
        return {"text": f"[[{person}]] by [[{town.replace('_', ' ')}]]", "label": town}

    train = land.files("leaky", record)["train"]
    quick = {"threads": 1, "finetune": {"epochs": 1, "learning_rate": 0.001}}
    repeats, joined, *_ = wk.compare(copy, train=train, test=train, seeds=1, **quick)["warnings"]
    assert repeats.startswith("140 of the 140 test examples repeat")
    assert joined.startswith("the graph joins the head and tail of 140 of the 140")


def tallies(is_right):
    return np.stack([is_right, *[np.ones_like(is_right)] * 2], axis=-1).astype(np.int64)


def test_with_one_seed_the_interval_is_that_of_a_paired_mean():
    ours, control = np.random.default_rng(1).random((2, 1, 2000)) < [[[0.8]], [[0.7]]]
    differences = ours.astype(float) - control
    margin = 1.96 * differences.std() / np.sqrt(2000)
    found = gain(tallies(ours), tallies(control), np.arange(2000))
    expected = differences.mean() + np.array([0, -margin, margin])
    np.testing.assert_allclose([found["gain"], found["low"], found["high"]], expected, atol=0.003)
    twice = gain(
        tallies(np.tile(ours, 2)), tallies(np.tile(control, 2)), np.tile(np.arange(2000), 2)
    )
    assert twice == pytest.approx(found)  # a text that comes again is no new evidence


@pytest.mark.parametrize("spread", [0.0, 0.02, 0.05])
def test_equal_arms_seldom_seem_to_differ_however_the_seeds_do(spread, few_resamplings):
    generator, false_alarms = np.random.default_rng(0), 0
    for _ in range(200):
        skills = 0.7 + spread * generator.standard_normal((2, 3, 1))
        found = gain(*tallies(generator.random((2, 3, 400)) < skills), np.arange(400))
        false_alarms += not found["low"] <= 0 <= found["high"]
    assert false_alarms / 200 <= 0.1


@pytest.mark.parametrize(("texts", "is_clear"), [(1, False), (4, False), (8, True)])
def test_winning_on_a_few_texts_is_no_evidence(texts, is_clear):
    wins = np.ones((3, 40), bool)
    assert (gain(tallies(wins), tallies(~wins), np.arange(40) % texts)["low"] > 0) == is_clear


@pytest.mark.parametrize(
    ("plain", "shuffled", "expected"),
    [
        ((0.01, 0.1), (0.01, 0.1), "helps"),
        ((0.01, 0.1), (0.0, 0.1), "no clear effect"),
        ((-0.01, 0.1), (0.01, 0.1), "no clear effect"),
        ((-0.1, -0.01), (0.01, 0.1), "hurts"),
    ],
)
def test_it_helps_only_past_both_controls(plain, shuffled, expected):
    gains = {"plain": plain, "shuffled": shuffled}
    assert verdict({name: {"low": a, "high": b} for name, (a, b) in gains.items()})[0] == expected
