"""Scores for the strata, one-sided tests, kept draws, and results in a notebook."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pygmh

GENERATOR = np.random.default_rng(3)
FOURFOLD = GENERATOR.integers(2, 9, (2, 2, 4))
ARTHRITIS = [[[6, 5, 16], [19, 7, 6]], [[7, 2, 5], [10, 0, 1]]]


def people_of(counts):
    return np.repeat(np.argwhere(counts), counts[counts > 0], axis=0).T


@pytest.mark.parametrize("rows", [2, 3])
def test_a_trend_across_strata_is_conditional_logistic_regressions_score_test(rows):
    from statsmodels.discrete.conditional_models import ConditionalLogit

    counts, u = np.random.default_rng(rows).integers(1, 7, (rows, 2, 4)), np.array([0, 1, 3, 7.0])
    row, column, stratum = people_of(counts)
    arms = np.eye(rows)[row, :-1]
    model = ConditionalLogit(column, np.c_[arms, arms * u[stratum, None]], groups=stratum)
    zero = np.zeros(2 * rows - 2)
    score = model.score(zero)
    steps = 1e-5 * np.eye(len(zero))
    information = np.array([(model.score(-h) - model.score(h)) / 2e-5 for h in steps])
    both, common = (
        score[:k] @ np.linalg.solve(information[:k, :k], score[:k]) for k in (len(zero), rows - 1)
    )
    result = pygmh.gmh_test(counts, stratum_scores=u)
    assert (result.statistic, result.df) == (pytest.approx(both - common, rel=1e-6), rows - 1)
    assert pygmh.gmh_test(counts, stratum_scores=1e8 - 3 * u).statistic == pytest.approx(
        result.statistic, rel=1e-12
    )


def test_a_scored_stratum_multiplies_its_a():
    plain, trend = (pygmh.gmh_test(FOURFOLD, stratum_scores=u) for u in (None, [1, 2, 3, 5]))
    centred = np.array([1, 2, 3, 5]) - np.average([1, 2, 3, 5], weights=plain.W_h.ravel())
    assert trend.centred_stratum_scores.ravel() == pytest.approx(centred)
    assert pytest.approx(centred[:, None, None] * plain.A) == trend.A


def test_a_trend_counts_only_the_contrasts_that_two_scores_inform():
    counts = GENERATOR.integers(2, 9, (3, 3, 3))
    counts[0, :, 1:] = 0
    assert pygmh.gmh_test(counts, stratum_scores=[0.1, 0.7, 1.9]).df == 2
    for table, scores in ((FOURFOLD, [3, 3, 3, 3]), (counts[:, :, :1], [2])):
        result = pygmh.gmh_test(table, stratum_scores=scores)
        assert result.df == 0
        assert "different scores" in result.reason


def test_strata_named_in_words_are_scored_by_label():
    row, column, stratum = people_of(FOURFOLD)
    bands = np.array(["under 40", "40-59", "60-79", "80 up"])
    data = pd.DataFrame({"row": row, "column": column, "age": bands[stratum]})
    table = pygmh.stratified_table(data, "row", "column", "age")
    with pytest.raises(pygmh.InputError, match="mapping from each label"):
        pygmh.gmh_test(table, stratum_scores=[1, 2, 3, 4])
    by_label = pygmh.gmh_test(table, stratum_scores=dict(zip(bands, range(4), strict=True)))
    expected = pygmh.gmh_test(FOURFOLD, stratum_scores=range(4)).statistic
    assert by_label.statistic == pytest.approx(expected)


@pytest.mark.parametrize("levels", [5, 1000])
@pytest.mark.parametrize("alternative", ["less", "greater"])
def test_one_sided_van_elteren_is_wilcoxon_in_one_stratum(levels, alternative):
    values = np.random.default_rng(1).integers(0, levels, 600)
    data = pd.DataFrame({"arm": np.repeat(["a", "b"], 300), "y": values})
    table = pygmh.stratified_table(data, "arm", "y", treatment="b")
    ours = pygmh.gmh_test(table, "row_means", column_scores="modridit", alternative=alternative)
    peer = stats.mannwhitneyu(values[300:], values[:300], False, alternative)
    assert ours.pvalue == pytest.approx(peer.pvalue)
    assert "arm = b goes with a higher score of y" in repr(ours)


def test_the_trend_tests_z_has_the_correlations_sign():
    counts = np.array([[[9], [2]], [[6], [5]], [[3], [9]]])
    row, column, _ = people_of(counts)
    z = stats.pearsonr(-row, column).statistic * np.sqrt(len(row) - 1)
    result = pygmh.gmh_test(
        counts, "correlation", row_scores=[3, 2, 1], column_scores=[0, 1], alternative="less"
    )
    assert (result.z, result.pvalue) == pytest.approx((z, stats.norm.cdf(z)))
    assert result.direction.endswith("score of row (highest at 1) goes with column 2")


def test_a_one_sided_test_needs_one_contrast_and_a_direction():
    with pytest.raises(pygmh.InputError, match="one contrast"):
        pygmh.gmh_test(ARTHRITIS, alternative="less")
    data = pd.DataFrame({"exposed": [0, 0, 1, 1], "y": [1, 2, 2, 3]})
    with pytest.raises(pygmh.InputError, match="treatment=1"):
        pygmh.gmh_test(
            pygmh.stratified_table(data, "exposed", "y"), "row_means", alternative="less"
        )


@pytest.mark.parametrize(
    ("hypothesis", "scores", "side"),
    [("correlation", {}, "row"), ("row_means", {"column_scores": "modridit"}, "column")],
)
def test_a_one_sided_test_never_scores_the_treatment_or_the_event_lower(hypothesis, scores, side):
    data = pd.DataFrame({"arm": ["active"] * 2 + ["placebo"] * 2, "y": list("YNYN")})
    data["n"] = [16, 11, 5, 20]
    table = pygmh.stratified_table(data, "arm", "y", weight="n", treatment="active", event="Y")
    with pytest.raises(pygmh.InputError, match=rf"Give `{side}_scores=\[1, 0\]` for a z that"):
        pygmh.gmh_test(table, hypothesis, alternative="greater", **scores)
    advised = pygmh.gmh_test(table, hypothesis, alternative="greater", **{f"{side}_scores": [1, 0]})
    r = np.corrcoef(*np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], data["n"], axis=1))[0, 1]
    assert advised.pvalue == pytest.approx(stats.norm.sf(r * np.sqrt(51)))


def test_a_one_sided_test_of_own_contrasts_waits_for_the_event():
    data = pd.DataFrame({"dose": [0, 0, 1, 1, 2, 2], "y": [0, 1] * 3, "n": [9, 2, 6, 5, 3, 9]})
    table = pygmh.stratified_table(data, "dose", "y", weight="n")
    with pytest.raises(pygmh.InputError, match="event=1"):
        pygmh.gmh_test(table, row_contrasts=[-2, 1, 1], alternative="greater")
    assert pygmh.gmh_test(table, "correlation", alternative="greater").pvalue < 0.01


def test_a_summary_of_two_arms_has_one_sign():
    z = pygmh.summarize_table(ARTHRITIS).to_frame().set_index("measure")["z"].dropna()
    assert z.to_dict() == {"van_elteren": pytest.approx(np.sqrt(15.0041), abs=1e-4)}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scores", ["rank", "ridit", "modridit", "logrank", "logrank_ties"])
def test_the_strata_of_an_empty_table_are_scored_without_a_warning(scores):
    result = pygmh.gmh_test(np.zeros((2, 2, 3)), stratum_scores=scores)
    assert result.reason == "the table holds nobody"


def test_kept_draws_give_the_same_pvalue():
    kept = pygmh.monte_carlo_test(FOURFOLD, resamples=500, keep_draws=True)
    plain = pygmh.monte_carlo_test(FOURFOLD, resamples=500)
    assert plain.draws is None
    assert len(kept.draws) == 500
    assert plain.pvalue == (1 + (kept.draws >= kept.statistic - 1e-9).sum()) / 501


def test_matrices_are_labelled_by_cell():
    result = pygmh.gmh_test(ARTHRITIS)
    assert result.matrix("n", 2).loc["(2, 1)", "n"] == 10
    assert result.matrix("n").loc[("1", "(1, 3)"), "n"] == 16
    assert result.matrix("A", 1).loc["(1 − 2, 2 − 3)"].tolist() == [0, 0, 1, -1, -1, 1]


def test_a_notebook_shows_tables_whose_labels_stay_text():
    data = pd.DataFrame({"<i>arm": ["<b>a", "<b>a", "c", "c"] * 3, "y": list("uvuv") * 3})
    table = pygmh.stratified_table(data, "<i>arm", "y")
    for show in (lambda x: x, pygmh.summarize_table, pygmh.gmh_test, pygmh.common_odds_ratio):
        html = show(table)._repr_html_()
        assert "<table" in html
        assert "&lt;b&gt;a" in html
        assert "<b>" not in html
        assert "<i>" not in html
