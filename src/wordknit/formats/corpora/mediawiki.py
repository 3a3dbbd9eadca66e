"""MediaWiki XML exports. An article is a document, and its links are mentions and triples."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple, TypeAlias
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from wordknit.corpus import Document
from wordknit.formats.corpora.spool import Spool
from wordknit.formats.corpora.wikitext import Parsed, is_too_tangled, parse_markup, prose_of
from wordknit.formats.detection import Format
from wordknit.formats.findings import findings, read_as
from wordknit.formats.graphs.names import Naming, Triple, tidy
from wordknit.formats.markup import checked_xml, invalid_xml
from wordknit.progress import warn
from wordknit.runtime.batches import batches_of
from wordknit.runtime.context import Runtime
from wordknit.runtime.workers import with_helpers

RELATION = "links_to"

# These hold on every wiki, beside the namespaces that its export lists.
_NAMESPACES = {
    *("category", "file", "help", "image", "media", "special", "talk", "template", "user"),
    *("commons", "wikibooks", "wikinews", "wikiquote", "wikisource", "wikt", "wiktionary", "wp"),
}
_OTHER_WIKI = re.compile(r"[a-z]{1,3}(-[a-z]+)*|simple")  # as in [[de:Albedo]]
_REDIRECT = re.compile(r"\s*#REDIRECT\W*\[\[([^]|]+)", re.IGNORECASE)
_MOST_HOPS = 10
_BATCH = 200_000  # characters of markup
_BATCHES_WITHOUT_HELP = 10  # a smaller file is done before a helper would have started

#: Its title, its prose, the mentions in that, and the articles that it links to anywhere.
_Article: TypeAlias = tuple[str, str, list[tuple[int, int, str]], list[str]]


class _Page(NamedTuple):
    title: str
    redirect: str | None
    markup: str


class _Keeping(NamedTuple):
    spool: Spool
    runtime: Runtime
    lists_links: bool


class Wiki:
    """The files of one export, whose links may lead through each other's redirects."""

    def __init__(self, paths: list[Path], encoding: str) -> None:
        self.paths, self.encoding = paths, encoding
        self._namespaces, self._capitalises = set(_NAMESPACES), True
        self._warn_once = cache(warn)
        self._keeping: _Keeping | None = None

    @contextmanager
    def parsed_once(self, runtime: Runtime, for_triples: bool) -> Iterator[None]:
        """Within the block, the first pass keeps its articles for the later ones.

        All the cores and processes share its parsing, so every process must make that pass.
        """
        with TemporaryFile() as file:
            self._keeping = _Keeping(Spool(file), runtime, for_triples)
            try:
                yield
            finally:
                self._keeping = None

    def documents(self, path: Path) -> Iterator[Document]:
        for title, text, mentions, _ in self._articles(path, lists_links=False):
            yield Document(text, title, [(start, end, target) for start, end, target in mentions])

    def triples(self, path: Path, naming: Naming) -> Iterator[Triple]:
        """A redirect's title becomes an alias, unless it leads to a section of another topic."""
        for title, _, _, targets in self._articles(path, lists_links=True):
            yield from ((title, RELATION, target) for target in targets)
        if path == self.paths[-1]:
            for title, written in self._redirects.items():
                if "#" not in written and (target := self._article_of(title)):
                    naming.add_alias(target, title)

    def _articles(self, path: Path, lists_links: bool) -> Iterator[_Article]:
        batches = batches_of(self._article_pages(path), lambda page: len(page.markup), _BATCH)
        if not (kept := self._keeping):
            return chain.from_iterable(self._parsed(batches, 1, lists_links))
        cluster = kept.runtime.cluster
        parsed = self._parsed(cluster.dealt(batches), kept.runtime.threads, kept.lists_links)
        return chain.from_iterable(kept.spool.through(path, cluster.merged(parsed, at_once=1)))

    def _parsed(
        self, batches: Iterator[list[_Page]], cores: int, lists_links: bool
    ) -> Iterator[list[_Article]]:
        parse = partial(_parse_pages, lists_links)
        for pages in islice(batches, _BATCHES_WITHOUT_HELP if cores > 1 else None):
            yield list(map(self._article, pages, parse(pages)))
        if following := next(batches, None):
            rest = chain([following], batches)
            for pages, own in with_helpers(rest, cores, task="parsing", here=parse, there=parse):
                yield list(map(self._article, pages, own))

    def _article(self, page: _Page, parsed: Parsed) -> _Article:
        text, mentions = prose_of(parsed.pieces, self._article_of)
        targets = map(self._article_of, parsed.linked_titles)
        return page.title, text, mentions, [own for own in targets if own and own != page.title]

    def _article_pages(self, path: Path) -> Iterator[_Page]:
        redirects = self._redirects  # found in a pass of their own
        for page in self._pages(path):
            if is_too_tangled(page.markup):
                findings().skipped["pages whose markup is nested too deeply"] += 1
                self._warn_once(f"{path}: skipped {page.title!r}: its markup is nested too deeply.")
            elif page.title not in redirects:
                yield page

    @cached_property
    def _redirects(self) -> dict[str, str]:
        pages = (page for path in self.paths for page in self._pages(path))
        return {page.title: page.redirect for page in pages if page.redirect}

    def _article_of(self, link: str) -> str | None:
        """Return None for a link to a file, a category or another wiki."""
        for _ in range(_MOST_HOPS):
            title = tidy(" ".join(link.partition("#")[0].replace("_", " ").split()).lstrip(":"))
            prefix, colon, _rest = title.partition(":")
            if colon and (prefix.lower() in self._namespaces or _OTHER_WIKI.fullmatch(prefix)):
                return None
            if self._capitalises:
                title = title[:1].upper() + title[1:]
            if title not in self._redirects:
                break
            link = self._redirects[title]
        return title

    def _pages(self, path: Path) -> Iterator[_Page]:
        skipped, markup = read_as(Format.MEDIAWIKI).skipped, ""
        for name, element in _elements(checked_xml(path, self.encoding), path):
            if name == "namespace" and element.text:
                self._namespaces.add(element.text.lower())
            elif name == "case":
                self._capitalises = element.text != "case-sensitive"
            elif name == "revision":  # the last is the newest
                markup = element.findtext("{*}text") or ""
                element.clear()
            elif name == "page":
                title = tidy(element.findtext("{*}title", ""))
                # Old exports tell a page's namespace only by its title.
                prefix = title.rpartition(":")[0].partition(":")[0].lower()
                namespace = element.findtext("{*}ns", str(int(prefix in self._namespaces)))
                if title and namespace.strip() == "0":
                    redirect = _redirect(element, markup)
                    skipped["redirects, which links follow"] += bool(redirect)
                    yield _Page(title, redirect, markup)
                else:
                    skipped["pages that are no articles"] += 1
                markup = ""


def _parse_pages(lists_links: bool, pages: list[_Page]) -> list[Parsed]:
    return [parse_markup(page.markup, lists_links) for page in pages]


def _redirect(page: Element, markup: str) -> str | None:
    """Only the markup names the section, and only the element is the same in every language."""
    if written := _REDIRECT.match(markup):
        return written[1]
    return next((own.get("title") for own in page.iterfind("{*}redirect")), None)


def _elements(blocks: Iterable[str], path: Path) -> Iterator[tuple[str, Element]]:
    """Yield each element as it ends, and keep no page after its own turn."""
    parser: Any = XMLPullParser(["start", "end"])
    root = None
    try:
        for block in blocks:
            parser.feed(block)
            for event, element in parser.read_events():
                root = element if root is None else root
                if event == "end":
                    yield (name := element.tag.rpartition("}")[2]), element
                    if name == "page":
                        root.clear()
        parser.close()
    except ParseError as error:
        raise invalid_xml(path, error.position[0], error.code) from None
