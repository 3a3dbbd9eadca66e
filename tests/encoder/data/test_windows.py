from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordknit.examples import Example, Examples, Span
from wordknit.formats.examples.spans import joined
from wordknit.inference.parts import learned_lengths, parts_of
from wordknit.inference.windows import NO_SLOT, windows_of

WORDS = st.lists(
    st.sampled_from(["Ansa", "Brin", "ferry", "xyz", ".", "\u200b"]), min_size=2, max_size=60
)


def test_the_file_s_entities_overrule_the_linker_s(processor):
    spans = (Span(0, 4, "Corvo"), Span(5, 9, "not in the graph"))
    [window] = windows_of(
        Examples("relation", [Example("Ansa Brin Dela", (), spans)]), processor, 64
    )
    assert [mention.entity for mention in window.mentions] == ["Corvo", "Dela"]
    assert window.slots == [0, NO_SLOT]
    pieces = processor.tokenizer.convert_ids_to_tokens(window.segments[0].ids)
    assert pieces == [
        "[UNK]",
        "ansa",
        "[UNK]",
        "[UNK]",
        "brin",
        "[UNK]",
        "dela",
    ]  # it has no @ or #


@pytest.mark.parametrize(
    ("head", "tail", "marked"),
    [
        ((0, 4), (5, 9), ". ansa . ferry brin ferry dela"),
        ((5, 9), (0, 4), "ferry ansa ferry . brin . dela"),
        ((0, 9), (5, 9), ". ansa ferry brin ferry . dela"),
        ((0, 4), (0, 9), "ferry . ansa . brin ferry dela"),
        ((0, 4), (0, 4), ". ferry ansa ferry . brin dela"),
    ],
)
def test_the_markers_of_spans_that_touch_do_not_cross(processor, monkeypatch, head, tail, marked):
    monkeypatch.setattr("wordknit.inference.windows._MARKERS", (".", "ferry"))
    example = Example("Ansa Brin Dela", (), (Span(*head), Span(*tail)))
    [window] = windows_of(Examples("relation", [example]), processor, 64)
    assert processor.tokenizer.convert_ids_to_tokens(window.segments[0].ids) == marked.split()


@given(WORDS, st.data())
def test_however_far_apart_both_marked_spans_are_read_with_their_entities(processor, words, data):
    text, places = joined(words)
    chosen = data.draw(st.lists(st.sampled_from(range(len(words))), min_size=2, max_size=2))
    example = Example(text, (), tuple(places[at] for at in chosen))
    [window] = windows_of(Examples("relation", [example]), processor, 16)
    parts = parts_of(window, None)
    assert {subword for part in parts for subword in part.segments[0].ids} == {
        *window.segments[0].ids
    }
    assert {link for part in parts for link in part.links} == {*range(len(window.mentions))}
    for part in parts:
        [segment] = part.segments
        assert len(segment.ids) <= 14
        for at, anchor, slot in zip(chosen, part.anchors, part.slots, strict=True):
            assert 0 <= anchor < len(segment.ids)
            if words[at] in ("Ansa", "Brin"):
                piece = processor.tokenizer.convert_ids_to_tokens(segment.ids[anchor])
                entity = window.mentions[part.links[slot]].entity
                assert (piece, segment.positions[slot]) == (words[at].lower(), anchor)
                assert entity == words[at]
            else:
                assert slot == NO_SLOT


@given(WORDS)
def test_tagging_reads_every_word_once(processor, words):
    text, places = joined(words)
    windows = windows_of(Examples("tagging", [Example(text, (), places)]), processor, 16)
    entities = [
        None if slot == NO_SLOT else window.mentions[slot].entity
        for window in windows
        for slot in window.slots
    ]
    assert entities == [word if word in ("Ansa", "Brin") else None for word in words]
    assert max(window.length() for window in windows) <= 14


@given(WORDS, st.none() | WORDS, st.sampled_from([None, [8, 9], [99]]))
def test_the_parts_fit_and_hold_every_subword_and_entity_in_order(
    processor, first, second, lengths
):
    example = Example(" ".join(first), second=second and " ".join(second))
    [window] = windows_of(Examples("pair" if second else "text", [example]), processor, 17)
    parts, room = parts_of(window, SimpleNamespace(part_lengths=lengths)), 14 if second else 15
    assert max(part.length() for part in parts) <= room
    assert (len(parts) == 1) == (window.length() <= room)
    for is_sentence in {part.is_sentence for part in parts}:
        reading = [part.segments for part in parts if part.is_sentence == is_sentence]
        for whole, segments in zip(window.segments, zip(*reading, strict=True), strict=True):
            distinct = {id(segment): segment for segment in segments}.values()
            assert [subword for segment in distinct for subword in segment.ids] == whole.ids
    for part in parts:
        rows = [processor.table.row(window.mentions[link].entity) for link in part.links]
        assert rows == [row for segment in part.segments for row in segment.entities]
    assert {link for part in parts for link in part.links} == {*range(len(window.mentions))}


def windows_with(processor, lengths):
    return windows_of(Examples("text", [Example("ferry " * n) for n in lengths]), processor, 256)


@pytest.mark.parametrize(
    ("learned", "longest_whole"),
    [([9] * 200, 13), ([9] * 199 + [250], 13), ([9] * 190 + [60] * 10, 90), ([200] * 9, 254)],
    ids=["short", "an outlier", "a long tail", "long"],
)
def test_a_text_is_cut_once_it_is_well_over_the_training_texts(processor, learned, longest_whole):
    config = SimpleNamespace(**learned_lengths(windows_with(processor, learned)))
    whole, cut = windows_with(processor, [longest_whole, longest_whole + 1])
    assert len(parts_of(whole, config)) == 1
    assert max(part.length() for part in parts_of(cut, config)) == learned[0]
