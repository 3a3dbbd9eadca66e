"""Starting real processes, with torchrun or without, on loopback."""

import os
import signal
import socket
import subprocess
import sys


def _python(arguments, variables, **options):
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"} | variables,
        **options,
    )


def torchrun(*arguments, processes=2, cwd=None):
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node", processes]
    meeting = [
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    ]
    variables = {"PYTHONPATH": os.pathsep.join(sys.path)}
    return _python([*launcher, *meeting, *arguments], variables, cwd=cwd)


def started_by_hand(*commands, cwds=(None, None)):
    """As a scheduler starts them on several machines, with no launcher to end the survivors."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2"}
    return [
        _python(
            own,
            meeting | {"RANK": str(rank)},
            cwd=cwds[rank],
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        for rank, own in enumerate(commands)
    ]


def finished(job):
    """Return its status, its output and its notes. A job that hangs is ended."""
    try:
        output, notes = job.communicate(timeout=300)
    except subprocess.TimeoutExpired:
        job.terminate()
        raise AssertionError(job.communicate()[1]) from None
    return job.returncode, output, notes
