"""Accidents in the scores stop the run with a remedy that works, and sound data never do."""

import ast
import re

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh._base.errors import InputError


def simulated(people, items, scores=2, *, lowest=0, slopes=(1, 2), ease=0, seed=0):
    """Graded responses without DIF, and the abilities."""
    rng = np.random.default_rng(seed)
    ability, scores = rng.normal(size=(people, 1)), np.broadcast_to(scores, items)
    latent = rng.uniform(*slopes, items) * (ability + ease - rng.normal(0, 0.6, items))
    latent += rng.logistic(size=latent.shape)
    steps = [(latent > cut - (scores - 2) / 2) & (cut < scores - 1) for cut in range(max(scores))]
    data = pd.DataFrame(lowest + sum(steps), columns=[f"Q{n + 1}" for n in range(items)])
    return data.astype(float), ability[:, 0]


def scores(*shape, **options):
    return simulated(*shape, **options)[0]


def groups(data):
    return np.random.default_rng(3).integers(0, 2, len(data.index))


def table(data, **options):
    return pygmh.detect_dif(data, groups(data), reference=0, **options).table


def refusal(data, **options):
    with pytest.raises(InputError) as raised:
        table(data, **options)
    return str(raised.value)


def advised(message, option):
    """The values that a message advises for a setting."""
    return np.ravel(ast.literal_eval(re.search(rf"`{option}=(.*?)`", message)[1])).tolist()


def turned(data, items):
    return data.assign(**{x: data[x].min() + data[x].max() - data[x] for x in items})


def blanked(data, share):
    return data.mask(np.random.default_rng(1).random(data.shape) < share)


def in_booklets(data, blocks):
    """Each person takes two neighbouring blocks of items."""
    block = np.arange(data.shape[1]) * blocks // data.shape[1]
    return data.where((block - np.arange(len(data))[:, np.newaxis]) % blocks < 2)


def as_long(data):
    rows = data.reset_index().melt("index").dropna().sort_values("index")
    return pygmh.long_responses(rows, "index", "variable", "value")


@pytest.mark.parametrize(
    ("clean", "items"),
    [
        (lambda: scores(300, 5, 6, lowest=1), ["Q1"]),
        (lambda: scores(400, 3, 5), ["Q3"]),
        (lambda: scores(400, 2, 5), ["Q2"]),
        (lambda: scores(400, 4, 5, lowest=1), ["Q2", "Q4"]),
        (lambda: scores(12_000, 12), ["Q5", "Q11"]),
        (lambda: scores(300, 300), ["Q77"]),
        (lambda: blanked(scores(800, 20, 4), 0.05), ["Q3", "Q4", "Q20"]),
        (lambda: in_booklets(scores(2800, 70), 14), ["Q2", "Q36", "Q69"]),
    ],
)
def test_reversed_items_are_named_and_reverse_restores_every_number(clean, items):
    data = turned(clean(), items)
    message = refusal(data)
    assert advised(message, "reverse") == items
    pd.testing.assert_frame_equal(table(data, reverse=items), table(clean()))
    assert table(data, as_is=items)["mean_focal"].tolist() == pytest.approx(
        data[groups(data) == 1].mean().tolist()
    )


def test_a_reversed_item_is_found_in_a_sparse_pool():
    clean = in_booklets(scores(2400, 100, 3), 25)
    data = as_long(turned(clean, ["Q7", "Q50"]))
    assert advised(refusal(data), "reverse") == ["Q7", "Q50"]
    pd.testing.assert_frame_equal(table(data, reverse=["Q7", "Q50"]), table(as_long(clean)))


def test_forms_that_share_no_item_are_each_checked():
    data = scores(1600, 24)
    data.iloc[:1300, 16:] = data.iloc[1300:, :16] = np.nan
    assert advised(refusal(turned(data, ["Q2", "Q20"])), "reverse") == ["Q2", "Q20"]


def test_agreeing_with_everything_does_not_hide_a_reversed_half():
    rng = np.random.default_rng(0)
    trait, agreeing = rng.normal(size=(2, 1500, 1))
    latent = trait * np.resize([1, -1], 10) + 0.6 * agreeing + rng.normal(size=(1500, 10))
    data = pd.DataFrame(np.digitize(latent, [-1.5, -0.5, 0.5, 1.5]))
    assert all(data[item].corr(data.sum(axis=1) - data[item]) > 0.1 for item in data)
    assert advised(refusal(data), "reverse") == list("13579")


def test_the_order_of_people_and_items_does_not_change_what_is_named():
    data = turned(scores(3000, 7, 5), ["Q2", "Q3", "Q6"])
    shuffled = data.sample(frac=1, random_state=0).iloc[:, ::-1]
    assert advised(refusal(shuffled), "reverse")[::-1] == advised(refusal(data), "reverse")
    assert "reverse those instead" in refusal(data)


def test_the_advice_mends_a_wrong_reverse():
    message = refusal(turned(scores(500, 9, 5), ["Q1", "Q2"]), reverse=["Q1", "Q5"])
    assert "'Q2' and 'Q5' run against" in message
    assert advised(message, "reverse") == ["Q1", "Q2"]


@pytest.mark.parametrize("wrong", [1, 6, 8])
def test_wrong_keys_are_named_even_if_most_are_wrong(wrong):
    right = scores(1500, 12, ease=0.5).to_numpy() == 1
    distractor = np.random.default_rng(2).choice(list("BCD"), right.shape)
    message = refusal(
        pd.DataFrame(np.where(right, "A", distractor)), key="B" * wrong + "A" * (12 - wrong)
    )
    assert re.findall(r"\d+", message.partition(" run")[0]) == [str(x) for x in range(wrong)]
    assert "Correct the key" in message
    assert "`reverse" not in message


@pytest.mark.parametrize("way", ["anchor", "field_test", "match"])
def test_a_studied_item_that_runs_against_the_test_only_loses_its_class(way):
    clean, ability = simulated(1000, 12)
    values = {"anchor": list(clean)[:9], "field_test": list(clean)[9:], "match": ability}
    options = {way: values[way]}
    found, expected = table(turned(clean, ["Q12"]), **options), table(clean, **options)
    assert found["dif_class"].tolist() == [*expected["dif_class"][:-1], ""]
    assert "against the test" in found["note"].iloc[-1]
    assert table(turned(clean, ["Q12"]), as_is="Q12", **options)["dif_class"].iloc[-1]


def test_an_external_score_may_fall_with_ability():
    data, ability = simulated(1000, 8)
    classes = table(turned(data, ["Q1"]), match=-ability)["dif_class"]
    assert (classes == "").tolist() == [True] + [False] * 7


def test_blanks_scored_zero_are_not_reversed():
    clean = scores(600, 8, 5, lowest=1)
    clean.loc[:90, "Q2"] = np.nan
    data, expected = turned(clean, ["Q2"]), table(clean, missing="zero")
    pd.testing.assert_frame_equal(table(data, reverse="Q2", missing="zero"), expected)
    pd.testing.assert_frame_equal(table(data.fillna(9), reverse="Q2", omitted=9), expected)


def test_an_item_is_reversed_on_the_common_scale_even_if_nobody_chose_its_end():
    clean = scores(600, 8, 5, lowest=1)
    clean["Q2"] = clean["Q2"].clip(upper=4)
    pd.testing.assert_frame_equal(
        table(clean.assign(Q2=6 - clean["Q2"]), reverse="Q2"), table(clean)
    )


@pytest.mark.parametrize(
    ("people", "cells", "lowest", "points", "stray"),
    [
        (120, 1, 0, 1, 2),
        (120, 5, 0, 1, 2),
        (900, 5, 0, 1, 3),
        (900, 2, 0, 2, 1),
        (900, 3, 0, 1, 0.5),
        (900, 2, 1, 1, 3),
        (40_000, 20, 0, 1, 2),
    ],
)
def test_stray_cells_never_stop_a_run_or_decide_an_items_rule(people, cells, lowest, points, stray):
    data = scores(people, 8, [2, 2, 2, 2, 2, 2, 3, 4], lowest=lowest)
    data["Q3"] *= points
    data.loc[: cells - 1, "Q3"] = stray
    row, declared = table(data).iloc[2], table(data, as_is="Q3").iloc[2]
    assert (row["categories"], row["dif_class"][:2] in ("AA", "BB", "CC")) == (3, False)
    assert "classed as if it had two" in row["note"]
    assert declared["dif_class"][:2] in ("AA", "BB", "CC")
    assert (row["delta"], row["pvalue"]) == (declared["delta"], declared["pvalue"])


@pytest.mark.parametrize(("cells", "expected"), [(10, "[ABC][+-]?"), (11, "(AA|BB|CC)[+-]?")])
def test_a_third_of_the_root_of_the_answers_is_rare(cells, expected):
    data = scores(900, 8)
    data.loc[: cells - 1, "Q3"] = 2
    assert re.fullmatch(expected, table(data)["dif_class"][2])


def test_no_score_is_rare_on_a_rating_scale():
    data = scores(400, 8, [2] * 2 + [5] * 6)
    data.loc[:2, "Q2"] = 2
    assert table(data)["dif_class"][1] == "AA"


def test_an_omission_makes_no_score_below_an_items_scale():
    data = scores(900, 8, lowest=1)
    data.loc[:2, "Q3"] = np.nan
    found, expected = table(data, missing="zero"), table(data - 1, missing="zero")
    expected[["mean_reference", "mean_focal"]] += 1
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("levels", [2, 5])
@pytest.mark.parametrize(
    ("people", "items", "share"), [(400, 10, 0.03), (1500, 2, 0.04), (1500, 10, 0.05)]
)
def test_a_rare_zero_for_no_answer_is_refused(levels, people, items, share):
    clean = scores(people, 10, levels, lowest=1)
    clean.iloc[:, :items] = blanked(clean.iloc[:, :items], share)
    clean.iloc[0, 0] = np.nan
    data = clean.fillna(0)
    codes = advised(refusal(data), "missing_codes")
    pd.testing.assert_frame_equal(table(data, missing_codes=codes), table(clean))
    assert table(data, as_is=list(data))["categories"][0] == levels + 1


@pytest.mark.parametrize("share", [0.12, 0.25])
def test_a_fairly_common_zero_for_no_answer_is_refused(share):
    data = blanked(scores(1500, 10, 5, lowest=1), share).fillna(0)
    assert advised(refusal(data), "missing_codes") == ["0"]


def test_a_rare_zero_is_found_on_reversed_items():
    data = turned(scores(1000, 8, 5, lowest=1), ["Q1", "Q2", "Q3"])
    data = blanked(data, 0.03).fillna(0)
    assert advised(refusal(data, reverse=["Q1", "Q2", "Q3"]), "missing_codes") == ["0"]


def test_missing_codes_is_not_advised_where_it_would_blank_real_zeros():
    data = scores(2000, 10, [2] * 5 + [5] * 5, lowest=np.repeat([0, 1], 5))
    data.loc[:60, "Q7"] = 0
    assert "'Q7' has the value 0" in refusal(data)
    assert "missing_codes" not in refusal(data)
    assert table(data, recode={"Q7": {0: None}})["categories"][6] == 5


SUMS = {
    "total": lambda data: data.sum(axis=1),
    "pair": lambda data: data["Q2"] + data["Q7"],
    "subtotal": lambda data: data.iloc[:, 3:8].sum(axis=1),
    "blank with its parts": lambda data: data.iloc[:, :4].sum(axis=1, skipna=False),
    "mean of four": lambda data: data.iloc[:, :4].mean(axis=1, skipna=False),
    "percentage": lambda data: (data.iloc[:, :6].sum(axis=1) * 100 / 30).round(),
}


@pytest.mark.parametrize("kind", SUMS)
@pytest.mark.parametrize(
    "clean",
    [
        lambda: scores(150, 10),
        lambda: blanked(scores(3000, 14, 5, lowest=1), 0.04),
        lambda: scores(700, 30, np.resize([2, 2, 3, 4], 30)),
    ],
)
def test_a_sum_of_items_is_no_item(clean, kind):
    data = clean().assign(extra=SUMS[kind])
    assert re.match(r"Item 'extra' follows from a sum.*out of `items`", refusal(data))


def test_every_subtotal_and_the_total_are_named_at_once():
    data = scores(500, 12)
    data = data.assign(a=data.iloc[:, :6].sum(axis=1), b=data.iloc[:, 6:].sum(axis=1))
    data["all"] = data["a"] + data["b"]
    assert refusal(data).startswith("Items 'a', 'b' and 'all' follow from a sum")
    assert len(table(data, as_is=["a", "b", "all"])) == 15


@pytest.mark.parametrize(
    "data",
    [
        lambda: turned(scores(600, 6, 5).assign(extra=SUMS["total"]), ["Q1", "Q2"]),
        lambda: scores(900, 20).assign(extra=SUMS["total"]).drop(columns=["Q19", "Q20"]),
        lambda: scores(900, 20).assign(extra=lambda data: data @ np.resize([1, 1, 3], 20)),
        lambda: scores(60, 80).assign(extra=SUMS["total"]),
        lambda: scores(600, 400).assign(extra=SUMS["subtotal"]),
        lambda: in_booklets(scores(1400, 70), 14).assign(extra=SUMS["subtotal"]),
        lambda: as_long(in_booklets(scores(900, 300), 30).assign(extra=SUMS["total"])),
    ],
)
def test_sums_are_found_in_every_shape_of_data(data):
    assert "'extra' follows from a sum" in refusal(data())


def test_a_row_of_subtotals_among_the_people_is_called_one():
    data = scores(300, 10)
    data.loc[100] = data[:100].sum()
    assert "If a row holds totals and no person" in refusal(data)


def test_a_mean_in_odd_fractions_is_no_item():
    data = scores(500, 7, 5).assign(extra=lambda data: data.mean(axis=1))
    assert re.match(r"Item 'extra'.*a total.*out of `items`", refusal(data))


def adaptive(people, pool, length):
    """Each next item is one of those nearest to a running estimate of the ability."""
    rng = np.random.default_rng(0)
    ability, difficulty = rng.normal(size=people), rng.normal(0, 1.2, pool)
    data, estimate = np.full((people, pool), np.nan), np.zeros(people)
    for step in range(length):
        distance = abs(estimate[:, np.newaxis] - difficulty) + rng.random(data.shape)
        item = np.where(np.isnan(data), distance, np.inf).argmin(axis=1)
        is_right = 1.5 * (ability - difficulty[item]) > rng.logistic(size=people)
        data[np.arange(people), item] = is_right
        estimate += (
            (is_right - 1 / (1 + np.exp(1.5 * (difficulty[item] - estimate)))) * 3 / (step + 3)
        )
    return pd.DataFrame(data), estimate


def test_an_adaptive_test_runs_and_its_miskeyed_item_is_noted():
    data, estimate = adaptive(3000, 60, 15)
    assert not table(data, missing="bank")["note"].str.contains("against").any()
    item = data.count().idxmax()
    data[item] = 1 - data[item]
    notes = table(data, match=estimate)["note"]
    assert list(notes.index[notes.str.contains("against")]) == [item]


SOUND = {
    "weak": lambda *shape: scores(*shape, slopes=(0, 0.8)),
    "easy": lambda *shape: scores(*shape, ease=2),
    "rare zeros": lambda *shape: scores(*shape, 5, ease=1.5),
    "rare tops": lambda *shape: scores(*shape, 5, lowest=1, ease=-1.5),
    "an essay": lambda people, items: scores(
        people, items, [13] + [2] * (items - 1), slopes=(2, 3)
    ).rename(columns={"Q1": "essay"}),
    "noise": lambda *shape: pd.DataFrame(np.random.default_rng(0).integers(0, 4, shape)),
    "two traits": lambda people, items: pd.concat(
        [scores(people, items, 4), scores(people, items, 4, seed=1)],
        axis=1,
        ignore_index=True,
    ),
}


@pytest.mark.parametrize("kind", SOUND)
@pytest.mark.parametrize("shape", [(60, 3), (150, 60), (300, 5), (300, 40), (5000, 12)])
def test_sound_data_are_not_refused(kind, shape):
    assert (
        table(SOUND[kind](*shape), max_score=12 if kind == "an essay" else None)["pvalue"]
        .notna()
        .any()
    )


BFI_REVERSED = {"A": ["A1"], "C": ["C4", "C5"], "E": ["E1", "E2"], "O": ["O2", "O5"]}


@pytest.mark.shared
@pytest.mark.parametrize(("scale", "items"), BFI_REVERSED.items())
def test_the_reversed_items_of_a_real_questionnaire(shared, scale, items):
    data = pd.read_csv(shared / "data" / "bfi.csv").filter(regex=rf"^{scale}\d")
    assert advised(refusal(data), "reverse") == items
    by_hand = data.assign(**{item: 7 - data[item] for item in items})
    pd.testing.assert_frame_equal(table(data, reverse=items), table(by_hand))


@pytest.mark.shared
def test_one_stray_cell_in_a_real_exam(shared):
    data = pd.read_csv(shared / "data" / "matura.csv").filter(regex=r"^b\d")
    expected = table(data)["dif_class"]
    data.loc[5, "b1"] = 2
    assert table(data)["dif_class"].equals(expected)
