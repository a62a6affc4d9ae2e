import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

import pygmh
from pygmh.tables.contrasts import HYPOTHESES
from pygmh.tables.kernels.batched import gmh_tests
from pygmh.tables.kernels.scores import NAMED_SCORES
from pygmh.tables.kernels.stack import TableStack

COUNTS = st.one_of(st.just(0), st.integers(0, 3), st.integers(0, 60), st.integers(0, 10**6))
LEVELS = st.integers(2, 4)
hypotheses = st.sampled_from(list(HYPOTHESES))


def tables(rows=LEVELS, columns=LEVELS, strata=st.integers(1, 5)):  # noqa: B008
    return arrays(np.int64, st.tuples(rows, columns, strata), elements=COUNTS, fill=st.nothing())


def same(statistic):
    return pytest.approx(statistic, rel=1e-9, abs=1e-9, nan_ok=True)


def assert_same_test(first, second):
    assert (first.statistic, first.df) == (same(second.statistic), second.df)


@given(tables(), hypotheses, st.randoms())
def test_the_order_of_strata_changes_nothing(table, hypothesis, random):
    order = random.sample(range(table.shape[2]), table.shape[2])
    assert_same_test(
        pygmh.gmh_test(table[:, :, order], hypothesis), pygmh.gmh_test(table, hypothesis)
    )


@given(tables(), st.randoms())
def test_relabelling_does_not_change_general_association(table, random):
    rows, columns = (random.sample(range(size), size) for size in table.shape[:2])
    assert_same_test(pygmh.gmh_test(table[rows][:, columns]), pygmh.gmh_test(table))


@given(tables(), st.sampled_from([-3, 2**-20, 1, 4096]), st.sampled_from([0, -7, 10**8]))
def test_a_linear_change_of_scores_changes_nothing(table, factor, offset):
    scores = np.arange(table.shape[1]) ** 2
    assert_same_test(
        pygmh.gmh_test(table, "row_means", column_scores=factor * scores + offset),
        pygmh.gmh_test(table, "row_means", column_scores=scores),
    )


@given(tables(), hypotheses)
def test_transposing_swaps_row_and_column_means(table, hypothesis):
    mirrored = {"row_means": "column_means", "column_means": "row_means"}.get(
        hypothesis, hypothesis
    )
    assert_same_test(
        pygmh.gmh_test(table.swapaxes(0, 1), mirrored), pygmh.gmh_test(table, hypothesis)
    )


@given(tables())
def test_wider_hypotheses_have_larger_statistics(table):
    correlation, means, general = (
        np.nan_to_num(pygmh.gmh_test(table, name).statistic)
        for name in ("correlation", "row_means", "general")
    )
    assert correlation <= means * (1 + 1e-9) + 1e-9
    assert means <= general * (1 + 1e-9) + 1e-9


@given(tables(strata=st.just(1)))
def test_one_stratum_gives_pearsons_statistic_times_a_factor(table):
    occupied = table[table.any(axis=(1, 2))][:, table.any(axis=(0, 2)), 0]
    assume(min(occupied.shape) > 1)
    pearson, N = stats.chi2_contingency(occupied, correction=False), occupied.sum()
    result = pygmh.gmh_test(table)
    assert (result.statistic, result.df) == (same(pearson.statistic * (N - 1) / N), pearson.dof)


@given(tables(st.just(2), st.just(2)), hypotheses)
def test_two_by_two_tables_give_the_mh_statistic(table, hypothesis):
    plain = pygmh.mh_test(table, correction=False)
    assert_same_test(pygmh.gmh_test(table, hypothesis), plain)
    assert not pygmh.mh_test(table).statistic > plain.statistic


@given(st.data(), LEVELS, LEVELS, hypotheses, st.sampled_from([None, *NAMED_SCORES]))
def test_the_batched_form_equals_the_definition(data, rows, columns, hypothesis, kind):
    several = data.draw(st.lists(tables(st.just(rows), st.just(columns)), min_size=1, max_size=4))
    usable = [table[:, :, table.sum(axis=(0, 1)) >= 2] for table in several]
    stack = TableStack(np.concatenate(usable, axis=2) * 1.0, np.array([t.shape[2] for t in usable]))
    asked = HYPOTHESES[hypothesis]
    batched = gmh_tests(
        stack,
        (kind or np.arange(rows) * 1.0) if asked.scores_rows else None,
        (kind or np.arange(columns) * 1.0) if asked.scores_columns else None,
    )
    for table, statistic, df in zip(several, batched.statistic, batched.df, strict=True):
        literal = pygmh.gmh_test(table, hypothesis, row_scores=kind, column_scores=kind)
        assert (statistic, df) == (same(literal.statistic), literal.df)


def test_a_stack_too_large_for_one_step_gives_the_same_tests():
    counts = np.random.default_rng(0).poisson(2, (3, 12, 30_000)) * 1.0
    batched = gmh_tests(TableStack(counts, np.full(3000, 10)))
    for table in (0, 1234, 2999):
        literal = pygmh.gmh_test(counts[:, :, 10 * table : 10 * table + 10])
        assert batched.statistic[table] == same(literal.statistic)
