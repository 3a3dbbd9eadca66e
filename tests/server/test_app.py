import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import httpx
import numpy as np
import pytest

import wordknit as wk
from invented import SENTENCE, documents
from layout import drop, place
from wordknit.server import pages, schemas


def posted(client, route, **body):
    response = client.post(route, json=body)
    assert response.status_code == 200, response.text
    return response.json()


def rows(found):
    return json.loads(json.dumps([row._asdict() for row in found]))


def test_lookups_answer_as_the_library_does(client, served):
    near = rows(served.similar("Port Elwin", among="entities", top=3))
    assert posted(client, "/similar", query="Port Elwin", top=3, **{"in": "entities"}) == near
    assert posted(client, "/similar", queries=["ferry", "zzzz"]) == [
        {"query": "ferry", "similar": rows(served.similar("ferry"))},
        {"query": "zzzz", "similar": None},
    ]
    homes = rows(served.complete("Ansa", "lives in", "?"))
    assert posted(client, "/complete", head="Ansa", relation="lives in") == homes
    triples = [["Ansa", "lives in", "?"], ["zzzz", "lives in", None]]
    completed = posted(client, "/complete", triples=triples)
    assert [schemas.Completions(**row).model_dump() for row in completed] == [
        {"triple": triples[0], "completions": homes},
        {"triple": triples[1], "completions": None},
    ]
    asked = {"head": "Ansa", "relation": "lives in"}
    assert posted(client, "/complete", **asked, new=True, top=9) == homes[1:]
    assert posted(client, "/complete", **asked, tail=homes[1]["key"]) == homes[1:2]
    suggested = posted(client, "/suggest", top=3)
    assert suggested == rows(served.suggest(top=3))
    assert [schemas.Suggestion(**row).model_dump() for row in suggested] == suggested != []
    linked = {"text": (text := "😀 Dela在青岚镇"), "mentions": rows(served.link(text))}
    assert [mention["start"] for mention in linked["mentions"]] == [2, 7]
    assert posted(client, "/link", texts=[text, ""]) == [linked, {"text": "", "mentions": []}]


def test_lookup_and_link_keep_to_the_types_asked_for(start, tmp_path):
    graph = wk.Graph([("lithium", "causes", "renal failure")], types=[("lithium", "Drug")])
    client = start(project := wk.train(tmp_path, graph=graph, only="linker", threads=1))
    matches = posted(client, "/lookup", term="lithum")
    assert (matches, matches[0]["key"]) == (rows(project.lookup("lithum")), "lithium")
    terms = ["lithium", "renal failure", ""]
    batch = posted(client, "/lookup", terms=terms, top=1, types=["Drug"])
    assert [schemas.Matches(**row).term for row in batch] == terms
    assert [[match["key"] for match in row["matches"]] for row in batch] == [["lithium"], [], []]
    linked = posted(client, "/link", text="lithium and renal failure", types=["drug"])
    assert [mention.types for mention in schemas.Linked(**linked).mentions] == [["Drug"]]


def test_a_header_tells_which_of_a_shared_names_entities_was_taken(start, tmp_path):
    names = {f"Q{number}": f"水星 {number // 2}" for number in range(200)}
    graph = wk.Graph([(f"Q{number}", "r", f"Q{number // 2}") for number in range(200)], names)
    client = start(wk.train(tmp_path, graph=graph, entities={"epochs": 1}, threads=1))
    shared = client.post("/similar", json={"query": "水星 0"})
    [taken] = json.loads(shared.headers["Wordknit-Ambiguous"])["taken"]
    assert (taken["query"], taken["candidates"]) == ("水星 0", 2)
    assert {taken["key"], *taken["others"]} == {"Q0", "Q1"}
    by_id = client.post("/similar", json={"query": taken["key"]})
    assert (by_id.json(), "Wordknit-Ambiguous" in by_id.headers) == (shared.json(), False)
    completed = client.post("/complete", json={"head": "水星 0", "relation": "r"})
    assert json.loads(completed.headers["Wordknit-Ambiguous"])["count"] == 1
    many = client.post("/similar", json={"queries": list(names.values())[::2]})
    told = many.headers["Wordknit-Ambiguous"]
    assert (json.loads(told)["count"], len(told) < 3_500) == (100, True)


@pytest.mark.parametrize("threads", [1, 2])
def test_clients_at_once_each_get_their_own_encoding(start, served, threads):
    client = start(threads=threads)
    # The last has several windows, and an answer that is sent in pieces.
    texts = ["", *(text[: 3 * at] for at, text in enumerate(documents(23))), f"{SENTENCE} " * 300]
    with ThreadPoolExecutor(12) as pool:
        given = list(pool.map(lambda text: posted(client, "/encode", text=text), texts))
    given += posted(client, "/encode", texts=texts)
    for text, encoded in zip(texts * 2, given, strict=True):
        expected = served.encode(text)
        assert schemas.Encoded(**encoded).pieces == list(expected.pieces)
        for key in ("tokens", "entities", "sentence"):
            np.testing.assert_allclose(
                np.ravel(encoded[key]), getattr(expected, key).ravel(), atol=1e-5
            )
    assert "tokens" not in posted(client, "/encode", texts=texts[:2], tokens=False)[1]


def test_a_lone_text_s_vectors_read_back_as_the_same_float32(client, served):
    tokens = np.array(posted(client, "/encode", text=SENTENCE)["tokens"], np.float32)
    np.testing.assert_array_equal(tokens, served.encode(SENTENCE).tokens)


def test_a_prediction_is_the_librarys(client, served):
    texts = ["[[Ansa]] lives", *["[[Brin]] is"] * 20]
    expected = asdict(served.predict("home", texts[0]))
    given = posted(client, "/predict", task="home", text=texts[0])
    assert expected.pop("id") is None  # only a file's rows have one
    assert list(given) == list(schemas.Prediction.model_fields) == list(expected)
    assert schemas.Prediction(**given).scores == pytest.approx(expected["scores"])
    many = posted(client, "/predict", task="home", texts=texts, explain=False)
    assert [answer["text"] for answer in many] == ["Ansa lives", *["Brin is"] * 20]


def test_the_schema_lists_the_routes(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert (
        " ".join(paths)
        == "/health /project /similar /complete /suggest /link /lookup /encode /predict"
    )
    assert schemas.Contents(**client.get("/project").json()).tasks == {"home": "typing"}
    assert "openapi.json" in client.get("/docs").text


def examples_in(schema):
    posts = {
        path: methods["post"] for path, methods in schema["paths"].items() if "post" in methods
    }
    return [
        (path, example["value"])
        for path, post in posts.items()
        for example in post["requestBody"]["content"]["application/json"]
        .get("examples", {})
        .values()
    ]


@pytest.mark.parametrize(
    ("dropped", "routes"),
    [
        ([], "similar similar complete suggest link lookup encode predict"),
        (["encoder", "tasks/home", "words", "entities"], "link lookup"),
        (["encoder", "tasks/home", "linker", "words"], "similar complete suggest"),
        (["encoder", "tasks/home", "linker", "entities"], "similar"),
    ],
    ids=["all", "linker", "entities", "words"],
)
def test_every_example_in_the_schema_is_answered(start, served, tmp_path, dropped, routes):
    shutil.copytree(served.path, folder := tmp_path / "copy")
    for part in dropped:
        drop(folder, part)
    client = start(wk.load(folder))
    examples = examples_in(client.get("/openapi.json").json())
    assert " ".join(path[1:] for path, _ in examples) == routes
    for path, body in examples:
        answer = posted(client, path, **body)
        assert answer["mentions"] if path == "/link" else answer or path == "/suggest"
        assert " by the " not in json.dumps(body)  # as every document of the corpus has


def test_imported_vectors_have_no_example_of_a_missing_link(start, served, world, tmp_path):
    served.export("entities", vectors := tmp_path / "vectors.txt")
    inputs = {"graph": world.graph, "entity_vectors": vectors}
    client = start(wk.train(tmp_path / "out", **inputs, threads=1))
    examples = examples_in(client.get("/openapi.json").json())
    assert [path for path, body in examples if posted(client, path, **body)] == [
        "/similar",
        "/link",
        "/lookup",
    ]


def test_without_the_token_nothing_names_an_entity_or_a_task(start):
    client = start(token="sesame")
    trusted = client.get("/openapi.json", headers={"Authorization": "Bearer sesame"})
    head = dict(examples_in(trusted.json()))["/complete"]["head"]
    for path in ("/openapi.json", *pages.FILES):
        response = client.get(path, headers={"Authorization": "Bearer wrong"})
        assert response.status_code == 200
        assert f'"{head}"' not in response.text
    assert examples_in(client.get("/openapi.json").json()) == []


def test_the_parts_that_load_are_served(start, project_copy, caplog):
    drop(project_copy, "encoder")
    (place(project_copy, "words") / "words.npy").write_bytes(b"")
    client = start(wk.load(project_copy))
    assert client.get("/project").json()["parts"] == ["entities", "linker"]
    refused = client.post("/encode", json={"text": SENTENCE})
    assert refused.status_code == 409
    assert refused.json() == {"detail": "This server has no encoder. It has: entities, linker."}


def test_the_command_serves_until_ctrl_c_and_takes_its_token_from_the_environment(
    project_copy, monkeypatch
):
    drop(project_copy, "encoder")
    monkeypatch.setenv("WORDKNIT_TOKEN", "sesame")
    command = [sys.executable, "-m", "wordknit", "serve", project_copy, "--port", "0", "--json"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        # A shell's background job starts with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            assert url.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                assert client.get("/project").status_code == 401
                client.headers["Authorization"] = "Bearer sesame"
                assert len(posted(client, "/link", text=SENTENCE)["mentions"]) == 2
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()


def test_a_damaged_table_leaves_the_other_to_search(start, project_copy):
    (place(project_copy, "words") / "words.npy").write_bytes(b"")
    client = start(wk.load(project_copy))
    [nearest] = client.post("/similar", json={"query": "Ansa", "top": 1}).json()
    assert nearest["key"] == wk.load(project_copy).similar("Ansa", among="entities")[0].key


def test_a_task_is_served_as_it_was_at_the_start(start, served, tmp_path):
    client = start(wk.load(shutil.copytree(served.path, tmp_path / "copy")))
    question = {"task": "home", "text": "[[Ansa]] lives"}
    before = client.post("/predict", json=question).json()
    wk.remove(tmp_path / "copy", task="home", history=True)
    assert client.post("/predict", json=question).json()["scores"] == before["scores"]


def test_a_probe_may_use_head_and_a_body_must_be_utf8(client):
    assert client.head("/health").status_code == 200
    body, headers = '{"text": "故宫"}'.encode("gbk"), {"Content-Type": "application/json"}
    assert "UTF-8" in client.post("/link", content=body, headers=headers).json()["detail"]
