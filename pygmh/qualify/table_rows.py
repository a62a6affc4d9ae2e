"""Which of a file's rows `pygmh table` counts: those selected, and no totals."""

import json
from itertools import product
from pathlib import Path

import pandas as pd

from pygmh.qualify.check import Check, Checks, found, holds, numeric, says
from pygmh.qualify.harness import attempt, command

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
