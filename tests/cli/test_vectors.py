import json

import pytest
from gensim.models import KeyedVectors

import wordknit as wk
from invented import documents
from processes import run_python


def as_json(neighbours):
    return [pytest.approx(near._asdict(), abs=1e-6) for near in neighbours]


def test_a_file_of_queries_gives_a_line_for_each(wordknit, trained, write):
    queries = write("queries.txt", "Ferry\n\nzebra\n port elwin \n")
    result = wordknit("similar", trained.path, "--file", queries, "--top", 2, "--json")
    assert list(map(json.loads, result.stdout.splitlines())) == [
        {"query": "Ferry", "similar": as_json(trained.similar("ferry", top=2))},
        {"query": "", "similar": None},
        {"query": "zebra", "similar": None},
        {"query": "port elwin", "similar": as_json(trained.similar("Port_Elwin", top=2))},
    ]
    assert "1 of the 3 queries" in result.stderr
    assert "zebra: no vector" in wordknit("similar", trained.path, "--file", queries).stdout
    table = write("queries.csv", "word,count\nzebra,2\n")
    assert wordknit("similar", trained.path, "--file", table).stdout == "zebra: no vector\n"
    assert "QUERY or --file" in wordknit("similar", trained.path, status=2).stderr


def test_a_shared_name_says_which_entity_was_taken(wordknit, write, tmp_path):
    names = {"Q1": "Mercury", "Q2": "Mercury", "Q3": "Venus", "Q4": "Mars"}
    triples = [("Q1", "r", "Q2"), ("Q2", "r", "Q3"), ("Q3", "r", "Q4"), ("Q3", "r", "Q1")]
    aliases = [("Q3", "planet"), ("Q4", "planet")]
    graph = wk.Graph([*triples, ("Q2", "s", "Q4")], names, aliases)
    project = wk.train(tmp_path / "out", graph=graph, entities={"epochs": 1}, threads=1)
    told = "2 entities are called 'Mercury'. This is about 'Q2'; for another, give its id: 'Q1'."
    shared, by_id = (wordknit("similar", project.path, query) for query in ("Mercury", "Q2"))
    assert (shared.stdout, shared.stderr.count(told), by_id.stderr) == (by_id.stdout, 1, "")
    for command, *arguments in (
        ("similar", "--file", write("queries.txt", "Mercury\nVenus\nMercury\n")),
        ("analogy", "Mercury", "Venus", "Mercury"),
    ):
        assert wordknit(command, project.path, *arguments).stderr.count(told) == 1
    assert "called 'planet'" in wordknit("complete", project.path, "planet", "r", "?").stderr


def test_analogy_takes_words_or_entities(wordknit, trained):
    for table, flags in ((trained.words, []), (trained.entities, ["--in", "entities"])):
        keys, names = table.vectors.keys[:3], table.vectors.names[:3]
        result = wordknit("analogy", trained.path, *map(str.upper, names), *flags, "--json")
        assert json.loads(result.stdout) == as_json(table.vectors.analogy(*keys))
    result = wordknit("analogy", trained.path, "ferry", "fery", "ferry", status=2)
    assert "Did you mean 'ferry'" in result.stderr


def test_context_needs_a_model_with_probabilities(wordknit, trained, write, tmp_path):
    assert "words.objective" in wordknit("context", trained.path, "ferry", status=2).stderr
    corpus, out = write("corpus.txt", "\n".join(documents(50))), tmp_path / "out"
    hierarchical = "--only", "words", "--set", "words.objective=hierarchical"
    wordknit("train", out, "--corpus", corpus, *hierarchical)
    result = wordknit("context", out, "ferry", "--top", 10_000, "--json")
    scores = [near["score"] for near in json.loads(result.stdout)]
    assert (sum(scores), scores) == (pytest.approx(1), sorted(scores, reverse=True))
    assert "Only CBOW" in wordknit("context", out, "ferry", "ferry", status=2).stderr


def test_evaluate_reports_what_it_skipped(wordknit, trained, write):
    a, b, c, d = trained.words.vectors.keys[:4]
    pairs = write("pairs.tsv", f"{a}\t{b}\t1\n{a}\t{c}\t2\n{a}\t{d}\t3\n{a}\tzebra\t4\n")
    result = json.loads(wordknit("evaluate", trained.path, "--pairs", pairs, "--json").stdout)
    assert result == trained.evaluate(pairs=pairs)
    assert result["skipped"] == 0.25
    answer = trained.analogy(a, b, c)[0].key
    analogies = write("questions.txt", f": known\n{a} {b} {c} {answer}\n: zoo\n{a} {b} {c} zebra\n")
    printed = wordknit("evaluate", trained.path, "--analogies", analogies).stdout
    assert "accuracy 1.000 on 1 of 2 analogies\nskipped  0.500" in printed
    assert "--pairs or --analogies" in wordknit("evaluate", trained.path, status=2).stderr


def test_update_and_binary_export(wordknit, project_copy, write, tmp_path):
    wordknit("train", project_copy, "--update", "--corpus", write("new.txt", "a kayak drifts"))
    wordknit("export", project_copy, "words", tmp_path / "out.bin", "--format", "word2vec-binary")
    assert "kayak" in KeyedVectors.load_word2vec_format(str(tmp_path / "out.bin"), binary=True)


def test_queries_map_the_table_and_need_no_compiler(trained):
    script = """
import sys, numpy, wordknit
project = wordknit.load(sys.argv[1])
project.similar("ferry"), project.analogy("ferry", "ferry", "ferry")
print(isinstance(project.words.vectors.matrix.base, numpy.memmap), "numba" in sys.modules)
"""
    assert run_python("-c", script, trained.path) == "True False\n"


def test_complete_marks_what_the_graph_knows(wordknit, trained):
    question = "complete", trained.path, "?", "lives in", "port elwin"
    listed = json.loads(wordknit(*question, "--top", 3, "--json").stdout)
    assert listed == [
        completion._asdict()
        for completion in trained.complete(None, "lives_in", "Port_Elwin", top=3)
    ]
    assert [completion["known"] for completion in listed] == [True, True, False]
    assert "Ansa  [known]" in wordknit(*question).stdout
    assert "At most one" in wordknit("complete", trained.path, "?", "b", "?", status=2).stderr


def test_triples_are_validated_on_and_evaluated(wordknit, world, write, tmp_path):
    valid = write("valid.csv", "subject,predicate,object\nEmrys,neighbour_of,Ansa\n")
    test = write("test.tsv", "Fenn\tneighbour_of\tBrin\nIvo\tlives_in\tPort_Elwin\n")
    train = "train", tmp_path / "out", "--graph", world.graph
    summary = json.loads(wordknit(*train, "--valid-triples", valid, "--json").stdout)
    assert summary["parts"]["entities"]["validation"]["source"] == "given"
    forgotten = wordknit(*train, "--forget", "valid-triples")
    assert "will be replaced (other valid-triples)" in forgotten.stderr
    evaluate = "evaluate", tmp_path / "out", "--triples", test, "--known", valid
    result = json.loads(wordknit(*evaluate, "--json").stdout)
    printed = wordknit(*evaluate).stdout
    assert f"{result['mrr']:.3f}" in printed.splitlines()[3]
    for line in ("1-1  neighbour of", "1  with an id that is not", "1  with the reversed pair"):
        assert line in printed
