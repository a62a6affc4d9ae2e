"""Responses as one-byte codes, strata of people, and each item's tables."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pygmh._base import limits
from pygmh._base.arrays import Flags, Floats, Integers, compact, ratio
from pygmh.tables.kernels.stack import TableStack


@dataclass(frozen=True, eq=False)
class Matching:
    """One entry for each person. A stratum is the people with the same block and score."""

    group: Integers
    """0 for the reference group, and 1 up for the focal groups."""
    groups: int
    block: Integers
    """People of different blocks, such as booklets, are never matched."""
    score: Integers
    """The sum of the anchor items, or the level of an external score."""


@dataclass(frozen=True, eq=False)
class ItemTables:
    """The items' tables, end to end. Within an item, strata rise by block and then by score."""

    counts: Integers
    """People, never weights, indexed `[group, item score, stratum]`."""
    sizes: Integers
    """Each item's number of strata."""
    block: Integers
    score: Integers
    """Each stratum's matching score, in codes. An external score has its level's position from 0,
    and a thick level its lowest score. Scores can be compared only within a block."""

    def stack(self) -> TableStack:
        return TableStack(self.counts.astype(np.float64), self.sizes)

    def people_by_group(self) -> Integers:
        """Indexed `[group, table]`."""
        stack = self.stack()
        return np.asarray(stack.total(stack.counts).sum(axis=1).astype(np.intp))

    @property
    def table_of_stratum(self) -> Integers:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def block_of_stratum(self) -> Integers:
        """The blocks numbered through all the tables."""
        is_first = np.diff(self.table_of_stratum, prepend=-1) != 0
        is_first |= np.diff(self.block.astype(np.intp), prepend=-1) != 0
        return np.asarray(np.cumsum(is_first) - 1)

    def select(self, tables: Flags, columns: Flags) -> "ItemTables":
        """Some of the tables, with some of their columns."""
        if tables.all() and columns.all():
            return self
        strata = np.repeat(tables, self.sizes)
        counts = self.counts.compress(strata, axis=2)[:, columns]
        return ItemTables(counts, self.sizes[tables], self.block[strata], self.score[strata])

    def strata_of(self, table: int) -> slice:
        start = int(self.sizes[:table].sum())
        return slice(start, start + int(self.sizes[table]))

    def shrunk(self) -> "ItemTables":
        """The same tables in the narrowest integers, for keeping."""
        counts, block, score = (
            values.astype(np.min_scalar_type(values.max(initial=0)))
            for values in (self.counts, self.block, self.score)
        )
        return ItemTables(counts, self.sizes, block, score)


@dataclass(frozen=True, eq=False)
class ItemTotals:
    """The scores of everyone who answered, matched or not."""

    counts: Integers
    """Indexed `[group, item score, table]`."""

    @cached_property
    def observed(self) -> Flags:
        return np.asarray(self.counts.any(axis=0))

    @cached_property
    def categories(self) -> Integers:
        return np.asarray(self.observed.sum(axis=0))

    @cached_property
    def score_sets(self) -> list[tuple[Flags, Flags]]:
        """Each set of two or more observed scores: the tables that have it, and the scores."""
        kinds = []
        remaining = self.categories > 1
        while remaining.any():
            scores = self.observed[:, remaining.argmax()]
            tables = (self.observed == scores[:, np.newaxis]).all(axis=0)
            kinds.append((tables, scores))
            remaining &= ~tables
        return kinds

    @cached_property
    def points(self) -> Integers:
        """Each table's highest score less its lowest."""
        highest = len(self.observed) - 1 - self.observed[::-1].argmax(axis=0)
        return np.where(self.categories > 0, highest - self.observed.argmax(axis=0), 0)

    @property
    def means(self) -> Floats:
        """Indexed `[group, table]`."""
        return ratio(np.arange(self.counts.shape[1]) @ self.counts, self.counts.sum(axis=1))

    @cached_property
    def pooled_mean(self) -> Floats:
        counts = self.counts.sum(axis=0)
        return ratio(np.arange(len(counts)) @ counts, counts.sum(axis=0))

    @cached_property
    def standard_deviation(self) -> Floats:
        counts = self.counts.sum(axis=0)
        deviations = np.arange(len(counts))[:, np.newaxis] - self.pooled_mean
        return np.sqrt(ratio((counts * deviations**2).sum(axis=0), counts.sum(axis=0) - 1))


def enforce_cells(*shape: int) -> None:
    limits.enforce(
        math.prod(shape),
        limits.TABULATED_CELLS,
        "The items' tables have too many cells",
        "Compare fewer groups, merge item scores, or match on a coarser score (`match`).",
    )


_MOST_WHOLE_LEVELS = 150
_FEWEST_LEVELS = 10


def external_levels(scores: Floats, levels: int | None) -> tuple[Floats, Integers]:
    """The strata of an external score: what each is called, and each person's."""
    if levels is None:
        if (scores == np.round(scores)).all() and len(np.unique(scores)) <= _MOST_WHOLE_LEVELS:
            return np.unique(scores, return_inverse=True)
        # Within a wide level the abler group is still abler, and that would pass for DIF.
        levels = max(round(math.sqrt(len(scores))), _FEWEST_LEVELS)
    # A score above the k-th quantile is in a higher level, so equal scores stay together.
    edges = np.sort(scores)[np.arange(1, levels) * (len(scores) - 1) // levels]
    used, level = compact(np.searchsorted(edges, scores))
    return used.astype(np.float64) + 1, level


def thickened(tables: ItemTables, least: int) -> ItemTables:
    """Merge neighbouring scores, from the lowest up, until each level has `least` of each group.

    What remains at the top joins the level below it. A block too small for one level is left out.
    """
    table = tables.table_of_stratum
    start: Integers = np.flatnonzero(np.diff(tables.block_of_stratum, prepend=-1))
    stop = np.append(start[1:], len(table))[: len(start)]
    before = np.pad(np.cumsum(tables.counts, axis=2), [(0, 0), (0, 0), (1, 0)])
    people_before = before.sum(axis=1)

    def end_of_level(start: Integers) -> Integers:
        ends = [np.searchsorted(people, people[start] + least) for people in people_before]
        return np.asarray(np.max(ends, axis=0))

    levels = [np.empty((2, 0), np.intp)]
    end = end_of_level(start)
    # Each round closes one more level in every block of every item.
    while (fits := end <= stop).any():
        start, end, stop = start[fits], end[fits], stop[fits]
        next_end = end_of_level(end)
        levels.append(np.array([start, np.where(next_end <= stop, end, stop)]))
        start, end = end, next_end
    first, past = np.sort(np.hstack(levels), axis=1)
    sizes = np.bincount(table[first], minlength=len(tables.sizes))
    counts = before.take(past, axis=2) - before.take(first, axis=2)
    return ItemTables(counts, sizes, tables.block[first], tables.score[first])


Codes: TypeAlias = NDArray[np.int8]
"""Steps above the lowest score, with `BLANK` and `NOT_REACHED` below zero."""

BLANK = -1
NOT_REACHED = -2
OMITTED = -3
"""Stays apart from a score that someone earned until the scores are checked and reversed."""

_FEW_VALUES = 12


def looked_up(table: Codes, places: NDArray[Any]) -> Codes:
    """`table[places]`. NumPy widens one-byte places first, which costs more than a few passes."""
    if places.dtype != np.int8 or len(table) > _FEW_VALUES:
        return table.take(places)
    codes = np.full(len(places), table[-1])
    for place, change in enumerate(table[:-1] - table[-1]):
        codes += (places == place) * change
    return codes


def frequencies(places: NDArray[Any], values: int) -> NDArray[np.intp]:
    """How often each place from 0 occurs. As above, a few passes are quicker than widening."""
    if values > _FEW_VALUES:
        return np.bincount(places[places >= 0], minlength=values)
    return np.array([np.count_nonzero(places == place) for place in range(values)], np.intp)


def lowest_and_highest(occurs: Flags) -> tuple[Integers, Integers]:
    """Of the codes that occur on each item, given as `[item, code]`."""
    highest = occurs.shape[1] - 1 - occurs[:, ::-1].argmax(axis=1)
    return occurs.argmax(axis=1), highest * occurs.any(axis=1)
