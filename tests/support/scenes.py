"""Work that gives the same figures in one process and in several. Run, each process saves its own.

One launch plays all the scenes, since starting takes longer than most of them.
"""

import json
import sys
from pathlib import Path
from unittest.mock import patch

import torch
from accelerate import Accelerator

import wordknit as wk
from batchsteps import gradient_in_pieces, network_and_batch
from generated import graphs, similarity, text
from invented import World, documents, wiki
from layout import manifest
from wordknit.corpus import shard_of
from wordknit.entities.training.pipeline import fit_entity_model
from wordknit.formats.corpora import mediawiki
from wordknit.runtime import context
from wordknit.runtime.cluster import ALONE
from wordknit.runtime.context import Runtime, process_group
from wordknit.settings.entities import EntitySettings
from wordknit.settings.section import DEFAULT_SEED
from wordknit.settings.words import WordSettings
from wordknit.sgd.replica import Replica
from wordknit.vectors import vectors_fingerprint
from wordknit.words.training import train_word_model

WORD_METHODS = {
    "skipgram": {},
    "cbow": {"architecture": "cbow"},
}
ENTITY_METHODS = {
    "transe": {"epochs": 10},
    "complex": {"model": "complex", "dim": 64, "epochs": 10},
    "margin": {"loss": "margin", "epochs": 50},
}
BATCHES = {"whole": (7, None), "in pieces": (7, 3), "fewer rows than processes": (1, None)}


cluster = ALONE  # `main` joins the others


def train_words(corpus, **settings):
    asked = WordSettings.parse(settings)
    return train_word_model(corpus, asked, None, DEFAULT_SEED, Runtime(cluster=cluster))


def train_entities(graph, valid_triples=None, seed=DEFAULT_SEED, **settings):
    asked = EntitySettings.parse(settings)
    return fit_entity_model(graph, valid_triples, asked, None, seed, Runtime(cluster=cluster))


def words(method):
    model = train_words(text(), dim=16, epochs=6, **WORD_METHODS[method])
    return similarity(model.vectors), vectors_fingerprint(model.vectors)


def entities(method):
    """ComplEx's MRR varies by 0.01 from seed to seed, so it gets the mean of four."""
    train, test = graphs()
    settings = {"dim": 16} | ENTITY_METHODS[method]
    models = [
        train_entities(train, valid_triples=test, seed=seed, **settings)
        for seed in range(4 if method == "complex" else 1)
    ]
    mrr = sum(model.validation["mrr"] for model in models) / len(models)
    return mrr, [vectors_fingerprint(model.vectors) for model in models]


def vocabulary():
    model = train_words(documents(), phrases=True, dim=4, epochs=1)
    counts = dict(zip(model.vectors.keys, model.counts.tolist(), strict=True))
    return [counts, sorted(model.phrases)]


def uneven():
    """The second process gets a hundredth of the words, then none, and then no triple."""
    lines = text(3_000)
    return [
        similarity(train_words(corpus, dim=16, epochs=16).vectors)
        for corpus in (["\n".join(lines[30:]), "\n".join(lines[:30])], ["\n".join(lines)])
    ] + train_entities(wk.Graph([("a", "r", "b")]), dim=4, epochs=2).losses


def gradient(world, batch):
    rows, most = BATCHES[batch]
    return gradient_in_pieces(
        *network_and_batch(world.base, rows), cluster=cluster, micro_batch_size=most
    )[0].tolist()


def merged(rows):
    """Row 0 is changed by one process, 1 by both in other directions, and 2 by both alike."""
    vectors, tally, rank = torch.ones(rows, 2), torch.ones(rows, 2), cluster.rank
    replicas = Replica(vectors), Replica(tally, is_accumulator=True)
    for table in (vectors, tally):
        table[0] += rank
        table[1, rank] += 2
        table[2] += 10
    for replica in replicas:
        replica.merge()
    return {
        "vectors": vectors[:4].tolist(),
        "tally": tally[:4].tolist(),
        "bytes": sum(replica.bytes_merged for replica in replicas),
    }


def tiers():
    """Return after each round the share of each tier that has the other process's change."""
    table, sizes, shares = torch.zeros(65_536, 2), [4_096, 12_288, 49_152], []
    replica, (hot, warm, cold) = Replica(table), table.split(sizes)
    for tier, move in ((hot, 4), (warm, 2), (cold, 1)):
        tier[:, cluster.rank] += move
    replica.merge()
    table[:, cluster.rank] += 8
    for turn in range(16):
        replica.send(replica.due(turn))
        replica.receive()
        shares.append([(tier > 8).all(dim=1).float().mean().item() for tier in (hot, warm, cold)])
    return shares


def project(world, folder, **changes):
    """Return its manifests."""
    sizes = {"dim": 8, "epochs": 2}
    arguments = world.arguments(words=sizes, entities=sizes, linker=sizes)
    trained = wk.train(folder, distributed=cluster, **arguments | changes)
    return {part: manifest(folder, part) for part in trained.parts}


def plain_bert(world, folder, base):
    encoder = {"base": base, "architecture": "bert", "masking": "mixed", "steps": 12}
    return project(world, folder, only="linker,encoder", encoder=encoder)["encoder"]


def from_a_wiki(world, folder):
    """Return the linker's manifest, and how many pages this process has parsed."""
    (path := folder.with_suffix(f".{cluster.rank}.xml")).write_text(wiki(), encoding="utf-8")
    with (
        patch.object(mediawiki, "_BATCH", 500),
        patch.object(mediawiki, "parse_markup", wraps=mediawiki.parse_markup) as parse,
    ):
        corpus = wk.read_corpus(path)
        parse.reset_mock()
        made = project(world, folder, corpus=corpus, graph=None, only="linker", linker={"dim": 0})
    return made["linker"], parse.call_count


def on_the_device(world, folder):
    """The GPU's code, on the CPU."""
    before, context.gpu_for = context.gpu_for, lambda _: "cpu"
    corpus, entities = folder.with_suffix(f".{cluster.rank}.txt"), {"dim": 16, "epochs": 10}
    corpus.write_text("\n".join(text(2_000)))
    train, test = graphs()
    arguments = {"corpus": corpus, "graph": train, "valid_triples": test, "entities": entities}
    made = project(world, folder, only="words,entities", **arguments)
    context.gpu_for = before
    return [made["words"]["losses"][-1], made["entities"]["validation"]["mrr"]]


def updated(world, folder):
    """Return what an update makes of the old vectors, and whether its entity and word are known."""
    project(world, folder, only="words,entities,linker")
    before, text = wk.load(folder).entities.vectors, folder.with_suffix(f".{cluster.rank}.txt")
    text.write_text("the kayak drifts past the reef\n" * 9)
    news = {"corpus": text, "graph": [("Ivo", "lives_in", "Port_Elwin")]}
    after = wk.train(folder, update=True, threads=1, distributed=cluster, **news)
    is_kept = (after.entities.vectors.matrix[: len(before)] == before.matrix).all()
    return [bool(is_kept), len(after.link("Ivo")), "kayak" in after.words.vectors]


def main(folder, corpus, graph, base, steady_base):
    global cluster
    world = World(corpus, graph, base)
    with process_group(True, "cpu") as cluster:
        Accelerator(cpu=True, mixed_precision="bf16")  # a program's own is no obstacle
        zen = {"base": base, "architecture": "zen", "steps": 3}
        results = {
            **{f"words {method}": words(method) for method in WORD_METHODS},
            **{f"entities {method}": entities(method) for method in ENTITY_METHODS},
            **{f"gradient {batch}": gradient(world, batch) for batch in BATCHES},
            "vocabulary": vocabulary(),
            "uneven": uneven(),
            "merged": [merged(rows) for rows in (4, 100_000)],
            "tiers": tiers(),
            "files": [
                document.text for document in shard_of(wk.read_corpus(folder / "files"), cluster)
            ],
            "linker": project(world, folder / "linker", only="linker", linker={"dim": 0})["linker"],
            "wiki": from_a_wiki(world, folder / "wiki"),
            "bert": plain_bert(world, folder / "bert", steady_base),
            "zen": project(world, folder / "zen", only="encoder", encoder=zen)["encoder"],
            "extracted": list(project(world, folder / "extracted", graph=None)),
            "updated": updated(world, folder / "updated"),
            "hurried": project(world, folder / "hurried", budget="0.2s"),
            "on the device": on_the_device(world, folder / "device"),
        }
    (folder / f"{cluster.rank}.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
