from hypothesis import given
from hypothesis import strategies as st

from wordknit.linking.mentions.surface_forms import forms_of, is_linkable
from wordknit.linking.mentions.tokens import TokenizedText, stems_of, tokens_of
from wordknit.linking.mentions.trie import AliasTrie

PIECES = st.sampled_from([*"  -,\n\t\r茶", "'s", "old", "Mills", "the", "3.5", "\u00ad"])


@given(
    st.lists(st.lists(PIECES, max_size=4).map("".join)), st.lists(PIECES, max_size=30).map("".join)
)
def test_a_scan_finds_what_trying_every_span_finds(names, text):
    keys = {
        tuple(stems_of(tokens))
        for name in names
        for form in forms_of(name)
        if (tokens := tokens_of(form[0]))
    }
    whole = TokenizedText(text)
    expected = [
        (whole.starts[first], whole.ends[last])
        for first, opening in enumerate(whole.tokens)
        for last in reversed(range(first, len(whole.tokens)))
        if tuple(stems_of(whole.tokens[first : last + 1])) in keys
        and (last > first or is_linkable([opening]))
        and not any("\n" in token for token in whole.tokens[first : last + 1])
    ]
    names = [name for name in names if not any("\n" in token for token in tokens_of(name))]
    trie = AliasTrie.build(names)
    tokens = trie.tokenize(text)
    assert list(zip(*tokens.characters(*trie.spans(tokens)), strict=True)) == expected
