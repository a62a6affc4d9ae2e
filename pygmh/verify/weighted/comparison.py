"""A recorded comparison whose numbers come from its sampling design."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from pygmh._base import limits, text
from pygmh._base.arrays import Floats, ratio
from pygmh.audit.stored_tables import ALL_GROUPS, TOTALS
from pygmh.verify.agreement import agrees
from pygmh.verify.replay import StoredComparison
from pygmh.verify.second import decisions
from pygmh.verify.second.recount import Recount
from pygmh.verify.second.statistics import Row, screening_row
from pygmh.verify.weighted.replicates import Holdings, Units
from pygmh.verify.weighted.statistics import WeightedTable
from pygmh.verify.weighted.stored import NOBODY, DesignOfData, StoredWeights, require_counts
from pygmh.verify.weighted.tails import t_quantile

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
        return row | {
            **dict(zip(("statistic", "df", "pvalue"), table.test(None, scores), strict=True)),
            "odds_ratio": odds_ratio,
            "delta": -2.35 * math.log(odds_ratio) if odds_ratio else math.inf,
            "delta_se": 2.35 * log_se,
            "smd": smd,
            "smd_se": smd_se,
            "effect_size": smd / spread,
            "effect_size_se": smd_se / spread,
        }

    def further(self, item: int) -> Row:
        weights = self._weights(item)
        means = ratio(weights @ np.arange(weights.shape[1]), weights.sum(axis=1)).tolist()
        return {
            **self._test(-1, item, "general"),
            "q_logrank": math.nan,
            "p_logrank": math.nan,
            **dict(zip(("mean_reference", "mean_focal"), means, strict=True)),
        }

    def omnibus(self, item: int) -> Row:
        tests = self._test(0, item, "general") | self._test(0, item, "row_means")
        return {"n_matched": int(self.table(0, item).sum())} | tests

    def recounted(
        self, recount: Recount, out: Collection[int], items: Sequence[int]
    ) -> "WeightedComparison":
        assert self.data is not None
        held, everyone = {}, {}
        for item, (people, strata, scores) in zip(items, recount.placed(out, items), strict=True):
            rows, is_in = recount.group[people], strata >= 0
            everyone[item] = self.data.holdings(people, 0 * people, rows, scores)
            held[item] = self.data.holdings(*(x[is_in] for x in (people, strata, rows, scores)))
        tables = super().recounted(recount, out, items).tables
        return replace(self, tables=tables, units=self.data.units, everyone=everyone, held=[held])

    def weight_problems(self, recount: Recount) -> Iterator[str]:
        """Whether the data's weights and units give the numbers that the stored ones do."""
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
        return self.screening(step, item) | (self.further(item) if is_last else {})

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
        yield WeightedComparison(**counted, units=units, everyone=everyone, held=held)
