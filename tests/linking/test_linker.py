import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from wordknit.linking.linker import build_linker


def linker_for(*entities, names=None, aliases=()):
    return build_linker(wk.Graph([(entity, "in", "?") for entity in entities], names, aliases))


def found(linker, text):
    return [(text[mention.start : mention.end], mention.entity) for mention in linker.link(text)]


@pytest.mark.parametrize(
    ("entities", "text", "written"),
    [
        (["Port_Elwin"], "To port  ELWIN's quay", ["port  ELWIN"]),
        (
            ["York", "New_York", "New_York_City"],
            "New York City, New York",
            ["New York City", "New York"],
        ),
        (["Old_Mill", "Mill_Road"], "Old Mill Road", ["Old Mill"]),
        (["tarn"], "tarnish, Skytarn, tarn2, (tarn)", ["tarn"]),
        (["Tarn", "Tarn_Hill"], "Tarn Hillside", ["Tarn"]),
        (["青岚", "青岚镇", "茶"], "我在青岚镇喝茶看青岚山", ["青岚镇", "茶", "青岚"]),
        (["Bob_Dylan", "GPS"], "听Bob Dylan的歌，用ＧＰＳ", ["Bob Dylan", "ＧＰＳ"]),
        (["Café_Mühle"], "İﬁ 😀 Cafe\u0301 Mu\u0308hle", ["Cafe\u0301 Mu\u0308hle"]),
        (["Cafe"], "Cafe\u0301", []),
        (["Blowin'_in_the_Wind"], "blowin’ in the wind", ["blowin’ in the wind"]),
        (["C++", "Aspirin"], "C++ and Aspirin™", ["C++", "Aspirin"]),
        (["Port_Elwin"], "Port\nElwin and Port\n\nElwin", ["Port\nElwin"]),
        (["WAS", "AIDS", "Pb"], "WAS was; AIDS aids; Pb PB", ["WAS", "AIDS", "Pb"]),
        (["The_Who", "It", "A"], "It was A man, the who, The Who", ["The Who"]),
        (["RENAL_FAILURE"], "renal failure", ["renal failure"]),
        (["Tarn", "1984"], "_Tarn_, tarn_id, 3.1984, in 1984.", ["Tarn", "1984"]),
        (["Don"], "Don't call Don", ["Don"]),
        (["Tarn"], "\ud83d\x00Tarn", ["Tarn"]),
        (["?"], "nothing? to find", []),
    ],
)
def test_mentions(entities, text, written):
    assert [span for span, _ in found(linker_for(*entities), text)] == written


def test_a_name_that_fails_on_its_capitals_leaves_room_for_a_shorter_one():
    assert found(linker_for("茶AB", "茶"), "茶ab") == [("茶", "茶")]


def test_names_and_aliases_lead_to_ids():
    linker = linker_for(
        "Q1", names={"Q1": "Bob Dylan"}, aliases=[("Q1", "Zimmerman"), ("Q9", "met")]
    )
    assert linker.link("Zimmerman met Bob Dylan, not Q1") == [
        (0, 9, "Q1", "Bob Dylan", 1.0),
        (14, 23, "Q1", "Bob Dylan", 1.0),
    ]


def test_a_shared_name_goes_to_the_best_connected_entity_with_its_share_as_the_score():
    triples = [("town", "r", "x"), ("city", "r", "x"), ("city", "r", "y"), ("city", "r", "z")]
    linker = build_linker(wk.Graph(triples, {"town": "Elwin", "city": "Elwin"}))
    assert linker.link("Elwin") == [(0, 5, "city", "Elwin", 0.75)]


WORDS = st.sampled_from(["tarn", "mill", "millet", "oldmill", "old"])


@given(st.lists(st.lists(WORDS, min_size=1, max_size=3), min_size=1), st.lists(WORDS))
def test_equals_a_plain_longest_match_from_left_to_right(names, words):
    expected, at = [], 0
    while at < len(words):
        longest = max(
            (name for name in names if words[at : at + len(name)] == name), key=len, default=[]
        )
        expected += [(" ".join(longest), "_".join(longest))] if longest else []
        at += len(longest) or 1
    assert found(linker_for(*map("_".join, names)), " ".join(words)) == expected


@given(st.text(), st.text())
def test_spans_index_the_original_whatever_surrounds_them(before, after):
    text = f"{before} Port Elwin {after}"
    spans = [(mention.start, mention.end) for mention in linker_for("Port_Elwin").link(text)]
    assert (len(before) + 1, len(before) + 11) in spans
