import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh.dif.classes import class_names
from pygmh.dif.settings import Settings


def analyse(data, **options):
    options = {"reference": "North"} | options
    return pygmh.detect_dif(data.filter(like="Q"), data["group"], **options)


def test_the_demo_finds_what_was_planted(demo):
    table = analyse(demo).table.set_index("item")
    signs = table["dif_class"].str[-1]
    assert signs[signs != "A"].to_dict() == {"Q4": "-", "Q9": "-", "Q13": "+", "Q18": "-"}


@pytest.mark.parametrize("long_id", [2**63 + 1, 10**20])
def test_an_item_named_by_a_long_number_keeps_its_name(demo, long_id):
    names = [*range(19), long_id]
    items = demo.filter(like="Q").set_axis(pd.Index(names, dtype=object), axis=1)
    assert pygmh.detect_dif(items, demo["group"], reference="North").table["item"].tolist() == names


def test_the_columns_of_release_0_2_keep_their_places(demo):
    assert " ".join(analyse(demo).table.columns).startswith(
        "item group reference focal categories n_reference n_focal n_matched statistic df pvalue "
        "p_adjusted q_general df_general p_general q_logrank p_logrank odds_ratio delta delta_se "
        "smd smd_se effect_size dif_class anchor note delta_unpurified class_unpurified "
        "inconclusive mean_reference mean_focal caution "
    )


def test_an_item_worked_by_hand():
    # One stratum: 30 of 40 right in the reference group, and 10 of 20 in the focal group.
    scores = np.repeat([1, 0, 1, 0], [30, 10, 10, 10])[:, np.newaxis]
    group = np.repeat(["r", "f"], [40, 20])
    row = pygmh.detect_dif(scores, group, reference="r", match=np.zeros(60)).table.iloc[0]
    variance = 40 * 20 * 40 * 20 / (60 * 60 * 59)
    assert row["statistic"] == pytest.approx((30 - 40 * 40 / 60 - 0.5) ** 2 / variance)
    assert (row["odds_ratio"], row["smd"]) == pytest.approx((3, -0.25))
    assert row["delta"] == pytest.approx(-2.35 * np.log(3))
    assert row["delta_se"] == pytest.approx(2.35 * np.sqrt(1 / 30 + 3 / 10))
    assert (row["dif_class"], row["note"]) == ("", "fewer than 50 matched people in a group")


@pytest.mark.parametrize("item", ["Q4", "Q1", "Q18"])
def test_an_items_table_gives_its_row(demo, item):
    result = analyse(demo)
    row, table = result.table.set_index("item").loc[item], result.item_table(item)
    assert np.asarray(table).sum() == row["n_matched"]
    assert pygmh.gmh_test(table).statistic == pytest.approx(row["q_general"])
    logrank = pygmh.gmh_test(table, "row_means", column_scores="logrank")
    assert logrank.statistic == pytest.approx(row["q_logrank"])
    if row["categories"] == 2:
        assert pygmh.common_odds_ratio(table).estimate == pytest.approx(row["odds_ratio"])


@pytest.mark.parametrize("purification", ["none", "median", "two-stage", "iterative", "stepwise"])
def test_an_item_that_everyone_gets_right_changes_no_other_row(purification):
    bank = pygmh.simulation.ItemBank.random(5, "rasch", np.random.default_rng(0))
    responses, group = pygmh.simulation.simulate_test(
        bank, 4000, 4000, dif_items=range(4), pattern="balanced", shift=1
    )
    before, after = (
        pygmh.detect_dif(each, group, reference="reference", purification=purification).table
        for each in (responses, responses.assign(easy=1))
    )
    pd.testing.assert_frame_equal(
        after[:-1].drop(columns="caution"), before.drop(columns="caution")
    )
    easy = after.iloc[-1]
    assert easy[["statistic", "pvalue", "p_adjusted", "delta"]].isna().all()
    assert (easy["dif_class"], easy["df"]) == ("", 0)
    assert "same score" in easy["note"]


def test_several_focal_groups_are_compared_one_at_a_time(demo):
    demo["group"] = demo["group"].mask(demo["id"] % 4 == 0, "East")
    together = analyse(demo)
    alone = analyse(demo[demo["group"] != "East"])
    pd.testing.assert_frame_equal(together.table[20:].reset_index(drop=True), alone.table)
    pd.testing.assert_frame_equal(analyse(demo, focal="South").table, alone.table)
    assert alone.omnibus.empty

    anchors = together.table.groupby("item")["anchor"].all()
    demo["score"] = demo[[*{*anchors.index[anchors], "Q18"}]].sum(axis=1)
    table = pygmh.stratified_table(demo, "group", "Q18", "score")
    row = together.omnibus.set_index("item").loc["Q18"]
    assert (row["q_general"], row["df_general"]) == (
        pytest.approx(pygmh.gmh_test(table).statistic),
        6,
    )
    assert row["q_row_means"] == pytest.approx(pygmh.gmh_test(table, "row_means").statistic)


def test_everyone_left_out_is_accounted_for(demo):
    demo = demo.dropna().set_index("id").astype({"group": object})
    demo.loc[1001, "group"], demo.loc[1002, "group"] = None, "East"
    demo.loc[1003, "Q1":] = np.nan
    demo.loc[1004, "Q1":"Q5"] = np.nan
    result = analyse(demo, focal="South")
    assert result.people_left_out["reason"].to_dict() == {
        1001: "no group",
        1002: "a group that was not compared",
        1003: "no response to any item",
        1004: "a pattern of blanks that nobody in the other group has",
    }
    assert result.left_out["people"].tolist() == [1, 1, 1, 1]


def test_a_series_is_aligned_by_label(demo):
    shuffled = demo["group"].sample(frac=1, random_state=0)
    aligned = pygmh.detect_dif(demo.filter(like="Q"), shuffled, reference="North")
    pd.testing.assert_frame_equal(aligned.table, analyse(demo).table)


@pytest.mark.parametrize(
    "dtype",
    [
        "int8",
        "uint16",
        "float32",
        "Int64",
        "Float64",
        "category",
        "string",
        object,
        "Sparse[float]",
    ],
)
def test_the_type_of_the_scores_changes_nothing(demo, dtype):
    converted = demo.astype(dict.fromkeys(demo.filter(like="Q"), dtype))
    pd.testing.assert_frame_equal(analyse(converted).table, analyse(demo).table)


@pytest.mark.parametrize("convert", [np.ascontiguousarray, np.asfortranarray, np.ndarray.tolist])
def test_an_array_is_analysed_like_a_frame_and_left_untouched(demo, convert):
    scores = demo.filter(like="Q").to_numpy(np.int8)
    given = convert(scores.copy())
    table = pygmh.detect_dif(given, list(demo["group"]), reference="North", missing_codes=[3]).table
    expected = analyse(demo, missing_codes=[3]).table
    pd.testing.assert_frame_equal(table.drop(columns="item"), expected.drop(columns="item"))
    assert np.array_equal(given, scores)


def test_more_people_in_a_cell_than_sixteen_bits_hold():
    scores = np.repeat([1, 0, 1, 0], [140_000, 10, 70_000, 10])[:, np.newaxis]
    group = np.repeat([0, 1], [140_010, 70_010])
    result = pygmh.detect_dif(scores, group, reference=0, match=np.zeros(len(group)))
    assert result.table["odds_ratio"][0] == pytest.approx(2)


@pytest.mark.parametrize(
    ("categories", "pvalue", "effect", "se", "expected"),
    [
        (2, 0.05, -3, 0.1, "A"),
        (2, 0.01, -0.99, 0.1, "A"),
        (2, 0.01, -1, 0.1, "B-"),
        (2, 0.01, 1.49, 0.01, "B+"),
        (2, 0.01, 1.5, 0.3, "C+"),
        (2, 0.01, -1.5, 0.31, "B-"),
        (2, 0.01, -np.inf, np.nan, "C-"),
        (2, np.nan, np.nan, np.nan, ""),
        (3, 0.01, 0.17, 1, "AA"),
        (3, 0.01, 0.25, 1, "BB+"),
        (3, 0.01, -0.251, 1, "CC-"),
        (3, 0.05, 1, 1, "AA"),
    ],
)
def test_the_boundaries_of_the_classes(categories, pvalue, effect, se, expected):
    row = {
        "is_polytomous": categories > 2,
        "pvalue": pvalue,
        "delta": effect,
        "effect_size": effect,
        "delta_se": se,
        "effect_size_se": se,
        "matched_reference": 50,
        "matched_focal": 50,
    }
    assert (
        class_names({name: np.array([value]) for name, value in row.items()}, Settings())[0]
        == expected
    )


def test_thresholds_alpha_and_the_least_size_are_settings(demo):
    def classes(**options):
        return analyse(demo, purification="none", **options).table.set_index("item")["dif_class"]

    assert classes(delta_thresholds=(3, 4), effect_size_thresholds=(1, 2)).isin(["A", "AA"]).all()
    assert classes(alpha=1e-20).isin(["A", "AA"]).all()
    assert (classes(min_group_size=700) == "").all()


def test_it_prints_within_100_columns_whatever_the_names(demo):
    result = analyse(demo.rename(columns={"Q4": "Q\x1b[31m<b>" + "long" * 40}))
    assert max(map(len, repr(result).splitlines())) <= 100
    assert "\x1b" not in repr(result)
    assert "<b>" not in result._repr_html_()
