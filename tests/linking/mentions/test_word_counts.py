from collections import defaultdict

from hypothesis import given
from hypothesis import strategies as st

from wordknit.linking.mentions.trie import AliasTrie
from wordknit.linking.mentions.word_counts import COLUMNS, count_words

TRIE = AliasTrie.build(["old mill", "tarn"])
WORDS = st.sampled_from(["old", "mill", "tarn", "of", "zork"])


@given(st.lists(st.tuples(st.lists(WORDS, min_size=1, max_size=3), st.booleans()), max_size=8))
def test_it_equals_counting_word_by_word(runs):
    text, spans, words, expected = "", [], [], defaultdict(lambda: dict.fromkeys(COLUMNS, 0))
    for run, is_mention in runs:
        if is_mention:
            spans.append((len(text), len(text) + len(" ".join(run))))
        words += [
            (word, is_mention, is_mention and at == 0, is_mention and at == len(run) - 1)
            for at, word in enumerate(run)
        ]
        text += " ".join(run) + " "
    for at, (word, inside, first, last) in enumerate(words):
        before, after = at + 1 < len(words) and words[at + 1][2], at > 0 and words[at - 1][3]
        for column, holds in zip(COLUMNS, (1, inside, first, last, before, after), strict=False):
            expected[word][column] += holds
    expected.pop("zork", None)  # no word of the graph
    counted = count_words(TRIE, [(text, spans)], {})
    assert counted == {word: list(counts.values()) for word, counts in expected.items()}


def test_a_capital_counts_only_within_a_sentence():
    *_, lower, capital = count_words(TRIE, [("Tarn x. Tarn x Tarn tarn tarn", [])], {})["tarn"]
    assert (lower, capital) == (2, 1)


def test_counts_add_up_and_rare_words_can_be_left_out():
    once = count_words(TRIE, [("tarn tarn mill", [(0, 4)])], {})
    twice = count_words(TRIE, [("tarn tarn mill", [(0, 4)])], once, fewest=3)
    assert twice == {"tarn": [2 * count for count in once["tarn"]]}
