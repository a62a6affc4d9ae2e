"""Checks of stratified tables, and of the rows that they are counted from."""

import json
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pygmh.qualify import peers
from pygmh.qualify.harness import (
    Check,
    Checks,
    attempt,
    command,
    command_table,
    demo,
    found,
    holds,
    numeric,
    printed,
    sampled,
    says,
    verified,
)
from pygmh.qualify.references import reference
from pygmh.report.explain import explain
from pygmh.tables.build.rows import stratified_table, stratified_tables
from pygmh.tables.contrasts import HYPOTHESES
from pygmh.tables.estimators import (
    common_odds_ratio,
    common_risk_difference,
    common_risk_ratio,
    cumulative_odds_ratio,
    mann_whitney_probability,
)
from pygmh.tables.gmh import gmh_test
from pygmh.tables.mh import mh_test
from pygmh.tables.monte_carlo import monte_carlo_test
from pygmh.tables.summary import summarize_table

# The counts are powers of two, so their sum says exactly which rows were taken.
_AGES = {"64": 1, "64.5": 2, "65": 4, "65.5": 8, "100": 16, "": 32}
_CHOSEN = {
    "age>=65": ("65", "65.5", "100"),
    "age>65": ("65.5", "100"),
    "age<=65": ("64", "64.5", "65"),
    "age<65": ("64", "64.5"),
    "age=65": ("65",),
    "age=64|100": ("64", "100"),
    "age!=65": ("64", "64.5", "65.5", "100", ""),
    "age!=64|100": ("64.5", "65", "65.5", ""),
    "age=": ("",),
    "age>64 age<=65": ("64.5", "65"),
}
_CELLS = list(product(["drug", "placebo"], ["yes", "no"]))
_TABLE = "--rows arm --columns cured --event yes --control placebo"


def _people(line: str) -> str:
    """The people in each table of a command, or else its refusal."""
    status, out, errors = attempt(f"table {line} {_TABLE} --format json")
    if status:
        return errors
    rows = json.loads(out)["results"]
    return "; ".join(f"{x['by']} {x['n']}".strip() for x in rows if x["measure"] == "general")


def selection_checks() -> Checks:
    rows = [(age, *cell, count) for age, count in _AGES.items() for cell in _CELLS]
    pd.DataFrame(rows, columns=["age", "arm", "cured", "n"]).to_csv("ages.csv", index=False)
    for conditions, ages in _CHOSEN.items():
        where = " ".join(f"--where '{condition}'" for condition in conditions.split())
        expected = str(len(_CELLS) * sum(_AGES[age] for age in ages))
        yield Check("ages about 65", where, expected, _people(f"ages.csv --weight n {where}"))
    parts = "; ".join(f"age = {age or 'blank'} {len(_CELLS) * n}" for age, n in _AGES.items())
    yield Check("ages about 65", "--by age", parts, _people("ages.csv --weight n --by age"))

    case = "eight subjects, of whom one has a second visit"
    visits = [(subject, 1, *_CELLS[subject % 4]) for subject in range(8)] + [(5, 2, *_CELLS[1])]
    pd.DataFrame(visits, columns=["id", "visit", "arm", "cured"]).to_csv("visits.csv", index=False)
    yield says(
        case, "--id refuses the repeat", "id = 5 in rows 6 and 9", _people("visits.csv --id id")
    )
    for options, expected in (("--where visit=1", "8"), ("--by visit", "visit = 1 8; visit = 2 1")):
        yield Check(case, f"--id {options}", expected, _people(f"visits.csv --id id {options}"))


def set_aside_checks() -> Checks:
    # Every arm has 50 people, so the strata called Total are as large as the others.
    cured = {"Total hip": (35, 15), "Total knee": (38, 17), "Hip": (24, 25), "Knee": (22, 23)}
    rows = [
        (surgery, *cell, count)
        for surgery, (drug, placebo) in cured.items()
        for cell, count in zip(_CELLS, (drug, 50 - drug, placebo, 50 - placebo), strict=True)
    ]
    data = pd.DataFrame(rows, columns=["surgery", "arm", "cured", "n"])
    sums = data.groupby(["arm", "cured"], as_index=False)["n"].sum()
    counted = "t.csv --weight n --strata surgery"

    case = "real strata called Total hip and Total knee"
    data.to_csv("t.csv", index=False)
    yield Check(case, "the people", "400", _people(counted))
    parts = "; ".join(f"surgery = {name} 100" for name in cured)
    yield Check(case, "--by surgery", parts, _people("t.csv --weight n --by surgery"))

    case = "a margin beside real strata called Total"
    pd.concat([data, sums.assign(surgery="Total")]).to_csv("t.csv", index=False)
    yield Check(case, "the people", "400", _people(counted))
    yield says(case, "the summary", "Set aside: 4 rows", command(f"table {counted} {_TABLE}"))
    account = json.loads(command(f"table {counted} {_TABLE} --format json"))["left_out"]
    yield numeric(case, "the rows in left_out", 4, sum(account.values()))

    case = "a margin under an unknown name"
    pd.concat([data, sums.assign(surgery="Kaikki")]).to_csv("t.csv", index=False)
    yield holds(case, "the run stops", "--keep-lines" in (refusal := _people(counted)))
    for option, expected in (("--drop-lines", "400"), ("--keep-lines", "800")):
        advice = found(rf"({option} [\d,]+)", refusal)
        yield Check(case, f"the people with {option}", expected, _people(f"{counted} {advice}"))

    people = "arm,cured,site\n" + "".join(
        f"{arm},{y},{k}\n" for arm, y in _CELLS for k in (1, 2, 2)
    )
    for case, last, expected in (
        ("a true total", 20, "12"),
        ("a total that is no sum", 23, "stops"),
    ):
        Path("p.csv").write_text(f"{people}Total,,{last}\n")
        outcome = _people("p.csv --strata site")
        yield Check(case, "the people", expected, "stops" if "--keep-lines" in outcome else outcome)


_TRIAL = pd.DataFrame(
    {"arm": ["drug", "drug", "placebo", "placebo"], "cured": [1, 0, 1, 0], "n": [30, 10, 16, 24]}
)
_SPARSE_TABLES = {
    "a sparse table, strong effect": ("general", [[[3, 0], [1, 3]], [[2, 1], [0, 3]]]),
    "a sparse table, weak effect": (
        "general",
        [[[2, 2], [1, 3]], [[2, 1], [1, 2]], [[3, 1], [1, 1]]],
    ),
    "a sparse table, three scores": ("row_means", [[[3, 1, 0], [1, 1, 2]], [[1, 2, 1], [0, 2, 2]]]),
}


def trial() -> pd.DataFrame:
    """The demo's people as a trial with three arms, two visits and three kinds of endpoint."""
    data = demo()[:600]
    person, total = data["id"], data.filter(like="Q").sum(axis=1)
    return data.assign(
        arm=data["group"].mask(person % 5 == 0, "East"),
        visit=person % 2,
        site=person % 3,
        school=person % 20,
        level=total + person * 37 % 101 / 100,
    )


def scipy_checks() -> Checks:
    from scipy import stats

    data = trial()
    for case, column in (
        ("an endpoint with four scores", "Q18"),
        ("a continuous endpoint", "level"),
    ):
        arms = dict(list(data.groupby("arm")[column]))
        peer = stats.mannwhitneyu(arms["South"], arms["North"], use_continuity=False)
        table = stratified_table(data, "arm", column, treatment="South", control="North")
        chance = peer.statistic / (len(arms["South"]) * len(arms["North"]))
        yield numeric(
            case, "mannwhitneyu: U / mn", chance, mann_whitney_probability(table).estimate
        )
        ours = gmh_test(table, "row_means", column_scores="modridit")
        yield numeric(case, "mannwhitneyu: pvalue", peer.pvalue, ours.pvalue)
        ours = gmh_test(stratified_table(data, "arm", column), "row_means", column_scores="rank")
        yield numeric(case, "kruskal: H", stats.kruskal(*arms.values()).statistic, ours.statistic)


def monte_carlo_checks() -> Checks:
    from scipy.stats import multivariate_hypergeom

    for case, (hypothesis, strata) in _SPARSE_TABLES.items():
        # With two rows, Q grows with the distance of row 1's total score from its mean.
        chances: Any = np.ones(1)
        observed = 0
        for first, second in np.array(strata):
            rows = np.array(list(product(*(range(size + 1) for size in first + second))))
            rows, scores = rows[rows.sum(axis=1) == first.sum()], np.arange(len(first))
            chance = multivariate_hypergeom.pmf(rows, first + second, first.sum())
            chances = np.convolve(chances, np.bincount(rows @ scores, chance))
            observed += first @ scores
        totals = np.arange(len(chances))
        distance = np.abs(totals - totals @ chances)
        exact = chances[distance > distance[observed] - 1e-9].sum()
        ours = monte_carlo_test(strata, hypothesis, resamples=20_000)
        yield sampled(case, "pvalue", exact, ours.pvalue, ours.resamples)
        error = (ours.pvalue * (1 - ours.pvalue) / ours.resamples) ** 0.5
        yield numeric(case, "standard_error", error, ours.standard_error)


def explain_checks() -> Checks:
    case, recorded = "job_satisfaction", peers.recorded_values()
    rows = recorded[(recorded["case"] == case) & (recorded["peer"] == "vcdExtra")]
    theirs = dict(zip(rows["quantity"], rows["value"], strict=True))
    for hypothesis in HYPOTHESES:
        worked = explain(reference("peer_tables.json")[case], hypothesis)
        for field, symbol in (("statistic", "Q"), ("df", "df"), ("pvalue", "p")):
            shown = found(rf" {symbol} = [^=]*= ([\d.e-]+)", str(worked))
            value = float(theirs[f"gmh hypothesis={hypothesis}: {field}"])
            as_shown = printed(case, f"{hypothesis}: the {symbol} that is shown", shown, value)
            yield replace(as_shown, expected=value, obtained=float(shown))
            yield says(case, f"{hypothesis}: {symbol} in LaTeX", f"= {shown}", worked.to_latex())


def direction_checks() -> Checks:
    risks = {("drug", 1): 30 / 40, ("drug", 0): 10 / 40, ("placebo", 1): 0.4, ("placebo", 0): 0.6}
    for (arm, control), event in product((("drug", "placebo"), ("placebo", "drug")), (1, 0)):
        case = f"{arm} against {control}, for cured = {event}"
        table = stratified_table(_TRIAL, "arm", "cured", weight="n", control=control, event=event)
        summary = summarize_table(table)
        rows, p, q = (
            summary.to_frame().set_index("measure"),
            risks[arm, event],
            risks[control, event],
        )
        for ours, what, operation, expected in (
            (common_odds_ratio(table), "odds", "divided by", p / (1 - p) / (q / (1 - q))),
            (common_risk_ratio(table), "risk", "divided by", p / q),
            (common_risk_difference(table), "risk", "minus", p - q),
        ):
            words = (
                f"{what} of cured = {event} for arm = {arm}, {operation} the {what} for "
                f"arm = {control}"
            )
            yield numeric(case, ours.measure, expected, ours.estimate)
            yield numeric(
                case, f"{ours.measure} in the summary", expected, rows["estimate"][ours.measure]
            )
            yield says(case, f"the direction of {ours.measure}", words, ours.direction)
            shown = found(rf"{words}: [^:]*? (-?\d\.\d{{4}}) ", str(summary))
            name = f"{ours.measure}, as the summary prints it under that direction"
            yield Check(case, name, f"{expected:.4f}", shown)
        yield says(case, "the summary's n/N", f"{arm} {40 * p:.0f}/40", str(summary))
    _TRIAL.merge(pd.DataFrame({"week": [4, 8]}), how="cross").to_csv("weeks.csv", index=False)
    options = "--rows arm --columns cured --weight n --control placebo --event 1 --by week"
    line = "week = 8: drug 30/40 (75.0%) 16/40 (40.0%) 0.3500"
    yield says("a trial's main results", "a line", line, command(f"table weeks.csv {options}"))
    yield from _ordered_checks("drug", "placebo")
    yield from _ordered_checks("placebo", "drug")
    unnamed = summarize_table(stratified_table(_TRIAL, "arm", "cured", weight="n")).to_frame()
    ratio = unnamed["estimate"][unnamed["measure"] == "odds_ratio"]
    yield holds("an event that was not named", "the odds ratio is withheld", ratio.isna().all())
    yield from _exposure_checks()
    shown = repr(gmh_test(list(np.arange(1, 19).reshape(2, 3, 3))))
    yield says("a list of strata", "the shape that was read", "3 × 3 in 2 strata", shown)


def _exposure_checks() -> Checks:
    from scipy import stats

    case, odds_ratio = "an exposure of 0/1", (30 * 24) / (10 * 16)
    data = _TRIAL.assign(arm=[1, 1, 0, 0])
    data.to_csv("exposure.csv", index=False)
    line = "table exposure.csv --rows arm --columns cured --weight n"
    advice = found(r"give (--event \S+ and --treatment \S+)", command(line)).replace(" and ", " ")
    for name, options, expected in (
        ("with the event alone", "--event 1", np.nan),
        ("with the options that the message advises", advice, odds_ratio),
    ):
        estimates = command_table(f"{line} {options}").set_index("measure")["estimate"]
        yield numeric(case, f"the odds ratio {name}", expected, estimates["odds_ratio"])
    table = stratified_table(data, "arm", "cured", weight="n")
    withheld = common_odds_ratio(table, event=1), mann_whitney_probability(table)
    for ours in withheld:
        yield numeric(case, f"{ours.measure} without the treatment", np.nan, ours.estimate)
    fisher = stats.fisher_exact([[30, 10], [16, 24]], alternative="greater").pvalue
    roles: Any
    for roles in ({"treatment": 1}, {"control": 0}):
        name = f"with {next(iter(roles))}"
        ours = common_odds_ratio(table, event=1, **roles)
        yield numeric(case, f"the odds ratio {name}", odds_ratio, ours.estimate)
        exact = mh_test(table, exact=True, alternative="greater", event=1, **roles)
        yield numeric(case, f"the one-sided exact pvalue {name}", fisher, exact.pvalue)
        words = "the odds of cured = 1 for arm = 1, divided by the odds for arm = 0"
        test = mh_test(table, alternative="greater", event=1, **roles)
        yield says(case, f"the direction of a one-sided test {name}", words, repr(test))


def _ordered_checks(arm: str, control: str) -> Checks:
    case = f"{arm} against {control}, on an ordered endpoint"
    counts = pd.DataFrame([[6, 5, 16], [19, 7, 6]], ["drug", "placebo"], [1, 2, 3])
    rows = counts.rename_axis("arm").reset_index().melt("arm", var_name="relief")
    table = stratified_table(rows, "arm", "relief", weight="value", control=control)
    a, b = (np.repeat([1, 2, 3], counts.loc[name]) for name in (arm, control))
    odds: Any = [
        sum((first > cut).sum() * (second <= cut).sum() for cut in (1, 2))
        for first, second in ((a, b), (b, a))
    ]
    for ours, expected in (
        (cumulative_odds_ratio(table), odds[0] / odds[1]),
        (mann_whitney_probability(table), (np.sign(np.subtract.outer(a, b)).mean() + 1) / 2),
    ):
        yield numeric(case, ours.measure, expected, ours.estimate)
        order = found(r"(higher|lower|drug|placebo)", ours.direction)
        yield Check(case, f"the direction of {ours.measure}", f"higher {arm} {control}", order)


def counting_checks() -> Checks:
    data = trial()
    tables = stratified_tables(data, "arm", "Q18", "site", by="visit", where=["Q1=1"], id="id")
    for visit, rows in data[data["Q1"] == 1].groupby("visit"):
        counts = pd.crosstab([rows["arm"], rows["Q18"]], rows["site"], dropna=False)
        same = np.array_equal(tables[f"visit = {visit}"].counts.ravel(), counts.to_numpy().ravel())
        yield holds("a trial by visit, filtered", f"the counts of visit {visit}", same)
    yield from selection_checks()
    yield from set_aside_checks()


def table_run_checks() -> Checks:
    trial().to_csv("trial.csv", index=False)
    runs = {
        "a binary endpoint by visit": (
            "--columns Q4 --event 1 --control North --by visit --where Q1=1 --margin -0.1 "
            "--alternative greater --intervals binomial,newcombe,klingenberg,summary_score "
            "--confidence-level 0.9"
        ),
        "exact tests": (
            "--columns Q4 --event 1 --treatment South --control North --where id<1100 --exact "
            "--zelen"
        ),
        "an ordered endpoint": "--columns Q18 --control North --column-scores 0,1,4,9",
        "a continuous endpoint in strata": "--columns level --treatment South --control North",
        "a clustered sample": "--columns Q4 --event 1 --control North --psu school",
    }
    for number, (case, options) in enumerate(runs.items()):
        command(f"table trial.csv --rows arm --strata site {options} --out run-{number}")
        yield from verified(case, f"run-{number}", "trial.csv")
