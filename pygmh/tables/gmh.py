"""The generalized Mantel-Haenszel test. Its formulas are in `kernels/definition.py`."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pygmh._base import text
from pygmh._base.arrays import Floats, Integers
from pygmh._base.errors import InputError, require_choice, setting
from pygmh._base.labels import position_of
from pygmh.survey.design import SamplingDesign
from pygmh.tables.build.any_form import TableLike, as_table
from pygmh.tables.build.direction import why_direction_is_needed
from pygmh.tables.contrasts import (
    HYPOTHESES,
    Contrasts,
    Scores,
    checked_scores,
    contrasts_for,
    stratum_values,
)
from pygmh.tables.design_based import design_based_test, require_counted_with
from pygmh.tables.kernels.batched import SideScores, scored_terms
from pygmh.tables.kernels.definition import centred_stratum_scores, definition, skeleton
from pygmh.tables.kernels.quadratic import (
    ALTERNATIVES,
    GeneralizedInverse,
    chi_square_pvalue,
    generalized_inverse,
    normal_pvalue,
)
from pygmh.tables.kernels.scores import NAMED_SCORES
from pygmh.tables.labelled import (
    Axis,
    LabelledTable,
    enforce_cells,
    enforce_levels,
    enforce_literal_size,
    frame_as_html,
    is_costly,
    refuse_with_design,
)
from pygmh.tables.results import ChiSquareResult, why_no_information, why_undefined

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
    stratum_scores: Floats | None
    """u, as given, or None if the strata were not scored."""
    centred_stratum_scores: Floats | None
    """u - ū, as a square matrix for each stratum. With one degree of freedom that is 1 x 1."""
    A: Floats
    """C ⊗ R, times u - ū if the strata are scored."""
    G_h: Floats
    """Each stratum's contribution A (n - m)."""
    W_h: Floats
    """Each stratum's contribution A V A'."""
    G: Floats
    W: Floats
    inverse: GeneralizedInverse

    def matrix(self, name: str, stratum: Hashable | None = None) -> pd.DataFrame:
        """One of the matrices, with each entry labelled by its cell or its contrast.

        Args:
            name: `"G"` or `"W"`, or a stratum's `"n"`, `"m"`, `"V"`, `"A"`, `"G_h"` or `"W_h"`.
            stratum: The stratum's label. By default, all that were used are stacked.

        Examples:
            >>> import pygmh
            >>> pygmh.gmh_test([[10, 20, 30], [20, 20, 20]]).matrix("G")
                               G
            (1 − 2, 1 − 3) -20.0
            (1 − 2, 2 − 3) -10.0
        """
        table = self.table
        cells = _crossed(table.rows.levels, table.columns.levels)
        contrasts = _crossed(
            self.row_contrasts.labels(table.rows), self.column_contrasts.labels(table.columns)
        )
        labels = {
            "n": (cells, ["n"]),
            "m": (cells, ["m"]),
            "V": (cells, cells),
            "A": (contrasts, cells),
            "G_h": (contrasts, ["G_h"]),
            "W_h": (contrasts, contrasts),
            "G": (contrasts, ["G"]),
            "W": (contrasts, contrasts),
        }
        require_choice("name", name, labels)
        values, (index, columns) = getattr(self, name), labels[name]
        if name in ("G", "W"):
            if stratum is not None:
                raise InputError(f"{name} is a sum over the strata. One stratum's is '{name}_h'.")
            return pd.DataFrame(values, index, columns)
        used = [table.strata.levels[h] for h in self.strata_used]
        if stratum is not None:
            position = position_of(stratum, used, "stratum", "the strata that were used")
            return pd.DataFrame(values[position], index, columns)
        stacked = pd.MultiIndex.from_product(
            [list(map(str, used)), index], names=[table.strata.name, None]
        )
        return pd.DataFrame(values.reshape(len(stacked), len(columns)), stacked, columns)

    def _repr_html_(self) -> str:
        sums = pd.concat({name: self.matrix(name) for name in ("G", "W")}, axis=1)
        return super()._repr_html_() + frame_as_html(sums.rename(columns={"G": ""}, level=1))


def _crossed(rows: Sequence[Hashable], columns: Sequence[Hashable]) -> list[str]:
    """Labels in the order of a Kronecker product, in which the row runs fastest."""
    return [f"({row}, {column})" for column in columns for row in rows]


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


def gmh_test(
    table: TableLike,
    hypothesis: str = "general",
    *,
    row_scores: Scores = None,
    column_scores: Scores = None,
    stratum_scores: Scores = None,
    row_contrasts: ArrayLike | None = None,
    column_contrasts: ArrayLike | None = None,
    alternative: str = "two-sided",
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
        stratum_scores: The same for ordered strata, such as age bands. Each A_h is multiplied by
            its stratum's centred score, which tests whether the association changes along them.
        row_contrasts: Your own R_h, one contrast in each row, in place of the hypothesis's.
        column_contrasts: Your own C_h.
        alternative: For a test of one contrast, such as the trend test or van Elteren's for two
            rows: `"two-sided"`, or that z is `"less"` or `"greater"` than 0.
        design: A table carries the design that `stratified_table` was given, so this is never
            needed. Any other design is refused.

    Returns:
        The `statistic` Q, its `df` and `pvalue`, and the matrices behind it. If the test is
        undefined, Q is NaN and `reason` says why. A test of one contrast also has the signed `z`,
        and its `direction` in words.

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
    require_choice("alternative", alternative, ALTERNATIVES)
    checked = as_table(table, allows_design=True)
    require_counted_with(checked, design, "gmh_test")
    sides = (row_scores, column_scores, row_contrasts, column_contrasts)
    if checked.sampling is not None:
        if stratum_scores is not None:
            raise refuse_with_design("`stratum_scores`")
        if alternative != "two-sided":
            raise refuse_with_design("A one-sided test")
        enforce_literal_size((*checked.shape[:2], 1))
        test = design_based_test(checked, checked.sampling, hypothesis, *sides)
        return cast(GMHResult, replace(test, reason=why_no_information(checked) or test.reason))
    literal = partial(_literal_test, checked, hypothesis, *sides, stratum_scores)
    is_plain = all(given is None for given in (row_contrasts, column_contrasts, stratum_scores))
    result: ChiSquareResult
    if hypothesis != "general" and is_plain and is_costly(checked.shape):
        result = _scored_test(checked, hypothesis, row_scores, column_scores, literal)
    else:
        result = literal()
    if alternative == "two-sided":
        return cast(GMHResult, result)
    result = _one_sided(result, alternative)
    _require_direction(checked, hypothesis, *sides)
    return cast(GMHResult, result)


def _literal_test(
    table: LabelledTable,
    hypothesis: str,
    row_scores: Scores,
    column_scores: Scores,
    row_contrasts: ArrayLike | None,
    column_contrasts: ArrayLike | None,
    stratum_scores: Scores,
) -> GMHResult:
    enforce_literal_size(table.shape)
    asked = HYPOTHESES[hypothesis]
    counts = table.counts[:, :, table.usable_strata]
    rows = contrasts_for(
        "row", table.rows, counts.sum(axis=1), asked.scores_rows, row_scores, row_contrasts
    )
    columns = contrasts_for(
        "column",
        table.columns,
        counts.sum(axis=0),
        asked.scores_columns,
        column_scores,
        column_contrasts,
    )
    is_own = "own" in (rows.kind, columns.kind)
    measure, label = ("contrasts", "Own contrasts") if is_own else (hypothesis, asked.label)
    u = None
    if stratum_scores is not None:
        u = stratum_values(table, stratum_scores)[table.usable_strata]
        measure, label = f"{measure}_stratum_trend", f"{label}, trend across strata"
    result = _from_definition(table, rows, columns, u, measure, label)
    if result.inverse.condition > _COMFORTABLE_CONDITION:
        rows, columns = rows.in_stable_basis(), columns.in_stable_basis()
        return _from_definition(table, rows, columns, u, measure, label)
    return result


def _from_definition(
    table: LabelledTable,
    rows: Contrasts,
    columns: Contrasts,
    u: Floats | None,
    measure: str,
    label: str,
) -> GMHResult:
    counts, R, C = table.counts[:, :, table.usable_strata], rows.matrices, columns.matrices
    terms, skeletons, U = definition(counts, R, C), skeleton(counts, R, C), None
    has_information = skeletons.any()
    if u is not None:
        U, skeletons = centred_stratum_scores(u, terms.W_h, skeletons)
        terms = definition(counts, R, C, U)
    G, W = terms.G[:, 0], terms.W
    inverse = generalized_inverse(W, skeletons.sum(axis=0))
    Q = float(inverse.quadratic_form(G))  # G' W⁻ G
    df = 0 if np.isnan(Q) else int(inverse.rank)
    reason = "" if df else why_undefined(table, int(inverse.rank))
    if has_information and not inverse.rank:
        reason = "a trend needs two strata that add to the test and have different scores"

    z, direction = math.nan, ""
    if len(G) == 1 and df:
        z = math.copysign(math.sqrt(Q), G[0])
        row, column = (side.matrices[:, 0].sum(axis=0) for side in (rows, columns))
        direction = _direction(table, row, column)
        if u is not None:
            direction += ", more so in the strata with higher scores"
    return GMHResult(
        measure=measure,
        label=label,
        statistic=Q,
        df=df,
        pvalue=float(chi_square_pvalue(Q, df)),
        reason=reason,
        z=z,
        direction=direction,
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
        stratum_scores=u,
        centred_stratum_scores=U,
        A=terms.A,
        G_h=terms.G_h[:, :, 0],
        W_h=terms.W_h,
        G=G,
        W=W,
        inverse=inverse,
    )


def _scored_test(
    table: LabelledTable,
    hypothesis: str,
    row_scores: Scores,
    column_scores: Scores,
    literal_test: Callable[[], Any],
) -> ScoredResult:
    """The test from the occupied cells alone, so that a scored side may be continuous."""
    asked, strata = HYPOTHESES[hypothesis], table.informative_strata
    rows = _side("row", table.rows, asked.scores_rows, row_scores, len(strata))
    columns = _side("column", table.columns, asked.scores_columns, column_scores, len(strata))
    Q, z, rank, direction = math.nan, math.nan, 0, ""
    if strata.any():
        G, inverse = scored_terms(table.cells.in_strata(strata), rows, columns)
        Q, rank = float(inverse.quadratic_form(G)), int(inverse.rank)
        if len(G) <= 2 and rank:  # An unscored side of two levels has one contrast.
            z = math.copysign(math.sqrt(Q), G[0])
            row, column = map(_rising, (rows, columns), table.shape)
            direction = _direction(table, row, column)
    df = 0 if math.isnan(Q) else rank
    return ScoredResult(
        table=table,
        measure=hypothesis,
        label=asked.label,
        statistic=Q,
        df=df,
        pvalue=float(chi_square_pvalue(Q, df)),
        reason="" if df else why_undefined(table, rank),
        z=z,
        direction=direction,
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


def _rising(scores: SideScores, levels: int) -> Floats:
    """Numbers that put the levels in the order of one side's contrast."""
    if scores is None:
        return np.array([1.0, -1.0])
    return NAMED_SCORES[scores](np.ones((levels, 1)))[:, 0] if isinstance(scores, str) else scores


def _direction(table: LabelledTable, row: Floats, column: Floats) -> str:
    """What a positive z means, from the coefficients of the rows and of the columns."""

    def top(axis: Axis, coefficients: Floats) -> str:
        level = int(coefficients.argmax())
        if len(axis.levels) == 2:
            return axis.describe(level)
        return text.printable(f"a higher score of {axis.name} (highest at {axis.levels[level]})")

    return f"z is positive where {top(table.rows, row)} goes with {top(table.columns, column)}"


def _one_sided(result: ChiSquareResult, alternative: str) -> ChiSquareResult:
    if result.df and not result.direction:
        raise InputError(
            f"Only a test of one contrast can be one-sided, and {result.label!r} has several in "
            "this table. Score both sides with 'correlation', or compare two rows with 'row_means'."
        )
    return replace(
        result,
        label=f"{result.label}, z {alternative} than 0",
        pvalue=normal_pvalue(result.z, alternative),
        alternative=alternative,
    )


def _require_direction(
    table: LabelledTable,
    hypothesis: str,
    row_scores: Scores,
    column_scores: Scores,
    row_contrasts: ArrayLike | None,
    column_contrasts: ArrayLike | None,
) -> None:
    """Refuse a one-sided test whose side would be chosen by how two levels happen to sort."""
    asked = HYPOTHESES[hypothesis]
    has_own_rows, has_own_columns = row_contrasts is not None, column_contrasts is not None
    # Scores and own contrasts give a side its direction. Any other takes it from the levels' order.
    unnamed = replace(
        table,
        needs_treatment=table.needs_treatment and not (asked.scores_rows or has_own_rows),
        needs_event=table.needs_event and not (asked.scores_columns or has_own_columns),
    )
    if unnamed.needs_direction:
        raise InputError(f"A one-sided test is {why_direction_is_needed(unnamed)}.")
    if asked.scores_rows and not has_own_rows:
        _require_rise("row", "treatment", table.rows, row_scores, table.needs_treatment)
    if asked.scores_columns and not has_own_columns:
        _require_rise("column", "event", table.columns, column_scores, table.needs_event)


def _require_rise(side: str, role: str, axis: Axis, scores: Scores, lack_is_first: bool) -> None:
    """Of two levels that the user did not score, the treatment or the event must be the higher."""
    if len(axis.levels) != 2 or not (scores is None or isinstance(scores, str)):
        return
    meant, top = int(lack_is_first), int(_rising(checked_scores(side, axis, scores), 2).argmax())
    if top != meant:
        for_meant, for_top = (setting(f"{side}_scores", [1 - k, k]) for k in (meant, top))
        raise InputError(
            f"A one-sided test needs a direction: {axis.describe(meant)} stands as the {role}, but "
            f"{axis.describe(top)} has the higher score. Give {for_meant} for a z that rises with "
            f"{axis.describe(meant)}, or {for_top} for the reverse."
        )
