"""Linking a corpus in several processes, each of which ends up with all the links."""

from collections.abc import Iterable, Iterator

from wordknit.corpus import Document, own_documents
from wordknit.linking.bulk import Linked, link_documents
from wordknit.linking.linker import Linker, Mention
from wordknit.runtime.cluster import cluster

_DOCUMENTS_AT_ONCE = 1_000


def link_together(linker: Linker, documents: Iterable[Document], cores: int) -> Iterator[Linked]:
    """Yield what `link_documents` does. The texts travel too: a budget cuts each process short."""
    own = link_documents(linker, own_documents(iter(documents)), cores)
    if cluster().size == 1:
        yield from own
        return
    fields = ((read.text, read.entity, read.mentions, found) for read, found in own)
    for text, entity, given, found in cluster().merged(fields, _DOCUMENTS_AT_ONCE):
        yield Document(text, entity, list(map(tuple, given))), list(map(Mention._make, found))
