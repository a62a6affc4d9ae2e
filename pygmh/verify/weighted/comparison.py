"""A comparison under a sampling design, from its stored weights or from the data."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base import limits, text
from pygmh._base.arrays import Flags, Floats, Integers, ratio
from pygmh._base.errors import InputError
from pygmh._base.labels import answer_form, spelling
from pygmh.audit.design import CELL, NO_UNIT, PLACE, UNITS, WEIGHTS, RecordedDesign
from pygmh.audit.stored_tables import ALL_GROUPS, TOTALS
from pygmh.verify.replay import StoredComparison, add_further
from pygmh.verify.second import decisions
from pygmh.verify.second.further import Item
from pygmh.verify.second.recount import Recount
from pygmh.verify.second.statistics import Row, screening_row
from pygmh.verify.verdict import agrees
from pygmh.verify.weighted.statistics import Holdings, Units, WeightedTable, t_quantile

NOBODY = Holdings(*np.empty((5, 0), int), np.empty(0))  # type: ignore[call-arg]


class StoredWeights:
    def __init__(self, folder: Path) -> None:
        self._units = _read(folder / UNITS, ["analysis", "design_stratum", "weights"])
        rows = _read(folder / WEIGHTS, [*PLACE, *CELL, "people", "weight"])
        is_valid = (rows[["stratum", "row", "column"]] >= 0).all(axis=1) & (rows["people"] > 0)
        if not (is_valid & np.isfinite(rows["weight"]) & (rows["weight"] > 0)).all():
            raise InputError(f"{WEIGHTS} has a cell without people or weight.")
        self._columns = [rows[name].to_numpy() for name in Holdings._fields]
        self._rows: dict[Any, dict[int, Integers]] = {}
        by_place: dict[Any, Any] = rows.groupby(PLACE).indices
        for (*step, item), found in by_place.items():
            self._rows.setdefault(tuple(step), {})[item - 1] = found

    def units(self, analysis: int, design: RecordedDesign) -> Units:
        own = self._units[self._units["analysis"] == analysis]
        factors = np.empty((0, 0))
        if design.replicates:
            if {len(weights) for weights in own["weights"]} != {1 + len(design.replicates)}:
                raise InputError(f"{UNITS} does not have the record's replicates.")
            factors = _factors(np.array(own["weights"].tolist()))
        units = Units(design, own["design_stratum"].to_numpy(int), factors)
        if units.df != design.df:
            raise InputError(f"{UNITS} gives {units.df} df, but the record has {design.df}.")
        return units

    def of_pass(self, analysis: int, comparison: int, step: int) -> dict[int, Holdings]:
        """By the item's position from 0. An item with no strata has no entry."""
        return {
            item: Holdings(
                *(x[rows].astype(int) for x in self._columns[:5]), self._columns[5][rows]
            )  # type: ignore[call-arg]
            for item, rows in self._rows.pop((analysis, comparison, step), {}).items()
        }

    def refuse_unread(self) -> None:
        if self._rows:
            raise InputError(f"{WEIGHTS} has rows for a pass that the record does not have.")


def require_counts(
    held: Mapping[int, Holdings], counts: Mapping[int, Integers], units: Units | None, what: str
) -> None:
    """Each table must have the people of its `counts[stratum, row, column]`, in known units."""
    fits = (_fits(held.get(item, NOBODY), table, units) for item, table in counts.items())
    if held.keys() - counts.keys() or not all(fits):
        raise InputError(f"{WEIGHTS} does not have the people that were counted for {what}.")


def _fits(held: Holdings, counts: Integers, units: Units | None) -> bool:
    places = (held.stratum, held.row, held.column)
    if any(x.max(initial=-1) >= size for x, size in zip(places, counts.shape, strict=True)):
        return False
    if units and not units.are_people:
        is_known = (held.unit >= 0) & (held.unit < len(units.design_stratum))
        if not is_known.all():
            return False
    strata, rows, columns = counts.shape
    people = held.cells(held.people.astype(float), held.stratum, strata, (rows, columns))
    return bool((people == counts).all())


class DesignOfData:
    """The design worked out again from the file's columns, with each person known by position."""

    def __init__(self, design: RecordedDesign, data: pd.DataFrame) -> None:
        self.weight = _numbers(data[design.weight]) if design.weight else np.ones(len(data))
        sampled = self.weight > 0
        self._unit = np.full(len(data), NO_UNIT)
        strata, factors = np.empty(0, int), np.empty((0, 0))
        if design.replicates:
            self._unit = np.arange(len(data))
            weights = [self.weight, *(_numbers(data[name]) for name in design.replicates)]
            strata, factors = 0 * self._unit, _factors(np.column_stack(weights))
        elif design.zone and design.half:
            zone = _codes(data[design.zone][sampled])
            self._unit[sampled] = 2 * zone + _numbers(data[design.half])[sampled].astype(int)
            strata = np.arange(2 * zone.max() + 2) // 2
        elif design.psu:
            labels = [name for name in (design.design_strata, design.psu) if name]
            codes = np.column_stack([_codes(data[name][sampled]) for name in labels])
            distinct, unit = np.unique(codes, axis=0, return_inverse=True)
            self._unit[sampled] = unit.reshape(-1)
            strata = distinct[:, 0] if design.design_strata else 0 * distinct[:, 0]
        else:
            design = design.model_copy(update={"df": int(sampled.sum()) - 1})
        self.units = Units(design, strata, factors)

    def df_of(self, people: Flags) -> int:
        if not self.units.design.psu:
            return self.units.df
        per_stratum = Counter(
            self.units.design_stratum[list(set(self._unit[people].tolist()))].tolist()
        )
        return max(sum(units - 1 for units in per_stratum.values()), 1)

    def holdings(
        self, people: Integers, stratum: Integers, row: Integers, column: Integers
    ) -> Holdings:
        ones = np.ones(len(people), int)
        return Holdings(stratum, row, column, self._unit[people], ones, self.weight[people])


def _read(path: Path, columns: list[str]) -> pd.DataFrame:
    from pyarrow import ArrowException, parquet

    try:
        file = parquet.ParquetFile(path)
        numbers = file.metadata.num_rows * len(columns)
        limits.enforce(numbers, limits.STORED_COUNTS, "it has too many numbers", "")
        rows = pd.DataFrame(file.read().to_pandas())
    except (ArrowException, ValueError) as error:
        raise InputError(f"{path.name} cannot be read: {error}") from None
    numeric = rows.select_dtypes("number").columns
    if list(rows.columns) != columns or set(columns) - {*numeric, "weights"}:
        raise InputError(f"{path.name} does not have its columns.")
    return rows


def _factors(weights: Floats) -> Floats:
    """The first column is the full weight. A person without one is in no table."""
    return np.asarray(weights[:, 1:] / np.where(weights[:, :1] > 0, weights[:, :1], 1))


def _numbers(column: "pd.Series[Any]") -> Floats:
    positions, distinct = pd.factorize(column)
    forms = [x if isinstance(x, float) else np.nan for x in map(answer_form, distinct)]
    return np.array([*forms, np.nan])[positions]


def _codes(column: "pd.Series[Any]") -> Integers:
    positions, distinct = pd.factorize(column)
    return np.asarray(pd.factorize(np.array([spelling(x) for x in distinct], object))[0][positions])


_UNDEFINED = (math.nan, 0, math.nan)


@dataclass(frozen=True, eq=False)
class WeightedComparison(StoredComparison):
    units: Units
    everyone: dict[int, Holdings]
    """Each item's people, matched or not. The comparison of all groups needs none."""
    held: list[dict[int, Holdings]]
    """For each pass, the cells of `tables`."""
    data: DesignOfData | None = None

    @cached_property
    def rules(self) -> decisions.Rules:
        quantile = t_quantile(self.analysis.settings.alpha, self.units.df)
        return {**super().rules, "interval_quantile": quantile}

    def _figures(self, step: int, item: int) -> Row:
        # A table without strata gives the counts of everyone, and leaves each figure undefined.
        counts, (table, scores) = self.table(step, item), self._weighted(step, item)
        reference, focal = counts[np.all(counts.any(axis=2), axis=1)].sum(axis=(0, 2)).tolist()
        row = screening_row(counts[:0], self.totals[item])
        row |= {
            "n_matched": reference + focal,
            "matched_reference": reference,
            "matched_focal": focal,
        }
        if len(scores) < 2 or not focal:
            return row
        odds_ratio, log_se = table.odds_ratio()
        smd, smd_se = table.mean_difference(scores)
        weights = self._weights(item).sum(axis=0)
        spread = math.sqrt(np.cov(range(len(weights)), aweights=weights, ddof=0))
        statistic, df, pvalue = table.test(None, scores)
        return row | {
            **{"statistic": statistic, "df": df, "pvalue": pvalue, "p_uncorrected": pvalue},
            "standard_deviation": spread,
            "odds_ratio": odds_ratio,
            "delta": -2.35 * math.log(odds_ratio) if odds_ratio else math.inf,
            "delta_se": 2.35 * log_se,
            "smd": smd,
            "smd_se": smd_se,
            "effect_size": smd / spread,
            "effect_size_se": smd_se / spread,
        }

    def means(self, item: int) -> list[float]:
        weights = self._weights(item)
        return list(ratio(weights @ np.arange(weights.shape[1]), weights.sum(axis=1)).tolist())

    def focal_weight(self, item: int) -> float:
        return float(self._weights(item)[1].sum())

    def final(self, item: int, row: Row) -> Item:
        return replace(super().final(item, row), weights=self._weighted(-1, item)[0])

    def omnibus(self, item: int) -> Row:
        tests = self._test(0, item, "general") | self._test(0, item, "row_means")
        return {"n_matched": int(self.table(0, item).sum())} | tests

    def recounted(
        self, recount: Recount, out: Collection[int], items: Sequence[int]
    ) -> "WeightedComparison":
        assert self.data is not None
        held, everyone = {}, {}
        counted = super().recounted(recount, out, items)
        for item, (people, strata, scores) in zip(items, recount.placed(out, items), strict=True):
            rows, is_in = recount.group[people], strata >= 0
            everyone[item] = self.data.holdings(people, 0 * people, rows, scores)
            held[item] = self.data.holdings(*(x[is_in] for x in (people, strata, rows, scores)))
        return replace(
            self,
            tables=counted.tables,
            labels=counted.labels,
            units=replace(self.data.units, domain_df=self.units.domain_df),
            everyone=everyone,
            held=[held],
        )

    def weight_problems(self, recount: Recount) -> Iterator[str]:
        """Whether the data's weights and units give the numbers that the stored ones do."""
        assert self.data is not None
        if self.units.domain_df not in (None, df := self.data.df_of(recount.group >= 0)):
            yield f"{self.name}: the data's units give {df} df, unlike the record"
        for step, (out, tables) in enumerate(zip(self.out, self.tables, strict=True)):
            items = list(tables or ())
            rebuilt, is_last = self.recounted(recount, out, items), step == len(self.out) - 1
            differing = []
            for item in items:
                old, new = self._numbers(step, item, is_last), rebuilt._numbers(0, item, is_last)
                if not all(agrees(column, old[column], new[column]) for column in old):
                    differing.append(self.analysis.items[item])
            if differing:
                yield (
                    f"{self.name}: the data's weights or units give other numbers in pass "
                    f"{step + 1} for {text.listing(differing)}"
                )
                return

    def _numbers(self, step: int, item: int, is_last: bool) -> Row:
        if len(self.groups) > 2:
            return self.omnibus(item)
        row = self.screening(step, item)
        if is_last:
            row |= {"dif_class": ""} | dict(
                zip(("mean_reference", "mean_focal"), self.means(item), strict=True)
            )
            add_further([self.final(item, row)], self.analysis.statistics, self.rules)
        return row

    def _weights(self, item: int) -> Floats:
        """Indexed `[group, item score]`."""
        held, (groups, scores) = self.everyone.get(item, NOBODY), self.totals[item].shape
        return np.asarray(held.cells(held.weight, held.stratum, 1, (groups, scores))[0])

    def _weighted(self, step: int, item: int) -> tuple[WeightedTable, Floats]:
        """The item's table with a column for each score that occurs, and those scores."""
        scores = np.flatnonzero(self.totals[item].any(axis=0))
        held = self.held[step].get(item, NOBODY)
        held = held._replace(column=np.searchsorted(scores, held.column))
        return WeightedTable(self.units, held, (len(self.groups), len(scores))), scores.astype(
            np.float64
        )

    def _test(self, step: int, item: int, name: str) -> Row:
        table, scores = self._weighted(step, item)
        is_too_large = name == "general" and math.prod(table.shape) > limits.CELLS_IN_A_STRATUM
        test = _UNDEFINED
        if len(scores) > 1 and len(table.held.weight) and not is_too_large:
            test = table.test(None, None if name == "general" else scores)
        return dict(zip((f"q_{name}", f"df_{name}", f"p_{name}"), test, strict=True))


def with_designs(
    folder: Path, stored: list[list[StoredComparison]]
) -> list[list[StoredComparison]]:
    """Each analysis's comparisons, with their weights if it has a design."""
    if all(comparisons[0].analysis.design is None for comparisons in stored):
        return stored
    weights = StoredWeights(folder)
    weighted = [list(_of_analysis(n, each, weights)) for n, each in enumerate(stored, start=1)]
    weights.refuse_unread()
    return weighted


def _of_analysis(
    number: int, comparisons: list[StoredComparison], weights: StoredWeights
) -> Iterator[StoredComparison]:
    if (design := comparisons[0].analysis.design) is None:
        yield from comparisons
        return
    units = weights.units(number, design)
    for position, each in enumerate(comparisons, start=1):
        comparison = position if len(each.groups) == 2 else ALL_GROUPS
        everyone = weights.of_pass(number, comparison, TOTALS)
        if comparison != ALL_GROUPS:
            totals = {item: counts[np.newaxis] for item, counts in enumerate(each.totals)}
            require_counts(everyone, totals, None, each.name)
        held = [weights.of_pass(number, comparison, k + 1) for k in range(len(each.tables))]
        for cells, tables in zip(held, each.tables, strict=True):
            require_counts(cells, tables or {}, units, each.name)
        counted = {field.name: getattr(each, field.name) for field in fields(each)}
        own = replace(units, domain_df=each.analysis.design_dfs.get(comparison))
        if own.df > units.df or (own.df < units.df and not design.psu):
            raise InputError(f"The record gives {each.name} {own.df} df, unlike its design.")
        yield WeightedComparison(**counted, units=own, everyone=everyone, held=held)
