"""pyarrow parses the rows under a text file's header, in pieces or as one stream."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
from pyarrow import csv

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
