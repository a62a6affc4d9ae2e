"""Conditional p-values by sampling tables with the observed margins."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pygmh._base import limits
from pygmh._base.arrays import Floats
from pygmh._base.errors import InputError
from pygmh.tables.build.any_form import TableLike, as_table, require_whole_counts
from pygmh.tables.contrasts import Scores
from pygmh.tables.gmh import GMHResult, gmh_test
from pygmh.tables.results import ChiSquareResult

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MonteCarloResult(ChiSquareResult):
    standard_error: float
    """The Monte Carlo standard error of `pvalue`."""
    resamples: int
    seed: int
    draws: Floats | None = None
    """Q for each sampled table, if `keep_draws` asked for them."""

    def tidy_row(self, confidence_level: float = 0.95) -> dict[str, Any]:
        return super().tidy_row() | {"pvalue_se": self.standard_error}


def monte_carlo_test(
    table: TableLike,
    hypothesis: str = "general",
    *,
    resamples: int = 9_999,
    seed: int = 0,
    keep_draws: bool = False,
    row_scores: Scores = None,
    column_scores: Scores = None,
    row_contrasts: ArrayLike | None = None,
    column_contrasts: ArrayLike | None = None,
) -> MonteCarloResult:
    """`gmh_test` with a conditional p-value, for tables too sparse for chi-square.

    The p-value is (1 + samples whose Q is at least the observed one) / (1 + `resamples`).
    It assumes independent people, and samples tables with the observed margins.

    Args:
        table: As in `gmh_test`, with whole counts and at most 200 levels a side.
        hypothesis: As in `gmh_test`, as are the scores and the contrasts.
        resamples: How many tables to sample.
        seed: The same seed gives the same p-value.
        keep_draws: Return each sampled table's Q in `draws`, to plot its distribution.

    Returns:
        The `statistic`, and the `pvalue` with its Monte Carlo `standard_error`.

    Examples:
        >>> import pygmh
        >>> result = pygmh.monte_carlo_test([[3, 0], [0, 3]])
        >>> abs(result.pvalue - 2 / 20) < 3 * result.standard_error
        True
    """
    observed = gmh_test(
        as_table(table, "monte_carlo_test"),
        hypothesis,
        row_scores=row_scores,
        column_scores=column_scores,
        row_contrasts=row_contrasts,
        column_contrasts=column_contrasts,
    )
    return resampled(observed, resamples, seed, keep_draws)


def resampled(
    observed: GMHResult, resamples: int, seed: int, keep_draws: bool = False
) -> MonteCarloResult:
    for argument, value, least in (("resamples", resamples, 1), ("seed", seed, 0)):
        if not isinstance(value, int | np.integer) or value < least:
            raise InputError(f"{argument} must be a whole number from {least} up, not {value!r}.")
    require_whole_counts(observed.table, "A Monte Carlo test")
    limits.enforce(
        int(resamples) * observed.n.size,
        limits.MONTE_CARLO_CELLS,
        "Too many cells to sample",
        "Ask for fewer resamples.",
    )
    limits.enforce(
        observed.n.sum(axis=1).max(initial=0),
        limits.EXACT_SUPPORT,
        "Too many people in a stratum to sample",
        "With counts this large, use the chi-square p-value.",
    )
    pvalue, draws = math.nan, [np.empty(0)]
    if observed.df:
        generator = np.random.default_rng(seed)
        step = max(_CELLS_AT_ONCE // observed.n.shape[1], 1)
        # Tables that tie with the observed one must count, whatever the rounding.
        threshold = observed.statistic - 1e-9 * max(observed.statistic, 1)
        at_least = 0
        for done in range(0, resamples, step):
            sampled = _sampled_q(observed, min(step, resamples - done), generator)
            at_least += int((sampled >= threshold).sum())
            if keep_draws:
                draws.append(sampled)
        pvalue = (at_least + 1) / (resamples + 1)
    return MonteCarloResult(
        table=observed.table,
        measure=f"{observed.measure}_monte_carlo",
        label=f"{observed.label}, Monte Carlo",
        statistic=observed.statistic,
        df=observed.df,
        pvalue=pvalue,
        reason=observed.reason,
        standard_error=math.sqrt(pvalue * (1 - pvalue) / resamples),
        resamples=resamples,
        seed=seed,
        draws=np.concatenate(draws) if keep_draws else None,
    )


def _sampled_q(observed: GMHResult, samples: int, generator: np.random.Generator) -> Floats:
    """With the margins fixed, so are the scores, m and W. Only G varies."""
    from scipy.stats import random_table

    G = np.zeros((samples, len(observed.G)))
    for stratum, A, m in zip(observed.strata_used, observed.A, observed.m, strict=True):
        counts = observed.table.counts[:, :, stratum].astype(np.int64)
        rows, columns = counts.sum(axis=1), counts.sum(axis=0)
        if min(np.count_nonzero(rows), np.count_nonzero(columns)) < 2:
            continue
        tables = random_table.rvs(
            rows[rows > 0], columns[columns > 0], size=samples, random_state=generator
        )
        occupied = m > 0
        G += (tables.transpose(0, 2, 1).reshape(samples, -1) - m[occupied]) @ A[:, occupied].T
    return observed.inverse.quadratic_form(G)
