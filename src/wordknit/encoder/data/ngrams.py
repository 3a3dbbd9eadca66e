"""A lexicon of n-grams of subwords: ZEN's n-grams, and the phrases of phrase masking."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from wordknit import store
from wordknit.encoder.data.passages import Passages
from wordknit.encoder.models.zen import WordknitZenModel
from wordknit.errors import InputError
from wordknit.inference.inputs import STARTS_WORD, InputProcessor
from wordknit.inference.ngrams import LONGEST_NGRAM, Ngrams, lexicon_of
from wordknit.progress import Bar, counted, note, warn
from wordknit.runtime.budget import allowance, share_of_the_rest, within
from wordknit.settings.encoder import EncoderSettings
from wordknit.text.phrases import Lexicon, Tokens, mine_phrases

_SAVED = "phrases.npy"  # for the controls of a comparison
_SHOWN = 5
_SAMPLE_SUBWORDS = 4_000_000
_SUBWORDS_PER_BUDGET_SECOND = 5_000  # not by the clock, so that a resumed run mines the same
_THRESHOLD = 0.3
_SMALL_SAMPLE = 100_000  # subwords; under that, fewer occurrences will do
_BUDGET_SHARE = 0.1  # of what is left, for the Skip-Gram vectors
_SKIPGRAM_EPOCHS = 5
_SKIPGRAM_SPREAD = 0.1  # wide enough that the first steps of Adam don't wash the vectors out
_SKIPGRAM_LINE = 1_000


class Sample(NamedTuple):
    ids: Tokens  # -1 for punctuation, unknown subwords and the end of a passage
    starts_word: NDArray[np.bool_]


def prepared_lexicon(
    body: Any,
    tokenizer: Any,
    passages: Passages,
    listed: Ngrams | None,
    settings: EncoderSettings,
    seed: int,
    threads: int,
) -> Ngrams | None:
    """Return the `listed` n-grams, or else the corpus's. A ZEN gets them, with embeddings."""
    if not settings.uses_ngrams():
        return None
    processor = InputProcessor(tokenizer)
    sample = cache(partial(sample_of, passages, processor))
    ngrams = mined_ngrams(sample(), settings.ngrams) if listed is None else listed
    if some := [tokenizer.decode(row[row >= 0]).strip() for row in ngrams[:_SHOWN]]:
        note(f"encoder: {counted(len(ngrams), 'n-gram')}: {', '.join(some)}")
    if listed is not None and not len(lexicon_of(listed).find(sample().ids).starts):
        warn("no entry of encoder.lexicon occurs in a sample of the corpus.")
    if isinstance(body, WordknitZenModel):
        shape, spread = (len(ngrams), body.config.ngram_dim), body.config.initializer_range
        vectors = np.random.default_rng(seed).normal(0, spread, shape).astype(np.float32)
        if settings.ngram_start == "skipgram":
            vectors = skipgram_vectors(ngrams, sample(), vectors, seed, threads)
        body.set_lexicon(ngrams, torch.from_numpy(vectors))
    return ngrams


def save_phrases(ngrams: Ngrams, folder: Path) -> None:
    store.write_array(folder / _SAVED, ngrams)


def saved_phrases(folder: Path) -> Ngrams:
    return np.array(store.read_array(folder / _SAVED))


def sample_of(passages: Passages, processor: InputProcessor) -> Sample:
    ids, marks = [], []
    most = max(_SUBWORDS_PER_BUDGET_SECOND * allowance().whole_budget(), _SMALL_SAMPLE)
    is_wordlike, size = processor.are_wordlike(), 0
    with Bar("encoder: reading for n-grams", "subwords") as bar:
        for index in np.random.default_rng(0).permutation(passages.for_training):
            text = processor.read(passages[index], [], marks_units=True).whole
            subwords = np.array(text.ids, np.int32)
            ids.append(np.append(np.where(is_wordlike[subwords], subwords, -1), np.int32(-1)))
            marks.append(np.array([*text.marks, STARTS_WORD], np.uint8))
            bar.advance(len(subwords))
            if (size := size + len(subwords)) >= min(most, _SAMPLE_SUBWORDS):
                if most < _SAMPLE_SUBWORDS:
                    allowance().mark_short()
                break
    return Sample(np.concatenate(ids), np.concatenate(marks) & STARTS_WORD > 0)


def mined_ngrams(sample: Sample, most: int) -> Ngrams:
    """Keep the commonest, counting only where they begin and end as words do."""
    min_count = 3 if len(sample.ids) < _SMALL_SAMPLE else 5
    phrases = mine_phrases(
        lambda: [sample.ids],
        np.bincount(sample.ids[sample.ids >= 0]),
        longest=LONGEST_NGRAM,
        min_count=min_count,
        threshold=_THRESHOLD,
    )
    starts, stops, numbers = Lexicon([phrase.tokens for phrase in phrases]).find(sample.ids)
    is_whole = sample.starts_word[starts] & sample.starts_word[stops]
    whole = np.bincount(numbers[is_whole], minlength=len(phrases))
    fitting = np.flatnonzero(whole >= min_count)
    kept = fitting[np.argsort(-whole[fitting], kind="stable")][:most]
    if not len(kept):
        warn("no n-gram recurs in the corpus. Give more text, or a file as encoder.lexicon.")
    return _padded([phrases[at].tokens for at in kept])


def listed_ngrams(entries: Sequence[str], processor: InputProcessor) -> Ngrams:
    """Some tokenizers spell a word differently after a space, so both spellings count."""
    unknown = processor.tokenizer.unk_token_id
    spelt = {
        entry: [tuple(processor.read(lead + entry, []).whole.ids) for lead in ("", " ")]
        for entry in entries
    }
    usable = {
        ids: entry
        for entry, spellings in spelt.items()
        for ids in spellings
        if 2 <= len(ids) <= LONGEST_NGRAM and unknown not in ids
    }
    if not usable:
        raise InputError(
            f"No entry of encoder.lexicon has 2 to {LONGEST_NGRAM} subwords that the base model "
            "knows.\nPut one word or phrase on each line."
        )
    if left_out := len(spelt) - len(set(usable.values())):
        note(
            f"encoder: leaving out {counted(left_out, 'line')} of the lexicon: repeats, or not 2 "
            f"to {LONGEST_NGRAM} known subwords"
        )
    return _padded(list(usable))


def skipgram_vectors(
    ngrams: Ngrams, sample: Sample, fallback: NDArray[np.float32], seed: int, threads: int
) -> NDArray[np.float32]:
    """Train on the subwords with each n-gram put in at its middle, overlapping ones too.

    An n-gram that the sample lacks keeps its row of `fallback`.
    """
    from wordknit.words.training import train_words

    starts, stops, numbers = lexicon_of(ngrams).find(sample.ids)
    if len(set(numbers.tolist())) < 2:
        return fallback
    stream = np.insert(sample.ids, (starts + stops) // 2, -2 - numbers)
    stream = stream[stream != -1]

    def lines() -> Iterator[list[str]]:
        for at in range(0, len(stream), _SKIPGRAM_LINE):
            yield list(map(str, stream[at : at + _SKIPGRAM_LINE].tolist()))

    note("encoder: training Skip-Gram vectors to start the n-grams from")
    settings = {"dim": fallback.shape[1], "epochs": _SKIPGRAM_EPOCHS, "min_count": 1}
    with within(share_of_the_rest(_BUDGET_SHARE)):
        table = train_words(
            lines(), start=None, seed=seed, threads=threads, device="cpu", **settings
        ).vectors
    seen = np.unique(numbers)
    learned = table.matrix[[table.row(str(-2 - number)) for number in seen.tolist()]]
    learned = learned - learned.mean(axis=0)
    vectors = fallback.copy()
    vectors[seen] = learned * (_SKIPGRAM_SPREAD / learned.std())
    return vectors


def _padded(phrases: Sequence[tuple[int, ...]]) -> Ngrams:
    rows = [ids + (-1,) * (LONGEST_NGRAM - len(ids)) for ids in phrases]
    return np.array(rows, np.int32).reshape(-1, LONGEST_NGRAM)
