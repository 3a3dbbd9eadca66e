"""Fine-tuning ERNIE beside its base in transformers' Trainer, on Ohsumed's titles."""

import time

import wordknit as wk
from measure import in_new_process, peak_megabytes, print_header, print_row
from task_quality import data_of
from tasks import trained, variant_of
from wordknit.settings.encoder import ENGLISH_BASE


def compare(options, folder):
    graph, examples = data_of(options, "ohsumed")
    project = variant_of(trained(options, graph), "finetuning")
    columns = "Seconds", "To the best epoch", "Best epoch", "Validation accuracy", "Peak MB"
    print_header(f"{len(examples['train']):,} titles, from text to a saved model", "Tool", *columns)
    settings, *figures = in_new_process(with_wordknit, project, examples, options.threads)
    print_figures("wordknit", settings, *figures)
    for title, order in {"Trainer": "random", "Trainer, by length": "group_by_length"}.items():
        arguments = folder / order, examples, settings, order, options.threads
        print_figures(title, settings, *in_new_process(with_trainer, *arguments))


def print_figures(title, settings, seconds, best_epoch, accuracy, megabytes):
    times = (f"{seconds * share:.0f}" for share in (1, best_epoch / settings["epochs"]))
    print_row(title, *times, best_epoch, f"{accuracy:.3f}", f"{megabytes:.0f}")


def with_wordknit(project, examples, threads):
    """The time includes linking, the test of relevance and the linear model."""
    import wordknit.tasks.finetuning  # noqa: F401 (neither side's imports are timed)

    task, began = f"timed-{time.time_ns()}", time.perf_counter()
    splits = {split: examples[split] for split in ("train", "valid")}
    tuned = wk.finetune(project, task=task, **splits, threads=threads, device="cpu")
    seconds = time.perf_counter() - began
    return tuned["settings"], seconds, tuned["best_epoch"], tuned["accuracy"], peak_megabytes()


def with_trainer(folder, examples, settings, order, threads):
    """It gets wordknit's epochs, rate, batch size and precision, and pads each batch by itself."""
    import torch
    import transformers
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer

    torch.set_num_threads(threads)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    began, labels = time.perf_counter(), examples["train"].labels
    tokenizer = AutoTokenizer.from_pretrained(ENGLISH_BASE)
    model = AutoModelForSequenceClassification.from_pretrained(ENGLISH_BASE, num_labels=len(labels))

    def rows(split):
        return [
            {**tokenizer(example.text), "label": labels.index(example.labels[0])}
            for example in examples[split]
        ]

    arguments = transformers.TrainingArguments(
        str(folder),
        num_train_epochs=settings["epochs"],
        learning_rate=settings["learning_rate"],
        per_device_train_batch_size=settings["batch_size"],
        per_device_eval_batch_size=64,
        bf16=settings["precision"] == "bfloat16",
        warmup_steps=0.1,
        weight_decay=0.01,
        train_sampling_strategy=order,
        eval_strategy="epoch",
        save_strategy="best",
        save_only_model=True,
        metric_for_best_model="accuracy",
        use_cpu=True,
        disable_tqdm=True,
    )
    trainer = Trainer(
        model,
        arguments,
        processing_class=tokenizer,
        train_dataset=rows("train"),
        eval_dataset=rows("valid"),
        compute_metrics=lambda got: {"accuracy": (got[0].argmax(1) == got[1]).mean()},
    )
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    seconds, history = time.perf_counter() - began, trainer.state.log_history
    scores = [entry["eval_accuracy"] for entry in history if "eval_accuracy" in entry]
    return seconds, scores.index(max(scores)) + 1, max(scores), peak_megabytes()
