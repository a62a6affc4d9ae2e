import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pygmh
from pygmh.tables import gmh
from pygmh.tables.kernels.scores import NAMED_SCORES


def trial(people, strata, seed=0):
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"arm": np.arange(people) % 2, "site": random.integers(0, strata, people)})
    return data.assign(y=(random.normal(data["site"] / strata - 0.1 * data["arm"])).round(4))


def arms_by_site(data):
    for _, site in data.groupby("site"):
        first, second = (site["y"][site["arm"] == arm].to_numpy() for arm in (0, 1))
        if len(first) and len(second):
            yield first, second


def test_van_elteren_on_a_continuous_endpoint_adds_up_scipys_wilcoxon_statistics():
    data = trial(3000, 4)
    deviation = variance = 0
    for a, b in arms_by_site(data):
        N, ties = len(a) + len(b), stats.tiecorrect(stats.rankdata([*a, *b]))
        deviation += (stats.mannwhitneyu(a, b).statistic - len(a) * len(b) / 2) / (N + 1)
        variance += ties * len(a) * len(b) / (12 * (N + 1))
    table = pygmh.stratified_table(data, "arm", "y", "site")
    result = pygmh.gmh_test(table, "row_means", column_scores="modridit")
    assert (result.statistic, result.df) == (pytest.approx(deviation**2 / variance), 1)
    rows = pygmh.summarize_table(table).to_frame().set_index("measure")
    assert rows.loc["van_elteren", "statistic"] == pytest.approx(deviation**2 / variance)
    assert "too many levels" in rows.loc["general", "note"]
    with pytest.raises(pygmh.InputError, match="van Elteren"):
        pygmh.gmh_test(table)


def test_memory_follows_the_people_and_not_levels_times_strata():
    data = trial(6000, 1000)
    tracemalloc.start()
    table = pygmh.stratified_table(data, "arm", "y", "site")
    pygmh.gmh_test(table, "row_means", column_scores="modridit")
    pygmh.mann_whitney_probability(table)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * math.prod(table.shape) / 5


def test_two_continuous_sides_give_spearmans_correlation():
    data = trial(500, 1).assign(x=lambda d: d["y"] + np.sin(d.index) * 9)
    table = pygmh.stratified_table(data, "x", "y")
    result = pygmh.gmh_test(table, "correlation", row_scores="rank", column_scores="rank")
    assert result.statistic == pytest.approx(499 * stats.spearmanr(data["x"], data["y"])[0] ** 2)


@pytest.mark.parametrize("hypothesis", ["row_means", "column_means", "correlation"])
@pytest.mark.parametrize("kind", [*NAMED_SCORES, "offset"])
def test_the_form_for_many_levels_equals_the_literal_one(monkeypatch, hypothesis, kind):
    for seed in range(6):
        random = np.random.default_rng(seed)
        table = random.poisson(0.2 + seed, (3, 4, 5)) * random.integers(0, 2, (3, 1, 5))
        table[0, 0, 0] *= 10**6
        scores = {
            f"{side}_scores": 1e8 + np.arange(size) ** 2 if kind == "offset" else kind
            for side, size in (("row", 3), ("column", 4))
        }
        results = []
        for is_costly in (False, True):
            monkeypatch.setattr(gmh, "is_costly", lambda shape, answer=is_costly: answer)
            results.append(pygmh.gmh_test(table, hypothesis, **scores))
        literal, scored = results
        assert type(scored) is not type(literal)
        assert scored.df == literal.df
        assert scored.statistic == pytest.approx(literal.statistic, rel=1e-9, nan_ok=True)
        assert np.array_equal(scored.V, literal.V)


def test_the_mann_whitney_probability_counts_every_pair():
    data = trial(90, 3).round({"y": 0})
    weights, chances, variances = [], [], []
    for a, b in arms_by_site(data):
        wins = (a[:, None] > b) + (a[:, None] == b) / 2
        weights.append(wins.size / (len(a) + len(b) + 1))
        chances.append(wins.mean())
        variances.append(wins.mean(1).var(ddof=1) / len(a) + wins.mean(0).var(ddof=1) / len(b))
    w = np.array(weights) / sum(weights)
    table = pygmh.stratified_table(data, "arm", "y", "site")
    result = pygmh.mann_whitney_probability(table, treatment=0)
    assert result.estimate == pytest.approx(w @ chances)
    assert result.standard_error == pytest.approx(math.sqrt(w**2 @ variances))
    assert result.by_stratum()["estimate"].tolist() == pytest.approx(chances)
    low, high = result.confidence_interval()
    assert 0 < low < result.estimate < high < 1


def test_matched_pairs_get_the_error_of_a_proportion():
    result = pygmh.mann_whitney_probability([[[0, 1], [1, 0]]] * 30 + [[[1, 0], [0, 1]]] * 10)
    assert result.estimate == pytest.approx(0.75)
    assert result.standard_error == pytest.approx(math.sqrt(0.75 * 0.25 / 40))


def test_complete_separation_has_no_interval_and_says_so():
    result = pygmh.mann_whitney_probability([[0, 0, 7], [3, 3, 0]])
    assert result.estimate == 1
    assert np.isnan(result.confidence_interval()).all()
    assert "no width" in result.reason


def test_the_cumulative_odds_ratio_by_hand():
    # The cuts give 16/11 against 6/26, and 21/6 against 13/19. The empty level adds no cut.
    result = pygmh.cumulative_odds_ratio([[6, 5, 0, 16], [19, 7, 0, 6]])
    assert result.estimate == pytest.approx((16 * 26 + 21 * 19) / (11 * 6 + 6 * 13))
    one_cut = pygmh.cumulative_odds_ratio([[4, 9], [7, 3]])
    assert one_cut.standard_error == pytest.approx(math.sqrt(1 / 4 + 1 / 9 + 1 / 7 + 1 / 3))


def test_scores_order_text_levels():
    crosstab = pd.DataFrame([[16, 6, 5], [6, 19, 7]], ["drug", "placebo"], ["hi", "lo", "mid"])
    in_order = [[6, 5, 16], [19, 7, 6]]
    expected = pygmh.summarize_table(in_order).to_frame()[["statistic", "estimate", "low"]]
    for scores in ([3, 1, 2], {"lo": 1, "mid": 2, "hi": 3}):
        summary = pygmh.summarize_table(crosstab, column_scores=scores)
        pd.testing.assert_frame_equal(summary.to_frame()[expected.columns], expected)
        assert "nearer to hi" in repr(summary)
    with pytest.raises(pygmh.InputError, match="no order"):
        pygmh.mann_whitney_probability(crosstab)
