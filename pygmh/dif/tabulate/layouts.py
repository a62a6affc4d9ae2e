"""Two layouts of responses that give the same counts: a matrix, and a list of cells."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from pygmh._base.arrays import Flags, Integers, compact
from pygmh.dif.tabulate.item_tables import (
    BLANK,
    NOT_REACHED,
    Codes,
    ItemTables,
    Matching,
    enforce_cells,
)

# Small enough to stay in the processor's cache, and for 16-bit counts.
_RESPONSES_AT_ONCE = 1_000_000
_PEOPLE_AT_ONCE = 65_535


def runs_of_people(people: int, items: int) -> Iterator[slice]:
    step = min(max(_RESPONSES_AT_ONCE // items, 1), _PEOPLE_AT_ONCE)
    return (slice(start, start + step) for start in range(0, people, step))


@dataclass(frozen=True, eq=False)
class DenseResponses:
    codes: Codes
    highest: int
    floors: Codes | None = None
    """What an item that was not reached counts in a sum, if that is not 0 for every item."""

    @cached_property
    def _has_gaps(self) -> bool:
        return bool(self.codes.min(initial=0) < 0)

    @cached_property
    def _highest_by_item(self) -> Integers:
        if self.highest <= 1:
            return np.full(self.codes.shape[1], self.highest)
        return np.asarray(self.codes.max(axis=0, initial=0))

    def of(self, people: Flags) -> "DenseResponses":
        return self if people.all() else replace(self, codes=self.codes[people])

    def answered_nothing(self) -> Flags:
        if not self._has_gaps:
            return np.zeros(len(self.codes), bool)
        nothing = self.codes[:, 0] < 0
        nothing[nothing] = self.codes[nothing].max(axis=1, initial=BLANK) < 0
        return nothing

    def blank_patterns(self, items: Flags) -> tuple[Integers, Flags]:
        """A number for each person's set of blanks among these items, and who has any."""
        pattern: Integers = np.zeros(len(self.codes), np.intp)
        if not self._has_gaps:
            return pattern, np.zeros(len(pattern), bool)
        words = np.empty((len(pattern), -(-len(items) // 64)), np.uint64)
        for run in runs_of_people(*self.codes.shape):
            # Padding each person to whole words lets all the bits be packed in one flat sweep.
            is_blank = np.zeros((len(words[run]), 64 * words.shape[1]), bool)
            np.equal(self.codes[run], BLANK, out=is_blank[:, : len(items)])
            words[run] = np.packbits(is_blank).view(np.uint64).reshape(len(is_blank), -1)
        words &= np.packbits(np.pad(items, (0, -len(items) % 64))).view(np.uint64)
        for word in words.T:
            numbers, distinct = pd.factorize(word, sort=True)
            pattern = compact(pattern * len(distinct) + numbers)[1]
        return pattern, np.asarray(words.any(axis=1))

    def answered_by(self, people: Integers) -> Flags:
        """Which items these people did not leave blank, indexed `[person, item]`."""
        return np.asarray(self.codes[people] != BLANK)

    def people_by_item(self) -> Integers:
        """How many people did not leave each item blank."""
        runs = runs_of_people(*self.codes.shape)
        return np.asarray(sum((self.codes[run] != BLANK).sum(axis=0) for run in runs))

    def answered_sums(self, people: Integers, weights: NDArray[Any]) -> NDArray[Any]:
        """For each of these people, the sum of the rows `weights[item]` that they answered."""
        sums = np.empty((len(people), weights.shape[1]), weights.dtype)
        for run in runs_of_people(len(people), 8 * len(weights)):
            sums[run] = self.answered_by(people[run]).astype(weights.dtype) @ weights
        return sums

    def of_item(self, item: int) -> tuple[Integers, Codes]:
        """The people with a score on this item, and their scores."""
        people = np.flatnonzero(self.codes[:, item] >= 0)
        return people, self.codes[people, item]

    def weighted_sum(self, weights: Integers) -> Integers:
        """Each person's sum of scores, with a weight for each item."""
        codes, floors, items = self.codes, self.floors, np.flatnonzero(weights)
        # The narrowest integers add fastest. Unlike a matrix product, einsum starts no threads,
        # which on a busy machine take ten times as long as the sum.
        kind = np.min_scalar_type(-1 - self.highest * int(np.abs(weights).sum()))
        columns = items if len(items) * 8 < len(weights) else slice(None)
        factors, sums = weights[columns].astype(kind), np.empty(len(codes), np.int32)
        for run in runs_of_people(*codes.shape):
            given = codes[run][:, columns]
            scores = given * (given > 0) if self._has_gaps else given
            if floors is not None:
                scores = np.where(given == NOT_REACHED, floors[columns], scores)
            scores = scores.astype(kind, copy=False)
            is_plain = (factors == 1).all()
            sums[run] = (
                np.einsum("ij->i", scores) if is_plain else np.einsum("ij,j", scores, factors)
            )
        return sums

    def histogram(self, cell_of_person: Integers, cells: int) -> Integers:
        """How many people of each cell have each score, indexed `[score, cell, item]`."""
        shape = (self.highest + 1, cells, self.codes.shape[1])
        enforce_cells(*shape)
        counts = np.zeros(shape, np.int32)
        for run in runs_of_people(*self.codes.shape):
            codes, cell = self.codes[run], cell_of_person[run]
            rows: Integers | slice = slice(None)
            size = cells
            if cells > len(cell):
                rows, cell = compact(cell)
                size = len(rows)
            # Multiplying by this cells x people matrix of ones adds up each cell's people.
            ones, steps = np.ones(len(cell), np.uint16), np.arange(len(cell) + 1, dtype=np.int32)
            add_up = scipy.sparse.csc_array(
                (ones, cell.astype(np.int32), steps), shape=(size, len(cell))
            )
            if self._has_gaps:
                counts[0, rows] += add_up @ (codes < 0).astype(np.uint16)
            for score in range(1, self.highest + 1):
                items = self._highest_by_item >= score
                if self.highest == 1 and not self._has_gaps:  # The codes are the marks to add up.
                    counts[score, rows] += add_up @ codes.astype(np.uint16)
                elif items.sum() * 8 > len(items):
                    counts[score, rows] += add_up @ (codes == score).astype(np.uint16)
                else:
                    found = add_up @ (codes.compress(items, axis=1) == score).astype(np.uint16)
                    counts[score][np.ix_(np.arange(cells)[rows], items)] += found
        # So far the first layer holds the gaps. Whoever is in no layer scored 0.
        people = np.bincount(cell_of_person, minlength=cells).astype(np.int32)
        counts[0] = people[:, np.newaxis] - counts.sum(axis=0, dtype=np.int32)
        return counts

    def sharing_people_with(self, items: Flags) -> Flags:
        return np.ones_like(items)

    def tables(
        self, matching: Matching, adds_itself: Flags, wanted: Flags, least_groups: int
    ) -> ItemTables:
        """Every item's strata that hold at least `least_groups` groups.

        One histogram by anchor score serves all items. An item that adds itself to the matching
        score is a shear of it: those with score v in stratum s have the anchor score s - v.
        """
        groups, items = matching.groups, self.codes.shape[1]
        reach = int((self._highest_by_item * adds_itself.T).max(initial=0))
        span = int(matching.score.max(initial=0)) + reach + 1
        place = matching.block * span + matching.score if matching.block.any() else matching.score
        keys = place * groups + matching.group
        strata, rows, row_of_person, spare_row = _shear_plan(keys, groups, reach, least_groups)
        enforce_cells(groups, self.highest + 1, len(strata), items)
        histogram = self.histogram(row_of_person, spare_row + 1)
        histogram[:, spare_row] = 0

        block, score = np.divmod(strata, span)
        counts = np.empty((groups, self.highest + 1, len(strata), items), np.int32)
        for value, layer in enumerate(histogram):
            counts[:, value] = layer[rows[:, 0]]
            if value and reach:
                sheared = layer[rows[:, min(value, reach)]]
                np.copyto(
                    counts[:, value], sheared, where=self._in_each_stratum(adds_itself, block)
                )

        item, stratum = np.nonzero(least_groups <= counts.any(axis=1).sum(axis=0, dtype=np.int8).T)
        sizes = self._table_sizes(item, block[stratum], wanted)
        kept = counts.reshape(groups, self.highest + 1, -1).take(stratum * items + item, axis=2)
        return ItemTables(kept, sizes, block[stratum], score[stratum])

    # A simulation replaces these two, to give each block its own anchors and tables.
    def _in_each_stratum(self, items: Flags, block: Integers) -> Flags:
        return items

    def _table_sizes(self, item: Integers, block: Integers, wanted: Flags) -> Integers:
        return np.bincount(item, minlength=len(wanted))


def _shear_plan(
    keys: Integers, groups: int, reach: int, least_groups: int
) -> tuple[Integers, Integers, Integers, int]:
    """The strata worth counting, and the histogram rows `[group, shift, stratum]` that feed them.

    Also each person's row. People who can meet nobody, and empty cells, get one spare row.

    A person's key is anchor score * groups + group. Take two people of the reference group with
    the anchor scores 1 and 5, and one of the focal group with 2. If a studied item can add 1, the
    first and the last meet in stratum 2: the first by shifting 1, and the last by shifting 0.
    Nobody can meet the second, who gets the spare row, number 2.

    >>> strata, rows, row_of_person, spare_row = _shear_plan(np.array([2, 10, 5]), 2, 1, 2)
    >>> strata.tolist(), rows[:, :, 0].tolist(), row_of_person.tolist(), spare_row
    ([2], [[2, 0], [1, 2]], [0, 2, 1], 2)
    """
    cells, cell_of_person = compact(keys)
    shifts = np.arange(reach + 1)[:, np.newaxis]
    strata = compact((cells // groups + shifts).ravel())[0]
    sought = (strata - shifts) * groups + np.arange(groups).reshape(-1, 1, 1)
    source = np.searchsorted(cells, sought)
    # Past the last cell stands one that nothing seeks.
    found = np.append(cells, np.iinfo(np.intp).min)[source]
    source[found != sought] = len(cells)
    can_meet = (source < len(cells)).any(axis=1).sum(axis=0) >= least_groups
    source = source[:, :, can_meet]

    is_used = np.bincount(source.ravel(), minlength=len(cells) + 1) > 0
    is_used[-1] = False
    spare_row = int(is_used.sum())
    row_of_cell = np.where(is_used, np.cumsum(is_used) - 1, spare_row)
    return strata[can_meet], row_of_cell[source], row_of_cell.take(cell_of_person), spare_row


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
