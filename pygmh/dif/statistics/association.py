"""The generalized tests that look beyond the mean score: general association, and log-rank."""

from pygmh.dif.statistics.base import Column, Columns, FinalTables, ItemStatistic, Weights
from pygmh.dif.statistics.screening import generalized_tests
from pygmh.tables.kernels.batched import Tests

COLUMNS = (
    Column("q_general", "number", "general association, which also finds DIF that keeps the mean"),
    Column("df_general", "df", "its degrees of freedom"),
    Column("p_general", "pvalue", "its p-value"),
    Column("q_logrank", "number", "the test with log-rank scores, which stresses the top score"),
    Column("p_logrank", "pvalue", "its p-value"),
)


def compute(final: FinalTables) -> Columns:
    if final.totals.categories.max() > 2:
        stack = final.tables.stack()
        general, logrank = (generalized_tests(stack, final.totals, x) for x in (None, "logrank"))
    else:  # With two scores, both are the main test without its correction.
        general = logrank = Tests(
            *(final.results[x] for x in ("uncorrected", "df", "p_uncorrected"))
        )
    return _general(general) | {"q_logrank": logrank.statistic, "p_logrank": logrank.pvalue}


def weighted(final: FinalTables, weights: Weights) -> Columns:
    """Log-rank scores need counts of people, so that test is undefined."""
    return _general(weights.generalized_tests())


def _general(tests: Tests) -> Columns:
    return dict(zip(("q_general", "df_general", "p_general"), tests, strict=True))


STATISTIC = ItemStatistic("association", COLUMNS, compute, weighted)
