"""Answers as data frames, with their rows' ids."""

import pickle
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

import wordknit as wk
from frames import COLUMNS, FORMS
from invented import SENTENCE, TRIPLES

TEXTS = [SENTENCE, None, "nothing", "Brin"]
IDS = [2**60 + 1, 7, 5, 3]
ROWS = [{"id": row_id, "text": text} for row_id, text in zip(IDS, TEXTS, strict=True)]


def many(project):
    return {
        "link": project.link_many,
        "lookup": lambda given: project.lookup_many(given, top=1),
        "similar": lambda given: project.similar_many(given, top=1),
        "encode": project.encode_many,
        "predict": lambda given: project.predict_many("home", given),
    }


@pytest.mark.parametrize("form", FORMS)
def test_every_row_keeps_its_id(tuned, form):
    for name, ask in many(tuned).items():
        ids = ask(FORMS[form](ROWS)).to_pandas()["id"].tolist()
        assert ids == [IDS[0]] * (name == "link") + IDS, name


@pytest.mark.parametrize("form", COLUMNS)
def test_without_ids_a_row_goes_by_its_place(tuned, form):
    for name, ask in many(tuned).items():
        frame = ask(COLUMNS[form](TEXTS)).to_polars()
        assert frame["id"].unique(maintain_order=True).to_list() == [0, 1, 2, 3], name
        assert frame.drop("id").equals(ask(ROWS).to_polars().drop("id"))


def test_or_by_its_index_so_that_the_answers_can_be_joined(tuned):
    cases = pd.DataFrame({"text": TEXTS}, index=[*"wxyz"]).iloc[[3, 0]]
    for given in (cases, cases["text"]):
        joined = tuned.link_many(given).to_pandas().join(cases, on="id")
        assert joined["id"].tolist() == [*"zww"]
        written = [row.text[row.start : row.end] for row in joined.itertuples()]
        assert written == joined["mention"].tolist() == ["Brin", "Ansa", "Port Elwin"]


def test_a_corpus_gives_its_texts_and_no_other_object_passes_for_one(tuned, tmp_path):
    assert list(tuned.link_many(wk.read_corpus([SENTENCE]))) == [tuned.link(SENTENCE)]
    for ask in many(tuned).values():
        with pytest.raises(wk.WordknitError, match="Expected"):
            list(ask([tmp_path]))


def test_ids_of_several_types_or_with_gaps_survive(tuned):
    def ids(*given):
        rows = [{"id": row_id, "text": "Ansa"} for row_id in given]
        return tuned.link_many(rows).to_pandas()["id"].tolist()

    assert ids(1, "a", 2**70) == ["1", "a", str(2**70)]
    assert ids(2**60 + 1, None) == [2**60 + 1, pd.NA]


def test_a_frame_holds_what_the_answers_do(tuned):
    links = tuned.link_many(ROWS).to_arrow().drop(["id", "mention"]).to_pylist()
    assert links[:2] == [one._asdict() | {"types": []} for one in tuned.link(SENTENCE)]
    assert set(links[2].values()) == {None}
    [match] = tuned.lookup_many(["port elvin"], top=1).to_arrow().to_pylist()
    assert match == {"id": 0, "query": "port elvin", **tuned.lookup("port elvin")[0]._asdict()}
    vectors = np.stack(tuned.encode_many(["Ansa", "Brin"]).to_pandas()["sentence"])
    np.testing.assert_allclose(vectors[1], tuned.encode("Brin").sentence, atol=1e-5, strict=True)
    [row] = tuned.predict_many("home", [SENTENCE]).to_arrow().to_pylist(maps_as_pydicts="strict")
    assert row == asdict(tuned.predict("home", SENTENCE)) | {"id": 0}


def test_a_frame_has_its_columns_and_their_types_even_if_it_is_empty(tuned):
    for name, ask in many(tuned).items():
        empty, full = (ask(pd.DataFrame(ROWS)[:size]).to_arrow() for size in (0, 4))
        assert (len(empty), empty.column_names) == (0, full.column_names)
        assert name == "encode" or empty.schema.types[1:] == full.schema.types[1:]


def test_one_answer_is_a_plain_list_that_makes_a_frame_too(tuned):
    answers = [
        *(tuned.link(SENTENCE), tuned.lookup("Ansa"), tuned.similar("ferry")),
        *(tuned.analogy("ferry", "tide", "goat"), tuned.complete("Ansa", "lives in", "?")),
        tuned.similar("ferry", source="words", among="entities"),
    ]
    for answer in answers:
        assert pickle.loads(pickle.dumps(answer)) == answer == list(answer) != []
        expected = pd.DataFrame(list(answer))
        assert answer.to_pandas()["name"].tolist() == expected["name"].tolist()
        assert answer.to_polars()["score"].to_list() == expected["score"].tolist()


def test_graphs_and_vectors_make_frames(tuned):
    assert wk.Graph(TRIPLES).to_polars().rows() == TRIPLES
    frame = (table := tuned.entities.vectors).to_pandas()
    assert (frame["key"].tolist(), frame["name"].tolist()) == (table.keys, table.names)
    np.testing.assert_array_equal(np.stack(frame["vector"]), table.matrix, strict=True)


def test_answers_are_computed_as_they_are_needed(tuned):
    def endless():
        while True:
            yield {"id": "a", "text": SENTENCE}

    answers = tuned.link_many(endless())
    assert "Port Elwin" in answers._repr_html_()
    assert next(answers) == tuned.link(SENTENCE)


def test_a_look_takes_nothing_and_a_frame_is_never_a_part_of_the_answers(tuned):
    looked, framed, looped = (tuned.link_many(["Ansa"] * 9) for _ in range(3))
    assert looked._repr_html_() == looked._repr_html_()
    assert len(list(looked)) == len(framed.to_pandas()) == len(framed.to_polars()) == 9
    next(looped)
    failed = tuned.link_many([["no", "text"]])
    with pytest.raises(wk.WordknitError, match="one string"):
        failed._repr_html_()
    for again in (looped.to_pandas, failed.to_pandas, lambda: list(framed)):
        with pytest.raises(wk.WordknitError, match="Call the method again"):
            again()
