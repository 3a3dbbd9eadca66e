"""Time wordknit beside its peers, on the same work and threads. See docs/benchmarks.md."""

import argparse
import platform
from importlib.metadata import version
from pathlib import Path

import skipgram
import transe

BENCHMARKS = {"skipgram": skipgram.compare, "transe": transe.compare}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--only", choices=BENCHMARKS)
    arguments = parser.parse_args()
    if not (arguments.data / "wikispeedia").is_dir():
        parser.error("--data must be the folder that docs/benchmarks.md describes")

    from wordknit.compute.jit import vector_lanes

    versions = ", ".join(
        f"{name} {version(name)}" for name in ("numba", "gensim", "pykeen", "torch")
    )
    print(f"{platform.machine()}, {32 * vector_lanes()}-bit vectors, {arguments.threads} threads")
    print(versions)
    for name, compare in BENCHMARKS.items():
        if arguments.only in (None, name):
            compare(arguments.data, arguments.threads)


if __name__ == "__main__":
    main()
