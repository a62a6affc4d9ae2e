"""Rows of data become a labelled table."""

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd

from pygmh._base.errors import InputError
from pygmh._base.frames import as_pandas
from pygmh.survey.design import SamplingDesign
from pygmh.tables.build.counting import Choices, count_tables
from pygmh.tables.build.selection import Where
from pygmh.tables.labelled import LabelledTable


def stratified_table(
    data: pd.DataFrame,
    row: Hashable,
    column: Hashable,
    strata: Hashable | Sequence[Hashable] = (),
    *,
    weight: Hashable | None = None,
    treatment: Hashable | None = None,
    control: Hashable | None = None,
    event: Hashable | Sequence[Hashable] | None = None,
    row_order: Sequence[Hashable] | None = None,
    column_order: Sequence[Hashable] | None = None,
    where: Where = None,
    blank_is_no: bool = False,
    id: Hashable | None = None,
    fractional_counts: bool = False,
    sampling_weight: Hashable | None = None,
    design: SamplingDesign | None = None,
    reference: None = None,
) -> LabelledTable:
    """Count rows of data into a table that every test and estimator accepts.

    Args:
        data: One row for each person, or for each counted combination. It may come from pandas,
            polars or Arrow.
        row: The variable on the rows, usually the group or arm.
        column: The variable on the columns, usually the response. It may be continuous.
        strata: One or several variables. Each crossing that occurs is a stratum.
        weight: The column of counts, for counted rows. It is not for a survey's weights.
        treatment: The level in the numerator of every ratio: row 1.
        control: The level in the denominator: row 2. With `treatment`, other arms are left out.
            Without it, `summarize_table` compares each other arm with this one.
        event: The level, or a list of levels, whose odds and risks are compared: column 1.
            All other levels become column 2.
        row_order: The row levels from lowest to highest, for text labels.
        column_order: The same for the columns. An ordered categorical needs neither.
        where: Conditions that a row must all meet, as `{"FASFL": "Y", "VISIT": [4, 8]}` or as
            `["FASFL=Y", "VISIT=4|8", "DTYPE!=LOCF", "AGE>=65"]`.
        blank_is_no: Count a blank response as not having the event.
        id: The column that names the subject. One who would be counted twice is refused.
        fractional_counts: Accept counts in `weight` that are not whole.
        sampling_weight: Each person's weight in a survey that has no other design.
        design: A survey's `SamplingDesign`, made from the same rows.
        reference: Refused, since it could mean either `treatment` or `control`.

    Returns:
        The table, indexed `[row, column, stratum]`. `left_out` counts the people who are in no
        cell, such as those with a blank.

    Notes:
        Levels are sorted. Where that puts a level such as 0, "no" or False first, ratios and
        differences are withheld: for the columns until `event` is given, and for the rows until
        `treatment` or `control` is.

    Examples:
        >>> import pandas as pd, pygmh
        >>> data = pd.DataFrame({
        ...     "arm": ["drug", "drug", "control", "control"], "cured": [1, 0, 1, 0],
        ...     "n": [30, 10, 20, 20],
        ... })
        >>> table = pygmh.stratified_table(
        ...     data, "arm", "cured", weight="n", control="control", event=1
        ... )
        >>> pygmh.common_risk_ratio(table).estimate
        1.5
    """
    choices = Choices(
        weight=weight,
        treatment=treatment,
        control=control,
        event=event,
        row_order=row_order,
        column_order=column_order,
        where=where,
        blank_is_no=blank_is_no,
        id=id,
        fractional_counts=fractional_counts,
        sampling_weight=sampling_weight,
        design=design,
        reference=reference,
    )
    return count_tables(pd.DataFrame(as_pandas(data)), row, column, _names(strata), [], choices)[""]


def stratified_tables(
    data: pd.DataFrame,
    row: Hashable,
    column: Hashable,
    strata: Hashable | Sequence[Hashable] = (),
    *,
    by: Hashable | Sequence[Hashable],
    **options: Any,
) -> dict[str, LabelledTable]:
    """One table for each visit or endpoint, which `summarize_table` takes all at once.

    Args:
        data: As in `stratified_table`, with a row for each person and value of `by`.
        row: As in `stratified_table`.
        column: As in `stratified_table`.
        strata: As in `stratified_table`.
        by: One or several variables. Each crossing that occurs is analysed apart.
        **options: The keywords of `stratified_table`. `id` is checked within each table.

    Returns:
        The tables under their descriptions, in the order in which the data first have them.

    Examples:
        >>> import pandas as pd, pygmh
        >>> data = pd.DataFrame({"arm": list("abab"), "week": [4, 4, 8, 8], "cured": [0, 0, 1, 0]})
        >>> list(pygmh.stratified_tables(data, "arm", "cured", by="week", event=1))
        ['week = 4', 'week = 8']
    """
    if not _names(by):
        raise InputError("by names no variable. For one table, use stratified_table.")
    frame = pd.DataFrame(as_pandas(data))
    return count_tables(frame, row, column, _names(strata), _names(by), Choices(**options))


def _names(given: Any) -> list[Hashable]:
    if isinstance(given, list | tuple | pd.Index):
        return list(given)
    return [] if given is None else [given]
