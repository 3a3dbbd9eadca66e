"""Training joint word and entity embeddings, after Yamada et al. (2016).

Three Skip-Gram streams share the input vectors: a word predicts the words near it, an entity the
words near its mentions (the paper's anchor context model) and its neighbours (its KB graph model).
"""

from array import array
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.checkpoint import Resumable
from wordknit.corpus import Document
from wordknit.graph import Graph, degrees, entity_names, entity_rows
from wordknit.kernels.tables import uniform_table, zero_table
from wordknit.linking.disambiguation.context import JointVectors
from wordknit.linking.disambiguation.kinds import kind_vectors
from wordknit.linking.mentions.spans import SURE_SCORE, Linked, Mention, in_order_of_preference
from wordknit.nearest import row_dots
from wordknit.runtime.context import Runtime
from wordknit.runtime.memory import check_memory, release_freed_memory
from wordknit.settings.linker import LinkerSettings
from wordknit.settings.words import default_min_count, default_sample
from wordknit.sgd.loop import TrainingLoop
from wordknit.sgd.schedule import Chunk, Schedule
from wordknit.text.numbering import Numbering
from wordknit.text.sentences import pieces
from wordknit.text.tokens import tokenize
from wordknit.vectors import Vectors
from wordknit.words.data.indexer import BOUNDARY
from wordknit.words.data.windows import Bags, Windows, WindowSampler
from wordknit.words.kernels import cbow, skipgram
from wordknit.words.kernels.types import Rates, Weights
from wordknit.words.losses import UnigramSampler

_WINDOW = _NEGATIVES = 5
_SHARING_PAIRS = 8  # that have the same negatives
_MOST_OUTPUTS = 1 << 20  # vectors of entities as neighbours
_LEARNING_RATE = 0.05
_REACH = 10  # words on each side of a mention
_OPENING = 200  # words of a document that describe its subject
_DRAWS_PER_ANCHOR = 10
_MOST_ANCHORS_PER_ENTITY = 300
_WORDS_IN_ALL = 30_000_000  # over the epochs; these three are what a default run aims at
_EDGES_IN_ALL = 20_000_000
_NAMES_IN_ALL = 15_000_000
_LEAST_CHUNKS = 32  # so that the streams take turns, even on little data
_LONGEST_PIECE = 1 << 20


class _Dataset(NamedTuple):
    words: list[str]  # the most frequent first
    counts: NDArray[np.int64]
    stream: NDArray[np.int32]  # the corpus, and after it the entities' names
    corpus_length: int
    anchors: NDArray[np.int64]  # rows of an entity, and the start and stop of words that go with it


def train_joint(
    documents: Iterable[Linked],
    graph: Graph,
    settings: LinkerSettings,
    seed: int,
    runtime: Runtime,
    resumable: Resumable | None = None,
) -> tuple[JointVectors | None, list[float]]:
    """Return the vectors and each epoch's loss, or none for a corpus with too few words."""
    generator, text = np.random.default_rng(seed), _encode(documents, graph)
    if len(text.words) < 2:
        return None, []
    epochs = settings.epochs or _default_epochs(text.corpus_length, len(graph.entities))
    streams = _Streams(text, graph, settings.dim, epochs, generator)
    # A budget may have cut the reading short, and then the same inputs give another text.
    facts = {"text": store.fingerprint(text.stream, text.anchors)}
    if len(graph.entities) > _MOST_OUTPUTS:
        facts["outputs"] = str(_MOST_OUTPUTS)
    checkpoint = resumable and resumable.checkpoint(settings, seed, **facts)
    schedule = Schedule(
        items=streams.items,
        chunk_size=int(np.clip(streams.items // _LEAST_CHUNKS, 1, 50_000)),
        epochs=epochs,
        learning_rate=_LEARNING_RATE,
        generator=generator,
    )
    losses = TrainingLoop(
        train_chunk=streams.train,
        tables=streams.tables,
        schedule=schedule,
        runtime=runtime,
        section=settings.section,
        unit="windows",
        checkpoint=checkpoint,
    ).run()
    words, entities = np.split(streams.tables[0][:, : settings.dim], [len(text.words)])
    del streams  # with the output vectors
    # What all words share, and what all entities share, says nothing of any one of them.
    words = words - np.average(words, axis=0, weights=text.counts).astype(np.float32)
    entities -= entities.mean(axis=0)
    entities /= np.sqrt(row_dots(entities, entities)).clip(min=1e-30)
    entities = entities.astype(np.float16)
    mentioned = text.anchors[text.anchors[:, 1] < text.corpus_length, 0]
    mentions = np.minimum(np.bincount(mentioned, minlength=len(entities)), _MOST_ANCHORS_PER_ENTITY)
    kinds = kind_vectors(graph, entities, mentions)
    return JointVectors(Vectors(text.words, words), entities, kinds), losses


def _default_epochs(words: int, entities: int) -> int:
    """Each epoch goes over every entity's name, which for millions outweighs a small corpus."""
    return int(np.clip(round(min(_WORDS_IN_ALL / words, _NAMES_IN_ALL / entities)), 3, 30))


class _Streams:
    def __init__(
        self, text: _Dataset, graph: Graph, dim: int, epochs: int, generator: np.random.Generator
    ) -> None:
        words, entities, triples = len(text.words), len(graph.entities), degrees(graph)
        self._output_rows, outputs = _output_rows(triples), min(entities, _MOST_OUTPUTS)
        if entities > _MOST_OUTPUTS:
            release_freed_memory()
        check_memory(
            4 * (2 * words + entities + outputs) * dim,
            f"Training {words + entities:,} joint vectors of dim {dim:,}",
            "Lower linker.dim.",
        )
        inputs = uniform_table(words + entities, dim, 0.5 / dim, generator)
        self._to_words = Weights(inputs, zero_table(words, dim), dim)
        self._to_entities = Weights(inputs, zero_table(outputs, dim), dim)
        self.tables = [inputs, self._to_words.outputs, self._to_entities.outputs]
        self._text, self._anchors = text, _subsample_anchors(text.anchors, generator)
        self._corpus, self._triples = text.stream[: text.corpus_length], graph.rows
        self._sampler = WindowSampler(text.counts, default_sample(text.corpus_length), _WINDOW)
        self._word_noise = UnigramSampler(text.counts, _NEGATIVES)
        self._anchor_noise = UnigramSampler(text.counts, _NEGATIVES, _SHARING_PAIRS)
        self._entity_noise = UnigramSampler(
            np.bincount(self._output_rows, triples).astype(np.int64), _NEGATIVES, _SHARING_PAIRS
        )
        passes = np.clip(_EDGES_IN_ALL / (2 * len(graph)), 1, 100)
        edge_draws = int(2 * len(graph) * passes / epochs) + 1
        self._sizes = text.corpus_length, len(self._anchors) * _DRAWS_PER_ANCHOR, edge_draws
        self.items = sum(self._sizes)

    def train(self, chunk: Chunk) -> tuple[float, int]:
        """Take the chunk's share of each stream."""
        words, draws, edges = (
            range(size * chunk.start // self.items, size * chunk.stop // self.items)
            for size in self._sizes
        )
        generator = np.random.default_rng([int(chunk.key), chunk.start])
        plain = self._sampler.sample(self._corpus, words.start, words.stop, chunk.key)
        loss, terms = 0.0, 0
        # With one source to a window the two architectures agree, and CBOW's kernel is quicker.
        for kernel, weights, noise, windows in [
            (skipgram, self._to_words, self._word_noise, plain),
            (cbow, self._to_words, self._anchor_noise, self._near_mentions(len(draws), generator)),
            (cbow, self._to_entities, self._entity_noise, self._neighbours(len(edges), generator)),
        ]:
            if len(windows.centres):
                key = generator.integers(2**63, dtype=np.uint64)
                targets = noise.targets(windows.centres, key)
                rates = Rates(chunk.first_rate, chunk.last_rate)
                stream_loss, stream_terms = kernel.binary_logistic_steps(
                    weights, windows, targets, rates
                )
                loss, terms = loss + stream_loss, terms + stream_terms
        return loss, terms

    def _near_mentions(self, draws: int, generator: np.random.Generator) -> Windows:
        chosen = generator.integers(max(len(self._anchors), 1), size=draws)
        entities, starts, stops = self._anchors.take(chosen, axis=0).T
        places = starts + ((stops - starts) * generator.random(draws)).astype(np.int64)
        words = self._text.stream.take(places)
        is_kept = generator.random(draws) < self._sampler.keep_probabilities[words]
        return self._pairs(entities[is_kept], words[is_kept])

    def _neighbours(self, draws: int, generator: np.random.Generator) -> Windows:
        drawn = generator.integers(2 * len(self._triples), size=draws)
        ends, is_turned = self._triples.take(drawn >> 1, axis=0).T[::2], (drawn & 1).astype(bool)
        sources, targets = np.where(is_turned, ends[::-1], ends)
        return self._pairs(sources, self._output_rows.take(targets))

    def _pairs(self, entities: NDArray[np.integer], targets: NDArray[np.integer]) -> Windows:
        sources = (entities + len(self._text.words)).astype(np.uint32)
        edges = np.arange(len(sources) + 1, dtype=np.uint32)
        return Windows(targets.astype(np.uint32), Bags(sources, edges))


def _output_rows(triples: NDArray[np.intp]) -> NDArray[np.int32]:
    """In a huge graph the best-connected entities have output vectors, and the rest share some."""
    if len(triples) <= _MOST_OUTPUTS:
        return np.arange(len(triples), dtype=np.int32)
    ranks, own = np.argsort(np.argsort(-triples, kind="stable")), _MOST_OUTPUTS // 2
    return np.where(ranks < own, ranks, own + ranks % (_MOST_OUTPUTS - own)).astype(np.int32)


def _encode(documents: Iterable[Linked], graph: Graph) -> _Dataset:
    numbers, stream, anchors = Numbering[str](), array("i"), array("q")

    def add(text: str) -> int:
        for piece in pieces(text, _LONGEST_PIECE):
            stream.extend(map(numbers.__getitem__, tokenize(piece)))
        return len(stream)

    rows = entity_rows(graph)
    for document, found in documents:
        text, first, at, spans = document.text, len(stream), 0, []
        for start, end, entity in sorted(_sure_mentions(document, found, rows)):
            spans.append((entity, add(text[at:start]) - _REACH, add(text[start:end]) + _REACH))
            at = end
        last = add(text[at:])
        if (subject := rows.get(document.entity or "")) is not None:
            stop = min(first + _OPENING, last)
            spans += [(subject, first, stop)] * (1 + (stop - first) // _DRAWS_PER_ANCHOR)
        for entity, start, stop in spans:
            anchors.extend((entity, max(start, first), min(stop, last)))
        stream.append(BOUNDARY)
    # Its name is all the text there is for an entity that is never mentioned.
    names, starts = numbers.bags(entity_names(graph), tokenize)
    starts += len(stream)
    of_names = np.column_stack([np.arange(len(graph.entities)), starts[:-1], starts[1:]])
    table = np.vstack([np.reshape(anchors, (-1, 3)), of_names])
    words = np.append(np.asarray(stream), names.view(np.int32))
    return _without_rare_words(list(numbers), words, len(stream), table)


def _sure_mentions(
    document: Document, found: list[Mention], rows: dict[str, int]
) -> Iterator[tuple[int, int, int]]:
    """Yield the mentions that the document marks, and the linker's surer ones between those."""
    sure = (mention[:3] for mention in found if mention.score >= SURE_SCORE)
    spans = [*document.mentions, *sure]
    for start, end, entity in in_order_of_preference(spans, len(document.text)):
        if entity in rows:
            yield start, end, rows[entity]


def _without_rare_words(
    words: list[str], stream: NDArray[np.int32], corpus_length: int, anchors: NDArray[np.int64]
) -> _Dataset:
    counts = np.bincount(stream[:corpus_length] + 1, minlength=len(words) + 1)[1:]
    order = np.argsort(-counts, kind="stable")
    order = order[counts[order] >= default_min_count(corpus_length)]
    rows = np.full(len(words) + 1, BOUNDARY, np.int32)
    rows[order] = np.arange(len(order))
    dropped = np.flatnonzero((rows[stream] == BOUNDARY) & (stream != BOUNDARY))
    anchors[:, 1:] -= np.searchsorted(dropped, anchors[:, 1:])
    return _Dataset(
        [words[row] for row in order.tolist()],
        counts[order],
        rows[np.delete(stream, dropped)],
        corpus_length - int(np.searchsorted(dropped, corpus_length)),
        anchors[anchors[:, 1] < anchors[:, 2]],
    )


def _subsample_anchors(
    anchors: NDArray[np.int64], generator: np.random.Generator
) -> NDArray[np.int64]:
    """The most mentioned entities would take most of the time, and learn nothing more from it."""
    counts = np.bincount(anchors[:, 0])[anchors[:, 0]]
    return anchors[generator.random(len(counts)) * counts < _MOST_ANCHORS_PER_ENTITY]
