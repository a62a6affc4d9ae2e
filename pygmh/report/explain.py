"""A generalized test worked step by step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pygmh._base import text
from pygmh._base.errors import InputError
from pygmh.report import typeset
from pygmh.report.typeset import Label, Matrix, Section, Step
from pygmh.survey.design import SamplingDesign
from pygmh.tables.build.any_form import TableLike
from pygmh.tables.contrasts import Contrasts, Scores
from pygmh.tables.design_based import DesignBasedResult
from pygmh.tables.gmh import GMHResult, gmh_test
from pygmh.tables.kernels.definition import Terms, definition, skeleton
from pygmh.tables.kernels.quadratic import generalized_inverse
from pygmh.tables.labelled import Axis, TooManyLevelsError

Numbers = NDArray[Any]
"""Floats, or `Fraction` objects."""

_CELLS_IN_FRACTIONS, _STRATA_IN_FRACTIONS = 16, 30


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """A test worked step by step, as `explain` returns it.

    It prints as text, shows as labelled tables in a notebook, and converts to HTML and LaTeX.

    Attributes:
        result: What `gmh_test` returns, with every matrix in full.
        max_strata: The most strata that are shown.
        max_size: The most rows and columns that are shown of a matrix, or None for all.
        fractions: Whether the numbers are exact fractions.

    Examples:
        >>> import pygmh
        >>> worked = pygmh.explain([[3, 1], [2, 4]])
        >>> worked.result.m.tolist()
        [[2.0, 3.0, 2.0, 3.0]]
    """

    result: GMHResult | DesignBasedResult
    max_strata: int
    max_size: int | None = 16
    fractions: bool = False

    def __repr__(self) -> str:
        return typeset.as_text(self._sections, self.max_size)

    def to_html(self, *, page: bool = True) -> str:
        """The steps as HTML, which loads nothing from a network.

        Args:
            page: Return a whole page, or else an element to put in a page of your own.

        Examples:
            >>> import pathlib, pygmh
            >>> html = pygmh.explain([[3, 1], [2, 4]]).to_html()
            >>> _ = pathlib.Path("steps.html").write_text(html, encoding="utf-8")
        """
        from pygmh.report.pages import render

        steps = typeset.as_html(self._sections, self.max_size)
        return render("explanation.html", title="Step by step", steps=steps) if page else steps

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
        return typeset.as_latex(self._sections, self.max_size)

    def _repr_html_(self) -> str:
        return str(self.to_html(page=False))

    def _repr_latex_(self) -> str:
        return self.to_latex()

    @cached_property
    def _sections(self) -> list[Section]:
        result, labels = self.result, _label_entries(self.result)
        opening = Section(result.label, [*self._describe_table(), *_state_hypothesis(result)])
        if isinstance(result, DesignBasedResult):
            return [opening, *_design_sections(result, labels, self.max_strata)]
        return [opening, *_Calculation(result, labels, self.fractions).sections(self.max_strata)]

    def _describe_table(self) -> Iterator[Step]:
        table = self.result.table
        cells = table.shape[0] * table.shape[1]
        yield from map(Step, table.describe())
        if (strata := int(table.usable_strata.sum())) > self.max_strata:
            yield Step(
                f"Abridged: the steps cover {self.max_strata:,} of "
                f"{strata:,} {'stratum' if strata == 1 else 'strata'}. The sums include them all, "
                "and `max_strata` shows more."
            )
        if self.max_size is not None and max(cells, strata) > self.max_size:
            yield Step(
                f"Abridged: dots stand for the middle of a matrix with over {self.max_size} rows "
                "or columns, and `max_size` shows more."
            )
        if self.fractions:
            yield Step(
                "The fractions are exact. A result is in rounded decimals if one of its fractions "
                f"has over {typeset.LONGEST_FRACTION} characters."
            )


def explain(
    table: TableLike,
    hypothesis: str = "general",
    *,
    row_scores: Scores = None,
    column_scores: Scores = None,
    stratum_scores: Scores = None,
    row_contrasts: ArrayLike | None = None,
    column_contrasts: ArrayLike | None = None,
    design: SamplingDesign | None = None,
    max_strata: int | None = 4,
    max_size: int | None = 16,
    fractions: bool = False,
) -> Explanation:
    r"""Show how `gmh_test`, with the same arguments, reaches its result.

    Each stratum's counts and margins are followed by their expectation m, their covariance V, the
    contrasts A, and the stratum's share of G and W. The sums then give Q = G' W⁻ G and its p-value.

    Args:
        table: A table in any form that `gmh_test` takes.
        hypothesis: `"general"`, `"row_means"`, `"column_means"` or `"correlation"`.
        row_scores: As in `gmh_test`.
        column_scores: As in `gmh_test`.
        stratum_scores: As in `gmh_test`.
        row_contrasts: As in `gmh_test`.
        column_contrasts: As in `gmh_test`.
        design: As in `gmh_test`.
        max_strata: The most strata to show, or None for all. The sums always include them all.
        max_size: The most rows and columns to show of a matrix, or None for all. The default shows
            every matrix of a 4 × 4 table whole.
        fractions: Work in exact fractions, for a table of up to 16 cells and 30 strata.

    Returns:
        An `Explanation`, which prints the steps. Its `result` has every matrix in full.

    Raises:
        InputError: If the table has too many levels for its matrices to be formed, as a
            continuous endpoint may. `gmh_test` needs no such matrices for a scored side.

    Notes:
        Scores and contrasts are shown as they were given. `result.A` has them centred in each
        stratum, which keeps digits and changes neither G nor W. With a sampling design, the
        replicates' covariance takes the place of V, and the p-value comes from F.

    References:
        The matrix form is that of Fidalgo and Quintanilla (2018), which the course follows.

    Examples:
        >>> import pandas as pd, pygmh
        >>> counts = pd.DataFrame([[3, 1], [2, 4]], ["drug", "placebo"], ["cured", "ill"])
        >>> lines = str(pygmh.explain(counts, fractions=True)).splitlines()
        >>> start = lines.index("The stratum holds 10 people.")
        >>> print("\n".join(lines[start + 1 : start + 5]))
                     cured  ill  total
            drug         3    1      4
            placebo      2    4      6
            total        5    5     10
        >>> lines[-3].strip()
        "Q = G' W⁻ G = 3/2 = 1.5"
    """
    for name, value, least in (("max_strata", max_strata, 0), ("max_size", max_size, 2)):
        if value is not None and not (isinstance(value, Integral) and value >= least):
            raise InputError(f"`{name}` must be a whole number from {least} up, not {value!r}.")
    result = gmh_test(
        table,
        hypothesis,
        row_scores=row_scores,
        column_scores=column_scores,
        stratum_scores=stratum_scores,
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
            "row for each cell. The test itself needs none: run gmh_test, or leave out `explain`. "
            "To see the steps, explain a few rows of the data."
        ) from None
    if fractions:
        _require_fractions(result)
    return Explanation(result, strata if max_strata is None else max_strata, max_size, fractions)


# The labels of entries


class _Labels(NamedTuple):
    rows: list[Label]
    columns: list[Label]
    strata: list[Label]
    """Of the strata that were used."""
    row_contrasts: list[Label]
    column_contrasts: list[Label]
    cells: list[Label]
    contrasts: list[Label]
    """Of the entries of G."""


_UNLABELLED = [Label("", "")]


def _label(words: str, short: str) -> Label:
    words = text.printable(words)
    return Label(words, short, f"{short[0].upper()}{short[1:]} is {words}.")


def _codes(labels: Sequence[Label]) -> list[Label]:
    """The short forms, as the column headings of a matrix whose rows spell them out."""
    return [Label(label.short, label.short) for label in labels]


def _label_levels(axis: Axis, side: str) -> list[Label]:
    numbers = [f"{side} {position + 1}" for position in range(len(axis.levels))]
    is_unlabelled = axis.name == side and axis.levels == Axis.numbered(side, len(numbers)).levels
    return list(map(_label, numbers if is_unlabelled else map(str, axis.levels), numbers))


def _label_contrasts(contrasts: Contrasts, levels: list[Label], side: str) -> list[Label]:
    named = Axis(side, tuple(level.words for level in levels))
    names = contrasts.labels(named)
    return [_label(name, f"{side} contrast {k + 1}") for k, name in enumerate(names)]


def _label_entries(result: GMHResult | DesignBasedResult) -> _Labels:
    table = result.table
    rows, columns = _label_levels(table.rows, "row"), _label_levels(table.columns, "column")
    strata = _label_levels(table.strata, "stratum")
    R = _label_contrasts(result.row_contrasts, rows, "row")
    C = _label_contrasts(result.column_contrasts, columns, "column")
    # As in a Kronecker product, the row runs fastest.
    cells = [
        Label(f"({i},{j}) {row.words}, {column.words}", f"({i},{j})")
        for j, column in enumerate(columns, start=1)
        for i, row in enumerate(rows, start=1)
    ]
    pairs = [f"{row.words}, {column.words}" for column in C for row in R]
    contrasts = [
        Label(f"[{k}] {pair}", f"[{k}]", f"[{k}] is {pair}.") for k, pair in enumerate(pairs, 1)
    ]
    used = [strata[h] for h in np.flatnonzero(table.usable_strata)]
    return _Labels(rows, columns, used, R, C, cells, contrasts)


def _vector(values: ArrayLike, labels: Sequence[Label]) -> Matrix:
    return Matrix(values, labels, _UNLABELLED)


def _square(values: Numbers, labels: Sequence[Label]) -> Matrix:
    sizes = _deviations(values)
    return Matrix(_without_noise(values, np.outer(sizes, sizes)), labels, _codes(labels))


def _deviations(covariances: Numbers) -> Numbers:
    """The standard deviations of one covariance matrix, or of each in a stack."""
    return np.sqrt(np.abs(np.diagonal(covariances, axis1=-2, axis2=-1).astype(np.float64)))


def _without_noise(values: Numbers, scale: Numbers) -> Numbers:
    """Show 0, as the student gets it, where floats leave something like 1e-17."""
    return values if values.dtype == object else np.where(abs(values) < 1e-13 * scale, 0, values)


# The steps that every test has


def _state_hypothesis(result: GMHResult | DesignBasedResult) -> Iterator[Step]:
    row, column = (
        f"the {side}" if axis.name == side else axis.name
        for axis, side in ((result.table.rows, "row"), (result.table.columns, "column"))
    )
    association = {
        "general": f"{row} and {column} are associated in any pattern",
        "row_means": f"the mean score of {column} differs with {row}",
        "column_means": f"the mean score of {row} differs with {column}",
        "correlation": f"the scores of {row} and of {column} are correlated",
        "contrasts": f"{row} and {column} are associated in the contrasts that you gave",
    }[result.measure.removesuffix("_stratum_trend")]
    yield Step(f"Null hypothesis: in every stratum, {row} and {column} are independent.")
    if result.measure.endswith("_stratum_trend"):
        yield Step(
            f"Alternative: {association}, to a degree that rises or falls with the strata's "
            "scores. An association that all strata share adds nothing to this test."
        )
    else:
        yield Step(
            f"Alternative: {association}, on average over the strata. Departures in opposite "
            "directions cancel."
        )


def _count_steps(
    result: GMHResult | DesignBasedResult, labels: _Labels, counts: Numbers, people: float
) -> Iterator[Step]:
    """From one stratum's table to its departures from independence."""
    table = result.table
    sentence = f"The stratum holds {text.people(people)}"
    if (table.rows.name, table.columns.name) != ("row", "column"):
        sentence += f", by {table.rows.name} (rows) and {table.columns.name} (columns)"
    if table.sampling is not None:
        sentence += ". Each cell is the sum of their weights"
    N, row_totals, column_totals = counts.sum(), counts.sum(axis=1), counts.sum(axis=0)
    framed = np.vstack([np.column_stack([counts, row_totals]), [*column_totals, N]])
    total = Label("total", "total")
    yield Step(
        f"{sentence}.", value=Matrix(framed, [*labels.rows, total], [*labels.columns, total], 7)
    )
    r, c = row_totals / N, column_totals / N
    yield Step("Divide the row totals by the total N.", "r_h", "r_h", _vector(r, labels.rows))
    yield Step("Divide the column totals by it too.", "c_h", "c_h", _vector(c, labels.columns))
    n = counts.T.ravel()
    yield Step(
        "Stack the counts column by column. Each is labelled by its (row, column).",
        "n_h",
        "n_h",
        Matrix(n, labels.cells, _UNLABELLED, 7),
    )
    m = np.kron(column_totals, row_totals) / N
    yield Step(
        "Under independence, a cell expects N times the proportions of its column and its row.",
        "m_h = N_h (c_h ⊗ r_h)",
        r"m_h = N_h (c_h \otimes r_h)",
        _vector(m, labels.cells),
    )
    yield Step(
        "The departures add up to zero in each row and in each column.",
        "n_h - m_h",
        "n_h - m_h",
        _vector(_without_noise(n - m, m), labels.cells),
    )


def _as_given(contrasts: Contrasts) -> Numbers:
    """Each stratum's R or C, before it was centred."""
    if contrasts.kind == "scores" and contrasts.scores is not None:
        return contrasts.scores[:, np.newaxis]
    if contrasts.kind == "own" and contrasts.given is not None:
        return np.broadcast_to(contrasts.given, contrasts.matrices.shape)
    return contrasts.matrices


def _contrast_steps(
    result: GMHResult | DesignBasedResult, labels: _Labels, R: Numbers, C: Numbers
) -> Iterator[Step]:
    for side, symbol, kind, matrix in (
        ("row", "R_h", result.row_contrasts.kind, Matrix(R, labels.row_contrasts, labels.rows, 7)),
        (
            "column",
            "C_h",
            result.column_contrasts.kind,
            Matrix(C, labels.column_contrasts, labels.columns, 7),
        ),
    ):
        sentence = {
            "differences": f"The {side}s are not scored, so each is compared with the last.",
            "scores": f"The {side}s have these scores.",
            "own": f"These are your {side} contrasts.",
            "identity": f"A rare level would lose digits in differences between {side}s, so the "
            "identity, which gives the same Q, takes their place.",
        }[kind]
        yield Step(sentence, symbol, symbol, matrix)
    yield Step(
        "Each row of their Kronecker product weighs the cells for one contrast.",
        "A_h = C_h ⊗ R_h",
        r"A_h = C_h \otimes R_h",
        Matrix(np.kron(C, R), labels.contrasts, _codes(labels.cells), 7),
    )


def _departure_step(G_h: Numbers, labels: _Labels) -> Step:
    formula = "G_h = A_h (n_h - m_h)"
    sentence = "The stratum contributes these contrasts of its departures."
    return Step(sentence, formula, formula, _vector(G_h, labels.contrasts))


def _sum_steps(G_h: Numbers, G: Numbers, labels: _Labels, star: str = "") -> Iterator[Step]:
    if len(G_h) > 1 and G.size:
        by_stratum = Matrix(G_h, labels.strata, _codes(labels.contrasts))
        yield Step("These are the strata's contributions, one in each row.", value=by_stratum)
    yield Step(
        "Add them up, so that departures in one direction reinforce each other.",
        f"G = Σ G_h{star}",
        r"G = \sum_h G_h" + "^*" * bool(star),
        _vector(G, labels.contrasts),
    )


def _statistic_steps(
    W_inverse: Numbers, G: Numbers, Q: float | Fraction, df: int, labels: _Labels
) -> Iterator[Step]:
    singular = "W is singular, so take a generalized inverse, for which W times it times W is W."
    yield Step(
        "Invert W." if df == len(G) else f"{singular} Every such inverse gives the same Q.",
        "W⁻",
        "W^{-}",
        _square(W_inverse, labels.contrasts),
    )
    product = _without_noise(W_inverse @ G, abs(W_inverse) @ abs(G))
    yield Step("Multiply G by it.", "W⁻ G", "W^{-} G", _vector(product, labels.contrasts))
    yield Step(
        "Multiply each entry by that of G, and add. This measures the total departure against its "
        "covariance.",
        "Q = G' W⁻ G",
        "Q = G' W^{-} G",
        Q if G.any() else 0,
    )


def _heading(result: GMHResult | DesignBasedResult, stratum: int) -> str:
    return f"h = {stratum + 1}: {result.table.strata.describe(stratum)}"


# A test of independent people


class _Calculation:
    """The matrices of `kernels/definition.py` for one result, in floats or in fractions."""

    def __init__(self, result: GMHResult, labels: _Labels, is_exact: bool) -> None:
        self._result, self._labels, self._is_exact = result, labels, is_exact
        self._counts = self._convert(result.table.counts[:, :, result.strata_used])
        sides = result.row_contrasts, result.column_contrasts
        self._R, self._C = (self._convert(_as_given(side)) for side in sides)
        # Floats need the centred scores, or a large offset would cost them digits.
        self._contrasts = [self._R, self._C] if is_exact else [side.matrices for side in sides]
        self._terms = self._define()

    def _define(self, U: Numbers | None = None) -> Terms:
        R, C = self._contrasts
        terms = definition(self._counts, R, C, U)
        return terms._replace(G_h=_without_noise(terms.G_h, _deviations(terms.W_h)[..., None]))

    def _convert(self, values: Numbers) -> Numbers:
        return _to_fractions(values) if self._is_exact else values

    def sections(self, max_strata: int) -> Iterator[Section]:
        result, terms = self._result, self._terms
        shown = range(min(len(result.strata_used), max_strata))
        for h in shown:
            yield Section(_heading(result, result.strata_used[h]), list(self._stratum_steps(h)))
        if result.stratum_scores is not None and len(result.strata_used):
            steps, terms = self._score_strata(self._convert(result.stratum_scores), shown)
            yield Section("The strata's scores", steps)
        yield Section("All strata", list(self._total_steps(terms, len(shown))))

    def _stratum_steps(self, h: int) -> Iterator[Step]:
        labels, terms, counts = self._labels, self._terms, self._counts[:, :, h]
        yield from _count_steps(self._result, labels, counts, float(counts.sum()))
        yield Step(
            "One person's column has this covariance.",
            "V_c = diag(c_h) - c_h c_h'",
            r"V_c = \operatorname{diag}(c_h) - c_h c_h'",
            Matrix(terms.V_c[h], labels.columns, labels.columns),
        )
        yield Step(
            "One person's row has this one.",
            "V_r = diag(r_h) - r_h r_h'",
            r"V_r = \operatorname{diag}(r_h) - r_h r_h'",
            Matrix(terms.V_r[h], labels.rows, labels.rows),
        )
        yield Step(
            "Their Kronecker product gives the covariance of the counts when the totals are fixed.",
            "V_h = N_h² / (N_h - 1) V_c ⊗ V_r",
            r"V_h = \frac{N_h^2}{N_h - 1} V_c \otimes V_r",
            _square(terms.V[h], labels.cells),
        )
        yield from _contrast_steps(self._result, labels, self._R[h], self._C[h])
        yield _departure_step(terms.G_h[h], labels)
        formula = "W_h = A_h V_h A_h'"
        yield Step(
            "This is their covariance.", formula, formula, _square(terms.W_h[h], labels.contrasts)
        )

    def _score_strata(self, u: Numbers, shown: range) -> tuple[list[Step], Terms]:
        """The steps from the strata's scores to the terms of the test of trend."""
        labels, plain = self._labels.contrasts, self._terms
        if self._is_exact:
            W_inverse = _invert_exactly(plain.W)
        else:
            ranks = skeleton(self._counts, *self._contrasts).sum(axis=0)
            root = generalized_inverse(plain.W, ranks).root
            W_inverse = root.T @ root
        weighted = (u.reshape(-1, 1, 1) * plain.W_h).sum(axis=0)
        mean = weighted @ W_inverse
        U = u.reshape(-1, 1, 1) * np.eye(len(labels), dtype=int) - mean
        terms = self._define(U)
        steps = [
            Step("The strata have these scores.", "u_h", "u_h", _vector(u, self._labels.strata)),
            Step("Add the covariances.", "Σ W_h", r"\sum_h W_h", _square(plain.W, labels)),
            Step(
                "Add them again, each times its stratum's score.",
                "Σ u_h W_h",
                r"\sum_h u_h W_h",
                _square(weighted, labels),
            ),
            Step(
                "The mean score weighs each stratum by its covariance. With several contrasts, "
                "that makes it a matrix.",
                "ū = (Σ u_h W_h) (Σ W_h)⁻",
                r"\bar u = \Bigl(\sum_h u_h W_h\Bigr) \Bigl(\sum_h W_h\Bigr)^{-}",
                _square(mean, labels),
            ),
        ]
        for h in shown:
            steps += [
                Step(
                    f"For {_heading(self._result, self._result.strata_used[h])}, centre the score.",
                    "U_h = u_h I - ū",
                    r"U_h = u_h I - \bar u",
                    _square(U[h], labels),
                ),
                Step(
                    "It multiplies A_h, and so the stratum's contribution.",
                    "G_h* = U_h G_h",
                    "G_h^* = U_h G_h",
                    _vector(terms.G_h[h], labels),
                ),
                Step(
                    "The covariance is multiplied on both sides.",
                    "W_h* = U_h W_h U_h'",
                    "W_h^* = U_h W_h U_h'",
                    _square(terms.W_h[h], labels),
                ),
            ]
        return steps, terms

    def _total_steps(self, terms: Terms, strata_shown: int) -> Iterator[Step]:
        result, labels = self._result, self._labels
        is_exact = self._is_exact and len(result.strata_used) > 0
        G, W = (terms.G[:, 0], terms.W) if is_exact else (result.G, result.W)
        star = "" if result.stratum_scores is None else "*"
        G = _without_noise(G, _deviations(W))
        yield from _sum_steps(terms.G_h, G, labels, star)
        if len(G) == 1 and len(terms.W_h) > max(strata_shown, 1):
            by_stratum = Matrix(terms.W_h, labels.strata, _codes(labels.contrasts))
            yield Step("These are the variances of the strata's contributions.", value=by_stratum)
        yield Step(
            "The strata are independent, so their covariances add.",
            f"W = Σ W_h{star}",
            r"W = \sum_h W_h" + "^*" * bool(star),
            _square(W, labels.contrasts),
        )
        yield Step(
            "The rank of W is the number of degrees of freedom.",
            "df = rank(W)",
            r"\mathit{df} = \operatorname{rank}(W)",
            result.df,
        )
        if np.isnan(result.statistic):
            yield Step(f"The test is undefined: {result.reason}.")
            return
        W_inverse = _invert_exactly(W) if is_exact else result.inverse.root.T @ result.inverse.root
        Q: Any = G @ W_inverse @ G if is_exact else result.statistic
        yield from _statistic_steps(W_inverse, G, Q, result.df, labels)
        yield Step(
            "Under independence, Q follows a chi-square distribution in large samples.",
            "p = P(χ² ≥ Q)",
            r"p = P(\chi^2_{\mathit{df}} \ge Q)",
            result.pvalue,
        )


# Exact fractions


def _require_fractions(result: GMHResult | DesignBasedResult) -> None:
    rows, columns, strata = result.table.shape
    if isinstance(result, DesignBasedResult):
        raise InputError("A sampling design's covariance is not exact. Leave out `fractions`.")
    if rows * columns > _CELLS_IN_FRACTIONS or strata > _STRATA_IN_FRACTIONS:
        raise InputError(
            f"`fractions` is for tables of up to {_CELLS_IN_FRACTIONS} cells and "
            f"{_STRATA_IN_FRACTIONS} strata, and this one is {rows} x {columns} x {strata:,}. "
            "Leave it out."
        )
    for values in (
        result.table.counts,
        _as_given(result.row_contrasts),
        _as_given(result.column_contrasts),
        np.empty(0) if result.stratum_scores is None else result.stratum_scores,
    ):
        _to_fractions(values)


def _to_fractions(values: Numbers) -> Numbers:
    """The simple fractions that the floats stand for, such as 1/10 for 0.1."""

    def convert(value: float) -> Fraction:
        # A float holds about 16 digits, so a match with a 5-digit denominator is no accident.
        fraction = Fraction(value).limit_denominator(100_000)
        if abs(fraction - value) > 1e-15 * max(abs(value), 1) or (value and not fraction):
            raise InputError(
                f"The score or count {value:.15g} is no simple fraction. Leave out `fractions`."
            )
        return fraction

    return np.vectorize(convert, otypes=[object])(values)  # type: ignore[no-any-return]


def _invert_exactly(W: Numbers) -> Numbers:
    """A generalized inverse of a covariance matrix, by Gauss-Jordan elimination."""
    size = len(W)
    rows = np.hstack([W, _to_fractions(np.eye(size))])
    for k in range(size):
        if rows[k, k] == 0:  # This contrast depends on earlier ones, so it is left out.
            rows[k] *= 0
            continue
        pivot = rows[k] / rows[k, k]
        rows -= np.outer(rows[:, k], pivot)
        rows[k] = pivot
    return rows[:, size:]


# A test under a sampling design


def _design_sections(
    result: DesignBasedResult, labels: _Labels, max_strata: int
) -> Iterator[Section]:
    table, used = result.table, np.flatnonzero(result.table.usable_strata)
    R, C = _as_given(result.row_contrasts)[0], _as_given(result.column_contrasts)[0]
    yield Section("The contrasts, in every stratum", list(_contrast_steps(result, labels, R, C)))
    for h in used[:max_strata]:
        steps = _count_steps(result, labels, table.counts[:, :, h], table.people[:, :, h].sum())
        yield Section(_heading(result, h), [*steps, _departure_step(result.G_h[h], labels)])
    sums = _sum_steps(result.G_h[used], result.G, labels)
    yield Section("All strata", [*sums, *_design_test_steps(result, labels)])


def _design_test_steps(result: DesignBasedResult, labels: _Labels) -> Iterator[Step]:
    yield Step(
        "Do the same with each replicate's weights. The spread of these sums G_r, times the "
        "design's constant c, takes the place of the hypergeometric covariance.",
        "W = Σ c (G_r - G)(G_r - G)'",
        r"W = \sum_r c\, (G_r - G)(G_r - G)'",
        _square(result.W, labels.contrasts),
    )
    yield Step(
        "The rank of W is the test's degrees of freedom.",
        "k = rank(W)",
        r"k = \operatorname{rank}(W)",
        result.df,
    )
    if np.isnan(result.statistic):
        yield Step(f"The test is undefined: {result.reason}.")
        return
    of_known_rank = np.diag(np.arange(len(result.G)) < result.df).astype(np.float64)
    root = generalized_inverse(result.W, of_known_rank).root
    yield from _statistic_steps(root.T @ root, result.G, result.statistic, result.df, labels)
    yield Step(
        f"W is itself an estimate, on the design's d = {result.design_df:,} df.",
        "F = Q (d - k + 1) / (d k)",
        r"F = Q\, \frac{d - k + 1}{d\, k}",
        result.f_statistic,
    )
    yield Step(
        "Under independence, this is close to an F distribution.",
        "p = P(F(k, d - k + 1) ≥ F)",
        r"p = P(F_{k,\, d - k + 1} \ge F)",
        result.pvalue,
    )
