from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordknit.tasks.metrics import chunks
from wordknit.tasks.tagging import has_strict_tags, valid_path

SCHEMES = {"BIO": "BIIB", "BIOES": "BIES", "BILOU": "BILU", "BMES": "BMES"}


def tagged(spans, length, scheme):
    (first, inside, last, single), tags = SCHEMES[scheme], ["O"] * length
    for label, start, stop in spans:
        prefixes = [first, *inside * (stop - start - 2), last] if stop - start > 1 else [single]
        tags[start:stop] = [f"{prefix}-{label}" for prefix in prefixes]
    return tags


@given(st.sampled_from(list(SCHEMES)), st.integers(1, 3), st.integers(0, 10**6))
def test_the_path_is_the_likeliest_that_spells_some_spans(scheme, length, seed):
    tags = sorted({"O", *(f"{prefix}-{label}" for prefix in SCHEMES[scheme] for label in "xy")})
    rows = np.random.default_rng(seed).dirichlet(np.ones(len(tags)), length).astype(np.float32)

    def probability(path):
        spelt = [tags[at] for at in path]
        return (tagged(chunks(spelt), length, scheme) == spelt) * rows[range(length), path].prod()

    best = max(product(range(len(tags)), repeat=length), key=probability)
    assert tuple(valid_path(rows, tags)) == best


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_few_slips_leave_a_scheme_strict(scheme):
    good = tagged([("x", 0, 3), ("y", 3, 4)], 5, scheme)
    assert has_strict_tags([good] * 100 + [good[1:]])
    assert not has_strict_tags([good, good[1:]])


@pytest.mark.parametrize("tags", ["I-x I-x B-x O", "I-x O I-y", "PER PER O"])
def test_iob1_and_bare_labels_are_left_as_the_tagger_gives_them(tags):
    assert not has_strict_tags([tags.split()] * 10)
