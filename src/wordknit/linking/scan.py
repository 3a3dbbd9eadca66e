"""One pass over a batch of texts: their tokens, abbreviations, exact matches and other spans.

The texts are joined, so that a short one costs no calls of its own. None sways another's features.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from math import log1p
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.linking.candidates.alias_table import AliasTable, Match
from wordknit.linking.mentions.abbreviations import find_abbreviations
from wordknit.linking.mentions.tokens import Shape
from wordknit.linking.mentions.word_classes import COORDINATORS
from wordknit.linking.scoring.context import Layout
from wordknit.linking.scoring.features import token_features
from wordknit.linking.scoring.network import SpanInputs
from wordknit.nearest import Matrix, Rows

_LONGEST_PROPOSAL = 8  # tokens
_LINE_BREAK = re.compile(r"[\n\t]")  # or that between cells


class _Marks(NamedTuple):
    """What the abbreviations say of each token, or 0."""

    short_lasts: Rows  # the last token of the short form that it opens
    long_firsts: Rows  # and the tokens of that one's long form
    long_lasts: Rows
    long_openings: Rows  # the first token of the long form that it ends
    asides: Rows  # the first token of the bracket, as in "(VHL)", that it is part of


class Scan:
    def __init__(self, table: AliasTable, words: Matrix, texts: Sequence[str]) -> None:
        """`words` is from `word_features`."""
        self.texts, self._table, self._words = texts, table, words
        self.offsets = list(accumulate((len(text) + 1 for text in texts), initial=0))
        self.abbreviations = list(map(find_abbreviations, texts))
        self.text, self.tokens = "\n".join(texts), table.trie.tokenize(*texts)
        #: The number of each token's text.
        self.owners = (np.cumsum(self.tokens.starts == self.tokens.ends) - 1) // 2
        #: The exact matches, with their first and last tokens.
        self.firsts, self.lasts, self.matches = table.token_matches(self.text, self.tokens)

    def proposals(self) -> tuple[Rows, Rows]:
        """Return the other spans from one content word to another, and the short forms.

        They stay within a clause, but may pass over an aside: "von Hippel-Lindau (VHL) disease".
        """
        tokens, size, marks = self.tokens, len(self.owners), self._marks
        is_edge = ~tokens.have(Shape.FUNCTION_WORD | Shape.PUNCTUATION | Shape.UNSPACED)
        is_edge &= marks.asides == 0
        is_stop = tokens.have(Shape.STOP | Shape.BRACKET | Shape.UNSPACED)
        stops = np.cumsum(is_stop & (marks.asides == 0))
        is_kept = np.zeros((size, _LONGEST_PROPOSAL + 1), bool)
        for extent in range(min(_LONGEST_PROPOSAL, size)):
            firsts, lasts = slice(size - extent), slice(extent, size)
            is_kept[firsts, extent] = (
                is_edge[firsts] & is_edge[lasts] & (stops[firsts] == stops[lasts])
            )
        is_kept[self.firsts, np.minimum(self.lasts - self.firsts, _LONGEST_PROPOSAL)] = False
        shorts = np.flatnonzero(marks.short_lasts)
        is_kept[shorts, np.minimum(marks.short_lasts[shorts] - shorts, _LONGEST_PROPOSAL)] = True
        openings, extents = np.nonzero(is_kept)
        return openings, openings + extents

    def heads(self) -> tuple[Rows, Rows, Rows]:
        """Return the short forms whose long form ends in a name, and that name among `matches`.

        So "ribavirin-induced hemolytic anemia (RIHA)" may be a hemolytic anemia.
        """
        marks, ending = self._marks, np.full(len(self.owners), len(self.matches))
        np.minimum.at(ending, self.lasts, np.arange(len(self.matches)))
        shorts = np.flatnonzero(
            (marks.short_lasts > 0) & (ending[marks.long_lasts] < len(self.matches))
        )
        heads = ending[marks.long_lasts[shorts]]
        is_kept = self.firsts[heads] > marks.long_firsts[shorts]
        return shorts[is_kept], marks.short_lasts[shorts[is_kept]], heads[is_kept]

    def wordings(self, firsts: Rows, lasts: Rows) -> list[str]:
        """Return the words of each span, with its abbreviations spelt out."""
        starts, ends = self.tokens.characters(firsts, lasts)
        wordings = [self.text[start:end] for start, end in zip(starts, ends, strict=True)]
        shorts = np.cumsum(self._marks.short_lasts > 0)
        for at in np.flatnonzero(shorts[lasts] > shorts[firsts - 1]).tolist():
            owner = self.owners[firsts[at]]
            span = starts[at] - self.offsets[owner], ends[at] - self.offsets[owner]
            wordings[at] = self.abbreviations[owner].spelt_out(self.texts[owner], *span)
        return wordings

    def are_short_forms(self, firsts: Rows, lasts: Rows) -> NDArray[np.bool_]:
        are_short: NDArray[np.bool_] = self._marks.short_lasts[firsts] == lasts
        return are_short

    def inputs(self, firsts: Rows, lasts: Rows, matches: Matrix | None = None) -> SpanInputs:
        """`matches` has further features of each span."""
        sizes = lasts - firsts + 1
        columns = [
            *(sizes == 1, np.log(np.minimum(sizes, 8)), self._lacks_capitals[firsts]),
            # Only a small graph stands out. The size of a large one would give away which it is.
            np.full(len(sizes), 9 - min(log1p(len(self._table.aliases)), 9)),
            np.full(len(sizes), self._table.lower_case_share),
            *(self._marks.long_openings[lasts] == firsts, self.are_short_forms(firsts, lasts)),
        ]
        features = np.array(columns, np.float32).T
        features = features if matches is None else np.hstack([features, matches])
        return SpanInputs(self._token_features, firsts, lasts, features)

    def layout(
        self, firsts: Rows, lasts: Rows, matches: list[Match], is_exact: NDArray[np.bool_]
    ) -> Layout:
        tokens, owners, is_short = (
            self.tokens,
            self.owners[firsts],
            self.are_short_forms(firsts, lasts),
        )
        joins = (tokens.classes == COORDINATORS[0]) | (tokens.classes == COORDINATORS[1])
        sums = np.cumsum(tokens.hashes, dtype=np.int64)
        return Layout(
            *(firsts, lasts, owners),
            np.array([match.candidates.entities[0] for match in matches], np.intp),
            (owners << 40) + sums[lasts] - sums[firsts - 1],
            *(is_exact, joins[firsts - 1], joins[lasts + 1]),
            *(
                self._marks.long_firsts[firsts] * is_short,
                self._marks.long_lasts[firsts] * is_short,
            ),
        )

    @cached_property
    def _lacks_capitals(self) -> NDArray[np.bool_]:
        """Whether each token's text has none."""
        capitals = np.bincount(self.owners, self.tokens.have(Shape.TITLE | Shape.UPPER))
        lacks: NDArray[np.bool_] = (capitals == 0)[self.owners]
        return lacks

    @cached_property
    def _token_features(self) -> Matrix:
        size, marks = len(self.owners), self._marks
        opens, ends = (np.bincount(at, minlength=size) for at in (self.firsts, self.lasts))
        words = self.owners << 32 | self.tokens.hashes
        _, numbers, counts = np.unique(words, return_inverse=True, return_counts=True)
        is_word = ~self.tokens.have(Shape.FUNCTION_WORD | Shape.PUNCTUATION)
        opens_a_line = np.zeros(size, bool)
        breaks = [found.start() for found in _LINE_BREAK.finditer(self.text)]
        opens_a_line[self.tokens.starts.searchsorted(breaks, "right")] = True
        opens_a_line &= self.tokens.ends > self.tokens.starts
        columns = [
            *(opens > 0, ends > 0, np.cumsum(opens - ends) + ends > 0),
            *(marks.short_lasts > 0, marks.long_openings > 0, marks.asides > 0),
            np.log(np.minimum(counts, 8))[numbers] * is_word,
            opens_a_line,
        ]
        return token_features(self.tokens, self._words, columns)

    @cached_property
    def _marks(self) -> _Marks:
        marks, uses, asides = _Marks(*np.zeros((5, len(self.owners)), np.intp)), [], []
        for offset, (long_forms, _, brackets, found) in zip(
            self.offsets, self.abbreviations, strict=False
        ):
            uses += [
                (offset, *use[:2], *long_forms[use[2]]) for use in found if use[2] in long_forms
            ]
            asides += [(offset + start, offset + end) for start, end in brackets]
        if uses:
            table = np.array(uses)
            starts, ends = table[:, :1] + table[:, 1::2], table[:, :1] + table[:, 2::2]
            shorts, longs = self.tokens.ends.searchsorted(starts, "right").T
            short_lasts, long_lasts = self.tokens.starts.searchsorted(ends).T - 1
            marks.short_lasts[shorts] = np.maximum(short_lasts, shorts)
            marks.long_firsts[shorts], marks.long_lasts[shorts] = longs, long_lasts
            marks.long_openings[long_lasts] = longs
            for first, last in zip(*self.tokens.covering(asides), strict=True):
                marks.asides[first : last + 1] = first
        return marks
