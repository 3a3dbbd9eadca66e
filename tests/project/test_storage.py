import errno
import json
from pathlib import Path

import numpy as np
import pytest

import wordknit as wk
from invented import SENTENCE
from layout import leftovers, place
from wordknit import store


def test_a_write_that_fails_midway_keeps_the_old_part(world, trained, project_copy, monkeypatch):
    def full_disk(path, array):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(store, "write_array", full_disk)
    with pytest.raises(wk.WordknitError, match="No space left"):
        wk.train(project_copy, **world.arguments(seed=1))
    assert wk.load(project_copy).similar("ferry") == trained.similar("ferry")
    assert not leftovers(project_copy)


def test_a_stop_just_before_the_commit_keeps_the_old_part(
    world, trained, project_copy, monkeypatch
):
    replace, old = Path.replace, place(project_copy, "words").name

    def words_in(file):
        return json.loads(file.read_bytes())["current"]["parts"]["words"]["version"]

    def stop_at_the_commit(source, target):
        if target.name == "wordknit.json" and words_in(source) != old:
            raise KeyboardInterrupt
        return replace(source, target)

    arguments = world.arguments(only="words", seed=1)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", stop_at_the_commit)
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                wk.train(project_copy, **arguments)
    assert wk.load(project_copy).similar("ferry") == trained.similar("ferry")
    assert wk.train(project_copy, **arguments).similar("ferry") != trained.similar("ferry")
    assert not leftovers(project_copy)


def saved_file(project, name):
    part, _, file = name.rpartition("/")
    return (place(project, part) if part else project) / file


def use_every_part(path):
    project = wk.load(path)
    return project.similar("ferry"), project.encode(SENTENCE)


@pytest.mark.parametrize(
    "name",
    [
        "wordknit.json",
        "words/manifest.json",
        "words/words.npy",
        "entities/entities.json",
        "linker/linker.json",
        "encoder/model.safetensors",
        "encoder/tokenizer.json",
    ],
)
def test_a_damaged_part_is_named(project_copy, name):
    path = saved_file(project_copy, name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(wk.WordknitError, match=f"{Path(name).parts[0]} is damaged"):
        use_every_part(project_copy)


@pytest.mark.parametrize("name", ["wordknit.json", "entities/manifest.json"])
def test_a_later_format_is_refused_by_name(project_copy, name):
    saved_file(project_copy, name).write_text(json.dumps({"format": store.FORMAT_VERSION + 1}))
    with pytest.raises(wk.WordknitError, match="Upgrade wordknit"):
        use_every_part(project_copy)


def test_a_pickle_is_never_read(project_copy):
    np.save(saved_file(project_copy, "words/words.npy"), np.array([{}]), allow_pickle=True)
    with pytest.raises(wk.WordknitError, match="damaged"):
        use_every_part(project_copy)


def test_a_saved_tree_and_its_phrases_still_give_their_answers_and_go_on_training():
    saved = Path(__file__).parent / "saved"
    project = wk.load(saved / "format-1-tree")
    for word, expected in json.loads((saved / "format-1-tree-answers.json").read_bytes()).items():
        assert {near.key: near.score for near in project.context(word, top=3)} == pytest.approx(
            expected, abs=1e-5
        )
    updated = wk.train_words(["a raft left Port Elwin"], start=project.words)
    assert set(updated.vectors) - set(project.words.vectors) == {"a", "raft", "left"}


@pytest.mark.parametrize("model", ["transh", "complex"])
def test_saved_entities_of_the_softmax_loss_still_give_their_answers_and_go_on_training(model):
    saved = Path(__file__).parent / "saved"
    project = wk.load(saved / f"format-1-{model}")
    for question, answers in json.loads((saved / f"format-1-{model}-answers.json").read_bytes()):
        found = {answer.key: answer[2:] for answer in project.complete(*question, top=99)}
        for key, score, known in answers:
            assert found[key] == (pytest.approx(score, abs=1e-4), known)
    updated = wk.train_entities(wk.Graph([("Ivo", "lives_in", "town0")]), start=project.entities)
    assert len(updated.triples) == len(project.entities.triples) + 1


@pytest.mark.parametrize("name", ["ernie-task", "zen-task"])
def test_a_saved_task_with_its_encoder_and_linker_still_gives_its_answers(name):
    saved = Path(__file__).parent / "saved"
    project = wk.load(saved / f"format-1-{name}")
    answers = json.loads((saved / f"format-1-{name}-answers.json").read_bytes())
    prediction = project.predict("towns", answers["text"])
    assert prediction.scores == pytest.approx(answers["scores"], abs=1e-4)
    assert [mention.entity for mention in prediction.entities] == answers["entities"]
    sentence = project.encode(answers["text"]).sentence
    np.testing.assert_allclose(sentence, answers["sentence"], atol=1e-4)


def test_words_of_the_first_release_go_on_training():
    start = wk.load(Path(__file__).parent / "saved/format-1-whole").words
    updated = wk.train_words(["a kayak and a ferry"], start=start)
    assert {"kayak", *start.vectors} <= set(updated.vectors)


def test_only_a_project_loads(tmp_path):
    with pytest.raises(wk.WordknitError, match="not a wordknit project"):
        wk.load(tmp_path)
    with pytest.raises(wk.WordknitError, match="does not exist"):
        wk.load(tmp_path / "nothing")


def test_saved_vectors_from_elsewhere_still_give_their_answers():
    [near] = wk.load(Path(__file__).parent / "saved/format-1-imported").similar("Ansa")
    assert (near.key, near.name, near.score) == ("Q2", "Port Elwin", pytest.approx(0.8))
