"""A stratified table with its labels and its sampling design, and the limits on its size."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base import limits, text
from pygmh._base.arrays import Flags, Floats, Integers
from pygmh._base.errors import InputError, setting
from pygmh._base.text import listing
from pygmh.survey.design import SamplingDesign
from pygmh.survey.replication import PeopleInCells
from pygmh.tables.kernels.batched import COLUMN, ROW, STRATUM, Cells

_OTHER_AXES = ((COLUMN, STRATUM), (ROW, STRATUM), (ROW, COLUMN))
_CHEAP_ENTRIES = 1_000_000
_REMEDY = (
    "A continuous variable needs a test that scores it, such as van Elteren's (row_means with "
    "modridit scores), without `resamples` or `explain`. Otherwise merge levels."
)


class TooManyLevelsError(InputError):
    """A calculation was asked for that needs a matrix with a row for each of very many levels."""


def covariance_entries(shape: Sequence[int]) -> int:
    rows, columns, strata = shape
    return (rows * columns) ** 2 * strata


def is_costly(shape: Sequence[int]) -> bool:
    """Whether the literal form is best avoided, where a test has another."""
    return max(shape[:2]) > limits.LEVELS or covariance_entries(shape) > _CHEAP_ENTRIES


def enforce_literal_size(shape: Sequence[int]) -> None:
    rows, columns, strata = shape
    enforce_levels(max(rows, columns))
    _enforce(rows * columns, limits.CELLS_IN_A_STRATUM, "Too many cells in a stratum", _REMEDY)
    _enforce(
        covariance_entries(shape),
        limits.COVARIANCE_ENTRIES,
        f"The covariances of a {rows} x {columns} x {strata:,} table have too many entries",
        "Use a test that scores the levels, or merge levels or strata.",
    )


def enforce_levels(levels: int) -> None:
    _enforce(levels, limits.LEVELS, "Too many rows or columns to tell apart", _REMEDY)


def enforce_cells(shape: Sequence[int]) -> None:
    remedy = "Keep the data as rows for stratified_table, and use table or rank scores."
    _enforce(math.prod(shape), limits.TABLE_CELLS, "Too many cells, empty ones included", remedy)


def _enforce(amount: int, limit: int, what: str, remedy: str) -> None:
    try:
        limits.enforce(amount, limit, what, remedy)
    except InputError as error:
        raise TooManyLevelsError(*error.args) from None


@dataclass(frozen=True)
class Axis:
    """The variable on a table's rows, columns or strata."""

    name: str
    levels: tuple[Hashable, ...]
    scores: tuple[float, ...] | None = None
    """The levels' default scores, or None where the levels have no order."""
    is_laid_out: bool = False
    """Whether the levels stand where the user put them, as in a crosstab."""

    @staticmethod
    @lru_cache(maxsize=16)
    def numbered(name: str, size: int) -> "Axis":
        positions = tuple(range(1, size + 1))
        return Axis(name, positions, positions)

    def describe(self, position: int) -> str:
        bare = self.name in ("row", "column", "stratum")
        return text.printable(f"{self.name}{' ' if bare else ' = '}{self.levels[position]}")


@dataclass(frozen=True, eq=False)
class Sampling:
    """A design, and the cell of each of its people who is in the table, in their order."""

    design: SamplingDesign
    placed: PeopleInCells

    @classmethod
    def of(
        cls, design: SamplingDesign, kept: Flags, cells: Integers, shape: tuple[int, int, int]
    ) -> "Sampling":
        """`cells` are the kept people's positions in the flattened `[row, column, stratum]`."""
        cell, stratum = np.divmod(cells, shape[2])
        return cls(
            design,
            PeopleInCells(np.flatnonzero(kept), cell, stratum, shape[:2], np.array(shape[2:])),
        )

    @cached_property
    def weights(self) -> Floats:
        """Each cell's sum of weights."""
        return self.placed.cells(self.design.weights)

    @cached_property
    def people(self) -> Floats:
        return self.placed.cells(np.ones(len(self.design.weights)))

    def describe(self) -> list[str]:
        tests = "P-values refer Q to an F distribution, and intervals use t, on the design's df."
        return [repr(self.design), tests, *self.design.cautions]


def refuse_with_design(what: str) -> InputError:
    return InputError(
        f"{what} does not apply to a table with a sampling design: it assumes that people "
        "were sampled independently and with equal weights. gmh_test and the common odds ratio, "
        "risk ratio and risk difference use the design."
    )


@dataclass(frozen=True, eq=False)
class LabelledTable:
    """Counts indexed `[row, column, stratum]`, with their labels, as `stratified_table` makes them.

    `np.asarray` gives the counts.

    Examples:
        >>> import pandas as pd, pygmh
        >>> data = pd.DataFrame({"arm": list("aabb"), "pain": [1, 2, 2, None]})
        >>> table = pygmh.stratified_table(data, "arm", "pain")
        >>> table.counts[:, :, 0].tolist(), table.rows.levels, table.left_out
        ([[1.0, 1.0], [0.0, 1.0]], ('a', 'b'), {'no pain': 1.0})
    """

    content: Floats | Cells
    """The counts, or only the occupied cells. Read them through `counts` or `cells`."""
    rows: Axis
    columns: Axis
    strata: Axis
    left_out: Mapping[str, float] = field(default_factory=dict)
    """The number of people who are in no cell, by reason."""
    sampling: Sampling | None = None
    """The sampling design, if there is one. The counts are then sums of sampling weights."""
    needs_event: bool = False
    """Whether column 1 is a level such as 0 or "no", which only sorting put first."""
    needs_treatment: bool = False
    """The same of row 1."""
    control: int | None = None
    """Among more than two rows, the position of the one that each other is compared with."""
    remarks: tuple[str, ...] = ()
    """Sentences on how the rows of data were chosen and read."""
    set_aside: Mapping[str, int] = field(default_factory=dict)
    """The number of a file's rows that were not read as data, by reason."""

    @cached_property
    def counts(self) -> Floats:
        """Every cell, empty or not."""
        if not isinstance(self.content, Cells):
            return self.content
        enforce_cells(self.shape)
        return self.content.dense()

    @cached_property
    def cells(self) -> Cells:
        """The occupied cells, whose size follows the people even if a variable is continuous."""
        return self.content if isinstance(self.content, Cells) else Cells.of(self.content)

    @property
    def people(self) -> Floats:
        """How many people each cell has, whatever they weigh."""
        return self.counts if self.sampling is None else self.sampling.people

    @property
    def needs_direction(self) -> bool:
        return self.needs_event or self.needs_treatment

    @property
    def shape(self) -> tuple[int, ...]:
        return self.content.shape

    def people_by(self, axis: int) -> Floats:
        """The number of people in each row (0), column (1) or stratum (2)."""
        if isinstance(self.content, Cells):
            return self.content.totals(axis)
        return np.asarray(self.people.sum(axis=_OTHER_AXES[axis]))

    @cached_property
    def usable_strata(self) -> Flags:
        """A stratum needs two people: its covariance divides by N - 1."""
        return self.people_by(STRATUM) >= 2

    @cached_property
    def compared_strata(self) -> Flags:
        """The usable strata that have people in two rows."""
        return self.usable_strata & self._varies(ROW)

    @cached_property
    def informative_strata(self) -> Flags:
        """Those that also have people in two columns. Only they add to a test."""
        return self.compared_strata & self._varies(COLUMN)

    def _varies(self, side: int) -> Flags:
        if isinstance(self.content, Cells):
            return self.content.levels_in_each_stratum(side) >= 2
        totals = self.content.sum(axis=1 - side)
        if len(totals) == 2:  # The usual case, for benchmarks/tables.py.
            return np.asarray(np.logical_and(totals[0], totals[1]))
        return np.asarray(np.count_nonzero(totals, axis=0) >= 2)

    @cached_property
    def n(self) -> float:
        """The number of people in the table."""
        return float(self.people_by(ROW).sum())

    def people_in(self, strata: Flags) -> float:
        return float(self.people_by(STRATUM)[strata].sum())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.counts, dtype=dtype)

    def to_frame(self) -> pd.DataFrame:
        """The counts with one row for each stratum and row level."""
        index = pd.MultiIndex.from_product(
            [pd.Index(axis.levels, tupleize_cols=False) for axis in (self.strata, self.rows)],
            names=[self.strata.name, self.rows.name],
        )
        columns = pd.Index(self.columns.levels, name=self.columns.name)
        return pd.DataFrame(
            np.moveaxis(self.counts, 2, 0).reshape(len(index), len(columns)), index, columns
        )

    def describe(self) -> list[str]:
        """Sentences that account for everyone: who carries information, and who does not."""
        rows, columns, strata = self.shape
        size = text.people(self.n)
        if self.informative_strata.all():
            size += f" in {text.counted(strata, 'stratum', 'strata')}"
        elif self.informative_strata.any():
            size += (
                f", of whom the tests rest on {self._people_and_strata(self.informative_strata)}"
            )
        else:
            size += ", none of whom add to a test"
        sentences = [
            f"{self.rows.name} ({text.counted(rows, 'level')}) by "
            f"{self.columns.name} ({text.counted(columns, 'level')}): {size}.",
            *(
                f"Set aside: {text.counted(n, 'row')} of the file, as {reason}."
                for reason, n in self.set_aside.items()
            ),
            *self.remarks,
            *(f"Left out: {text.people(n)} with {reason}." for reason, n in self.left_out.items()),
        ]
        if dropped := int((~self.usable_strata).sum()):
            sentences.append(
                f"Dropped: {text.counted(dropped, 'stratum', 'strata')} with fewer than two people."
            )
        for idle, axis in (
            (self.usable_strata & ~self.compared_strata, self.rows),
            (self.compared_strata & ~self.informative_strata, self.columns),
        ):
            if idle.any():
                sentences.append(
                    f"Not in the tests: {self._people_and_strata(idle)} where {axis.name} does "
                    "not vary."
                )
        if self.sampling is not None:
            sentences += self.sampling.describe()
        return [text.printable(sentence) for sentence in sentences]

    def _people_and_strata(self, strata: Flags) -> str:
        number = text.counted(int(strata.sum()), "stratum", "strata")
        return f"{text.people(self.people_in(strata))} in {number}"

    def __repr__(self) -> str:
        if max(self.shape[:2]) > limits.LEVELS:
            return "\n".join(self.describe())
        counts = self.to_frame().rename(index=text.printable, columns=text.printable)
        counts = counts.rename_axis(
            index=[text.printable(name) for name in counts.index.names],
            columns=text.printable(counts.columns.name),
        )
        shown = counts.to_string(max_rows=40, max_cols=12, float_format="{:.15g}".format)
        return "\n".join([*self.describe(), shown])

    def _repr_html_(self) -> str:
        words = f"<p>{escape(' '.join(self.describe()))}</p>"
        if max(self.shape[:2]) > limits.LEVELS:
            return words
        return words + frame_as_html(self.to_frame(), digits=15)


def frame_as_html(frame: pd.DataFrame, digits: int = 6) -> str:
    """For a notebook. pandas escapes the labels, and the classes keep MathJax off their dollars."""
    return frame.to_html(
        max_rows=60,
        max_cols=30,
        float_format=f"{{:z.{digits}g}}".format,
        classes="tex2jax_ignore mathjax_ignore",
        border=0,
    )


_MOST_WORDS = 5


def stray_words_advice(name: str, levels: Sequence[Hashable]) -> str:
    """Advice for levels that are numbers but for a few words, such as "ND". Otherwise nothing."""
    texts = pd.Series(list(map(str, levels)), dtype=object)
    words = texts[pd.to_numeric(texts.str.replace(",", "."), errors="coerce").isna()].tolist()
    if not words or len(words) > _MOST_WORDS or 2 * len(words) >= len(levels):
        return ""
    condition = setting("where", f"{name}!={'|'.join(words)}")
    return (
        f"{name!r} holds numbers but for {listing(list(map(repr, words)))}. If that stands for no "
        f"value, leave those rows out with {condition}, or make them blank. If "
        "it stands for a value, as below a limit of detection, write a number for it."
    )
