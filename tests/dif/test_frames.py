"""Tables and columns of other data frame libraries."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pygmh._base.labels import as_pandas

COLUMNS = {"Q4": [1, None, 0], "site": ["East", "West", "East"]}


@pytest.mark.parametrize("table", [pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch])
def test_a_table_keeps_its_names_and_blanks(table):
    pd.testing.assert_frame_equal(as_pandas(table(COLUMNS)), pd.DataFrame(COLUMNS))


@pytest.mark.parametrize(
    ("column", "name"),
    [
        (pl.Series("Q4", COLUMNS["Q4"]), "Q4"),
        (pa.array(COLUMNS["Q4"]), None),
        (pa.table(COLUMNS)["Q4"], None),
    ],
)
def test_a_column_keeps_its_name_if_it_has_one(column, name):
    pd.testing.assert_series_equal(as_pandas(column), pd.Series(COLUMNS["Q4"], name=name))
