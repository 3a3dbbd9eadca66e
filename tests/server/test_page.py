import pytest
from playwright.sync_api import expect

import wordknit as wk
from browsing import PHONE, layout_faults
from invented import HOMES
from layout import drop

MARKUP = '<img src=x onerror="alert(1)">'


@pytest.fixture
def visit(browser):
    """Open a server's page on a phone. A script error or a blocked request fails the test."""
    page, faults = browser.new_page(viewport=PHONE), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))

    def visit(client, path="/"):
        origin = str(client.base_url)
        page.on("request", lambda sent: sent.url.startswith(origin) or faults.append(sent.url))
        page.goto(origin + path)
        return page

    yield visit
    page.close()
    assert not faults


def read(page, text):
    page.fill("#text", text)
    page.press("#text", "Enter")


def texts(page, selector):
    page.wait_for_selector("#working", state="hidden")
    return page.locator(selector).all_inner_texts()


def test_a_sentence_shows_the_prediction_and_then_its_entities(visit, start, served):
    page = visit(start(token="sesame"))
    page.fill("#token", "sesame")
    page.press("#token", "Enter")
    read(page, text := f"😀 {MARKUP} [[Ansa]]在青岚镇")
    assert texts(page, "h2") == ["Prediction: home", "Entities and their neighbours"]
    assert texts(page, "#entities mark") == ["Ansa", "青岚镇"]
    assert page.inner_text("#entities .text") == f"😀 {MARKUP} Ansa在青岚镇"
    nearest = served.similar("Ansa", among="entities", top=1)[0]
    assert page.inner_text("#entities li bdi") == nearest.name
    assert page.inner_text("#prediction h3") == served.predict("home", text).label
    assert (page.locator("img").count(), layout_faults(page)) == (0, [])


def test_each_entitys_effect_is_signed_and_those_for_the_answer_come_first(visit, client):
    def used(key, name, score_without):
        return {"entity": key, "name": name, "score_without": score_without}

    answer = client.post("/predict", json={"task": "home", "text": "[[Ansa]]"}).json() | {
        "score": 0.7,
        "entities": [used("Q1", "Venus", 0.9), used("Q2", "Mars", 0.7), used("Q3", "Venus", 0.2)],
        "doubtful": [used("Q4", "Pluto", 0.65)],
    }
    page = visit(client)
    page.route("**/predict", lambda route: route.fulfill(json=answer))
    read(page, "[[Ansa]]")
    assert [row.split("\n") for row in texts(page, "#effects li")] == [
        ["Venus", "+0.500", "Q3"],
        ["Pluto", "+0.050", "a doubtful link, which counts for less"],
        ["Mars", "0.000"],
        ["Venus", "−0.200", "Q1"],
    ]


def test_the_texts_of_a_pair_are_linked_apart(visit, start, project_copy, write):
    rows = "".join(
        f"{name} lives,{town},{at % 2}\n" for at, (name, town) in enumerate(HOMES.items())
    )
    pairs = write("pairs.csv", f"text,text2,label\n{rows}")
    wk.finetune(
        project_copy, task="same", train=pairs, valid=pairs, finetune={"epochs": 1}, threads=1
    )
    page = visit(start(project := wk.load(project_copy)))
    page.click("#ask .example")
    assert len(texts(page, "#prediction h3")) == 2
    pair = ["Ansa went to Port", "Elwin is far from Brin"]
    page.fill("#text2", pair[1])
    read(page, pair[0])
    alone = [text[link.start : link.end] for text in pair for link in project.link(text)]
    assert texts(page, "#entities mark span") == alone
    assert texts(page, "#entities .text")[0] == pair[0]


def test_each_form_has_an_example_that_is_answered(visit, client, served):
    page = visit(client)
    page.click("#ask .example")
    assert len(texts(page, "#entities mark")) == len(texts(page, "#effects li")) == 2
    page.get_by_text("Look up a term", exact=True).click()
    page.click("#lookup .example")
    found = served.lookup(page.input_value("#term"), top=10)
    assert texts(page, "#matches bdi") == [match.name for match in found] != []
    assert layout_faults(page) == []


def test_missing_links_are_those_of_complete_and_suggest(visit, client, served):
    page = visit(client)
    page.get_by_text("Missing links").click()
    page.click("#links .example")
    head, relation = page.input_value("#head"), page.input_value("#relation")
    found = served.complete(head, relation, "?", new=True)
    assert texts(page, "#facts bdi") == [f"{head} –{relation}→ {one.name}" for one in found] != []
    assert texts(page, "#facts data") == [f"{one.probability:.3f}" for one in found]
    assert layout_faults(page) == []

    def find(**fields):
        for field in ("head", "relation", "tail"):
            page.fill(f"#{field}", fields.get(field, ""))
        page.press("#tail", "Enter")

    find(head="Ansa", relation="lives in", tail="Port Elwin")
    assert texts(page, "#facts small")[0] == "the graph has this fact"
    find(head="Ansa")
    assert texts(page, "#problem")[0].startswith("Fill in two of the three")
    find()
    suggested = served.suggest(top=10)
    assert texts(page, "#facts bdi") == [
        f"{fact.head_name} –{fact.relation_name}→ {fact.tail_name}" for fact in suggested
    ]


def test_a_reason_is_given_and_a_shared_name_is_told_of(visit, start, tmp_path):
    triples = [(f"P{at}", "born in", f"T{at}") for at in range(30)]
    triples += [(f"P{at}", "lives in", f"T{at}") for at in range(1, 30)]
    graph = wk.Graph(
        [*triples, ("P0", "knows", "P1"), ("P0", "knows", "P2"), ("P0", "knows", "P3")],
        {"P0": MARKUP, "P9": MARKUP},
    )
    project = wk.train(tmp_path, graph=graph, only="entities", entities={"dim": 10}, threads=1)
    page = visit(start(project))
    page.get_by_text("Missing links").click()
    for field, value in {"head": MARKUP, "relation": "lives in", "tail": "T0"}.items():
        page.fill(f"#{field}", value)
    page.press("#tail", "Enter")
    assert texts(page, "#facts small")[0].startswith(f"Because {MARKUP} –born in→ T0")
    assert "This is about P0; for another, give its id: P9." in page.inner_text("#result")
    assert page.locator("img").count() == 0


def test_an_export_offers_only_what_it_has(visit, start, served, tmp_path):
    served.export("encoder", tmp_path / "model", task="home")
    page = visit(start(wk.load(tmp_path / "model")))
    page.click("#ask .example")
    assert texts(page, "h2") == ["Prediction: home", "Entities"]
    assert len(texts(page, "#effects li")) == 2
    assert texts(page, "nav button:visible") == ["Read a text", "Look up a term"]


def test_words_alone_show_their_neighbours(visit, start, project_copy):
    for part in ("encoder", "linker", "entities"):
        drop(project_copy, part)
    page = visit(start(wk.load(project_copy)))
    page.click("#ask .example")
    assert texts(page, "#neighbours h3") == [page.input_value("#text")]
    assert not page.is_visible("nav")
    assert not page.is_visible("#task")


def test_a_wait_shows_can_be_stopped_and_ends_by_itself(visit, client):
    page = visit(client)
    page.clock.install()
    page.route("**/predict", lambda _: None)  # never answered
    read(page, "[[Ansa]]")
    page.click("#stop")
    assert texts(page, "#problem") == ["Stopped."]
    read(page, "[[Ansa]]")
    page.clock.run_for(20_000)
    expect(page.locator("#working")).to_contain_text("Working, for 2")
    page.clock.run_for(45_000)
    assert texts(page, "#problem")[0].startswith("No answer came within 60 seconds.")


def test_limits_are_told_in_plain_words(visit, client):
    page = visit(client)
    read(page, "😀" * 20_001)
    assert texts(page, "#problem") == [
        "The text is too long: it has 20,001 characters, and may have 20,000. Please shorten it."
    ]
    page.route("**/link", lambda route: route.fulfill(status=429))
    read(page, "[[Ansa]]")
    assert texts(page, "#problem")[0].startswith("The server is busy")


def test_the_printed_link_unlocks_the_page_and_leaves_no_token_in_the_address(visit, start):
    page = visit(client := start(token="sesame"), "/#token=sesame")
    page.wait_for_selector("#ask")
    assert page.url == f"{client.base_url}/"


def test_the_docs_need_no_other_host_and_once_authorized_their_example_is_answered(visit, start):
    page = visit(start(token="sesame"), "/docs")
    page.click(".auth-wrapper .authorize")
    page.fill(".auth-container input", "sesame")
    with page.expect_response("**/openapi.json"):
        page.click(".auth-container .authorize")
    page.wait_for_selector(".auth-wrapper .authorize.locked")
    page.click("#operations-default-complete .opblock-summary-control")
    with page.expect_response("**/complete") as answered:
        page.click(".execute")
    assert answered.value.status == 200
