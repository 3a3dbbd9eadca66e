import gzip
import json

import pytest

import wordknit as wk
from wordknit.formats import files

TEXTS = ['The "Gull" Inn, by the quay; open.', "青岚镇的茶", "NA", "#1 in the charts"]
QUOTED = ['"' + text.replace('"', '""') + '"' for text in TEXTS]


def texts_in(path, **options):
    return [document.text for document in wk.read_corpus(path, **options)]


SAME_CORPUS = {
    "clean.txt": "\n".join(TEXTS),
    "windows.txt": "\ufeff" + "\r\n \r\n".join(TEXTS) + "\r\n",
    "records.jsonl": "\n".join(json.dumps({"id": 1, "text": text}) for text in [*TEXTS, "", None]),
    "records.txt": "\n".join(json.dumps({"Content": text}) for text in TEXTS),
    "strings.jsonl": "\n".join(map(json.dumps, TEXTS)),
    "records.jsonl.gz": gzip.compress(
        "\n".join(json.dumps({"text": text}) for text in TEXTS).encode()
    ),
    "table.tsv": "id\tText\n" + "".join(f"7\t{text}\n" for text in [*TEXTS, ""]),
    "table.csv": "My notes\n\ntext,shelf\n" + "".join(f"{text},attic\n" for text in QUOTED),
    "one-column.csv": "text\n" + "\n".join(QUOTED),
    "one-column.tsv": "text\n" + "\n".join(TEXTS),
    "no-header.tsv": "\n".join(TEXTS),
    "no-header.csv": "\n".join(QUOTED),
}


@pytest.mark.parametrize("name", SAME_CORPUS)
def test_a_corpus_reads_the_same_however_it_was_saved_and_again(write, name):
    corpus = wk.read_corpus(write(name, SAME_CORPUS[name]))
    assert [document.text for document in corpus] == [document.text for document in corpus] == TEXTS


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("earlier_rows", [0, 2000])
def test_a_quoted_cell_may_hold_line_breaks(write, separator, earlier_rows):
    text = "id|text\n" + "0|plain\n" * earlier_rows + '1|"two\n\nparagraphs"\n2|last\n'
    assert texts_in(write("a.tsv", text.replace("|", separator)))[-2:] == [
        "two\n\nparagraphs",
        "last",
    ]


@pytest.mark.parametrize(
    ("document", "texts"),
    [(None, ["a", "b", "c"]), ("paragraph", ["a\nb", "c"]), ("file", ["a\nb\n \n\nc"])],
)
def test_what_one_document_is(write, document, texts):
    assert texts_in(write("a.txt", "a\nb\n \n\nc\n"), document=document) == texts


def test_a_folder_gives_a_document_for_each_text_file(write, tmp_path, capsys):
    contents = {
        "b.TXT": "two\nlines",
        "a/deep.md": "one",
        "empty.txt": "",
        ".git/x": "no",
        "c.png": "\0",
    }
    for name, text in contents.items():
        write(f"docs/{name}", text)
    assert texts_in(tmp_path / "docs") == ["one", "two\nlines"]
    assert "c.png" in capsys.readouterr().err
    assert texts_in(tmp_path / "docs", document="line") == ["one", "two", "lines"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "1\tone\n2\ttwo\n"),
        ("a.tsv", "text\tremark\n1\tone\n2\ttwo\n"),
        ("a.jsonl", '{"id": 1, "remark": "one"}\n[2, "two"]'),
    ],
)
def test_a_columns_number_is_not_taken_for_a_header(write, name, text):
    assert texts_in(write(name, text), columns={"text": "2"}) == ["one", "two"]


def test_two_columns_that_could_each_be_the_text_need_a_choice(write):
    with pytest.raises(wk.WordknitError, match='"text": "NAME"'):
        wk.read_corpus(write("a.csv", "document,sentence\nd1,One.\nd1,Two.\n"))


@pytest.mark.parametrize(
    "rows", [["review", "good", "bad"], ["story", "It left at last.", "It sank in May."]]
)
def test_a_lone_word_above_the_texts_may_be_a_header(write, rows, capsys):
    path = write("a.csv", "\n".join(rows))
    with pytest.raises(wk.WordknitError, match=f'"text": "{rows[0]}".*"header": "none"'):
        wk.read_corpus(path)
    assert texts_in(path, columns={"text": rows[0]}) == rows[1:]
    assert texts_in(path, columns={"header": "none"}) == rows
    assert texts_in(write("b.csv", "\n".join(rows[1:]))) == rows[1:]
    assert capsys.readouterr().err == ""


def test_half_an_emoji_in_json_is_replaced(write):
    assert texts_in(write("a.jsonl", r'{"text": "cut \ud83d"}')) == ["cut \ufffd"]


@pytest.mark.parametrize(
    ("name", "text"), [("a.jsonl", '{"id": "1", "remark": "hi"}'), ("a.csv", "id,remark\n1,hi")]
)
def test_an_unfamiliar_text_column_must_be_named(write, name, text):
    with pytest.raises(wk.WordknitError, match=r"""'remark'(?s:.*)"text": "NAME"}"""):
        wk.read_corpus(write(name, text))
    assert texts_in(write(name, text), columns={"text": "remark"}) == ["hi"]


@pytest.mark.parametrize(
    ("name", "text"), [("a.txt", ""), ("a.txt", " \n\n"), ("a.csv", "id,text\n")]
)
def test_an_empty_corpus_is_refused_at_once(write, name, text):
    with pytest.raises(wk.WordknitError, match=f"{name} is empty"):
        wk.read_corpus(write(name, text))


def test_a_line_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(files, "LONGEST_LINE", 100)
    with pytest.raises(wk.WordknitError, match="line 2: the line is over 100"):
        texts_in(write("a.txt", "short\n" + "x" * 500))
