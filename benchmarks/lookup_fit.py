"""Fit the lookup's reranker, and write src/wordknit/linking/lookup/reranker.json.

It learns from the train and valid splits of BC5CDR and NCBI disease, and from their graphs. So
that its scores hold elsewhere, it also sees small parts of those graphs, untrained encoders,
typos, shortened names and terms that mean nothing. Run it after any change to the lookup.
"""

import argparse
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import torch

from lookup_data import (
    hold_out,
    other_phrases,
    read_aliases,
    read_documents,
    shortened,
    with_typo,
    wordings,
)
from wordknit.linking.candidates.aliases import AliasCount, with_gold_aliases
from wordknit.linking.lookup.features import EXACT
from wordknit.linking.lookup.index import Lookup
from wordknit.linking.lookup.reranker import WEIGHTS, inputs
from wordknit.store import write_json

HIDDEN = 32
EPOCHS = 20
SMALL_GRAPHS = (*[5] * 20, *[20] * 10, *[200] * 4, 2000)


def cases(folder, random):
    """Yield lookups, each with pairs of a term and its entity or None."""
    aliases, rows = read_aliases(folder)
    train, valid = read_documents(folder, "train"), read_documents(folder, "valid")
    terms, documents = wordings(train + valid, rows), train + valid
    lookup = Lookup.train(aliases, seed=0, threads=1)
    yield lookup, terms * 3  # or the terms made up below would outweigh the real ones
    yield lookup, typos(aliases, 500, random)
    yield lookup, shortened(aliases, 1500, random)
    yield lookup, [alias[:2] for alias in random.sample(aliases, 300)]
    yield lookup, other_phrases(documents, 1500, random)

    counts = Counter(
        (document.text[start:end], rows[entity])
        for document in train
        for start, end, entity in document.mentions
        if entity in rows
    )
    gold = [AliasCount(text, entity, count) for (text, entity), count in counts.items()]
    taught = lookup.indexing(with_gold_aliases(aliases, gold))
    yield taught, wordings(valid, rows) + other_phrases(valid, 300, random)

    mentioned = sorted({entity for _, entity in terms} - {None})
    for size in SMALL_GRAPHS:
        entities = set(random.sample(mentioned, min(size, len(mentioned)) // 2 + 1))
        entities |= set(random.sample(range(len(rows)), size // 2))
        share = random.choice([0.3, 1]) if size < 2000 else 0.3  # 1 leaves only the names
        kept, synonyms = hold_out([one for one in aliases if one.entity in entities], share, random)
        count = min(size // 2 + 4, 400)
        inside = [(term, entity) for term, entity in terms if entity in entities]
        asked = [
            *random.sample(inside, min(len(inside), 2 * count)),
            *random.sample(synonyms, min(len(synonyms), count)),
            *typos(kept, count, random),
            *shortened(kept, count // 2, random),
            *(alias[:2] for alias in random.choices(kept, k=count // 2)),
            *(
                (term, entity if entity in entities else None)
                for term, entity in random.sample(terms, count)
            ),
            *other_phrases(documents, count // 2, random),
        ]
        yield Lookup.train(kept, seed=0, threads=1), asked
        yield Lookup.untrained(kept), asked[::2]


def typos(aliases, count, random):
    return [
        (with_typo(text, random), entity) for text, entity, *_ in random.choices(aliases, k=count)
    ]


def examples(lookup, pairs):
    """Return the inputs, which candidates are present, and the right one, where 0 is none."""
    found, _, features = lookup.candidates([term for term, _ in pairs])
    right = found == np.array([[-2 if entity is None else entity] for _, entity in pairs])
    targets = np.where(right.any(axis=1), right.argmax(axis=1) + 1, 0)
    # Annotators pass over names of other types, which are names all the same.
    sure = np.array([entity is not None for _, entity in pairs]) | ~features[..., EXACT].any(axis=1)
    padding = (0, 0), (0, 16 - found.shape[1])
    values = np.pad(inputs(features), (*padding, (0, 0)))
    return values[sure], np.pad(found >= 0, padding)[sure], targets[sure]


def fit(values, present, targets):
    mean, spread = values[present].mean(axis=0), values[present].std(axis=0)
    torch.manual_seed(0)
    values, absent, targets = map(torch.tensor, ((values - mean) / spread, ~present, targets))
    first, second = torch.nn.Linear(len(mean), HIDDEN), torch.nn.Linear(HIDDEN, 1)
    optimizer = torch.optim.AdamW([*first.parameters(), *second.parameters()], weight_decay=0.05)
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(values)).split(256)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.02, total_steps=len(batches))
    for batch in batches:
        logits = second(first(values[batch]).relu())[..., 0].masked_fill(absent[batch], -1e4)
        logits = torch.nn.functional.pad(logits, (1, 0))
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, targets[batch]).backward()
        optimizer.step()
        schedule.step()
    weights = first.weight.detach().numpy() / spread
    return {
        "hidden": weights.T,
        "hidden bias": first.bias.detach().numpy() - weights @ mean,
        "output": second.weight.detach().numpy()[0],
        "output bias": second.bias.detach().numpy(),
    }


def write(weights):
    write_json(
        WEIGHTS, {name: one.astype(float).round(4).tolist() for name, one in weights.items()}
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    data = parser.parse_args().data
    torch.set_num_threads(1)
    parts = [
        examples(lookup, pairs)
        for name in ("bc5cdr", "ncbi-disease")
        for lookup, pairs in cases(data / name, Random(0))
    ]
    write(fit(*map(np.concatenate, zip(*parts, strict=True))))


if __name__ == "__main__":
    main()
