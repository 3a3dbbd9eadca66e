"""One small graph, as Neo4j, KGX and others export it."""

import io
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk

NODES = {"1": ("Ansa", "Person"), "2": ("Gull", "Boat"), "3": ("Elwin", "Port")}
EDGES = [("1", "OWNS", "2"), ("2", "LIES_IN", "3")]
WHOLE = [("Ansa", "Person", "OWNS", "Gull", "Boat"), ("Gull", "Boat", "LIES_IN", "Elwin", "Port")]


def lines(records):
    return "\n".join(map(json.dumps, records))


def edge_list(header, row):
    rows = [header]
    for h, r, t in EDGES:
        (hn, ht), (tn, tt) = NODES[h], NODES[t]
        rows.append(row.format(h=h, r=r, t=t, hn=hn, ht=ht, tn=tn, tt=tt))
    return "\n".join(rows)


def node_list(header, row):
    return "\n".join([header, *(row.format(key, *told) for key, told in NODES.items())])


def apoc_node(key):
    name, label = NODES[key]
    return {
        "id": key,
        "labels": [label],
        "properties": {"title" if key == "2" else "name": name, "id": "x"},
    }


APOC_NODES = [{"type": "node"} | apoc_node(key) for key in NODES]
APOC_EDGES = [
    {"type": "relationship", "id": "1", "label": r, "properties": {"name": "x", "label": "y"}}
    | {"start": {"id": h, "labels": [NODES[h][1]]}, "end": apoc_node(t)}
    for h, r, t in EDGES
]
APOC_CSV = """\
"_id","_labels","id","name","title","type","_start","_end","_type","name"
"1",":Person","a","Ansa","skipper","b",,,,
"2",":Boat","","","Gull","",,,,
"3",":Port","","Elwin","","",,,,
,,,,,,"1","2","OWNS","deed"
,,,,,,"2","3","LIES_IN",""
"""
KGX_NODES = [{"id": key, "category": [kind], "name": name} for key, (name, kind) in NODES.items()]
KGX_EDGES = [{"id": "e", "subject": h, "predicate": r, "object": t} for h, r, t in EDGES]
KGX_EDGES[1]["relation"] = "RO:1"
PRIMEKG = edge_list(
    "relation,display_relation,x_index,x_id,x_type,x_name,x_source,y_index,y_id,y_type,y_name",
    "{r},shown,{h},7,{ht},{hn},list,{t},7,{tt},{tn}",
)
EXPORTS = {
    "APOC CSV": {"a.csv": APOC_CSV},
    "APOC CSV through pandas": {"a.csv": pd.read_csv(io.StringIO(APOC_CSV)).to_csv(index=False)},
    "APOC CSV with types": {
        "a.csv": "_id:id,_labels:label,id,name,title,n:long,_start:id,_end:id,_type:label,x"
        + APOC_CSV[APOC_CSV.index("\n") :]
    },
    "APOC JSON Lines": {"a.json": lines(APOC_NODES + APOC_EDGES)},
    "APOC array": {"a.json": json.dumps(APOC_NODES + APOC_EDGES, indent=1)},
    "APOC object": {"a.json": json.dumps({"nodes": APOC_NODES, "rels": APOC_EDGES})},
    "APOC by id": {
        "a.json": json.dumps(
            {"nodes": dict(enumerate(APOC_NODES)), "rels": dict(enumerate(APOC_EDGES))}, indent=1
        )
    },
    "neo4j-admin": {
        "e.csv": edge_list(":START_ID(Thing),since:int,:END_ID(Thing),:TYPE", "{h},1,{t},{r}"),
        "n.csv": node_list("thingId:ID(Thing),title:string,:LABEL", "{},{},{}"),
    },
    "neo4j-admin with bars": {
        "n.csv": node_list(":ID|name|:LABEL", "{}|{}|{}"),
        "e.csv": edge_list("to:END_ID|:TYPE|from:START_ID", "{t}|{r}|{h}"),
    },
    "KGX TSV": {
        "n.tsv": node_list("id\tcategory\tname\tprovided_by", "{0}\t{2}\t{1}\tus"),
        "e.tsv": edge_list(
            "id\tsubject\tpredicate\tobject\trelation\tnegated", "e\t{h}\t{r}\t{t}\t\t"
        )
        + "\ne\t3\tOWNS\t1\t\tTrue",
    },
    "KGX JSON Lines": {"n.jsonl": lines([*KGX_NODES, {"id": "4"}]), "e.jsonl": lines(KGX_EDGES)},
    "KGX JSON": {"a.json": json.dumps({"nodes": KGX_NODES, "edges": KGX_EDGES}, indent=2)},
    "PrimeKG": {"kg.csv": PRIMEKG},
    "names and types": {
        "a.csv": edge_list(
            "Source ID,Source Name,Source Type,Type,Target ID,Target Name,Target Type",
            "{h},{hn},{ht},{r},{t},{tn},{tt}",
        )
    },
    "labels and categories": {
        "a.tsv": "# a mapping set\n#  licence: none\n"
        + edge_list(
            "subject_id subject_label subject_category predicate_id "
            "object_id object_label object_category",
            "{h} {hn} {ht} {r} {t} {tn} {tt}",
        ).replace(" ", "\t")
    },
}


def whole(graph):
    def end(key):
        return graph.name(key), *graph.types[key]

    return [(*end(head), relation, *end(tail)) for head, relation, tail in graph.triples()]


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_triples_names_and_types(write, name, capsys):
    paths = [write(*file) for file in EXPORTS[name].items()]
    graph = wk.read_graph(paths)
    assert (list(graph.triples()), whole(graph), graph.aliases) == (EDGES, WHOLE, [])
    assert "Warning" not in capsys.readouterr().err
    [edges] = [path for path in paths if path.stem != "n"]
    assert wk.inspect(edges)["counts"]["triples"] == len(EDGES)


@pytest.mark.parametrize("name", [name for name, files in EXPORTS.items() if len(files) > 1])
def test_its_nodes_may_be_the_names_and_the_types(write, name):
    files = {path[0]: write(path, text) for path, text in EXPORTS[name].items()}
    assert whole(wk.read_graph(files["e"], names=files["n"], types=files["n"])) == WHOLE
    with pytest.raises(wk.WordknitError, match="give the edges as another graph="):
        wk.read_graph(files["n"])


def test_a_negated_edge_is_counted(write):
    assert wk.inspect(write("e.tsv", EXPORTS["KGX TSV"]["e.tsv"]))["skipped"] == {
        "negated edges": 1
    }


def test_a_frame_and_parquet_are_read_alike(tmp_path):
    (frame := pd.read_csv(io.StringIO(PRIMEKG))).to_parquet(path := tmp_path / "kg.parquet")
    assert whole(wk.read_graph(frame)) == whole(wk.read_graph(path)) == WHOLE


def test_nodes_bring_aliases_descriptions_and_several_types(write):
    kgx = "id,category,name,description,synonym\n1,A|B,Ansa,She sails.,Annie|Ann"
    admin = 'name:ID,:LABEL,synonyms:string[],description\n2,C;D,"Mew;Cob",It floats.'
    graph = wk.read_graph([write("e.csv", "1,r,2"), write("k.csv", kgx), write("n.csv", admin)])
    assert graph.types == {"1": ("A", "B"), "2": ("C", "D")}
    assert graph.descriptions == {"1": "She sails.", "2": "It floats."}
    assert graph.aliases == [("1", "Annie"), ("1", "Ann"), ("2", "Mew"), ("2", "Cob")]


def test_an_id_that_stands_for_nodes_of_two_types_keeps_them_apart(write):
    graph = wk.read_graph(write("kg.csv", PRIMEKG), columns={"head": "x_id", "tail": "y_id"})
    assert (whole(graph), graph.entities) == (WHOLE, ["Person:7", "Boat:7", "Port:7"])
    files = {
        "owns.csv": ":START_ID(Person),:END_ID(Boat)\n1,1\n2,1",
        "people.csv": "id:ID(Person),name\n1,Ansa\n2,Brin",
        "boats.csv": "id:ID(Boat),name\n1,Gull",
    }
    graph = wk.read_graph([write(*file) for file in files.items()])
    assert list(graph.triples()) == [("Person:1", "owns", "Boat:1"), ("2", "owns", "Boat:1")]
    assert list(map(graph.name, graph.entities)) == ["Ansa", "Gull", "Brin"]


def test_an_entity_of_two_types_stays_one(write):
    rows = "head,head_type,relation,tail,tail_type\nAnsa,Sailor,r,Gull,Boat\nAnsa,Cook,r,Tern,Boat"
    assert wk.read_graph(write("a.csv", rows)).types["Ansa"] == ("Cook", "Sailor")


def test_labels_that_many_ids_share_may_be_types(write):
    rows = (f"p{at},Person,owns,b{at},Boat\n" for at in range(3))
    path = write("a.csv", "source,source_label,type,target,target_label\n" + "".join(rows))
    with pytest.raises(wk.WordknitError, match='"head_type": "source_label"'):
        wk.read_graph(path)
    graph = wk.read_graph(path, columns={"head_type": "source_label", "tail_type": "target_label"})
    assert (graph.name("p0"), graph.types["p0"]) == ("p0", ("Person",))


def test_another_property_can_be_the_name(write):
    path = write("a.csv", APOC_CSV)
    assert wk.read_graph(path, columns={"name": "title"}).name("1") == "skipper"
    with pytest.raises(wk.WordknitError, match="nmae"):
        wk.read_graph(path, columns={"name": "nmae"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (APOC_CSV.replace('"OWNS"', ""), "line 5: the relation is missing from '_type'"),
        (":START_ID,:END_ID,:TYPE\n", "give those right after it"),
        (lines([*KGX_EDGES, {"subject": "1", "object": "2"}]), "line 3: cannot tell which column"),
        (lines([KGX_EDGES[0] | {"object": ["2"]}]), "line 1: expected a string"),
    ],
    ids=range(4),
)
def test_a_fault_is_named(write, text, message):
    with pytest.raises(wk.WordknitError, match=message):
        wk.read_graph(write("a.txt", text))


@given(
    st.lists(
        st.tuples(st.integers(-9, 10**9), st.integers(0, 9)), min_size=1, max_size=4, unique=True
    )
)
def test_whole_numbers_come_back_from_pandas_floats(write, pairs):
    frame = (
        pd.DataFrame(pairs, columns=["head", "tail"]).astype({"tail": float}).assign(relation="r")
    )
    names = frame.rename(columns={"tail": "id"}).assign(name="n")[["id", "name"]]
    for ending, save in [
        ("csv", pd.DataFrame.to_csv),
        ("json", lambda table: table.to_json(orient="records")),
    ]:
        graph = wk.read_graph(
            write(f"g.{ending}", save(frame)), names=write(f"n.{ending}", save(names))
        )
        assert list(graph.triples()) == [(str(head), "r", str(tail)) for head, tail in pairs]
        assert graph.name(str(pairs[0][1])) == "n"


@pytest.mark.parametrize(
    "rows",
    [
        [("a", "r", "5.0")]
        + [("a", "r", f"{at}.0") for at in range(6, 600)]
        + [("a", "r", "5.10")],
        [("1.1", "is_a", "1.0"), ("1.0", "is_a", "0.0")],
        [("a", "r", "5.0"), ("a", "r", "5"), ("007.0", "r", "b")],
    ],
)
def test_other_ids_stay_text(write, rows):
    text = "\n".join(map(",".join, [("head", "relation", "tail"), *rows]))
    assert list(wk.read_graph(write("g.csv", text)).triples()) == rows


def test_primekg_s_nodes_may_have_a_file_of_their_own(write):
    nodes = node_list("node_index,node_id,node_type,node_name", "{0},7,{2},{1}")
    edges = edge_list("relation,display_relation,x_index,y_index", "{r},shown,{h},{t}")
    assert whole(wk.read_graph([write("n.csv", nodes), write("e.csv", edges)])) == WHOLE


def test_neo4j_s_header_may_lie_before_the_files_of_its_rows(write):
    texts = [":ID,name,:LABEL\n", node_list("", "{},{},{}").strip()]
    texts += [":START_ID,:END_ID,:TYPE", "1,2,OWNS\n", "2,3,LIES_IN\n"]
    paths = [write(f"{at}.csv", text) for at, text in enumerate(texts)]
    assert whole(wk.read_graph(paths)) == WHOLE
    for wrong in ([paths[0], *paths[2:]], [paths[3], paths[2]]):
        with pytest.raises(wk.WordknitError, match="give those right after it"):
            wk.read_graph(wrong)


def test_the_one_unknown_column_between_source_and_target_is_the_relation(write):
    path = write("a.csv", edge_list("source,interaction,target", "{h},{r},{t}"))
    assert list(wk.read_graph(path).triples()) == EDGES
    with pytest.raises(wk.WordknitError, match="cannot tell which column"):
        wk.read_graph(write("b.csv", edge_list("drug,target,source", "{h},{t},PubMed")))


@pytest.mark.parametrize(
    ("header", "row", "name"),
    [
        ("source_id,relation,target_id,source", "{h},{r},{t},PubMed", "1"),
        ("source_id,source,relation,target_id,target", "{h},{hn},{r},{t},{tn}", "Ansa"),
    ],
)
def test_a_source_beside_its_id_may_be_a_citation_or_a_name(write, header, row, name):
    path = write("a.csv", edge_list(header, row))
    with pytest.raises(wk.WordknitError, match='"head": "source_id"'):
        wk.read_graph(path)
    graph = wk.read_graph(path, columns={"head": "source_id", "tail": "target_id"})
    assert (list(graph.triples()), graph.name("1")) == (EDGES, name)


@pytest.mark.parametrize("row", ["user{0},film{0},{2}.0", "{0},{1},{2}.0"])
def test_whole_weights_get_the_flags_for_weights(write, row):
    path = write("a.csv", "\n".join(row.format(at, at + 1, at % 2) for at in range(8)))
    with pytest.raises(wk.WordknitError, match='"head": "1", "tail": "2", "relation": "none"'):
        wk.read_graph(path)
    assert len(wk.read_graph(path, columns={"head": 1, "tail": 2, "relation": "none"})) == 8


def test_beside_another_file_the_suggested_columns_name_their_own(write):
    paths = [write("a.tsv", "x\tr\ty\nz\tr\ty\n"), write("b.csv", "a,b,0.5\n")]
    with pytest.raises(wk.WordknitError) as refusal:
        wk.read_graph(paths)
    advice = str(refusal.value).partition("For weights")[2].partition(". For tails")[0]
    columns = json.loads(advice.partition("columns=")[2])
    triples = [("x", "r", "y"), ("z", "r", "y"), ("a", "related_to", "b")]
    assert list(wk.read_graph(paths, columns=columns).triples()) == triples
