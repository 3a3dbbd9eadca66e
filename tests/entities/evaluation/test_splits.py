import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from wordknit.entities.evaluation.splits import held_out_split
from wordknit.entities.triples import NO_TRIPLES, Sizes


@given(
    st.lists(st.tuples(*map(st.sampled_from, ["abcdefgh", "pqr", "abcdefgh"])), min_size=1),
    st.integers(1, 40),
)
def test_a_split_leaves_every_id_in_training_and_no_triple_in_both_parts(triples, wanted):
    graph = wk.Graph(triples)
    sizes = Sizes(len(graph.entities), len(graph.relations))
    training, valid, _ = held_out_split(graph.rows, NO_TRIPLES, sizes, wanted)
    assert len(valid) <= wanted
    assert sorted(training.tolist() + valid.tolist()) == sorted(graph.rows.tolist())
    assert (len(set(training[:, ::2].flat)), len(set(training[:, 1]))) == sizes


def test_a_graph_with_nothing_to_spare_says_why_and_trains_on_everything(capsys):
    model = wk.train_entities(wk.Graph([(f"a{i}", "r", f"b{i}") for i in range(10)]))
    assert "no triple can be held out, as each has an entity" in capsys.readouterr().err
    assert (len(model.vectors), len(model.triples), model.validation) == (20, 10, None)
    assert all(model.complete(f"a{i}", "r", "?")[0].key == f"b{i}" for i in range(10))


@pytest.mark.parametrize(
    ("valid", "message"),
    [
        (["arb"], "in the graph too"),
        (["xry"], "None of the validation triples"),
        ("a.tsv", "a.tsv does not exist"),
    ],
)
def test_validation_triples_that_cannot_serve_are_refused(valid, message):
    valid = wk.Graph(valid) if isinstance(valid, list) else valid
    with pytest.raises(wk.WordknitError, match=message):
        wk.train_entities(wk.Graph(["arb", "brc"]), valid_triples=valid)
