"""What each entity feature adds to frozen sentence vectors, for a linear model: a test in seconds.

The task is the subject of a Wikispeedia article, from its title alone. The graph has the links
between the articles, and each one's first paragraph as its description.
"""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

import wordknit as wk
from measure import print_header, print_row
from tasks import running
from wordknit.inference.inputs import Segment
from wordknit.project.folder import ProjectFolder
from wordknit.project.tasks import current_encoder

TRAINING_ROWS = 500


def compare(options, folder):
    data = options.data / "wikispeedia"
    subjects = {
        paragraph: document.entity
        for document in wk.read_corpus(data / "corpus.jsonl.gz")
        for paragraph in document.text.split("\n\n")
    }
    graph = wk.read_graph(data / "graph.tsv.gz", names=data / "names.tsv.gz")
    examples = wk.read_examples(data / "topics/train.jsonl.gz")
    known = set(graph.entities)
    examples = {subjects[one.text]: one for one in examples if subjects.get(one.text) in known}
    titles, labels = list(map(graph.name, examples)), [one.labels[0] for one in examples.values()]
    (folder / "titles.txt").write_text("\n".join(titles))
    project = wk.train(
        folder / "project",
        corpus=folder / "titles.txt",
        graph=data / "graph.tsv.gz",
        names=data / "names.tsv.gz",
        descriptions={entity: example.text for entity, example in examples.items()},
        only="entities,linker,encoder",
        encoder={"features": "neighbours,description"},
        **running(options),
    )
    text = np.array([encoding.sentence for encoding in project.encode_many(titles)])
    blocks = blocks_of(current_encoder(ProjectFolder(project.path)), examples)
    print_header(f"On {len(labels) - TRAINING_ROWS:,} titles", "Beside the title", "Accuracy")
    vector, neighbours, description = blocks
    for names in ([], [vector], [vector, neighbours], [vector, description], blocks):
        rows = np.hstack([text, *map(blocks.get, names)])
        model = LogisticRegression(C=10).fit(rows[:TRAINING_ROWS], labels[:TRAINING_ROWS])
        accuracy = model.score(rows[TRAINING_ROWS:], labels[TRAINING_ROWS:])
        print_row(", ".join(names) or "nothing", f"{accuracy:.3f}")


@torch.no_grad()
def blocks_of(encoder, entities):
    """Split the rows that ERNIE makes of sure links to these entities."""
    processor, config = encoder.processor, encoder.network.config
    linked = [[Segment([0], [0], [processor.table.row(key)], [1], [1.0])] for key in entities]
    rows = encoder.network.links(**processor.pad(linked).tensors(processor.table)).rows[:, 0]
    widths = [config.feature_dim, config.hidden_size, config.entity_dim]
    neighbours, description, vector, _ = np.hsplit(rows.numpy(), np.cumsum(widths))
    return {"vector": vector, "neighbours": neighbours, "description": description}
