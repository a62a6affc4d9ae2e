"""Which level is the event, the treatment and the control, and the regrouping that follows."""

import difflib
import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pygmh._base import limits
from pygmh._base.arrays import Flags, Integers
from pygmh._base.errors import InputError, setting
from pygmh._base.labels import position_of, spelling
from pygmh._base.text import listing
from pygmh.survey.design import SamplingDesign
from pygmh.tables.kernels.batched import COLUMN, ROW, STRATUM, Cells
from pygmh.tables.labelled import Axis, LabelledTable, Sampling, enforce_cells

_SIDES = ("rows", "columns", "strata")


def tabulated(
    entries: Cells, axes: Sequence[Axis], design: SamplingDesign | None, members: Flags
) -> LabelledTable:
    """The table of these entries. With a design they are its `members`, one entry each."""
    rows, columns, strata = axes
    if design is None:
        cells = entries.merged()
        largest = cells.count.max(initial=0)
        limits.enforce(largest, limits.COUNT, "A count is too large", "Check the weights.")
        return LabelledTable(cells, rows, columns, strata)
    enforce_cells(entries.shape)
    shape = (len(rows.levels), len(columns.levels), len(strata.levels))
    sampling = Sampling.of(design, members, entries.positions, shape)
    return LabelledTable(sampling.weights, rows, columns, strata, sampling=sampling)


def regrouped(table: LabelledTable, side: int, destination: Integers, axis: Axis) -> LabelledTable:
    """Each level of one side moved to its `destination` on a new axis, or dropped if that is -1."""
    axes = [axis if index == side else getattr(table, name) for index, name in enumerate(_SIDES)]
    entries, design, members = _entries(table)
    places = entries.places.copy()
    places[side] = destination[places[side]]
    stays = places[side] >= 0
    if design is not None:
        members[members] = stays
    moved = Cells(places, entries.count, tuple(len(each.levels) for each in axes)).select(stays)
    new = tabulated(moved, axes, design, members)
    return replace(
        table, content=new.content, rows=new.rows, columns=new.columns, strata=new.strata,
        sampling=new.sampling,
    )  # fmt: skip


def with_levels(table: LabelledTable, side: int, positions: Sequence[int]) -> LabelledTable:
    """Only these levels of one side, in this order."""
    axis: Axis = getattr(table, _SIDES[side])
    destination = np.full(len(axis.levels), -1)
    destination[list(positions)] = np.arange(len(positions))
    levels = tuple(axis.levels[position] for position in positions)
    scores = axis.scores and tuple(axis.scores[position] for position in positions)
    if scores is None and side != STRATUM and len(levels) <= 2:
        scores = (1.0, 2.0)[: len(levels)]  # Either order of two levels gives the same tests.
    return regrouped(table, side, destination, replace(axis, levels=levels, scores=scores))


def without_empty_levels(table: LabelledTable, side: int) -> LabelledTable:
    occupied = np.flatnonzero(table.cells.totals(side))
    if len(occupied) in (0, table.shape[side]):
        return table
    return with_levels(table, side, occupied.tolist())


def _entries(table: LabelledTable) -> tuple[Cells, SamplingDesign | None, Flags]:
    if table.sampling is None:
        return table.cells, None, np.zeros(0, bool)
    design, placed = table.sampling.design, table.sampling.placed
    members = np.zeros(len(design.weights), bool)
    members[placed.person] = True
    places = np.array([*np.divmod(placed.cell, table.shape[COLUMN]), placed.stratum])
    return Cells(places, np.ones(len(placed.person)), table.shape), design, members


_YES = {"1", "y", "yes", "true"}
_OPPOSITES = {
    "0": "1",
    "no": "yes",
    "n": "y",
    "false": "true",
    "f": "t",
    "absent": "present",
    "negative": "positive",
    "failure": "success",
}
_NEGATIONS = {"no", "non", "not"}
_LACKS = {"none", "never", "nil", "without", "neg", "negative", "absent", "nein"}
_PARTS = {"neg": "pos", "negativ": "positiv", "absen": "presen", "no": "yes", "-": "+"}


class _Label(NamedTuple):
    """A level such as "1: Yes, cured", in lower case."""

    code: str
    words: str

    @classmethod
    def of(cls, level: Hashable) -> "_Label":
        coded = re.fullmatch(r"(\d+)[\W_]+([^\W\d_].*)", _folded(level))
        return cls(*coded.groups()) if coded else cls(_folded(level), _folded(level))

    @property
    def head(self) -> str:
        first_word = re.match(r"[^\W\d_]+(?![^\W_])", self.words)
        return first_word[0] if first_word else self.words


def starts_with_absence(levels: Sequence[Hashable]) -> bool:
    """Whether the first of two levels is the lack of the second, as with 0/1 and no/yes."""
    return starts_with_denial(levels) or (len(levels) == 2 and _names_a_lack(*levels))


def starts_with_denial(levels: Sequence[Hashable]) -> bool:
    """The narrower rule of release 0.2.0, by which its runs are verified."""
    return len(levels) == 2 and _is_negation_of(*levels)


def means_no(level: Hashable) -> bool:
    """Whether a level reads as a lack, as 0, "N" and "Non-responder" do."""
    return _Label.of(level).head in {*_OPPOSITES, *_NEGATIONS}


def refuse_no_as_event(events: Sequence[Hashable], occurring: Sequence[Hashable]) -> None:
    """With `blank_is_no`, an event that means no would put the blanks with those who said yes."""
    for event in events:
        if _folded(event) == "0":  # On a longer scale it is a grade, such as no pain.
            is_no = set(map(_folded, occurring)) <= {"0", "1"}
        else:
            is_no = _Label.of(event).words in {"n", "no", "false"} or any(
                _is_negation_of(event, other)
                for other in occurring
                if len(occurring) <= 2 or _is_yes(other)
            )
        if is_no:
            raise InputError(
                "`blank_is_no` counts a blank as not having the event, but the "
                f"event {event!r} itself means no. Name the level that means yes as the event: "
                "the tidy rows also have the risk ratio of its lack. Or fill in the blanks."
            )


def event_levels(
    event: Any, occurring: Sequence[Hashable], declared: Sequence[Hashable], name: str
) -> list[Hashable]:
    """The labels that `event` names, as the data or their declared order spell them."""
    wanted = as_list(event)
    if not wanted:
        raise InputError(f"The list of events is empty. Name at least one level of {name!r}.")
    known = [*occurring, *declared]
    found = []
    for level in wanted:
        try:
            found.append(known[position_of(level, known, "event", repr(name))])
        except InputError as unknown:
            if len(occurring) > 1 or any(_could_be_misspelt(level, other) for other in occurring):
                raise _unknown_event(level, wanted, known, name, unknown) from None
            found.append(level)  # Where everyone has one response, nobody had the event.
    return list({spelling(level): level for level in found}.values())


def with_event(table: LabelledTable, events: Sequence[Hashable]) -> LabelledTable:
    """Two columns: these levels, and all the others."""
    spellings = {spelling(level) for level in events}
    is_other = [spelling(level) not in spellings for level in table.columns.levels]
    others = [level for level, other in zip(table.columns.levels, is_other, strict=True) if other]
    twins = [level for level in others if _folded(level) in _YES]
    if twins and all(_folded(level) in _YES for level in events):
        raise InputError(
            f"{table.columns.name!r} also has {twins[0]!r}, which would count as not having the "
            f"event {_label(events)!r}. If it means the same, name both as the event."
        )
    event = _label(events)
    levels = (event, _label(others) if others else f"not {event}")
    axis = Axis(table.columns.name, levels, (1.0, 0.0))
    return replace(regrouped(table, COLUMN, np.array(is_other, np.intp), axis), needs_event=False)


def as_list(given: Any) -> list[Any]:
    """One name or several, as a list."""
    if given is None:
        return []
    return [given] if isinstance(given, str) or not np.iterable(given) else list(given)


def _unknown_event(
    level: Any, wanted: Sequence[Any], known: Sequence[Hashable], name: str, unknown: InputError
) -> InputError:
    spellings = list(dict.fromkeys(map(spelling, known)))
    pieces = [piece.strip() for piece in spelling(level).split(",")]
    if len(pieces) > 1 and set(pieces) & set(spellings):
        return InputError(f"{name!r} has no level {level!r}. Give several as a list: {pieces}.")
    declare = "list it with the other levels in `column_order`"
    if others := [repr(x) for x in wanted if spelling(x) in spellings]:
        # The nearest spelling is then often another of the events, as PR is to CR.
        unnamed = set(spellings) - set(map(spelling, wanted))
        near = difflib.get_close_matches(spelling(level), unnamed, n=1)
        hint = f"Did you mean {near[0]!r}?" if near else f"It has {listing(spellings)}."
        return InputError(
            f"The event {level!r} does not occur in {name!r}. {hint} If nobody had it, name only "
            f"{listing(others)} for the same numbers, or {declare}."
        )
    return InputError(f"{unknown} If nobody had it, {declare}.")


def _label(levels: Sequence[Hashable]) -> Hashable:
    return levels[0] if len(levels) == 1 else listing(levels, "or")


def _folded(level: Hashable) -> str:
    return spelling(level).casefold()


def _is_opposite(first: str, second: str) -> bool:
    is_negated = re.fullmatch(rf"(no|non|not|un)[ _-]?{re.escape(second)}", first)
    return _OPPOSITES.get(first) == second or bool(is_negated)


def _is_negation_of(first: Hashable, second: Hashable) -> bool:
    lack, other = _Label.of(first), _Label.of(second)
    if _is_opposite(lack.words, other.words):
        return True
    if means_no(second):
        return False
    is_pair = lack.head in _OPPOSITES and _is_yes(second)
    return is_pair or lack.head in _NEGATIONS or (lack.code, other.code) == ("0", "1")


def _names_a_lack(first: Hashable, second: Hashable) -> bool:
    """As in none/some, and in labels that differ in one part, such as HIV neg/HIV pos."""
    lack, other = _Label.of(first), _Label.of(second)
    if lack.head in _LACKS and other.head not in _LACKS and not means_no(second):
        return True
    ends = ((lack.words.rpartition(no), yes) for no, yes in _PARTS.items())
    return any(no and start + yes + end == other.words for (start, no, end), yes in ends)


def _is_yes(level: Hashable) -> bool:
    return _Label.of(level).head in _OPPOSITES.values()


def _could_be_misspelt(event: Hashable, only_level: Hashable) -> bool:
    """Whether an event that does not occur may be another spelling of the level that does."""
    words = _folded(event), _folded(only_level)
    if _is_opposite(*words) or _is_opposite(*words[::-1]):
        return False
    if _folded(only_level) in _OPPOSITES:
        return _folded(event) in _OPPOSITES
    likeness = difflib.SequenceMatcher(None, *words).ratio()
    return _folded(only_level) in _OPPOSITES.values() or likeness > 0.7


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
            f"{name} has {len(levels)} levels ({listing(levels)}), so also name the level that the "
            "treatment is compared with, in `control`."
        )
    if first is None:
        return replace(table, control=second)
    pair = two_arms(table, first, second)
    others = table.n - pair.n
    return replace(pair, left_out={**table.left_out, ANOTHER_ARM: others}) if others else pair


def marked_if_undirected(table: LabelledTable) -> LabelledTable:
    """Mark each side whose first level, such as 0 or "no", is the lack of its second."""
    return replace(
        table,
        needs_event=starts_with_absence(table.columns.levels),
        needs_treatment=starts_with_absence(table.rows.levels),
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
    keywords = listing([setting(role, _literal(axis.levels[1])) for role, axis in unnamed.items()])
    aims = []
    if table.needs_event:
        aims.append(f"for the risk of {table.columns.describe(1)}")
    if table.needs_treatment:
        aims.append(f"to compare {table.rows.describe(1)} with {table.rows.describe(0)}")
    return (
        f"withheld until {roles} {verb} named, since {firsts} only {sort} first: give "
        f"{keywords} {listing(aims)}"
    )


def _literal(level: Hashable) -> Hashable:
    """A level as it can be typed, in Python and in a shell."""
    return level if type(level) in (int, float) else spelling(level)
