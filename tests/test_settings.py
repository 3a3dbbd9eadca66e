from pathlib import Path

import pytest

import wordknit as wk
from wordknit.settings.run import SECTIONS, gather_settings


def test_toml_text_and_keywords_say_the_same(write):
    config = write("a.toml", "\ufeff[words]\ndim = 50\nsample = 1e-4\n[entities]\nnorm = 1\n")
    as_text = {"words.dim": "50", "WORDS.Sample": "1e-4", "entities.norm": "L1"}
    as_keywords = {"words": {"dim": 50, "sample": 1e-4}, "entities": {"norm": 1}}
    assert (
        gather_settings(config, {})
        == gather_settings(None, as_text)
        == gather_settings(None, as_keywords)
    )
    assert gather_settings(config, {}).words.dim == 50


def test_an_override_changes_one_setting_of_the_file(write):
    words = gather_settings(
        write("a.toml", "[words]\ndim = 50\nwindow = 2"), {"words": {"dim": 9}}
    ).words
    assert (words.dim, words.window) == (9, 2)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("words.dimm", 1, "Did you mean 'words.dim'"),
        ("word.dim", 1, "Did you mean 'words.dim'"),
        ("dim", 1, "'words.dim' or 'entities.dim'"),
        ("seed", 1, "use seed="),
        ("words.dim", "wide", "words.dim cannot be 'wide'"),
        ("words.dim", 0, "greater than or equal to 1"),
        ("words.learning_rate", "nan", "finite"),
        ("entities.norm", "3", "1 or 2"),
        ("encoder.fusion", "sum", "'residual' or 'paper'"),
    ],
)
def test_a_bad_setting_is_named(name, value, message):
    with pytest.raises(wk.WordknitError, match=message):
        gather_settings(None, {name: value})


def test_bad_toml_names_the_file_and_the_line(write):
    with pytest.raises(wk.WordknitError, match=r"a\.toml.*line 2"):
        gather_settings(write("a.toml", "[encoder]\nfusion = paper"), {})


def test_every_setting_is_in_the_manual():
    manual = (Path(__file__).parent.parent / "docs/settings.md").read_text(encoding="utf-8")
    assert [name for kind in SECTIONS for name in kind.names() if f"`{name}`" not in manual] == []
