"""Tables that are tested as one item's, and bundles of items."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pygmh._base.arrays import Flags, Integers
from pygmh.dif import classes
from pygmh.dif.input.sample import ComparedPeople
from pygmh.dif.settings import Settings
from pygmh.dif.statistics import Columns
from pygmh.dif.statistics.screening import item_statistics
from pygmh.dif.tabulate.item_tables import ItemTotals
from pygmh.dif.tabulate.layouts import SparseResponses
from pygmh.dif.tabulate.matching import Matcher
from pygmh.dif.tabulate.passes import Screening
from pygmh.tables.kernels.stack import TableStack

TEST_COLUMNS = """
    categories n_reference n_focal n_matched statistic df pvalue p_adjusted odds_ratio delta
    delta_se smd smd_se effect_size dif_class inconclusive note
""".split()


def end_to_end(tables: Sequence[Integers], width: int = 0) -> Integers:
    """Tables `[group, column, stratum]` joined along the strata, with at least `width` columns."""
    width = max(width, *(table.shape[1] for table in tables))
    joined = np.zeros((2, width, sum(table.shape[2] for table in tables)), np.intp)
    start = 0
    for table in tables:
        joined[:, : table.shape[1], start : start + table.shape[2]] = table
        start += table.shape[2]
    return joined


def stacked(tables: Sequence[Integers]) -> TableStack:
    """The tables' strata that hold both groups."""
    tables = [table[:, :, table.any(axis=1).all(axis=0)] for table in tables]
    sizes = np.array([table.shape[2] for table in tables])
    return TableStack(end_to_end(tables).astype(np.float64), sizes)


def classed(
    stack: TableStack,
    totals: ItemTotals,
    settings: Settings,
    step: float,
    withheld: Mapping[int, str],
    has_rare_scores: Flags | None = None,
) -> Columns:
    """The test, effect sizes and class of each table, by the rules for items."""
    statistics = item_statistics(stack, totals, has_rare_scores, step)
    needs_thick = classes.lacks_only_matches(statistics, settings)
    return classes.classified(statistics, settings, withheld, needs_thick)


BUNDLE_COLUMNS = ["bundle", "items", *TEST_COLUMNS]


class Bundle(NamedTuple):
    """The counts of one bundle's sums, for the people who have a score on all its items."""

    name: str
    items: list[int]
    table: Integers
    """Indexed `[group, sum of codes, stratum]`."""
    totals: Integers
    """Matched or not, indexed `[group, sum of codes]`."""


def tabulate_bundle(
    name: str, items: list[int], compared: ComparedPeople, anchors: Flags
) -> Bundle:
    """People are matched on the anchors outside the bundle plus its sum, as for a studied item."""
    screening, others = compared.screening, anchors.copy()
    others[items] = False
    matching = screening.matcher.on(others)
    sums, answered = np.zeros((2, len(matching.group)), np.intp)
    for item in items:
        people, scores = screening.responses.of_item(item)
        sums[people] += scores
        answered[people] += 1
    people = np.flatnonzero(answered == len(items))
    highest = int(sums[people].max(initial=0))
    codes: Any = sums[people]  # A sum may be too large for a byte.
    summed = SparseResponses(people, np.zeros_like(people), codes, len(sums), 1, highest)
    totals = np.swapaxes(summed.histogram(matching.group, 2), 0, 1)
    matcher = Matcher(summed, matching, is_external=compared.level_names is not None)
    alone = Screening(summed, matcher, ItemTotals(totals), screening.thick)
    return Bundle(name, items, alone.tabulate(np.array([False])).tables.counts, totals[:, :, 0])


def bundle_columns(
    bundles: Sequence[Bundle], settings: Settings, step: float, withheld: Mapping[int, str]
) -> Columns:
    """`BUNDLE_COLUMNS`. `withheld` says why an item, by its position, gets no class."""
    reasons = {}
    for position, bundle in enumerate(bundles):
        if not bundle.totals.any():
            reasons[position] = "nobody has a score on every item of the bundle"
        elif doubtful := withheld.keys() & bundle.items:
            reasons[position] = f"one of its items has no class: {withheld[min(doubtful)]}"
    totals = ItemTotals(end_to_end([each.totals[:, :, np.newaxis] for each in bundles]))
    columns = classed(stacked([each.table for each in bundles]), totals, settings, step, reasons)
    return {
        "bundle": np.array([each.name for each in bundles], object),
        "items": np.array([len(each.items) for each in bundles]),
    } | {name: columns[name] for name in TEST_COLUMNS}
