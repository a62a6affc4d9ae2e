"""How release 0.2.0 read files, so that its runs can be counted again from their data.

Some of these rules are wrong: they take real strata for totals, for one. They are frozen: never
mend them, and never use them on a new run. That rows of 0/1 or no/yes were compared in their
sorted order is the default of `needs_treatment` in the record.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from pathlib import Path

from pygmh.io.fixed_width import read_fixed_width
from pygmh.io.margins import RowKind
from pygmh.io.r_data import RColumn, plain_values, read_r_data
from pygmh.io.read import Readers
from pygmh.io.request import Data, Line, Request, Row
from pygmh.io.statistical import CodedColumn, read_variables, readstat, with_codebook

_ROWS_JUDGED = 20
_COLUMNS_COMPARED = 100

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_TOTAL = (
    "(sub-?)?total[es]?|totaal|totaux|gesamt|insgesamt|summe|summa|suma|overall|合計|合计|итого"
)
_STATISTIC = (
    r"averages?|avg|means?|median|std\.? ?dev|standard deviation|variance|minimum|maximum|"
    "mittelwert|durchschnitt|moyenne|promedio|gemiddelde|平均|points possible|answer key"
)
_SUMMARY = re.compile(rf"(\w+ )?({_TOTAL}|{_STATISTIC})( \w+)?( ?\(.*\))?[:.]?", re.IGNORECASE)
# These are also names, answers and the codes of groups.
_PERHAPS_SUMMARY = re.compile(r"(sum|all|count|n|sd|min|max|key)[:.]?", re.IGNORECASE)
_MARGIN = re.compile(rf"(\w+ )?({_TOTAL}|sum|all|combined|pooled)( \w+)?[:.]?", re.IGNORECASE)
_SENTENCE = re.compile(r"\w: |\S \S+ \S|^[#*]")
_QUALTRICS = re.compile(r"""\{["']ImportId["']""")


def _read_fixed_width(path: Path, request: Request) -> Data:
    """A Winsteps comment was a person, and a page break or a byte-order mark took a column."""
    reading = request.reading.model_copy(update={"keep_lines": "all"})
    data = read_fixed_width(path, replace(request, reading=reading), unseen_marks="")
    return replace(data, reading=request.reading)


def _read_statistical(path: Path, request: Request) -> Data:
    """ReadStat decoded the text, and a plain missing value after a tagged one could be 0."""
    return read_variables(
        path, request, partial(readstat, path, request.file, request.reading.encoding)
    )


def _read_r_table(table: list[RColumn], request: Request) -> Data:
    """Labels and missing values were ignored, and the last of two columns with one name counted."""
    table = list({column.name: column for column in table}.values())
    positions = request.positions([column.name for column in table])
    columns = ((x, CodedColumn(plain_values(table[i], request))) for x, i in positions.items())
    return with_codebook(columns, request)


class _Cell(Enum):
    USUAL = auto()
    """Other rows have the same value."""
    NUMBER = auto()
    """A new number that the column could well hold."""
    TEXT = auto()
    """New text where most is new, as names are."""
    RARE = auto()
    """New text where others share a few labels."""
    WORD = auto()
    """Text among numbers."""
    COMPUTED = auto()
    """A fraction among whole codes, or a number far above them: a mean or a sum."""


def _number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


class _Column:
    def __init__(self, cells: Iterable[str]) -> None:
        self.times = Counter(filter(None, cells))
        others = self.times.total() - 1
        shared = [cell for cell, times in self.times.items() if times > 1]
        self.has_codes = sum(self.times[cell] for cell in shared) >= max(0.7 * others, 2)
        self.codes = [code for code in map(_number, shared) if code is not None]
        numbers = sum(times for cell, times in self.times.items() if _NUMBER.fullmatch(cell))
        self.has_numbers = numbers > max(others / 2, 1)

    def judge(self, cell: str) -> _Cell:
        if self.times[cell] > 1:
            return _Cell.USUAL
        number = _number(cell)
        if number is not None and self.has_codes:
            is_fraction = not number.is_integer() and all(x.is_integer() for x in self.codes)
            if is_fraction or number > 5 * max([1, *self.codes]):
                return _Cell.COMPUTED
        if number is not None:
            return _Cell.NUMBER
        if self.has_numbers:
            return _Cell.WORD
        return _Cell.RARE if self.has_codes else _Cell.TEXT


@dataclass(frozen=True)
class _JudgedRow:
    cells: Row
    judged: dict[int, _Cell]
    """The filled cells of the columns that were compared."""
    required: Collection[int]

    def count(self, *kinds: _Cell) -> int:
        return sum(kind in kinds for kind in self.judged.values())

    def distinct(self, *kinds: _Cell) -> int:
        """Someone marked absent or 99 on every item has one strange value, and not many."""
        return len({self.cells[i] for i, kind in self.judged.items() if kind in kinds})

    def required_cells(self, *kinds: _Cell) -> list[str]:
        return [self.cells[i] for i in self.required if self.judged.get(i) in kinds]

    @property
    def has_usual_group(self) -> bool:
        # The groups of several summaries may all be called Total.
        return not all(map(_SUMMARY.fullmatch, self.required_cells(_Cell.USUAL)))

    def is_called(self, word: re.Pattern[str]) -> bool:
        new = (x for i, x in enumerate(self.cells) if self.judged.get(i) is not _Cell.USUAL)
        return any(map(word.fullmatch, new))


def _row_kinds(
    header: Row, rows: Sequence[Line], required: Collection[int], counts: int | None
) -> dict[int, RowKind]:
    """By line, the rows that are no data or may be none. `counts` is the column of counts."""
    compared = {*required, *range(min(len(header), _COLUMNS_COMPARED)), len(header) - 1}
    columns = {i: _Column(x.cells[i] for x in rows if i < len(x.cells)) for i in compared}
    kinds: dict[int, RowKind] = {}
    for is_top, lines in ((True, rows[:_ROWS_JUDGED]), (False, rows[: -_ROWS_JUDGED - 1 : -1])):
        for number, _, cells in lines:
            judged = {i: columns[i].judge(x) for i, x in enumerate(cells) if x and i in columns}
            row = _JudgedRow(cells, judged, [i for i in required if i != counts])
            if kind := _as_summary(row) or _as_labels(row, header, is_top):
                kinds.setdefault(number, kind)
            elif row.has_usual_group:
                break
    # Qualtrics follows a row of wordings, which may be the names again, with a row of JSON.
    for index, line in enumerate(rows[:3]):
        if any(map(_QUALTRICS.match, line.cells)):
            kinds |= {above.number: RowKind.LABELS for above in rows[: index + 1]}
    if counts is not None:
        kinds |= _margins([x for x in rows if kinds.get(x.number) is not RowKind.LABELS], counts)
    return kinds


def _as_summary(row: _JudgedRow) -> RowKind | None:
    computed = row.distinct(_Cell.COMPUTED)
    is_computed = computed > 1 and row.count(_Cell.COMPUTED) >= row.count(_Cell.USUAL)
    is_named = row.is_called(_SUMMARY)
    may_be_named = is_named or row.is_called(_PERHAPS_SUMMARY)
    groups = row.required_cells(_Cell.USUAL, _Cell.RARE, _Cell.WORD, _Cell.TEXT)
    has_no_group = not groups and not row.required_cells(_Cell.NUMBER)
    if is_computed and (may_be_named or (has_no_group and computed > 2)):
        return RowKind.SUMMARY
    if may_be_named and (has_no_group or (computed and not groups)):
        return RowKind.SUMMARY
    new_groups = row.required_cells(_Cell.RARE, _Cell.WORD)
    if any(map(_SUMMARY.fullmatch, new_groups)):
        # Without its other labels it would be left out anyway. With them, Average may be a level.
        is_bare = all(map(_SUMMARY.fullmatch, groups)) and len(row.required) > 1
        return RowKind.SUMMARY if is_bare else RowKind.UNCLEAR
    if is_named and (computed > 1 or not row.has_usual_group):
        return RowKind.UNCLEAR
    is_doubtful = (is_computed and computed > 2) or len(row.required_cells(_Cell.COMPUTED)) > 1
    return RowKind.UNCLEAR if is_doubtful else None


def _as_labels(row: _JudgedRow, header: Row, is_top: bool) -> RowKind | None:
    ordinary = row.count(_Cell.USUAL, _Cell.NUMBER, _Cell.COMPUTED)
    words, strange = row.distinct(_Cell.WORD), row.distinct(_Cell.WORD, _Cell.RARE)
    if row.has_usual_group:
        return RowKind.UNCLEAR if words > max(ordinary, 1) else None
    filled = list(filter(None, row.cells))
    if len(filled) == 1 and not ordinary and _SENTENCE.search(filled[0]):
        return RowKind.NOTE
    if not is_top:
        return RowKind.NOTE if words and not ordinary else None
    pairs = zip(header, row.cells, strict=False)
    echoes = sum(len(name) > 1 and name.casefold() in cell.casefold() for name, cell in pairs)
    if (not ordinary and (words or echoes > 1)) or strange > max(2 * ordinary, 4):
        return RowKind.LABELS
    return RowKind.UNCLEAR if row.count(_Cell.WORD, _Cell.RARE) > 1 and not ordinary else None


def _margins(rows: Sequence[Line], counts: int) -> dict[int, RowKind]:
    """Among counted rows, those called Total or All that count the others over again."""
    counted = {
        line.number: float(line.cells[counts])
        for line in rows
        if counts < len(line.cells) and re.fullmatch(r"\d+(\.\d+)?", line.cells[counts])
    }
    rows = [line for line in rows if line.number in counted]
    places = {(x.number, i) for x in rows for i, y in enumerate(x.cells) if _MARGIN.fullmatch(y)}
    margins = {number for number, _ in places}
    again = sum(counted[number] for number in margins)
    people = sum(counted.values()) - again
    if not (again and people) or again % people:
        return {}
    # Beside one other level, Total may be an arm of the same size, as in total or partial removal.
    inner = [line.cells for line in rows if line.number not in margins]
    levels = (len({x[i] for x in inner if i < len(x)}) for i in {i for _, i in places})
    return dict.fromkeys(margins, RowKind.SUMMARY if min(levels) > 1 else RowKind.UNCLEAR)


READERS = Readers(
    fixed_width=_read_fixed_width,
    statistical=_read_statistical,
    r_data=partial(read_r_data, read_table=_read_r_table),
    row_kinds=_row_kinds,
    parses_selected_rows=False,
)
