"""Passes over the items of one comparison, as its anchors change."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pygmh._base.arrays import Flags, Floats, Integers
from pygmh.dif.input.responses import Responses
from pygmh.dif.statistics import Columns
from pygmh.dif.statistics.screening import generalized_tests, item_statistics
from pygmh.dif.tabulate.item_tables import Codes, ItemTables, ItemTotals, thickened
from pygmh.dif.tabulate.matching import Matcher
from pygmh.tables.kernels.batched import Tests


@dataclass(frozen=True, eq=False)
class Pass:
    """What is kept of a pass."""

    anchors: Flags
    tabulated: Flags
    """The items that `tables` holds. The others' tables are those of the pass before."""
    tables: ItemTables
    is_kept: bool = True
    """False once the tables have been let go."""

    def without_tables(self) -> "Pass":
        nothing = np.empty(0, np.intp)
        tables = ItemTables(nothing.reshape(0, 0, 0), nothing, nothing, nothing)
        return Pass(self.anchors, np.zeros_like(self.anchors), tables, is_kept=False)


class Screened(NamedTuple):
    step: Pass
    statistics: Columns
    """Each has the shape of the anchors."""


class ItemResponses(NamedTuple):
    """The responses in one item's table."""

    people: Integers
    scores: Codes
    strata: Integers
    """Positions along the last axis of the pass's `tables.counts`."""


@dataclass(frozen=True, eq=False)
class Screening:
    responses: Responses
    matcher: Matcher
    totals: ItemTotals
    thick: int | None = None
    has_rare_scores: Flags | None = None
    """The items that are classed as if they had two scores, although a few people have another."""
    points_per_code: float = 1

    def tabulate(self, anchors: Flags, wanted: Flags | None = None) -> Pass:
        wanted = np.ones_like(anchors) if wanted is None else wanted
        matching, adds_itself = self.matcher.on(anchors), self.matcher.adds_itself(anchors)
        if self.thick is None:
            tables = self.responses.tables(matching, adds_itself, wanted, least_groups=2)
        else:
            thin = self.responses.tables(matching, adds_itself, wanted, least_groups=1)
            tables = thickened(thin, self.thick)
        return Pass(anchors, wanted, tables.shrunk())

    def screen(self, anchors: Flags, before: Screened | None = None) -> Screened:
        """Every item's statistics. Only tables that the change of anchors can alter are redone."""
        stale = None if before is None else self.matcher.items_moved(anchors != before.step.anchors)
        step = self.tabulate(anchors, stale)
        fresh = self.statistics(step)
        if before is None or step.tabulated.all():
            return Screened(step, {name: x.reshape(anchors.shape) for name, x in fresh.items()})
        statistics = {name: values.copy() for name, values in before.statistics.items()}
        for name, values in fresh.items():
            statistics[name][step.tabulated] = values
        return Screened(step, statistics)

    def statistics(self, step: Pass) -> Columns:
        """Of the items that the pass tabulated."""
        totals = self.totals
        if not step.tabulated.all():
            totals = ItemTotals(totals.counts[:, :, step.tabulated])
        rare = self.has_rare_scores
        return item_statistics(
            step.tables.stack(),
            totals,
            None if rare is None else rare[step.tabulated],
            self.points_per_code,
        )

    def whole(self, step: Pass) -> Pass:
        """The same pass with every item's table."""
        return step if step.tabulated.all() else self.tabulate(step.anchors)

    def placed(self, step: Pass, items: Integers | None = None) -> Iterator[ItemResponses]:
        """Who is in which stratum, for these items, or for each one that the pass tabulated."""
        matching, adds_itself = (
            self.matcher.on(step.anchors),
            self.matcher.adds_itself(step.anchors),
        )
        span = int(matching.score.max(initial=0)) + self.responses.highest + 1
        key_of_person = matching.block * span + matching.score
        keys = step.tables.block.astype(np.intp) * span + step.tables.score
        ends, table = np.cumsum(step.tables.sizes), np.cumsum(step.tabulated) - 1
        for item in np.flatnonzero(step.tabulated) if items is None else items:
            end, size = ends[table[item]], step.tables.sizes[table[item]]
            people, scores = self.responses.of_item(int(item))
            sought = key_of_person[people] + scores * adds_itself[item]
            # The last stratum that begins at or below a person's score. Before the first is none.
            position = np.searchsorted(keys[end - size : end], sought, side="right") - 1
            found = np.append(keys[end - size : end], -span)[position]
            is_in = found == sought if self.thick is None else found // span == sought // span
            yield ItemResponses(people[is_in], scores[is_in], position[is_in] + end - size)

    def generalized_tests(self, step: Pass, scores: str | None) -> Tests:
        """See `screening.generalized_tests`. The pass must be whole."""
        return generalized_tests(step.tables.stack(), self.totals, scores)

    def means(self) -> Floats:
        """The mean score of everyone who answered, indexed `[group, item]`."""
        return self.totals.means
