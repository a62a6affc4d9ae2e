"""Rows that are no people: labels and units under the header, and totals and notes at the end.

A row is set aside at once only if it cannot be data. One that merely looks like a summary must be
proved to be one, from the other rows. Cells are stripped text here, and a missing value is empty.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.arrays import Floats
from pygmh._base.errors import InputError
from pygmh._base.labels import MISSING_WORDS, answer_form, spelling
from pygmh._base.text import listing
from pygmh.io.margins import (
    MEAN_WORDS,
    TOTAL_WORDS,
    RowKind,
    find_margins,
    number_in,
    rounding_error,
)
from pygmh.io.request import Data, Line, Request, Row
from pygmh.io.selection import MISSING_LABELS, ungrouped
from pygmh.tables.build.variables import COMPARISONS, Condition

ROWS_COMPARED = 200
"""The rows at each end of a file that show what its columns usually hold."""
_ROWS_JUDGED = 20
_COLUMNS_COMPARED = 100
_MISSING_CODES = 3
_LINE_OPTIONS = ("drop_lines", "keep_lines")

_SUMMARY = re.compile(
    rf"(grand |overall )?({TOTAL_WORDS}|{MEAN_WORDS}|median|min(imum)?|max(imum)?|sd|count)[:.]?|"
    r".+ total",
    re.IGNORECASE,
)
_MOST_POINTS = re.compile(r"points possible|max(imum)?\.? \w+", re.IGNORECASE)
_SENTENCE = re.compile(r"\w: |\S \S+ \S|^[#*]")
_QUALTRICS = re.compile(r"""\{["']ImportId["']""")


def read_people(
    header: Row,
    positions: dict[str, int],
    rows: Sequence[Line],
    request: Request,
    read_without: Callable[[list[Line]], pd.DataFrame],
) -> Data:
    """The columns without the rows that are no people, and an account of those.

    The `rows` are not empty, and are `ROWS_COMPARED` from each end, or with counts all.
    `read_without` gives columns that are indexed by line.
    """
    reading = request.reading
    if request.row_kinds is None or reading.keep_lines == "all" or not rows:
        return Data.by_line(read_without([]), reading)
    rows = [line._replace(cells=[_text(cell) for cell in line.cells]) for line in rows]
    required = {positions[name]: name for name in request.required}
    counts = None if request.counts is None else positions[request.counts]
    kinds = request.row_kinds([_text(cell) for cell in header], rows, required, counts)
    aside = [line for line in rows if line.number in kinds and not reading.keeps(line.number)]
    if reading.names:
        _refuse_header(header, rows, kinds, request)
    if counts is not None and (unclear := [x for x in aside if kinds[x.number] is RowKind.UNCLEAR]):
        raise _unclear_rows_error(unclear, request)
    columns = read_without(aside)
    found: dict[RowKind, list[Line]] = {kind: [] for kind in RowKind}
    judged = {name: i for name, i in positions.items() if not request.is_id(name)}
    for line in aside:
        kind = kinds[line.number]
        if kind in (RowKind.UNCLEAR, RowKind.SUSPECT):
            cells = {name: "".join(line.cells[i : i + 1]) for name, i in judged.items()}
            kind = RowKind.SUMMARY if is_summary(cells, columns, request.required) else kind
        found[kind].append(line)
    if unclear := found[RowKind.UNCLEAR]:
        raise _unclear_rows_error(unclear, request)
    if were_data := found.pop(RowKind.SUSPECT):
        del columns  # A large file is then not held twice.
        columns = read_without([line for line in aside if line not in were_data])
    lines = {kind.value: [x.number for x in each] for kind, each in found.items() if each}
    notices = (set_aside_notice(reason, numbers) for reason, numbers in lines.items())
    set_aside = {reason: len(numbers) for reason, numbers in lines.items()}
    return Data.by_line(columns, reading, notices=tuple(notices), set_aside=set_aside)


def set_aside_notice(reason: str, lines: Sequence[int]) -> str:
    return f"Set aside as {reason}: line{'s' if lines[1:] else ''} {listing(lines, most=40)}."


def with_dropped_rows(data: Data, rows: int) -> Data:
    """The account with `drop_lines` in it, which took so many filled rows from under the header."""
    if (lines := data.reading.drop_lines) is None:
        return data
    return replace(
        data,
        notices=(f"Lines set aside as asked: {lines}.", *data.notices),
        set_aside={**({"lines dropped on request": rows} if rows else {}), **data.set_aside},
    )


def row_kinds(
    header: Row,
    rows: Sequence[Line],
    required: Mapping[int, str],
    counts: int | None,
    *,
    where: Sequence[Condition] = (),
    by: Collection[str] = (),
    is_headless: bool = False,
) -> dict[int, RowKind]:
    """By line, the rows that are no data or may be none. `required` names columns by position."""
    ends = _judge_end_rows(header, rows, required, counts)
    columns = {
        i: [spelling("".join(line.cells[i : i + 1])) for line in rows]
        for i, name in required.items()
        if any(x.column == name for x in where)
    }
    tests = [(x, cells) for i, cells in columns.items() for x in where if x.column == required[i]]
    excluded = {
        line.number
        for condition, cells in tests
        for line, cell in zip(rows, cells, strict=True)
        if _surely_fails(condition, cell)
    }
    kinds: dict[int, RowKind] = {}
    if counts is not None:
        labels = set(required) - {counts}
        # The columns that have one value in each table: those of `by`, and those `where` fixes.
        fixed = {i for i, name in required.items() if name in by} | {
            i
            for i, cells in columns.items()
            if len({x for x, row in zip(cells, rows, strict=True) if row.number not in excluded})
            < 2
        }
        chosen = [line for line in rows if line.number not in excluded]
        # A total may also sum rows that are excluded, or be true only of the ones that are chosen.
        for among in (rows, chosen) if excluded else (rows,):
            proved = {line: kind for line, kind in kinds.items() if kind is RowKind.SUMMARY}
            kinds |= find_margins(among, labels, counts, fixed, excluded) | proved
    kinds |= ends
    # A doubtful row that `where` excludes need not stop the run.
    for line in excluded - ({rows[0].number} if is_headless else set()):  # It may be a header.
        if kinds.get(line) is RowKind.UNCLEAR:
            kinds[line] = RowKind.SUSPECT
    # Rows that `where` excludes by name stay, since a value that does not occur is refused.
    for condition, cells in (x for x in tests if x[0].relation == "!="):
        for value in filter(None, map(spelling, condition.values)):
            lines = {line.number for line, cell in zip(rows, cells, strict=True) if cell == value}
            if all(kinds.get(line) in (RowKind.SUMMARY, RowKind.SUSPECT) for line in lines):
                kinds = {line: kind for line, kind in kinds.items() if line not in lines}
    return kinds


def _surely_fails(condition: Condition, cell: str) -> bool:
    """Whether a cell fails a condition both as text and as a number: 04 may or may not be 4."""
    if condition.relation == "!=":
        return cell in map(spelling, condition.values)
    if not condition.is_comparison:
        return _comparable(cell) not in map(_comparable, condition.values)
    number, bound = number_in(ungrouped(cell)), number_in(condition.values[0])
    if number is None or bound is None:
        return not cell
    return not COMPARISONS[condition.relation](number, bound)


def _comparable(value: object) -> float | str:
    return "" if spelling(value) in MISSING_LABELS else answer_form(ungrouped(value))


def _refuse_header(
    names: Row, rows: Sequence[Line], kinds: Mapping[int, RowKind], request: Request
) -> None:
    """With `names` the file must have no header, whose order could differ from theirs."""
    first = rows[0]
    has_the_names = {x.casefold() for x in names} == {x.casefold() for x in first.cells if x}
    may_be_header = has_the_names or kinds.get(first.number) is RowKind.UNCLEAR
    labels = (x for x in rows if kinds.get(x.number) is RowKind.LABELS)
    line = first if may_be_header else next(labels, None)
    if line and not request.reading.keeps(line.number):
        drop, keep = (request.reading.with_lines(x, [line.number]) for x in _LINE_OPTIONS)
        raise InputError(
            f"Line {line.number} of {request.file} looks like a header or a title, but `names` is "
            f"for a file with none. Leave out `names`, or set the line aside with {drop}. If it "
            f"is data, give {keep}."
        )


def _unclear_rows_error(lines: Sequence[Line], request: Request) -> InputError:
    spans = [f"{x.number}-{x.last}" if x.last > x.number else str(x.number) for x in lines]
    drop, keep = (request.reading.with_lines(name, spans) for name in _LINE_OPTIONS)
    shown = ", ".join(filter(None, lines[0].cells))
    doubt = "labels or totals" if request.counts is None else "labels or the sum of other rows"
    return InputError(
        f"Line {lines[0].number} of {request.file} looks like {doubt}, but may be data: "
        f"{shown!r:.80}. If it is no data, give {drop}; if it is, give {keep}."
    )


def _text(cell: Any) -> str:
    text = str(cell).strip()
    return "" if text in MISSING_WORDS else text


class _Cell(Enum):
    USUAL = auto()
    """A value that other rows have, or a number that the column could well hold."""
    TEXT = auto()
    """New text where most is new, as names are."""
    RARE = auto()
    """New text where others share a few labels."""
    WORD = auto()
    """Text among numbers."""
    COMPUTED = auto()
    """A fraction among whole codes, or a number far above them."""


class _ColumnProfile:
    """What a column usually holds: a few repeated codes, numbers, or free text."""

    def __init__(self, cells: Iterable[str]) -> None:
        self.times = Counter(filter(None, cells))
        others = self.times.total() - 1
        shared = [cell for cell, times in self.times.items() if times > 1]
        self.has_codes = sum(self.times[cell] for cell in shared) >= max(0.7 * others, 2)
        self.codes = [code for code in map(number_in, shared) if code is not None]
        numbers = sum(times for cell, times in self.times.items() if number_in(cell) is not None)
        self.has_numbers = numbers > max(others / 2, 1)

    def judge(self, cell: str) -> _Cell:
        if self.times[cell] > 1:
            return _Cell.USUAL
        if (number := number_in(cell)) is not None:
            is_fraction = not number.is_integer() and all(x.is_integer() for x in self.codes)
            is_odd = self.has_codes and (is_fraction or number > 5 * max([1, *self.codes]))
            return _Cell.COMPUTED if is_odd else _Cell.USUAL
        if self.has_numbers:
            return _Cell.WORD
        return _Cell.RARE if self.has_codes else _Cell.TEXT


class _JudgedRow:
    def __init__(
        self, cells: Row, columns: dict[int, _ColumnProfile], required: Collection[int]
    ) -> None:
        self.filled = list(filter(None, cells))
        self.judged = {
            i: (x, columns[i].judge(x)) for i, x in enumerate(cells) if x and i in columns
        }
        self.required = required
        self.has_no_group = not self.judged.keys() & set(required)
        self.unique_scores = [
            x
            for i, (x, _) in self.judged.items()
            if columns[i].has_codes and columns[i].times[x] == 1 and number_in(x) is not None
        ]
        # The groups of several summaries may all be called Total.
        self.has_usual_group = any(
            columns[i].times[x] > 1 and not _SUMMARY.fullmatch(x)
            for i, (x, _) in self.judged.items()
            if i in required
        )

    def cells(self, *kinds: _Cell, among: Collection[int | None] | None = None) -> list[str]:
        judged = (x for i, x in self.judged.items() if among is None or i in among)
        return [cell for cell, kind in judged if kind in kinds]


def _judge_end_rows(
    header: Row, rows: Sequence[Line], required: Collection[int], counts: int | None
) -> dict[int, RowKind]:
    """By line, the rows that are no data or may be none. `counts` is the column of counts."""
    compared = {*required, *range(min(len(header), _COLUMNS_COMPARED)), len(header) - 1}
    columns = {i: _ColumnProfile(x.cells[i] for x in rows if i < len(x.cells)) for i in compared}
    kinds: dict[int, RowKind] = {}
    for as_text, lines in (
        (RowKind.LABELS, rows[:_ROWS_JUDGED]),
        (RowKind.NOTE, rows[: -_ROWS_JUDGED - 1 : -1]),
    ):
        for number, _, cells in lines:
            row = _JudgedRow(cells, columns, required)
            if row.cells(_Cell.USUAL, _Cell.COMPUTED, among=[counts]):
                break  # A row with a count is data, or else a margin.
            if kind := _judge_text(row, as_text, counts) or _judge_numbers(row):
                kinds.setdefault(number, kind)
            elif row.has_usual_group:
                break
    # Qualtrics follows a row of wordings, which may be the names again, with a row of JSON.
    for index, line in enumerate(rows[:3]):
        if any(map(_QUALTRICS.match, line.cells)):
            kinds |= {above.number: RowKind.LABELS for above in rows[: index + 1]}
    return kinds


def _judge_text(row: _JudgedRow, kind: RowKind, counts: int | None) -> RowKind | None:
    """Whether a row is labels or a note, by how many different words stand where data would.

    Only different ones count, since someone may be marked absent on every item.
    """
    ordinary = len(row.cells(_Cell.USUAL, _Cell.COMPUTED))
    words, strange = row.cells(_Cell.WORD), row.cells(_Cell.WORD, _Cell.RARE)
    if row.has_usual_group:
        return RowKind.UNCLEAR if len(set(words)) > max(ordinary, 1) else None
    if len(set(strange)) > max(2 * ordinary, 4):
        return kind
    if ordinary:
        return None
    if len(row.filled) == 1 and _SENTENCE.search(row.filled[0]):
        return RowKind.NOTE
    is_top = kind is RowKind.LABELS
    is_heading = is_top and (len(set(words)) > 1 or row.cells(_Cell.WORD, among=[counts]))
    if is_heading:
        return kind
    if words and row.has_no_group:
        # A word that is repeated marks someone absent, unless it is a unit and there is no id.
        is_marked = len(set(words)) < len(words) and not re.search(r"\d", "".join(words))
        return None if is_marked and (not is_top or row.cells(_Cell.TEXT)) else kind
    return RowKind.UNCLEAR if len(strange) > 1 and (words or is_top) else None


def _judge_numbers(row: _JudgedRow) -> RowKind | None:
    computed = row.cells(_Cell.COMPUTED)
    # With no group it is in no table anyway. A few unique scores may be codes for no answer.
    if row.has_no_group and len(row.unique_scores) > 1:
        is_called = any(_SUMMARY.fullmatch(x) or _MOST_POINTS.fullmatch(x) for x in row.filled)
        if is_called or len(set(row.unique_scores)) > _MISSING_CODES:
            return RowKind.SUMMARY
    is_computed = len(set(computed)) > 1 and len(computed) >= len(row.cells(_Cell.USUAL))
    # A name is no proof, but Total must not become a level of a table unnoticed.
    new_levels = row.cells(_Cell.RARE, _Cell.WORD, among=row.required)
    if (
        any(map(_SUMMARY.fullmatch, new_levels))
        or (is_computed and len(set(computed)) > 2)
        or len(row.cells(_Cell.COMPUTED, among=row.required)) > 1
    ):
        return RowKind.UNCLEAR
    is_named = any(map(_SUMMARY.fullmatch, row.filled if computed else row.cells(_Cell.WORD)))
    is_odd = is_computed or (computed and not row.has_usual_group)
    return RowKind.SUSPECT if is_named or is_odd else None


def is_summary(cells: Mapping[str, str], people: pd.DataFrame, required: Collection[str]) -> bool:
    """Whether most of a row's numbers are the sum, mean, SD or count of everyone or of its group.

    One of those must be a value that nobody has, since a score of 1 is also a mean of 0.6, rounded.
    """
    shared = {name: _rows_with(people[name], cells[name]) for name in required if cells[name]}
    shared = {name: rows for name, rows in shared.items() if rows.any()}
    numbers = {
        name: number
        for name, cell in cells.items()
        if name not in shared and (number := number_in(cell)) is not None
    }
    groups = [people[np.all(list(shared.values()), axis=0)]] if shared else []
    for group in (people, *groups):
        agreeing: dict[str, list[bool]] = defaultdict(list)
        for name, number in numbers.items():
            statistics, values = _statistics(group[name])
            for statistic, value in statistics.items():
                if abs(value - number) <= rounding_error(cells[name]) + 1e-9 * abs(number):
                    agreeing[statistic].append(number not in values)
        if any(2 * len(are_new) > len(numbers) and any(are_new) for are_new in agreeing.values()):
            return True
    return False


def _rows_with(column: "pd.Series[Any]", cell: str) -> "pd.Series[bool]":
    return column.isin([x for x in column.cat.categories if spelling(x) == spelling(cell)])


def _statistics(column: "pd.Series[Any]") -> tuple[dict[str, float], Floats]:
    """A column's summaries, and its numbers."""
    numbers = np.array([*map(number_in, column.cat.categories), None], float)[column.cat.codes]
    numbers = numbers[np.isfinite(numbers)]
    statistics = {"count": float(column.count())}
    if len(numbers) > 1:
        statistics |= {"sum": numbers.sum(), "mean": numbers.mean(), "sd": numbers.std(ddof=1)}
    return statistics, numbers
