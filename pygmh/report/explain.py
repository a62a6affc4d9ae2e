"""A generalized test worked step by step."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from pygmh._base.errors import InputError
from pygmh.report.typeset import (
    Section,
    Step,
    as_latex,
    as_markdown,
    as_text,
    counts_step,
    opening_steps,
    statistic_step,
)
from pygmh.survey.design import SamplingDesign
from pygmh.tables.build.any_form import TableLike
from pygmh.tables.contrasts import Contrasts, Scores
from pygmh.tables.design_based import DesignBasedResult
from pygmh.tables.gmh import GMHResult, gmh_test
from pygmh.tables.labelled import TooManyLevelsError


def design_sections(result: DesignBasedResult, max_strata: int) -> list[Section]:
    used = np.flatnonzero(result.table.usable_strata)
    opening = opening_steps(result.table, len(used), max_strata)
    for side, contrasts in (("row", result.row_contrasts), ("column", result.column_contrasts)):
        sentence = {
            "differences": f"The {side}s are nominal, so each is compared with the last.",
            "scores": f"The {side}s are scored. Centring the scores leaves Q unchanged.",
        }.get(contrasts.kind, f"Your {side} contrasts are centred, which leaves Q unchanged.")
        opening.append(Step(sentence, side[0].upper(), side[0].upper(), contrasts.matrices[0]))
    sentence = "Together they say which departures from independence count, in every stratum."
    opening.append(Step(sentence, "A = C ⊗ R", r"A = C \otimes R", result.A))
    strata = [_weighted_stratum(result, int(h)) for h in used[:max_strata]]
    return [Section(result.label, opening), *strata, Section("All strata", _weighted_total(result))]


def _weighted_stratum(result: DesignBasedResult, h: int) -> Section:
    cells = result.table.counts[:, :, h]
    expected = np.outer(cells.sum(axis=1), cells.sum(axis=0)) / cells.sum()
    steps = [
        counts_step(result.table, h),
        Step("Stack the cells column by column.", "n_h'", "n_h'", cells.T.ravel()),
        Step(
            "Under independence, the weighted proportions r and c give the expected cells.",
            "m_h' = N (c ⊗ r)'",
            r"m_h' = N_h (c_h \otimes r_h)'",
            expected.T.ravel(),
        ),
        Step(
            "The stratum contributes its departure.",
            "G_h' = (A (n_h - m_h))'",
            r"G_h' = \bigl(A (n_h - m_h)\bigr)'",
            result.G_h[h],
        ),
    ]
    return Section(f"h = {h + 1}: {result.table.strata.describe(h)}", steps)


def _weighted_total(result: DesignBasedResult) -> list[Step]:
    steps = [
        Step("Add up the departures.", "G' = Σ G_h'", r"G' = \sum_h G_h'", result.G),
        Step(
            "Do the same with each replicate's weights. The spread of these sums G_r, times the "
            "design's constant c, takes the place of the hypergeometric covariance.",
            "W = Σ c (G_r - G)(G_r - G)'",
            r"W = \sum_r c\, (G_r - G)(G_r - G)'",
            result.W,
        ),
        Step(
            "The rank of W is the test's degrees of freedom.",
            "k = rank(W)",
            r"k = \operatorname{rank}(W)",
            result.df,
        ),
    ]
    if np.isnan(result.statistic):
        return [*steps, Step(f"The test is undefined: {result.reason}.")]
    return [
        *steps,
        statistic_step(result.statistic),
        Step(
            f"W is itself an estimate, on the design's d = {result.design_df:,} df.",
            "F = Q (d - k + 1) / (d k)",
            r"F = Q\, \frac{d - k + 1}{d\, k}",
            result.f_statistic,
        ),
        Step(
            "Under independence, this is close to an F distribution.",
            "p = P(F(k, d - k + 1) ≥ F)",
            r"p = P(F_{k,\, d - k + 1} \ge F)",
            result.pvalue,
        ),
    ]


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """A test worked step by step, as `explain` returns it.

    It prints as text, shows as typeset mathematics in Jupyter, and converts to LaTeX.

    Attributes:
        result: What `gmh_test` returns, with every matrix in full.
        max_strata: The most strata that are shown.

    Examples:
        >>> import pygmh
        >>> worked = pygmh.explain([[3, 1], [2, 4]])
        >>> worked.result.m.tolist()
        [[2.0, 3.0, 2.0, 3.0]]
    """

    result: GMHResult | DesignBasedResult
    max_strata: int

    def __repr__(self) -> str:
        return as_text(self._sections)

    def to_latex(self) -> str:
        r"""The steps as LaTeX.

        Returns:
            The body of a document that loads `amsmath`. It fits the lines of the `article` class.

        Notes:
            A character that LaTeX's own fonts lack, such as a Chinese one, is set as its code
            point. If your document has a font for it, put `\newcommand{\pygmhchar}[2]{#2}` in
            the preamble.

        Examples:
            >>> import pygmh
            >>> print(pygmh.explain([[3, 1], [2, 4]]).to_latex().splitlines()[-4])
            \[ Q = G' W^{-} G = 1.5 \]
        """
        return as_latex(self._sections)

    def _repr_markdown_(self) -> str:
        return as_markdown(self._sections)

    def _repr_latex_(self) -> str:
        return self.to_latex()

    @cached_property
    def _sections(self) -> list[Section]:
        if isinstance(self.result, DesignBasedResult):
            return design_sections(self.result, self.max_strata)
        result, used = self.result, len(self.result.strata_used)
        opening = opening_steps(result.table, used, self.max_strata)
        strata = [_stratum(result, h) for h in range(min(used, self.max_strata))]
        return [Section(result.label, opening), *strata, Section("All strata", _total(result))]


def explain(
    table: TableLike,
    hypothesis: str = "general",
    *,
    row_scores: Scores = None,
    column_scores: Scores = None,
    row_contrasts: ArrayLike | None = None,
    column_contrasts: ArrayLike | None = None,
    design: SamplingDesign | None = None,
    max_strata: int | None = 4,
) -> Explanation:
    r"""Show how `gmh_test`, with the same arguments, reaches its result.

    Each stratum's counts are followed by their expectation m, their covariance V, the contrasts A,
    and the stratum's share of G and W. The sums then give Q = G' W⁻ G and its p-value.

    Args:
        table: A table in any form that `gmh_test` takes.
        hypothesis: `"general"`, `"row_means"`, `"column_means"` or `"correlation"`.
        row_scores: As in `gmh_test`.
        column_scores: As in `gmh_test`.
        row_contrasts: As in `gmh_test`.
        column_contrasts: As in `gmh_test`.
        design: As in `gmh_test`.
        max_strata: The most strata to show, or None for all. The sums always include them all.

    Returns:
        An `Explanation`, which prints the steps. Its `result` has every matrix in full.

    Raises:
        InputError: If the table has too many levels for its matrices to be formed, as a
            continuous endpoint may. `gmh_test` needs no such matrices for a scored side.

    Notes:
        The numbers shown are those from which the result was computed. With a sampling design,
        the replicates' covariance takes the place of V, and the p-value comes from F.

    References:
        The matrix form is that of Fidalgo and Quintanilla (2018), which the tutorial follows.

    Examples:
        >>> import pandas as pd, pygmh
        >>> counts = pd.DataFrame([[3, 1], [2, 4]], ["drug", "placebo"], ["cured", "ill"])
        >>> lines = str(pygmh.explain(counts)).splitlines()
        >>> print("\n".join(lines[6:10]))
        The stratum holds 10 people.
                     cured  ill
            drug         3    1
            placebo      2    4
        >>> lines[-3].strip()
        "Q = G' W⁻ G = 1.5"
    """
    if max_strata is not None and not (isinstance(max_strata, Integral) and max_strata >= 0):
        raise InputError(
            f"max_strata must be a whole number from 0 up, or None for all, not {max_strata!r}."
        )
    result = gmh_test(
        table,
        hypothesis,
        row_scores=row_scores,
        column_scores=column_scores,
        row_contrasts=row_contrasts,
        column_contrasts=column_contrasts,
        design=design,
    )
    try:
        strata = len(result.G_h)  # With many levels, the matrices are formed only now.
    except TooManyLevelsError:
        shape = " x ".join(f"{size:,}" for size in result.table.shape)
        raise InputError(
            f"This {shape} table is too large to explain, since the steps show a matrix with a "
            "row for each cell. The test itself needs none: run gmh_test (or leave out --explain). "
            "To see the steps, explain a few rows of the data."
        ) from None
    return Explanation(result, strata if max_strata is None else max_strata)


def _stratum(result: GMHResult, h: int) -> Section:
    position = int(result.strata_used[h])
    steps = [
        counts_step(result.table, position),
        Step("Stack the counts column by column.", "n_h'", "n_h'", result.n[h]),
        Step(
            "Under independence, the row proportions r and column proportions c give the "
            "expected counts.",
            "m_h' = N (c ⊗ r)'",
            r"m_h' = N_h (c_h \otimes r_h)'",
            result.m[h],
        ),
        Step(
            "The first Kronecker factor is the covariance of one person's column.",
            "V_c = diag(c) - c c'",
            r"V_c = \operatorname{diag}(c_h) - c_h c_h'",
            result.column_factor[h],
        ),
        Step(
            "The second is the covariance of one person's row.",
            "V_r = diag(r) - r r'",
            r"V_r = \operatorname{diag}(r_h) - r_h r_h'",
            result.row_factor[h],
        ),
        Step(
            "Their product is the covariance of the counts when the margins are fixed.",
            "V_h = N² / (N - 1) V_c ⊗ V_r",
            r"V_h = \frac{N_h^2}{N_h - 1} V_c \otimes V_r",
            result.V[h],
        ),
        *_contrast_steps(result.row_contrasts, h, "row", "R_h"),
        *_contrast_steps(result.column_contrasts, h, "column", "C_h"),
        Step(
            "Together they say which departures from independence count.",
            "A_h = C_h ⊗ R_h",
            r"A_h = C_h \otimes R_h",
            result.A[h],
        ),
        Step(
            "The stratum contributes its departure,",
            "G_h' = (A_h (n_h - m_h))'",
            r"G_h' = \bigl(A_h (n_h - m_h)\bigr)'",
            result.G_h[h],
        ),
        Step(
            "and that departure's covariance.",
            "W_h = A_h V_h A_h'",
            "W_h = A_h V_h A_h'",
            result.W_h[h],
        ),
    ]
    return Section(f"h = {position + 1}: {result.table.strata.describe(position)}", steps)


def _contrast_steps(contrasts: Contrasts, h: int, side: str, symbol: str) -> list[Step]:
    sentence = {
        "differences": f"The {side}s are nominal, so each is compared with the last.",
        "scores": "Centring the scores in the stratum leaves Q unchanged and keeps its digits.",
        "own": f"Your {side} contrasts are centred in the stratum, which leaves Q unchanged.",
        "identity": f"A rare level would lose digits in differences between {side}s, so the "
        "identity, which gives the same Q, takes their place.",
    }[contrasts.kind]
    steps = [Step(sentence, symbol, symbol, contrasts.matrices[h])]
    if contrasts.scores is None:
        return steps
    scores = Step(f"The {side}s are scored.", "scores", r"\text{scores}", contrasts.scores[h])
    return [scores, *steps]


def _total(result: GMHResult) -> list[Step]:
    rank = "The rank of W is the number of degrees of freedom"
    if result.df < len(result.G):
        rank += "; W is singular, so a generalized inverse is used"
    steps = [
        Step(
            "Add up the departures, so that those in one direction reinforce each other.",
            "G' = Σ G_h'",
            r"G' = \sum_h G_h'",
            result.G,
        ),
        Step(
            "The strata are independent, so their covariances add.",
            "W = Σ W_h",
            r"W = \sum_h W_h",
            result.W,
        ),
        Step(f"{rank}.", "df = rank(W)", r"\mathit{df} = \operatorname{rank}(W)", result.df),
    ]
    if np.isnan(result.statistic):
        return [*steps, Step(f"The test is undefined: {result.reason}.")]
    return [
        *steps,
        statistic_step(result.statistic),
        Step(
            "Under independence, Q follows a chi-square distribution in large samples.",
            "p = P(χ² ≥ Q)",
            r"p = P(\chi^2_{\mathit{df}} \ge Q)",
            result.pvalue,
        ),
    ]
