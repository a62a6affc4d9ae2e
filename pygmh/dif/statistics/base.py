"""What a statistic of an item is: its columns, and how they follow from the items' tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pygmh._base import text
from pygmh._base.arrays import Flags, Floats, Integers
from pygmh.dif.settings import Settings
from pygmh.dif.tabulate.item_tables import ItemTables, ItemTotals
from pygmh.survey.design import SamplingDesign
from pygmh.survey.replication import PeopleInCells
from pygmh.tables.kernels.batched import Tests

Columns: TypeAlias = dict[str, NDArray[Any]]
"""Named arrays with one entry for each item."""

DELTA_PER_LOGIT = 2.35
"""The ETS delta scale."""


@dataclass(frozen=True)
class Tolerance:
    """How far a recomputed number may lie from the reported one."""

    relative: float
    most: float
    """The cap on the relative allowance."""
    least: float
    """What is always allowed, since rounding turns an exact zero into a speck."""

    def allows(self, reported: float, expected: float) -> bool:
        allowed = min(self.relative * abs(expected), self.most) + self.least
        return abs(reported - expected) <= allowed


EXACT = Tolerance(0, 0, 0)
# However large the number, an error in its fourth decimal must show.
NUMBER = Tolerance(relative=1e-9, most=1e-5, least=1e-11)
# Far in the tail, a p-value's relative error is hundreds of times its statistic's.
PVALUE = Tolerance(relative=1e-7, most=1, least=1e-300)

Kind = Literal["label", "words", "flag", "count", "df", "number", "pvalue"]
"""A label, such as a class, is checked letter by letter. Words are prose for people."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    meaning: str
    decimals: int = 2
    """For showing a number. Files keep full precision."""
    is_over_sd: bool = False
    """Whether it is in the item's standard deviations, and so is withheld with a mean."""

    @property
    def tolerance(self) -> Tolerance:
        return {"number": NUMBER, "pvalue": PVALUE}.get(self.kind, EXACT)

    def show(self, value: Any) -> str:
        """The value as a report prints it."""
        if self.kind == "number":
            return text.number(value, self.decimals)
        if self.kind == "pvalue":
            return text.pvalue(value)
        if self.kind == "flag":
            return "yes" if value else "no"
        return f"{value:,}" if self.kind == "count" else str(value)


class Alike(NamedTuple):
    """The tables of some items that have the same scores, with a column for each score."""

    items: Flags | Integers
    """Indexes the columns of the results."""
    scores: Floats
    """In points above the test's lowest score."""
    tables: ItemTables
    weights: PeopleInCells | None = None
    """Under a sampling design, each person's cell, from which the replicates are summed."""


class Weights(Protocol):
    """What a sampling design adds to the final tables."""

    @property
    def design(self) -> SamplingDesign: ...
    @property
    def standard_deviation(self) -> Floats: ...
    def alike(self) -> Iterator[Alike]: ...
    def generalized_tests(self) -> Tests: ...


@dataclass(frozen=True, eq=False)
class FinalTables:
    """Every item's table in the last pass of one comparison, and the results so far."""

    tables: ItemTables
    totals: ItemTotals
    results: Columns
    """The test, the effect sizes and `dif_class`, and the columns of the statistics it `needs`."""
    settings: Settings
    step: float
    """The points between one code and the next."""

    def alike(self) -> Iterator[Alike]:
        """The items that have two scores or more, in sets that can be computed together."""
        for items, observed in self.totals.score_sets:
            scores = self.step * np.flatnonzero(observed).astype(np.float64)
            yield Alike(items, scores, self.tables.select(items, observed))

    def blank(self, columns: tuple[Column, ...]) -> Columns:
        """These columns with nothing in them, to be filled."""
        items = len(self.tables.sizes)
        return {column.name: np.full(items, *_BLANKS[column.kind]) for column in columns}


_BLANKS: dict[str, tuple[Any, type]] = {
    **dict.fromkeys(("number", "pvalue"), (np.nan, float)),
    **dict.fromkeys(("count", "df"), (0, int)),
    **dict.fromkeys(("label", "words"), ("", object)),
    "flag": (False, bool),
}


@dataclass(frozen=True)
class ItemStatistic:
    """A module of this package that has one, as `STATISTIC`, adds its columns to every result."""

    name: str
    """Run records keep it, and the twins in the verifier and in R go by it."""
    columns: tuple[Column, ...]
    compute: Callable[[FinalTables], Columns]
    weighted: Callable[[FinalTables, Weights], Columns] | None = None
    """Its form under a sampling design. Without one, its columns are then blank, with a note."""
    needs: tuple[str, ...] = ()
    """The statistics whose columns it reads."""
