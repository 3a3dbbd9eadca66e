"""Words one typo away, by symmetric deletion: two such words agree once each loses a letter.

A typo changes half the n-grams of a short word, which can put its vector in a distant cell.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.kernels.jit import inlined, kernel
from wordknit.linking.lookup.bags import mixed
from wordknit.linking.lookup.encoder import Texts, Words, position_of, quantize
from wordknit.linking.lookup.rows import DIM, Floats, add_row

_SHORTEST = 4
_LONGEST = 16  # a longer word keeps most of its n-grams


class Deletions(NamedTuple):
    hashes: NDArray[np.uint32]  # in order, of the words whole and less each letter
    words: NDArray[np.uint32]


def deletions_of(texts: Texts, words: Words) -> Deletions:
    """Of the words that share a hash, keep one that has it whole, or else the commonest."""
    lengths = np.diff(words.starts)
    order = np.argsort(-np.bincount(texts.words, minlength=len(lengths)), kind="stable")
    common = order[((lengths >= _SHORTEST) & (lengths <= _LONGEST))[order]].astype(np.uint32)
    owners = np.concatenate([common, np.repeat(common, lengths[common])])
    hashes = np.empty(len(owners), np.uint32)
    _hash_deletions(words, common, hashes)
    hashes, firsts = np.unique(hashes, return_index=True)
    return Deletions(hashes, owners[firsts])


def corrected(terms: Texts, words: Words, deletions: Deletions, known: Words) -> Texts:
    """Add to each term's vector the known words that its unknown ones may be typos of."""
    moved = terms._replace(codes=terms.codes.copy(), scales=terms.scales.copy())
    _correct(moved, words, deletions, known, np.empty((1, DIM), np.float32))
    return moved


@kernel
def _hash_deletions(words: Words, chosen: NDArray[np.uint32], hashes: NDArray[np.uint32]) -> None:
    filled = len(chosen)
    for place, word in enumerate(chosen):
        hashes[place] = _hash(words, word, -1)
        for left_out in range(words.starts[word], words.starts[word + 1]):
            hashes[filled] = _hash(words, word, left_out)
            filled += 1


@kernel
def _correct(terms: Texts, words: Words, deletions: Deletions, known: Words, total: Floats) -> None:
    for term in range(len(terms.spans)):
        total[:] = 0
        changed = False
        for word in terms.words[terms.spans[term, 0] : terms.spans[term, 1]]:
            add_row(total, 0, words.codes, word, words.scales[word] * words.weights[word])
            first, last = words.starts[word], words.starts[word + 1]
            if not _SHORTEST <= last - first <= _LONGEST:
                continue
            whole, previous = _hash(words, word, -1), -1
            for left_out in range(first - 1, last):  # none, at first
                found = position_of(deletions.hashes, _hash(words, word, left_out))
                if found < 0 or deletions.words[found] == previous:
                    continue
                other = deletions.words[found]
                if _hash(known, other, -1) == whole:
                    break
                add_row(total, 0, known.codes, other, known.scales[other] * known.weights[other])
                changed, previous = True, other
        if changed:
            quantize(total, terms.codes, terms.scales, term)


@inlined
def _hash(words: Words, word: int, left_out: int) -> np.uint32:
    bits = np.uint64(0)
    for at in range(words.starts[word], words.starts[word + 1]):
        if at != left_out:
            bits = mixed(bits, words.letters[at])
    return np.uint32(bits >> np.uint64(32))
