"""The same rows as each library holds them."""

import pandas as pd
import polars as pl
import pyarrow as pa


def dataset(rows, **options):
    from datasets import Dataset

    return Dataset.from_list(rows, **options)


def shuffled_back(rows):
    """Such a dataset keeps its first table, and a list of the rows that count."""
    return dataset([rows[0], *rows[::-1]]).select(range(len(rows), 0, -1))


class OnlyAStream:
    """What any other library with Arrow's interface looks like."""

    def __init__(self, rows):
        self._table = pa.Table.from_pylist(rows)

    def __arrow_c_stream__(self, requested_schema=None):
        return self._table.__arrow_c_stream__(requested_schema)


class Once:
    """Like a progress bar around a generator, it is no iterator and yet gives its items once."""

    def __init__(self, items):
        self._items = iter(items)

    def __iter__(self):
        yield from self._items


#: Each takes a list of dicts.
FORMS = {
    "dicts": list,
    "generator": iter,
    "wrapped generator": Once,
    "dict of columns": lambda rows: pa.Table.from_pylist(rows).to_pydict(),
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "lazy polars": pl.LazyFrame,
    "arrow": pa.Table.from_pylist,
    "arrow reader": lambda rows: pa.Table.from_pylist(rows).to_reader(2),
    "any stream": OnlyAStream,
    "dataset": shuffled_back,
}
#: Each takes a list of values.
COLUMNS = {
    "list": list,
    "generator": iter,
    "wrapped generator": Once,
    "numpy": lambda values: pd.Series(values).to_numpy(),
    "pandas": pd.Series,
    "polars": pl.Series,
    "arrow": pa.array,
    "chunked arrow": lambda values: pa.chunked_array([values]),
    "dataset": lambda values: dataset([{"any": value} for value in values])["any"],
}
