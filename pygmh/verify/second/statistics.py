"""An item's statistics, in exact fractions up to the last root, logarithm or p-value.

The arrays here hold Python's own integers, which neither round nor overflow. Their first axis is
the stratum.
"""

import math
from collections.abc import Sequence
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

LARGEST_EXACT_SYSTEM = 12
"""Fractions grow too long to eliminate in larger systems, which use `DIGITS` decimal digits."""
DIGITS = 150


def quadratic_form(
    vector: Sequence[Fraction], matrix: Sequence[Sequence[int]], denominator: int
) -> tuple[float, int]:
    """G' W⁻ G and the rank of W, by symmetric elimination that passes over empty pivots.

    W is `matrix / denominator`.
    """
    is_exact = len(vector) <= LARGEST_EXACT_SYSTEM
    with localcontext(prec=DIGITS):

        def number(over: int, under: int) -> Any:
            return Fraction(over, under) if is_exact else Decimal(over) / under

        G = [number(x.numerator, x.denominator) for x in vector]
        W = [
            [number(x, denominator) if column >= k else 0 for column, x in enumerate(row)]
            for k, row in enumerate(matrix)
        ]
        empty = 0 if is_exact else Decimal(10) ** -(DIGITS // 2)
        total, rank = 0, 0
        for k, row in enumerate(W):
            if row[k] <= empty:
                continue
            total, rank = total + G[k] ** 2 / row[k], rank + 1
            for i in range(k + 1, len(G)):
                factor = row[i] / row[k]
                G[i] -= factor * G[k]
                W[i][i:] = [x - factor * y for x, y in zip(W[i][i:], row[i:], strict=True)]
    return (float(total) if rank else math.nan), rank


def survival(statistic: float, df: int) -> float:
    """P(chi-square >= statistic), from the finite series for whole degrees of freedom."""
    if math.isnan(statistic):
        return math.nan
    if statistic == 0:
        return 1.0
    half = statistic / 2
    powers = (k + df % 2 / 2 for k in range(df // 2))
    series = math.fsum(math.exp(k * math.log(half) - half - math.lgamma(k + 1)) for k in powers)
    return series + df % 2 * math.erfc(math.sqrt(half))


Whole: TypeAlias = NDArray[Any]
Stratum: TypeAlias = Whole
"""Counts indexed `[group, item score]`."""
Table: TypeAlias = Whole
"""Counts indexed `[stratum, group, item score]`."""
Row: TypeAlias = dict[str, Any]

_FIGURES = """
    statistic pvalue p_uncorrected odds_ratio delta delta_se smd smd_se effect_size effect_size_se
"""


def screening_row(table: Table, totals: Stratum) -> Row:
    """The columns that classes and purification use. `totals` has everyone who answered."""
    scores, strata = _observed(table, totals)
    sizes = strata.sum(axis=2).T
    matched = sizes.sum(axis=1).tolist()
    row: Row = dict.fromkeys(_FIGURES.split(), math.nan) | {
        "categories": len(scores),
        "range": scores[-1] - scores[0] if len(scores) else 0,
        "n_reference": int(totals[0].sum()),
        "n_focal": int(totals[1].sum()),
        "n_matched": sum(matched),
        "matched_reference": matched[0],
        "matched_focal": matched[1],
        "df": 0,
    }
    if len(scores) < 2 or not len(strata):
        return row
    return row | _odds_ratio(strata) | _mean_scores(strata, sizes, scores, totals)


def generalized(table: Table, totals: Stratum, kind: str) -> tuple[float, int, float]:
    """Q, df and p for `general`, or for row means with the item's `scores` or `logrank` scores."""
    scores, strata = _observed(table, totals)
    if len(scores) < 2 or not len(strata):
        return math.nan, 0, math.nan
    if strata.shape[1:] == (2, 2):  # All three are then one test, which needs no matrices.
        return _fourfold(strata)
    if (len(totals) - 1) * (len(scores) - 1 if kind == "general" else 1) > LARGEST_EXACT_SYSTEM:
        return _in_floating_point(
            strata.astype(float), None if kind == "general" else scores.astype(float)
        )
    by_group, by_score = strata.sum(axis=2), strata.sum(axis=1)
    N = by_group.sum(axis=1)
    # The functions of a person's score are `columns / scale`, and those of the group `rows`.
    rows, columns, scale = _all_but_last(len(totals)), _all_but_last(len(scores)), 1
    if kind == "scores":
        columns = scores.reshape(1, 1, -1)
    if kind == "logrank":
        columns, scale = _logrank(by_score)
    excess = N[:, None, None] * strata - by_group[:, :, None] * by_score[:, None, :]
    deviations = (columns @ excess[:, :-1].mT).reshape(len(N), -1)
    G = [total(terms, N * scale) for terms in deviations.T]

    common, weights = _over_one_denominator(N * N * (N - 1) * scale * scale)
    left, right = _scatter(columns, by_score), _scatter(rows, by_group)
    sums = np.tensordot(left, right * weights[:, None, None], axes=(0, 0))
    W = sums.transpose(0, 2, 1, 3).reshape(len(G), len(G))
    statistic, df = quadratic_form(G, W.tolist(), common)
    return statistic, df, survival(statistic, df)


def _in_floating_point(strata: Whole, scores: Whole | None) -> tuple[float, int, float]:
    """The same test where fractions would grow too long: with many groups, or many scores."""
    # Leaving out the commonest level of each side keeps W far from singular.
    rows, columns = (
        np.delete(np.eye(len(margin)), margin.argmax(), axis=0)
        for margin in (strata.sum(axis=(0, 2)), strata.sum(axis=(0, 1)))
    )
    columns = columns if scores is None else scores[np.newaxis]
    by_group, by_score, N = strata.sum(axis=2), strata.sum(axis=1), strata.sum(axis=(1, 2))
    excess = N[:, None, None] * strata - by_group[:, :, None] * by_score[:, None, :]
    G = (columns @ np.tensordot(1 / N, excess, 1).T @ rows.T).ravel()

    def covariance(by_score: Whole, by_group: Whole, weights: Whole) -> Whole:
        left, right = _scatter(columns[None], by_score), _scatter(rows[None], by_group)
        sums = np.tensordot(left, right * weights[:, None, None], axes=(0, 0))
        return sums.transpose(0, 2, 1, 3).reshape(len(G), len(G))

    W = covariance(by_score, by_group, 1 / (N * N * (N - 1)))
    # The rank depends only on which levels are occupied, and small whole numbers show it clearly.
    pattern = covariance(np.sign(by_score), np.sign(by_group), np.ones(len(N)))
    diagonal, kept = pattern.diagonal().copy(), list[int]()
    factor = np.zeros_like(pattern)
    for k in range(len(G)):  # Cholesky's factor, passing over the empty pivots.
        left = pattern[k:, k] - factor[k:, :k] @ factor[k, :k]
        if left[0] > 1e-9 * diagonal[k]:
            factor[k:, k] = left / math.sqrt(left[0])
            kept.append(k)
    if not kept:
        return math.nan, 0, math.nan
    statistic = float(G[kept] @ np.linalg.solve(W[np.ix_(kept, kept)], G[kept]))
    return statistic, len(kept), survival(statistic, len(kept))


def mean_score(counts: Whole) -> float:
    """The mean of the scores 0, 1, 2 ... that so many people have."""
    people = int(counts.sum())
    return int(counts @ np.arange(len(counts))) / people if people else math.nan


def total(numerators: Whole, denominators: Whole) -> Fraction:
    """The sum over the strata of their fractions."""
    common, weights = _over_one_denominator(denominators)
    return Fraction(int(numerators @ weights), common)


def _over_one_denominator(denominators: Whole) -> tuple[int, Whole]:
    return _common_denominator(tuple(denominators.tolist()))


@lru_cache(maxsize=16)  # The anchors of a pass mostly have strata of the same sizes.
def _common_denominator(denominators: tuple[int, ...]) -> tuple[int, Whole]:
    common = math.lcm(*set(denominators))
    return common, common // np.array(denominators, object)


def _observed(table: Table, totals: Stratum) -> tuple[Whole, Table]:
    """The scores that occur, and the strata with two groups or more, cut down to those scores."""
    scores = np.flatnonzero(np.any(totals, axis=0))
    strata = np.asarray(table)[:, :, scores]
    return scores.astype(object), strata[strata.any(axis=2).sum(axis=1) >= 2].astype(object)


def _fourfold(strata: Table) -> tuple[float, int, float]:
    a, b, c, d = strata.reshape(-1, 4).T
    N = a + b + c + d
    variance = total((a + b) * (c + d) * (a + c) * (b + d), N * N * (N - 1))
    if not variance:
        return math.nan, 0, math.nan
    statistic = float(total(a * d - b * c, N) ** 2 / variance)
    return statistic, 1, survival(statistic, 1)


def _all_but_last(size: int) -> Whole:
    return np.eye(size, dtype=int)[np.newaxis, :-1].astype(object)


def _scatter(functions: Whole, margins: Whole) -> Whole:
    """N² times the covariances of functions of one person's level."""
    weighted = functions * margins[:, None, :]
    sums = weighted.sum(axis=2, keepdims=True)
    N = margins.sum(axis=1)[:, None, None]
    return np.asarray(N * (weighted @ functions.mT) - sums * sums.mT)


def _logrank(margins: Whole) -> tuple[Whole, Any]:
    """Each stratum's log-rank scores, as numerators and their denominator."""
    halves = 2 * margins + (margins[:, -1:] == 0).astype(int)
    at_risk = halves[:, ::-1].cumsum(axis=1)[:, ::-1]
    scale = at_risk.prod(axis=1, keepdims=True)
    hazards = halves * (scale // at_risk)
    return (scale - hazards.cumsum(axis=1))[:, None, :], scale[:, 0]


def _odds_ratio(strata: Table) -> Row:
    psi, error = odds_ratio(strata, is_cumulative=strata.shape[2] > 2)
    if math.isnan(psi):
        return {}
    if psi in (0, math.inf):
        return {"odds_ratio": psi, "delta": -math.inf if psi else math.inf}
    return {"odds_ratio": psi, "delta": -2.35 * math.log(psi), "delta_se": 2.35 * error}


def odds_ratio(strata: Table, *, is_cumulative: bool) -> tuple[float, float]:
    """The odds ratio of a higher column, and the standard error of its logarithm.

    It is Liu and Agresti's, which with one cut is Mantel and Haenszel's but has another variance.
    """
    n_R, n_F = strata.sum(axis=2).T
    N = n_R + n_F
    # Indexed `[cut, stratum]`, from the top score down.
    a, c = strata[:, :, :0:-1].cumsum(axis=2).transpose(1, 2, 0)
    b, d = n_R - a, n_F - c
    ad, bc = a * d, b * c
    R, S = total(ad.sum(axis=0), N), total(bc.sum(axis=0), N)
    if R == 0 or S == 0:
        return math.inf if R else 0.0 if S else math.nan, math.nan
    psi = R / S
    # Each published variance, multiplied out into its coefficients of 1, psi and psi².
    if not is_cumulative:  # Robins, Breslow and Greenland.
        terms = (a + d) * ad, (a + d) * bc + (b + c) * ad, (b + c) * bc
        divisor = 2 * R * R
    else:
        # A cut is paired once with itself, and twice with each cut above it.
        a_j, c_j = 2 * a.cumsum(axis=0) - a, 2 * c.cumsum(axis=0) - c
        terms = a_j * ad, b * d * (a_j + c_j), c_j * bc
        divisor = R * R
    common, weights = _over_one_denominator(N * N)
    constant, linear, square = (term.sum(axis=0) @ weights for term in terms)
    return float(psi), math.sqrt((constant + psi * (linear + psi * square)) / (common * divisor))


def _mean_scores(strata: Table, sizes: Whole, scores: Whole, totals: Stratum) -> Row:
    """Mantel's test and the standardized mean difference."""
    n_R, n_F = sizes
    N = n_R + n_F
    sum_R, sum_F = (strata @ scores).T
    gaps, spreads = n_R * sum_F - n_F * sum_R, _spread(strata.sum(axis=1), scores)
    smd = float(total(gaps, n_R) / n_F.sum())
    everyone = totals.sum(axis=0).astype(object)
    people = everyone.sum()
    variance = _spread(everyone, np.arange(len(everyone), dtype=object)) / (people * (people - 1))
    smd_se = math.sqrt(total(n_F * spreads, n_R * (N - 1)) / n_F.sum() ** 2)
    row = {
        "smd": smd,
        "smd_se": smd_se,
        "effect_size": smd / math.sqrt(variance),
        "effect_size_se": smd_se / math.sqrt(variance),
    }
    if null_variance := total(n_R * n_F * spreads, N * N * (N - 1)):
        correction = Fraction(scores[1] - scores[0], 2) if len(scores) == 2 else 0
        excess = abs(total(gaps, N))
        statistic = float(max(excess - correction, Fraction(0)) ** 2 / null_variance)
        row |= {"statistic": statistic, "df": 1, "pvalue": survival(statistic, 1)}
        row["p_uncorrected"] = survival(float(excess**2 / null_variance), 1)
    return row


def _spread(margins: Whole, scores: Whole) -> Any:
    """N² times the variance of the scores."""
    return margins.sum(axis=-1) * (margins @ (scores * scores)) - (margins @ scores) ** 2
