"""Intervals for the common risk difference. A new one takes one function under `@_interval`.

Each function gets counts `[2, 2, stratum]`, with people in both rows of every stratum, and the
normal quantile z. Its caller cuts the limits to -1 and 1, and withholds an interval of no width.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from pygmh._base.arrays import Floats, ratio
from pygmh.tables.kernels import effects
from pygmh.tables.kernels.stack import TableStack

Limits: TypeAlias = Callable[[Floats, float], tuple[float, float]]

_HALVINGS = 58
_ROUNDING = 1e-14
_TINY = 1e-100


class Interval(NamedTuple):
    label: str
    limits: Limits


INTERVALS: dict[str, Interval] = {}


def _interval(label: str) -> Callable[[Limits], Limits]:
    def register(limits: Limits) -> Limits:
        INTERVALS[limits.__name__] = Interval(label, limits)
        return limits

    return register


@_interval("Wald, Sato variance")
def wald(counts: Floats, z: float) -> tuple[float, float]:
    d, error = (values.item() for values in effects.risk_differences(TableStack.whole(counts)))
    return d - z * error, d + z * error


@_interval("Wald, binomial")
def binomial(counts: Floats, z: float) -> tuple[float, float]:
    d, error = _difference(counts), binomial_standard_error(counts)
    return d - z * error, d + z * error


@_interval("Miettinen-Nurminen")
def mn(counts: Floats, z: float) -> tuple[float, float]:
    low, high = score_limits(TableStack.whole(counts), z)
    return low.item(), high.item()


@_interval("Newcombe")
def newcombe(counts: Floats, z: float) -> tuple[float, float]:
    """Yan and Su's stratified form."""
    d, w = _difference(counts), _weights(counts)
    (L1, U1, lambda1), (L2, U2, lambda2) = (_stratified_wilson(row, w, z) for row in counts)
    below = math.sqrt(lambda1 * L1 * (1 - L1) + lambda2 * U2 * (1 - U2))
    above = math.sqrt(lambda1 * U1 * (1 - U1) + lambda2 * L2 * (1 - L2))
    return d - z * below, d + z * above


@_interval("Klingenberg")
def klingenberg(counts: Floats, z: float) -> tuple[float, float]:
    """The roots of (d - δ)² = z² (δ P + Q) / W²."""
    stack = TableStack.whole(counts)
    d, W = _difference(counts), effects.risk_difference(stack).S.item()
    P, Q = (terms.item() for terms in effects.sato_terms(stack))
    if Q == 0 and abs(P) <= _ROUNDING * W:  # No response varies, and the rows' sizes balance.
        return d, d
    shift = z**2 * P / (2 * W**2)
    half_width = math.sqrt(shift**2 + z**2 * max(d * P + Q, 0) / W**2)
    return d + shift - half_width, d + shift + half_width


def binomial_standard_error(counts: Floats) -> float:
    n = counts.sum(axis=1)
    return math.sqrt(_weights(counts) ** 2 @ (counts.prod(axis=1) / n**3).sum(axis=0))


def score_statistic(stack: TableStack) -> Callable[[Floats], Floats]:
    """Miettinen and Nurminen's (d - δ) / √(Σ w² V(δ)), as a function of each table's δ."""
    estimate = effects.risk_difference(stack)
    # The variance is the same for the other column at -δ, and the rarer one keeps more digits.
    is_common = stack.counts[:, 0].sum(axis=0) > stack.counts[:, 1].sum(axis=0)
    counts = np.where(is_common, stack.counts[:, ::-1], stack.counts)
    sign = np.where(is_common, -1, 1)

    def statistic(delta: Floats) -> Floats:
        terms = estimate.S_h**2 * _restricted_variances(counts, sign * stack.spread(delta))
        return ratio(estimate.R - delta * estimate.S, np.sqrt(stack.total(terms)))

    return statistic


def score_limits(stack: TableStack, z: float) -> tuple[Floats, Floats]:
    """For each table, the lowest and the highest δ whose score statistic is within ±z."""
    # Each table comes twice, so that one search finds both limits.
    twice = TableStack(np.tile(stack.counts, 2), np.tile(stack.sizes, 2))
    statistic = score_statistic(twice)
    inside = effects.risk_difference(twice).value
    outside = np.repeat([-1.0, 1.0], len(stack.sizes))
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        is_rejected = np.abs(statistic(middle)) > z
        inside, outside = np.where(is_rejected, [inside, middle], [middle, outside])
    low, high = np.split(inside, 2)
    return low, high


def summary_score(counts: Floats, z: float) -> tuple[float, float]:
    """The weighted mean of the midpoints of the strata's score intervals, and its error."""
    low, high = score_limits(TableStack(counts, np.ones(counts.shape[2], np.intp)), z)
    weights = (2 * z / (high - low)) ** 2
    return float(weights @ (low + high) / 2 / weights.sum()), 1 / math.sqrt(weights.sum())


def _difference(counts: Floats) -> float:
    return float(effects.risk_difference(TableStack.whole(counts)).value[0])


def _weights(counts: Floats) -> Floats:
    n1, n2 = counts.sum(axis=1)
    weights = n1 * n2 / (n1 + n2)
    return np.asarray(weights / weights.sum())


def _stratified_wilson(row: Floats, w: Floats, z: float) -> tuple[float, float, float]:
    """One row's weighted Wilson limits, and λ."""
    n = row.sum(axis=0)
    p, v = row[0] / n, row.prod(axis=0) / n**3
    # Where every risk is 0 or 1 the quantile is 0 / 0. Its limit at equal risks stands in.
    spread = v if v.any() else 1 / n
    quantile = z * math.sqrt(w**2 @ spread) / (w @ np.sqrt(spread))
    pull = quantile**2 / n
    centre = (p + pull / 2) / (1 + pull)
    half_width = quantile * np.sqrt(v + pull / (4 * n)) / (1 + pull)
    low = np.where(p > 0, centre - half_width, 0)
    high = np.where(p < 1, centre + half_width, 1)
    return max(float(w @ low), 0), 1 - max(float(w @ (1 - high)), 0), float(w**2 @ (1 / n))


def _restricted_variances(counts: Floats, delta: Floats) -> Floats:
    """Each stratum's variance at the likeliest risks that differ by δ, times N / (N - 1)."""
    (a, b), (c, d) = counts
    n1, n2 = a + b, c + d
    N = n1 + n2
    # Row 2's risk is the middle root of p³ + L2 p² + L1 p + L0.
    L2 = ((n1 + 2 * n2) * delta - N - a - c) / N
    L1 = ((n2 * delta - N - 2 * c) * delta + a + c) / N
    L0 = c * delta * (1 - delta) / N
    p2 = np.clip(_middle_root(L2, L1, L0), np.maximum(-delta, 0), np.minimum(1 - delta, 1))
    p1 = np.clip(p2 + delta, 0, 1)
    return np.asarray((p1 * (1 - p1) / n1 + p2 * (1 - p2) / n2) * N / (N - 1))


def _middle_root(L2: Floats, L1: Floats, L0: Floats) -> Floats:
    radius = np.sqrt(np.maximum(L2**2 / 9 - L1 / 3, 0))
    cosine = (L1 * L2 / 6 - L2**3 / 27 - L0 / 2) / np.maximum(radius**3, _TINY)
    largest = 2 * radius * np.cos(np.arccos(np.clip(cosine, -1, 1)) / 3) - L2 / 3
    # Dividing out the largest root keeps the digits of the other two, which rare events make tiny.
    product = -L0 / np.maximum(largest, _TINY)
    total = (L1 - product) / np.maximum(largest, _TINY)
    gap = np.sqrt(np.maximum(total**2 - 4 * product, 0))
    return np.where(total < 0, ratio(2 * product, total - gap), (total + gap) / 2)
