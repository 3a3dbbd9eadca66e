"""The scorer and the inexact mentions, on the demo's ontology."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wordknit as wk
from linkers import taught_linker
from wordknit.linking import detection
from wordknit.linking.candidates.overrides import BLOCKED, Override, Overrides
from wordknit.linking.saving import load_linker, minimal_manifest, save_linker
from wordknit.linking.scoring import network
from wordknit.workflows.demo_data import pyhpo_folder, read_phenotypes

NOTE = "She has livr failure and seizures."


@pytest.fixture(scope="module")
def linker():
    hpo = read_phenotypes(pyhpo_folder())
    return taught_linker(wk.Graph(hpo.triples, hpo.names, hpo.aliases), [])


def named(linker, text):
    return [(text[link.start : link.end], link.name) for link in linker.link(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "The patient has seizures, ataxia and anemia.",
            [("seizures", "Seizure"), ("ataxia", "Ataxia"), ("anemia", "Anemia")],
        ),
        (NOTE, [("livr failure", "Hepatic failure"), ("seizures", "Seizure")]),
        (
            "He has aplastic or hypoplastic nails.",
            [("aplastic or hypoplastic nails", "Aplasia/Hypoplasia of the nails")],
        ),
        ("She has low platelets.", [("low platelets", "Thrombocytopenia")]),
        (
            "He has an atrial septal (AS) defect.",
            [("atrial septal (AS) defect", "Atrial septal defect")],
        ),
        (
            "We saw hepatic falure (HF). The HF passed.",
            [(words, "Hepatic failure") for words in ("hepatic falure", "HF", "HF")],
        ),
        (
            "seizures\nhearing loss\nataxia",
            [("seizures", "Seizure"), ("hearing loss", "Hearing impairment"), ("ataxia", "Ataxia")],
        ),
        (
            "headache nausea fever",
            [(word, word.title()) for word in ("headache", "nausea", "fever")],
        ),
        ("The weather was mild, and we drove along the left bank until the road ended.", []),
    ],
)
def test_it_finds_what_people_write(linker, text, expected):
    assert named(linker, text) == expected


def test_exact_names_alone_are_a_setting_that_is_saved(linker, tmp_path):
    save_linker(exact := replace(linker, inexact=False), tmp_path)
    assert named(load_linker(tmp_path, minimal_manifest(exact)), NOTE) == [("seizures", "Seizure")]
    assert load_linker(tmp_path, minimal_manifest(linker)).link(NOTE) == linker.link(NOTE)


def test_no_inexact_mention_gets_around_an_override(linker):
    text = "He has severe hepatic failure."
    assert named(linker, text)
    blocked = replace(linker, overrides=Overrides([Override("hepatic failure", BLOCKED)]))
    assert named(blocked, text) == []
    assert named(blocked, "He has hepatic failure (HF). The HF passed.") == []


def test_a_term_may_leave_out_a_word_of_the_name(linker):
    assert linker.lookup(["low platelets"], 1)[0][0].name == "Thrombocytopenia"


def test_an_answer_does_not_depend_on_what_was_linked_before(linker, monkeypatch):
    first = replace(linker).link(NOTE)
    monkeypatch.setattr(detection, "_CACHED", 1)
    fresh = replace(linker)
    for text in ("livr failure", "renal falure and short statur", NOTE):
        fresh.link(text)
    assert fresh.link(NOTE) == first


def test_a_long_text_gets_the_same_links_in_blocks(linker, monkeypatch):
    whole = linker.link(text := f"{NOTE} He has short stature and a cleft palate. " * 20)
    monkeypatch.setattr(network, "_TOKENS_AT_ONCE", 7)
    assert len(whole) >= 60
    in_blocks = [link[:5] for link in linker.link(text)]
    assert in_blocks == [pytest.approx(link[:5], abs=1e-5) for link in whole]


PIECES = [*"  ,.-()\n\0茶", "'s", "livr", "failure", "short", "stature", "Seizures", "of", "ASD"]
PIECES += ["(SS)", "SS", "(F)"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map(" ".join) | st.text()


@given(st.lists(TEXTS, max_size=4))
@settings(max_examples=40)
def test_a_text_gets_the_same_links_in_a_batch_as_alone(linker, texts):
    assert linker.link_many(texts) == list(map(linker.link, texts))


@given(TEXTS)
def test_mentions_are_in_order_and_probable_and_never_overlap(linker, text):
    mentions = linker.link(text)
    edges = [edge for mention in mentions for edge in mention[:2]]
    assert edges == sorted(edges)
    assert all(text[start:end].strip() == text[start:end] != "" for start, end, *_ in mentions)
    assert all(linker.threshold <= mention.score <= 1 for mention in mentions)
