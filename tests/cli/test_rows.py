"""One row out for each row in, with its id."""

import csv
import io
import json
import shutil

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wordknit as wk
from invented import HOMES, PEOPLE, wiki
from wordknit.formats.readers.corpora import read_queries, read_texts
from wordknit.formats.readers.examples import read_unlabelled

ROWS = [("007", ""), ("case 2", "Ansa"), (None, ""), ("#4", ""), (None, "Brin"), ("6", "")]
TEXTS = [text for _, text in ROWS]
FRAME = pd.DataFrame([(row_id, text or None) for row_id, text in ROWS], columns=["ID", "Text"])
NO_IDS = [(None, text) for text in TEXTS]
CSV = "007,\ncase 2,Ansa\n\n#4,\n,Brin\n6,\n"
RECORDS = [
    '{"id": "007"}',
    '{"Id": "case 2", "text": "Ansa"}',
    "{}",
    '{"id": "#4", "text": null}',
    '{"id": null, "text": "Brin"}',
    '{"id": "6", "text": ""}',
]
FILES = {
    "lines.txt": ("\nAnsa\n\n\nBrin\n\n", None, NO_IDS),
    "column.csv": ('text\n\nAnsa\n""\n\nBrin\n\n', None, NO_IDS),
    "headless.csv": ("\nAnsa\n\n\nBrin\n\n", None, NO_IDS),
    "blank.txt": ("\n\n", None, [(None, "")] * 2),
    "like_its_header.csv": ("text\ntext\n# 2\n", None, [(None, "text"), (None, "# 2")]),
    "empty_line.csv": (f"id,text\n{CSV}", None, ROWS),
    "saved.csv": (f"\ufeffCases\n\nID,Text\n{CSV}\n\n".replace("\n", "\r\n"), None, ROWS),
    "empty_row.csv": (FRAME.to_csv(), None, ROWS),
    "tabs.txt": (FRAME.to_csv(sep="\t", index=False), None, ROWS),
    "labelled.tsv": (FRAME.assign(label="a").to_csv(sep="\t", index=False), None, ROWS),
    "named.csv": (f"case,story\n{CSV}", {"id": "Case", "text": "story"}, ROWS),
    "numbered.csv": (CSV, {"id": "1", "text": "2"}, ROWS),
    "numbers.csv": ("1,Ansa\n2,\n", {"id": "1", "text": "2"}, [("1", "Ansa"), ("2", "")]),
    "unwanted.csv": (f"id,text\n{CSV}", {"id": "none"}, NO_IDS),
    "records.jsonl": ("\n".join(RECORDS) + "\n\n", None, ROWS),
    "empty_line.jsonl": ("\n".join(RECORDS).replace("{}", ""), None, ROWS),
    "list.json": (f"[\n{','.join(RECORDS)}\n]", None, ROWS),
    "typed.jsonl": ('\n{"id": 0, "text": "Ansa"}\n', None, [(None, ""), (0, "Ansa")]),
    "sparse.jsonl": (
        '{"id": 1, "by": "AB"}\n{"text": "Ansa", "by": "CD"}\n{"label": "a", "on": 2.5, "to": []}',
        None,
        [(1, ""), (None, "Ansa"), (None, "")],
    ),
    "comments.csv": (
        "# cases\nid,text\n#123,Ansa\n# checked by AB, CD, EF\n#seen by AB, CD, EF\n# 4,Brin\n"
        "# checked by AB, CD\n# part two,\n#A,Corvo\n# case 6,Dela\n#7\n#end\n\n# end\n",
        None,
        [("#123", "Ansa"), ("# 4", "Brin"), ("#A", "Corvo"), ("# case 6", "Dela"), ("#7", "")],
    ),
    "hashtags.csv": (
        "text,id\n# Ansa,1\n#Brin\n# checked by AB, CD, EF\n# end\n",
        None,
        [("1", "# Ansa"), (None, "#Brin")],
    ),
    "two_words.csv": ("Ansa here\nBrin there\n", None, [(None, "Ansa here"), (None, "Brin there")]),
    "short_ends.tsv": ("Ansa is\nBrin too\n", None, [(None, "Ansa is"), (None, "Brin too")]),
    "commas.txt": ("Ansa,a\nBrin,b\n", {"id": "none"}, [(None, "Ansa,a"), (None, "Brin,b")]),
    "tabbed.txt": ("A\tis here\nB\tis not\n", None, [(None, "A\tis here"), (None, "B\tis not")]),
    "times.csv": ("id,start,end,text\n1,9:00,9:30,Ansa\n", None, [("1", "Ansa")]),
    "times.jsonl": ('{"start": "9:00", "end": "9:30", "text": "Ansa"}', None, [(None, "Ansa")]),
    "strings.json": (json.dumps(TEXTS), None, NO_IDS),
    "strings.jsonl": ("\n".join(map(json.dumps, TEXTS)), None, NO_IDS),
    "lists.jsonl": ("\n".join(map(json.dumps, [("id", "text"), *ROWS])), None, ROWS),
    "mixed.jsonl": ('{"id": 1, "text": "Ansa"}\n"Brin"', None, [(1, "Ansa"), (None, "Brin")]),
    "sheet.xlsx": (lambda path: FRAME.to_excel(path, index=False), None, ROWS),
    "table.parquet": (FRAME.assign(other=1).to_parquet, None, ROWS),
    "column.parquet": (FRAME[["Text"]].to_parquet, None, NO_IDS),
}


def read_to_predict(path, encoding, columns, kind="text"):
    return [(row.example.text, row.id) for row in read_unlabelled(path, kind, encoding, columns)]


READERS = [read_texts, read_queries, read_to_predict]


@pytest.fixture(scope="module")
def tuned(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    project = wk.load(shutil.copytree(trained.path, folder / "project"))
    rows = [f"{person} {verb},{HOMES[person]}" for person in PEOPLE for verb in ("is", "by")]
    (folder / "homes.csv").write_text("\n".join(["text,label", *rows]), encoding="utf-8")
    wk.finetune(project, task="home", train=folder / "homes.csv", finetune={"epochs": 1}, threads=1)
    return project


@pytest.mark.parametrize("name", FILES)
def test_every_row_is_read_with_its_id(write, tmp_path, name):
    contents, columns, expected = FILES[name]
    contents(tmp_path / name) if callable(contents) else write(name, contents)
    for read in READERS:
        rows = read(tmp_path / name, "utf-8", columns)
        assert [(row_id, text) for text, row_id in rows] == expected, read


def test_rows_come_back_as_the_csv_module_wrote_them(write):
    cells = st.text('ab0 ,"#-\n', max_size=6).map(str.strip)

    @settings(max_examples=20)
    @given(st.lists(st.tuples(cells, cells), min_size=1, max_size=6))
    def check(rows):
        csv.writer(written := io.StringIO()).writerows([("text", "id"), *rows])
        path = write("rows.csv", written.getvalue())
        for read in READERS:
            assert list(read(path, "utf-8", None)) == [(text, key or None) for text, key in rows]

    check()


@pytest.mark.parametrize(
    ("name", "contents", "columns", "role"),
    [
        ("a.csv", "id,text\n1,a\n", {"id": "case"}, "id"),
        ("a.jsonl", '{"id": 1, "text": "a"}\n', {"id": "case"}, "id"),
        ("a.jsonl", '{"id": 1, "story": "a"}\n{"id": 2}\n', None, "text"),
        ("a.csv", "case_id,narrative\n1,Ansa had a rash\n", None, "text"),
        ("a.csv", "case_id,narrative\nCASE-0001,rash\nCASE-0002,fever\n", None, "text"),
    ],
)
def test_a_column_that_no_row_has_is_no_blank(write, name, contents, columns, role):
    for read in READERS:
        with pytest.raises(wk.WordknitError, match=f"which column holds the {role}"):
            list(read(write(name, contents), "utf-8", columns))


@pytest.mark.parametrize("stray", ['"Brin had a rash"', '["Brin"]', '{"text": "Brin"}'])
@pytest.mark.parametrize("line", [1, 2])
def test_a_text_under_another_key_is_no_blank(write, stray, line):
    records = ['{"id": 1, "text": "Ansa", "narrative": null}']
    records.insert(line - 1, f'{{"id": 2, "narrative": {stray}}}')
    for read in READERS:
        with pytest.raises(wk.WordknitError, match=f"line {line}: cannot tell .* 'narrative'"):
            list(read(write("a.jsonl", "\n".join(records)), "utf-8", None))


@pytest.mark.parametrize("labels", [["c", *"abab"], ["review", "news"] * 3, ["news", "review"] * 3])
def test_a_labelled_file_without_a_header_keeps_its_first_row(write, labels):
    rows = {f"Ansa saw {number}": label for number, label in enumerate(labels)}
    path = write("a.csv", "\n".join(map(",".join, rows.items())))
    assert read_to_predict(path, "utf-8", None) == [(text, None) for text in rows]


@pytest.mark.parametrize(
    ("name", "contents", "kind", "expected"),
    [
        ("a.csv", "id,text,mention\n1,,\n2,a b,b\n", "typing", [("", "1"), ("a b", "2")]),
        ("a.jsonl", '{"text1": "a"}\n{"text1": "a", "text2": "b"}', "pair", ["", "a"]),
        ("a.jsonl", '{"tokens": null}\n{"tokens": ["a", "b"]}', "tagging", ["", "a b"]),
        ("a.txt", '8001\t"<e1>a</e1> <e2>b</e2>"\n', "relation", [("a b", "8001")]),
        # Blank rows do not make these CoNLL.
        ("a.csv", "id,text\n1,A\n2,B\n\n" + "1,A\n2,B\n\n" * 2, "tagging", [*"AB AB AB"]),
        ("a.txt", "He sang\nShe left\n\n" * 3, "tagging", ["He sang", "She left", ""] * 3),
    ],
)
def test_each_kind_of_task_keeps_its_blank_rows(write, name, contents, kind, expected):
    rows = read_to_predict(write(name, contents), "utf-8", None, kind)
    if isinstance(expected[0], str):
        assert [text for text, _ in rows] == [text.strip() for text in expected]
    else:
        assert rows == expected


def test_a_file_in_a_folder_goes_by_its_path_and_an_article_by_its_title(write, tmp_path):
    write("cases/a.txt", ""), write("cases/b/c.txt", "One.\nTwo.\n")
    write("cases/d.csv", "id,text\n9,\n")
    for read in (read_texts, read_to_predict):
        rows = list(read(tmp_path / "cases", "utf-8", None))
        assert rows == [("", "a.txt"), ("One.\nTwo.", "b/c.txt"), ("", "9")]
        assert next(iter(read(write("wiki.xml", wiki()), "utf-8", None)))[1] == "Note 0"


@pytest.mark.parametrize(
    ("command", "key", "nothing"),
    [
        (["link"], "mentions", []),
        (["encode"], "sentence", None),
        (["similar"], "similar", None),
        (["predict", "--task", "home"], "label", None),
    ],
)
def test_a_command_answers_every_row(wordknit, tuned, write, command, key, nothing):
    asked = *command, tuned.path, "--file", write("cases.csv", f"id,text\n{CSV}")
    answers = list(map(json.loads, wordknit(*asked, "--json").stdout.splitlines()))
    assert [answer.pop("id", "none") for answer in answers] == [row[0] or "none" for row in ROWS]
    assert [answer[key] == nothing for answer in answers] == [not text for text in TEXTS]
    assert len(set(map(tuple, answers))) == 1
    lines = [line for line in wordknit(*asked).stdout.splitlines() if line[:1] not in (" ", ">")]
    assert [line.rpartition("\t")[0] or None for line in lines] == [row[0] for row in ROWS]


@pytest.mark.parametrize(
    "texts",
    [
        FRAME,
        FRAME.set_index("ID"),
        FRAME["Text"],
        FRAME["Text"].astype("string"),
        FRAME["Text"].to_numpy(),
        FRAME.to_dict("list"),
        {"text": FRAME["Text"]},
        pa.Table.from_pandas(FRAME),
        pa.Table.from_pandas(FRAME)["Text"],
    ],
)
def test_a_frame_gives_its_texts_and_not_its_column_names(tuned, texts):
    assert list(tuned.link_many(texts)) == list(map(tuned.link, TEXTS))
    assert tuned.similar_many(texts) == tuned.similar_many(TEXTS)
    assert [" ".join(output.pieces) for output in tuned.encode_many(texts)] == [
        text.lower() for text in TEXTS
    ]
    labels = [tuned.predict("home", text).label if text else None for text in TEXTS]
    assert [prediction.label for prediction in tuned.predict_many("home", texts)] == labels


def test_a_frames_ids_are_kept(tuned):
    for frame in (FRAME, FRAME.set_index("ID")):
        assert [row.id for row in tuned.predict_many("home", frame)] == [row[0] for row in ROWS]


def test_a_text_column_in_doubt_is_refused(tuned):
    frame = pd.DataFrame({"story": ["Ansa"], "remark": ["none"]})
    many = [tuned.link_many, tuned.encode_many, tuned.similar_many]
    for ask in (*many, lambda texts, **options: tuned.predict_many("home", texts, **options)):
        with pytest.raises(wk.WordknitError, match="which column holds the text"):
            ask(frame)
        with pytest.raises(wk.WordknitError, match=r"give its \.values"):
            ask({"007": "Ansa"})
        assert len(list(ask(frame, columns={"text": "story"}))) == 1
    with pytest.raises(wk.WordknitError, match="text is empty"):
        tuned.predict("home", " ")
