"""What a row at either end of a file is, judged by how its cells compare with their columns.

A row is set aside here only if it cannot be data. One that looks like a total is left in doubt,
for `totals.py` to prove. Cells are stripped text, and a missing value is empty.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from enum import Enum, auto

from pygmh._base.answers import answer_form
from pygmh.io.grid import Line, Row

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
