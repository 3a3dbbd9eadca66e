"""Random sequences of train, update, fine-tune, undo and kill, through which every task answers."""

import os
import shutil
from collections import Counter
from functools import partial
from itertools import count

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from transformers import AutoModel

import wordknit as wk
from invented import HOMES, SENTENCE, TOWNS, TRIPLES, documents
from layout import files, leftovers, versions
from snapshots import killed
from wordknit.project.writer import UNDO_STEPS

RUNS = int(os.environ.get("WORDKNIT_TEST_SEQUENCES", 6))
SMALL = {"dim": 8, "epochs": 2}
MOMENTS = st.none() | st.integers(0, 30)  # of a kill
CHANGES = [
    {},
    {"seed": 1},
    {"seed": 2, "only": "entities"},
    {"entities.dim": 6},
    {"linker.threshold": 0.3, "only": "linker"},
    {"encoder.steps": 2},
    {"forget": "updates"},
    {"aliases": [("Ansa", "Annie")]},
]


def tune(project, task, seed):
    examples = project.parent / "towns.csv"
    quick = {"threads": 1, "finetune": {"epochs": 1}}
    wk.finetune(project, task=task, train=examples, valid=examples, seed=seed, **quick)


def answers(path):
    project = wk.load(path)
    return {task: project.predict(task, SENTENCE, explain=False).scores for task in project.tasks}


class Sequences(RuleBasedStateMachine):
    def __init__(self, start, folder, done):
        super().__init__()
        self.path, self.done = shutil.copytree(start, folder) / "out", done
        self.answers, self.newcomers = answers(self.path), count()
        self.earlier = []  # what the last few commands that were not killed started from

    def run(self, name, command, moment):
        """Return whether it ran to its end."""
        before = versions(self.path), self.answers
        steps = wk.inspect(self.path)["recipe"]
        was_killed = killed(self.path, moment, command)
        self.done[f"{name} killed" if was_killed else name] += 1
        if was_killed or self.earlier[-1:] == [None]:
            self.earlier = [None] * was_killed  # the next command may go on with this one
        elif versions(self.path) != before[0]:
            self.earlier = [*self.earlier, before][-UNDO_STEPS:]
        elif wk.inspect(self.path)["recipe"] != steps:
            self.earlier = []
        if not was_killed:
            assert not leftovers(self.path)
            copy = {path.name: path.read_bytes() for path in (self.path / "encoder").iterdir()}
            assert len(copy) == 4
            assert copy.items() <= files(self.path, "encoder").items()
        return not was_killed

    @rule(change=st.sampled_from(CHANGES), moment=MOMENTS)
    def train(self, change, moment):
        if self.run("train", partial(wk.train, self.path, threads=1, **change), moment):
            plan = wk.train(self.path, dry_run=True, only=change.get("only"))
            assert {step["action"] for step in plan["parts"].values()} == {"keep"}

    @rule(town=st.sampled_from(list(TOWNS)), moment=MOMENTS)
    def update(self, town, moment):
        name = f"Ivo{next(self.newcomers)}"
        command = partial(
            wk.train, self.path, update=True, graph=[(name, "lives_in", town)], threads=1
        )
        has_ended, project = self.run("update", command, moment), wk.load(self.path)
        used = {bool(project.predict(task, name, explain=False).entities) for task in project.tasks}
        assert used == {bool(project.link(name))}, "an update reaches all of them or none"
        assert used == {True} or not has_ended

    @rule(task=st.sampled_from(["towns", "other"]), seed=st.integers(0, 2), moment=MOMENTS)
    def finetune(self, task, seed, moment):
        self.run("finetune", partial(tune, self.path, task, seed), moment)
        now = answers(self.path)
        assert now.keys() >= self.answers.keys()
        self.answers = self.answers | ({task: now[task]} if task in now else {})

    @precondition(lambda self: wk.inspect(self.path)["disk"]["undo_steps"])
    @rule(moment=st.none() | st.integers(0, 6))
    def undo(self, moment):
        before, expected = versions(self.path), self.earlier.pop() if self.earlier else None
        was_killed = killed(self.path, moment, partial(wk.undo, self.path))
        self.done["undo"] += 1
        if expected and not (was_killed and versions(self.path) == before):
            assert (versions(self.path), answers(self.path)) == expected
        if was_killed:
            self.earlier = [None]
        self.answers = answers(self.path)

    @invariant()
    def every_task_answers_as_it_did(self):
        assert answers(self.path) == self.answers
        assert "towns" in self.answers


@pytest.fixture
def start(world, write, tmp_path):
    write(
        "start/towns.csv",
        "text,label\n" + "".join(f"{person},{HOMES[person]}\n" for person in HOMES),
    )
    path, corpus = tmp_path / "start/out", write("corpus.txt", "\n".join(documents(20)))
    sizes = {"words": SMALL, "entities": SMALL, "linker": {"dim": 0}}
    encoder = {"base": world.base, "steps": 1}
    wk.train(path, corpus=corpus, graph=TRIPLES, threads=1, encoder=encoder, **sizes)
    tune(path, "towns", 0)
    wk.remove(path, history=True)
    AutoModel.from_pretrained(path / "encoder")
    return path.parent


def test_every_task_always_answers(start, tmp_path):
    numbers, done = count(), Counter()
    run_state_machine_as_test(
        lambda: Sequences(start, tmp_path / f"run-{next(numbers)}", done),
        settings=settings(max_examples=RUNS, stateful_step_count=12, phases=[Phase.generate]),
    )
    assert done.keys() >= {"train", "update", "finetune", "undo", "train killed", "update killed"}
