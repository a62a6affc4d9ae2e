"""A DIF analysis under a sampling design, from sums of weights and their replicates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pygmh._base import limits
from pygmh._base.arrays import Flags, Floats, Integers, ratio
from pygmh.dif.statistics import DELTA_PER_LOGIT, Columns
from pygmh.dif.statistics.base import Alike
from pygmh.dif.tabulate.passes import Pass, Screening
from pygmh.survey import replication
from pygmh.survey.design import SamplingDesign, require_rank
from pygmh.survey.replication import (
    Jackknife,
    PeopleInCells,
    Replicated,
    logarithm_of_quotient,
    quotient,
)
from pygmh.tables.kernels.batched import Tests
from pygmh.tables.labelled import LabelledTable, Sampling

_RESPONSES_AT_ONCE = 200_000


def runs_of_items(screening: Screening, wanted: Flags) -> list[Integers]:
    """The wanted items, a few at a time, so that memory follows the people and not the test."""
    items = np.flatnonzero(wanted)
    run = np.cumsum(screening.totals.counts.sum(axis=(0, 1))[items]) // _RESPONSES_AT_ONCE
    return [items[run == number] for number in np.unique(run)]


def runs_of_alike_items(screening: Screening, step: Pass) -> Iterator[tuple[Integers, Integers]]:
    """Runs of the pass's items that vary, each with the scores that its items share."""
    for alike, observed in screening.totals.score_sets:
        for items in runs_of_items(screening, alike & step.tabulated):
            yield items, np.flatnonzero(observed)


def placed_responses(
    screening: Screening, step: Pass, items: Integers, scores: Integers | None = None
) -> PeopleInCells:
    """These items' tables, with a row for each group and a column for each of `scores`, or all."""
    groups, codes, _ = step.tables.counts.shape
    scores = np.arange(codes) if scores is None else scores
    column = np.zeros(codes, np.intp)
    column[scores] = range(len(scores))
    table = (np.cumsum(step.tabulated) - 1)[items]
    sizes = step.tables.sizes[table]
    # The strata of the items that are not among these leave no gap.
    skipped = np.cumsum(step.tables.sizes)[table] - np.cumsum(sizes)
    by_item = list(screening.placed(step, items))
    person, score, stratum = (np.concatenate(parts) for parts in zip(*by_item, strict=True))
    stratum -= np.repeat(skipped, [len(placed.people) for placed in by_item])
    row = screening.matcher.on(step.anchors).group[person].astype(np.intp)
    return PeopleInCells(
        person, row * len(scores) + column[score], stratum, (groups, len(scores)), sizes
    )


_NUMBERS = "statistic pvalue q_general p_general odds_ratio delta delta_se smd smd_se".split()


@dataclass(frozen=True, eq=False, kw_only=True)
class WeightedScreening(Screening):
    """People are matched and counted as without a design. Only the statistics differ."""

    design: SamplingDesign
    """Of the compared people, in their order."""
    group: Integers

    @cached_property
    def weight_totals(self) -> Floats:
        """The weight of everyone who answered, indexed `[group, item score, item]`."""
        groups, scores, items = self.totals.counts.shape
        first_cell = self.group.astype(np.intp) * scores
        totals = np.empty((groups * scores, items))
        for item in range(items):
            people, codes = self.responses.of_item(item)
            weights = self.design.weights[people]
            totals[:, item] = np.bincount(first_cell[people] + codes, weights, len(totals))
        return totals.reshape(groups, scores, items)

    @cached_property
    def standard_deviation(self) -> Floats:
        """Over all the groups, with the sum of the weights as its divisor."""
        weights = self.weight_totals.sum(axis=0)
        shares, scores = ratio(weights, weights.sum(axis=0)), np.arange(len(weights))
        return np.asarray(
            np.sqrt((shares * (scores[:, np.newaxis] - scores @ shares) ** 2).sum(axis=0))
        )

    def means(self) -> Floats:
        weights = self.weight_totals
        return ratio(np.arange(weights.shape[1]) @ weights, weights.sum(axis=1))

    def statistics(self, step: Pass) -> Columns:
        found: Columns = {name: np.full(len(step.anchors), np.nan) for name in _NUMBERS}
        found |= {name: np.zeros(len(step.anchors), np.intp) for name in ("df", "df_general")}
        for items, scores in runs_of_alike_items(self, step):
            of_stratum = partial(replication.two_groups, scores=scores.astype(np.float64))
            sums = self._replicated(step, items, scores, of_stratum)
            for name, values in self._two_groups(sums, items, scores).items():
                found[name][items] = values
        for end in ("", "_se"):
            found[f"effect_size{end}"] = ratio(found[f"smd{end}"], self.standard_deviation)
            found[f"smd{end}"] *= self.points_per_code
        # The design's test has no continuity correction to leave out.
        found |= {"uncorrected": found["statistic"], "p_uncorrected": found["pvalue"]}
        unweighted = super().statistics(step)
        weighted = {name: values[step.tabulated] for name, values in found.items()}
        design_effect = ratio(weighted["delta_se"], unweighted["delta_se"]) ** 2
        return unweighted | weighted | {"design_effect": design_effect}

    def generalized_tests(self, step: Pass, scores: str | None) -> Tests:
        """Q general (None), or Q row_means on the item's own scores, over any number of groups."""
        self.require_rank(step, scores)
        statistic, pvalue = np.full((2, len(step.anchors)), np.nan)
        df = np.zeros(len(step.anchors), np.intp)
        rows = np.eye(len(self.totals.counts))
        for items, observed in runs_of_alike_items(self, step):
            is_scored = scores is not None or len(observed) == 2
            if not is_scored and len(rows) * len(observed) > limits.CELLS_IN_A_STRATUM:
                continue
            columns = _spaced(observed)[np.newaxis] if is_scored else np.eye(len(observed))
            of_stratum = partial(replication.contrasts, rows=rows, columns=columns)
            sums = self._replicated(step, items, observed, of_stratum)
            tests = sums.test(lambda G: G, self._weight_of(items), self.design.df)
            statistic[items], df[items], pvalue[items] = tests
        return Tests(statistic, df, pvalue)

    def _replicated(
        self, step: Pass, items: Integers, scores: Integers, of_stratum: replication.Terms
    ) -> Replicated:
        placed = placed_responses(self, step, items, scores)
        return self.design.replication.replicated(placed, of_stratum)

    def _weight_of(self, items: Integers) -> Floats:
        return np.asarray(self.weight_totals[:, :, items].sum(axis=(0, 1)))

    def _two_groups(self, sums: Replicated, items: Integers, scores: Integers) -> Columns:
        """`sums` has the terms of `replication.two_groups`."""
        test = partial(sums.test, weight=self._weight_of(items), design_df=self.design.df)
        mantel = general = test(lambda sums: sums[4:])
        if len(scores) > 2:
            mantel = test(lambda sums: _spaced(scores) @ sums[4:])
        return {
            **dict(zip(("statistic", "df", "pvalue"), mantel, strict=True)),
            **dict(zip(("q_general", "df_general", "p_general"), general, strict=True)),
            "odds_ratio": quotient(sums.full),
            "delta": 0.0 - DELTA_PER_LOGIT * logarithm_of_quotient(sums.full),
            "delta_se": DELTA_PER_LOGIT * sums.standard_error(logarithm_of_quotient),
            "smd": quotient(sums.full[2:]),
            "smd_se": sums.standard_error(lambda sums: quotient(sums[2:])),
        }

    def require_rank(self, step: Pass, scores: str | None) -> None:
        """The test on people has the rank that the design's would have with replicates enough."""
        groups, categories = len(self.totals.counts), self.totals.categories.max()
        if (groups - 1) * (categories - 1 if scores is None else 1) <= self.design.df:
            return
        rank = int(super().generalized_tests(step, scores).df.max())
        if groups == 2:
            require_rank(self.design, rank, "an item's Q general", "merge scores (`recode`)")
        else:
            test = f"an item's test over all {groups} groups"
            require_rank(self.design, rank, test, "compare fewer groups at a time (`focal`)")


def _spaced(scores: Integers) -> Floats:
    """From 0 to 1, which leaves a test unchanged."""
    return np.asarray((scores - scores[0]) / (scores[-1] - scores[0]))


# Published replicate weights are rounded, so one unit's factors differ a little.
_SAME_FACTOR = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class Weighted:
    screening: WeightedScreening
    last: Pass
    """The final pass, with every item's table."""
    statistics: Columns
    """Those of that pass. The test over all groups has none."""

    @classmethod
    def of(cls, screening: Screening, last: Pass, statistics: Columns) -> "Weighted | None":
        return (
            cls(screening, last, statistics) if isinstance(screening, WeightedScreening) else None
        )

    @property
    def design_effect(self) -> float:
        """The median over the items of delta's variance, divided by that without a design."""
        is_shown = self.statistics["fewest_matched"] >= limits.PRIVATE_GROUP
        effects = self.statistics["design_effect"][is_shown]
        effects = effects[np.isfinite(effects)]
        return float(np.median(effects)) if len(effects) else np.nan

    @property
    def design(self) -> SamplingDesign:
        return self.screening.design

    @property
    def standard_deviation(self) -> Floats:
        return self.screening.standard_deviation

    def alike(self) -> Iterator[Alike]:
        """As `FinalTables.alike`, a few items at a time and with each person's cell."""
        tables, codes = self.last.tables, np.arange(self.last.tables.counts.shape[1])
        for items, scores in runs_of_alike_items(self.screening, self.last):
            chosen = np.isin(np.arange(len(tables.sizes)), items), np.isin(codes, scores)
            placed = placed_responses(self.screening, self.last, items, scores)
            yield Alike(
                items, self.screening.points_per_code * scores * 1.0, tables.select(*chosen), placed
            )

    def generalized_tests(self) -> Tests:
        """Q general, which each pass has computed from the same sums as the main test."""
        self.screening.require_rank(self.last, None)
        return Tests(*(self.statistics[name] for name in ("q_general", "df_general", "p_general")))

    def is_in_one_unit(self, group: int) -> bool:
        """Whether every replicate treats all of a group's people alike."""
        replication = self.screening.design.replication
        members = (self.screening.group == group) & (replication.weights > 0)
        if not members.any():
            return False
        if isinstance(replication, Jackknife):
            return bool(np.ptp(replication.unit[members]) == 0)
        weights = replication.weights[members]
        return all(np.ptp(x[members] / weights) < _SAME_FACTOR for x in replication.replicates.T)

    @cached_property
    def tables(self) -> Floats:
        """The sums of weights, shaped as the final tables' counts."""
        runs = runs_of_items(self.screening, self.last.tabulated)
        placed = (placed_responses(self.screening, self.last, items) for items in runs)
        return np.dstack([each.cells(self.screening.design.weights) for each in placed])

    @cached_property
    def score_weights(self) -> Floats:
        """The weight of the people with a response, indexed `[group, final matching score]`."""
        matching = self.screening.matcher.on(self.last.anchors)
        weights = self.screening.design.weights * ~self.screening.responses.answered_nothing()
        size = 2 * (int(matching.score.max(initial=0)) + 1)
        sums = np.bincount(matching.score * 2 + matching.group, weights, size)
        return sums.astype(np.float64).reshape(-1, 2).T

    def with_design(self, table: LabelledTable, item: int, scores: Integers) -> LabelledTable:
        """An item's final table of people, whose columns are these scores, with its design."""
        placed = placed_responses(self.screening, self.last, np.array([item]), scores)
        order = np.argsort(placed.person)  # Long data need not list the people in their order.
        person, cell, stratum = (x[order] for x in (placed.person, placed.cell, placed.stratum))
        in_order = PeopleInCells(person, cell, stratum, placed.shape, placed.sizes)
        sampling = Sampling(self.screening.design, in_order)
        return replace(table, content=sampling.weights, sampling=sampling)
