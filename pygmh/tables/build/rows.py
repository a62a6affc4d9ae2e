"""A stratified table, counted from rows of data."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from pygmh._base import limits, text
from pygmh._base.arrays import Flags, Floats, Integers
from pygmh._base.errors import InputError
from pygmh._base.labels import (
    as_pandas,
    blanks_by_reason,
    positions_of,
    refuse_lookalikes,
    spelling,
)
from pygmh._base.schema import Schema, option, takes_keywords
from pygmh.survey.design import SamplingDesign, design_for
from pygmh.tables.build.direction import (
    ANOTHER_ARM,
    directed,
    event_levels,
    marked_if_undirected,
    means_no,
    refuse_no_as_event,
    tabulated,
    with_event,
)
from pygmh.tables.build.variables import (
    Variable,
    Where,
    conditions,
    counts_in,
    crossings,
    refuse_repeated_subjects,
    selected_rows,
)
from pygmh.tables.kernels.batched import Cells
from pygmh.tables.labelled import LabelledTable


@dataclass(frozen=True, eq=False)
class EventCoding:
    """Tells a visit or endpoint in which nobody had the event from one that spells it otherwise."""

    data: pd.DataFrame
    response: Variable
    events: Sequence[Hashable]
    where: Where
    by: Sequence[Variable]

    def check_missing_event(self, rows: Integers, part: str) -> list[str]:
        """If these rows lack the event, refuse a likely misspelling or return a remark."""
        name, levels = self.response.name, self.response.levels
        codes = np.setdiff1d(levels.codes[rows], [-1])
        if self._is_event[codes].any() or not self._is_event.any():
            return []
        found = [levels.labels[code] for code in codes]
        event = f"{name} = {text.listing(self.events, 'or')}"
        unknown = [levels.labels[code] for code in np.setdiff1d(codes, self._known_non_events)]
        if self.response.order is None and not all(map(means_no, unknown)):
            place = part or " and ".join(map(str, conditions(self.where)))
            raise InputError(
                f"Nobody with {place} has {event}: the responses there are "
                f"{text.listing(list(map(repr, found)))}. If one of them is the event, name it too "
                "in `event`, or analyse that endpoint apart with `where`. If nobody had the "
                "event, list it with the other levels in `column_order`."
            )
        if len(found) < 2 and all(map(means_no, found)):
            return []
        return [f"Nobody here has {event}: the responses are {text.listing(found)}."]

    @cached_property
    def _is_event(self) -> Flags:
        spellings = set(map(spelling, self.events))
        return np.array([spelling(x) in spellings for x in self.response.levels.labels], bool)

    @cached_property
    def _known_non_events(self) -> Integers:
        """The responses that share a visit or endpoint with the event, in all of the data."""
        keys = [np.zeros(len(self.data), np.intp), *(variable.levels.codes for variable in self.by)]
        for condition in conditions(self.where):
            if condition.is_comparison:
                keys.append(condition.holds(self.data).astype(np.intp))
            elif str(condition.column) != self.response.name:
                keys.append(Variable.of(self.data, condition.column).levels.codes)
        group = pd.MultiIndex.from_arrays(keys).factorize()[0]
        codes = self.response.levels.codes
        has_event = np.isin(codes, np.flatnonzero(self._is_event))
        return np.unique(codes[np.isin(group, group[has_event])])


class Choices(Schema):
    """The keywords of `stratified_table`. Labels may be of any type, so the data check them."""

    weight: Any = option(
        None, "The column of counts, for counted rows. It is not for a survey's weights.", "COL"
    )
    fractional_counts: bool = option(False, "Accept counts that are not whole.", "")
    treatment: Any = option(None, "The arm in the numerator of every ratio: row 1.", "VALUE")
    control: Any = option(
        None,
        "The arm in the denominator: row 2. With a treatment, other arms are left out. Without "
        "one, the summary compares each other arm with it.",
        "VALUE",
    )
    event: Any = option(
        None,
        "The responses whose risk is compared: column 1. All others are column 2.",
        "VALUE,VALUE",
    )
    blank_is_no: bool = option(False, "Count a blank response as not having the event.", "")
    row_order: Any = option(None, "The row levels from lowest to highest.", "LOW,MID,HIGH")
    column_order: Any = option(None, "The same for the columns.", "LOW,MID,HIGH")
    where: Any = option(
        None,
        'Conditions that a row must all meet: "FASFL=Y", "VISIT=4|8", "DTYPE!=LOCF", "AGE>=65".',
        "CONDITION",
    )
    id: Any = option(None, "The subject. One who would be counted twice is refused.", "COL")
    sampling_weight: Any = option(
        None, "Each person's weight, in a survey that has no other design.", "COL"
    )
    design: Any = option(None, "A survey's `SamplingDesign`, made from the same rows.", "")

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        is_survey = self.sampling_weight is not None or self.design is not None
        if self.sampling_weight is not None and self.design is not None:
            raise InputError(
                "Give the sampling weight to the design, not also as `sampling_weight`."
            )
        if self.weight is not None and (is_survey or self.id is not None):
            other = "a sampling design" if is_survey else "`id`"
            raise InputError(
                f"`weight` is for counted rows, and {other} needs one row for each "
                "person. A survey's weights go in `sampling_weight`."
            )
        if self.fractional_counts and self.weight is None:
            raise InputError("`fractional_counts` applies only to a column of counts, in `weight`.")
        if self.blank_is_no and self.event is None:
            raise InputError("`blank_is_no` also needs `event`.")
        return self


def count_tables(
    data: pd.DataFrame,
    row: Hashable,
    column: Hashable,
    strata: Sequence[Hashable],
    by: Sequence[Hashable],
    choices: Choices,
) -> dict[str, LabelledTable]:
    """A table for each value of `by`, under its description. Without `by` that is empty."""
    names = [row, column, *strata, *by]
    arm = Variable.of(data, row, choices.row_order)
    response = Variable.of(data, column, choices.column_order)
    others = [Variable.of(data, name) for name in names[2:]]
    if len(set(names)) < len(names):
        raise InputError(f"Rows, columns, strata and by must be different variables, not {names}.")
    for variable in others:
        refuse_lookalikes(variable.levels.labels, repr(variable.name))
    counter = _Counter(data, arm, response, others[: len(strata)], others[len(strata) :], choices)
    parts = _parts(others[len(strata) :], counter.chosen)
    tables = {part: counter.table(rows, part) for part, rows in parts.items()}
    _require_people(list(tables.values()), names[: 2 + len(strata)])
    return tables


class _Counter:
    def __init__(
        self,
        data: pd.DataFrame,
        arm: Variable,
        response: Variable,
        strata: Sequence[Variable],
        by: Sequence[Variable],
        choices: Choices,
    ) -> None:
        self.arm, self.strata, self.choices = arm, strata, choices
        self.design = _design(data, choices)
        meets, self.remarks = selected_rows(data, choices.where)
        self.counts: Floats = np.ones(len(data))
        if choices.weight is not None:
            self.counts = counts_in(data, choices.weight, ~meets | choices.fractional_counts)
        self.ids = None if choices.id is None else Variable.of(data, choices.id)
        self.chosen = np.flatnonzero(meets & (self.counts > 0))
        self.coding = None
        if choices.event is not None:
            known = response.levels.labels, response.categories
            events = event_levels(choices.event, *known, response.name)
            self.coding = EventCoding(data, response, events, choices.where, by)
            if choices.blank_is_no:
                codes = np.setdiff1d(response.levels.codes[self.chosen], [-1])
                refuse_no_as_event(events, [response.levels.labels[code] for code in codes])
        self.is_blank = response.levels.codes < 0
        self.response = response.with_blank_as_level() if choices.blank_is_no else response

        # The reasons for which a row is in no cell, besides its blanks.
        self.excluded = {}
        if choices.treatment is not None and choices.control is not None:
            pair = [-1]
            for role in ("treatment", "control"):
                level = [getattr(choices, role)]
                pair += positions_of(level, arm.levels.labels, role, repr(arm.name))
            self.excluded[ANOTHER_ARM] = ~np.isin(arm.levels.codes, pair)
        if self.design is not None:
            self.excluded["a sampling weight of 0"] = self.design.weights == 0
        # Every part has the same rows, even where it lacks an arm.
        in_arms: Integers = self.chosen
        if ANOTHER_ARM in self.excluded:
            in_arms = np.flatnonzero(~self.excluded[ANOTHER_ARM])
        elif choices.control is None and choices.treatment is None:
            in_arms, _ = self._complete(in_arms)
        self.rows, self.row_of = arm.axis(in_arms)

    def table(self, rows: Integers, part: str) -> LabelledTable:
        if self.ids is not None:
            counted = rows
            for is_excluded in self.excluded.values():
                counted = counted[~is_excluded[counted]]
            refuse_repeated_subjects(self.ids.levels, self.ids.name, counted, part)
        rows, left_out = self._complete(rows)
        columns, column_of = self.response.axis(rows)
        if not columns.levels:
            columns = replace(columns, levels=("anything",), scores=(1.0,))
        strata, stratum_of = crossings(self.strata, rows)
        axes = (self.rows, columns, strata)
        places = [
            self.row_of[self.arm.levels.codes[rows]],
            column_of[self.response.levels.codes[rows]],
            stratum_of,
        ]
        entries = Cells(np.array(places), self.counts[rows], tuple(len(x.levels) for x in axes))
        members = np.zeros(0 if self.design is None else len(self.counts), bool)
        if self.design is not None:
            members[rows] = True
        table = replace(
            marked_if_undirected(tabulated(entries, axes, self.design, members)),
            left_out=left_out,
            remarks=(*self.remarks, *self._describe_blanks(rows)),
        )
        if self.coding is not None:
            table = with_event(table, self.coding.events)
            remarks = self.coding.check_missing_event(rows, part)
            table = replace(table, remarks=(*table.remarks, *remarks))
        return directed(table, None, self.choices.treatment, self.choices.control)

    def _complete(self, rows: Integers) -> tuple[Integers, dict[str, float]]:
        """The rows that go into cells, and the others counted under their first reason."""
        left_out = {}
        for reason, is_excluded in self.excluded.items():
            if (excluded := is_excluded[rows]).any():
                left_out[reason] = float(self.counts[rows[excluded]].sum())
                rows = rows[~excluded]
        for variable in (self.arm, self.response, *self.strata):
            if (lacking := variable.levels.codes[rows] < 0).any():
                blanks = blanks_by_reason(variable.values.iloc[rows], lacking, variable.name)
                left_out |= {why: float(self.counts[rows[at]].sum()) for why, at in blanks.items()}
                rows = rows[~lacking]
        return rows, left_out

    def _describe_blanks(self, rows: Integers) -> list[str]:
        name, levels = self.response.name, self.response.levels.labels
        if not self.choices.blank_is_no:
            if len(levels) > 1 or not self.is_blank[self.chosen].any():
                return []
            return [
                f"{name} is {text.listing(levels)} or blank. If a blank means no, give `event` "
                "and `blank_is_no`."
            ]
        blanks = text.people(self.counts[rows[self.is_blank[rows]]].sum())
        return [f"Counted as not having the event: {blanks} with a blank {name}."]


def _design(data: pd.DataFrame, choices: Choices) -> SamplingDesign | None:
    if choices.sampling_weight is not None:
        return SamplingDesign(data, weight=choices.sampling_weight)
    return None if choices.design is None else design_for(choices.design, data.index, len(data))


def _parts(by: Sequence[Variable], rows: Integers) -> dict[str, Integers]:
    """The rows of each value of `by`, in the order in which the data first have it."""
    if not by or not len(rows):
        return {"": rows}
    variables = [variable.with_blank_as_level() for variable in by]
    axis, position = crossings(variables, rows)
    remedy = "To adjust for a variable, name it in `strata`."
    limits.enforce(len(axis.levels), limits.TABLE_ANALYSES, "by has too many values", remedy)
    groups = np.split(rows[np.argsort(position, kind="stable")], np.cumsum(np.bincount(position)))
    return {
        ", ".join(
            f"{x.name} = {x.levels.labels[x.levels.codes[group[0]]]}" for x in variables
        ): group
        for group in sorted(groups[:-1], key=lambda group: group[0])
    }


def _require_people(tables: Sequence[LabelledTable], names: Sequence[Hashable]) -> None:
    people = sum(table.n for table in tables)
    if people == 0:
        raise InputError(
            f"No row of the data has a value for each of {text.listing(list(map(repr, names)))}."
        )
    if people < 2:
        raise InputError("The table holds fewer than two people. Weights must count people.")
    if not any(table.usable_strata.any() for table in tables):
        raise InputError(
            f"No two people share a value of {tables[0].strata.name!r}, so there is nothing to "
            "compare within strata. Is it an id column? Choose a variable that people share."
        )


@takes_keywords(Choices)
def stratified_table(
    data: pd.DataFrame,
    row: Hashable,
    column: Hashable,
    strata: Hashable | Sequence[Hashable] = (),
    **options: Any,
) -> LabelledTable:
    """Count rows of data into a table that every test and estimator accepts.

    Args:
        data: One row for each person, or for each counted combination. It may come from pandas,
            polars or Arrow.
        row: The variable on the rows, usually the group or arm.
        column: The variable on the columns, usually the response. It may be continuous.
        strata: One or several variables. Each crossing that occurs is a stratum.
        **options: The fields of `Choices`.

    Returns:
        The table, indexed `[row, column, stratum]`. `left_out` counts the people who are in no
        cell, such as those with a blank.

    Notes:
        Levels are sorted. Where that puts a level such as 0, "no" or False first, ratios and
        differences are withheld: for the columns until `event` is given, and for the rows until
        `treatment` or `control` is. An ordered categorical declares its own order.

        `where` takes one condition, a list, or a mapping such as `{"FASFL": "Y", "VISIT": [4, 8]}`.

    Examples:
        >>> import pandas as pd, pygmh
        >>> data = pd.DataFrame({
        ...     "arm": ["drug", "drug", "control", "control"], "cured": [1, 0, 1, 0],
        ...     "n": [30, 10, 20, 20],
        ... })
        >>> table = pygmh.stratified_table(
        ...     data, "arm", "cured", weight="n", control="control", event=1
        ... )
        >>> pygmh.common_risk_ratio(table).estimate
        1.5
    """
    choices = Choices.checked(options)
    return count_tables(pd.DataFrame(as_pandas(data)), row, column, _names(strata), [], choices)[""]


def stratified_tables(
    data: pd.DataFrame,
    row: Hashable,
    column: Hashable,
    strata: Hashable | Sequence[Hashable] = (),
    *,
    by: Hashable | Sequence[Hashable],
    **options: Any,
) -> dict[str, LabelledTable]:
    """One table for each visit or endpoint, which `summarize_table` takes all at once.

    Args:
        data: As in `stratified_table`, with a row for each person and value of `by`.
        row: As in `stratified_table`.
        column: As in `stratified_table`.
        strata: As in `stratified_table`.
        by: One or several variables. Each crossing that occurs is analysed apart.
        **options: The keywords of `stratified_table`. `id` is checked within each table.

    Returns:
        The tables under their descriptions, in the order in which the data first have them.

    Examples:
        >>> import pandas as pd, pygmh
        >>> data = pd.DataFrame({"arm": list("abab"), "week": [4, 4, 8, 8], "cured": [0, 0, 1, 0]})
        >>> list(pygmh.stratified_tables(data, "arm", "cured", by="week", event=1))
        ['week = 4', 'week = 8']
    """
    if not _names(by):
        raise InputError("by names no variable. For one table, use stratified_table.")
    frame = pd.DataFrame(as_pandas(data))
    return count_tables(frame, row, column, _names(strata), _names(by), Choices.checked(options))


def _names(given: Any) -> list[Hashable]:
    if isinstance(given, list | tuple | pd.Index):
        return list(given)
    return [] if given is None else [given]
