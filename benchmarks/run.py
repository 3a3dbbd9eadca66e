"""Time wordknit beside its peers, on the same work and threads. See docs/benchmarks.md."""

import argparse
import platform
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

# Imported only when run: each timed process loads this file, and would pay for their memory.
BENCHMARKS = (
    *("word_speed", "word_scaling", "word_kernels", "word_quality", "subwords"),
    *("entity_speed", "entity_quality", "entity_scaling", "entity_heads", "entity_update"),
    "entity_links",
    *("link_quality", "link_choices", "link_speed", "lookup", "extraction"),
    *("encoder_cost", "encoder_choices", "entity_features", "task_quality", "encoder_kinds"),
    *("finetuning", "gpu_quality"),
    *("handover", "serving", "startup", "reading", "several_processes", "scale"),
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS)
    parser.add_argument("--keep", type=Path, help="a folder for gensim's vectors and task projects")
    parser.add_argument("--device", default="cpu", help="for the encoder")
    parser.add_argument(
        "--no-fasttext", dest="fasttext", action="store_false", help="the slowest peer"
    )
    parser.add_argument("--plot", type=Path, default="time-to-mrr.svg", help="for entity_speed")
    arguments = parser.parse_args()
    if not (arguments.data / "wikispeedia").is_dir():
        parser.error("--data must be the folder that docs/benchmarks.md describes")

    from wordknit.kernels.jit import vector_lanes

    versions = ", ".join(
        f"{name} {version(name)}"
        for name in ("numba", "gensim", "fasttext", "pykeen", "spacy", "torch")
    )
    print(f"{platform.machine()}, {32 * vector_lanes()}-bit vectors, {arguments.threads} threads")
    print(versions)
    with TemporaryDirectory() as folder:
        arguments.keep = arguments.keep or Path(folder)
        for name in arguments.only:
            import_module(name).compare(arguments, Path(folder))


if __name__ == "__main__":
    main()
