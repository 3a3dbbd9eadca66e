import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordknit.errors import ProjectError
from wordknit.linking.candidates.aliases import Alias
from wordknit.linking.lookup.index import Lookup
from wordknit.linking.lookup.retrieval import cluster

ENTITIES = [
    ["Liver failure", "Hepatic failure"],
    ["Heart failure", "Failure, Cardiac"],
    ["Diabetes mellitus type 1"],
    ["Diabetes mellitus type 2"],
    ["Thrombocytopenia", "Low platelet count"],
    ["Ménière's disease"],
    ["肝功能衰竭"],
    ["心脏病"],
    ["Сахарный диабет"],
    ["โรคเบาหวาน"],
    ["C++"],
    ["C#"],
    ["Cobalt", "Co"],
    ["Carbon monoxide", "CO"],
]


def aliases_of(entities):
    return [
        Alias(text, entity, 0.2 if place else 1)
        for entity, texts in enumerate(entities)
        for place, text in enumerate(texts)
    ]


def invented_words(count, generator):
    letters = "aeioubcdfghklmnprstv"
    return ["".join(generator.choices(letters, k=generator.randint(6, 8))) for _ in range(count)]


def firsts(lookup, terms, **options):
    return [hits[0].entity if hits else None for hits in lookup.search(terms, 1, **options)]


def saved(lookup, folder):
    folder.mkdir()
    lookup.save(folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


ALIASES = aliases_of(ENTITIES)


@pytest.fixture(scope="module", params=["trained", "untrained"])
def lookup(request):
    return Lookup.train(ALIASES, 0, 1) if request.param == "trained" else Lookup.untrained(ALIASES)


@pytest.fixture(scope="module")
def large():
    """Several times the aliases that a search compares."""
    names = invented_words(20_000, random.Random(0))
    return Lookup.untrained(aliases_of([name] for name in names)), names


def test_each_alias_lies_in_its_nearest_cell_on_any_number_of_threads(large):
    texts = large[0].texts
    codes, scales, cells = cluster(texts, threads=3)
    nearness = texts.codes @ (codes * scales[:, None]).astype(float).T
    np.testing.assert_allclose(nearness[np.arange(len(cells)), cells], nearness.max(axis=1), 1e-5)
    np.testing.assert_array_equal(cells, cluster(texts, threads=1)[2])


@pytest.mark.parametrize(
    ("term", "alias"),
    [
        ("livr failure", "Liver failure"),
        ("failure of the liver", "Liver failure"),
        ("cardiac failure", "Failure, Cardiac"),
        ("type 2 diabetes", "Diabetes mellitus type 2"),
        ("type 1 diabetes", "Diabetes mellitus type 1"),
        ("low platelets", "Low platelet count"),
        ("thrombocytopaenia", "Thrombocytopenia"),
        ("MENIERE DISEASE", "Ménière's disease"),
        ("肝衰竭", "肝功能衰竭"),
        ("心臟病", "心脏病"),
        ("сахарного диабета", "Сахарный диабет"),
        ("เบาหวาน", "โรคเบาหวาน"),
        ("ｃ＋＋", "C++"),
        ("c#", "C#"),
        ("Co", "Co"),
        ("CO", "CO"),
    ],
)
def test_a_term_finds_the_alias_that_it_means(lookup, term, alias):
    [[hit]] = lookup.search([term], 1)
    assert ALIASES[hit.alias][:2] == (alias, hit.entity)


@pytest.mark.parametrize(
    "term",
    ["", " ", "?!", "xqzzv", "the weather is nice", "\ud800\0", "天气很好", "z" * 10**6],
    ids=len,
)
def test_a_term_that_matches_nothing_has_no_hits(lookup, term):
    assert lookup.search([term], 5) == [[]]


def test_scores_fall_as_a_term_gets_further_from_a_name_or_more_ambiguous(lookup):
    terms = ["Liver failure", "livr failure", "diabetes mellitus"]
    exact, typo, ambiguous = (hits[0].score for hits in lookup.search(terms, 1))
    assert exact > typo > ambiguous
    assert exact > 0.9
    assert ambiguous < 0.55


@given(
    st.lists(st.text("ab c,+1é肝", max_size=90), max_size=30),
    st.text(max_size=9),
    st.integers(1, 40),
)
def test_hits_are_distinct_and_ordered_with_exact_matches_first(names, other, top):
    aliases = [Alias(name, at // 2, 10.0 ** (at % 5), at % 3) for at, name in enumerate(names)]
    terms = [*names, other]
    for term, hits in zip(terms, Lookup.train(aliases, 0, 1).search(terms, top), strict=True):
        scores = [hit.score for hit in hits]
        assert scores == sorted(scores, reverse=True)
        assert sum(scores) <= 1.001
        assert len({hit.entity for hit in hits}) == len(hits) <= top
        assert all(aliases[hit.alias].entity == hit.entity for hit in hits)
        if term in names and any(map(str.isalnum, term)):
            exact = {alias.entity for alias in aliases if alias.text.split() == term.split()}
            assert sum(hit.entity in exact for hit in hits[: len(exact)]) == min(len(exact), top)


def test_namesakes_are_ranked_by_prior_and_then_by_gold_mentions():
    aliases = [Alias("John Smith", entity, 30 if entity == 70 else 1) for entity in range(100)]
    lookup = Lookup.untrained(aliases)
    assert firsts(lookup, ["John Smith"]) == [70]
    assert len(lookup.search(["John Smith"], 60)[0]) == 60
    assert firsts(lookup.indexing([*aliases, Alias("John Smith", 5, 0, 20)]), ["John Smith"]) == [5]


def test_a_large_index_finds_every_name_and_most_typos(large):
    lookup, names = large
    entities = np.arange(0, len(names), 20)
    assert firsts(lookup, names[::20], effort=0.1) == entities.tolist()
    typos = [name[:3] + name[4:] for name in names[::20]]
    assert np.mean(firsts(lookup, typos) == entities) > 0.85


def test_a_rare_type_finds_its_entities_in_whichever_cell_they_lie(large):
    lookup, names = large
    allowed = np.arange(len(names)) % 500 == 0
    terms = [f"{names[entity]} {names[entity + 1]}" for entity in range(0, len(names), 500)]
    found = [hit.entity for hits in lookup.search(terms, 3, allowed, effort=0.1) for hit in hits]
    assert len(set(found)) > 30
    assert allowed[found].all()
    assert lookup.search(terms[:1], 3, np.zeros_like(allowed)) == [[]]
    with pytest.raises(ValueError, match="covers 7 of 20000"):
        lookup.search(terms, 3, allowed[:7])


def test_answers_depend_on_neither_the_batch_nor_other_threads(large):
    lookup, names = large
    terms = [name[1:] for name in names[:600]]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda term: lookup.search([term], 1)[0], terms))
    together = lookup.search(terms, 1)
    assert any(together)
    for one, other in zip(alone, together, strict=True):
        assert np.array(one) == pytest.approx(np.array(other), abs=1e-4)


def test_training_learns_synonyms_that_carry_over_to_other_entities():
    organs, ailments = invented_words(40, random.Random(1)), invented_words(30, random.Random(2))
    pairs = [
        [f"{organs[organ]} {ailment}", f"{organs[organ + 20]} {ailment}"]
        for organ in range(20)
        for ailment in ailments
    ]
    held_out = range(0, len(pairs), 7)
    terms = [pairs[entity].pop() for entity in held_out]
    aliases = aliases_of(pairs)
    assert np.mean(firsts(Lookup.train(aliases, 0, 1), terms) == np.array(held_out)) > 0.8
    assert np.mean(firsts(Lookup.untrained(aliases), terms) == np.array(held_out)) < 0.2


def test_a_seed_fixes_the_files(tmp_path):
    first, again, other = (
        saved(Lookup.train(ALIASES, seed, threads), tmp_path / f"{seed}-{threads}")
        for seed, threads in [(1, 1), (1, 2), (2, 1)]
    )
    assert first == again != other


def test_a_saved_lookup_gives_the_same_answers(lookup, tmp_path):
    files = saved(lookup, tmp_path / "linker")
    assert all(name.startswith("lookup") and name.endswith(".npy") for name in files)
    terms = ["livr failure", "diabetes", "心臟病", ""]
    assert Lookup.load(tmp_path / "linker", ALIASES).search(terms, 3) == lookup.search(terms, 3)
    with pytest.raises(ProjectError, match="Train the linker again"):
        Lookup.load(tmp_path / "linker", ALIASES[1:])


def test_an_empty_lookup_saves_and_finds_nothing(tmp_path):
    saved(Lookup.train([], 0, 1), tmp_path / "linker")
    assert Lookup.load(tmp_path / "linker", []).search(["liver"], 3) == [[]]


def test_indexing_other_aliases_forgets_the_old_ones(lookup, tmp_path):
    other = lookup.indexing([Alias("Kidney stones", 3, 1)])
    assert firsts(other, ["kidny stone", "Thrombocytopenia"]) == [3, None]
    word = "thrombocytopenia".encode("utf-32-le")
    assert any(word in file for file in saved(lookup, tmp_path / "old").values())
    assert not any(word in file for file in saved(other, tmp_path / "new").values())
