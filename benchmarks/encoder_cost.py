"""The time of ERNIE and ZEN beside their base model's, on the same linked sentences."""

import time
from statistics import median

import torch
from transformers import AutoModel

import wordknit as wk
from measure import in_new_process, print_header, print_row
from tasks import trained, wiki80
from wordknit.encoder.optimiser import chosen_precision, computing_in
from wordknit.inference.windows import windows_of
from wordknit.project.folder import ProjectFolder
from wordknit.project.tasks import current_encoder
from wordknit.runtime.devices import torch_run
from wordknit.settings.encoder import ENGLISH_BASE

BATCH_SIZE, BATCHES, ROUNDS = 32, 6, 5


def compare(options, folder):
    print_header(
        f"Milliseconds for a batch of {BATCH_SIZE}", "Work", "Precision", "Base", "ERNIE", "ZEN"
    )
    for row in in_new_process(timings, options):
        print_row(*row)


def timings(options):
    project = trained(options, "wikidata")
    zen = wk.train(
        options.keep / "zen-start",
        corpus=options.data / "wikidata/text.jsonl.gz",
        only="encoder",
        encoder={"architecture": "zen", "steps": 0, "ngram_start": "random"},
    )
    encoder, rows = current_encoder(ProjectFolder(project.path)), []
    with torch_run(options.device, options.threads, 0) as device:
        linked = batches(options, encoder.processor, device)
        plain = [{name: batch[name] for name in batch if "entity" not in name} for batch in linked]
        base = AutoModel.from_pretrained(ENGLISH_BASE, attn_implementation="sdpa")
        sides = [(base.to(device), plain), (encoder.network.to(device), linked)]
        sides.append((current_encoder(ProjectFolder(zen.path)).network.to(device), plain))
        for work in (training, inference):
            for precision in dict.fromkeys(["float32", chosen_precision("auto", device, 384)]):
                steps = [(work(network, precision), inputs) for network, inputs in sides]
                theirs, *ours = milliseconds(steps)
                figures = (f"{taken:.0f} ({taken / theirs:.2f}×)" for taken in ours)
                rows.append([work.__name__, precision, f"{theirs:.0f}", *figures])
    return rows


def batches(options, processor, device):
    """Batches from all lengths, bucketed as in fine-tuning."""
    windows = sorted(windows_of(wiki80(options, "train"), processor, 256), key=lambda w: w.length())
    stride = len(windows) // BATCHES
    groups = (windows[at : at + BATCH_SIZE] for at in range(stride // 2, len(windows), stride))
    padded = (
        processor.pad([window.segments for window in group]).tensors(processor.table)
        for group in groups
    )
    return [{name: tensor.to(device) for name, tensor in batch.items()} for batch in padded]


def training(network, precision):
    network.get_input_embeddings().requires_grad_(False)  # as in fine-tuning
    optimiser = torch.optim.AdamW(network.parameters(), lr=1e-6, fused=True)

    def step(batch):
        with computing_in(precision, network.device):
            output = network.train()(**batch)
        loss = sum(states.square().mean() for name, states in output.items() if "hidden" in name)
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        return loss.item()

    return step


def inference(network, precision):
    def step(batch):
        with torch.no_grad(), computing_in(precision, network.device):
            return network.eval()(**batch).last_hidden_state[0, 0, 0].item()

    return step


def milliseconds(sides):
    """The sides take turns at each batch. Each batch counts by its median, after a warm-up."""
    seconds = [[[] for _ in range(BATCHES)] for _ in sides]
    for _ in range(1 + ROUNDS):
        for at in range(BATCHES):
            for (step, inputs), timed in zip(sides, seconds, strict=True):
                began = time.perf_counter()
                step(inputs[at])
                timed[at].append(time.perf_counter() - began)
    return [1000 * sum(median(times[1:]) for times in timed) / BATCHES for timed in seconds]
