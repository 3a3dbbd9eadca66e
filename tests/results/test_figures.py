"""Results that are dicts: their declared types, and their tables."""

import copy
import json
from typing import get_type_hints

import pytest
from pydantic import TypeAdapter

import wordknit as wk
from invented import SENTENCE
from notebook import shown_rows, shown_text
from wordknit.results.figures import Figures


@pytest.fixture(scope="module")
def results(tuned, homes, tmp_path_factory):
    quick = {"train": homes, "finetune": {"epochs": 1}, "threads": 1}
    comparison = wk.compare(tuned, test=homes, seeds=1, **quick)
    pairs = [("ferry", "tide", 9), ("ferry", "goat", 1), ("goat", "snow", 8)]
    results = [
        tuned.evaluate(pairs=pairs),
        tuned.evaluate(analogies=[("ferry", "tide", "goat", "snow")]),
        tuned.evaluate(triples=[("Ansa", "neighbour_of", "Brin")], threads=1),
        tuned.evaluate(links=[(SENTENCE, [(0, 4, "Ansa")])]),
        tuned.evaluate(task="home", test=homes, threads=1),
        *(comparison, wk.compare([tuned], test=homes, seeds=1, **quick)),
        *(wk.finetune(tuned, task="home", **quick), wk.inspect(tuned), wk.inspect(homes)),
        wk.train(tuned, dry_run=True, words={"dim": 3}),
        *(wk.remove(tuned, task="home"), wk.undo(tuned)),
    ]
    return {type(result).__name__: result for result in results}


def test_each_kind_of_result_has_what_it_declares(results):
    def kinds(base):
        return {name for kind in base.__subclasses__() for name in (kind.__name__, *kinds(kind))}

    assert results.keys() == {name for name in kinds(Figures) if not name.startswith("_")}
    for result in results.values():
        for name, hint in get_type_hints(type(result)).items():
            assert getattr(result, name) is result[name]
            checker = TypeAdapter(list[dict] if name == "ranking" else hint)
            checker.validate_python(result[name], strict=True)
        with pytest.raises(AttributeError, match=r"has no 'nothing'\. It has: "):
            result.nothing  # noqa: B018


def test_each_is_still_a_dict(results):
    for result in results.values():
        assert isinstance(result, dict)
        assert json.loads(json.dumps(result)) == result == copy.deepcopy(result) == {**result}


def test_each_makes_a_frame_and_a_table(results):
    for result in results.values():
        assert 0 < len(result.to_pandas()) == len(result.to_polars())
        assert len(shown_rows(result)) > len(result.to_pandas())


def test_a_comparison_shows_its_arms_its_gains_and_its_verdict(results):
    result = results["Comparison"]
    arms, plain = result.to_pandas().set_index("arm"), result["gains"]["plain"]
    assert list(arms.index) == ["majority", "graph alone", *result["arms"]]
    assert arms.loc["knowledge", "mean"] == result["arms"]["knowledge"]["mean"]
    assert arms.loc["plain", ["gain", "low", "high"]].tolist() == [
        *(plain["gain"], plain["low"], plain["high"])
    ]
    interval = f"{plain['low']:+.3f} to {plain['high']:+.3f}"
    assert ["over plain", f"{plain['gain']:.3f}", interval] in shown_rows(result)
    assert all(words in shown_text(result) for words in (result.reason, *result.warnings))
