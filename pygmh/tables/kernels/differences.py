"""Intervals for the common risk difference, the common risk ratio and one arm's rate.

A new one for the difference takes one function under `@_interval`. It gets counts
`[2, 2, stratum]`, with people in both rows of every stratum, and the normal quantile z. Its caller
cuts the limits to -1 and 1, and withholds an interval of no width.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy

from pygmh._base.arrays import Floats, ratio
from pygmh.tables.kernels import effects
from pygmh.tables.kernels.stack import TableStack

Limits: TypeAlias = Callable[[Floats, float], tuple[float, float]]

_MOST_STEPS = 200
_PRECISION = 1e-14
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
    return math.hypot(*adjusted_rates(counts).standard_error)


def score_terms(stack: TableStack) -> Callable[[Floats], tuple[Floats, Floats]]:
    """Miettinen and Nurminen's Σ w (d - δ) and its standard error, given each table's δ."""
    estimate = effects.risk_difference(stack)
    # The variance is the same for the other column at -δ, and the rarer one keeps more digits.
    is_common = stack.counts[:, 0].sum(axis=0) > stack.counts[:, 1].sum(axis=0)
    counts = np.where(is_common, stack.counts[:, ::-1], stack.counts)
    sign = np.where(is_common, -1, 1)

    def terms(delta: Floats) -> tuple[Floats, Floats]:
        variances = estimate.S_h**2 * _restricted_variances(counts, sign * stack.spread(delta))
        return estimate.R - delta * estimate.S, np.sqrt(stack.total(variances))

    return terms


def score_limits(stack: TableStack, z: float) -> tuple[Floats, Floats]:
    """For each table, the lowest and the highest δ whose score statistic is within ±z."""
    # Each table comes twice, so that one search finds both limits.
    twice = TableStack(np.tile(stack.counts, 2), np.tile(stack.sizes, 2))
    ends = np.repeat([-1.0, 1.0], len(stack.sizes))
    limits = _invert_test(score_terms(twice), z, effects.risk_difference(twice).value, ends)
    return limits[: len(stack.sizes)], limits[len(stack.sizes) :]


def ratio_score_limits(counts: Floats, z: float) -> tuple[float, float]:
    """Miettinen and Nurminen's interval for the risk ratio θ, with Mantel-Haenszel weights."""
    # The upper limit is one over the lower limit with the rows swapped.
    both = TableStack(np.concatenate([counts, counts[::-1]], axis=2), np.full(2, counts.shape[2]))
    estimate = effects.risk_ratio(both)
    (a, b), (c, d) = both.counts
    n1, n2 = a + b, c + d
    factor = n1 * n2 / ((n1 + n2) * (n1 + n2 - 1))

    def terms(share: Floats) -> tuple[Floats, Floats]:
        # The search runs over t = θ / (1 + θ), which is finite even where θ is not.
        t = both.spread(share)
        u = 1 - t
        # The likeliest risks in the ratio θ are t s and u s, where s solves a quadratic.
        first, second = (n1 + c) * t, (n2 + a) * u
        s = 2 * (a + c) / (first + second + np.sqrt((first - second) ** 2 + 4 * t * u * b * d))
        variances = factor * t * u * s * np.maximum(n2 * u * (1 - t * s) + n1 * t * (1 - u * s), 0)
        return (1 - share) * estimate.R - share * estimate.S, np.sqrt(both.total(variances))

    t = _invert_test(terms, z, estimate.R / (estimate.R + estimate.S), np.zeros(2))
    return float(ratio(t[0], 1 - t[0])), float(ratio(1 - t[1], t[1]))


def _invert_test(
    terms: Callable[[Floats], tuple[Floats, Floats]], z: float, estimate: Floats, end: Floats
) -> Floats:
    """Where a deviation first reaches z standard errors, on the way from each estimate to its end.

    This is regula falsi with Anderson and Björck's scaling, for many tables at once. SciPy's
    solvers would cost more to import than a whole summary takes.
    """

    def excess(value: Floats) -> Floats:
        deviation, error = terms(value)
        return np.abs(deviation) - z * error

    old, new = estimate, end
    at_old, at_new = np.minimum(excess(old), 0), excess(new)
    for _ in range(_MOST_STEPS):
        width, least = np.abs(old - new), _PRECISION * np.abs(new) + 1e-20
        is_open = (width > 2 * least) & (at_new != 0)
        if not is_open.any():
            break
        # With no events the variance is 0 at the estimate, which is then a root but no limit.
        share = np.where(at_old == 0, 0.5, at_new / np.where(is_open, at_new - at_old, 1))
        step = np.minimum(np.maximum(share * width, least), width - least)
        trial = new + is_open * np.copysign(step, old - new)
        at_trial = excess(trial)
        has_crossed = (at_trial > 0) != (at_new > 0)
        shrink = 1 - at_trial / np.where(is_open, at_new, 1)
        at_old = np.where(has_crossed, at_new, at_old * np.where(shrink > 0.1, shrink, 0.5))
        old, new, at_new = np.where(has_crossed, new, old), trial, at_trial
    return new


def summary_score_terms(counts: Floats, z: float) -> tuple[Floats, Floats]:
    """The midpoint of each stratum's score interval, and the inverse of its variance."""
    low, high = score_limits(TableStack(counts, np.ones(counts.shape[2], np.intp)), z)
    return (low + high) / 2, (2 * z / (high - low)) ** 2


def adjusted_rates(counts: Floats) -> effects.Effects:
    """Each row's mean risk by the risk difference's weights, with its binomial standard error."""
    w, n = _weights(counts), counts.sum(axis=1)
    return effects.Effects((counts[:, 0] / n) @ w, np.sqrt((counts.prod(axis=1) / n**3) @ w**2))


RATE_INTERVALS = {"clopper_pearson": "Clopper-Pearson", "wald": "Wald", "wilson": "Wilson"}


def rate_limits(events: float, others: float, method: str, level: float) -> tuple[float, float]:
    """An interval for one arm's rate. The arm must hold somebody."""
    n, tail = events + others, (1 - level) / 2
    z = -float(scipy.special.ndtri(tail))
    if method == "wald":
        reach = z * math.sqrt(events * others / n**3)
        return max(events / n - reach, 0.0), min(events / n + reach, 1.0)
    if method == "wilson":
        low, high, _ = _stratified_wilson(np.array([[events], [others]]), np.ones(1), z)
        return low, high
    return (
        float(scipy.special.betaincinv(events, others + 1, tail)) if events else 0.0,
        float(scipy.special.betainccinv(events + 1, others, tail)) if others else 1.0,
    )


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
