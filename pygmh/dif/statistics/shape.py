"""DIF in the shape of an item's scores: what Q general finds beyond Mantel's test of the mean."""

from collections.abc import Callable, Iterable

import numpy as np

from pygmh._base.arrays import Floats, Integers
from pygmh.dif.statistics.base import Column, Columns, FinalTables, ItemStatistic, Weights
from pygmh.survey.replication import wald_pvalue
from pygmh.tables.kernels.effects import standardized_mean_difference
from pygmh.tables.kernels.quadratic import chi_square_pvalue
from pygmh.tables.kernels.stack import TableStack

COLUMNS = (
    Column("q_shape", "number", "`q_general` less Mantel's χ², on one df fewer"),
    Column("p_shape", "pvalue", "its p-value"),
    Column(
        "share_gap",
        "number",
        "the largest difference between the matched groups in the share that has one score",
        decimals=3,
    ),
)


def compute(final: FinalTables) -> Columns:
    stacks = ((x.items, x.tables.stack()) for x in final.alike() if len(x.scores) > 2)
    return _columns(final, stacks, chi_square_pvalue)


def weighted(final: FinalTables, weights: Weights) -> Columns:
    """The difference of two nested Wald statistics is the Wald statistic of what is left."""
    design = weights.design
    stacks = (
        (x.items, TableStack(x.weights.cells(design.weights), x.tables.sizes))
        for x in weights.alike()
        if len(x.scores) > 2 and x.weights is not None
    )
    return _columns(final, stacks, lambda q, df: wald_pvalue(q, df, design.df))


def _columns(
    final: FinalTables,
    stacks: Iterable[tuple[np.ndarray, TableStack]],
    pvalue: Callable[[Floats, Integers], Floats],
) -> Columns:
    results, found = final.results, final.blank(COLUMNS)
    if final.totals.categories.max() <= 2:
        return found
    for items, stack in stacks:
        shares = (
            standardized_mean_difference(stack, x).value for x in np.eye(stack.counts.shape[1])
        )
        found["share_gap"][items] = np.max(np.abs(list(shares)), axis=0)
    df = results["df_general"] - 1
    q = np.where(df > 0, np.maximum(results["q_general"] - results["statistic"], 0), np.nan)
    return found | {"q_shape": q, "p_shape": pvalue(q, df)}


STATISTIC = ItemStatistic("shape", COLUMNS, compute, weighted, needs=("association",))
