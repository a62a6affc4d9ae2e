"""Hypergeometric moments, and the quadratic form with its p-value.

No tolerance on W itself can tell a rare category from rounding error. But W's null space depends
only on which levels are occupied in each stratum, not on how many people they hold. So the rank
is read from a *skeleton*: W computed as if each occupied level held one person.

Counts are indexed `[row, column, stratum]` and margins `[level, stratum]`.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from pygmh._base.arrays import Floats, Integers, ratio

ALTERNATIVES = ("two-sided", "less", "greater")

_RANK_TOLERANCE = 1e-11
# Past this condition number, fewer than six digits of Q are sure, so Q is left undefined.
_WORST_CONDITION = 1e10


@dataclass(frozen=True, eq=False)
class GeneralizedInverse:
    root: Floats
    """A matrix B with B'B = W⁻."""
    rank: Integers
    condition: Floats
    """The condition number of W on its range, after scaling to a unit diagonal."""

    def quadratic_form(self, vector: Floats) -> Floats:
        value = np.square(np.einsum("...ij,...j->...i", self.root, vector)).sum(axis=-1)
        return np.where((self.rank > 0) & (self.condition < _WORST_CONDITION), value, np.nan)


def generalized_inverse(covariance: Floats, skeleton: Floats) -> GeneralizedInverse:
    size = covariance.shape[-1]
    _, unit_skeleton = _unit_diagonal(skeleton)
    rank = np.asarray((np.linalg.eigvalsh(unit_skeleton) > _RANK_TOLERANCE).sum(axis=-1))
    scale, correlation = _unit_diagonal(covariance)
    eigenvalues, eigenvectors = np.linalg.eigh(correlation)
    in_range = np.arange(size) >= size - rank[..., np.newaxis]  # The eigenvalues rise.
    kept = np.where(in_range, np.maximum(eigenvalues, 1e-100), np.inf)
    root = eigenvectors * scale[..., :, np.newaxis] / np.sqrt(kept)[..., np.newaxis, :]
    condition = eigenvalues.max(axis=-1, initial=0) / kept.min(axis=-1, initial=np.inf)
    return GeneralizedInverse(np.swapaxes(root, -1, -2), rank, condition)


def chi_square_pvalue(statistic: Floats | float, df: Integers | int) -> Floats:
    """The survival function, which keeps p-values far below 1e-16."""
    return np.asarray(scipy.special.chdtrc(np.maximum(df, 1), statistic))


def normal_pvalue(z: float, alternative: str) -> float:
    if alternative == "two-sided":
        return 2 * float(scipy.special.ndtr(-abs(z)))
    return float(scipy.special.ndtr(z if alternative == "less" else -z))


def _unit_diagonal(matrix: Floats) -> tuple[Floats, Floats]:
    variances = np.diagonal(matrix, axis1=-2, axis2=-1)
    scale = np.where(variances > 0, ratio(1, np.sqrt(np.abs(variances))), 0)
    return scale, matrix * scale[..., :, np.newaxis] * scale[..., np.newaxis, :]


def deviations(counts: Floats) -> Floats:
    """Observed less expected counts, as (ad - bc) / N of each cell against all the others."""
    rest_of_row = counts.sum(axis=1, keepdims=True) - counts
    rest_of_column = counts.sum(axis=0, keepdims=True) - counts
    total = counts.sum(axis=(0, 1))
    elsewhere = total - counts - rest_of_row - rest_of_column
    return np.asarray((counts * elsewhere - rest_of_row * rest_of_column) / total)


def proportion_covariance(margins: Floats) -> Floats:
    """diag(p) - p p' for the proportions p of each stratum, indexed `[level, level, stratum]`."""
    total = margins.sum(axis=0)
    proportions = margins / total
    covariance = -proportions[:, np.newaxis] * proportions
    diagonal = np.arange(len(margins))
    covariance[diagonal, diagonal] = proportions * (total - margins) / total
    return np.asarray(covariance)


def occupied_covariance(margins: Floats) -> Floats:
    """The covariance if each occupied level held one person. It has the same null space."""
    return proportion_covariance((margins > 0).astype(np.float64))
