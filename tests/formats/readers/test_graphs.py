import bz2
import csv
import gzip
import io
import json
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

import wordknit as wk

TRIPLES = [
    ("Café Lune", "stands_in", "Tarn, Lower"),
    ("青岚镇", "trades_with", 'The "Gull" Inn'),
    ("nan", "near", "NA"),
    ("null", "near", "None"),
    ("007", "near", "7"),
    ("1e5", "near", "100000"),
]
HEADER = ("head", "relation", "tail")


def tsv(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def written_by_csv(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def triples_in(path, **options):
    return list(wk.read_graph(path, **options).triples())


SAME_GRAPH = {
    "clean.tsv": tsv(TRIPLES),
    "header.tsv": tsv([HEADER, *TRIPLES]),
    "no-ending": tsv(TRIPLES).rstrip(),
    "tabs.csv": tsv(TRIPLES),
    "COMMAS.CSV": written_by_csv([HEADER, *TRIPLES]),
    "commas.txt": written_by_csv(TRIPLES),
    "semicolons.csv": "sep=;\n" + written_by_csv([HEADER, *TRIPLES], delimiter=";"),
    "bare-semicolons.csv": written_by_csv(TRIPLES, delimiter=";"),
    "bars.txt": written_by_csv(TRIPLES, delimiter="|"),
    "all-quoted.tsv": written_by_csv([HEADER, *TRIPLES], delimiter="\t", quoting=csv.QUOTE_ALL),
    "reordered.tsv": tsv([("Source_ID", "TARGET", "Type")] + [(h, t, r) for h, r, t in TRIPLES]),
    "chinese-header.tsv": tsv([("头实体", "关系", "尾实体"), *TRIPLES]),
    "half-familiar.tsv": tsv([("place", "relation", "other place"), *TRIPLES]),
    "extra.tsv": tsv([("", *HEADER, "source")] + [("1", *row, "survey") for row in TRIPLES]),
    "ids.tsv": tsv(
        [("subject_id", "predicate", "object_id", "source")] + [(*row, "x") for row in TRIPLES]
    ),
    "titled.csv": "Harbour links, second draft\n,,\n" + written_by_csv([HEADER, *TRIPLES]),
    "wide-title.csv": "Links, draft 2, not final\n\n" + written_by_csv([HEADER, *TRIPLES]),
    "titled-no-header.tsv": "Harbour links\n\n" + tsv(TRIPLES),
    "titled-no-header.csv": "Links, draft 2\n\n" + written_by_csv(TRIPLES),
    "commented.csv": "# made by x, y, z\n" + written_by_csv(TRIPLES),
    "from-to.tsv": tsv([("from", "to", "kind")] + [(h, t, r) for h, r, t in TRIPLES]),
    "comments.tsv": "# links\n" + tsv(TRIPLES[:3]) + "# more\n" + tsv(TRIPLES[3:]),
    "gaps.tsv": "\n" + tsv(TRIPLES[:3]) + "\t\t\n  \n" + tsv(TRIPLES[3:]) + "\n",
    "padded.tsv": tsv([f" {cell} " for cell in (*row, "")] for row in TRIPLES),
    "empty-first-column.csv": written_by_csv([("", *row) for row in TRIPLES]),
    "joined.tsv": tsv([HEADER, *TRIPLES[:3], HEADER, *TRIPLES]),
    "windows.tsv": "\ufeff" + tsv([HEADER, *TRIPLES]).replace("\n", "\r\n"),
    "old-mac.tsv": tsv(TRIPLES).replace("\n", "\r"),
    "pasted.tsv": tsv(TRIPLES).replace(" ", "\u00a0"),
    "decomposed.tsv": tsv(TRIPLES).replace("é", "e\u0301"),
    "records.jsonl": "\n".join(
        json.dumps({"Tail": t, "head": h, "relation": r}) for h, r, t in TRIPLES
    ),
    "lists.jsonl": "\n\n".join(map(json.dumps, TRIPLES)),
    "packed.tsv.gz": gzip.compress(tsv(TRIPLES).encode(), mtime=0),
    "packed.TSV.BZ2": bz2.compress(tsv(TRIPLES).encode()),
    "packed.tsv.xz": lzma.compress(tsv(TRIPLES).encode()),
}


@pytest.mark.parametrize("name", SAME_GRAPH)
def test_a_graph_reads_the_same_however_it_was_saved(write, name):
    assert triples_in(write(name, SAME_GRAPH[name])) == TRIPLES


def test_zstandard(tmp_path):
    with xopen(tmp_path / "graph.tsv.zst", "wt", threads=0) as file:
        file.write(tsv(TRIPLES))
    assert triples_in(tmp_path / "graph.tsv.zst") == TRIPLES


@pytest.mark.parametrize(
    ("text", "triples"),
    [
        ("a_b  r c,d\ne r f\n", [("a_b", "r", "c,d"), ("e", "r", "f")]),
        ('"Tis\tr\tb\nc\tr\t12"\n', [('"Tis', "r", "b"), ("c", "r", '12"')]),
        ("a\ttype\tb\nc\tr\td\n", [("a", "type", "b"), ("c", "r", "d")]),
        ('a\tr\t" "\n', [("a", "r", '" "')]),
        ("#1\tr\tb\nc\tr\td\n", [("#1", "r", "b"), ("c", "r", "d")]),
        ("a\tr\tb\nsource\ttype\tobject\n", [("a", "r", "b"), ("source", "type", "object")]),
        ('{"h": 1.50, "r": 7, "t": "x"}', [("1.50", "7", "x")]),
    ],
)
def test_data_that_looks_like_layout_is_data(write, text, triples):
    assert triples_in(write("graph.txt", text)) == triples


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.tsv", "", "empty"),
        ("a.tsv", "\n\t\t\n", "empty"),
        ("a.tsv", tsv([HEADER]), "empty"),
        ("a.tsv", "a\tb\nc\td\n", r"line 1: expected 3 columns \(head, relation, tail\)"),
        ("a.tsv", tsv(TRIPLES) + "\na\tr\n", "line 8: the tail is missing"),
        ("a.tsv", tsv(TRIPLES) + "a,r,b\n", "line 7: expected 3 cells separated by tabs"),
        ("a.csv", "a,r,b\nc,r,d\nTarn, Lower,r,e\n", "line 3: expected 3 cells"),
        ("a.csv", 'a,r,b\n"c,r,d\ne,r,f\n', "line 2: a cell opens with a quote"),
        ("a.csv", '"a,r,b\nc,r,d\n', "line 1: a cell opens with a quote"),
        ("a.csv", "ref,there,here,how\n1,a,b,r\n", '"head": "NAME"'),
        ("a.tsv", ("a\tr\tb\n" * 5000 + "青\tr\tb").encode("gbk"), "line 5001(?s:.*)encoding="),
        ("a.tsv", "a\tr\tb".encode("utf-16-le"), "encoding="),
        ("a.tsv.gz", gzip.compress(tsv(TRIPLES).encode(), mtime=0)[:-20], "Cannot read"),
        ("a.jsonl", '{"h": "a", "r": "r", "t": "b"}\n{"h": ', "line 2: this is not valid JSON"),
        ("a.jsonl", '{"h": "a", "r": "r", "t": ["b"]}', "line 1: expected a JSON object"),
        ("a.jsonl", "[" * 100_000, "nested too deeply"),
        ("a.csv", "head,tail,weight\na,b,0.5\nb,c,2\n", "holds the relation"),
        ("a.csv", "source,target,weight\na,b,0.5\nb,c,2\n", "holds the relation"),
        ("a.csv", "Source,Target,Type,Label\na,b,Directed,near\n", "holds the relation"),
        ("a.csv", "Old Mill,is in,Tarn\nTarn, Lower,is in,Elwin\n", "a.csv, line"),
        ("a.xlsx", b"PK", "Cannot read"),
        ("a.xls", b"PK", "spreadsheet"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(write, name, contents, message):
    with pytest.raises(wk.WordknitError, match=message) as error:
        wk.read_graph(write(name, contents))
    assert name in str(error.value)


def test_a_missing_file_suggests_the_one_beside_it(write):
    with pytest.raises(wk.WordknitError, match=r"does not exist. Did you mean 'graph.tsv'"):
        wk.read_graph(write("graph.tsv", "").with_name("grpah.tsv"))


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_another_encoding(write, encoding):
    assert triples_in(write("a.tsv", tsv(TRIPLES).encode(encoding)), encoding=encoding) == TRIPLES


def test_columns_can_be_chosen_by_header_or_by_number(write):
    rows = [("k", t, h, r) for h, r, t in TRIPLES]
    named = write("named.tsv", tsv([("ref", "there", "here", "how"), *rows]))
    assert (
        triples_in(named, columns={"head": "Here", "relation": "how", "tail": "there"}) == TRIPLES
    )
    assert (
        triples_in(write("bare.tsv", tsv(rows)), columns={"head": 3, "relation": 4, "tail": 2})
        == TRIPLES
    )
    with pytest.raises(wk.WordknitError, match="hier"):
        wk.read_graph(named, columns={"head": "hier", "relation": "how", "tail": "there"})
    with pytest.raises(wk.WordknitError, match="Did you mean 'head'"):
        wk.read_graph(named, columns={"haed": "here"})


def test_a_first_row_that_may_be_an_unfamiliar_header_is_refused(write):
    rows = [("drug", "effect", "disease"), *((f"d{i}", "treats", "gout") for i in range(10))]
    with pytest.raises(wk.WordknitError, match="whether the first row is a header"):
        triples_in(path := write("a.tsv", tsv(rows)))
    assert triples_in(path, columns={"header": "none"}) == rows
    assert triples_in(path, columns=dict(zip(HEADER, rows[0], strict=True))) == rows[1:]


def test_several_files_make_one_graph(write):
    assert (
        triples_in([write("a.tsv", tsv(TRIPLES[:4])), write("b.tsv", tsv(TRIPLES[2:]))]) == TRIPLES
    )


def test_names_and_aliases(write):
    graph = wk.read_graph(
        write("graph.tsv", "Q1\tP1\tPort_Elwin\n"),
        names=write(
            "names.csv", 'Label,ID\n"Fenn, Jr",Q1\nvisits,P1\n,Port_Elwin\nFenn,Q1\nX,Q9\n'
        ),
        aliases=write("aliases.tsv", "Port_Elwin\tthe Port\nQ9\tnobody\n"),
    )
    assert [graph.name(key) for key in ("Q1", "P1", "Port_Elwin")] == [
        "Fenn, Jr",
        "visits",
        "Port Elwin",
    ]
    assert graph.aliases == [("Q1", "Fenn"), ("Port_Elwin", "the Port")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "id\taliases\nQ1\tBob | Bobby"),
        ("a.jsonl", '{"id": "Q1", "aliases": ["Bob", "Bobby"]}'),
    ],
)
def test_a_row_may_hold_several_aliases(write, name, text):
    graph = wk.read_graph(write("graph.tsv", "Q1\tr\tQ2\n"), aliases=write(name, text))
    assert graph.aliases == [("Q1", "Bob"), ("Q1", "Bobby")]


def test_names_for_other_ids_are_refused(write):
    with pytest.raises(wk.WordknitError, match="None of the ids"):
        wk.read_graph(write("graph.tsv", "Q1\tr\tQ2\n"), names=write("names.tsv", "Fenn\tQ1\n"))


LABELS = st.text('ab青 ,;|"#', min_size=1).map(str.strip).filter(bool)


@given(
    st.lists(st.tuples(LABELS, LABELS, LABELS), min_size=1, unique=True), st.sampled_from("\t,;|")
)
def test_whatever_a_csv_writer_saves_reads_back(write, triples, separator):
    path = write("graph.csv", written_by_csv([HEADER, *triples], delimiter=separator))
    assert triples_in(path) == triples


@given(
    st.sampled_from(list(SAME_GRAPH)), st.integers(0, 150), st.integers(0, 9), st.binary(max_size=4)
)
def test_damaged_bytes_either_read_or_raise_our_error(write, name, at, removed, inserted):
    data = SAME_GRAPH[name] if isinstance(SAME_GRAPH[name], bytes) else SAME_GRAPH[name].encode()
    try:
        triples = triples_in(write(name, data[:at] + inserted + data[at + removed :]))
    except wk.WordknitError:
        return
    assert all(all(triple) for triple in triples)
