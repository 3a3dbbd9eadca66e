"""A world in which only the graph knows a person's town: the names say nothing of it."""

import json
import random
from itertools import product
from types import SimpleNamespace

import pytest

import wordknit as wk
from invented import TOWNS

NAMES = ["".join(letters).title() for letters in product("bdfgkl", "aiou", "mnrtvz", "ao")][:240]


@pytest.fixture
def few_resamplings(monkeypatch):
    """For tests that don't depend on the last digits of an interval."""
    monkeypatch.setattr("wordknit.tasks.comparison.bootstrap._RESAMPLES", 100)


@pytest.fixture(scope="session")
def land(world, tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("land"), random.Random(0)
    people = chance.sample(NAMES, len(NAMES))
    homes = {person: chance.choice(list(TOWNS)) for person in people}
    (folder / "corpus.txt").write_text(
        "\n".join(f"{name} lives there. The mill." for name in people)
    )
    project = wk.train(
        folder / "project",
        corpus=folder / "corpus.txt",
        graph=wk.Graph([(person, "lives_in", town) for person, town in homes.items()]),
        only="entities,linker,encoder",
        threads=1,
        entities={"dim": 16, "epochs": 60, "held_out": 0},
        linker={"dim": 0},
        encoder={"base": world.base, "steps": 3},
    )

    def files(name, record):
        """Write a record for each person. The test's people are not the training's."""
        paths = {"train": folder / f"{name}-train.jsonl", "test": folder / f"{name}-test.jsonl"}
        for path, some in zip(paths.values(), (people[:140], people[140:]), strict=True):
            path.write_text("\n".join(json.dumps(record(name, homes[name])) for name in some))
        return paths

    quick = {"threads": 1, "finetune": {"epochs": 6, "learning_rate": 0.002}}
    return SimpleNamespace(path=project.path, homes=homes, people=people, files=files, quick=quick)
