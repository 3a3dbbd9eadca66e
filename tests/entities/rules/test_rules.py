"""The rules against a search of all paths in plain Python."""

import time
import tracemalloc
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordknit.entities.rules.adjacency import Adjacency
from wordknit.entities.rules.miner import RuleMiner
from wordknit.entities.rules.walks import END
from wordknit.entities.triples import Sizes, with_inverses

SIZES = Sizes(entities=7, relations=2)
ENTITY, EVERYONE = st.integers(0, SIZES.entities - 1), np.arange(SIZES.entities, dtype=np.int32)
GRAPHS = st.sets(st.tuples(ENTITY, st.integers(0, 1), ENTITY), min_size=1, max_size=14)


def mined(triples, sizes=SIZES):
    rows = np.array(sorted(triples), np.int32)
    edges = set(map(tuple, with_inverses(rows, sizes.relations).tolist()))
    return RuleMiner(Adjacency.of(rows, sizes)), edges


def pairs_by_body(edges):
    """Return the ends of all paths of up to three edges that visit no entity twice."""
    pairs, paths = defaultdict(set), [((entity,), ()) for entity in range(SIZES.entities)]
    for _ in range(3):
        paths = [
            ((*stops, target), (*body, relation))
            for stops, body in paths
            for source, relation, target in edges
            if source == stops[-1] and target not in stops
        ]
        for stops, body in paths:
            pairs[body].add((stops[0], stops[-1]))
    return pairs


def bodies_of(rules):
    return [tuple(step for step in body if step != END) for body in rules.bodies.tolist()]


@given(GRAPHS, st.integers(0, 3))
def test_path_rules_count_and_fire_as_a_full_search_does(triples, relation):
    miner, edges = mined(triples)
    rules, pairs = miner.paths(relation), pairs_by_body(edges)
    facts = {(source, target) for source, own, target in edges if own == relation}
    asked = {source for source, _ in facts}
    bodies, (firing, _) = bodies_of(rules), rules.apply(EVERYONE, most=2)
    assert (relation,) not in bodies
    assert list(rules.confidences) == sorted(rules.confidences, reverse=True)
    for body, hits, cases in zip(bodies, rules.hits, rules.cases, strict=True):
        assert hits == len(pairs[body] & facts) >= 2
        assert cases == sum(source in asked for source, _ in pairs[body])
    for pair in np.ndindex(SIZES.entities, SIZES.entities):
        expected = [rule for rule, body in enumerate(bodies) if pair in pairs[body]]
        assert firing[:, *pair].tolist() == [*expected, END, END][:2]
        for rule in expected:
            path = rules.evidence(rule, *pair).path
            assert edges.issuperset(path)
            stops = [path[0][0], *(edge[2] for edge in path)]
            assert (stops[0], stops[-1], len(set(stops))) == (*pair, len(stops))
    for source, news in enumerate(rules.best_news(EVERYONE, least=0)):
        new = [any(pair[0] == source for pair in pairs[body] - facts) for body in bodies]
        assert news == rules.confidences[[*new, True].index(True)]


@given(GRAPHS)
def test_where_no_edges_are_parallel_every_rule_with_two_hits_is_found(triples):
    single = {frozenset(triple[::2]): triple for triple in sorted(triples)}.values()
    miner, edges = mined(single)
    facts = {(source, target) for source, relation, target in edges if relation == 0}
    expected = {body for body, pairs in pairs_by_body(edges).items() if len(pairs & facts) >= 2}
    assert set(bodies_of(miner.paths(0))) == expected - {(0,)}


@settings(max_examples=25)
@given(GRAPHS, st.integers(0, 3))
def test_rules_with_constants_count_the_holders_of_an_attribute(triples, relation):
    miner, edges = mined(triples)
    holders = defaultdict(set)
    for source, *attribute in edges:
        holders[tuple(attribute)].add(source)
    asked = {source for source, own, _ in edges if own == relation}
    expected, rules = np.zeros((SIZES.entities,) * 2), miner.constants(relation)
    for source, answer in np.ndindex(expected.shape):
        counts = {
            attribute: (len(some & holders.get((relation, answer), set())), len(some & asked))
            for attribute, some in holders.items()
            if source in some and len(some) > 1
        }
        expected[source, answer] = sum(hits / (cases + 5) for hits, cases in counts.values())
        counts.pop((relation, answer), None)
        best = max(
            (hits / (cases + 5) for hits, cases in counts.values() if hits > 1), default=None
        )
        found = rules.best_rule(source, answer)
        assert (found and found.confidence) == best
        assert not found or counts[found.path[0][1:]] == (found.hits, found.cases)
    np.testing.assert_allclose(rules.for_sources(EVERYONE)[0], expected, rtol=1e-5)
    np.testing.assert_allclose(rules.for_answers(EVERYONE)[0], expected.T, rtol=1e-5)


def test_a_walk_shares_out_its_rule_s_confidence():
    forks = [(0, 0, 1), (0, 0, 2), (1, 0, 3), (2, 0, 3), (2, 0, 4)]
    rules = mined([*forks, (0, 1, 3), (5, 0, 6), (6, 0, 4), (5, 1, 4)])[0].paths(1)
    assert bodies_of(rules) == [(0, 0)]
    assert rules.apply(EVERYONE[:1])[1][0, 3:5] == pytest.approx(np.array([0.75, 0.25]) * 2 / 8)


def test_hubs_with_100_000_edges_cost_little():
    size, (land, tongue) = 100_000, (100_000, 100_001)
    people = np.arange(size)
    triples = [
        np.column_stack(np.broadcast_arrays(people, 0, land)),
        np.column_stack(np.broadcast_arrays(people[1:], 1, tongue)),
        np.column_stack(np.broadcast_arrays(people, 2, (people + 1) % size)),
        [[land, 3, tongue]],
    ]
    mined([(0, 0, 1), (1, 0, 2)])[0].evidence(0, 0, [2], 1)  # compiles
    began = time.process_time()
    miner = RuleMiner(Adjacency.of(np.vstack(triples).astype(np.int32), Sizes(size + 2, 4)))
    [reasons] = miner.evidence(0, 1, [tongue], 9)
    assert [(0, 0, land), (land, 3, tongue)] in [reason.path for reason in reasons]
    assert Counter(map(bool, miner.evidence(tongue, 5, range(10), 3))) == {True: 10}
    assert miner.best_news(1, np.arange(3, dtype=np.int32)).round(1).tolist() == [1, 0, 0]
    assert time.process_time() - began < 10  # all paths would take hours


def test_a_hub_of_the_same_type_as_its_members_is_screened_in_little_memory():
    size, (club, other, thing) = 3_000, (3_000, 3_001, 3_002)
    triples = [(entity, 0, thing) for entity in range(thing)]
    triples += [*((club, 1, member) for member in range(size)), (other, 1, size - 1)]
    miner, _ = mined(triples, Sizes(size + 3, 2))
    rules, known = miner.constants(1), miner.graph.matrix(1)
    tracemalloc.start()
    news = rules.best_news(known, 0.05)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    # `other` also shares a member with the club, so two rules fire for it.
    assert news[[0, other, club]] == pytest.approx([2 / 7, 2**0.25 / 7, 0])
    assert peak < 20e6  # all pairs of members take 200 MB
