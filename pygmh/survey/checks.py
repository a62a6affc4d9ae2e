"""Checks of a design's weights and units, and their alignment with the people."""

from collections.abc import Hashable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base import limits
from pygmh._base.arrays import Flags, Floats, Integers, compact
from pygmh._base.errors import InputError
from pygmh._base.labels import (
    Levels,
    as_pandas,
    column_of,
    find_levels,
    is_foreign,
    refuse_lookalikes,
    spelling,
)

# Past these, a product of two sums of weights could leave the range of a float.
_LIGHTEST, _HEAVIEST = 1e-50, 1e50
_PEOPLE_EXAMINED = 1_000


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: "pd.Series[Any]"

    def refuse(self, wrong: Flags, rule: str, remedy: str) -> None:
        if not wrong.any():
            return
        row = int(wrong.argmax())
        value = self.values.iloc[row]
        shown = "a blank" if pd.isna(value) or not spelling(value) else spelling(value)
        more = f", the first of {wrong.sum():,} such rows" if wrong.sum() > 1 else ""
        raise InputError(
            f"{self.name!r} must {rule}, but row {row + 1:,} of the data has {shown:.40}{more}. "
            f"{remedy}"
        )

    def numbers(self) -> Floats:
        values = self.values
        if not pd.api.types.is_numeric_dtype(values.dtype):
            values = pd.to_numeric(values.astype(object), errors="coerce")
        return np.array(values.to_numpy(np.float64, na_value=np.nan))

    def levels(self, is_sampled: Flags, role: str) -> Levels:
        """The labels of the people who have weight, numbered without gaps."""
        found = find_levels(self.values, repr(self.name))
        remedy = "Fill it in from the survey's file, or give those people the weight 0."
        self.refuse(is_sampled & (found.codes < 0), f"give everyone's {role}", remedy)
        used, codes = compact(found.codes[is_sampled])
        labels = tuple(found.labels[index] for index in used)
        refuse_lookalikes(labels, repr(self.name))
        return Levels(labels, codes)


def checked_weights(column: Column, is_sampled: Flags | None = None) -> Floats:
    """Whoever is not in the sample gets 0, whatever the column says."""
    weights = column.numbers()
    if is_sampled is not None:
        weights = np.where(is_sampled, weights, 0)
    if weights.size and _LIGHTEST <= weights.min() <= weights.max() <= _HEAVIEST:
        return weights
    remedy = "Correct it, or give people who are not in the sample the weight 0."
    column.refuse(~(np.isfinite(weights) & (weights >= 0)), "hold weights of 0 or more", remedy)
    is_extreme = (weights > _HEAVIEST) | ((weights > 0) & (weights < _LIGHTEST))
    column.refuse(is_extreme, "hold weights from 1e-50 to 1e50", "Is it a code for no value?")
    if not weights.any():
        raise InputError(f"Every weight in {column.name!r} is 0. Is it the right column?")
    return weights


def checked_replicates(
    columns: list[Column], weight: Column, weights: Floats, method: str
) -> Floats:
    """Indexed `[person, replicate]`."""
    names = [column.name for column in columns]
    if weight.name in names:
        raise InputError(
            f"The replicates include {weight.name!r}, which is the full sample's weight. Name them "
            "without it, as a range from the first to the last or with a narrower pattern."
        )
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"The replicates name {twice!r} twice. Give each once.")
    if len(columns) < 2:
        raise InputError(
            f"Too few replicates: {'only ' + repr(names[0]) if names else 'none'}. "
            "Name all of the survey's replicate weights, as in 'W_FSTR*'."
        )
    is_sampled = weights > 0
    by_replicate = np.array([checked_weights(column, is_sampled) for column in columns])
    replicates, is_copy = by_replicate.T.copy(), (by_replicate == weights).all(axis=1)
    _refuse_other_scales(replicates, weights, names, weight.name)
    # Surveys fill a fixed number of jk2 columns with copies, which add nothing to the variance.
    if is_copy.all() or (is_copy.any() and method != "jk2"):
        raise InputError(
            f"The replicate {names[is_copy.argmax()]!r} is the full sample's weight "
            f"{weight.name!r} again. Name only the replicate weights."
        )
    return replicates


def _refuse_other_scales(
    replicates: Floats, weights: Floats, names: list[str], weight: str
) -> None:
    """Under every method, a person's replicate weights scatter about their own weight."""
    examined = _examined(weights)
    own, varied = weights[examined], replicates[examined]
    mean, error = varied.mean(axis=1), varied.std(axis=1) / np.sqrt(len(names))
    from_weight, from_one = np.abs(mean / own - 1), np.abs(mean - 1)
    these = f"The replicates {names[0]!r} to {names[-1]!r}"
    if from_one.mean() < from_weight.mean() / 2:
        raise InputError(
            f"{these} lie around 1, so they are factors and not weights. Multiply each by "
            f"{weight!r}."
        )
    if np.median(from_weight - 3 * error / own) > 0.02:
        raise InputError(
            f"{these} do not lie around {weight!r}: they are about {np.median(mean / own):.3g} "
            "times as large. Give the weight that they replicate, on the same scale."
        )
    shares = replicates.sum(axis=0) / weights.sum()
    # A replicate that drops a very heavy unit loses most of the weight, but not most people.
    factors = (varied / own[:, np.newaxis]).mean(axis=0)
    if (is_stray := (np.maximum(shares, factors) < 0.2) | (np.minimum(shares, factors) > 5)).any():
        raise InputError(
            f"{names[is_stray.argmax()]!r} sums to {shares[is_stray][0]:.3g} times the sum of "
            f"{weight!r}, so it is no replicate of that weight. Name the replicates without it."
        )


def spread_of_replicates(replicates: Floats, weights: Floats, scale: float) -> float:
    """c Σ (w_r / w - 1)² for the median person. It is near 1 where c fits the replicates."""
    examined = _examined(weights)
    factors = replicates[examined] / weights[examined, np.newaxis]
    return scale * float(np.median(((factors - 1) ** 2).sum(axis=1)))


def _examined(weights: Floats) -> Integers:
    """People evenly spread over the order of their weights, so the file's order does not count."""
    by_weight = np.argsort(weights)[np.count_nonzero(weights == 0) :]
    return by_weight[:: -(-len(by_weight) // _PEOPLE_EXAMINED)]


REPLICATES = 2_000


def aligned_columns(
    data: Any, given: dict[str, Any]
) -> tuple[dict[str, Column], list[Column], "pd.Index[Any] | None"]:
    """The single columns by their role, the replicates, and the labels of their rows."""
    goes_by_position, data = is_foreign(data), as_pandas(data)
    if data is not None and not isinstance(data, pd.DataFrame):
        raise InputError(
            f"data must be a data frame, not a {type(data).__name__}. Name what it is, as in "
            "SamplingDesign(weight=...)."
        )
    single = {role: values for role, values in given.items() if role != "replicates"}
    listed = _replicate_columns(data, given["replicates"]) if "replicates" in given else []
    numbered = {f"replicate {number}": values for number, values in enumerate(listed, start=1)}
    found = {role: _values(data, values, role) for role, values in (single | numbered).items()}
    labelled = [x for x in (data, *found.values()) if isinstance(x, pd.Series | pd.DataFrame)]
    index = labelled[0].index if labelled else None
    people = len(next(iter(found.values())) if index is None else index)
    columns = {}
    for role, values in found.items():
        name = role if getattr(values, "name", None) is None else str(values.name)
        if len(values) != people:
            raise InputError(
                f"{name!r} needs one value for each of the {people:,} people, "
                f"but it has {len(values):,}."
            )
        if isinstance(values, pd.Series) and index is not None and not values.index.equals(index):
            values = values.iloc[positions(values.index, index, repr(name))]
        columns[role] = Column(name, values if isinstance(values, pd.Series) else pd.Series(values))
    by_role = {role: columns.pop(role) for role in single}
    return by_role, list(columns.values()), None if goes_by_position else index


def _replicate_columns(data: pd.DataFrame | None, replicates: Any) -> list[Any]:
    replicates = as_pandas(replicates).to_numpy() if is_foreign(replicates) else replicates
    listed: list[Any]
    if isinstance(replicates, str) and data is not None:
        found = [name for name in data.columns if fnmatchcase(str(name), replicates)]
        listed = found or [replicates]
    elif isinstance(replicates, pd.DataFrame):
        listed = [column for _, column in replicates.items()]
    elif isinstance(replicates, np.ndarray) and replicates.ndim == 2:
        listed = list(replicates.T)
    elif isinstance(replicates, list | tuple | pd.Index) and data is not None:
        listed = list(replicates)
    else:
        raise InputError(
            "replicates must be a data frame or a matrix with one column for each replicate. "
            "To name the columns, pass the data frame first: SamplingDesign(data, ...)."
        )
    remedy = "It needs a column for each replicate, and a row for each person."
    limits.enforce(len(listed), REPLICATES, "The design has too many replicates", remedy)
    return listed


def _values(data: pd.DataFrame | None, values: Any, role: str) -> Any:
    if is_foreign(values):
        return as_pandas(values).array  # It has no labels, so it goes by position.
    if isinstance(values, Hashable) and np.ndim(values) == 0:  # type: ignore[arg-type]
        if data is None:
            raise InputError(
                f"{role} is {values!r}, but there is no data frame to find it in. Pass the column "
                "itself, or the data frame first: SamplingDesign(data, ...)."
            )
        return column_of(data, values, role)
    if np.ndim(values) != 1:
        raise InputError(f"{role} must be one column, but it has the shape {np.shape(values)}.")
    return values


def positions(own: "pd.Index[Any]", wanted: "pd.Index[Any]", what: str) -> Integers:
    if not (own.is_unique and wanted.is_unique and wanted.isin(own).all()):
        raise InputError(
            f"The index of {what} does not label the same people as the data's. "
            "Take both from one DataFrame."
        )
    return own.get_indexer(wanted)
