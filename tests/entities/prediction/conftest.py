import pytest

import wordknit as wk
from entitysteps import kinships


@pytest.fixture(scope="session")
def projects(tmp_path_factory):
    """The same graph under each preset."""
    triples, names, _ = kinships()
    return {
        preset: wk.train(
            tmp_path_factory.mktemp(preset),
            graph=wk.Graph(triples, names),
            only="entities",
            entities={"preset": preset, "dim": 16, "epochs": 30, "held_out": 60},
            threads=1,
        )
        for preset in ("fast", "best")
    }


@pytest.fixture(params=["fast", "best"])
def project(projects, request):
    return projects[request.param]
