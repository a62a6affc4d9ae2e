"""Every accepted form of responses becomes one checked form here."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pygmh._base import limits
from pygmh._base.arrays import Integers
from pygmh._base.errors import InputError
from pygmh._base.labels import as_pandas, distinct_values, is_foreign, spelling, values_of
from pygmh.dif.input.long import LongResponses
from pygmh.dif.tabulate.item_tables import BLANK, Codes, frequencies, looked_up
from pygmh.dif.tabulate.layouts import DenseResponses, SparseResponses, runs_of_people

Responses: TypeAlias = DenseResponses | SparseResponses

# The layout never changes a result. A list is faster below about this share of responses given.
_SPARSE_SHARE = 0.1
_ITEMS_TRANSPOSED_AT_ONCE = 16
_WIDEST_SLICED = 300
_MOST_VALUES = 10_000


@dataclass(frozen=True, eq=False)
class GivenResponses:
    source: Any
    items: tuple[Hashable, ...]
    people: int
    index: "pd.Index[Any] | None"

    @classmethod
    def of(cls, responses: Any) -> "GivenResponses":
        has_index = not is_foreign(responses)
        responses = as_pandas(responses)
        if isinstance(responses, Mapping):
            responses = pd.DataFrame(responses)
        if isinstance(responses, pd.DataFrame | LongResponses):
            index = responses.index if has_index else None
            given = cls(responses, tuple(responses.columns), len(responses.index), index)
        else:
            array = _as_matrix(responses)
            given = cls(array, tuple(range(array.shape[1])), len(array), None)
        if not (given.people and given.items):
            raise InputError(
                f"The responses have {given.people} people and {len(given.items)} items, "
                "so there is nothing to analyse."
            )
        remedy = "Are people in the rows and items in the columns?"
        limits.enforce(len(given.items), limits.ITEMS, "Too many items", remedy)
        name, times = Counter(map(spelling, given.items)).most_common(1)[0]
        if times > 1:
            raise InputError(f"{times} items are named {name!r}. Give each its own name.")
        return given

    def columns(self) -> Iterator[tuple[Integers | None, Any]]:
        """For each item, who was given it (None for everyone) and their values."""
        if isinstance(self.source, LongResponses):
            return self.source.by_item()
        if isinstance(self.source, pd.DataFrame):
            return ((None, values_of(column)) for _, column in self.source.items())
        return ((None, column) for column in self.source.T)

    def encoded(self, may_be_sparse: bool, cells: tuple[Integers, int]) -> "Encoded":
        """`cells` are each person's cell and their number, for the histogram of the groups."""
        is_sparse = may_be_sparse and self._share_given() < _SPARSE_SHARE
        if not is_sparse and (codes := self._at_once()) is not None:
            matrix = DenseResponses(codes, int(codes.max(initial=0)))
            histogram = matrix.histogram(*cells)
            counts = histogram.sum(axis=1).T
            counts = np.column_stack([counts, self.people - counts.sum(axis=1)])
            values = [range(matrix.highest + 1)] * len(self.items)
            return Encoded(self.people, values, counts, matrix=matrix, histogram=histogram)
        columns, distinct, times = [], [], []
        for item, (people, cells_of_item) in zip(self.items, self.columns(), strict=True):
            places, own = _dictionary(item, cells_of_item)
            distinct.append(own)
            times.append([*frequencies(places, len(own)), np.count_nonzero(places < 0)])
            if is_sparse:
                given = np.flatnonzero(places >= 0)
                people, places = given if people is None else people[given], places[given]
            columns.append((people, places))
        counts = np.zeros((len(times), max(map(len, times))), np.intp)
        for row, (*of_values, empty) in zip(counts, times, strict=True):
            row[: len(of_values)], row[-1] = of_values, empty
        return Encoded(self.people, distinct, counts, columns, is_sparse)

    def _share_given(self) -> float:
        if isinstance(self.source, LongResponses):
            given = sum(len(people) for people, _ in self.source.by_item())
            return given / (self.people * len(self.items))
        if len(self.items) < 100:
            return 1.0
        some_items = pd.DataFrame(self.source, copy=False).iloc[:, :: len(self.items) // 25]
        return float(some_items.notna().to_numpy().mean())

    def _at_once(self) -> Codes | None:
        """Numbers are coded a run of people at a time, which suits any layout in memory."""
        source = self.source
        is_frame = isinstance(source, pd.DataFrame)
        if isinstance(source, LongResponses) or (is_frame and not _is_plain(source)):
            return None
        if not is_frame and source.dtype == np.int8 and source.flags.c_contiguous:
            return _small_numbers(source)  # No copy is needed.
        codes = np.empty((self.people, len(self.items)), np.int8)
        for run in runs_of_people(self.people, len(self.items)):
            values = source.iloc[run].to_numpy() if is_frame else source[run]
            if (plain := _small_numbers(values)) is None:
                return None
            codes[run] = plain
        return codes


@dataclass(frozen=True, eq=False)
class Encoded:
    """Each cell of the responses as its place among the item's distinct values, or -1 if empty."""

    people: int
    values: Sequence[Sequence[Any]]
    counts: Integers
    """Indexed `[item, place]`, with the empty cells last."""
    columns: Sequence[tuple[Integers | None, Integers]] = ()
    """For each item, who was given it (None for everyone) and their places."""
    is_sparse: bool = False
    matrix: DenseResponses | None = None
    """In place of the columns, where every value is a small whole number and so its own place."""
    histogram: Any = None

    def places(self, item: int) -> Integers:
        """Everyone's place on one item."""
        if self.matrix is not None:
            return self.matrix.codes[:, item]
        people, places = self.columns[item]
        everyone = np.full(self.people, -1, places.dtype)
        everyone[slice(None) if people is None else people] = places
        return everyone

    def coded(self, table: Codes) -> Responses:
        """Each cell's code, from those of the values, which are indexed as the counts are."""
        if self.matrix is not None:
            is_same = table == [*range(table.shape[1] - 1), BLANK]
            return self.matrix if is_same[self.counts > 0].all() else translated(self.matrix, table)
        by_item: Any = (
            (people, looked_up(np.append(row[: len(values)], row[-1]), places))
            for (people, places), values, row in zip(self.columns, self.values, table, strict=True)
        )
        if self.is_sparse:
            return SparseResponses.from_items(by_item, self.people)
        codes = np.empty((self.people, len(table)), np.int8)
        # Writing one column at a time would pass over the whole matrix once for each item.
        buffer = np.empty((min(_ITEMS_TRANSPOSED_AT_ONCE, len(table)), self.people), np.int8)
        for first in range(0, len(table), len(buffer)):
            columns = codes[:, first : first + len(buffer)]
            for row, (people, values) in enumerate(islice(by_item, len(buffer))):
                buffer[row] = values if people is None else BLANK
                if people is not None:
                    buffer[row, people] = values
            for run in runs_of_people(*codes.shape):
                columns[run] = buffer[: columns.shape[1], run].T
        return DenseResponses(codes, int(codes.max(initial=0)))


def translated(responses: Responses, table: Codes) -> Responses:
    """Each code replaced by `table[item, code]`. A code below zero counts from the row's end."""
    if isinstance(responses, SparseResponses):
        codes = table[responses.item, responses.codes]
    else:
        codes, items = np.empty_like(responses.codes), np.arange(len(table))
        for run in runs_of_people(*codes.shape):
            codes[run] = table[items, responses.codes[run]]
    return replace(responses, codes=codes, highest=int(codes.max(initial=0)))


def _small_numbers(values: Any) -> Codes | None:
    """The fast way, for a NumPy array of nothing but blanks and whole numbers from 0 to 100."""
    if type(values) is not np.ndarray or values.dtype.kind not in "biuf":
        return None
    with np.errstate(invalid="ignore"):
        codes: Codes = values.astype(np.int8, copy=False)
    is_blank = np.isnan(values) if values.dtype.kind == "f" else False
    if codes is not values and not ((codes == values) | is_blank).all():
        return None
    if values.dtype.kind == "f":
        codes *= ~np.asarray(is_blank)
    # Read as unsigned, a negative number is above every limit, so one maximum checks both ends.
    if codes.view(np.uint8).max(initial=0) > limits.ITEM_SCORE:
        return None
    if values.dtype.kind == "f":
        codes -= is_blank
    return codes


def _dictionary(item: Hashable, cells: Any) -> tuple[Integers, Sequence[Any]]:
    if (codes := _small_numbers(cells)) is not None:
        return codes, _numbers_up_to(int(codes.max(initial=0)))
    places, values = distinct_values(cells)
    if len(values) > _MOST_VALUES:
        raise InputError(
            f"Item {item!r} has {len(values):,} different values, so it looks like an id or a "
            "measurement. Leave it out of `items`."
        )
    return places.astype(np.min_scalar_type(-1 - len(values)), copy=False), values


@cache
def _numbers_up_to(highest: int) -> range:
    """Items that share this object share the work on it."""
    return range(highest + 1)


def _is_plain(frame: pd.DataFrame) -> bool:
    """Slicing rows costs time for each column, so a very wide frame goes item by item."""
    is_numeric = (isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes)
    return frame.shape[1] <= _WIDEST_SLICED and all(is_numeric)


def _as_matrix(responses: Any) -> Any:
    try:
        if np.ma.isMaskedArray(responses):
            responses = np.ma.filled(responses.astype(np.float64), np.nan)
        array = np.asarray(responses)
    except ValueError:
        raise InputError(
            "The responses are ragged. Give every person a value for each item."
        ) from None
    if array.ndim != 2:
        raise InputError(
            f"The responses must be a table of people x items, not of shape {array.shape}."
        )
    return array
