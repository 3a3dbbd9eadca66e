"""Data in memory is read as the same rows in a file are, whichever library holds it."""

import json

import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from frames import COLUMNS, FORMS, dataset
from wordknit.formats.readers.judgements import read_analogies, read_pairs
from wordknit.formats.readers.links import read_links
from wordknit.formats.readers.lists import read_overrides
from wordknit.formats.tables.memory import source_of

TEXTS = ["Ansa sang.", "Brin left 东京", "Corvo did not"]
MENTION = {"start": 0, "end": 4, "entity": "Q1"}
TRIPLES = [("007", "in", "MI6"), ("Q", "in", "MI6")]


def examples(given, **options):
    read = wk.read_examples(given, **options)
    return read.kind, list(read)


def graph(given, **options):
    return list(wk.read_graph(given, **options).triples())


def corpus(given, **options):
    return list(wk.read_corpus(given, **options))


def rows(header, *values):
    return [dict(zip(header.split(), row, strict=True)) for row in values]


def labelled(**fields):
    return [{"text": text, **fields, "label": "ab"[at % 2]} for at, text in enumerate(TEXTS)]


INPUTS = {
    "corpus": (corpus, [{"id": 1, "text": text, "mentions": [MENTION]} for text in TEXTS]),
    "own columns": (
        lambda given: graph(given, columns={"head": "who", "relation": "how", "tail": "where"}),
        rows("who how where", *TRIPLES),
    ),
    "aliases": (
        lambda given: wk.read_graph(TRIPLES, aliases=given, columns={"id": "code"}).aliases,
        rows("code aliases", ("007", ["Bond", "James"]), ("Q", [])),
    ),
    "classes": (examples, labelled(vector=[0.5, 1.5])),
    "pairs of texts": (examples, labelled(text2="It did")),
    "typing": (examples, labelled(mention=MENTION)),
    "relations": (examples, labelled(head=MENTION, tail={"start": 5, "end": 9})),
    "tags": (examples, rows("tokens ner_tags", (["Ansa", "sang"], ["B-PER", "O"]), (["a"], ["O"]))),
    "spans": (examples, rows("text entities", (TEXTS[0], [{"start": 0, "end": 4, "label": "P"}]))),
    "links": (
        lambda given: read_links(given, "utf-8"),
        rows("text mentions", (TEXTS[0], [MENTION]), (TEXTS[1], [])),
    ),
    "similarities": (
        lambda given: read_pairs(source_of(given), "utf-8", None),
        rows("word1 word2 score", ("a", "b", 0.5), ("a", "c", 2.0)),
    ),
    "analogies": (
        lambda given: read_analogies(source_of(given), "utf-8", None),
        rows("a b c d", "wxyz"),
    ),
    "inspected": (lambda given: wk.inspect(given).rows, labelled()),
}


@pytest.mark.parametrize("name", INPUTS)
def test_each_library_gives_what_a_file_does(write, name):
    read, records = INPUTS[name]
    expected = read(write("rows.jsonl", "\n".join(map(json.dumps, records))))
    assert expected
    for form, make in FORMS.items():
        assert read(make(records)) == expected, form


@pytest.mark.parametrize("form", COLUMNS)
def test_a_column_is_a_corpus_that_can_be_read_again(form):
    read = wk.read_corpus(COLUMNS[form]([TEXTS[0], None, *TEXTS[1:], " "]))
    assert [document.text for document in read] == [document.text for document in read] == TEXTS


def test_documents_can_be_filtered_and_given_back():
    documents = corpus(INPUTS["corpus"][1])
    assert corpus(document for document in documents[1:]) == documents[1:]


@given(st.lists(st.text(min_size=1).filter(str.strip), min_size=1, max_size=4))
def test_any_text_comes_back_from_a_frame(texts):
    for frame in (pd.DataFrame, pl.DataFrame, pa.table):
        assert [document.text for document in corpus(frame({"text": texts}))] == texts


@pytest.mark.parametrize(
    "texts",
    [TEXTS, ["码头的猫在睡觉"], ["", "docs", "see notes.txt", "one more", "and so on"]],
)
def test_a_list_of_texts_is_no_list_of_paths(texts):
    assert [document.text for document in corpus(texts)] == list(filter(None, texts))


@pytest.mark.parametrize("missing", ["notes", "my notes.txt", "笔记.txt", "my notes/", "a/b"])
def test_a_misspelt_path_is_no_text(write, missing):
    there = str(write("some text", TEXTS[0]))
    assert [document.text for document in corpus([there])] == TEXTS[:1]
    for paths in ([missing], [there, missing]):
        with pytest.raises(wk.WordknitError, match="does not exist"):
            corpus(paths)


def test_rows_may_be_tuples():
    pairs = [tuple(row.values()) for row in labelled()]
    assert examples(pairs) == examples([("text", "label"), *pairs]) == examples(labelled())
    with pytest.raises(wk.WordknitError, match="line 1: expected a dict, or a text and its label"):
        examples([("a", "b", "c")])
    [document] = read_links([(TEXTS[0], [(0, 4, "Q1")])], "utf-8")
    assert (document.text, document.mentions) == (TEXTS[0], [(0, 4, "Q1")])


def test_overrides_may_be_a_dict():
    rules = {"the band": "Q1", "WAS": None}
    for source in (rules, list(rules.items()), pd.DataFrame(rows("name entity", *rules.items()))):
        assert [line[2:] for line in read_overrides(source, "utf-8")] == [
            ("the band", "Q1"),
            ("WAS", ""),
        ]


def test_a_datasets_classes_go_by_their_names():
    numbered = dataset(labelled()).class_encode_column("label")
    assert list(numbered["label"]) == [0, 1, 0]
    renamed = numbered.rename_column("label", "topic").with_format("numpy")
    for source in (numbered, renamed, numbered.to_iterable_dataset(), numbered.data.table):
        assert examples(source) == examples(labelled())
    tags = datasets.List(datasets.ClassLabel(names=["O", "B-PER"]))
    tagged = dataset(rows("tokens ner_tags", (["Ansa", "sang"], [1, 0]), (["a"], [0])))
    assert examples(tagged.cast_column("ner_tags", tags)) == examples(INPUTS["tags"][1])


def test_a_class_that_a_dataset_withholds_is_no_label():
    hidden = dataset([{"text": "Ansa sang", "label": -1}])
    with pytest.raises(wk.WordknitError, match="has no label"):
        examples(hidden.cast_column("label", datasets.ClassLabel(names=["a", "b"])))


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        (lambda: datasets.DatasetDict(train=dataset(labelled())), r"such as \['train'\]"),
        (lambda: {"text": TEXTS, "label": ["a"]}, "columns of one length"),
        (lambda: pl.DataFrame({"story": TEXTS, "remark": TEXTS}), 'columns={"text": "story"'),
        (lambda: pl.DataFrame(labelled()).clear(), "empty|no examples"),
        (lambda: [], "empty"),
    ],
)
def test_a_mistake_is_told_with_what_to_do(given, advice):
    for read in (corpus, examples):
        with pytest.raises(wk.WordknitError, match=advice):
            read(given())
