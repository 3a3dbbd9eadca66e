from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from generated import similarity, text
from interruptions import cut_off
from wordknit.kernels.tables import zero_table
from wordknit.settings.words import WordSettings
from wordknit.sgd.gpu import add_damped
from wordknit.words.data.stream import word_stream
from wordknit.words.data.windows import keep_probabilities
from wordknit.words.gpu.steps import Batch, negative_sampling_step, softmax_step
from wordknit.words.gpu.training import GpuSteps
from wordknit.words.kernels import cbow, skipgram
from wordknit.words.kernels.types import Rates
from wordknit.words.losses import SoftmaxLoss, UnigramSampler
from wordsteps import random_weights, windows_of

WORDS, RATE = 12, 0.002  # too low for any step to be damped

both_architectures = pytest.mark.parametrize("architecture", [skipgram, cbow], ids=["sg", "cbow"])
any_window = st.lists(st.integers(0, WORDS - 1), min_size=1, max_size=6)


def padded(centres, contexts, device):
    rows = [context + [0] * (6 - len(context)) for context in contexts]
    mask = [[at < len(context) for at in range(6)] for context in contexts]
    return Batch(*(torch.tensor(field, device=device) for field in (centres, rows, mask)))


def copies(weights, device):
    return [torch.tensor(table[:WORDS, : weights.dim], device=device) for table in weights[:2]]


def check_equal(tensors, weights):
    for tensor, table in zip(tensors, weights[:2], strict=True):
        np.testing.assert_allclose(tensor.cpu(), table[:WORDS, : weights.dim], atol=5e-6)


@both_architectures
@given(centre=st.integers(0, WORDS - 1), context=any_window, key=st.integers(0, 99))
def test_a_step_of_negative_sampling_equals_the_kernel_s(
    device, architecture, centre, context, key
):
    weights, windows = random_weights(WORDS, 7), windows_of([centre], [context])
    targets = UnigramSampler(np.ones(WORDS, int), 5).targets(windows.centres, np.uint64(key))
    tables = copies(weights, device)
    negatives = torch.tensor(targets.rows[None, 1:].astype(int), device=device)
    batch = padded([centre], [context], device)
    loss = negative_sampling_step(*tables, batch, architecture is cbow, RATE, negatives)
    expected, _ = architecture.binary_logistic_steps(weights, windows, targets, Rates(RATE, RATE))
    assert loss.item() == pytest.approx(expected, rel=1e-4)
    check_equal(tables, weights)


@both_architectures
@given(contexts=st.lists(any_window, min_size=3, max_size=3))
def test_a_step_of_the_softmax_equals_the_kernel_s(device, architecture, contexts):
    weights = random_weights(WORDS, 7)
    weights = weights._replace(outputs=zero_table(WORDS + 32, 7))
    weights.outputs[:WORDS] = weights.inputs[::-1]
    tables, batch = copies(weights, device), padded([3, 5, 3], contexts, device)
    loss = softmax_step(*tables, batch, architecture is cbow, RATE)
    windows, rates = windows_of([3, 5, 3], contexts), Rates(RATE, RATE)
    expected, _ = SoftmaxLoss(weights, 3).train(architecture, windows, rates, np.uint64(0))
    assert loss.item() == pytest.approx(expected, rel=1e-4)
    check_equal(tables, weights)


@pytest.mark.parametrize("is_cbow", [False, True])
def test_a_step_stays_on_its_device_and_never_waits_for_it(is_cbow):
    """A meta tensor has no values to wait for, and mixes with no tensor of the CPU."""
    tables, batch = copies(random_weights(WORDS, 7), "meta"), padded([1], [[2, 3]], "meta")
    negatives = torch.tensor([[4, 5]], device="meta")
    assert negative_sampling_step(*tables, batch, is_cbow, RATE, negatives).is_meta
    assert softmax_step(*tables, batch, is_cbow, RATE).is_meta


def test_many_pushes_take_a_row_to_its_minimum_and_not_past_it(device):
    """Each is a step of 0.1 down (x - 1)² / 2."""
    table, rows = torch.zeros(2, 1, device=device), torch.tensor([0] * 500 + [1] * 3, device=device)
    steps = torch.full((503, 1), 0.1, device=device)
    add_damped(table, rows, steps, steps[:, 0])
    assert table.flatten().tolist() == pytest.approx([1, 0.3], rel=1e-4)


def steps_over(lines, device, **settings):
    with word_stream(lines) as stream:
        chosen = WordSettings(**settings).for_corpus(len(stream))
        tables = [torch.zeros(1, 1, device=device)] * 2
        return GpuSteps(tables, stream, stream.counts, chosen), stream


@given(lengths=st.lists(st.integers(1, 9), min_size=1, max_size=5), cut=st.integers(0, 50))
def test_windows_reach_over_a_chunk_s_end_but_not_a_line_s(device, lengths, cut):
    lines = np.split(np.arange(sum(lengths)), np.cumsum(lengths)[:-1])
    steps, stream = steps_over([list(map(str, line)) for line in lines], device, window=3, sample=0)
    cut, seen = min(cut, len(stream)), []
    for windows in (steps.windows(0, cut), steps.windows(cut, len(stream))):
        for centre, context, mask in zip(*windows, strict=True):
            [line] = (words.tolist() for words in lines if int(centre) in words)
            allowed = [[w for w in line if 0 < abs(w - centre) <= reach] for reach in (1, 2, 3)]
            assert context[mask].tolist() in allowed
            seen.append(int(centre))
    assert seen == [word for line in lines if len(line) > 1 for word in line]


def test_the_draws_have_their_stated_shares(device):
    line = ["a"] * 16 + ["b"] * 3 + ["c"]
    steps, stream = steps_over([line * 3_000], device, window=4, sample=0.05)
    windows, counts = steps.windows(0, len(stream)), stream.counts
    kept = np.bincount(windows.centres.cpu()) / counts
    assert kept == pytest.approx(keep_probabilities(counts, 0.05), abs=0.02)
    sizes = Counter(windows.mask.sum(1).tolist())
    assert [sizes[size] / sizes.total() for size in (2, 4, 6, 8)] == pytest.approx(
        [0.25] * 4, abs=0.02
    )
    drawn = np.bincount(steps.negatives(10_000).flatten().cpu()) / 50_000
    assert drawn == pytest.approx(counts**0.75 / (counts**0.75).sum(), abs=0.01)


@pytest.mark.parametrize(
    ("architecture", "objective"),
    [("skipgram", "negative"), ("cbow", "negative"), ("cbow", "softmax")],
)
def test_large_batches_learn_as_much_as_the_kernels(monkeypatch, architecture, objective):
    monkeypatch.setattr("wordknit.words.gpu.training._FEWEST_STEPS", 1_000)
    settings = {"architecture": architecture, "objective": objective, "dim": 16, "epochs": 4}
    ours, kernels = (
        wk.train_words(text(), threads=1, device=device, **settings) for device in ("auto", "cpu")
    )
    assert similarity(ours.vectors) > similarity(kernels.vectors) - 0.015 > 0.8
    assert ours.losses[-1] == pytest.approx(kernels.losses[-1], rel=0.02)


def test_a_cut_off_run_goes_on_from_the_device_s_tables(tmp_path, monkeypatch, write, capsys):
    corpus, words = write("text.txt", "\n".join(text(300))), {"dim": 8, "epochs": 3}
    arguments = {"corpus": corpus, "only": "words", "words": words}
    whole = wk.train(tmp_path / "whole", **arguments).words
    cut_off(monkeypatch, 2, tmp_path / "cut", **arguments)
    resumed = wk.train(tmp_path / "cut", **arguments).words
    assert "words: resuming" in capsys.readouterr().err
    np.testing.assert_allclose(resumed.vectors.matrix, whole.vectors.matrix, atol=1e-4)


def test_hierarchical_softmax_stays_on_the_cpu_and_says_so(capsys):
    ours, kernels = (
        wk.train_words(text(100), objective="hierarchical", dim=4, threads=1, device=device)
        for device in ("auto", "cpu")
    )
    assert np.array_equal(ours.vectors.matrix, kernels.vectors.matrix)
    assert "hierarchical softmax trains on the CPU" in capsys.readouterr().err
