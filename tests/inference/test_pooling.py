import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import BertConfig

from wordknit.encoder.models.architectures import WordknitBertForTask
from wordknit.inference import pooling

LOGITS = st.tuples(st.floats(-9, 9), st.floats(-9, 9))


def network_for(labels, **recorded):
    sizes = {"vocab_size": 4, "hidden_size": 4, "num_attention_heads": 1, "num_hidden_layers": 0}
    config = BertConfig(**sizes, id2label=dict(enumerate(labels)), task="text", **recorded)
    return WordknitBertForTask(config).eval()


def pooled(network, rows):
    return network.pooled(torch.tensor(rows), torch.zeros(len(rows), dtype=bool))[0]


@pytest.mark.parametrize(
    ("labels", "background"),
    [
        ("0 1", "0"),
        ("True False", "False"),
        ("non-serious serious", "non-serious"),
        ("entailment not_entailment", "not_entailment"),
        ("严重 非严重", "非严重"),
        ("fever none rash", "none"),
        ("negative positive", ""),
        ("0 1 2", ""),
        ("notice nonsense", ""),
    ],
)
def test_the_usual_spellings_of_a_background_label(labels, background):
    assert pooling.background_labels(labels.split()) == background.split()


def test_parts_that_hold_nothing_never_outweigh_one_that_holds_something():
    rows = [[0.0, 9.0]] * 50 + [[2.0, 1.0]]
    for labels, recorded, winner in [
        (["rash", "none"], {}, 0),
        (["rash", "0"], {"background": ["0"]}, 0),
        (["rash", "fever"], {}, 1),
    ]:
        assert pooled(network_for(labels, **recorded), rows).argmax() == winner


@pytest.mark.parametrize("recorded", [{}, {"background": ["0"], "sure_evidence": []}])
def test_beside_a_background_no_further_part_lowers_a_label(recorded):
    network = network_for(["0", "1"], **recorded)

    @given(LOGITS, st.lists(st.tuples(LOGITS, st.booleans()), min_size=1, max_size=12))
    def check(first, more):
        logits, is_sentence = map(torch.tensor, zip((first, False), *more, strict=True))
        rows = [network.pooled(logits[:n], is_sentence[:n]) for n in range(1, len(logits) + 1)]
        assert network.probabilities(torch.cat(rows))[:, 1].diff().min() >= -1e-6

    check()


@pytest.mark.parametrize(
    ("rest", "lone", "winner"),
    [(8.0, 8.0, 1), (8.0, 10.0, 1), (7.0, 8.0, 0), (7.0, 6.0, 1), (2.0, 3.0, 0)],
)
@pytest.mark.parametrize("count", [2, 5, 300])
def test_a_lone_part_beats_a_rest_that_leans_but_not_one_that_is_sure(rest, lone, winner, count):
    network = network_for(["good", "bad"], sure_evidence=[4.0, 4.0])
    assert pooled(network, [[0.0, rest]] * count + [[lone, 0.0]]).argmax() == winner


def test_sure_evidence_is_the_median_of_a_label_s_right_answers_or_else_of_all():
    evidence = np.array([[2.0, 0, 0], [3, 0, 0], [7, 0, 0], [0, 0.5, 0], [9, 0, 0], [0, 0, 9]])
    assert pooling.sure_evidence(evidence, np.array([0, 0, 0, 1, 2, -1])) == [3, 1, 2]


@pytest.mark.parametrize(("lone", "winner"), [(4.0, 0), (3.0, 1)])
def test_in_an_old_task_a_lone_part_beats_a_uniform_rest_unless_far_less_sure(lone, winner):
    rows = [[0.0, 10.0]] * 300 + [[lone, 0.0]]
    assert pooled(network_for(["good", "bad"]), rows).argmax() == winner
