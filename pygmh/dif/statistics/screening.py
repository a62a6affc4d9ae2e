"""The test and the effect sizes that decide an item's class, in every pass of a purification."""

from typing import NamedTuple

import numpy as np
import scipy

from pygmh._base import limits
from pygmh._base.arrays import Flags, Floats, ratio
from pygmh.dif.settings import ClassRule, Settings
from pygmh.dif.statistics.base import DELTA_PER_LOGIT, Columns
from pygmh.dif.tabulate.item_tables import ItemTotals
from pygmh.tables.kernels import effects
from pygmh.tables.kernels.batched import Tests, gmh_tests
from pygmh.tables.kernels.quadratic import chi_square_pvalue
from pygmh.tables.kernels.stack import TableStack


def item_statistics(
    stack: TableStack, totals: ItemTotals, has_rare_scores: Flags | None = None, step: float = 1
) -> Columns:
    """What the classes and the purification rest on, for two groups. A code is `step` points."""
    statistic, uncorrected, odds_ratio, log_se, smd, smd_se = np.full((6, len(stack.sizes)), np.nan)
    for tables, observed in totals.score_sets:
        alike, scores = stack.select(tables, observed), np.flatnonzero(observed).astype(np.float64)
        if len(scores) == 2:
            right_first = TableStack(alike.counts[:, ::-1], alike.sizes)
            deviations = effects.first_cell_deviations(right_first)
            statistic[tables] = deviations.chi_square(True)
            uncorrected[tables] = deviations.chi_square(False)
            odds_ratio[tables], log_se[tables] = effects.odds_ratios(right_first)
        else:
            statistic[tables] = gmh_tests(alike, column_scores=scores).statistic
            uncorrected[tables] = statistic[tables]
            odds_ratio[tables], log_se[tables] = effects.cumulative_odds_ratios(alike)
        smd[tables], smd_se[tables] = effects.standardized_mean_differences(alike, scores)
    with np.errstate(divide="ignore"):
        delta = 0.0 - DELTA_PER_LOGIT * np.log(odds_ratio)
    matched = stack.total(stack.counts).sum(axis=1).astype(np.intp)
    is_polytomous, people = totals.categories > 2, totals.counts.sum(axis=1)
    return {
        "categories": totals.categories.copy(),
        "is_polytomous": is_polytomous
        if has_rare_scores is None
        else is_polytomous & ~has_rare_scores,
        "n_reference": people[0],
        "n_focal": people[1],
        "n_matched": matched.sum(axis=0),
        "fewest_matched": matched.min(axis=0),
        "matched_reference": matched[0],
        "matched_focal": matched[1],
        "statistic": statistic,
        "uncorrected": uncorrected,
        "df": (~np.isnan(statistic)).astype(np.intp),
        "pvalue": chi_square_pvalue(statistic, 1),
        "p_uncorrected": chi_square_pvalue(uncorrected, 1),
        "odds_ratio": odds_ratio,
        "delta": delta,
        "delta_se": DELTA_PER_LOGIT * log_se,
        "smd": step * smd,
        "smd_se": step * smd_se,
        "range": step * totals.points,
        "effect_size": ratio(smd, totals.standard_deviation),
        "effect_size_se": ratio(smd_se, totals.standard_deviation),
    }


class OnClassScale(NamedTuple):
    """Each item's effect on the measure that its class rule cuts, and what that rule asks."""

    effect: Floats
    error: Floats
    b: Floats
    c: Floats
    includes_thresholds: Flags
    is_tested: Flags
    pvalue: Floats
    """0 where the rule asks for no test."""
    quantile_of_c: Floats
    """The standard errors by which class C must lie beyond `b`, or NaN if that is not tested."""


def on_class_scale(statistics: Columns, settings: Settings) -> OnClassScale:
    is_polytomous = statistics["is_polytomous"]
    two, more = settings.class_rules
    if not is_polytomous.any():
        return _on_scale_of(two, statistics, settings.alpha)
    both = zip(*(_on_scale_of(x, statistics, settings.alpha) for x in (more, two)), strict=True)
    return OnClassScale._make(np.where(is_polytomous, *pair) for pair in both)


def _on_scale_of(rule: ClassRule, statistics: Columns, alpha: float) -> OnClassScale:
    if rule.measure == "smd_over_range":
        effect, error = (ratio(statistics[x], statistics["range"]) for x in ("smd", "smd_se"))
    else:
        effect, error = statistics[rule.measure], statistics[f"{rule.measure}_se"]
    if rule.counts_unmatched:
        share = ratio(statistics["matched_focal"], statistics["n_focal"])
        effect, error = share * effect, share * error
    pvalue = statistics["p_uncorrected" if rule.test == "uncorrected" else "pvalue"]
    sides = {"none": np.nan, "one_sided": 2 * alpha, "two_sided": alpha}[rule.c_test]
    return OnClassScale(
        effect,
        error,
        np.where(effect > 0, rule.b if rule.b_for_focal is None else rule.b_for_focal, rule.b),
        np.where(effect > 0, rule.c if rule.c_for_focal is None else rule.c_for_focal, rule.c),
        np.array(rule.at_threshold == "higher"),
        np.array(rule.test != "none"),
        pvalue * (rule.test != "none"),
        np.array(two_sided_quantile(sides)),
    )


def two_sided_quantile(alpha: float) -> float:
    """To the three decimals of the familiar 1.960 and 1.645, as the published rules have them."""
    return round(-float(scipy.special.ndtri(alpha / 2)), 3)


def mantel_terms(stack: TableStack, scores: Floats, divisor: Floats) -> tuple[Floats, Floats]:
    """Each stratum's terms of G and W in Mantel's test. `divisor` is that of its variance."""
    (n1, n2), (sum1, sum2) = stack.counts.sum(axis=1), scores @ stack.counts
    N, margin = n1 + n2, stack.counts.sum(axis=0)
    squares = (margin * (scores[:, np.newaxis] - (sum1 + sum2) / N) ** 2).sum(axis=0)
    varies = np.count_nonzero(margin, axis=0) > 1
    return (n1 * sum2 - n2 * sum1) / N, varies * n1 * n2 * squares / (N * divisor)


def generalized_tests(stack: TableStack, totals: ItemTotals, scores: str | None) -> Tests:
    """Q general (None), or Q row_means with the item's own scores ("values") or named ones."""
    statistic, pvalue = np.full((2, len(stack.sizes)), np.nan)
    df = np.zeros(len(stack.sizes), np.intp)
    for tables, observed in totals.score_sets:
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
