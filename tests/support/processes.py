"""Running Python in a new process."""

import os
import subprocess
import sys

# The first lines of a script for which permissions must hold. Root gives up its capabilities.
UNPRIVILEGED = """
import ctypes, os
if os.geteuid() == 0:
    version_3, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(version_3, none) == 0
"""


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
