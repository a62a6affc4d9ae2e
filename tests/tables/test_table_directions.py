"""No ratio rests on an order that only sorting gave, and following the advice gives the peer's."""

import ast
import io
import re
import shlex

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable

import pygmh

# Indexed [exposed or not, case or not, stratum].
COUNTS = np.dstack([[[16, 11], [5, 20]], [[12, 16], [7, 19]]])
PEER = StratifiedTable(COUNTS.astype(float))
ESTIMATORS = [pygmh.common_odds_ratio, pygmh.common_risk_ratio, pygmh.common_risk_difference]
LABELS = [(0, 1), (False, True), ("no", "yes"), ("N", "Y"), ("non-smoker", "smoker")]


def people(labels=(0, 1)):
    rows = [(labels[1 - i], 1 - j, h) for (i, j, h), n in np.ndenumerate(COUNTS) for _ in range(n)]
    return pd.DataFrame(rows, columns=["exposed", "case", "s"])


def advised_keywords(message):
    pairs = re.findall(r"(event|treatment)=('[^']*'|\w+)", message)
    return {name: ast.literal_eval(value) for name, value in pairs}


def advised_options(output):
    (options,) = set(
        re.findall(r"give (--.*?) (?:for the risk|to compare)", " ".join(output.split()))
    )
    return shlex.split(options.replace(" and --", " --"))


def results(finished):
    return pd.read_csv(io.StringIO(finished.stdout)).set_index("measure")


@pytest.mark.parametrize("labels", LABELS)
def test_one_message_asks_for_both_directions(labels):
    data = people(labels)
    crosstabs = [pd.crosstab(x["exposed"], x["case"]) for _, x in data.groupby("s")]
    for table in (pygmh.stratified_table(data, "exposed", "case", "s"), crosstabs):
        advice = advised_keywords(pygmh.common_odds_ratio(table).reason)
        assert advice == {"event": 1, "treatment": "True" if labels[1] is True else labels[1]}
        odds, risks, difference = (each(table, **advice).estimate for each in ESTIMATORS)
        assert (odds, risks) == pytest.approx((PEER.oddsratio_pooled, PEER.riskratio_pooled))
        assert difference > 0
        by_control = pygmh.common_odds_ratio(table, event=1, control=labels[0])
        assert by_control.estimate == odds
        for half in ({"event": 1}, {"treatment": "True" if labels[1] is True else labels[1]}):
            for estimator in ESTIMATORS:
                withheld = estimator(table, **half)
                assert np.isnan([withheld.estimate, *withheld.by_stratum()["estimate"]]).all()
                assert half | advised_keywords(withheld.reason) == advice


@pytest.mark.parametrize(("exact", "expected"), [(False, 0.0036486515), (True, 0.0032922679)])
def test_a_one_sided_test_waits_for_both_and_states_its_direction(exact, expected):
    """The values are R 4.5's, from mantelhaen.test(x, alternative = "greater", exact = )."""
    table = pygmh.stratified_table(people(), "exposed", "case", "s")
    with pytest.raises(pygmh.InputError, match="`treatment=1`"):
        pygmh.mh_test(table, exact=exact, alternative="greater", event=1)
    test = pygmh.mh_test(table, exact=exact, alternative="greater", event=1, treatment=1)
    assert test.pvalue == pytest.approx(expected, abs=5e-11)
    words = "the odds of case = 1 for exposed = 1, divided by the odds for exposed = 0"
    assert test.direction == test.to_frame()["direction"][0] == words
    assert words in repr(test)


def test_a_summary_keeps_what_needs_no_treatment():
    table = pygmh.stratified_table(people(), "exposed", "case", "s", event=1)
    rows = pygmh.summarize_table(table, exact=True, margin=0).to_frame().set_index("measure")
    estimates = rows["estimate"].dropna().drop(["adjusted_risk_row_1", "adjusted_risk_row_2"])
    assert estimates.to_dict() == {"risk_row_1": 12 / 51, "risk_row_2": 28 / 55}
    assert rows["z"].isna().all()
    assert rows["pvalue"]["mh"] == pytest.approx(PEER.test_null_odds().pvalue)
    assert np.isnan(rows["pvalue"]["risk_difference_margin"])
    named = pygmh.summarize_table(table, treatment=1, margin=0, alternative="greater")
    assert "above 0: the difference is the risk of case = 1 for exposed = 1" in repr(named)
    assert named.by_stratum["direction"].str.contains("case = 1 for exposed = 1").all()


def test_positions_are_no_labels():
    unlabelled = pd.DataFrame(COUNTS[:, :, 0])
    assert pygmh.common_odds_ratio(unlabelled).estimate == pytest.approx(16 * 20 / (11 * 5))


def test_two_of_three_arms_can_be_named_in_any_estimator():
    data = pd.concat([people(), people()[:9].assign(exposed=2)])
    table = pygmh.stratified_table(data, "exposed", "case", "s")
    result = pygmh.common_odds_ratio(table, event=1, treatment=1, control=0)
    assert result.estimate == pytest.approx(PEER.oddsratio_pooled)
    assert result.table.left_out == {"another arm": 9}


def test_ordinal_estimates_wait_for_the_treatment():
    data = people().assign(grade=lambda x: x["case"] + x["s"])
    table = pygmh.stratified_table(data, "exposed", "grade")
    for estimator in (pygmh.cumulative_odds_ratio, pygmh.mann_whitney_probability):
        withheld = estimator(table)
        assert np.isnan([withheld.estimate, *withheld.by_stratum()["estimate"]]).all()
        assert advised_keywords(withheld.reason) == {"treatment": 1}
    unexposed, exposed = (x for _, x in data.groupby("exposed")["grade"])
    chance = stats.mannwhitneyu(exposed, unexposed).statistic / (55 * 51)
    assert pygmh.mann_whitney_probability(table, treatment=1).estimate == pytest.approx(chance)
    assert pygmh.cumulative_odds_ratio(table, control=0).estimate > 1


@pytest.mark.parametrize("design", [[], ["--psu", "school"]])
@pytest.mark.parametrize("file", ["data.csv", "labelled.sav"])
def test_the_commands_advice_gives_the_peers_odds_ratio(cli, file, design):
    data = people().assign(school=lambda x: x.index % 12)
    data.to_csv("data.csv", index=False)
    labels = {"exposed": {0: "Office", 1: "Coal mine"}, "case": {0: "Alive", 1: "Dead"}}
    pyreadstat.write_sav(data, "labelled.sav", variable_value_labels=labels)
    command = ["table", file, *"--rows exposed --columns case --strata s".split(), *design]
    half = results(cli(*command, "--event", "1", "--format", "csv", "--out", "half"))
    assert np.isnan(half["estimate"]["odds_ratio"])
    assert pygmh.verify_run("half", data=file).problems == []
    whole = results(cli(*command, *advised_options(cli(*command).stdout), "--format", "csv"))
    assert whole["estimate"]["odds_ratio"] == pytest.approx(PEER.oddsratio_pooled)


def test_the_main_results_show_no_part_that_waits(cli):
    people().to_csv("data.csv", index=False)
    command = "table data.csv --rows exposed --columns case --by s --event 1".split()
    shown = cli(*command).stdout
    assert "Main results" not in shown
    assert "against the control exposed = 0" in cli(*command, *advised_options(shown)).stdout


@pytest.mark.r
@pytest.mark.slow
@pytest.mark.parametrize("response", ["case --event 1 --exact --margin 0", "grade"])
def test_base_r_withholds_the_same(cli, response):
    people().assign(grade=lambda x: x["case"] + x.index % 2).to_csv("data.csv", index=False)
    cli(*f"table data.csv --rows exposed --strata s --columns {response} --out run".split())
    assert pygmh.verify_run("run", data="data.csv", r=True).problems == []


def test_a_result_prints_the_shape_that_it_read():
    strata = np.arange(1, 19).reshape(2, 3, 3)
    assert "(3 × 3 in 2 strata)" in repr(pygmh.gmh_test(list(strata)))
    assert "(2 × 3 in 3 strata)" in repr(pygmh.gmh_test(strata))
    for test in (pygmh.mh_test, pygmh.breslow_day_test, pygmh.zelen_test, pygmh.monte_carlo_test):
        assert "(2 × 2 in 2 strata)" in repr(test(COUNTS))
    assert "(2 × 2 in 1 stratum)" in repr(pygmh.common_risk_difference(COUNTS[:, :, 0]).test())


LACKS = [
    ("neg", "pos"),
    ("Negative", "Positive"),
    ("none", "some"),
    ("unexposed", "exposed"),
    ("absent", "present"),
    ("Never smoked", "Smoker"),
    ("HIV neg", "HIV pos"),
    ("seronegative", "seropositive"),
    ("Pain absent", "Pain present"),
    ("Smokes: no", "Smokes: yes"),
    ("ER-", "ER+"),
    ("without", "with"),
]


@pytest.mark.parametrize("words", LACKS)
@pytest.mark.parametrize("is_ordered", [True, False])
def test_words_for_a_lack_never_invert_a_ratio(words, is_ordered):
    data = pd.DataFrame({"x": [1, 1, 0, 0], "y": [1, 0, 1, 0], "n": [30, 10, 20, 20]})
    for side, role, other in (("x", "treatment", "event"), ("y", "event", "treatment")):
        labels = pd.Categorical.from_codes(data[side], words, ordered=True)
        worded = data.assign(**{side: labels if is_ordered else list(labels)})
        table = pygmh.stratified_table(worded, "x", "y", weight="n", **{other: 1})
        ratio = pygmh.common_odds_ratio(table)
        if is_ordered or words[0] < words[1]:
            assert f"{role}={words[1]!r}" in ratio.reason
            ratio = pygmh.common_odds_ratio(table, **{role: words[1]})
        assert ratio.estimate == pytest.approx(30 * 20 / (10 * 20))


@pytest.mark.parametrize("words", LACKS)
def test_the_verifier_knows_a_lack_that_only_a_pair_of_arms_shows(words, cli, tmp_path):
    rows = [(arm, y) for arm in "ABC" for y in (*words, words[1])] + [("C", "unknown")]
    pd.DataFrame(rows, columns=["arm", "y"]).to_csv(file := tmp_path / "t.csv", index=False)
    cli("table", file, *"--rows arm --columns y --control A --out".split(), tmp_path / "run")
    assert pygmh.verify_run(tmp_path / "run", data=file).problems == []
