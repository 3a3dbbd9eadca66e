"""A linker that follows its graph, and counts each gold document once."""

import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from linkers import linked_document, taught_linker
from wordknit.graph import graph_of_rows
from wordknit.linking.candidates.overrides import BLOCKED, Override
from wordknit.linking.disambiguation.context import JointVectors
from wordknit.linking.saving import load_linker, minimal_manifest, save_linker
from wordknit.linking.similar import entities_near_word, words_near_entity
from wordknit.linking.training import update_linker
from wordknit.settings.linker import LinkerSettings

TRIPLES = [
    *((drug, "is_a", "medicine") for drug in ("aspirin", "morphine", "codeine")),
    *((protein, "is_a", "polypeptide") for protein in ("renin", "actin")),
    *(("planet", "near", other) for other in ("Venus", "Earth")),
    ("metal", "near", "zinc"),
    ("Yesterday", "is_a", "song"),
]
NAMES = {"planet": "Mercury", "metal": "Mercury", "god": "Mercury"}
GRAPH = wk.Graph(TRIPLES, NAMES)
LINKS = [
    linked_document("ASA blocks renin and actin", aspirin="ASA"),
    linked_document("MS, zinc or Venus", morphine="MS", zinc="zinc", Venus="Venus"),
    linked_document("smack or ASA", heroin="smack", aspirin="ASA"),
]
TEXTS = ["ASA, MS, renin, codeine, tabs, Earth", "Mercury ore", "Mercury sky", "since yesterday"]


@pytest.fixture(scope="module")
def earlier():
    rules = [Override("tabs", GRAPH.entities.index("codeine")), Override("Earth", BLOCKED)]
    linker = taught_linker(GRAPH, LINKS, rules)
    entities = np.tile(np.float32([0, 0, 1]), (len(GRAPH.entities), 1))
    entities[[linker.rows["planet"], linker.rows["metal"]]] = np.eye(2, 3)
    vectors = JointVectors(wk.Vectors(["sky", "ore"], np.eye(2, 3)), entities)
    return linker.with_common_words({"yesterda"}).with_vectors(vectors)


def updated(linker, graph=GRAPH, links=(), overrides=None):
    return update_linker(linker, graph, links, overrides, LinkerSettings())


def linked(linker, text):
    return [mention.entity for mention in linker.link(text)]


def reopened(linker, folder):
    save_linker(linker, folder)
    return load_linker(folder, minimal_manifest(linker))


@pytest.mark.parametrize("seed", range(3))
def test_the_same_graph_in_any_order_and_the_same_links_change_nothing(earlier, tmp_path, seed):
    assert [linked(earlier, text) for text in TEXTS] == [
        *(["aspirin", "morphine", "codeine", "codeine"], ["metal"], ["planet"], [])
    ]
    graph = wk.Graph(random.Random(seed).sample(TRIPLES, len(TRIPLES)), NAMES)
    linker = updated(reopened(earlier, tmp_path), graph, LINKS)
    for text in TEXTS:
        expected = [old._replace(score=pytest.approx(old.score)) for old in earlier.link(text)]
        assert linker.link(text) == expected


def test_a_retired_entity_takes_its_wordings_and_overrides_along(earlier, tmp_path):
    kept = [triple for triple in TRIPLES if triple[0] not in ("aspirin", "codeine", "Yesterday")]
    linker = updated(earlier, wk.Graph(kept, NAMES))
    assert [linked(linker, text) for text in TEXTS] == [["morphine"], ["metal"], ["planet"], []]
    save_linker(linker, tmp_path)
    saved = "".join(path.read_text().lower() for path in tmp_path.glob("*.json"))
    assert [word for word in ("asa", "tabs", "yesterda") if word in saved] == []


def test_new_overrides_replace_the_old(earlier):
    assert linked(updated(earlier, overrides=[]), "tabs, Earth") == ["Earth"]


@pytest.mark.parametrize("links", [[], LINKS])
def test_an_entity_in_no_triple_is_linked(links):
    entities = [*GRAPH.entities, "heroin", "god"]
    graph = graph_of_rows(entities, GRAPH.relations, GRAPH.rows, NAMES, [("heroin", "junk")])
    linker = updated(taught_linker(GRAPH, links), graph)
    assert linked(linker, "heroin, junk, Mercury and Venus") == [
        *("heroin", "heroin", "planet", "Venus")
    ]
    assert linker.entities_called("mercury") == ["planet", "metal", "god"]


def test_a_new_entity_has_no_joint_vector(earlier):
    linker = updated(earlier, wk.Graph([("god", "near", "Jupiter"), *TRIPLES], NAMES))
    nearest = [neighbour.key for neighbour in entities_near_word(linker, "ore", 99)]
    assert (nearest[0], set(nearest)) == ("metal", set(GRAPH.entities))
    with pytest.raises(wk.WordknitError, match="with a joint vector"):
        words_near_entity(linker, "Jupiter", 1)
    assert entities_near_word(updated(earlier, wk.Graph([("a", "b", "c")])), "ore", 1) == []


def test_a_document_that_comes_again_teaches_the_entity_that_the_graph_lacked(earlier):
    graph = wk.Graph([*TRIPLES, ("heroin", "is_a", "medicine")], NAMES)
    linker = updated(earlier, graph, LINKS)
    assert linked(linker, "smack") == ["heroin"]
    assert (
        sum(count.mentions for count in linker.alias_table.gold.alias_counts if count.text == "ASA")
        == 2
    )


def test_a_text_in_two_files_is_one_document_with_the_mentions_of_both():
    text = "ASA, then asa for renin"
    copies = [linked_document(text, aspirin="ASA"), linked_document(text, aspirin="asa")]
    gold = taught_linker(GRAPH, [*copies, linked_document(text, renin="renin")]).alias_table.gold
    assert [count[2:] for count in gold.link_counts] == [(1, 1)] * 3
    assert set(gold.document_counts.values()) == {1}


@given(st.lists(st.lists(st.sampled_from(range(len(LINKS)))), min_size=1, max_size=4))
def test_however_documents_are_repeated_each_counts_once(runs):
    first, *others = ([LINKS[at] for at in run] for run in runs)
    linker = taught_linker(GRAPH, first)
    for links in others:
        linker = updated(linker, links=links)
    expected = Counter(
        LINKS[at].text[start:end]
        for at in {at for run in runs for at in run}
        for start, end, entity in LINKS[at].mentions
        if entity != "heroin"
    )
    if gold := linker.alias_table.gold:
        assert (
            Counter(text for text, _, count in gold.alias_counts for _ in range(count)) == expected
        )
        assert (
            Counter(text for text, _, links, _ in gold.link_counts for _ in range(links))
            == expected
        )
        assert sum(gold.document_counts.values()) == expected.total()
    assert bool(gold) == bool(expected)
