"""The manual's commands and code, run on the tutorial's files with a tiny base model."""

import re
import shlex
import shutil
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


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)


@pytest.fixture
def follow(wordknit, world, write, tmp_path, monkeypatch):
    """Run a page's commands, and return what each printed."""
    for name, text in re.findall(r"`(\S+)`:\n\n```text\n([^`]*)", text_of("docs/tutorial.md")):
        write(name, text)
    shutil.copytree(world.base, tmp_path / ENGLISH_BASE)  # a folder comes before the hub
    monkeypatch.chdir(tmp_path)

    def follow(page):
        printed = {}
        for line in "".join(blocks(page, "sh")).splitlines():
            program, command, *rest = shlex.split(line, comments=True)
            if program == "wordknit" and command != "serve":
                brief = ["--threads", 1, "--set", BRIEF[command]] if command in BRIEF else []
                printed[command] = wordknit(command, *rest, *brief).stdout
        return printed

    return follow


def test_the_readme_runs(follow):
    printed, names = follow("README.md"), {}
    assert "[Bob Dylan] wrote [Blowin' in the Wind]" in printed["link"]
    assert not any("\x1b" in own for own in printed.values()), "piped output is plain"
    exec(blocks("README.md", "python")[0].replace('.tsv")', '.tsv", encoder={"steps": 2})'), names)
    assert len(names["output"].entities) == 2


def test_the_tutorial_runs_and_its_model_goes_on_as_the_page_on_exports_says(follow):
    printed, names = follow("docs/tutorial.md"), {}
    assert "[Dylan → Bob Dylan] met [Joan Baez] in [New York]" in printed["link"]
    assert "uses Miles Davis" in printed["predict"]
    assert Path("out/report.html").exists()
    Path("genre-model").rename("model")
    exec("".join(blocks("docs/exporting.md", "python")), names)
    assert names["model"](**names["collator"](names["rows"])).logits.shape == (2, 2)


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
            assert anchor in [re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in headings]
