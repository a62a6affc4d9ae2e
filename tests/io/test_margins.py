"""A counted row is set aside only if it is the sum of others, and a margin is never counted."""

import io
import json
import re
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh import InputError
from pygmh.io.read import read_data
from pygmh.io.request import Reading
from pygmh.io.table_file import TableSource, read_table_file
from tests.support.paths import FIXTURES

pytestmark = pytest.mark.usefixtures("empty_folder")

LABELS = ["site", "arm", "cured"]
SITES = ["Ash", "Elm", "Fir", "Oak"]
COUNTS = "arm,cured,n\nA,yes,12\nA,no,8\nB,yes,5\nB,no,15\n"


def trial(sites=SITES, arms=("drug", "placebo"), seed=0):
    data = pd.DataFrame(product(sites, arms, ["yes", "no"]), columns=LABELS)
    return data.assign(n=np.random.default_rng(seed).integers(5, 60, len(data)))


def margin(data, over, name="Total"):
    summed = data.assign(**dict.fromkeys(over, name))
    return summed.groupby(LABELS, sort=False, as_index=False)["n"].sum()


def with_every_margin(data, name="Total"):
    sides = (over for size in (1, 2, 3) for over in combinations(LABELS, size))
    return pd.concat([data, *(margin(data, over, name) for over in sides)])


def counts_of(content, required=LABELS, **options):
    if content is not None:
        Path("t.csv").write_text(
            content if isinstance(content, str) else content.to_csv(index=False)
        )
    data = read_data(Path("t.csv"), Reading(**options), [*required, "n"], counts="n")
    return sorted(map(float, data.columns["n"]))


def advice_on(content, required=LABELS):
    with pytest.raises(InputError, match="sum of other rows") as refusal:
        counts_of(content, required)
    (lines,) = set(re.findall(r"(?:drop|keep)_lines='([\d,]+)'", str(refusal.value)))
    return lines


def by_region(data):
    return [
        margin(data[data["site"].isin(sites)], ["site"], f"{region} total")
        for region, sites in (("North", SITES[:2]), ("South", SITES[2:]))
    ]


def mean_of_sites(data, decimals):
    means = data.groupby(LABELS[1:], as_index=False)["n"].mean()
    return means.round(decimals).assign(site="Mean")


PROVED = {
    "means": lambda d: [d, mean_of_sites(d, 1)],
    "whole means": lambda d: [d, mean_of_sites(d, 0)],
    "over sites": lambda d: [d, margin(d, ["site"], "All sites")],
    "over arms": lambda d: [margin(d, ["arm"], "Combined"), d],
    "over responses": lambda d: [d, margin(d, ["cured"], "Gesamt")],
    "each site's size": lambda d: [d, margin(d, ["arm", "cured"])],
    "the grand total": lambda d: [d, margin(d, LABELS, "").assign(site="Grand total")],
    "every one": lambda d: [with_every_margin(d, "Sum")],
    "every one, shuffled": lambda d: [with_every_margin(d).sample(frac=1, random_state=1)],
    "nested": lambda d: [d, *by_region(d), margin(d, ["site"])],
    "a pivot table": lambda d: [
        d,
        margin(d, ["arm", "cured"], "").assign(site=lambda x: x["site"] + " Total"),
        margin(d, LABELS, "").assign(site="Grand Total"),
    ],
}


@pytest.mark.parametrize("required", [LABELS, LABELS[1:]], ids=["in strata", "without strata"])
@pytest.mark.parametrize("name", PROVED)
def test_margins_are_set_aside(name, required):
    data = trial()
    whole = pd.concat(PROVED[name](data))
    whole["percent"] = (100 * whole["n"] / data["n"].sum()).round(1)
    assert counts_of(whole, required) == sorted(data["n"])


@pytest.mark.parametrize(
    "content",
    [
        COUNTS + "Total,,40\n",
        COUNTS + "Total,Total,40\n",
        COUNTS + "Total,yes,17\nTotal,no,23\n",
        COUNTS.replace("n\n", "n\nTreatment,Outcome,(people)\n", 1) + "Source: us\n",
    ],
)
def test_the_margins_of_one_small_table(content):
    assert counts_of(content, LABELS[1:]) == [5, 8, 12, 15]


def test_fractional_counts_agree_to_their_printed_precision():
    data = trial().assign(n=lambda x: x["n"] / 7)
    assert counts_of(with_every_margin(data).round(1)) == sorted(data["n"].round(1))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("sites", "arms"),
    [
        (["Total hip", "Total knee", "Partial hip", "Partial knee"], ["drug", "placebo"]),
        (["Overall survival", "Progression"], ["drug", "placebo"]),
        (["All", "Pooled", "Total"], ["drug", "placebo"]),
        (["Low", "Average", "High"], ["drug", "placebo"]),
        (SITES, ["Total", "Partial"]),
        (SITES, ["Total", "Subtotal", "None"]),
        (SITES, ["Combined", "A alone", "B alone"]),
    ],
)
def test_real_levels_run_in_a_balanced_design_and_beside_real_margins(sites, arms, seed):
    data = trial(sites, arms, seed)
    data.loc[1::2, "n"] = 70 - data["n"][::2].to_numpy()
    for whole in (data, with_every_margin(data, "Sum")):
        assert counts_of(whole) == sorted(data["n"])


def test_an_arm_called_total_may_be_as_large_as_the_others_together():
    arms = COUNTS.replace("A", "Partial").replace("B", "Total")
    assert counts_of(arms, LABELS[1:]) == [5, 8, 12, 15]
    assert len(counts_of(COUNTS + "Total,yes,30\nTotal,no,10\n", LABELS[1:])) == 6


def test_equal_counts_under_plain_names_are_data():
    assert counts_of(trial(SITES[:2]).assign(n=10)) == [10] * 8


DOUBTFUL = {
    "under an unknown name": lambda d: margin(d, ["site"], "Ogółem"),
    "under a code": lambda d: margin(d, ["arm"], 99),
    "on every side, under an unknown name": lambda d: with_every_margin(d, "Tous")[len(d) :],
    "on each side alone": lambda d: pd.concat(margin(d, [side], "Alle") for side in LABELS),
    "under blanks": lambda d: with_every_margin(d, "")[len(d) :],
    "mistyped": lambda d: margin(d, ["site"]).assign(n=lambda x: x["n"] + [0, 0, 0, 30]),
    "with people who are in no row": lambda d: margin(d, ["site"]).assign(n=lambda x: x["n"] + 2),
    "with many who are in no row": lambda d: margin(d, ["site"]).assign(
        n=lambda x: x["n"] + [0, 9, 40, 200]
    ),
    "a mean of too few cells": lambda d: margin(d, ["site", "arm"], "Mean").assign(
        n=lambda x: (x["n"] / 8).round()
    ),
    "of some sites": lambda d: by_region(d)[0],
    "of all but one": lambda d: margin(d[d["site"] != "Elm"], ["site"], "Pooled"),
    "twice": lambda d: pd.concat([margin(d, ["site"])] * 2),
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_margin_in_doubt_stops_the_run_and_can_go_either_way(name):
    data = trial()
    whole = pd.concat([data, DOUBTFUL[name](data)])
    lines = advice_on(whole)
    assert counts_of(None, drop_lines=lines) == sorted(data["n"])
    assert counts_of(None, keep_lines=lines) == sorted(whole["n"])


def test_a_total_that_repeats_one_level_is_in_doubt():
    data = trial(["Ash"])
    assert advice_on(pd.concat([data, margin(data, ["site"])])) == "6,7,8,9"


def test_a_total_beside_one_smaller_level_is_in_doubt_but_a_larger_arm_is_not():
    larger = COUNTS.replace("B,yes,5", "B,yes,25")
    assert advice_on(larger.replace("B", "Total"), LABELS[1:]) == "4,5"
    assert counts_of(larger.replace("B", "Combined"), LABELS[1:]) == [8, 12, 15, 25]


def test_a_level_called_average_among_like_counts_is_never_set_aside():
    assert advice_on(trial(["Low", "Average", "High"]).assign(n=10)) == "6,7,8,9"


def test_two_cells_are_no_proof_against_a_level_with_a_name_of_its_own():
    rows = product(["drug", "placebo"], ["No relief", "Some relief", "Total relief"])
    data = pd.DataFrame(rows, columns=LABELS[1:]).assign(n=[5, 15, 20, 12, 8, 20])
    assert advice_on(data, LABELS[1:]) == "4,7"


@pytest.mark.parametrize("file", ["t.csv", "t.xlsx"])
def test_rows_set_aside_are_in_every_account(cli, file):
    data = trial()
    whole = pd.concat([data, margin(data, ["site"]), pd.DataFrame({"site": ["void"], "n": [1]})])
    whole.to_csv("t.csv", index=False)
    whole.to_excel("t.xlsx", index=False)
    options = "--rows arm --columns cured --strata site --weight n --event yes --drop-lines 22"
    shown = cli("table", file, *options.split(), "--out", "run").stdout
    assert f"{data['n'].sum()} people in 4 strata" in shown
    for account in (shown, Path("run/report.html").read_text("utf-8")):
        assert "Set aside: 4 rows of the file, as totals or other summaries." in account
        assert "Set aside: 1 row of the file, as lines dropped on request." in account
    expected = {"totals or other summaries": 4, "lines dropped on request": 1}
    printed = json.loads(cli("table", file, *options.split(), "--format", "json").stdout)
    assert printed["left_out"] == {f"rows set aside as {x}": n for x, n in expected.items()}
    record = json.loads(Path("run/record.json").read_text("utf-8"))
    assert record["set_aside"] == expected
    assert pygmh.verify_run("run", data=file).problems == []
    Path("run/record.json").write_text(json.dumps(record | {"set_aside": {}}))
    assert "rows set aside" in pygmh.verify_run("run", data=file).problems[0]


@pytest.mark.parametrize("r", [False, pytest.param(True, marks=[pytest.mark.r, pytest.mark.slow])])
@pytest.mark.parametrize("name", ["table", "dif"])
def test_runs_of_0_2_0_verify_by_its_rules(name, r):
    folder = FIXTURES / "format_2_rules"
    verdict = pygmh.verify_run(folder / name, data=folder / f"{name}.csv", r=r)
    assert verdict.problems == []
    assert f"from {name}.csv" in repr(verdict)


@pytest.mark.shared
def test_the_shared_surgeries_and_endpoints(cli, shared):
    def odds_ratios(file, options):
        common = "--rows arm --weight n --event yes --control placebo --format csv"
        shown = cli("table", shared / "cases" / "faults" / file, *f"{options} {common}".split())
        return pd.read_csv(io.StringIO(shown.stdout)).query("measure == 'odds_ratio'")

    row = odds_ratios("surgery.csv", "--columns relief --strata surgery").iloc[0]
    assert (row["n"], round(row["estimate"], 2)) == (400, 2.13)
    assert len(odds_ratios("endpoints.csv", "--columns y --by endpoint")) == 4


def people_in(data, strata=("site",), **options):
    data.to_csv("t.csv", index=False)
    source = TableSource(rows="arm", columns="cured", weight="n", strata=strata, **options)
    tables = read_table_file(Path("t.csv"), source).tables()
    return {part: table.people_by(0).sum() for part, table in tables.items()}


@pytest.mark.parametrize("name", ["Total", "Overall", "Whole cohort"])
def test_a_sum_is_no_margin_where_it_is_kept_apart_from_its_parts(name):
    data = trial(["Total hip", "Total knee", "Other"])
    whole, everyone = pd.concat([data, margin(data, ["site"], name)]), data["n"].sum()
    for where in (f"site!={name}", f"site={name}", "site=Total hip|Total knee|Other"):
        assert people_in(whole, where=(where,)) == {"": everyone}
    assert people_in(whole, where=(f"site!={name}|Other",)) == {"": data["n"][:8].sum()}
    sizes = {f"site = {site}": n for site, n in whole.groupby("site")["n"].sum().items()}
    assert people_in(whole, (), by=("site",)) == sizes


def test_the_margins_within_a_chosen_total_are_still_margins():
    data = trial()
    whole, everyone = with_every_margin(data), data["n"].sum()
    for where in ("site=Total", "site!=Total"):
        assert people_in(whole, where=(where,)) == {"": everyone}
    sizes = {f"site = {site}": n for site, n in data.groupby("site")["n"].sum().items()}
    assert people_in(whole, (), by=("site",)) == sizes | {"site = Total": everyone}


def test_a_total_is_not_counted_with_some_of_its_parts():
    data = trial()
    whole = pd.concat([data, margin(data, ["site"])])
    assert people_in(whole, where=("site!=Oak",)) == {"": data["n"][:12].sum()}
    for rows, where in (
        ([margin(data, ["site"], "Whole cohort")], "site!=Oak"),
        (by_region(data), "site!=Oak|South total"),
    ):
        with pytest.raises(InputError, match="sum of other rows"):
            people_in(pd.concat([data, *rows]), where=(where,))


def test_subtotals_may_be_the_strata():
    data = trial()
    whole = pd.concat([data, *by_region(data)])
    assert people_in(whole, where=("site=North total|South total",)) == {"": data["n"].sum()}


@pytest.mark.parametrize("where", ["week=4", "week!=8", "week<8"])
@pytest.mark.parametrize("other", DOUBTFUL)
def test_doubt_about_excluded_rows_stops_nothing(other, where):
    early, late = trial(), trial(seed=1)
    weeks = {4: [early, margin(early, ["site"])], 8: [late, DOUBTFUL[other](late)]}
    whole = pd.concat(pd.concat(rows).assign(week=week) for week, rows in weeks.items())
    assert people_in(whole, where=(where,)) == {"": early["n"].sum()}


def test_a_total_among_numbers_neither_stops_a_comparison_nor_changes_the_scores():
    data = trial(arms=(0, 5, 20))
    whole = pd.concat([data, margin(data, ["arm"])])
    assert people_in(whole, where=("arm>0",)) == {"": data.query("arm > 0")["n"].sum()}
    source = TableSource(rows="arm", columns="cured", weight="n", where=("arm!=Total",))
    assert read_table_file(Path("t.csv"), source).tables()[""].rows.scores == (0, 5, 20)


@pytest.mark.parametrize("last", ["Total,10", "Total,12"])
def test_a_last_row_of_people_may_be_excluded_by_name(last):
    Path("t.csv").write_text("arm,cured\n" + "1,0\n2,1\n1,1\n2,0\n" * 5 + last)
    source = TableSource(rows="arm", columns="cured", where=("arm!=Total",))
    assert read_table_file(Path("t.csv"), source).tables()[""].people_by(0).tolist() == [10, 10]


def test_the_fractions_of_an_excluded_mean_stop_nothing():
    data = trial()
    whole = pd.concat([data, mean_of_sites(data, 2)])
    assert people_in(whole, where=("site!=Mean",)) == {"": data["n"].sum()}
    with pytest.raises(InputError, match="takes counts of people"):
        people_in(whole, where=("site=Mean",))
