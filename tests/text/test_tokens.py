import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from wordknit.text.characters import is_chinese


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Bob Dylan wrote it, (twice)!", "bob dylan wrote it twice"),
        ("old\u2009mill\u00a0road", "old mill road"),
        ("Dylan's DYLAN’S don’t 'quoted' O'Brien", "dylan dylan don't quoted o'brien"),
        ("3.14 1,000 end.Next well-known new_york", "3.14 1,000 end next well known new_york"),
        ("Cafe\u0301 CAFÉ ＧＰＳ ﬁsh", "café café gps fish"),
        ("hy\u00adphen Aspirin™", "hyphen aspirin"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("码头的猫在睡觉。", "码头 的 猫 在 睡觉"),
        ("用GPS找到3只猫", "用 gps 找到 3 只 猫"),
        ("... \ud83d", ""),
    ],
)
def test_words(text, words):
    assert wk.tokenize(text) == words.split()


@given(st.text() | st.text("as'’ 1.,_\n\u0301\u00a0\u00ad猫的Σ"))
def test_no_word_spans_white_space(text):
    assert wk.tokenize(text) == [word for chunk in text.split() for word in wk.tokenize(chunk)]


def test_the_language_is_that_of_most_words():
    assert is_chinese("Bob Dylan 写了一首很有名的歌，叫做答案在风中飘")
    assert not is_chinese("Ferry crews drink 茶 in 青岚镇 every day")
    assert not is_chinese("")
