"""Many stratified tables in one array, for bulk work."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pygmh._base.arrays import Flags, Floats, Integers


class Table(Protocol):
    @property
    def counts(self) -> Floats: ...
    @property
    def usable_strata(self) -> Flags: ...


@dataclass(frozen=True, eq=False)
class TableStack:
    """Tables laid end to end along the stratum axis, so that none is padded to the longest.

    Every stratum holds at least two people, whatever they weigh.
    """

    counts: Floats
    """Indexed `[row, column, stratum]`."""
    sizes: Integers
    """The number of strata in each table, which may be none."""

    @classmethod
    def of(cls, table: Table) -> "TableStack":
        return cls.whole(table.counts.compress(table.usable_strata, axis=2))

    @classmethod
    def whole(cls, counts: Floats) -> "TableStack":
        """One table that has all these strata."""
        return cls(counts, np.array([counts.shape[2]]))

    @cached_property
    def starts(self) -> Integers:
        return np.asarray(self.sizes.cumsum() - self.sizes)

    @cached_property
    def _has_empty_tables(self) -> bool:
        return int(np.count_nonzero(self.sizes)) < len(self.sizes)

    def total(self, terms: NDArray[Any]) -> Floats:
        """Sum terms `[..., stratum]` over each table's strata."""
        if not self._has_empty_tables:
            return np.asarray(np.add.reduceat(terms, self.starts, axis=-1, dtype=np.float64))
        filled = self.sizes > 0
        totals = np.zeros((*terms.shape[:-1], len(self.sizes)))
        totals[..., filled] = np.add.reduceat(terms, self.starts[filled], axis=-1, dtype=np.float64)
        return totals

    def spread(self, by_table: NDArray[Any]) -> NDArray[Any]:
        """Repeat each table's value for each of its strata."""
        return by_table.repeat(self.sizes)

    def select(self, tables: Flags, columns: Flags) -> "TableStack":
        """Some of the tables, without the columns that are empty in all of them."""
        counts = self.counts if columns.all() else self.counts[:, columns]
        if not tables.all():
            counts = counts.compress(self.spread(tables), axis=2)
        return TableStack(counts, self.sizes[tables])

    def parts(self, most_strata: int) -> Iterator["TableStack"]:
        """Runs of whole tables that hold about `most_strata` strata each."""
        firsts = np.flatnonzero(np.diff(self.starts // most_strata, prepend=-1))
        for first, sizes in zip(firsts, np.split(self.sizes, firsts[1:]), strict=True):
            start = self.starts[first]
            yield TableStack(self.counts[:, :, start : start + sizes.sum()], sizes)
