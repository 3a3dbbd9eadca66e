"""Resuming word training that was cut off, and updating it with new text."""

import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import layout
import wordknit as wk
from interruptions import cut_off
from invented import documents

OBJECTIVES = ["negative", "hierarchical", "softmax"]
SUBWORDS = {"subwords": True, "dim": 16}


@pytest.fixture
def corpus(write):
    return write("corpus.txt", "\n".join(documents(200)))


@pytest.fixture
def news(write):
    return write(
        "news.txt", "the kayak drifts past the reef\nthe canoe drifts past the reef\n" * 200
    )


def files(project):
    return layout.files(project, "words")


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("more", [*({"objective": name} for name in OBJECTIVES), SUBWORDS], ids=str)
def test_a_resumed_run_equals_the_unbroken_one(
    architecture, more, corpus, tmp_path, monkeypatch, capsys
):
    words = {"architecture": architecture, "epochs": 4, **more}
    arguments = {"corpus": corpus, "threads": 1, "words": words}
    cut_off(monkeypatch, 2, tmp_path / "cut", **arguments)
    with pytest.raises(wk.WordknitError, match="was cut off"):
        wk.load(tmp_path / "cut").similar("ferry")
    resumed = wk.train(tmp_path / "cut", **arguments)
    assert "resuming a cut-off run" in capsys.readouterr().err
    assert files(resumed) == files(wk.train(tmp_path / "whole", **arguments))
    assert not layout.checkpoints(resumed)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_a_killed_process_resumes_to_the_same_bytes(how, corpus, tmp_path, capsys):
    # Slowed down, so that the signal comes in the midst of an epoch on any machine.
    script = """
import signal, sys, time, wordknit as wk
from wordknit import checkpoint
from wordknit.words.data.windows import WindowSampler
signal.signal(signal.SIGINT, signal.default_int_handler)
checkpoint._SHORTEST_WAIT, sample = 0.2, WindowSampler.sample
WindowSampler.sample = lambda *arguments: time.sleep(0.05) or sample(*arguments)
wk.train(sys.argv[1], corpus=sys.argv[2], threads=1, words={"dim": 1000, "epochs": 50})
"""
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "cut", corpus]) as process:
        while not layout.checkpoints(tmp_path / "cut"):
            assert process.poll() is None
            time.sleep(0.01)
        for _ in range(2):  # as a wrapper does that passes the signal on
            process.send_signal(getattr(signal, how))
            time.sleep(0.003)
    arguments = {"corpus": corpus, "threads": 1, "words": {"dim": 1000, "epochs": 50}}
    resumed = wk.train(tmp_path / "cut", **arguments)
    assert "resuming a cut-off run" in capsys.readouterr().err
    assert files(resumed) == files(wk.train(tmp_path / "whole", **arguments))


def test_the_checkpoint_of_another_run_is_not_used(corpus, tmp_path, monkeypatch, capsys):
    cut_off(monkeypatch, 2, tmp_path / "cut", corpus=corpus, seed=1)
    other = wk.train(tmp_path / "cut", corpus=corpus, seed=0, threads=1)
    assert "starting anew" in capsys.readouterr().err
    assert files(other) == files(wk.train(tmp_path / "whole", corpus=corpus, threads=1))


def test_a_damaged_checkpoint_is_named(corpus, tmp_path, monkeypatch):
    cut_off(monkeypatch, 2, tmp_path / "cut", corpus=corpus)
    [checkpoint] = layout.checkpoints(tmp_path / "cut")
    (checkpoint / "state.safetensors").write_bytes(b"")
    with pytest.raises(wk.WordknitError, match=f"{checkpoint.name} is damaged"):
        wk.train(tmp_path / "cut", corpus=corpus)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_an_update_learns_new_words_and_keeps_the_old(objective, corpus, news, tmp_path):
    words = {"objective": objective, "dim": 16, "sample": 0}
    before = wk.train(tmp_path / "out", corpus=corpus, words=words).words
    after = wk.train(tmp_path / "out", corpus=news, update=True).words
    assert after.vectors.similar("kayak")[0].key == "canoe"
    assert after.settings | words == after.settings
    assert list(after.counts) == sorted(after.counts, reverse=True)
    assert after.counts.sum() == before.counts.sum() + 2_400
    for word in set(before.vectors) - set(news.read_text().split()):
        np.testing.assert_array_equal(after.vectors[word], before.vectors[word])
    if objective != "negative":
        near = dict(zip(after.vectors, after.context_probabilities("kayak"), strict=True))
        assert near["drifts"] > 0.15


@pytest.mark.parametrize("objective", ["hierarchical", "softmax"])
def test_reordering_the_words_keeps_what_the_model_predicts(objective):
    before = wk.train_words(documents(200), objective=objective, dim=16)
    rarest = " ".join(before.vectors.keys[-3:])
    after = wk.train_words([f"kayak {rarest}"] * 999, start=before, learning_rate=1e-12)
    word, rows = before.vectors.keys[0], [after.vectors.row(key) for key in before.vectors]
    kept = after.context_probabilities(word)[rows] / before.context_probabilities(word)
    assert set((kept / kept.max()).round(3)) <= {0.5, 1}


def test_a_rare_new_word_gets_little_probability():
    before = wk.train_words(documents(200), objective="hierarchical", dim=16)
    after = wk.train_words(["a kayak"], start=before)
    assert after.context_probabilities("ferry")[after.vectors.row("kayak")] < 0.02


def test_an_update_keeps_what_was_set_and_chooses_the_rest_anew(corpus, write, tmp_path):
    wk.train(tmp_path / "out", corpus=write("tiny.txt", "a kayak"), words={"epochs": 2})
    large = write("large.txt", corpus.read_text() * 5)
    settings = wk.train(tmp_path / "out", corpus=large, update=True).words.settings
    assert (settings["epochs"], settings["min_count"], settings["sample"]) == (2, 2, 0.001)


def test_an_update_resumes_and_is_made_once(corpus, news, tmp_path, monkeypatch, capsys):
    for name in ("cut", "whole"):
        wk.train(tmp_path / name, corpus=corpus, threads=1)
    update = {"corpus": news, "update": True, "threads": 1}
    cut_off(monkeypatch, 2, tmp_path / "cut", **update)
    assert "kayak" not in wk.load(tmp_path / "cut").words.vectors
    whole = files(wk.train(tmp_path / "whole", **update))
    assert files(wk.train(tmp_path / "cut", **update)) == whole
    assert "resuming a cut-off run" in capsys.readouterr().err
    for again in (
        update,
        update | {"words.dim": 100},
        {"corpus": corpus},
        {"corpus": corpus, "update": True},
    ):
        assert files(wk.train(tmp_path / "cut", **again)) == whole


def test_an_update_leaves_the_other_parts_alone(project_copy, news):
    def others():
        return {
            part: layout.files(project_copy, part) for part in ("entities", "linker", "encoder")
        }

    before = others()
    assert "kayak" in wk.train(project_copy, corpus=news, update=True).words.vectors
    assert others() == before != {}


def test_an_update_that_cannot_be_made_says_why(project_copy, news, write, tmp_path):
    wk.train(tmp_path / "words", corpus=news, only="words")
    for path, arguments, message in [
        (tmp_path / "new", {}, "no words to update"),
        (project_copy, {"words.dim": 3}, "words.dim is .* in the trained model"),
        (tmp_path / "words", {"graph": write("more.tsv", "a\tr\tb\n")}, "Leave out graph="),
        (project_copy, {"only": "encoder"}, "Give one of those"),
    ]:
        with pytest.raises(wk.WordknitError, match=message):
            wk.train(path, corpus=news, update=True, **arguments)
