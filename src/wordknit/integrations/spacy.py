"""The linker as a spaCy component: `nlp.add_pipe("wordknit", config={"path": "out"})`."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import tee
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

if TYPE_CHECKING:
    from wordknit.linking.mentions.spans import Mention

_UNTYPED = "ENTITY"


class EntityLinker:
    """Puts the links into `doc.ents`, and with their scores into `doc.spans[name]`."""

    def __init__(self, name: str, path: str, types: list[str] | None) -> None:
        from wordknit.project.exported import load  # spaCy imports this module for every pipeline

        self.name, self._model, self._types = name, load(path), types
        self._model.link("", types=types)  # a wrong folder or type is told of now

    def __call__(self, doc: Doc) -> Doc:
        return self._annotated(doc, self._model.link(doc.text, types=self._types))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 0) -> Iterator[Doc]:
        """The linker makes its own batches, by the texts' length."""
        docs, ahead = tee(docs)
        links = self._model.link_many((doc.text for doc in ahead), types=self._types, threads=1)
        return map(self._annotated, docs, links)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker of `nlp.pipe` opens the folder again, as a linker cannot be pickled."""
        return EntityLinker, (self.name, self._model.__fspath__(), self._types)

    def _annotated(self, doc: Doc, mentions: list["Mention"]) -> Doc:
        spans = list(map(partial(self._span, doc), mentions))
        doc.spans[self.name] = spans
        doc.spans[self.name].attrs["scores"] = [mention.score for mention in mentions]
        # Two links in one token would overlap. Earlier entities stay where no link lies.
        linked = {token.i for span in spans for token in span}
        others = [span for span in doc.ents if linked.isdisjoint(range(span.start, span.end))]
        doc.set_ents(filter_spans(spans) + others)
        return doc

    def _span(self, doc: Doc, mention: "Mention") -> Any:
        label = self._model.types[mention.types[0]] if mention.types else _UNTYPED
        span: Span | None = doc.char_span(
            mention.start, mention.end, label, mention.entity, alignment_mode="expand"
        )
        return span


@Language.factory(
    "wordknit", default_config={"types": None}, assigns=["doc.ents", "doc.spans", "token.ent_kb_id"]
)
def make_linker(nlp: Language, name: str, path: str, types: list[str] | None) -> EntityLinker:
    return EntityLinker(name, path, types)
