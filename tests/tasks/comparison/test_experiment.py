import random
import shutil

import pytest

import wordknit as wk
from invented import TOWNS
from wordknit.cli.comparison import show_comparison
from wordknit.examples import Example, Examples, Span
from wordknit.project.folder import ProjectFolder
from wordknit.project.tasks import current_encoder
from wordknit.tasks.comparison import arms
from wordknit.tasks.comparison.subsets import subsets_of
from wordknit.tasks.dataset import prepare_split, task_dataset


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
    assert result["graph_alone"]["score"] > 0.9
    unseen = result["gains"]["shuffled"]["unseen_entities"]
    assert (unseen["examples"], unseen["gain"]) == (100, result["gains"]["shuffled"]["gain"])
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


def test_a_curve_repeats_the_comparison_on_fewer_examples(land, copy, capsys):
    files = land.files("curve", lambda person, town: {"text": person, "label": town})
    quick = {"seeds": 1, "threads": 1, "finetune": {"epochs": 1, "learning_rate": 0.001}}
    result = wk.compare(copy, **files, curve=True, **quick)
    assert [point["examples"] for point in result["curve"]] == [31, 63, 126]
    assert all(point["scores"]["graph alone"] > 0.9 for point in result["curve"])
    last, arms = result["curve"][-1], result["arms"]
    best_control = max(arms["plain"]["mean"], arms["shuffled"]["mean"])
    assert last["gain"] == pytest.approx(arms["knowledge"]["mean"] - best_control)
    show_comparison(result)
    assert "The learning curve" in capsys.readouterr().out
    assert "Training examples" in wk.report(copy).read_text()
    assert wk.compare(copy, **files, **quick)["arms"] == arms
    assert "using the runs that were kept" in capsys.readouterr().err


def test_in_tagging_only_the_spans_of_unseen_entities_count_for_them(land):
    seen, new = land.people[:2]

    def examples(*rows):
        words = (Span(0, 4), Span(5, 7), Span(8, 12))
        tags = "B-PER", "O", "B-PER"
        return Examples("tagging", [Example(" by ".join(row), tags, words) for row in rows])

    train, test = examples((seen, seen)), examples((seen, new), (seen, seen))
    dataset = task_dataset(
        train, train, current_encoder(ProjectFolder(land.path)).processor, 32, None
    )
    subset = subsets_of(dataset, prepare_split(test, dataset.processor, 32, False))[
        "unseen_entities"
    ]
    assert subset.examples.tolist() == [True, False]
    counts = dataset.evaluator.counts(test, [("B-PER", "O", "O")] * 2, subset.words)
    assert counts.tolist() == [[0, 0, 1], [0, 0, 0]]
