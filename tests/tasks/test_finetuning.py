import csv
import json
import random
import shutil

import pytest

import wordknit as wk
from interruptions import contents
from invented import TOWNS
from layout import manifest
from processes import run_python

RECORDS = {
    "text": lambda person, town: {"text": f"{person} is there", "label": town},
    "pair": lambda person, town: {"text": "the mill", "text2": person, "label": town},
    "typing": lambda person, town: {
        "text": f"Bama and {person} are there",
        "start": 9,
        "end": 13,
        "labels": [town, "person"],
    },
    "relation": lambda person, town: {"text": f"the [[goat]] by [[{person}]]", "label": town},
    "tagging": lambda person, town: {
        "tokens": ["by", person, "."],
        "tags": ["O", f"B-{town}", "O"],
    },
}


@pytest.fixture(scope="module")
def tuned(land):
    files = {kind: land.files(kind, record) for kind, record in RECORDS.items()}
    for kind, paths in files.items():
        assert wk.finetune(land.path, task=kind, train=paths["train"], **land.quick)["kind"] == kind
    return wk.load(land.path), files


@pytest.mark.parametrize("kind", RECORDS)
def test_each_kind_learns_from_the_graph_what_no_text_says(tuned, kind):
    project, files = tuned
    figures = project.evaluate(task=kind, test=files[kind]["test"])
    assert figures["metric"] == ("f1" if kind in ("typing", "tagging") else "accuracy")
    assert figures[figures["metric"]] > 0.9
    assert figures["labels"].keys() >= TOWNS.keys()
    predictions = project.predict_many(kind, file=files[kind]["test"], explain=False)
    pairs = zip(predictions, wk.read_examples(files[kind]["test"]), strict=True)
    assert sum(sorted(found.labels) == sorted(example.labels) for found, example in pairs) > 85


@pytest.mark.parametrize("kind", RECORDS)
def test_the_wrong_rows_are_written_beside_their_labels_and_links(tuned, land, kind, write):
    people = land.people[-12:]
    towns = [land.homes[person] for person in people]
    towns[3] = wrong = next(town for town in TOWNS if town != towns[3])
    test = write("test.jsonl", "\n".join(map(json.dumps, map(RECORDS[kind], people, towns))))
    figures = tuned[0].evaluate(task=kind, test=test, errors=test.with_suffix(".csv"))
    with test.with_suffix(".csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["example"]: row for row in csv.DictReader(file)}
    assert figures["errors"]["rows"] == len(rows) < 4
    assert wrong in rows["4"]["gold"]
    assert land.homes[people[3]] in rows["4"]["predicted"]
    assert f"{people[3]} → {people[3]} ({people[3]}, " in rows["4"]["links"]
    labels, counts = figures["confusion"].values()
    assert counts[labels.index(wrong)][labels.index(land.homes[people[3]])] >= 1


def test_the_errors_keep_formulas_as_text_and_replace_no_file_of_the_user(tuned, write):
    rows = [{"text": '=HYPERLINK("x")', "label": town} for town in TOWNS]
    test, mine = write("test.jsonl", "\n".join(map(json.dumps, rows))), write("mine.tsv", "notes")
    with pytest.raises(wk.WordknitError, match="overwrite=True"):
        tuned[0].evaluate(task="text", test=test, errors=mine)
    with pytest.raises(wk.WordknitError, match=r"must end in \.csv or \.tsv"):
        tuned[0].evaluate(task="text", test=test, errors=mine.with_suffix(".json"))
    assert mine.read_text() == "notes"
    tuned[0].evaluate(task="text", test=test, errors=mine, overwrite=True)
    assert mine.read_text(encoding="utf-8").count("\t\"'=HYPERLINK") == 3


def test_a_prediction_tells_what_it_would_score_without_each_entity(tuned, land):
    project, person = tuned[0], land.people[-1]
    prediction = project.predict("text", f"{person} is there")
    [used] = prediction.entities
    assert (prediction.label, used.entity, used.start, used.end) == (
        land.homes[person],
        person,
        0,
        4,
    )
    unlinked = {"text": f"{person} is there", "mentions": []}
    (path := land.path.parent / "unlinked.jsonl").write_text(json.dumps(unlinked))
    [alone] = project.predict_many("text", file=path)
    assert alone.entities == []
    assert used.score_without == pytest.approx(alone.scores[prediction.label], abs=1e-5)
    assert used.score_without < prediction.score - 0.2


def test_marks_pairs_and_raw_text_are_read_as_the_task_needs(tuned, land):
    project, person = tuned[0], land.people[-1]
    town = land.homes[person]
    assert project.predict("relation", f"the [[goat]] by [[{person}]]").label == town
    assert set(project.predict("typing", f"Bama and [[{person}]] are there").labels) == {
        town,
        "person",
    }
    assert [used.in_second for used in project.predict("pair", "Bama", person).entities] == [
        False,
        True,
    ]
    long = project.predict("tagging", f"by {person}. " * 40)
    assert len(long.labels) == 120
    assert {long.text[span.start : span.end] for span in long.spans} >= {person}
    assert project.predict("relation", "[[Nobody]] by [[青]]").entities == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("relation", "[[Bama]] alone"), "the head and then the tail"),
        (("pair", "one"), "takes two texts"),
        (("text", "one", "two"), "takes one text"),
        (("text", " "), "empty"),
        (("txet", "one"), "Did you mean 'text'"),
        (("../encoder", "one"), "cannot be called"),
    ],
)
def test_a_question_that_does_not_fit_is_explained(tuned, arguments, message):
    with pytest.raises(wk.WordknitError, match=message):
        tuned[0].predict(*arguments)


def test_a_task_is_not_trained_twice_and_keeps_its_entity_vectors(tuned, land, tmp_path, capsys):
    copy, files = shutil.copytree(land.path, tmp_path / "copy"), tuned[1]
    wk.finetune(wk.load(copy), task="text", train=files["text"]["train"], **land.quick)
    assert "text is up to date" in capsys.readouterr().err
    assert wk.load(copy).tasks == sorted(RECORDS)
    with pytest.raises(wk.WordknitError, match="are of tagging, and the task is text"):
        wk.load(copy).evaluate(task="text", test=files["tagging"]["test"])
    before = wk.load(copy).predict("text", land.people[0])
    wk.train(
        copy, graph=wk.Graph([("a", "r", "b")]), entities={"epochs": 1}, only="entities,linker"
    )
    assert wk.load(copy).predict("text", land.people[0]) == before
    assert before.entities


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["a,same", "b,same"], "two labels or more"),
        ([f"text number {n},id{n}" for n in range(30)], "a label of its own"),
    ],
)
def test_labels_that_make_no_task_are_refused(land, write, rows, message):
    with pytest.raises(wk.WordknitError, match=message):
        wk.finetune(land.path, task="bad", train=write("a.csv", "\n".join(rows)))


def test_the_best_epoch_is_the_one_that_is_kept(land, tmp_path):
    copy = shutil.copytree(land.path, tmp_path / "copy")
    # With features, it would be right from the first epoch on.
    wk.train(copy, only="encoder", threads=1, encoder={"features": "none"})
    train = land.files("text", RECORDS["text"])["train"]
    chance = random.Random(0)

    def wrong(person, town):
        """Any other town, so that a model that has yet to learn scores a quarter."""
        return RECORDS["text"](person, chance.choice([other for other in TOWNS if other != town]))

    misleading = land.files("misleading", wrong)["test"]
    settings = {"epochs": 12, "learning_rate": 0.0003}
    result = wk.finetune(
        copy, task="t", train=train, valid=misleading, finetune=settings, threads=1
    )
    scores = manifest(copy, "tasks/t")["scores"]
    assert len(scores) < 12
    assert scores[-1] < max(scores) == scores[result["best_epoch"] - 1]
    assert wk.load(copy).evaluate(task="t", test=misleading)["accuracy"] == max(scores)


def test_the_command_line_prints_a_prediction_as_json(tuned, land):
    person = land.people[-1]
    command = ["-m", "wordknit", "predict", land.path, "--task", "text", f"{person} is there"]
    assert json.loads(run_python(*command, "--json"))["label"] == land.homes[person]


def test_foreign_ids_give_way_to_the_linker_in_every_split_and_in_predictions(land, tmp_path):
    def record(person, town):
        mention = {"start": 0, "end": 4, "entity": f"other:{person}"}
        return {"text": f"{person} is there", "mention": mention, "label": town}

    copy, files = shutil.copytree(land.path, tmp_path / "copy"), land.files("foreign", record)
    assert wk.finetune(copy, task="t", train=files["train"], **land.quick)["accuracy"] > 0.9
    (tmp_path / "one.jsonl").write_text(json.dumps(record(land.people[-1], "")))
    [prediction] = wk.load(copy).predict_many("t", file=tmp_path / "one.jsonl")
    assert [used.entity for used in prediction.entities] == land.people[-1:]


def test_an_open_project_follows_its_tasks_and_each_keeps_its_linker(land, tmp_path, capsys):
    project = wk.load(shutil.copytree(land.path, tmp_path / "copy"))
    quick = {"task": "t", "threads": 1, "finetune": {"epochs": 1, "no_relation": "a"}}
    for labels in ("ab", "ac"):
        (train := tmp_path / "train.tsv").write_text(
            "".join(f"{n}\t{labels[n % 2]}\n" for n in range(9))
        )
        assert wk.finetune(project, train=train, **quick)["no_relation"] == ["a"]
        assert project.predict("t", "Bama").scores.keys() == set(labels)
    project.export("encoder", tmp_path / "before", task="t")
    person, before = land.people[0], project.predict("t", land.people[0])
    (tmp_path / "overrides.txt").write_text(person)
    assert wk.train(project, overrides=tmp_path / "overrides.txt", only="linker").link(person) == []
    assert wk.load(project).predict("t", person) == before
    assert before.entities
    project.export("encoder", tmp_path / "after", task="t")
    assert contents(tmp_path / "after") == contents(tmp_path / "before")
    assert "keeps earlier entity vectors" not in capsys.readouterr().err
    wk.train(project, only="entities", entities={"dim": 16, "epochs": 1})
    wk.finetune(project, train=train, **quick)
    assert "keeps earlier entity vectors" in capsys.readouterr().err
