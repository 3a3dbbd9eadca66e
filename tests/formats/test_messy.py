"""Files as people save them. Their bytes are the test, so never save one again.

A case has the facts to `expect`, or the words of its `error`. With both, either will do.
"""

import json
from collections import Counter
from pathlib import Path

import pytest

import wordknit as wk

FOLDER = Path(__file__).parent / "messy"
CASES = list(map(json.loads, (FOLDER / "cases.jsonl").read_bytes().splitlines()))


def check_graph(graph, triples):
    assert sorted(graph.triples()) == sorted(map(tuple, triples))


def check_corpus(corpus, tokens, documents=None):
    counts = Counter(word for document in corpus for word in wk.tokenize(document.text))
    assert {word: counts[word] for word in tokens} == tokens
    assert documents in (None, len(list(corpus)))


def check_vectors(table, keys, dim, first):
    assert (table.keys, table.dim) == (keys, dim)
    assert table.matrix[0].tolist() == pytest.approx(first, abs=1e-6)


def check_task(task, examples, labels):
    assert (len(task), task.labels) == (examples, sorted(labels))


KINDS = {
    "graph": (wk.read_graph, check_graph),
    "corpus": (wk.read_corpus, check_corpus),
    "vectors": (wk.read_vectors, check_vectors),
    "tasks": (wk.read_examples, check_task),
}


@pytest.mark.parametrize(
    "case", CASES, ids=lambda case: " ".join([case["file"], *case.get("options", ())])
)
def test_a_messy_file_is_read_rightly_or_refused_with_the_cause(case):
    (read, check), path = KINDS[case["kind"]], FOLDER / case["file"]
    try:
        contents = read(path, **case.get("options", {}))
    except wk.WordknitError as error:
        if "error" not in case:
            raise
        message = str(error).replace(str(path), "").lower()
        assert [words for words in case["error"] if words.lower() not in message] == []
    else:
        assert "expect" in case, "it should have been refused"
        check(contents, **case["expect"])
