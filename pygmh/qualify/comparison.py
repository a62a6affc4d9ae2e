"""`pygmh compare` on numbers that SAS and difR printed, as they stand and with errors put in."""

import json
from pathlib import Path

import pandas as pd

from pygmh._base.bundled import DEMO
from pygmh.compare.agreement import compare_results
from pygmh.io.files import sha256
from pygmh.qualify.harness import Check, Checks, attempt, command, holds, says
from pygmh.qualify.peers import recorded_values
from pygmh.verify.verification import verify_run

# The SummerSchool example of PROC FREQ's manual, from the listing that
# validation/reference/published_sas_listing.json cites.
COUNTS = """Gender,Internship,Enrollment,Count
boys,no,no,27
boys,no,yes,14
boys,yes,no,29
boys,yes,yes,35
girls,no,no,23
girls,no,yes,53
girls,yes,no,10
girls,yes,yes,32
"""
SAS_FILES = {
    "cmh.csv": """Statistic,AltHypothesis,DF,Value,Prob
1,Nonzero Correlation,1,4.0186,0.0450
2,Row Mean Scores Differ,1,4.0186,0.0450
3,General Association,1,4.0186,0.0450
""",
    "ratios.csv": """Statistic,Method,Value,LowerCL,UpperCL
Odds Ratio,Mantel-Haenszel,1.8230,1.0095,3.2921
,Logit,1.8261,1.0112,3.2979
Relative Risk (Column 1),Mantel-Haenszel,1.3872,1.0099,1.9056
,Logit,1.4095,1.0384,1.9134
Relative Risk (Column 2),Mantel-Haenszel,0.7993,0.6398,0.9985
,Logit,0.8545,0.6971,1.0474
""",
    "breslow.csv": """Name1,Label1,cValue1
_BDCHI_,Chi-Square,0.7324
DF_BDCHI,DF,1
P_BDCHI,Pr > ChiSq,0.3921
""",
}
TABLE = "table school.csv --rows Internship --columns Enrollment --strata Gender --weight Count"


def write_sas_files() -> None:
    for name, content in (SAS_FILES | {"school.csv": COUNTS}).items():
        Path(name).write_text(content, encoding="utf-8")


def comparison_checks() -> Checks:
    write_sas_files()
    command(f"{TABLE} --conventions sas --out sas")
    case, files = "SAS's SummerSchool listing", " ".join(SAS_FILES)
    finished = attempt(f"compare sas {files} --out signed")
    yield Check(case, "the exit status", "0", str(finished.status))
    yield says(case, "the verdict", "All 30 paired numbers agree.", finished.out)
    if not finished.status:
        yield from _record_checks()
    yield from _planted_checks()
    yield from _cause_checks()
    yield from _difr_checks()


def _planted_checks() -> Checks:
    """The statistic is 4.018629, its p-value 0.0450, and the odds ratio 1.8230."""
    for case, column, values, expected in (
        ("the last digit is wrong", "general.statistic", ["4.0187"], "differs"),
        ("fewer decimals", "general.statistic", ["4.02"], "agrees"),
        ("a true bound", "general.pvalue", ["<.05"], "agrees"),
        ("a false bound", "general.pvalue", ["<.0001"], "differs"),
        ("a whole number is exact", "odds_ratio.estimate", ["2"], "differs"),
    ):
        table = compare_results("sas", {column: values}).table
        yield Check(case, "the status", expected, table["status"].iloc[0])
    dropped = {"measure": ["odds_ratio", "risk_ratio"], "estimate": [1.8, 1.3872]}
    status = compare_results("sas", dropped).table["status"].iloc[0]
    yield Check("1.8 among four decimals is 1.8000", "the status", "differs", status)
    twice = "trial,measure,statistic\n1,general,4.0186\n2,general,4.0186\n"
    Path("twice.csv").write_text(twice, encoding="utf-8")
    status = attempt("compare sas twice.csv").status
    yield Check("two trials in one file", "the exit status", "2", str(status))


def _cause_checks() -> Checks:
    for case, options, words in (
        ("the other event", "--treatment no --event yes", "--event no"),
        ("the other arm first", "--treatment yes --event no", "--treatment no --control yes"),
        ("90% intervals", "--conventions sas --confidence-level 0.9", "--confidence-level 0.95"),
    ):
        command(f'{TABLE} {options} --out "{case}"')
        finished = attempt(f'compare "{case}" ratios.csv')
        yield Check(case, "an explained difference's exit status", "1", str(finished.status))
        yield says(case, "the setting", words, finished.out)
        yield holds(case, "each difference has a cause", "no cause" not in finished.out)


def _difr_checks() -> Checks:
    recorded = recorded_values().query("peer == 'difR' and case == 'demo none'")
    names = recorded["quantity"].str.split(": ", expand=True)
    theirs = recorded.assign(names=names[0], field=names[1])
    theirs = theirs.set_index(["names", "field"])["value"].unstack()
    theirs.rename(columns=_DIFR_NAMES).to_csv("difr.csv")
    pd.read_csv(DEMO).dropna().to_csv("demo.csv", index=False)
    dif = "dif demo.csv --items Q1:Q16 --group group --reference North"
    for purification in ("none", "median"):
        case = f"difR without purification, and pygmh with {purification}"
        command(f"{dif} --purification {purification} --out {purification}")
        table = compare_results(purification, "difr.csv").table
        ratios = table.query("quantity == 'odds_ratio'")
        expected = "agrees " if purification == "none" else "differs `purification='none'`"
        obtained = " ".join(dict.fromkeys(ratios["status"] + " " + ratios["setting"]))
        yield Check(case, "the 16 odds ratios", f"16 {expected}", f"{len(ratios)} {obtained}")


_DIFR_NAMES = {
    "statistic": "MH",
    "pvalue": "p.value",
    "odds_ratio": "alphaMH",
    "log_variance": "varLambda",
}


def _record_checks() -> Checks:
    inputs = ["sas", *SAS_FILES, "school.csv"]
    problems = "; ".join(verify_run("signed", data=inputs).problems) or "none"
    yield Check("the comparison's record", "the problems found", "none", problems)
    page = Path("signed/report.html").read_text(encoding="utf-8")
    has_hashes = all(sha256(Path(name)) in page for name in ("sas/results.csv", *SAS_FILES))
    yield holds("the page to sign", "it has both sides' hashes", has_hashes)
    # With the hash made good, only recomputing can show a change.
    table, path = Path("signed/comparison.csv"), Path("signed/record.json")
    content, record = table.read_text(encoding="utf-8"), json.loads(path.read_bytes())
    for case, old, new, data in (
        ("a verdict that its numbers do not give", ",4.0186,", ",4.0196,", []),
        ("a number that is not in their file", ",4.0186,", ",4.01863,", inputs),
    ):
        table.write_text(content.replace(old, new), encoding="utf-8")
        record["outputs"][table.name] = sha256(table)
        path.write_text(json.dumps(record), encoding="utf-8")
        yield holds(case, "verify fails", not verify_run("signed", data=data).ok)
