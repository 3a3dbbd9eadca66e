"""Knowledge masking and ZEN, from `train` to `compare`."""

import json
import shutil

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer, BertForPreTraining

import wordknit as wk
from families import write_tiny_base
from invented import SENTENCE, TOWNS, documents
from wordknit.cli.comparison import show_ranking
from wordknit.project.folder import ProjectFolder
from wordknit.tasks.comparison import arms

ENCODERS = {
    "zen": {"architecture": "zen", "masking": "phrase", "ngrams": 50},
    "bert": {"architecture": "bert", "masking": "staged"},
    "ernie": {"masking": "mixed"},
}
QUICK = {"threads": 1, "finetune": {"epochs": 10, "learning_rate": 0.003}}


@pytest.fixture(scope="module")
def projects(world, tmp_path_factory):
    folder, shared = tmp_path_factory.mktemp("three"), {"steps": 45, "learning_rate": 0.002}
    only = {"zen": None, "bert": "linker,encoder", "ernie": "entities,linker,encoder"}
    return {
        name: wk.train(
            folder / name,
            **world.arguments(encoder={"base": world.base} | shared | settings, linker={"dim": 0})
            | {"graph": None if name == "zen" else world.graph, "only": only[name]},
        )
        for name, settings in ENCODERS.items()
    }


def town_rows(count, seed):
    """Every other text is a first sentence alone, as SENTENCE is. Or the words of the second would
    tell the town just as well, and nothing would make a model learn its name."""
    return "".join(
        f"{text[: text.index('.') + 1] if number % 2 else text}\t{town}\n"
        for number, text in enumerate(documents(count, seed))
        for town in TOWNS
        if town.replace("_", " ") in text
    )


@pytest.fixture(scope="module")
def towns(tmp_path_factory):
    path = tmp_path_factory.mktemp("towns") / "towns.tsv"
    path.write_text(town_rows(120, seed=2), encoding="utf-8")
    return path


@pytest.mark.parametrize("name", ENCODERS)
def test_each_pretrains_encodes_and_learns_a_task(projects, towns, write, name):
    project = projects[name]
    figures = ProjectFolder(project.path).manifest("encoder")["held_out"]
    assert figures["after"]["mlm"] < 0.8 * figures["before"]["mlm"]
    output = project.encode(SENTENCE)
    assert len(output.entities) == len(output.mentions) == (0 if name == "zen" else 2)
    valid = write("valid.tsv", town_rows(60, seed=4))  # a dozen would keep an epoch by luck
    assert wk.finetune(project, task="towns", train=towns, valid=valid, **QUICK)["accuracy"] > 0.9
    prediction = wk.load(project).predict("towns", SENTENCE)
    assert (prediction.label, bool(prediction.entities)) == ("Port_Elwin", name == "ernie")
    assert prediction.score > 0.8
    unseen = write("unseen.tsv", town_rows(60, seed=3))
    assert wk.load(project).evaluate(task="towns", test=unseen)["accuracy"] > 0.9


def test_zen_needs_no_graph_and_takes_a_bert_s_arguments(projects):
    project = projects["zen"]
    assert project.parts == ["words", "encoder"]
    network = AutoModel.from_pretrained(project.path / "encoder")
    tokens = AutoTokenizer.from_pretrained(project.path / "encoder")(SENTENCE, return_tensors="pt")
    assert (network.match(tokens["input_ids"])[0] >= 0).any()
    found = network(**tokens).last_hidden_state[0, 1:-1].detach()
    np.testing.assert_allclose(found, project.encode(SENTENCE).tokens, atol=1e-5)


def test_bert_is_saved_as_a_stock_checkpoint(projects):
    folder = projects["bert"].path / "encoder"
    config = json.loads((folder / "config.json").read_text())
    assert (config["model_type"], config["architectures"]) == ("bert", ["BertForPreTraining"])
    network, report = BertForPreTraining.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values())
    with torch.no_grad():
        tokens = network.bert(
            **AutoTokenizer.from_pretrained(folder)(SENTENCE, return_tensors="pt")
        )
    output = projects["bert"].encode(SENTENCE)
    np.testing.assert_allclose(tokens.last_hidden_state[0, 1:-1], output.tokens, atol=1e-5)
    np.testing.assert_allclose(output.entities[1], output.tokens[3:5].mean(axis=0), atol=1e-6)


def test_a_lexicon_file_is_an_input(world, write, tmp_path, capsys):
    def train(entries, **settings):
        encoder = {"base": world.base, "steps": 0, "lexicon": write("lexicon.txt", entries)}
        wk.train(tmp_path / "out", corpus=world.corpus, only="encoder", encoder=encoder | settings)
        return capsys.readouterr().err

    assert "2 n-grams: port elwin, by the" in train(
        "Port Elwin\n\nby the\nmill\n", architecture="zen"
    )
    assert "will be replaced (other lexicon)" in train("by the\n", architecture="zen")
    with pytest.raises(wk.WordknitError, match="has 2 to 7 subwords"):
        train("mill\n", architecture="zen")
    assert "lexicon has no effect" in train("by the\n", architecture="bert")
    counted = "Port Elwin,12\nby the\t40\n青岚镇 3 n"
    assert "3 n-grams: port elwin, by the, 青 岚 镇\n" in train(counted, architecture="zen")
    assert "no entry of encoder.lexicon occurs" in train("mill mill", architecture="zen")
    with pytest.raises(wk.WordknitError, match="needs"):
        train("by the\n", architecture="bert", masking="mixed")


@pytest.mark.usefixtures("few_resamplings")
def test_several_projects_are_ranked_each_with_its_controls(
    projects, write, tmp_path, monkeypatch, capsys
):
    copies = [shutil.copytree(project.path, tmp_path / name) for name, project in projects.items()]
    towns = write("towns.tsv", town_rows(36, seed=2))
    fine_tune, trained = arms.fine_tune, []

    def noting(encoder, *arguments, title, **options):
        trained.append((title.split(",")[0], encoder.config.model_type))
        return fine_tune(encoder, *arguments, title=title, **options)

    monkeypatch.setattr(arms, "fine_tune", noting)
    quick = {"threads": 1, "finetune": {"epochs": 1, "learning_rate": 0.001}}
    result = wk.compare(copies, train=towns, test=towns, seeds=1, **quick)
    assert trained == [
        *[("plain", "bert"), ("knowledge", "wordknit-zen"), ("pretrained", "bert")],
        *[("knowledge", "bert"), ("pretrained", "bert")],
        *[("knowledge", "wordknit-ernie"), ("shuffled", "wordknit-ernie")],
    ]
    means = [entry["arms"]["knowledge"]["mean"] for entry in result["ranking"]]
    assert means == sorted(means, reverse=True)
    behind = [entry["against_first"]["gain"] for entry in result["ranking"][1:]]
    assert behind == pytest.approx(np.subtract(means[1:], means[0]))
    show_ranking(result)
    printed = capsys.readouterr()
    assert "7 runs to go" in printed.err
    assert "BERT with staged masking, 45 steps" in printed.out
    with pytest.raises(wk.WordknitError, match="each of them once"):
        wk.compare([copies[0]] * 2, train=towns, test=towns)


@pytest.mark.parametrize(("family", "architecture"), [("roberta", "ernie"), ("modernbert", "bert")])
def test_another_family_goes_from_train_to_export(world, towns, tmp_path, family, architecture):
    base = write_tiny_base(tmp_path / "base", family)
    encoder = {"base": base, "steps": 3, "architecture": architecture}
    only = "entities,linker,encoder"
    project = wk.train(
        tmp_path / "p", **world.arguments(encoder=encoder, linker={"dim": 0}, only=only)
    )
    encoding = project.encode(SENTENCE * 20)
    assert len(encoding.tokens) == len(encoding.pieces) > 64
    assert len(encoding.entities) == 40
    wk.finetune(project, task="towns", train=towns, threads=1, finetune={"epochs": 1})
    prediction = wk.load(project).predict("towns", SENTENCE)
    wk.load(project).export("encoder", out := tmp_path / "out", task="towns")
    card = (out / "README.md").read_text()
    assert f"`{family}` encoder" in card
    exec(card.split("```")[1].removeprefix("python"), names := {"folder": out})
    logits = names["model"](**names["collator"]([SENTENCE])).logits
    assert logits.softmax(dim=1).max().item() == pytest.approx(prediction.score, abs=1e-5)
    assert type(AutoModel.from_pretrained(out)) is type(names["model"].base_model)
