"""RDF, OBO, Wikidata and OpenKE."""

import bz2
import json

import pytest
from pyoxigraph import RdfFormat, parse, serialize

import wordknit as wk
from samples import OBO, TURTLE, WIKI, WIKIDATA


def in_names(graph):
    return [tuple(map(graph.name, triple)) for triple in graph.triples()]


@pytest.mark.parametrize("ending", ["nt", "nq", "ttl", "rdf"])
@pytest.mark.parametrize("name", ["g.{}", "g.{}.bz2"])
def test_rdf_gives_triples_names_and_aliases_in_every_syntax(write, ending, name):
    text = serialize(parse(TURTLE, RdfFormat.TURTLE), format=RdfFormat.from_extension(ending))
    path = write(name.format(ending), bz2.compress(text) if "bz2" in name else text)
    graph = wk.read_graph(path)
    assert in_names(graph) == [("Ansa", "lives in", "Port Elwin")]
    assert sorted(graph.aliases) == [
        ("http://example.org/q1", alias) for alias in ("Annie", "Ansa Berg")
    ]
    assert in_names(wk.read_graph(path, language="zh"))[0][0] == "安莎"


def test_a_language_that_the_file_lacks_is_told_those_it_has(write, capsys):
    wk.read_graph(write("g.ttl", TURTLE), language="fi")
    assert "among those it has: en-gb, zh, en" in capsys.readouterr().err


def test_no_language_means_english_and_a_list_of_them_is_refused(write):
    path = write("g.ttl", TURTLE)
    assert in_names(wk.read_graph(path, language=None)) == [("Ansa", "lives in", "Port Elwin")]
    with pytest.raises(wk.WordknitError, match="language must be a code"):
        wk.read_graph(path, language=["en", "zh"])


def test_labels_may_have_a_file_of_their_own_and_the_users_names_come_first(write):
    edges = write("edges.nt", "<a:1> <a:near> <a:2> .\n")
    labels = write("labels.nt", '<a:1> <a:/label> "One" .\n<a:2> <a:/label> "Two" .\n')
    graph = wk.read_graph([edges, labels], names={"a:2": "Deux"})
    assert list(map(graph.name, graph.entities)) == ["One", "Deux"]


def test_obo_leaves_out_obsolete_terms_and_broader_synonyms(write):
    graph = wk.read_graph(write("g.obo", OBO))
    assert in_names(graph) == [("ferry", "is a", "boat"), ("ferry", "part of", "T:3")]
    assert list(graph.aliases) == [("T:1", 'ferry "boat"!')]


def test_wikidata_keeps_the_valid_statements_between_items(write):
    graph = wk.read_graph(path := write("dump.json", WIKIDATA))
    assert (list(graph.triples()), list(graph.aliases)) == ([("Q1", "P5", "Q2")], [("Q1", "Annie")])
    assert in_names(graph) == [("Ansa", "lives in", "Port Elwin")]
    assert in_names(wk.read_graph(path, language="zh")) == [("安莎", "P5", "Port Elwin")]


@pytest.mark.parametrize(
    ("ending", "text"), {"ttl": TURTLE, "obo": OBO, "json": WIKIDATA, "xml": WIKI}.items(), ids=len
)
def test_a_format_shows_by_its_opening_and_is_never_read_as_a_table(write, ending, text):
    path, named = write("download.txt", text), write(f"g.{ending}", text)
    assert in_names(wk.read_graph(path)) == in_names(wk.read_graph(named))
    with pytest.raises(wk.WordknitError, match=r"It goes with \w+="):
        wk.read_examples(path)


def test_openke_puts_the_relation_last(write):
    write("kg/entity2id.txt", "2\nPort Elwin\t1\nAnsa\t0\n")
    write("kg/relation2id.txt", "2\nlives_in\t0\nhome_of\t1\n")
    folder, test = (
        write("kg/train2id.txt", "1\n0 1 0\n").parent,
        write("kg/test2id.txt", "1\n1 0 1"),
    )
    assert list(wk.read_graph(folder).triples()) == [("Ansa", "lives_in", "Port Elwin")]
    assert list(wk.read_graph(test).triples()) == [("Port Elwin", "home_of", "Ansa")]
    with pytest.raises(wk.WordknitError, match=r"valid2id\.txt, line 2"):
        wk.read_graph(write("kg/valid2id.txt", "1\n0 5 0"))


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("g.ttl", TURTLE + ":a :b\n:c :d .", 5),
        ("g.obo", OBO.replace("part_of T:3", "T:3"), 9),
        ("g.json", WIKIDATA[:-40], 4),
        ("g.xml", WIKI[:-40], 5),
    ],
    ids=["ttl", "obo", "json", "xml"],
)
def test_a_fault_is_named_by_its_line(write, name, text, line):
    with pytest.raises(wk.WordknitError, match=f"{name}, line {line}: "):
        wk.read_graph(write(name, text))


def test_wikidata_keeps_the_names_in_every_variant_of_the_language(write):
    def terms(**texts):
        return {tag.replace("_", "-"): {"value": text} for tag, text in texts.items()}

    labels = terms(zh_tw="腳踏車", zh="自行車", zh_hant="自行車", en="bicycle")
    aliases = {tag: [term] for tag, term in terms(zh_hans="单车").items()}
    claims = {"P1": [{"mainsnak": {"datavalue": {"value": {"entity-type": "item", "id": "Q2"}}}}]}
    item = {"id": "Q1", "labels": labels, "aliases": aliases, "claims": claims}
    graph = wk.read_graph(write("dump.json", json.dumps(item)), language="zh")
    assert (graph.name("Q1"), graph.aliases) == ("自行車", [("Q1", "腳踏車"), ("Q1", "单车")])
