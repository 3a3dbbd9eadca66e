"""Documents, a streamed corpus, and the line digests by which an update finds new text."""

import json
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain, compress, islice
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.progress import Bar
from wordknit.runtime.cluster import Cluster

_FILES_EACH = 8  # with fewer, their sizes would not even out
_SAMPLE_DOCUMENTS = 512
_SAMPLE_CHARACTERS = 2_000


@dataclass(frozen=True, slots=True)
class Document:
    text: str
    entity: str | None = None  # the id of what it is about
    mentions: Sequence[tuple[int, int, str]] = ()  # start, end and entity id; perhaps not all


@dataclass(frozen=True, slots=True)
class LinkedDocument(Document):
    """A document with all of its mentions."""

    unlinked: Sequence[tuple[int, int]] = ()  # spans where any link, or none, is right


Reader: TypeAlias = Callable[[], Iterable[Document]]
LineDigests: TypeAlias = NDArray[np.uint64]
Item = TypeVar("Item")


class Corpus:
    """Documents read afresh from their source on every pass, so that none is held in memory."""

    def __init__(self, read: Reader, files: Sequence[Reader] = ()) -> None:
        self._read, self._files = read, files

    def __iter__(self) -> Iterator[Document]:
        return iter(self._read())


def shard_of(documents: Iterable[Item], cluster: Cluster) -> Iterable[Item | Document]:
    """Return this process's share. Given many files, it opens only a share of them."""
    size = cluster.size
    if size > 1 and isinstance(documents, Corpus) and len(documents._files) >= _FILES_EACH * size:
        return chain.from_iterable(read() for read in cluster.round_robin(documents._files))
    return cluster.round_robin(documents)


@dataclass(frozen=True)
class CorpusSurvey:
    """Statistics and fingerprints, from one pass over a corpus."""

    documents: int
    characters: int
    fingerprint: str  # of the text alone
    annotations: str | None  # a fingerprint of the documents' entities and mentions, if any has one
    mentions: int
    sample: list[str]  # the openings of documents spread evenly over the corpus
    lines: LineDigests  # in order


@dataclass(frozen=True)
class CheckedCorpus:
    documents: Corpus
    survey: CorpusSurvey

    def sample(self, characters: int) -> Iterator[Document]:
        """Yield documents from all over the corpus, of about that many characters together."""
        passed = taken = 0
        for document in self.documents:
            if taken * self.survey.characters <= passed * characters:
                taken += len(document.text)
                yield document
            passed += len(document.text)


def survey_corpus(corpus: Corpus) -> CorpusSurvey:
    documents = characters = mentions = 0
    annotations = None
    sample: list[str] = []
    lines = array("Q")

    def texts(bar: Bar) -> Iterator[str]:
        nonlocal documents, characters, mentions, annotations
        spacing = 1
        for document in corpus:
            if documents % spacing == 0:
                sample.append(document.text[:_SAMPLE_CHARACTERS])
            if len(sample) == 2 * _SAMPLE_DOCUMENTS:
                del sample[1::2]
                spacing *= 2
            documents, characters = documents + 1, characters + len(document.text)
            if document.entity or document.mentions:
                record = json.dumps([annotations, documents, document.entity, document.mentions])
                annotations = store.fingerprint([record])
                mentions += len(document.mentions)
            lines.extend(map(_line_digest, lines_of(document)))
            bar.advance(1)
            yield document.text

    with Bar("corpus: checking", "documents") as bar:
        fingerprint = store.fingerprint(texts(bar))
    digests = np.frombuffer(lines, np.uint64)
    return CorpusSurvey(documents, characters, fingerprint, annotations, mentions, sample, digests)


def lines_of(document: Document) -> list[str]:
    """Return the lines that have a word. Updates compare lines, since a document may grow."""
    return [line for line in document.text.split("\n") if any(map(str.isalnum, line))]


def _line_digest(line: str) -> int:
    written = line.strip().encode(errors="surrogatepass")
    return int.from_bytes(blake2b(written, digest_size=8).digest())


def are_unseen(lines: LineDigests, seen: LineDigests) -> NDArray[np.bool]:
    """Tell which lines are new. One that was seen twice is new from its third time on."""
    order, seen = np.argsort(lines, kind="stable"), np.sort(seen)
    ordered = lines[order]
    times_before = np.arange(len(lines)) - ordered.searchsorted(ordered)
    times_seen = seen.searchsorted(ordered, "right") - seen.searchsorted(ordered)
    is_unseen = np.empty(len(lines), bool)
    is_unseen[order] = times_before >= times_seen
    return is_unseen


def with_lines(corpus: Corpus, is_kept: NDArray[np.bool]) -> Corpus:
    """Return a corpus of some of the lines. A document that loses any loses its mentions too."""

    def read() -> Iterator[Document]:
        choices = iter(is_kept)
        for document in corpus:
            lines = lines_of(document)
            if kept := list(compress(lines, list(islice(choices, len(lines))))):
                is_whole = len(kept) == len(lines)
                yield document if is_whole else Document("\n".join(kept), document.entity)

    return corpus if is_kept.all() else Corpus(read)
