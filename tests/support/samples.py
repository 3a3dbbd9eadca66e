"""A small file of each format that is no table."""

import json
from typing import NamedTuple

from pyoxigraph import RdfFormat, parse, serialize

RDFS, SKOS = "http://www.w3.org/2000/01/rdf-schema#", "http://www.w3.org/2004/02/skos/core#"
TURTLE = f"""\
@prefix : <http://example.org/> . @prefix rdfs: <{RDFS}> . @prefix skos: <{SKOS}> .
:q1 :lives_in :Port_Elwin ; :age 30 ; :owns [ :colour "red" ] ;
    rdfs:label "Ansa Berg"@en-GB, "安莎"@zh ; skos:prefLabel "Ansa"@en ; skos:altLabel "Annie" .
"""
RDF_XML = serialize(parse(TURTLE, RdfFormat.TURTLE), format=RdfFormat.RDF_XML).decode()
N_TRIPLES = serialize(parse(TURTLE, RdfFormat.TURTLE), format=RdfFormat.N_TRIPLES).decode()
OBO = """\
format-version: 1.2

[Term]
id: T:1
name: ferry ! a comment
synonym: "ferry \\"boat\\"!" EXACT []
synonym: "vessel" BROAD []
is_a: T:2 {source="x"} ! boat
relationship: part_of T:3
[Term]
id: T:2
name: boat

[Term]
id: T:9
is_a: T:2
is_obsolete: true

[Typedef]
id: part_of
name: part of
is_a: overlaps
"""


def _statement(value, rank="normal"):
    return {"mainsnak": {"datavalue": {"value": value}}, "rank": rank}


def _terms(**texts):
    return {tag: {"language": tag, "value": text} for tag, text in texts.items()}


_ITEMS = [
    {
        "id": "Q1",
        "labels": _terms(en="Ansa", zh="安莎"),
        "aliases": {"en": [{"language": "en", "value": "Annie"}]},
        "claims": {
            "P5": [
                _statement({"entity-type": "item", "numeric-id": 2}),
                _statement({"entity-type": "item", "id": "Q3"}, "deprecated"),
                _statement("a string"),
            ]
        },
    },
    {"id": "Q2", "labels": _terms(mul="Port Elwin"), "aliases": [], "claims": []},
    {"id": "P5", "type": "property", "labels": _terms(en="lives in")},
]
WIKIDATA = "[\n" + ",\n".join(map(json.dumps, _ITEMS)) + "\n]\n"


def wiki_of(*pages):
    """A page is a title, its markup and its namespace."""
    written = (
        f"<page><title>{title}</title><ns>{space}</ns><revision><text>{text}</text></revision></page>"
        for title, text, space in pages
    )
    opening = '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/">'
    return "\n".join([opening, *written, "</mediawiki>"])


WIKI = wiki_of(
    (
        "Ansa",
        "{{Person|friend=[[Brin]]}}'''Ansa''' left [[the_harbour|home]]"
        "&lt;ref&gt;a note&lt;/ref&gt; on two [[raft]]s."
        "[[File:Ansa.png|thumb|Her]][[Category:People]][[de:Ansa]]",
        0,
    ),
    ("The harbour", "#REDIRECT [[Elwin]]", 0),
    ("Elwin", "#redirect [[Port Elwin]]", 0),
    ("Talk:Ansa", "Is [[Brin]] real?", 1),
)


class Sample(NamedTuple):
    """A file of one format, and what it holds."""

    name: str
    text: str
    triples: list | None = None  # of names
    documents: list | None = None  # their texts
    examples: list | None = None  # each one's text, and then its labels
    beside: tuple = ()  # the name and text of each other file that it needs


_HOME = [("Ansa", "lives in", "Port Elwin")]

#: One for each format of the registry, under its name.
SAMPLES = {
    "OpenKE": Sample(
        "train2id.txt",
        "1\n0 1 0\n",
        _HOME,
        beside=(("entity2id.txt", "Ansa 0\nPort_Elwin 1\n"), ("relation2id.txt", "lives_in 0\n")),
    ),
    "Wikidata JSON": Sample("dump.json", WIKIDATA, _HOME),
    "MediaWiki XML": Sample(
        "wiki.xml",
        WIKI,
        [("Ansa", "links to", target) for target in ("Brin", "Port Elwin", "Raft")],
        ["Ansa left home on two rafts."],
    ),
    "RDF/XML": Sample("graph.rdf", RDF_XML, _HOME),
    "Turtle": Sample("graph.ttl", TURTLE, _HOME),
    "N-Quads": Sample("graph.nq", N_TRIPLES.replace(" .\n", " <urn:graph> .\n"), _HOME),
    "N-Triples": Sample("graph.nt", N_TRIPLES, _HOME),
    "OBO": Sample("graph.obo", OBO, [("ferry", "is a", "boat"), ("ferry", "part of", "T:3")]),
    "CoNLL-U": Sample(
        "a.conllu",
        "1 Ansa _ PROPN _ _ 2 _ _ _\n2 sang _ VERB _ _ 0 _ _ _\n".replace(" ", "\t"),
        None,
        ["Ansa sang"],
        [("Ansa sang", "PROPN", "VERB")],
    ),
    "CoNLL": Sample(
        "a.conll",
        "-DOCSTART- O\n\nAnsa B-P\nsang O\n",
        None,
        ["Ansa sang"],
        [("Ansa sang", "B-P", "O")],
    ),
    "PubTator": Sample(
        "a.txt",
        "7|t|Gout\n7|a|hurts\n7\t0\t4\tGout\tDisease\tD1\n",
        None,
        ["Gout hurts"],
        [("Gout hurts", "B-Disease", "O")],
    ),
    "SemEval-2010": Sample(
        "a.txt",
        '1\t"<e1>Ansa</e1> left <e2>Elwin</e2>"\nOrigin\nComment:\n',
        None,
        ["Ansa left Elwin"],
        [("Ansa left Elwin", "Origin")],
    ),
}
