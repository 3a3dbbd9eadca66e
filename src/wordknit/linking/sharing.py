"""Linking a corpus in several processes, each of which ends up with all the links."""

from collections.abc import Iterable, Iterator

from wordknit.corpus import Document, shard_of
from wordknit.linking.bulk import Linked, link_documents
from wordknit.linking.linker import Linker, Mention
from wordknit.runtime.context import Runtime

_DOCUMENTS_AT_ONCE = 1_000


def link_together(
    linker: Linker, documents: Iterable[Document], runtime: Runtime
) -> Iterator[Linked]:
    """Yield what `link_documents` does. The texts travel too: a budget cuts each process short."""
    cluster = runtime.cluster
    linked = link_documents(linker, shard_of(iter(documents), cluster), runtime.threads)
    if cluster.size == 1:
        yield from linked
        return
    fields = ((read.text, read.entity, read.mentions, found) for read, found in linked)
    for text, entity, given, found in cluster.merged(fields, _DOCUMENTS_AT_ONCE):
        yield Document(text, entity, list(map(tuple, given))), list(map(Mention._make, found))
