"""Labelled data as doccano, Label Studio, Prodigy, Universal Dependencies and PubTator write it."""

import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from wordknit.formats.readers.examples import read_unlabelled
from wordknit.formats.readers.links import read_links
from wordknit.tasks.metrics import chunks

TEXTS = ["It rained.", "Ansa's yawl left Port Elwin."]
SPANS = [(0, 4, "PER"), (17, 27, "LOC")]
OBJECTS = [{"start": start, "end": end, "label": label} for start, end, label in SPANS]
REGIONS = [
    {"start": a, "end": b, "text": TEXTS[1][a:b], "labels": [label]} for a, b, label in SPANS
]
ROW = {"annotator": 1, "annotation_id": 7, "created_at": "2024-05-01T10:00:00Z", "lead_time": 2.5}


def lines(*records):
    return "\n".join(map(json.dumps, records))


def both(key, spans, **more):
    return [{"text": TEXTS[0], key: []} | more, {"text": TEXTS[1], key: spans} | more]


def task(text, *results, key="text", **more):
    made = {"result": [{"from_name": name, "value": value} for name, value in results]} | more
    return {"id": 1, "annotations": [made], "data": {key: text}, "predictions": []}


def spans_of(example):
    words = example.spans
    return [(words[a].start, words[b - 1].end, label) for label, a, b in chunks(example.labels)]


TASKS = [
    task(TEXTS[0], key="story"),
    task("Skipped.", ("ner", REGIONS[0]), key="story", was_cancelled=True),
    {"id": 3, "annotations": [], "data": {"story": "Not done."}},
    task(TEXTS[1], *(("ner", region) for region in REGIONS), ("rel", None), key="story"),
]
MINIMAL = [{"text": TEXTS[0]} | ROW, {"text": TEXTS[1], "ner": REGIONS} | ROW]
PRODIGY = both(
    "spans", OBJECTS, tokens=[{"text": "It", "start": 0, "end": 2, "id": 0}], answer="accept"
)
OFFSETS = [{"id": 1, "label": label, "start_offset": a, "end_offset": b} for a, b, label in SPANS]
TAGGED = {
    "doccano.jsonl": lines(*both("label", SPANS, id=1, Comments=[])),
    "doccano-old.jsonl": lines(*both("label", SPANS)).replace('"text"', '"data"'),
    "doccano-relations.jsonl": lines(*both("entities", OFFSETS, relations=[{"from_id": 1}])),
    "studio.json": json.dumps(TASKS),
    "studio-indented.json": json.dumps(TASKS, indent=2),
    "studio-min.json": json.dumps(MINIMAL, indent=2),
    "studio.csv": pd.DataFrame(MINIMAL).assign(ner=["", json.dumps(REGIONS)]).to_csv(index=False),
    "prodigy.jsonl": lines(
        {"text": "Tarn", "spans": OBJECTS[:1], "answer": "reject"},
        *PRODIGY,
        {"text": "asdf", "answer": "ignore"},
    ),
    "spacy.json": json.dumps([[TEXTS[0], {"entities": []}], [TEXTS[1], {"entities": SPANS}]]),
    "pandas.csv": pd.DataFrame(both("entities", SPANS)).to_csv(),
    "pubtator.txt": f"1|t|{TEXTS[0]}\n\n2|t|{TEXTS[1][:11]}\n2|a|{TEXTS[1][12:]}\n"
    "2\t0\t4\tAnsa\tPER\tQ1\n2\t17\t27\tPort Elwin\tLOC\t-1\n2\tCID\tQ1\tQ2\n",
}


@pytest.mark.parametrize("name", TAGGED)
def test_character_spans_make_a_tagging_task(write, name, capsys):
    examples = wk.read_examples(path := write(name, TAGGED[name]))
    assert [(row.text, spans_of(row), row.mentions) for row in examples] == [
        *((TEXTS[0], [], None), (TEXTS[1], SPANS, None))
    ]
    assert "Warning" not in capsys.readouterr().err
    found = wk.inspect(path)
    assert (found["task"], found["counts"]["spans"]) == ("tagging", 2)
    if "spacy" not in name:
        assert set(TEXTS) <= {
            row.example.text for row in read_unlabelled(path, "tagging", "utf-8", None)
        }


@given(
    st.lists(
        st.tuples(
            st.text("ab青-😀", min_size=1),
            st.sampled_from(["", " "]),
            st.sampled_from([None, "X", "Y"]),
        ),
        min_size=1,
    )
)
def test_any_spans_that_do_not_overlap_come_back(write, pieces):
    text, spans = "", []
    for words, gap, label in pieces:
        spans += [(len(text), len(text + words), label)] * bool(label)
        text += words + gap
    path = write("a.jsonl", lines({"text": text, "spans": spans}))
    assert list(map(spans_of, wk.read_examples(path, columns={"spans": "spans"}))) == [spans]


def test_the_longer_of_two_spans_wins_and_the_other_is_counted(write):
    path = write("a.jsonl", lines({"text": TEXTS[1], "label": [(22, 27, "PER"), *SPANS]}))
    assert spans_of(wk.read_examples(path).items[0]) == SPANS
    assert wk.inspect(path)["skipped"] == {"spans that overlap a longer one": 1}


def test_offsets_that_count_an_emoji_twice_are_known_by_their_words(write):
    region = {"start": 3, "end": 7, "text": "Ansa", "labels": ["PER"]}
    [example] = wk.read_examples(write("a.json", json.dumps(task("😀 Ansa left", ("x", region)))))
    assert spans_of(example) == [(2, 6, "PER")]


def prodigy(text, answer, **more):
    return {"text": text, "_input_hash": len(text), "answer": answer} | more


CHOSEN = [("a", ("x", "y")), ("bb", ("y",))]
CHOICES = [
    {"text": "a", "topic": {"choices": ["x", "y"]}} | ROW,
    {"text": "bb", "topic": "y"} | ROW,
]
CLASSIFIED = {
    "studio.json": json.dumps(
        [task(text, ("kind of", {"choices": labels})) for text, labels in CHOSEN] + [task("c")]
    ),
    "studio-min.json": json.dumps([*CHOICES, {"text": "c"} | ROW]),
    "studio.csv": pd.DataFrame(CHOICES)
    .assign(topic=[json.dumps(CHOICES[0]["topic"]), "y"])
    .to_csv(),
    "binary.jsonl": lines(
        prodigy(
            "a", "accept", label="x", spans=[OBJECTS[0] | {"end": 1}], _view_id="classification"
        ),
        *(prodigy("bb", "reject", label="x"), prodigy("a", "accept", label="y")),
        *(prodigy("bb", "accept", label="y"), prodigy("ccc", "ignore", label="y")),
    ),
    "choice.jsonl": lines(
        *(prodigy(text, "accept", accept=labels, options=[{"id": "x"}]) for text, labels in CHOSEN),
        prodigy("ccc", "reject", accept=["x"]),
    ),
    "spacy.jsonl": lines(
        {"text": "a", "cats": {"x": 1.0, "y": True}}, {"text": "bb", "cats": {"x": 0, "y": 1}}
    ),
    "answers.csv": "text,label,answer\na,x|y,accept\nbb,y,accept\nccc,x,reject\n",
    "doccano.csv": "id,text,label,Comments\n1,a,x#y,[]\n2,bb,y,[]\n",
}


@pytest.mark.parametrize("name", CLASSIFIED)
def test_only_the_labels_that_were_given_are_true(write, name):
    path = write(name, CLASSIFIED[name])
    assert [(row.text, row.labels) for row in wk.read_examples(path)] == CHOSEN
    assert wk.inspect(path)["task"] == "text classification"


def test_the_answer_itself_can_be_the_label(write):
    path = write("a.jsonl", CLASSIFIED["binary.jsonl"])
    assert wk.read_examples(path, columns={"label": "answer"}).labels == ["accept", "reject"]
    assert wk.inspect(path)["skipped"] == {"rejected answers": 1, "ignored answers": 1}


def test_of_several_annotations_the_ground_truth_counts_or_else_the_last(write):
    first, last = (task("a", ("c", {"choices": [label]}))["annotations"][0] for label in "xy")
    made = [[first, last], [first | {"ground_truth": True}, last]]
    path = write("a.json", json.dumps([task("a") | {"annotations": some} for some in made]))
    assert [row.labels for row in wk.read_examples(path)] == [("y",), ("x",)]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["C#", "F#", "C##F#", "Go#C#"], ["C#", "F#", "Go"]),
        (["a#b", "b#c"], ["a", "b", "c"]),
        (["FOOD#PRICE", "FOOD#TASTE", "DRINK#PRICE"], ["DRINK#PRICE", "FOOD#PRICE", "FOOD#TASTE"]),
        (["#sad", "#glad", "C#"], ["#glad", "#sad", "C#"]),
    ],
)
def test_a_hash_parts_labels_only_where_it_joins_them(write, cells, labels):
    path = write("a.csv", "text,label\n" + "".join(f"Some text,{cell}\n" for cell in cells))
    assert wk.read_examples(path).labels == labels


WORDS = [("Ansa left Port Elwin", "B-P O B-L I-L"), ("It rained", "O O")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(
            ("a.tsv", "\n".join(map("\t".join, [header, *WORDS])))
            for header in [("text_a", "label"), ("sentence1", "class"), ("Satz", "Marken")]
        ),
        ("a.tsv", "\n".join(map("\t".join, WORDS))),
        ("a.tsv", "\n".join(map("\t".join, [("text_a", "label"), *WORDS])).replace(" ", "\x02")),
        ("a.csv", "bio,id,utterance\n" + "".join(f"{tags},1,{text}\n" for text, tags in WORDS)),
        ("a.jsonl", lines(*({"text": text, "label": tags} for text, tags in WORDS))),
        ("a.jsonl", lines(*({"x": text.split(), "0": tags.split()} for text, tags in WORDS))),
    ],
    ids=lambda value: value[:12],
)
def test_tokens_and_tags_show_under_any_names(write, name, text):
    examples = wk.read_examples(path := write(name, text))
    assert [(row.text.replace("\x02", " "), " ".join(row.labels)) for row in examples] == WORDS
    assert (examples.kind, wk.inspect(path)["task"]) == ("tagging", "tagging")


def test_so_do_parts_of_speech_and_tagged_chinese_characters(write):
    rows = "text_a,label\nIt left,N V\nAnsa saw Brin,N V N\nGo,V\n"
    assert wk.read_examples(write("a.csv", rows)).labels == ["N", "V"]
    [example] = wk.read_examples(write("a.csv", "text,label\n去青岚,O B-L I-L\n"))
    assert (example.text, spans_of(example)) == ("去青岚", [(1, 3, "L")])
    with pytest.raises(wk.WordknitError, match=r"line 2: tokens and tags .* not 2 and 3"):
        wk.read_examples(write("a.csv", "text_a,label\nAnsa left,B-P O O\n"))


CONLLU = """\
#~newdoc
1-2 Won't _ _ _ _ _ _ _ _
1 Wo will AUX MD _ 3 aux _ _
2 n't not PART RB _ 3 advmod _ _
2.1 it it PRON PRP _ _ _ 3:nsubj _
3 10~000 _ NUM CD _ 0 root _ SpaceAfter=No

1 # # SYM NN _ 0 root _ _
""".replace(" ", "\t").replace("~", " ")


@pytest.mark.parametrize("name", ["a.conllu", "a.conll", "a.txt"])
def test_conllu_tags_its_words_with_their_parts_of_speech(write, name):
    first, last = wk.read_examples(path := write(name, CONLLU))
    assert (first.text, first.labels, last.text) == ("Wo n't 10 000", ("AUX", "PART", "NUM"), "#")
    for columns in ({"tags": "XPOS"}, {"tokens": "2", "tags": "5"}):
        assert wk.read_examples(path, columns=columns).items[0].labels == ("MD", "RB", "CD")
    assert wk.inspect(path)["format"] == "CoNLL-U"


def test_conllu_plus_names_its_own_fields(write):
    path = write("a.conllup", "# global.columns = ID FORM NE\n1\tAnsa\tB-P\n2\tleft\tO\n")
    with pytest.raises(wk.WordknitError, match='"tags": "NAME"}, of: id, form, ne'):
        wk.read_examples(path)
    assert wk.read_examples(path, columns={"tags": "ne"}).labels == ["B-P", "O"]


def test_pubtator_gives_gold_mentions_too(write):
    _, document = read_links(write("a.txt", TAGGED["pubtator.txt"]), "utf-8")
    assert (document.mentions, document.unlinked) == ([(0, 4, "Q1")], [(17, 27)])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", lines({"text": "Ansa", "label": [[0, 9, "P"]]}), "1: '0 to 9' is no span"),
        ("a.jsonl", lines(*[prodigy("a", "reject", label="x")] * 2), "rejected answers: 2"),
        ("a.conllu", CONLLU.replace("\tRB", ""), "line 4: expected the 10 fields"),
        ("a.txt", TAGGED["pubtator.txt"].replace("2\t17", "3\t17"), "line 6: no title"),
    ],
    ids=range(4),
)
def test_a_fault_is_named(write, name, text, message):
    with pytest.raises(wk.WordknitError, match=message):
        wk.read_examples(write(name, text))


def test_a_label_that_was_imported_into_label_studio_is_no_annotation(write):
    def read(*tasks):
        stale = [one | {"data": one["data"] | {"label": "old"}} for one in tasks]
        return wk.read_examples(write("a.json", json.dumps(stale)))

    assert read(task("a"), task("b", ("label", {"choices": ["x"]}))).labels == ["x"]
    examples = read(task(TEXTS[0]), task(TEXTS[1], *(("label", region) for region in REGIONS)))
    assert list(map(spans_of, examples)) == [[], SPANS]


@pytest.mark.parametrize(
    ("key", "more"),
    [
        ("label", {"Comments": []}),
        ("accept", {"answer": "accept", "config": {"choice_style": "single"}}),
    ],
)
def test_a_text_that_awaits_its_one_class_is_skipped(write, key, more):
    path = write(
        "a.jsonl", lines(*({"text": "a", key: some} | more for some in (["x"], [], ["y"])))
    )
    assert [row.labels for row in wk.read_examples(path)] == [("x",), ("y",)]
    assert wk.inspect(path)["skipped"] == {"tasks with no annotation": 1}


def test_two_spaces_in_a_conllu_word_do_not_shift_its_fields(write):
    path = write("a.conllu", CONLLU.replace("10 000", "10  000"))
    assert wk.read_examples(path).items[0].labels == ("AUX", "PART", "NUM")


@pytest.mark.parametrize("start", [4, 5, 7])
def test_a_pubtator_mention_is_where_its_words_are(write, start):
    path = write("a.txt", f"1|t|Flu.\n1|a|Cold too\n1\t{start}\t{start + 4}\tCold\tDisease\tD1\n")
    assert spans_of(wk.read_examples(path).items[0]) == [(5, 9, "Disease")]


@pytest.mark.parametrize(("given", "read"), [([5, None], ["5", None]), ([5, 5.1], ["5.0", "5.1"])])
def test_an_entity_that_pandas_saved_as_a_float_is_whole_in_json_too(write, given, read):
    frame = pd.DataFrame({"text": "Ansa left", "mention": "Ansa", "entity": given, "label": "x"})
    path = write("a.jsonl", frame.to_json(orient="records", lines=True))
    assert [row.spans[0].entity for row in wk.read_examples(path)] == read
