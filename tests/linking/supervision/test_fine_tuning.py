"""The scorer learns a convention of the gold links that no count can hold."""

import random
from dataclasses import replace
from itertools import product

import pytest

import wordknit as wk
from linkers import taught_linker
from wordknit.corpus import LinkedDocument
from wordknit.linking.evaluation import evaluate_links
from wordknit.linking.redaction import redacted
from wordknit.linking.saving import load_linker, minimal_manifest, save_linker
from wordknit.linking.supervision.fine_tuning import FEWEST_MENTIONS
from wordknit.linking.training import update_linker
from wordknit.settings.linker import LinkerSettings

NAMES = ["".join(parts) + "ol" for parts in product("bdkmpz", "aou", "lnrv", "aou", "bdkmpz")]
GRAPH = wk.Graph([(name, "is_a", "drug") for name in NAMES])


def documents(names, count, seed):
    """A name is a mention, but not before a number. No number comes twice."""
    chance, result = random.Random(seed), []
    for _ in range(count):
        text, mentions = "", []
        for name in chance.sample(names, 10):
            text += chance.choice(["We gave ", "She took ", "It was "])
            if chance.random() < 0.5:
                mentions.append((len(text), len(text) + len(name), name))
                text += f"{name} {chance.choice(['today', 'twice', 'again'])}. "
            else:
                text += f"{name} {chance.randrange(10**6)}. "
        result.append(LinkedDocument(text, None, mentions))
    return result


TRAIN, TEST = documents(NAMES[::2], 120, 0), documents(NAMES[1::2], 20, 1)


@pytest.fixture(scope="module")
def linker():
    return taught_linker(GRAPH, TRAIN)


def test_it_carries_over_to_names_that_were_never_marked(linker):
    assert evaluate_links(linker, TEST)["f1"] > 0.97
    assert evaluate_links(replace(linker, scorer=None), TEST)["f1"] < 0.9


def test_it_is_saved_exported_and_kept_by_an_update(linker, tmp_path):
    save_linker(redacted(linker), tmp_path)
    again = update_linker(linker, GRAPH, TRAIN, None, LinkerSettings())
    for other in (load_linker(tmp_path, minimal_manifest(linker)), again):
        assert other.link(TEST[0].text) == linker.link(TEST[0].text)


def test_few_mentions_are_only_counted_until_an_update_brings_enough():
    few = taught_linker(GRAPH, TRAIN[:3] * FEWEST_MENTIONS)
    assert few.scorer is None
    updated = update_linker(few, GRAPH, TRAIN, None, LinkerSettings())
    assert evaluate_links(updated, TEST)["f1"] > 0.97
