"""The statistics of an item. `screening` has those that decide its class and the purification.

Every other module is one `ItemStatistic`, which is computed once, from the final tables.
"""

import graphlib
import importlib
import pkgutil
from dataclasses import replace

from pygmh.dif.statistics.base import (
    DELTA_PER_LOGIT,
    Columns,
    FinalTables,
    ItemStatistic,
    Weights,
)

__all__ = ["DELTA_PER_LOGIT", "STATISTICS", "Columns", "further_columns"]


def _declared() -> dict[str, ItemStatistic]:
    """By name, each after those that it needs."""
    modules = (
        importlib.import_module(f"{__name__}.{x.name}") for x in pkgutil.iter_modules(__path__)
    )
    found = {x.STATISTIC.name: x.STATISTIC for x in modules if hasattr(x, "STATISTIC")}
    order = graphlib.TopologicalSorter({name: each.needs for name, each in found.items()})
    return {name: found[name] for name in order.static_order()}


STATISTICS = _declared()


def further_columns(final: FinalTables, weights: Weights | None = None) -> tuple[Columns, str]:
    """Every statistic's columns, and a note on any that a sampling design leaves blank."""
    found: Columns = {}
    unweighted = []
    for statistic in STATISTICS.values():
        so_far = replace(final, results=final.results | found)
        found |= final.blank(statistic.columns)
        if weights is None:
            found |= statistic.compute(so_far)
        elif statistic.weighted is not None:
            found |= statistic.weighted(so_far, weights)
        else:
            unweighted += [column.name for column in statistic.columns]
    return found, f"a sampling design has no {', '.join(unweighted)}" if unweighted else ""
