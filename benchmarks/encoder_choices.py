"""What the features, pretraining, the entity model and the aggregators add on Wiki80."""

import wordknit as wk
from measure import print_header, print_row
from tasks import running, trained, variant_of, wiki80

VARIANTS = {
    "start": {},
    "no features": {"encoder.features": "none", "encoder.steps": 0},
    "pretrained": {"encoder.steps": 1_000},
    "one aggregator": {"encoder.knowledge_layers": 1},
    "six aggregators": {"encoder.knowledge_layers": 6},
    "complex": {"entities.model": "complex"},
}


def compare(options, folder):
    print_header("Accuracy on Wiki80, one seed", "Variant", "Validation rows", "Spare rows")
    for variant in VARIANTS:
        print_row(variant, *accuracies(options, variant))


def accuracies(options, variant):
    variant_of(trained(options, "wikidata"), variant)
    project = trained(options, "wikidata", variant, **VARIANTS[variant])
    examples = {split: wiki80(options, split) for split in ("train", "valid")}
    valid = wk.finetune(project, task="wiki80", **examples, **running(options))
    spare = project.evaluate(task="wiki80", test=wiki80(options, "spare"), threads=options.threads)
    return [f"{figures['accuracy']:.3f}" for figures in (valid, spare)]
