"""What `complete` and `suggest` promise under both presets."""

import pickle
import shutil
import weakref
from pathlib import Path

import numpy as np
import pytest

import wordknit as wk
from entitysteps import kinships
from wordknit.entities.changes import graph_of
from wordknit.entities.model import suggestions_for
from wordknit.runtime.memory import collector_paused

TRIPLES, NAMES, LEFT_OUT = kinships()


def facts_in(reasons):
    return {tuple(triple) for reason in reasons for triple in reason["triples"]}


def test_an_answer_has_its_path_in_names_and_still_unpacks_as_four_fields(project):
    [answer] = project.complete("d0", "grandparent", "a0")
    key, name, _, known = answer
    assert (key, name, known) == ("a0", "Old", False)
    assert answer.reasons[0] == {
        "text": f"{NAMES['d0']} –parent→ Mr –parent→ Old (holds in 59 of 59 cases)",
        "triples": [["d0", "parent", "c0"], ["c0", "parent", "a0"]],
        "confidence": 59 / 64,
    }
    assert pickle.loads(pickle.dumps(answer))._asdict() == answer._asdict()
    from_the_tail = project.complete("?", "grandparent", "a0", top=999)
    [backwards] = (one.reasons[0]["text"] for one in from_the_tail if one.key == "d0")
    assert backwards.startswith(f"Old ←parent– Mr ←parent– {NAMES['d0']} (")


def test_new_answers_fall_in_probability_and_agree_with_the_whole_triple(project):
    every = project.complete("e5", "lives in", "?", top=8)
    new = project.complete("e5", "lives in", "?", top=7, new=True)
    assert [(one.key, one.probability) for one in every if one.known] == [("town2", 1)]
    assert new == [one for one in every if not one.known]
    probabilities = [one.probability for one in new]
    assert probabilities == sorted(probabilities, reverse=True)
    assert 0 <= probabilities[-1] < probabilities[0] < 0.2  # nobody has two homes
    [whole] = project.complete("e5", "lives in", new[1].key)
    assert whole._asdict() == new[1]._asdict()
    assert project.complete("e5", "lives in", "town2", new=True) == []
    assert project.complete("a3", "spouse", "a3")[0].probability == 0


def test_a_missing_relation_gets_the_probability_of_its_triple(project):
    found = {one.key: one for one in project.complete("d0", "?", "a0")}
    [whole] = project.complete("d0", "grandparent", "a0")
    assert (found["grandparent"].probability, len(found)) == (whole.probability, 5)
    assert found["grandparent"].reasons == whole.reasons
    assert "parent" not in [one.key for one in project.complete("d0", "?", "c0", new=True)]


def test_suggestions_are_new_of_fitting_ends_and_rest_on_facts(project):
    found = project.suggest(top=30)
    assert [one.probability for one in found] == sorted(one.probability for one in found)[::-1]
    assert len({one[:3] for one in found} - set(TRIPLES)) == 30
    for one in found:
        assert ("town" in one.head, "town" in one.tail) == (False, one.relation == "lives_in")
        assert facts_in(one.reasons) <= set(TRIPLES)
    [whole] = project.complete(*found[0][:3])
    assert found[0][-2:] == (pytest.approx(whole.probability, abs=1e-4), whole.reasons)
    assert project.suggest("Grandparent", top=1)[0][:3] == LEFT_OUT[0]
    with pytest.raises(wk.WordknitError, match="Did you mean 'spouse'"):
        project.suggest("spuse")


def test_the_mined_rules_are_freed_as_soon_as_their_model_is():
    model = wk.train_entities(wk.Graph(TRIPLES), epochs=1, dim=8)
    types = dict.fromkeys(model.vectors.keys, "thing")
    with collector_paused():
        assert suggestions_for(model, [0, 1], top=3, types=types)
        rules = weakref.ref(model.predictor.rules)
        del model
        assert rules() is None


def test_the_blend_finds_what_rules_or_only_names_give_away(projects):
    found = {one[:3]: one for one in projects["best"].suggest(top=3)}
    assert found.keys() == set(LEFT_OUT)
    assert min(one.probability for one in found.values()) > 0.5
    assert "similar names" in found["d2", "cousin", "e2"].reasons[-1]["text"]
    fast, best = (project.evaluate(triples=LEFT_OUT) for project in projects.values())
    assert (fast["signals"], best["signals"][-1]) == (["embedding"], "names")
    assert best["mrr"] == 1 > best["embedding"]["mrr"] == fast["mrr"]


def test_declared_types_must_have_been_joined_before(projects):
    types = {"d0": ("robot",), "a0": ("human",), "d1": ("human",), "a1": ("human",)}
    found = projects["best"].entities.suggest("grandparent", types=types)
    assert found
    assert LEFT_OUT[0] not in [one[:3] for one in found]


def test_a_single_type_is_not_read_as_its_letters(projects):
    types = {"d0": "humanoid", "a0": "human", "d1": "human", "a1": "human"}
    found = projects["best"].entities.suggest("grandparent", top=1, types=types)
    assert found[0][:3] != LEFT_OUT[0]


def test_after_an_update_reasons_follow_the_graph(project, tmp_path):
    added = [("baby", "parent", "c7"), ("baby", "knows", "c8")]
    retired = [("c0", "parent", "a0"), ("b9", "spouse", "a9")]
    folder = shutil.copytree(project.path, tmp_path / "copy")
    updated = wk.train(folder, graph=added, retire_triples=retired, update=True, threads=1)
    assert not updated.complete("d0", "grandparent", "a0")[0].reasons
    [found] = updated.complete("baby", "grandparent", "a7")
    assert facts_in(found.reasons[:1]) == {added[0], ("c7", "parent", "a7")}
    suggested = [one[:3] for one in updated.suggest(top=50)]
    assert not set(retired).intersection(suggested)
    assert ("baby", "grandparent", "a7") in suggested[: 10 if updated.entities.blend else 50]
    np.testing.assert_array_equal(updated.entities.calibration, project.entities.calibration)
    other = "fast" if project.entities.blend else "best"
    with pytest.raises(wk.WordknitError, match=r"preset is \w+ in the trained model"):
        wk.train(folder, graph=added, update=True, entities={"preset": other})


def test_a_relation_that_has_lost_all_its_triples_still_answers(project, tmp_path):
    retired = [triple for triple in TRIPLES if triple[1] == "cousin"]
    folder = shutil.copytree(project.path, tmp_path / "copy")
    updated = wk.train(folder, retire_triples=retired, update=True, threads=1)
    assert 0 <= updated.complete("d3", "cousin", "?")[0].probability < 0.5
    assert updated.suggest("cousin") == []


def test_a_project_of_format_1_gets_probabilities_and_reasons():
    project = wk.load(Path(__file__).parents[2] / "project" / "saved" / "format-1-updated")
    facts, found = set(graph_of(project.entities, []).triples()), project.suggest(top=5)
    assert len({one[:3] for one in found} - facts) == 5
    assert set() < facts_in(found[0].reasons) <= facts
    assert all(0 < one.probability < 1 for one in found)


def test_a_model_answers_alike_after_saving_or_pickling_and_as_a_frame(project, tmp_path):
    model, question = project.entities, ("d0", "grandparent", "?")
    expected = model.complete(*question).to_arrow()
    assert expected.column_names == ["key", "name", "score", "known", "probability", "reasons"]
    model.save(tmp_path / "saved")
    for copy in (wk.EntityModel.load(tmp_path / "saved"), pickle.loads(pickle.dumps(model))):
        assert copy.complete(*question).to_arrow() == expected
    assert "–parent→ Mr" in model.suggest("grandparent", top=1)._repr_html_()
