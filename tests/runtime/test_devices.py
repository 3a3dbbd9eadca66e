import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from loky.backend import context as loky_context

import wordknit as wk
from invented import TRIPLES
from wordknit.runtime import devices, distributed
from wordknit.runtime.threads import thread_count


@pytest.fixture
def pretend(monkeypatch):
    """Make PyTorch list GPUs. Unless they work, a kernel fails as it does on a V100."""

    def pretend(*kinds, works=True):
        def ones(*shape, device):
            if not works:
                raise RuntimeError("CUDA error: no kernel image is available\nand so on")
            return torch.zeros(*shape)

        monkeypatch.setattr(torch, "ones", ones)
        monkeypatch.setattr(devices, "_has_driver", lambda: "cuda" in kinds)
        for kind in ("cuda", "mps"):
            monkeypatch.setattr(getattr(torch, kind), "is_available", lambda k=kind: k in kinds)

    yield pretend
    devices._fault_of.cache_clear()
    devices._warn_once.cache_clear()


@pytest.mark.parametrize(
    ("has_driver", "has_gpu", "places"),
    [(True, True, ["cuda", None]), (True, False, [None, None]), (False, False, [None, None])],
)
def test_auto_takes_a_gpu_that_is_there(monkeypatch, pretend, has_driver, has_gpu, places):
    pretend(*["cuda"] * has_gpu)
    monkeypatch.setattr(devices, "_has_driver", lambda: has_driver)
    assert [devices.gpu_for("auto"), devices.gpu_for("cpu")] == places


def test_a_card_that_this_pytorch_cannot_run_is_left_with_one_warning(pretend, capsys):
    pretend("cuda", works=False)
    assert (devices.gpu_for("auto"), devices.network_device("auto")) == (None, "cpu")
    assert capsys.readouterr().err.count("no kernel image") == 1
    with pytest.raises(wk.WordknitError, match=r"no kernel image is available\n.*install a build"):
        devices.check_device("cuda")


@pytest.mark.parametrize("asked", ["auto", "mps"])
def test_apple_s_gpu_takes_the_encoder_and_leaves_the_tables_to_the_cpu(pretend, asked):
    pretend("mps")
    assert (devices.network_device(asked), devices.gpu_for(asked)) == ("mps", None)
    assert devices.network_device("cpu") == "cpu"


def test_a_run_does_without_cudnn_s_attention_and_gives_it_back():
    with devices.torch_run("cpu", 1, 0):
        assert not torch.backends.cuda.cudnn_sdp_enabled()
    assert torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize(
    ("visible", "current", "taken"),
    [
        (["ab", "ab", "cd", "cd"], [0, 0, 0, 0], "abcd"),  # two machines, with no LOCAL_RANK
        (["ab", "cd", "ab", "cd"], [0, 0, 0, 0], "acbd"),  # ranks dealt out in turn
        (["a", "b", "c"], [0, 0, 0], "abc"),  # the scheduler shows each its own
        (["abcd", "abcd"], [3, 2], "dc"),  # the program chose
    ],
)
def test_each_process_gets_a_gpu_of_its_own(monkeypatch, pretend, visible, current, taken):
    pretend("cuda")
    assert gpus_taken(monkeypatch, visible, current) == (taken, "gloo")  # this build has no NCCL


def test_more_processes_than_gpus_are_refused(monkeypatch, pretend):
    pretend("cuda")
    with pytest.raises(wk.WordknitError, match=r"3 processes .* a GPU of the 2"):
        gpus_taken(monkeypatch, ["ab"] * 3, [0] * 3)


def gpus_taken(monkeypatch, visible, current):
    store, taken = torch.distributed.HashStore(), ""
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: False)
    for rank, (ids, number) in enumerate(zip(visible, current, strict=True)):
        store.set(f"gpus/{rank}", f'["{ids[0]}", "{ids[number]}"]')
    for rank, (ids, number) in enumerate(zip(visible, current, strict=True)):
        chosen = [number]
        stand_ins = {
            "current_device": lambda chosen=chosen: chosen[-1],
            "set_device": chosen.append,
            "device_count": ids.__len__,
            "get_device_properties": lambda at, ids=ids: SimpleNamespace(uuid=ids[at]),
        }
        for name, stand_in in stand_ins.items():
            monkeypatch.setattr(torch.cuda, name, stand_in)
        backend = distributed._backend("auto", store, rank, len(visible))
        taken += ids[chosen[-1]]
    return taken, backend


def test_the_default_threads_keep_to_a_container_s_quota(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr(loky_context, "_cpu_count_cgroup", lambda _: 4)
    assert [thread_count(None), thread_count(None, 2), thread_count(8)] == [4, 2, 8]


@pytest.mark.slow
def test_the_gpu_s_tests_fail_without_a_gpu():
    test = Path(__file__).parents[1] / "devices/test_words.py"
    environment = os.environ | {"WORDKNIT_TEST_GPU": "1", "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-m", "pytest", test]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 1
    assert "finds no GPU" in run.stdout + run.stderr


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
