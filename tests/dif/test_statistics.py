"""The further statistics of an item, their twins, and the class rule as data."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh._base.bundled import bundled
from pygmh.dif.statistics import STATISTICS
from pygmh.verify import numbers
from pygmh.verify.second import further
from tests.support.folders import replace_file

NORTH = ["--items", "Q*", "--group", "group", "--reference", "North"]


def analyse(data, **options):
    return pygmh.detect_dif(data.filter(like="Q"), data["group"], reference="North", **options)


def test_each_statistic_has_its_twins():
    script = (bundled("r_scripts") / "reproduce.R").read_text("utf-8")
    in_r = re.findall(
        r"^  (\w+) = ", script.partition("TWINS <- list(")[2].partition("\n)")[0], re.M
    )
    assert set(further.TWINS) == set(STATISTICS) == {*in_r, *further.NOT_IN_R}
    assert {name for name, x in STATISTICS.items() if x.weighted} == further.WEIGHTED_TWINS


def test_a_statistic_without_a_weighted_form_is_blank_with_a_note(demo, monkeypatch):
    monkeypatch.setitem(STATISTICS, "shape", replace(STATISTICS["shape"], weighted=None))
    table = analyse(demo, design=pygmh.SamplingDesign(psu=demo["id"] % 40)).table
    assert table["q_shape"].isna().all()
    assert table["note"].str.match("a sampling design has no .*q_shape, p_shape, share_gap").all()


def test_a_column_without_a_twin_fails_verify(demo, tmp_path, monkeypatch):
    pygmh.write_run(analyse(demo), tmp_path)
    monkeypatch.delitem(further.TWINS, "small_samples")
    monkeypatch.setattr(
        "pygmh.verify.followup.tables.FollowUpTables._summary", lambda self, rows: {}
    )
    assert any("'delta_bayes', which was not" in x for x in pygmh.verify_run(tmp_path).problems)


@pytest.mark.r
@pytest.mark.parametrize("is_exempt", [False, True])
def test_verify_in_r_fails_on_a_missing_twin_unless_it_is_exempt(
    demo, tmp_path, monkeypatch, is_exempt
):
    pygmh.write_run(analyse(demo), tmp_path)
    run_script = numbers.run_script

    def without_the_twin(script, folder, output):
        finished = run_script(script, folder, output)
        pd.read_csv(output).drop(columns="pattern").to_csv(output, index=False)
        return finished

    monkeypatch.setattr(numbers, "run_script", without_the_twin)
    monkeypatch.setattr(numbers, "NOT_IN_R", ("pattern",) * is_exempt)
    verdict = pygmh.verify_run(tmp_path, r=True)
    assert verdict.ok == is_exempt == ("in R, the columns pattern" in verdict.not_checked)


def test_verify_compares_the_labels_of_the_strata(cli, demo):
    demo.to_csv("data.csv", index=False)
    cli("dif", "data.csv", *NORTH, "--out", "run")
    tables = pd.read_csv("run/tables.csv")
    tables.loc[tables["pass"] > 0, "matching_score"] = 77
    replace_file(Path("run"), "tables.csv", tables.to_csv(index=False).encode())
    assert "other tables" in cli("verify", "run", "--data", "data.csv", status=1).stdout


def test_a_record_says_which_statistics_were_computed(cli, demo):
    demo.to_csv("data.csv", index=False)
    cli("dif", "data.csv", *NORTH, "--out", "run")
    assert json.loads(Path("run/record.json").read_text())["analyses"][0]["statistics"] == [
        *STATISTICS
    ]


@pytest.mark.shared
@pytest.mark.parametrize(
    ("name", "items", "group"),
    [
        ("matura", r"^b\d", "SchTypeGY"),
        ("timss_booklets", "^M0", "female"),
        ("promis_anxiety", r"^R\d", "age"),
    ],
)
def test_the_shared_values(shared, name, items, group):
    data = pd.read_csv(shared / "data" / f"{name}.csv")
    expected = pd.read_csv(shared / "cases" / "patterns" / f"{name}.csv")
    labels = ["pattern", "dif_class"]
    expected[labels] = expected[labels].astype(object).fillna("")
    table = pygmh.detect_dif(data.filter(regex=items), data[group], reference=0).table
    pd.testing.assert_frame_equal(
        table[expected.columns], expected, check_dtype=False, rtol=1e-8, atol=1e-12
    )


@pytest.mark.shared
@pytest.mark.parametrize("name", ["crossing", "ends"])
def test_a_pattern_is_found_on_one_form_pooled_and_under_a_design(cli, shared, name):
    data = pd.read_csv(shared / "cases" / "patterns" / f"{name}.csv.gz")
    items = data.drop(columns="g")
    design = pygmh.SamplingDesign(psu=np.arange(len(data)) % 100)
    plain, weighted = (
        pygmh.detect_dif(items, data["g"], reference="R", design=x) for x in (None, design)
    )
    for result in (plain, weighted):
        assert result.flagged[["dif_class", "pattern"]].iloc[0].str.lstrip("A").tolist() == [
            "",
            "crossing",
        ]
    assert weighted.table["q_crossing"][0] == pytest.approx(plain.table["q_crossing"][0], rel=0.5)
    data[::2].to_csv("a.csv", index=False)
    data[1::2].to_csv("b.csv", index=False)
    forms = "".join(f'[[forms]]\nfile = "{x}.csv"\nitems = {list(items)}\n' for x in "ab")
    Path("plan.toml").write_text(
        f'pool = true\n{forms}[[comparisons]]\ngroup = "g"\nreference = "R"'
    )
    run = pygmh.run_plan("plan.toml", "run")
    assert (run.pooled["pattern"][0], run.summary["patterns"].iloc[-1] > 0) == ("crossing", True)
    assert pygmh.verify_run("run").ok


def test_a_half_of_few_people_is_withheld(demo):
    few = demo.drop(demo.index[demo["group"] == "South"][16:])
    row = analyse(few, min_group_size=10).table.iloc[0]
    assert np.isfinite(row["q_crossing"])
    assert row[["delta_low", "delta_high", "effect_low", "effect_high"]].isna().all()


def test_review_c_lists_class_c_alone_and_is_the_default_of_naep(demo):
    few = demo[:500]
    assert set(analyse(few).flagged["dif_class"].str[0]) == {"B", "C"}
    for options in ({"review": "C"}, {"preset": "naep"}):
        assert set(analyse(few, **options).flagged["dif_class"].str[0]) == {"C"}


def test_a_rule_keeps_the_default_for_what_it_leaves_out(demo):
    given = analyse(demo, class_rule="b=0.3,c=0.6", polytomous_class_rule={"b": 0.02, "c": 0.05})
    short = analyse(demo, delta_thresholds=(0.3, 0.6), effect_size_thresholds=(0.02, 0.05))
    pd.testing.assert_frame_equal(given.table, short.table)
    assert given.settings.polytomous_class_rule.measure == "effect_size"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"class_rule": "measure=smd"}, "needs b and c"),
        ({"class_rule": "b_for_focal=3"}, "for either group"),
        ({"class_rule": "b=1,b=0.2"}, "a key twice"),
        ({"class_rule": "b=2,c=3", "delta_thresholds": (1, 1.5)}, "different thresholds"),
        ({"class_rule": "smd"}, "Write a rule as in"),
        ({"class_rule": "b=2"}, "b must not be above c"),
        ({"class_rule": "b=0.5", "delta_thresholds": (0.8, 1.5)}, "different thresholds"),
        ({"class_rule": "test=none", "preset": "jmetrik"}, "sets class_rule"),
        ({"preset": "difr", "delta_thresholds": (0.8, 1.5)}, "its own thresholds"),
        ({"field_test_matching": "operational"}, "List them"),
    ],
)
def test_a_rule_that_cannot_be_honoured_is_refused(demo, options, words):
    with pytest.raises(pygmh.InputError, match=words):
        analyse(demo, **options)


@pytest.mark.shared
def test_difrs_letters_differ_from_those_of_ets_on_its_own_example(shared):
    data = pd.read_csv(shared / "data" / "verbal_binary.csv")
    ours, theirs = (
        pygmh.detect_dif(data.filter(regex=r"^S\d"), data["Gender"], reference=0, **options)
        .table["dif_class"]
        .str[0]
        for options in ({"purification": "none"}, {"preset": "difr"})
    )
    assert (ours != theirs).sum() == 14


@pytest.mark.parametrize("rule", ["b=1", "measure=effect_size,b=0.17,c=0.25"])
def test_what_carries_an_items_sd_is_withheld_with_its_mean(demo, rule, tmp_path):
    data = demo.dropna().assign(sex=lambda x: (x["id"] % 2).mask(x["id"] == x["id"].min()))
    comparisons = [{"group": "group", "reference": "North"}, {"group": "sex", "reference": 0}]
    plan = {"forms": [{"file": data, "items": "Q*"}], "comparisons": comparisons}
    rows = pygmh.run_plan(plan | {"settings": {"class_rule": rule}}, tmp_path).results.query(
        "categories == 2"
    )
    rows = rows[rows[["mean_reference", "mean_focal"]].isna().any(axis=1)]
    assert len(rows) == 16
    assert rows[["effect_size", "effect_low", "effect_high"]].isna().all(axis=None)
    assert rows["chance_flag"].isna().all() == ("effect_size" in rule)
    assert pygmh.verify_run(tmp_path, r=pygmh.r.is_available()).ok


def test_net_points_weigh_the_share_that_was_given_an_item(cli, demo):
    data = demo.dropna().assign(weight=lambda x: 1 + 8 * (x["id"] % 2))
    data["Q4"] = data["Q4"].where(data["weight"] == 9)
    data.to_csv("data.csv", index=False)
    cli("dif", "data.csv", *NORTH, "--weight", "weight", "--out", "run")
    rows, focal = pd.read_csv("run/results.csv").query("~anchor"), data.query("group == 'South'")
    shares = [np.average(focal[item].notna(), weights=focal["weight"]) for item in rows["item"]]
    assert "Q4" in set(rows["item"])
    assert pd.read_csv("run/gaps.csv")["net_points"][0] == pytest.approx(rows["smd"] @ shares)
    cli("verify", "run", "--data", "data.csv")


def test_a_scale_without_field_test_items_takes_the_rule_for_them(cli, demo):
    demo.to_csv("data.csv", index=False)
    options = "--scale a=Q1:Q10 --scale b=Q11:Q20 --field-test Q3 --field-test-matching operational"
    cli("dif", "data.csv", *options.split(), *NORTH[2:], "--out", "run")
    assert pygmh.verify_run("run", data="data.csv").ok
