import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.figure import Figure
from statsmodels.stats.proportion import proportion_confint

import pygmh
from pygmh.dif.result import matched_counts
from pygmh.report.dif.profiles import item_profiles, merge_into_bands


def test_the_plots_are_figures_with_the_results_numbers(demo):
    scores = demo.filter(like="Q").rename(columns={"Q9": r"Item$\x$"})
    result = pygmh.detect_dif(scores, demo["group"], reference="North")
    plots = [
        pygmh.plot_effects(result),
        pygmh.plot_score_distributions(result),
        pygmh.plot_item(result, r"Item$\x$"),
    ]
    for plot in plots:
        assert isinstance(plot, Figure)
        plot.savefig(io.BytesIO(), dpi=30)
    drawn = [x for line in plots[0].axes[0].lines[1:] for x in line.get_xdata()]
    assert sorted(drawn) == sorted(result.table["delta"][:16])
    profile = item_profiles(matched_counts(result, result.comparison()))[17]
    assert np.diff(profile.shares @ profile.scores)[0] == pytest.approx(result.table["smd"][17])


def by_level(levels, weight=None):
    """A result from each level's scores on one item: the reference group's, then the focal's."""
    rows = [
        (level, group, score)
        for level, groups in enumerate(levels)
        for group, scores in zip("RF", groups, strict=True)
        for score in scores
    ]
    data = pd.DataFrame(rows, columns=["level", "group", "item"])
    design = weight and pygmh.SamplingDesign(weight=weight(data))
    return pygmh.detect_dif(
        data[["item"]], data["group"], reference="R", match=data["level"], design=design
    )


def test_a_level_with_few_people_is_plotted_with_its_neighbour():
    result = by_level(
        [
            ([0] * 8 + [1] * 2, [0] * 9 + [1]),
            ([0] * 5 + [1] * 5, [0] * 6 + [1] * 3),
            ([1] * 10, [1]),
        ]
    )
    reference, focal = pygmh.plot_item(result, "item").axes[0].lines
    assert focal.get_xdata() == pytest.approx([0, 1.1])
    assert focal.get_ydata() == pytest.approx([0.1, 0.4])
    assert reference.get_ydata() == pytest.approx([0.2, 0.9 * 0.5 + 0.1 * 1])


def test_a_points_interval_is_wilsons():
    rights = [(3, 0), (20, 14), (40, 33)]
    result = by_level([[[1] * k + [0] * (40 - k) for k in level] for level in rights])
    strokes = pygmh.plot_item(result, "item").axes[0].collections
    for drawn, counts in zip(strokes, np.transpose(rights), strict=True):
        expected = np.transpose(proportion_confint(counts, 40, method="wilson"))
        assert np.array(drawn.get_segments())[:, :, 1] == pytest.approx(expected)


def test_the_interval_of_a_mean_score_nears_the_normal_one():
    scores = [1] * 300 + [2] * 1500 + [4] * 200
    drawn = pygmh.plot_item(by_level([(scores, scores)]), "item").axes[0].collections[1]
    margin = 1.96 * np.std(scores) / np.sqrt(len(scores))
    assert drawn.get_segments()[0][:, 1] - np.mean(scores) == pytest.approx(
        [-margin, margin], rel=0.02
    )


def test_the_effects_are_on_the_scale_that_the_rule_cuts(demo):
    rule = {"measure": "smd", "b": 0.05, "c": 0.1}
    result = pygmh.detect_dif(
        demo.loc[:, "Q1":"Q16"], demo["group"], reference="North", class_rule=rule
    )
    (axes,) = pygmh.plot_effects(result).axes
    assert axes.get_xlabel() == "SMD (items with two scores)"
    drawn = [x for line in axes.lines[1:] for x in line.get_xdata()]
    assert sorted(drawn) == sorted(result.table["smd"])


def test_weights_move_the_points_but_people_decide_the_pools():
    half = [0] * 5 + [1] * 5
    levels = [(half, half), (half, half), (half, [0, 1])]
    result = by_level(levels, weight=lambda data: 100 + 200 * data["item"] * (data["group"] == "F"))
    reference, focal = pygmh.plot_item(result, "item").axes[0].lines
    assert reference.get_ydata() == pytest.approx([0.5, 0.5])
    assert focal.get_ydata() == pytest.approx([0.75, 0.75])
    interval = pygmh.plot_effects(result).axes[0].collections[0].get_segments()[0][:, 0]
    assert np.ptp(interval) / result.table["delta_se"][0] == pytest.approx(2 * 2.00758, rel=1e-5)


def test_weights_move_the_distribution():
    half = [0] * 5 + [1] * 5
    result = by_level([(half, half)] * 2, weight=lambda data: 1 + 2 * data["level"])
    for line in pygmh.plot_score_distributions(result).axes[0].lines:
        assert line.get_ydata() == pytest.approx([0.25, 0.75])


def test_a_rare_score_shares_a_bar_with_its_neighbour():
    scores = [0] * 10 + [1] * 7 + [2] * 3
    result = by_level([(scores, scores), ([0] * 5 + [1] * 15, [0] * 15 + [1] * 5)])
    bars = pygmh.plot_item(result, "item").axes[1]
    assert [label.get_text() for label in bars.get_xticklabels()] == ["0", "1 to 2"]
    assert [40 * bar.get_height() for bar in bars.patches] == pytest.approx([15, 25, 25, 15])


def test_an_item_that_few_of_a_group_answered_has_no_points(demo):
    scores = demo.filter(like="Q").astype(float)
    scores.loc[demo.index[demo["group"] == "South"][9:], "Q18"] = np.nan
    result = pygmh.detect_dif(scores, demo["group"], reference="North", field_test="Q18")
    (axes,) = pygmh.plot_item(result, "Q18").axes
    assert [len(line.get_xdata()) for line in axes.lines] == [0, 0]


@pytest.mark.parametrize("size", [10, 25, 200, 694])
def test_each_point_of_a_distribution_stands_for_ten_people(demo, size):
    data = demo.drop(demo.index[demo["group"] == "South"][size:])
    result = pygmh.detect_dif(
        data.filter(like="Q"), data["group"], reference="North", purification="none"
    )
    totals = data.filter(like="Q").sum(axis=1).groupby(data["group"])
    curves = [line.get_data() for line in pygmh.plot_score_distributions(result).axes[0].lines]
    for (x, y), people, mean in zip(curves, totals.size(), totals.mean(), strict=True):
        assert (people * y).round(6).min() >= 10
        assert x @ y == pytest.approx(mean)


@given(arrays(int, (2, 3, 8), elements=st.integers(0, 14)), st.integers(0, 30))
def test_every_pool_has_ten_people_of_each_group(people, wanted):
    for table, pool in enumerate(merge_into_bands(people, wanted)):
        if people[:, table].sum(axis=1).min() < 10:
            assert set(pool) == {-1}
            continue
        assert set(np.diff(pool, prepend=0)) <= {0, 1}
        assert min(np.bincount(pool, group).min() for group in people[:, table]) >= 10
