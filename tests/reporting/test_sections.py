import json

import wordknit as wk
from wordknit.project.folder import ProjectFolder
from wordknit.reporting.sections import highlighted

GRAPH = [("Port_Elwin", "near", "Upper_Tarn"), ("Boats", "serves", "Port_Elwin")]


def examples_of(project):
    return ProjectFolder(project.path).manifest("linker")["examples"]


def written(example):
    return "".join(
        f"*{part.text}*" if part.is_focus else f"[{part.text}]" if part.entity else part.text
        for part in highlighted(example)
    )


def test_each_entry_of_the_audit_keeps_its_sentence_through_an_update(write, tmp_path):
    filler = "It rained. " * 300  # so that the corpus's sample ends before the last sentence
    lines = [
        "Snow fell. The boat left Port Elwin. It sank.",
        *["We took the boat home."] * 30,
        f"{filler}Then {'on and ' * 30}on to Upper Tarn and Port Elwin{' and on' * 30}.",
    ]
    quick = {"threads": 1, "entities": {"dim": 10, "epochs": 1}, "linker": {"dim": 0}}
    corpus, folder = write("corpus.txt", "\n".join(lines)), tmp_path / "out"
    marked = {
        "text": "By boat to Port Elwin",
        "mentions": [{"start": 11, "end": 21, "entity": "Port_Elwin"}],
    }
    links = write("links.jsonl", json.dumps(marked))  # so that "boat" is left out
    inputs = {"corpus": corpus, "graph": GRAPH, "links": links}
    project = wk.train(folder, **inputs, only="entities,linker", **quick)
    examples = examples_of(project)
    assert list(map(written, examples["sentences"])) == ["The boat left [Port Elwin]."]
    assert written(examples["left_out"]["boat"]) == "The *boat* left [Port Elwin]."
    assert written(examples["frequent"]["Upper Tarn"]) == (
        f"…{'on and ' * 9}on to *Upper Tarn* and [Port Elwin]{' and on' * 7} and…"
    )
    wk.train(folder, graph=[("Marl_Cross", "near", "Upper_Tarn")], update=True, threads=1)
    assert examples_of(project) == examples
