"""A program that trains again and again, and goes on however each job ends."""

import gc
import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import torch
from torch import distributed

import wordknit as wk
from invented import World
from wordknit.errors import SettingsError
from wordknit.runtime.context import process_group

RANK = int(os.environ.get("RANK", 0))


def threads():
    """Return their names by id."""
    names = {}
    for task in Path("/proc/self/task").iterdir():
        with suppress(OSError):  # it has just ended
            names[task.name] = (task / "comm").read_text()
    return names


def gloo_threads_since(before):
    for _ in range(100):  # Linux lists a thread for a moment after it is joined
        left = [name for at, name in threads().items() if at not in before and "gloo" in name]
        if not left:
            break
        time.sleep(0.02)
    return len(left)


def outcome(job, *arguments):
    """Return what it tells, and the threads that it leaves while its error is still held."""
    before = threads()
    try:
        job(*arguments)
    except (wk.WordknitError, KeyboardInterrupt) as error:
        return {"told": str(error), "threads": gloo_threads_since(before)}
    return {"told": None, "threads": gloo_threads_since(before)}


def train(world, folder):
    sizes, encoder = {"dim": 8, "epochs": 2}, {"base": world.base, "steps": 3}
    arguments = world.arguments(words=sizes, entities=sizes, linker=sizes, encoder=encoder)
    wk.train(folder, **arguments, distributed=True)


def train_until_ctrl_c(world, folder):
    from wordknit.encoder.gradients import Gradients  # the first job imports it, as for a user

    add = Gradients.add

    def interrupted(self, batch):
        losses = add(self, batch)
        if RANK:
            raise KeyboardInterrupt("Ctrl-C")
        return losses

    with patch.object(Gradients, "add", interrupted):
        train(world, folder)


def fail_in(rank):
    with process_group(True, "cpu") as together:
        together.all_reduce([1])
        if together.rank == rank:
            raise SettingsError("a mistake")


def fail_in_both_but_late_in_the_second():
    with process_group(True, "cpu"):
        time.sleep(3 * RANK)
        raise SettingsError("a mistake")


def in_the_program_s_own_group(job, *arguments):
    distributed.init_process_group("gloo")
    ended = outcome(job, *arguments)
    distributed.all_reduce(ones := torch.ones(1))
    assert ones == 2
    distributed.destroy_process_group()
    return ended


def main(folder, corpus, graph, base):
    gc.disable()  # or luck would decide what is left
    world = World(corpus, graph, base)
    outcomes = {
        "success": outcome(train, world, folder / "whole"),
        "Ctrl-C in the encoder": outcome(train_until_ctrl_c, world, folder / "cut"),
        "a mistake in the first": outcome(fail_in, 0),
        "a mistake in the second": outcome(fail_in, 1),
        "a mistake in the program's group": in_the_program_s_own_group(fail_in, 1),
        "success after failures": outcome(train, world, folder / "cut"),
        # Last, since the first process must exit for it to count.
        "a late process": outcome(fail_in_both_but_late_in_the_second),
    }
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
