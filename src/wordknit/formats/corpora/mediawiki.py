"""MediaWiki XML exports. An article is a document, and its links are mentions and triples."""

import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple, TypeAlias
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from wordknit.corpus import Document
from wordknit.formats.base import FileFormat, Triple
from wordknit.formats.corpora.wikitext import Parsed, is_too_tangled, parse_markup, prose_of
from wordknit.formats.findings import findings, read_as
from wordknit.formats.markup import checked_xml, invalid_xml, xml_root
from wordknit.formats.names import GraphNames, tidy
from wordknit.progress import warn
from wordknit.runtime.batches import batches_of
from wordknit.runtime.context import Runtime
from wordknit.runtime.workers import map_in_workers
from wordknit.text.characters import HAN_RUN, simplified

RELATION = "links_to"

# These hold on every wiki, beside the namespaces that its export lists.
_NAMESPACES = {
    *("category", "file", "help", "image", "media", "special", "talk", "template", "user"),
    *("commons", "wikibooks", "wikinews", "wikiquote", "wikisource", "wikt", "wiktionary", "wp"),
    # A Chinese wiki takes these too, in either script, and its export lists none of them.
    *(
        "分类",
        "文件",
        "档案",
        "图像",
        "图片",
        "媒体",
        "媒体文件",
        "媒体档案",
        "特殊",
        "模板",
        "样板",
    ),
    *("帮助", "使用说明", "用户", "使用者", "维基百科", "主题", "专题", "草稿", "模块", "模组"),
    *("讨论", "对话"),
}
_CHINESE_SHORTCUTS = ("cat", "h", "p", "pj", "t", "u", "ut", "wt")
_TALK = re.compile("(?<=.)(讨论|对话)$")
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_OTHER_WIKI = re.compile(r"[a-z]{1,3}(-[a-z]+)*|simple")  # as in [[de:Albedo]]
_REDIRECT = re.compile(r"\s*#(?:REDIRECT|重定向|重新導向)\W*\[\[([^]|]+)", re.IGNORECASE)
_MOST_HOPS = 10
_BATCH = 200_000  # characters of markup
_BATCHES_WITHOUT_HELP = 10  # a smaller file is done before a helper would have started

#: Its title, its prose, the mentions in that, and the articles that it links to anywhere.
_Article: TypeAlias = tuple[str, str, list[tuple[int, int, str]], list[str]]


class _Page(NamedTuple):
    title: str
    redirect: str | None
    markup: str


class Spool:
    """A cache on disk of what was slow to parse, for the later passes over it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[Path, list[tuple[int, int]]] = {}  # each batch's start and size

    def through(self, source: Path, batches: Iterable[Any]) -> Iterator[Any]:
        """Yield `batches`, of JSON's types. Once a pass has reached their end, yield its copies."""
        if source in self._places:
            for start, size in self._places[source]:
                self._file.seek(start)
                yield json.loads(zlib.decompress(self._file.read(size)))
            return
        places = []
        for batch in batches:
            packed = zlib.compress(json.dumps(batch).encode(), level=1)
            places.append((self._file.seek(0, os.SEEK_END), self._file.write(packed)))
            yield batch
        self._places[source] = places


class _Cache(NamedTuple):
    spool: Spool
    runtime: Runtime
    lists_links: bool


class Wiki:
    """The files of one export, whose links may lead through each other's redirects."""

    def __init__(self, paths: list[Path], encoding: str) -> None:
        self.paths, self.encoding = paths, encoding
        self._namespaces, self._capitalises = set(_NAMESPACES), True
        self._may_be_chinese = True
        self._titles: dict[str, str] = {}  # of Chinese pages, as written and in simplified script
        self._warn_once = cache(warn)
        self._cache: _Cache | None = None

    @contextmanager
    def parsed_once(self, runtime: Runtime, for_triples: bool) -> Iterator[None]:
        """Within the block, the first pass keeps its articles for the later ones.

        All the cores and processes share its parsing, so every process must make that pass.
        """
        with TemporaryFile() as file:
            self._cache = _Cache(Spool(file), runtime, for_triples)
            try:
                yield
            finally:
                self._cache = None

    def documents(self, path: Path) -> Iterator[Document]:
        for title, text, mentions, _ in self._articles(path, lists_links=False):
            yield Document(text, title, [(start, end, target) for start, end, target in mentions])

    def triples(self, path: Path, names: GraphNames) -> Iterator[Triple]:
        """A redirect's title becomes an alias, unless it leads to a section of another topic."""
        for title, _, _, targets in self._articles(path, lists_links=True):
            yield from ((title, RELATION, target) for target in targets)
        if path == self.paths[-1]:
            for title, written in self._redirects.items():
                if "#" not in written and (target := self._article_of(title)):
                    names.add_alias(target, title)

    def _articles(self, path: Path, lists_links: bool) -> Iterator[_Article]:
        batches = batches_of(self._article_pages(path), lambda page: len(page.markup), _BATCH)
        if not (shared := self._cache):
            return chain.from_iterable(self._parsed(batches, 1, lists_links))
        cluster = shared.runtime.cluster
        parsed = self._parsed(
            cluster.round_robin(batches), shared.runtime.threads, shared.lists_links
        )
        return chain.from_iterable(
            shared.spool.through(path, cluster.interleave(parsed, at_once=1))
        )

    def _parsed(
        self, batches: Iterator[list[_Page]], cores: int, lists_links: bool
    ) -> Iterator[list[_Article]]:
        parse = partial(_parse_pages, lists_links)
        for pages in islice(batches, _BATCHES_WITHOUT_HELP if cores > 1 else None):
            yield list(map(self._article, pages, parse(pages)))
        if following := next(batches, None):
            rest = chain([following], batches)
            for pages, done in map_in_workers(rest, cores, task="parsing", here=parse, there=parse):
                yield list(map(self._article, pages, done))

    def _article(self, page: _Page, parsed: Parsed) -> _Article:
        text, mentions = prose_of(parsed.pieces, self._article_of)
        targets = filter(None, map(self._article_of, parsed.linked_titles))
        return page.title, text, mentions, [target for target in targets if target != page.title]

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
        redirects = {}
        for page in (page for path in self.paths for page in self._pages(path)):
            if page.redirect:
                redirects[page.title] = page.redirect
            if self._is_chinese(page.title):
                self._titles[page.title] = page.title
                self._titles.setdefault(simplified(page.title), page.title)
        return redirects

    def _is_chinese(self, title: str) -> bool:
        return self._may_be_chinese and not title.isascii() and bool(HAN_RUN.search(title))

    def _is_namespace(self, prefix: str) -> bool:
        plain = prefix.strip().lower()
        talks_of = _TALK.sub("", simplified(plain)) if self._is_chinese(plain) else plain
        return plain in self._namespaces or talks_of in self._namespaces

    def _article_of(self, link: str) -> str | None:
        """Return None for a link to a file, a category or another wiki."""
        for _ in range(_MOST_HOPS):
            title = tidy(" ".join(link.partition("#")[0].replace("_", " ").split()).lstrip(":"))
            prefix, colon, _rest = title.partition(":")
            if colon and (self._is_namespace(prefix) or _OTHER_WIKI.fullmatch(prefix)):
                return None
            if self._capitalises:
                title = title[:1].upper() + title[1:]
            redirects = self._redirects  # whose pass finds the titles too
            if self._is_chinese(title):  # a link takes either script
                plain = simplified(title)
                title = self._titles.get(title) or self._titles.get(plain, plain)
            if title not in redirects:
                break
            link = redirects[title]
        return title

    def _pages(self, path: Path) -> Iterator[_Page]:
        skipped, markup = read_as(MEDIAWIKI.name).skipped, ""
        for name, element in _elements(checked_xml(path, self.encoding), path):
            if name == "mediawiki" and (language := element.get(_LANGUAGE)):
                self._may_be_chinese = language.startswith("zh")
                self._namespaces.update(_CHINESE_SHORTCUTS if self._may_be_chinese else ())
            elif name == "namespace" and element.text:
                self._namespaces.add(element.text.lower())
            elif name == "case":
                self._capitalises = element.text != "case-sensitive"
            elif name == "revision":  # the last is the newest
                markup = element.findtext("{*}text") or ""
                element.clear()
            elif name == "page":
                title = tidy(element.findtext("{*}title", ""))
                # Old exports tell a page's namespace only by its title.
                prefix = title.rpartition(":")[0].partition(":")[0]
                namespace = element.findtext("{*}ns", str(int(self._is_namespace(prefix))))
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
    return next((element.get("title") for element in page.iterfind("{*}redirect")), None)


def _elements(blocks: Iterable[str], path: Path) -> Iterator[tuple[str, Element]]:
    """Yield the root as it starts and each element as it ends. Keep no page after its turn."""
    parser: Any = XMLPullParser(["start", "end"])
    root = None
    try:
        for block in blocks:
            parser.feed(block)
            for event, element in parser.read_events():
                root = element if root is None else root
                if (event == "end") != (element is root):
                    yield (name := element.tag.rpartition("}")[2]), element
                    if name == "page":
                        root.clear()
        parser.close()
    except ParseError as error:
        raise invalid_xml(path, error.position[0], error.code) from None


# These read a lone file. Several that are given together are read as one `Wiki`.
MEDIAWIKI = FileFormat(
    "MediaWiki XML",
    matches_opening=lambda opening, path: xml_root(opening) == "mediawiki",
    read_triples=lambda path, encoding, names: Wiki([path], encoding).triples(path, names),
    read_documents=lambda path, encoding: Wiki([path], encoding).documents(path),
)
