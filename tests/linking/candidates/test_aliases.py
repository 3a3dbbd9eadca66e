from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from wordknit.linking.candidates.aliases import Alias, Aliases, weighted_aliases

lists = st.lists(
    st.builds(Alias, st.text(max_size=3), st.integers(0, 9), st.floats(0, 9), st.integers(0, 9))
)


@given(first=lists, second=lists)
def test_columns_of_aliases_behave_as_their_list(first, second):
    both, expected = Aliases.of(first) + Aliases.of(second), first + second
    assert list(both) == [both[at] for at in range(len(both))] == expected
    assert both == Aliases.of(expected)


def test_a_prior_counts_triples_and_what_is_no_name_is_left_out():
    triples = [("1", "r", "2"), ("1", "r", "3"), ("1", "r", "it")]
    graph = wk.Graph(triples, {"1": "Ansa"}, [("2", "Corvo"), ("1", "the")])
    assert list(weighted_aliases(graph)) == [Alias("Ansa", 0, 3), Alias("Corvo", 1, 0.2)]
