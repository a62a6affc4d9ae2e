"""What `detect_dif` returns."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.arrays import Flags, Floats, Integers
from pygmh._base.errors import InputError
from pygmh._base.labels import position_of, tidy_label
from pygmh.dif.classes import to_review
from pygmh.dif.columns import OMNIBUS_COLUMNS
from pygmh.dif.input.rules import ScoringRules
from pygmh.dif.settings import Settings
from pygmh.dif.summary import full_text, notebook_html, summary_text
from pygmh.dif.tabulate.item_tables import ItemTables, ItemTotals
from pygmh.dif.tabulate.passes import Pass
from pygmh.dif.weighted import Weighted
from pygmh.survey.design import SamplingDesign
from pygmh.tables.labelled import Axis, LabelledTable


@dataclass(frozen=True, eq=False, repr=False)
class MatchedCounts:
    """The final tables of some items for two groups, with what a plot needs to label them."""

    people: Integers
    """Indexed `[group, code, stratum]`, with the items' strata end to end."""
    weights: Floats | None
    sizes: Integers
    """Each item's number of strata."""
    matching_scores: Floats
    """Each stratum's."""
    scores: Floats
    """What each code stands for."""
    observed: Flags
    """Indexed `[code, item]`."""


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """One focal group against the reference group."""

    focal: Hashable
    outcome: str
    """How purification ended: `converged`, `empty`, `cycle` or `limit`."""
    passes: tuple[Pass, ...]
    totals: ItemTotals
    score_counts: Integers
    """The people with a response, indexed `[group, final matching score]`."""
    level_names: Floats | None
    """What each level of an external score is called."""
    has_blank_patterns: bool
    """Whether blanks separated the people into blocks."""
    prorated: int
    """The people who were matched on an estimate of their score."""
    unmatched: Integers
    """The positions of the people whose block has nobody from the other group."""
    has_rare_scores: Flags
    """The items with more than two scores that are classed by their delta."""
    cautions: tuple[str, ...] = ()
    weighted: Weighted | None = None
    """With a sampling design, the sums of weights beside these counts of people."""
    withheld_means: tuple[tuple[int, ...], tuple[int, ...]] = ((), ())
    """For each group, the positions of the items whose mean a run withholds for privacy."""

    @property
    def anchors(self) -> Flags:
        return self.passes[-1].anchors

    @property
    def group_sizes(self) -> tuple[int, int]:
        reference, focal = self.score_counts.sum(axis=1).tolist()
        return reference, focal

    @property
    def focal_weight(self) -> float:
        return float((self.weighted.score_weights if self.weighted else self.score_counts)[1].sum())

    def score_names(self, scores: Integers) -> Floats:
        return scores.astype(np.float64) if self.level_names is None else self.level_names[scores]


@dataclass(frozen=True, eq=False, repr=False)
class Omnibus:
    """All groups at once."""

    tests: dict[str, Any]
    anchors: Flags
    tables: ItemTables
    totals: ItemTotals
    weighted: Weighted | None = None


@dataclass(frozen=True, eq=False, repr=False)
class DifResult:
    """The result of `detect_dif`. Printing it gives the summary and a table of every item.

    Examples:
        >>> import pygmh
        >>> from pygmh.simulation import Item, simulate_test
        >>> items = [Item(model="rasch", b=b / 4) for b in range(-5, 5)]
        >>> responses, group = simulate_test(items, 2000, 2000, dif_items=[2], shift=1)
        >>> result = pygmh.detect_dif(responses, group, reference="reference")
        >>> result.history["dropped"].tolist()
        [[], ['item3']]
        >>> pygmh.mh_test(result.item_table("item3")).pvalue < 0.001
        True
    """

    table: pd.DataFrame
    """One row for each item and focal group."""
    items: tuple[Hashable, ...]
    reference: Hashable
    comparisons: tuple[Comparison, ...]
    all_groups: Omnibus | None
    settings: Settings
    """The settings in force, with presets and defaults resolved."""
    key: dict[str, str] | None
    scoring: ScoringRules | None
    declared: Flags
    """The items whose scores the user has vouched for, however rare they are."""
    names: dict[str, str]
    """What the `group`, `match` and `by` variables are called, for those that were given."""
    people: int
    """The number of rows that were given."""
    lowest: float
    step: float
    """The tables count codes from 0 up, and a code stands for the score `lowest + step * code`."""
    withheld: tuple[int, ...]
    """The positions of the items that get no class, because they run against the test."""
    design: SamplingDesign | None
    """The sampling design, in the order of the responses."""
    _left_out: dict[str, Integers]
    _index: "pd.Index[Any] | None"
    set_aside: Mapping[str, int] = field(default_factory=dict)
    """The rows of a file that were not read as people or responses, counted by reason."""

    @property
    def flagged(self) -> pd.DataFrame:
        """The rows to review: classes B and C and items with a pattern, or as `review` says."""
        return self.table[to_review(self.table, self.settings)]

    @property
    def design_dfs(self) -> dict[int, int]:
        """Under a sampling design, the df of each comparison from 1, and under 0 of all groups."""
        parts = enumerate([self.all_groups, *self.comparisons])
        return {number: x.weighted.design.df for number, x in parts if x and x.weighted}

    @property
    def converged(self) -> bool:
        """Whether purification converged in every comparison."""
        return all(comparison.outcome == "converged" for comparison in self.comparisons)

    @property
    def omnibus(self) -> pd.DataFrame:
        """Tests over all groups at once, for each item. It has no rows if there are two groups."""
        if self.all_groups is None:
            return pd.DataFrame(columns=list(OMNIBUS_COLUMNS))
        labels = {"item": list(self.items), "group": self.names["group"]}
        return pd.DataFrame(labels | self.all_groups.tests)[list(OMNIBUS_COLUMNS)]

    @cached_property
    def history(self) -> pd.DataFrame:
        """One row for each pass: its number of anchors, and the items that left or came back."""
        items = np.fromiter(self.items, object)
        rows = []
        for comparison in self.comparisons:
            before = comparison.passes[0].anchors
            for number, step in enumerate(comparison.passes, start=1):
                now = step.anchors
                changes = items[before & ~now].tolist(), items[now & ~before].tolist()
                rows.append((comparison.focal, number, int(now.sum()), *changes))
                before = now
        return pd.DataFrame(rows, columns=["focal", "pass", "anchors", "dropped", "restored"])

    @cached_property
    def left_out(self) -> pd.DataFrame:
        """How many people are in no table, by reason. `focal` is None if that holds for all."""
        rows = [(reason, len(people), focal) for reason, people, focal in self._account()]
        frame = pd.DataFrame(rows, columns=["reason", "people", "focal"], dtype=object)
        return frame.astype({"people": int})

    @property
    def people_left_out(self) -> pd.DataFrame:
        """The same account with one row for each person, under the responses' own index."""
        counts, positions = self.left_out, [people for _, people, _ in self._account()]
        index = pd.RangeIndex(self.people) if self._index is None else self._index
        rows = counts.loc[counts.index.repeat(counts["people"]), ["reason", "focal"]]
        return rows.set_axis(index[np.concatenate([np.empty(0, np.intp), *positions])])

    def summary(self) -> str:
        """Who was compared and left out, what was flagged, and how far to trust it."""
        return summary_text(self)

    def __repr__(self) -> str:
        return full_text(self)

    def _repr_html_(self) -> str:
        return notebook_html(self)

    def comparison(self, focal: object = None) -> Comparison:
        """The comparison with this focal group, which may be left out if there is only one."""
        if focal is None:
            if len(self.comparisons) > 1:
                raise InputError("There are several focal groups. Name one with focal=.")
            return self.comparisons[0]
        labels = [comparison.focal for comparison in self.comparisons]
        return self.comparisons[position_of(focal, labels, "focal group", "this result")]

    def rows_of(self, comparison: Comparison) -> pd.DataFrame:
        """The part of `table` that belongs to one of the `comparisons`."""
        start = self.comparisons.index(comparison) * len(self.items)
        return self.table.iloc[start : start + len(self.items)]

    def item_table(self, item: object, focal: object = None) -> LabelledTable:
        """The group x score x stratum table behind an item's row, which `gmh_test` accepts.

        It has the strata that hold both groups, each labelled (block, matching score). With a
        sampling design its cells are sums of weights, and its tests are design-based.
        """
        comparison = self.comparison(focal)
        position = position_of(item, self.items, "item", "this result")
        tables = comparison.passes[-1].tables
        strata = tables.strata_of(position)
        # The higher of two scores comes first, as the event, so that odds ratios agree.
        scores = np.flatnonzero(comparison.totals.observed[:, position])
        scores = scores[::-1] if len(scores) == 2 else scores if len(scores) else np.array([0])
        matching_scores = comparison.score_names(tables.score[strata]).astype(np.int64)
        labels = zip(
            (tables.block[strata] + 1.0).astype(int).tolist(), matching_scores.tolist(), strict=True
        )
        points = tuple(map(tidy_label, self.lowest + self.step * scores))
        table = LabelledTable(
            tables.counts[:, scores, strata].astype(np.float64),
            Axis(self.names["group"], (self.reference, comparison.focal), (1.0, 2.0)),
            Axis(str(self.items[position]), points, points),
            Axis("block, matching score", tuple(labels)),
        )
        weighted = comparison.weighted
        return weighted.with_design(table, position, scores) if weighted else table

    def _account(self) -> list[tuple[str, Integers, Hashable | None]]:
        shared = [f"{self.names['by']} value"] if "by" in self.names else []
        shared += [] if "match" in self.names else ["pattern of blanks"]
        unmatched = f"a {' and '.join(shared)} that nobody in the other group has"
        entries: list[tuple[str, Integers, Hashable | None]]
        entries = [(reason, people, None) for reason, people in self._left_out.items()]
        entries += [(unmatched, each.unmatched, each.focal) for each in self.comparisons]
        return [entry for entry in entries if len(entry[1])]


def matched_counts(result: DifResult, comparison: Comparison) -> MatchedCounts:
    tables = comparison.passes[-1].tables
    return MatchedCounts(
        tables.counts,
        comparison.weighted.tables if comparison.weighted else None,
        tables.sizes,
        comparison.score_names(tables.score),
        result.lowest + result.step * np.arange(tables.counts.shape[1], dtype=np.float64),
        comparison.totals.observed,
    )
