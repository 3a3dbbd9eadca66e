"""The manual's commands and code, run on the tutorial's files with a tiny base model."""

import re
import shlex
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

from wordknit.cli import main
from wordknit.settings.encoder import ENGLISH_BASE

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("README*.md"), *sorted(ROOT.glob("docs/*.md"))]
BRIEF = {
    "train": "encoder.steps=2",
    "finetune": "finetune.epochs=1",
    "compare": "finetune.epochs=1",
}
SAME_ON_ANY_BASE = ("inspect", "link", "export")


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)


def commands(page):
    """Yield the arguments of each wordknit command on a page, and the output shown below it."""
    for language, block in re.findall(r"```(sh|console)\n(.*?)```", text_of(page), re.DOTALL):
        prompt = r"^\$ " if language == "console" else "^"
        for entry in re.split(prompt, block.replace("\\\n", ""), flags=re.MULTILINE):
            line, _, shown = entry.partition("\n")
            if "wordknit" in (words := shlex.split(line, comments=True)):
                yield words[words.index("wordknit") + 1 :], shown


@pytest.fixture
def tutorial_files(world, write, tmp_path, monkeypatch):
    for name, text in re.findall(r"`(\S+)`:\n\n```text\n([^`]*)", text_of("docs/tutorial.md")):
        write(name, text)
    shutil.copytree(world.base, tmp_path / ENGLISH_BASE)  # a folder comes before the hub
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def follow(wordknit, tutorial_files):
    """Run a page's commands, and return all that each kind of command printed."""

    def follow(page):
        printed = defaultdict(str)
        for (command, *rest), shown in commands(page):
            if command == "serve":
                continue
            brief = ["--threads", 1, "--set", BRIEF[command]] if command in BRIEF else []
            output = wordknit(command, *rest, *brief).stdout
            if command in SAME_ON_ANY_BASE:
                assert set(shown.splitlines()) - {"..."} <= set(output.splitlines())
            printed[command] += output
        return printed

    return follow


def test_the_readme_runs(follow):
    printed, names = follow("README.md"), {}
    assert "[Bob Dylan] wrote [Blowin' in the Wind]" in printed["link"]
    assert "uses Sonny Rollins" in printed["predict"]
    assert not any("\x1b" in output for output in printed.values()), "piped output is plain"
    exec(blocks("README.md", "python")[0].replace('.tsv")', '.tsv", encoder={"steps": 2})'), names)
    assert len(names["output"].entities) == 2


def test_the_tutorial_runs_and_its_model_loads_as_the_page_on_deployment_says(follow):
    printed, names = follow("docs/tutorial.md"), {}
    assert "[Dylan → Bob Dylan] met [Joan Baez] in [New York]" in printed["link"]
    assert "uses Miles Davis" in printed["predict"]
    assert "uses Sonny Rollins" in printed["predict"]
    assert Path("out/report.html").exists()
    exec("".join(blocks("docs/tutorial.md", "python")), names)
    assert names["links"]["entity"].tolist() == ["Joan Baez", "John Coltrane"]
    in_project = names["project"].predict("genre", names["answer"].text)
    assert names["answer"].scores == pytest.approx(in_project.scores, abs=1e-4)
    names["project"].export("encoder", "model", task="genre")
    exec("".join(blocks("docs/deployment.md", "python")), names)
    assert names["model"](**names["collator"](names["rows"])).logits.shape == (2, 2)


def test_the_page_on_python_runs(tutorial_files):
    code, names = "".join(blocks("docs/python.md", "python")), {}
    code = code.replace('"aliases.csv")', '"aliases.csv", encoder={"steps": 2})')
    exec(code.replace("seeds=3", 'seeds=1, finetune={"epochs": 1}'), names)
    assert "Joan_Baez" in names["entities"].vectors
    assert names["output"].entity_hidden_state.shape == (1, 1, 100)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_command_on_a_page_parses(page):
    for (name, *rest), _ in commands(page):
        assert main.commands[name].make_context(name, rest).params


@pytest.mark.parametrize("name", main.commands)
def test_each_help_has_an_example_that_parses(name):
    [example] = re.findall(r"Example: wordknit (.*)", (command := main.commands[name]).help)
    first, *rest = shlex.split(example)
    assert first == name
    command.make_context(name, rest)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target).lower(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert anchor in anchors
