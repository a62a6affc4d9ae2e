"""The generalized Mantel-Haenszel test. Its formulas are in `kernels/definition.py`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from pygmh._base.arrays import Floats, Integers
from pygmh._base.errors import require_choice
from pygmh.survey.design import SamplingDesign
from pygmh.tables.build.any_form import TableLike, as_table
from pygmh.tables.contrasts import HYPOTHESES, Contrasts, Scores, checked_scores, contrasts_for
from pygmh.tables.design_based import design_based_test, require_counted_with
from pygmh.tables.kernels.batched import SideScores, scored_terms
from pygmh.tables.kernels.definition import definition, skeleton
from pygmh.tables.kernels.quadratic import (
    GeneralizedInverse,
    chi_square_pvalue,
    generalized_inverse,
)
from pygmh.tables.labelled import (
    Axis,
    LabelledTable,
    enforce_cells,
    enforce_levels,
    enforce_literal_size,
    is_costly,
)
from pygmh.tables.reasons import why_no_information, why_undefined
from pygmh.tables.results import ChiSquareResult


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScoredResult(ChiSquareResult):
    """Stands in for a `GMHResult`, whose matrices are worked out only if they are asked for."""

    _literal_test: Callable[[], Any]

    @cached_property
    def _literal(self) -> Any:
        return self._literal_test()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._literal, name)


def scored_test(
    table: LabelledTable,
    hypothesis: str,
    row_scores: Scores,
    column_scores: Scores,
    literal_test: Callable[[], Any],
) -> ScoredResult:
    asked, strata = HYPOTHESES[hypothesis], table.informative_strata
    rows = _side("row", table.rows, asked.scores_rows, row_scores, len(strata))
    columns = _side("column", table.columns, asked.scores_columns, column_scores, len(strata))
    Q, rank = math.nan, 0
    if strata.any():
        G, inverse = scored_terms(table.cells.in_strata(strata), rows, columns)
        Q, rank = float(inverse.quadratic_form(G)), int(inverse.rank)
    df = 0 if math.isnan(Q) else rank
    return ScoredResult(
        table=table,
        measure=hypothesis,
        label=asked.label,
        statistic=Q,
        df=df,
        pvalue=float(chi_square_pvalue(Q, df)),
        reason="" if df else why_undefined(table, rank),
        _literal_test=literal_test,
    )


def _side(side: str, axis: Axis, is_scored: bool, scores: Scores, strata: int) -> SideScores:
    checked: str | Floats | None = None
    if is_scored or scores is not None:
        # Scores that the hypothesis does not use are still checked, so a slip does not pass.
        checked = checked_scores(side, axis, scores)
    if not is_scored:
        enforce_levels(len(axis.levels))
        return None
    if isinstance(checked, str) and checked.startswith("logrank"):
        enforce_cells((len(axis.levels), strata))
    return checked


# Up to this condition number of W, about eleven digits of Q are sure.
_COMFORTABLE_CONDITION = 1e5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GMHResult(ChiSquareResult):
    """Q, and the matrices behind it. `V[k]` belongs to the stratum `strata_used[k]`."""

    strata_used: Integers
    strata_dropped: Integers
    """The strata with fewer than two people."""
    n: Floats
    """The counts, stacked column by column."""
    m: Floats
    """Their expectations."""
    column_factor: Floats
    """diag(c) - c c', the left Kronecker factor of V."""
    row_factor: Floats
    """diag(r) - r r', the right Kronecker factor of V."""
    V: Floats
    """The covariance of n."""
    row_contrasts: Contrasts
    column_contrasts: Contrasts
    A: Floats
    """C ⊗ R."""
    G_h: Floats
    """Each stratum's contribution A (n - m)."""
    W_h: Floats
    """Each stratum's contribution A V A'."""
    G: Floats
    W: Floats
    inverse: GeneralizedInverse


def gmh_test(
    table: TableLike,
    hypothesis: str = "general",
    *,
    row_scores: Scores = None,
    column_scores: Scores = None,
    row_contrasts: ArrayLike | None = None,
    column_contrasts: ArrayLike | None = None,
    design: SamplingDesign | None = None,
) -> GMHResult:
    """Test that rows and columns are independent within every stratum.

    It assumes independent people, unless the table has a sampling design. The strata may be thin.

    Args:
        table: An array `[row, column, stratum]`, a list of 2-D tables or a labelled table.
        hypothesis: `"general"`, `"row_means"`, `"column_means"` or `"correlation"`.
        row_scores: `"rank"`, `"ridit"`, `"modridit"`, `"logrank"`, `"logrank_ties"`, a score for
            each level, or a mapping from label to score. The default is the levels' values.
        column_scores: The same for the columns.
        row_contrasts: Your own R_h, one contrast in each row, in place of the hypothesis's.
        column_contrasts: Your own C_h.
        design: A table carries the design that `stratified_table` was given, so this is never
            needed. Any other design is refused.

    Returns:
        The `statistic` Q, its `df` and `pvalue`, and the matrices behind it. If the test is
        undefined, Q is NaN and `reason` says why.

    Notes:
        A side that is scored may be continuous, and the cost then follows the people.
        `"row_means"` with `column_scores="modridit"` is van Elteren's test.

    References:
        Landis, Heyman and Koch (1978), as equation 1 of Fidalgo and Quintanilla (2018) gives it.

    Examples:
        >>> import pygmh
        >>> arthritis = [[[19, 7, 6], [6, 5, 16]], [[10, 0, 1], [7, 2, 5]]]
        >>> pygmh.gmh_test(arthritis, "row_means")
        Row mean scores differ: statistic 14.6319, df 1, p 0.0001
          (2 × 3 in 2 strata)
    """
    require_choice("hypothesis", hypothesis, HYPOTHESES)
    checked = as_table(table, allows_design=True)
    require_counted_with(checked, design, "gmh_test")
    sides = (row_scores, column_scores, row_contrasts, column_contrasts)
    if checked.sampling is not None:
        enforce_literal_size((*checked.shape[:2], 1))
        test = design_based_test(checked, checked.sampling, hypothesis, *sides)
        return cast(GMHResult, replace(test, reason=why_no_information(checked) or test.reason))
    literal = partial(_literal_test, checked, hypothesis, *sides)
    is_scored = hypothesis != "general" and row_contrasts is None and column_contrasts is None
    if is_scored and is_costly(checked.shape):
        return cast(GMHResult, scored_test(checked, hypothesis, row_scores, column_scores, literal))
    return literal()


def _literal_test(
    checked: LabelledTable,
    hypothesis: str,
    row_scores: Scores,
    column_scores: Scores,
    row_contrasts: ArrayLike | None,
    column_contrasts: ArrayLike | None,
) -> GMHResult:
    enforce_literal_size(checked.shape)
    asked = HYPOTHESES[hypothesis]
    counts = checked.counts[:, :, checked.usable_strata]
    rows = contrasts_for(
        "row", checked.rows, counts.sum(axis=1), asked.scores_rows, row_scores, row_contrasts
    )
    columns = contrasts_for(
        "column",
        checked.columns,
        counts.sum(axis=0),
        asked.scores_columns,
        column_scores,
        column_contrasts,
    )
    is_own = "own" in (rows.kind, columns.kind)
    names = ("contrasts", "Own contrasts") if is_own else (hypothesis, asked.label)
    result = _from_definition(checked, rows, columns, *names)
    if result.inverse.condition > _COMFORTABLE_CONDITION:
        return _from_definition(checked, rows.in_stable_basis(), columns.in_stable_basis(), *names)
    return result


def _from_definition(
    table: LabelledTable, rows: Contrasts, columns: Contrasts, measure: str, label: str
) -> GMHResult:
    counts = table.counts[:, :, table.usable_strata]
    terms = definition(counts, rows.matrices, columns.matrices)
    G, W = terms.G[:, 0], terms.W
    inverse = generalized_inverse(W, skeleton(counts, rows.matrices, columns.matrices))
    Q = float(inverse.quadratic_form(G))  # G' W⁻ G
    df = 0 if np.isnan(Q) else int(inverse.rank)

    return GMHResult(
        measure=measure,
        label=label,
        statistic=Q,
        df=df,
        pvalue=float(chi_square_pvalue(Q, df)),
        reason="" if df else why_undefined(table, int(inverse.rank)),
        table=table,
        strata_used=np.flatnonzero(table.usable_strata),
        strata_dropped=np.flatnonzero(~table.usable_strata),
        n=terms.n[:, :, 0],
        m=terms.m[:, :, 0],
        column_factor=terms.V_c,
        row_factor=terms.V_r,
        V=terms.V,
        row_contrasts=rows,
        column_contrasts=columns,
        A=terms.A,
        G_h=terms.G_h[:, :, 0],
        W_h=terms.W_h,
        G=G,
        W=W,
        inverse=inverse,
    )
