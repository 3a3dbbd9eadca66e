"""Documents, and a corpus that can be read again and again."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from wordknit import store
from wordknit.progress import Bar

_SAMPLE_DOCUMENTS = 512
_SAMPLE_CHARACTERS = 2_000


@dataclass(frozen=True, slots=True)
class Document:
    text: str


class Corpus:
    """Documents read afresh from their source on every pass, so that none is held in memory."""

    def __init__(self, read: Callable[[], Iterable[Document]]) -> None:
        self._read = read

    def __iter__(self) -> Iterator[Document]:
        return iter(self._read())


@dataclass(frozen=True)
class CorpusSurvey:
    """What one pass over a corpus tells."""

    documents: int
    characters: int
    fingerprint: str
    sample: list[str]  # the openings of documents spread evenly over the corpus


def survey_corpus(corpus: Corpus) -> CorpusSurvey:
    documents = characters = 0
    sample: list[str] = []

    def texts(bar: Bar) -> Iterator[str]:
        nonlocal documents, characters
        spacing = 1
        for document in corpus:
            if documents % spacing == 0:
                sample.append(document.text[:_SAMPLE_CHARACTERS])
            if len(sample) == 2 * _SAMPLE_DOCUMENTS:
                del sample[1::2]
                spacing *= 2
            documents, characters = documents + 1, characters + len(document.text)
            bar.advance(1)
            yield document.text

    with Bar("corpus: checking", "documents") as bar:
        fingerprint = store.fingerprint(texts(bar))
    return CorpusSurvey(documents, characters, fingerprint, sample)
