"""What a linker can be asked, in a project or by itself."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from types import MappingProxyType

from wordknit.corpus import Document
from wordknit.formats.files import PathLike
from wordknit.formats.readers.links import read_links
from wordknit.formats.readers.questions import one_text, text_questions
from wordknit.formats.saved import load_folder, save_folder
from wordknit.formats.tables.columns import QUERIES, TEXTS, Columns
from wordknit.formats.tables.memory import Data, Rows
from wordknit.linking.evaluation import evaluate_links
from wordknit.linking.linker import Linker
from wordknit.linking.mentions.spans import Mention
from wordknit.linking.parallel import link_documents
from wordknit.linking.saving import load_linker, minimal_manifest, save_linker
from wordknit.linking.type_filter import TypeFilter, Types
from wordknit.progress import counted
from wordknit.results import html
from wordknit.results.answers import Answers
from wordknit.results.frames import Hints, Row, columns_of
from wordknit.results.records import Records
from wordknit.results.scores import LinkScores
from wordknit.runtime.batches import batches_of
from wordknit.runtime.threads import thread_count
from wordknit.vectors import NEIGHBOUR_COLUMNS, Neighbours, checked_top

_TERMS_AT_ONCE = 4_096
_MENTION_COLUMNS = {"mention": str} | columns_of(Mention)


class Mentions(Records[Mention]):
    """The mentions of one text. A notebook highlights them in it."""

    def __init__(self, mentions: Iterable[Mention] = (), text: str = "") -> None:
        super().__init__(mentions)
        self.text = text

    def _rows(self) -> list[Row]:
        return [{"mention": self.text[each.start : each.end], **each._asdict()} for each in self]

    def _columns(self) -> Hints:
        return _MENTION_COLUMNS

    def _shown_rows(self) -> list[Row]:
        return [{"text": self._highlighted()}]

    def _repr_html_(self) -> str:
        return html.output(self._highlighted(), html.table(self._rows()))

    def _highlighted(self) -> str:
        marks = ((one.start, one.end, one.name, f"{one.entity}: {one.score:.2f}") for one in self)
        return html.highlighted(self.text, marks)


class LinkerQueries:
    """For a class that has a `_linker`."""

    @property
    def types(self) -> Mapping[str, str]:
        """The name of each type that the linker's entities have."""
        return MappingProxyType(self._type_filter.names)

    def link(self, text: str, *, types: Types = None) -> Mentions:
        """Return the graph's entities that `text` mentions, from left to right.

        `types` keeps those that have one of these types, or are at or below one of these entities.
        """
        return Mentions(self._type_filter.keeping(types)(self._linker.link(one_text(text))), text)

    def link_many(
        self,
        texts: Data,
        *,
        types: Types = None,
        threads: int | None = None,
        columns: Columns = None,
    ) -> Answers[Mentions]:
        """Yield what `link` gives for each text, in order. A large corpus uses several cores."""
        linker, kept, cores = self._linker, self._type_filter.keeping(types), thread_count(threads)

        def link_all(texts: Iterator[str]) -> Iterator[Mentions]:
            linked = link_documents(linker, map(Document, texts), cores)
            return (Mentions(kept(mentions), document.text) for document, mentions in linked)

        return Answers(text_questions("link", texts, TEXTS, columns), link_all, _MENTION_COLUMNS)

    def lookup(self, term: str, *, top: int = 5, types: Types = None) -> Neighbours:
        """Return the entities that a term may mean, the likeliest first, or none for no match.

        The term may be misspelt, or worded otherwise than any name. `types` is as in `link`.
        """
        return next(self.lookup_many([one_text(term)], top=top, types=types))

    def lookup_many(
        self, terms: Data, *, top: int = 5, types: Types = None, columns: Columns = None
    ) -> Answers[Neighbours]:
        """Yield what `lookup` gives for each term, in order. They are read a batch at a time."""
        linker, top, allowed = self._linker, checked_top(top), self._type_filter.allowed(types)

        def look_up_all(terms: Iterator[str]) -> Iterator[Neighbours]:
            for batch in batches_of(terms, lambda _: 1, _TERMS_AT_ONCE):
                distinct = list(dict.fromkeys(batch))
                found = dict(zip(distinct, linker.lookup(distinct, top, allowed), strict=True))
                yield from (Neighbours(found[term]) for term in batch)

        questions = text_questions("lookup", terms, QUERIES, columns)
        return Answers(questions, look_up_all, NEIGHBOUR_COLUMNS)

    @cached_property
    def _linker(self) -> Linker:
        raise NotImplementedError

    @cached_property
    def _type_filter(self) -> TypeFilter:
        return TypeFilter(self._linker)


class LinkerModel(LinkerQueries):
    """A linker outside any project, as `train_linker` returns it."""

    def __init__(self, linker: Linker) -> None:
        self._linker = linker

    def __repr__(self) -> str:
        return f"<LinkerModel: {counted(len(self._linker.entities), 'entity', 'entities')}>"

    def evaluate(self, *, links: Rows, encoding: str = "utf-8") -> LinkScores:
        """Score it on gold mentions, beside a plain dictionary."""
        return evaluate_links(self._linker, read_links(links, encoding))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a folder that `LinkerModel.load` reads. It holds words of any corpus and links."""
        facts, fill = minimal_manifest(self._linker), partial(save_linker, self._linker)
        save_folder(path, "LinkerModel", facts, fill, overwrite)

    @staticmethod
    def load(path: PathLike) -> "LinkerModel":
        return LinkerModel(load_folder(path, "LinkerModel", load_linker))
