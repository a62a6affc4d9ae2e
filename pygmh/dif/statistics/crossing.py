"""Crossing DIF: an item is harder for a group at one end of the scale, and easier at the other.

The test is Mantel's with one more factor, A_h = (u_h - ū) C_h ⊗ R_h, where u_h is the stratum's
place in its block. Its size is the effect in the lower and in the upper half of the strata.
"""

from functools import partial

import numpy as np

from pygmh._base import limits
from pygmh._base.arrays import Floats, ratio
from pygmh.dif.statistics.base import (
    DELTA_PER_LOGIT,
    Alike,
    Column,
    Columns,
    FinalTables,
    ItemStatistic,
    Weights,
)
from pygmh.dif.statistics.screening import mantel_terms
from pygmh.survey.replication import contrasts
from pygmh.tables.kernels import effects
from pygmh.tables.kernels.quadratic import chi_square_pvalue
from pygmh.tables.kernels.stack import TableStack

COLUMNS = (
    Column("q_crossing", "number", "the test, on 1 df, that the DIF changes along the scale"),
    Column("p_crossing", "pvalue", "its p-value"),
    Column("delta_low", "number", "`delta` among the lower half of the matched people"),
    Column("delta_high", "number", "the same among the upper half"),
    Column(
        "effect_low", "number", "`effect_size` among the lower half", decimals=3, is_over_sd=True
    ),
    Column("effect_high", "number", "the same among the upper half", decimals=3, is_over_sd=True),
)

# A stratum exactly at the mean place is in the upper half, however the mean was rounded.
_ROUNDING = 1e-12


def compute(final: FinalTables) -> Columns:
    found = final.blank(COLUMNS)
    for alike in final.alike():
        stack, N = alike.tables.stack(), alike.tables.counts.sum(axis=(0, 1), dtype=float)
        g, v = mantel_terms(stack, alike.scores, N - 1)
        u = _centred_places(alike, stack, v)
        q = ratio(stack.total(u * g) ** 2, stack.total(u * u * v))
        deviation = final.step * final.totals.standard_deviation[alike.items]
        for name, values in _columns(alike, stack, u, v, q, chi_square_pvalue(q, 1), deviation):
            found[name][alike.items] = values
    return found


def weighted(final: FinalTables, weights: Weights) -> Columns:
    """The places come from the full sample's weights, and stay the same in every replicate."""
    found, design = final.blank(COLUMNS), weights.design
    for alike in weights.alike():
        assert alike.weights is not None
        stack = TableStack(alike.weights.cells(design.weights), alike.tables.sizes)
        _, v = mantel_terms(stack, alike.scores, stack.counts.sum(axis=(0, 1)))
        u = _centred_places(alike, stack, v)
        spaced = (alike.scores - alike.scores[0]) / np.ptp(alike.scores)
        of_stratum = partial(contrasts, rows=np.array([[1.0, 0.0]]), columns=spaced[np.newaxis])
        sums = design.replication.replicated(alike.weights.with_factors(u), of_stratum)
        q, _, p = sums.test(lambda G: G, stack.total(stack.counts.sum(axis=(0, 1))), design.df)
        deviation = final.step * weights.standard_deviation[alike.items]
        for name, values in _columns(alike, stack, u, v, q, p, deviation):
            found[name][alike.items] = values
    return found


def _centred_places(alike: Alike, stack: TableStack, v: Floats) -> Floats:
    """u_h - ū. A place is the share of the block's people who are lower, plus half its own."""
    N, block = stack.counts.sum(axis=(0, 1)), alike.tables.block_of_stratum
    below = np.cumsum(N) - N
    u = (below - below[np.searchsorted(block, block)] + N / 2) / np.bincount(block, N)[block]
    u -= stack.spread(np.nan_to_num(ratio(stack.total(v * u), stack.total(v))))
    return np.where(abs(u) > _ROUNDING, u, 0)


def _columns(
    alike: Alike, stack: TableStack, u: Floats, v: Floats, q: Floats, p: Floats, deviation: Floats
) -> list[tuple[str, Floats]]:
    halves = np.array([u < 0, u >= 0])
    is_defined = stack.total(u * u * v) > 0
    people = stack.total(halves[:, np.newaxis] * alike.tables.counts.sum(axis=1))
    # The whole less one half would give the other, so a small half withholds both.
    is_shown = is_defined & (people.min(axis=(0, 1)) >= limits.PRIVATE_GROUP)

    def by_half(estimate: effects.Quotient) -> Floats:
        return ratio(stack.total(halves * estimate.R_h), stack.total(halves * estimate.S_h))

    with np.errstate(divide="ignore"):
        deltas = 0.0 - DELTA_PER_LOGIT * np.log(by_half(effects.cumulative_odds_ratio(stack)))
    sizes = by_half(effects.standardized_mean_difference(stack, alike.scores)) / deviation
    values = [*np.where(is_defined, [q, p], np.nan), *np.where(is_shown, [*deltas, *sizes], np.nan)]
    return [(column.name, each) for column, each in zip(COLUMNS, values, strict=True)]


STATISTIC = ItemStatistic("crossing", COLUMNS, compute, weighted)
