import re
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

import wordknit as wk
from wordknit.words.data import indexer
from wordknit.words.data.indexer import BOUNDARY
from wordknit.words.data.stream import word_stream


def lines_of(stream):
    spelled = " ".join(
        "|" if number == BOUNDARY else stream.words[number] for number in stream.mapped()
    )
    return [line.split() for line in spelled.split("|") if line.strip()]


@given(
    st.lists(st.text("abABZ@[`{\x00 é猫的.,_-1'’s\n\r\t\u00a0\u2028", max_size=40)),
    st.integers(1, 3),
)
def test_the_stream_holds_the_tokens_of_each_line_less_the_rare_ones(texts, min_count):
    texts = [*texts, "end end end"]
    lines = [wk.tokenize(line) for text in texts for line in re.split("[\r\n]", text)]
    counts = Counter(word for line in lines for word in line)
    kept = [[word for word in line if counts[word] >= min_count] for line in lines]
    with word_stream(texts) as stream:
        stream.keep([word for word, count in counts.most_common() if count >= min_count])
        assert lines_of(stream) == [line for line in kept if line]
        assert list(zip(stream.words, stream.counts, strict=True)) == [
            pair for pair in counts.most_common() if pair[1] >= min_count
        ]


@given(st.text("aS1_.,'-:\u00ad", max_size=12))
@settings(max_examples=300)
def test_cutting_at_punctuation_splits_no_word(text):
    with word_stream([f"{text} end"]) as stream:
        assert lines_of(stream) == [[*wk.tokenize(text), "end"]]


def test_long_lines_and_forgotten_chunks_change_nothing(monkeypatch):
    monkeypatch.setattr(indexer, "_MOST_PRETOKENS", 1000)
    monkeypatch.setattr("wordknit.words.data.stream._BLOCK", 1000)
    line = [f"w{number % 50_000}" for number in range(300_000)]
    with word_stream(["Ferry.", " ".join(line), "ferry"]) as stream:
        stream.keep(stream.words[::-1])
        assert lines_of(stream) == [["ferry"], line, ["ferry"]]


def test_ready_tokens_are_kept_as_they_are_and_in_order():
    with word_stream(["The ferry", ["New-York", "Ferry!"], "left"]) as stream:
        assert lines_of(stream) == [["the", "ferry"], ["New-York", "Ferry!"], ["left"]]
