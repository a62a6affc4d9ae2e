"""Rows that are no people: labels and units under the header, and totals and notes at the end."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from pygmh._base.errors import InputError
from pygmh._base.labels import MISSING_WORDS, answer_form, spelling
from pygmh._base.text import listing
from pygmh.io.grid import Line, Row
from pygmh.io.request import Data, Request
from pygmh.io.selection import MISSING_LABELS, ungrouped
from pygmh.io.totals import Kind, is_summary, kinds_at_the_ends, margins, number_in
from pygmh.tables.build.variables import COMPARISONS, Condition

ROWS_COMPARED = 200
"""The rows at each end of a file that show what its columns usually hold."""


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
    if request.keeps_every_row or reading.keep_lines == "all" or not rows:
        return Data.by_line(read_without([]), reading)
    rows = [line._replace(cells=[_text(cell) for cell in line.cells]) for line in rows]
    required = {positions[name]: name for name in request.required}
    counts = None if request.counts is None else positions[request.counts]
    judge = request.row_kinds or row_kinds
    kinds = judge([_text(cell) for cell in header], rows, required, counts)
    aside = [line for line in rows if line.number in kinds and not reading.keeps(line.number)]
    if reading.names:
        _refuse_header(header, rows, kinds, request)
    if counts is not None and (unclear := [x for x in aside if kinds[x.number] is Kind.UNCLEAR]):
        raise _unclear(unclear, request)
    columns = read_without(aside)
    found: dict[Kind, list[Line]] = {kind: [] for kind in Kind}
    judged = {name: i for name, i in positions.items() if not request.is_id(name)}
    for line in aside:
        kind = kinds[line.number]
        if kind in (Kind.UNCLEAR, Kind.SUSPECT):
            cells = {name: "".join(line.cells[i : i + 1]) for name, i in judged.items()}
            kind = Kind.SUMMARY if is_summary(cells, columns, request.required) else kind
        found[kind].append(line)
    if unclear := found[Kind.UNCLEAR]:
        raise _unclear(unclear, request)
    if cleared := found.pop(Kind.SUSPECT):
        del columns  # A large file is then not held twice.
        columns = read_without([line for line in aside if line not in cleared])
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
) -> dict[int, Kind]:
    """By line, the rows that are no data or may be none. `required` names columns by position."""
    ends = kinds_at_the_ends(header, rows, required, counts)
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
    kinds: dict[int, Kind] = {}
    if counts is not None:
        labels = set(required) - {counts}
        apart = {i for i, name in required.items() if name in by} | {
            i
            for i, cells in columns.items()
            if len({x for x, row in zip(cells, rows, strict=True) if row.number not in excluded})
            < 2
        }
        chosen = [line for line in rows if line.number not in excluded]
        # A total may also sum rows that are excluded, or be true only of the ones that are chosen.
        for among in (rows, chosen) if excluded else (rows,):
            proved = {line: kind for line, kind in kinds.items() if kind is Kind.SUMMARY}
            kinds |= margins(among, labels, counts, apart, excluded) | proved
    kinds |= ends
    for line in excluded - ({rows[0].number} if is_headless else set()):  # It may be a header.
        if kinds.get(line) is Kind.UNCLEAR:
            kinds[line] = Kind.SUSPECT
    # A value that the user excludes by name must still be there.
    for condition, cells in (x for x in tests if x[0].relation == "!="):
        for value in filter(None, map(spelling, condition.values)):
            lines = {line.number for line, cell in zip(rows, cells, strict=True) if cell == value}
            if all(kinds.get(line) in (Kind.SUMMARY, Kind.SUSPECT) for line in lines):
                kinds = {line: kind for line, kind in kinds.items() if line not in lines}
    return kinds


def _surely_fails(condition: Condition, cell: str) -> bool:
    """A column is not yet known to hold numbers here, so 04 may or may not be 4."""
    if condition.relation == "!=":
        return cell in map(spelling, condition.values)
    if not condition.is_comparison:
        return _loosely(cell) not in map(_loosely, condition.values)
    number, bound = number_in(ungrouped(cell)), number_in(condition.values[0])
    if number is None or bound is None:
        return not cell
    return not COMPARISONS[condition.relation](number, bound)


def _loosely(value: object) -> float | str:
    return "" if spelling(value) in MISSING_LABELS else answer_form(ungrouped(value))


def _refuse_header(
    names: Row, rows: Sequence[Line], kinds: Mapping[int, Kind], request: Request
) -> None:
    """The names that were given might not be in the order of the file's own."""
    first = rows[0]
    has_the_names = {x.casefold() for x in names} == {x.casefold() for x in first.cells if x}
    may_be_header = has_the_names or kinds.get(first.number) is Kind.UNCLEAR
    labels = (x for x in rows if kinds.get(x.number) is Kind.LABELS)
    line = first if may_be_header else next(labels, None)
    if line and not request.reading.keeps(line.number):
        drop = ",".join([*filter(None, [request.reading.drop_lines]), str(line.number)])
        keep = ",".join([*filter(None, [request.reading.keep_lines]), str(line.number)])
        raise InputError(
            f"Line {line.number} of {request.file} looks like a header or a title, but names "
            "(--names) is for a file with none. Leave out names, or set the line aside with "
            f"drop_lines (--drop-lines {drop}). If it is data, give keep_lines "
            f"(--keep-lines {keep})."
        )


def _unclear(lines: Sequence[Line], request: Request) -> InputError:
    spans = [f"{x.number}-{x.last}" if x.last > x.number else str(x.number) for x in lines]
    drop = ",".join([*filter(None, [request.reading.drop_lines]), *spans])
    keep = ",".join([*filter(None, [request.reading.keep_lines]), *spans])
    shown = ", ".join(filter(None, lines[0].cells))
    doubt = "labels or totals" if request.counts is None else "labels or the sum of other rows"
    return InputError(
        f"Line {lines[0].number} of {request.file} looks like {doubt}, but may be data: "
        f"{shown!r:.80}. If it is no data, give drop_lines (--drop-lines {drop}); if it is, give "
        f"keep_lines (--keep-lines {keep})."
    )


def _text(cell: Any) -> str:
    text = str(cell).strip()
    return "" if text in MISSING_WORDS else text
