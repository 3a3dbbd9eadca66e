"""Running Python in a new process."""

import os
import subprocess
import sys


def run_python(*arguments, cwd=None, **environment):
    """Return what the process printed, having checked that it succeeded."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        env=os.environ | environment,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
