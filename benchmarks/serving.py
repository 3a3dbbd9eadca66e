"""`wordknit serve` under 32 clients on loopback, beside the library's own batched encoding."""

import json
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import count, pairwise
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
import psutil

import wordknit as wk
from measure import print_header, print_row
from tasks import trained
from wordknit.runtime.devices import torch_run
from wordknit.text.sentences import sentence_starts

CLIENTS = 32
# The two sides take turns on the same sentences, so that a change in the machine's load hits both.
ROUNDS, SENTENCES_A_ROUND = 3, 600
WARM_UP, LOOKUPS = 100, 2_000
SECONDS_BETWEEN_PROBES = 0.1


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    latencies: list[float]
    errors: int = 0
    probes: tuple[float, ...] = ()  # latencies of /health meanwhile
    megabytes: float = 0


def compare(options, folder):
    project = trained(options, "bc5cdr")
    sentences = read_sentences(options.data / "bc5cdr/corpus.jsonl.gz")
    warm_up, rest = sentences[:WARM_UP], sentences[WARM_UP:]
    rounds = [rest[at::ROUNDS][:SENTENCES_A_ROUND] for at in range(ROUNDS)]
    entities = random.Random(0).choices(project.entities.vectors.keys, k=LOOKUPS)
    with server(project, options.threads) as running, torch_run("cpu", options.threads, 0):
        in_library(project, warm_up)
        under_load(*running, "/encode", [{"text": text} for text in warm_up])
        library, served = [], []
        for texts in rounds:
            library.append(in_library(project, texts))
            served.append(under_load(*running, "/encode", [{"text": text} for text in texts]))
        links = under_load(*running, "/link", [{"text": text} for text in rest[:LOOKUPS]])
        similar = under_load(*running, "/similar", [{"query": key} for key in entities])
    print_header(
        f"Serving BC5CDR to {CLIENTS} clients, a sentence or an entity to a request",
        *("", "A second", "CPU ms each", "Median ms", "99% ms", "Errors"),
        *("Slowest /health, ms", "MB after each round"),
    )
    rate, cpu = rate_and_cpu(library, sum(map(len, rounds)))
    print_row("encode_many", f"{rate:,.0f}", f"{cpu:.1f}", *[""] * 5)
    for route, runs in {"/encode": served, "/link": [links], "/similar": [similar]}.items():
        print_row(route, *cells(runs))
    shares = [ours.seconds / theirs.seconds for ours, theirs in zip(library, served, strict=True)]
    whole = rate_and_cpu(served, sum(map(len, rounds)))[0] / rate
    listed = ", ".join(f"{share:.0%}" for share in shares)
    print(f"\n/encode reaches {whole:.0%} of the library's rate ({listed} by round).")


def read_sentences(corpus):
    texts = [document.text for document in wk.read_corpus(corpus)]
    sentences = [
        text[start:end].strip()
        for text in texts
        for start, end in pairwise([*sentence_starts(text), len(text)])
    ]
    random.Random(0).shuffle(sentences)
    return sentences


def in_library(project, texts):
    began, cpu_before = time.perf_counter(), time.process_time()
    for _ in project.encode_many(texts):
        pass
    return Run(time.perf_counter() - began, time.process_time() - cpu_before, [])


@contextmanager
def server(project, threads):
    command = [sys.executable, "-m", "wordknit", "serve", project.path, "--json"]
    flags = ["--port", "0", "--threads", str(threads)]
    with subprocess.Popen([*command, *flags], stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            yield urlsplit(url).netloc, psutil.Process(process.pid)
        finally:
            process.terminate()


def under_load(address, process, route, bodies):
    """Each client asks again as soon as it has read its answer, which it does not parse."""
    numbers = count()

    def client():
        with closing(HTTPConnection(address)) as connection:
            results = []
            while (at := next(numbers)) < len(bodies):
                results.append(timed_request(connection, "POST", route, json.dumps(bodies[at])))
            return results

    began, cpu_before, probes = time.perf_counter(), sum(process.cpu_times()[:2]), []
    with ThreadPoolExecutor(CLIENTS) as pool, closing(HTTPConnection(address)) as connection:
        clients = [pool.submit(client) for _ in range(CLIENTS)]
        while wait(clients, SECONDS_BETWEEN_PROBES).not_done:
            probes.append(timed_request(connection, "GET", "/health", None))
    results = [result for future in clients for result in future.result()]
    return Run(
        time.perf_counter() - began,
        sum(process.cpu_times()[:2]) - cpu_before,
        [seconds for seconds, _ in results],
        sum(not is_good for _, is_good in results + probes),
        tuple(seconds for seconds, _ in probes),
        process.memory_info().rss / 2**20,
    )


def timed_request(connection, method, route, body):
    began = time.perf_counter()
    try:
        connection.request(method, route, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        is_good = response.read()[-1:] in (b"}", b"]") and response.status == 200
    except (OSError, HTTPException):
        connection.close()
        is_good = False
    return time.perf_counter() - began, is_good


def rate_and_cpu(runs, answers):
    seconds, cpu_seconds = np.sum([(run.seconds, run.cpu_seconds) for run in runs], axis=0)
    return answers / seconds, 1000 * cpu_seconds / answers


def cells(runs):
    latencies = 1000 * np.concatenate([run.latencies for run in runs])
    rate, cpu = rate_and_cpu(runs, len(latencies))
    return (
        *(f"{rate:,.0f}", f"{cpu:.1f}"),
        *(f"{latency:,.0f}" for latency in np.percentile(latencies, [50, 99])),
        sum(run.errors for run in runs),
        f"{1000 * max(probe for run in runs for probe in (0, *run.probes)):.0f}",
        ", ".join(f"{run.megabytes:,.0f}" for run in runs),
    )
