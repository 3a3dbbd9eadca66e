"""`--update`: what it takes, and how its files join the recipe."""

import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from invented import TRIPLES, documents
from layout import files, versions
from wordknit.corpus import are_unseen
from wordknit.entities.changes import applied, difference

SMALL = {"dim": 8, "epochs": 2}
IVO, JUNO = ("Ivo", "lives_in", "Port_Elwin"), ("Juno", "lives_in", "Upper_Tarn")


def rows(*triples):
    return "".join("\t".join(row) + "\n" for row in triples)


def linked(path, text):
    return [mention.entity for mention in wk.load(path).link(text)]


def triples(path):
    model = wk.load(path).entities
    entities, relations = model.vectors.keys, model.relations.keys
    return {(entities[head], relations[link], entities[tail]) for head, link, tail in model.triples}


def check_holds(path, expected):
    """Now, after a run that has nothing to do, and after training it all anew."""
    before = versions(path)
    assert triples(path) == set(expected)
    wk.train(path)
    assert versions(path) == before
    wk.train(path, force=True)
    assert triples(path) == set(expected)


@pytest.fixture
def out(write, tmp_path):
    wk.train(tmp_path / "out", graph=write("graph.tsv", rows(*TRIPLES)), entities=SMALL, threads=1)
    return tmp_path / "out"


def test_old_entities_keep_their_vectors_and_the_new_files_join_the_recipe(out, write):
    before = wk.load(out).entities.vectors
    after = wk.train(out, update=True, graph=write("new.tsv", rows(IVO))).entities.vectors
    np.testing.assert_array_equal([after[key] for key in before], before.matrix)
    check_holds(out, [*TRIPLES, IVO])
    wk.train(out, forget="updates")
    assert triples(out) == set(TRIPLES)


def test_a_file_that_holds_other_additions_each_week_loses_none(out, write):
    for news in (IVO, JUNO, JUNO):
        wk.train(out, update=True, graph=write("new.tsv", rows(news)))
    assert wk.inspect(out)["disk"]["undo_steps"] == 2
    check_holds(out, [*TRIPLES, IVO, JUNO])


def test_another_graph_takes_the_place_of_the_updates_and_the_same_one_does_not(out, write):
    wk.train(out, update=True, graph=[IVO])
    wk.train(out, graph=out.parent / "graph.tsv")
    assert IVO in triples(out)
    wk.train(out, graph=write("other.tsv", rows(*TRIPLES, JUNO)))
    check_holds(out, [*TRIPLES, JUNO])


@pytest.mark.parametrize(
    ("flag", "text", "entity"),
    [
        ("names", "id\tname\nAnsa\tSkipper\n", "Ansa"),
        ("aliases", "id\talias\nBrin\tSkipper\n", "Brin"),
        ("overrides", "Skipper = Corvo\n", "Corvo"),
        (
            "links",
            json.dumps({"text": "Skipper", "mentions": [{"start": 0, "end": 7, "entity": "Dela"}]}),
            "Dela",
        ),
    ],
)
def test_labels_alone_are_an_update_which_needs_no_earlier_file(out, write, flag, text, entity):
    table, hidden = files(out, "entities")["entities.npy"], out.parent / "hidden"
    (out.parent / "graph.tsv").rename(hidden)
    path = write("given.jsonl" if flag == "links" else "given.txt", text)
    for _ in range(2):
        wk.train(out, update=True, **{flag: path})
    assert linked(out, "Skipper") == [entity]
    assert files(out, "entities")["entities.npy"] == table
    assert wk.inspect(out)["disk"]["undo_steps"] == 1
    hidden.rename(out.parent / "graph.tsv")
    check_holds(out, TRIPLES)
    assert linked(out, "Skipper") == [entity]


@pytest.mark.parametrize("again", [False, True])
def test_new_entities_get_the_names_and_aliases_of_the_recipe_s_files(out, write, again):
    def labels(*ids):
        names, aliases = ("".join(f"{key}\t{key}{end}\n" for key in ids) for end in ("son", "kin"))
        return {"names": write("names.tsv", names), "aliases": write("aliases.tsv", aliases)}

    wk.train(out, **labels("Ansa", "Ivo"))
    files = labels("Ansa", "Ivo", "Juno")
    wk.train(out, update=True, graph=write("new.tsv", rows(IVO, JUNO)), **files if again else {})
    for _ in range(2):
        assert linked(out, "Ivoson, Ivokin, Junoson, Junokin") == ["Ivo", "Ivo", "Juno", "Juno"]
        check_holds(out, [*TRIPLES, IVO, JUNO])


def test_the_name_that_was_given_last_holds(out, write):
    wk.train(out, names=(first := write("names.tsv", "id\tname\nAnsa\tSkipper\n")))
    wk.train(out, update=True, names={"Ansa": "Captain"})
    wk.train(out, update=True, names=first)
    check_holds(out, TRIPLES)
    assert wk.load(out).link("Skipper or Captain") == [(0, 7, "Ansa", "Skipper", 1.0, ())]


def test_a_linker_alone_and_imported_vectors_take_aliases(world, tmp_path):
    keys = wk.read_graph(world.graph).entities
    for name, flags in {
        "linker": {"graph": world.graph, "only": "linker"},
        "imported": {"entity_vectors": wk.Vectors(keys, np.eye(len(keys)))},
    }.items():
        wk.train(tmp_path / name, **flags)
        wk.train(
            tmp_path / name, update=True, aliases=[("Ansa", "Annie")], names={"Brin": "Brinley"}
        )
        assert linked(tmp_path / name, "Annie met Brinley") == ["Ansa", "Brin"]
        plan = wk.train(tmp_path / name, dry_run=True, only=flags.get("only"))
        assert plan["seconds"] == 0
        assert plan["parts"]["linker"]["action"] == "keep"


@pytest.mark.parametrize("listed", ["Port Elwin\n", "id\nPort_Elwin\n", "id,name\nPort_Elwin,x\n"])
def test_a_retired_entity_goes_with_its_triples_and_stays_gone(out, write, listed):
    before = wk.load(out).entities.vectors
    project = wk.train(out, update=True, retire_entities=write("gone.csv", listed))
    assert linked(out, "Ansa left Port Elwin") == ["Ansa"]
    assert set(before) - set(project.entities.vectors) == {"Port_Elwin"}
    np.testing.assert_array_equal(project.entities.vectors["Hollis"], before["Hollis"])
    wk.train(out, update=True, graph=out.parent / "graph.tsv")
    check_holds(out, [triple for triple in TRIPLES if "Port_Elwin" not in triple])


def test_a_retired_triple_is_no_longer_known_until_it_is_added_again(out):
    fact = ("Ansa", "lives_in", "Port_Elwin")
    project = wk.train(out, update=True, retire_triples=[("Ansa", "lives in", "Port Elwin")])
    assert not any(answer.known for answer in project.complete(*fact[:2], "?"))
    check_holds(out, set(TRIPLES) - {fact})
    wk.train(out, update=True, graph=[fact])
    check_holds(out, TRIPLES)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"retire_entities": ["Nobody"]}, "nothing of what is to be retired, such as 'Nobody'"),
        ({"retire_triples": TRIPLES}, "retire every triple"),
        ({"retire_entities": ["Ansa"], "update": False}, "Give it with update=True"),
        ({"aliases": [("Nobody", "No One")]}, "None of the ids"),
        ({"forget": "aliases"}, "leave out update=True"),
    ],
)
def test_a_doubtful_update_is_refused(out, flags, message):
    before = versions(out)
    with pytest.raises(wk.WordknitError, match=message):
        wk.train(out, **{"update": True} | flags)
    assert versions(out) == before


def test_alone_it_takes_in_what_the_recipe_s_files_hold_now(out, write):
    staying = [triple for triple in TRIPLES if "Hollis" not in triple]
    write("graph.tsv", rows(IVO, *reversed(staying)))
    before, after = wk.load(out).entities.vectors, wk.train(out, update=True).entities.vectors
    np.testing.assert_array_equal(after["Ansa"], before["Ansa"])
    assert linked(out, "Ivo met Hollis") == ["Ivo"]
    check_holds(out, [*staying, IVO])


@pytest.mark.parametrize("between", [{"update": True}, {}, {"only": "linker", "seed": 1}], ids=str)
def test_an_edit_to_an_update_s_file_is_a_further_update_and_the_file_may_go(out, write, between):
    wk.train(out, update=True, graph=write("new.tsv", rows(IVO)))
    write("new.tsv", rows(JUNO))
    wk.train(out, **between)
    (out.parent / "new.tsv").unlink()
    wk.train(out)
    check_holds(out, [*TRIPLES, IVO, JUNO])


@pytest.mark.parametrize("kind", ["trained", "linker", "imported"])
def test_nor_does_a_file_of_aliases_or_links_lose_a_week(world, write, tmp_path, kind):
    keys, out = wk.read_graph(world.graph).entities, tmp_path / "out"
    only = {"only": "linker"} if kind == "linker" else {}
    table = {"entity_vectors": wk.Vectors(keys, np.eye(len(keys)))} if kind == "imported" else {}
    wk.train(out, graph=world.graph, entities={} if table else SMALL, **only, **table)
    for person, alias, wording in [
        ("Ansa", "Annie", "Skipper"),
        ("Brin", "Brinley", "Captain"),
        ("Dela", "Deedee", "Pilot"),
    ]:
        mention = {"start": 0, "end": len(wording), "entity": person}
        links = write("links.jsonl", json.dumps({"text": wording, "mentions": [mention]}))
        wk.train(
            out, update=True, aliases=write("a.tsv", f"id\talias\n{person}\t{alias}\n"), links=links
        )
    for _ in range(2):
        assert (
            linked(out, "Annie Brinley Deedee Skipper Captain Pilot")
            == ["Ansa", "Brin", "Dela"] * 2
        )
        wk.train(out, force=True, **only)


def test_a_recipe_s_file_that_has_lost_rows_is_not_called_up_to_date(out, write, capsys):
    wk.train(out, aliases=write("aliases.tsv", "id\talias\nAnsa\tAnnie\nBrin\tBrinley\n"))
    graph = write("graph.tsv", rows(IVO, *(triple for triple in TRIPLES if "Hollis" not in triple)))
    wk.train(
        out, update=True, graph=graph, aliases=write("aliases.tsv", "id\talias\nAnsa\tAnnie\n")
    )
    assert "1 retired entity" in capsys.readouterr().err
    assert linked(out, "Ivo Hollis Brinley") == ["Ivo", "Hollis", "Brin"]
    assert wk.train(out, dry_run=True)["parts"]["linker"]["reasons"] == [
        "other graph",
        "other aliases",
    ]
    wk.train(out, update=True)
    assert linked(out, "Ivo Hollis Brinley") == ["Ivo"]


def test_one_that_has_grown_is_up_to_date_even_once_it_has_gone(out, write):
    wk.train(out, update=True, graph=write("graph.tsv", rows(*TRIPLES, IVO)))
    (out.parent / "graph.tsv").unlink()
    assert wk.train(out, dry_run=True)["seconds"] == 0


def test_forget_drops_what_updates_gave_in_memory_and_an_override_may_be_retired(out, write):
    wk.train(out, overrides=write("overrides.txt", "Skipper = Hollis\n"))
    wk.train(out, update=True, aliases=[("Ansa", "Annie")], retire_entities=["Hollis"])
    wk.train(out, force=True)
    assert linked(out, "Annie met the Skipper") == ["Ansa"]
    wk.train(out, forget=["aliases", "retire-entities"])
    assert linked(out, "Annie met the Skipper") == ["Hollis"]


@pytest.mark.parametrize("name", ["corpus.txt", "copy.txt", "folder/notes.txt"])
def test_a_corpus_that_has_grown_counts_each_line_once(write, tmp_path, name):
    def counts(project):
        return dict(zip(project.words.vectors, project.words.counts.tolist(), strict=True))

    text, line = "\n".join(documents(30)), "\nthe kayak drifts past the reef"
    first, grown = write(name.replace("copy", "corpus"), text), tmp_path / name.partition("/")[0]
    words = SMALL | {"min_count": 1}
    wk.train(tmp_path / "out", corpus=grown if "/" in name else first, only="words", words=words)
    write(name, text + line)
    expected = counts(wk.train(tmp_path / "whole", corpus=grown, only="words", words=words))
    for flags in (
        {"update": True, "corpus": grown},
        {"update": True, "corpus": grown},
        {"force": True},
    ):
        assert counts(wk.train(tmp_path / "out", only="words", **flags)) == expected


def test_a_line_too_short_to_learn_from_is_no_error(write, tmp_path):
    text = "\n".join(documents(30))
    wk.train(tmp_path / "out", corpus=write("corpus.txt", text), only="words", words=SMALL)
    assert (
        "kayak"
        not in wk.train(
            tmp_path / "out", corpus=write("corpus.txt", text + "\nkayak"), update=True
        ).words.vectors
    )
    write("corpus.txt", text + "\nkayak\nthe reef lies past the ferry")
    assert "kayak" in wk.train(tmp_path / "out", update=True).words.vectors


@pytest.mark.parametrize("is_given", [False, True])
def test_words_that_hold_deleted_text_are_not_up_to_date(write, tmp_path, is_given):
    text = "\n".join(documents(30))
    wk.train(
        tmp_path / "out", corpus=write("corpus.txt", f"{text}\na secret"), only="words", words=SMALL
    )
    corpus = write("corpus.txt", text)
    wk.train(tmp_path / "out", update=True, corpus=corpus if is_given else None)
    assert "secret" not in wk.train(tmp_path / "out", only="words").words.vectors


@given(st.lists(st.integers(0, 5)), st.lists(st.integers(0, 5)))
def test_the_unseen_lines_are_the_difference_of_two_multisets(lines, seen):
    is_new = are_unseen(np.array(lines, np.uint64), np.array(seen, np.uint64))
    assert Counter(np.array(lines, int)[is_new].tolist()) == Counter(lines) - Counter(seen)


GRAPHS = st.lists(st.tuples(*map(st.sampled_from, ("abcde", "rs", "abcde"))), min_size=1)


@given(GRAPHS, GRAPHS, st.dictionaries(st.sampled_from("abcde"), st.sampled_from(["X", "Y"])))
def test_the_difference_of_two_graphs_leads_from_one_to_the_other(first, second, names):
    before, after = wk.Graph(first), wk.Graph(second, names)
    reached = applied(before, difference(before, after))
    assert set(reached.triples()) == set(second)
    assert {key: reached.name(key) for key in reached.entities} == {
        key: after.name(key) for key in after.entities
    }
    assert not difference(reached, after)
