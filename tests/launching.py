"""Starting real processes with torchrun, on loopback."""

import os
import subprocess
import sys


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
    return subprocess.Popen(
        [sys.executable, *map(str, [*launcher, *meeting, *arguments])],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        cwd=cwd,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": os.pathsep.join(sys.path)},
    )


def finished(job):
    """Return its status, its output and its notes. A job that hangs is ended."""
    try:
        output, notes = job.communicate(timeout=300)
    except subprocess.TimeoutExpired:
        job.terminate()
        raise AssertionError(job.communicate()[1]) from None
    return job.returncode, output, notes
