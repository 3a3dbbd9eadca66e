from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordknit.text import numbering
from wordknit.text.tokens import tokenize


@given(texts=st.lists(st.text("ab,'1 \t\n\0é", max_size=12), max_size=9))
def test_bags_hold_each_text_s_words_numbered_as_they_come(texts):
    numbers = numbering.Numbering()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numbering, "_TEXTS_AT_ONCE", 4)
        members, starts = numbers.bags(texts, tokenize)
    expected, words = list(map(tokenize, texts)), list(numbers)
    assert [[words[at] for at in members[a:b]] for a, b in pairwise(starts)] == expected
    assert words == list(dict.fromkeys(word for text in expected for word in text))
