"""Retrain a project in one process after another, each killed just before another change on disk.

It is a program, since only a process without threads can fork. Each child starts warm.
"""

import logging
import os
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

import wordknit as wk
from wordknit.checkpoint import Checkpoint

CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "open")


def train(path, corpus, graph, seed):
    sizes = {"dim": 8, "epochs": 2}
    settings = {"words": sizes, "entities": sizes | {"held_out": 0}, "linker": sizes}
    parts = list(settings)
    return wk.train(path, corpus=corpus, graph=graph, only=parts, seed=seed, threads=1, **settings)


def die_at(moment, project):
    """Count every rename, and a sample of the many other changes."""
    moments, others = count(), count()

    def watch(event, details):
        if event not in CHANGES or (event == "open" and "w" not in str(details[1])):
            return
        is_ours = str(project) in str(details[0]) or event in ("os.remove", "os.rmdir")
        if is_ours and (event == "os.rename" or next(others) % 9 == 0) and next(moments) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)


def main(folder, corpus, graph):
    logging.getLogger("wordknit").setLevel(logging.ERROR)
    os.fsync = lambda _: None  # what was written outlives a killed process anyway
    Checkpoint.is_due = lambda self: self._section == "words"
    for name, seed in (("old", 0), ("new", 1)):
        train(folder / name, corpus, graph, seed)
    for moment in count():
        project = shutil.copytree(folder / "old", folder / f"killed-{moment}")
        if not (child := os.fork()):
            die_at(moment, project)
            train(project, corpus, graph, 1)
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(status)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
