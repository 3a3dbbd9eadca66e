"""The audit, and the overrides with which a user answers it."""

import json

import pytest

import wordknit as wk
from commands import run_command
from layout import manifest

TRIPLES = [
    ("Ansa", "lives_in", "Port_Elwin"),
    ("Brin", "lives_in", "Upper_Tarn"),
    ("song", "by", "Corvo"),
    ("town", "near", "Port_Elwin"),
    ("river", "near", "Upper_Tarn"),
]
NAMES = {"song": "Yesterday", "town": "Marl", "river": "Marl"}
LINES = [
    *["Ansa left Port Elwin yesterday. It rained."] * 4,
    *["Brin fished the Marl at Upper Tarn."] * 2,
    "Port Elwin faces Marl.",
    "Nothing here.",
]


@pytest.fixture
def train(tmp_path, write):
    def train(overrides=None, lines=LINES, graph=None, only="linker"):
        return wk.train(
            tmp_path / "out",
            corpus=write("corpus.txt", "\n".join(lines)),
            graph=graph or wk.Graph(TRIPLES, NAMES),
            overrides=None if overrides is None else write("overrides.txt", overrides),
            only=only,
            entities={"epochs": 1},
            linker={"dim": 0},
        )

    return train


def audit_of(project):
    return manifest(project, "linker")["audit"]


def linked(project, text):
    return [(text[mention.start : mention.end], mention.entity) for mention in project.link(text)]


def test_the_audit_counts_and_points_at_what_to_check(train):
    audit = audit_of(train())
    assert (audit["documents"], audit["sentences"], audit["links"]) == (8, 12, 20)
    assert audit["sentences_with_a_link"] == 7 / 12
    assert audit["entities_seen"] == 7 / 8
    assert audit["frequent"][0] == {
        **{"text": "Port Elwin", "entity": "Port_Elwin", "name": "Port Elwin", "count": 5}
    }
    assert "likely_false" not in audit
    [ambiguous] = audit["ambiguous"]
    assert [(entry["entity"], entry["count"]) for entry in ambiguous["entities"]] == [
        ("river", 2),
        ("town", 1),
    ]


def test_training_prints_the_audit(write, tmp_path):
    graph = write("graph.tsv", "Ansa\tlives_in\tPort_Elwin\nYesterday\tby\tCorvo\n")
    files = ["--corpus", write("corpus.txt", "\n".join(LINES)), "--graph", graph]
    printed = run_command("train", tmp_path / "out", *files, "--only", "linker")
    assert "42% of the sentences have one, and 75% of the entities occur" in printed
    assert "Port Elwin 5 | Ansa 4 | yesterday 4" in printed


@pytest.mark.parametrize(
    "overrides",
    [
        "yesterday\nMarl = river\nthe Port = Port_Elwin\n",
        "\ufeff# mine\r\n\r\nYESTERDAY =\r\nMarl=town\r\nmarl\triver\r\nthe Port = port elwin",
    ],
)
def test_overrides_block_and_add(train, overrides):
    assert linked(train(), "Yesterday") == [("Yesterday", "song")]
    project = wk.load(train(overrides).path)
    assert linked(project, "Yesterday the port faced Marl") == [
        ("the port", "Port_Elwin"),
        ("Marl", "river"),
    ]


def test_an_override_may_name_any_word_and_warns_if_it_is_idle(train, capsys):
    project = wk.load(train("It = song # the one\nR = river\nMarl # too common\nMarll").path)
    assert linked(project, "Is it It, R or Marl?") == [("It", "song"), ("R", "river")]
    warnings = [line for line in capsys.readouterr().err.splitlines() if "Warning" in line]
    assert ["line 4: 'Marll' is none" in line for line in warnings] == [True]


def test_an_update_keeps_the_audit_and_takes_new_overrides_and_settings(train, tmp_path, write):
    def update(**arguments):
        more = wk.Graph([("Tarn", "r", "song")])
        return wk.train(tmp_path / "out", graph=more, update=True, **arguments)

    audit = audit_of(train("Marl", only="entities,linker"))
    assert update().link("Marl") == []
    project = update(overrides=write("other.txt", "Tarn"))
    assert [words for words, _ in linked(project, "Marl Tarn")] == ["Marl"]
    assert update(overrides=tmp_path / "other.txt", linker={"threshold": 0.99}).link("Marl") == []
    assert audit_of(project) == audit


def test_an_override_goes_before_a_document_s_own_abbreviation(train):
    assert linked(train("PE"), "Port Elwin (PE)") == [("Port Elwin", "Port_Elwin")]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("\nPE = Port Elwyn", "line 2: the graph has no entity 'Port Elwyn'. Did you mean"),
        (
            "the stream = Marl",
            "line 1: several entities are called 'Marl'. Give an id: town, river",
        ),
    ],
)
def test_a_faulty_override_is_refused_before_any_training(train, tmp_path, overrides, message):
    with pytest.raises(wk.WordknitError, match=message):
        train(overrides)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("capitals_count", [True, False])
def test_a_corpus_shows_whether_the_graph_s_capitals_set_names_apart(train, capitals_count):
    longer = [f"Port Elwin{letter}" for letter in "abcdfghjklmnopqrtuvwxz"]
    graph = wk.Graph([(name, "r", "Yesterday") for name in [*longer, "Corvo"]])
    lines = [
        f"We met Corvo at {name if capitals_count else name.lower()} yesterday." for name in longer
    ]
    project = wk.load(train(lines=lines, graph=graph).path)
    text = "Yesterday, corvo sang Yesterday, as yesterday"
    expected = [11, 22] if capitals_count else [0, 11, 22, 36]
    assert [mention.start for mention in project.link(text)] == expected
    left_out = [entry["text"] for entry in audit_of(project)["left_out"]]
    assert left_out == ["yesterday"] * capitals_count


def test_a_corpus_s_other_kinds_of_mentions_do_no_harm(write, capsys):
    records = [
        {"text": "hello @bob", "mentions": ["@bob"], "entity": {"kind": "tweet"}},
        {"text": "Marl", "mentions": [{"start": 0, "end": 9, "entity": "town"}], "entity": 7},
    ]
    documents = list(wk.read_corpus(write("c.jsonl", "\n".join(map(json.dumps, records)))))
    assert [(document.entity, document.mentions) for document in documents] == [
        (None, ()),
        ("7", ()),
    ]
    assert "lie outside their text" in capsys.readouterr().err
