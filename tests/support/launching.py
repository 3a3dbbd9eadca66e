"""Starting real processes, with torchrun or without, on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import suppress

from forking import Forked


def from_scratch(*arguments, cwd=None, **environment):
    """Start a process that has imported nothing."""
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        cwd=cwd,
        env=os.environ | environment,
    )


def _launch(start, *arguments, **options):
    job = start(*arguments, GLOO_SOCKET_IFNAME="lo", **options)
    # With few cores, gloo's waking threads would keep putting the working ones off theirs.
    with suppress(OSError):
        os.sched_setscheduler(job.pid, os.SCHED_BATCH, os.sched_param(0))
    return job


def torchrun(*arguments, processes=2, cwd=None):
    """Only the launcher is a fork. It starts its workers from scratch."""
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node", processes]
    meeting = [
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    ]
    paths = os.pathsep.join(sys.path)
    return _launch(Forked, *launcher, *meeting, *arguments, cwd=cwd, PYTHONPATH=paths)


def started_by_hand(*commands, cwds=(None, None), start=Forked):
    """As a scheduler starts them on several machines, with no launcher to end the survivors."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2"}
    return [
        _launch(start, *command, cwd=cwds[rank], RANK=str(rank), **meeting)
        for rank, command in enumerate(commands)
    ]


def finished(job):
    """Return its status, its output and its notes. A job that hangs is ended."""
    try:
        output, notes = job.communicate(timeout=300)
    except subprocess.TimeoutExpired:
        job.terminate()
        raise AssertionError(job.communicate()[1]) from None
    return job.returncode, output, notes
