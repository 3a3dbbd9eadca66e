"""A small invented world: text about it, its graph, and a tiny random BERT that can spell it."""

import random
import re
import string
from dataclasses import dataclass
from pathlib import Path

from samples import wiki_of

TOWNS = {
    "Port_Elwin": ("ferry", "tide", "harbour", "rope"),
    "Upper_Tarn": ("goat", "snow", "ridge", "wool"),
    "Marl_Cross": ("wheat", "mill", "bread", "plough"),
    "青岚镇": ("tea", "mist", "bamboo", "kettle"),
}
PEOPLE = ["Ansa", "Brin", "Corvo", "Dela", "Emrys", "Fenn", "Gilda", "Hollis"]
HOMES = dict(zip(PEOPLE, [*TOWNS, *TOWNS], strict=True))
TRIPLES = [
    *((person, "lives_in", town) for person, town in HOMES.items()),
    *((PEOPLE[i], "neighbour_of", PEOPLE[i + 4]) for i in range(4)),
]
SENTENCE = "Ansa lives in Port Elwin by the ferry."


def documents(count=240, seed=0):
    """Each keeps to one town, so that its words and its next sentence can be learned."""
    chance = random.Random(seed)
    for _ in range(count):
        person = chance.choice(PEOPLE)
        a, b, c, d = chance.sample(TOWNS[HOMES[person]], 4)
        town = HOMES[person].replace("_", " ")
        yield f"{person} lives in {town} by the {a}. The {b} and the {c} and the {d} are there."


def wiki():
    """The documents as articles, with links to their towns and by redirects to their people."""
    pages = [(f"Old {person}", f"#REDIRECT [[{person}]]", 0) for person in PEOPLE]
    for number, text in enumerate(documents()):
        person, town, rest = re.fullmatch(r"(\w+) lives in (.+?)( by .*)", text).groups()
        markup = f"[[Old {person}|{person}]] lives in [[{town}]]{rest}{{{{See|[[Note 0]]}}}}"
        pages.append((f"Note {number}", markup, 0))
    return wiki_of(*pages)


def write_tiny_bert(folder, *, heads=True, window=64, lower_case=True, more=""):
    import torch
    from transformers import BertConfig, BertForPreTraining, BertModel, BertTokenizer

    words = {word for text in documents() for word in text.lower().replace(".", "").split()}
    letters = [*string.ascii_lowercase, *string.digits]
    pieces = sorted(
        words | {*letters, *(f"##{letter}" for letter in letters), *".,[]。青岚镇的茶", *more}
    )
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    vocabulary = {piece: number for number, piece in enumerate(specials + pieces)}
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=64,
        max_position_embeddings=window,
        initializer_range=0.1,
    )
    torch.manual_seed(0)
    network = (BertForPreTraining if heads else BertModel)(config)
    with torch.no_grad():
        for name, weight in network.named_parameters():
            if name.endswith("bias"):  # or a test could not tell a lost bias from a loaded one
                weight.normal_(std=0.05)
    network.save_pretrained(folder)
    BertTokenizer(vocab=vocabulary, do_lower_case=lower_case).save_pretrained(folder)
    return folder


@dataclass
class World:
    corpus: Path
    graph: Path
    base: Path

    def arguments(self, **changes):
        """The keywords of a quick `wk.train`."""
        return {
            "corpus": self.corpus,
            "graph": self.graph,
            "threads": 1,
            "words": {"dim": 16, "epochs": 20, "sample": 0},
            "entities": {"dim": 10},
            "encoder": {"base": self.base, "steps": 5},
        } | changes


def write_world(folder):
    world = World(folder / "corpus.txt", folder / "graph.tsv", write_tiny_bert(folder / "bert"))
    world.corpus.write_text("\n".join(documents()), encoding="utf-8")
    world.graph.write_text("".join("\t".join(row) + "\n" for row in TRIPLES), encoding="utf-8")
    return world
