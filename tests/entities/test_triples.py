import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wordknit.entities.triples import is_among

_rows = st.lists(st.tuples(*[st.sampled_from([-1, 0, 1, 2**31 - 1])] * 3), max_size=12)


@given(_rows, _rows)
def test_rows_are_found_among_others_whatever_their_size(rows, others):
    arrays = (np.array(part, np.int32).reshape(-1, 3) for part in (rows, others))
    assert is_among(*arrays).tolist() == [row in others for row in rows]
