"""What an export's linker keeps of what it learned."""

from dataclasses import replace

import pytest

import wordknit as wk
from linkers import linked_document, taught_linker
from wordknit.linking.redaction import learned_wordings, redacted
from wordknit.linking.saving import load_linker, pieces_of, save_linker
from wordknit.linking.training import update_linker
from wordknit.settings.linker import LinkerSettings

TRIPLES = [
    *((drug, "is_a", "medicine") for drug in ("aspirin", "morphine")),
    *((protein, "is_a", "polypeptide") for protein in ("renin", "actin", "keratin")),
    *(("planet", "near", other) for other in ("Venus", "Earth")),
    ("metal", "near", "zinc"),
]
GRAPH = wk.Graph(TRIPLES, {"planet": "Mercury", "metal": "Mercury"})


def documents(*texts):
    return [linked_document(text, aspirin=text.split()[0]) for text in texts]


def wordings(linker):
    return {text.lower() for text, _ in learned_wordings(redacted(linker))}


@pytest.mark.parametrize(
    ("texts", "kept"),
    [
        (["Bayer one", "bayer two", "BAYER three"], {"bayer"}),
        (["Bayer one", "Bayer two"], set()),
        (["Bayer one", "Bayer two"] * 3, set()),
        (["Bayer one", "Bayer two", "Bayers three"], set()),
        (["Bayer is here.", "Bayer is here.\n", "Bayer  is\nhere. "], set()),
        (["Bayer came. It went.", "bayer came. it went.", "BAYER CAME. IT WENT"], set()),
        (["Bayer came.", "Bayer came. Monday.", "Bayer came. Monday. Friday."], set()),
        (["Bayer came. Monday. Friday.", "Bayer came. Monday.", "Bayer came."], set()),
        (["Bayer came", "Bayer came\nand sat", "Bayer came\nand sat\nand left"], set()),
        (["Bayer came.", "Bayer sat. Bayer came.", "Bayer left. Bayer sat. Bayer came."], set()),
        (["Bayer . Monday.", "Bayer . Monday. Friday.", "Bayer . Monday. Friday. May."], set()),
        (["Bayer 来了。", "Bayer 来了。周一。", "Bayer 来了。周五。"], set()),
        (["Bayer", "bayer", "Bayer ."], set()),
        (["Bayer", "Bayer . One", "Bayer . Two", "Bayer . Three"], {"bayer"}),
        (["Bayer one. No rash.", "Bayer two. No rash.", "Bayer three. No rash."], {"bayer"}),
        (["Bayer one.", "Bayer one. More.", "Bayer two.", "Bayer three."], {"bayer"}),
    ],
)
def test_a_wording_needs_three_distinct_documents_in_one_run_or_several(texts, kept):
    linker = taught_linker(GRAPH, documents(texts[0]))
    for text in texts:
        linker = update_linker(linker, GRAPH, documents(text), None, LinkerSettings())
    assert wordings(linker) == wordings(taught_linker(GRAPH, documents(*texts))) == kept


def test_a_growing_note_is_one_document_across_saves_and_changes_of_the_graph(tmp_path):
    linker, note = taught_linker(GRAPH, []), ""
    for day in range(4):
        start, note = len(note), f"{note}Bayer was seen on day {day}. "
        links = [replace(linked_document(note), mentions=[(start, start + 5, "aspirin")])]
        graph = wk.Graph([*((f"drug {n}", "is_a", "medicine") for n in range(day)), *TRIPLES])
        (folder := tmp_path / str(day)).mkdir()  # as in a project: the last one is still mapped
        save_linker(linker := update_linker(linker, graph, links, None, LinkerSettings()), folder)
        linker = load_linker(folder, {"holds": pieces_of(linker), "settings": {"threshold": 0}})
    assert (len(learned_wordings(linker)), wordings(linker)) == (1, set())
    assert linker.alias_table.gold.contexts
    assert not redacted(linker).alias_table.gold.contexts


def test_many_mentions_in_one_document_are_not_enough():
    mentions = [(at, at + 5, "aspirin") for at in range(0, 54, 6)]
    document = replace(linked_document("Bayer bayer BAYER " * 3), mentions=mentions)
    assert wordings(taught_linker(GRAPH, [document])) == set()


def test_what_was_learned_of_the_graph_s_own_names_stays():
    links = [
        linked_document("Zyxel blocks renins and actin", aspirin="Zyxel"),
        linked_document("morphines, renin, actin, mercury", morphine="morphines", metal="mercury"),
    ]
    linker = taught_linker(GRAPH, links)
    linker = linker.with_common_words({"zyxel", "zinc"})
    linker = linker.with_corpus_words({"zyxel": [3] * 8, "zinc": [3] * 8})
    shared, text = redacted(linker), "Mercury, morphine, renin, keratin, Zyxel"
    assert [mention.entity for mention in linker.link(text)] == ["metal", "morphine", "aspirin"]
    assert shared.link(text) == linker.link(text)[:2]
    gold = shared.alias_table.gold
    assert linker.alias_table.gold.words.keys() - gold.words.keys() == {"zyxel"}
    assert "block" not in linker.alias_table.gold.words
    assert linker.alias_table.corpus_words
    assert not shared.alias_table.corpus_words
    assert {entry.text for entry in gold.alias_counts + gold.link_counts} <= {
        *shared.names,
        "mercury",
    }
    assert (shared.alias_table.common_words, gold.documents, gold.document_counts) == (
        {"zinc"},
        {},
        {},
    )


def test_without_a_count_of_documents_no_wording_goes_along():
    linker = taught_linker(GRAPH, documents("Bayer one", "Bayer two", "Bayer three"))
    known = linker.alias_table
    gold = replace(known.gold, documents={}, document_counts={})
    older = replace(linker, alias_table=replace(known, gold=gold))
    assert (wordings(linker), wordings(older)) == ({"bayer"}, set())
