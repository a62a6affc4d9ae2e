"""A result says only what was shown, and nothing of a few people."""

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh.dif.columns import COLUMNS, OMNIBUS_COLUMNS


def analyse(data, **options):
    return pygmh.detect_dif(data.filter(like="Q"), data["group"], reference="North", **options)


def statistics(declared):
    return [name for name, column in declared.items() if column.kind in ("number", "pvalue")]


def with_focal(demo, people):
    return demo.drop(demo.index[demo["group"] == "South"][people:])


def test_an_a_is_inconclusive_where_its_interval_reaches_class_c(demo):
    data = with_focal(demo, 200).dropna()
    table = analyse(data).table
    deviation = data.filter(like="Q").std().to_numpy()
    reaches = np.where(
        table["categories"] == 2,
        table["delta"].abs() + 1.96 * table["delta_se"] >= 1.5,
        (table["smd"].abs() + 1.96 * table["smd_se"]) / deviation > 0.25,
    )
    is_a = table["dif_class"].isin(["A", "AA"])
    assert table["inconclusive"].equals(is_a & reaches)
    assert 0 < table["inconclusive"].sum() < is_a.sum()


def test_the_groups_mean_scores(demo):
    means = demo.filter(like="Q").groupby(demo["group"]).mean()
    table = analyse(demo).table
    assert table["mean_reference"].to_numpy() == pytest.approx(means.loc["North"])
    assert table["mean_focal"].to_numpy() == pytest.approx(means.loc["South"])


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ({"min_group_size": 200}, "fewer than 200 matched people in a group"),
        ({"min_group_size": 200, "min_focal_size": 100}, ""),
        ({"min_focal_size": 151}, "fewer than 151 matched people in the focal group"),
        ({"min_total_size": 1100}, "fewer than 1,100 matched people in both groups together"),
    ],
)
def test_the_minimum_sizes_and_their_caution(demo, options, note):
    table = analyse(with_focal(demo, 150), **options).table
    assert set(table["note"]) == {note}
    assert set(table["dif_class"] == "") == {bool(note)}
    assert set(table["caution"].str.contains("too small to classify")) == {bool(note)}


def test_a_group_under_ten_is_only_counted(demo):
    demo = demo.dropna(ignore_index=True)
    demo.loc[:11, "group"] = "East"
    demo.loc[:2, "Q1":] = np.nan  # Those who answered nothing hide nobody.
    result = analyse(demo)
    pd.testing.assert_frame_equal(result.table, analyse(demo[12:]).table)
    assert result.omnibus.empty
    assert result.left_out.to_numpy().tolist() == [
        ["a group of fewer than 10 people (East)", 12, None]
    ]
    with pytest.raises(pygmh.InputError, match="fewer than 10 people with answers are in East"):
        analyse(demo, focal="East")


def test_an_item_that_under_ten_of_a_group_answered_shows_no_statistic(demo):
    demo["group"] = demo["group"].mask(demo.index < 300, "East")
    demo["Q1"] = demo["Q1"].mask((demo.index >= 9) & (demo.index < 300))
    result = analyse(demo)
    row = result.table.iloc[0]
    assert (row["focal"], row["n_focal"], row["df"]) == ("East", 9, 0)
    assert row[statistics(COLUMNS)].dropna().index.tolist() == ["mean_reference"]
    assert result.omnibus.loc[0, statistics(OMNIBUS_COLUMNS)].isna().all()
    assert "fewer than 10 matched people" in row["note"] == result.omnibus["note"][0]
    with pytest.raises(pygmh.InputError, match=r"'Q1' has fewer than 10.*min_group_size"):
        analyse(demo, min_group_size=5)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda data: (data.assign(Q1=1)[["group", "Q1"]], {}), "columns of scores"),
        (lambda data: (data[["group", "Q1"]], {}), "cannot be matched on itself"),
        (lambda data: (data, {"by": data["group"]}), "both groups occur within"),
    ],
)
def test_nothing_to_test_is_bad_input(demo, change, words):
    data, options = change(demo)
    with pytest.raises(pygmh.InputError, match=f"No item could be tested.*{words}"):
        analyse(data, **options)
