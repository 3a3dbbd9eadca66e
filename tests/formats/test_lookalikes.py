"""Files that could pass for something else."""

from contextlib import nullcontext

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import wordknit as wk
from samples import wiki_of

TRIPLES = [("Bob Dylan", "sang", "Joan's song"), ("Joan", "likes", "Al")]


def texts(path):
    return [document.text for document in wk.read_corpus(path)]


@pytest.mark.parametrize("ending", ["csv", "json", "parquet", None])
@pytest.mark.parametrize(
    ("header", "refusal"),
    [
        ("drug relation target source", '"head": "drug", "tail": "target"'),
        ("person relation company start end", '"head": "person", "tail": "company"'),
        ("source type target weight", ""),
        ("subject predicate object year", ""),
    ],
)
def test_a_synonym_that_may_have_beaten_the_right_column_is_refused(
    tmp_path, capsys, ending, header, refusal
):
    table = frame = pd.DataFrame([header.upper().split()], columns=header.split()) + "1"
    if ending:
        layout = {"orient": "records"} if ending == "json" else {}
        getattr(frame, f"to_{ending}")(table := tmp_path / f"g.{ending}", **layout)
    with pytest.raises(wk.WordknitError, match=refusal) if refusal else nullcontext():
        wk.read_graph(table)
    assert capsys.readouterr().err == ""


def test_so_is_a_label_that_may_be_no_name(write):
    with pytest.raises(wk.WordknitError, match='"name": "title"'):
        wk.read_graph(TRIPLES, names=write("n.csv", "id,title,label\nAl,Alien,Movie\n"))


def test_an_unfamiliar_header_is_noticed_in_any_file(write):
    first = write("a.csv", "".join(f"a,r,b{at}\n" for at in range(8)))
    with pytest.raises(wk.WordknitError, match=r"b\.csv: cannot tell whether the first row"):
        wk.read_graph([first, write("b.csv", "drug,effect,disease\na,r,c\n")])


@pytest.mark.parametrize(
    "text",
    [
        '"head" "relation" "tail"\n"Bob Dylan" "sang" "Joan\'s song"\n"Joan" "likes" "Al"\n',
        '"head" "relation" "tail"\n"1" "Bob Dylan" "sang" "Joan\'s song"\n"2" Joan likes Al\n',
        "head\trelation\ttail\n1\tBob Dylan\tsang\tJoan's song\n2\tJoan\tlikes\tAl\n",
        "\n".join(map(str, TRIPLES)),
        "[\n" + "".join(f"    {triple},\n" for triple in TRIPLES) + "]\n",
        "'Bob Dylan','sang','Joan\\'s song'\n'Joan','likes','Al'\n",
        '"Bob Dylan","sang","Joan\'s song" \nJoan,likes,Al\n',
    ],
)
def test_rows_as_r_and_python_write_them(write, text):
    assert list(wk.read_graph(write("g.txt", text)).triples()) == TRIPLES


def test_a_comment_that_is_as_wide_as_the_graph_is_pointed_out(write, capsys):
    assert len(wk.read_graph(write("g.csv", "a,r,b\n# part two, music, 2024\nb,r,c\n"))) == 3
    assert "line 2: read as a triple" in capsys.readouterr().err


@pytest.mark.parametrize("separator", ",;|")
def test_spaces_after_a_closing_quote_are_dropped_and_those_inside_the_quotes_kept(
    write, separator
):
    rows = '"a" ,"r"  , "b" \n"say ""c"" ,d" ,r,"two ""e"" \n""f"" ,lines" \n"g\n" ,r,"h" '
    graph = wk.read_graph(write("g.csv", rows.replace(",", separator)))
    assert list(graph.triples()) == [
        ("a", "r", "b"),
        (f'say "c" {separator}d', "r", f'two "e" \n"f" {separator}lines'),
        ("g", "r", "h"),
    ]


def test_a_quoted_line_break_holds_in_a_lone_column_and_in_the_first_row(write):
    assert texts(write("c.tsv", 'text\n"one\ntwo"\nthree\n')) == ["one\ntwo", "three"]
    examples = wk.read_examples(write("t.tsv", '"one\ntwo"\tgood\nthree\tbad\n'))
    assert [one.text for one in examples] == ["one\ntwo", "three"]


_CELLS = st.sampled_from(["a", "b", '"x', 'y"'])
_PADDING = st.sampled_from(["", "\t", "\t\t"])


@given(st.lists(st.tuples(_CELLS, _CELLS, _PADDING), min_size=1, max_size=5), _PADDING)
@example([("b", '"x', ""), ('y"', "b", "")], "\t\t")
@example([("b", '"x', "\t"), ("a", 'y"', "")], "")
def test_stray_quotes_join_no_rows_whatever_tabs_trail_them(tmp_path_factory, rows, first):
    rows = [("h", "t", first), *(row for row in rows if row[:2] != ('"x', 'y"'))]
    lines = [f"{head}\tr\t{tail}{padding}\n" for head, tail, padding in rows]
    path = tmp_path_factory.getbasetemp() / "stray.tsv"
    path.write_text("".join(["head\trelation\ttail\n", *lines]))
    expected = dict.fromkeys((head, "r", tail) for head, tail, _ in rows)
    assert list(wk.read_graph(path).triples()) == list(expected)


def test_a_quoted_line_break_holds_after_a_row_with_trailing_tabs(write):
    path = write("c.tsv", 'id\ttext\n1\tone\t\t\n2\t"two\nlines"\n3\t"and\nmore"\t\n')
    assert texts(path) == ["one", "two\nlines", "and\nmore"]


@pytest.mark.parametrize(
    "first", ["Abstract\tWe study it.", "Document\tBoard minutes", "Text\tof the law, in full"]
)
def test_prose_with_a_heading_before_a_tab_is_no_table(write, first):
    assert texts(write("a.txt", f"{first}\n1.\tIt worked.")) == [first, "1.\tIt worked."]
    assert texts(write("a.txt", "id\tsentence\n1.\tIt worked.")) == ["It worked."]


def test_a_project_among_the_texts_is_no_text(write):
    write("docs/out/wordknit.json", "{}")
    write("docs/out/extracted/graph.tsv", "a\tr\tb")
    assert texts(write("docs/a.txt", "It worked.").parent) == ["It worked."]


@pytest.mark.parametrize("separator", [" ", "\t"])
@pytest.mark.parametrize("label", [None, "id"])
def test_the_header_that_pandas_puts_above_vectors_is_no_vector(tmp_path, separator, label):
    frame = pd.DataFrame([[0.5, 1, 2], [3, 4, 5]], index=["a", "b"])
    frame.to_csv(tmp_path / "v", sep=separator, index_label=label)
    table = wk.read_vectors(tmp_path / "v")
    assert (table.keys, table.matrix.tolist()) == (["a", "b"], frame.to_numpy().tolist())


def test_between_tabs_a_key_may_end_in_a_number_but_cannot_be_missing(write):
    path = write("v.tsv", "Apollo 11\t0.1\t0.2\nApollo 12\t0.3\t0.4\nMoon\t0.5\t0.6\n")
    assert wk.read_vectors(path).keys == ["Apollo 11", "Apollo 12", "Moon"]
    with pytest.raises(wk.WordknitError, match="numbers alone"):
        wk.read_vectors(write("v.tsv", "0.1234\t0.2\t0.3\n-0.4567\t0.5\t0.6\n"))


def test_a_link_to_a_sister_wiki_keeps_its_words(write):
    page = ("A", "See [[w:Paris|Paris]] in [[s:Book|the book]].[[fr:A]][[File:A.png|A]]", 0)
    assert texts(write("w.xml", wiki_of(page))) == ["See Paris in the book."]


@pytest.mark.parametrize("opening", ["# a dump\n", "@base <http://example.org/> .\n"])
def test_rdf_shows_under_a_comment_or_a_base(write, opening):
    graph = wk.read_graph(write("g.txt", f"{opening}<a:1> <a:r> <a:2> .\n"))
    assert list(graph.triples()) == [("a:1", "a:r", "a:2")]
