from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pygmh
from pygmh.verify.second.statistics import generalized

STRATA = [[[12, 7, 3], [6, 9, 8]], [[10, 10, 5], [4, 11, 12]]]


def test_the_matrices_of_a_table_worked_by_hand():
    result = pygmh.gmh_test([[3, 1], [2, 4]])
    assert result.n.tolist() == [[3, 2, 1, 4]]
    assert result.m[0] == pytest.approx([2, 3, 2, 3])
    assert result.A[0].tolist() == [[1, -1, -1, 1]]
    variance = float(Fraction(4 * 6 * 5 * 5, 10 * 10 * 9))
    assert result.V[0] == pytest.approx(variance * np.outer([1, -1, -1, 1], [1, -1, -1, 1]))
    assert (result.G[0], result.W[0, 0]) == pytest.approx((4, 16 * variance))
    assert (result.statistic, result.df) == (pytest.approx(1.5), 1)


def test_the_exposed_matrices_give_the_statistic():
    result = pygmh.gmh_test(STRATA)
    G = sum(A @ (n - m) for A, n, m in zip(result.A, result.n, result.m, strict=True))
    W = sum(A @ V @ A.T for A, V in zip(result.A, result.V, strict=True))
    assert G @ np.linalg.solve(W, G) == pytest.approx(result.statistic)


def test_strata_without_two_people_are_dropped_and_named():
    result = pygmh.gmh_test([np.zeros((2, 3)), *STRATA, [[0, 1, 0], [0, 0, 0]]])
    assert (result.strata_used.tolist(), result.strata_dropped.tolist()) == ([1, 2], [0, 3])


@pytest.mark.parametrize("hypothesis", ["general", "row_means", "column_means", "correlation"])
@pytest.mark.parametrize("table", [np.zeros((2, 3, 2)), [[1, 0], [0, 0]], [[3, 4]], [[3], [4]]])
def test_a_table_without_information_gives_an_undefined_test(table, hypothesis):
    result = pygmh.gmh_test(table, hypothesis)
    assert np.isnan([result.statistic, result.pvalue]).all()
    assert result.df == 0
    assert "undefined" in repr(result)
    assert result.reason


@pytest.mark.parametrize("crowd", [10**4, 10**7, 10**11])
@pytest.mark.parametrize("shift", range(3))
def test_one_person_beside_a_crowd_keeps_rank_and_digits(crowd, shift):
    stratum = np.roll([[crowd, crowd + 7, 0], [crowd + 1000, crowd, 0], [0, 0, 1]], shift, (0, 1))
    strata = [stratum.tolist(), (stratum + np.eye(3, dtype=int)).tolist()]
    statistic, df, _ = generalized(strata, strata[0], "general")
    result = pygmh.gmh_test(strata)
    assert (result.statistic, result.df) == (pytest.approx(statistic, rel=1e-11), df)


def test_an_array_has_strata_last_and_a_list_has_them_first():
    array = np.moveaxis(np.array(STRATA, np.int8), 0, 2)
    assert pygmh.gmh_test(array).statistic == pygmh.gmh_test(STRATA).statistic


def test_crosstabs_are_aligned_by_label():
    first = pd.DataFrame(STRATA[0], index=["a", "b"], columns=[0, 5, 100])
    second = pd.DataFrame([[12, 4], [5, 10]], index=["b", "a"], columns=[100, 0])
    aligned = [STRATA[0], [[10, 0, 5], [4, 0, 12]]]
    expected = pygmh.gmh_test(aligned, "row_means", column_scores=[0, 5, 100])
    assert pygmh.gmh_test([first, second], "row_means").statistic == expected.statistic


def test_own_contrasts():
    table = np.array([[9, 4, 2], [5, 5, 5], [1, 6, 8]])
    merged = np.array([table[0] + table[1], table[2]])
    own = pygmh.gmh_test(table, row_contrasts=[[1, 1, -2]])
    assert own.df == 2
    assert own.statistic == pytest.approx(stats.chi2_contingency(merged).statistic * 44 / 45)
    redundant = pygmh.gmh_test(table, column_contrasts=[[1, -1, 0], [0, 1, -1], [1, 0, -1]])
    assert (redundant.statistic, redundant.df) == (
        pytest.approx(pygmh.gmh_test(table).statistic),
        4,
    )


def test_contrasts_too_close_for_floating_point_give_a_reason_and_no_number():
    result = pygmh.gmh_test(
        [[9, 4, 2, 3], [1, 6, 8, 2]], column_contrasts=[[1, -1, 0, 0], [1, -1, 8e-6, 0]]
    )
    assert np.isnan(result.statistic)
    assert "nearly dependent" in result.reason


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        ([[1, -2], [3, 4]], {}, r"-2 at .*\[0, 1, 0\]"),
        ([[1, np.nan], [3, 4]], {}, "nan"),
        ([[1, np.inf], [3, 4]], {}, "inf"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 2), {}, "nan"),
        ([["a", "b"], ["c", "d"]], {}, "must hold counts"),
        ([[1, 2], [3]], {}, "ragged"),
        ([1, 2], {}, "shape"),
        (np.ones((2, 2, 2, 2)), {}, "shape"),
        (pd.crosstab(pd.Series([0, 1]), pd.Series([0, 1]), margins=True), {}, "margins"),
        (STRATA, {"hypothesis": "rowmeans"}, "Did you mean 'row_means'"),
        (STRATA, {"hypothesis": "row_means", "column_scores": [1, 2]}, "each of the 3 levels"),
        (STRATA, {"column_scores": [1, 2]}, "each of the 3 levels"),
        (STRATA, {"hypothesis": "row_means", "column_scores": [1, 2, np.nan]}, "finite"),
        (STRATA, {"hypothesis": "row_means", "column_scores": "ranks"}, "Did you mean 'rank'"),
        (STRATA, {"column_contrasts": [[1, -1]]}, "each of the 3 levels"),
        (STRATA, {"row_contrasts": [1, -1], "row_scores": "rank"}, "not both"),
    ],
)
def test_bad_input(table, options, words):
    with pytest.raises(ValueError, match=words):
        pygmh.gmh_test(table, **options)


def test_scores_and_contrasts_in_pandas_go_by_label():
    by_label = pd.Series([10, 1, 0], index=pd.RangeIndex(3, 0, -1))
    expected = pygmh.gmh_test(STRATA, "row_means", column_scores=[0, 1, 10]).statistic
    assert pygmh.gmh_test(STRATA, "row_means", column_scores=by_label).statistic == expected
    assert pygmh.gmh_test(STRATA, column_contrasts=by_label.to_frame().T).statistic == expected


def test_a_crosstabs_blank_level_is_left_out_and_its_totals_are_refused():
    rows, columns = pd.Series([*"aabbab", None]), pd.Series([0, 1, 1, 2, None, 2, 0])
    with_blanks = pygmh.gmh_test(pd.crosstab(rows, columns, dropna=False))
    assert with_blanks.table.counts[:, :, 0].tolist() == [[1, 1, 0], [0, 1, 2]]
    assert with_blanks.table.left_out == {"no row_0": 1, "no col_0": 1}
    with pytest.raises(ValueError, match="'Gesamt' margins"):
        pygmh.gmh_test(pd.crosstab(rows, columns, margins=True, margins_name="Gesamt"))
