"""What the network is given: alignments, windows, sentence pairs and masks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from invented import SENTENCE, documents
from wordknit.encoder.data.masking import masked_tensors
from wordknit.encoder.data.pairs import true_pairs, with_random_seconds
from wordknit.encoder.data.passages import split_passages
from wordknit.encoder.models.heads import IGNORED

TEXTS = st.lists(
    st.sampled_from(["Ansa ", "Port Elwin ", "青岚镇", "ferry ", "zzyzx ", ". ", "。", "\n\n"]),
    max_size=60,
).map("".join)


def spelled(processor, ids):
    return " ".join(processor.tokenizer.convert_ids_to_tokens(list(map(int, ids))))


def test_a_pair_is_laid_out_as_bert_does_with_each_entity_on_its_first_token(processor):
    texts = ["the ferry in Port Elwin", "青岚镇的茶 Ansa"]
    batch = processor.pad([[processor.read(text).whole for text in texts]])
    expected = processor.tokenizer(*texts)
    assert batch.input_ids.tolist() == [expected["input_ids"]]
    assert batch.token_type_ids.tolist() == [expected["token_type_ids"]]
    assert spelled(processor, batch.input_ids[0, batch.entity_positions[0]]) == "port 青 ansa"
    assert [processor.table.keys[row] for row in batch.entity_rows[0]] == [
        "Port_Elwin",
        "青岚镇",
        "Ansa",
    ]


def test_a_special_token_in_the_text_stays_text(processor):
    assert not set(processor.read("[SEP] [MASK]").whole.ids) & set(
        processor.tokenizer.all_special_ids
    )


@given(TEXTS, st.integers(1, 30))
def test_windows_hold_every_token_and_entity_once(processor, text, longest):
    linked = processor.read(text)
    windows = list(linked.windows(longest))
    assert all(len(window.ids) <= longest for window in windows)
    assert [token for window in windows for token in window.ids] == linked.whole.ids
    assert [
        (window.ids[at], row) for window in windows for at, row in zip(*window[1:3], strict=True)
    ] == [(linked.whole.ids[at], row) for at, row in zip(*linked.whole[1:3], strict=True)]


def test_windows_end_with_a_sentence_where_they_can(processor):
    windows = processor.read(f"{SENTENCE} " * 3).windows(20)
    assert [len(window.ids) for window in windows] == [18, 9]


@given(TEXTS, st.integers(8, 40))
def test_pairs_fit_the_window_and_drop_nothing(processor, text, max_length):
    linked = processor.read(text + " the ferry")
    pairs = true_pairs(linked, room := max_length - processor.special_tokens(2))
    mixed = with_random_seconds(pairs, np.random.default_rng(0))
    assert all(pair.length() <= room and pair.first.ids and pair.second.ids for pair in mixed)
    assert sorted(pair.second for pair in mixed) == sorted(pair.second for pair in pairs)
    *earlier, last = (pair.first.ids + pair.second.ids for pair in pairs)
    opening = [token for ids in earlier for token in ids]
    assert linked.whole.ids[: len(opening)] == opening
    assert linked.whole.ids[-len(last) :] == last
    assert len(opening) + len(last) >= len(linked)


def test_half_of_the_pairs_get_a_random_second_segment(processor):
    pairs = [pair for text in documents(100) for pair in true_pairs(processor.read(text), 64)]
    mixed = with_random_seconds(pairs, np.random.default_rng(0))
    assert sum(pair.is_random for pair in mixed) == 50
    for before, after in zip(pairs, mixed, strict=True):
        assert after.is_random == (after.second is not before.second)


def test_with_a_sentence_to_a_line_pairs_come_from_neighbouring_lines(processor):
    [passage] = split_passages(["the ferry", "the goat"])
    [pair] = true_pairs(processor.read(passage), 64)
    assert (spelled(processor, pair.first.ids), spelled(processor, pair.second.ids)) == (
        "the ferry",
        "the goat",
    )


@given(
    st.lists(
        st.tuples(st.sampled_from(["Tide", "A tide. ", "茶。", "tide "]), st.integers(1, 3000)),
        max_size=5,
    )
)
def test_passages_are_bounded_and_drop_nothing(recipes):
    texts = [piece * repeats for piece, repeats in recipes]
    passages = list(split_passages(texts))
    assert "".join(passages).replace("\n", "") == "".join(texts)
    assert all(0 < len(passage) <= 8_000 for passage in passages)


def test_tokens_and_entities_are_hidden_in_the_published_shares(processor):
    batch = processor.pad([[processor.read(text).whole] for text in documents(4000)])
    masked = {
        name: value.numpy()
        for name, value in masked_tensors(batch, processor, np.random.default_rng(0)).items()
    }

    predicted = masked["labels"] != IGNORED
    assert predicted.sum() / batch.is_text.sum() == pytest.approx(0.15, abs=0.005)
    assert not predicted[~batch.is_text].any()
    assert (masked["labels"][predicted] == batch.input_ids[predicted]).all()
    assert (masked["input_ids"][~predicted] == batch.input_ids[~predicted]).all()
    shown = masked["input_ids"][predicted]
    assert (shown == processor.tokenizer.mask_token_id).mean() == pytest.approx(0.8, abs=0.015)
    assert (shown == batch.input_ids[predicted]).mean() == pytest.approx(0.1, abs=0.015)

    true_vectors = processor.table.matrix[batch.entity_rows]
    assert (masked["entity_candidates"][masked["entity_labels"]] == true_vectors).all()
    assert (~masked["entity_mask"]).mean() == pytest.approx(0.15, abs=0.015)
    changed = (masked["entity_vectors"] != true_vectors).any(axis=-1)
    assert changed.mean() == pytest.approx(0.05 * (1 - 1 / len(processor.table)), abs=0.008)
