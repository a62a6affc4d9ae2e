"""Blanks, banks, field tests and external scores: who is matched with whom, and on what."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import pygmh
from pygmh.simulation import ItemBank, simulate_test


def sitting(items, people, model="2pl", **options):
    bank = ItemBank.random(items, model, np.random.default_rng(items))
    options = {"dif_items": [0], "shift": 1, "focal_mean": -0.7} | options
    return simulate_test(bank, people, people, **options)


def analyse(responses, group, **options):
    return pygmh.detect_dif(responses, group, reference="reference", **options)


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.table, second.table, check_exact=True)


BLANKS = {
    "at random": lambda random, shape, focal: random.random(shape) < 0.08,
    "more in one group": lambda random, shape, focal: random.random(shape) < 0.04 + 0.08 * focal,
    "at the end": lambda random, shape, focal: (
        np.arange(shape[1])[::-1] < random.geometric(1 / (1 + 0.08 * shape[1]), focal.shape) - 1
    ),
}


@pytest.mark.parametrize("items", [12, 60])
@pytest.mark.parametrize("blanks", BLANKS)
def test_8_percent_of_blanks_lose_few_people_and_move_no_delta_far(items, blanks):
    responses, group = sitting(items, 4000)
    is_focal = (group == "focal").to_numpy()[:, np.newaxis]
    is_blank = BLANKS[blanks](np.random.default_rng(0), responses.shape, is_focal)
    table = analyse(responses.mask(is_blank), group).table
    assert table["n_matched"].max() >= 0.85 * len(group)
    assert np.sqrt(((table["delta"] - analyse(responses, group).table["delta"]) ** 2).mean()) < 0.12


def test_the_prorated_score_is_the_stated_formula(demo):
    demo = demo.dropna()
    items = demo.filter(like="Q")
    items = items.mask(np.random.default_rng(0).random(items.shape) < 0.01)
    points = (items.notna() * items.max()).sum(axis=1)
    whole = items.mean().sum() + (items - items.mean()).sum(axis=1) * items.max().sum() / points
    prorated, by_hand = (
        pygmh.detect_dif(items, demo["group"], reference="North", **options).table
        for options in ({"purification": "none"}, {"match": whole.round()})
    )
    pd.testing.assert_frame_equal(prorated.drop(columns="anchor"), by_hand.drop(columns="anchor"))


@pytest.mark.parametrize(
    "left_out",
    [
        [range(10), range(10, 20), range(20, 30)],
        [range(start, start + 2) for start in range(0, 30, 2)],
        [range(0), range(27, 30)],
    ],
)
def test_pure_booklets_are_kept_apart(left_out):
    responses, group = sitting(30, 900)
    responses = responses.astype(float)
    for number, items in enumerate(left_out):
        responses.iloc[number :: len(left_out), list(items)] = np.nan
    assert_same(analyse(responses, group), analyse(responses, group, missing="separate"))


def test_people_with_a_few_blanks_join_their_own_booklet():
    responses, group = sitting(30, 1500)
    responses, booklet = responses.astype(float), np.arange(3000) % 2
    responses.iloc[::2, :5] = responses.iloc[1::2, 25:] = np.nan
    responses = responses.mask(np.random.default_rng(0).random(responses.shape) < 0.02)
    result = analyse(responses, group)
    assert result.table["n_matched"].max() > 0.98 * 3000
    pd.testing.assert_frame_equal(result.table, analyse(responses, group, by=booklet).table)


def test_an_item_that_one_group_was_not_given_stops_no_other():
    responses, group = sitting(4, 500)
    extra = responses.assign(extra=responses["item2"].sample(frac=1, random_state=0).to_numpy())
    extra["extra"] = extra["extra"].where(group == "reference")
    table = analyse(extra, group).table.drop(columns="caution")
    expected = analyse(responses, group).table.drop(columns="caution")
    pd.testing.assert_frame_equal(table[:-1], expected)
    assert (table["anchor"].iloc[-1], table["dif_class"].iloc[-1]) == (False, "")
    with pytest.raises(pygmh.InputError, match=r"No item could be tested.*missing='prorate'"):
        analyse(extra, group, missing="separate")


def test_the_advice_under_the_preset_can_be_followed(demo):
    items = demo.filter(like="Q")
    items = items.mask(np.random.default_rng(0).random(items.shape) < 0.12)
    with pytest.raises(ValueError, match="'two-stage'` and `purify_on='class_c'`, and no"):
        pygmh.detect_dif(items, demo["group"], reference="North", preset="naep")
    rules = {"purification": "two-stage", "purify_on": "class_c"}
    assert (
        pygmh.detect_dif(items, demo["group"], reference="North", **rules)
        .table["delta"]
        .notna()
        .all()
    )


def test_the_first_advice_for_a_random_part_of_a_bank_recovers_the_dif():
    responses, group = sitting(60, 6000, "rasch", shift=1.2, focal_mean=-1)
    seen = responses.mask(np.random.default_rng(0).random(responses.shape) > 0.3)
    with pytest.raises(pygmh.InputError) as refusal:
        analyse(seen, group)
    assert str(refusal.value).partition("`")[2].startswith("missing='bank'")
    table = analyse(seen, group, missing="bank").table
    assert table["delta"][0] == pytest.approx(-2.35 * 1.2, abs=2 * table["delta_se"][0])
    assert set(table["dif_class"][1:]) == {"A"}


def test_a_field_test_item_is_studied_on_the_purified_operational_score(demo):
    operational = demo.filter(like="Q").drop(columns=["Q9", "Q10"])
    items = operational.assign(Q9=demo["Q9"].mask(demo.index % 3 == 0), Q10=demo["Q10"])

    def run(responses, **options):
        result = pygmh.detect_dif(responses, demo["group"], reference="North", **options)
        over_items = ["p_adjusted", "delta_bayes", "chance_large"]
        return result.table.drop(columns=[*over_items, "delta_unpurified", "class_unpurified"])

    table, alone = run(items, field_test=["Q9", "Q10"]), run(operational)
    pd.testing.assert_frame_equal(table[:-2], alone)
    assert not alone["anchor"].all()
    pd.testing.assert_frame_equal(table, run(items, anchor=alone["item"][alone["anchor"]]))


@pytest.fixture
def adaptive():
    """No DIF, groups 1 SD apart, and an external score that is the ability itself."""
    random = np.random.default_rng(0)
    group = np.repeat(["reference", "focal"], 3000)
    theta = random.normal(size=6000) - (group == "focal")
    return random.random((6000, 20)) < expit(theta[:, None] - np.linspace(-2, 1, 20)), group, theta


@pytest.mark.parametrize(
    ("score", "given", "levels"),
    [
        (lambda theta: theta, None, 77),
        (lambda theta: (100 * theta).round(), None, 77),
        (lambda theta: (10 * theta).round(), None, None),
        (lambda theta: (10 * theta).round(), 8, 8),
    ],
)
def test_the_levels_of_an_external_score(adaptive, score, given, levels):
    responses, group, theta = adaptive
    score = score(theta)
    cut = score if levels is None else pd.qcut(score, levels, labels=False)
    assert_same(
        analyse(responses, group, match=score, match_levels=given),
        analyse(responses, group, match=cut),
    )
    assert levels or analyse(responses, group, match=score).item_table(0).shape[2] > 50


SCORES = {
    "theta": lambda theta: theta.round(2),
    "raw": lambda theta: (20 + 7 * theta).round().clip(0, 40),
    "scaled": lambda theta: (500 + 100 * theta).round(-1).clip(200, 800),
    "a far floor": lambda theta: np.where(theta < -2, 0, (500 + 50 * theta).round()),
    "three levels": lambda theta: np.digitize(theta, [-0.5, 0.5]) + 1,
    "falling": lambda theta: -theta.round(1),
}


@pytest.mark.parametrize(
    ("scale", "codes"),
    [
        ("theta", [-99]),
        ("theta", [9]),
        ("theta", [0]),
        ("theta", [-9, 998, 999]),
        ("raw", [-1]),
        ("raw", [99]),
        ("scaled", [0]),
        ("scaled", [999]),
        ("a far floor", [-1]),
        ("falling", [-7]),
        ("three levels", [-99]),
        ("three levels", [9]),
    ],
)
def test_a_code_in_match_is_refused_and_its_remedy_leaves_those_people_out(adaptive, scale, codes):
    responses, group, theta = adaptive
    score, lacks = SCORES[scale](theta), np.arange(6000) % 12 == 0
    coded = pd.Series(np.where(lacks, np.resize(np.repeat(codes, 12), 6000), score), name="theta")
    analyse(responses, group, match=score)
    listed = ",".join(map(str, codes))
    with pytest.raises(
        pygmh.InputError, match=rf"'theta' has the code.*match_codes=\[?'{listed.split(',')[0]}'"
    ):
        analyse(responses, group, match=coded)
    assert_same(
        analyse(responses, group, match=coded, match_codes=listed),
        analyse(responses, group, match=coded.mask(coded.isin(codes))),
    )
    kept = analyse(responses, group, match=coded, match_codes="none")
    assert kept.left_out.empty


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"preset": "naep", "purification": "median"}, "preset naep sets purification"),
        ({"preset": "naep", "purification": "stepwise"}, "preset naep sets purification"),
        ({"preset": "naep", "missing": "prorate"}, "preset naep sets missing"),
        ({"preset": "naep", "anchor": [0]}, "anchor fixes it"),
        ({"preset": "naep", "match": True}, "match fixes it"),
        ({"anchor": [0], "purification": "median"}, "anchor sets purification"),
        ({"match": True, "purification": "median"}, "match sets purification"),
        ({"match": True, "missing": "bank"}, "two matching scores"),
        ({"match_levels": 20}, "applies to an external score"),
        ({"match_codes": -99}, "applies to an external score"),
        ({"purify_on": "class_c"}, "needs the purification two-stage"),
        ({"anchor": [0, 1], "field_test": [1]}, "Item 1 is in both"),
        ({"field_test": range(20)}, "none is left to match on"),
        ({"purifcation": "none"}, "Did you mean 'purification'"),
    ],
)
def test_a_value_that_cannot_be_honoured_is_refused(adaptive, options, words):
    responses, group, theta = adaptive
    with pytest.raises(pygmh.InputError, match=words):
        analyse(responses, group, **options | ({"match": theta} if "match" in options else {}))
