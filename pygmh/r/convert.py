"""R's tables and data frames to pygmh's forms and back, with labels, level order and NA.

rpy2 converts the data frames. Each step around it mends one thing that it gets wrong, and
`tests/r/test_r_bridge.py` shows each on rpy2 itself, which has no converter for a labelled table.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.errors import InputError
from pygmh._base.labels import Blank
from pygmh.r.session import robjects
from pygmh.r.values import as_numbers, r_label, table_from_dimnames, table_parts
from pygmh.tables.build.any_form import as_table
from pygmh.tables.build.direction import as_list, directed
from pygmh.tables.labelled import LabelledTable


def to_r(value: Any) -> Any:
    """Convert a DataFrame to an R `data.frame`, or any other form of table to an R `table`.

    Args:
        value: A DataFrame, or a table in any form that `gmh_test` takes.

    Returns:
        An rpy2 object, with the labels, the order of levels and the blanks of `value`. A table is
        indexed `[row, column, stratum]`, as `mantelhaen.test` expects.

    Raises:
        RUnavailableError: If R or rpy2 is missing.
        InputError: If the table has a sampling design, which R's table would lose.

    Examples:
        >>> import rpy2.robjects
        >>> from pygmh import r
        >>> table = r.to_r([[[10, 5], [4, 11]], [[8, 7], [6, 9]]])
        >>> round(rpy2.robjects.r["mantelhaen.test"](table).rx2("p.value")[0], 4)
        0.0749
    """
    r = robjects()
    with r.default_converter.context():
        return _frame_to_r(value, r) if isinstance(value, pd.DataFrame) else _table_to_r(value, r)


def from_r(
    value: Any,
    *,
    ordered: bool = False,
    event: Hashable | Sequence[Hashable] | None = None,
    treatment: Hashable | None = None,
    control: Hashable | None = None,
) -> pd.DataFrame | LabelledTable:
    """Convert an R `data.frame` to a DataFrame, or an R table to a labelled table.

    Args:
        value: A data frame, `table`, `xtabs`, `ftable` or array, from rpy2.
        ordered: Whether the order of a table's text labels is meant, so that they have scores.
            R's table does not record that, and `table()` sorts plain text alphabetically.
        event: The column level, or levels, whose odds and risks are compared.
        treatment: The row level in the numerator of every ratio.
        control: The row level in the denominator.

    Returns:
        A DataFrame, or a table of the first dimension by the second. Further dimensions are
        crossed into strata. Counts under an NA label are left out and counted.

    Raises:
        RUnavailableError: If R or rpy2 is missing.
        InputError: If `value` is neither, or a table's keyword is given with a data frame.

    Notes:
        An `ftable` is read as R's `as.table` reads it: its row variables, then its column
        variables. Where the columns are 0/1, no/yes or FALSE/TRUE, ratios and differences are
        withheld until `event` is given, and where the rows are, until `treatment` or `control` is.

    Examples:
        >>> import pygmh, rpy2.robjects
        >>> cars = rpy2.robjects.r("xtabs(~ vs + am + cyl, mtcars)")
        >>> table = pygmh.r.from_r(cars, event=1, treatment=1)
        >>> pygmh.common_risk_ratio(table).direction
        'the risk of am = 1 for vs = 1, divided by the risk for vs = 0'
    """
    r = robjects()
    base, roles = r.baseenv, (event, treatment, control)
    with r.default_converter.context():
        if base["is.data.frame"](value)[0]:
            if ordered or any(level is not None for level in roles):
                raise InputError(
                    "ordered, event, treatment and control describe a table. Convert the data "
                    "frame without them, and give them to stratified_table."
                )
            return _frame_from_r(value, r)
        if base["inherits"](value, "ftable")[0]:
            value = base["as.table"](value)
        if not (base["is.array"](value)[0] and len(base["dim"](value)) >= 2):
            raise InputError("from_r takes an R data frame, or a table of two or more dimensions.")
        table = _table_from_r(value, ordered, r)
    events = None if event is None else [r_label(level) for level in as_list(event)]
    arms = (None if level is None else r_label(level) for level in (treatment, control))
    return directed(table, events, *arms)


def _table_to_r(value: Any, r: Any) -> Any:
    table = as_table(value, "to_r")
    parts = table_parts(table)
    labels = r.baseenv["list"](*map(r.StrVector, parts["labels"]))
    labels.names = r.StrVector(parts["titles"])
    # Doubles, because mantelhaen.test overflows on integers.
    counts = r.FloatVector(table.counts.ravel(order="F").tolist())
    scores = r.baseenv["list"](
        *(r.FloatVector(x.scores or ()) for x in (table.rows, table.columns))
    )
    attributes = {"dim": r.IntVector(table.shape), "dimnames": labels, "class": "table"}
    return r.baseenv["structure"](counts, **attributes, level_scores=scores)


def _table_from_r(value: Any, ordered: bool, r: Any) -> LabelledTable:
    base = r.baseenv
    shape = tuple(base["dim"](value))
    dimnames = base["dimnames"](value)
    labels = [
        _strings(names or r.IntVector(range(1, size + 1)), r)
        for names, size in zip(dimnames or [None] * len(shape), shape, strict=True)
    ]
    titles = list(base["names"](dimnames) or [""] * len(shape))
    counts = np.array(base["as.double"](value)).reshape(shape, order="F")
    table = table_from_dimnames(counts, titles, labels, [ordered] * len(shape))
    # A table that came from `to_r` remembers its scores.
    for side, scores in zip(
        ("rows", "columns"), base["attr"](value, "level_scores") or (), strict=False
    ):
        axis = getattr(table, side)
        if len(scores) == len(axis.levels) and all(isinstance(x, str) for x in axis.levels):
            table = replace(table, **{side: replace(axis, scores=tuple(scores))})
    return table


def _strings(vector: Any, r: Any) -> list[str | None]:
    pairs = zip(r.baseenv["as.character"](vector), r.baseenv["is.na"](vector), strict=True)
    return [None if is_na else str(label) for label, is_na in pairs]


def _pandas_converter(r: Any) -> Any:
    from rpy2.robjects import pandas2ri

    return (r.default_converter + pandas2ri.converter).context()


def _frame_to_r(frame: pd.DataFrame, r: Any) -> Any:
    # rpy2 loses a column whose name repeats, so it gets positions for names.
    columns = {str(n): _fit_for_rpy2(column) for n, (_, column) in enumerate(frame.items())}
    with _pandas_converter(r) as converter:
        converted = converter.py2rpy(pd.DataFrame(columns))
    # It also names the rows "0", "1", ..., where R counts from 1.
    is_labelled = frame.index.is_unique and not frame.index.equals(pd.RangeIndex(len(frame)))
    rows = r.StrVector([r_label(x) for x in frame.index]) if is_labelled else r.NULL
    named = r.baseenv["names<-"](converted, r.StrVector([str(name) for name in frame.columns]))
    return r.baseenv["row.names<-"](named, rows)


def _fit_for_rpy2(column: "pd.Series[Any]") -> Any:
    """rpy2 makes text of numbered categories, Arrow columns, marked blanks and large integers."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.rename_categories(r_label).array
    # pandas' nullable types also reach R with NA, where a float column would have NaN.
    values = pd.array([None if isinstance(x, Blank) or pd.isna(x) else x for x in column])
    is_large = pd.api.types.is_integer_dtype(values) and (np.abs(values) >= 2**31).any()
    return values.astype("Float64") if is_large else values


def _frame_from_r(value: Any, r: Any) -> pd.DataFrame:
    base = r.baseenv
    frame = pd.DataFrame({n: _column_from_r(column, r) for n, column in enumerate(value)})
    frame.columns = pd.Index(list(base["names"](value)))
    # rpy2 would make the text "1", "2", ... of R's automatic row names.
    rows = base["attr"](value, "row.names")
    return frame.set_axis(list(rows)) if base["is.character"](rows)[0] else frame


def _column_from_r(column: Any, r: Any) -> "pd.Series[Any]":
    base = r.baseenv
    if base["inherits"](column, "Date")[0]:  # rpy2 gives the days since 1970.
        column = base["as.character"](column)
    with _pandas_converter(r) as converter:
        values: pd.Series[Any] = pd.Series(converter.rpy2py(column))
    if isinstance(values.dtype, pd.CategoricalDtype):
        # rpy2 keeps NA as a level, and numbers as the text that R made of them.
        levels = [level for level in _strings(base["levels"](column), r) if level is not None]
        numbered = pd.Index(as_numbers(levels), dtype=object)
        return values.cat.set_categories(levels).cat.rename_categories(numbered)
    # It reads an integer NA as -2147483648, and leaves other NAs as objects that pandas misses.
    kinds: dict[str, Any] = {"integer": "Int64", "logical": "boolean", "character": object}
    if (kind := kinds.get(base["typeof"](column)[0])) is None:
        return values
    return values.astype(object).mask(np.array(base["is.na"](column), bool)).astype(kind)
