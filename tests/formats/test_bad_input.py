"""Damaged files, and files past the stated limits."""

import gzip
import io
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wordknit as wk
from processes import run_python
from samples import OBO, RDF_XML, TURTLE, WIKI, WIKIDATA, wiki_of

FRAME = pd.DataFrame({"head": [*"abc"], "relation": "r", "tail": "d, e", "text": "f g", "y": 1})


def workbook():
    FRAME.to_excel(file := io.BytesIO())
    return file.getvalue()


FILES = {
    **{"g.ttl": TURTLE, "g.rdf": RDF_XML, "g.obo": OBO, "g.json": WIKIDATA, "g.xml": WIKI},
    **{"t.csv": FRAME.to_csv(), "t.jsonl": FRAME.to_json(orient="records", lines=True)},
    **{"t.xlsx": workbook(), "t.parquet": FRAME.to_parquet()},
    "t.tsv.gz": gzip.compress(FRAME.to_csv(sep="\t").encode(), mtime=0),
    "t.conll": "Ansa B-PER\nleft O\n\nPort B-LOC\nElwin I-LOC\n",
    "t.txt": '1\t"<e1>Ansa</e1> left <e2>Elwin</e2>"\nOrigin(e1,e2)\nComment:\n',
    "t.json": '{"P1": [{"tokens": ["a", "b"], "h": ["a", "Q1", [[0]]], "t": ["b", "Q2", [[1]]]}]}',
    "v.vec": "2 2\na 0.5 1.5\nb 1e-3 -2\n",
    "v.bin": b"2 2\n" + b"".join(key + np.float32([0.3, -2]).tobytes() for key in (b"a ", b"b ")),
}
READERS = [wk.read_graph, lambda path: list(wk.read_corpus(path)), wk.read_examples]
PATCHES = st.binary(max_size=3) | st.sampled_from([bytes([byte]) for byte in b'"\n\t,[]{}<>\\ 9-'])


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=40)
@given(
    edits=st.lists(st.tuples(st.integers(0, 999), st.integers(0, 9), PATCHES), max_size=3),
    is_cut=st.booleans(),
)
def test_damaged_bytes_are_read_or_refused(write, name, edits, is_cut):
    data = bytearray(whole.encode() if isinstance(whole := FILES[name], str) else whole)
    for place, length, patch in edits:
        at = place * len(data) // 1_000
        data[at : None if is_cut else at + length] = patch
    for read in (*READERS, wk.read_vectors, wk.inspect):
        with suppress(wk.WordknitError):
            assert read(write(name, bytes(data)))


def with_entities(depth):
    entities = "".join(f'<!ENTITY e{at + 1} "{f"&e{at};" * 10}">' for at in range(depth))
    body = RDF_XML.partition("?>")[2].replace("Annie", f"&e{depth};")
    return f'<!DOCTYPE r [<!ENTITY e0 "ha">{entities}]>{body}'


PAST_THE_LIMITS = {
    "line.tsv.gz": (gzip.compress(b"a" * 2**24, 1) * 200, "over 268,435,456 bytes"),
    "wide.tsv": ("a\t" * 70_000, "over 65,536 cells"),
    "deep.jsonl": ('{"head": ' + "[" * 10**6, "nested too deeply"),
    "deep.ttl": ("<a:a> <a:b> " + "<<( <a:a> <a:b> " * 10**5, "nested over 1,000"),
    "deep.rdf": ("<RDF>" + "<a>" * 10**6, "nested over 1,000"),
    "entities.rdf": (with_entities(10), "stands for over 1,000"),
    "tangled.xml": (wiki_of(("A", "[[a|{{" * 10**5, 0)), "empty as a graph"),
    "wide.vec": ("1 99999999\na 1\n", "1 to 65,536"),
    "many.vec": ("99999999999 9\na 1\n", "up to 2,000,000,000"),
    "large.bin": ("1000000000 300\n", "needs at least 1,200"),
    "key.bin": ("1 1\n" + "a" * 2**21, "key of over"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_input_past_a_limit_is_refused_under_caps_on_memory_and_cpu_time(write):
    script = """
import psutil, resource, sys, wordknit as wk
graph, vectors = wk.read_graph, wk.read_vectors
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in sys.argv[1:]:
    try:
        print((vectors if path.endswith((".vec", ".bin")) else graph)(path))
    except wk.WordknitError as error:
        print(repr(error))
"""
    paths = [write(name, contents) for name, (contents, _) in PAST_THE_LIMITS.items()]
    printed = run_python("-c", script, *paths).splitlines()
    for message, (_, words) in zip(printed, PAST_THE_LIMITS.values(), strict=True):
        assert words in message


def test_an_xml_entity_never_brings_in_another_file(write):
    private = write("private.txt", "private words")
    declaration = f'<!DOCTYPE mediawiki [<!ENTITY other SYSTEM "{private.as_uri()}">]>\n'
    with pytest.raises(wk.WordknitError, match="not valid XML"):
        wk.read_corpus(write("wiki.xml", declaration + wiki_of(("A", "See &other;", 0))))
