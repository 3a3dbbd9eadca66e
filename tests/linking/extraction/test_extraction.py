"""A graph from text alone."""

import csv
import json
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from commands import run_command
from invented import HOMES, SENTENCE
from wordknit.formats.graphs.extracted import Edge, Extracted, as_cell, write_extracted
from wordknit.linking.extraction.cooccurrence import log_likelihood_ratio
from wordknit.linking.extraction.ner import capitalised_names, count_words
from wordknit.linking.extraction.variants import merge_variants

BIRTHS = {"Ansa Brin": "Port Elwin", "Corvo Dela": "Upper Tarn", "Emrys Fenn": "Marl Cross"}


def story(sentences=300):
    chance = random.Random(0)
    for person in chance.choices(list(BIRTHS), k=sentences):
        yield chance.choice(
            [
                f"{person} was born in {BIRTHS[person]}.",
                f"In {BIRTHS[person]}, where all the old people know {person.split()[1]} well.",
                f"The news of {person} reached {chance.choice(['Oxley', 'Quill'])}.",
            ]
        )


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_edges_are_significant_labelled_counted_and_shown(write, tmp_path):
    lines = list(story())
    corpus, out = write("story.txt", "\n".join(lines)), tmp_path / "graph.tsv"
    report = json.loads(run_command("extract", "--corpus", corpus, out, "--json"))
    assert sorted(rows_of(out), key=lambda row: row["head"]) == [
        {
            **{"head": person, "relation": "born_in", "tail": town},
            "count": str(sum(town in line for line in lines)),
            "example": f"{person} was born in {town}.",
        }
        for person, town in BIRTHS.items()
    ]
    project = wk.train(tmp_path / "out", graph=out, aliases=report["aliases"], only="linker")
    assert [mention.entity for mention in project.link("Brin left Port Elwin")] == [
        "Ansa Brin",
        "Port Elwin",
    ]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("The Bank of England is a bank. We like England.", ["Bank of England", "England"]),
        ("We saw France and Spain, then Spain, then France.", ["France", "Spain"]),
        ("To Trinidad and Tobago, in Trinidad and Tobago.", ["Trinidad and Tobago"]),
        ("However, Dr. Ansa Brin's dog met J. R. Fenn on Monday.", ["Ansa Brin", "J. R. Fenn"]),
        ("Rain fell on the U.S. and rain fell on Marl-Cross.", ["U.S.", "Marl-Cross"]),
        (
            "Of The People's Republic, its people and Marl's Ansa.",
            ["People's Republic", "Marl", "Ansa"],
        ),
        ("a Tarnish goat from Tarn. " * 20, ["Tarn"]),
    ],
)
def test_capitalised_names(text, names):
    assert list(capitalised_names([text], count_words([text]))) == names


def test_headings_and_shouted_words_are_no_names():
    text = "AIMS AND METHODS: Ask patients in St Ives. All PATIENTS with AIDS know aids, says NATO."
    assert list(capitalised_names([text], count_words([text]))) == ["St Ives", "AIDS", "NATO"]


def test_variants_are_merged_and_other_names_are_not():
    counts = count_words(["a new World Health Organization (WHO), a New one, a union shop (US)"])
    found = Counter(
        {"Charles Darwin": 4, "Darwin": 9, "New York": 9, "York": 3, "New-York": 1, "US": 30}
        | {"U.S.": 2, "WHO": 5, "Grammy Award": 3, "Grammy Awards": 2, "Mary": 2, "Mars": 2}
        | {"Rare": 1, "United States": 9, "United State": 1, "Paris": 90, "Matthew Paris": 2}
    )
    assert merge_variants(found, counts, 2) == {
        "United States": ["United State"],
        **{"Charles Darwin": ["Darwin"], "New York": ["New-York"], "US": ["U.S."]},
        **{"World Health Organization": ["WHO"], "Grammy Award": ["Grammy Awards"]},
        **{name: [] for name in ("York", "Mary", "Mars", "Paris", "Matthew Paris")},
    }


@given(st.lists(st.integers(1, 500), min_size=4, max_size=4))
def test_association_is_the_g_test(cells):
    from scipy.stats import chi2_contingency

    both, first_only, second_only, neither = cells
    table = [[both, first_only], [second_only, neither]]
    expected = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    counts = (np.array([count]) for count in (both, both + first_only, both + second_only))
    sign = 1 if both * neither >= first_only * second_only else -1
    assert log_likelihood_ratio(*counts, sum(cells))[0] == pytest.approx(sign * expected, abs=1e-8)


def test_chinese_names_come_from_their_tags(write, tmp_path):
    lines = ["天坛公园位于北京。", "西湖位于杭州。", "鲁迅写了《狂人日记》。"] * 5
    graph = wk.extract(write("zh.txt", "\n".join(lines)), tmp_path / "graph.csv")
    assert {("天坛公园", "位于", "北京"), ("鲁迅", "related_to", "狂人日记")} <= set(
        graph.triples()
    )


def test_text_without_capitals_falls_back_on_phrases(write, tmp_path):
    lines = [f"{person} was born in {town}.".lower() for person, town in BIRTHS.items()] * 9
    graph = wk.extract(write("lower.txt", "\n".join(lines)), tmp_path / "graph.tsv")
    assert set(graph.triples()) == {(a.lower(), "born_in", b.lower()) for a, b in BIRTHS.items()}


def test_a_list_of_names_without_triples_is_told_how_to_become_a_graph(write, tmp_path):
    names = write("names.txt", "ferry\ntide\nwheat\nmill\ngoat\n")
    corpus = write("c.txt", "The Ferry needs the tide.\nA mill needs wheat.\nA goat.\n" * 3)
    for given_as in ({"graph": names}, {"names": names}):
        with pytest.raises(wk.WordknitError, match=r"wk\.extract\(.*corpus=PATH, names=FILE"):
            wk.train(tmp_path / "out", corpus=corpus, **given_as)
    graph = wk.extract(corpus, tmp_path / "graph.tsv", names=names)
    assert set(graph.triples()) == {("ferry", "needs", "tide"), ("mill", "needs", "wheat")}


def test_a_given_name_that_loses_its_opening_is_told_of(write, tmp_path, capsys):
    corpus = write("c.txt", "@ansa knows @brin.\nNobody came.\n" * 3)
    graph = wk.extract(corpus, tmp_path / "graph.tsv", names=write("names.txt", "@ansa\n@brin\n"))
    assert set(graph.entities) == {"ansa", "brin"}
    assert "'@ansa' is written as 'ansa'" in capsys.readouterr().err


def test_a_model_finds_the_names(world, write, tmp_path):
    """A network rigged so that two words, and no others, are names."""
    import torch
    from transformers import AutoTokenizer, BertForTokenClassification

    labels = {0: "O", 1: "B-MISC"}
    network = BertForTokenClassification.from_pretrained(
        world.base, id2label=labels, num_hidden_layers=0
    )
    tokenizer, embeddings = AutoTokenizer.from_pretrained(world.base), network.bert.embeddings
    with torch.no_grad():
        for weight in network.parameters():
            weight.zero_()
        embeddings.LayerNorm.weight[:] = network.classifier.bias[0] = 1
        embeddings.word_embeddings.weight[tokenizer.convert_tokens_to_ids(["goat", "wool"]), 0] = 1
        network.classifier.weight[1, 0] = 2
    network.save_pretrained(tmp_path / "ner")
    tokenizer.save_pretrained(tmp_path / "ner")
    corpus = write("c.txt", "the mill and " * 50 + "Ansa. The goat and the wool.")
    graph = wk.extract(corpus, tmp_path / "graph.tsv", model=tmp_path / "ner")
    assert list(graph.triples()) == [("goat", "related_to", "wool")]
    with pytest.raises(wk.WordknitError, match="no labels for named entities"):
        wk.extract(corpus, tmp_path / "graph.tsv", model=world.base)


def test_other_files_are_left_alone_and_an_empty_graph_is_explained(write, tmp_path):
    corpus, other = write("c.txt", "No names here, I think."), write("mine.tsv", "a\tb\tc\n")
    with pytest.raises(wk.WordknitError, match="left alone"):
        wk.extract(corpus, other)
    with pytest.raises(wk.WordknitError, match="No two names"):
        wk.extract(corpus, tmp_path / "graph.tsv")
    assert {path.name for path in tmp_path.iterdir()} == {"c.txt", "mine.tsv"}


CELLS = st.text("ab\"'\t\n,;|#=+-@ 茶", min_size=1).filter(as_cell)


@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1), st.sampled_from(["tsv", "csv.gz"]))
def test_what_is_written_reads_back_and_is_no_formula(tmp_path, rows, ending):
    edges = [Edge(head, "r", tail, 2, example) for head, tail, example in rows]
    write_extracted(Extracted(edges, []), path := tmp_path / f"graph.{ending}")
    triples = set(wk.read_graph(path).triples())
    assert triples == {(as_cell(head), "r", as_cell(tail)) for head, tail, _ in rows}
    assert not any(cell[0] in "=+-@" for triple in triples for cell in triple)


def test_a_corpus_alone_trains_all_four_parts_and_edits_to_its_graph_are_kept(
    world, write, tmp_path, capsys
):
    arguments = world.arguments(graph=None)
    project = wk.train(tmp_path / "out", **arguments)
    assert project.parts == ["words", "entities", "linker", "encoder"]
    assert "extracted from the corpus" in capsys.readouterr().err
    assert [mention.entity for mention in project.encode(SENTENCE).mentions] == [
        "Ansa",
        "Port Elwin",
    ]
    path = project.path / "extracted/graph.tsv"
    assert {(row["head"], row["relation"]) for row in rows_of(path)} == {
        (person, "lives_in") for person in HOMES
    }
    wk.train(project.path, **arguments)
    assert capsys.readouterr().err.count("up to date") == 4

    path.write_text(path.read_text() + "Ansa\tsteers\tferry\n")
    other = write("other.txt", "\n".join(story(30)))
    project = wk.train(project.path, **arguments | {"corpus": other, "only": "linker"})
    assert project.link("a ferry")[0].entity == "ferry"


def test_a_corpus_alone_never_replaces_the_user_s_graph_or_needs_a_base_model(
    world, project_copy, tmp_path, capsys, monkeypatch
):
    wk.train(project_copy, **world.arguments(graph=None))
    assert not (project_copy / "extracted").exists()
    monkeypatch.setattr("wordknit.settings.bases.ENGLISH_BASE", str(tmp_path / "unreachable"))
    project = wk.train(tmp_path / "out", **world.arguments(graph=None, encoder={}))
    assert project.parts == ["words", "entities", "linker"]
    assert "the encoder is skipped" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "towns"),
    [
        ("{} walked to {} by the mill.", ["Port Elwin", "Marl"]),
        ("{}去了{}的茶。", ["青岚镇", "岚茶镇"]),
    ],
)
def test_twenty_lines_and_ten_triples_are_enough(world, write, tmp_path, line, towns):
    triples = [(f"Ansa{number}", "lives_in", towns[number % 2]) for number in range(10)]
    lines = [line.format(person, town) for person, _, town in triples] * 2
    files = {
        "corpus": write("c.txt", "\n".join(lines)),
        "graph": write("g.tsv", "\n".join(map("\t".join, triples))),
    }
    project = wk.train(tmp_path / "out", **world.arguments(**files))
    for text, (person, _, town) in zip(lines, triples, strict=False):
        found = [
            (text[mention.start : mention.end], mention.entity)
            for mention in project.encode(text).mentions
        ]
        assert found == [(person, person), (town, town)]


def test_extract_leaves_a_user_s_aliases_alone_and_removes_its_own_stale_ones(write, tmp_path):
    corpus, mine = write("c.txt", "We saw Ansa meet Corvo.\n" * 3), write("a.aliases.tsv", "mine")
    with pytest.raises(wk.WordknitError, match=r"a\.aliases\.tsv exists"):
        wk.extract(corpus, tmp_path / "a.tsv")
    assert mine.read_text() == "mine"
    wk.extract(write("d.txt", "We saw Ansa Brin meet Corvo, or Brin.\n" * 3), tmp_path / "b.tsv")
    assert (tmp_path / "b.aliases.tsv").exists()
    wk.extract(corpus, tmp_path / "b.tsv")
    assert not (tmp_path / "b.aliases.tsv").exists()
