"""Making a corpus ready for the many passes of a run."""

from contextlib import AbstractContextManager, nullcontext

from wordknit.corpus import CheckedCorpus, Corpus, survey_corpus
from wordknit.formats.findings import noting_skipped
from wordknit.formats.readers.corpora import FileCorpus, WikiCorpus
from wordknit.progress import counted, note
from wordknit.runtime.context import Runtime


def parsing_wiki_once(
    corpus: Corpus, runtime: Runtime, makes_graph: bool = False
) -> AbstractContextManager[None]:
    """Keep a wiki's parsed pages: its markup takes a hundred times as long to read as text."""
    if isinstance(corpus, WikiCorpus):
        return corpus.wiki.parsed_once(runtime, makes_graph)
    return nullcontext()


def surveyed(source: Corpus) -> CheckedCorpus:
    with noting_skipped(source.source.paths if isinstance(source, FileCorpus) else ["corpus"]):
        return CheckedCorpus(source, survey_corpus(source))


def noted(corpus: CheckedCorpus) -> CheckedCorpus:
    """Tell the user its size."""
    documents, characters = corpus.survey.documents, corpus.survey.characters
    note(f"corpus: {counted(documents, 'document')}, {counted(characters, 'character')}")
    return corpus


def corpus_sizes(corpus: CheckedCorpus) -> dict[str, int]:
    return {"documents": corpus.survey.documents, "characters": corpus.survey.characters}
