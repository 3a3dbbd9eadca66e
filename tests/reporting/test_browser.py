import json

import numpy as np
import pytest

import wordknit as wk
from wordknit.reporting import maps

MARKUP = '</script><img src=x onerror="alert(1)"> & <!-- {{ 7 * 7 }}'


def listed(page, part):
    rows = page.locator(f"#{part} .panel li").all_inner_texts()
    return [row.split("\n") for row in rows]


def choose(page, part, query):
    page.fill(f"#{part} input", query)
    page.press(f"#{part} input", "Enter")
    return page.inner_text(f"#{part} .heading b")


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
    cosines = {
        near.name: near.score for near in wk.load(project_copy).similar(name, among=part, top=99)
    }
    shown = {near: float(cosine) for near, cosine in listed(page, part)}
    assert shown == pytest.approx({near: cosines[near] for near in shown}, abs=0.02)
    assert list(shown.values()) == pytest.approx(list(cosines.values())[:12], abs=0.02)


def test_a_point_can_be_clicked_at_any_zoom_and_a_neighbour_followed(opened, project_copy):
    page = opened(project_copy)
    canvas, data = page.locator("#entities canvas"), page.text_content("#entities script")
    table, box = json.loads(data), canvas.bounding_box()
    offsets = np.array(table["points"])[:, :2] / table["grid"] - 0.5
    row, size = np.abs(offsets).max(axis=1).argmin(), np.array([box["width"], box["height"]])
    for zoom, button in [(1.6, "Zoom in"), (1, "Zoom out")]:
        page.locator("#entities").get_by_label(button).click()
        x, y = (size / 2 + offsets[row] * (size - 52) * zoom).clip(1, size - 1)
        canvas.click(position={"x": x, "y": y})
        is_in_view = np.abs(offsets[row]).max() * zoom < 0.5
        assert not is_in_view or page.inner_text("#entities .heading b") == table["entries"][row][0]
    nearest = listed(page, "entities")[0][0]
    page.click("#entities .panel li button")
    assert page.inner_text("#entities .heading b") == nearest
    page.fill("#entities input", "zzzz")
    assert page.inner_text("#entities .heading") == "No match on this page"


def test_an_entity_that_is_not_drawn_is_still_found(opened, project_copy, monkeypatch):
    monkeypatch.setattr(maps, "_MOST_DRAWN", 4)
    page = opened(project_copy)
    name = json.loads(page.text_content("#entities script"))["entries"][-1][0]
    before = page.evaluate("document.querySelector('#entities canvas').toDataURL()")
    assert choose(page, "entities", name) == name
    assert page.evaluate("document.querySelector('#entities canvas').toDataURL()") != before
    assert "The map has 4 of the 12 entities" in page.inner_text("#entities")


def test_names_and_text_stay_text_in_any_script(opened, write, tmp_path):
    graph = [("q1", MARKUP, "青岚镇"), ("安莎尔", "住在", "青岚镇"), ("安莎尔", "认识", "q1")]
    text = "😀𠮷安莎尔住在青岚镇，见了 Brin <b>Berg</b>。"
    project = wk.train(
        tmp_path / "<i>项目",
        corpus=write("corpus.jsonl", f"{json.dumps({'text': text})}\n" * 5),
        graph=graph,
        names=[("q1", MARKUP)],
        aliases=[("q1", "Brin")],
        only="entities,linker",
        threads=1,
        entities={"dim": 10, "epochs": 1},
        linker={"dim": 0},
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
