"""The body of a delimited file, parsed into columns."""

import itertools
import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from pygmh._base.arrays import Integers, compact
from pygmh.io.text_lines import line_count

NULL_TEXT = "NA"
"""What a null stands for. Without R's word for a blank, an item's texts are mostly one byte."""

_PIECE_BYTES = 1_500_000
_PIECE_BYTES_A_COLUMN = 2_000
_EMPTY_LINE = re.compile(rb"\n(?=\r?\n)")


class LongQuotationError(Exception):
    """A quoted value holds a line end, so the text cannot be cut at just any line."""


@dataclass(frozen=True, eq=False)
class Body:
    """Rows of `width` fields. Parsing a row of another width raises `pa.ArrowInvalid`."""

    content: bytes
    start: int
    """Where the header's line end is, or -1 if the rows start on the first line."""
    most_rows: int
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
        # A quotation that the piece leaves open takes in this added row, and is noticed by that.
        added = b"\n0%b\n" % (self.delimiter.encode() * (self.width - 1))
        text = b"".join([self._tidied(piece), added])
        table = csv.read_csv(pa.py_buffer(text), *self._options(len(text), is_piece=True))
        if b'"' in text:
            rowless_lines = line_count(text) - 1 - len(table)
            if rowless_lines and rowless_lines > len(_EMPTY_LINE.findall(text)):
                raise LongQuotationError
        return table.combine_chunks().to_batches()[0][:-1]

    def parse_stream(self) -> Iterator[Any]:
        """The wanted columns in batches, however the rows lie on the lines."""
        text = self._tidied(self._part(self.start))
        options = self._options(self._piece_bytes, is_piece=False)
        yield from csv.open_csv(pa.py_buffer(text), *options)

    def _part(self, start: int, end: int | None = None) -> memoryview:
        if start < 0:
            return memoryview(b"\n" + self.content[:end])
        return memoryview(self.content)[start:end]

    @property
    def _piece_bytes(self) -> int:
        return max(_PIECE_BYTES, _PIECE_BYTES_A_COLUMN * self.width)

    @cached_property
    def _has_null_text(self) -> bool:
        """Looking for it in each cell takes time, which is spent only where it is likely to pay."""
        return NULL_TEXT.encode() in bytes(self._part(self.start, self.start + self._piece_bytes))

    def _tidied(self, text: memoryview) -> bytes | memoryview:
        return _unspaced(text.tobytes(), self.delimiter.encode()) if self.is_spaced else text

    def _options(self, block_bytes: int, *, is_piece: bool) -> tuple[Any, Any, Any]:
        names = [str(position) for position in range(self.width)]
        wanted = [str(position) for position in self.wanted]
        return (
            csv.ReadOptions(column_names=names, block_size=block_bytes, use_threads=not is_piece),
            csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=not is_piece),
            csv.ConvertOptions(
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.string()),
                check_utf8=False,
                null_values=[NULL_TEXT],
                strings_can_be_null=self._has_null_text,
            ),
        )


def _unspaced(text: bytes, delimiter: bytes) -> bytes:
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


Columns: TypeAlias = dict[int, Any]
"""By position. An id is an array of text, and every other column is categorical."""

_MOST_THREADS = 4
# No text of one byte is 0 or 128, so these can stand for two other texts.
_TEXT_OF_BYTE = ("", *map(chr, range(1, 128)), NULL_TEXT)
_NO_CODE = 254


class _Hashed(NamedTuple):
    texts: list[str]
    places: Integers


_Cells: TypeAlias = Any
"""Part of a column: `bytes` with one for each cell, `_Hashed`, or pyarrow's array of ids."""


def columns_from_pieces(body: Body) -> Columns:
    """The quick way, on several cores, for a body that has one row on each line."""
    return _joined(_condensed_pieces(body), body)


def columns_from_stream(body: Body) -> Columns:
    return _joined((_condensed(batch, body) for batch in body.parse_stream()), body)


def _condensed_pieces(body: Body) -> Iterator[list[_Cells]]:
    """Only a few pieces are under way at a time, which bounds the memory."""
    count = min(pa.cpu_count(), _MOST_THREADS)
    coming: deque[Future[list[_Cells]]] = deque()
    with ThreadPoolExecutor(count) as threads:
        for piece in body.pieces():
            coming.append(threads.submit(lambda x: _condensed(body.parse_piece(x), body), piece))
            if len(coming) > 2 * count:
                yield coming.popleft().result()
        yield from (future.result() for future in coming)


def _condensed(batch: Any, body: Body) -> list[_Cells]:
    one_apart = np.arange(len(batch) + 1, dtype=np.int32).tobytes()
    return [
        texts if position in body.ids else _characters(texts, one_apart) or _hashed(texts)
        for position, texts in zip(body.wanted, batch.columns, strict=True)
    ]


def _hashed(texts: Any) -> _Hashed:
    encoded = texts.dictionary_encode(null_encoding="encode")
    distinct = list(map(_as_written, encoded.dictionary.to_pylist()))
    return _Hashed(distinct, encoded.indices.to_numpy())


def _as_written(text: str | None) -> str:
    if text is None:
        return NULL_TEXT
    # The body has no lone CR, but pyarrow halves a quoted CRLF that lies across two blocks.
    return re.sub("\r\n?", "\r\n", text) if "\r" in text else text


def _characters(texts: Any, one_apart: bytes) -> bytes | None:
    """Most answers are one character, which is coded ten times as fast as hashing would."""
    validity, offsets, content = texts.buffers()
    if content.size > len(texts) + 1:
        return None
    characters: bytes = content.to_pybytes()
    if offsets.to_pybytes().startswith(one_apart):
        return characters[: len(texts)]
    starts = np.frombuffer(offsets, np.int32, len(texts) + 1)
    lengths = starts[1:] - starts[:-1]
    if lengths.max() > 1:
        return None
    cells = np.frombuffer(characters + b"\0", np.uint8).take(starts[:-1]) * lengths.astype(np.uint8)
    if texts.null_count:
        nulls = ~np.frombuffer(validity, np.uint8)
        cells += 128 * np.unpackbits(nulls, count=len(texts), bitorder="little")
    return cells.tobytes()


def _joined(batches: Iterable[list[_Cells]], body: Body) -> Columns:
    columns: list[_Ids | _Column] = [
        _Ids() if position in body.ids else _Column(body.most_rows) for position in body.wanted
    ]
    for batch in batches:
        for column, cells in zip(columns, batch, strict=True):
            column.extend(cells)
    pa.default_memory_pool().release_unused()
    return dict(zip(body.wanted, (column.finished() for column in columns), strict=True))


class _Ids:
    """A million ids would take a second and 100 MB as Python's strings."""

    def __init__(self) -> None:
        self.parts: list[Any] = []

    def extend(self, cells: _Cells) -> None:
        self.parts.append(cells)

    def finished(self) -> Any:
        return pd.arrays.ArrowExtensionArray(pa.chunked_array(self.parts, pa.string()))


class _Column:
    def __init__(self, most_rows: int) -> None:
        self.code_of: dict[str, int] = defaultdict(itertools.count().__next__, {"": -1})
        self.code_of_byte = bytearray([_NO_CODE]) * 256
        self.codes: Any = np.empty(most_rows, np.int8)
        self.length = 0

    def extend(self, cells: _Cells) -> None:
        codes = self._of_characters(cells) if isinstance(cells, bytes) else self._of_hashed(cells)
        self.codes[self.length : self.length + len(codes)] = codes
        self.length += len(codes)

    def _of_hashed(self, cells: _Hashed) -> Integers:
        codes = [self.code_of[text] for text in cells.texts]
        self.codes = self.codes.astype(np.min_scalar_type(-len(self.code_of)), copy=False)
        return np.array(codes, self.codes.dtype).take(cells.places)

    def _of_characters(self, characters: bytes) -> Integers:
        known = characters.translate(self.code_of_byte)
        if _NO_CODE not in known:
            return np.frombuffer(known, np.int8)
        used, places = compact(np.frombuffer(characters, np.uint8).astype(np.intp))
        codes = self._of_hashed(_Hashed([_TEXT_OF_BYTE[byte] for byte in used], places))
        if codes.dtype == np.int8:
            np.frombuffer(self.code_of_byte, np.int8)[used[places]] = codes
        return codes

    def finished(self) -> "pd.Categorical[Any]":
        texts = pd.Index(list(self.code_of)[1:], dtype=object)
        return pd.Categorical.from_codes(self.codes[: self.length], texts, validate=False)
