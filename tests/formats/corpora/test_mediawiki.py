import wordknit as wk
from samples import WIKI, wiki_of


def test_a_wikis_links_are_mentions_and_edges_through_its_redirects(write):
    [article] = wk.read_corpus(path := write("wiki.xml", WIKI))
    assert (article.entity, article.text) == ("Ansa", "Ansa left home on two rafts.")
    assert [(article.text[start:end], target) for start, end, target in article.mentions] == [
        ("home", "Port Elwin"),
        ("rafts", "Raft"),
    ]
    graph = wk.read_graph(path)
    assert [tail for *_, tail in graph.triples()] == ["Brin", "Port Elwin", "Raft"]
    assert list(graph.aliases) == [("Port Elwin", "The harbour"), ("Port Elwin", "Elwin")]


def test_a_wiki_alone_trains_a_linker_on_its_own_graph(write, tmp_path):
    project = wk.train(tmp_path / "out", corpus=write("wiki.xml", WIKI), only="linker")
    assert [mention.entity for mention in project.link("Brin saw Elwin")] == ["Brin", "Port Elwin"]


def test_redirects_that_circle_end(write):
    pages = [("A", "#REDIRECT [[B]]", 0), ("B", "#REDIRECT [[A]]", 0), ("C", "See [[A]].", 0)]
    assert [page.text for page in wk.read_corpus(write("wiki.xml", wiki_of(*pages)))] == ["See A."]
