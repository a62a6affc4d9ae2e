"""Rates, the risk ratio's score interval, weights, what the summary leads with, and the forest."""

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh.qualify import efficacy
from pygmh.report.forest import plot_forest

MIGRAINE = [[[16, 11], [5, 20]], [[12, 16], [7, 19]]]
ORDERED = [[[6, 5, 16], [19, 7, 6]], [[7, 2, 5], [10, 1, 1]]]


def words(shown):
    return " ".join(str(shown).split())


@pytest.mark.parametrize(
    "checks",
    [
        lambda: efficacy.reference_checks(is_rerun=False),
        lambda: efficacy.reference_checks(is_rerun=True),
        efficacy.signed_checks,
        efficacy.stratum_trend_checks,
        efficacy.convention_checks,
        efficacy.main_result_checks,
    ],
)
def test_values_from_outside(checks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = list(checks())
    assert found
    assert [check for check in found if check.status != "passed"] == []


@pytest.mark.parametrize(
    ("estimate", "scale"),
    [
        (pygmh.common_odds_ratio(MIGRAINE), np.positive),
        (pygmh.common_risk_difference(MIGRAINE), np.positive),
        (pygmh.common_risk_ratio(MIGRAINE, method="logit"), np.log),
        (pygmh.cumulative_odds_ratio(ORDERED), np.positive),
        (pygmh.mann_whitney_probability(ORDERED), np.positive),
    ],
    ids=lambda x: getattr(x, "measure", ""),
)
def test_an_estimate_is_the_weighted_mean_of_its_strata(estimate, scale):
    strata = estimate.by_stratum()
    assert strata["weight"] @ scale(strata["estimate"]) == pytest.approx(scale(estimate.estimate))


def test_the_ratios_score_interval_reaches_1_where_the_cmh_test_rejects():
    level = 1 - pygmh.mh_test(MIGRAINE, correction=False).pvalue
    low, _ = pygmh.common_risk_ratio(MIGRAINE).confidence_interval(level, method="mn")
    assert low == pytest.approx(1, rel=1e-10)


@pytest.mark.parametrize(
    ("settings", "shown"),
    [
        ({"intervals": "wald"}, "Common risk difference. The p-value is that of the Cochran"),
        ({"margin": -0.1, "alternative": "greater"}, "above -0.1, one-sided"),
        ({"exact": True}, "conditional odds ratio. The p-value is that of the exact test"),
        ({"intervals": "summary_score", "margin": 0}, "the Summary score z test"),
    ],
)
def test_a_summary_leads_with_what_was_asked_for(settings, shown):
    main, _, _ = words(pygmh.summarize_table(MIGRAINE, **settings)).partition("== All results")
    assert shown in main


def test_repeats_and_logit_rows_are_kept_for_sas_and_the_tidy_rows():
    plain, sas = (pygmh.summarize_table(MIGRAINE, conventions=peer) for peer in (None, "sas"))
    assert (str(plain).count("8.3052"), str(sas).count("8.3052")) == (1, 5)
    assert ("logit" in str(plain), "ratio, logit" in str(sas)) == (False, True)
    assert plain.to_frame()["measure"].tolist() == sas.to_frame()["measure"].tolist()
    assert "Row mean scores" in str(pygmh.summarize_table(MIGRAINE, column_scores="rank"))


def test_rate_interval_is_refused_where_there_are_no_rates():
    with pytest.raises(pygmh.InputError, match="needs two responses"):
        pygmh.summarize_table(ORDERED, rate_interval="wilson")


@pytest.mark.parametrize("r", [False, pytest.param(True, marks=[pytest.mark.r, pytest.mark.slow])])
@pytest.mark.parametrize("method", ["clopper_pearson", "wald", "wilson"])
def test_sparse_and_huge_tables_are_verified(cli, method, r):
    parts = {
        "no events": [[0, 5, 0, 3], [0, 2, 0, 0]],
        "infinite": [[3, 0, 0, 4], [2, 1, 0, 2], [1, 0, 0, 0]],
        "huge": [[3, 4e7, 9, 5e7], [2e6, 3e6, 1e6, 7e6]],
    }
    cells = [
        (part, h, "ab"[k // 2], "YN"[k % 2], int(n))
        for part, tables in parts.items()
        for h, table in enumerate(tables)
        for k, n in enumerate(table)
    ]
    pd.DataFrame(cells, columns=["part", "site", "arm", "y", "n"]).to_csv("t.csv", index=False)
    options = f"--strata site --weight n --by part --event Y --rate-interval {method} --out run"
    cli(*f"table t.csv --rows arm --columns y {options}".split())
    assert pygmh.verify_run("run", r=r).problems == []


def test_many_strata_point_to_the_readers_file_and_the_report_has_a_forest(cli, tmp_path):
    random = np.random.default_rng(0)
    data = {"arm": random.choice(["a", "b"], 900), "y": random.choice(["up", "down"], 900)}
    sites = [f"$<{k % 45}>$" for k in range(900)]
    pd.DataFrame(data | {"site": sites}).to_csv("t.csv", index=False)
    shown = cli(*"table t.csv --rows arm --columns y --strata site --out run".split()).stdout
    assert "strata.csv" in shown
    assert "by_stratum" not in shown
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    forest = page[page.index("<svg") :]
    assert "the 40 of 45" in words(forest)
    assert "$&lt;0&gt;$" in page
    assert "25 more, in strata.csv" in page


def test_the_forest_draws_an_infinite_ratio_and_explains_a_missing_one():
    figure = plot_forest(pygmh.common_risk_ratio([[[3, 1], [0, 4]]] * 2), method="mn")
    assert np.isfinite(figure.axes[0].patches[0].get_xy()).all()
    assert "inf (" in figure._repr_svg_()
    with pytest.raises(pygmh.InputError, match="no events"):
        plot_forest([[0, 3], [0, 4]])


def test_a_weight_of_nothing_is_not_taken_for_no_influence():
    table, remark = [[[5, 5], [0, 8]], [[4, 4], [4, 4]]], "An infinite ratio (1 stratum)"
    ratio = pygmh.common_odds_ratio(table)
    assert ratio.by_stratum()["weight"].tolist() == [0, 1]
    assert ratio.estimate == pytest.approx(1 + 40 / 18)
    assert remark in str(pygmh.summarize_table(table))
    assert remark in " ".join(pygmh.plot_forest(ratio).get_suptitle().split())
    assert "infinite" not in str(pygmh.summarize_table([table[1], table[1]]))


def test_a_rate_without_an_interval_says_why():
    summary = pygmh.summarize_table([[[5, 5], [0, 8]], [[3, 5], [0, 8]]], rate_interval="wald")
    said = "The proportion for row 2; The adjusted proportion for row 2: its variance is estimated"
    assert said in " ".join(str(summary).split())


def test_a_main_result_without_an_interval_says_why():
    main = str(pygmh.summarize_table([[0, 9], [0, 8]], intervals="wald")).partition("== All")[0]
    assert "no events" in main
    assert "would have no width" in main
