import json

import pytest

import wordknit as wk

TEXT = "Ansa met Port Elwin"
TOKENS = TEXT.split()


def lines(*records):
    return "\n".join(map(json.dumps, records))


def read(path, **options):
    examples = wk.read_examples(path, **options)
    first = examples.items[0]
    marked = [first.text[start:end] for start, end, _ in first.spans]
    return examples.kind, first.text, first.second or marked, list(first.labels)


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("a.csv", f"text,label\n{TEXT},NA\nnull,None\n"),
        ("a.csv", f"My task\n\nId;Label;Text\n1;NA;{TEXT}\n;;\n2;b;c\n"),
        ("a.tsv", f"sentence\tclass\r\n{TEXT}\t NA \r\n"),
        ("a.tsv", f"{TEXT}\tNA\nmore text\tb\n"),
        ("a.jsonl", lines({"Text": TEXT, "id": 1, "label": "NA"}, {"text": "b", "label": 0})),
        ("a.json", json.dumps([{"text": TEXT, "label": "NA"}], indent=2)),
        ("a.json", json.dumps({"data": [{"text": TEXT, "label": "NA"}]})),
        ("a.jsonl", lines(*[{"text": TEXT, "tokens": TOKENS, "label": "NA"}] * 2)),
    ],
)
def test_texts(write, name, contents):
    assert read(write(name, contents)) == ("text", TEXT, [], ["NA"])


@pytest.mark.parametrize(
    "header", ["text1,text2", "Premise,Hypothesis", "text_a,text_b", "text,text2"]
)
def test_pairs(write, header):
    assert read(write("a.csv", f"{header},label\none,two,yes\n")) == ("pair", "one", "two", ["yes"])


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("a.jsonl", lines({"sent": TEXT, "start": 9, "end": 19, "labels": ["place", "port"]})),
        ("a.csv", f"text,start,end,label\n{TEXT},9,19.0,place|port\n"),
        ("a.csv", f"text,mention,type\n{TEXT},port elwin,place | port\n"),
        ("a.csv", "text,label\nAnsa met [[Port Elwin]],place|port\n"),
    ],
)
def test_typing(write, name, contents):
    assert read(write(name, contents)) == ("typing", TEXT, ["Port Elwin"], ["place", "port"])


@pytest.mark.parametrize(
    ("name", "contents", "ids"),
    [
        (
            "wiki80.txt",
            lines(
                {
                    "token": TOKENS,
                    "h": {"id": "Q2", "pos": [2, 4]},
                    "t": {"pos": [0, 1]},
                    "relation": "r",
                }
            ),
            ["Q2", None],
        ),
        (
            "fewrel.json",
            json.dumps(
                {"r": [{"tokens": TOKENS, "h": ["p", "Q2", [[2, 3]]], "t": ["a", "Q1", [[0]]]}]}
            ),
            ["Q2", "Q1"],
        ),
        (
            "a.jsonl",
            lines(
                {
                    "text": TEXT,
                    "head": {"start": 9, "end": 19, "entity": 2},
                    "tail": "Ansa",
                    "label": "r",
                }
            ),
            ["2", None],
        ),
        (
            "semeval.txt",
            '1\t"<e2>Ansa</e2> met <e1>Port Elwin</e1>"\r\nr\r\nComment: x\r\n\r\n',
            None,
        ),
        ("a.csv", f"sentence,subject,object,relation\n{TEXT},Port Elwin,Ansa,r\n", None),
        ("a.csv", f"text,head_start,head_end,tail_start,tail_end,label\n{TEXT},9,19,0,4,r\n", None),
    ],
)
def test_relations(write, name, contents, ids):
    path = write(name, contents)
    assert read(path) == ("relation", TEXT, ["Port Elwin", "Ansa"], ["r"])
    assert [span.entity for span in wk.read_examples(path).items[0].spans] == (ids or [None, None])


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("a.conll", "-DOCSTART- -X- O\n\nAnsa N B-P\nmet V O\nPort N B-L\nElwin N I-L\n\n# X O"),
        ("a.txt", "# id = 1\nAnsa\tB-P\nmet\tO\nPort\tB-L\nElwin\tI-L\n\n\n#\tO\n"),
        ("a.jsonl", lines(*[{"tokens": TOKENS, "ner_tags": ["B-P", "O", "B-L", "I-L"]}] * 2)),
    ],
)
def test_tagging(write, name, contents):
    assert read(write(name, contents)) == ("tagging", TEXT, TOKENS, ["B-P", "O", "B-L", "I-L"])
    assert len(wk.read_examples(write(name, contents))) == 2


def test_unfamiliar_columns_are_named(write):
    path = write("a.csv", "remark,desk,verdict\ngood tea,south,praise\nlate,north,complaint\n")
    with pytest.raises(wk.WordknitError, match="--columns"):
        wk.read_examples(path)
    columns = {"text": "remark", "label": "3"}
    assert read(path, columns=columns) == ("text", "good tea", [], ["praise"])
    assert read(path, columns=columns | {"text2": "desk"})[::2] == ("pair", "south")


def test_brackets_in_a_few_texts_stay_text(write):
    path = write("a.csv", "text,label\nsee [[Tarn]],a\nplain,b\n")
    assert read(path) == ("text", "see [[Tarn]]", [], ["a"])


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.csv", "text,label\none,a\ntwo,\n", "line 3: this example has no label"),
        ("a.csv", "text,label\n,a\n", "line 2: the text is empty"),
        ("a.csv", "text,label\n", "holds no examples"),
        ("a.csv", "text,mention,label\none,two,a\n", "line 2: the text lacks the mention 'two'"),
        (
            "a.csv",
            "text,label\n" + "[[a]] b,c\n" * 20 + "a b,c\n",
            "line 22: the other texts mark 1",
        ),
        (
            "a.jsonl",
            lines(*[{"text": "青岚", "start": 3, "end": 6, "label": "a"}] * 2),
            "line 1: '3 to 6'",
        ),
        ("a.jsonl", lines({"text": "a", "label": "a"}, {"text": "b"}), "line 2: cannot tell which"),
        (
            "a.jsonl",
            lines({"text": "a", "label": "a"}, {"text": "a", "mention": "a", "label": "b"}),
            "line 2: this is an example of entity typing",
        ),
        ("a.jsonl", lines({"tokens": ["a"], "tags": ["O", "O"]}), "same length"),
        (
            "a.jsonl",
            lines({"token": ["a"], "h": {"pos": [0, 2]}, "t": "a", "label": "r"}),
            "0 to 2 is no span",
        ),
        ("a.json", '[\n{"text": "a",}\n]', "line 2: this is not valid JSON"),
        ("a.conll", "Ansa B-P\nmet\n", "line 2: expected a word and its tag"),
        ("a.txt", '1\t"<e1>a</e1> <e2>b</e2>"\n2\t"<e1>a</e1> <e2>b</e2>"\n', "line 1: expected"),
    ],
)
def test_a_fault_is_named_with_its_line(write, name, contents, message):
    with pytest.raises(wk.WordknitError, match=message):
        wk.read_examples(write(name, contents))
