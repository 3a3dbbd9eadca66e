import base64
import json
import zlib

import numpy as np
import pytest

import wordknit as wk
from browsing import PHONE, layout_faults
from comparisons import write_result
from wordknit.reporting import maps

MARKUP = '</script><img src=x onerror="alert(1)"> & <!-- {{ 7 * 7 }}'
QUICK = {"only": "entities,linker", "threads": 1, "entities": {"dim": 10, "epochs": 1}}


def listed(page, part, what="bdi"):
    return page.locator(f"#{part} .panel li {what}").all_text_contents()


def choose(page, part, query):
    page.fill(f"#{part} input", query)
    page.press(f"#{part} input", "Enter")
    return page.inner_text(f"#{part} .heading b")


def map_in(page):
    return json.loads(zlib.decompress(base64.b64decode(page.text_content("#entities script"))))


def picture(page):
    return page.evaluate("document.querySelector('#entities canvas').toDataURL()")


def spots(page, zoom=1):
    """Return where on the canvas each point is while the view is centred."""
    table, box = map_in(page), page.locator("#entities canvas").bounding_box()
    size = np.array([box["width"], box["height"]])
    return size / 2 + (np.array(table["points"])[:, :2] / table["grid"] - 0.5) * (size - 52) * zoom


def clicked_at(page, x, y):
    page.click("#entities canvas", position={"x": x, "y": y})
    return page.locator("#entities .heading b").all_inner_texts()


@pytest.mark.parametrize(
    ("part", "query", "name"),
    [
        ("words", "ＦＥＲＲ", "ferry"),
        ("entities", "port_elwin", "Port Elwin"),
        ("entities", "青岚", "青岚镇"),
    ],
)
def test_search_lists_the_neighbours_that_similar_gives(opened, project_copy, part, query, name):
    page = opened(project_copy)
    assert choose(page, part, query) == name
    similar = wk.load(project_copy).similar(name, among=part)
    assert listed(page, part) == [near.name for near in similar]
    shown = list(map(float, listed(page, part, "data")))
    assert shown == pytest.approx([near.score for near in similar], abs=0.0051)


def test_search_ranks_whole_names_first_knows_aliases_and_tells_namesakes_apart(opened, tmp_path):
    names = {"Q1": "Mercury", "Q2": "Mercury", "Q3": "Mercury poisoning", "Q4": "MERCURY"}
    graph = wk.Graph(
        [("Q3", "r", other) for other in ("Q1", "Q2", "Q4", "Hermes")] + [("Q2", "r", "Hermes")],
        names,
        aliases=[("Q2", "quicksilver"), ("Hermes", "Mercury")],
        types=[("Q1", "planet")],
        descriptions={"Q2": "a liquid metal"},
    )
    page = opened(wk.train(tmp_path, graph=graph, **QUICK))
    page.fill("#entities input", "Mercury")
    assert list(zip(listed(page, "entities"), listed(page, "entities", "small"), strict=True)) == [
        ("Mercury", "Q2 · 2 triples · a liquid metal"),
        ("Mercury", "Q1 · 1 triple · planet"),
        ("MERCURY", "Q4 · 1 triple"),
        ("Hermes", "alias “Mercury” · 2 triples"),
        ("Mercury poisoning", "Q3 · 4 triples"),
    ]
    assert choose(page, "entities", " QUICKsilver") == "Mercury"
    assert choose(page, "entities", "q3") == "Mercury poisoning"
    page.fill("#entities input", "zzzz")
    assert page.inner_text("#entities .heading") == "No match"


def test_a_page_with_part_of_a_graph_has_all_that_it_names_and_says_what_it_lacks(
    opened, write, tmp_path, monkeypatch
):
    for name, value in {"_MOST_DRAWN": 4, "_MULTIPLICATIONS": 0, "_BYTES": 2_500}.items():
        monkeypatch.setattr(maps, name, value)
    graph = [(f"Town {at}", "near", f"Town {at + 1}") for at in range(200)]
    corpus = write("corpus.txt", "We went to Farthing Hollow.\n" * 5)
    graph.append(("Town 200", "near", "Farthing Hollow"))
    page = opened(
        wk.train(tmp_path / "out", graph=graph, corpus=corpus, linker={"dim": 0}, **QUICK)
    )
    names, before = map_in(page)["entries"]["name"], picture(page)
    assert choose(page, "entities", page.inner_text("#frequent td bdi")) == "Farthing Hollow"
    assert len(listed(page, "entities")) == 10
    assert choose(page, "entities", names[-1]) == names[-1]
    assert "does not have its neighbours" in page.inner_text("#entities .heading")
    assert picture(page) != before
    page.fill("#entities input", "Town")
    page.press("#entities input", "Enter")
    assert f"lacks {202 - len(names)} of the entities" in page.inner_text("#entities .heading")
    told = page.inner_text("#entities .aside")
    assert f"The search covers {len(names)} of the 202 entities" in told
    assert "lists them for 4 entities" in told
    assert "The map has 4 of the 202 entities" in told


def test_a_point_can_be_clicked_and_a_neighbour_followed(opened, project_copy):
    page = opened(project_copy)
    names = map_in(page)["entries"]["name"]
    assert clicked_at(page, *spots(page)[3]) == [names[3]]
    nearest = listed(page, "entities")[0]
    page.press("#entities .panel li button", "Enter")
    assert page.inner_text("#entities .heading b") == nearest
    assert page.locator("#entities .panel button:focus").count() == 1


def test_zoom_keeps_the_chosen_point_and_the_keys_pan(opened, project_copy):
    page = opened(project_copy)
    table, middle = map_in(page), spots(page, zoom=0)[0]
    offsets = np.abs(np.array(table["points"])[:, :2] / table["grid"] - 0.5).max(axis=1)
    row = np.where(offsets < 0.45, offsets, 0).argmax()  # far out, but able to reach the middle
    name = choose(page, "entities", table["entries"]["name"][row])
    for _ in range(4):
        page.locator("#entities").get_by_label("Zoom in").click()
        page.press("#entities canvas", "+")
    assert clicked_at(page, *middle) == [name]
    for key in ("ArrowRight", "ArrowRight", "ArrowUp"):
        page.press("#entities canvas", key)
    assert clicked_at(page, *middle + np.array([-120, 60])) == [name]


def test_on_a_phone_fingers_zoom_and_pan_and_nothing_is_hidden_or_broken(browser, project_copy):
    scores = dict.fromkeys(["plain", "knowledge", "shuffled", "graph alone"], 0.5)
    point = {"examples": 50, "scores": scores, "gain": 0.1, "low": 0.0, "high": 0.2}
    write_result(project_copy, "a", curve=[point])
    page = browser.new_page(viewport=PHONE, has_touch=True)
    page.goto(wk.report(project_copy).as_uri())
    page.wait_for_selector("#entities input:enabled")
    assert layout_faults(page) == []
    assert page.locator("#entities [data-title='Hits@10']").first.is_visible()

    page.locator("#entities canvas").scroll_into_view_if_needed()
    box, session = (
        page.locator("#entities canvas").bounding_box(),
        page.context.new_cdp_session(page),
    )
    places, middle = spots(page), spots(page, zoom=0)[0]
    row = np.abs(places - middle).max(axis=1).argmin()

    def touch(*moments):
        for at, fingers in enumerate([*moments, []]):
            kind = "touchMove" if at and fingers else "touchStart" if fingers else "touchEnd"
            points = [{"x": box["x"] + x, "y": box["y"] + y} for x, y in fingers]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    # Spread two fingers, one of which rests on a point, and then drag that point to the middle.
    spot, aside = places[row], np.array([30 if places[row][0] < middle[0] else -30, 0])
    touch(*([spot, spot + aside * times] for times in (1, 2, 3, 5)))
    zoomed = picture(page)
    touch(*([spot + (middle - spot) * share] for share in (0, 0.5, 1)))
    assert picture(page) != zoomed
    touch([middle])
    assert page.inner_text("#entities .heading b") == map_in(page)["entries"]["name"][row]


def test_names_and_text_stay_text_in_any_script(opened, write, tmp_path):
    graph = [("q1", MARKUP, "青岚镇"), ("安莎尔", "住在", "青岚镇"), ("安莎尔", "认识", "q1")]
    text = "😀𠮷安莎尔住在青岚镇，见了 Brin <b>Berg</b>。"
    project = wk.train(
        tmp_path / "<i>项目",
        corpus=write("corpus.jsonl", f"{json.dumps({'text': text})}\n" * 5),
        graph=graph,
        names=[("q1", MARKUP)],
        aliases=[("q1", "Brin")],
        linker={"dim": 0},
        **QUICK,
    )
    page = opened(project)
    assert page.inner_text("h1") == "<i>项目"
    assert choose(page, "entities", "</script>") == MARKUP
    assert MARKUP in page.text_content("#entities details")
    marks = page.locator(".sentences mark")
    assert marks.all_inner_texts() == ["安莎尔", "青岚镇", f"Brin {MARKUP}"]
    assert marks.last.get_attribute("title") == f"{MARKUP} (q1)"
    assert page.locator("#frequent td bdi").nth(1).inner_text() == text
    assert page.locator("img").count() == 0
