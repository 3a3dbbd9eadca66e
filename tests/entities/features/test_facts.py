"""Each feature's facts, against the graph read triple by triple."""

from collections import Counter
from math import log1p

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path

import wordknit as wk
from wordknit.entities.features import FEATURES, chosen_features
from wordknit.entities.features.knowledge import Knowledge, Neighbourhoods
from wordknit.entities.features.table import FeatureTable, shuffled
from wordknit.errors import SettingsError

IDS = st.sampled_from("abcdefg")
GRAPHS = st.lists(st.tuples(IDS, st.sampled_from(["is_a", "near"]), IDS), min_size=1, max_size=40)


def table_of(triples, types=None):
    graph = wk.Graph(triples)

    def parents_of(key):
        return [tail for head, relation, tail in triples if (head, relation) == (key, "is_a")]

    neighbourhoods = Neighbourhoods.of(graph.rows, len(graph.entities))
    hierarchy = (lambda key: (types or {}).get(key, ())), parents_of
    knowledge = Knowledge(graph.entities, graph.relations, neighbourhoods, *hierarchy, str)
    vectors = wk.Vectors(graph.entities, np.arange(len(graph.entities))[:, None])
    return FeatureTable(vectors, knowledge, list(FEATURES))


def facts(table, feature, key):
    return FEATURES[feature].facts(table.knowledge, table.row(key))


@given(GRAPHS)
def test_relations_are_counted_and_neighbours_need_three_to_share_them(triples):
    table, ends = table_of(triples), []
    for head, relation, tail in set(triples):
        ends += [(head, f"head\t{relation}", tail), (tail, f"tail\t{relation}", head)]
    sharing = Counter(end[1:] for end in ends)
    for key in table:
        own = [end[1:] for end in ends if end[0] == key]
        counts = Counter(role for role, _ in own)
        assert facts(table, "relations", key) == {role: log1p(n) for role, n in counts.items()}
        assert facts(table, "neighbours", key).keys() == {
            "\t".join(end) for end in own if sharing[end] >= 3
        }


@given(GRAPHS)
def test_ancestors_are_all_that_can_be_reached_even_in_circles(triples):
    table = table_of(triples)
    edges = np.zeros((len(table), len(table)))
    for head, relation, tail in triples:
        edges[table.row(head), table.row(tail)] += relation == "is_a"
    for key, distances in zip(table, shortest_path(edges), strict=True):
        reached = {table.keys[row] for row in np.flatnonzero(np.isfinite(distances))}
        assert facts(table, "ancestors", key).keys() == reached


def test_a_type_leads_on_to_what_is_above_it_and_a_long_chain_keeps_its_nearest():
    chain = [(f"c{level}", "is_a", f"c{level + 1}") for level in range(200)]
    table = table_of([("Ansa", "near", "c100"), *chain], types={"Ansa": ("c0", "Person")})
    assert facts(table, "types", "Ansa").keys() == {"c0", "Person"}
    assert facts(table, "ancestors", "Ansa").keys() == {
        *("Ansa", "Person"),
        *(f"c{level}" for level in range(62)),
    }


def test_a_hub_keeps_the_neighbours_that_most_share():
    triples = [(f"film {n}", "cast", f"star {star}") for star in range(50) for n in range(star + 3)]
    kept = facts(table_of(triples), "neighbours", "film 0")
    assert kept.keys() == {f"head\tcast\tstar {star}" for star in range(18, 50)}


def test_hashing_keeps_the_products_of_the_bags_and_its_columns_between_releases():
    table = table_of([(f"e{n}", "is_a", f"e{n // 2}") for n in range(1, 200)])
    columns = table.hashed(np.arange(200))[:, 128:640]
    bags = [table.facts(row)["ancestors"] for row in range(200)]
    exact = [[sum(one[fact] * two.get(fact, 0) for fact in one) for two in bags] for one in bags]
    assert np.abs(columns @ columns.T - exact).mean() < 0.02
    assert columns[table.row("e0"), 136] == -1  # saved tasks count on it


def test_the_control_gives_each_entity_the_vector_and_all_features_of_one_other():
    table = table_of([(f"e{n}", "is_a", f"e{n // 4}") for n in range(1, 60)])
    control, rows = shuffled(table), np.arange(len(table))
    sources = control.matrix[:, 0].astype(int)
    assert sorted(sources) == list(rows)
    assert np.mean(sources == rows) < 0.1
    assert np.array_equal(control.hashed(rows), table.hashed(sources))


def test_an_unknown_feature_is_refused_with_the_known_ones():
    assert chosen_features(["relations", "types"]) == ["types", "relations"]
    with pytest.raises(SettingsError, match=r"(?s)'neighbors'.*neighbours.*none, or some of"):
        chosen_features(["neighbors"])
