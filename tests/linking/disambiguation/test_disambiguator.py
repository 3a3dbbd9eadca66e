"""Choosing among the entities of one name, and the joint vectors that help."""

import json
import random
from collections import Counter
from dataclasses import replace
from math import hypot, log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from commands import run_command
from linkers import build_linker, linked_document, taught_linker
from wordknit.corpus import Document
from wordknit.linking.disambiguation import joint_training
from wordknit.linking.disambiguation.coherence import Neighbourhoods
from wordknit.linking.disambiguation.context import JointVectors
from wordknit.linking.disambiguation.disambiguator import Disambiguator
from wordknit.linking.disambiguation.keywords import Keywords, keyword_of
from wordknit.linking.disambiguation.ranker import Ranker
from wordknit.linking.disambiguation.segments import incidence
from wordknit.linking.disambiguation.windows import WindowReader
from wordknit.linking.saving import load_linker, minimal_manifest, save_linker
from wordknit.linking.training import update_linker
from wordknit.project.folder import ProjectFolder
from wordknit.runtime.context import Runtime
from wordknit.settings.linker import LinkerSettings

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
    alone = [linker.link(text)[0].score for text in ("Mercury", "MERCURY")]
    text = "Mercury" + " and" * 20 + " MERCURY"
    assert [mention.score for mention in linker.link(text)] == pytest.approx(alone)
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
    train(only="entities,linker", linker={"dim": 16, "threshold": 0.7}, entities={"epochs": 1})
    more = wk.Graph([("god", "near", "Jupiter")], {"god": "Mercury"})
    project = wk.train(tmp_path / "out", graph=more, update=True)
    assert project.link("Mercury: toxic vapour")[0].entity == "metal"
    assert project.link("Mercury") == []
    nearest = {
        one.key for one in project.similar("orbit", source="words", among="entities", top=99)
    }
    assert nearest == set(GRAPH.entities)  # the new ones have no joint vector
    with pytest.raises(wk.WordknitError, match="not among the entities with a joint vector"):
        project.similar("Jupiter", source="entities", among="words")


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
        Neighbourhoods.build(graph).coherence(entities, names, beliefs, 0 * names),
        expected,
        atol=1e-5,
    )


def test_similarities_are_cosines_with_the_known_words_outside_the_mention():
    words = wk.Vectors(["sky", "ore", "mercury"], [[3, 0], [0, 4], [9, 9]])
    kinds = np.int8([[0, 127], [-127, 0]])
    vectors = JointVectors(words, np.eye(2, dtype=np.float32), kinds)
    text = "sky Mercury zzz ore" + " zzz" * 200 + " Mercury"
    _, windows = WindowReader(words.keys).read([(text, [(4, 11), (len(text) - 7, len(text))])])
    cosines = vectors.similarities(windows, np.array([0, 0, 0, 1]), np.array([0, 1, 2, 0]))
    np.testing.assert_allclose(cosines, [[0.6, 0.8, 0, 0], [0.8, -0.6, 0, 0]], atol=1e-6)


@given(st.lists(st.booleans(), min_size=1, max_size=120).filter(any))
def test_a_window_is_the_twenty_words_on_each_side(is_mention):
    words = [f"w{number:03}" for number in range(len(is_mention))]
    places = [at for at, flag in enumerate(is_mention) if flag]
    _, windows = WindowReader(words).read(
        [(" ".join(words), [(5 * at, 5 * at + 4) for at in places])]
    )
    for at, window in zip(places, windows.tolist(), strict=True):
        expected = [row for row in range(len(words)) if 0 < abs(row - at) <= 20]
        assert [row for row in window if row >= 0] == expected


WORKS = wk.Graph(
    [
        *(("film", "director", "Ford"), ("film", "is", "road movie")),
        *(("book", "publisher", "Viking Press"), ("book", "is", "realist novel")),
        *(("ship", "port", "Boston"), ("ship", "flag", "Panama"), ("ship", "is", "tanker")),
    ],
    dict.fromkeys(["film", "book", "ship"], "Wrath"),
    [("book", "Grapes of Anger")],
)


@pytest.mark.parametrize(
    ("text", "entity"),
    [
        ("Wrath", "ship"),
        ("Wrath is one of his novels", "book"),  # a word of a neighbour's name
        ("He directed Wrath", "film"),  # of a relation's
        ("Wrath, or the grapes", "book"),  # of its own alias
        ("Wrath is a movie" + ", and so on" * 20 + ": Wrath, a novel", "book"),
    ],
)
def test_the_graph_alone_tells_by_the_words_nearby(text, entity, tmp_path):
    save_linker(linker := build_linker(WORKS), tmp_path)
    reopened = load_linker(tmp_path, minimal_manifest(linker))
    assert replace(reopened, threshold=0).link(text)[-1].entity == entity


def test_a_long_text_is_answered_as_its_parts_are():
    linker, gap = build_linker(WORKS), " and" * 25 + ". "
    part = f"Wrath, a novel{gap}Wrath, a movie{gap}Wrath, a Viking movie{gap}"
    expected = [(one.entity, pytest.approx(one.score)) for one in linker.link(part)]
    assert len(expected) == 3
    assert [(one.entity, one.score) for one in linker.link(part * 400)] == expected * 400


def test_keywords_are_found_in_chinese():
    triples = [("甲", "是", "水果"), ("甲", "产地", "山东"), ("乙", "是", "科技公司")]
    linker = build_linker(wk.Graph(triples, {"甲": "苹果", "乙": "苹果"}))
    assert [linker.link(text)[0].entity for text in ("苹果", "苹果这家公司的科技")] == ["甲", "乙"]


def test_an_entity_that_triples_point_at_beats_one_that_they_describe():
    triples = [*(("town", "r", f"x{n}") for n in range(4)), *((f"y{n}", "r", "city") for n in "12")]
    linker = build_linker(wk.Graph(triples, {"town": "Elwin", "city": "Elwin"}))
    assert linker.link("Elwin")[0].entity == "city"


def test_the_exact_spelling_counts():
    triples = [("a", "r", "x"), ("a", "r", "y"), ("b", "r", "z")]
    linker = build_linker(wk.Graph(triples, {"a": "Red Tide", "b": "Red tide"}))
    assert [one.entity for one in linker.link("a Red Tide, a Red tide")] == ["a", "b"]


def test_gold_mentions_outweigh_the_graph_as_they_grow():
    def score(count):
        links = [linked_document(f"Mercury {number}", metal="Mercury") for number in range(count)]
        [mention] = taught_linker(GRAPH, links).link("Mercury")
        assert mention.entity == "metal"
        return mention.score

    assert 0.5 < score(1) < score(5) < score(30)
    assert score(30) > 30 / 31


def test_an_entity_that_the_corpus_never_mentions_is_known_by_its_kind(write, tmp_path):
    kinds = {"planet": "class 1", "metal": "class 2"}
    members = [(f"{topic[0]}{number}x", topic) for topic in TOPICS for number in range(12)]
    triples = [(member, "is", kinds[topic]) for member, topic in members]
    graph = wk.Graph([*triples, *((topic, "is", kinds[topic]) for topic in TOPICS)], NAMES)
    chance = random.Random(0)
    lines = [" ".join([name, *chance.choices(TOPICS[topic], k=8)]) for name, topic in members * 12]
    corpus = write("corpus.jsonl", "\n".join(json.dumps({"text": line}) for line in lines))
    given = {"corpus": corpus, "graph": graph, "only": "linker", "linker": {"dim": 16}}
    linker = ProjectFolder(wk.train(tmp_path / "out", threads=1, **given).path).linker()
    # Nothing is left of the two entities' own vectors.
    vectors = linker.disambiguator.vectors
    linker = linker.with_vectors(replace(vectors, entities=np.zeros_like(vectors.entities)))
    reordered = wk.Graph(list(graph.triples())[::-1], NAMES)
    for one in (linker, update_linker(linker, reordered, [], None, LinkerSettings())):
        for topic, words in TOPICS.items():
            [mention] = one.link(f"Mercury: {words[0]} and {words[1]}")
            assert mention.entity == topic
            assert mention.score > 0.8


WORD = st.sampled_from(["tarn", "mill", "old", "ford", "oak", "the"])
NAME = st.lists(WORD, min_size=1, max_size=3).map(" ".join)


@given(st.lists(st.tuples(NAME, NAME, NAME), min_size=1), st.lists(WORD, max_size=20))
def test_keyword_overlap_sums_the_tf_idf_of_each_word_in_the_window_once(triples, window):
    graph, expected = wk.Graph(triples), []
    size = len(graph.entities)
    for entity in graph.entities:
        own = [triple for triple in triples if entity in triple[::2]]
        names = [
            *{entity, *(end for triple in own for end in triple[::2])},
            *{r for _, r, _ in own},
        ]
        counts = Counter(word for name in names for word in {*name.split()} - {"the"})
        holders = Counter(word for name in graph.entities for word in {*name.split()})
        weights = {
            word: (1 + log(count)) * log((size + 1) / max(holders[word], 1), size + 1)
            for word, count in counts.items()
        }
        length = hypot(*weights.values())
        expected.append(sum(weights.get(word, 0) for word in {*window}) / (1 + length))
    windows, _ = WindowReader().read([(" ".join(["oak", *window]), [(0, 3)])])
    overlaps = Keywords.build(graph).overlap(windows, np.zeros(size, np.intp), np.arange(size))
    np.testing.assert_allclose(overlaps, expected, atol=2e-3)


def test_a_hub_keeps_its_rarest_words():
    triples = [("hub", "r", f"n{number} common") for number in range(500)]
    graph = wk.Graph([*triples, *((f"n{number}", "r", "z") for number in range(60, 500))])
    keywords = Keywords.build(graph)
    assert np.diff(keywords.edges).max() == 64
    assert {keyword_of(f"n{n}") for n in range(60)} < {*keywords.hashes[: keywords.edges[1]]}


def test_a_linker_with_neighbourhoods_alone_keeps_the_scores_of_format_1(tmp_path):
    linker = replace(build_linker(GRAPH), disambiguator=Disambiguator(Neighbourhoods.build(GRAPH)))
    save_linker(linker, tmp_path)
    linker = load_linker(tmp_path, minimal_manifest(linker))
    assert linker.link("Mercury")[0].score == pytest.approx(3 / 5)
    assert linker.link("Mercury, Zinc")[0].entity == "metal"


def test_one_more_triple_never_lowers_an_entity_s_odds():
    assert 0 < Ranker().inward_share <= Ranker().prior


@pytest.mark.parametrize("outputs", [1_000, 20])
def test_entities_of_one_hub_get_like_vectors_also_with_shared_outputs(monkeypatch, outputs):
    monkeypatch.setattr(joint_training, "_MOST_OUTPUTS", outputs)
    graph = wk.Graph([(f"leaf{number}", "in", f"hub{number % 4}") for number in range(100)])
    documents = [(Document("some words to learn " * 9), [])]
    settings = LinkerSettings(dim=16, epochs=3)
    vectors, _ = joint_training.train_joint(documents, graph, settings, 0, Runtime())
    leaves = vectors.entities[[graph.entities.index(f"leaf{number}") for number in range(100)]]
    cosines = leaves.astype(float) @ leaves.T
    assert np.diag(cosines) == pytest.approx(1, abs=2e-3)
    np.fill_diagonal(cosines, -1)
    assert (cosines.argmax(axis=1) % 4 == np.arange(100) % 4).all()


@given(cells=st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4))), counts=st.booleans())
def test_an_incidence_matrix_equals_a_dense_one(cells, counts):
    rows, columns = np.array(cells, np.int32).reshape(-1, 2).T
    expected = np.zeros((4, 5))
    np.add.at(expected, (rows, columns), 1)
    matrix = incidence([(rows[:2], columns[:2]), (rows[2:], columns[2:])], (4, 5), counts)
    assert np.array_equal(matrix.toarray(), expected if counts else expected > 0)
