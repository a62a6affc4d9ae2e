"""Tests that the strata share one odds ratio: Breslow and Day's, and Zelen's."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pygmh._base.arrays import Floats, Integers, ratio
from pygmh.tables.kernels import effects
from pygmh.tables.kernels.stack import TableStack

LARGEST_INFLATION = 0.2
"""Past this, chi-square is not trusted. `benchmarks/breslow_day.py` chose it."""


def breslow_day(stack: TableStack, tarone: bool) -> Floats:
    """No stratum may have an empty margin, and no common odds ratio may be 0 or infinite."""
    (a, b), (c, d) = stack.counts
    psi = stack.spread(effects.odds_ratio(stack).value)
    # The excess e of a over its fitted value solves (a - e)(d - e) = psi (b + e)(c + e).
    # This form of the root never divides by 1 - psi, and its discriminant subtracts nothing.
    discriminant = (
        (a - d) ** 2 + (psi * (b - c)) ** 2 + 2 * psi * ((a + d) * (b + c) + 2 * (a * d + b * c))
    )
    root = np.sqrt(discriminant)
    excess = 2 * (a * d - psi * b * c) / (a + d + psi * (b + c) + root)
    fitted = [
        _fitted(a, b, c, d, psi, root),
        _fitted(d, c, b, a, psi, root),
        _fitted(b, a, d, c, 1 / psi, root / psi),
        _fitted(c, d, a, b, 1 / psi, root / psi),
    ]
    variance = 1 / np.reciprocal(fitted).sum(axis=0)
    if tarone:
        # The same as taking (Σe)² / Σvariance from the statistic, but it cannot go below zero.
        excess = excess - variance * stack.spread(ratio(stack.total(excess), stack.total(variance)))
    return stack.total(excess**2 / variance)


def inflation(stack: TableStack) -> Floats:
    """How far the statistic's mean lies above that of chi-square, in standard deviations.

    The statistic's variance for a stratum lacks the factor N / (N - 1), so each adds about
    1 / (N - 1) too much.
    """
    N = stack.counts.sum(axis=(0, 1))
    return ratio(stack.total(1 / (N - 1)), np.sqrt(2 * np.maximum(stack.sizes - 1, 0)))


def _fitted(a: Floats, b: Floats, c: Floats, d: Floats, psi: Floats, root: Floats) -> Floats:
    """The fitted a from its own quadratic, since a - e loses the digits of a tiny one."""
    slope = d - a + psi * (2 * a + b + c)
    rising = ratio(2 * psi * (a + b) * (a + c), slope + root)
    return np.where(slope >= 0, rising, ratio(root - slope, 2 * (1 - psi)))


# Sets that are equally likely in exact arithmetic must stay so after rounding.
_TIE = 1e-7
_HOPELESS = -1e30
# A turn of a Python loop costs about as much as listing this many sets.
_STEPS_FOR_A_TURN = 100


class _Sets(NamedTuple):
    """Kinds of partial sets, in order of `shift` and then of `log_chance`."""

    shift: Integers
    """The sum of first cells, less the observed one."""
    log_chance: Floats
    """The log probability of one such set, less that of the observed one."""
    log_mass: Floats
    """The same for all such sets together."""


def zelen(counts: Floats, check_steps: Callable[[float], None]) -> tuple[float, float]:
    """The conditional probability of the observed set of tables, and the p-value.

    It meets in the middle: the sets of tables of each half of the strata are listed, and the lists
    are matched on their sums. Partial sets that must end less likely than the observed one are
    merged, so the work grows with how much the odds ratios differ.

    `check_steps` is told the running total of the work before it is done, and may raise.
    """
    steps = 0.0

    def spend(more: float) -> None:
        nonlocal steps
        steps += more
        check_steps(steps)

    (a, b), (c, d) = counts
    down, up = np.minimum(a, d), np.minimum(b, c)
    spend((down + up + _STEPS_FOR_A_TURN).sum())
    # Any odds ratio gives the same conditional chances. One near the estimate makes the observed
    # tables typical, and so tightens the bound on what the other strata can add.
    N = a + b + c + d
    log_odds = math.log(((a * d / N).sum() + 0.5) / ((b * c / N).sum() + 0.5))
    outcomes = [_outcomes(stratum, log_odds) for stratum in counts.reshape(4, -1).T.tolist()]
    gain = np.array([logs.max() for _, logs in outcomes])
    by_size = np.argsort(down + up, kind="stable").tolist()
    halves = []
    for strata in (by_size[::2], by_size[1::2]):
        sets = _Sets(np.zeros(1, np.intp), np.zeros(1), np.zeros(1))
        others = np.array([down.sum(), up.sum(), gain.sum()])
        for h in strata:
            spend(len(sets.shift) * (down[h] + up[h] + 1))
            others -= [down[h], up[h], gain[h]]
            sets = _extended(sets, *outcomes[h], *others)
        halves.append(sets)
    shifts = np.intersect1d(halves[0].shift, -halves[1].shift)
    spend(len(shifts) * _STEPS_FOR_A_TURN)
    masses = [_matched(_at(halves[0], shift), _at(halves[1], -shift)) for shift in shifts]
    no_likelier, everything = np.logaddexp.reduce(masses, axis=0)
    return math.exp(-everything), min(math.exp(no_likelier - everything), 1.0)


def _outcomes(cells: list[float], log_odds: float) -> tuple[Integers, Floats]:
    """A stratum's possible shifts of a, with their log probabilities less the observed one's."""
    a, b, c, d = cells
    below, above = np.arange(min(a, d)), np.arange(min(b, c))
    falling = np.cumsum(np.log((a - below) * (d - below) / ((b + below + 1) * (c + below + 1))))
    rising = np.cumsum(np.log((b - above) * (c - above) / ((a + above + 1) * (d + above + 1))))
    shifts = np.arange(-len(below), len(above) + 1)
    return shifts, np.concatenate([falling[::-1], [0], rising]) + log_odds * shifts


def _extended(
    sets: _Sets, shifts: Integers, logs: Floats, down: float, up: float, gain: float
) -> _Sets:
    """With one more stratum, given the most that the others can shift and add to the log chance."""
    shift = np.add.outer(shifts, sets.shift).ravel()
    chance, mass = (np.add.outer(logs, values).ravel() for values in sets[1:])
    chance[chance + gain < 0] = _HOPELESS
    kept = np.flatnonzero((shift >= -up) & (shift <= down))
    kept = kept[np.lexsort((chance[kept], shift[kept]))]
    shift, chance, mass = shift[kept], chance[kept], mass[kept]
    is_new = (np.diff(shift) != 0) | (np.diff(chance) > 1e-11)
    firsts = np.flatnonzero(np.concatenate([[True], is_new]))
    return _Sets(shift[firsts], chance[firsts], np.logaddexp.reduceat(mass, firsts))


def _at(sets: _Sets, shift: int) -> _Sets:
    start, end = np.searchsorted(sets.shift, [shift, shift + 1])
    return _Sets(sets.shift[start:end], sets.log_chance[start:end], sets.log_mass[start:end])


def _matched(left: _Sets, right: _Sets) -> tuple[float, float]:
    """The log mass of the pairs that are no likelier than the observed set, and of all pairs."""
    running = np.concatenate([[-np.inf], np.logaddexp.accumulate(right.log_mass)])
    partners = np.searchsorted(right.log_chance, _TIE - left.log_chance, side="right")
    no_likelier = np.logaddexp.reduce(left.log_mass + running[partners])
    return no_likelier, np.logaddexp.reduce(left.log_mass) + running[-1]
