"""Effect sizes of two rows on an ordered or continuous response."""

import math
from collections.abc import Hashable
from dataclasses import replace
from numbers import Real

import numpy as np

from pygmh._base.errors import InputError
from pygmh.tables.build.any_form import TableLike, as_table
from pygmh.tables.build.direction import directed, why_direction_is_needed
from pygmh.tables.build.regroup import regrouped, without_empty_levels
from pygmh.tables.contrasts import Scores, checked_scores
from pygmh.tables.estimate import Estimate
from pygmh.tables.kernels.cells import COLUMN, ROW
from pygmh.tables.kernels.effects import Effects, cumulative_odds_ratios
from pygmh.tables.kernels.placements import mann_whitney
from pygmh.tables.kernels.stack import TableStack
from pygmh.tables.labelled import LabelledTable
from pygmh.tables.reasons import why_missing


def cumulative_odds_ratio(
    table: TableLike,
    *,
    column_scores: Scores = None,
    treatment: Hashable | None = None,
    control: Hashable | None = None,
) -> Estimate:
    """Liu and Agresti's odds of a higher response in row 1, divided by those in row 2.

    It assumes one odds ratio for every cut of the response and every stratum. It is the odds ratio
    that `detect_dif` gives for an item with more than two scores.

    Args:
        table: Two rows, and columns from lowest to highest.
        column_scores: Scores by label, if the columns have no order. Only their order matters.
        treatment: As in `common_odds_ratio`.
        control: The same.

    Returns:
        The estimate, with the Wald interval of its logarithm.

    Examples:
        >>> import pygmh
        >>> round(pygmh.cumulative_odds_ratio([[6, 5, 16], [19, 7, 6]]).estimate, 4)
        5.6597
    """
    ordered = _two_ordered_rows(table, "cumulative_odds_ratio", column_scores, treatment, control)
    strata = ordered.informative_strata
    estimate = error = math.nan
    each = np.full((2, len(strata)), math.nan)
    if strata.any() and not ordered.needs_treatment:
        counts = ordered.counts[:, :, strata]
        estimate, error = (x.item() for x in cumulative_odds_ratios(TableStack.whole(counts)))
        each[:] = cumulative_odds_ratios(TableStack(counts, strata.astype(np.intp)))
    first, second = map(ordered.rows.describe, (0, 1))
    return Estimate(
        estimate=estimate,
        standard_error=error,
        method="mh",
        direction=f"the odds of {_higher(ordered)} for {first}, divided by the odds for {second}",
        reason=_why_missing(ordered, estimate, error),
        table=ordered,
        measure="cumulative_odds_ratio",
        label="Cumulative odds ratio, Liu-Agresti",
        _scale="ratio",
        _contributing=strata,
        _of_each_stratum=lambda: Effects(*each),
    )


def mann_whitney_probability(
    table: TableLike,
    *,
    column_scores: Scores = None,
    treatment: Hashable | None = None,
    control: Hashable | None = None,
) -> Estimate:
    """The chance that a person in row 1 has a higher response than one in row 2 of that stratum.

    A tie counts a half. The strata get van Elteren's weights n1 n2 / (N + 1), so the estimate is
    0.5 exactly where van Elteren's statistic is 0. The response may be continuous.

    Args:
        table: Two rows, and columns from lowest to highest.
        column_scores: Scores by label, if the columns have no order. Only their order matters.
        treatment: As in `common_odds_ratio`.
        control: The same.

    Returns:
        The estimate, with an interval that is symmetric on the logit scale.

    Notes:
        The variance comes from the spread of each person's share of won comparisons, so it does
        not assume that the two rows have one distribution.

    Examples:
        >>> import pygmh
        >>> round(pygmh.mann_whitney_probability([[6, 5, 16], [19, 7, 6]]).estimate, 4)
        0.7332
    """
    ordered = _two_ordered_rows(
        table, "mann_whitney_probability", column_scores, treatment, control
    )
    strata = ordered.compared_strata
    estimate = error = math.nan
    each = np.full((2, len(strata)), math.nan)
    if strata.any() and not ordered.needs_treatment:
        (estimate, error), each[:, strata] = mann_whitney(ordered.cells.in_strata(strata))
    first, second = map(ordered.rows.describe, (0, 1))
    return Estimate(
        estimate=estimate,
        standard_error=error,
        method="van_elteren",
        direction=f"the chance of {_higher(ordered)} for {first} than for {second}, ties halved",
        reason=_why_missing(ordered, estimate, error),
        table=ordered,
        measure="mann_whitney",
        label="Mann-Whitney probability",
        _scale="probability",
        _contributing=strata,
        _of_each_stratum=lambda: Effects(*each),
    )


def in_score_order(table: LabelledTable, column_scores: Scores) -> LabelledTable:
    """The columns from lowest to highest. Levels that were given one score are merged."""
    scores = checked_scores("column", table.columns, column_scores)
    if column_scores is None or isinstance(scores, str):
        if table.shape[COLUMN] > 2:
            return table
        # The event is the higher of two levels, though it stands first.
        scores = checked_scores("column", table.columns, None)
    distinct, firsts, destination = np.unique(scores, return_index=True, return_inverse=True)
    levels = tuple(table.columns.levels[first] for first in firsts)
    axis = replace(table.columns, levels=levels, scores=tuple(distinct.tolist()))
    return regrouped(table, COLUMN, destination, axis)


def _two_ordered_rows(
    table: TableLike,
    function: str,
    column_scores: Scores,
    treatment: Hashable | None,
    control: Hashable | None,
) -> LabelledTable:
    checked = directed(as_table(table, function), None, treatment, control)
    if checked.shape[ROW] != 2:
        raise InputError(
            f"{function} compares two rows, but the table has {checked.shape[ROW]}. Name "
            "the treatment and the control."
        )
    # A level that nobody has would count one cut twice.
    return without_empty_levels(in_score_order(checked, column_scores), COLUMN)


def _why_missing(table: LabelledTable, estimate: float, standard_error: float) -> str:
    if table.needs_treatment:
        # These compare a higher response with a lower one, so they need no event.
        return why_direction_is_needed(replace(table, needs_event=False))
    return why_missing(table, estimate, standard_error)


def _higher(table: LabelledTable) -> str:
    name, lowest, highest = table.columns.name, table.columns.levels[0], table.columns.levels[-1]
    if isinstance(lowest, Real) and isinstance(highest, Real) and lowest <= highest:
        return f"a higher {name}"
    return f"{name} being nearer to {highest}"
