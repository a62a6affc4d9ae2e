"""Each cell of a text file is kept as a small number for its text."""

import itertools
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from pygmh._base.arrays import Integers, compact
from pygmh.io.text_body import NULL_TEXT, Body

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
