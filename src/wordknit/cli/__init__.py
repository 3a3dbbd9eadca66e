"""The command line: parse, call the library, print. Commands import what they need when run."""

import errno
import io
import os
import sys
from typing import Any

import click

from wordknit import __version__
from wordknit.cli import (
    comparison,
    completion,
    evaluation,
    extraction,
    inspection,
    project,
    queries,
    serving,
    tasks,
    training,
)
from wordknit.cli.output import INTERRUPTED, show
from wordknit.errors import WordknitError, is_out_of_memory
from wordknit.keywords import naming_flags
from wordknit.runtime.threads import thread_count

_MISTAKE = 2
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use, not of the alphabet

    @naming_flags()
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except Exception as error:
            if (problem := _problem(error)) is None:
                raise
            if problem:  # or another process of the job has told it
                show(f"Error: {problem}", err=True)
            ctx.exit(_MISTAKE)
        except KeyboardInterrupt:
            show("Stopped. Finished work is saved; the same command goes on from there.", err=True)
            ctx.exit(INTERRUPTED)


def _problem(error: Exception) -> str | None:
    """Return what to tell of an error that the user can put right."""
    if is_out_of_memory(error):
        return (
            "out of memory. Nothing that was saved is harmed.\n"
            "Free some memory or raise its limit. In training, lower a dim or batch_size."
        )
    if isinstance(error, OSError) and error.errno in _NO_ROOM and not error.filename:
        return (
            f"cannot write a temporary file or the output: {error.strerror}.\n"
            "Make room, or set TMPDIR to a folder that has some."
        )
    return str(error) if isinstance(error, WordknitError | OSError) else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="wordknit")
def main() -> None:
    """Train word vectors, entity vectors, a linker and ERNIE on your own text and graph."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show every name
    if (cores := thread_count(None)) < (os.cpu_count() or 1):  # PyTorch ignores a CPU quota
        os.environ.setdefault("OMP_NUM_THREADS", str(cores))


for command in (
    training.demo,
    inspection.inspect,
    training.train,
    project.undo,
    project.remove,
    extraction.extract,
    queries.similar,
    queries.analogy,
    queries.context,
    completion.complete,
    completion.suggest,
    evaluation.evaluate,
    queries.link,
    queries.lookup,
    queries.encode,
    tasks.finetune,
    tasks.predict,
    comparison.compare,
    project.report,
    project.export,
    serving.serve,
):
    main.add_command(command)
