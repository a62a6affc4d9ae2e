"""CSV and other delimited text: its layout, its parsing, and faults that shift values."""

import io
import itertools
import re
import statistics
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from pygmh._base.errors import InputError, notices_in_errors
from pygmh._base.text import counted
from pygmh.io import text_lines
from pygmh.io.item_spec import split_list
from pygmh.io.non_people import ROWS_COMPARED, read_people, with_dropped_rows
from pygmh.io.request import (
    ROWS_SEARCHED_FOR_HEADER,
    Data,
    Line,
    Request,
    find_columns,
    find_header,
    is_empty,
    no_data_error,
    refuse_repeated_header,
)

DELIMITERS = ",;\t| "

_PIECE_BYTES = 1_500_000
_PIECE_BYTES_A_COLUMN = 2_000
_MOST_THREADS = 4
_EMPTY_LINE = re.compile(rb"\n(?=\r?\n)")


class _Layout(NamedTuple):
    merit: tuple[int, ...]
    """The layout with the greatest merit is the file's."""
    delimiter: str
    header: Line


def read_delimited(path: Path, request: Request) -> Data:
    request.refuse_other_options(
        "delimited text", "encoding", "delimiter", "header_row", "names", "drop_lines", "keep_lines"
    )
    content, encoding, dropped = text_lines.read_text(path, request)
    on_encoding = text_lines.encoding_notice(encoding, request)
    with notices_in_errors(on_encoding):
        if names := request.reading.names:
            delimiter, header = _named_layout(content, split_list(names), request)
            positions = replace(request, file="The list of names").positions(header.cells)
            if delimiter == " " and re.search(rb" (\r?\n|\Z)", content):
                content = re.sub(rb"(?<! ) ++(?=\r?\n|\Z)", b"", content)
        else:
            _, delimiter, header = _find_layout(content, request)
            remedy = "; if the file has none, give `names`"
            if len(header.cells) == 1:
                remedy += "; if its columns run together, give `delimiter` or `fields`"
            positions = find_columns(header, request, remedy)
    content = _without_empty_rows(content, delimiter)
    lines = text_lines.line_count(content)
    sample = _sample_rows(content, lines, delimiter, header, request)

    def read_without(aside: list[Line]) -> pd.DataFrame:
        for line in aside:  # Rows inside a stray quotation would pass for a note.
            _refuse_stray_quote(line, delimiter, len(header.cells), request.file)
        kept = text_lines.without_lines(content, [range(x.number, x.last + 1) for x in aside])
        numbers = {line.number for line in aside}
        widths = [len(line.cells) for line in sample if line.number not in numbers]
        if not widths:
            raise no_data_error(request.file)
        columns = _read_body(kept, delimiter, header, statistics.mode(widths), positions, request)
        body = text_lines.filled_rows(kept, delimiter, request.file, header.last + 1)
        refuse_repeated_header(columns, positions, header.cells, body, request)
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
    if layouts := [
        layout for each in delimiters if (layout := _layout_with(content, each, request))
    ]:
        return max(layouts, key=lambda layout: layout.merit)
    if line := request.reading.header_row:
        raise InputError(f"Line {line} of {request.file} is empty. Count the lines from 1.")
    raise InputError(f"{request.file} holds no table. Save it again as CSV, with a header row.")


def _layout_with(content: bytes, delimiter: str, request: Request) -> _Layout | None:
    given = request.reading.header_row
    top = _top_rows(text_lines.rows_of(content, delimiter, request.file, given or 1))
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
        if top := _top_rows(text_lines.filled_rows(content, delimiter, request.file)):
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
            f"`names` has {counted(len(names), 'name')}, but the lines of {request.file} "
            f"have {counted(width, 'field')}. Name every column, in the file's order and with "
            "commas between the names. If the file has a header, leave out `names`."
        )
    return delimiter, Line(above, above, names)


def _top_rows(lines: Iterable[Line]) -> list[Line]:
    top: list[Line] = []
    with suppress(InputError):  # Reading the body meets the same fault, if it is one.
        top.extend(itertools.islice(lines, ROWS_SEARCHED_FOR_HEADER))
    return top


def _without_empty_rows(content: bytes, delimiter: str) -> bytes:
    """A row of nothing but separators becomes an empty line."""
    row = re.compile(rb'\n(?:[ \t\x1a\x%02x]|"")+(?=\r?\n|\Z)' % ord(delimiter))
    if not row.search(content):
        return content
    kept, view, start = io.BytesIO(), memoryview(content), 0  # `re.sub` would make two copies.
    for found in row.finditer(content):
        kept.write(view[start : found.start() + 1])
        start = found.end()
    kept.write(view[start:])
    return kept.getvalue()


def _is_spaced(content: bytes, delimiter: str, header: Line) -> bool:
    """Whether to strip the spaces before values: the top rows have some, or a quotation does."""
    top = content[: text_lines.offset_after(content, header.last + ROWS_SEARCHED_FOR_HEADER)]
    is_padded = re.search(
        rb"[\n%b] " % re.escape(delimiter).encode(), re.sub(rb'"[^"]*"', b'""', top)
    )
    has_both = b" " in content and b'"' in content  # One byte is found much faster than two.
    return delimiter == " " or bool(is_padded) or (has_both and b' "' in content)


def _sample_rows(
    content: bytes, lines: int, delimiter: str, header: Line, request: Request
) -> list[Line]:
    """The rows that `read_people` judges: those at each end, or with counts all."""
    rows = text_lines.filled_rows(content, delimiter, request.file, header.last + 1)
    if request.counts is not None:
        return list(rows)
    count = ROWS_COMPARED if len(header.cells) < 1_000 else ROWS_COMPARED // 5
    if not (top := list(itertools.islice(rows, count))):
        return []
    below = range(top[-1].last + 1, lines + 1)
    return top + text_lines.last_rows(content, delimiter, request.file, count, below)


def _read_body(
    content: bytes,
    delimiter: str,
    header: Line,
    width: int,
    positions: dict[str, int],
    request: Request,
) -> pd.DataFrame:
    """Parse the rows below the header. All have `width` fields, of which the last may be spare."""

    def refuse_faults() -> None:
        rows = text_lines.filled_rows(content, delimiter, request.file, header.last + 1)
        _refuse_faults(rows, delimiter, header, width, request)

    spare = range(len(header.cells), width)
    if not is_empty(header.cells[width:]):
        refuse_faults()
    start = text_lines.offset_after(content, header.last) - 1
    wanted, is_spaced = [*positions.values(), *spare], _is_spaced(content, delimiter, header)
    ids = {i for name, i in positions.items() if request.is_id(name)}
    body = _Body(content, start, delimiter, width, wanted, is_spaced, ids)
    try:
        columns = _join_batches(_parse_pieces(body), body)
    except (pa.ArrowInvalid, _LongQuotationError):
        refuse_faults()
        try:  # No row is at fault, so some value runs over several lines.
            columns = _join_batches(body.parse_stream(), body)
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
                f"Line {number} of {file} has {counted(width, 'field')}, but `names` has "
                f"{counted(named, 'name')}. Name every column."
            )
        if len(cells) == width and not is_aligned:
            raise InputError(
                f"Line {number} of {file} has {counted(width, 'field')}, but the header on line "
                f"{header.number} has {named}. If that is not the header, give `header_row` "
                "or `delimiter`; otherwise give each column one name."
            )
        if len(cells) != width:
            drop = request.reading.with_lines("drop_lines", [number])
            raise InputError(
                f"Line {number} of {file} has {counted(len(cells), 'field')}, but most have "
                f"{width}. Mend it; if it is the last, the file may have been cut short. If it "
                f"is no data, give {drop}."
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


class _LongQuotationError(Exception):
    """A quoted value holds a line end, so the text cannot be cut at just any line."""


@dataclass(frozen=True, eq=False)
class _Body:
    """Rows of `width` fields. Parsing a row of another width raises `pa.ArrowInvalid`."""

    content: bytes
    start: int
    """Where the header's line end is, or -1 if the rows start on the first line."""
    delimiter: str
    width: int
    wanted: Sequence[int]
    is_spaced: bool
    """Whether spaces may stand before a value."""
    ids: Collection[int] = ()
    """The wanted columns in which nearly every row has a text of its own."""

    def pieces(self) -> Iterator[memoryview]:
        """Runs of whole lines. Each line is led by the end of the one before."""
        start = self.start
        while (end := self.content.find(b"\n", start + self._piece_bytes)) >= 0:
            yield self._part(start, end)
            start = end
        yield self._part(start)

    def parse_piece(self, piece: memoryview) -> Any:
        """The wanted columns of a piece in which each line is a row."""
        # A quotation that the piece leaves open swallows this blank row, so a row goes missing.
        added = b'\n""%b\n' % (self.delimiter.encode() * (self.width - 1))
        text = b"".join([self._strip_padding(piece), added])
        table = csv.read_csv(pa.py_buffer(text), *self._options(len(text), is_piece=True))
        if text.find(b'"', 0, -len(added)) >= 0:
            rowless_lines = text_lines.line_count(text) - 1 - len(table)
            if rowless_lines and rowless_lines > len(_EMPTY_LINE.findall(text)):
                raise _LongQuotationError
        return table.combine_chunks().to_batches()[0][:-1]

    def parse_stream(self) -> Iterator[Any]:
        """The wanted columns in batches, however the rows lie on the lines."""
        text = self._strip_padding(self._part(self.start))
        options = self._options(self._piece_bytes, is_piece=False)
        yield from csv.open_csv(pa.py_buffer(text), *options)

    def _part(self, start: int, end: int | None = None) -> memoryview:
        if start < 0:
            return memoryview(b"\n" + self.content[:end])
        return memoryview(self.content)[start:end]

    @property
    def _piece_bytes(self) -> int:
        return max(_PIECE_BYTES, _PIECE_BYTES_A_COLUMN * self.width)

    def _strip_padding(self, text: memoryview) -> bytes | memoryview:
        return (
            _strip_leading_spaces(text.tobytes(), self.delimiter.encode())
            if self.is_spaced
            else text
        )

    def _options(self, block_bytes: int, *, is_piece: bool) -> tuple[Any, Any, Any]:
        names = [str(position) for position in range(self.width)]
        encoded = pa.dictionary(pa.int32(), pa.string())
        types = {str(i): pa.string() if i in self.ids else encoded for i in self.wanted}
        return (
            csv.ReadOptions(column_names=names, block_size=block_bytes, use_threads=not is_piece),
            csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=not is_piece),
            csv.ConvertOptions(include_columns=list(types), column_types=types, check_utf8=False),
        )


def _strip_leading_spaces(text: bytes, delimiter: bytes) -> bytes:
    """Without the spaces before each value, which pyarrow cannot skip. Quoted text stays."""
    if delimiter + b" " not in text and b"\n " not in text:
        return text
    # Looking behind keeps a run of spaces from being searched again from each of them.
    quoted = rb'([\n%b])(?<!  ) *+("[^"]*+(?:""[^"]*+)*+")' % re.escape(delimiter)
    parts = re.split(quoted, text) if b'"' in text else [text]
    unquoted = b"\0".join(parts[::3])  # A text file has no zero bytes.
    for mark in (b"\n", delimiter):
        # Most often there is one space, which `replace` removes much faster than a pattern.
        unquoted = unquoted.replace(mark + b" ", mark)
        unquoted = mark.join(re.split(re.escape(mark) + b" +", unquoted))
    parts[::3] = unquoted.split(b"\0")
    return b"".join(parts)


def _parse_pieces(body: _Body) -> Iterator[Any]:
    """Parse a body that has one row on each line, on several cores.

    pyarrow's streaming reader uses one core, and its other reader holds four bytes for every cell
    of the file. `benchmarks/reading.py` shows both in the time and memory of `pygmh dif`.
    """
    count = min(pa.cpu_count(), _MOST_THREADS)
    coming: deque[Future[Any]] = deque()
    with ThreadPoolExecutor(count) as threads:
        for piece in body.pieces():
            coming.append(threads.submit(body.parse_piece, piece))
            if len(coming) > 2 * count:
                yield coming.popleft().result()
        yield from (future.result() for future in coming)


def _join_batches(batches: Iterable[Any], body: _Body) -> dict[int, Any]:
    """The columns by position. Ids stay Arrow's text, and the others become categorical."""
    parts: dict[int, list[Any]] = {position: [] for position in body.wanted}
    code_of = {i: defaultdict(itertools.count().__next__, {"": -1}) for i in body.wanted}
    for batch in batches:
        for i, cells in zip(body.wanted, batch.columns, strict=True):
            if i not in body.ids:
                codes = [code_of[i][_mend_line_ends(x)] for x in cells.dictionary.to_pylist()]
                narrow = np.array(codes, np.min_scalar_type(-len(code_of[i])))
                cells = narrow.take(cells.indices.to_numpy())
            parts[i].append(cells)
    pa.default_memory_pool().release_unused()

    def join(i: int) -> Any:
        if i in body.ids:
            return pd.arrays.ArrowExtensionArray(pa.chunked_array(parts[i], pa.string()))
        texts = pd.Index(list(code_of[i])[1:], dtype=object)
        return pd.Categorical.from_codes(np.concatenate(parts.pop(i)), texts)

    return {position: join(position) for position in body.wanted}


def _mend_line_ends(text: str) -> str:
    """The body has no lone CR, but pyarrow halves a quoted CRLF that lies across two blocks."""
    return re.sub("\r\n?", "\r\n", text) if "\r" in text else text
