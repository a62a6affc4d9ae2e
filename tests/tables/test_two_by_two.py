import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from scipy import stats
from scipy.stats.contingency import odds_ratio
from statsmodels.stats.contingency_tables import StratifiedTable

import pygmh

UCB = np.moveaxis(
    [
        [[512, 89], [313, 19]],
        [[353, 17], [207, 8]],
        [[120, 202], [205, 391]],
        [[138, 131], [279, 244]],
        [[53, 94], [138, 299]],
        [[22, 24], [351, 317]],
    ],
    0,
    2,
)
FUNCTIONS = [
    pygmh.mh_test,
    pygmh.common_odds_ratio,
    pygmh.common_risk_ratio,
    pygmh.common_risk_difference,
    pygmh.breslow_day_test,
    pygmh.mantel_fleiss,
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_larger_table_is_refused(function):
    with pytest.raises(ValueError, match=r"2 x 2 .* 2 x 3 x 1"):
        function([[1, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize("function", FUNCTIONS)
def test_tiny_strata_change_nothing(function):
    padded = np.dstack([UCB, np.zeros((2, 2)), [[0, 1], [0, 0]]])
    assert repr(function(padded)) == repr(function(UCB)).replace("in 6 strata", "in 8 strata")


@pytest.mark.parametrize("function", FUNCTIONS[:-1])
def test_an_empty_table_is_undefined_with_a_reason(function):
    result = function(np.zeros((2, 2, 3)))
    assert "undefined" in repr(result)
    assert result.reason


@pytest.mark.parametrize(
    ("table", "expected"), [([[6, 0], [3, 5]], math.inf), ([[0, 6], [3, 5]], 0)]
)
def test_a_zero_cell_is_never_padded(table, expected):
    result = pygmh.common_odds_ratio(table)
    assert result.estimate == expected
    assert np.isnan(result.confidence_interval()).all()
    assert math.isnan(pygmh.common_odds_ratio(table, method="logit").estimate)


def test_a_half_is_added_only_on_request():
    result = pygmh.common_odds_ratio([[2, 0], [1, 2]], method="logit", zero_correction=0.5)
    assert result.estimate == pytest.approx(2.5 * 2.5 / (0.5 * 1.5))


def test_counts_whose_products_overflow_integers():
    result = pygmh.common_odds_ratio(np.array([[4, 3], [2, 5]], np.int64) * 10**10)
    assert result.estimate == pytest.approx(20 / 6)
    assert result.standard_error == pytest.approx(math.sqrt((1 / 4 + 1 / 3 + 1 / 2 + 1 / 5) / 1e10))


def test_breslow_day_at_an_odds_ratio_of_one():
    # Each stratum has a = 1.5 ± 0.5 with the variance 1.5 / 4.
    result = pygmh.breslow_day_test([[[2, 1], [1, 2]], [[1, 2], [2, 1]], [[3, 3], [0, 0]]])
    assert (result.statistic, result.df) == (pytest.approx(2 * 0.25 / 0.375), 1)


def test_a_confidence_level_in_percent_is_refused():
    with pytest.raises(ValueError, match="between 0 and 1"):
        pygmh.common_odds_ratio(UCB).confidence_interval(95)


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize(
    "table", [[[7, 2], [3, 9]], [[0, 5], [4, 1]], [[3, 0], [0, 3]], [[900, 100], [400, 600]]]
)
def test_one_stratum_gives_fishers_exact_test(table, alternative):
    result, conditional = (
        pygmh.mh_test(table, exact=True, alternative=alternative),
        odds_ratio(table),
    )
    assert result.pvalue == pytest.approx(
        stats.fisher_exact(table, alternative).pvalue, rel=1e-9, abs=0
    )
    assert result.estimate == pytest.approx(conditional.statistic, rel=1e-8)
    assert result.confidence_interval(0.9) == pytest.approx(
        conditional.confidence_interval(0.9, alternative), rel=1e-8
    )


def test_the_exact_test_keeps_its_digits_far_in_the_tail():
    # The reference convolves SciPy's hypergeometric probabilities, with no trimming or tilting.
    lowest, chances = 0, np.ones(1)
    for (a, b), (c, d) in np.moveaxis(100 * UCB, 2, 0):
        cell = stats.hypergeom(a + b + c + d, a + b, a + c)
        window = np.arange(int(cell.mean()) - 2000, int(cell.mean()) + 2000)
        lowest, chances = lowest + window[0], np.convolve(chances, np.exp(cell.logpmf(window)))
    observed = chances[100 * UCB[0, 0].sum() - lowest]
    result = pygmh.mh_test(100 * UCB, exact=True)
    assert result.pvalue == pytest.approx(chances[chances <= observed].sum(), rel=1e-8, abs=0)
    assert result.pvalue < 1e-30
    wald = pygmh.common_odds_ratio(100 * UCB).confidence_interval()
    assert result.confidence_interval() == pytest.approx(wald, rel=1e-3)


def test_matched_pairs_give_the_sign_test():
    pairs = [[[1, 0], [0, 1]]] * 1100 + [[[0, 1], [1, 0]]] * 1000 + [[[1, 0], [1, 0]]] * 50
    result = pygmh.mh_test(pairs, exact=True)
    assert result.pvalue == pytest.approx(stats.binomtest(1100, 2100).pvalue, rel=1e-9)
    assert result.estimate == pytest.approx(1.1)


def test_the_exact_test_needs_whole_counts():
    with pytest.raises(ValueError, match="whole counts"):
        pygmh.mh_test([[1.5, 2], [3, 4]], exact=True)


def test_monte_carlo_agrees_with_complete_enumeration():
    # Each stratum's first cell is 0, 1 or 2 with chances 1/6, 4/6, 1/6. A sum of 5 or 6, or of
    # 0 or 1, is as extreme as the observed 5.
    table = [[[2, 0], [0, 2]], [[2, 0], [0, 2]], [[1, 1], [1, 1]], [[3, 0], [0, 0]]]
    result = pygmh.monte_carlo_test(table, resamples=40_000)
    assert abs(result.pvalue - 2 * 13 / 216) < 4 * result.standard_error
    assert result.standard_error == pytest.approx(math.sqrt(0.12 * 0.88 / 40_000), rel=0.05)


@pytest.mark.parametrize("hypothesis", ["general", "row_means", "column_means", "correlation"])
def test_monte_carlo_nears_chi_square_in_a_large_table(hypothesis):
    table = np.random.default_rng(1).poisson(200, (3, 4, 2))
    table[:, 1, 0] = 0
    result = pygmh.monte_carlo_test(table, hypothesis, column_scores="rank")
    expected = pygmh.gmh_test(table, hypothesis, column_scores="rank").pvalue
    assert abs(result.pvalue - expected) < 4 * result.standard_error


def test_monte_carlo_is_seeded():
    first, again, other = (pygmh.monte_carlo_test(UCB, seed=seed).pvalue for seed in (1, 1, 2))
    assert first == again != other


def test_the_halves_that_statsmodels_adds_are_not_taken_over():
    from statsmodels.stats.contingency_tables import Table2x2

    assert pygmh.common_odds_ratio(Table2x2([[5, 0], [2, 4]])).estimate == math.inf


def test_breslow_day_keeps_its_digits_beside_huge_counts():
    strata = [[[6, 8 * 10**8], [5 * 10**8, 3]], [[8 * 10**8, 2000], [0, 5]]]
    with localcontext(prec=80):
        cells = [[Decimal(count) for row in stratum for count in row] for stratum in strata]
        psi = sum(a * d / (a + b + c + d) for a, b, c, d in cells)
        psi /= sum(b * c / (a + b + c + d) for a, b, c, d in cells)
        expected = 0
        for a, b, c, d in cells:
            slope = a + d + psi * (b + c)
            e = (slope - (slope**2 - 4 * (1 - psi) * (a * d - psi * b * c)).sqrt()) / (2 - 2 * psi)
            expected += e**2 * (1 / (a - e) + 1 / (b + e) + 1 / (c + e) + 1 / (d - e))
    assert pygmh.breslow_day_test(strata).statistic == pytest.approx(float(expected), rel=1e-9)


@pytest.mark.parametrize("tarone", [False, True])
def test_the_nominal_breslow_day_pvalue_is_never_withheld(tarone):
    thin = np.dstack([[[2, 1], [1, 2]], [[1, 2], [2, 1]], [[3, 1], [1, 1]], [[2, 1], [1, 3]]])
    for counts, is_thin in ((thin, True), (100 * thin, False)):
        peer = StratifiedTable(counts.astype(float)).test_equal_odds(adjust=tarone)
        expected = stats.chi2.sf(peer.statistic, 3)
        result, summary = (
            pygmh.breslow_day_test(counts, tarone=tarone),
            pygmh.summarize_table(counts),
        )
        row = summary.to_frame().set_index("measure").loc[result.measure]
        assert result.nominal_pvalue == row["nominal_pvalue"] == pytest.approx(expected)
        assert np.isnan(result.pvalue) == np.isnan(row["pvalue"]) == is_thin
        assert (f"nominal p {expected:.4f}" in " ".join(repr(result).split())) == is_thin
        assert (f"print, is {expected:.4f}" in " ".join(repr(summary).split())) == is_thin
    assert np.isnan(pygmh.breslow_day_test(thin[:, :, 0], tarone=tarone).nominal_pvalue)
