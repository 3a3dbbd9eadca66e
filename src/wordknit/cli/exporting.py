"""The command that writes vectors and models for other tools."""

from pathlib import Path
from typing import Any

import click

import wordknit
from wordknit.cli.options import PATH, given_options, json_option, project_argument
from wordknit.cli.output import show, show_json

_PARTS = ["words", "entities", "relations", "encoder"]
_FORMATS = ["word2vec", "word2vec-binary", "parquet", "csv", "projector"]


@click.command()
@project_argument
@click.argument("table", type=click.Choice(_PARTS, case_sensitive=False))
@click.argument("out", type=PATH)
@click.option(
    "--format",
    type=click.Choice(_FORMATS, case_sensitive=False),
    help="For vectors.  [default: word2vec]",
)
@click.option("--underscores", is_flag=True, help="In word2vec, write spaces in keys as _.")
@click.option("--task", metavar="NAME", help="With encoder: export this fine-tuned task.")
@click.option(
    "--allow-extracted", is_flag=True, help="With encoder: share a graph made from the corpus."
)
@click.option("--overwrite", is_flag=True, help="Replace any file, or an earlier export's folder.")
@json_option
def export(folder: Path, table: Any, out: Path, as_json: bool, **options: Any) -> None:
    """Write vectors for other tools, or the encoder as a Hugging Face folder.

    Example: wordknit export out entities entities.parquet --format parquet
    """
    disclosure = wordknit.load(folder).export(table, out, **given_options(options))
    if as_json:
        format = "transformers" if table == "encoder" else options["format"] or _FORMATS[0]
        contents = disclosure._asdict() if disclosure else {}
        show_json({"table": table, "format": format, "path": str(out), **contents})
        return
    show(f"Wrote the {'task' if options['task'] else table} to {out}")
    for sentence in disclosure.sentences() if disclosure else ():
        show(f"  {sentence}")
