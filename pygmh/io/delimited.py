"""CSV and other delimited text: its layout, and the faults that shift or lose values."""

import io
import itertools
import re
import statistics
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from pygmh._base.errors import InputError, noting
from pygmh._base.text import counted
from pygmh.io import text_lines
from pygmh.io.grid import (
    ROWS_SEARCHED_FOR_HEADER,
    Line,
    find_header,
    header_positions,
    is_empty,
    no_data,
    refuse_repeated_header,
)
from pygmh.io.item_spec import split_list
from pygmh.io.non_people import ROWS_COMPARED, read_people, with_dropped_rows
from pygmh.io.request import Data, Request
from pygmh.io.text_columns import Body, LongQuotationError, columns_from_pieces, columns_from_stream

DELIMITERS = ",;\t| "


class _Layout(NamedTuple):
    merit: tuple[int, ...]
    """The layout with the greatest merit is the file's."""
    delimiter: str
    header: Line


def read_delimited(path: Path, request: Request) -> Data:
    request.takes_only(
        "delimited text", "encoding", "delimiter", "header_row", "names", "drop_lines", "keep_lines"
    )
    content, encoding, dropped = text_lines.read_text(path, request)
    on_encoding = text_lines.encoding_notice(encoding, request)
    with noting(on_encoding):
        if names := request.reading.names:
            delimiter, header = _named_layout(content, split_list(names), request)
            positions = replace(request, file="The list of names").positions(header.cells)
            if delimiter == " " and text_lines.occurs(r" (\r?\n|$)", content):
                content = re.sub(rb"(?<! ) ++(?=\r?\n|\Z)", b"", content)
        else:
            _, delimiter, header = _find_layout(content, request)
            remedy = "; if the file has none, give names (--names A,B,...)"
            if len(header.cells) == 1:
                remedy += (
                    "; if its columns run together, give delimiter (--delimiter), or fields "
                    "(--fields)"
                )
            positions = header_positions(header, request, remedy)
    content = _without_empty_rows(content, delimiter)
    lines = text_lines.line_count(content)
    sample = _rows_at_the_ends(content, lines, delimiter, header, request)

    def read_without(aside: list[Line]) -> pd.DataFrame:
        for line in aside:  # People within a quotation would pass for a note.
            _refuse_stray_quote(line, delimiter, len(header.cells), request.file)
        kept = text_lines.without_lines(content, [range(x.number, x.last + 1) for x in aside])
        numbers = {line.number for line in aside}
        widths = [len(line.cells) for line in sample if line.number not in numbers]
        if not widths:
            raise no_data(request.file)
        columns = _body(kept, lines, delimiter, header, statistics.mode(widths), positions, request)
        body = text_lines.filled_rows(kept, delimiter, request.file, header.last + 1)
        refuse_repeated_header(columns, positions, header.cells, body, request.file)
        columns.index = text_lines.row_lines(
            kept, delimiter, request.file, range(header.last + 1, lines + 1), len(columns)
        )
        return columns

    data = read_people(header.cells, positions, sample, request, read_without)
    data = with_dropped_rows(data, text_lines.count_rows(dropped, delimiter, header.last + 1))
    decimal = "," if delimiter == ";" else "."
    return replace(data, notices=(*on_encoding, *data.notices), decimal=decimal)


def _find_layout(content: bytes, request: Request) -> _Layout:
    delimiters = request.reading.delimiter or DELIMITERS
    if layouts := [layout for each in delimiters if (layout := _layout(content, each, request))]:
        return max(layouts, key=lambda layout: layout.merit)
    if line := request.reading.header_row:
        raise InputError(f"Line {line} of {request.file} is empty. Count the lines from 1.")
    raise InputError(f"{request.file} holds no table. Save it again as CSV, with a header row.")


def _layout(content: bytes, delimiter: str, request: Request) -> _Layout | None:
    given = request.reading.header_row
    top = _top(text_lines.rows_of(content, delimiter, request.file, given or 1))
    rows = [line.cells for line in top]
    position, found = find_header(rows[:1] if given else rows, request.expected)
    if not rows or is_empty(rows[position]):
        return None
    width = len(rows[position])
    is_rectangular = 1 < width == statistics.mode(len(row) for row in rows if not is_empty(row))
    # Decimal commas can make the data rectangular too, but not from the header down.
    merit = (found, is_rectangular, delimiter != " ", -position, width)
    return _Layout(merit, delimiter, top[position])


def _named_layout(content: bytes, names: list[str], request: Request) -> tuple[str, Line]:
    """The delimiter of a file with no header, and the names as a line just above its first row."""
    layouts = []
    for delimiter in request.reading.delimiter or DELIMITERS:
        if top := _top(text_lines.filled_rows(content, delimiter, request.file)):
            # Separators that end every line make no column, unless it has a name.
            width = statistics.mode(len(line.cells) for line in top)
            rows = [line.cells for line in top if len(line.cells) == width]
            while (delimiter == " " or width > len(names)) and is_empty(
                [x[width - 1] for x in rows]
            ):
                width -= 1
            merit = width == len(names), width > 1, delimiter != " ", width
            layouts.append((merit, delimiter, width, top[0].number - 1))
    if not layouts:
        raise InputError(f"{request.file} holds no table. Save it again as CSV.")
    _, delimiter, width, above = max(layouts, key=itemgetter(0))
    if width != len(names):
        raise InputError(
            f"names (--names) has {counted(len(names), 'name')}, but the lines of {request.file} "
            f"have {counted(width, 'field')}. Name every column, in the file's order and with "
            "commas between the names. If the file has a header, leave out names."
        )
    return delimiter, Line(above, above, names)


def _top(lines: Iterable[Line]) -> list[Line]:
    top: list[Line] = []
    with suppress(InputError):  # Reading the body meets the same fault, if it is one.
        top.extend(itertools.islice(lines, ROWS_SEARCHED_FOR_HEADER))
    return top


def _without_empty_rows(content: bytes, delimiter: str) -> bytes:
    """A row of nothing but separators becomes an empty line."""
    row = rf'\n(?:[ \t\x1a\x{ord(delimiter):02x}]|"")+'
    if not text_lines.occurs(row + r"(\r?\n|$)", content):
        return content
    kept, view, start = io.BytesIO(), memoryview(content), 0  # `re.sub` would make two copies.
    for found in re.finditer(row.encode() + rb"(?=\r?\n|\Z)", content):
        kept.write(view[start : found.start() + 1])
        start = found.end()
    kept.write(view[start:])
    return kept.getvalue()


def _is_spaced(content: bytes, delimiter: str, header: Line) -> bool:
    """Spaces before values matter if they are the file's habit, or if they hide a quotation."""
    top = content[: text_lines.offset_after(content, header.last + ROWS_SEARCHED_FOR_HEADER)]
    is_habit = re.search(
        rb"[\n%b] " % re.escape(delimiter).encode(), re.sub(rb'"[^"]*"', b'""', top)
    )
    has_both = b" " in content and b'"' in content  # One byte is found much faster than two.
    return delimiter == " " or bool(is_habit) or (has_both and b' "' in content)


def _rows_at_the_ends(
    content: bytes, lines: int, delimiter: str, header: Line, request: Request
) -> list[Line]:
    rows = text_lines.filled_rows(content, delimiter, request.file, header.last + 1)
    if request.counts is not None:
        return list(rows)
    count = ROWS_COMPARED if len(header.cells) < 1_000 else ROWS_COMPARED // 5
    if not (top := list(itertools.islice(rows, count))):
        return []
    below = range(top[-1].last + 1, lines + 1)
    return top + text_lines.last_rows(content, delimiter, request.file, count, below)


def _body(
    content: bytes,
    lines: int,
    delimiter: str,
    header: Line,
    width: int,
    positions: dict[str, int],
    request: Request,
) -> pd.DataFrame:
    """Every row may end in the same spare separators, but no row may differ."""

    def refuse_faults() -> None:
        rows = text_lines.filled_rows(content, delimiter, request.file, header.last + 1)
        _refuse_faults(rows, delimiter, header, width, request)

    spare = range(len(header.cells), width)
    if not is_empty(header.cells[width:]):
        refuse_faults()
    start = text_lines.offset_after(content, header.last) - 1
    wanted, is_spaced = [*positions.values(), *spare], _is_spaced(content, delimiter, header)
    ids = {i for name, i in positions.items() if request.is_id(name)}
    body = Body(content, start, lines - header.last, delimiter, width, wanted, is_spaced, ids)
    try:
        columns = columns_from_pieces(body)
    except (pa.ArrowInvalid, LongQuotationError):
        refuse_faults()
        try:  # No row is at fault, so some value runs over several lines.
            columns = columns_from_stream(body)
        except pa.ArrowInvalid as error:
            raise InputError(
                f"{request.file} cannot be read ({error}). Look for a stray quotation mark near "
                "its end, or save it again."
            ) from None
    if any(len(columns[i].categories) for i in spare):
        refuse_faults()
    return pd.DataFrame({name: columns[i] for name, i in positions.items()}, copy=False)


def _refuse_faults(
    rows: Iterable[Line], delimiter: str, header: Line, width: int, request: Request
) -> None:
    file, named = request.file, len(header.cells)
    for line in rows:
        number, cells = line.number, line.cells
        _refuse_stray_quote(line, delimiter, named, file)
        is_aligned = is_empty(cells[named:]) and is_empty(header.cells[len(cells) :])
        if request.reading.names and len(cells) == width and not is_aligned:
            raise InputError(
                f"Line {number} of {file} has {counted(width, 'field')}, but names (--names) has "
                f"{counted(named, 'name')}. Name every column."
            )
        if len(cells) == width and not is_aligned:
            raise InputError(
                f"Line {number} of {file} has {counted(width, 'field')}, but the header on line "
                f"{header.number} has {named}. If that is not the header, give header_row "
                "(--header-row) or delimiter (--delimiter); otherwise give each column one name."
            )
        if len(cells) != width:
            drop = ",".join([*filter(None, [request.reading.drop_lines]), str(number)])
            raise InputError(
                f"Line {number} of {file} has {counted(len(cells), 'field')}, but most have "
                f"{width}. Mend it; if it is the last, the file may have been cut short. If it "
                f"is no data, give drop_lines (--drop-lines {drop})."
            )


def _refuse_stray_quote(line: Line, delimiter: str, width: int, file: str) -> None:
    """A quoted value may hold separators and line ends, but not a row's worth of them."""
    is_long = line.last > line.number
    takes_rows = is_long and any(cell.count(delimiter) >= width - 1 for cell in line.cells)
    takes_its_own_row = 0 < line.cells[-1].count(delimiter) == width - len(line.cells)
    if takes_rows or takes_its_own_row:
        raise InputError(
            f"Line {line.number} of {file} opens a quotation that takes in the values after it. "
            "Remove the stray quotation mark."
        )
