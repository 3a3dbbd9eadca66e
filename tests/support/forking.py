"""New processes that start with torch and transformers imported, which saves seconds for each.

They are forks of one server, so they share its hash seed and what those libraries read from the
environment. Where that matters, or what is imported when, start a real process.
"""

import ctypes
import gc
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

_context = multiprocessing.get_context("forkserver" if os.name == "posix" else "spawn")
_context.set_forkserver_preload(
    ["pytest", "torch.distributed.run", "transformers.models.bert.modeling_bert"]
)


class Forked:
    """Python with these arguments, under way. It has what the tests use of `subprocess.Popen`."""

    def __init__(self, *arguments, cwd=None, **environment):
        self._folder = TemporaryDirectory()
        self._outputs = [Path(self._folder.name, name) for name in ("stdout", "stderr")]
        for path in self._outputs:
            path.touch()
        job = list(map(str, arguments)), cwd or Path.cwd(), os.environ | environment, self._outputs
        self._process = _context.Process(target=_run, args=job, daemon=True)
        self._process.start()
        self.pid = self._process.pid
        self.kill, self.terminate = self._process.kill, self._process.terminate

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def send_signal(self, number):
        os.kill(self.pid, number)

    def printed(self):
        """Return its output and its notes so far."""
        return [path.read_text(encoding="utf-8") for path in self._outputs]

    def communicate(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("python", timeout)
        return self.printed()


def _run(arguments, cwd, environment, outputs):
    gc.freeze()  # or the first collection would copy the server's memory
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    multiprocessing.current_process().daemon = False  # so it may have children
    try:
        _interpret(*arguments)
        status = 0
    except SystemExit as request:
        status = int(request.code or 0)
    except Exception:
        traceback.print_exc()
        status = 1
    # multiprocessing would skip Python's shutdown, where a thread that was left can abort.
    ctypes.pythonapi.Py_Exit(status)


def _interpret(first, *rest):
    if first == "-m":
        sys.argv = list(rest)
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    elif first == "-c":
        sys.argv = [first, *rest[1:]]
        exec(rest[0], {"__name__": "__main__"})
    else:
        sys.argv = [first, *rest]
        runpy.run_path(first, run_name="__main__")
