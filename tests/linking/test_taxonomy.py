import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkers import taught_linker
from wordknit.errors import InputError, SettingsError, UnknownKeyError
from wordknit.graph import Graph, graph_of_rows
from wordknit.linking.descriptions import Descriptions
from wordknit.linking.hierarchy import check_hierarchy, find_hierarchy
from wordknit.linking.linker import graph_annotations
from wordknit.linking.saving import load_linker, minimal_manifest, save_linker
from wordknit.linking.taxonomy import Taxonomy
from wordknit.linking.type_filter import TypeFilter

RDFS = "http://www.w3.org/2000/01/rdf-schema#"
RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
SKOS = "http://www.w3.org/2004/02/skos/core#"


def below(graph, top, relations=None):
    rows = Taxonomy.build(graph, relations).covered(
        [], [graph.entities.index(top)], len(graph.entities)
    )
    return {graph.entities[row] for row in np.flatnonzero(rows)}


def kept(graph, *types):
    allowed = TypeFilter(taught_linker(graph, [])).allowed(types)
    return {graph.entities[row] for row in np.flatnonzero(allowed)}


@pytest.mark.parametrize(
    "relation",
    [
        *("is_a", "IsA", "is a kind of", "_hypernym", "broader", "P279", "has_parent", "child_of"),
        *(f"{RDFS}subClassOf", f"{SKOS}broader", "skos:broader", "/music/genre/parent_genre"),
        *("/r/IsA", "属于", "上位词", "类别", "category"),
    ],
)
def test_an_upward_relation_is_recognised(relation):
    graph = Graph([("pug", relation, "dog"), ("dog", relation, "pet"), ("pet", "eats", "food")])
    assert below(graph, "pet") == {"pet", "dog", "pug"}
    assert below(graph, "food") == {"food"}


@pytest.mark.parametrize(
    "relation", [f"{SKOS}narrower", "_hyponym", "has_subclass", "parent_of", "下位词"]
)
def test_a_downward_relation_is_recognised(relation):
    graph = Graph([("pet", relation, "dog"), ("dog", relation, "pug")])
    assert below(graph, "dog") == {"dog", "pug"}


def test_a_relation_is_recognised_by_its_name():
    graph = Graph([("dog", "r1", "pet"), ("cat", "r2", "pet")], {"r1": "subclass of"})
    assert below(graph, "pet") == {"pet", "dog"}


@pytest.mark.parametrize("relation", ["subclass", "parent"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_name_that_people_write_either_way_goes_by_the_shape(relation, step):
    graph = Graph((f"breed {number}", relation, "dog")[::step] for number in range(12))
    assert below(graph, "dog") == set(graph.entities)


@pytest.mark.parametrize(
    "triples",
    [
        [("Jakob", "parent", "Bob"), ("Bob", "spouse", "Sara")],
        [("Bob", "child", "Jakob"), ("Sara", "mother_of", "Jakob")],
        [("Jakob", "parent", "Bob"), ("Jakob", "parent", "Sara")],
        [("Columbia", "parent organization", "Sony"), ("Duluth", "part_of", "Minnesota")],
        [("a", "/common/topic/webpage./common/webpage/category", "b")],
    ],
)
def test_families_firms_and_parts_are_no_hierarchy(triples):
    assert not Taxonomy.build(Graph(triples))


def test_the_setting_takes_the_place_of_what_is_recognised():
    triples = [("toe", "r1", "foot"), ("leg", "includes", "foot"), ("leg", "is_a", "limb")]
    graph = Graph(triples, {"r1": "Part of"})
    named = ["part of", "^includes"]
    assert below(graph, "leg", named) == {"leg", "foot", "toe"}
    assert below(graph, "limb", named) == below(graph, "limb", []) == {"limb"}
    assert find_hierarchy(graph, named).setting(graph) == ["Part of", "^includes"]
    with pytest.raises(SettingsError, match=r"no relation of the graph\. Did you mean 'includes'"):
        check_hierarchy(["^inclodes"], graph)


def test_an_instance_is_below_its_class_but_not_below_the_class_of_that():
    triples = [("Dylan", "P31", "Q5"), ("Q5", "P279", "mammal"), ("Q5", "P31", "taxon")]
    graph = Graph(triples, {"Q5": "human"})
    assert kept(graph, "mammal") == {"mammal", "Q5", "Dylan"}
    assert kept(graph, "taxon") == {"taxon", "Q5"}
    assert kept(graph, "Human") == {"Q5", "Dylan"}
    assert taught_linker(graph, []).link("Dylan")[0].types == ("Q5",)


def test_the_classes_of_rdf_itself_are_no_types():
    triples = [("Rex", RDF_TYPE, kind) for kind in ("ex:Dog", f"{SKOS}Concept", f"{RDFS}Resource")]
    assert Taxonomy.build(Graph(triples)).types == ["ex:Dog"]


@given(st.data())
def test_what_a_type_stands_for_is_what_a_plain_search_finds(data):
    keys = st.sampled_from([f"e{number}" for number in range(8)])
    relations = st.sampled_from(["is_a", "narrower", "instance_of", "near"])
    triples = data.draw(st.lists(st.tuples(keys, relations, keys), min_size=1, max_size=14))
    typed = data.draw(st.lists(st.tuples(keys, keys | st.sampled_from(["A", "B"])), max_size=5))
    graph = Graph(triples, types=typed)
    typed = [pair for pair in typed if pair[0] in graph.entities]
    typed += [(head, tail) for head, relation, tail in triples if relation == "instance_of"]
    edges = [(head, tail) for head, relation, tail in triples if relation == "is_a"]
    edges += [(tail, head) for head, relation, tail in triples if relation == "narrower"]
    known = st.sampled_from(sorted({*graph.entities, *(label for _, label in typed)}))
    classes = set(asked := data.draw(st.lists(known, min_size=1, max_size=2)))
    for _ in edges:
        classes |= {child for child, parent in edges if parent in classes}
    members = {entity for entity, label in typed if label in classes}
    assert kept(graph, *asked) == members | classes.intersection(graph.entities)
    types_of = Taxonomy.build(graph).types_of
    for row, entity in enumerate(graph.entities):
        assert types_of(row) == tuple(sorted({label for key, label in typed if key == entity}))


def test_a_cycle_through_200_000_entities_is_searched_without_recursion():
    heads = np.arange(size := 200_000, dtype=np.int32)
    rows = np.stack([heads, 0 * heads, (heads + 1) % size], axis=1)
    graph = graph_of_rows(list(map(str, range(size))), ["is_a"], rows, {}, [])
    assert Taxonomy.build(graph).covered([], [7], size).all()


MESH = Graph(
    [("D2", "broader", "D1"), ("D3", "broader", "D2"), ("C1", "treats", "D3"), ("D4", "x", "C1")],
    {"D1": "Disease", "D2": "Kidney Diseases", "D3": "Nephritis", "C1": "Lithium", "D4": "Gout"},
    [("D2", "nephropathy")],
    [("D3", "Disease"), ("D4", "Disease"), ("C1", "small_molecule"), ("C1", "Drug")],
    {"C1": "A light metal, 锂.", "D1": "Any illness."},
)


def test_a_type_comes_before_an_entity_of_that_name_and_that_before_an_alias():
    assert kept(MESH, "disease") == {"D3", "D4"}
    assert kept(MESH, "D1") == {"D1", "D2", "D3"}
    assert kept(MESH, "kidney diseases") == kept(MESH, "Nephropathy") == {"D2", "D3"}
    assert kept(MESH, "Small molecule", "Gout") == {"C1", "D4"}


def test_an_unknown_type_is_refused_with_the_nearest_and_the_known_ones():
    with pytest.raises(
        UnknownKeyError, match=r"mean 'Kidney Diseases'\?\nThe types are: 'Disease'"
    ):
        kept(MESH, "Drug", "kidny diseases")
    with pytest.raises(UnknownKeyError, match="train with types="):
        kept(Graph([("a", "r", "b")]), "Drug")
    with pytest.raises(InputError, match="A type is a string"):
        kept(MESH, 5)


def test_a_saved_linker_keeps_the_types_and_descriptions(tmp_path):
    save_linker(linker := taught_linker(MESH, []), tmp_path)
    loaded = load_linker(tmp_path, minimal_manifest(linker))
    assert graph_annotations(loaded) == (MESH.types, MESH.descriptions)
    assert loaded.descriptions.of(loaded.rows["D2"]) == Descriptions().of(3) == ""
    types = [mention.types for mention in loaded.link("Lithium for nephropathy (NP). NP, gout")]
    assert types == [("Drug", "small_molecule"), (), (), (), ("Disease",)]
