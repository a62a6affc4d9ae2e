"""An item in class A whose DIF only cancels out: it crosses, or it lies in the scores' shape."""

import numpy as np

from pygmh.dif.statistics.base import Column, Columns, FinalTables, ItemStatistic

COLUMNS = (
    Column("pattern", "label", "`crossing` or `shape`, if class A or AA hides DIF of that kind"),
)
LEVEL = 0.01
LEAST_SHARE_GAP = 0.10


def compute(final: FinalTables) -> Columns:
    results, (large_delta, large_effect) = final.results, final.settings.sizes_of_class_c
    is_a, is_aa = results["dif_class"] == "A", results["dif_class"] == "AA"
    with np.errstate(invalid="ignore"):  # Both halves' deltas may be infinite.
        deltas = abs(results["delta_high"] - results["delta_low"]) >= large_delta
    sizes = abs(results["effect_high"] - results["effect_low"]) > large_effect
    crosses = (results["p_crossing"] < LEVEL) & ((is_a & deltas) | (is_aa & sizes))
    has_shape = is_aa & (results["p_shape"] < LEVEL) & (results["share_gap"] >= LEAST_SHARE_GAP)
    return {"pattern": np.select([crosses, has_shape], ["crossing", "shape"], "").astype(object)}


# It reads only other columns, and those are design-based already.
STATISTIC = ItemStatistic(
    "pattern", COLUMNS, compute, lambda final, _: compute(final), needs=("crossing", "shape")
)
