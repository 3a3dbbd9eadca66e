"""An update fits new entities among the old ones, which keep their vectors."""

import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import wordknit as wk
from entitysteps import MODELS, villages
from wordknit.checkpoint import Checkpoint, Resumable
from wordknit.entities.model import load_entities, save_entities
from wordknit.entities.training.trainer import EntityTrainer
from wordknit.entities.training.updating import update_entities
from wordknit.graph import graph_of_rows
from wordknit.runtime.budget import Allowance, within
from wordknit.runtime.context import Runtime
from wordknit.settings.entities import EntitySettings

TRAINED, UNSAID = villages()
NEWCOMERS = [
    *((f"new{group}", "lives_in", f"town{group}") for group in range(6)),
    *((f"new{group}", "works_as", f"trade{group}") for group in range(6)),
]
BIRTHS = [(person, "born_in", town) for person, relation, town in TRAINED if relation == "lives_in"]

both_losses = pytest.mark.parametrize("loss", ["softmax", "margin"])


@cache
def trained(model="transe", loss="softmax"):
    graph, valid = wk.Graph(TRAINED), wk.Graph(UNSAID)
    settings = {"model": model, "loss": loss, "dim": 16, "epochs": 20 if loss == "softmax" else 150}
    return wk.train_entities(graph, valid_triples=valid, threads=1, patience=0, **settings)


def update(start, graph, valid=None, resumable=None, **settings):
    graph = wk.Graph(graph) if isinstance(graph, list) else graph
    valid = valid and wk.Graph(valid)
    return update_entities(start, graph, valid, EntitySettings(**settings), 0, Runtime(), resumable)


def by_key(model):
    """Return the bytes of all that was learned of each id."""
    entities, relations = model.vectors.keys, model.relations.keys
    keys = [*entities, *relations]
    rows = [*model.vectors.matrix, *model.relations.matrix]
    if model.squares is not None:
        keys += [f"{key}⁻¹" for key in relations]
        rows = map(np.append, [*rows, *model.inverse_relations], model.squares)
    return {key: row.tobytes() for key, row in zip(keys, rows, strict=True)}


def in_keys(model, triples):
    entities, relations = model.vectors.keys, model.relations.keys
    return {(entities[h], relations[r], entities[t]) for h, r, t in triples}


@pytest.mark.parametrize("model", MODELS)
@both_losses
@pytest.mark.parametrize("added", [NEWCOMERS + BIRTHS, BIRTHS], ids=["entities", "relation"])
def test_what_was_learned_stays_bit_for_bit_in_any_numbering(model, loss, added):
    start = trained(model, loss)
    kept = [fact for fact in TRAINED if fact[0] != "p0.0" and fact[1] != "speaks"]
    graph = wk.Graph(added[::-1] + kept[::-1])
    after = update(start, graph, epochs=2)
    assert (after.vectors.keys, after.relations.keys) == (graph.entities, graph.relations)
    old, new = by_key(start), by_key(after)
    assert len(old.keys() & new.keys()) > 80
    assert all(old[key] == new[key] for key in old.keys() & new.keys())
    assert (after.settings, len(after.losses)) == (start.settings, 2)
    if loss == "margin":
        np.testing.assert_allclose(np.linalg.norm(after.vectors.matrix, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("model", MODELS)
@both_losses
def test_new_entities_and_relations_are_learned(model, loss):
    after = update(trained(model, loss), TRAINED + NEWCOMERS + BIRTHS[::2])
    tongues = [(f"new{group}", "speaks", f"tongue{group}") for group in range(6)]
    for unsaid in (tongues, BIRTHS[1::2]):
        # To know only that a tongue or a town is asked for would give 0.41.
        assert after.evaluate(triples=unsaid, threads=1)["tails"]["mrr"] > 0.65


def test_with_nothing_new_to_fit_nothing_is_trained(monkeypatch):
    start, triples = trained(), [UNSAID[0], *(fact for fact in TRAINED if fact[0] != "p1.0")]
    monkeypatch.delattr(EntityTrainer, "fit")
    graph = wk.Graph(triples)
    entities = [*graph.entities, "p1.0"]  # which is in no triple
    after = update(start, graph_of_rows(entities, graph.relations, graph.rows, {"p0.0": "A"}, []))
    assert by_key(after) == by_key(start)
    assert (after.vectors.keys, after.vectors.names[0]) == (entities, "A")
    assert in_keys(after, after.triples) == set(triples)
    assert in_keys(after, after.valid_triples) == set(UNSAID[1:])
    assert after.validation == start.validation | {"is_earlier": True}


def test_a_retired_triple_is_no_longer_known_and_no_fair_test(tmp_path):
    retired = TRAINED[0]
    after = update(update(trained(), TRAINED[1:]), NEWCOMERS + TRAINED[1:], epochs=1)
    save_entities(after, tmp_path)
    manifest = {"settings": after.settings, "losses": [], "validation": None, "asked": {}}
    loaded = load_entities(tmp_path, manifest)
    assert not any(found.known for found in loaded.complete(*retired[:2], "?"))
    result = loaded.evaluate(triples=[retired, *UNSAID])
    assert (result["triples"], result["in_training"]) == (len(UNSAID), 1)
    assert len(update(after, TRAINED).retired_triples) == 0


@pytest.mark.parametrize("name", ["triples", "valid_triples", "inverse_relations", "squares"])
def test_a_model_that_has_lost_an_array_does_not_load(tmp_path, name):
    save_entities(trained(), tmp_path)
    (tmp_path / f"{name}.npy").unlink()
    manifest = {"settings": trained().settings, "losses": [], "validation": None, "asked": {}}
    with pytest.raises(FileNotFoundError, match=name):
        load_entities(tmp_path, manifest)


def test_given_triples_are_judged_as_evaluate_does():
    valid = [(f"new{group}", "speaks", f"tongue{group}") for group in range(6)]
    after = update(trained(), TRAINED + NEWCOMERS, valid, epochs=2)
    assert after.validation["mrr"] == after.evaluate(triples=valid)["mrr"]
    assert "is_earlier" not in after.validation
    assert in_keys(after, after.valid_triples) == {*UNSAID, *valid}


def test_the_kind_of_model_cannot_change_and_imported_vectors_cannot_be_updated():
    with pytest.raises(wk.WordknitError, match=r"entities\.dim"):
        update(trained(), TRAINED + NEWCOMERS, dim=8)
    with pytest.raises(wk.WordknitError, match="entity_vectors="):
        update(replace(trained(), settings={"model": "imported"}), TRAINED + NEWCOMERS)


def test_a_graph_that_shares_no_id_is_learned_from_nothing():
    after = update(trained(), [(f"a{i}", "r", f"b{i}") for i in range(5)], epochs=100)
    assert all(after.complete(f"a{i}", "r", "?")[0].key == f"b{i}" for i in range(5))


@pytest.mark.parametrize(("model", "loss"), [("transh", "softmax"), ("transe", "margin")])
def test_a_cut_off_update_ends_as_an_unbroken_one(model, loss, tmp_path, monkeypatch, capsys):
    resumable = Resumable(tmp_path / "checkpoint", {})
    arguments = trained(model, loss), TRAINED + NEWCOMERS + BIRTHS, None, resumable
    unbroken, save = update(*arguments[:3], epochs=4), Checkpoint.save

    def save_then_fail(self, position, arrays):
        save(self, position, arrays)
        if len(position["losses"]) == 2:
            raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "is_due", lambda self: True)
        patch.setattr(Checkpoint, "save", save_then_fail)
        with pytest.raises(SystemExit):
            update(*arguments, epochs=4)
    resumed = update(*arguments, epochs=4)
    assert "resuming a cut-off run" in capsys.readouterr().err
    assert (by_key(resumed), resumed.losses) == (by_key(unbroken), unbroken.losses)


def test_with_no_time_left_new_entities_still_lie_among_their_peers():
    start = trained()
    with within(Allowance(0, 1e-9)) as allowed:
        after = update(start, TRAINED + NEWCOMERS, epochs=100_000)
    assert allowed.was_short
    assert all(after.vectors.similar(f"new{n}")[0].key.startswith(f"p{n}.") for n in range(6))


def company_town(people, chance):
    """A person's town is that of their firm. Jobs and hobbies are noise."""
    triples, towns = [], {}
    for person, firm in people.items():
        towns[person] = f"town{firm % 4}"
        triples += [(person, "works_at", f"firm{firm}"), (f"firm{firm}", "lies_in", towns[person])]
        triples += [(person, noise, f"{noise}{chance.randrange(8)}") for noise in ("job", "hobby")]
    return triples, towns


@pytest.fixture(scope="module")
def reader():
    """A classifier of old people's vectors, as a fine-tuned task is."""
    triples, towns = company_town({f"old{i}": i % 24 for i in range(192)}, random.Random(0))
    start = wk.train_entities(wk.Graph(triples), epochs=30, held_out=0, threads=1)
    vectors = np.array([start.vectors[person] for person in towns])
    probe = make_pipeline(StandardScaler(), LogisticRegression()).fit(vectors, [*towns.values()])
    return start, triples, probe, np.linalg.norm(vectors, axis=1).mean()


@pytest.mark.parametrize(
    "firms",
    [[5], range(24), range(24, 32), [*range(32)] * 8],
    ids=["one", "some", "at new firms", "hundreds"],
)
def test_what_reads_the_old_vectors_reads_the_new(reader, firms):
    start, triples, probe, length = reader
    added, towns = company_town({f"new{i}": firm for i, firm in enumerate(firms)}, random.Random(1))
    after = update(start, triples + added)
    vectors = np.array([after.vectors[person] for person in towns])
    assert probe.score(vectors, [*towns.values()]) >= 0.85
    assert np.linalg.norm(vectors, axis=1).mean() == pytest.approx(length, rel=0.15)
