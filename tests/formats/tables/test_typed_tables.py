"""Workbooks, Parquet files and tables in memory, as pandas and openpyxl write them."""

import gzip
import json
from datetime import datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

import wordknit as wk
from wordknit.formats.readers.links import read_links

TRIPLES = [("007", "works_for", "MI6"), ("7", "is", "NA"), ("东京", "in", 'Japan, "Nippon"')]
FRAME = pd.DataFrame(TRIPLES, columns=["head", "relation", "tail"])
WRITERS = {
    "xlsx": lambda frame, path, **more: frame.to_excel(path, **more),
    "parquet": lambda frame, path, **more: frame.to_parquet(path, **more),
    "csv": lambda frame, path, **more: frame.to_csv(path, **more),
}
WORDS = st.text(st.characters(categories=["Lu", "Nd"], max_codepoint=0x17F), min_size=1, max_size=4)
LABELS = st.tuples(WORDS, st.sampled_from(["", " ", ",", ";", "|", '"', "'", "\\", "\n"]), WORDS)


def triples(source, **options):
    return list(wk.read_graph(source, **options).triples())


def workbook(path, **sheets):
    book = Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("ending", WRITERS)
@pytest.mark.parametrize("index", [False, True])
def test_a_saved_frame_reads_back_compressed_or_not(tmp_path, write, ending, index):
    WRITERS[ending](
        FRAME[["tail", "head", "relation"]], path := tmp_path / f"g.{ending}", index=index
    )
    assert triples(path) == TRIPLES
    assert triples(write(f"g.{ending}.gz", gzip.compress(path.read_bytes()))) == TRIPLES


@given(
    st.lists(st.tuples(*[LABELS.map("".join)] * 3), min_size=1, max_size=4, unique=True),
    st.sampled_from(list(WRITERS)),
)
def test_any_labels_read_back(tmp_path, rows, ending):
    frame = pd.DataFrame(rows, columns=FRAME.columns)
    WRITERS[ending](frame, path := tmp_path / f"g.{ending}", index=False)
    assert triples(path) == triples(frame) == rows


@pytest.mark.parametrize("ending", WRITERS)
def test_corpora_names_and_examples_come_from_the_same_files(tmp_path, ending):
    columns = {"id": ["7", "NA"], "name": ["Seven", "None"], "text": ["a b", "c"], "label": [0, 1]}
    WRITERS[ending](pd.DataFrame(columns), path := tmp_path / f"t.{ending}", index=False)
    assert [document.text for document in wk.read_corpus(path)] == ["a b", "c"]
    assert [(row.text, *row.labels) for row in wk.read_examples(path)] == [("a b", "0"), ("c", "1")]
    assert wk.read_graph(TRIPLES, names=path).name("7") == "Seven"


def test_the_sheet_that_fits_is_read_with_its_values_as_excel_shows_them(tmp_path, capsys):
    rows = [
        ["Our graph"],
        [],
        ["Subject", "Predicate", "Object"],
        [7, "born", datetime(1941, 5, 24)],
    ]
    rows += [[], [7.0, "weighs", 0.1 + 0.2], [7, "sings", True]]
    path = workbook(tmp_path / "g.xlsx", notes=[["read", "me", "first"]], facts=rows)
    assert triples(path) == [
        ("7", "born", "1941-05-24"),
        ("7", "weighs", "0.3"),
        ("7", "sings", "TRUE"),
    ]
    assert "the sheet 'facts', and not 'notes'" in capsys.readouterr().err


def test_a_gap_in_a_sheet_is_named_by_its_row(tmp_path):
    path = workbook(tmp_path / "g.xlsx", facts=[list(FRAME), *TRIPLES, [], ["a", None, "b"]])
    with pytest.raises(wk.WordknitError, match="line 6: the relation is missing"):
        triples(path)


@pytest.mark.parametrize(
    "table",
    [
        FRAME,
        FRAME.set_index("head"),
        FRAME.astype("category").assign(weight=0.5),
        pd.DataFrame(TRIPLES),
        FRAME.to_numpy(),
        FRAME.to_dict("list"),
        FRAME.to_dict("records"),
        pa.Table.from_pandas(FRAME),
        [list(FRAME), *TRIPLES],
        dict.fromkeys(TRIPLES).keys(),
    ],
    ids=lambda table: type(table).__name__,
)
def test_a_table_in_memory_is_read_as_a_file_is(table):
    assert triples(table) == TRIPLES


def test_a_gap_leaves_whole_numbers_whole_and_is_no_entity():
    frame = pd.DataFrame({"head": [1, None], "relation": ["r", None], "tail": [2, None]})
    assert triples(frame) == [("1", "r", "2")]
    with pytest.raises(wk.WordknitError, match="line 2: the head is missing"):
        triples(frame.assign(relation="r"))


def test_names_may_be_a_dict_and_aliases_lists():
    aliases = pd.DataFrame({"id": ["007"], "aliases": [["Bond", "James"]]})
    graph = wk.read_graph(FRAME, names={"007": "James Bond"}, aliases=aliases)
    assert graph.name("007") == "James Bond"
    assert list(graph.aliases) == [("007", "Bond"), ("007", "James")]


@pytest.mark.parametrize(("ending", "advice"), [("xlsx", r"\.xlsx"), ("parquet", r"\.parquet")])
def test_a_misnamed_file_is_told_its_ending(tmp_path, ending, advice):
    WRITERS[ending](FRAME, path := tmp_path / f"g.{ending}")
    with pytest.raises(wk.WordknitError, match=advice):
        triples(path.rename(tmp_path / "g.csv"))


@pytest.mark.parametrize(
    ("tails", "expected"),
    [
        (["007", 7, 2.5, True], ["007", "7", "2.5", "true"]),
        ([2**70, 1e-7, Decimal("1.0"), Decimal("1.25")], [str(2**70), "1e-07", "1.0", "1.25"]),
        ([b"caf\xc3\xa9", datetime(1941, 5, 24)], ["café", "1941-05-24"]),
        (pd.array([1, 2**60 + 1], "Int64"), ["1", str(2**60 + 1)]),
        (pd.arrays.SparseArray([1.0, 0.5]), ["1", "0.5"]),
        (pd.Categorical(["a", 1]), ["a", "1"]),
        (pd.period_range("2020-01", periods=1, freq="M"), ["2020-01"]),
    ],
)
def test_a_column_that_arrow_would_refuse_or_alter_keeps_its_values(tails, expected):
    frame = pd.DataFrame({"head": "a", "relation": "r", "tail": tails})
    assert [tail for *_, tail in triples(frame)] == expected


@pytest.mark.parametrize("form", [pd.DataFrame, pa.table, "parquet"])
def test_rows_keep_their_numbers_across_batches_and_blank_rows(tmp_path, form):
    heads, relations = [None, *map(str, range(2_500)), None], [None] + ["r"] * 2_501
    columns = {"head": heads, "relation": relations, "tail": relations}
    pd.DataFrame(columns).to_parquet(path := tmp_path / "g.parquet")
    with pytest.raises(wk.WordknitError, match="line 2502: the head is missing"):
        triples(path if form == "parquet" else form(columns))


def test_typed_rows_are_never_written_as_json(tmp_path, monkeypatch):
    FRAME.to_parquet(path := tmp_path / "g.parquet")
    monkeypatch.delattr(json, "dumps")
    assert triples(path) == triples(FRAME) == triples(TRIPLES) == TRIPLES


def test_parquet_holds_mentions_whose_ids_are_numbers(tmp_path):
    mentions = [[{"start": 0, "end": 4, "entity": 392}]]
    frame = pd.DataFrame({"text": ["Ansa sang"], "entity": [7], "mentions": mentions})
    frame.to_parquet(path := tmp_path / "c.parquet")
    [document], [linked] = wk.read_corpus(path), read_links(path, "utf-8")
    assert document.entity == "7"
    assert list(document.mentions) == linked.mentions == [(0, 4, "392")]


def test_a_lone_row_or_one_that_opens_with_a_list_is_still_a_row(tmp_path):
    pd.DataFrame([("Ansa sang", "music")]).rename(columns=str).to_parquet(tmp_path / "t.parquet")
    [example] = wk.read_examples(tmp_path / "t.parquet")
    assert (example.text, example.labels) == ("Ansa sang", ("music",))
    with pytest.raises(wk.WordknitError, match="line 1: expected one value for each"):
        triples([(["a", "b"], "r", "c"), ("d", "r", "e")])
