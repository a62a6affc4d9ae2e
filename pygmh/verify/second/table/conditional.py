"""Tests of 2 x 2 strata that condition on their margins. No stratum may have an empty margin."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import accumulate, product
from typing import Any

import numpy as np

from pygmh.verify.second.statistics import survival
from pygmh.verify.second.table.effects import last_true
from pygmh.verify.second.table.stored import Four, Row

NO_TEST = {"statistic": math.nan, "df": 0, "pvalue": math.nan}


def mantel_haenszel(strata: Sequence[Four], correction: Fraction, is_as_in_r: bool = False) -> Row:
    if not strata:
        return NO_TEST
    deviation = variance = Fraction(0)
    for a, b, c, d in strata:
        N = a + b + c + d
        deviation += a - (a + b) * (a + c) / N
        variance += (a + b) * (c + d) * (a + c) * (b + d) / (N**2 * (N - 1))
    if is_as_in_r and abs(deviation) < correction:
        correction = Fraction(0)
    statistic = float(max(abs(deviation) - correction, Fraction(0)) ** 2 / variance)
    z = math.copysign(math.sqrt(statistic), deviation)
    return {"statistic": statistic, "df": 1, "pvalue": survival(statistic, 1), "z": z}


def mantel_fleiss(strata: Sequence[Four]) -> float:
    expected = sum((a + b) * (a + c) / (a + b + c + d) for a, b, c, d in strata)
    lowest = sum(max(a - d, Fraction(0)) for a, _, _, d in strata)
    highest = sum(min(a + b, a + c) for a, b, c, _ in strata)
    return float(min(expected - lowest, highest - expected))


def breslow_day(strata: Sequence[Four], tarone: bool, is_nominal: bool) -> Row:
    R = sum(a * d / (a + b + c + d) for a, b, c, d in strata)
    S = sum(b * c / (a + b + c + d) for a, b, c, d in strata)
    if len(strata) < 2 or not R or not S:
        return NO_TEST
    with localcontext(prec=80):
        psi, excesses, variances = _decimal(Fraction(R / S)), [], []
        for a, b, c, d in (map(_decimal, stratum) for stratum in strata):
            slope, constant = a + d + psi * (b + c), a * d - psi * b * c
            e = 2 * constant / (slope + (slope**2 - 4 * (1 - psi) * constant).sqrt())
            excesses.append(e)
            variances.append(1 / (1 / (a - e) + 1 / (b + e) + 1 / (c + e) + 1 / (d - e)))
        total = sum(e**2 / variance for e, variance in zip(excesses, variances, strict=True))
        if tarone:
            total -= Decimal(sum(excesses)) ** 2 / sum(variances)
    statistic, df = max(float(total), 0), len(strata) - 1
    is_thin = sum(1 / (sum(stratum) - 1) for stratum in strata) > 0.2 * math.sqrt(2 * df)
    nominal = survival(statistic, df)
    pvalue = math.nan if is_thin and not is_nominal else nominal
    return {"statistic": statistic, "df": df, "pvalue": pvalue, "nominal_pvalue": nominal}


def exact(strata: Sequence[Four], first_cells: Fraction, level: float) -> Row:
    """The two-sided test, the conditional odds ratio and its interval."""
    if not strata:
        return dict.fromkeys(("statistic", "pvalue", "estimate", "low", "high"), math.nan)
    outcomes = [_log_chances(*map(float, stratum)) for stratum in strata]

    def mean_shift(log_odds: float) -> float:
        return sum(shifts @ _chances(logs + log_odds * shifts) for shifts, logs in outcomes)

    def distribution(log_odds: float) -> tuple[Any, Any]:
        first, chances = 0, np.ones(1)
        for shifts, logs in outcomes:
            own = _chances(logs + log_odds * shifts)
            first, chances = first + shifts[own > 0][0], np.convolve(chances, own[own > 0])
            first, chances = first + np.flatnonzero(chances)[0], np.trim_zeros(chances)
        return first + np.arange(len(chances)), chances

    def root(is_below: Callable[[float], Any]) -> float:
        return float(last_true(is_below, -60.0, 60.0, 62))

    shifts, null = distribution(0)
    pvalue = min(null[null <= null[shifts == 0].sum() * (1 + 1e-7)].sum(), 1)
    is_lowest, is_highest = (all(each[end] == 0 for each, _ in outcomes) for end in (0, -1))
    centre = root(lambda x: mean_shift(x) < (0.5 if is_lowest else -0.5 if is_highest else 0))
    shifts, near = distribution(centre)

    def tail(log_odds: float, side: int) -> float:
        tilted = _chances(np.log(np.maximum(near, 1e-320)) + (log_odds - centre) * shifts)
        return float(tilted[side * shifts >= 0].sum())

    alpha = (1 - level) / 2
    return {
        "statistic": float(first_cells),
        "pvalue": float(pvalue),
        "estimate": 0.0 if is_lowest else math.inf if is_highest else math.exp(centre),
        "low": 0.0 if is_lowest else math.exp(root(lambda x: tail(x, 1) < alpha)),
        "high": math.inf if is_highest else math.exp(root(lambda x: tail(x, -1) > alpha)),
    }


def zelen(strata: Sequence[Four]) -> Row:
    """In whole numbers: a set of tables weighs the product of its binomial coefficients."""
    if len(strata) < 2:
        return NO_TEST
    cells = sorted(([int(x) for x in stratum] for stratum in strata), key=sum)
    observed = math.prod(math.comb(a + b, a) * math.comb(c + d, c) for a, b, c, d in cells)
    bound = observed + observed // 10**7
    R, S = (sum(x[k] * x[3 - k] / sum(x) for x in cells) + 0.5 for k in (0, 1))
    ways = [
        {
            step: math.comb(a + b, a + step) * math.comb(c + d, c - step)
            for step in range(-min(a, d), min(b, c) + 1)
        }
        for a, b, c, d in cells
    ]
    left, right = (_half(ways, first, math.log(R / S), math.log(observed)) for first in (0, 1))
    no_likelier = everything = 0
    for shift, sets in left.items():
        partners = sorted(right[-shift])
        running = [0, *accumulate(right[-shift][weight] for weight in partners)]
        for weight, mass in sets.items():
            matched = bisect_right(partners, bound // weight) if weight else len(partners)
            no_likelier += mass * running[matched]
            everything += mass * running[-1]
    return {"statistic": observed / everything, "df": 0, "pvalue": no_likelier / everything}


def _half(
    ways: Sequence[dict[int, int]], first: int, tilt: float, log_observed: float
) -> dict[int, Counter[int]]:
    """For every other stratum: each shift's weights of sets, with the total of each weight.

    Sets that must end less likely than the observed one are all filed under the weight 0. The
    shifts sum to 0, so any `tilt` gives a true bound on that.
    """
    best = [max(math.log(count) + tilt * step for step, count in each.items()) for each in ways]
    least = log_observed - sum(best) - 1e-6
    found: dict[int, Counter[int]] = {0: Counter({1: 1})}
    for h in range(first, len(ways), 2):
        before, found, least = found, defaultdict(Counter), least + best[h]
        for (step, count), (shift, sets) in product(ways[h].items(), before.items()):
            needed = least - tilt * (shift + step) - math.log(count)
            for weight, mass in sets.items():
                has_hope = weight and math.log(weight) >= needed
                found[shift + step][weight * count if has_hope else 0] += mass * count
    return found


def _log_chances(a: float, b: float, c: float, d: float) -> tuple[Any, Any]:
    """The shifts of a that the margins allow, and their log chances less the observed one's."""
    shifts = np.arange(-int(min(a, d)), int(min(b, c)) + 1)
    k = shifts[1:].astype(np.longdouble)
    logs = np.append(0, np.cumsum(np.log((b - k + 1) * (c - k + 1) / ((a + k) * (d + k)))))
    return shifts, (logs - logs[shifts == 0]).astype(float)


def _chances(logs: Any) -> Any:
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def _decimal(value: Fraction) -> Decimal:
    return Decimal(value.numerator) / value.denominator
