"""OWL as ROBOT and Protégé write it, against its OBO twin; and SKOS-XL."""

import random

import pytest
from pyoxigraph import RdfFormat, parse, serialize

import wordknit as wk

PREFIXES = """\
@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix oio: <http://www.geneontology.org/formats/oboInOwl#> .
@prefix obo: <http://purl.obolibrary.org/obo/> . @prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
"""
OWL = """
:boats.owl a owl:Ontology ; owl:versionIRI :v2 ; :licence :free ; owl:imports :other.owl .
rdfs:label a owl:AnnotationProperty . :editor a owl:AnnotationProperty ; rdfs:label "editor" .
:slim rdfs:subPropertyOf oio:SubsetProperty ; a owl:AnnotationProperty .
:part a owl:ObjectProperty, owl:TransitiveProperty ; rdfs:label "part of" ; rdfs:domain :T1 ;
    rdfs:subPropertyOf :overlaps ; owl:inverseOf :has ; owl:propertyChainAxiom ( :part :part ) .
:T1 a owl:Class ; rdfs:label "gear" ; rdfs:subClassOf owl:Thing ; owl:disjointWith :T2 .
:T2 a owl:Class ; rdfs:label "yawl" ; oio:hasExactSynonym "dandy" ; oio:hasBroadSynonym "boat" ;
    oio:hasOBONamespace "craft" ; obo:IAO_0000115 "It has two masts." ; oio:inSubset :slim .
:T3 a owl:Class ; rdfs:label "mast" ; :editor :ansa ; rdfs:seeAlso :page ; rdfs:comment "Tall." ;
    rdfs:subClassOf :T1, :T8,
        [ a owl:Restriction ; owl:onProperty :part ; owl:someValuesFrom :T2 ],
        [ a owl:Restriction ; owl:onProperty :part ; owl:allValuesFrom :T1 ],
        [ a owl:Restriction ; owl:onProperty [ owl:inverseOf :part ] ; owl:someValuesFrom :T4 ],
        [ a owl:Restriction ; owl:onProperty :part ;
            owl:someValuesFrom [ owl:unionOf (:T1 :T2) ] ] ;
    owl:equivalentClass [ owl:intersectionOf ( :T1 [ owl:onProperty :part ; owl:hasValue :T5 ] ) ] .
:T4 a owl:Class ; rdfs:label "stay" ; owl:deprecated false ;
    owl:equivalentClass [ a owl:Class ; owl:intersectionOf (
        :T1 [ a owl:Restriction ; owl:onProperty :part ; owl:someValuesFrom :T3 ] ) ] .
:T5 a owl:Class ; rdfs:label "oar" ; rdfs:subClassOf
    [ owl:onProperty :part ; owl:minQualifiedCardinality 1 ; owl:onClass :T2 ],
    [ owl:onProperty :part ; owl:qualifiedCardinality 0 ; owl:onClass :T3 ] .
:T8 a owl:Class ; rdfs:label "obsolete spar" ; rdfs:subClassOf :T1 ; owl:deprecated true .
:T9 a owl:Class ; rdfs:label "obsolete yard" ; rdfs:subClassOf oio:ObsoleteClass, :T1 .
[ a owl:Axiom ; owl:annotatedSource :T2 ; owl:annotatedProperty oio:hasExactSynonym ;
    owl:annotatedTarget "dandy" ; oio:hasDbXref "PMID:1" ] .
"""
OBO = """\
[Term]\nid: T1\nname: gear\ndisjoint_from: T2
[Term]\nid: T2\nname: yawl\nsynonym: "dandy" EXACT []\nnamespace: craft\ndef: "It has two masts." []
[Term]\nid: T3\nname: mast\ncomment: Tall.\nis_a: T1\nis_a: T8\nrelationship: part T2
intersection_of: T1\nintersection_of: part T5
[Term]\nid: T4\nname: stay\nintersection_of: T1\nintersection_of: part T3
[Term]\nid: T5\nname: oar\nrelationship: part T2 {minCardinality="1"}
[Term]\nid: T8\nname: obsolete spar\nis_a: T1\nis_obsolete: true
[Typedef]\nid: part\nname: part of\nis_a: overlaps
"""


def by_name(graph):
    def name(key):
        return graph.name(key).replace("subClassOf", "is a")

    triples = {tuple(map(name, triple)) for triple in graph.triples()}
    told = (dict(graph.aliases), graph.types, graph.descriptions)
    return triples, *({name(key): value for key, value in some.items()} for some in told)


@pytest.mark.parametrize("ending", ["ttl", "nt", "rdf"])
def test_owl_gives_the_graph_of_its_obo_twin_in_any_order(write, ending):
    statements = list(parse(PREFIXES + OWL, RdfFormat.TURTLE))
    random.Random(0).shuffle(statements)
    text = serialize(statements, format=RdfFormat.from_extension(ending))
    owl, obo = (by_name(wk.read_graph(write(*file))) for file in [("a.owl", text), ("a.obo", OBO)])
    assert owl == obo
    assert owl[0] == {
        *(("mast", "is a", "gear"), ("mast", "part of", "yawl"), ("oar", "part of", "yawl")),
        *(("stay", "is a", "gear"), ("stay", "part of", "mast")),
    }
    assert owl[1:3] == ({"yawl": "dandy"}, {"yawl": ("craft",)})


def test_individuals_keep_their_classes_and_facts(write):
    text = """:Gull a owl:NamedIndividual, :Yawl, [ owl:onProperty :in ; owl:hasValue :Elwin ] ;
        :owner :Ansa . :owner a owl:AnnotationProperty . :Yawl a owl:Class ; :owner :Brin ."""
    assert by_name(wk.read_graph(write("a.ttl", PREFIXES + text)))[0] == {
        *(("Gull", "type", "Yawl"), ("Gull", "in", "Elwin"), ("Gull", "owner", "Ansa"))
    }


def test_a_list_that_circles_ends(write):
    text = ":A rdfs:subClassOf [ owl:intersectionOf _:x ] . _:x rdf:first :B ; rdf:rest _:x ."
    assert by_name(wk.read_graph(write("a.ttl", PREFIXES + text)))[0] == {("A", "is a", "B")}


def test_skos_xl_labels_are_names_and_no_entities(write):
    text = """:l1 xl:literalForm "yawl"@en ; :status :approved . :c1 a skos:Concept .
        :c1 xl:prefLabel :l1, :l2 ; xl:altLabel [ xl:literalForm "dandy"@en ] ; skos:broader :c2 ;
            skos:definition :d1 . :d1 rdf:value "It has two masts."@en ; :source :book .
        :l2 a xl:Label ; xl:literalForm "小帆船"@zh ; xl:labelRelation :l1 .
        :c2 xl:prefLabel [ a xl:Label ; xl:literalForm "boat"@en ] .
        skos:broader a owl:AnnotationProperty . :c1 a owl:Class ."""
    graph = wk.read_graph(path := write("a.ttl", PREFIXES + text))
    assert by_name(graph) == (
        *({("yawl", "broader", "boat")}, {"yawl": "dandy"}),
        *({}, {"yawl": "It has two masts."}),
    )
    assert wk.read_graph(path, language="zh").name(graph.entities[0]) == "小帆船"


@pytest.mark.parametrize("quote", "'\"")
def test_an_xml_entity_takes_either_quotes(write, quote):
    text = """<?xml version='1.0' encoding='ISO-8859-1'?>
        <!DOCTYPE rdf:RDF [ <!ENTITY ex 'http://example.org/'>
            <!ENTITY rdf
                'http://www.w3.org/1999/02/22-rdf-syntax-ns#' > <!ENTITY in '&ex;in/'> ]>
        <rdf:RDF xmlns:rdf='&rdf;' xmlns:ex='&ex;'>
        <rdf:Description rdf:about='&ex;Ansa'><ex:near rdf:resource='&in;Elwin'/></rdf:Description>
        </rdf:RDF>""".replace("'", quote)
    [triple] = wk.read_graph(write("a.owl", text)).triples()
    assert triple == tuple(f"http://example.org/{end}" for end in ("Ansa", "near", "in/Elwin"))


def test_training_counts_aloud_what_inspect_shows_as_skipped(write, tmp_path, capsys):
    inputs = {
        "graph": write("a.ttl", PREFIXES + OWL),
        "corpus": write("a.csv", "id,text\n1,Our class put a label on the mast\n2,\n"),
        "aliases": write("b.csv", "id,alias\nhttp://example.org/T3,pole\nhttp://example.org/T1,\n"),
    }
    project = wk.train(tmp_path / "out", **inputs, only="linker", threads=1)
    printed = capsys.readouterr().err
    for path in inputs.values():
        counts = [f"{why} ({count})" for why, count in wk.inspect(path)["skipped"].items()]
        assert printed.count(f"{path}: skipped {', '.join(counts)}\n") == 1
    assert "obsolete terms (2)" in printed
    assert [mention.name for mention in project.link("Our class put a label on the mast")] == [
        "mast"
    ]


@pytest.mark.parametrize("kind", ["rdf:Property", "owl:FunctionalProperty"])
def test_a_property_is_no_entity_however_it_is_declared(write, kind):
    text = f':Gull :p :Ansa . :p a {kind} ; rdfs:label "owner" ; rdfs:seeAlso :page ; :by :Brin .'
    assert by_name(wk.read_graph(write("a.ttl", PREFIXES + text)))[0] == {("Gull", "owner", "Ansa")}


@pytest.mark.parametrize(("language", "name"), [("zh", "图书"), ("zh-hk", "圖書")])
def test_a_chinese_name_is_in_the_script_that_was_asked_for(write, language, name):
    text = ':a :p :b ; rdfs:label "Chheh"@zh-min-nan, "圖書"@zh-tw, "图书"@zh-hans .'
    graph = wk.read_graph(write("a.ttl", PREFIXES + text), language=language)
    assert (graph.name(graph.entities[0]), len(graph.aliases)) == (name, 2)
