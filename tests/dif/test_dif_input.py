"""Codes, keys, long data, and input that must be refused."""

import numpy as np
import pandas as pd
import pytest

import pygmh


def analyse(data, **options):
    return pygmh.detect_dif(
        data.filter(like="Q"), data["group"], **{"reference": "North"} | options
    )


def with_value(data, item, value, people=3):
    column = data[item].astype(object if isinstance(value, str) else float)
    return data.assign(**{item: column.mask(data.index < people, value)})


@pytest.mark.parametrize("code", [9, 7, -1, -99, 255, 999, np.inf])
def test_an_undeclared_code_names_the_item_the_value_and_the_option(demo, code):
    with pytest.raises(
        ValueError, match=rf"'Q2' has the value {code} in 3 cells.*missing_codes='{code}'"
    ):
        analyse(with_value(demo, "Q2", code))


@pytest.mark.parametrize("code", [9, -99, 0.5, "M"])
def test_a_declared_code_is_a_blank(demo, code):
    declared = analyse(with_value(demo, "Q2", code, 40), missing_codes=[code])
    pd.testing.assert_frame_equal(declared.table, analyse(with_value(demo, "Q2", np.nan, 40)).table)
    assert declared.table.loc[1, ["n_reference", "n_focal"]].sum() == demo["group"][40:].count()


@pytest.mark.parametrize(
    ("scores", "is_refused"),
    [
        ([0, 2], False),
        ([0, 3], False),
        ([1, 2, 3, 4, 5, 7], True),
        ([0, 1, 2, 3, 8, 9], True),
        (range(7), False),
    ],
)
def test_which_gaps_look_like_codes(demo, scores, is_refused):
    demo["Q1"] = np.resize(list(scores), len(demo))
    assert analyse(demo, max_score=10).table["categories"][0] == len(scores)
    if is_refused:
        with pytest.raises(ValueError, match="outside the scale"):
            analyse(demo)
    else:
        assert analyse(demo).table["categories"][0] == len(scores)


def test_omitted_and_zero_score_0_and_not_reached_leaves_the_table(demo):
    zeroed = analyse(with_value(demo, "Q2", 0, 200), purification="none").table
    coded, blank = with_value(demo, "Q2", 8, 200), with_value(demo, "Q2", np.nan, 200)
    pd.testing.assert_frame_equal(
        analyse(coded, omitted=iter([8]), purification="none").table, zeroed
    )
    pd.testing.assert_frame_equal(analyse(blank, missing="zero", purification="none").table, zeroed)
    unreached = analyse(coded, not_reached=[8], purification="none").table
    assert unreached["statistic"].drop(1).equals(zeroed["statistic"].drop(1))
    assert unreached.loc[1, ["n_reference", "n_focal"]].sum() == demo["group"][200:].count()


def test_a_field_test_item_is_matched_on_the_anchors_and_itself(demo):
    anchors = [f"Q{number}" for number in range(1, 11)]
    demo["Q12"] = demo["Q12"].mask(demo.index % 2 == 0)
    table = analyse(demo, anchor=anchors).table.set_index("item")
    alone = analyse(demo[["group", *anchors, "Q13"]], purification="none").table.iloc[-1]
    assert table.loc["Q13", "statistic"] == pytest.approx(alone["statistic"])
    assert list(table.index[table["anchor"]]) == anchors


def test_a_continuous_score_is_cut_like_pandas_quantiles(demo):
    demo = demo.dropna()
    score = demo.filter(like="Q").sum(axis=1) + np.random.default_rng(0).random(len(demo)).round(1)
    cut = analyse(demo, match=pd.qcut(score, 20, labels=False))
    pd.testing.assert_frame_equal(analyse(demo, match=score, match_levels=20).table, cut.table)


def test_thick_levels_hold_enough_of_each_group_and_lose_nobody(demo):
    counts = np.asarray(analyse(demo, thick=60).item_table("Q4"))
    assert counts.sum(axis=1).min() >= 60
    assert counts.sum() == demo["group"].count()


def test_the_naep_preset_drops_only_class_c(demo):
    first = analyse(demo, purification="none").table
    result = analyse(demo, preset="naep")
    assert result.history["dropped"].tolist() == [
        [],
        list(first["item"][first["dif_class"].str.startswith("C")]),
    ]


@pytest.fixture
def answers(demo):
    letters = {item: demo[item].map({1: "b", 0: "C"}) for item in demo.columns[2:18]}
    return demo.assign(**letters), dict.fromkeys(letters, "B") | dict.fromkeys(
        demo.columns[18:], "scored"
    )


def test_a_key_scores_raw_answers_beside_scored_items(demo, answers):
    raw, key = answers
    for given in (
        key,
        pd.Series(key),
        list(key.values()),
        pd.DataFrame(key.items(), columns=["item", "key"]),
    ):
        pd.testing.assert_frame_equal(analyse(raw, key=given).table, analyse(demo).table)


def test_an_item_without_a_key_is_refused(answers):
    raw, key = answers
    del key["Q20"]
    with pytest.raises(ValueError, match="no answer for item 'Q20'"):
        analyse(raw, key=key)


def test_a_key_that_nobody_chose_is_refused(answers):
    raw, key = answers
    with pytest.raises(ValueError, match="'Q3' has a key that nobody chose \\('E'"):
        analyse(raw, key=key | {"Q3": "E"})


@pytest.mark.parametrize("code", ["9", "*", "X", "omit", "NR", "None", "#REF!"])
def test_a_code_among_raw_answers_is_not_scored_wrong_unasked(answers, code):
    raw, key = answers
    with pytest.raises(ValueError, match="`omitted="):
        analyse(with_value(raw, "Q2", code), key=key)


@pytest.mark.parametrize("missing", ["separate", "zero"])
def test_long_data_give_the_results_of_wide_data(demo, missing):
    demo["Q3"] = demo["Q3"].mask(demo.index % 2 == 0)
    rows = demo.melt(["id", "group"], var_name="item", value_name="score").dropna(subset="score")
    long = pygmh.long_responses(rows, "id", "item", "score")
    result = pygmh.detect_dif(long, long.per_person("group"), reference="North", missing=missing)
    pd.testing.assert_frame_equal(result.table, analyse(demo, missing=missing).table)


def test_long_data_that_contradict_themselves_are_refused():
    rows = pd.DataFrame(
        {"id": [1, 1, 1], "item": ["a", "b", "b"], "score": 1, "sex": ["f", "m", "m"]}
    )
    with pytest.raises(ValueError, match="Person 1 has item 'b' more than once"):
        pygmh.long_responses(rows, "id", "item", "score")
    with pytest.raises(ValueError, match="Person 1 has both 'f' and 'm'"):
        pygmh.long_responses(rows[:2], "id", "item", "score").per_person("sex")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda d: {"group": d["group"][1:]}, "1,600 people, but it has 1,599 values"),
        (lambda d: {"group": "group"}, "not its name"),
        (lambda d: {"group": ["North"] * len(d)}, "only the group 'North'"),
        (lambda d: {"group": d["group"].set_axis(d.index + 1)}, "same people"),
        (lambda d: {"group": d["id"]}, "too many groups.*id"),
        (
            lambda d: {"group": d["group"].mask(d.index < 2, "SOUTH")},
            "'SOUTH' and 'South'.*case or spacing",
        ),
        (lambda d: {"reference": "north"}, "Did you mean 'North'"),
        (lambda d: {"focal": "North"}, "other than the reference"),
        (lambda d: {"responses": d.drop(columns="group")}, "'id' has many different values"),
        (lambda d: {"responses": d[["Q1", "Q1"]]}, "2 items are named 'Q1'"),
        (lambda d: {"responses": d["Q1"]}, "people x items"),
        (lambda d: {"responses": d[[]]}, "nothing to analyse"),
        (
            lambda d: {"responses": with_value(d, "Q5", "B").filter(like="Q")},
            "'Q5' has the value B in 3 cells",
        ),
        (
            lambda d: {
                "responses": d.filter(like="Q").mask(
                    np.random.default_rng(0).random((1600, 20)) < 0.2
                )
            },
            r"too scattered.*\d+%.*missing='zero'",
        ),
        (lambda d: {"max_score": 2}, "'Q18' and 'Q20' have the value 3"),
        (lambda d: {"purification": "twostage"}, "purification cannot be 'twostage'.*two-stage"),
        (lambda d: {"alpha": 5}, "alpha cannot be 5"),
        (lambda d: {"anchor": ["Q99"]}, "anchor 'Q99'"),
        (lambda d: {"anchor": ["Q1"], "purification": "iterative"}, "anchor sets purification"),
        (lambda d: {"anchor": ["Q1"], "match": d["Q2"]}, "Give one of them"),
        (lambda d: {"match": d["group"]}, "must be a number"),
        (lambda d: {"omitted": [np.nan]}, "A blank is no code"),
        (lambda d: {"thick": True}, "not switched"),
        (lambda d: {"match": d["Q18"].mask(d.index < 9, -99), "missing_codes": [-99]}, "code -99"),
        (lambda d: {"by": d["id"]}, "id column"),
        (lambda d: {"omitted": [9], "missing_codes": ["9.0"]}, "in both"),
        (lambda d: {"delta_thresholds": (2, 1)}, "rising"),
    ],
)
def test_bad_input(demo, change, words):
    arguments = {"responses": demo.filter(like="Q"), "group": demo["group"], "reference": "North"}
    with pytest.raises(ValueError, match=words):
        pygmh.detect_dif(**arguments | change(demo))


@pytest.mark.parametrize(
    "options", ["TF", "YN", "FGHJK", "ABE", ["AC", "A", "BD", "ABCD"], ["paris", "lyon"], [3, 1, 4]]
)
def test_ordinary_sets_of_options_are_no_codes(demo, options):
    raw = demo.assign(Q1=np.resize(list(options), len(demo)))
    key = dict.fromkeys(demo.filter(like="Q"), "scored") | {"Q1": options[0]}
    expected = analyse(raw.assign(Q1=raw["Q1"] == options[0]))
    pd.testing.assert_frame_equal(analyse(raw, key=key).table, expected.table)


def test_codes_in_one_string_are_a_list(demo):
    coded = with_value(with_value(demo, "Q2", 7, 40), "Q3", 9, 40)
    assert analyse(coded, missing_codes="7, 9").table.equals(
        analyse(coded, missing_codes=[7, 9]).table
    )


def test_an_item_with_no_matched_stratum_still_prints(demo):
    result = analyse(demo.assign(Q1=demo["Q1"].where(demo["group"] == "North")))
    assert "0 people in 0 strata" in repr(result.item_table("Q1"))
