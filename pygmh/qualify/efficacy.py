"""Checks of the efficacy table: rates, score intervals, weights, signs and a peer's conventions."""

import math
from typing import Any

import numpy as np
import pandas as pd

from pygmh.qualify.harness import Check, Checks, command, holds, numeric, printed, says, verified
from pygmh.qualify.references import reference
from pygmh.report.forest import plot_forest
from pygmh.tables.build.rows import stratified_table
from pygmh.tables.estimators import common_risk_ratio
from pygmh.tables.gmh import gmh_test
from pygmh.tables.summary import summarize_table

_MIGRAINE = [[[16, 11], [5, 20]], [[12, 16], [7, 19]]]


def _rows(table: Any, **settings: Any) -> dict[Any, dict[Any, Any]]:
    return summarize_table(table, **settings).to_frame().set_index("measure").to_dict("index")


def reference_checks(*, is_rerun: bool) -> Checks:
    """Values that others printed, or else those of a peer that we ran."""
    for case in reference("efficacy.json"):
        if case.get("is_rerun", False) != is_rerun:
            continue
        source = f"{case['source']} ({case['url']})" if case["url"] else case["source"]
        rows = _rows(case["table"], **case["settings"])
        settings = "".join(f" {name}={value}" for name, value in case["settings"].items())
        for measure, fields in case["printed"].items():
            for field, expected in fields.items():
                name = f"{measure}{settings} {field}"
                yield printed(case["id"], name, expected, rows[measure][field], source)
        for measure, weights in case.get("weights", {}).items():
            strata = summarize_table(case["table"]).by_stratum
            ours = strata["weight"][strata["measure"] == measure]
            for h, (expected, weight) in enumerate(zip(weights, ours, strict=True), start=1):
                yield printed(case["id"], f"{measure}: weight {h}", expected, weight, source)


def signed_checks() -> Checks:
    from scipy import stats
    from statsmodels.stats.contingency_tables import StratifiedTable, Table2x2

    for case, table in (
        ("migraine", _MIGRAINE),
        ("migraine, swapped", [x[::-1] for x in _MIGRAINE]),
    ):
        rows, peer = _rows(table), StratifiedTable(table)
        z = math.copysign(peer.test_null_odds().statistic ** 0.5, peer.logodds_pooled)
        yield numeric(case, "the CMH test's z", z, rows["mh"]["z"])
        crude, pooled = rows["odds_ratio_crude"], Table2x2(np.sum(table, axis=0))
        yield numeric(case, "the crude odds ratio", pooled.oddsratio, crude["estimate"])
        yield numeric(case, "its lower limit", pooled.oddsratio_confint()[0], crude["low"])
        strata = summarize_table(table).by_stratum.query("measure == 'risk_ratio'")
        mean = strata["weight"] @ strata["estimate"]
        yield numeric(case, "the strata's weighted risk ratio", peer.riskratio_pooled, mean)

    case, counts = "an ordered endpoint", [[6, 5, 16], [19, 7, 6]]
    first, second = (np.repeat([1, 2, 3], row) for row in counts)
    side: Any
    for side in ("less", "greater"):
        pvalue = stats.mannwhitneyu(first, second, use_continuity=False, alternative=side).pvalue
        ours = gmh_test(counts, "row_means", column_scores="modridit", alternative=side)
        yield numeric(case, f"van Elteren's pvalue, {side}", pvalue, ours.pvalue)


def stratum_trend_checks() -> Checks:
    """With margins fixed and no effect, conditional logistic regression's score test."""
    from statsmodels.discrete.conditional_models import ConditionalLogit

    counts = np.array([[[7, 2], [3, 6]], [[4, 4], [2, 3]], [[1, 5], [6, 2]]])
    scores = np.array([0.0, 1.0, 4.0])
    stratum, row, column = np.repeat(np.argwhere(counts), counts.ravel(), axis=0).T
    model = ConditionalLogit(column, np.c_[row, row * scores[stratum]], groups=stratum)
    score = model.score(np.zeros(2))
    information = np.array([(model.score(-h) - model.score(h)) / 2e-5 for h in 1e-5 * np.eye(2)])
    expected = score @ np.linalg.solve(information, score) - score[0] ** 2 / information[0, 0]
    ours = gmh_test(list(counts), stratum_scores=scores).statistic
    # The information is a numerical derivative, which is good to about six digits.
    yield printed("an effect that reverses", "the trend across strata", f"{expected:.5g}", ours)


def convention_checks() -> Checks:
    data = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [4, 0, 2, 3]})
    table = stratified_table(data, "x", "y", weight="n")
    sas, case = _rows(table, conventions="sas"), "levels of 0/1 and a zero cell"
    yield numeric(case, "row 1 against row 2 on column 1", 5 / 2, sas["risk_ratio"]["estimate"])
    logit = sas["odds_ratio_logit"]["estimate"]
    yield numeric(case, "the logit odds ratio", 4.5 * 3.5 / (0.5 * 2.5), logit)
    words = pd.DataFrame({"dose": list("aaabbbccc"), "y": [0, 0, 1, 0, 1, 1, 1, 1, 1]})
    trend = _rows(stratified_table(words, "dose", "y"), conventions="sas")["correlation"]
    expected = 8 * np.corrcoef(np.repeat([1, 2, 3], 3), words["y"])[0, 1] ** 2
    yield numeric("text levels", "the trend test, (N - 1) r²", expected, trend["statistic"])
    thin = _rows([[[2, 1], [1, 2]], [[1, 2], [2, 1]]], conventions="sas")["breslow_day"]
    # Each stratum is 1/2 from its fit of 3/2, with a variance of 3/8.
    yield numeric("thin strata", "Breslow-Day's pvalue", math.erfc((2 / 3) ** 0.5), thin["pvalue"])
    r = _rows([[[1, 1], [3, 4]]] * 2, conventions="r")["mh_corrected"]
    yield numeric("a deviation under 0.5", "mantelhaen.test's statistic", 2 / 35, r["statistic"])
    data.to_csv("t.csv", index=False)
    command("table t.csv --rows x --columns y --weight n --conventions sas --out run")
    yield from verified("a run by SAS's conventions", "run", "t.csv")


def main_result_checks() -> Checks:
    case = "migraine"
    for method in ("mn", "newcombe", "klingenberg"):
        row = _rows(_MIGRAINE, intervals=method)[f"risk_difference_{method}"]
        main = str(summarize_table(_MIGRAINE, intervals=method)).partition("== All results")[0]
        yield says(
            case, f"the main result, {method}", f"{row['low']:.4f} to {row['high']:.4f}", main
        )
    yield Check(
        case,
        "the CMH statistic is shown once",
        1,
        str(summarize_table(_MIGRAINE)).count("8.3052"),
        0,
    )

    estimate = common_risk_ratio(_MIGRAINE)
    axes: Any = plot_forest(estimate).axes[0]
    heights = {label.get_text(): label.get_position()[1] for label in axes.get_yticklabels()}
    squares = {y: x for x, y in axes.collections[1].get_offsets()}
    for h, ((a, b), (c, d)) in enumerate(_MIGRAINE, start=1):
        drawn = squares[heights[f"stratum {h}"]]
        yield numeric(case, f"the forest's square {h}", a / (a + b) * (c + d) / c, drawn)
    low, centre, high = axes.patches[0].get_xy()[:3, 0]
    shown = [f"{x:.4f}" for x in (low, centre, high)]
    yield holds(case, "the diamond is SAS's interval", shown == ["1.2336", "2.1636", "3.7948"])
