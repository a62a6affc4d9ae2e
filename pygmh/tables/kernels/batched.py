"""The generalized statistic for many tables at once. Tests hold it equal to the definition.

Since (C ⊗ R)(V_c ⊗ V_r)(C ⊗ R)' = C V_c C' ⊗ R V_r R', each side is reduced alone, and V_h is
never formed. A side without scores keeps one coordinate for each level.

With scores centred in each stratum, a scored side's factor of W_h is one number, their variance,
and G is a sum over the occupied cells. No matrix has a row for each scored level.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from pygmh._base.arrays import Flags, Floats, Integers, compact, ratio
from pygmh.tables.kernels.quadratic import (
    GeneralizedInverse,
    chi_square_pvalue,
    deviations,
    generalized_inverse,
    occupied_covariance,
    proportion_covariance,
)
from pygmh.tables.kernels.scores import NAMED_SCORES, RANK_DIVISORS, centred
from pygmh.tables.kernels.stack import TableStack

SideScores: TypeAlias = str | Floats | None
"""The name of a kind of score, a score for each level, or None for nominal levels."""

_ENTRIES_AT_ONCE = 1_000_000


class Tests(NamedTuple):
    """One entry for each table."""

    statistic: Floats
    df: Integers
    pvalue: Floats


class _Side(NamedTuple):
    scores: Floats | None
    covariance: Floats
    skeleton: Floats


def gmh_tests(
    stack: TableStack, row_scores: SideScores = None, column_scores: SideScores = None
) -> Tests:
    rows, columns, strata = stack.counts.shape
    # A table's W has (rows x columns)² entries, shared out here over an average table's strata.
    entries = rows**2 + columns**2 + (rows * columns) ** 2 * len(stack.sizes) // (strata + 1)
    parts = [
        _statistics(part, row_scores, column_scores)
        for part in stack.parts(max(_ENTRIES_AT_ONCE // entries, 1))
    ]
    statistic = np.concatenate([statistic for statistic, _ in parts])
    df = np.where(np.isnan(statistic), 0, np.concatenate([rank for _, rank in parts]))
    return Tests(statistic, df, chi_square_pvalue(statistic, df))


def _statistics(
    stack: TableStack, row_scores: SideScores, column_scores: SideScores
) -> tuple[Floats, Integers]:
    rows = _side(stack.counts.sum(axis=1), row_scores)
    columns = _side(stack.counts.sum(axis=0), column_scores)
    N = stack.counts.sum(axis=(0, 1))

    G_h = deviations(stack.counts)
    if rows.scores is not None:
        G_h = (G_h * rows.scores[:, np.newaxis]).sum(axis=0, keepdims=True)
    if columns.scores is not None:
        G_h = (G_h * columns.scores).sum(axis=1, keepdims=True)
    G = stack.total(G_h).T.reshape(len(stack.sizes), -1)
    W = _summed_kron(stack, columns.covariance, N**2 / (N - 1) * rows.covariance)

    if G.shape[1] == 1:
        is_defined = W[:, 0, 0] > 0
        statistic = np.where(is_defined, ratio(G[:, 0] ** 2, W[:, 0, 0]), np.nan)
        return statistic, is_defined.astype(np.intp)
    inverse = generalized_inverse(W, _summed_kron(stack, columns.skeleton, rows.skeleton))
    return inverse.quadratic_form(G), inverse.rank


def _side(margins: Floats, scores: SideScores) -> _Side:
    if scores is None and len(margins) == 2:
        scores = np.array([1.0, 0.0])  # Two levels have one contrast.
    if scores is None:
        return _Side(None, proportion_covariance(margins), occupied_covariance(margins))
    raw = NAMED_SCORES[scores](margins) if isinstance(scores, str) else scores[:, np.newaxis]
    by_stratum = centred(raw, margins)
    variance = (by_stratum**2 * margins).sum(axis=0) / margins.sum(axis=0)
    covariance = variance.reshape(1, 1, -1)
    return _Side(by_stratum, covariance, (covariance > 0).astype(np.float64))


def _summed_kron(stack: TableStack, left: Floats, right: Floats) -> Floats:
    """Σ_h left_h ⊗ right_h for each table, from factors indexed `[i, j, stratum]`."""
    if len(left) == 1 or len(right) == 1:
        return np.moveaxis(stack.total(left * right), 2, 0)
    size = len(left) * len(right)
    sums = [
        np.tensordot(left[..., start:end], right[..., start:end], axes=(2, 2))
        for start, end in zip(stack.starts, stack.starts + stack.sizes, strict=True)
    ]
    return np.array(sums).transpose(0, 1, 3, 2, 4).reshape(-1, size, size)


ROW, COLUMN, STRATUM = 0, 1, 2


class Margin(NamedTuple):
    """The occupied levels of one side in each stratum, in order of stratum and then of level."""

    level: Integers
    stratum: Integers
    total: Floats
    of_cell: Integers
    """Each cell's position in these arrays."""

    def midpoints(self, amounts: Floats) -> Floats:
        """The amounts at the stratum's lower levels, plus half of the level's own."""
        below = np.cumsum(amounts) - amounts
        first = np.searchsorted(self.stratum, self.stratum)
        return np.asarray(below - below[first] + amounts / 2)


@dataclass(frozen=True, eq=False)
class Cells:
    places: Integers
    """Each entry's row, column and stratum, indexed `[axis, entry]`."""
    count: Floats
    shape: tuple[int, ...]

    @classmethod
    def of(cls, counts: Floats) -> "Cells":
        places = np.nonzero(counts)
        return cls(np.array(places), counts[places], counts.shape)

    @property
    def positions(self) -> Integers:
        """Each entry's position in the flattened `[row, column, stratum]`."""
        return np.asarray(np.ravel_multi_index(tuple(self.places), self.shape))

    def dense(self) -> Floats:
        sums = np.bincount(self.positions, self.count, minlength=math.prod(self.shape))
        return sums.astype(np.float64).reshape(self.shape)

    def merged(self) -> "Cells":
        """One entry for each cell, where several entries shared one."""
        positions, cell = compact(self.positions)
        count = np.bincount(cell, self.count).astype(np.float64)
        return Cells(np.array(np.unravel_index(positions, self.shape)), count, self.shape)

    def select(self, entries: Flags) -> "Cells":
        return replace(self, places=self.places[:, entries], count=self.count[entries])

    def in_strata(self, strata: Flags) -> "Cells":
        """These strata alone, numbered anew."""
        kept = self.select(strata[self.places[STRATUM]])
        places = np.array([*kept.places[:STRATUM], (np.cumsum(strata) - 1)[kept.places[STRATUM]]])
        return Cells(places, kept.count, (*self.shape[:STRATUM], int(strata.sum())))

    def totals(self, axis: int) -> Floats:
        sums = np.bincount(self.places[axis], self.count, minlength=self.shape[axis])
        return sums.astype(np.float64)

    def margin(self, side: int) -> Margin:
        keys, of_cell = compact(self.places[STRATUM] * self.shape[side] + self.places[side])
        stratum, level = np.divmod(keys, self.shape[side])
        return Margin(level, stratum, np.bincount(of_cell, self.count).astype(np.float64), of_cell)

    def levels_in_each_stratum(self, side: int) -> Integers:
        return np.bincount(self.margin(side).stratum, minlength=self.shape[STRATUM])


def scored_terms(
    cells: Cells, row_scores: SideScores, column_scores: SideScores
) -> tuple[Floats, GeneralizedInverse]:
    """G and W⁻. A side without scores keeps one coordinate for each level.

    Every stratum must hold at least two people, and at least one side must have scores.
    """
    N = cells.totals(STRATUM)
    products, factor = cells.count, N**2 / (N - 1)
    nominal = None
    for side, scores in ((ROW, row_scores), (COLUMN, column_scores)):
        if scores is None:
            nominal = side
            continue
        margin = cells.margin(side)
        centred = _centred(_scores(margin, scores, N, cells.shape[side]), margin, N)
        products = products * centred[margin.of_cell]
        factor = factor * np.bincount(margin.stratum, margin.total * centred**2, len(N)) / N

    if nominal is None:
        G, W = products.sum().reshape(1), factor.sum().reshape(1, 1)
        return G, generalized_inverse(W, (W > 0).astype(np.float64))
    levels, margin = cells.shape[nominal], cells.margin(nominal)
    G = np.bincount(cells.places[nominal], products, levels).astype(np.float64)
    W = _summed_covariance(margin, margin.total, factor, levels)
    occupied = np.ones(len(margin.total))
    skeleton = _summed_covariance(margin, occupied, (factor > 0).astype(np.float64), levels)
    return G, generalized_inverse(W, skeleton)


def _scores(margin: Margin, scores: str | Floats, N: Floats, levels: int) -> Floats:
    if not isinstance(scores, str):
        return scores[margin.level]
    if scores in RANK_DIVISORS:
        return (margin.midpoints(margin.total) + 0.5) / RANK_DIVISORS[scores](N[margin.stratum])
    # Log-rank scores also depend on a stratum's empty levels.
    found = np.empty(len(margin.level))
    for entries in np.split(np.arange(len(found)), np.flatnonzero(np.diff(margin.stratum)) + 1):
        totals = np.zeros((levels, 1))
        totals[margin.level[entries], 0] = margin.total[entries]
        found[entries] = NAMED_SCORES[scores](totals)[margin.level[entries], 0]
    return found


def _centred(scores: Floats, margin: Margin, N: Floats) -> Floats:
    # Starting from one of the stratum's own scores removes a large offset exactly, and makes
    # constant scores exactly zero.
    shifted = scores - scores[np.searchsorted(margin.stratum, margin.stratum)]
    means = np.bincount(margin.stratum, margin.total * shifted, len(N)) / N
    return np.asarray(shifted - means[margin.stratum])


def _summed_covariance(margin: Margin, totals: Floats, factor: Floats, levels: int) -> Floats:
    """Σ_h factor_h (diag(p_h) - p_h p_h'), for the proportions p_h of a nominal side."""
    from scipy.sparse import csr_array

    proportions = totals / np.bincount(margin.stratum, totals)[margin.stratum]
    entries = proportions * np.sqrt(factor[margin.stratum]), (margin.level, margin.stratum)
    root = csr_array(entries, shape=(levels, len(factor)))
    products = (root @ root.T).toarray()
    np.fill_diagonal(products, 0)
    # Each row of the covariance sums to zero, which gives the diagonal without a subtraction.
    return np.asarray(np.diag(products.sum(axis=1)) - products)
