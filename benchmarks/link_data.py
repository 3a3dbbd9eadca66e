"""Reading the labelled sets on which the linker is fitted and measured."""

import wordknit as wk
from wordknit.corpus import LinkedDocument
from wordknit.formats.readers.links import read_links
from wordknit.linking.supervision.examples import ANY

FILM_KINDS = {"ACTOR", "DIRECTOR", "TITLE", "GENRE"}  # the tags that the film graph has


def links_of(folder, *names):
    return [one for name in names for one in read_links(folder / f"{name}.jsonl.gz", "utf-8")]


def tagged(paths, kinds=None):
    """Read CoNLL files. A span of another kind than `kinds` may be linked or not."""
    documents = []
    for example in (example for path in paths for example in wk.read_examples(path)):
        spans = []
        for word, tag in zip(example.spans, example.labels, strict=True):
            if tag.startswith("B-"):
                spans.append([word.start, word.end, tag[2:]])
            elif tag.startswith("I-") and spans:
                spans[-1][1] = word.end
        wanted = [(start, end, ANY) for start, end, kind in spans if not kinds or kind in kinds]
        others = [(start, end) for start, end, kind in spans if kinds and kind not in kinds]
        documents.append(LinkedDocument(example.text, None, wanted, others))
    return documents
