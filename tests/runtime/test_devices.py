import pytest
import torch

import wordknit as wk
from invented import TRIPLES
from wordknit.runtime import devices


@pytest.mark.parametrize(
    ("has_driver", "has_gpu", "places"),
    [(True, True, ["cuda", None]), (True, False, [None, None]), (False, False, [None, None])],
)
def test_auto_takes_a_gpu_that_is_there(monkeypatch, has_driver, has_gpu, places):
    monkeypatch.setattr(devices, "_has_driver", lambda: has_driver)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    assert [devices.gpu_for("auto"), devices.gpu_for("cpu")] == places


def test_cuda_without_a_gpu_is_refused_everywhere(trained):
    graph = wk.Graph(TRIPLES)
    for call in (
        lambda: wk.train_words(["a b"], device="cuda"),
        lambda: wk.train_entities(graph, device="cuda"),
        lambda: trained.evaluate(triples=graph, device="cuda"),
        lambda: trained.entities.evaluate(triples=graph, device="cuda"),
    ):
        with pytest.raises(wk.WordknitError, match="no CUDA GPU"):
            call()


def test_a_full_gpu_is_a_message(monkeypatch):
    def fill(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr("wordknit.entities.training.trainer.initial_weights", fill)
    with pytest.raises(wk.WordknitError, match="GPU is out of memory"):
        wk.train_entities(wk.Graph(TRIPLES))
