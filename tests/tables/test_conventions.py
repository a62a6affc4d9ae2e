"""`conventions` gives what SAS or R prints."""

import numpy as np
import pandas as pd
import pytest

import pygmh

UNNAMED = pd.DataFrame({"exposed": [0, 0, 1, 1], "ill": [0, 1, 0, 1], "n": [24, 16, 10, 30]})


def rows_of(table, **settings):
    return pygmh.summarize_table(table, **settings).to_frame().set_index("measure")


@pytest.mark.parametrize("peer", ["sas", "r"])
def test_a_peer_takes_the_levels_as_they_sort_and_the_direction_is_stated(peer):
    table = pygmh.stratified_table(UNNAMED, "exposed", "ill", weight="n")
    row = rows_of(table, conventions=peer).loc["risk_ratio"]
    assert row["estimate"] == pytest.approx(24 / 10)
    assert row["direction"].startswith("the risk of ill = 0 for exposed = 0")
    named = rows_of(table, conventions=peer, event=1, control=0).loc["risk_ratio"]
    assert named["estimate"] == pytest.approx(30 / 16)


def test_sas_adds_a_half_unless_the_user_says_otherwise():
    table = [[4, 0], [2, 3]]
    logit = rows_of(table, conventions="sas")["estimate"]["odds_ratio_logit"]
    assert logit == pytest.approx(4.5 * 3.5 / (0.5 * 2.5))
    assert np.isnan(
        rows_of(table, conventions="sas", zero_correction=0)["estimate"]["odds_ratio_logit"]
    )


@pytest.mark.parametrize(
    ("table", "statistic"),
    # mantelhaen.test in R 4.5 on two copies of the table. The deviations are 2/9 and exactly 1/2.
    [([[1, 1], [3, 4]], 0.057142857), ([[1, 1], [2, 4]], 0)],
)
def test_r_corrects_only_from_a_deviation_of_a_half(table, statistic):
    row = rows_of([table, table], conventions="r").loc["mh_corrected"]
    assert row["statistic"] == pytest.approx(statistic)


@pytest.mark.parametrize("r", [False, pytest.param(True, marks=[pytest.mark.r, pytest.mark.slow])])
@pytest.mark.parametrize("peer", ["sas", "r"])
def test_conventions_are_recorded_and_verified(cli, peer, r):
    random = np.random.default_rng(2)
    data = {"arm": random.choice(list("abc"), 150), "y": random.integers(2, size=150)}
    pd.DataFrame(data | {"site": np.arange(150) // 15}).to_csv("t.csv", index=False)
    options = f"--rows arm --columns y --strata site --control c --conventions {peer} --out run"
    cli("table", "t.csv", *options.split())
    rows = pd.read_csv("run/results.csv").groupby("measure").first()
    is_given = rows["pvalue"][["breslow_day", "correlation"]].notna()
    assert is_given.tolist() == [peer == "sas", True]
    assert pygmh.verify_run("run", data="t.csv", r=r).problems == []


@pytest.mark.shared
def test_sas_conventions_give_its_three_tests_of_the_cdisc_pilot(shared):
    import pyreadstat

    folder = shared / "data" / "sas"
    data = pd.read_csv(folder / "adcibc.csv")
    sas = pyreadstat.read_sas7bdat(folder / "result_part1.sas7bdat")[0].query("schema == 3")
    ours = rows_of(pygmh.stratified_table(data, "TRTP", "SEX", "RACE"), conventions="sas")
    expected = sas["Chisq"].tolist()
    assert ours["statistic"][["general", "correlation", "row_means"]].tolist() == pytest.approx(
        expected
    )


def test_sas_cautions_on_each_result_that_rests_on_sorted_text():
    data = pd.DataFrame({"arm": np.repeat(list("abc"), 3), "y": ["none", "some", "marked"] * 3})
    data["n"] = [6, 5, 16, 19, 7, 6, 9, 9, 9]
    table = pygmh.stratified_table(data, "arm", "y", weight="n", control="b")
    summary = pygmh.summarize_table(table, conventions="sas")
    pair = summary.to_frame().query("treatment == 'a'").set_index("measure")["note"]
    cautioned = pair.index[pair.str.contains("in the order marked, none and some")]
    assert set(pair.index) - set(cautioned) == {"general", "column_means"}
    assert "`row_order`" in summary.to_frame()["note"][0]
    assert not pair.str.contains("row_order").any()
    assert "`column_order`" in str(summary).partition("== All arms ==")[0]
    ordered = pygmh.stratified_table(
        data, "arm", "y", weight="n", row_order=list("abc"), column_order=["none", "some", "marked"]
    )
    assert not rows_of(ordered, conventions="sas")["note"].any()


def test_the_command_gives_that_caution_too(cli):
    data = pd.DataFrame({"arm": np.repeat(list("ab"), 3), "y": ["none", "some", "marked"] * 2})
    data.to_csv("trial.csv", index=False)
    command = "table trial.csv --rows arm --columns y --conventions sas".split()
    assert "--column-order" in cli(*command).stdout
    assert "--column-order" not in cli(*command, "--column-order", "none,some,marked").stdout
