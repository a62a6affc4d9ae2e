"""Every accepted form of a table becomes one checked `LabelledTable` here."""

from typing import Any, TypeAlias

import pandas as pd

from pygmh._base.errors import InputError
from pygmh.tables.build.arrays import checked_counts
from pygmh.tables.build.crosstabs import from_crosstabs
from pygmh.tables.design_based import refuse_with_design
from pygmh.tables.labelled import Axis, LabelledTable

TableLike: TypeAlias = Any
"""A labelled table, an array, a DataFrame, a list of 2-D tables or a statsmodels table."""


def as_table(
    table: TableLike, function: str = "This analysis", *, allows_design: bool = False
) -> LabelledTable:
    """A sampling design is refused unless the caller says that it takes it into account."""
    if isinstance(table, LabelledTable):
        if table.sampling is not None and not allows_design:
            raise refuse_with_design(function)
        return table
    if type(table).__module__.startswith("statsmodels."):
        # Its `Table` has replaced zeros by 0.5 and dropped the labels, but keeps the original.
        table = getattr(table, "table_orig", table.table)
    if isinstance(table, pd.DataFrame):
        return from_crosstabs([table])
    is_list = isinstance(table, list | tuple)
    if is_list and table and all(isinstance(stratum, pd.DataFrame) for stratum in table):
        return from_crosstabs(table)
    counts = checked_counts(table, strata_first=is_list)
    rows, columns, strata = map(Axis.numbered, ("row", "column", "stratum"), counts.shape)
    return LabelledTable(counts, rows, columns, strata)


def as_two_by_two(table: TableLike, function: str, *, allows_design: bool = False) -> LabelledTable:
    checked = as_table(table, function, allows_design=allows_design)
    rows, columns, strata = checked.shape
    if (rows, columns) == (2, 2):
        return checked
    if rows > 2 or columns > 2:
        names = "treatment and control" if rows > 2 else "event"
        remedy = f"Name the {names}, or use gmh_test for larger tables."
    elif rows == 2:
        remedy = "Only one response occurs. Name the event, even if nobody had it."
    else:
        remedy = f"Only {checked.rows.describe(0)} occurs, so there is nothing to compare."
    raise InputError(
        f"{function} needs a 2 x 2 table in each stratum, but this one is "
        f"{rows} x {columns} x {strata} [row, column, stratum]. {remedy}"
    )


def require_whole_counts(table: LabelledTable, what: str) -> None:
    if (table.cells.count % 1).any():
        raise InputError(f"{what} needs whole counts, but the table has fractional ones.")
