"""Rows of data are checked, chosen and counted. `rows.py` has the public functions."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base import limits, text
from pygmh._base.arrays import Floats, Integers
from pygmh._base.errors import InputError
from pygmh._base.labels import blanks_by_reason, positions_of, refuse_lookalikes
from pygmh.survey.design import SamplingDesign, design_for
from pygmh.tables.build.absent_events import EventCoding
from pygmh.tables.build.direction import (
    ANOTHER_ARM,
    directed,
    marked_if_undirected,
    refuse_reference,
)
from pygmh.tables.build.events import event_levels, refuse_no_as_event, with_event
from pygmh.tables.build.regroup import tabulated
from pygmh.tables.build.selection import Where, refuse_repeated_subjects, selected_rows
from pygmh.tables.build.variables import Variable, counts_in, crossings
from pygmh.tables.kernels.cells import Cells
from pygmh.tables.labelled import LabelledTable


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The keywords of `stratified_table`, which describes them."""

    weight: Hashable | None = None
    treatment: Hashable | None = None
    control: Hashable | None = None
    event: Any = None
    row_order: Sequence[Hashable] | None = None
    column_order: Sequence[Hashable] | None = None
    where: Where = None
    blank_is_no: bool = False
    id: Hashable | None = None
    fractional_counts: bool = False
    sampling_weight: Hashable | None = None
    design: SamplingDesign | None = None
    reference: None = None

    def __post_init__(self) -> None:
        refuse_reference(self.reference)
        is_survey = self.sampling_weight is not None or self.design is not None
        if self.sampling_weight is not None and self.design is not None:
            raise InputError("Give the sampling weight to the design, not also as sampling_weight.")
        if self.weight is not None and (is_survey or self.id is not None):
            other = "a sampling design" if is_survey else "id (--id)"
            raise InputError(
                f"weight (--weight) is for counted rows, and {other} needs one row for each "
                "person. A survey's weights go in sampling_weight (--sampling-weight)."
            )
        if self.fractional_counts and self.weight is None:
            raise InputError("fractional_counts applies only to a column of counts (--weight).")
        if self.blank_is_no and self.event is None:
            raise InputError("blank_is_no (--blank-is-no) also needs the event (--event).")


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
    _refuse_useless(list(tables.values()), names[: 2 + len(strata)])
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
            remarks=(*self.remarks, *self._blanks_counted(rows)),
        )
        if self.coding is not None:
            table = with_event(table, self.coding.events)
            remarks = self.coding.checked_absence(rows, part)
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

    def _blanks_counted(self, rows: Integers) -> list[str]:
        name, levels = self.response.name, self.response.levels.labels
        if not self.choices.blank_is_no:
            if len(levels) > 1 or not self.is_blank[self.chosen].any():
                return []
            return [
                f"{name} is {text.listing(levels)} or blank. If a blank means no, give the event "
                "and blank_is_no (--blank-is-no)."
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
    remedy = "To adjust for a variable, name it in strata (--strata)."
    limits.enforce(len(axis.levels), limits.TABLE_ANALYSES, "by has too many values", remedy)
    groups = np.split(rows[np.argsort(position, kind="stable")], np.cumsum(np.bincount(position)))
    return {
        ", ".join(
            f"{x.name} = {x.levels.labels[x.levels.codes[group[0]]]}" for x in variables
        ): group
        for group in sorted(groups[:-1], key=lambda group: group[0])
    }


def _refuse_useless(tables: Sequence[LabelledTable], names: Sequence[Hashable]) -> None:
    people = sum(table.people_by(0).sum() for table in tables)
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
