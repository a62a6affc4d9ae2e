"""Every accepted form of a table becomes one checked `LabelledTable` here."""

import numbers
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pygmh import limits
from pygmh.arrays import Floats
from pygmh.errors import InputError
from pygmh.tables.table import Axis, LabelledTable, enforce_size

TableLike: TypeAlias = Any
"""A labelled table, an array, a DataFrame, a list of 2-D tables or a statsmodels table."""


def as_table(table: TableLike) -> LabelledTable:
    if isinstance(table, LabelledTable):
        enforce_size(*table.shape)
        return table
    if type(table).__module__.startswith("statsmodels."):
        table = table.table
    if isinstance(table, pd.DataFrame):
        return _from_crosstabs([table])
    is_list = isinstance(table, list | tuple)
    if is_list and table and all(isinstance(stratum, pd.DataFrame) for stratum in table):
        return _from_crosstabs(table)
    counts = _checked_counts(table, strata_first=is_list)
    names = ("row", "column", "stratum")
    return LabelledTable(counts, *map(Axis.numbered, names, counts.shape))  # type: ignore[arg-type]


def as_two_by_two(table: TableLike, function: str) -> LabelledTable:
    checked = as_table(table)
    if checked.shape[:2] != (2, 2):
        raise InputError(
            f"{function} needs a 2 x 2 table in each stratum, but this one is "
            f"{checked.shape[0]} x {checked.shape[1]} x {checked.shape[2]} "
            "[row, column, stratum]. Use gmh_test for larger tables."
        )
    return checked


def require_whole_counts(table: LabelledTable, what: str) -> None:
    if (table.counts % 1).any():
        raise InputError(f"{what} needs whole counts, but the table has fractional ones.")


def labelled_axis(name: str, levels: Sequence[Hashable], order: Sequence[Hashable] | None) -> Axis:
    """Numbers score as themselves and ordered labels by position. Other labels have no scores."""
    scores: Sequence[Any] | None = None
    if all(isinstance(level, numbers.Real) for level in levels):
        scores = levels
    elif order is not None:
        scores = [list(order).index(level) + 1 for level in levels]
    elif len(levels) <= 2:
        scores = range(1, len(levels) + 1)  # Either order of two levels gives the same tests.
    return Axis(name, tuple(levels), None if scores is None else tuple(map(float, scores)))


def _checked_counts(table: Any, strata_first: bool) -> Floats:
    try:
        given = np.asanyarray(table)
    except ValueError:
        raise InputError(
            "The table is ragged. Give every row and every stratum the same number of counts."
        ) from None
    if given.ndim not in (2, 3) or given.size == 0:
        raise InputError(
            "A table has rows, columns and perhaps strata, indexed [row, column, stratum], "
            f"but this one has the shape {given.shape}."
        )
    if given.ndim == 2:
        given = given[:, :, np.newaxis]
    elif strata_first:
        given = np.moveaxis(given, 0, 2)
    enforce_size(*given.shape)
    try:
        casting: Any = "unsafe" if given.dtype == object else "same_kind"
        # Floats from here on: products of integer counts overflow.
        counts: Floats = np.ma.filled(given.astype(np.float64, casting=casting), np.nan)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            "A table must hold counts. To count rows of data, use stratified_table."
        ) from None
    bad = np.argwhere(~(np.isfinite(counts) & (counts >= 0)))
    if len(bad):
        raise InputError(
            f"Counts must be finite and not negative, but the table has {counts[*bad[0]]:g} "
            f"at [row, column, stratum] = {bad[0].tolist()}."
        )
    limits.enforce(counts.max(), limits.COUNT, "A count is too large", "Check its units.")
    return counts


def _from_crosstabs(frames: Sequence[pd.DataFrame]) -> LabelledTable:
    """Strata are aligned by label, since `pd.crosstab` omits the levels that a stratum lacks."""
    for frame in frames:
        if frame.index.nlevels > 1 or frame.columns.nlevels > 1:
            raise InputError(
                "A DataFrame must be one two-way table. Give a list with one for each stratum, "
                "or use stratified_table."
            )
        if not (frame.index.is_unique and frame.columns.is_unique):
            raise InputError("A table repeats a row or column label. Give each level one label.")
        if "All" in frame.index and "All" in frame.columns:
            raise InputError("The table has 'All' margins. Leave the totals out.")
    rows = _shared_axis([frame.index for frame in frames], "row")
    columns = _shared_axis([frame.columns for frame in frames], "column")
    aligned = [
        frame.reindex(index=list(rows.levels), columns=list(columns.levels), fill_value=0)
        for frame in frames
    ]
    counts = _checked_counts([frame.to_numpy() for frame in aligned], strata_first=True)
    return LabelledTable(counts, rows, columns, Axis.numbered("stratum", len(frames)))


def _shared_axis(indexes: Sequence["pd.Index[Any]"], default_name: str) -> Axis:
    first = indexes[0]
    levels = list(dict.fromkeys(level for index in indexes for level in index))
    order = None
    if isinstance(first, pd.CategoricalIndex) and first.ordered:
        order = list(dict.fromkeys([*first.categories, *levels]))
        levels.sort(key=order.index)
    elif len(levels) > 2 and all(isinstance(level, numbers.Real) for level in levels):
        levels.sort()  # Rank scores follow the order of the levels.
    return labelled_axis(str(first.name or default_name), levels, order)
