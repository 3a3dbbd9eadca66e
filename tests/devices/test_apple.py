"""No Apple GPU is at hand, so the encoder's operations are held against PyTorch's list for it."""

import re
from importlib.resources import files

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import wordknit as wk
from invented import HOMES, SENTENCE
from wordknit.encoder.gradients import Gradients
from wordknit.encoder.optimiser import Optimiser
from wordknit.tasks import finetuning, predictor

DECLARED = files("torchgen").joinpath("packaged/ATen/native/native_functions.yaml").read_text()
ENTRIES = {entry.partition("(")[0]: entry for entry in DECLARED.split("\n- func: ")}


def runs_on_mps(name):
    entry = ENTRIES[name]
    if delegate := re.search(r"structured_delegate: (\S+)", entry):
        return runs_on_mps(delegate[1])
    return "dispatch:" not in entry or bool(re.search(r"\bMPS\b|Composite\w+:", entry))


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names, self.kinds = set(), set()

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        result = operation(*arguments, **keywords or {})
        if operation.namespace == "aten" and "lift_fresh" not in operation.name():
            self.names.add(operation.name().removeprefix("aten::"))
            self.kinds |= {leaf.dtype for leaf in tree_leaves(result) if torch.is_tensor(leaf)}
        return result

    def watching(self, function):
        def watched(*arguments, **keywords):
            with self:
                return function(*arguments, **keywords)

        return watched


def test_training_and_answering_use_only_what_apple_s_gpu_has(world, tmp_path, monkeypatch):
    recorder = Recorder()
    for owner, name in [
        (Gradients, "add"),
        (Optimiser, "descend"),
        (finetuning._Finetuning, "backward"),
        (predictor.TaskPredictor, "run"),
    ]:
        monkeypatch.setattr(owner, name, recorder.watching(getattr(owner, name)))
    arguments = world.arguments(encoder={"base": world.base, "steps": 1, "precision": "float32"})
    wk.train(tmp_path, **arguments, only="entities,linker,encoder", device="cpu")
    rows = [*HOMES.items(), (SENTENCE * 20, next(iter(HOMES.values())))]
    wk.finetune(tmp_path, task="t", train=rows, valid=rows, device="cpu", finetune={"epochs": 1})
    assert {"_fused_adamw_", "addmm", "native_layer_norm_backward"} <= recorder.names
    assert not runs_on_mps("linalg_eig")
    chosen_anywhere = (name for name in recorder.names if "for_cpu" not in name)
    assert [name for name in chosen_anywhere if not runs_on_mps(name)] == []
    assert torch.float64 not in recorder.kinds
