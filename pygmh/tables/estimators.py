"""Common ratios, differences and ordinal effects over the strata."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from pygmh._base.arrays import Flags, Floats
from pygmh._base.errors import InputError, require_choice
from pygmh.survey.design import SamplingDesign
from pygmh.tables import design_based
from pygmh.tables.build.any_form import TableLike, as_table, as_two_by_two
from pygmh.tables.build.direction import (
    directed,
    direction,
    regrouped,
    why_direction_is_needed,
    without_empty_levels,
)
from pygmh.tables.contrasts import Scores, checked_scores
from pygmh.tables.difference import RiskDifference
from pygmh.tables.estimate import Estimate, RiskRatio, quantile
from pygmh.tables.kernels import effects
from pygmh.tables.kernels.batched import COLUMN, ROW
from pygmh.tables.kernels.differences import summary_score_terms
from pygmh.tables.kernels.effects import Effects, cumulative_odds_ratios, mann_whitney
from pygmh.tables.kernels.stack import TableStack
from pygmh.tables.labelled import LabelledTable
from pygmh.tables.results import why_missing, why_no_information

Result = TypeVar("Result", bound=Estimate)


@dataclass(frozen=True)
class _Measure:
    name: str
    quantity: str
    kernel: Callable[[TableStack], Effects]
    terms: Callable[[TableStack], effects.Quotient]
    is_ratio: bool

    def of_each_stratum(self, counts: Floats) -> Effects:
        # In one stratum the common estimators and their variances are the usual simple ones.
        occupied = counts.sum(axis=(0, 1)) >= 2
        return self.kernel(TableStack(counts[:, :, occupied], occupied.astype(np.intp)))


_ODDS_RATIO = _Measure("odds_ratio", "odds", effects.odds_ratios, effects.odds_ratio, is_ratio=True)
_RISK_RATIO = _Measure("risk_ratio", "risk", effects.risk_ratios, effects.risk_ratio, is_ratio=True)
_RISK_DIFFERENCE = _Measure(
    "risk_difference", "risk", effects.risk_differences, effects.risk_difference, is_ratio=False
)


def common_odds_ratio(
    table: TableLike,
    *,
    method: str = "mh",
    zero_correction: float = 0,
    event: Any = None,
    treatment: Hashable | None = None,
    control: Hashable | None = None,
    design: SamplingDesign | None = None,
) -> Estimate:
    """The odds of the event in row 1, the treatment, divided by those in row 2, the control.

    It assumes independent people, unless the table has a sampling design.

    Args:
        table: An array `[2, 2, stratum]`, a list of 2 x 2 tables or a labelled table.
        method: `"mh"` (Mantel-Haenszel, with the Robins-Breslow-Greenland variance, which also
            holds in thin strata) or `"logit"` (the inverse-variance mean of the strata's
            logarithms, which needs large ones).
        zero_correction: For `"logit"`, what to add to each cell of a stratum whose own ratio is
            0 or infinite. SAS adds 0.5.
        event: The level or levels that count as the event, if that is not column 1.
        treatment: The row level in the numerator, if that is not row 1.
        control: The row level in the denominator. Among more than two rows, give both.
        design: As in `gmh_test`.

    Returns:
        The estimate with its `standard_error`, `confidence_interval()` and `by_stratum()`.
        If it is undefined or withheld it is NaN, and `reason` says why.

    Examples:
        >>> import pygmh
        >>> round(pygmh.common_odds_ratio([[[16, 11], [5, 20]], [[12, 16], [7, 19]]]).estimate, 4)
        3.3132
    """
    require_choice("method", method, ("mh", "logit"))
    roles = event, treatment, control
    return _estimate(Estimate, table, _ODDS_RATIO, method, zero_correction, roles, design)


def common_risk_ratio(
    table: TableLike,
    *,
    method: str = "mh",
    zero_correction: float = 0,
    event: Any = None,
    treatment: Hashable | None = None,
    control: Hashable | None = None,
    design: SamplingDesign | None = None,
) -> RiskRatio:
    """The risk of the event in row 1, the treatment, divided by that in row 2, the control.

    Args:
        table: An array `[2, 2, stratum]`, a list of 2 x 2 tables or a labelled table.
        method: `"mh"` (Mantel-Haenszel, with Greenland and Robins's variance) or `"logit"`.
        zero_correction: As in `common_odds_ratio`.
        event: As in `common_odds_ratio`.
        treatment: The same.
        control: The same.
        design: As in `gmh_test`.

    Returns:
        The estimate, as `common_odds_ratio` returns it, with `confidence_interval(method="mn")`.

    Examples:
        >>> import pygmh
        >>> round(pygmh.common_risk_ratio([[[16, 11], [5, 20]], [[12, 16], [7, 19]]]).estimate, 4)
        2.1636
    """
    require_choice("method", method, ("mh", "logit"))
    roles = event, treatment, control
    return _estimate(RiskRatio, table, _RISK_RATIO, method, zero_correction, roles, design)


def common_risk_difference(
    table: TableLike,
    *,
    method: str = "mh",
    event: Any = None,
    treatment: Hashable | None = None,
    control: Hashable | None = None,
    design: SamplingDesign | None = None,
) -> RiskDifference:
    """The risk of the event in row 1, the treatment, minus that in row 2, the control.

    Args:
        table: An array `[2, 2, stratum]`, a list of 2 x 2 tables or a labelled table.
        method: `"mh"` (Mantel-Haenszel weights, with Sato's variance) or `"summary_score"` (the
            weighted mean of the midpoints of the strata's 95% Miettinen-Nurminen intervals).
        event: As in `common_odds_ratio`.
        treatment: The same.
        control: The same.
        design: As in `gmh_test`.

    Returns:
        The estimate, with `confidence_interval(method=...)` and `test(margin)`.

    Notes:
        The summary score estimate is drawn towards 0 in thin strata.

    Examples:
        >>> import pygmh
        >>> trial = [[[20, 20], [25, 24]], [[8, 4], [4, 6]]]
        >>> round(pygmh.common_risk_difference(trial).estimate, 4)
        0.0448
        >>> round(pygmh.common_risk_difference(trial, method="summary_score").estimate, 4)
        0.0432
    """
    require_choice("method", method, ("mh", "summary_score"))
    roles = event, treatment, control
    return _estimate(RiskDifference, table, _RISK_DIFFERENCE, method, 0, roles, design)


def _estimate(
    kind: type[Result],
    given: TableLike,
    measure: _Measure,
    method: str,
    zero_correction: float,
    roles: tuple[Any, Hashable | None, Hashable | None],
    design: SamplingDesign | None,
) -> Result:
    if not 0 <= zero_correction < math.inf or (zero_correction and method == "mh"):
        raise InputError(
            f"zero_correction={zero_correction!r} must be 0 or more, and applies only to "
            "method='logit': the Mantel-Haenszel estimate needs none."
        )
    table = directed(as_table(given, f"method={method!r}", allows_design=method == "mh"), *roles)
    table = as_two_by_two(table, f"common_{measure.name}", allows_design=True)
    design_based.require_counted_with(table, design, f"common_{measure.name}")
    contributing = _contributing(table, measure, method)
    estimate, error, reason = _compute(table, measure, method, zero_correction, contributing)
    name, label = measure.name, f"Common {measure.name.replace('_', ' ')}"
    if method != "mh":
        name, label = f"{name}_{method}", f"{label}, {method.replace('_', ' ')}"
    return kind(
        estimate=estimate,
        standard_error=error,
        method=method,
        direction=direction(table, measure.quantity, "divided by" if measure.is_ratio else "minus"),
        reason=reason or why_missing(table, estimate, error),
        table=table,
        measure=name,
        label=label,
        _scale="ratio" if measure.is_ratio else "difference",
        _contributing=contributing,
        _of_each_stratum=partial(_of_each_stratum, table, measure),
        _weights=partial(_weights, table, measure, method, zero_correction, contributing),
    )


def _contributing(table: LabelledTable, measure: _Measure, method: str) -> Flags:
    if measure is _ODDS_RATIO or method == "logit":
        return table.informative_strata
    has_events = table.counts[:, 0].any(axis=0)
    return table.compared_strata & has_events if measure.is_ratio else table.compared_strata


def _compute(
    table: LabelledTable, measure: _Measure, method: str, zero_correction: float, strata: Flags
) -> tuple[float, float, str]:
    """The estimate, its standard error, and a reason that only this method knows."""
    if table.needs_direction:
        return math.nan, math.nan, why_direction_is_needed(table)
    if not strata.any():
        return math.nan, math.nan, why_no_information(table)
    counts = table.counts.compress(strata, axis=2)
    if method == "logit":
        logs, weights = _logit_terms(counts, measure, zero_correction)
        if np.isnan(weights).any():
            reason = "a stratum has a zero cell; for SAS's value, give `zero_correction=0.5`"
            return math.nan, math.nan, reason
        mean, standard_error = _inverse_variance_mean(logs, weights)
        return math.exp(mean), standard_error, ""
    if method == "summary_score":
        return *_inverse_variance_mean(*summary_score_terms(counts, quantile(table, 0.95))), ""
    if table.sampling is None:
        estimate, error = measure.kernel(TableStack.whole(counts))
    else:
        estimate, error = design_based.design_based_effects(table.sampling, measure.name)
    return estimate.item(), error.item(), ""


def _of_each_stratum(table: LabelledTable, measure: _Measure) -> Effects:
    if table.needs_direction:
        return Effects(*np.full((2, table.shape[2]), math.nan))
    if table.sampling is None:
        return measure.of_each_stratum(table.counts)
    return design_based.design_based_effects(table.sampling, measure.name, by_stratum=True)


def _weights(
    table: LabelledTable, measure: _Measure, method: str, zero_correction: float, strata: Flags
) -> Floats:
    counts = table.counts.compress(strata, axis=2)
    if method == "logit":
        return _logit_terms(counts, measure, zero_correction)[1]
    if method == "summary_score":
        return summary_score_terms(counts, quantile(table, 0.95))[1]
    return measure.terms(TableStack.whole(counts)).S_h


def _logit_terms(counts: Floats, measure: _Measure, correction: float) -> tuple[Floats, Floats]:
    """Each stratum's log ratio and the inverse of its variance, which is NaN without a log."""
    strata = measure.of_each_stratum(counts)
    if correction:
        strata = measure.of_each_stratum(counts + correction * np.isnan(strata.standard_error))
    with np.errstate(divide="ignore"):
        return np.log(strata.estimate), 1 / strata.standard_error**2


def _inverse_variance_mean(values: Floats, weights: Floats) -> tuple[float, float]:
    return float(weights @ values / weights.sum()), 1 / math.sqrt(weights.sum())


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
        _weights=partial(_cumulative_weights, ordered),
        _of_each_stratum=partial(Effects, *each),
    )


def _cumulative_weights(table: LabelledTable) -> Floats:
    counts = table.counts.compress(table.informative_strata, axis=2)
    return effects.cumulative_odds_ratio(TableStack.whole(counts)).S_h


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
        _weights=partial(effects.van_elteren_weights, ordered.cells.in_strata(strata)),
        _contributing=strata,
        _of_each_stratum=partial(Effects, *each),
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
