"""However a job ends, it tells why once, and leaves nothing that could abort Python's exit."""

import json
import sys

import pytest

import endings
from launching import finished, from_scratch, started_by_hand

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the loopback device lo")


@pytest.fixture(scope="module")
def outcomes(world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("endings")
    command = [endings.__file__, folder, world.corpus, world.graph, world.base]
    jobs = started_by_hand(command, command, start=from_scratch)  # the order of imports matters
    statuses, outputs, notes = zip(*map(finished, jobs), strict=True)
    assert statuses == (0, 0), notes
    return list(map(json.loads, outputs))


@pytest.mark.parametrize(
    ("ending", "told"),
    [
        ("success", [None, None]),
        ("Ctrl-C in the encoder", ["", "Ctrl-C"]),
        ("a mistake in the first", ["a mistake", ""]),
        ("a mistake in the second", ["", "a mistake"]),
        ("a mistake in the program's group", ["", "a mistake"]),
        ("success after failures", [None, None]),
        ("a late process", ["a mistake", ""]),
    ],
)
def test_one_process_tells_and_no_thread_of_gloo_is_left(outcomes, ending, told):
    assert [outcome[ending] for outcome in outcomes] == [
        {"told": message, "threads": 0} for message in told
    ]
