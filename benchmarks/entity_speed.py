"""TransE's original recipe beside PyKEEN, timed from triples in memory to trained vectors."""

import time

import numpy as np

import wordknit as wk
from measure import in_new_process, peak_megabytes, print_header, print_row
from quality import filtered_mrr

DIM, NORM, MARGIN, EPOCHS = 100, 2, 1.0, 50
BATCH_SIZES = (1_024, 2_048, 4_096, 8_192, 16_384, 32_768, 65_536)
PYKEEN_RATE = 0.001  # for Adam; chosen on the validation split


def with_wordknit(path, threads):
    graph = wk.read_graph(path)
    wk.train_entities(wk.Graph([("compile", "the", "kernels")]))
    began = time.perf_counter()
    model = wk.train_entities(
        graph, dim=DIM, norm=NORM, margin=MARGIN, negatives=1, epochs=EPOCHS, threads=threads
    )
    return "wordknit", time.perf_counter() - began, peak_megabytes(), model.vectors, model.relations


def with_pykeen(path, threads):
    import torch
    from pykeen.triples import CoreTriplesFactory

    torch.set_num_threads(threads)
    graph = wk.read_graph(path)
    triples = CoreTriplesFactory.create(torch.tensor(graph.rows, dtype=torch.long))
    train_pykeen(triples, BATCH_SIZES[-1], epochs=1)  # warm up
    batch_size = min(BATCH_SIZES, key=lambda size: train_pykeen(triples, size, epochs=3)[0])
    seconds, model = train_pykeen(triples, batch_size, EPOCHS)
    [entities], [relations] = model.entity_representations, model.relation_representations
    return (
        f"PyKEEN, batch {batch_size:,}",
        seconds,
        peak_megabytes(),
        wk.Vectors(graph.entities, np.asarray(entities().detach())),
        wk.Vectors(graph.relations, np.asarray(relations().detach())),
    )


def train_pykeen(triples, batch_size, epochs, rate=PYKEEN_RATE):
    import torch
    from pykeen.losses import MarginRankingLoss
    from pykeen.models import TransE
    from pykeen.training import SLCWATrainingLoop

    began = time.perf_counter()
    model = TransE(
        triples_factory=triples,
        embedding_dim=DIM,
        scoring_fct_norm=NORM,
        loss=MarginRankingLoss(MARGIN),
        random_seed=0,
    )
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=triples,
        optimizer=torch.optim.Adam(model.get_grad_params(), lr=rate, fused=True),
        negative_sampler_kwargs={"num_negs_per_pos": 1},
        automatic_memory_optimization=False,
    )
    loop.train(triples, num_epochs=epochs, batch_size=batch_size, use_tqdm=False, pin_memory=False)
    return time.perf_counter() - began, model


def compare(options, _):
    data, threads = options.data, options.threads
    paths = [data / f"fb15k-237/{split}.tsv.gz" for split in ("train", "valid", "test")]
    train, valid, test = (list(wk.read_graph(path).triples()) for path in paths)
    print_header(
        f"TransE on FB15k-237: {len(train):,} triples, {EPOCHS} epochs",
        *("", "seconds", "triples/s", "peak MB", "test MRR"),
    )
    speeds = []
    for side in (with_wordknit, with_pykeen):
        name, seconds, megabytes, entities, relations = in_new_process(side, paths[0], threads)
        speeds.append(len(train) * EPOCHS / seconds)
        mrr = filtered_mrr(entities, relations, NORM, test, train + valid + test)
        print_row(name, f"{seconds:.1f}", f"{speeds[-1]:,.0f}", f"{megabytes:.0f}", f"{mrr:.3f}")
    print(f"\nwordknit trains {speeds[0] / speeds[1]:.1f} times as many triples a second.")
