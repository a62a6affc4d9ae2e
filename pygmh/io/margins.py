"""Margins among counted rows: totals and means that would count the same people again.

Cells are stripped text here, and a missing value is empty.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from enum import Enum
from functools import cache
from heapq import nlargest
from itertools import combinations
from typing import NamedTuple, TypeVar

import numpy as np

from pygmh._base.arrays import Flags, Floats
from pygmh._base.labels import answer_form, spelling
from pygmh.io.request import Line, Row
from pygmh.io.selection import ungrouped

TOTAL_WORDS = (
    "(sub-?)?total[es]?|sum|all|both|overall|combined|pooled|totaal|totaux|gesamt|insgesamt|summe|"
    "summa|suma|合計|合计|итого"
)
MEAN_WORDS = "average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|gemiddelde|平均"


class RowKind(Enum):
    LABELS = "labels or units"
    SUMMARY = "totals or other summaries"
    NOTE = "notes"
    UNCLEAR = "perhaps data"
    """Unless it proves to be a summary, the user must decide."""
    SUSPECT = "probably data"
    """Unless it proves to be a summary, it is data."""


def number_in(cell: object) -> float | None:
    number = answer_form(cell)
    return None if isinstance(number, str) or str(cell).isalpha() else number


Found = TypeVar("Found")

_MEAN = re.compile(rf"({MEAN_WORDS})[:.]?", re.IGNORECASE)
_MAY_BE_TOTAL = re.compile(rf"\b({TOTAL_WORDS})\b|^{_MEAN.pattern}$", re.IGNORECASE)
_ONLY_TOTAL = re.compile(rf"({TOTAL_WORDS})[:.]?|.+ total|all \w+", re.IGNORECASE)
# A level such as "Total relief" may equal the sum of the others in two or three cells by chance.
_CELLS_FOR_PROOF = 4
_NEARLY = 0.05
_LARGEST_LEVELS = 5


def rounding_error(number: str) -> float:
    """Half a unit of the last decimal that is printed."""
    decimals = re.search(r"[.,](\d+)", number)
    return 0.5 * 10.0 ** -len(decimals[1] if decimals else "")


class _CountedRow(NamedTuple):
    line: int
    cells: Row
    people: float
    table: tuple[str, ...] | None
    """None for a row that is excluded."""
    marks: dict[int, str]
    """By column, the labels that could stand for several levels: blanks, and names like Total."""


def find_margins(
    rows: Sequence[Line], labels: set[int], counts: int, fixed: set[int], excluded: set[int]
) -> dict[int, RowKind]:
    """By line, the rows that are margins of their own table (SUMMARY) or may be (UNCLEAR).

    `labels` are columns, and `fixed` ones have one value in each table. The `excluded` lines are
    in no table, but show what a row sums.
    """
    search = _MarginSearch(rows, labels, counts, fixed, excluded)
    kinds: dict[int, RowKind] = {}
    proved_by_label: dict[tuple[int, str], list[_CountedRow]] = defaultdict(list)
    for group, summed in _until_exhausted(search.take_proved):
        kinds |= search.classify(group, summed, RowKind.SUMMARY)
        for row in (row for row in group if row.line in kinds):
            for i in summed & row.marks.keys():
                proved_by_label[i, row.cells[i]].append(row)
    for group, summed in _until_exhausted(search.take_doubtful):
        kinds |= search.classify(group, summed, RowKind.UNCLEAR)
    # A name that stands for a sum on some lines and for people on others may be a coincidence.
    for (i, label), sums in proved_by_label.items():
        tables = {row.table for row in sums}
        alike = (x for x in search.remaining if x.table in tables and x.cells[i] == label)
        staying = [x for x in alike if label and x.people]
        kinds |= {x.line: RowKind.UNCLEAR for x in (staying if len(staying) < len(sums) else sums)}
    return kinds


def _until_exhausted(take: Callable[[], Iterator[Found]]) -> Iterator[Found]:
    """A grand total may sum subtotals, so each margin that is removed can reveal more."""
    while found := list(take()):
        yield from found


class _MarginSearch:
    """Removes margins from the rows, a group at a time.

    A margin adds up the levels of its `summed` columns, within each cell of the other labels.
    """

    def __init__(
        self,
        rows: Sequence[Line],
        labels: set[int],
        counts: int,
        fixed: set[int],
        excluded: set[int],
    ) -> None:
        self.fixed = fixed
        self.labels, self.width = labels, max(counts + 1, *(len(line.cells) for line in rows))
        self.remaining: list[_CountedRow] = []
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
                table = None if line.number in excluded else tuple([cells[i] for i in fixed])
                self.remaining.append(_CountedRow(line.number, cells, people, table, marks))
                roundings |= {rounding_error(cells[counts])} if people % 1 else set()
        self.rounding = min(roundings, default=0)

    def classify(
        self, group: list[_CountedRow], summed: set[int], kind: RowKind
    ) -> dict[int, RowKind]:
        """The kinds of the rows just removed. One is data if its table has none of its parts."""

        def values(rows: list[_CountedRow], columns: set[int]) -> list[tuple[str, ...]]:
            return [tuple([row.cells[i] for i in columns]) for row in rows]

        cells = set(values(group, self.labels - summed))
        rest = zip(self.remaining, values(self.remaining, self.labels - summed), strict=True)
        tables = {row.table for row, cell in rest if cell in cells}
        # Subtotals are proved together, so one of them alone may sum only excluded rows.
        chosen = [row for row in group if row.table is not None]
        if chosen and set(values(chosen, summed)) != set(values(group, summed)):
            kind = RowKind.UNCLEAR
        return {row.line: kind for row in group if row.table in tables}

    def take_proved(self) -> Iterator[tuple[list[_CountedRow], set[int]]]:
        """Remove rows with the same marks that equal, in every cell, a sum of other rows."""
        # Subtotals, such as "North total" and "South total", cover the file only together.
        for is_pooled in (True, False):
            groups = defaultdict(list)
            for row in (row for row in self.remaining if any(row.marks.values())):
                marks = ((i, bool(x) if is_pooled else x) for i, x in row.marks.items())
                groups[tuple(marks)].append(row)
            for group in sorted(groups.values(), key=lambda group: len(group[0].marks)):
                others, marked = self._without(group), sorted(group[0].marks.keys() - self.fixed)
                own = self._exclusive_columns(group, others)
                # In "Total hip, Total" only the second name may stand for a sum.
                sizes = sorted({*range(min(len(marked), 4)), len(marked)})
                choices = (frozenset({*x, *own}) for n in sizes for x in combinations(marked, n))
                for summed in map(set, dict.fromkeys(choices)):
                    if self._is_proved(group, others, summed):
                        self.remaining = others
                        yield group, summed
                        break

    def take_doubtful(self) -> Iterator[tuple[list[_CountedRow], set[int]]]:
        """Remove whole levels that may be margins, though the sums do not prove it."""
        for i in sorted(set(range(self.width)) - self.fixed):
            named = list(dict.fromkeys(row.marks[i] for row in self.remaining if row.marks.get(i)))
            for levels in dict.fromkeys(
                [*((x,) for x in named + self._levels_holding_half(i)), tuple(named)]
            ):
                if group := [row for row in self.remaining if row.cells[i] in levels]:
                    others = self._without(group)
                    summed = {i} | self._exclusive_columns(group, others)
                    names = {row.marks.get(k, "") for row in group for k in summed} - {""}
                    if others and _may_be_margin(
                        self._compare(group, others, summed, names), names
                    ):
                        self.remaining = others
                        yield group, summed

    def _is_proved(
        self, group: list[_CountedRow], others: list[_CountedRow], summed: set[int]
    ) -> bool:
        """Whether the group equals the sum or mean of other rows, in too many cells for chance."""

        def other_marks(row: _CountedRow) -> tuple[tuple[int, str], ...]:
            return tuple(mark for mark in row.marks.items() if mark[0] not in summed)

        names = {row.marks.get(i, "") for row in group for i in summed} - {""}
        alike = set(map(other_marks, group))
        others = [row for row in others if names and other_marks(row) in alike]
        plain = [row for row in others if not any(row.marks.get(i) for i in summed)]
        cells = 1 if all(map(_ONLY_TOTAL.fullmatch, names)) else _CELLS_FOR_PROOF
        for covered in filter(None, [others, plain] if len(plain) < len(others) else [others]):
            own, parts, agrees = self._compare(group, covered, summed, names)
            # A mean proves nothing where the parts are alike, since any of them is near it.
            is_evidence = (
                np.ptp(parts, axis=0) * len(parts) > 2.5 if _are_means(names) else own.any(axis=0)
            )
            # Total beside Partial may be an arm that happens to have the same counts.
            if agrees.all() and len(parts) > len(own) and is_evidence.sum() >= cells:
                return True
        return False

    def _compare(
        self,
        group: list[_CountedRow],
        covered: list[_CountedRow],
        summed: set[int],
        names: set[str],
    ) -> "_Sums":
        """Lay out the counts of a group and of the rows that it would cover, cell by cell."""

        def numbered(rows: list[_CountedRow], columns: Collection[int]) -> list[int]:
            seen: dict[tuple[str, ...], int] = {}
            return [seen.setdefault(tuple([x.cells[i] for i in columns]), len(seen)) for x in rows]

        def matrix(rows: list[_CountedRow], own_cells: list[int]) -> Floats:
            levels = numbered(rows, summed)
            counts = np.zeros((max(levels) + 1, max(cells) + 1))
            np.add.at(counts, (levels, own_cells), [row.people for row in rows])
            return counts

        cells = numbered(group + covered, self.labels - summed)
        own, parts = matrix(group, cells[: len(group)]), matrix(covered, cells[len(group) :])
        slack = self.rounding * (len(own) + len(parts)) + 1e-9 * parts.sum(axis=0)
        if _are_means(names):
            parts, slack = parts / len(parts), (self.rounding or 0.5) + 1e-9
        return _Sums(own, parts, np.abs(own.sum(axis=0) - parts.sum(axis=0)) <= slack)

    def _without(self, group: list[_CountedRow]) -> list[_CountedRow]:
        lines = {row.line for row in group}
        return [row for row in self.remaining if row.line not in lines]

    def _exclusive_columns(self, group: list[_CountedRow], others: list[_CountedRow]) -> set[int]:
        """Where the group has one label that no other row has, such as the code 99 beside Total."""
        first = group[0].cells
        return {
            i
            for i in (self.labels | group[0].marks.keys()) - self.fixed
            if all(x.cells[i] == first[i] for x in group)
            and all(x.cells[i] != first[i] for x in others)
        }

    def _levels_holding_half(self, column: int) -> list[str]:
        """A total under an unknown name holds half the people of each cell in which it occurs."""
        others = self.labels - {column}
        cells: dict[tuple[str, ...], dict[str, float]] = defaultdict(lambda: defaultdict(float))
        sizes: dict[str, float] = defaultdict(float)
        for row in self.remaining:
            cells[tuple([row.cells[i] for i in others])][row.cells[column]] += row.people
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


def _may_be_margin(compared: _Sums, names: set[str]) -> bool:
    """Whether a level is near enough to a sum of others that the user must be asked."""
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
    return sums_several[is_filled].mean() > 0.5 or _is_partial_sum(total, parts)


def _is_partial_sum(total: Floats, parts: Floats) -> bool:
    """Whether it is the sum of neighbouring levels, or of all but one, as pooled doses are."""
    if len(parts) > 2 and (parts.sum(axis=0) - parts == total).all(axis=1).any():
        return True
    running = np.cumsum([0 * total, *parts[parts.any(axis=1)]], axis=0)
    starts = {tuple(sums): start for start, sums in enumerate(running)}
    return any(end - starts.get(tuple(x - total), end) > 1 for end, x in enumerate(running))
