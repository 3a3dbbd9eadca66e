"""Choosing among the entities of one name, and the joint vectors that help."""

import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from commands import run_command
from linkers import build_linker
from wordknit.linking.disambiguation.coherence import Neighbourhoods
from wordknit.linking.disambiguation.context import JointVectors

TOPICS = {
    "planet": ["orbit", "telescope", "crater", "probe", "transit", "sky"],
    "metal": ["poison", "thermometer", "vapour", "ore", "amalgam", "toxic"],
}
NAMES = {"planet": "Mercury", "metal": "Mercury"}
TRIPLES = [
    *(("planet", "near", other) for other in ("Venus", "Earth", "Sun")),
    *(("metal", "near", other) for other in ("Zinc", "Cadmium")),
    ("Mars", "near", "Earth"),
    ("Copper", "near", "Zinc"),
]
GRAPH = wk.Graph(TRIPLES, NAMES)


def records(marking):
    chance = random.Random(0)
    for topic in [*TOPICS] * 150:
        words = " ".join(chance.choices(TOPICS[topic], k=8))
        neighbour = {"planet": "Venus", "metal": "Zinc"}[topic]
        yield {
            "neighbours": {"text": f"Mercury {words} {neighbour}"},
            "entity": {"text": words, "Entity": topic},
            "mentions": {
                "text": f"Hg {words}",
                "mentions": [{"start": 0, "end": 2, "entity": topic}],
            },
        }[marking]


@pytest.fixture
def train(tmp_path, write):
    def train(marking="neighbours", **arguments):
        corpus = write("corpus.jsonl", "\n".join(map(json.dumps, records(marking))))
        given = {"corpus": corpus, "graph": GRAPH, "only": "linker", "linker": {"dim": 16}}
        return wk.train(tmp_path / "out", threads=1, **given | arguments)

    return train


@pytest.mark.parametrize(
    ("text", "entity"),
    [
        ("Mercury", "planet"),
        ("Mercury and Zinc", "metal"),
        ("Mercury and Copper", "metal"),
        ("Mercury, Zinc, Venus and the Sun", "planet"),
    ],
)
def test_the_graph_alone_tells_by_the_other_entities(text, entity):
    assert build_linker(GRAPH).link(text)[0].entity == entity


def test_a_name_gives_itself_no_support_and_the_subject_gives_some():
    linker = build_linker(GRAPH)
    assert [mention.score for mention in linker.link("Mercury, MERCURY")] == pytest.approx(
        [0.6, 0.6]
    )
    assert linker.link("Mercury", "Cadmium")[0].entity == "metal"
    assert linker.link("Mercury", "no such id")[0].entity == "planet"


def test_a_capital_in_mid_sentence_tells_the_firm_from_the_fruit():
    linker = build_linker(wk.Graph([("Apple", "is", "firm"), ("apple", "is", "fruit")]))
    assert [mention.entity for mention in linker.link("at Apple, an apple")] == ["Apple", "apple"]


@pytest.mark.parametrize("marking", ["neighbours", "entity", "mentions"])
def test_a_corpus_teaches_which_words_go_with_which_entity(train, marking):
    project = wk.load(train(marking).path)
    for topic, words in TOPICS.items():
        [mention] = project.link(f"Mercury: {words[0]} and {words[1]}")
        assert mention.entity == topic
        assert mention.score > 0.8
        near = project.similar(topic, source="entities", among="words", top=4)
        assert len({neighbour.key for neighbour in near} & {*words}) >= 2
        nearest = [
            neighbour.key
            for neighbour in project.similar(words[0], source="words", among="entities")
        ]
        assert next(key for key in nearest if key in TOPICS) == topic


def test_a_corpus_s_mentions_become_aliases(train):
    assert train("mentions").link("Hg is toxic poison")[0].entity == "metal"


def test_words_that_a_corpus_seldom_marks_do_not(train, write):
    marked = {"text": "form toxic ore", "mentions": [{"start": 0, "end": 4, "entity": "metal"}]}
    unmarked = {"text": "Hg form ore", "mentions": [{"start": 0, "end": 2, "entity": "metal"}]}
    corpus = write("few.jsonl", "\n".join(map(json.dumps, [marked] * 2 + [unmarked] * 9)))
    assert [mention[:3] for mention in train(corpus=corpus).link("Hg form")] == [(0, 2, "metal")]


def test_the_threshold_leaves_out_doubtful_links(train):
    project = train(linker={"dim": 0, "threshold": 0.7})
    assert project.link("Mercury") == []
    assert project.link("Mercury and Zinc")[0].entity == "metal"
    with pytest.raises(wk.WordknitError, match="share no space"):
        project.similar("orbit", source="words", among="entities")


def test_the_command_line_asks_for_the_entities_near_a_word(train):
    command = ["similar", train().path, "orbit", "--in", "entities"]
    nearest = json.loads(run_command(*command, "--from", "words", "--json"))
    assert nearest[0]["key"] in ("planet", "Venus")


def test_an_update_keeps_the_vectors_and_the_threshold(train, tmp_path):
    train(only="entities,linker", linker={"dim": 16, "threshold": 0.9}, entities={"epochs": 1})
    more = wk.Graph([("god", "near", "Jupiter")], {"god": "Mercury"})
    project = wk.train(tmp_path / "out", graph=more, update=True)
    assert project.link("Mercury: toxic vapour")[0].entity == "metal"
    assert project.link("Mercury") == []


def test_a_run_without_the_corpus_keeps_what_the_corpus_taught(train, capsys):
    train()
    assert train(corpus=None).link("Mercury: toxic vapour")[0].entity == "metal"
    assert "linker: up to date" in capsys.readouterr().err


@given(
    st.lists(st.tuples(*[st.sampled_from("abcdefg")] * 3), min_size=1),
    st.lists(st.tuples(st.integers(0, 6), st.integers(0, 3), st.floats(0, 1)), min_size=1),
)
def test_coherence_is_the_summed_cosine_with_other_names_candidates(triples, candidates):
    graph = wk.Graph(triples)
    size = len(graph.entities)
    joined = np.eye(size)
    for head, _, tail in graph.rows:
        joined[head, tail] = joined[tail, head] = 1
    dense = joined * joined.sum(axis=0) ** -0.5
    dense /= np.linalg.norm(dense, axis=1, keepdims=True)
    entities, names, beliefs = map(np.array, zip(*candidates, strict=True))
    entities %= size
    expected = (dense[entities] @ dense[entities].T * (names[:, None] != names)) @ beliefs
    np.testing.assert_allclose(
        Neighbourhoods.build(graph).coherence(entities, names, beliefs), expected, atol=1e-5
    )


def test_context_similarity_is_the_cosine_with_the_known_words_outside_the_mentions():
    words = wk.Vectors(["sky", "ore", "mercury"], [[3, 0], [0, 4], [9, 9]])
    vectors = JointVectors(words, np.eye(2, dtype=np.float32))
    text = "sky Mercury zzz ore" + " zzz" * 200 + " Mercury"
    spans = [(4, 11), (len(text) - 7, len(text))]
    cosines = vectors.context_similarity(
        text, spans, np.array([0, 0, 0, 1]), np.array([0, 1, 2, 0])
    )
    np.testing.assert_allclose(cosines, [0.6, 0.8, 0, 0], atol=1e-6)
