"""What is compared with what: the treatment, the control and the event."""

import shlex
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from pygmh._base.errors import InputError
from pygmh._base.labels import position_of, spelling
from pygmh._base.text import listing
from pygmh.tables.build.events import event_levels, starts_with_absence, with_event
from pygmh.tables.build.regroup import with_levels, without_empty_levels
from pygmh.tables.kernels.cells import COLUMN, ROW, STRATUM
from pygmh.tables.labelled import LabelledTable

ANOTHER_ARM = "another arm"


def directed(
    table: LabelledTable,
    event: Any = None,
    treatment: Hashable | None = None,
    control: Hashable | None = None,
) -> LabelledTable:
    """The treatment in row 1, the control in row 2 and the event in column 1, as far as given."""
    if event is not None:
        columns = table.columns
        table = with_event(table, event_levels(event, columns.levels, (), columns.name))
    if treatment is None and control is None:
        return table
    table = replace(table, needs_treatment=False)
    name, levels = repr(table.rows.name), table.rows.levels
    first, second = (
        None if level is None else position_of(level, levels, role, name)
        for role, level in (("treatment", treatment), ("control", control))
    )
    if first == second:
        raise InputError(f"The treatment and the control are both {control!r}. Name two levels.")
    if len(levels) == 1:
        raise InputError(f"Only {table.rows.describe(0)} occurs, so there is nothing to compare.")
    if len(levels) == 2:
        return two_arms(table, 0, 1) if first == 0 or second == 1 else two_arms(table, 1, 0)
    if second is None:
        raise InputError(
            f"{name} has {len(levels)} levels ({listing(levels)}), so also name the control "
            "(--control) that the treatment is compared with."
        )
    if first is None:
        return replace(table, control=second)
    pair = two_arms(table, first, second)
    others = float(table.people_by(ROW).sum() - pair.people_by(ROW).sum())
    return replace(pair, left_out={**table.left_out, ANOTHER_ARM: others}) if others else pair


def marked_if_undirected(table: LabelledTable) -> LabelledTable:
    """Mark each side whose first level, such as 0 or "no", is the lack of its second."""
    return replace(
        table,
        needs_event=starts_with_absence(table.columns.levels),
        needs_treatment=starts_with_absence(table.rows.levels),
    )


def refuse_reference(reference: object) -> None:
    if reference is not None:
        raise InputError(
            f"A table takes no reference (--reference). Give {reference!r} as control (--control) "
            "if the others are compared with it, as with a placebo, or as treatment (--treatment) "
            "if it belongs in the numerator. To test more than two rows together, leave it out."
        )


def two_arms(table: LabelledTable, treatment: int, control: int) -> LabelledTable:
    """Two rows, as if the data held no others."""
    pair = replace(with_levels(table, ROW, [treatment, control]), control=None)
    if table.shape[ROW] == 2:
        return pair
    pair = without_empty_levels(pair, STRATUM)
    if table.shape[COLUMN] <= 2:
        return pair
    pair = without_empty_levels(pair, COLUMN)
    return replace(pair, needs_event=starts_with_absence(pair.columns.levels))


def direction(table: LabelledTable, quantity: str, operation: str) -> str:
    event, first, second = table.columns.describe(0), *map(table.rows.describe, (0, 1))
    return f"the {quantity} of {event} for {first}, {operation} the {quantity} for {second}"


def why_direction_is_needed(table: LabelledTable) -> str:
    """One message for both sides: naming only one of them would invert every ratio."""
    sides = [
        ("event", table.columns, table.needs_event),
        ("treatment", table.rows, table.needs_treatment),
    ]
    unnamed = {role: axis for role, axis, is_needed in sides if is_needed}
    roles = listing([f"the {role}" for role in unnamed])
    firsts = listing([axis.describe(0) for axis in unnamed.values()])
    verb, sort = ("are", "sort") if len(unnamed) > 1 else ("is", "sorts")
    keywords = ", ".join(f"{role}={axis.levels[1]!r}" for role, axis in unnamed.items())
    options = " ".join(
        f"--{role} {shlex.quote(spelling(axis.levels[1]))}" for role, axis in unnamed.items()
    )
    aims = []
    if table.needs_event:
        aims.append(f"for the risk of {table.columns.describe(1)}")
    if table.needs_treatment:
        aims.append(f"to compare {table.rows.describe(1)} with {table.rows.describe(0)}")
    return (
        f"withheld until {roles} {verb} named, since {firsts} only {sort} first: give "
        f"{keywords} ({options}) {listing(aims)}"
    )
