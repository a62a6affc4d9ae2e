"""DIF under a sampling design, held to its definition: whole replicates, analysed one by one."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import pygmh
from pygmh import InputError, SamplingDesign, detect_dif
from pygmh.qualify.survey import DESIGNS
from tests.support.survey import (
    ESTIMATES,
    NUMBERS,
    REAL_CASES,
    SAMPLE,
    analysed,
    assert_same,
    with_blanks,
)


@pytest.mark.shared
@pytest.mark.slow
@pytest.mark.parametrize("case", REAL_CASES)
def test_real_surveys_agree_with_their_expected_values(case, cli, shared):
    file, *options = REAL_CASES[case].split()
    options += "--purification none --missing separate --format csv".split()
    ours = pd.read_csv(io.StringIO(cli("dif", shared / "data" / file, *options).stdout))
    expected = pd.read_csv(shared / "cases" / "weighted" / f"{case}.csv")
    pd.testing.assert_frame_equal(ours[expected.columns], expected, rtol=1e-8, atol=0)


@settings(max_examples=9)
@given(st.sampled_from(list(DESIGNS)), st.floats(-30, 30), st.integers(0, 99))
def test_the_scale_of_the_weights_and_the_order_of_people_change_nothing(case, power, seed):
    scaled = SAMPLE.assign(**SAMPLE.filter(regex="^(weight|fay|brr|jk)") * 10**power)
    shuffled = scaled.sample(frac=1, random_state=seed).reset_index(drop=True)
    ours, theirs = (
        analysed(x, DESIGNS[case], purification="median").table for x in (shuffled, SAMPLE)
    )
    assert_same(ours, theirs, [*NUMBERS, "n_matched", "dif_class", "anchor"])


WAYS_TO_MATCH = {
    "total": {},
    "anchor": {"anchor": ["Q1", "Q2", "Q3", "Q17"]},
    "field_test": {"field_test": ["Q7", "Q18"]},
    "match": {"match": SAMPLE.filter(like="Q").sum(axis=1) + SAMPLE["weight"] / 50},
    "by": {"by": SAMPLE["region"]},
    "thick": {"thick": 12, "by": SAMPLE["half"]},
    "separate": {"missing": "separate", "anchor": ["Q1", "Q17", "Q18"]},
    "bank": {"missing": "bank"},
}


@pytest.mark.parametrize("way", WAYS_TO_MATCH)
def test_equal_weights_give_the_unweighted_estimates(way):
    data = with_blanks(SAMPLE).assign(weight=0.003)
    plain, weighted = (analysed(data, x, **WAYS_TO_MATCH[way]) for x in (None, {"psu": "school"}))
    assert_same(weighted.table, plain.table, [*ESTIMATES, "n_reference", "n_focal", "n_matched"])
    assert not np.allclose(weighted.table["delta_se"], plain.table["delta_se"])
    assert weighted.table["q_logrank"].isna().all()
    (comparison,) = weighted.comparisons
    np.testing.assert_allclose(
        comparison.weighted.tables, comparison.passes[-1].tables.counts * 0.003
    )
    np.testing.assert_allclose(comparison.weighted.score_weights, comparison.score_counts * 0.003)


def test_whole_weights_give_the_estimates_of_repeated_people():
    data = SAMPLE.assign(weight=1 + SAMPLE["zone"] % 3)
    repeated = data.loc[data.index.repeat(data["weight"])].reset_index(drop=True)
    assert_same(analysed(data, {}).table, analysed(repeated, None).table, ESTIMATES)


@pytest.mark.parametrize("way", WAYS_TO_MATCH)
def test_the_linear_jackknife_is_the_one_with_whole_replicates(way):
    data = with_blanks(SAMPLE)
    for units, short in (("school", {"psu": "school"}), (None, {})):
        unit = data[units].to_numpy() if units else np.arange(len(data))
        kept = np.not_equal.outer(unit, np.unique(unit))
        whole = data[["weight"]].to_numpy() * kept * kept.shape[1] / (kept.shape[1] - 1)
        literal = {"replicates": whole, "replicate_method": "jk1"}
        assert_same(*(analysed(data, x, **WAYS_TO_MATCH[way]).table for x in (short, literal)))


@pytest.mark.parametrize("method", ["median", "two-stage", "iterative", "stepwise"])
def test_purification_ends_with_the_design_based_pass_on_its_anchors(method, demo):
    person = np.arange(len(demo))
    data = demo.assign(weight=1 + person % 7, school=person % 40)
    purified = analysed(data, {"psu": "school"}, purification=method).table
    assert 0 < (~purified["anchor"]).sum() < 10
    anchors = purified.loc[purified["anchor"], "item"].tolist()
    assert_same(purified, analysed(data, {"psu": "school"}, anchor=anchors).table)


def test_booklets_give_the_same_wide_and_long(demo):
    person = np.arange(len(demo))
    items = demo.filter(like="Q")
    items = items.where(np.equal.outer(person % 2, np.arange(20) % 2))
    data = demo.assign(weight=1 + person % 7, school=person % 39, **items)
    wide = analysed(data, {"psu": "school"}, purification="stepwise")
    assert len(wide.history) > 2
    rows = items.assign(person=person).melt("person").dropna()
    long = pygmh.long_responses(rows, "person", "variable", "value")
    design = SamplingDesign(data.iloc[::-1], weight="weight", psu="school")
    found = detect_dif(
        long, data["group"], reference="North", design=design, purification="stepwise"
    )
    assert_same(found.table, wide.table)
    anchors = wide.table.loc[wide.table["anchor"], "item"].tolist()
    by = pd.Series(person % 2)
    assert_same(wide.table, analysed(data, {"psu": "school"}, anchor=anchors, by=by).table)


def test_people_without_weight_are_left_out_and_counted():
    absent = SAMPLE["school"].isin([0, 31]) | (SAMPLE.index % 11 == 0)
    data = SAMPLE.assign(
        weight=SAMPLE["weight"].mask(absent, 0), school=SAMPLE["school"].mask(absent)
    )
    for design in ({}, {"psu": "school"}, DESIGNS["fay"]):
        result = analysed(data, design)
        assert_same(result.table, analysed(data[~absent], design).table, [*NUMBERS, "n_focal"])
    left_out = result.left_out.set_index("reason")["people"]
    assert left_out["a sampling weight of 0"] == (absent & data["group"].notna()).sum()


def test_the_p_value_is_from_f_on_the_designs_df():
    table = analysed(SAMPLE, DESIGNS["units in strata"]).table
    df, k = SAMPLE["school"].nunique() - SAMPLE["zone"].nunique(), table["df_general"]
    assert set(k) == {1, 2, 3}
    expected = stats.f.sf(table["q_general"] * (df - k + 1) / (df * k), k, df - k + 1)
    np.testing.assert_allclose(table["p_general"], expected, rtol=1e-10)


def test_a_replicate_without_a_finite_delta_leaves_no_standard_error():
    # In the focal group, only one school has anyone with the right answer.
    is_focal = SAMPLE["group"] == "South"
    data = SAMPLE.assign(Q1=SAMPLE["Q1"].mask(is_focal & (SAMPLE["school"] != 30), 0))
    row = analysed(data, {"psu": "school"}, match=SAMPLE["Q17"]).table.iloc[0]
    assert np.isfinite(row[["delta", "pvalue", "smd_se"]].astype(float)).all()
    assert np.isnan(row["delta_se"])
    assert "a replicate has no finite delta" in row["note"]


def test_identical_units_give_no_test_rather_than_a_huge_one():
    copies = pd.concat([SAMPLE.assign(school=k) for k in range(7)], ignore_index=True)
    with pytest.raises(InputError, match="replicates give the item no variance"):
        analysed(copies, {"psu": "school"})


@pytest.mark.slow
@pytest.mark.parametrize("units", [None, 5_000])
def test_memory_is_linear_in_the_people(units):
    people, random = 30_000, np.random.default_rng(1)
    ability = random.normal(size=(people, 1))
    scores = (ability + random.logistic(size=(people, 4)) > 0).astype(np.int8)
    psu = None if units is None else np.arange(people) % units
    design = SamplingDesign(weight=random.uniform(1, 9, people), psu=psu)
    tracemalloc.start()
    try:
        detect_dif(scores, random.integers(2, size=people), reference=0, design=design)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < people * 5_000 * 8 / 10  # A tenth of the smaller people x replicates matrix.
