"""Which rows of a file are totals, summaries or notes.

A row is set aside here only if it cannot be data. One that looks like a total is left in doubt,
for `totals.py` to prove. Cells are stripped text, and a missing value is empty.

Cells are stripped text here, and a missing value is empty.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cache
from heapq import nlargest
from itertools import combinations
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from pygmh._base.arrays import Flags, Floats
from pygmh._base.labels import answer_form, spelling
from pygmh.io.grid import Line, Row
from pygmh.io.selection import ungrouped

_ROWS_JUDGED = 20
_COLUMNS_COMPARED = 100
_MISSING_CODES = 3

TOTAL_WORDS = (
    "(sub-?)?total[es]?|sum|all|both|overall|combined|pooled|totaal|totaux|gesamt|insgesamt|summe|"
    "summa|suma|合計|合计|итого"
)
MEAN_WORDS = "average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|gemiddelde|平均"
_SUMMARY = re.compile(
    rf"(grand |overall )?({TOTAL_WORDS}|{MEAN_WORDS}|median|min(imum)?|max(imum)?|sd|count)[:.]?|"
    r".+ total",
    re.IGNORECASE,
)
_MOST_POINTS = re.compile(r"points possible|max(imum)?\.? \w+", re.IGNORECASE)
_SENTENCE = re.compile(r"\w: |\S \S+ \S|^[#*]")
_QUALTRICS = re.compile(r"""\{["']ImportId["']""")


class Kind(Enum):
    LABELS = "labels or units"
    SUMMARY = "totals or other summaries"
    NOTE = "notes"
    UNCLEAR = "perhaps data"
    """Unless it proves to be a summary, the user must decide."""
    SUSPECT = "probably data"
    """Unless it proves to be a summary, it is data."""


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


def number_in(cell: object) -> float | None:
    number = answer_form(cell)
    return None if isinstance(number, str) or str(cell).isalpha() else number


class _Column:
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
    def __init__(self, cells: Row, columns: dict[int, _Column], required: Collection[int]) -> None:
        self.filled = list(filter(None, cells))
        self.judged = {
            i: (x, columns[i].judge(x)) for i, x in enumerate(cells) if x and i in columns
        }
        self.required = required
        self.has_no_group = not self.judged.keys() & set(required)
        self.new_scores = [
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


def kinds_at_the_ends(
    header: Row, rows: Sequence[Line], required: Collection[int], counts: int | None
) -> dict[int, Kind]:
    """By line, the rows that are no data or may be none. `counts` is the column of counts."""
    compared = {*required, *range(min(len(header), _COLUMNS_COMPARED)), len(header) - 1}
    columns = {i: _Column(x.cells[i] for x in rows if i < len(x.cells)) for i in compared}
    kinds: dict[int, Kind] = {}
    for as_text, lines in (
        (Kind.LABELS, rows[:_ROWS_JUDGED]),
        (Kind.NOTE, rows[: -_ROWS_JUDGED - 1 : -1]),
    ):
        for number, _, cells in lines:
            row = _JudgedRow(cells, columns, required)
            if row.cells(_Cell.USUAL, _Cell.COMPUTED, among=[counts]):
                break  # A row with a count is data, or else a margin.
            if kind := _as_text(row, as_text, counts) or _as_summary(row):
                kinds.setdefault(number, kind)
            elif row.has_usual_group:
                break
    # Qualtrics follows a row of wordings, which may be the names again, with a row of JSON.
    for index, line in enumerate(rows[:3]):
        if any(map(_QUALTRICS.match, line.cells)):
            kinds |= {above.number: Kind.LABELS for above in rows[: index + 1]}
    return kinds


def _as_text(row: _JudgedRow, kind: Kind, counts: int | None) -> Kind | None:
    """Someone marked absent on every item has one strange value, so only distinct ones count."""
    ordinary = len(row.cells(_Cell.USUAL, _Cell.COMPUTED))
    words, strange = row.cells(_Cell.WORD), row.cells(_Cell.WORD, _Cell.RARE)
    if row.has_usual_group:
        return Kind.UNCLEAR if len(set(words)) > max(ordinary, 1) else None
    if len(set(strange)) > max(2 * ordinary, 4):
        return kind
    if ordinary:
        return None
    if len(row.filled) == 1 and _SENTENCE.search(row.filled[0]):
        return Kind.NOTE
    is_top = kind is Kind.LABELS
    is_heading = is_top and (len(set(words)) > 1 or row.cells(_Cell.WORD, among=[counts]))
    if is_heading:
        return kind
    if words and row.has_no_group:
        # A word that is repeated marks someone absent, unless it is a unit and there is no id.
        is_marked = len(set(words)) < len(words) and not re.search(r"\d", "".join(words))
        return None if is_marked and (not is_top or row.cells(_Cell.TEXT)) else kind
    return Kind.UNCLEAR if len(strange) > 1 and (words or is_top) else None


def _as_summary(row: _JudgedRow) -> Kind | None:
    computed = row.cells(_Cell.COMPUTED)
    # It could be in no cell, and is unlike anyone. A few new scores may be codes for no answer.
    if row.has_no_group and len(row.new_scores) > 1:
        is_called = any(_SUMMARY.fullmatch(x) or _MOST_POINTS.fullmatch(x) for x in row.filled)
        if is_called or len(set(row.new_scores)) > _MISSING_CODES:
            return Kind.SUMMARY
    is_computed = len(set(computed)) > 1 and len(computed) >= len(row.cells(_Cell.USUAL))
    # A name is no proof, but Total must not become a level of a table unnoticed.
    new_levels = row.cells(_Cell.RARE, _Cell.WORD, among=row.required)
    if (
        any(map(_SUMMARY.fullmatch, new_levels))
        or (is_computed and len(set(computed)) > 2)
        or len(row.cells(_Cell.COMPUTED, among=row.required)) > 1
    ):
        return Kind.UNCLEAR
    is_named = any(map(_SUMMARY.fullmatch, row.filled if computed else row.cells(_Cell.WORD)))
    is_odd = is_computed or (computed and not row.has_usual_group)
    return Kind.SUSPECT if is_named or is_odd else None


Found = TypeVar("Found")

_MEAN = re.compile(rf"({MEAN_WORDS})[:.]?", re.IGNORECASE)
_MAY_BE_TOTAL = re.compile(rf"\b({TOTAL_WORDS})\b|^{_MEAN.pattern}$", re.IGNORECASE)
_ONLY_TOTAL = re.compile(rf"({TOTAL_WORDS})[:.]?|.+ total|all \w+", re.IGNORECASE)
# A level such as "Total relief" may equal the sum of the others in two or three cells by chance.
_CELLS_FOR_PROOF = 4
_NEARLY = 0.05
_LARGEST_LEVELS = 5


def is_summary(cells: Mapping[str, str], people: pd.DataFrame, required: Collection[str]) -> bool:
    """Whether most of a row's numbers are the sum, mean, SD or count of everyone or of its group.

    One of those must be a value that nobody has, since a score of 1 is also a mean of 0.6, rounded.
    """
    shared = {name: _holds(people[name], cells[name]) for name in required if cells[name]}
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
                if abs(value - number) <= _rounding(cells[name]) + 1e-9 * abs(number):
                    agreeing[statistic].append(number not in values)
        if any(2 * len(are_new) > len(numbers) and any(are_new) for are_new in agreeing.values()):
            return True
    return False


def _holds(column: "pd.Series[Any]", cell: str) -> "pd.Series[bool]":
    return column.isin([x for x in column.cat.categories if spelling(x) == spelling(cell)])


def _statistics(column: "pd.Series[Any]") -> tuple[dict[str, float], Floats]:
    """A column's summaries, and its numbers."""
    numbers = np.array([*map(number_in, column.cat.categories), None], float)[column.cat.codes]
    numbers = numbers[np.isfinite(numbers)]
    statistics = {"count": float(column.count())}
    if len(numbers) > 1:
        statistics |= {"sum": numbers.sum(), "mean": numbers.mean(), "sd": numbers.std(ddof=1)}
    return statistics, numbers


def _rounding(number: str) -> float:
    """Half a unit of the last decimal that is printed."""
    decimals = re.search(r"[.,](\d+)", number)
    return 0.5 * 10.0 ** -len(decimals[1] if decimals else "")


class _Counted(NamedTuple):
    line: int
    cells: Row
    people: float
    table: tuple[str, ...] | None
    """None for a row that is excluded."""
    marks: dict[int, str]
    """By column, the labels that could stand for several levels: blanks, and names like Total."""


def margins(
    rows: Sequence[Line], labels: set[int], counts: int, apart: set[int], excluded: set[int]
) -> dict[int, Kind]:
    """By line, the counted rows that would count others of their own table again, or may.

    `labels` are columns, and those `apart` have one value in each table. The `excluded` lines are
    in no table, but show what a row sums.
    """
    search = _Search(rows, labels, counts, apart, excluded)
    kinds: dict[int, Kind] = {}
    claimed: dict[tuple[int, str], list[_Counted]] = defaultdict(list)
    for group, free in _until_exhausted(search.take_proved):
        kinds |= search.verdicts(group, free, Kind.SUMMARY)
        for row in (row for row in group if row.line in kinds):
            for i in free & row.marks.keys():
                claimed[i, row.cells[i]].append(row)
    for group, free in _until_exhausted(search.take_doubtful):
        kinds |= search.verdicts(group, free, Kind.UNCLEAR)
    # A name that stands for a sum on some lines and for people on others may be a coincidence.
    for (i, label), sums in claimed.items():
        tables = {row.table for row in sums}
        alike = (x for x in search.left if x.table in tables and x.cells[i] == label)
        staying = [x for x in alike if label and x.people]
        kinds |= {x.line: Kind.UNCLEAR for x in (staying if len(staying) < len(sums) else sums)}
    return kinds


def _until_exhausted(take: Callable[[], Iterator[Found]]) -> Iterator[Found]:
    """Margins may cover margins, so each that is taken away can reveal more."""
    while found := list(take()):
        yield from found


class _Search:
    """A margin sums over its `free` columns, within each cell of the other labels."""

    def __init__(
        self,
        rows: Sequence[Line],
        labels: set[int],
        counts: int,
        apart: set[int],
        excluded: set[int],
    ) -> None:
        self.apart = apart
        self.labels, self.width = labels, max(counts + 1, *(len(line.cells) for line in rows))
        self.left: list[_Counted] = []
        """The rows that still pass for people."""
        tidy, is_named, number = cache(spelling), cache(_MAY_BE_TOTAL.search), cache(_count)
        roundings = set()
        for line in rows:
            cells: Row = [*map(tidy, line.cells), *[""] * (self.width - len(line.cells))]
            people = number(cells[counts])
            if people is not None and 0 <= people < np.inf:
                marks = {
                    i: x for i, x in enumerate(cells) if is_named(x) or (i in labels and not x)
                }
                table = None if line.number in excluded else tuple([cells[i] for i in apart])
                self.left.append(_Counted(line.number, cells, people, table, marks))
                roundings |= {_rounding(cells[counts])} if people % 1 else set()
        self.rounding = min(roundings, default=0)

    def verdicts(self, group: list[_Counted], free: set[int], kind: Kind) -> dict[int, Kind]:
        """For the rows just taken: nobody is counted twice in a table that has none of the rest."""

        def values(rows: list[_Counted], columns: set[int]) -> list[tuple[str, ...]]:
            return [tuple([row.cells[i] for i in columns]) for row in rows]

        cells = set(values(group, self.labels - free))
        rest = zip(self.left, values(self.left, self.labels - free), strict=True)
        tables = {row.table for row, cell in rest if cell in cells}
        # Subtotals are proved together, so one of them alone may sum only excluded rows.
        chosen = [row for row in group if row.table is not None]
        if chosen and set(values(chosen, free)) != set(values(group, free)):
            kind = Kind.UNCLEAR
        return {row.line: kind for row in group if row.table in tables}

    def take_proved(self) -> Iterator[tuple[list[_Counted], set[int]]]:
        """Rows with the same marks that equal, in every cell, the sum of the rows they cover."""
        # Subtotals, such as "North total" and "South total", cover the file only together.
        for is_pooled in (True, False):
            groups = defaultdict(list)
            for row in (row for row in self.left if any(row.marks.values())):
                marks = ((i, bool(x) if is_pooled else x) for i, x in row.marks.items())
                groups[tuple(marks)].append(row)
            for group in sorted(groups.values(), key=lambda group: len(group[0].marks)):
                others, marked = self._without(group), sorted(group[0].marks.keys() - self.apart)
                own = self._own_columns(group, others)
                # In "Total hip, Total" only the second name may stand for a sum.
                sizes = sorted({*range(min(len(marked), 4)), len(marked)})
                choices = (frozenset({*x, *own}) for n in sizes for x in combinations(marked, n))
                for free in map(set, dict.fromkeys(choices)):
                    if self._is_proved(group, others, free):
                        self.left = others
                        yield group, free
                        break

    def take_doubtful(self) -> Iterator[tuple[list[_Counted], set[int]]]:
        """Whole levels that may be margins."""
        for i in sorted(set(range(self.width)) - self.apart):
            named = list(dict.fromkeys(row.marks[i] for row in self.left if row.marks.get(i)))
            for levels in dict.fromkeys([*((x,) for x in named + self._halves(i)), tuple(named)]):
                if group := [row for row in self.left if row.cells[i] in levels]:
                    others = self._without(group)
                    free = {i} | self._own_columns(group, others)
                    names = {row.marks.get(k, "") for row in group for k in free} - {""}
                    if others and _is_doubtful(self._compare(group, others, free, names), names):
                        self.left = others
                        yield group, free

    def _is_proved(self, group: list[_Counted], others: list[_Counted], free: set[int]) -> bool:
        def other_marks(row: _Counted) -> tuple[tuple[int, str], ...]:
            return tuple(mark for mark in row.marks.items() if mark[0] not in free)

        names = {row.marks.get(i, "") for row in group for i in free} - {""}
        alike = set(map(other_marks, group))
        others = [row for row in others if names and other_marks(row) in alike]
        plain = [row for row in others if not any(row.marks.get(i) for i in free)]
        cells = 1 if all(map(_ONLY_TOTAL.fullmatch, names)) else _CELLS_FOR_PROOF
        for cover in filter(None, [others, plain] if len(plain) < len(others) else [others]):
            own, parts, agrees = self._compare(group, cover, free, names)
            # Any count among others that are much alike is near their mean.
            telling = (
                np.ptp(parts, axis=0) * len(parts) > 2.5 if _are_means(names) else own.any(axis=0)
            )
            # Total beside Partial may be an arm that happens to have the same counts.
            if agrees.all() and len(parts) > len(own) and telling.sum() >= cells:
                return True
        return False

    def _compare(
        self, group: list[_Counted], cover: list[_Counted], free: set[int], names: set[str]
    ) -> "_Sums":
        def numbered(rows: list[_Counted], columns: Collection[int]) -> list[int]:
            seen: dict[tuple[str, ...], int] = {}
            return [seen.setdefault(tuple([x.cells[i] for i in columns]), len(seen)) for x in rows]

        def matrix(rows: list[_Counted], own_cells: list[int]) -> Floats:
            levels = numbered(rows, free)
            counts = np.zeros((max(levels) + 1, max(cells) + 1))
            np.add.at(counts, (levels, own_cells), [row.people for row in rows])
            return counts

        cells = numbered(group + cover, self.labels - free)
        own, parts = matrix(group, cells[: len(group)]), matrix(cover, cells[len(group) :])
        slack = self.rounding * (len(own) + len(parts)) + 1e-9 * parts.sum(axis=0)
        if _are_means(names):
            parts, slack = parts / len(parts), (self.rounding or 0.5) + 1e-9
        return _Sums(own, parts, np.abs(own.sum(axis=0) - parts.sum(axis=0)) <= slack)

    def _without(self, group: list[_Counted]) -> list[_Counted]:
        lines = {row.line for row in group}
        return [row for row in self.left if row.line not in lines]

    def _own_columns(self, group: list[_Counted], others: list[_Counted]) -> set[int]:
        """Where the group has one label that no other row has, such as the code 99 beside Total."""
        first = group[0].cells
        return {
            i
            for i in (self.labels | group[0].marks.keys()) - self.apart
            if all(x.cells[i] == first[i] for x in group)
            and all(x.cells[i] != first[i] for x in others)
        }

    def _halves(self, column: int) -> list[str]:
        """Under any name, a margin is a large level that holds half of each cell that it shares."""
        fixed = self.labels - {column}
        cells: dict[tuple[str, ...], dict[str, float]] = defaultdict(lambda: defaultdict(float))
        sizes: dict[str, float] = defaultdict(float)
        for row in self.left:
            cells[tuple([row.cells[i] for i in fixed])][row.cells[column]] += row.people
            sizes[row.cells[column]] += row.people
        fitting = nlargest(_LARGEST_LEVELS, sizes, sizes.__getitem__)
        for levels in cells.values():
            total = sum(levels.values())
            slack = self.rounding * len(levels) + 1e-9 * total
            fitting = [
                x
                for x in fitting
                if levels.get(x) in (None, total) or abs(2 * levels[x] - total) <= slack
            ]
        return fitting


class _Sums(NamedTuple):
    """The counts of a margin and of the rows that it would cover, indexed `[level, cell]`."""

    own: Floats
    parts: Floats
    """For a mean, these are divided by their number."""
    agrees: Flags
    """The cells in which their sums are equal, to the precision that is printed."""


def _count(cell: str) -> float | None:
    return number_in(ungrouped(cell))


def _are_means(names: set[str]) -> bool:
    return bool(names) and all(map(_MEAN.fullmatch, names))


def _is_doubtful(compared: _Sums, names: set[str]) -> bool:
    own, parts, agrees = compared
    total, sums = own.sum(axis=0), parts.sum(axis=0)
    is_filled = total > 0
    if agrees.all():
        return bool(is_filled.any() and (names or len(parts) > 1))
    # Other margins may have cells in which no other level has a row.
    is_shared = is_filled & (sums > 0)
    sums_several = agrees & is_filled & ((parts > 0).sum(axis=0) > 1)
    if len(own) > 1 or not is_shared.any() or _are_means(names):
        return False
    if len(parts) < 2:  # An arm called Combined may well be larger than the one other.
        return "total" in map(str.casefold, names) and bool((total >= sums)[is_filled].all())
    if agrees[is_shared].all() and sums_several.sum() > 1:
        return True
    if not names:
        return False
    # A margin may be mistyped, hold people who are in no other row, or be there twice.
    is_large = (total >= (1 - _NEARLY) * sums)[is_filled].all()
    if all(map(_ONLY_TOTAL.fullmatch, names)) and (
        is_large or sums_several[is_shared].mean() >= 0.5
    ):
        return True
    return sums_several[is_filled].mean() > 0.5 or _sums_some(total, parts)


def _sums_some(total: Floats, parts: Floats) -> bool:
    """Whether it is the sum of neighbouring levels, or of all but one, as pooled doses are."""
    if len(parts) > 2 and (parts.sum(axis=0) - parts == total).all(axis=1).any():
        return True
    running = np.cumsum([0 * total, *parts[parts.any(axis=1)]], axis=0)
    starts = {tuple(sums): start for start, sums in enumerate(running)}
    return any(end - starts.get(tuple(x - total), end) > 1 for end, x in enumerate(running))
