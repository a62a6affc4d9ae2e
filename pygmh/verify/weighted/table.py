"""The rows that the results of a table with a sampling design must have."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pygmh._base.arrays import Integers
from pygmh.audit.design import RecordedDesign
from pygmh.verify.second.table.conditional import NO_TEST
from pygmh.verify.second.table.rows import CELLS, LEVELS, MEASURES, Results, analyses
from pygmh.verify.second.table.stored import Row, Side, Stratum, Table
from pygmh.verify.verdict import agrees
from pygmh.verify.weighted.comparison import NOBODY, DesignOfData, StoredWeights, require_counts
from pygmh.verify.weighted.statistics import Holdings, Units, WeightedTable, t_quantile


@dataclass(frozen=True)
class WeightedResults(Results):
    """`table` counts the people, and `held` has their weights."""

    units: Units
    held: Holdings

    @property
    def quantile(self) -> float:
        return t_quantile(1 - self.settings["confidence_level"], self.units.df)

    def _only(self, stratum: int) -> "WeightedResults":
        held = self.held.select(self.held.stratum == stratum)
        alone = super()._only(stratum).table
        return replace(self, table=alone, held=held._replace(stratum=0 * held.stratum))

    def _pooled(self) -> "WeightedResults":
        held = self.held._replace(stratum=0 * self.held.stratum)
        return replace(self, table=super()._pooled().table, held=held)

    def _sums(self) -> Sequence[Any]:
        cells = self.held.cells(self.held.weight, self.held.stratum, len(self.table.strata), (2, 2))
        return list(cells.reshape(-1, 4))

    def _rate_interval(self, events: float, others: float) -> Row:
        return {}

    def _adjusted(self) -> Iterator[Row]:
        return iter(())

    def _is_too_large(self, scores_rows: bool, scores_columns: bool) -> bool:
        return max(self.shape) > LEVELS or math.prod(self.shape) > CELLS

    def _test(self, used: Sequence[Stratum], rows: Side | None, columns: Side | None) -> Row:
        most = math.prod(
            1 if x else n - 1 for x, n in zip((rows, columns), self.shape, strict=True)
        )
        # Which cells are occupied decides the rank, so the unweighted test has the same.
        if most > self.units.df and super()._test(used, rows, columns)["df"] > self.units.df:
            return NO_TEST
        scores = (
            None if side is None else np.array(side.scores, float) for side in (rows, columns)
        )
        test = WeightedTable(self.units, self.held, self.shape).test(*scores)
        return dict(zip(("statistic", "df", "pvalue"), test, strict=True))

    def _effect(self, measure: str, used: Sequence[Stratum]) -> tuple[float, float]:
        held = self.held
        if measure == "odds_ratio":  # The event is the first column, and so must be the higher.
            held = held._replace(column=1 - held.column)
        estimate, error = getattr(WeightedTable(self.units, held, (2, 2)), measure)()
        return estimate, error

    def _two_by_two(self) -> Iterator[Row]:
        return map(self._common, MEASURES)

    def _ordinal(self) -> Iterator[Row]:
        return iter(())

    def _arm(self, row: int) -> Row:
        own = self.held.row == row
        events, size = self.held.weight[own & (self.held.column == 0)], self.held.weight[own]
        return super()._arm(row) | {
            "estimate": math.fsum(events) / math.fsum(size) if own.any() else math.nan,
            "direction": f"the weighted proportion with {self.table.columns.words(0)}",
        }


def stored_results(
    folder: Path, design: RecordedDesign, tables: Sequence[Table], settings: Mapping[str, Any]
) -> list[Results]:
    weights = StoredWeights(folder)
    units = weights.units(1, design)
    held = [weights.of_pass(1, number, 1) for number in range(1, len(tables) + 1)]
    weights.refuse_unread()
    for table, cells in zip(tables, held, strict=True):
        require_counts(cells, {0: _counts(table)}, units, table.by or "the table")
    return _results(tables, [cells.get(0, NOBODY) for cells in held], units, settings)


def weight_problems(
    stored: Sequence[Results], tables: Sequence[Table], data: DesignOfData, places: Integers
) -> Iterator[str]:
    """`places` has a row for each person in a cell: person, table, stratum, row and column."""
    person, table, *cell = places.reshape(-1, 5).T
    held = [data.holdings(*(x[table == t] for x in (person, *cell))) for t in range(len(tables))]
    rebuilt = _results(tables, held, data.units, stored[0].settings)
    for then, now in zip(stored, rebuilt, strict=True):
        rows = ([*each.rows(), *each.by_stratum()] for each in (then, now))
        for old, new in zip(*rows, strict=True):
            if not all(
                agrees(name, old[name], x) for name, x in new.items() if isinstance(x, float)
            ):
                where = f" for {then.table.by}" if then.table.by else ""
                yield f"the data's weights or units give another {old['measure']}{where}"
                return


def _results(
    tables: Sequence[Table], held: Sequence[Holdings], units: Units, settings: Mapping[str, Any]
) -> list[Results]:
    return [
        WeightedResults(part, settings, units, _within(cells, table, part))
        for table, cells in zip(tables, held, strict=True)
        for part in analyses(table)
    ]


def _counts(table: Table) -> Integers:
    counts = np.zeros((len(table.strata), len(table.rows.labels), len(table.columns.labels)), int)
    for h, stratum in enumerate(table.strata):
        for (i, j), people in stratum.items():
            counts[h, i, j] = people
    return counts


def _within(held: Holdings, whole: Table, part: Table) -> Holdings:
    """The cells of a table that has some of the whole's strata, rows and columns."""

    def moved(positions: Integers, old: Sequence[str], new: Sequence[str]) -> Integers:
        place = {label: position for position, label in enumerate(new)}
        return np.array([place.get(label, -1) for label in old])[positions]

    held = held._replace(
        stratum=moved(held.stratum, whole.names, part.names),
        row=moved(held.row, whole.rows.labels, part.rows.labels),
        column=moved(held.column, whole.columns.labels, part.columns.labels),
    )
    return held.select((held.stratum >= 0) & (held.row >= 0) & (held.column >= 0))
