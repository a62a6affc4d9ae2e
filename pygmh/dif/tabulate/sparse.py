"""Responses held as a list, for booklets and item pools. Cost follows the responses given."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from pygmh._base.arrays import Flags, Integers, compact
from pygmh.dif.input.coding import BLANK, Codes
from pygmh.dif.tabulate.item_tables import ItemTables, Matching, enforce_cells


@dataclass(frozen=True, eq=False)
class SparseResponses:
    """One entry for each response that is not blank, item by item. See `DenseResponses`."""

    person: Integers
    item: Integers
    codes: Codes
    people: int
    items: int
    highest: int
    floors: Codes | None = None

    @classmethod
    def from_items(
        cls, by_item: Iterable[tuple[Integers, Codes]], people: int
    ) -> "SparseResponses":
        given = [(person[codes != BLANK], codes[codes != BLANK]) for person, codes in by_item]
        person, codes = (np.concatenate(parts) for parts in zip(*given, strict=True))
        item = np.repeat(np.arange(len(given)), [len(part) for part, _ in given])
        return cls(person, item, codes, people, len(given), int(codes.max(initial=0)))

    @cached_property
    def _bounds(self) -> Integers:
        return np.searchsorted(self.item, np.arange(self.items + 1))

    @cached_property
    def _answered(self) -> "scipy.sparse.csr_array":
        """Indexed `[person, item]`."""
        by_item = (np.ones(len(self.person), bool), self.person, self._bounds)
        return scipy.sparse.csc_array(by_item, shape=(self.people, self.items)).tocsr()

    def _responses_to(self, items: Flags) -> Integers:
        return _ranges(self._bounds, np.flatnonzero(items))

    def of(self, people: Flags) -> "SparseResponses":
        if people.all():
            return self
        kept, renumbered = people[self.person], np.cumsum(people) - 1
        return SparseResponses(
            renumbered[self.person[kept]],
            self.item[kept],
            self.codes[kept],
            int(people.sum()),
            self.items,
            self.highest,
            self.floors,
        )

    def answered_nothing(self) -> Flags:
        return np.asarray(np.bincount(self.person[self.codes >= 0], minlength=self.people) == 0)

    def blank_patterns(self, items: Flags) -> tuple[Integers, Flags]:
        pattern, answered = np.zeros((2, self.people), np.intp)
        unused = 1
        # Each item splits every pattern so far into those who answered it and those who did not.
        for item in np.flatnonzero(items):
            people = self.person[self._bounds[item] : self._bounds[item + 1]]
            numbers, distinct = pd.factorize(pattern[people], sort=True)
            pattern[people] = unused + numbers
            answered[people] += 1
            unused += len(distinct)
        return compact(pattern)[1], answered < items.sum()

    def answered_by(self, people: Integers) -> Flags:
        return np.asarray(self._answered[people].toarray())

    def people_by_item(self) -> Integers:
        return np.diff(self._bounds)

    def answered_sums(self, people: Integers, weights: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self._answered[people] @ weights)

    def of_item(self, item: int) -> tuple[Integers, Codes]:
        given = slice(self._bounds[item], self._bounds[item + 1])
        scored = self.codes[given] >= 0
        return self.person[given][scored], self.codes[given][scored]

    def weighted_sum(self, weights: Integers) -> Integers:
        given = self._responses_to(weights != 0)
        floors = 0 if self.floors is None else self.floors[self.item[given]]
        terms = (
            np.where(self.codes[given] < 0, floors, self.codes[given]) * weights[self.item[given]]
        )
        return np.bincount(self.person[given], terms, minlength=self.people).astype(np.intp)

    def histogram(self, cell_of_person: Integers, cells: int) -> Integers:
        scored = self.codes >= 0
        where = (self.codes[scored], cell_of_person[self.person[scored]], self.item[scored])
        return _count(where, (self.highest + 1, cells, self.items))

    def sharing_people_with(self, items: Flags) -> Flags:
        """The items whose tables change when these enter or leave the matching score."""
        people = np.unique(self.person[self._responses_to(items)])
        shared = np.bincount(self._answered[people].indices, minlength=self.items) > 0
        return np.asarray(shared | items)

    def tables(
        self, matching: Matching, adds_itself: Flags, wanted: Flags, least_groups: int
    ) -> ItemTables:
        """The wanted items' strata that hold at least `least_groups` groups."""
        given = self._responses_to(wanted)
        given = given[self.codes[given] >= 0]
        person, item, codes = self.person[given], self.item[given], self.codes[given]
        score = matching.score[person] + codes * adds_itself[item]
        # Only the pairs of item and block that occur get a number, which keeps the keys small.
        blocks, span = int(matching.block.max(initial=0)) + 1, int(score.max(initial=0)) + 1
        pair, pairs = pd.factorize(item * blocks + matching.block[person], sort=True)
        strata, stratum = compact(pair * span + score)
        shape = (matching.groups, self.highest + 1, len(strata))
        counts = _count((matching.group[person], codes, stratum), shape)

        kept = counts.any(axis=1).sum(axis=0) >= least_groups
        item_of_stratum, block = np.divmod(pairs[strata[kept] // span], blocks)
        sizes = np.bincount(item_of_stratum, minlength=self.items)[wanted]
        return ItemTables(counts.compress(kept, axis=2), sizes, block, strata[kept] % span)


def _ranges(bounds: Integers, which: Integers) -> Integers:
    """The positions from `bounds[k]` up to `bounds[k + 1]`, for each k in turn."""
    starts, lengths = bounds[which], bounds[which + 1] - bounds[which]
    offsets = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return np.asarray(np.arange(lengths.sum()) + offsets)


def _count(where: tuple[Integers, Integers, Integers], shape: tuple[int, int, int]) -> Integers:
    enforce_cells(*shape)
    cells = (where[0].astype(np.intp) * shape[1] + where[1]) * shape[2] + where[2]
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
