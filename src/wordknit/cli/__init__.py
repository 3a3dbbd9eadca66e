"""The command line: parse, call the library, print. Commands import what they need when run."""

import io
import sys
from typing import Any

import click

from wordknit import __version__
from wordknit.cli import (
    comparison,
    evaluation,
    exporting,
    extraction,
    inspection,
    queries,
    report,
    serving,
    tasks,
    training,
    vectors,
)
from wordknit.cli.output import INTERRUPTED, show
from wordknit.errors import WordknitError

_MISTAKE = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use, not of the alphabet

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except (WordknitError, OSError) as error:
            if str(error):  # or another process of the job has told it
                show(f"Error: {error}", err=True)
            ctx.exit(_MISTAKE)
        except MemoryError:
            show(
                "Error: out of memory. Lower words.dim, entities.dim or encoder.batch_size.",
                err=True,
            )
            ctx.exit(_MISTAKE)
        except KeyboardInterrupt:
            show("Stopped. Finished work is saved; the same command goes on from there.", err=True)
            ctx.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="wordknit")
def main() -> None:
    """Train word vectors, entity vectors, a linker and ERNIE on your own text and graph."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show every name


for command in (
    training.demo,
    inspection.inspect,
    training.train,
    extraction.extract,
    vectors.similar,
    vectors.analogy,
    vectors.context,
    vectors.complete,
    evaluation.evaluate,
    queries.link,
    queries.encode,
    tasks.finetune,
    tasks.predict,
    comparison.compare,
    report.report,
    exporting.export,
    serving.serve,
):
    main.add_command(command)
