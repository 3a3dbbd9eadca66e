import wordknit as wk
from samples import WIKI, wiki_of


def test_a_wikis_links_are_mentions_and_edges_through_its_redirects(write):
    [article] = wk.read_corpus(path := write("wiki.xml", WIKI))
    assert (article.entity, article.text) == ("Ansa", "Ansa left home on two rafts.")
    assert [(article.text[start:end], target) for start, end, target in article.mentions] == [
        ("home", "Port Elwin"),
        ("rafts", "Raft"),
    ]
    skipped = {"redirects, which links follow": 2, "pages that are no articles": 1}
    assert wk.inspect(path)["skipped"] == wk.inspect(path, kind="graph")["skipped"] == skipped
    graph = wk.read_graph(path)
    assert [tail for *_, tail in graph.triples()] == ["Brin", "Port Elwin", "Raft"]
    assert list(graph.aliases) == [("Port Elwin", "The harbour"), ("Port Elwin", "Elwin")]


def test_a_wiki_alone_trains_a_linker_on_its_own_graph(write, tmp_path):
    project = wk.train(tmp_path / "out", corpus=write("wiki.xml", WIKI), only="linker")
    assert [mention.entity for mention in project.link("Brin saw Elwin")] == ["Brin", "Port Elwin"]


def test_redirects_that_circle_end(write):
    pages = [("A", "#REDIRECT [[B]]", 0), ("B", "#REDIRECT [[A]]", 0), ("C", "See [[A]].", 0)]
    assert [page.text for page in wk.read_corpus(write("wiki.xml", wiki_of(*pages)))] == ["See A."]


CHINESE = (
    "{{NoteTA|1=zh-cn:软件;zh-tw:軟體}}-{H|zh-cn:船;zh-tw:舟}--{T|zh-cn:题}-"
    "[[檔案:a.png|thumb|200px|一艘[[帆船]]]][[文件:b.png|缩略图]][[圖像:c.png]]"
    "-{zh-tw:[[軟體]]; zh-cn:[[软件|程序]];}-和-{A|zh-hk:一;zh-tw:二}-[[數學]]、[[数学]]、"
    "[[灯塔]]、-{乾}--{zh-hans:-{坤}-;zh-hant:昆}-[[後]][[后]][[算學]]。"
    "[[分类:船]][[分類:舟|甲]][[用戶討論:甲]]"
)


def test_chinese_markup_leaves_one_variant_and_a_link_takes_either_script(write):
    pages = [("甲", CHINESE, 0), ("算学", "#重定向 [[數學]]", 0)]
    pages += [(title, "。", 0) for title in ("燈塔", "後", "后")]
    article, *_ = wk.read_corpus(path := write("zh.xml", wiki_of(*pages)))
    assert article.text == "程序和一數學、数学、灯塔、乾坤後后算學。"
    targets = ["软件", "数学", "数学", "燈塔", "後", "后", "数学"]
    assert [target for *_, target in article.mentions] == targets
    assert set(wk.read_graph(path).entities) == {"甲", "帆船", *targets}


def test_a_japanese_wiki_keeps_its_characters(write):
    text = wiki_of(("甲", "[[東京]]", 0)).replace("<mediawiki ", '<mediawiki xml:lang="ja" ')
    assert wk.read_graph(write("ja.xml", text)).entities == ["甲", "東京"]
