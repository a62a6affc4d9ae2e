"""The one variance of every design and estimator, c Σ (θ_r - θ)², and the test that rests on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy

from pygmh._base.arrays import Floats, Integers, ratio

Estimator: TypeAlias = Callable[[Floats], Floats]
"""From sums `[term, ...]` to estimates `[...]`, or to vectors of them `[component, ...]`."""

_RANK_TOLERANCE = 1e-11
# A standard deviation below this share of a table's weight is what rounding leaves of zero.
_ROUNDING = 1e-12


class WaldTests(NamedTuple):
    statistic: Floats
    df: Integers
    """The rank of W. It is 0 for an undefined test."""
    pvalue: Floats


@dataclass(frozen=True, eq=False)
class Replicated:
    """Sums over the strata of several tables, in the full sample and in each replicate."""

    full: Floats
    """Indexed `[term, table]`."""
    replicates: Floats
    """Indexed `[term, entry]`. An entry is a replicate of one table, or several that are alike."""
    table: Integers
    """Each entry's table."""
    scale: Floats
    """Each entry's c, times the number of replicates that it stands for."""

    def covariance(self, estimator: Estimator) -> Floats:
        """Indexed `[table, component, component]`. It is NaN if any replicate's estimate is."""
        estimates = np.atleast_2d(estimator(self.full))
        estimates, replicates = _finite(estimates), _finite(estimator(self.replicates))
        distances = (replicates - estimates[:, self.table]) * np.sqrt(self.scale)
        components, tables = estimates.shape
        if components == 1:
            squares = np.bincount(self.table, distances[0] ** 2, tables)
            return np.where(np.isnan(estimates[0]), np.nan, squares).reshape(tables, 1, 1)
        order = np.argsort(self.table, kind="stable")
        ends = np.cumsum(np.bincount(self.table, minlength=tables))
        by_table = np.split(distances[:, order], ends[:-1], axis=1)
        return np.array([distance @ distance.T for distance in by_table])

    def standard_error(self, estimator: Estimator) -> Floats:
        """Of a logarithm, or of a difference of risks or scores. Rounding error counts as 0."""
        error = np.sqrt(self.covariance(estimator)[:, 0, 0])
        return np.where(error < _ROUNDING, 0, error)

    def test(self, contrasts: Estimator, weight: Floats, design_df: int) -> WaldTests:
        """Test that G = `contrasts(sums)` is zero, in tables that have this much `weight`."""
        G = np.atleast_2d(contrasts(self.full)).T
        return wald_tests(G, self.covariance(contrasts), weight, design_df)


def quotient(sums: Floats) -> Floats:
    return ratio(sums[0], sums[1])


def logarithm_of_quotient(sums: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(quotient(sums))


def wald_tests(G: Floats, W: Floats, weight: Floats, design_df: int) -> WaldTests:
    """Q = G' W⁻ G on k = rank(W), with Q (df - k + 1) / (df k) referred to F(k, df - k + 1).

    The first axis is the table. Each entry of G must be a contrast with coefficients near 1.
    """
    deviation = np.sqrt(np.diagonal(W, axis1=1, axis2=2))
    # On a unit diagonal, a rare category counts toward the rank as much as a common one.
    unit = np.where(deviation > _ROUNDING * weight[:, np.newaxis], ratio(1, deviation), 0)
    eigenvalues, eigenvectors = np.linalg.eigh(W * unit[:, :, np.newaxis] * unit[:, np.newaxis])
    in_range = eigenvalues > _RANK_TOLERANCE
    k = in_range.sum(axis=1)
    along = np.einsum("ti,tij->tj", G * unit, eigenvectors)
    Q = np.where(k > 0, (along**2 / np.where(in_range, eigenvalues, np.inf)).sum(axis=1), np.nan)
    # F's upper tail as a beta function of Q, which keeps its digits with a million df.
    pvalue = scipy.special.betaincc(k / 2, (design_df - k + 1) / 2, Q / (design_df + Q))
    return WaldTests(Q, k, np.asarray(pvalue))


def _finite(estimates: Floats) -> Floats:
    return np.where(np.isfinite(estimates), estimates, np.nan)
