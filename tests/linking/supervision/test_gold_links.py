"""Learning from gold mentions, and scoring on them."""

import json
import shutil

import pytest

import wordknit as wk
from commands import run_command
from wordknit.formats.readers.links import read_links

GRAPH = [
    *((drug, "is_a", "medicine") for drug in ("aspirin", "morphine", "codeine")),
    *((protein, "is_a", "polypeptide") for protein in ("renin", "actin", "myosin", "keratin")),
    ("planet", "near", "Venus"),
    ("planet", "near", "Earth"),
    ("metal", "near", "zinc"),
]
NAMES = {"planet": "Mercury", "metal": "Mercury"}


def record(text, **entities):
    spans = [(text.index(words), len(words), entity) for entity, words in entities.items()]
    mentions = [{"start": at, "end": at + size, "entity": entity} for at, size, entity in spans]
    return json.dumps({"text": text, "mentions": mentions})


GOLD_LINKS = [
    record("ASA blocks renin and actin", aspirin="ASA"),
    record("morphine, renin, myosin, actin and mercury", morphine="morphine", metal="mercury"),
]


def linked(project, text):
    return [mention.entity for mention in project.link(text)]


@pytest.fixture
def train(tmp_path, write):
    def train(documents=None, triples=GRAPH, **arguments):
        links = write("links.jsonl", "\n\n".join(documents)) if documents else None
        graph, quick = wk.Graph(triples, NAMES), {"epochs": 1}
        return wk.train(tmp_path / "out", graph=graph, links=links, entities=quick, **arguments)

    return train


def test_gold_mentions_teach_aliases_priors_and_what_kind_of_entity_not_to_link(train):
    text = "ASA, Mercury, codeine, renin, keratin"
    assert linked(train(), text) == ["planet", "codeine", "renin", "keratin"]
    assert linked(train(GOLD_LINKS), text) == ["aspirin", "metal", "codeine"]


def test_an_update_keeps_what_was_learned_and_adds_to_it(train):
    train(GOLD_LINKS)
    project = train(triples=[("heroin", "is_a", "medicine")], update=True)
    assert linked(project, "ASA, renin, heroin") == ["aspirin", "heroin"]
    project = train(
        [record("smack", heroin="smack")], [("heroin", "is_a", "medicine")], update=True
    )
    assert linked(project, "ASA, renin, smack") == ["aspirin", "heroin"]


def test_mentions_that_were_learned_are_not_counted_again(train, tmp_path):
    grown, text = (
        [*GOLD_LINKS, record("codeine or renin", codeine="codeine")],
        "ASA, Mercury, codeine",
    )
    before = train(GOLD_LINKS).link(text)
    assert train(GOLD_LINKS * 2, update=True).link(text) == before
    after = train(grown, update=True).link(text)
    shutil.rmtree(tmp_path / "out")
    assert after == train(grown).link(text) != before


def test_the_figures_count_exact_spans_and_entities(train, write):
    project = train()
    optional = {"Text": "zinc", "Mentions": [{"start": 0, "end": 4.0, "entity": None}]}
    lines = [
        record("aspirins and codeine with renin", aspirin="aspirins", codeine="codeine "),
        record("mercury and gold", metal="mercury", gold="gold"),
        json.dumps(optional),
    ]
    test = write("test.jsonl", "\n".join(lines))
    result = project.evaluate(links=test)
    assert result == {
        **{"precision": 2 / 4, "recall": 2 / 4, "f1": 0.5, "links": 4},
        **{"mentions": 4, "not_in_graph": 1},
        "dictionary": {"precision": 1 / 3, "recall": 1 / 4, "f1": 2 / 7, "links": 3},
    }
    command = ["evaluate", project.path, "--links", test]
    assert json.loads(run_command(*command, "--json")) == result
    assert "0.286      0.333   0.250        3  a plain dictionary" in run_command(*command)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("zinc\t0\t4", "line 1: this is not valid JSON"),
        ('{"text": "zinc"}', "line 1: .* lacks 'mentions'"),
        ('{"text": "zinc", "mentions": []}', "holds no mentions"),
        ('{"text": "zinc", "mentions": ["zinc"]}', "lacks 'start' and 'end'"),
        ('{"text": "zinc", "mentions": [[0, 4]]}', "lacks 'entity'"),
        ('{"text": ["zinc"], "mentions": []}', "text must be a string"),
        ('{"text": "zinc", "mentions": [{"start": 1, "end": 5, "entity": "zinc"}]}', "no span"),
        (record("zinc", Q758="zinc"), "None of the mentions' entities, such as 'Q758'"),
    ],
)
def test_a_faulty_file_is_refused_before_any_training(train, tmp_path, line, message):
    with pytest.raises(wk.WordknitError, match=message):
        train([line])
    assert not (tmp_path / "out").exists()


def test_a_mention_may_be_a_list_of_its_start_its_end_and_its_entity(write):
    as_list = write("list.jsonl", '{"text": "zinc", "mentions": [[0, 4, "zinc"]]}')
    as_object = write("object.jsonl", record("zinc", zinc="zinc"))
    assert read_links(as_list, "utf-8") == read_links(as_object, "utf-8")


def test_spans_that_cut_words_get_a_warning(write, capsys):
    record = {"text": "Ansa sang", "mentions": [{"start": 0, "end": 3, "entity": "Ansa"}]}
    read_links(write("links.jsonl", json.dumps(record)), "utf-8")
    assert "inside a word, such as 'Ans'" in capsys.readouterr().err
