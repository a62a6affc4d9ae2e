"""Tests and estimates of a table from a weighted or clustered sample."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pygmh._base.arrays import Floats, ratio
from pygmh._base.errors import InputError
from pygmh.survey import replication
from pygmh.survey.design import require_rank
from pygmh.survey.replication import logarithm_of_quotient, quotient, wald_tests
from pygmh.tables.contrasts import HYPOTHESES, Contrasts, Scores, contrasts_for
from pygmh.tables.kernels.batched import gmh_tests
from pygmh.tables.kernels.effects import Effects
from pygmh.tables.kernels.stack import TableStack
from pygmh.tables.labelled import Axis, LabelledTable, Sampling
from pygmh.tables.results import NO_INFORMATION, NO_VARIANCE, ChiSquareResult

_FEW_REMAINING_DF = 5
_ESTIMATORS = {
    "odds_ratio": (replication.odds_ratio, logarithm_of_quotient),
    "risk_ratio": (replication.risk_ratio, logarithm_of_quotient),
    "risk_difference": (replication.risk_difference, quotient),
}


class TooFewReplicatesError(InputError):
    """A test has more degrees of freedom than the design."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DesignBasedResult(ChiSquareResult):
    """What `gmh_test` returns for a table with a sampling design.

    Attributes:
        statistic: Q = G' W⁻ G.
        df: k, the rank of W.
        pvalue: The probability above `f_statistic` in F(k, `design_df` - k + 1).
        f_statistic: Q (`design_df` - k + 1) / (`design_df` k).
        design_df: The design's degrees of freedom.
        A: C ⊗ R, the same in every stratum.
        G_h: Each stratum's A (n - m), from its sums of weights.
        G: Their sum.
        W: The replicate covariance of G.
    """

    design_df: int
    f_statistic: float
    row_contrasts: Contrasts
    column_contrasts: Contrasts
    A: Floats
    G_h: Floats
    G: Floats
    W: Floats

    def tidy_row(self, confidence_level: float = 0.95) -> dict[str, Any]:
        row, remaining = super().tidy_row(confidence_level), self.design_df - self.df + 1
        if self.df > 1 and remaining < _FEW_REMAINING_DF:
            row["note"] = f"it leaves the design only {remaining} df, so it has little power"
        return row


def design_based_test(
    table: LabelledTable,
    sampling: Sampling,
    hypothesis: str,
    row_scores: Scores = None,
    column_scores: Scores = None,
    row_contrasts: ArrayLike | None = None,
    column_contrasts: ArrayLike | None = None,
) -> DesignBasedResult:
    """The generalized test, with the replicate covariance of G in place of the hypergeometric."""
    asked, design = HYPOTHESES[hypothesis], sampling.design
    rows = _contrasts("row", table.rows, asked.scores_rows, row_scores, row_contrasts)
    columns = _contrasts(
        "column", table.columns, asked.scores_columns, column_scores, column_contrasts
    )
    is_own = "own" in (rows.kind, columns.kind)
    measure, label = ("contrasts", "Own contrasts") if is_own else (hypothesis, asked.label)
    rank = _rank(sampling.people, rows, columns)
    test = f"the test {label!r} of {table.rows.name!r} by {table.columns.name!r}"
    try:
        require_rank(design, rank, test, "merge levels")
    except InputError as error:
        raise TooFewReplicatesError(*error.args) from None

    (R, to_rows), (C, to_columns) = _stable_basis(rows), _stable_basis(columns)
    contrasted = partial(replication.contrasts, rows=R, columns=C)
    sums = design.replication.replicated(sampling.placed, contrasted)
    W = sums.covariance(lambda G: G)
    found = wald_tests(sums.full.T, W, np.array([sampling.weights.sum()]), design.df)
    Q, k = float(found.statistic[0]), int(found.df[0])
    to_given = np.kron(to_columns, to_rows)
    return DesignBasedResult(
        measure=measure,
        label=label,
        statistic=Q,
        df=k,
        pvalue=float(found.pvalue[0]),
        reason="" if k else NO_VARIANCE if rank else NO_INFORMATION,
        table=table,
        design_df=design.df,
        f_statistic=Q * (design.df - k + 1) / (design.df * k) if k else math.nan,
        row_contrasts=rows,
        column_contrasts=columns,
        A=np.kron(columns.matrices[0], rows.matrices[0]),
        G_h=(to_given @ contrasted(sampling.weights)).T,
        G=to_given @ sums.full[:, 0],
        W=to_given @ W[0] @ to_given.T,
    )


def design_based_effects(sampling: Sampling, measure: str, *, by_stratum: bool = False) -> Effects:
    """A 2 x 2 table's common estimate, or each stratum's own, with its replicate standard error.

    For a ratio it is that of the logarithm. It is NaN if any replicate's estimate is undefined.
    """
    of_stratum, estimator = _ESTIMATORS[measure]
    placed = sampling.placed
    if by_stratum:
        placed = replace(placed, sizes=np.ones(placed.sizes[0], np.intp))
    sums = sampling.design.replication.replicated(placed, of_stratum)
    return Effects(ratio(*sums.full), sums.standard_error(estimator))


def require_counted_with(table: LabelledTable, design: object, function: str) -> None:
    """Counts no longer say who is in which cell, so a design cannot be added to them."""
    if design is not None and (table.sampling is None or table.sampling.design is not design):
        raise InputError(
            "A sampling design describes people, and this table was counted without that design. "
            f"Give it where they are counted: {function}(stratified_table(data, row, column, "
            "strata, design=design))."
        )


def _contrasts(
    side: str, axis: Axis, is_scored: bool, scores: Scores, own: ArrayLike | None
) -> Contrasts:
    if isinstance(scores, str):
        raise InputError(
            f"{side}_scores cannot be {scores!r} with a sampling design: such scores come from "
            "counts of people. Give a number for each level, or none for the levels' own values."
        )
    margins = np.ones((len(axis.levels), 1))
    return contrasts_for(side, axis, margins, is_scored, scores, own)  # type: ignore[arg-type]


def _stable_basis(contrasts: Contrasts) -> tuple[Floats, Floats]:
    """The same hypothesis with coefficients near 1, and the matrix that turns it into the given.

    Where it spans all contrasts each level is its own, so that a rare one keeps its digits.
    """
    given = contrasts.matrices[0]
    if contrasts.spans_all and len(given) != 1:
        return np.eye(given.shape[1]), given
    sizes = np.abs(given).max(axis=1)
    return given / np.where(sizes > 0, sizes, 1)[:, np.newaxis], np.diag(sizes)


def _rank(people: Floats, rows: Contrasts, columns: Contrasts) -> int:
    """The rank that W would have with replicates enough, which the occupied cells decide."""
    sides = (rows, columns)
    if any(side.kind == "own" and not side.spans_all for side in sides):
        return math.prod(int(np.linalg.matrix_rank(side.matrices[0])) for side in sides)
    usable = people[:, :, people.sum(axis=(0, 1)) >= 2]
    if min(usable.shape[:2]) < 2 or not usable.shape[2]:
        return 0
    scores = [None if side.scores is None else side.scores[0] for side in sides]
    return int(gmh_tests(TableStack(usable, np.array(usable.shape[2:])), *scores).df[0])
