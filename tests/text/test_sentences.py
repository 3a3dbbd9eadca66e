import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordknit.text.sentences import pieces, sentence_starts


@pytest.mark.parametrize(
    "sentences",
    [
        ["It rained. ", "Did it? ", '"Yes!" ', "We left."],
        ["Dr. Fenn met J. R. Hollis at St. Elwin, i.e. at 3.30 approx. by the quay."],
        ["猫在码头。", "它看船吗？", "“看！”", "好"],
        ["A heading\n\n", "A line that is\nwrapped."],
        ["lower case.\n", "a line each."],
    ],
)
def test_sentences(sentences):
    starts = [len("".join(sentences[:i])) for i in range(len(sentences))]
    assert sentence_starts("".join(sentences)) == starts


@given(st.text("ab 。", max_size=60), st.integers(1, 12))
def test_pieces_hold_all_the_text_within_the_limit(text, longest):
    cut = list(pieces(text, longest))
    assert "".join(cut) == text
    assert max(map(len, cut)) <= longest


def test_pieces_keep_words_whole():
    assert list(pieces("ferry tide rope", 12)) == ["ferry tide ", "rope"]
