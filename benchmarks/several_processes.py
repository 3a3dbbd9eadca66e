"""Quality, time and traffic of several processes, on loopback and over a slow link, beside one."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import wordknit as wk
from measure import print_header, print_row

LINK = "1gbit"
_SIMILARITIES = ("ws353", "men", "simlex999")
_ADDRESSES = ("10.213.0.1", "10.213.0.2")  # they exist only within the two namespaces


def compare(options, folder):
    print_header("One thread in each process", "Work", "Processes", "Loop", "MB merged", "Quality")
    can_link = os.geteuid() == 0 and shutil.which("ip") and shutil.which("tc")
    for work in (words, entities):
        for processes in (1, 2, *[LINK] * bool(can_link), 4):
            path = folder / f"{work.__name__}-{processes}"
            print_row(work.__name__, processes, *work(options.data, path, processes))
    for processes in (1, 2):
        path = folder / f"long-{processes}"
        print_row("words, 20 epochs", processes, *words(options.data, path, processes, epochs=20))


def words(data, path, processes, epochs=5):
    inputs = "--corpus", data / "wikispeedia/corpus.jsonl.gz", "--set", f"words.epochs={epochs}"
    project, figures = trained(path, processes, "words", *inputs)
    files = (data / f"word-eval/similarity/en-{name}.tsv" for name in _SIMILARITIES)
    return *figures, ", ".join(f"{project.evaluate(pairs=file)['spearman']:.3f}" for file in files)


def entities(data, path, processes):
    train, valid = (data / f"fb15k-237/{split}.tsv.gz" for split in ("train", "valid"))
    inputs = "--graph", train, "--set", "entities.epochs=10", "--set", "entities.held_out=0"
    project, figures = trained(path, processes, "entities", *inputs)
    return *figures, f"{project.evaluate(triples=valid)['mrr']:.3f}"


def trained(path, processes, part, *inputs):
    command = ["-m", "wordknit", "train", path, "--only", part, "--threads", 1, "--device", "cpu"]
    if processes == LINK:
        notes = across_a_link(sys.executable, *command, *inputs)
    else:
        launcher = ["-m", "torch.distributed.run", "--standalone", "--nproc-per-node", processes]
        notes = run(sys.executable, *launcher, *command, *inputs)
    merged = re.search(r"merged (\S+) MB", notes)
    return wk.load(path), (re.search(r"done in (\S+),", notes)[1], merged[1] if merged else "")


def run(*arguments):
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, check=True)
    return done.stderr


def across_a_link(*command):
    """Run a process in each namespace, and return what the first prints."""
    meeting = {"MASTER_ADDR": _ADDRESSES[0], "MASTER_PORT": "29500", "WORLD_SIZE": "2"}
    with joined_namespaces() as names:
        jobs = [
            subprocess.Popen(
                ["ip", "netns", "exec", name, *map(str, command)],
                env=os.environ | meeting | {"RANK": str(rank), "GLOO_SOCKET_IFNAME": "link0"},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            )
            for rank, name in enumerate(names)
        ]
        notes = [job.communicate()[1] for job in jobs]
    assert not any(job.returncode for job in jobs), notes
    return notes[0]


@contextmanager
def joined_namespaces():
    names = [f"wordknit-{os.getpid()}-{rank}" for rank in (0, 1)]
    with ExitStack() as cleanup:
        for name in names:
            run("ip", "netns", "add", name)
            cleanup.callback(run, "ip", "netns", "delete", name)
        peer = "peer", "name", "link0", "netns", names[1]
        run("ip", "-n", names[0], "link", "add", "link0", "type", "veth", *peer)
        for name, address in zip(names, _ADDRESSES, strict=True):
            run("ip", "-n", name, "address", "add", f"{address}/24", "dev", "link0")
            for device in ("lo", "link0"):
                run("ip", "-n", name, "link", "set", device, "up")
            limit = "tbf", "rate", LINK, "burst", "256kb", "latency", "50ms"
            run("tc", "-n", name, "qdisc", "add", "dev", "link0", "root", *limit)
        yield names
