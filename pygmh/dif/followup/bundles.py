"""Sets of items, such as the parts of one task, each summed and tested as one item."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pygmh._base.arrays import Flags, Integers
from pygmh.dif.followup.testing import TEST_COLUMNS, tested
from pygmh.dif.input.sample import Compared
from pygmh.dif.settings import Settings
from pygmh.dif.statistics import Columns
from pygmh.dif.tabulate.item_tables import ItemTotals
from pygmh.dif.tabulate.matching import Matcher
from pygmh.dif.tabulate.passes import Screening
from pygmh.dif.tabulate.sparse import SparseResponses

BUNDLE_COLUMNS = ["bundle", "items", *TEST_COLUMNS]


class Bundle(NamedTuple):
    """The counts of one bundle's sums, for the people who have a score on all its items."""

    name: str
    items: list[int]
    table: Integers
    """Indexed `[group, sum of codes, stratum]`."""
    totals: Integers
    """Matched or not, indexed `[group, sum of codes]`."""


def tabulate_bundle(name: str, items: list[int], compared: Compared, anchors: Flags) -> Bundle:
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
    tables, totals = [each.table for each in bundles], [each.totals for each in bundles]
    return {
        "bundle": np.array([each.name for each in bundles], object),
        "items": np.array([len(each.items) for each in bundles]),
    } | tested(tables, totals, settings, step, reasons, has_rare_scores=None)
