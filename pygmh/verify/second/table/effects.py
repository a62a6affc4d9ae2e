"""A table's estimates and intervals, in exact fractions."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from statistics import NormalDist
from typing import Any

import numpy as np

from pygmh.verify.second import statistics
from pygmh.verify.second.table.generalized import midranks
from pygmh.verify.second.table.stored import Four, Stratum, margin
from pygmh.verify.weighted.statistics import continued_fraction

Effect = tuple[float, float]
"""An estimate and its standard error, which for a ratio is that of its logarithm."""

UNDEFINED = (math.nan, math.nan)


def odds_ratio(strata: Sequence[Four]) -> Effect:
    return _odds_ratio([[[b, a], [d, c]] for a, b, c, d in strata], is_cumulative=False)


def liu_agresti(strata: Sequence[Stratum], columns: int) -> Effect:
    counts = [[[x.get((i, j), 0) for j in range(columns)] for i in (0, 1)] for x in strata]
    return _odds_ratio(counts, is_cumulative=True)


def _odds_ratio(counts: list[Any], is_cumulative: bool) -> Effect:
    """Fractional counts are scaled up to whole ones, which divides the variance by the scale."""
    if not counts:
        return UNDEFINED
    cells = np.array(counts, object)
    scale = math.lcm(*(count.denominator for count in cells.flat))
    whole = np.frompyfunc(int, 1, 1)(cells * scale)
    estimate, error = statistics.odds_ratio(whole, is_cumulative=is_cumulative)
    return estimate, error * math.sqrt(scale)


def risk_ratio(strata: Sequence[Four]) -> Effect:
    R = S = terms = Fraction(0)
    for a, b, c, d in strata:
        N = a + b + c + d
        R, S = R + a * (c + d) / N, S + c * (a + b) / N
        terms += ((a + b) * (c + d) * (a + c) - a * c * N) / N**2
    return (float(R / S), math.sqrt(terms / (R * S))) if R and S else _without_logarithm(R, S)


def sato(strata: Sequence[Four]) -> tuple[Fraction, Fraction, Fraction]:
    """The risk difference, and p and q such that Sato's variance at δ is δ p + q."""
    total = weight = P = Q = Fraction(0)
    for a, b, c, d in strata:
        n1, n2, N = a + b, c + d, a + b + c + d
        total, weight = total + (a * n2 - c * n1) / N, weight + n1 * n2 / N
        P += (n1**2 * c - n2**2 * a + n1 * n2 * (n2 - n1) / 2) / N**2
        Q += (a * (n2 - c) + c * (n1 - a)) / (2 * N)
    return total / weight, P / weight**2, Q / weight**2


def risk_difference(strata: Sequence[Four]) -> Effect:
    if not strata:
        return UNDEFINED
    difference, p, q = sato(strata)
    return float(difference), math.sqrt(max(float(difference * p + q), 0))


def logit(
    strata: Sequence[Four], ratio: Callable[[Sequence[Four]], Effect], correction: float
) -> Effect:
    weights = logs = 0.0
    for a, b, c, d in strata:
        estimate, error = ratio([(a, b, c, d)])
        if math.isnan(error):
            more = Fraction(correction)
            estimate, error = ratio([(a + more, b + more, c + more, d + more)])
        if math.isnan(error):
            return UNDEFINED
        weights, logs = weights + error**-2, logs + math.log(estimate) / error**2
    return (math.exp(logs / weights), weights**-0.5) if strata else UNDEFINED


def mann_whitney(strata: Sequence[Stratum]) -> Effect:
    """A placement is a person's midrank among everyone, less that in their own row."""
    if not strata:
        return UNDEFINED
    weights, chances, variances = [], [], []
    for stratum in strata:
        sizes, overall = margin(stratum, 0), midranks(margin(stratum, 1))
        means, spread = [], Fraction(0)
        for row in (0, 1):
            own = margin({cell: n for cell, n in stratum.items() if cell[0] == row}, 1)
            shares = {j: (overall[j] - rank) / sizes[1 - row] for j, rank in midranks(own).items()}
            means.append(sum(own[j] * shares[j] for j in own) / sizes[row])
            if sizes[row] > 1:
                squares = sum(own[j] * (shares[j] - means[row]) ** 2 for j in own)
                spread += squares / (sizes[row] * (sizes[row] - 1))
        weights.append(sizes[0] * sizes[1] / (sizes[0] + sizes[1] + 1))
        chances.append(means[0])
        variances.append(spread if min(sizes.values()) > 1 else None)
    chance = sum(w * x for w, x in zip(weights, chances, strict=True)) / sum(weights)
    total = sum(
        w**2 * ((x - chance) ** 2 if variance is None else variance)
        for w, x, variance in zip(weights, chances, variances, strict=True)
    )
    return float(chance), math.sqrt(total) / float(sum(weights))


def _without_logarithm(numerator: Fraction | int, denominator: Fraction | int) -> Effect:
    return math.inf if numerator else 0.0 if denominator else math.nan, math.nan


Limits = tuple[float, float]


def normal_quantile(level: float) -> float:
    return -NormalDist().inv_cdf((1 - level) / 2)


def last_true(holds: Callable[[Any], Any], start: Any, end: Any, halvings: int = 55) -> Any:
    """Where a condition that holds at `start` ceases to, on the way to `end`."""
    for _ in range(halvings):
        middle = (start + end) / 2
        is_true = holds(middle)
        start, end = np.where(is_true, middle, start), np.where(is_true, end, middle)
    return start


def binomial_error(strata: Sequence[Four]) -> float:
    weights = [(a + b) * (c + d) / (a + b + c + d) for a, b, c, d in strata]
    variances = [a * b / (a + b) ** 3 + c * d / (c + d) ** 3 for a, b, c, d in strata]
    total = sum(w**2 * variance for w, variance in zip(weights, variances, strict=True))
    return math.sqrt(total / sum(weights) ** 2)


def score_z(strata: Sequence[Four], delta: Any) -> Any:
    """Miettinen and Nurminen's statistic at each of an array of differences."""
    a, b, c, d = np.array(strata, float).T
    w = (a + b) * (c + d) / (a + b + c + d)
    variance = _variances(a, b, c, d, delta[:, np.newaxis]) @ (w / w.sum()) ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        return (float(sato(strata)[0]) - delta) / np.sqrt(variance)


def miettinen_nurminen(strata: Sequence[Four], z: float) -> Limits:
    start = np.full(2, float(sato(strata)[0]))
    low, high = last_true(lambda x: ~(abs(score_z(strata, x)) > z), start, np.array([-1.0, 1.0]))
    return float(low), float(high)


def ratio_miettinen_nurminen(strata: Sequence[Four], z: float) -> Limits:
    """The risk ratios θ that the score test accepts, searched for on the log scale."""
    estimate = risk_ratio(strata)[0]
    if math.isnan(estimate):
        return UNDEFINED
    a, b, c, d = np.array(strata, float).T
    n1, n2, N = a + b, c + d, a + b + c + d

    def is_accepted(logs: Any) -> Any:
        theta = np.exp(logs)[:, np.newaxis]
        # The likeliest p2 is the smaller root of N θ p² - B p + (a + c).
        B = (n1 + c) * theta + n2 + a
        p2 = 2 * (a + c) / (B + np.hypot(B - 2 * (n2 + a), 2 * np.sqrt(theta * b * d)))
        p1 = theta * p2
        variances = (p1 * (1 - p1) / n1 + theta**2 * p2 * (1 - p2) / n2) * N / (N - 1)
        w = n1 * n2 / N
        return ((a / n1 - theta * c / n2) @ w) ** 2 <= z**2 * (variances @ w**2)

    start = np.full(2, math.log(min(max(estimate, 1e-25), 1e25)))
    low, high = np.exp(last_true(is_accepted, start, np.array([-60.0, 60.0])))
    return float(low) if estimate else 0.0, float(high) if estimate < math.inf else math.inf


def stratum_weight(measure: str, a: Any, b: Any, c: Any, d: Any) -> float:
    """What a stratum's own estimate is multiplied by, in the Mantel-Haenszel mean."""
    first, second = {"odds_ratio": (b, c), "risk_ratio": (a + b, c)}.get(measure, (a + b, c + d))
    return float(first * second / (a + b + c + d))


def adjusted_rate(strata: Sequence[Four], row: int) -> Effect:
    weights = [(a + b) * (c + d) / (a + b + c + d) for a, b, c, d in strata]
    arms = [
        (w / sum(weights), *four[2 * row : 2 * row + 2])
        for w, four in zip(weights, strata, strict=True)
    ]
    variance = sum(w**2 * x * y / (x + y) ** 3 for w, x, y in arms)
    return float(sum(w * x / (x + y) for w, x, y in arms)), math.sqrt(variance)


def rate_limits(events: float, others: float, method: str, level: float) -> Limits:
    n, z = events + others, normal_quantile(level)

    def lower(x: float, y: float) -> float:
        if not x:
            return 0.0
        if method == "wald":
            return max(x / n - z * math.sqrt(x * y / n**3), 0.0)
        if method == "wilson":
            return 2 * x**2 / (n * (2 * x + z**2 + z * math.sqrt(z**2 + 4 * x * y / n)))
        # Clopper and Pearson: the rate at which x or more events have the tail's chance.
        tail = (1 - level) / 2
        return float(last_true(lambda p: _beta_distribution(float(p), x, y + 1) < tail, 0, x / n))

    low, high = lower(events, others), 1 - lower(others, events)
    return (low, high) if low < high else UNDEFINED


def _beta_distribution(x: float, a: float, b: float) -> float:
    """The regularized incomplete beta function, for an x up to about the mean."""
    if x >= 1:
        return 1.0
    log_front = a * math.log(x) + b * math.log1p(-x) - math.log(a)
    log_front += math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    return math.exp(log_front) * continued_fraction(a, b, x)


def summary_score(strata: Sequence[Four]) -> Effect:
    a, b, c, d = np.array(strata, float).T
    own, z = np.tile(a / (a + b) - c / (c + d), (2, 1)), normal_quantile(0.95)
    low, high = last_true(
        lambda x: (own - x) ** 2 <= z**2 * _variances(a, b, c, d, x), own, np.array([[-1.0], [1.0]])
    )
    weights = (2 * z / (high - low)) ** 2
    return float(np.average((low + high) / 2, weights=weights)), float(weights.sum() ** -0.5)


def klingenberg(strata: Sequence[Four], z: float) -> Limits:
    d, p, q = sato(strata)
    if not p and not q:
        return math.nan, math.nan
    reach = z * math.sqrt(max(float(d * p + q), 0) + (z * p / 2) ** 2)
    return d + z**2 * p / 2 - reach, d + z**2 * p / 2 + reach


def newcombe(strata: Sequence[Four], z: float) -> Limits:
    a, b, c, d = np.array(strata, float).T
    w = (a + b) * (c + d) / (a + b + c + d)
    w, spreads = w / w.sum(), []
    for events, others in ((a, b), (c, d)):
        n = events + others
        v = events * others / n**3 if (events * others).any() else 1 / n
        k = z**2 * (w**2 @ v) / (w @ np.sqrt(v)) ** 2
        # Each lower limit as the smaller root of Wilson's quadratic, for the event and its lack.
        root = np.sqrt(k * (k + 4 * events * others / n))
        low, short = (w @ (2 * x**2 / (n * (2 * x + k + root))) for x in (events, others))
        spreads.append([w**2 @ (1 / n) * x * (1 - x) for x in (low, short)])
    (low1, high1), (low2, high2) = spreads
    difference = float(sato(strata)[0])
    return difference - z * math.sqrt(low1 + high2), difference + z * math.sqrt(high1 + low2)


def _variances(a: Any, b: Any, c: Any, d: Any, delta: Any) -> Any:
    def is_rising(p2: Any) -> Any:
        """Whether the likelihood still rises. An empty cell adds nothing to its slope."""
        p1 = p2 + delta
        up, down = (
            x / np.maximum(p, 1e-150) + y / np.maximum(q, 1e-150)
            for x, p, y, q in ((a, p1, c, p2), (b, 1 - p1, d, 1 - p2))
        )
        return up > down

    n1, n2, N = a + b, c + d, a + b + c + d
    searched = last_true(is_rising, np.maximum(-delta, 0), np.minimum(1 - delta, 1))
    p2 = np.where(delta == 0, (a + c) / N, searched)
    p1 = np.clip(p2 + delta, 0, 1)
    return (p1 * (1 - p1) / n1 + p2 * (1 - p2) / n2) * N / (N - 1)
