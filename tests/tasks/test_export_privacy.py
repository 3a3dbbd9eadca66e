"""An exported model holds no word that comes only from the user's text, and lists what it holds."""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest
from safetensors.numpy import load_file
from transformers import AutoTokenizer

import wordknit as wk
from commands import run_command
from invented import documents
from wordknit import store
from wordknit.encoder import Collator, WordknitErnieForTask
from wordknit.linking.mentions.tokens import stems_of
from wordknit.linking.saving import load_bundle

SURNAME, RECORD, DIAGNOSIS, NICKNAME = SECRETS = "Zyxkowsky", "MRN4471902", "syphilis", "Quuxie"
SAVED = Path(__file__).parent.parent / "project/saved"


def marked(text, words, entity):
    start = text.index(words)
    return {
        "text": text,
        "mentions": [{"start": start, "end": start + len(words), "entity": entity}],
    }


def write_records(path, records):
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def rows_of(export):
    with (export / "text.tsv").open(encoding="utf-8", newline="") as file:
        return [tuple(row) for row in csv.reader(file, delimiter="\t")][1:]


def found_in(folder, secrets):
    """Exports hold nothing compressed, so their bytes are all there is to search."""
    paths = [path for path in folder.rglob("*") if path.is_file()]
    assert {path.suffix for path in paths} <= {".json", ".npy", ".safetensors", ".md", ".tsv"}
    held = b"\0".join(path.name.encode() + path.read_bytes() for path in paths).lower()
    return [
        secret
        for secret in secrets
        if any(stems_of([secret])[0].encode(code) in held for code in ("utf-8", "utf-32-le"))
    ]


@pytest.fixture(scope="module")
def clinic(world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    notes = [f"{SURNAME} {RECORD} has {DIAGNOSIS} in Port Elwin, day {day}." for day in range(30)]
    corpus = [{"text": text} for text in documents(40)]
    corpus += [marked(text, SURNAME, "Ansa") for text in notes]
    links = [
        *(marked(text, RECORD, "Ansa") for text in notes[:2] * 2),
        marked(notes[2], f"{DIAGNOSIS} in Port Elwin", "Port_Elwin"),
        *(marked(f"{NICKNAME} is Brin{end}", NICKNAME, "Brin") for end in ("", " ", ". Seen.")),
        *(marked(f"Annie met {SURNAME} on day {day}", "Annie", "Ansa") for day in range(3)),
    ]
    base = Path(shutil.copytree(world.base, folder / "base"))
    settings = json.loads((base / "tokenizer_config.json").read_text())
    settings["dictionary_file"] = str(folder / "words.txt")
    (base / "tokenizer_config.json").write_text(json.dumps(settings))
    (folder / "aliases.tsv").write_text("Brin\tOld Brin\n")
    (folder / "overrides.txt").write_text("the port = Port_Elwin\nFenn\n")
    project = wk.train(
        folder / "project",
        corpus=write_records(folder / "corpus.jsonl", corpus),
        links=write_records(folder / "links.jsonl", links),
        graph=world.graph,
        aliases=folder / "aliases.tsv",
        types={"Brin": "Pilot"},
        descriptions={"Ansa": f"Has {DIAGNOSIS}."},
        overrides=folder / "overrides.txt",
        only="entities,linker,encoder",
        threads=1,
        entities={"dim": 10, "epochs": 1},
        linker={"dim": 8, "epochs": 1},
        encoder={"base": base, "steps": 0},
    )
    examples = [{"text": text, "label": "ab"[day % 2]} for day, text in enumerate(notes[:10])]
    train = write_records(folder / "train.jsonl", examples)
    wk.finetune(project, task="t", train=train, threads=1, finetune={"epochs": 1})
    return wk.load(project.path), [record["text"] for record in links]


@pytest.mark.parametrize("task", [None, "t"])
def test_no_byte_of_an_export_comes_from_the_corpus_or_from_rare_links(clinic, tmp_path, task):
    (project, links), out = clinic, tmp_path / "out"
    text = f"{SURNAME}, {RECORD}, {NICKNAME}, Annie, Old Brin, Fenn, the port"
    assert len(project.link(text)) == 5
    assert project.similar(SURNAME, among="entities") == project.similar("Ansa", among="entities")
    assert project.similar(DIAGNOSIS, source="words", among="entities")
    project.export("encoder", out, task=task)
    digests = [store.fingerprint([text]) for text in links]
    assert not re.search("[0-9a-f]{32}", (out / "wordknit/gold.json").read_text())
    assert found_in(out, [*SECRETS, *digests, project.path.parent.name, "Annie"]) == ["Annie"]
    linker = load_bundle(out)[0]
    assert [mention.entity for mention in linker.link(text)] == ["Ansa", "Brin", "Port_Elwin"]
    assert linker.link("Old Brin")[0].types == ("Pilot",)
    assert [len(found) for found in linker.lookup(["Annie", NICKNAME], 1)] == [1, 0]


def test_an_export_lists_its_text_and_says_what_it_left_out(clinic, tmp_path):
    project, command = clinic[0], ["export", clinic[0].path, "encoder", tmp_path, "--task", "t"]
    report = json.loads(run_command(*command, "--json"))
    vectors = project.entities.vectors
    assert rows_of(tmp_path) == [
        *(("name", name, key) for key, name in zip(vectors.keys, vectors.names, strict=True)),
        *(("alias", "Old Brin", "Brin"), ("type", "Pilot", ""), ("wording", "Annie", "Ansa")),
        *(("override", "the port", "Port_Elwin"), ("override", "Fenn", "")),
        *(("task name", "t", ""), ("label", "a", ""), ("label", "b", "")),
    ]
    holds = {"name": 12, "alias": 1, "type": 1, "wording": 1, "override": 2, "label": 2}
    assert report["holds"] == holds | {"task name": 1}
    assert (report["left_out"]["wordings"], report["left_out"]["descriptions"]) == (4, 1)
    for said in (run_command(*command, "--overwrite"), (tmp_path / "README.md").read_text()):
        assert f"{report['left_out']['corpus_words']} corpus words; 4 learned wordings" in said
        assert "text.tsv lists" in said


def test_zen_s_n_grams_are_listed_and_told_of(tmp_path, capsys):
    project = wk.load(shutil.copytree(SAVED / "format-1-zen-task", tmp_path / "project"))
    project.export("encoder", out := tmp_path / "out", task="towns")
    assert "n-grams come from your text" in capsys.readouterr().err
    assert "n-grams come from your text" in (out / "README.md").read_text()
    rows = load_file(out / "model.safetensors")["bert.ngram_encoder.tokens"]
    listed = [text for kind, text, _ in rows_of(out) if kind == "n-gram"]
    spelt = AutoTokenizer.from_pretrained(out)(listed, add_special_tokens=False)["input_ids"]
    assert spelt == [row[row >= 0].tolist() for row in rows]
    assert "lives in" in listed


def test_a_graph_from_the_corpus_leaves_only_when_allowed(world, write, tmp_path):
    corpus = write("corpus.txt", f"We saw {SURNAME} meet Corvo.\nIt was in the mill.\n" * 9)
    quick = {"linker": {"dim": 0}, "encoder": {"base": world.base, "steps": 0}}
    arguments = world.arguments(corpus=corpus, graph=None, only="entities,linker,encoder", **quick)
    project, out = wk.train(tmp_path / "project", **arguments), tmp_path / "out"
    message = run_command("export", project.path, "encoder", out, status=2)
    assert str(project.path / "extracted" / "graph.tsv") in message
    assert "--allow-extracted" in message
    assert not out.exists()
    run_command("export", project.path, "encoder", out, "--allow-extracted")
    assert ("name", SURNAME, SURNAME) in rows_of(out)
    assert "extracted from the corpus" in (out / "README.md").read_text()


def test_an_export_of_format_1_gives_its_answers_and_can_be_replaced(tmp_path):
    """Its network's files were copies of the task's, so only its own subfolder is kept here."""
    project = shutil.copytree(SAVED / "format-1-ernie-task", tmp_path / "project")
    out = shutil.copytree(Path(__file__).parent / "saved/format-1-export", tmp_path / "out")
    ignored = shutil.ignore_patterns("manifest.json")
    shutil.copytree(project / "tasks/towns", out, ignore=ignored, dirs_exist_ok=True)
    answers = json.loads((SAVED / "format-1-ernie-task-answers.json").read_bytes())
    model, collator = WordknitErnieForTask.from_pretrained(out), Collator.from_pretrained(out)
    scores = model.probabilities(model(**collator([answers["text"]])).logits)[0].tolist()
    labels = model.config.id2label.values()
    assert dict(zip(labels, scores, strict=True)) == pytest.approx(answers["scores"], abs=1e-4)
    linked = load_bundle(out)[0].link(answers["text"])
    assert [mention.entity for mention in linked] == answers["entities"]

    assert found_in(out, ["Annie"]) == ["Annie"]
    disclosure = wk.load(project).export("encoder", out, task="towns", overwrite=True)
    assert (found_in(out, ["Annie"]), disclosure.left_out["wordings"]) == ([], 1)
