import random
import shutil

import pytest

import wordknit as wk
from invented import TOWNS
from wordknit.cli.comparison import show_comparison
from wordknit.tasks.comparison import arms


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
    means = {name: arm["mean"] for name, arm in result["arms"].items()}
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
    files = land.files("random", lambda name, _: {"text": name, "label": chance.choice([*TOWNS])})
    result = wk.compare(copy, **files, seeds=1, threads=1, finetune={"epochs": 3})
    assert result["verdict"] != "helps"
    for arm in result["arms"].values():
        assert len(arm["tried"]) >= 2
        best = max(run["validation"] for run in arm["tried"])
        assert {"learning_rate": arm["learning_rate"], "validation": best} in arm["tried"]


def test_leaks_are_pointed_out(land, copy):
    def record(person, town):
        return {"text": f"[[{person}]] by [[{town.replace('_', ' ')}]]", "label": town}

    train = land.files("leaky", record)["train"]
    quick = {"threads": 1, "finetune": {"epochs": 1, "learning_rate": 0.001}}
    repeats, joined, *_ = wk.compare(copy, train=train, test=train, seeds=1, **quick)["warnings"]
    assert repeats.startswith("140 of the 140 test examples repeat")
    assert joined.startswith("the graph joins the head and tail of 140 of the 140")
