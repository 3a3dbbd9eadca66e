import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import MagicMock

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from wordknit.cli import main
from wordknit.inference.encoding import Encoder
from wordknit.server import launch
from wordknit.server.schemas import LIMITS

JSON = {"Content-Type": "application/json"}
MISTAKES = [
    ("/similar", {"query": "ferrry"}, 404, "ferry"),
    ("/similar", {"query": "ferry", "top": 0}, 422, "top: "),
    ("/similar", {"query": "ferry", "tops": 3}, 422, "'tops': There is no such field"),
    ("/similar", {}, 422, 'either "query" or "queries"'),
    ("/complete", {"head": "Ansa"}, 422, 'can be "?", not 2'),
    ("/complete", {"head": "Ansa", "relation": "eats"}, 404, "eats"),
    ("/link", ["a"], 422, "must be a JSON object"),
    ("/link", {"texts": ["a", 1]}, 422, "texts[1]: "),
    ("/link", {"texts": ["a"] * 129}, 422, "at most 128"),
    ("/link", {"text": "a", "types": ["Ansaa"]}, 404, "Did you mean 'Ansa'"),
    ("/lookup", {"term": "a", "terms": ["a"]}, 422, 'either "term" or "terms"'),
    ("/lookup", {"term": "a" * 1_001}, 422, "at most 1000"),
    ("/lookup", {"terms": ["a"] * 129}, 422, "at most 128"),
    ("/lookup", {"term": "a", "types": "Drug"}, 422, "types: "),
    ("/lookup", {"terms": [], "types": ["Drug"]}, 404, "neither a type nor an entity"),
    ("/encode", {"text": "a", "types": []}, 422, "There is no such field"),
    ("/encode", {"text": "a" * 20_001}, 422, "at most 20000"),
    ("/encode", {"texts": ["a" * 20_000] * 6}, 422, "120,000 characters"),
    ("/predict", {"task": "hone", "text": "a"}, 404, "home"),
    ("/predict", {"task": "home", "texts": [*["[[a]]"] * 17, "b"]}, 422, "texts[17]: "),
    ("/link", b'{"text": ', 400, "not JSON"),
    ("/link", b'{"text": "\xff"}', 400, "body"),
    ("/link", b"[" * 100_000, 400, "body"),
    ("/link", rb'{"text": "\ud800"}', 422, "surrogate"),
    ("/similar", b'{"query": "ferry", "top": NaN}', 422, "top: "),
]


def test_a_mistake_is_named(client):
    for route, body, status, message in MISTAKES:
        sent = {"content" if isinstance(body, bytes) else "json": body}
        response = client.post(route, headers=JSON, **sent)
        assert (response.status_code, message in response.json()["detail"]) == (status, True), (
            route,
            response.text,
        )
    assert client.post("/link", data={"text": "a"}).status_code == 415


def test_a_wrong_route_is_named_before_a_wrong_type_of_body(client):
    statuses = {"/links": 404, "/link/": 404, "/health": 405, "/project": 405, "/predict": 415}
    assert {
        route: client.post(route, data={"text": "a"}).status_code for route in statuses
    } == statuses


def test_no_body_makes_the_server_fail(client):
    texts = st.text() | st.sampled_from(["Ansa", "?", "lives in", "[[Ansa]] [[", "[[ ]]"])
    some = st.lists(texts, max_size=3)
    bodies = st.one_of(
        st.tuples(st.sampled_from(["/link", "/encode"]), st.builds(dict, texts=some)),
        st.tuples(
            st.just("/similar"), st.builds(dict, query=texts) | st.builds(dict, queries=some)
        ),
        st.tuples(st.just("/complete"), st.builds(dict, head=texts, relation=texts)),
        st.tuples(st.just("/predict"), st.builds(dict, task=st.just("home"), texts=some)),
    )

    @given(bodies)
    def check(asked):
        assert client.post(asked[0], json=asked[1]).status_code in (200, 404, 422)

    check()


def test_a_body_that_is_too_large_or_too_slow_is_refused(start):
    client = start(limits=LIMITS._replace(body_bytes=100, stall_seconds=0.5))
    for body in (b" " * 101, iter([b" " * 60] * 2)):  # with a declared length, and chunked
        assert client.post("/link", content=body, headers=JSON).status_code == 413
    with socket.create_connection((client.base_url.host, client.base_url.port), 60) as connection:
        head = "POST /link HTTP/1.1\nHost: localhost\nContent-Type: application/json\n"
        connection.sendall(f"{head}Content-Length: 9\n\n{{".replace("\n", "\r\n").encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize(("requests", "status"), [(2, 200), (1, 429)])
def test_a_slow_request_holds_up_no_health_check_or_lookup(start, monkeypatch, requests, status):
    began, may_end, run = threading.Event(), threading.Event(), Encoder._run

    def held(*arguments):
        began.set()
        may_end.wait(60)
        return run(*arguments)

    monkeypatch.setattr(Encoder, "_run", held)
    client = start(limits=LIMITS._replace(requests=requests))
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(client.post, "/encode", json={"text": "Ansa"})
        assert began.wait(60)
        assert client.get("/health").json() == {"status": "ok"}
        assert client.post("/link", json={"text": "Ansa"}).status_code == status
        assert not slow.done()
        may_end.set()
        assert slow.result().status_code == 200


def test_a_token_guards_all_that_tells_of_the_project(start):
    client = start(token="sesame")
    for header, status in [
        ("", 401),
        ("Bearer sesam", 401),
        ("sesame", 401),
        ("bearer sesame", 200),
    ]:
        headers = {"Authorization": header}
        assert client.post("/link", json={"text": "a"}, headers=headers).status_code == status
        assert client.get("/project", headers=headers).status_code == status
    assert {client.get(route).status_code for route in ("/", "/health", "/docs")} == {200}


def test_without_a_token_only_the_loopbacks_names_are_answered(client):
    for host, status in [("LOCALHOST:1", 200), ("[::1]:1", 200), ("example.test", 403)]:
        assert client.get("/project", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("host", "address", "token", "is_made"),
    [
        ("0.0.0.0", "0.0.0.0", None, True),
        ("::", "::", None, True),
        ("", "0.0.0.0", None, True),
        ("localhost", "192.0.2.1", None, True),
        ("0.0.0.0", "0.0.0.0", "sesame", False),
        ("alias", "127.0.0.1", None, False),
        ("::1", "::1", None, False),
    ],
)
def test_beyond_the_loopback_there_is_always_a_token(monkeypatch, host, address, token, is_made):
    """No socket is opened: `address` is what one would report."""
    service = MagicMock(project="out", parts=["words"], tasks={}, relations=[], examples={})
    stand_ins = {name: MagicMock() for name in ("listen", "http_server")}
    stand_ins["listen"]().__enter__().getsockname.return_value = (address, 8000)
    for name, stand_in in (stand_ins | {"Service": lambda *_: service}).items():
        monkeypatch.setattr(launch, name, stand_in)
    monkeypatch.setattr(wk, "load", MagicMock())
    monkeypatch.delenv("WORDKNIT_TOKEN", raising=False)
    command = ["serve", "out", "--host", host, *(["--token", token] if token else [])]
    printed = CliRunner().invoke(main, command).stdout
    made = json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout).get("token")
    assert (bool(made), "/#token=" in printed) == (is_made, is_made)
    assert not made or (len(made) >= 32 and made not in printed)
    client = TestClient(stand_ins["http_server"].call_args.args[0], "http://localhost")
    assert client.get("/project").status_code == (401 if token or is_made else 200)
    headers = {"Authorization": f"Bearer {token or made}"}
    assert client.get("/project", headers=headers).status_code == 200


def test_a_taken_port_and_an_empty_token_are_named(served, client):
    options = {"host": "127.0.0.1", "port": client.base_url.port, "threads": 1, "on_ready": print}
    with pytest.raises(wk.WordknitError, match="is in use"):
        launch.serve(served, token=None, **options)
    with pytest.raises(wk.WordknitError, match="token is empty"):
        launch.serve(served, token="", **options)
