"""A message names flags on the command line, and keywords in Python."""

import ast
import inspect
import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from commands import run_command
from wordknit.cli import main
from wordknit.errors import excerpt
from wordknit.formats.tables.refusals import flags
from wordknit.keywords import FUNCTIONS, RENAMED, SWITCHES, for_the_caller

SOURCE = Path(wk.__file__).parent
TEXTS = st.lists(st.sampled_from([*"a '\"\\,.=é\n", " --force", "`wordknit train`"])).map("".join)


def messages():
    """Yield the strings of the source that are no docstrings, where Python may show them."""
    for path in SOURCE.rglob("*.py"):
        if {"cli", "server", "keywords.py", "demo.py"}.isdisjoint(path.relative_to(SOURCE).parts):
            nodes = list(ast.walk(ast.parse(path.read_bytes())))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            texts = (node for node in nodes if isinstance(node, ast.Constant))
            yield from (str(node.value) for node in texts if node not in docstrings)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Name a new file, or add --overwrite.", "Name a new file, or add overwrite=True."),
        ("--task and --test go together.", "task= and test= go together."),
        ("The graph's --valid-triples isn't --as.", "The graph's valid_triples= isn't kind=."),
        ("Use --device cpu, or leave it out.", 'Use device="cpu", or leave it out.'),
        ("Add --only words,linker.", 'Add only="words,linker".'),
        ("--forget drops it, as --forget words.dim.", 'forget= drops it, as forget="words.dim".'),
        ("Give --task NAME, or --history.", "Give task=NAME, or history=True."),
        ("Add --columns a=b --columns c=,, or not.", 'Add columns={"a": "b", "c": ","}, or not.'),
        ("Run `wordknit train` with --corpus.", "Run `wk.train` with corpus=."),
        ("`wordknit train DIR --only linker --force`", '`wk.train(…, only="linker", force=True)`'),
        ("`wordknit evaluate --triples` scores.", "`project.evaluate(…, triples=)` scores."),
        ("recipe: --graph /a --set words.dim=3 --seed 1", "recipe: graph=/a words.dim=3 seed=1"),
        ("Give torchrun --nproc-per-node 2.", "Give torchrun --nproc-per-node 2."),
        ("/hub/models--a--b/--c does not exist.", "/hub/models--a--b/--c does not exist."),
    ],
)
def test_flags_become_keywords(message, expected):
    assert str(wk.WordknitError(message)) == expected
    assert for_the_caller(expected) == expected, "one error may quote another"


@given(TEXTS)
def test_the_users_text_stays_as_it_is(text):
    told = for_the_caller(f"The graph's {excerpt(text)} needs --force.")
    assert told == f"The graph's {excerpt(text)} needs force=True."


@given(st.dictionaries(st.sampled_from(["text", "my file.csv:head"]), TEXTS, min_size=1))
def test_advised_columns_can_be_pasted(columns):
    columns = {role: f"{name}x" for role, name in columns.items()}
    assert json.loads(for_the_caller(f"Add {flags(columns)}.")[len("Add columns=") : -1]) == columns


def test_each_flag_in_a_message_is_a_keyword_of_the_interface():
    callables = [getattr(wk, name) for name in dir(wk)] + list(vars(wk.Project).values())
    functions = filter(inspect.isfunction, callables)
    keywords = {name for function in functions for name in inspect.signature(function).parameters}
    options = [option for command in main.commands.values() for option in command.params]
    switches = {option.opts[0][2:] for option in options if getattr(option, "is_flag", False)}
    found = (re.findall(r"(?<!\S)(?<!torchrun )--([a-z][\w-]*)", text) for text in messages())
    named = {flag for some in found for flag in some} - {"set"}
    assert len(named) > 30
    assert {RENAMED.get(flag, flag).replace("-", "_") for flag in named} <= keywords
    assert named & switches == named & SWITCHES
    assert main.commands.keys() & set(dir(wk)) == FUNCTIONS


def test_one_mistake_is_told_in_the_words_of_each_caller(write, tmp_path, capsys):
    graph = write("graph.csv", "drug,effect,disease,year\na,b,c,1\n")
    for _ in range(2):  # a command leaves nothing behind
        with pytest.raises(wk.WordknitError, match=r'columns={"head": "drug"') as refusal:
            wk.train(tmp_path / "out", graph=graph)
        assert "--" not in str(refusal.value)
        told = run_command("train", tmp_path / "out", "--graph", graph, status=2)
        assert "--columns head=drug" in told
    wk.train_linker([("1", "r", "2")], threads=1)
    assert "Give their names with names=." in capsys.readouterr().err
