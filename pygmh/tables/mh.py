"""The Mantel-Haenszel test of stratified 2 x 2 tables."""

import math
from collections.abc import Hashable
from typing import Any, Literal, overload

from pygmh._base.errors import InputError, require_choice
from pygmh.tables.build.any_form import TableLike, as_table, as_two_by_two
from pygmh.tables.build.direction import directed, direction, why_direction_is_needed
from pygmh.tables.exact import ExactResult, exact_test
from pygmh.tables.kernels.effects import first_cell_deviations
from pygmh.tables.kernels.quadratic import ALTERNATIVES, chi_square_pvalue, normal_pvalue
from pygmh.tables.kernels.stack import TableStack
from pygmh.tables.results import (
    ChiSquareResult,
    undefined_test,
    why_no_information,
)


@overload
def mh_test(
    table: TableLike,
    *,
    correction: bool = ...,
    exact: Literal[False] = ...,
    alternative: str = ...,
    event: Any = ...,
    treatment: Hashable | None = ...,
    control: Hashable | None = ...,
) -> ChiSquareResult: ...
@overload
def mh_test(
    table: TableLike,
    *,
    correction: bool = ...,
    exact: Literal[True],
    alternative: str = ...,
    event: Any = ...,
    treatment: Hashable | None = ...,
    control: Hashable | None = ...,
) -> ExactResult: ...
def mh_test(
    table: TableLike,
    *,
    correction: bool = True,
    exact: bool = False,
    alternative: str = "two-sided",
    event: Any = None,
    treatment: Hashable | None = None,
    control: Hashable | None = None,
) -> ChiSquareResult | ExactResult:
    """Test that the common odds ratio of stratified 2 x 2 tables is 1.

    It assumes independent people, and holds in many thin strata as well as in a few large ones.

    Args:
        table: An array `[2, 2, stratum]`, a list of 2 x 2 tables or a labelled table.
        correction: Take 0.5 from the summed deviation, but never pass zero. R does so by default.
            Without it this is the Cochran-Mantel-Haenszel test that SAS prints.
        exact: Use the conditional distribution of the first cells' sum. The result then also has
            the conditional `estimate` and an exact `confidence_interval()`.
        alternative: `"two-sided"`, or that the odds ratio is `"less"` or `"greater"` than 1.
        event: The level or levels that count as the event, if that is not column 1.
        treatment: The row level in the numerator of the odds ratio, if that is not row 1.
        control: The row level in the denominator. Among more than two rows, give both.

    Returns:
        The `statistic` and `pvalue`. If the test is undefined they are NaN, and `reason` says why.
        `z` is the statistic's root, positive where the odds ratio in `direction` is above 1.

    Examples:
        >>> import pygmh
        >>> pygmh.mh_test([[[16, 11], [5, 20]], [[12, 16], [7, 19]]], correction=False)
        Cochran-Mantel-Haenszel test: statistic 8.30517, df 1, p 0.0040
          (2 × 2 in 2 strata)
    """
    require_choice("alternative", alternative, ALTERNATIVES)
    checked = as_two_by_two(
        directed(as_table(table, "mh_test"), event, treatment, control), "mh_test"
    )
    if checked.needs_direction and alternative != "two-sided":
        raise InputError(f"A one-sided test is {why_direction_is_needed(checked)}.")
    if exact:
        return exact_test(checked, alternative)
    measure = "mh_corrected" if correction else "mh"
    label = "Mantel-Haenszel test, corrected" if correction else "Cochran-Mantel-Haenszel test"
    if reason := why_no_information(checked):
        return undefined_test(measure, label, reason, checked)
    deviations = first_cell_deviations(TableStack.of(checked))
    statistic = deviations.chi_square(correction).item()
    z = math.copysign(math.sqrt(statistic), deviations.total[0]) + 0.0  # Never -0.
    if alternative == "two-sided":
        pvalue = float(chi_square_pvalue(statistic, 1))
    else:
        pvalue = normal_pvalue(z, alternative)
        label += f", odds ratio {alternative} than 1"
    return ChiSquareResult(
        table=checked,
        measure=measure,
        label=label,
        statistic=statistic,
        df=1,
        pvalue=pvalue,
        z=math.nan if checked.needs_direction else z,
        alternative=alternative,
        direction=direction(checked, "odds", "divided by"),
    )
