import json

import pytest

import wordknit as wk
from wordknit.formats.readers.examples import read_unlabelled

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
    "header",
    [
        "text1,text2",
        "Premise,Hypothesis",
        "text_a,text_b",
        "text,text2",
        "question,sentence",
        "sentence,sentence2",
    ],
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
    with pytest.raises(wk.WordknitError, match="columns="):
        wk.read_examples(path)
    columns = {"text": "remark", "label": "3"}
    assert read(path, columns=columns) == ("text", "good tea", [], ["praise"])
    assert read(path, columns=columns | {"text2": "desk"})[::2] == ("pair", "south")


def test_column_0_is_refused_and_not_taken_for_the_last(write):
    path = write("a.jsonl", lines({"remark": "good tea", "label": "praise"}))
    with pytest.raises(wk.WordknitError, match="a column's number from 1"):
        wk.read_examples(path, columns={"text": "0"})
    assert read(path, columns={"text": "1"}) == ("text", "good tea", [], ["praise"])


def test_brackets_in_a_few_texts_stay_text(write):
    path = write("a.csv", "text,label\nsee [[Tarn]],a\nplain,b\n")
    assert read(path) == ("text", "see [[Tarn]]", [], ["a"])


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.csv", "text,label\none,a\ntwo,\n", "line 3: this example has no label"),
        ("a.csv", "text,label\none,a\ntwo words,\n", "line 3: this example has no label"),
        ("a.csv", "id,question1,question2,same\n1,a,b,0\n", "holds the label. Found"),
        ("a.jsonl", lines({"text": "a", "labels": [0, 1, 1]}), "ones and zeros"),
        ("a.jsonl", '{"text": "a", "label" "a"}\n{"text": "a", "label": "a"}', "line 1: this is"),
        ("a.json", json.dumps({key: [{"text": "a"}] for key in ("train", "test")}), "each split"),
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


TAGS = ["B-P", "O", "B-L", "I-L"]
ROWS = list(zip(TOKENS, TAGS, strict=True))


def sentences(row, header="", between="\n"):
    one = "".join(row.format(word, tag, at) + "\n" for at, (word, tag) in enumerate(ROWS, 1))
    return header + between.join([one] * 3)


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("a.jsonl", lines(*[{"tokens": TOKENS, "label": TAGS}] * 3)),
        ("a.jsonl", lines(*[{"text": TOKENS, "labels": TAGS}] * 3)),
        ("a.jsonl", lines(*[{"text": "raw", "tokens": TOKENS, "tags": TAGS}] * 3)),
        ("a.csv", sentences("{},{}", "token,tag\n")),
        ("a.csv", sentences("{};{}", between=";\n")),
        ("a.txt", sentences("{} NN B-NP\t{}")),
        ("a.txt", sentences("\t{} {}\t")),
        ("a.tsv", sentences("{2}\t{0}\t{1}")),
        ("a.txt", sentences("{}\t{}", "My tagged words\n\nWord\tLabel\n")),
        ("a.conll", sentences("{} {}", "My tagged words\n", "\u3000 O\n\n")),
        ("a.txt", sentences("{} {}").replace(" B-", " b-").replace(" O", " o")),
        (
            "a.csv",
            "Sentence #,Word,POS,Tag\n"
            + "".join(f"{n},{word},NN,{tag}\n" for n in range(3) for word, tag in ROWS),
        ),
        ("a.csv", "tokens,tags\n" + f"{TEXT},{' '.join(TAGS)}\n" * 3),
        ("a.csv", "tokens,ner_tags\n" + f'"{TOKENS}","{TAGS}"\n' * 3),
    ],
)
def test_tagging_as_other_tools_save_it(write, name, contents):
    examples = wk.read_examples(write(name, contents))
    assert examples.kind == "tagging"
    assert [(row.text, list(row.labels)) for row in examples] == [(TEXT, TAGS)] * 3


def test_words_with_spaces_and_tags_without_spans(write):
    assert read(write("a.conll", "New York\tB-L\nis\tO\n"))[2] == ["New York", "is"]
    assert read(write("a.txt", "the DT\nmill NN\n\n" * 3))[::3] == ("tagging", ["DT", "NN"])
    assert read(write("a.conll", "河水 n\n哗哗 o\n"))[3] == ["n", "o"]
    assert read(write("a.conll", "Bob PER\n" + "is O\n" * 9))[3][0] == "PER"
    assert read(write("a.csv", "Ansa,B-P\n;,O\nA;B,O\n"))[2] == ["Ansa", ";", "A;B"]


@pytest.mark.parametrize(
    ("header", "columns"), [("Word,POS,Tag\n", {"tags": "pos"}), ("", {"tokens": "1", "tags": "2"})]
)
def test_another_column_of_tags_can_be_chosen(write, header, columns):
    path = write("a.csv", header + "the,DT,O\nmill,NN,B-L\n\n" * 3)
    assert read(path, columns=columns)[1:] == ("the mill", ["the", "mill"], ["DT", "NN"])


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("a.tsv", "text\tlabel\nthe old mill\tO\nthe new ferry\tB-x\nin a town\tO\n"),
        ("a.tsv", "good\tup\nfine\tup\n\nbad\tdown\npoor\tdown\n\nso\tflat\n"),
        ("a.csv", "text,tags\nold mill,a\nnew ferry,b\n"),
        ("a.jsonl", lines({"tokens": TOKENS, "labels": ["a"]}, {"tokens": ["a"], "labels": ["b"]})),
        ("a.tsv", "房间很干净\t好\n太吵了\t差\n\n" * 3),
        ("a.csv", "text,label\n很好,very good\n不好,very bad\n用 iPhone,very good\n"),
        ("a.csv", "text,label\nBob Dylan,folk singer\nNew York,big city\n"),
        ("a.json", json.dumps({"content": [{"text": "a", "label": "b"}]})),
        ("a.csv", "subject,text,label\nHello,old mill,a\n"),
    ],
)
def test_texts_that_resemble_other_kinds(write, name, contents):
    assert wk.read_examples(write(name, contents)).kind == "text"


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("a.json", '{"text": ["one", "two", "three", "four"], "label": ["a", "b", "a", "b"]}'),
        ("a.json", json.dumps({"text": dict(enumerate("wxyz")), "label": dict(enumerate("abab"))})),
        ("a.json", json.dumps({"version": 1, "data": [{"text": "x", "label": n} for n in "abab"]})),
        ("a.txt", json.dumps([{"text": "x", "label": label} for label in "abab"], indent=1)),
        ("a.jsonl", lines(*(["x", label] for label in "abab"))),
    ],
)
def test_other_wrappings(write, name, contents):
    assert [row.labels for row in wk.read_examples(write(name, contents))] == [("a",), ("b",)] * 2


@pytest.mark.parametrize("cell", ["a|b", "\"['a', 'b']\"", '"[""a"",""b""]"'])
def test_several_labels_in_a_cell(write, cell):
    assert read(write("a.csv", f"text,labels\none,{cell}\n"))[3] == ["a", "b"]


@pytest.mark.parametrize(
    ("record", "spans"),
    [
        ({"text": "let us see the US", "mention": "US"}, [(15, 17, None)]),
        (
            {"text": "Tarn Inn in Tarn", "head": "Tarn", "tail": "Tarn Inn"},
            [(12, 16, None), (0, 8, None)],
        ),
        ({"text": TEXT, "start": 0, "end": 4, "entity": "Q1"}, [(0, 4, "Q1")]),
        (
            {"text": TEXT, "h": [0, 4, "Q1"], "t": {"name": "met", "id": "Q2"}},
            [(0, 4, "Q1"), (5, 8, "Q2")],
        ),
        (
            {"text": TEXT, "h": [0, 4], "t": "met", "head_id": "Q1", "tail_id": None},
            [(0, 4, "Q1"), (5, 8, None)],
        ),
        (
            {"token": TOKENS, "subj_start": 0, "subj_end": 0, "obj_start": 2, "obj_end": 3},
            [(0, 4, None), (9, 19, None)],
        ),
    ],
)
def test_spans_point_at_the_right_words(write, record, spans):
    [example] = wk.read_examples(write("a.jsonl", lines(record | {"label": "r"})))
    assert list(example.spans) == spans


def test_mentions_move_with_the_marks(write):
    mentions = [{"start": 2, "end": 6, "entity": "Q1"}, {"start": 13, "end": 23, "entity": "Q2"}]
    record = {"text": "[[Ansa]] met Port Elwin", "mentions": mentions, "label": "a"}
    [example] = wk.read_examples(write("a.jsonl", lines(record)))
    assert (example.text, example.mentions) == (TEXT, ((0, 4, "Q1"), (9, 19, "Q2")))


def test_ends_that_are_included_get_a_warning(write, capsys):
    wk.read_examples(write("a.csv", f"text,start,end,label\n{TEXT},0,3,a\n"))
    assert "inside a word, such as 'Ans'" in capsys.readouterr().err


def test_columns_that_mark_no_span_can_be_switched_off(write):
    path = write("a.csv", f"start,end,text,label\n9:00,9:30,{TEXT},a\n")
    with pytest.raises(wk.WordknitError, match='"start": "none"'):
        wk.read_examples(path)
    assert read(path, columns={"start": "none"}) == ("text", TEXT, [], ["a"])


@pytest.mark.parametrize(
    ("name", "contents", "kind"),
    [
        ("a.csv", f"text,label\n{TEXT},\n", "text"),
        ("a.txt", f"text\tlabel\n{TEXT}\ta\n", "text"),
        ("a.tsv", f"{TEXT}\ta\n", "text"),
        ("a.csv", f"remark,label\n{TEXT},a\n", "text"),
        ("a.txt", f"\n{TEXT}\n", "text"),
        ("a.tsv", f"{TEXT}\tother words\n", "pair"),
        ("a.tsv", f"{TEXT}\tother words\tyes\n", "pair"),
        ("a.txt", sentences("{}"), "tagging"),
        ("a.csv", f'tokens\n"{TOKENS}"\n', "tagging"),
        ("a.csv", f"text\n{TEXT}\n", "tagging"),
    ],
)
def test_a_file_to_predict_needs_no_labels_and_may_have_them(write, name, contents, kind):
    rows = read_unlabelled(write(name, contents), kind, "utf-8", None)
    blank = {("", None)} if contents.startswith("\n") else set()
    expected = {(TEXT, "other words" if kind == "pair" else None)} | blank
    assert {row.example.texts() for row in rows} == expected
