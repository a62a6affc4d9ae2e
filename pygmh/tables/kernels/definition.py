"""The generalized Mantel-Haenszel statistic, to be read beside Fidalgo and Quintanilla (2018).

This literal form is the definition: `batched.py` is held equal to it. Each array
has the stratum h as its first axis, so one line computes a formula for all strata.
"""

from typing import NamedTuple

import numpy as np

from pygmh._base.arrays import Floats
from pygmh.tables.kernels.quadratic import (
    deviations,
    generalized_inverse,
    occupied_covariance,
    proportion_covariance,
)
from pygmh.tables.kernels.scores import centred


class Terms(NamedTuple):
    """The parts of equation 1, which is Q = G' W⁻ G. Vectors are matrices of one column."""

    n: Floats
    m: Floats
    V_c: Floats
    V_r: Floats
    V: Floats
    A: Floats
    G_h: Floats
    W_h: Floats
    G: Floats
    W: Floats


def definition(counts: Floats, R: Floats, C: Floats, U: Floats | None = None) -> Terms:
    """Equation 1, and the unnumbered formulas for n, m, V and A that follow it.

    `U` has each stratum's centred score, as `centred_stratum_scores` gives it.
    """
    N, r, c = _total(counts), _proportions(counts, "row"), _proportions(counts, "column")
    n = _stacked(counts)
    m = N * _kron(c, r)
    V_c = _covariance(counts, "column")  # diag(c) - c c'
    V_r = _covariance(counts, "row")  # diag(r) - r r'
    V = _kron(N**2 / (N - 1) * V_c, V_r)
    A = _kron(C, R)
    if U is not None:
        A = U @ A
    G_h = A @ _stacked(deviations(counts))  # A (n - m): the outer braces of equation 1
    W_h = A @ V @ A.mT  # The middle brace of equation 1
    return Terms(n, m, V_c, V_r, V, A, G_h, W_h, G=G_h.sum(axis=0), W=W_h.sum(axis=0))


def skeleton(counts: Floats, R: Floats, C: Floats) -> Floats:
    """Each W_h with the sizes taken out. Their sum gives W's rank: see `quadratic.py`."""
    factors = _skeleton(C, _margins(counts, "column")), _skeleton(R, _margins(counts, "row"))
    return _kron(*factors)


def centred_stratum_scores(u: Floats, W_h: Floats, skeletons: Floats) -> tuple[Floats, Floats]:
    """u_h - ū for each stratum, and the skeletons of the test that has those factors in A_h.

    The mean is ū = (Σ u_h W_h) W⁻, so an association that all strata share adds nothing to G.
    With several contrasts it is a matrix, since each weighs the strata in its own way.
    """
    if not len(u):
        return W_h, skeletons
    # Starting from a score of a stratum that counts removes a large offset exactly.
    shifted = (u - u[np.trace(W_h, axis1=1, axis2=2).argmax()]).reshape(-1, 1, 1)
    whole = skeletons.sum(axis=0)

    def centre(weights: Floats) -> Floats:
        root = generalized_inverse(weights.sum(axis=0), whole).root
        mean = (shifted * weights).sum(axis=0) @ root.T @ root
        return np.asarray(shifted * np.eye(len(whole)) - mean)

    unit = centre(skeletons)
    remaining = unit @ skeletons @ unit.mT
    # A contrast that only one stratum score informs has no trend. Rounding must not give it one.
    before = (shifted**2 * skeletons).sum(axis=0).diagonal()
    has_trend = (remaining.sum(axis=0).diagonal() > 1e-13 * before)[:, np.newaxis]
    return centre(W_h) * has_trend, remaining * has_trend * has_trend.T


def _margins(counts: Floats, side: str) -> Floats:
    return np.asarray(counts.sum(axis=1 if side == "row" else 0))


def _total(counts: Floats) -> Floats:
    return np.asarray(counts.sum(axis=(0, 1))).reshape(-1, 1, 1)


def _proportions(counts: Floats, side: str) -> Floats:
    return _margins(counts, side).T[:, :, np.newaxis] / _total(counts)


def _covariance(counts: Floats, side: str) -> Floats:
    return np.moveaxis(proportion_covariance(_margins(counts, side)), 2, 0)


def _kron(left: Floats, right: Floats) -> Floats:
    """`np.kron(left[h], right[h])` for every stratum h."""
    (strata, a, b), (_, c, d) = left.shape, right.shape
    return np.asarray(np.einsum("hab,hcd->hacbd", left, right)).reshape(strata, a * c, b * d)


def _stacked(cells: Floats) -> Floats:
    """Each stratum as a column vector in which the row index runs fastest."""
    rows, columns, strata = cells.shape
    return cells.T.reshape(strata, rows * columns, 1)


def _skeleton(contrasts: Floats, margins: Floats) -> Floats:
    occupied = (margins > 0).astype(np.float64)
    matrices = np.moveaxis(centred(np.moveaxis(contrasts, 0, 2), occupied), 2, 0)
    factor = matrices @ np.moveaxis(occupied_covariance(margins), 2, 0) @ matrices.mT
    trace = np.trace(factor, axis1=1, axis2=2).reshape(-1, 1, 1)
    return np.asarray(factor / np.where(trace > 0, trace, 1))
