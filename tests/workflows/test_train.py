import json
import shutil

import numpy as np
import pytest

import wordknit as wk
from invented import SENTENCE, write_tiny_bert
from layout import manifest, versions
from processes import run_python
from wordknit.project.folder import ProjectFolder
from wordknit.project.state import PARTS
from wordknit.project.writer import writing


def retrained_parts(path, **arguments):
    before = versions(path)
    wk.train(path, **arguments)
    return [part for part in PARTS if versions(path)[part][0] != before[part][0]]


def test_each_part_records_how_it_was_made_and_holds_no_pickle(trained):
    assert trained.parts == list(PARTS)
    for part in PARTS:
        assert manifest(trained, part)["format"] == 2
        assert manifest(trained, part).keys() >= {"settings", "inputs", "losses", "files"}
    saved = list(trained.path.glob("versions/*/*"))
    assert {path.name.partition(".")[2] for path in saved} == {
        "json",
        "jsonl.gz",
        "npy",
        "safetensors",
    }
    assert len({path.stat().st_mode for path in [*saved, *trained.path.glob("encoder/*")]}) == 1
    assert len(trained.words.losses) == trained.words.settings["epochs"] == 20


@pytest.mark.parametrize(
    ("changes", "parts"),
    [
        ({}, []),
        ({"graph": None, "threads": 2}, []),
        (
            {"words.min_count": 1, "entities.epochs": 200, "entities.loss": "softmax"},
            [],
        ),  # what the defaults came to
        ({"words.dim": 8}, ["words"]),
        ({"entities.norm": 1}, ["entities", "encoder"]),
        ({"encoder.fusion": "paper"}, ["encoder"]),
        ({"seed": 1}, ["words", "entities", "linker", "encoder"]),
        ({"seed": 1, "only": "Words"}, ["words"]),
    ],
)
def test_only_what_is_out_of_date_is_trained_again(world, project_copy, changes, parts):
    assert retrained_parts(project_copy, **world.arguments(**changes)) == parts
    assert len(wk.load(project_copy).encode(SENTENCE).entities) == 2


def test_a_run_says_why_it_replaces_a_part(world, project_copy, capsys):
    wk.train(project_copy, **world.arguments(entities={}, forget="entities.dim", only="entities"))
    assert "will be replaced (entities.dim was 10, now the default)" in capsys.readouterr().err


def test_inputs_count_by_their_contents(world, project_copy, write):
    text = world.corpus.read_text(encoding="utf-8")
    assert retrained_parts(project_copy, **world.arguments(corpus=write("same.txt", text))) == []
    aliased = world.arguments(aliases=write("aliases.tsv", "Ansa\tAnnie\n"))
    assert retrained_parts(project_copy, **aliased) == ["linker", "encoder"]
    longer = aliased | {"corpus": write("longer.txt", text + " More.")}
    assert retrained_parts(project_copy, **longer) == ["words", "linker", "encoder"]


def test_the_stages_run_as_their_inputs_arrive(world, tmp_path):
    assert wk.train(tmp_path, **world.arguments(graph=None, only="words")).parts == ["words"]
    parts = wk.train(tmp_path, **world.arguments(corpus=None, forget="corpus")).parts
    assert parts == ["words", "entities", "linker"]
    assert wk.train(tmp_path, **world.arguments(graph=None)).parts == list(PARTS)


def test_a_corpus_and_a_graph_can_be_given_as_objects(world, tmp_path):
    arguments = world.arguments(
        corpus=wk.read_corpus(world.corpus), graph=wk.Graph([("Ansa", "r", "Brin")])
    )
    assert [
        mention.entity for mention in wk.train(tmp_path, **arguments).encode(SENTENCE).mentions
    ] == ["Ansa"]


def test_chinese_goes_through_all_four_stages(world, tmp_path, write):
    corpus = write("zh.txt", "青岚镇的茶很有名。码头的猫在睡觉。\n" * 20)
    with pytest.raises(wk.WordknitError, match="cannot read the corpus"):
        wk.train(tmp_path / "zh", **world.arguments(corpus=corpus))
    assert not (tmp_path / "zh").exists()
    encoder = {"base": write_tiny_bert(tmp_path / "base", more="很有名码头猫在睡觉"), "steps": 5}
    project = wk.train(tmp_path / "zh", **world.arguments(corpus=corpus, encoder=encoder))
    assert "码头" in project.words.vectors
    assert project.encode("我爱青岚镇的茶").mentions == [(2, 5, "青岚镇", "青岚镇", 1.0, ())]


@pytest.mark.parametrize(
    ("text", "base"),
    [
        ("码头的猫在睡觉。", "bert-base-chinese"),
        ("A cat.", "all-MiniLM"),
        ("แมวนอนที่ท่าเรือ", "multilingual"),
    ],
)
def test_the_default_base_suits_the_language(world, tmp_path, write, monkeypatch, text, base):
    def refuse(name, *_):
        raise wk.WordknitError(name)

    monkeypatch.setattr("wordknit.encoder.loading.start_from_base", refuse)
    with pytest.raises(wk.WordknitError, match=base):
        wk.train(tmp_path / "out", corpus=write("a.txt", text), graph=world.graph)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"corpus": "missing.txt"}, "missing.txt does not exist"),
        ({"graph": "missing.tsv"}, "missing.tsv does not exist"),
        ({"corpus": None, "graph": None}, "nothing to train on"),
        ({"graph": None, "names": __file__}, "with graph="),
        ({"encoder.stpes": 1}, "encoder.steps"),
        ({"encoder.base": "no/such-model"}, "Cannot load the base model 'no/such-model'"),
        ({"encoder.knowledge_layers": 9}, "knowledge_layers"),
        ({"only": "word"}, "Did you mean 'words'"),
        ({"only": "encoder"}, "needs the entities and the linker"),
        ({"only": "words", "corpus": None}, "needs corpus="),
        ({"corpus": "Some text. " * 50}, "not the text"),
        ({"threads": 0}, "threads"),
        ({"seed": -1}, "seed"),
        ({"device": "tpu"}, "device"),
    ],
)
def test_a_mistake_is_found_before_anything_is_trained(world, tmp_path, changes, message):
    with pytest.raises(wk.WordknitError, match=message):
        wk.train(tmp_path / "out", **world.arguments(**changes))
    assert not (tmp_path / "out").exists()


def test_a_fault_at_the_end_of_the_corpus_is_found_before_anything_is_trained(
    world, tmp_path, write
):
    corpus = write("a.jsonl", '{"text": "ferry tide"}\n' * 3000 + "{oops")
    with pytest.raises(wk.WordknitError, match="line 3001"):
        wk.train(tmp_path / "out", **world.arguments(corpus=corpus))
    assert not (tmp_path / "out").exists()


def test_a_graph_that_the_corpus_never_mentions_is_pointed_out(world, tmp_path, capsys):
    wk.train(tmp_path, **world.arguments(graph=wk.Graph([("Q1", "P1", "Q2")])))
    assert "none of the graph's names" in capsys.readouterr().err


def test_a_folder_of_other_files_is_left_alone(world, tmp_path, write):
    write("words/notes.txt", "mine")
    with pytest.raises(wk.WordknitError, match="not a wordknit project"):
        wk.train(tmp_path, **world.arguments())
    assert [path.name for path in tmp_path.rglob("*")] == ["words", "notes.txt"]


def test_a_second_writer_is_refused(world, project_copy):
    with (
        writing(ProjectFolder(project_copy), "train"),
        pytest.raises(wk.WordknitError, match="Another run"),
    ):
        wk.train(project_copy, **world.arguments(seed=1))


def test_an_encoder_keeps_its_entity_table_and_says_so(world, trained, project_copy):
    project = wk.train(project_copy, **world.arguments(only="entities", seed=1))
    assert not np.array_equal(project.entities.vectors.matrix, trained.entities.vectors.matrix)
    np.testing.assert_array_equal(project.encode(SENTENCE).tokens, trained.encode(SENTENCE).tokens)
    assert wk.inspect(project_copy)["parts"]["encoder"]["state"] == "out of date"


def test_a_linker_from_another_graph_is_never_paired_with_the_table(trained, project_copy):
    project = wk.train(project_copy, graph=wk.Graph([("Ansa", "r", "Zed")]), only="linker")
    assert project.encode(SENTENCE).mentions == trained.link(SENTENCE) != project.link(SENTENCE)
    with pytest.raises(wk.WordknitError, match="different graphs"):
        wk.train(project_copy, only="encoder")


ANSWERS = f"""
def answers(project):
    output = project.encode({SENTENCE!r})
    return [
        project.similar("ferry"), project.similar("Port Elwin"), project.link({SENTENCE!r}),
        output.tokens.tolist(), output.entities.tolist(), output.sentence.tolist(),
    ]
"""


def test_a_project_moved_away_from_its_inputs_answers_the_same_in_a_new_process(world, tmp_path):
    inputs = shutil.copytree(world.corpus.parent, tmp_path / "inputs")
    copied_world = type(world)(inputs / "corpus.txt", inputs / "graph.tsv", inputs / "bert")
    scope = {}
    exec(ANSWERS, scope)
    before = json.dumps(scope["answers"](wk.train(tmp_path / "here", **copied_world.arguments())))
    shutil.rmtree(inputs)
    (tmp_path / "here").rename(tmp_path / "there")
    script = f"import json, wordknit\n{ANSWERS}\nprint(json.dumps(answers(wordknit.load('there'))))"
    assert run_python("-c", script, cwd=tmp_path).strip() == before


def test_all_but_the_encoder_train_and_answer_without_torch(world, tmp_path):
    script = f"""
import sys, wordknit as wk
project = wk.train("out", corpus={str(world.corpus)!r}, graph={str(world.graph)!r},
                   only=["words", "entities", "linker"])
print(len(project.link({SENTENCE!r})), len(project.similar("ferry")), "torch" in sys.modules)
"""
    assert run_python("-c", script, cwd=tmp_path).split() == ["2", "10", "False"]


@pytest.mark.parametrize(("model", "dim"), [("transh", 100), ("rotate", 200), ("complex", 256)])
def test_every_entity_model_feeds_the_encoder(model, dim, world, tmp_path):
    arguments = world.arguments(
        entities={"model": model, "epochs": 5}, only="entities,linker,encoder"
    )
    output = wk.train(tmp_path / "out", **arguments).encode(SENTENCE)
    assert output.entities.shape == (2, dim)
    assert abs(output.entities[0] - output.entities[1]).max() > 0.1
