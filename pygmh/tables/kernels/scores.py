"""Scores for ordered levels. Margins and scores are indexed `[level, stratum]`."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pygmh._base.arrays import Floats, compact

RANK_DIVISORS: dict[str, Callable[[Floats], Floats]] = {
    "rank": np.ones_like,
    "ridit": lambda N: N,
    "modridit": lambda N: N + 1,
}
"""What each kind of rank score divides the midranks by, in a stratum of N people."""


def rank_scores(kind: str, margins: Floats) -> Floats:
    midranks = np.cumsum(margins, axis=0) - (margins - 1) / 2
    N = margins.sum(axis=0)
    # Where there is nobody to rank, any finite scores will do.
    return np.asarray(midranks / RANK_DIVISORS[kind](np.where(N > 0, N, 1.0)))


def logrank(margins: Floats) -> Floats:
    """Equation 2 of Fidalgo and Quintanilla (2018)."""
    # An empty top level would divide by zero. The half enters the scores, never the counts.
    totals = margins + 0.5 * (margins[-1] == 0)
    at_or_above = np.cumsum(totals[::-1], axis=0)[::-1]
    return np.asarray(1 - np.cumsum(totals / at_or_above, axis=0))


def logrank_ties(margins: Floats) -> Floats:
    """Log-rank scores, averaged over the levels that hold equally many people."""
    _, size = np.unique(margins.ravel(), return_inverse=True)
    strata = margins.shape[1]
    _, tie = compact((size.reshape(margins.shape) * strata + np.arange(strata)).ravel())
    means = np.bincount(tie, logrank(margins).ravel()) / np.bincount(tie)
    return np.asarray(means[tie].reshape(margins.shape))


NAMED_SCORES: dict[str, Callable[[Floats], Floats]] = {
    **{kind: partial(rank_scores, kind) for kind in RANK_DIVISORS},
    "logrank": logrank,
    "logrank_ties": logrank_ties,
}


def centred(scores: Floats, margins: Floats) -> Floats:
    """Scores `[..., level, stratum]` less their mean in each stratum, which leaves Q unchanged."""
    # Starting from the commonest level's score removes a large offset exactly, and makes scores
    # that are constant over the occupied levels exactly zero there.
    is_commonest = np.arange(len(margins))[:, np.newaxis] == margins.argmax(axis=0)
    shifted = scores - (scores * is_commonest).sum(axis=-2, keepdims=True)
    mean = (shifted * margins).sum(axis=-2, keepdims=True) / margins.sum(axis=0)
    return np.asarray(shifted - mean)
