import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score

from wordknit.examples import Example, Examples
from wordknit.tasks.metrics import TaskEvaluator, chunks, micro_f1


def figures(kind, gold, answers):
    examples = Examples(kind, [Example("text", tuple(labels)) for labels in gold])
    evaluator = TaskEvaluator.of(examples)
    result = evaluator.report(examples, answers)
    assert micro_f1(evaluator.counts(examples, answers).sum(0)) == pytest.approx(
        result[evaluator.metric]
    )
    return result


@pytest.mark.parametrize("none", ["NA", "no_relation", "Other", "none"])
def test_no_relation_is_no_hit(none):
    gold, answers = ([[none]] * 3 + [["r1"], [last]] for last in ("r2", none))
    result = figures("relation", gold, answers)
    assert (result["metric"], result["precision"], result["recall"]) == ("f1", 1, 0.5)
    assert (result["f1"], result["accuracy"]) == (pytest.approx(2 / 3), 0.8)
    assert figures("text", gold, answers)["metric"] == "accuracy"


def test_the_mean_counts_a_relation_s_two_directions_as_one():
    gold = [["A(e1,e2)"], ["A(e2,e1)"], ["B(e1,e2)"], ["Other"]]
    answers = [["A(e1,e2)"], ["A(e1,e2)"], ["B(e1,e2)"], ["Other"]]
    assert figures("relation", gold, answers)["macro_f1"] == (0.5 + 1) / 2


@given(st.lists(st.tuples(*[st.sampled_from("abcd")] * 2), min_size=1))
def test_classification_agrees_with_scikit_learn(pairs):
    gold, answers = zip(*pairs, strict=True)
    result = figures("text", gold, answers)
    assert result["accuracy"] == pytest.approx(accuracy_score(gold, answers))
    assert result["macro_f1"] == pytest.approx(f1_score(gold, answers, average="macro"))


@pytest.mark.parametrize(
    ("tags", "spans"),
    [
        ("B-a I-a O B-b", [("a", 0, 2), ("b", 3, 4)]),
        ("B-a B-a I-b", [("a", 0, 1), ("a", 1, 2), ("b", 2, 3)]),
        ("I-a I-a O I-a", [("a", 0, 2), ("a", 3, 4)]),
        ("B-a M-a E-a S-a I-a", [("a", 0, 3), ("a", 3, 4), ("a", 4, 5)]),
        ("a a O b", [("a", 0, 2), ("b", 3, 4)]),
    ],
)
def test_tags_make_spans(tags, spans):
    assert list(chunks(tags.split())) == spans


def test_a_span_counts_only_whole():
    result = figures("tagging", [["B-a", "I-a", "B-b", "O"]], [["B-a", "O", "B-b", "O"]])
    assert (result["f1"], result["accuracy"], result["labels"]["b"]["f1"]) == (0.5, 0.75, 1)


def test_tags_without_spans_count_word_by_word():
    result = figures("tagging", [["0", "0", "0", "1"]], [["0", "0", "1", "1"]])
    assert (result["metric"], result["accuracy"], result["f1"]) == ("accuracy", 0.75, 0.75)


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(*[st.sets(st.sampled_from("abc"))] * 2), max_size=8))
def test_several_labels_are_scored_by_the_definitions(pairs):
    pairs = [*pairs, (set(), set())]  # so that the task is multi-label
    result = figures("text", *zip(*pairs, strict=True))
    assert result["labels"].keys() == {label for gold, found in pairs for label in gold | found}
    for label, rates in result["labels"].items():
        correct = sum(label in gold & found for gold, found in pairs)
        support, predicted = (sum(label in pair[side] for pair in pairs) for side in (0, 1))
        assert rates == {
            "precision": correct / max(predicted, 1),
            "recall": correct / max(support, 1),
            "f1": 2 * correct / (predicted + support),
            "support": support,
        }


@pytest.mark.filterwarnings("error")
def test_with_nothing_to_find_every_rate_is_zero():
    result = figures("tagging", [["O", "O"]], [["O", "O"]])
    assert [result[name] for name in ("precision", "recall", "f1", "macro_f1")] == [0] * 4
    assert (result["labels"], result["accuracy"]) == ({}, 1)


@given(st.lists(st.tuples(*[st.sampled_from(["a", "b", "none"])] * 2), min_size=1))
def test_the_confusion_matrix_is_scikit_learns_with_the_negative_class_kept(pairs):
    examples = Examples("relation", [Example("", (gold,)) for gold, _ in pairs])
    found = TaskEvaluator.of(examples).confusion(examples, [(label,) for _, label in pairs])
    expected = confusion_matrix(*zip(*pairs, strict=True), labels=[*found["labels"], "unused"])
    assert found["counts"] == expected[:-1, :-1].tolist()


def test_a_span_with_other_edges_is_both_missed_and_spurious():
    examples = Examples("tagging", [Example("", ("B-x", "I-x", "B-y", "B-y"))])
    found = TaskEvaluator.of(examples).confusion(examples, [("B-x", "O", "B-x", "B-y")])
    assert found == {"labels": ["y", "x", None], "counts": [[1, 1, 0], [0, 0, 1], [0, 1, 0]]}
