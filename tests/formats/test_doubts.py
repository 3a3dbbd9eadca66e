"""A doubtful file is refused with its first rows and a flag that works. A clear one is quiet."""

import json
import re

import pandas as pd
import pytest

import wordknit as wk
from commands import run_command
from wordknit.formats.readers.choices import columns_by_input
from wordknit.formats.readers.questions import questions_of
from wordknit.formats.tables.columns import TEXTS

TRIPLES = [("Ansa", "owns", "Gull"), ("Brin", "owns", "Tern"), ("Gull", "near", "Tern")]
RING = [(f"n{at}", "next", f"n{(at + 1) % 5}") for at in range(5)]
REVIEWS = [("The soup was cold", "bad"), ("We loved it", "good")] * 3
SPANS = {"text": "Ansa left", "entities": [[0, 4, "P"]], "cats": ["trip"]}


def table(header, rows, order=slice(None)):
    cells = [row[order] if isinstance(order, slice) else [row[at] for at in order] for row in rows]
    return "\n".join([header] * bool(header) + list(map(",".join, cells)))


def triples(paths, columns=None):
    return list(wk.read_graph(paths, columns=columns).triples())


def examples(path, columns=None):
    return [(row.text, *row.labels) for row in wk.read_examples(path, columns=columns)]


def offered(error):
    """Return each `columns` in a message that names its columns."""
    choices = re.findall(r"columns=(\{.*?\})", str(error))
    return [json.loads(choice) for choice in choices if "NAME" not in choice]


UNIQUE = [(f"{text} {at}", label) for at, (text, label) in enumerate(REVIEWS)]
DOUBTFUL = [
    (triples, "1,2,0.5\n2,3,1\n", [("1", "related_to", "2"), ("2", "related_to", "3")], 2),
    (triples, "a b 1e-3\nb c 2", [("a", "related_to", "b"), ("b", "related_to", "c")], 2),
    (triples, table("", RING, [0, 2, 1]), RING, 2),
    (triples, table("person,deed,boat", TRIPLES), TRIPLES, 2),
    (triples, table("who,what,tail", TRIPLES), TRIPLES, 1),
    (triples, table("id,who,how,what", [("1", *row) for row in TRIPLES]), TRIPLES, 1),
    (
        examples,
        "remark,verdict\none,a\ntwo,b\nthree,a\nfour,b\n",
        [("one", "a"), ("two", "b"), ("three", "a"), ("four", "b")],
        2,
    ),
    (examples, table("", UNIQUE, [1, 0]), UNIQUE, 2),
    (examples, "text,target,stance\nA fine idea,tax,for\n", [("A fine idea", "tax")], 2),
    (examples, "text,label,text\nfirst,a,second\n", [("first", "a")], 2),
    (examples, "text,label\none,a#b\ntwo,c\n", [("one", "a", "b"), ("two", "c")], 2),
    (
        examples,
        "text,label\none,a;b\ntwo,a\nsix,b",
        [("one", "a", "b"), ("two", "a"), ("six", "b")],
        2,
    ),
    (triples, "a,b,3\nb,a,1\n", [("a", "related_to", "b"), ("b", "related_to", "a")], 2),
    (triples, "source,target,weight\na,b,3\n", [("a", "related_to", "b")], 1),
    (examples, json.dumps(SPANS), [("Ansa left", "B-P", "O")], 2),
    (examples, "text,intent,slots\nto Elwin,go,O B-L\n", [("to Elwin", "O", "B-L")], 2),
]


@pytest.mark.parametrize(
    ("read", "text", "expected", "ways"),
    DOUBTFUL,
    ids=lambda value: str(value)[:20] if isinstance(value, str) else "",
)
def test_a_refusal_shows_the_first_rows_and_flags_that_each_end_it(
    write, capsys, read, text, expected, ways
):
    with pytest.raises(wk.WordknitError, match="cannot tell") as refusal:
        read(path := write("a.txt", text))
    assert re.search(rf"\n  .*'{expected[0][0]}'", str(refusal.value))
    results = [read(path, columns) for columns in offered(refusal.value)]
    assert (results[0], len(results)) == (expected, ways)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("read", "header", "rows"),
    [
        *(
            (examples, header, REVIEWS)
            for header in (
                "text,label,annotator",
                "sentence,class,source",
                "review,sentiment,stars",
                "text,target,doc_id",
                "text,label,category",
                "remark,label",
                "",
            )
        ),
        *(
            (triples, header, TRIPLES)
            for header in (
                "subject,predicate,object,source",
                "source,type,target,evidence",
                "src,rel,dst,note",
                "a,relation,b",
                "",
            )
        ),
        (triples, "", [("38001", "6", "900017"), ("900017", "2", "12")]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_clear_file_gets_no_word(write, capsys, read, header, rows):
    more = ("a1",) * (header.count(",") + 1 - len(rows[0]))
    path = write("a.csv", table(header, [row + more for row in rows]))
    assert (read(path), wk.inspect(path)["skipped"]) == (rows, {})
    assert capsys.readouterr().err == ""


def test_a_number_past_the_last_column_is_refused(write):
    with pytest.raises(wk.WordknitError, match=r'1 to 3, so columns={"tail": "4"} names none'):
        triples(write("a.csv", table("", TRIPLES)), {"tail": 4})


def test_a_frame_with_two_texts_is_refused():
    frame = pd.DataFrame([["first", "second"]], columns=["text", "text"])
    with pytest.raises(wk.WordknitError, match=r'{"text": "1"}, or columns={"text": "2"}'):
        questions_of(frame, TEXTS, None)
    assert [row.text for row in questions_of(frame, TEXTS, {"text": "1"})] == ["first"]


@pytest.mark.parametrize("keys", [("0", "1"), ("2", "1"), ("2019", "2020")])
def test_digits_name_the_keys_of_json(write, keys):
    path = write(
        "a.jsonl", "\n".join(json.dumps(dict(zip(keys, row, strict=True))) for row in REVIEWS)
    )
    assert examples(path, dict(zip(("text", "label"), keys, strict=True))) == REVIEWS
    assert next(iter(wk.read_corpus(path, columns={"text": keys[0]}))).text == REVIEWS[0][0]


NAMED, NUMBERED = {"head": "who", "relation": "how", "tail": "what"}, {"tail": 2, "relation": 3}
MORE = [("Cora", "owns", "Skua"), ("Skua", "near", "Gull")]
SECOND_FILES = {
    "headed": table("head,relation,tail", MORE),
    "headed in another order": table("object,subject,predicate", MORE, [2, 0, 1]),
    "usual": table("", MORE),
    "json": "\n".join(json.dumps({"h": h, "r": r, "t": t}) for h, r, t in MORE),
    "spaces": table("", MORE).replace(",", " "),
    "lists": "\n".join(map(json.dumps, MORE)),
    "alike": None,
}


@pytest.mark.parametrize("second", SECOND_FILES)
@pytest.mark.parametrize(("header", "columns"), [("who,what,how", NAMED), ("", NUMBERED)])
def test_columns_go_to_the_files_that_need_them(write, header, columns, second):
    first = write("a.txt", table(header, TRIPLES, [0, 2, 1]))
    other = write(
        "b.jsonl" if second == "lists" else "b.txt",
        SECOND_FILES[second] or table(header, MORE, [0, 2, 1]),
    )
    assert triples([first, other], columns) == TRIPLES + MORE
    if header or second not in ("usual", "spaces", "lists"):
        assert sorted(triples([other, first], columns)) == sorted(MORE + TRIPLES)


def test_tables_in_memory_and_files_of_spaces_share_columns_by_the_same_rules(write):
    last = write("a.txt", table("", TRIPLES, [0, 2, 1]).replace(",", " "))
    alike = write("b.txt", table("", MORE, [0, 2, 1]).replace(",", " "))
    assert triples([last, alike], NUMBERED) == TRIPLES + MORE
    frame = pd.DataFrame(MORE, columns=["head", "relation", "tail"])
    inputs = {
        "graph": last,
        "valid-triples": MORE,
        "known": frame,
        "triples": [(h, t, r) for h, r, t in MORE],
    }
    own = columns_by_input(NUMBERED, inputs, "utf-8")
    assert [flag for flag in own if own[flag]] == ["graph", "triples"]
    with pytest.raises(wk.WordknitError, match="weights or tails"):
        triples(pd.DataFrame([("a", "b", 0.5)]))


def test_each_file_can_have_columns_of_its_own(write):
    paths = [write("a.csv", table("", TRIPLES, [0, 2, 1])), write("b.csv", table("", RING))]
    with pytest.raises(wk.WordknitError, match=r"b\.csv: cannot tell whether") as refusal:
        triples(paths, NUMBERED)
    assert triples(paths, NUMBERED | offered(refusal.value)[-1]) == TRIPLES + RING
    assert triples(paths, {"a.csv:tail": 2, f"{paths[0]}:relation": 3}) == TRIPLES + RING
    with pytest.raises(wk.WordknitError, match=r"no file or flag .* Did you mean 'a\.csv'"):
        triples(paths, {"a.cvs:tail": 2})


def test_numbers_overrule_a_header_only_where_no_other_file_can_be_meant(write):
    usual, last = (
        write("a.csv", SECOND_FILES["headed"]),
        write("b.csv", table("h,t,r", TRIPLES, [0, 2, 1])),
    )
    assert triples([usual, last], NUMBERED) == MORE + TRIPLES
    assert triples(usual, {"head": 3, "tail": 1}) == [triple[::-1] for triple in MORE]
    with pytest.raises(wk.WordknitError, match="cannot tell whether"):
        triples([usual, last], {"head": 3, "tail": 1})


def test_a_choice_overrules_a_header_that_has_its_column(write):
    paths = [write(name, f"text,label,gold\n{name},x,y\n") for name in ("a.csv", "b.csv")]
    paths.append(write("c.csv", "text,label\nc.csv,y\n"))
    assert examples(paths, {"label": "gold"}) == [(path.name, "y") for path in paths]
    with pytest.raises(wk.WordknitError, match="'glod'"):
        examples(paths, {"label": "glod"})


def test_the_recipe_keeps_each_files_columns_and_a_new_file_takes_those_that_fit(write, tmp_path):
    odd, usual = (
        write("a.csv", table("", TRIPLES, [0, 2, 1])),
        write("b.csv", SECOND_FILES["headed"]),
    )
    valid, out = write("valid.csv", "Ansa,owns,Tern"), tmp_path / "out"
    flags = [
        "--only",
        "entities",
        "--set",
        "entities.epochs=1",
        "--set",
        "entities.dim=8",
        "--threads",
        1,
    ]
    columns = ["--columns", "tail=2", "--columns", "relation=3"]
    run_command(
        "train", out, "--graph", odd, "--graph", usual, "--valid-triples", valid, *columns, *flags
    )
    assert wk.inspect(out)["flags"][:2] == [
        f"--graph {odd} (read with tail=2, relation=3) {usual}",
        f"--valid-triples {valid}",
    ]
    for name, text in [("c.csv", "Dela,Skua,owns"), ("d.csv", "Evi,owns,Gull")]:
        wk.train(out, update=True, graph=write(name, text), threads=1)
    entities = wk.train(out, only="entities", force=True, threads=1).entities
    assert (entities.relations.keys, len(entities.triples)) == (["owns", "near"], 7)
