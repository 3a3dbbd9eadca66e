"""What a task gains from entity features, and the paper's form without them."""

import json
import random
import shutil

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from transformers import AutoModel, AutoTokenizer

import wordknit as wk
from layout import manifest
from wordknit.checkpoint import Checkpoint
from wordknit.encoder import Collator, WordknitErnieForTask
from wordknit.examples import Example, Examples
from wordknit.formats.examples.spans import words_in
from wordknit.inference.windows import windows_of
from wordknit.project.folder import ProjectFolder
from wordknit.project.tasks import current_encoder
from wordknit.tasks.augmentation import masked
from wordknit.tasks.dataset import task_dataset
from wordknit.tasks.linear_model import LinearModel, linear_rows
from wordknit.tasks.relevance import graph_use

ONE_EPOCH = {"threads": 1, "finetune": {"epochs": 1}}


@pytest.fixture(scope="module")
def typed(world, land, tmp_path_factory):
    """Only --types tells the trades, and the embedding never sees those."""
    trades = {person: ("smith", "baker")[at % 2] for at, person in enumerate(land.people)}
    project = wk.train(
        tmp_path_factory.mktemp("typed") / "project",
        corpus=land.path.with_name("corpus.txt"),
        graph=[(person, "lives_in", town) for person, town in land.homes.items()],
        types=trades,
        only="entities,linker,encoder",
        threads=1,
        entities={"dim": 4, "epochs": 1, "held_out": 0},
        linker={"dim": 0},
        encoder={"base": world.base},
    )
    files = land.files("trades", lambda person, _: {"text": person, "label": trades[person]})
    wk.finetune(project.path, task="trades", train=files["train"], **ONE_EPOCH)
    return project, files


def test_by_default_the_encoder_is_not_pretrained_and_its_tokens_are_the_bases(typed, world, land):
    encoding = typed[0].encode(text := f"{land.people[0]} lives there.")
    tokens = AutoTokenizer.from_pretrained(world.base)(text, return_tensors="pt")
    expected = AutoModel.from_pretrained(world.base)(**tokens).last_hidden_state[0, 1:-1]
    assert len(encoding.mentions) == 1
    np.testing.assert_allclose(encoding.tokens, expected.detach(), atol=1e-5)


def test_types_reach_a_task_unless_it_is_the_papers_form(typed, tmp_path):
    project, files = typed
    assert project.evaluate(task="trades", test=files["test"])["accuracy"] == 1
    paper = shutil.copytree(project.path, tmp_path / "paper")
    wk.train(paper, only="encoder", threads=1, encoder={"features": "none", "steps": 0})
    wk.finetune(paper, task="trades", train=files["train"], **ONE_EPOCH)
    assert manifest(paper, "tasks/trades")["entity_features"] == []
    assert wk.load(paper).evaluate(task="trades", test=files["test"])["accuracy"] < 0.7


def test_facts_that_say_nothing_of_the_labels_are_not_read(typed, land, tmp_path, capsys):
    path, chance = shutil.copytree(typed[0].path, tmp_path / "copy"), random.Random(0)
    files = land.files("coins", lambda person, _: {"text": person, "label": chance.choice("ab")})
    wk.finetune(path, task="coins", train=files["train"], **ONE_EPOCH)
    assert "facts say nothing of these labels" in capsys.readouterr().err

    def scores(task, entity):
        row = {"text": "Bama", "mentions": [{"start": 0, "end": 4, "entity": entity}]}
        (tmp_path / "row.jsonl").write_text(json.dumps(row))
        return next(wk.load(path).predict_many(task, file=tmp_path / "row.jsonl")).scores

    assert scores("coins", land.people[0]) == scores("coins", land.people[1])
    assert scores("trades", land.people[0]) != scores("trades", land.people[1])


def test_an_irrelevant_graph_costs_a_classifier_nothing_at_all(typed, land, tmp_path, capsys):
    path, chance = shutil.copytree(typed[0].path, tmp_path / "ernie"), random.Random(0)
    files = land.files("dice", lambda person, _: {"text": person, "label": chance.choice("abc")})
    plain = shutil.copytree(path, tmp_path / "plain")
    wk.train(plain, only="encoder", threads=1, encoder={"architecture": "bert", "steps": 0})
    for project in (path, plain):
        wk.finetune(project, task="dice", train=files["train"], **ONE_EPOCH)
    for person in land.people[:5]:
        found, expected = (wk.load(project).predict("dice", person) for project in (path, plain))
        assert found.scores == pytest.approx(expected.scores, abs=1e-6)

    result = wk.compare(path, **files, seeds=1, threads=1, finetune={"epochs": 1})
    assert result["arms"]["knowledge"] == result["arms"]["shuffled"] == result["arms"]["plain"]
    assert result["verdict"] == "no clear effect"
    assert "say nothing of these labels" in result["warnings"][-1]
    assert "2 runs to go" in capsys.readouterr().err


@pytest.mark.parametrize(("people", "repeats"), [(120, 1), (120, 6), (12, 20)])
def test_facts_count_as_relevant_however_often_the_entities_recur(typed, land, people, repeats):
    encoder, labels = current_encoder(ProjectFolder(typed[0].path)), ("smith", "baker")
    rows = [Example(person, (labels[at % 2],)) for at, person in enumerate(land.people[:people])]
    examples = Examples("text", rows * repeats)
    dataset = task_dataset(examples, examples, encoder.processor, 64, None)
    assert graph_use(encoder.network, encoder.processor.table, dataset).reads_facts


def test_descriptions_are_read_and_exported_only_when_asked_for(world, land, tmp_path, capsys):
    places = {person: ("mill", "there")[at % 2] for at, person in enumerate(land.people)}
    described = {key: "By the mill." if places[key] == "mill" else "Lives." for key in places}
    path = wk.train(
        tmp_path / "project",
        corpus=land.path.with_name("corpus.txt"),
        graph=[(person, "lives_in", "Port_Elwin") for person in places],
        descriptions=described,
        only="entities,linker,encoder",
        threads=1,
        entities={"dim": 4, "epochs": 1, "held_out": 0},
        linker={"dim": 0},
        encoder={"base": world.base},
    ).path
    assert "encoder.features=all" in capsys.readouterr().err
    files = land.files("places", lambda person, _: {"text": person, "label": places[person]})
    for features, is_read in ((None, False), ("all", True), ("description", True)):
        wk.train(path, threads=1, encoder={"features": features} if features else {})
        wk.finetune(path, task="places", train=files["train"], **ONE_EPOCH)
        project = wk.load(path)
        assert (project.evaluate(task="places", test=files["test"])["accuracy"] > 0.9) == is_read
        project.export("encoder", out := tmp_path / str(features), task="places")
        assert ("description\tBy the mill." in (out / "text.tsv").read_text()) == is_read
        texts = [land.people[-1], "nobody"]
        with torch.no_grad():
            batch = Collator.from_pretrained(out)(texts)
            scores = WordknitErnieForTask.from_pretrained(out)(**batch).logits.softmax(-1).amax(-1)
        expected = [project.predict("places", text).score for text in texts]
        assert scores.tolist() == pytest.approx(expected, abs=1e-5)


def test_a_handful_of_examples_is_enough_where_the_graph_holds_the_answer(typed, land, tmp_path):
    path, labels = shutil.copytree(typed[0].path, tmp_path / "copy"), ("smith", "baker")
    rows = [Example(person, (labels[at % 2],)) for at, person in enumerate(land.people[:60])]
    wk.finetune(path, task="few", train=Examples("text", rows[:20]), threads=1)
    assert wk.load(path).evaluate(task="few", test=Examples("text", rows[20:]))["accuracy"] > 0.9


def test_a_type_that_an_update_changes_changes_the_answer(typed, land, tmp_path):
    path = shutil.copytree(typed[0].path, tmp_path / "copy")
    graph = [(name, "lives_in", "Port_Elwin") for name in ("Ivo", "Una")]
    types = {"Ivo": "smith", "Una": "baker"}
    project = wk.train(path, update=True, graph=graph, types=types, threads=1)
    assert {name: project.predict("trades", name).label for name in types} == types


def test_an_export_has_the_features_and_says_so(typed, land, tmp_path):
    project, person = typed[0], land.people[-1]
    project.export("encoder", tmp_path / "model", task="trades")
    assert "many of the graph's triples" in (tmp_path / "model/README.md").read_text()
    files = [path for path in (tmp_path / "model").rglob("*") if path.is_file()]
    assert not any(b"lives_in" in path.read_bytes() for path in files)
    model = WordknitErnieForTask.from_pretrained(tmp_path / "model")
    with torch.no_grad():
        logits = model(**Collator.from_pretrained(tmp_path / "model")([person])).logits
    assert logits.softmax(-1).max() == pytest.approx(project.predict("trades", person).score)
    project.export("encoder", tmp_path / "model", task="trades", overwrite=True)


def test_a_doubtful_link_reaches_tasks_alone_at_a_lower_weight(typed, land, tmp_path):
    path, person = shutil.copytree(typed[0].path, tmp_path / "copy"), land.people[-1]
    project = wk.train(path, update=True, threads=1, linker={"threshold": 1})
    prediction = project.predict("trades", person)
    assert project.link(person) == project.encode(person).mentions == prediction.entities == []
    [used] = prediction.doubtful
    assert used.entity == person
    assert used.score_without < prediction.score < typed[0].predict("trades", person).score


def test_masking_takes_whole_mentions_and_spares_those_whose_link_is_hidden(typed, land):
    processor, people = current_encoder(ProjectFolder(typed[0].path)).processor, land.people[:2]
    text = Examples("text", [Example(" by the ".join(people))])
    [window], noise = windows_of(text, processor, 64), np.random.default_rng(0)
    mask_id, shown = processor.tokenizer.mask_token_id, np.array([False, True])
    spelt = [
        processor.tokenizer.decode(masked(window, shown, mask_id, noise).segments[0].ids)
        for _ in range(200)
    ]
    opening = f"{people[0].lower()} by the "
    assert set(spelt) == {opening + people[1].lower(), opening + " ".join(["[MASK]"] * 4)}
    assert 40 < sum("MASK" in one for one in spelt) < 80


@pytest.mark.parametrize("given", [[0, 2], [0, 1, 3]])
def test_the_linear_model_is_scikit_learns_even_if_some_labels_have_no_example(given):
    noise = np.random.default_rng(0)
    inputs, labels = noise.normal(size=(40, 3)), noise.choice(given, 40)
    weights, biases = LinearModel.regression(
        inputs, np.eye(4, dtype=bool)[labels], 1, has_several=False
    )
    found = torch.tensor(inputs @ weights.T + biases).softmax(-1)[:, given]
    expected = LogisticRegression().fit(inputs, labels).predict_proba(inputs)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_linear_model_reads_each_word_by_its_place_in_the_mention(typed, land):
    encoder, name = current_encoder(ProjectFolder(typed[0].path)), land.people[0]
    texts = {"the mill by Port Elwin is there": "O O O B-x I-x O O", f"{name} is": "B-y O"}
    items = [
        Example(text, tuple(tags.split()), tuple(words_in(text))) for text, tags in texts.items()
    ]
    examples = Examples("tagging", items)
    dataset = task_dataset(examples, examples, encoder.processor, 64, None)
    rows = linear_rows(encoder.network, encoder.processor.table, dataset, dataset.train).toarray()
    first, later, last = (np.flatnonzero(role.any(axis=1)).tolist() for role in np.hsplit(rows, 3))
    assert (first, later, last) == ([3, 7], [4], [4, 7])


def test_a_run_that_was_cut_off_before_a_setting_existed_goes_on(tmp_path):
    Checkpoint(tmp_path / "run", "encoder", {"settings": {"steps": 9}}).save({"step": 4}, {})
    for features, position in ((None, {"step": 4}), (["types"], None)):
        recipe = {"settings": {"steps": 9, "features": features}}
        assert Checkpoint(tmp_path / "run", "encoder", recipe).position() == position
