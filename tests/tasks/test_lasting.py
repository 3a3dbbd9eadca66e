"""A task keeps what it learned from, and knows the entities that an update adds."""

import random
import shutil

import pytest

import wordknit as wk
from invented import TOWNS


@pytest.fixture(scope="module")
def tuned(land, tmp_path_factory):
    path = shutil.copytree(land.path, tmp_path_factory.mktemp("lasting") / "project")
    examples = land.files(
        "lasting", lambda person, town: {"text": f"{person} lives there.", "label": town}
    )
    wk.finetune(path, task="towns", train=examples["train"], **land.quick)
    return path


@pytest.fixture
def path(tuned, tmp_path):
    return shutil.copytree(tuned, tmp_path / "copy")


def predictions(path, people):
    texts = [f"{person} lives there." for person in people]
    return list(wk.load(path).predict_many("towns", texts, explain=False))


def accuracy(path, homes):
    found = [prediction.label for prediction in predictions(path, homes)]
    return sum(map(str.__eq__, found, homes.values())) / len(homes)


def newcomers(count, seed):
    """Their names are spelt like the others', and say as little."""
    chance = random.Random(seed)
    names = {
        "".join(map(chance.choice, ("hps", "aiou", "mnrtvz", "ao"))).title() for _ in range(count)
    }
    return {name: chance.choice(list(TOWNS)) for name in sorted(names)}


def add(path, homes):
    return wk.train(
        path,
        update=True,
        threads=1,
        graph=[(person, "lives_in", homes[person]) for person in homes],
    )


def test_it_knows_entities_that_were_added_afterwards(land, path):
    homes, before = newcomers(60, 0), predictions(path, land.people[:20])
    assert accuracy(path, homes) < 0.5
    add(path, homes)
    assert accuracy(path, homes) >= 0.85
    assert predictions(path, land.people[:20]) == before


def test_it_answers_the_same_through_any_training_and_then_still_takes_updates(land, path):
    before, sooner, later = predictions(path, land.people[:20]), newcomers(30, 1), newcomers(30, 2)
    later = {name: town for name, town in later.items() if name not in sooner}
    graph = [(person, "lives_in", town) for person, town in (sooner | land.homes).items()]
    flags = {"graph": graph, "seed": 1, "entities.dim": 8, "only": "entities,linker,encoder"}
    meaning = wk.train(path, dry_run=True, **flags)["tasks"]["towns"]
    assert meaning.startswith("answers as before, with the entities, linker and encoder that it")
    wk.train(path, threads=1, **flags)
    wk.remove(path, history=True)
    assert predictions(path, land.people[:20]) == before
    assert not any(prediction.entities for prediction in predictions(path, sooner))
    add(path, later)
    assert accuracy(path, sooner | later) >= 0.85
    assert predictions(path, land.people[:20]) == before


def test_aliases_and_retirements_reach_it(land, path):
    kept, gone = land.people[:2]
    wk.train(path, update=True, aliases=[(kept, "Skipper")], retire_entities=[gone])
    used = [
        [used.entity for used in found.entities] for found in predictions(path, ["Skipper", gone])
    ]
    assert used == [[kept], []]


def test_an_update_of_another_graph_leaves_it_alone(land, path, capsys):
    before = predictions(path, land.people[:5])
    wk.train(path, graph=[("Ansa", "knows", "Brin")], only="entities,linker")
    wk.train(path, update=True, graph=[("Ivo", "knows", "Brin")])
    assert (
        "task towns: answers as before, since it learned from another graph"
        in capsys.readouterr().err
    )
    assert predictions(path, land.people[:5]) == before
