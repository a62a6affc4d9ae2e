"""The scores as the checks see them: totals of everyone, and the rows of some people."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from pygmh._base.arrays import Flags, Floats, Integers
from pygmh.dif.input.coding import BLANK, Codes
from pygmh.dif.input.responses import Responses
from pygmh.dif.tabulate.dense import DenseResponses

FEWEST_ANSWERS = 30
"""Fewer answers than this are no evidence of anything."""

WIDEST_CORRELATED = 250
"""Up to this many items, a matrix of all their correlations is cheap."""

_FIRST_ANSWERS = 512
_MOST_CELLS = 20_000_000
_GOLDEN_RATIO = 0.6180339887


@dataclass(frozen=True, eq=False)
class Standardized:
    """Some people's scores in SDs from each item's mean. A blank is 0, and so adds to no sum."""

    people: Integers | slice
    scores: Any
    """People x items, as an array or a sparse array."""
    is_answered: Any
    """Ones in the same layout, or None if everyone answered everything."""

    @cached_property
    def answers(self) -> Floats:
        return self.sum_by_item(np.ones(self.scores.shape[0], np.float32))

    @cached_property
    def products(self) -> Floats | None:
        """The sums of products of every two items, where they are cheap."""
        if isinstance(self.scores, np.ndarray) and self.scores.shape[1] <= WIDEST_CORRELATED:
            return np.asarray(self.scores.T @ self.scores, np.float64)
        return None

    @cached_property
    def squares(self) -> Floats:
        if self.products is not None:
            return self.products.diagonal()
        return np.asarray((self.scores**2).sum(axis=0), np.float64)

    def sum_by_item(self, of_person: Any) -> Floats:
        """The sum of a value of each person, over those who answered each item."""
        if self.is_answered is None:
            return np.full(self.scores.shape[1], float(of_person.sum()))
        return np.asarray(of_person @ self.is_answered, np.float64)


@dataclass(frozen=True, eq=False)
class Evidence:
    responses: Responses
    counts: Integers
    """Indexed `[code, item]`."""
    people: int
    is_reversed: Flags
    """The items that the user reverses. They are turned only in the standardized scores."""
    lowest_codes: Codes | None = None
    """By item. Lower codes are read as blanks, and must not be in `counts`."""

    @cached_property
    def answers(self) -> Integers:
        return np.asarray(self.counts.sum(axis=0))

    @cached_property
    def categories(self) -> Integers:
        return np.asarray((self.counts > 0).sum(axis=0))

    @cached_property
    def is_complete(self) -> bool:
        return bool(self.answers.min() == self.people)

    @cached_property
    def _mean_and_scale(self) -> tuple[Any, Any]:
        """An item that does not vary has the scale 0."""
        codes, shares = np.arange(len(self.counts)), self.counts / np.maximum(self.answers, 1)
        mean = codes @ shares
        variance = np.where(self.categories > 1, codes**2 @ shares - mean**2, np.inf)
        scale = np.where(self.is_reversed, -1, 1) / np.sqrt(variance)
        return mean.astype(np.float32), scale.astype(np.float32)

    @cached_property
    def first_sample(self) -> Standardized:
        return self._standardized(self._first_size)

    @cached_property
    def _first_size(self) -> int:
        size = _FIRST_ANSWERS * self.people * len(self.answers) // max(int(self.answers.sum()), 1)
        return min(size, self._last_size)

    @cached_property
    def _last_size(self) -> int:
        if isinstance(self.responses, DenseResponses):
            return min(self.people, _MOST_CELLS // len(self.answers))
        return self.people

    def growing_samples(self) -> Iterator[Standardized]:
        """Ever more people. Any sample may clear the data, but only the last may convict.

        Most data are cleared by the first few hundred people, which keeps the checks cheap.
        """
        size = self._first_size
        yield self.first_sample
        while size < self._last_size:
            size = min(8 * size, self._last_size)
            yield self._standardized(size)

    def _standardized(self, size: int) -> Standardized:
        people = spread(size, self.people) if size < self.people else slice(None)
        mean, scale = self._mean_and_scale
        lowest = np.zeros(len(mean), np.int8) if self.lowest_codes is None else self.lowest_codes
        if isinstance(self.responses, DenseResponses):
            codes = self.responses.codes[people]
            scores = codes.astype(np.float32)
            scores -= mean
            scores *= scale
            if self.is_complete:
                return Standardized(people, scores, None)
            is_answered = (codes >= lowest).astype(np.float32)
            scores *= is_answered
            return Standardized(people, scores, is_answered)
        listed = self.responses
        kept = listed.codes >= lowest[listed.item]
        item = listed.item[kept]
        values = (listed.codes[kept] - mean[item]) * scale[item]
        bounds = np.concatenate([[0], np.cumsum(self.answers)])
        matrix = scipy.sparse.csc_array(
            (values, listed.person[kept], bounds), (self.people, listed.items)
        )
        matrix = matrix[people] if size < self.people else matrix
        ones = scipy.sparse.csc_array(
            (np.ones_like(matrix.data), matrix.indices, matrix.indptr), matrix.shape
        )
        return Standardized(people, matrix, ones)

    def rows(self, people: Integers | slice, items: Integers | slice = slice(None)) -> Codes:
        """These people's codes on these items, as a matrix."""
        if isinstance(self.responses, DenseResponses):
            return self.responses.codes[people][:, items]
        return np.asarray(self._listed_codes[people][:, items].toarray() + BLANK)

    @cached_property
    def _listed_codes(self) -> Any:
        """Shifted, so that what the list leaves out reads as a blank."""
        listed: Any = self.responses
        places = (listed.person, listed.item)
        return scipy.sparse.csr_array((listed.codes - BLANK, places), (self.people, listed.items))


def spread(size: int, among: int) -> Integers:
    """Rising positions over the whole range, in uneven steps that follow no cycle of booklets."""
    if size >= among:
        return np.arange(among)
    edges = np.arange(size + 1) * among // size
    starts = edges[:-1]
    return starts + ((edges[1:] - starts) * (np.arange(size) * _GOLDEN_RATIO % 1)).astype(np.intp)
