"""Who is compared, who is left out and why."""

import itertools
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base import limits, text
from pygmh._base.arrays import Flags, Floats, Integers
from pygmh._base.errors import InputError, NothingToTestError
from pygmh._base.labels import (
    BLANK_SPELLINGS,
    Levels,
    answer_form,
    as_pandas,
    blanks_by_reason,
    distinct_values,
    find_levels,
    is_foreign,
    position_of,
    positions_of,
    refuse_lookalikes,
    spelling,
)
from pygmh.dif.input.responses import GivenResponses
from pygmh.dif.input.scoring import one_or_many
from pygmh.survey.design import SamplingDesign, design_for


@dataclass(frozen=True, eq=False)
class People:
    groups: tuple[Hashable, ...]
    """The reference group, and then the focal groups."""
    group: Integers
    """Each person's position in `groups`, or -1 for someone who is left out."""
    match: Floats | None
    by: Integers | None
    left_out: dict[str, Integers]
    """The positions of the people left out, under the first reason that applies."""
    names: dict[str, str]
    """What the caller's `group`, `match` and `by` are called, for those that were given."""
    index: "pd.Index[Any] | None"
    design: SamplingDesign | None = None


def find_people(
    responses: GivenResponses,
    group: Any,
    reference: object,
    focal: Any,
    match: Any,
    by: Any,
    match_codes: Iterable[str],
    design: SamplingDesign | None = None,
) -> People:
    given = {"group": group, "match": match, "by": by}
    given = {
        role: values for role, values in given.items() if values is not None or role == "group"
    }
    names = {role: _name(values, role) for role, values in given.items()}
    indexes = [responses.index, *(v.index for v in given.values() if isinstance(v, pd.Series))]
    index = next((index for index in indexes if index is not None), None)
    aligned = {role: _aligned(v, role, index, responses.people) for role, v in given.items()}

    levels = find_levels(aligned["group"], repr(names["group"]))
    compared = _compared_levels(levels, reference, focal, repr(names["group"]))
    recode = np.full(len(levels.labels) + 1, -1, np.int8)
    recode[compared] = range(len(compared))
    codes = recode.take(levels.codes)
    left_out = blanks_by_reason(aligned["group"], levels.codes < 0, names["group"])
    if len(compared) < len(levels.labels):
        is_other = (codes < 0) & (levels.codes >= 0)
        left_out["a group that was not compared"] = np.flatnonzero(is_other)

    def leave_out(role: str, is_blank: Flags) -> None:
        left_out.update(blanks_by_reason(aligned[role], is_blank & (codes >= 0), names[role]))
        codes[is_blank] = -1

    if design is not None:
        design = design_for(design, index, responses.people)
        left_out["a sampling weight of 0"] = np.flatnonzero((design.weights == 0) & (codes >= 0))
        codes[design.weights == 0] = -1
    scores = blocks = None
    if match is not None:
        scores = _external_scores(aligned["match"], names["match"], match_codes)
        leave_out("match", np.isnan(scores))
    if by is not None:
        blocks = _blocks(aligned["by"], repr(names["by"]))
        leave_out("by", blocks < 0)
    groups = tuple(levels.labels[level] for level in compared)
    return People(groups, codes, scores, blocks, left_out, names, index, design)


def external_scores(responses: GivenResponses, match: Any, match_codes: Iterable[str]) -> Floats:
    """Each person's matching score, or NaN."""
    aligned = _aligned(match, "match", responses.index, responses.people)
    return _external_scores(aligned, _name(match, "match"), match_codes)


def without_small_groups(people: People, is_silent: Flags) -> tuple[People, Flags]:
    """The people without the groups that are too small to keep private, and the groups kept."""
    answering = people.group[~is_silent] if is_silent.any() else people.group
    sizes = [np.count_nonzero(answering == group) for group in range(len(people.groups))]
    kept = np.array(sizes) >= limits.PRIVATE_GROUP
    if kept.all():
        return people, kept
    small = [spelling(label) for label, keep in zip(people.groups, kept, strict=True) if not keep]
    if not (kept[0] and kept[1:].any()):
        raise NothingToTestError(
            f"Too small to compare: in {people.names['group']!r}, fewer than "
            f"{limits.PRIVATE_GROUP} people with answers are in {text.listing(small, 'or')}. Any "
            "result would give their answers away. Pool sittings, or merge groups (`labels`)."
        )
    recode = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int8)
    group = recode[people.group]
    reason = f"a group of fewer than {limits.PRIVATE_GROUP} people ({text.listing(small)})"
    return replace(
        people,
        groups=tuple(itertools.compress(people.groups, kept)),
        group=group,
        left_out=people.left_out | {reason: np.flatnonzero((group < 0) & (people.group >= 0))},
    ), kept


def _name(values: Any, role: str) -> str:
    name = getattr(values, "name", None)
    return role if name is None else str(name)


def _aligned(values: Any, role: str, index: "pd.Index[Any] | None", people: int) -> Any:
    if is_foreign(values):
        values = as_pandas(values).array  # It has no labels, so it goes by position.
    if not isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        if np.ma.isMaskedArray(values):
            values = values.tolist()
        values = values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
    if values.shape != (people,):
        found = f"{len(values):,} values" if values.ndim == 1 else f"the shape {values.shape}"
        hint = " Pass the column itself, not its name." if values.ndim == 0 else ""
        raise InputError(
            f"{role} needs one value for each of the {people:,} people, but it has {found}.{hint}"
        )
    if not isinstance(values, pd.Series) or index is None or values.index.equals(index):
        return values
    if not (index.is_unique and values.index.is_unique and index.isin(values.index).all()):
        raise InputError(
            f"The index of {role} does not label the same people as that of the responses. "
            "Take both from one DataFrame, or pass .to_numpy() to pair them by position."
        )
    return values.reindex(index)


def _compared_levels(levels: Levels, reference: object, focal: Any, variable: str) -> list[int]:
    labels = levels.labels
    if focal is None:
        _enforce_groups(len(labels), variable)
    _refuse_id(levels, variable)
    refuse_lookalikes(labels, variable)
    if len(labels) < 2:
        found = f"only the group {spelling(labels[0])!r}" if labels else "nothing but blanks"
        raise InputError(f"{variable} holds {found}. DIF compares two groups or more.")
    first = position_of(reference, labels, "reference group", variable)
    if focal is None:
        return [first, *(level for level in range(len(labels)) if level != first)]
    others = positions_of(one_or_many(focal), labels, "focal group", variable)
    if not others or first in others:
        raise InputError("focal must name one or more groups other than the reference group.")
    _enforce_groups(len(set(others)) + 1, variable)
    return [first, *dict.fromkeys(others)]


def _enforce_groups(groups: int, variable: str) -> None:
    remedy = (
        "If it is an id or a measurement, choose another column; otherwise name the focal groups."
    )
    limits.enforce(groups, limits.GROUPS, f"{variable} has too many groups", remedy)


def _refuse_id(levels: Levels, variable: str) -> None:
    if len(levels.labels) > 2 and len(levels.labels) == np.count_nonzero(levels.codes >= 0):
        raise InputError(
            f"No two people share a value of {variable}. Is it an id column? "
            "Choose a variable that people share."
        )


def _blocks(values: Any, variable: str) -> Integers:
    levels = find_levels(values, variable)
    _refuse_id(levels, variable)
    refuse_lookalikes(levels.labels, variable)
    return levels.codes


def _external_scores(values: Any, name: str, match_codes: Iterable[str]) -> Floats:
    """The scores as numbers, with NaN for a blank and for a declared code."""
    declared = {answer_form(code) for code in match_codes}
    if pd.api.types.is_numeric_dtype(values.dtype):
        scores = pd.Series(values).to_numpy(np.float64, na_value=np.nan)
    else:
        codes, distinct = distinct_values(values)
        forms = [answer_form(value) for value in distinct]
        for code, form in enumerate(forms):
            if isinstance(form, str) and form not in BLANK_SPELLINGS | declared:
                raise InputError(
                    f"The matching score {name!r} must be a number, but it is {distinct[code]!r} "
                    f"for {text.people((codes == code).sum())}. If that means no score, declare it "
                    "with `match_codes`. To match within labels, use `by`."
                )
        scores = np.array([np.nan if isinstance(f, str) else f for f in [*forms, ""]])[codes]
    if np.isinf(scores).any():
        raise InputError(
            f"The matching score {name!r} has infinite values. Replace them by the lowest and the "
            "highest finite score."
        )
    return np.where(np.isin(scores, [x for x in declared if isinstance(x, float)]), np.nan, scores)
