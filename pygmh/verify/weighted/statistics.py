"""Design-based statistics, worked again from each replicate's weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from pygmh._base.arrays import Flags, Floats, Integers
from pygmh.audit.design import RecordedDesign

Terms: TypeAlias = Callable[[Floats], Floats]
"""From strata `[stratum, row, column]` with weight in two rows or more, to `[stratum, term]`."""


class Holdings(NamedTuple):
    """One entry for each cell of a unit. With `weight` alone, it is that many equal units."""

    stratum: Integers
    row: Integers
    column: Integers
    unit: Integers
    people: Integers
    weight: Floats

    def select(self, entries: Flags) -> "Holdings":
        return Holdings._make(values[entries] for values in self)

    def cells(
        self, amounts: Floats, layer: Integers, layers: int, shape: tuple[int, int]
    ) -> Floats:
        """Indexed `[layer, row, column]`."""
        where = (layer * shape[0] + self.row) * shape[1] + self.column
        sums = np.bincount(where, amounts, layers * shape[0] * shape[1])
        return sums.astype(float).reshape(layers, *shape)


class Sums(NamedTuple):
    full: Floats
    replicates: Floats
    """Indexed `[replicate, term]`."""
    c: Floats
    """Each replicate's constant, times the number of replicates that are just like it."""


@dataclass(frozen=True, eq=False)
class Units:
    design: RecordedDesign
    design_stratum: Integers
    """Of each unit. The halves of a zone are neighbours, with half 0 first."""
    factors: Floats
    """Supplied replicates over the full weight, indexed `[unit, replicate]`."""
    domain_df: int | None = None
    """The df of the units that hold the compared people, where the run counted only those."""

    @property
    def are_people(self) -> bool:
        return not (self.design.replicates or self.design.zone or self.design.psu)

    @property
    def df(self) -> int:
        if self.domain_df is not None:
            return self.domain_df
        if self.design.replicates:
            count = self.factors.shape[1]
            return int(count - 1 if self.design.replicate_method == "jk1" else count)
        if self.are_people:
            return self.design.df
        return len(self.design_stratum) - len(np.unique(self.design_stratum))

    def sums(
        self, held: Holdings, shape: tuple[int, int], terms: Terms, factors: Floats | None = None
    ) -> Sums:
        """Each stratum's terms are multiplied by its entry in `factors`, if there are any."""
        strata = int(held.stratum.max(initial=-1)) + 1
        cells = held.cells(held.weight, held.stratum, strata, shape)
        scale = np.ones(strata) if factors is None else factors

        def of_strata(cells: Floats, stratum: Integers | slice = slice(None)) -> Floats:
            return np.asarray(_of_strata(cells, terms) * scale[stratum, np.newaxis])

        full = of_strata(cells).sum(axis=0)
        if self.design.replicates:
            return Sums(full, *self._supplied(held, cells.shape, of_strata))
        if self.are_people:
            own = np.arange(len(held.unit))
            each = held._replace(
                unit=own, people=np.ones_like(own), weight=held.weight / held.people
            )
            n = np.array([self.df + 1])
            replicates = _jackknife(held, each, 0 * own, n, held.people, n, cells.shape, of_strata)
            return Sums(full, replicates[0], replicates[1] * (n - 1) / n)
        n, is_half_only = np.bincount(self.design_stratum), self.design.replicate_method == "jk2"
        times = np.ones(len(self.design_stratum), int)
        if is_half_only:
            times[1::2] = 0
        dropped = np.bincount(self.design_stratum, times).astype(int)
        found = _jackknife(
            held, held, self.design_stratum, n, times, dropped, cells.shape, of_strata
        )
        c = np.ones(len(n)) if is_half_only else (n - 1) / n
        return Sums(full, found[0], found[1] * c[found[2]])

    def _supplied(
        self, held: Holdings, shape: tuple[int, ...], of_strata: Callable[..., Floats]
    ) -> tuple[Floats, Floats]:
        count, method = self.factors.shape[1], self.design.replicate_method
        cell = (held.stratum * shape[1] + held.row) * shape[2] + held.column
        weights = (held.weight * factor[held.unit] for factor in self.factors.T)
        cells = np.array([np.bincount(cell, each, math.prod(shape)) for each in weights], float)
        replicates = of_strata(cells.reshape(count, *shape)).sum(axis=1)
        fay = 0 if method == "brr" else 0.5 if self.design.fay is None else self.design.fay
        c = {"jk1": 1 - 1 / count, "jk2": 1}.get(str(method), 1 / count / (1 - fay) ** 2)
        return replicates, np.full(count, c)


def _jackknife(
    held: Holdings,
    each: Holdings,
    design_stratum: Integers,
    n: Integers,
    times: Integers,
    dropped: Integers,
    shape: tuple[int, ...],
    of_strata: Callable[..., Floats],
) -> tuple[Floats, Integers, Integers]:
    """The distinct replicates' sums, how often each occurs, and its design stratum.

    `each` has what one unit holds, and `times` how many replicates drop such a unit. A design
    stratum has `n` units and `dropped` replicates. Its table is first made with no unit dropped.
    """
    strata, cell = shape[0], (shape[1], shape[2])
    present, layer = np.unique(design_stratum[each.unit], return_inverse=True)
    growth = 1 / (n[present] - 1)
    place = layer * strata + held.stratum
    inside = held.cells(held.weight, place, len(present) * strata, cell)
    inside = inside.reshape(len(present), *shape)
    scaled = inside.sum(axis=0) + growth.reshape(-1, 1, 1, 1) * inside
    people = held.cells(held.people.astype(float), held.stratum, strata, cell)
    before = _with_counts(of_strata(scaled))

    pairs, pair = np.unique(each.unit * strata + each.stratum, return_inverse=True)
    units, unit = np.unique(pairs // max(strata, 1), return_inverse=True)
    own = np.searchsorted(present, design_stratum[units])
    s, h = own[unit], pairs % max(strata, 1)
    lost = (1 + growth[s]).reshape(-1, 1, 1) * each.cells(each.weight, pair, len(pairs), cell)
    is_left = people[h] > each.cells(each.people.astype(float), pair, len(pairs), cell)
    after = _with_counts(of_strata(np.where(is_left, scaled[s, h] - lost, 0), h))
    totals = before.sum(axis=1)
    changes = np.zeros((len(units), totals.shape[1]))
    np.add.at(changes, unit, after - before[s, h])

    sums, counts = np.split(np.vstack([totals[own] + changes, totals]), 2, axis=1)
    others = dropped[present] - np.bincount(own, times[units], len(present)).astype(int)
    occurs = np.concatenate([times[units], others])
    kept = occurs > 0
    return np.where(counts > 0, sums, 0)[kept], occurs[kept], np.append(present[own], present)[kept]


def _of_strata(cells: Floats, terms: Terms) -> Floats:
    """The terms of `[..., row, column]`, which are zero unless two rows have weight."""
    counts = (cells.sum(axis=-1) > 0).sum(axis=-1) >= 2
    found = terms(cells[counts])
    everywhere = np.zeros((*counts.shape, found.shape[1]))
    everywhere[counts] = found
    return everywhere


def _with_counts(terms: Floats) -> Floats:
    """Counting the strata that add to a sum shows when a replicate leaves it exactly zero."""
    return np.concatenate([terms, terms != 0], axis=-1)


_TINY = 1e-300
_MOST_STEPS = 100_000


def wald_pvalue(Q: float, k: int, df: int) -> float:
    """P(F(k, df - k + 1) >= Q (df - k + 1) / (df k)), which is I_x(a, b) at x = df / (df + Q)."""
    if math.isnan(Q) or k > df:
        return math.nan
    if Q == 0:
        return 1.0
    a, b, x, y = (df - k + 1) / 2, k / 2, df / (df + Q), Q / (df + Q)
    front = math.exp(-a * math.log1p(Q / df) + b * math.log(y) - _log_beta(a, b))
    if y > (b + 1) / (a + b + 2):
        return front * continued_fraction(a, b, x) / a
    return 1 - front * continued_fraction(b, a, y) / b


@cache
def t_quantile(alpha: float, df: int) -> float:
    """The t that is passed in size with probability alpha, by bisection."""
    low, high = 0.0, 1.0
    while wald_pvalue(high**2, 1, df) > alpha:
        low, high = high, 2 * high
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if wald_pvalue(middle**2, 1, df) > alpha else (low, middle)
    return high


@cache
def _log_beta(a: float, b: float) -> float:
    """By B(a + 1, b) = B(a, b) a / (a + b). Log-gammas of a large a would lose their digits."""
    first = a % 1 or 1.0
    start = math.lgamma(first) + math.lgamma(b) - math.lgamma(first + b)
    return start - float(np.log1p(b / np.arange(first, a)).sum())


def continued_fraction(a: float, b: float, x: float) -> float:
    """1 / (1 + d_1 / (1 + d_2 / ...)), by Lentz's method."""
    value, above, below = 1.0, 1.0, 0.0
    for step in range(1, _MOST_STEPS):
        m = step // 2
        top = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        d = top * x / ((a + step - 1) * (a + step))
        above, below = 1 + d / above or _TINY, 1 / (1 + d * below or _TINY)
        value *= above * below
        if step % 2 and abs(above * below - 1) < 1e-15:
            break
    return 1 / value


_ROUNDING = 1e-12
_RANK_TOLERANCE = 1e-11


@dataclass(frozen=True, eq=False)
class WeightedTable:
    units: Units
    held: Holdings
    shape: tuple[int, int]

    def test(
        self, rows: Floats | None, columns: Floats | None, factors: Floats | None = None
    ) -> tuple[float, int, float]:
        """Q, its rank and p. Each side has its scores, or None if it is nominal."""
        R, C = map(_contrasts, (rows, columns), self.shape)

        def terms(n: Floats) -> Floats:
            shares = n.sum(axis=1, keepdims=True) / n.sum(axis=(1, 2), keepdims=True)
            departures = n - n.sum(axis=2, keepdims=True) * shares
            return np.asarray((R @ departures @ C.T).reshape(len(n), len(R) * len(C)))

        G, replicates, c = self.units.sums(self.held, self.shape, terms, factors)
        # W = D'D, so the singular values of D are the roots of W's eigenvalues.
        D = np.sqrt(c)[:, np.newaxis] * (replicates - G)
        lengths = np.linalg.norm(D, axis=0)
        varies = lengths > _ROUNDING * self.held.weight.sum()
        if not varies.any():
            return math.nan, 0, math.nan
        _, roots, directions = np.linalg.svd(D[:, varies] / lengths[varies], full_matrices=False)
        kept = roots**2 > _RANK_TOLERANCE
        whitened = directions[kept] @ (G[varies] / lengths[varies]) / roots[kept]
        Q, k = float(whitened @ whitened), int(kept.sum())
        return Q, k, wald_pvalue(Q, k, self.units.df)

    def cells(self, strata: int) -> Floats:
        return self.held.cells(self.held.weight, self.held.stratum, strata, self.shape)

    def estimates_within(self, strata: Flags, scores: Floats) -> tuple[float, float]:
        """The odds ratio and the mean difference in some of the strata."""
        cells = self.cells(len(strata))[strata]
        sums = _pairs_across_cuts(cells).sum(axis=0), _mean_gaps(cells, scores).sum(axis=0)
        with np.errstate(all="ignore"):
            odds_ratio, smd = (float(over / under) for over, under in sums)
        return odds_ratio, smd

    def odds_ratio(self) -> tuple[float, float]:
        """Liu and Agresti's, above 1 if row 1 tends to higher columns, and its log's SE."""
        return self._quotient(_pairs_across_cuts, np.log)

    def mean_difference(self, scores: Floats) -> tuple[float, float]:
        """Row 2's mean less row 1's, standardized to row 2."""
        return self._quotient(lambda n: _mean_gaps(n, scores), np.positive)

    def risk_ratio(self) -> tuple[float, float]:
        return self._quotient(lambda n: _risks(n) * _harmonic(n), np.log)

    def risk_difference(self) -> tuple[float, float]:
        def terms(n: Floats) -> Floats:
            return np.asarray(np.hstack([-np.diff(_risks(n)), np.ones((len(n), 1))]) * _harmonic(n))

        return self._quotient(terms, np.positive)

    def _quotient(self, terms: Terms, scale: Callable[[Floats], Floats]) -> tuple[float, float]:
        full, replicates, c = self.units.sums(self.held, self.shape, terms)
        with np.errstate(all="ignore"):
            estimate = full[0] / full[1]
            distances = scale(replicates[:, 0] / replicates[:, 1]) - scale(estimate)
            error = math.sqrt(c @ distances**2) if np.isfinite(scale(estimate)) else math.nan
        return float(estimate), math.nan if math.isinf(error) else 0 if error < _ROUNDING else error


def _pairs_across_cuts(n: Floats) -> Floats:
    """A pair of people counts once for each cut that lies between them."""
    steps = np.subtract.outer(range(n.shape[2]), range(n.shape[2]))
    pairs = n[:, 0, :, np.newaxis] * n[:, 1, np.newaxis] / n.sum(axis=(1, 2), keepdims=True)
    return np.asarray(np.einsum("hij,kij->hk", pairs, [steps.clip(min=0), (-steps).clip(min=0)]))


def _mean_gaps(n: Floats, scores: Floats) -> Floats:
    sizes = n.sum(axis=2)
    means = n @ scores / sizes
    return np.column_stack([sizes[:, 1] * (means[:, 1] - means[:, 0]), sizes[:, 1]])


def _contrasts(scores: Floats | None, levels: int) -> Floats:
    if scores is None:
        return np.eye(levels)
    return np.asarray((scores - scores.min()) / (np.ptp(scores) or 1))[np.newaxis]


def _risks(n: Floats) -> Floats:
    return np.asarray(n[:, :, 0] / n.sum(axis=2))


def _harmonic(n: Floats) -> Floats:
    """Mantel and Haenszel's weight of each stratum, n_1 n_2 / N."""
    return np.asarray(1 / (1 / n.sum(axis=2)).sum(axis=1, keepdims=True))
