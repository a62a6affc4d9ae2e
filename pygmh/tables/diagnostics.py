"""Checks on the assumptions behind a stratified 2 x 2 analysis."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pygmh._base import limits
from pygmh._base.errors import InputError
from pygmh.tables.build.any_form import TableLike, as_two_by_two, require_whole_counts
from pygmh.tables.kernels import effects, homogeneity
from pygmh.tables.kernels.homogeneity import zelen
from pygmh.tables.kernels.quadratic import chi_square_pvalue
from pygmh.tables.kernels.stack import TableStack
from pygmh.tables.labelled import LabelledTable
from pygmh.tables.results import ChiSquareResult, undefined_test, why_no_information

_TOO_THIN = (
    "the strata are too thin for chi-square, which would reject equal odds ratios too often, so "
    "the p-value is withheld; merge the smallest strata, or if the table is small use "
    "Zelen's exact test (`zelen`)"
)
_ZELEN = "zelen", "Zelen's exact test of equal odds ratios"


class TooManyStepsError(InputError):
    """Zelen's test would have to list too many sets of tables."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BreslowDayResult(ChiSquareResult):
    nominal_pvalue: float
    """The chi-square p-value that other programs print, even where `pvalue` is withheld."""

    def tidy_row(self, confidence_level: float = 0.95) -> dict[str, Any]:
        return super().tidy_row() | {"nominal_pvalue": self.nominal_pvalue}


def breslow_day_test(table: TableLike, *, tarone: bool = False) -> BreslowDayResult:
    """Test that the odds ratio is the same in every stratum that has no empty margin.

    Args:
        table: An array `[2, 2, stratum]`, a list of 2 x 2 tables or a labelled table.
        tarone: Subtract Tarone's term, which makes the statistic asymptotically chi-square.

    Returns:
        The `statistic`, `df` and `pvalue`. Where the strata are too thin, the p-value is NaN
        and `reason` says so. `nominal_pvalue` is never withheld: it is the number that SAS prints.

    Notes:
        A stratum of N people adds about 1 / (N - 1) too much to the statistic. The p-value is
        withheld where these add up to more than 0.2 √(2 df), as matched pairs always do.

    Examples:
        >>> import pygmh
        >>> result = pygmh.breslow_day_test([[[16, 11], [5, 20]], [[12, 16], [7, 19]]])
        >>> round(result.statistic, 4), round(result.pvalue, 4)
        (1.4929, 0.2218)
    """
    checked = as_two_by_two(table, "breslow_day_test")
    name = "Breslow-Day-Tarone" if tarone else "Breslow-Day"
    measure, label = name.lower().replace("-", "_"), f"{name} test of equal odds ratios"
    statistic, df, reason = math.nan, 0, _why_not_comparable(checked)
    if not reason:
        stack = TableStack.whole(checked.counts[:, :, checked.informative_strata])
        statistic, df = homogeneity.breslow_day(stack, tarone).item(), int(stack.sizes[0]) - 1
        if homogeneity.inflation(stack).item() > homogeneity.LARGEST_INFLATION:
            reason = _TOO_THIN
    nominal = float(chi_square_pvalue(statistic, df))
    return BreslowDayResult(
        table=checked,
        measure=measure,
        label=label,
        statistic=statistic,
        df=df,
        pvalue=math.nan if reason else nominal,
        nominal_pvalue=nominal,
        reason=reason,
    )


def zelen_test(table: TableLike) -> ChiSquareResult:
    """Zelen's exact test that the odds ratio is the same in every stratum.

    It conditions on all margins and on the sum of the first cells, so it holds in thin strata.

    Args:
        table: An array `[2, 2, stratum]`, a list of 2 x 2 tables or a labelled table.

    Returns:
        As `statistic`, the conditional probability of the observed tables. As `pvalue`, that of
        all sets of tables that are no likelier. `df` is 0.

    Notes:
        A table that needs more than 10,000,000 steps is refused. With equal odds ratios, that is
        about 15 strata of 60 people, 10 of 200, or 5,000 matched pairs. Unequal ones need more.

    Examples:
        >>> import pygmh
        >>> strata = [[[8, 1], [11, 1]], [[14, 2], [18, 0]], [[25, 3], [42, 2]], [[39, 3], [22, 6]]]
        >>> round(pygmh.zelen_test(strata).pvalue, 4)
        0.0689
    """
    checked = as_two_by_two(table, "zelen_test")
    require_whole_counts(checked, "Zelen's test")
    result = undefined_test(*_ZELEN, _why_too_few_strata(checked), checked)
    if result.reason:
        return result

    def check_steps(steps: float) -> None:
        if steps > limits.ZELEN_STEPS:
            raise TooManyStepsError(
                f"Zelen's test needs too many steps, past the limit of {limits.ZELEN_STEPS:,}. "
                f"{_instead_of_zelen(checked)}"
            )

    probability, pvalue = zelen(checked.counts[:, :, checked.informative_strata], check_steps)
    return replace(result, statistic=probability, pvalue=pvalue)


def zelen_or_reason(table: LabelledTable) -> ChiSquareResult:
    """For a summary, whose other rows stand even if this test is out of reach."""
    try:
        return zelen_test(table)
    except TooManyStepsError as error:
        return undefined_test(*_ZELEN, str(error), table)


def mantel_fleiss(table: TableLike) -> float:
    """How far the expected sum of first cells lies from the nearer end of its range.

    Args:
        table: An array `[2, 2, stratum]`, a list of 2 x 2 tables or a labelled table.

    Returns:
        Mantel and Fleiss's criterion. The chi-square approximation is trusted from 5 upwards.

    Examples:
        >>> import pygmh
        >>> round(pygmh.mantel_fleiss([[[16, 11], [5, 20]], [[12, 16], [7, 19]]]), 4)
        19.2443
    """
    (a, b), (c, d) = TableStack.of(as_two_by_two(table, "mantel_fleiss")).counts
    deviation = ((a * d - b * c) / (a + b + c + d)).sum()
    return float(min(np.minimum(a, d).sum() - deviation, np.minimum(b, c).sum() + deviation))


def _instead_of_zelen(table: LabelledTable) -> str:
    reason = breslow_day_test(table).reason
    if not reason:
        return "With strata this large, use the Breslow-Day test."
    if reason == _TOO_THIN:
        return (
            "Some strata are also too thin for chi-square, so neither test applies. Merge the "
            "smallest strata until the Breslow-Day test has a p-value."
        )
    return f"The Breslow-Day test is undefined too: {reason}."


def _why_too_few_strata(table: LabelledTable) -> str:
    if table.informative_strata.sum() >= 2:
        return ""
    return why_no_information(table) or "it needs two strata that have no empty margin"


def _why_not_comparable(table: LabelledTable) -> str:
    if reason := _why_too_few_strata(table):
        return reason
    psi = effects.odds_ratio(TableStack.of(table)).value.item()
    return "the common odds ratio is 0 or infinite" if psi in (0, math.inf) else ""
