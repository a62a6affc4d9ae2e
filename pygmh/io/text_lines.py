"""From a text file's bytes to its lines and fields."""

import codecs
import csv
import functools
import io
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pygmh._base.errors import InputError
from pygmh.io.request import Line, Request, is_empty, lines_to_drop

WINDOWS_1252 = "cp1252"

_BYTES_AT_ONCE = 1 << 20
_UNICODE = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_NAME_THE_ENCODING = (
    "Name it with `encoding`: windows-1252 for Western European languages, "
    "windows-1250 for Central European ones, windows-1251 for Cyrillic, cp932 for Japanese, "
    "gbk or big5 for Chinese, cp949 for Korean, mac-roman from an old Mac."
)


def as_utf8(
    content: bytes, file: str, encoding: str | None = None, likely: str | None = None
) -> tuple[bytes, str]:
    """Text as UTF-8, and the encoding that it had. No character is ever substituted.

    Without `encoding`, the text is Unicode, or else in the `likely` encoding or Windows-1252.
    """
    found = None
    if encoding is None:  # Given a byte-order mark, chardet would make two copies of the text.
        content = content.removeprefix(codecs.BOM_UTF8)
    if encoding is None and (not content.isascii() or b"\0" in content):
        found = _unicode_encoding(content)
        encoding = found or likely or WINDOWS_1252
    # Text that chardet found to be UTF-8 is valid, unless its last character is cut short.
    if encoding is not None and not (found == "utf-8" and content[-1:].isascii()):
        content = _transcode(content, encoding, file)
    if (place := content.find(b"\0")) >= 0:
        line = content.count(b"\n", 0, place) + 1
        raise InputError(
            f"{file}, with a zero byte on line {line}, is not a text file. If it is a workbook or "
            "a statistical package's file, give it its usual extension; otherwise save it as CSV."
        )
    return content.removeprefix(codecs.BOM_UTF8), codecs.lookup(encoding or "utf-8").name


def _unicode_encoding(content: bytes) -> str | None:
    from chardet import detect

    found = detect(
        content,
        max_bytes=len(content),
        include_encodings=[*_UNICODE, WINDOWS_1252],
        compat_names=False,
    )["encoding"]
    return found if found in _UNICODE else None


def _transcode(content: bytes, encoding: str, file: str) -> bytes:
    """In blocks, since a whole file as a `str` can take four times its size."""
    blocks = iter(functools.partial(io.BytesIO(content).read, _BYTES_AT_ONCE), b"")
    done = io.BytesIO()
    try:
        done.writelines(text.encode() for text in codecs.iterdecode(blocks, encoding))
    except UnicodeError as error:
        failed = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = done.getvalue().count(b"\n") + failed.count(b"\n") + 1
        raise InputError(
            f"Line {line} of {file} is not {encoding} text, so the file has another encoding. "
            f"{_NAME_THE_ENCODING} If its parts differ in encoding, save them all in one."
        ) from None
    return done.getvalue()


def unknown_encoding_error(file: str) -> InputError:
    return InputError(f"The encoding of the text in {file} is unclear. {_NAME_THE_ENCODING}")


def read_text(path: Path, request: Request) -> tuple[bytes, str, dict[int, str]]:
    """A file as UTF-8 with the dropped lines made empty, its encoding, and what they held."""
    reading = request.reading
    content, encoding = as_utf8(
        path.read_bytes(), request.file, reading.encoding, request.likely_encoding
    )
    if b"\r" in content and re.search(rb"\r(?!\n)", content):
        for old, new in ((b"\r\r\n", b"\r\n"), (b"\r\n", b"\n"), (b"\r", b"\n")):
            content = content.replace(old, new)
    if not (reading.drop_lines or reading.keep_lines or reading.header_row):
        return content, encoding, {}
    ranges = lines_to_drop(request, line_count(content))
    numbers = set(itertools.chain(*ranges))
    lines = zip(range(1, max(numbers, default=0) + 1), io.BytesIO(content), strict=False)
    dropped = {number: line.decode() for number, line in lines if number in numbers}
    return without_lines(content, ranges), encoding, dropped


def count_rows(lines: Mapping[int, str], delimiter: str, first: int) -> int:
    """The filled rows on these lines, from the line `first` on. A row may take several lines."""
    rows = 0
    below = [(number, line) for number, line in lines.items() if number >= first]
    for _, neighbours in itertools.groupby(enumerate(below), lambda x: x[1][0] - x[0]):
        texts = [line for _, (_, line) in neighbours]
        try:
            rows += sum(not is_empty(row) for row in csv.reader(texts, delimiter=delimiter))
        except csv.Error:  # Lines are often dropped because they cannot be read.
            rows += len(texts)
    return rows


def encoding_notice(encoding: str, request: Request) -> list[str]:
    """Any one-byte encoding can pass for Windows-1252, and only the user can tell."""
    if encoding != WINDOWS_1252 or request.reading.encoding is not None:
        return []
    return ["The text was read as Windows-1252. If names look wrong, give `encoding`."]


def line_count(content: bytes) -> int:
    return content.count(b"\n") + (not content.endswith(b"\n"))


def row_lines(
    content: bytes, delimiter: str, file: str, among: range, rows: int
) -> "pd.Index[int]":
    """The line on which each row starts, given how many `rows` the lines `among` have."""
    if rows == len(among):
        return pd.RangeIndex(among.start, among.stop)
    lines = enumerate(io.BytesIO(content), start=1)
    filled = np.fromiter((number for number, line in lines if line[0] not in b"\r\n"), np.int64)
    if len(filled := filled[filled >= among.start]) == rows:
        return pd.Index(filled)
    # Some value runs over several lines.
    return pd.Index([x.number for x in rows_of(content, delimiter, file, among.start) if x.cells])


def without_lines(content: bytes, dropped: Sequence[range]) -> bytes:
    """The lines stay as empty ones, so that the others keep their numbers."""
    if not dropped:
        return content
    kept = io.BytesIO()
    view, start, line = memoryview(content), 0, 1
    for lines in sorted(dropped, key=lambda lines: lines.start):
        first = max(lines.start, line)
        end = offset_after(content, first - line, start)
        emptied = max(lines.stop - first, 0)
        kept.writelines([view[start:end], b"\n" * emptied])
        start, line = offset_after(content, emptied, end), first + emptied
    kept.write(view[start:])
    return kept.getvalue()


def offset_after(content: bytes, lines: int, start: int = 0) -> int:
    for _ in range(lines):
        start = content.find(b"\n", start) + 1 or len(content)
    return start


def rows_of(content: bytes, delimiter: str, file: str, first: int = 1) -> Iterator[Line]:
    """Every row from the line `first` on, empty ones included."""
    return _rows(content, offset_after(content, first - 1), first, delimiter, file)


def filled_rows(content: bytes, delimiter: str, file: str, first: int = 1) -> Iterator[Line]:
    return (line for line in rows_of(content, delimiter, file, first) if not is_empty(line.cells))


def last_rows(content: bytes, delimiter: str, file: str, count: int, among: range) -> list[Line]:
    """The rows on the last `count` filled lines. `among` are the lines to search, to the end."""
    start, number = len(content), among.stop
    while count and number > among.start:
        end, start = start, content.rfind(b"\n", 0, start - 1) + 1
        number -= 1
        count -= bool(content[start:end].strip())
    return [x for x in _rows(content, start, number, delimiter, file) if not is_empty(x.cells)]


def _rows(content: bytes, offset: int, first: int, delimiter: str, file: str) -> Iterator[Line]:
    stream = io.BytesIO(content)
    stream.seek(offset)
    reader = csv.reader(map(bytes.decode, stream), delimiter=delimiter, skipinitialspace=True)
    number = first
    try:
        for cells in reader:
            yield Line(number, first + reader.line_num - 1, cells)
            number = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"Line {number} of {file} cannot be read ({error}). Look there for a stray quotation "
            "mark, or check that the file was not cut short."
        ) from None
