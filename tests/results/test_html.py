"""What a notebook shows. Users' text stays text."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from invented import SENTENCE
from notebook import shown, shown_rows, shown_text
from wordknit.linking.mentions.spans import Mention
from wordknit.linking.model import Mentions
from wordknit.results.answers import Answers, Question
from wordknit.tasks.prediction import Prediction, TaggedSpan, UsedEntity

OURS = {"div", "span", "mark", "small", "bdi", "table", "thead", "tbody", "tr", "th", "td"}
PIECES = ["<script>", "</td>", '" onclick="', "&amp;", "{}", "{0}", "$x$", "'", "a", "东"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)


def marked(result):
    return [list(map(str.strip, mark.itertext())) for mark in shown(result).iter("mark")]


def test_mentions_are_highlighted_with_any_other_name(tuned):
    assert marked(tuned.link(SENTENCE)) == [["Ansa"], ["Port Elwin"]]
    assert marked(Mentions([Mention(0, 5, "Q392", "Bob Dylan", 1.0)], "Dylan sang")) == [
        ["Dylan", "Bob Dylan"]
    ]
    assert shown_text(tuned.link("no one")).startswith("no one")


def test_a_prediction_shows_its_scores_and_what_each_entity_adds(tuned):
    prediction = tuned.predict("home", SENTENCE)
    assert marked(prediction) == [["Ansa"], ["Port Elwin"]]
    assert [prediction.label, f"{prediction.score:.3f}"] in shown_rows(prediction)
    used = UsedEntity(0, 4, "Q1", "Ansa", False, score_without=0.25)
    assert ["Ansa", "0.500"] in shown_rows(Prediction("Ansa", "a", 0.75, [], {"a": 1}, [], [used]))
    tagged = Prediction("Ansa sang", None, 1, ["B-P", "O"], {}, [TaggedSpan(0, 4, "P", 1)], [])
    assert marked(tagged) == [["Ansa", "P"]]


@given(TEXTS)
def test_text_stays_text(text):
    mentions = Mentions([Mention(0, len(text), text, f"{text}!", 1.0, (text,))], text * 2)
    used = UsedEntity(0, 1, text, text, False, 0.5)
    results = [
        mentions,
        Answers([Question(text, text, 0)], lambda _: [mentions], {"query": str}),
        Prediction(text, text, 1.0, [text], {text: 1.0}, [], [used]),
        wk.Vectors(["b", text], np.eye(2)).similar("b"),
        wk.inspect([{text + "!": "x", "text": text}], kind="corpus"),
    ]
    for result in results:
        elements = list(shown(result).iter())
        assert {element.tag for element in elements} <= OURS
        assert {name for one in elements for name in one.attrib} <= {
            "class",
            "style",
            "title",
            "dir",
        }
        assert text in shown_text(result)
        assert "mathjax_ignore" in elements[0].get("class")


def test_a_large_result_shows_its_opening(tuned):
    for result in (tuned.link("Ansa \ud83d\x1b " * 5_000), tuned.link_many(["Ansa"] * 5_000)):
        assert len(result._repr_html_().encode()) < 200_000
        assert "and more" in shown_text(result)
