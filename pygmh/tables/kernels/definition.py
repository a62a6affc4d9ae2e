"""The generalized Mantel-Haenszel statistic, to be read beside Fidalgo and Quintanilla (2018).

This literal form is the definition: `batched.py` and `scored.py` are held equal to it. Each array
has the stratum h as its first axis, so one line computes a formula for all strata.
"""

from typing import NamedTuple

import numpy as np

from pygmh._base.arrays import Floats
from pygmh.tables.kernels.quadratic import deviations, occupied_covariance, proportion_covariance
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


def definition(counts: Floats, R: Floats, C: Floats) -> Terms:
    """Equation 1, and the unnumbered formulas for n, m, V and A that follow it."""
    N, r, c = _total(counts), _proportions(counts, "row"), _proportions(counts, "column")
    n = _stacked(counts)
    m = N * _kron(c, r)
    V_c = _covariance(counts, "column")  # diag(c) - c c'
    V_r = _covariance(counts, "row")  # diag(r) - r r'
    V = _kron(N**2 / (N - 1) * V_c, V_r)
    A = _kron(C, R)
    G_h = A @ _stacked(deviations(counts))  # A (n - m): the outer braces of equation 1
    W_h = A @ V @ A.mT  # The middle brace of equation 1
    return Terms(n, m, V_c, V_r, V, A, G_h, W_h, G=G_h.sum(axis=0), W=W_h.sum(axis=0))


def skeleton(counts: Floats, R: Floats, C: Floats) -> Floats:
    """W with the sizes taken out, from which its rank is read: see `quadratic.py`."""
    factors = _skeleton(C, _margins(counts, "column")), _skeleton(R, _margins(counts, "row"))
    return np.asarray(_kron(*factors).sum(axis=0))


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
