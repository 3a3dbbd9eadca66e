import shutil

import pytest

import wordknit as wk
from invented import HOMES, PEOPLE


@pytest.fixture(scope="session")
def homes():
    return [(f"{person} {verb}", HOMES[person]) for person in PEOPLE for verb in ("is", "by")]


@pytest.fixture(scope="session")
def tuned(trained, homes, tmp_path_factory):
    project = wk.load(shutil.copytree(trained.path, tmp_path_factory.mktemp("results") / "project"))
    wk.finetune(project, task="home", train=homes, finetune={"epochs": 1}, threads=1)
    return project
