"""Throughput on a GPU beside the CPU's, on generated data. With none, its code runs on the CPU."""

import logging
import time

import numpy as np
import torch
from transformers import BertConfig

from measure import print_header, print_row, timed_loops
from wordknit.encoder.gradients import Gradients
from wordknit.encoder.models.architectures import ARCHITECTURES
from wordknit.encoder.models.heads import IGNORED
from wordknit.encoder.optimiser import Optimiser, chosen_precision
from wordknit.entities.evaluation.evaluator import RankBasedEvaluator
from wordknit.entities.model import scorer_of
from wordknit.entities.training.pipeline import fit_entity_model
from wordknit.graph import graph_of_rows
from wordknit.runtime.context import Runtime
from wordknit.runtime.devices import gpu_for, torch_run
from wordknit.runtime.threads import thread_count
from wordknit.settings.encoder import EncoderSettings
from wordknit.settings.entities import MODELS, EntitySettings
from wordknit.settings.words import WordSettings
from wordknit.words.training import train_word_model

GPU = gpu_for("auto")
DEVICE, THREADS = GPU or "cpu", thread_count(None)
SIZE = 1 if GPU else 0.02  # of the work
ENTITIES, RELATIONS, TRIPLES = 14_505, 237, 272_115  # as in FB15k-237


def main():
    logging.getLogger("wordknit").setLevel(logging.WARNING)
    title = torch.cuda.get_device_name() if GPU else "No GPU was found, so PyTorch runs on the CPU"
    columns = "Work", f"Kernels, {THREADS} threads", f"PyTorch on {DEVICE}", "Last loss of each"
    print_header(title, *columns)
    for architecture in ("skipgram", "cbow"):
        words(architecture, "negative", 50_000, 20_000_000)
        words(architecture, "softmax", 10_000, 500_000)
    for loss in ("softmax", "margin"):
        for model in MODELS:
            ranked = entities(model, loss)
    ranking(*ranked)
    encoders()


class PyTorchRuntime(Runtime):
    """Without a GPU, the GPU's code runs on the CPU."""

    @property
    def gpu(self):
        return None if self.device == "cpu" else DEVICE


def runtime(device):
    return PyTorchRuntime(THREADS, "auto" if device else "cpu")


def side_by_side(title, unit, train):
    """Time the training loop alone, after a run that compiles and warms up."""
    with timed_loops() as loops:
        for device in (None, DEVICE):
            train(device, 1)
            model = train(device, 4)
    figures = (f"{loop.items / loop.seconds:,.0f} {unit}/s" for loop in loops[1::2])
    print_row(title, *figures, ", ".join(f"{loop.losses[-1]:.3f}" for loop in loops[1::2]))
    return model


def words(architecture, objective, vocabulary, length):
    draws = vocabulary ** np.random.default_rng(0).random((int(SIZE * length) // 100, 100))
    text = [" ".join(map(str, line)) for line in draws.astype(int).tolist()]

    def train(device, epochs):
        settings = WordSettings(architecture=architecture, objective=objective, epochs=epochs)
        return train_word_model(text, settings, None, 0, runtime(device))

    side_by_side(f"{architecture}, {objective}", "words", train)


def entities(model, loss):
    heads, relations, tails = np.random.default_rng(0).random((3, int(SIZE * TRIPLES)))
    rows = np.column_stack([heads * ENTITIES, RELATIONS**relations, ENTITIES**tails]).astype("i4")
    keys = list(map(str, range(ENTITIES))), list(map(str, range(RELATIONS)))
    graph = graph_of_rows(*keys, rows, {}, [])

    def train(device, epochs):
        settings = EntitySettings(model=model, loss=loss, epochs=epochs, held_out=0)
        return fit_entity_model(graph, None, settings, None, 0, runtime(device))

    return side_by_side(f"{model}, {loss}", "triples", train), rows


def ranking(model, rows):
    scorer, rates = scorer_of(model), []
    evaluator = RankBasedEvaluator(rows[: len(rows) // 10], [rows], scorer.sizes)
    for device in (None, None, DEVICE, DEVICE):
        began = time.perf_counter()
        queries = evaluator.ranks(scorer, runtime(device)).size
        rates.append(f"{queries / (time.perf_counter() - began):,.0f} queries/s")
    print_row(f"{model.settings['model']}, ranking", *rates[1::2], "")


def encoders():
    shape = {} if GPU else {"num_hidden_layers": 2}
    config = BertConfig(attn_implementation="sdpa", **shape)
    title = f"A pretraining step of {config.num_hidden_layers} of BERT-base's layers, at length 128"
    print_header(
        title, "Device", "Precision", "Pairs", "BERT, pairs/s", "ERNIE, pairs/s", "ERNIE's time"
    )
    for name, pairs in [("cpu", 8)] + [("cuda", 256)] * bool(GPU):
        with torch_run(name, THREADS, 0) as device:
            precision = chosen_precision("auto", device, config.hidden_size)
            settings = EncoderSettings(precision=precision, batch_size=pairs)
            bert, ernie = (
                step_seconds(kind, config, settings, device) for kind in ("bert", "ernie")
            )
        rates = (f"{pairs / seconds:,.1f}" for seconds in (bert, ernie))
        print_row(name, precision, pairs, *rates, f"{ernie / bert:.2f}×")


def step_seconds(architecture, base, settings, device):
    classes, size = ARCHITECTURES[architecture], settings.batch_size
    ids = torch.randint(base.vocab_size, (size, 128))
    batch = {
        **{"input_ids": ids, "attention_mask": ids >= 0, "token_type_ids": 0 * ids},
        "labels": ids.masked_fill(torch.rand(ids.shape) > 0.15, IGNORED),
        "next_sentence_label": ids[:, 0] % 2,
    }
    if architecture == "ernie":
        slots, candidates = torch.arange(8 * size).view(size, 8), torch.randn(8 * size, 100)
        batch |= {"entity_vectors": candidates[slots], "entity_positions": 15 * (slots % 8)}
        batch |= {
            "entity_mask": slots >= 0,
            "entity_candidates": candidates,
            "entity_labels": slots,
        }
    network = classes.pretraining(classes.config_for(base)).to(device)
    gradients, seconds = Gradients(network, settings), []
    optimiser = Optimiser(network, bool, section="encoder", learning_rate=1e-6, steps=30)
    for step in range(30 if device.type == "cuda" else 4):
        began = time.perf_counter()
        optimiser.descend(step, gradients.add(batch).sum().item())
        seconds.append(time.perf_counter() - began)
    return float(np.median(seconds[1:]))


if __name__ == "__main__":
    main()
