"""A labelled table from an array, a cross-tabulation or a table."""

import datetime
import itertools
import numbers
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pygmh._base import limits
from pygmh._base.arrays import Floats
from pygmh._base.errors import InputError
from pygmh.tables.build.direction import marked_if_undirected
from pygmh.tables.labelled import Axis, LabelledTable, enforce_cells, refuse_with_design


def checked_counts(table: Any, strata_first: bool) -> Floats:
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
    enforce_cells(given.shape)
    try:
        casting: Any = "unsafe" if given.dtype == object else "same_kind"
        # Floats from here on: products of integer counts overflow.
        counts: Floats = np.ma.filled(given.astype(np.float64, "C", casting), np.nan)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            "A table must hold counts. To count rows of data, use stratified_table."
        ) from None
    largest = counts.max()
    if not (counts.min() >= 0 and largest < np.inf):
        bad = np.argwhere(~(np.isfinite(counts) & (counts >= 0)))
        raise InputError(
            f"Counts must be finite and not negative, but the table has {counts[*bad[0]]:g} "
            f"at [row, column, stratum] = {bad[0].tolist()}."
        )
    limits.enforce(largest, limits.COUNT, "A count is too large", "Check its units.")
    return counts


def labelled_axis(name: str, levels: Sequence[Hashable], order: Sequence[Hashable] | None) -> Axis:
    """Numbers score as themselves and ordered labels by position. Other labels have no scores."""
    scores: Sequence[Any] | None = None
    # Numbers in a declared order that is not their own are only codes.
    if all_are(numbers.Real, levels) and (order is None or _is_monotone(levels)):
        scores = levels
    elif order is not None:
        position = {level: index for index, level in enumerate(order, start=1)}
        scores = [position[level] for level in levels]
    elif len(levels) <= 2 or all_are(datetime.date, levels):
        scores = range(1, len(levels) + 1)  # Either order of two levels gives the same tests.
    return Axis(name, tuple(levels), None if scores is None else tuple(map(float, scores)))


def from_dimensions(
    counts: Floats,
    names: Sequence[str],
    labels: Sequence[Sequence[Any]],
    orders: Sequence[Sequence[Hashable] | None],
) -> LabelledTable:
    """Counts under a blank label are left out, and dimensions past two are crossed into strata."""
    axes, left_out = [], {}
    for index, (name, levels, order) in enumerate(zip(names, labels, orders, strict=True)):
        kept = [position for position, level in enumerate(levels) if pd.isna(level) is not True]
        if lacking := float(np.delete(counts, kept, axis=index).sum()):
            left_out[f"no {name}"] = lacking
        # Rank scores follow the order of the levels.
        if order is not None:
            kept.sort(key=[list(order).index(x) if x in order else 0 for x in levels].__getitem__)
        elif len(kept) > 2 and all_are(numbers.Real | datetime.date, [levels[k] for k in kept]):
            kept.sort(key=levels.__getitem__)
        counts = counts.take(kept, axis=index)
        axis = labelled_axis(name, [levels[position] for position in kept], order)
        axes.append(replace(axis, is_laid_out=True))
    _refuse_margins(counts, axes)
    rows, columns, *others = axes
    strata = others[0] if others else Axis.numbered("stratum", 1)
    if len(others) > 1:
        crossings = itertools.product(*(axis.levels for axis in others))
        strata = Axis(", ".join(axis.name for axis in others), tuple(crossings))
    cells = checked_counts(counts.reshape(*counts.shape[:2], len(strata.levels)), False)
    return marked_if_undirected(LabelledTable(cells, rows, columns, strata, left_out))


def from_crosstabs(frames: Sequence[pd.DataFrame]) -> LabelledTable:
    """Strata are aligned by label, since `pd.crosstab` omits the levels that a stratum lacks."""
    for frame in frames:
        if frame.index.nlevels > 1 or frame.columns.nlevels > 1:
            raise InputError(
                "A DataFrame must be one two-way table. Give a list with one for each stratum, "
                "or use stratified_table."
            )
        if not (frame.index.is_unique and frame.columns.is_unique):
            raise InputError("A table repeats a row or column label. Give each level one label.")
    rows, columns = (
        pd.Index([level for frame in frames for level in frame.axes[side]], dtype=object).unique()
        for side in (0, 1)
    )
    aligned = [frame.reindex(index=rows, columns=columns, fill_value=0) for frame in frames]
    counts = checked_counts([frame.to_numpy() for frame in aligned], strata_first=True)
    first = frames[0].axes
    orders = [
        list(dict.fromkeys([*axis.categories, *levels]))
        if isinstance(axis, pd.CategoricalIndex) and axis.ordered
        else None
        for axis, levels in zip(first, (rows, columns), strict=True)
    ]
    names = [str(first[0].name or "row"), str(first[1].name or "column"), "stratum"]
    labels = [list(rows), list(columns)]
    table = from_dimensions(counts, names, [*labels, range(1, len(frames) + 1)], [*orders, None])
    # pandas' default labels 0 and 1 are positions, not an exposure or an outcome.
    has_labels = [axis.name is not None or not isinstance(axis, pd.RangeIndex) for axis in first]
    return replace(
        table,
        needs_treatment=table.needs_treatment and has_labels[0],
        needs_event=table.needs_event and has_labels[1],
    )


def all_are(kind: Any, levels: Sequence[Hashable]) -> bool:
    return all(issubclass(each, kind) for each in set(map(type, levels)))


def _is_monotone(levels: Sequence[Any]) -> bool:
    return sorted(levels) in (list(levels), list(levels)[::-1])


def _refuse_margins(counts: Floats, axes: Sequence[Axis]) -> None:
    """A last level that sums the others, and is named as a total or alike on two sides."""
    summing = [
        str(axis.levels[-1])
        for index, axis in enumerate(axes)
        if len(axis.levels) > 2
        and isinstance(axis.levels[-1], str)
        and np.array_equal(2 * counts.take(-1, axis=index), counts.sum(axis=index))
    ]
    if len(set(summing)) < len(summing) or {"all", "sum", "total"} & set(map(str.lower, summing)):
        raise InputError(f"The table has {summing[0]!r} margins. Leave the totals out.")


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
