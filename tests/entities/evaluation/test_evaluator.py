import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from entitysteps import PAPERS, VARIANTS, model_of, random_tables
from wordknit.cli.evaluation import evaluate as command
from wordknit.entities.evaluation import evaluator
from wordknit.entities.model import ranking_report
from wordknit.entities.models import make_interaction
from wordknit.entities.models.similarities import Block
from wordknit.entities.triples import renumbered


def on_a_line(**places):
    return {key: [place, 0] for key, place in places.items()}


def evaluate(model, *triples, **options):
    return model.evaluate(triples=wk.Graph(triples), **options)


@pytest.mark.parametrize(("name", "norm"), VARIANTS)
@pytest.mark.parametrize("block", [Block(1, 1), Block(2, 3), Block(256, 384)])
@pytest.mark.parametrize("value", [0, 0.1234567])
def test_a_tie_gets_the_middle_rank_at_any_block_size(name, norm, block, value, monkeypatch):
    monkeypatch.setattr(evaluator, "_BLOCK", block)
    vector = value * np.arange(1, 101)
    relation = {"transh": np.eye(200)[100], "rotate": np.tile([0.6, 0.8], 50)}.get(name, vector)
    if name not in PAPERS:
        interaction = make_interaction(name, 100, norm)
        relation = random_tables(interaction, 1, 1)[1][0, : interaction.relation_dim]
    relations = {"r": relation, "s": relation}
    model = model_of(dict.fromkeys("abcde", vector), relations, ["asb"], model=name, norm=norm)
    result = evaluate(model, "arb", "crd")
    assert (result["mean_rank"], result["hits@1"], result["hits@3"]) == (3, 0, 1)
    assert result["mrr"] == pytest.approx(1 / 3)
    assert result["ties"] == "mean rank"


@pytest.mark.parametrize("damaged", "abe")
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_score_that_is_no_number_gives_no_figure(damaged, value):
    entities = {key: [value if key == damaged else 0.5, 1] for key in "abcde"}
    model = model_of(entities, {"r": [0, 0]}, ["crd"])
    with pytest.raises(wk.WordknitError, match="NaN"):
        evaluate(model, "arb")
    with pytest.raises(wk.WordknitError, match="NaN"):
        model.complete("a", "r", "?")


def test_the_headline_covers_both_directions():
    entities = on_a_line(h=0, t=12, a=1, b=2, c=3)
    result = evaluate(model_of(entities, on_a_line(r=10), ["arb"]), "hrt")
    assert (result["tails"]["mean_rank"], result["heads"]["mean_rank"]) == (1, 4)
    assert (result["mrr"], result["mean_rank"], result["queries"]) == (0.625, 2.5, 2)


def test_training_validation_and_test_triples_are_all_filtered():
    tables = on_a_line(a=0, b=10, c=11, d=12, e=30), on_a_line(r=10)

    def tail_rank(valid=(), test=(), **options):
        model = model_of(*tables, ["arb"], valid)
        return evaluate(model, "ard", *test, **options)["tails"]["mean_rank"]

    assert tail_rank() == 2
    assert tail_rank(valid=["arc"]) == 1
    assert tail_rank(test=["arc"]) == 1
    assert tail_rank(known=wk.Graph(["arc", "arz"])) == 1


def test_inverse_relations_keep_their_places_and_stay_out_of_sight():
    entities = on_a_line(a=0, b=10, c=100, d=120, e=200, f=230)
    # Heads are found by inverses that are not the relations' mirror images.
    relations, inverses = on_a_line(p=10, q=20, r=30), [[-10, 1], [-20, 2], [-30, 3]]
    model = model_of(entities, relations, ["apa"], inverses=inverses)
    result = evaluate(model, "erf", "apb", "cqd")
    assert {key: metrics["mrr"] for key, metrics in result["relations"].items()} == dict.fromkeys(
        "pqr", 1
    )
    assert model.complete("c", "q", "?")[0][::2] == ("d", 0)
    assert model.complete("?", "q", "d")[0][::2] == ("c", -2)
    assert [found.key for found in model.complete("e", "?", "f")] == ["r", "q", "p"]


def test_an_unseen_id_is_a_miss_and_is_counted():
    model = model_of(on_a_line(a=0, b=10, c=50), on_a_line(r=10), ["crc"])
    result = evaluate(model, "arb", "arz", "zrb", "asb")
    assert (result["mrr"], result["hits@10"], result["unseen"]) == (0.25, 0.25, 3)
    assert result["mean_rank"] == (1 + 3 * 3) / 4
    assert result["relations"]["r"]["triples"] == 3
    with pytest.raises(
        wk.WordknitError,
        match=r"None of the test triples(?s:.*)'A' is not among the graph's entities",
    ):
        evaluate(model, "ArB")


def test_test_triples_that_training_gives_away_are_counted(capsys):
    trained = [(f"a{i}", "parent_of", f"b{i}") for i in range(20)] + [("x", "child_of", "y")]
    model = wk.train_entities(wk.Graph(trained), epochs=1)
    result = evaluate(model, *[(f"b{i}", "child_of", f"a{i}") for i in range(20)])
    assert (result["reversed_in_training"], result["triples"], result["in_training"]) == (20, 20, 0)
    again = evaluate(model, *trained[:3], *[(f"b{i}", "child_of", f"a{i}") for i in range(20)])
    assert again == result | {"in_training": 3}
    assert "leaving out 3 of the 23 test triples" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("test", "message"),
    [(["arb"], "1 of the 1 test triples, so"), (["arb", "arz"], "the others have an id")],
)
def test_with_no_clean_triple_there_is_no_figure(test, message):
    with pytest.raises(wk.WordknitError, match=message):
        evaluate(model_of(on_a_line(a=0, b=10), on_a_line(r=10), ["arb"]), *test)


def test_the_command_line_says_what_it_left_out(tmp_path, write):
    wk.train(
        tmp_path / "out", graph=wk.Graph(["arb", "brc"]), only="entities", entities={"epochs": 1}
    )
    test = write("test.tsv", "a\tr\tb\na\tr\tc\n")
    printed = CliRunner().invoke(command, [str(tmp_path / "out"), "--triples", str(test)]).stdout
    assert "Filtered ranks of 1 triple." in printed
    assert "Left out: 1 triple that the vectors were trained on." in printed


def test_a_relation_s_shape_turns_at_one_and_a_half():
    trained = ["aob", "cod", "eof", "aog", "aub", "auc", "due", "anb", "cnb", "amb", "amc", "dmb"]
    model = model_of(dict.fromkeys("abcdefg", (0, 0)), dict.fromkeys("ounm", (0, 0)), trained)
    result = evaluate(model, "goa", "gua", "gna", "gma", "fma")
    shapes = {key: metrics["shape"] for key, metrics in result["relations"].items()}
    assert shapes == {"o": "1-1", "u": "1-N", "n": "N-1", "m": "N-N"}
    assert [metrics["triples"] for metrics in result["shapes"].values()] == [1, 1, 1, 2]


_triples = st.lists(st.tuples(*map(st.sampled_from, ["abcdef", "pq", "abcdef"])), min_size=1)


@given(trained=_triples, test=_triples, places=st.lists(st.integers(0, 3), min_size=8, max_size=8))
def test_ranks_equal_counting_by_hand_for_the_model_and_for_popularity(trained, test, places):
    at = dict(zip("abcdefpq", places, strict=True))
    tables = (on_a_line(**{key: at[key] for key in keys}) for keys in ("abcdef", "pq"))
    model, clean = model_of(*tables, trained), set(test) - set(trained)

    def mean_rank(score, triples):
        ranks = []
        for triple in triples:
            for side in (0, 2):
                others = {(*triple[:side], key, *triple[side + 1 :]) for key in "abcdef"}
                negatives = [score(other, side) for other in others - {*trained, *test}]
                positive = score(triple, side)
                above = sum(negative > positive for negative in negatives)
                ranks.append(1 + above + negatives.count(positive) / 2)
        return pytest.approx(np.mean(ranks))

    def votes(triple, side):
        return sum((fact[1], fact[side]) == (triple[1], triple[side]) for fact in set(trained))

    def transe(triple, _):
        return -abs(at[triple[0]] + at[triple[1]] - at[triple[2]])

    results = [(ranking_report(model, renumbered(wk.Graph(test), "abcdef", "pq")), set(test))]
    if clean:
        results.append((evaluate(model, *test), clean))
    for result, ranked in results:
        assert result["triples"] == len(ranked)
        assert result["mean_rank"] == mean_rank(transe, ranked)
        assert result["popularity"]["mean_rank"] == mean_rank(votes, ranked)
