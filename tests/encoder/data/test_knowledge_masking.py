from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from invented import documents
from wordknit.encoder.data.masking import Units, masked_tensors
from wordknit.encoder.data.ngrams import listed_ngrams
from wordknit.encoder.models.heads import IGNORED
from wordknit.inference.ngrams import lexicon_of

UNITS = ["token", "word", "phrase", "entity", "mixed"]
PIECES = ["Port Elwin", "Ansa", "wheat mill", "zebra", "the", ".", "青岚镇", "[MASK]"]


@pytest.fixture(scope="module")
def phrases(processor):
    return lexicon_of(listed_ngrams(["wheat mill", "elwin by", "by the", "ze"], processor))


def batch_of(processor, *texts):
    return processor.pad(
        [[processor.read(text, marks_units=True).whole for text in pair] for pair in texts]
    )


def units_in(text, processor, units):
    """Return each unit's words."""
    spans, batch = processor.read(text).spans, batch_of(processor, [text])
    firsts = units.of(batch)[0][1:-1]
    groups = (
        list(group) for _, group in groupby(zip(firsts, spans, strict=True), lambda pair: pair[0])
    )
    return [text[group[0][1][0] : group[-1][1][1]] for group in groups]


@pytest.mark.parametrize(
    ("masking", "expected"),
    [
        ("token", "z|e|b|Port|Elwin|by|the|wheat|mill"),
        ("word", "zeb|Port|Elwin|by|the|wheat|mill"),
        ("phrase", "zeb|Port|Elwin by|the|wheat mill"),
        ("entity", "zeb|Port Elwin|by|the|wheat|mill"),
        ("mixed", "zeb|Port Elwin|by the|wheat mill"),
    ],
)
def test_what_the_units_are(processor, phrases, masking, expected):
    found = units_in("zeb Port Elwin by the wheat mill", processor, Units(masking, phrases))
    assert found == expected.split("|")


def test_chinese_is_masked_by_words_beside_latin_and_digits(processor):
    found = units_in("我们在北京用GPT4喝茶，共30元。", processor, Units("word"))
    assert found == "我们 在 北京 用 GPT4 喝茶 ， 共 30 元 。".split()  # noqa: SIM905
    assert "青岚镇" in units_in("我们去青岚镇喝茶", processor, Units("entity"))


def test_stages_go_from_words_to_phrases_to_entities():
    stages = [Units("staged").at(step / 6).masking for step in range(6)]
    assert stages == ["word", "word", "phrase", "phrase", "entity", "entity"]


texts = st.lists(st.sampled_from(PIECES), max_size=8).map(" ".join)


@given(st.lists(st.tuples(texts, texts), min_size=1), st.sampled_from(UNITS), st.integers(0, 99))
def test_a_unit_is_masked_whole_and_special_tokens_never(processor, phrases, pairs, masking, seed):
    batch, units = batch_of(processor, *pairs), Units(masking, phrases)
    masked = masked_tensors(batch, processor, np.random.default_rng(seed), units)
    ids, predicted = masked["input_ids"].numpy(), masked["labels"].numpy() != IGNORED
    assert not predicted[~batch.is_text].any()
    assert (ids == batch.input_ids)[~predicted].all()
    firsts = units.of(batch)[0]
    for fate in (predicted.ravel(), ids.ravel() == processor.tokenizer.mask_token_id):
        assert (fate == fate[firsts]).all()


@pytest.mark.parametrize("masking", UNITS)
def test_the_share_stays_near_15_percent(processor, phrases, masking):
    batch, units = (
        batch_of(processor, *([text] for text in documents(1000))),
        Units(masking, phrases),
    )
    labels = masked_tensors(batch, processor, np.random.default_rng(0), units)["labels"].numpy()
    assert (labels != IGNORED)[batch.is_text].mean() == pytest.approx(0.15, abs=0.01)
    if masking in ("phrase", "entity"):
        assert (labels != IGNORED).ravel()[units.of(batch)[1]].mean() > 0.3
