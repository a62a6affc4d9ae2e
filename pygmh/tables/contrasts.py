"""R_h and C_h: what a hypothesis asks of a table's rows and of its columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal, TypeAlias, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pygmh._base.arrays import Floats
from pygmh._base.errors import InputError, require_choice
from pygmh._base.labels import spelling
from pygmh._base.text import listing
from pygmh.tables.kernels.batched import STRATUM
from pygmh.tables.kernels.scores import NAMED_SCORES, centred
from pygmh.tables.labelled import Axis, LabelledTable, stray_words_advice

Scores: TypeAlias = str | ArrayLike | Mapping[Any, float] | None
"""The name of a kind of score, a score for each level in order, or scores by label."""


@dataclass(frozen=True)
class Hypothesis:
    label: str
    scores_rows: bool
    scores_columns: bool


HYPOTHESES = {
    "correlation": Hypothesis("Nonzero correlation", scores_rows=True, scores_columns=True),
    "row_means": Hypothesis("Row mean scores differ", scores_rows=False, scores_columns=True),
    "column_means": Hypothesis("Column mean scores differ", scores_rows=True, scores_columns=False),
    "general": Hypothesis("General association", scores_rows=False, scores_columns=False),
}


class UnorderedLevelsError(InputError):
    """An ordinal test was asked of labels that have no order."""


@dataclass(frozen=True, eq=False)
class Contrasts:
    """R_h or C_h for each stratum that was used."""

    kind: Literal["differences", "scores", "own", "identity"]
    matrices: Floats
    """Indexed `[stratum, contrast, level]`. Scores and own contrasts are centred."""
    scores: Floats | None = None
    """The scores before centring, indexed `[stratum, level]`."""
    spans_all: bool = False
    """Whether every contrast among the levels is a combination of these."""
    given: Floats | None = None
    """Own contrasts before centring, indexed `[contrast, level]`."""

    def labels(self, axis: Axis) -> list[str]:
        """A name for each contrast."""
        if self.kind == "differences":
            return [f"{level} − {axis.levels[-1]}" for level in axis.levels[:-1]]
        if self.kind == "identity":
            return list(map(str, axis.levels))
        if self.kind == "scores":
            return [f"{axis.name} score"]
        return [f"{axis.name} contrast {k + 1}" for k in range(self.matrices.shape[1])]

    def in_stable_basis(self) -> "Contrasts":
        """The same hypothesis with a row for each level, so that rare levels keep their digits."""
        if not self.spans_all:
            return self
        strata, _, levels = self.matrices.shape
        identity = np.broadcast_to(np.eye(levels), (strata, levels, levels))
        return replace(self, kind="identity", matrices=identity)


def stratum_values(table: LabelledTable, scores: Scores) -> Floats:
    """A score for each stratum. Named kinds rank the people by their stratum."""
    axis = table.strata
    if axis.scores is None and all(isinstance(level, Real) for level in axis.levels):
        axis = replace(axis, scores=cast("tuple[float, ...]", axis.levels))
    try:
        checked = checked_scores("stratum", axis, scores)
    except UnorderedLevelsError:
        raise InputError(
            f"The strata of {axis.name!r} ({listing(axis.levels)}) have no order, so give "
            "`stratum_scores` as a mapping from each label to its score."
        ) from None
    if isinstance(checked, str):
        return NAMED_SCORES[checked](table.people_by(STRATUM)[:, np.newaxis])[:, 0]
    return checked


def contrasts_for(
    side: Literal["row", "column"],
    axis: Axis,
    margins: Floats,
    is_scored: bool,
    scores: Scores,
    own: ArrayLike | None,
) -> Contrasts:
    """One side's contrasts, from margins indexed `[level, stratum]`."""
    levels, strata = margins.shape
    if own is not None:
        if scores is not None:
            raise InputError(f"Give {side}_scores or {side}_contrasts, not both.")
        if isinstance(own, pd.Series | pd.DataFrame) and _has_labels(own.axes[-1], axis):
            own = np.transpose(_by_label(dict(own.items()), axis, f"{side}_contrasts"))
        matrix = _numbers(own, f"{side}_contrasts", axis, dimensions=(1, 2)).reshape(-1, levels)
        rank = np.linalg.matrix_rank(matrix - matrix[:, :1])
        matrices = np.moveaxis(centred(matrix[:, :, np.newaxis], margins), 2, 0)
        return Contrasts("own", matrices, spans_all=bool(rank == levels - 1), given=matrix)
    if is_scored or scores is not None:
        # Scores that the hypothesis does not use are still checked, so a slip does not pass.
        by_stratum = _scores(side, axis, margins, scores)
        if is_scored:
            return Contrasts("scores", centred(by_stratum, margins).T[:, np.newaxis], by_stratum.T)
    differences = np.hstack([np.eye(levels - 1), -np.ones((levels - 1, 1))])
    matrices = np.broadcast_to(differences, (strata, levels - 1, levels))
    return Contrasts("differences", matrices, spans_all=True)


def _scores(side: str, axis: Axis, margins: Floats, scores: Scores) -> Floats:
    checked = checked_scores(side, axis, scores)
    if isinstance(checked, str):
        return NAMED_SCORES[checked](margins)
    return np.broadcast_to(checked[:, np.newaxis], margins.shape)


def checked_scores(side: str, axis: Axis, scores: Scores) -> str | Floats:
    """The name of a kind of score, or a number for each level."""
    argument = f"{side}_scores"
    if isinstance(scores, pd.Series) and _has_labels(scores.index, axis):
        scores = scores.to_dict()
    # A list follows the levels' order, which is known only where the user laid them out.
    is_placed = axis.is_laid_out and scores is not None and not isinstance(scores, str)
    if isinstance(scores, Mapping):
        scores = _by_label(scores, axis, argument)
    elif axis.scores is None and not is_placed:
        strays = stray_words_advice(axis.name, axis.levels)
        advice = f"{strays} Otherwise list the levels" if strays else "List them"
        raise UnorderedLevelsError(
            f"The levels of {axis.name!r} ({listing(axis.levels)}) have no order, so tests that "
            f"score them are withheld. {advice} from lowest to highest in `{side}_order`, or "
            f"give each its score by label in `{side}_scores`."
        )
    if isinstance(scores, str):
        require_choice(argument, scores, NAMED_SCORES)
        return scores
    return _numbers(axis.scores if scores is None else scores, argument, axis, dimensions=(1,))


def _has_labels(index: "pd.Index[Any]", axis: Axis) -> bool:
    """Only pandas' default index is read as positions, and only if it is not the levels."""
    return not index.equals(pd.RangeIndex(len(index))) or set(index) == set(axis.levels)


def _by_label(scores: Mapping[Any, Any], axis: Axis, argument: str) -> list[Any]:
    by_spelling = {spelling(label): score for label, score in scores.items()}
    if lacking := [repr(level) for level in axis.levels if spelling(level) not in by_spelling]:
        raise InputError(f"{argument} has no score for {listing(lacking)}.")
    return [by_spelling[spelling(level)] for level in axis.levels]


def _numbers(given: Any, argument: str, axis: Axis, dimensions: tuple[int, ...]) -> Floats:
    try:
        values = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{argument} must be numbers, not {given!r}.") from None
    levels = len(axis.levels)
    if values.ndim not in dimensions or values.shape[-1] != levels or values.size == 0:
        raise InputError(
            f"{argument} needs one number for each of the {levels} levels of {axis.name!r} "
            f"({listing(axis.levels)}), but it has the shape {values.shape}."
        )
    if values.ndim == 2 and len(values) > levels:
        raise InputError(f"{argument} has more rows than the {levels} levels. Drop some.")
    if not np.isfinite(values).all():
        raise InputError(f"{argument} must be finite, not {values.tolist()}.")
    spread = np.ptp(values, axis=-1)
    if ((spread > 1e50) | ((spread > 0) & (spread < 1e-50))).any():
        raise InputError(f"{argument} would overflow when squared. Rescale them nearer to 1.")
    return values
