import pytest
from transformers import AutoTokenizer

import wordknit as wk
from linkers import build_linker
from wordknit.inference.inputs import InputProcessor


@pytest.fixture(scope="session")
def processor(world):
    graph = wk.read_graph(world.graph)
    table = wk.train_entities(graph, dim=10, threads=1).vectors
    tokenizer = AutoTokenizer.from_pretrained(world.base)
    tokenizer.backend_tokenizer.enable_truncation(8)  # as published tokenizers often are
    return InputProcessor(tokenizer, build_linker(graph), table)
