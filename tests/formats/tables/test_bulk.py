"""Reading the rest of a table at once must give just what reading it row by row gives."""

import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wordknit as wk
from wordknit.formats.findings import keeping_findings
from wordknit.formats.readers import graphs
from wordknit.formats.tables import bulk, reader
from wordknit.graph import given_names

PLAIN = ["Q1", "Q2", "Q3", "é", "e\u0301", " Q1 ", "故宫", "5.0", "a|b", "NA", "x y\u00a0z"]
ODD = ['"Q2"', '"a', 'b"', "", " ", "# note", "#1", "head", "ID", "\ufeffQ1", "---", "a\0", '""']
LINES = ["", "   ", "# a comment", "one cell", "HEADER", "HEADER"]


def outcome(read, is_bulk):
    with pytest.MonkeyPatch.context() as patch, keeping_findings() as found:
        patch.setattr(reader, "_LEAST_BYTES_IN_BULK", 0 if is_bulk else 1 << 60)
        patch.setattr(bulk, "_BLOCK_BYTES", 128)
        patch.setattr(graphs, "ROWS_BEFORE_BULK", 4)
        try:
            result = read()
        except wk.WordknitError as error:
            return str(error)
    if isinstance(result, wk.Graph):
        result = result.entities, result.relations, result.rows.tolist()
    return result, found.all_skipped()


@st.composite
def tables(draw, header):
    separator, end = draw(st.sampled_from("\t\t,;")), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    cells = st.sampled_from(PLAIN + draw(st.lists(st.sampled_from(ODD), max_size=2)))
    row = st.lists(cells, min_size=len(header), max_size=len(header)).map(separator.join)
    lines = draw(st.lists(row, min_size=4, max_size=12))
    for line in draw(st.lists(st.sampled_from(LINES), max_size=1)):
        lines.insert(draw(st.integers(3, len(lines))), line)
    text = end.join(["HEADER"] * draw(st.booleans()) + lines) + end * draw(st.integers(0, 2))
    return text.replace("HEADER", separator.join(header)).encode()


@settings(max_examples=250)
@given(tables(["head", "relation", "tail"]) | tables(["tail", "note", "head", "relation"]))
def test_any_table_of_triples(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "bulk.txt").write_bytes(text)
    assert outcome(lambda: wk.read_graph(path), True) == outcome(lambda: wk.read_graph(path), False)


@settings(max_examples=150)
@given(tables(["id", "name"]), st.sampled_from(["names", "aliases"]))
def test_any_table_of_labels(tmp_path_factory, text, flag):
    (path := tmp_path_factory.getbasetemp() / "bulk.txt").write_bytes(text)

    def read():
        return graphs.read_pairs(path, flag, "utf-8", None)

    assert outcome(read, True) == outcome(read, False)


@pytest.mark.parametrize(
    ("name", "separator", "encoding"),
    [("g.tsv", "\t", "utf-8"), ("g.csv.gz", ",", "utf-8-sig"), ("g.txt", "\t", "utf-16")],
)
def test_a_long_plain_table_is_read_in_bulk(write, monkeypatch, name, separator, encoding):
    numbers = np.random.default_rng(0).integers(0, [3_000, 3, 30], (3_000, 3)).tolist()
    triples = [(f"é{head}", f"r{relation}", f"é{tail}") for head, relation, tail in numbers]
    names = {head: f"The {head}" for head, _, _ in triples}

    def table(file, rows):
        text = "".join(separator.join(row) + "\r\n" for row in [*rows, ()]).encode(encoding)
        return write(file, gzip.compress(text) if file.endswith(".gz") else text)

    results, in_bulk = [], reader.remaining_columns
    monkeypatch.setattr(reader, "_LEAST_BYTES_IN_BULK", 0)
    monkeypatch.setattr(
        reader, "remaining_columns", lambda *given: results.append(in_bulk(*given)) or results[-1]
    )
    files = [table(f"1{name}", triples[:1_500]), table(f"2{name}", triples[1_400:])]
    graph = wk.read_graph(files, names=table(f"n{name}", names.items()), encoding=encoding)
    assert [result is not None for result in results] == [True] * 3
    assert list(graph.triples()) == list(dict.fromkeys(triples))
    assert graph.entities == list(dict.fromkeys(key for triple in triples for key in triple[::2]))
    assert given_names(graph) == names


def test_hundreds_of_other_columns_are_no_obstacle(write):
    header = ",".join(["head", "relation", "tail", *(f"note {at}" for at in range(400))])
    path = write("wide.csv", header + "".join(f"\nQ{at},r,Q0" + ",x" * 400 for at in range(1_100)))
    assert len(wk.read_graph(path)) == 1_100


def test_a_late_comment_among_the_heads_is_warned_of(write, monkeypatch, capsys):
    monkeypatch.setattr(reader, "_LEAST_BYTES_IN_BULK", 0)
    rows = "".join(f"Q0\tr\tQ{at}\n" for at in range(1_100))
    wk.read_graph(write("g.tsv", f"tail\trelation\thead\n{rows}Q0\tr\t# note\n"))
    assert "line 1102: read as a triple" in capsys.readouterr().err


def test_a_quote_that_spans_lines_is_read_alike_under_trailing_tabs(write):
    lines = [*["b\tr\tc", "a\tr\tb\t\t"] * 2, 'b\tr\t"x', 'y"\tr\tb', "a\tr\tb"]
    path = write("g.tsv", "\n".join(lines))
    assert outcome(lambda: wk.read_graph(path), True) == outcome(lambda: wk.read_graph(path), False)
