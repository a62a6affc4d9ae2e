"""Another program's numbers are paired by name, judged at their precision, and explained."""

import json
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from bs4 import BeautifulSoup
from scipy.stats import chi2
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.proportion import proportion_confint

import pygmh
from pygmh import InputError
from pygmh.compare.agreement import compare_results
from pygmh.qualify.comparison import SAS_FILES, TABLE, comparison_checks, write_sas_files

SCHOOL = [[[27, 14], [29, 35]], [[23, 53], [10, 32]]]
CAMIS = [[[20, 20], [25, 24]], [[8, 4], [4, 6]]]
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def school():
    return pygmh.summarize_table(SCHOOL)


@pytest.fixture
def run(cli):
    write_sas_files()
    cli(*shlex.split(f"{TABLE} --conventions sas --out run"))
    return "run"


def having(found, *statuses):
    return found.table[found.table["status"].isin(statuses)]


def counts(found):
    return tuple(found.counts.values())[:3]


def test_the_qualification_passes(empty_folder):
    assert [check for check in comparison_checks() if check.status != "passed"] == []


@pytest.mark.parametrize(
    ("ours", "theirs", "agrees"),
    [
        (0.04504, "0.0450", True),
        (0.04506, "0.0450", False),
        (0.04504, 0.045, True),
        (0.04504, "0,0450", True),
        (0.04504, "4.50%", True),
        (0.0452, "4.50%", False),
        (0.04504, "4.50e-02", True),
        (-0.25, "−.25", True),
        (0.00009, "<.0001", True),
        (0.0001, "<.0001", False),
        (1e-20, "< 2.2e-16", True),
        (0.99995, ">.9999", True),
        (0.5, ">.9999", False),
        (0.3, "0", False),
        (0.03, "0.0", False),
        (0.6, 1.0, False),
        (1.6e-5, 1e-5, False),
        (1e-20, 0.0, False),
        (0.123456789012, 0.123456789022, True),
        (0.123456789012, 0.123456790022, False),
        (np.inf, "Inf", True),
        (1e9, "Inf", False),
        (np.nan, "0.5", False),
        (np.nan, "<.0001", False),
        (0.5, "0.5 (0.4, 0.6)", False),
    ],
)
def test_precision(ours, theirs, agrees):
    side = pd.DataFrame({"measure": ["general"], "pvalue": [ours]})
    assert compare_results(side, side.assign(pvalue=[theirs])).ok is agrees


@pytest.mark.parametrize(
    ("theirs", "statuses"),
    [
        ({"delta": [0.5, 1.2346]}, ["differs", "agrees"]),
        ({"delta": ["0.5", "1.2350"]}, ["agrees", "differs"]),
        ({"delta": np.float32([0.53, 1.23])}, ["agrees", "agrees"]),
        ({"delta": [0.5, 1.2], "smd": [1 / 3, 1 / 3]}, ["differs", "differs"]),
    ],
)
def test_dropped_zeros_do_not_widen_the_tolerance(theirs, statuses):
    ours = pd.DataFrame({"item": ["a", "b"], "delta": [0.53, 1.23456], "smd": 1 / 3})
    table = compare_results(ours, pd.DataFrame({"item": ["a", "b"], **theirs})).table
    assert table.query("quantity == 'delta'")["status"].tolist() == statuses


@pytest.mark.parametrize("suffix", ["xpt", "xlsx", "parquet", "dta", "csv.gz", "semicolons"])
def test_every_format_keeps_the_printed_precision(run, suffix):
    frame, path = pd.read_csv("ratios.csv").ffill(), f"theirs.{suffix}"
    {
        "xpt": lambda: pyreadstat.write_xport(frame, path),
        "xlsx": lambda: frame.to_excel(path, index=False),
        "parquet": lambda: frame.to_parquet(path),
        "dta": lambda: pyreadstat.write_dta(frame, path),
        "csv.gz": lambda: frame.to_csv(path, index=False),
        "semicolons": lambda: frame.to_csv(path, index=False, sep=";", decimal=","),
    }[suffix]()
    assert counts(compare_results(run, path)) == (18, 0, 0)


def test_the_older_headings_of_sas_ratios(run):
    kinds = ["Case-Control", "(Odds Ratio)", "Cohort", "(Col1 Risk)", "Cohort", "(Col2 Risk)"]
    theirs = pd.read_csv("ratios.csv").drop(columns="Statistic").assign(StudyType=kinds)
    assert counts(compare_results(run, theirs)) == (18, 0, 0)
    assert counts(compare_results(run, theirs, where="Method=Mantel-Haenszel")) == (9, 0, 0)


def test_the_output_data_set_has_strata_and_a_summary(run):
    rows = [
        {"Gender": "boys", "N": 105, "_RROR_": 27 * 35 / (14 * 29), "_PCHI_": 4.2366},
        {"Gender": "girls", "N": 118, "_RDIF1_": 23 / 76 - 10 / 42},
        {"N": 223, "_CMHRMS_": 4.0186, "DF_CMHRM": 1, "L_LGRRC2": 0.6971, "P_BDCHI": 0.3921},
    ]
    found = compare_results(run, pd.DataFrame(rows))
    assert counts(found) == (9, 0, 1)
    assert having(found, "only theirs")["column"].tolist() == ["_PCHI_"]


def test_each_stratums_risk_difference(run):
    theirs = pd.DataFrame({"Gender": ["girls", "boys"], "Row": "Difference"})
    theirs["Risk"] = [23 / 76 - 10 / 42, 27 / 41 - 29 / 64]
    assert counts(compare_results(run, theirs)) == (2, 0, 0)
    with pytest.raises(InputError, match="rows 1 and 2 both give"):
        compare_results(run, theirs.drop(columns="Gender"))
    with pytest.raises(InputError, match="could be any of 2"):
        compare_results(run, {"stratum_risk_difference.estimate": [0.0645]})


def test_common_risk_differences_as_sas_printed_them_for_camis():
    theirs = {
        "Method": ["Summary Score", "Newcombe", "Minimum Risk"],
        "Value": ["0.0432", "0.0448", "0.0448"],
        "StdErr": ["0.0923", ".", "."],
        "LowerCL": ["-0.1376", "-0.1378", "."],
        "UpperCL": ["0.2241", "0.2236", "."],
    }
    ours = pygmh.summarize_table(CAMIS, intervals=["summary_score", "newcombe"])
    assert counts(compare_results(ours, theirs)) == (7, 0, 1)
    with pytest.raises(InputError, match="`intervals='newcombe'` adds"):
        compare_results(pygmh.summarize_table(CAMIS), theirs)


def test_a_tidy_row_of_r():
    """The values are those of mantelhaen.test(UCBAdmissions), as it prints them."""
    counts_ = [[512, 313, 89, 19], [353, 207, 17, 8], [120, 205, 202, 391]]
    counts_ += [[138, 279, 131, 244], [53, 138, 94, 299], [22, 351, 24, 317]]
    ours = pygmh.summarize_table(np.reshape(counts_, (6, 2, 2)).tolist())
    test = {"statistic": {"X-squared": 1.4269}, "parameter": 1, "p.value": 0.2323}
    test |= {"conf.int": np.array([0.7719074, 1.0603298]), "estimate": 0.9046968}
    test["method"] = "Mantel-Haenszel chi-squared test with continuity correction"
    assert counts(compare_results(ours, test)) == (6, 0, 0)
    with pytest.raises(InputError, match="has no Pearson's"):
        compare_results(ours, test | {"method": "Pearson's Chi-squared test"})


@pytest.mark.r
def test_what_r_saves(cli):
    script = """
    x <- HairEyeColor; write.csv(as.data.frame(x), "x.csv")
    saveRDS(mantelhaen.test(x), "htest.rds")
    cmh <- vcdExtra::CMHtest(x, overall = TRUE); write.csv(cmh$ALL$table, "cmh.csv")
    exact <- mantelhaen.test(x[1:2, 1:2, ], exact = TRUE); save(cmh, exact, file = "both.RData")
    """
    subprocess.run(["Rscript", "-e", script], check=True, capture_output=True)
    table = "table x.csv --rows Hair --columns Eye --strata Sex --weight Freq".split()
    cli(*table, "--row-order", "Black,Brown,Red,Blond", "--out", "unordered")
    assert counts(compare_results("unordered", "htest.rds")) == (3, 0, 0)
    found = compare_results("unordered", "cmh.csv")
    (setting,) = set(having(found, "differs").query("quantity != 'df'")["setting"])
    assert setting == "`column_order=['Brown', 'Blue', 'Hazel', 'Green']`"
    orders = "--row-order Black,Brown,Red,Blond --column-order Brown,Blue,Hazel,Green"
    cli(*table, *orders.split(), "--out", "run")
    assert counts(compare_results("run", "both.RData", sheet="cmh")) == (12, 0, 0)
    two = "--where Hair=Black|Brown --where Eye=Brown|Blue --treatment Black --event Brown"
    cli(*table, *two.split(), "--exact", "--out", "exact")
    causes = having(compare_results("exact", "both.RData", sheet="exact"), "differs")["cause"]
    assert causes.str.contains("uniroot").tolist() == [True] * 3
    with pytest.raises(InputError, match="several objects: cmh and exact"):
        compare_results("run", "both.RData")


def test_causes_of_statsmodels_numbers(school):
    tables = np.array(SCHOOL)
    for theirs, alpha, expected in (
        (tables[:, ::-1], 0.05, "`event='2'`; or `treatment='2'` `control='1'`"),
        (tables, 0.1, "`confidence_level=0.9`"),
    ):
        peer = StratifiedTable(list(theirs))
        low, high = peer.oddsratio_pooled_confint(alpha)
        row = {"measure": "odds_ratio", "estimate": peer.oddsratio_pooled, "low": low, "high": high}
        assert set(having(compare_results(school, row), "differs")["setting"]) == {expected}
    corrected = StratifiedTable(list(tables)).test_null_odds(correction=True).statistic
    found = compare_results(school, {"general.statistic": corrected})
    assert found.table.loc[0, ["status", "setting"]].tolist() == ["differs", "`correction=True`"]


def test_the_half_that_sas_adds():
    ours = pygmh.summarize_table([[2, 0], [1, 2]])
    found = compare_results(ours, {"_LGOR_": round(2.5 * 2.5 / (0.5 * 1.5), 4)})
    assert found.table.loc[0, ["status", "setting"]].tolist() == [
        "differs",
        "`zero_correction=0.5`",
    ]


def test_other_scores():
    """With one stratum, the correlation statistic is (N - 1) r²."""
    data = pd.DataFrame({"dose": [0, 1, 10] * 7, "pain": np.arange(21) ** 2 % 11})
    ours = pygmh.summarize_table(pygmh.stratified_table(data, "dose", "pain"))
    for scored, words in (
        (data.replace({"dose": {10: 2}}), "dose scored 1, 2, 3"),
        (data.assign(pain=data["pain"].rank()), "scores for pain"),
    ):
        statistic = 20 * scored.corr().iloc[0, 1] ** 2
        found = compare_results(ours, {"correlation.statistic": statistic})
        assert words in found.table.loc[0, "cause"]


def test_vcdextras_nominal_df():
    ours = pygmh.summarize_table([[[2, 1, 0], [1, 2, 0]]] * 2)
    theirs = pd.DataFrame({"Chisq": 10 / 9, "Df": 2, "Prob": chi2.sf(10 / 9, 2)}, ["general"])
    causes = having(compare_results(ours, theirs), "differs")["cause"]
    assert causes.str.contains("nominal df").tolist() == [True, True]


def test_only_what_one_less_the_cdf_can_give_is_blamed_on_it():
    ours = pd.DataFrame({"measure": ["general"], "pvalue": [chi2.sf(60, 1)]})
    for theirs, is_blamed in ((1 - chi2.cdf(60, 1), True), (chi2.sf(60.01, 1), False)):
        (cause,) = having(compare_results(ours, ours.assign(pvalue=theirs)), "differs")["cause"]
        assert ("1 - cdf" in cause) is is_blamed


def test_an_arms_rate_of_the_other_response(school):
    found = compare_results(school, {"risk_row_1.estimate": (14 + 53) / 117})
    assert "as the event" in found.table.loc[0, "cause"]
    assert found.table.loc[0, "direction"].endswith("column 1")


def test_a_cause_must_give_the_whole_interval(school):
    row = {"measure": "odds_ratio", "estimate": "0.5485", "low": "0.1111", "high": "0.9906"}
    assert having(compare_results(school, row), "differs")["cause"].tolist() == [""] * 3


def test_without_counts_the_reciprocal_is_still_found(school):
    found = compare_results(school.to_frame(), {"odds_ratio.low": round(1 / 3.2921, 3)})
    assert "reciprocal" in found.table.loc[0, "cause"]


def test_visits_and_arms_are_never_guessed():
    rows = [(w, a, y) for w in (2, 4) for a in "abc" for y in [0, 0, 1] + [1] * (w * (a == "a"))]
    data = pd.DataFrame(rows, columns=["week", "arm", "cured"])
    ours = pygmh.summarize_table(
        pygmh.stratified_tables(data, "arm", "cured", by="week", control="c", event=1)
    )
    theirs = pd.DataFrame({"WEEK": [4, 2], "_MHOR_": [5 * 2 / 2, 3 * 2 / 2]})
    with pytest.raises(InputError, match=r"differ in treatment.*`ours='treatment=a'`"):
        compare_results(ours, theirs)
    assert counts(compare_results(ours, theirs, ours="treatment=a")) == (2, 0, 0)
    assert counts(compare_results(ours, theirs.assign(treatment=["a", "b"]))) == (1, 1, 0)
    assert counts(compare_results(ours, theirs.assign(treatment=["a", "z"]))) == (1, 0, 1)


def test_a_blank_of_theirs_is_told_in_the_verdict(school):
    found = compare_results(school, {"general.statistic": 4.0186, "general.pvalue": "NE"})
    assert "1 of theirs could not be paired" in repr(found)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({}, "No number of theirs could be paired"),
        ({"map": "OR=estimate"}, "Name the measure too"),
        ({"map": "OR=odds_ratio.estmate"}, "which is not read"),
        ({"map": "odds_ratio.estimate=OR"}, "Put their name first"),
        ({"map": "OR"}, "each of their names once"),
        ({"map": "OR=trial"}, "both 'trial' and 'OR'"),
        ({"map": "OR=odds_ratio.estimate"}, "`where='trial=1'`"),
        ({"where": "study=1"}, "no column 'study'"),
        ({"ours": "visit=1"}, "no label of pygmh's rows"),
        ({"sheet": "a"}, "only to a file"),
        ({"out": "signed"}, "must be files"),
    ],
)
def test_bad_input(school, keywords, words, empty_folder):
    with pytest.raises(InputError, match=words):
        compare_results(school, {"trial": [1, 2], "OR": [1.823, 2.5]}, **keywords)


def test_a_changed_run_and_swapped_arguments_are_refused(run, cli):
    assert "Name first the folder" in cli("compare", "cmh.csv", run, status=2).stderr
    results = Path(run, "results.csv")
    results.write_text(results.read_text().replace("4.018", "4.019"))
    assert "results.csv has changed" in cli("compare", run, "cmh.csv", status=2).stderr


@pytest.mark.parametrize("folder", ["format_1/run", "format_2/run", "format_2/weighted"])
def test_older_dif_runs(folder):
    theirs = pd.read_csv(FIXTURES / folder / "results.csv")
    assert compare_results(FIXTURES / folder, FIXTURES / folder / "results.csv").ok
    found = compare_results(FIXTURES / folder, theirs.assign(delta=-theirs["delta"]))
    assert set(having(found, "differs")["quantity"]) == {"delta"}
    assert having(found, "differs")["cause"].str.contains("other direction").all()


def test_dif_against_statsmodels(demo):
    people = demo.dropna()
    items = people.iloc[:, 2:18]
    ours = pygmh.detect_dif(items, people["group"], reference="North", purification="iterative")
    theirs = []
    for item in ("Q2", "Q4"):
        cells = pd.crosstab([items.sum(axis=1), people["group"]], 1 - items[item], dropna=False)
        peer = StratifiedTable([x for x in cells.to_numpy().reshape(-1, 2, 2) if x.sum() > 1])
        theirs.append((item, peer.test_null_odds().statistic, peer.oddsratio_pooled))
    found = compare_results(ours, pd.DataFrame(theirs, columns=["names", "MH", "alphaMH"]))
    assert (
        having(found, "differs")["cause"].tolist()
        == [
            "no purification, and no continuity correction (pygmh's q_general)",
            "no purification",
        ]
        * 2
    )
    classes = {"item": ["Q1", "Q4", "Q13", "Q99"], "dif_class": ["B", "C", "C-", "A"]}
    statuses = compare_results(ours, classes).table["status"][:4].tolist()
    assert statuses == ["differs", "agrees", "differs", "only theirs"]


def test_row_numbers_are_not_items(empty_folder):
    ours = pd.DataFrame({"item": [1, 2], "delta": [0.25, 0.75]})
    Path("x.csv").write_text('"","Question","delta"\n"1",2,0.25\n"2",1,0.75\n')
    with pytest.raises(InputError, match="no column names the item"):
        compare_results(ours, "x.csv")
    assert counts(compare_results(ours, "x.csv", map="Question=item")) == (0, 2, 0)


def test_difrs_z_and_other_adjustments_are_not_paired():
    ours = pd.DataFrame({"item": ["a"], "statistic": 2.5, "p_adjusted": 0.25, "odds_ratio": 1.5})
    theirs = {"names": ["a"], "MH": [2.5], "alphaMH": [1.5], "adjusted.p": [0.25], "alpha": 0.05}
    assert counts(compare_results(ours, theirs | {"p.adjust.method": "BH"})) == (3, 0, 0)
    other = {"MHstat": "logOR", "p.adjust.method": "holm"}
    assert counts(compare_results(ours, theirs | other)) == (1, 0, 2)


def test_the_record_of_a_difference(run, cli):
    Path("x.csv").write_text('trial,<b>,=A1,p\n1,4.5,2,<.05\n2,4.0186,3,"<.05"\n')
    options = ["--map", "<b>=general.statistic,p=general.pvalue", "--where", "trial=1"]
    shown = cli("compare", run, "x.csv", *options, "--out", "signed", "--format", "json", status=1)
    assert json.loads(shown.stdout)["counts"]["differs"] == 1
    page = BeautifulSoup(Path("signed/report.html").read_text(encoding="utf-8"), "html.parser")
    assert page.select_one(".warning").text.startswith("1 of 2 paired numbers DIFFERS.")
    assert "<b> as general.statistic" in page.text
    assert "'=A1" in Path("signed/comparison.csv").read_text(encoding="utf-8")
    Path("x.csv").rename("renamed.csv")
    shown = cli("verify", "signed", "--data", run, "--data", "renamed.csv").stdout
    assert "agrees       the comparison, made again" in shown
    assert "never overwrites" in cli("compare", run, "cmh.csv", "--out", "signed", status=2).stderr


def test_verify_notices_another_run_or_file(run, cli):
    cli("compare", run, *SAS_FILES, "--out", "signed")
    cli(*shlex.split(f"{TABLE} --conventions r --out other"))
    assert "other is not the run" in pygmh.verify_run("signed", data="other").problems[0]
    Path("cmh.csv").write_text(SAS_FILES["cmh.csv"].replace("0.0450", "0.045"))
    assert "cmh.csv is not the file" in pygmh.verify_run("signed", data="cmh.csv").problems[0]


@pytest.mark.shared
def test_sas_own_results_for_the_cdisc_pilot(shared, cli):
    folder = shared / "data" / "sas"
    tests, estimates = (folder / f"result_part{part}.sas7bdat" for part in (1, 2))
    table = ["table", folder / "adcibc.csv", "--rows", "TRTP", "--columns", "SEX"]
    names = "hypothesis=measure,Chisq=statistic,Prob=pvalue,Row Mean Scores Diff=row_means"
    cli(*table, "--strata", "RACE", "--out", "unordered")
    shown = cli("compare", "unordered", tests, "--map", names, "--where", "schema=3", status=1)
    order = "Placebo,Xanomeline High Dose,Xanomeline Low Dose"
    assert f'--row-order "{order}"' in " ".join(shown.stdout.split())
    cli(*table, "--strata", "RACE", "--row-order", order, "--out", "three")
    assert counts(compare_results("three", tests, map=names, where="schema=3")) == (9, 0, 0)
    two_arms = ["--where", "TRTP!=Xanomeline High Dose", "--conventions", "sas"]
    cli(*table, "--strata", "SITEID", *two_arms, "--out", "two")
    names += ",MH_OR=_MHOR_,MH_OR_LL=L_MHOR,MH_OR_UL=U_MHOR,HChisq=breslow_day.statistic"
    names += ",HDF=breslow_day.df,HP_value=breslow_day.pvalue"
    found = compare_results("two", [tests, estimates], map=names, where="schema=4")
    assert counts(found) == (15, 0, 0)


@pytest.mark.parametrize("results", [{"Chisq": 99.1, "P": 0.9}, {"Value": ".", "Prob": "."}])
def test_a_df_alone_is_no_agreement(school, results):
    with pytest.raises(InputError, match=r"but df could be paired.*names: value, df and prob"):
        compare_results(school, {"AltHypothesis": "General Association", "DF": 1, **results})


def test_the_advice_for_a_renamed_sas_column_works(school):
    theirs = {"AltHypothesis": "General Association", "Chisq": 4.0186}
    with pytest.raises(InputError, match="names: value, df and prob"):
        compare_results(school, theirs, map="Chisq=pvalue")
    assert counts(compare_results(school, theirs, map="Chisq=value")) == (1, 0, 0)


def test_counts_alone_can_be_compared(school):
    assert compare_results(school, {"measure": "risk_row_1", "events": 50, "n": 117}).ok


def test_a_limit_that_lost_its_zeros_is_as_precise_as_its_estimate(school):
    theirs = {"measure": "odds_ratio", "estimate": 1.823, "low": 1.0095, "high": 3.3}
    assert having(compare_results(school, theirs), "differs")["quantity"].tolist() == ["high"]


@pytest.mark.parametrize("error", [{}, {"SE": "."}, {"StdErr": "."}])
def test_common_differences_are_known_without_their_standard_error(school, error):
    theirs = {"Method": "Mantel-Haenszel", "Value": 0.9, "LowerCL": 0.8, **error}
    differing = having(compare_results(school, theirs), "differs")
    assert differing["measure"].tolist() == ["risk_difference"] * 2


def test_a_one_sided_interval_in_the_other_direction(school):
    turned = StratifiedTable([np.array(x)[::-1] for x in SCHOOL])
    theirs = {"measure": "odds_ratio", "estimate": turned.oddsratio_pooled, "low": 0}
    theirs["high"] = turned.oddsratio_pooled_confint(0.1)[1]
    (cause,) = set(having(compare_results(school, theirs), "differs")["cause"])
    assert "row = 2 against 1, and a one-sided interval" in cause


def test_sas_risks_of_everyone_are_each_arms_rate(school):
    theirs = {"Control": "1", "Row": ["Row 1", "Row 2"], "Risk": [50 / 117, 39 / 106]}
    assert counts(compare_results(school, theirs | {"Table": "Table a * b"})) == (2, 0, 0)
    for stratum in ({"Table": "Table 1 of a * b"}, {"stratum": 1}):
        with pytest.raises(InputError, match="no stratum's risk_row_1"):
            compare_results(school, theirs | stratum)


def test_sas_tables_without_strata_meet_the_crude_estimates(school):
    crude = pd.DataFrame({"measure": ["odds_ratio_crude"], "estimate": [1.5]})
    ours = pd.concat([school.to_frame().query("measure != 'odds_ratio_crude'"), crude])
    found = compare_results(ours, {"Statistic": "Odds Ratio", "Value": 1.5, "LowerCL": "."})
    assert having(found, "agrees")["measure"].tolist() == ["odds_ratio_crude"]


def test_the_causes_of_another_rate_interval_a_crude_estimate_and_a_turned_z(school):
    wald = proportion_confint(50, 117)
    for theirs, cause in [
        ({"measure": "risk_row_1", "low": wald[0], "high": wald[1]}, "the wald interval"),
        ({"measure": "odds_ratio", "estimate": 50 * 67 / (67 * 39)}, "the strata ignored"),
        ({"measure": "mh", "z": -2.0047}, "row = 2 against 1"),
    ]:
        assert cause in compare_results(school, theirs).table.loc[0, "cause"]
    exact = proportion_confint(50, 117, method="beta")
    risks = {"Row": "Row 1", "Risk": 50 / 117, "ExactLowerCL": exact[0], "ExactUpperCL": exact[1]}
    assert counts(compare_results(school, risks)) == (3, 0, 0)
