"""The tests and effect sizes of each item, from its table."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pygmh._base import limits
from pygmh._base.arrays import Flags, Floats, ratio
from pygmh.dif.tabulate.item_tables import ItemTotals
from pygmh.tables.kernels import effects
from pygmh.tables.kernels.batched import Tests, gmh_tests
from pygmh.tables.kernels.quadratic import chi_square_pvalue
from pygmh.tables.kernels.stack import TableStack

Columns: TypeAlias = dict[str, NDArray[Any]]
"""Named arrays with one entry for each table."""

DELTA_PER_LOGIT = 2.35
"""The ETS delta scale."""


def item_statistics(
    stack: TableStack, totals: ItemTotals, has_rare_scores: Flags | None = None
) -> Columns:
    """What the classes and the purification rest on, for two groups."""
    statistic, uncorrected, odds_ratio, log_se, smd, smd_se = np.full((6, len(stack.sizes)), np.nan)
    for tables, observed in totals.kinds:
        alike, scores = stack.select(tables, observed), np.flatnonzero(observed).astype(np.float64)
        if len(scores) == 2:
            right_first = TableStack(alike.counts[:, ::-1], alike.sizes)
            deviations = effects.first_cell_deviations(right_first)
            statistic[tables] = deviations.chi_square(True)
            uncorrected[tables] = deviations.chi_square(False)
            odds_ratio[tables], log_se[tables] = effects.odds_ratios(right_first)
        else:
            statistic[tables] = gmh_tests(alike, column_scores=scores).statistic
            odds_ratio[tables], log_se[tables] = effects.cumulative_odds_ratios(alike)
        smd[tables], smd_se[tables] = effects.standardized_mean_differences(alike, scores)
    with np.errstate(divide="ignore"):
        delta = 0.0 - DELTA_PER_LOGIT * np.log(odds_ratio)
    matched = stack.total(stack.counts).sum(axis=1).astype(np.intp)
    is_polytomous = totals.categories > 2
    return {
        "categories": totals.categories.copy(),
        "is_polytomous": is_polytomous
        if has_rare_scores is None
        else is_polytomous & ~has_rare_scores,
        "n_matched": matched.sum(axis=0),
        "fewest_matched": matched.min(axis=0),
        "matched_reference": matched[0],
        "matched_focal": matched[1],
        "statistic": statistic,
        "uncorrected": uncorrected,
        "df": (~np.isnan(statistic)).astype(np.intp),
        "pvalue": chi_square_pvalue(statistic, 1),
        "odds_ratio": odds_ratio,
        "delta": delta,
        "delta_se": DELTA_PER_LOGIT * log_se,
        "smd": smd,
        "smd_se": smd_se,
        "effect_size": ratio(smd, totals.standard_deviation),
        "effect_size_se": ratio(smd_se, totals.standard_deviation),
    }


def generalized_tests(stack: TableStack, totals: ItemTotals, scores: str | None) -> Tests:
    """Q general (None), or Q row_means with the item's own scores ("values") or named ones."""
    statistic, pvalue = np.full((2, len(stack.sizes)), np.nan)
    df = np.zeros(len(stack.sizes), np.intp)
    for tables, observed in totals.kinds:
        alike = stack.select(tables, observed)
        if alike.counts.shape[:2] == (2, 2):  # Every choice of scores gives the same test.
            statistic[tables] = effects.first_cell_deviations(alike).chi_square(False)
            df[tables] = ~np.isnan(statistic[tables])
            pvalue[tables] = chi_square_pvalue(statistic[tables], 1)
        elif scores or len(stack.counts) * observed.sum() <= limits.CELLS_IN_A_STRATUM:
            values = np.flatnonzero(observed).astype(np.float64) if scores == "values" else scores
            statistic[tables], df[tables], pvalue[tables] = gmh_tests(alike, column_scores=values)
    return Tests(statistic, df, pvalue)


def benjamini_hochberg(pvalues: Floats) -> Floats:
    """Adjusted over the tests that are defined. (Importing `scipy.stats` takes half a second.)"""
    order = np.argsort(pvalues)[: np.count_nonzero(~np.isnan(pvalues))]
    scaled = pvalues[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted = np.full_like(pvalues, np.nan)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted
