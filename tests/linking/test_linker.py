import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from linkers import build_linker, found, linker_for
from wordknit.linking.disambiguation.ranker import Ranker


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
        (["A-10"], "a 10 mg dose of A-10", ["A-10"]),
        (["RENAL_FAILURE"], "renal failure", ["renal failure"]),
        (["Tarn", "1984"], "_Tarn_, tarn_id, 3.1984, in 1984.", ["Tarn", "1984"]),
        (["Don"], "Don't call Don", ["Don"]),
        (["Tarn"], "\ud83d\x00Tarn", ["Tarn"]),
        (["?"], "nothing? to find", []),
        (
            ["ferry", "Fox", "Oasis"],
            "ferries, foxes, oases, ferrys",
            ["ferries", "foxes", "oases", "ferrys"],
        ),
        (["Seizures", "Williams", "news"], "a new seizure, William", ["seizure"]),
        (["plan", "Wa", "pas", "Hi"], "plane, planes, was, pass, his", []),
        (["NSAID", "AIDS"], "NSAIDs, nsaids, AID", ["NSAIDs"]),
        (["Bob_Dylan"], "Bob Dylan’s song, BOB DYLAN'S", ["Bob Dylan", "BOB DYLAN"]),
        (["Parkinson_Disease"], "in Parkinson's disease", ["Parkinson's disease"]),
        (
            ["Graves_Disease", "Wilms'_Tumor"],
            "Graves’ disease, Wilms tumor",
            ["Graves’ disease", "Wilms tumor"],
        ),
        (["McDonald's"], "McDonald ate at McDonald's.", ["McDonald's"]),
        (["Failure,_Renal"], "renal failure; Failure, Renal", ["renal failure", "Failure, Renal"]),
        (["Port_Elwin", "X-ray"], "Port-Elwin, x ray, Port - Elwin", ["Port-Elwin", "x ray"]),
        (["MK-801", "A-Z", "beta-blocker"], "MK801, AZ, betablockers", ["MK801", "betablockers"]),
        (["BloodTest", "McKay"], "blood tests, BloodTest, Mc Kay", ["blood tests", "BloodTest"]),
        (["cocaine"], "cocaine-induced", ["cocaine"]),
        (["MK", "Elwin"], "MK-801, MK-like, Elwin-2", ["MK", "Elwin"]),
        (["Anemia", "tumour", "Edema"], "anaemia, tumors, oedema", ["anaemia", "tumors", "oedema"]),
        (["pet", "for", "Michel", "morning"], "poet, four, Michael, mourning", []),
        (["Hypertension", "Explosion"], "hypertensive, explosives", ["hypertensive"]),
        (
            ["The_Who", "Bob_Dylan", "Blowin'_in_the_Wind"],
            "bob dylan wrote Blowin' in the wind",
            ["bob dylan", "Blowin' in the wind"],
        ),
        (["台湾", "頭痛"], "臺灣的头痛", ["臺灣", "头痛"]),
        (["トヨタ", "さくら", "カロ"], "トヨタのカローラとさくらは", ["トヨタ", "さくら"]),
        (["กรุงเทพ", "นา"], "ฉันไปกรุงเทพดื่มน้ำ", ["กรุงเทพ"]),
        (["茶" * 65, "茶" * 64], "茶" * 65, ["茶" * 64]),
    ],
)
def test_mentions(entities, text, written):
    assert [span for span, _ in found(linker_for(*entities), text)] == written


def test_a_name_that_fails_on_its_capitals_leaves_room_for_a_shorter_one():
    assert found(linker_for("茶AB", "茶"), "茶ab") == [("茶", "茶")]


def test_a_word_that_ends_many_names_is_still_a_name():
    linker = linker_for("Ataxia", *(f"Ansa{number}_Ataxia" for number in range(80)))
    assert [span for span, _ in found(linker, "ataxia: ansa7 ataxia")] == ["ataxia", "ansa7 ataxia"]


@pytest.mark.parametrize("names", [{}, {"7": "Elwin"}])
def test_bare_numbers_are_no_names(tmp_path, capsys, names):
    graph = wk.Graph([("1990", "r", "12"), ("12", "r", "7")], names)
    project = wk.train(tmp_path, graph=graph, only="linker")
    links = project.link("On 12 May 1990, 7 went to Elwin.")
    assert [link.entity for link in links] == list(names)
    assert f"{3 - len(names)} entities of 3 can't be linked" in capsys.readouterr().err
    assert wk.load(tmp_path).lookup("1990") == []


def test_a_name_as_written_goes_before_another_s_plural():
    assert found(linker_for("Glass", "Glasses"), "glasses, glass") == [
        ("glasses", "Glasses"),
        ("glass", "Glass"),
    ]


@given(
    st.lists(st.sampled_from([*" -'’s(),\n", "Old", "Mill", "OM", "茶", "\u00ad", "ﬁ"])).map(
        "".join
    )
)
def test_mentions_are_in_order_and_never_overlap(text):
    mentions = linker_for("Old_Mill", "Mill's", "Mill,_Old", "OM", "茶").link(text)
    edges = [edge for mention in mentions for edge in mention[:2]]
    assert edges == sorted(edges)
    assert all(text[start:end].strip() == text[start:end] != "" for start, end, *_ in mentions)


def test_names_and_aliases_lead_to_ids():
    linker = linker_for(
        "Q1", names={"Q1": "Bob Dylan"}, aliases=[("Q1", "Zimmerman"), ("Q9", "met")]
    )
    assert linker.link("Zimmerman met Bob Dylan, not Q1") == [
        (0, 9, "Q1", "Bob Dylan", 1.0, ()),
        (14, 23, "Q1", "Bob Dylan", 1.0, ()),
    ]


def test_a_shared_name_goes_to_the_best_connected_entity_with_its_probability():
    triples = [("town", "r", "x"), ("city", "r", "x"), ("city", "r", "y"), ("city", "r", "z")]
    linker = build_linker(wk.Graph(triples, {"town": "Elwin", "city": "Elwin"}))
    odds = 3 ** Ranker().prior * (2 / 4) ** Ranker().inward_share
    assert linker.link("Elwin") == [(0, 5, "city", "Elwin", pytest.approx(odds / (odds + 1)), ())]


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


def test_only_a_large_graph_has_names_that_match_by_chance():
    triples = [(f"Town{number}", "in", "Union") for number in range(10_000)]
    aliases, text = (
        [("Town1", "Yesterday"), ("Town2", "Port Elwin")],
        "We left Port Elwin yesterday.",
    )
    assert found(build_linker(wk.Graph(triples, None, aliases)), text) == [("Port Elwin", "Town2")]
    assert len(build_linker(wk.Graph(triples[:5], None, aliases)).link(text)) == 2
