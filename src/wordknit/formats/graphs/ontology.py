"""From RDF statements to a graph, by what the vocabularies of OWL, RDFS, SKOS and OBO mean."""

from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote

from wordknit.formats.base import Triple
from wordknit.formats.findings import findings
from wordknit.formats.names import GraphNames, tidy

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_OWL = "http://www.w3.org/2002/07/owl#"
_SKOS = "http://www.w3.org/2004/02/skos/core#"
_SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
_OBO_IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
_XSD = "http://www.w3.org/2001/XMLSchema#"
_SWRL = "http://www.w3.org/2003/11/swrl#"
_VOCABULARIES = (_RDF, _RDFS, _OWL, _SKOS, _SKOS_XL, _OBO_IN_OWL, _XSD, _SWRL)
_TYPE, _SUBCLASS, _EQUIVALENT = f"{_RDF}type", f"{_RDFS}subClassOf", f"{_OWL}equivalentClass"
_BLANK = "_:"

# By the last part of their IRI, since RDFS, SKOS, schema.org, FOAF and OBO agree on those.
_NAMES = {"prefLabel", "label", "name"}
_ALIASES = {"altLabel", "hiddenLabel", "alternateName", "hasExactSynonym", "hasRelatedSynonym"}
_DESCRIPTIONS = ("definition", "IAO_0000115", "description", "comment")  # the best first
_TEXTS = {*_NAMES, *_ALIASES, *_DESCRIPTIONS}
_TEXT_HOLDERS = {f"{_SKOS_XL}literalForm", f"{_RDF}value"}

_DECLARATIONS = "declarations and statements about the vocabulary"
_OF_BLANKS = "statements about a blank node"
_OBSOLETE = {f"{_OWL}DeprecatedClass", f"{_OBO_IN_OWL}ObsoleteClass"}
_CLASSES = {f"{_OWL}Class", f"{_RDFS}Class"}
_ANNOTATION = f"{_OWL}AnnotationProperty"
# What has one of these types describes the file or its relations, as OBO's header and Typedefs do.
_NO_ENTITIES = {
    *(f"{_OWL}{kind}Property" for kind in ("Object", "Datatype", "Annotation", "Transitive")),
    *(f"{_OWL}{kind}Property" for kind in ("Functional", "InverseFunctional", "Symmetric")),
    f"{_RDF}Property",
    *(f"{_OWL}Ontology", f"{_RDFS}Datatype", f"{_SKOS_XL}Label", f"{_SWRL}Variable"),
}
# The other predicates of those vocabularies, such as disjointWith and domain, are logic.
_RELATIONS = (_TYPE, _SUBCLASS, f"{_RDFS}seeAlso", f"{_RDFS}member", f"{_OWL}sameAs", _SKOS)
_THESAURUS = {_SKOS + name for name in ("broader", "narrower", "related")}  # however declared
_AT_LEAST = [f"{_OWL}minQualifiedCardinality", f"{_OWL}qualifiedCardinality"]


def graph_of_statements(statements: Iterable[Any], names: GraphNames) -> Iterator[Triple]:
    """Read all the statements first: a later one may say that a term is obsolete, or a label."""
    from pyoxigraph import BlankNode, Literal, NamedNode

    ontology, keys = _Ontology(names), dict[str, str]()

    def key(node: Any) -> str:
        if isinstance(node, NamedNode):
            return keys.get(iri := node.value) or keys.setdefault(iri, tidy(iri))
        return _BLANK + (node.value if isinstance(node, BlankNode) else "")

    for subject, predicate, value, _ in statements:
        if isinstance(value, Literal):
            ontology.add_value(key(subject), key(predicate), value.value, value.language or "")
        else:
            ontology.add_link(key(subject), key(predicate), key(value))
    ontology.resolve_texts()
    for triple in ontology.triples():
        for iri in triple:
            if iri not in names.fallback:
                names.fallback[iri] = unquote(_last_part(iri)).replace("_", " ")
        yield triple


class _Ontology:
    def __init__(self, names: GraphNames) -> None:
        self._names, self._skipped = names, findings().skipped
        self._links: list[str] = []  # flat, since a tuple for each would take three times the room
        self._blanks: dict[str, dict[str, str]] = {}  # class expressions, and the cells of lists
        self._texts: dict[str, tuple[str, str]] = {}  # a node that stands for a text in a language
        self._classes, self._annotations = set[str](), set[str]()
        self._obsolete, self._no_entities = set[str](), set[str]()
        self._with_parents = set[str]()

    def add_value(self, subject: str, predicate: str, text: str, tag: str) -> None:
        if predicate in _TEXT_HOLDERS:
            self._texts[subject] = text, tag
        elif predicate in _AT_LEAST:
            self.add_link(subject, predicate, text)
        elif subject.startswith(_BLANK):
            self._skipped[_OF_BLANKS] += 1
        elif predicate == f"{_OWL}deprecated" and text.strip().lower() in ("true", "1"):
            self._obsolete.add(subject)
        elif (kind := _last_part(predicate)) in _NAMES:
            self._names.add_name(subject, text, tag, is_preferred=kind == "prefLabel")
        elif kind in _ALIASES:
            self._names.add_alias(subject, text, tag)
        elif kind in _DESCRIPTIONS:
            self._names.add_description(subject, text, tag, _DESCRIPTIONS.index(kind))
        elif kind == "hasOBONamespace" and tidy(text):
            self._names.types.append((subject, tidy(text)))
        else:
            self._skipped["statements of a value that is no name"] += 1

    def add_link(self, subject: str, predicate: str, value: str) -> None:
        if not subject.startswith(_BLANK):
            self._links += subject, predicate, value
        elif predicate.startswith((_OWL, _RDF)) and "#annotated" not in predicate:
            if predicate != _TYPE:
                self._blanks.setdefault(subject, {})[predicate] = value
            return
        else:
            self._skipped[_OF_BLANKS] += 1
            return
        if predicate in (_TYPE, _SUBCLASS) and value in _OBSOLETE:
            self._obsolete.add(subject)
        elif predicate == _SUBCLASS and not value.startswith((_BLANK, *_VOCABULARIES)):
            self._with_parents.add(subject)
        elif predicate == _TYPE and value in _CLASSES:
            self._classes.add(subject)
        elif predicate == _TYPE and value in _NO_ENTITIES:
            self._no_entities.add(subject)
            if value == _ANNOTATION and subject not in _THESAURUS:
                self._annotations.add(subject)

    def resolve_texts(self) -> None:
        """In SKOS-XL, a label is a node of its own."""
        for subject, predicate, value in self._all_links() if self._texts else ():
            if value in self._texts and _last_part(predicate) in _TEXTS:
                self.add_value(subject, predicate, *self._texts[value])
                self._no_entities.add(value)

    def triples(self) -> Iterator[Triple]:
        self._skipped["obsolete terms"] += len(self._obsolete)
        for head, predicate, value in self._all_links():
            if head in self._obsolete or (value in self._texts and value in self._no_entities):
                continue
            if not self._is_entity(head):
                self._skipped[_DECLARATIONS] += 1
                continue
            edges = (
                self._edges(head, predicate, value)
                if value in self._blanks
                else [(predicate, value)]
            )
            for relation, tail in edges:
                if reason := self._why_no_edge(head, relation, tail):
                    self._skipped[reason] += 1
                else:
                    yield head, relation, tail

    def _all_links(self) -> Iterator[Triple]:
        return zip(*[iter(self._links)] * 3, strict=True)

    def _is_entity(self, key: str) -> bool:
        return bool(key) and key not in self._no_entities and not key.startswith(_VOCABULARIES)

    def _edges(self, head: str, predicate: str, value: str) -> Iterator[tuple[str, str]]:
        """Unfold a class expression. A released ontology states what its definitions imply."""
        if predicate == _EQUIVALENT and head not in self._with_parents:
            predicate = _SUBCLASS
        parts, seen = [value], set[str]()
        while parts:
            part = parts.pop()
            fields = self._blanks.get(part, {}) if predicate in (_TYPE, _SUBCLASS) else {}
            if part in seen or part == f"{_RDF}nil":
                continue
            seen.add(part)
            inner = (f"{_OWL}intersectionOf", f"{_RDF}rest", f"{_RDF}first")
            if members := [fields[key] for key in inner if key in fields]:
                parts += members
            else:
                yield _existential(fields) or (predicate, part)

    def _why_no_edge(self, head: str, relation: str, tail: str) -> str | None:
        if tail.startswith(_BLANK) or relation.startswith(_BLANK):
            return "blank nodes that are no existential restriction"
        if not (relation and self._is_entity(tail)):
            return _DECLARATIONS
        if tail in self._obsolete:
            return "edges to obsolete terms"
        if head in self._classes and (relation in self._annotations or "#seeAlso" in relation):
            return "annotations of classes"
        if relation.startswith(_VOCABULARIES) and not relation.startswith(_RELATIONS):
            return "other axioms"
        return None


def _existential(restriction: dict[str, str]) -> tuple[str, str] | None:
    """Return R and B for `R some B`, and for what implies it: `R value B`, `R min 1 B`."""
    tail = restriction.get(f"{_OWL}someValuesFrom") or restriction.get(f"{_OWL}hasValue")
    if any(restriction.get(key, "0") != "0" for key in _AT_LEAST):
        tail = restriction.get(f"{_OWL}onClass")
    relation = restriction.get(f"{_OWL}onProperty")
    return (relation, tail) if relation and tail else None


def _last_part(iri: str) -> str:
    return iri.rstrip("/#").rpartition("#")[2].rpartition("/")[2]
