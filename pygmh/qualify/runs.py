"""Checks of whole runs: records, plans, result files and worker processes."""

import codecs
import csv
import io
import os
import signal
import subprocess
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from shutil import copytree
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook

import pygmh
from pygmh.io import write
from pygmh.io.files import sha256
from pygmh.io.write import to_csv
from pygmh.qualify.harness import (
    BINARY,
    BY_GROUP,
    ITEMS,
    Check,
    Checks,
    analysed,
    attempt,
    command,
    command_table,
    demo,
    found,
    holds,
    numeric,
    odds_ratio,
    printed,
    same_results,
    says,
    verified,
)
from pygmh.qualify.peers import require_r
from pygmh.runs.execute import run_plan
from pygmh.runs.folder import write_run
from pygmh.verify.verification import verify_run

_TABLE = "table data.csv --rows group --columns Q4 --strata Q17 --control North --event 1"


def _forged(run: str, change: Callable[[pd.DataFrame], pd.DataFrame]) -> str:
    """A copy of a run with other results, and with a record whose hash fits them."""
    folder = Path(copytree(run, f"forged-{len(list(Path().iterdir()))}"))
    results, record = folder / "results.csv", folder / "record.json"
    before = sha256(results)
    results.write_bytes(
        to_csv(change(pd.read_csv(results, dtype=str, keep_default_na=False))).encode()
    )
    record.write_text(record.read_text("utf-8").replace(before, sha256(results)), "utf-8")
    return str(folder)


def _nudged(results: pd.DataFrame, column: str, row: "pd.Series[bool]") -> pd.DataFrame:
    results.loc[row, column] = str(float(results[column][row].item()) + 1e-4)
    return results


def record_checks() -> Checks:
    data = demo()
    data.to_csv("data.csv", index=False)
    command(f"dif data.csv --items Q* {BY_GROUP} --out run")
    write_run(analysed(data), "again")
    case = "a run that nobody changed"
    first, second = (sha256(Path(run, "results.csv"))[:16] for run in ("run", "again"))
    yield Check(case, "the results' hash, from the command and from Python", first, second)
    yield Check(
        case, "verify's exit status", "0", str(attempt("verify run --data data.csv").status)
    )
    if os.name == "posix":
        for name in ("tables.csv", "record.json"):
            is_private = not Path("run", name).stat().st_mode & 0o077
            yield holds(case, f"only its owner can read {name}", is_private)

    data.assign(Q3=data["Q3"].mask(data.index == 0, 1 - data["Q3"])).to_csv(
        "other.csv", index=False
    )
    slightly_off = _forged("run", lambda x: _nudged(x, "delta", x["item"] == "Q5"))
    Path("again", "report.html").write_text("Another report", encoding="utf-8")
    for case, arguments, words in (
        ("one changed response", "run --data other.csv", "item Q3 "),
        ("an error of 1e-4", slightly_off, "item Q5, column delta"),
        (
            "a column that nothing computes",
            _forged("run", lambda x: x.assign(q=12345)),
            "column 'q'",
        ),
        ("a changed report", "again", "report.html has"),
    ):
        finished = attempt(f"verify {arguments}")
        yield Check(case, "verify's exit status", "1", str(finished.status))
        yield says(case, "verify's words", words, finished.out)
    Path("run", "stray.csv").touch()
    yield says(
        "a file that is not in the record", "verify's words", "stray.csv", str(verify_run("run"))
    )

    command(f"{_TABLE} --out table")
    forged = _forged("table", lambda x: _nudged(x, "estimate", x["measure"] == "odds_ratio"))
    yield says(
        "an error in a table's run",
        "verify's words",
        "estimate",
        " ".join(verify_run(forged).problems),
    )
    with patch.dict(os.environ, PATH=""):
        yield says(
            "verify --r with no R", "the refusal", "Install R", attempt("verify run --r").errors
        )


def base_r_checks() -> Checks:
    require_r()
    data = demo()
    data.to_csv("data.csv", index=False)
    write_run(analysed(data), "run")
    command(f"{_TABLE} --out table")
    yield from verified("a DIF run, recomputed in R", "run", r=True)
    yield from verified("a table's run, recomputed in R", "table", r=True)


def self_checks() -> Checks:
    wrong = {
        "a number that is off by 1e-8": numeric("", "statistic", 2, 2 + 2e-8),
        "a printed value that is off by a digit": printed("", "", "1.52", 1.53),
        "a number that is missing": numeric("", "statistic", 2, float("nan")),
        "another word": says("", "", "against South", "against North"),
    }
    for case, check in wrong.items():
        # The verdict is raised, because a comparison that always passes would pass this too.
        if check.status != "failed":
            raise AssertionError(f"{case} passes")
        yield Check(case, "the verdict on it", "failed", check.status)


_BUNDLE = ["Q3", "Q4", "Q9"]
_PLAN = """
version = 2
pool = true
previous = "last-year"
item_info = "facts.csv"
bundles = "task"
distractors = true
settings = { purification = "none" }
forms = [
    { name = "A", file = "A.csv", items = "Q*", key = "key.csv" },
    { name = "B", file = "B.csv", items = "Q*", key = "key.csv" },
]
comparisons = [{ group = "group", reference = "North" }]
"""


def _write_the_year() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores and the answers. The key is A, and last year's run had South as its reference."""
    data = demo()[["id", "group", *BINARY]]
    data = data.assign(form=np.where(data["id"] % 2, "A", "B"))
    wrong = np.random.default_rng(0).choice(["B", "C"], (len(data), len(BINARY)))
    answers = data.assign(**pd.DataFrame(np.where(data[BINARY], "A", wrong), columns=BINARY))
    for form, rows in answers.groupby("form"):
        rows.to_csv(f"{form}.csv", index=False)
    items = pd.DataFrame({"item": BINARY})
    items.assign(key="A").to_csv("key.csv", index=False)
    items.assign(task=np.where(items["item"].isin(_BUNDLE), "T", "")).to_csv(
        "facts.csv", index=False
    )
    write_run(analysed(data.drop(columns="Q9"), reference="South"), "last-year")
    Path("plan.toml").write_text(_PLAN, encoding="utf-8")
    return data, answers


def _row(name: str, **labels: str) -> Any:
    table = pd.read_csv(Path("year", name))
    return table[(table[list(labels)] == pd.Series(labels)).all(axis=1)].iloc[0]


def by_hand_checks() -> Checks:
    data, answers = _write_the_year()
    run_plan("plan.toml", "year")
    total, is_focal, on_a = data[BINARY].sum(axis=1), data["group"] == "South", data["form"] == "A"

    case, pooled = "two forms, pooled", _row("pooled.csv", item="Q4")
    expected = odds_ratio(data["Q4"], is_focal, 2 * total + on_a)
    yield numeric(case, "Q4: odds_ratio", expected, pooled["odds_ratio"])
    a, b = (_row("results.csv", form=form, item="Q4") for form in "AB")
    expected = (a["delta"] - b["delta"]) ** 2 / (a["delta_se"] ** 2 + b["delta_se"] ** 2)
    yield numeric(case, "Q4: q_forms", expected, pooled["q_forms"])

    case, then = "last year, from the other side", pd.read_csv("last-year/results.csv")
    expected = -then["delta"][then["item"] == "Q4"].item()
    yield numeric(case, "Q4: previous_delta", expected, pooled["previous_delta"])
    for item, history in (("Q4", "repeated"), ("Q9", "new")):
        obtained = _row("pooled.csv", item=item)["flag_history"]
        yield Check(case, f"{item}: flag_history", history, str(obtained))

    yield from _one_form_checks(data[on_a], answers[on_a])
    yield from _open_flag_checks(data)
    yield from _pooled_review_checks(data)

    is_able = data[BINARY[:4]].sum(axis=1) > 2
    routed = {**data[BINARY[4:6]].mask(is_able), **data[BINARY[6:]].mask(~is_able)}
    data.assign(**routed).to_csv("stages.csv", index=False)
    shown = command(f"dif stages.csv --items Q* {BY_GROUP}")
    yield says("a multistage test", "the terminal", "gap between the groups is not given", shown)


def _open_flag_checks(data: pd.DataFrame) -> Checks:
    """Q4 is flagged, and then absent, too thinly sampled to tell, and flagged again."""
    sittings = [
        data.drop(columns="Q4"),
        data[:150].assign(Q4=data["Q5"][::-1].to_numpy()[:150]),
        data,
    ]
    write_run(analysed(data), "0")
    for number, sitting in enumerate(sittings, start=1):
        sitting.to_csv("sitting.csv", index=False)
        command(f"dif sitting.csv --items Q* {BY_GROUP} --previous {number - 1} --out {number}")
    thin, last = (pd.read_csv(f"{run}/results.csv", index_col="item") for run in (2, 3))
    case = "a flag through an absence and an inconclusive A"
    history = " ".join(str(rows["flag_history"]["Q4"]) for rows in (thin, last))
    yield Check(case, "Q4: flag_history", "open repeated", history)
    counted = pd.read_csv("2/summary.csv")["inconclusive"].item()
    yield numeric(case, "summary.csv: inconclusive", thin["inconclusive"].sum(), counted)


def _pooled_review_checks(data: pd.DataFrame) -> Checks:
    """No form has enough people for a class, so only pooling can flag an item."""
    for form, rows in data.groupby("form"):
        rows.to_csv(f"{form}.csv", index=False)
    forms = ", ".join(f'{{ file = "{form}.csv", items = "Q*" }}' for form in "AB")
    comparison = '{ group = "group", reference = "North", min_focal_size = 500 }'
    plan = f"pool = true\nforms = [{forms}]\ncomparisons = [{comparison}]"
    Path("small.toml").write_text(plan, encoding="utf-8")
    run_plan("small.toml", "small")
    page = Path("small/report.html").read_text(encoding="utf-8")
    cards = " ".join(sorted(found(r"<h4>(Q\d+): ", page).split()))
    yield Check("forms that are each too small", "the items to review", "Q13 Q4 Q9", cards)


def _one_form_checks(data: pd.DataFrame, answers: pd.DataFrame) -> Checks:
    total, is_focal = data[BINARY].sum(axis=1), data["group"] == "South"
    for option in "BC":
        expected = odds_ratio(answers["Q4"].map({"A": 1, option: 0}), is_focal, total)
        obtained = _row("distractors.csv", form="A", item="Q4", option=option)["odds_ratio"]
        yield numeric("distractors", f"Q4, option {option}: odds_ratio", expected, obtained)

    sums = data[_BUNDLE].sum(axis=1).groupby([total, is_focal]).agg(["mean", "size"])
    matched: Any = sums.unstack().dropna()
    differences = matched["mean", True] - matched["mean", False]
    expected = np.average(differences, weights=matched["size", True])
    yield numeric("a bundle", "smd", expected, _row("bundles.csv", form="A")["smd"])

    classes = pd.read_csv("year/results.csv").query("form == 'A'").set_index("item")["dif_class"]
    for name, items in (
        ("gap", BINARY),
        ("gap_without_flagged", list(classes.index[classes == "A"])),
    ):
        scores = data[items].sum(axis=1)
        within = scores - scores.groupby(is_focal).transform("mean")
        expected = (scores[is_focal].mean() - scores[~is_focal].mean()) / within.std(ddof=2)
        yield numeric("the gap between groups", name, expected, _row("gaps.csv", form="A")[name])

    for file, counted in (("summary.csv", classes), ("flags_by_fact.csv", classes[_BUNDLE])):
        row = _row(file, form="A")
        agrees = all(row[x] == (counted == x).sum() for x in ("A", "B-", "B+", "C-", "C+"))
        yield holds("counts of classes", f"{file} counts the rows of results.csv", agrees)


def scale_checks() -> Checks:
    data, scales = demo(), {"First": BINARY[:5], "Second": [*BINARY[5:], "Q17", "Q18"]}
    data.to_csv("data.csv", index=False)
    options = " ".join(f"--scale {name}={','.join(items)}" for name, items in scales.items())
    both = command_table(f"dif data.csv {options} {BY_GROUP}")
    alone = pd.concat([analysed(data[["group", *items]]).table for items in scales.values()])
    yield from same_results("two scales in one run", alone, both)


def plan_checks() -> Checks:
    _write_the_year()
    Path("plan.toml").write_text(_PLAN.replace('"none"', '"median"'), encoding="utf-8")
    command("run plan.toml --out year")
    inputs = ["plan.toml", "A.csv", "B.csv", "key.csv", "facts.csv", "last-year/results.csv"]
    yield from verified("a programme's year", "year", *inputs)


def review_checks() -> Checks:
    demo().to_csv("data.csv", index=False)
    analysis = f"dif data.csv --items Q* {BY_GROUP}"
    command(f"{analysis} --out run")
    command("review run --out blank.csv")
    sheet = pd.read_csv("blank.csv").sort_values("item", ascending=False)
    case = "the demo's four items with DIF"
    yield Check(case, "the rows to review", "Q9 Q4 Q18 Q13", " ".join(sheet["item"]))
    sheet = sheet.assign(reason="Taught", reviewer="Panel", date="14.05.2026", votes=3)
    for name, last in (("undecided.csv", ""), ("filled.csv", "Defer")):
        decided = sheet.assign(decision=["keep", "remove", "revise", last])
        decided.to_csv(name, sep=";", index=False)
    refusal = attempt("review run --decisions undecided.csv --out review").errors
    yield Check("an undecided row", "the rows named", "Q13", found(r"(Q\d+) \(", refusal))

    case = "a sorted sheet with another column"
    command("review run --decisions filled.csv --out review")
    filed = pd.read_csv("review/decisions.csv", index_col="item").loc[["Q4", "Q13"]]
    yield Check(case, "the decisions on Q4 and Q13", "remove defer", " ".join(filed["decision"]))
    yield Check(case, "the date", "2026-05-14", filed["date"].iloc[0])
    yield from verified(case, "review", "run", "filled.csv")

    command(f"{analysis} --previous review --out next")
    carried = pd.read_csv("next/results.csv", index_col="item")["previous_decision"]
    yield Check("next year", "the decision on Q9", 'kept in 2026, because "Taught"', carried["Q9"])
    refusal = attempt("review next --decisions filled.csv --out other").errors
    yield says("last year's sheet", "the refusal", "another run", refusal)

    minutes, record = Path("review/minutes.html"), Path("review/record.json")
    before = sha256(minutes)
    minutes.write_bytes(minutes.read_bytes().replace(b"Q4: remove", b"Q4: keep"))
    record.write_text(record.read_text("utf-8").replace(before, sha256(minutes)), "utf-8")
    status = attempt("verify review").status
    yield Check("other minutes, with a hash that fits", "verify's exit status", "1", str(status))


_LIKE_FORMULAS = ["=1+1", "{=SUM(A1)}", "@risk", "https://example.org", "<r>a & b</r>"]
_CELL_CHARACTERS = 32_767
_LONG_TEXT = "".join(f"{number}," for number in range(9_000))


def _sheets(workbook: bytes) -> dict[str, list[list[Any]]]:
    opened = CalamineWorkbook.from_filelike(io.BytesIO(workbook))
    sheets = (opened.get_sheet_by_name(x, load_merged_cells=False) for x in opened.sheet_names)
    return {sheet.name: sheet.to_python() for sheet in sheets}


def result_file_checks() -> Checks:
    demo().replace("South", "Süd").to_csv("data.csv", index=False)
    facts = pd.DataFrame({"item": ITEMS} | {text: text for text in _LIKE_FORMULAS})
    facts.assign(passage=[_LONG_TEXT, *ITEMS[1:]]).to_csv("facts.csv", index=False)
    command(f"dif data.csv --items Q* {BY_GROUP} --item-info facts.csv --out run")
    content, workbook = (Path("run", f"results.{x}").read_bytes() for x in ("csv", "xlsx"))

    case = "a label beyond ASCII"
    yield holds(case, "results.csv is marked as UTF-8", content.startswith(codecs.BOM_UTF8))
    yield Check(case, "the label in pandas", "Süd", pd.read_csv("run/results.csv")["focal"][0])

    case, sheets = "headings and facts like formulas", _sheets(workbook)
    lines = list(csv.reader(io.StringIO(content.decode())))
    escaped = "'=1+1 {=SUM(A1)} '@risk https://example.org <r>a & b</r>"
    for row, what in enumerate(("headings", "facts")):
        yield Check(case, f"the {what} in results.csv", escaped, " ".join(lines[row][-6:-1]))
        in_sheet = " ".join(map(str, sheets["Results"][row][-6:-1]))
        yield Check(case, f"the {what} in the workbook", " ".join(_LIKE_FORMULAS), in_sheet)
    with zipfile.ZipFile(io.BytesIO(workbook)) as parts:
        has_links = b"<hyperlink" in parts.read("xl/worksheets/sheet1.xml")
    yield holds(case, "the workbook has no link", not has_links)

    case = "text too long for a cell"
    cells = [sheets["Results"][1][-1], *(row[-1] for row in sheets.get("Long text", [])[1:])]
    whole = "".join(cells).replace(" [continued in the sheet Long text]", "")
    yield holds(case, "the workbook has all of it", whole == _LONG_TEXT)
    yield holds(case, "each piece fits a cell", max(map(len, cells)) <= _CELL_CHARACTERS)
    yield from verified("a run with such text", "run")

    # A million rows take too long for this, so the limits are lowered.
    with patch.multiple(write, _SHEET_ROWS=3, _SHEET_COLUMNS=2):
        table = pd.DataFrame([list("abc"), list("def"), list("ghi")], columns=list("XYZ"))
        sheets = _sheets(write.to_workbook({"T": table}))
    found = "; ".join(f"{name}: {' '.join(map(''.join, x))}" for name, x in sheets.items())
    expected = "T: XY ab de; T (2): Z c f; T (3): XY gh; T (4): Z i"
    yield Check("a table too large for a sheet", "the sheets", expected, found)


_SECONDS_TO_END = 30
_WITH_TWO_WORKERS = f"""
import os, time
from pygmh._base.workers import in_workers

def work():
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep({2 * _SECONDS_TO_END})

list(in_workers(work, [(), ()], 2))
"""


def killed_worker_checks() -> Checks:
    here = os.getpid()

    def die(*_: object) -> None:
        if os.getpid() != here:
            os.kill(os.getpid(), signal.SIGTERM)

    case = "a worker that is killed"
    with patch("pygmh.simulation.runner._run_batch", die):
        finished = attempt("study khalid --replications 1 --workers 2 --out study")
    yield Check(case, "the exit status", "2", str(finished.status))
    yield says(case, "the message", "worker process was killed", finished.errors)
    yield holds(case, "the study keeps its checkpoint", Path("study/checkpoint.json").is_file())


def killed_run_checks() -> Checks:
    """The workers share their parent's output, which therefore closes when the last one ends."""
    with subprocess.Popen(
        [sys.executable, "-c", _WITH_TWO_WORKERS],
        cwd=Path(pygmh.__file__).parents[1],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as run:
        assert run.stdout is not None
        workers = [int(run.stdout.readline()) for _ in range(2)]
        run.kill()
        try:
            run.communicate(timeout=_SECONDS_TO_END)
            have_ended = True
        except subprocess.TimeoutExpired:
            have_ended = False
            for worker in workers:
                os.kill(worker, signal.SIGTERM)
    yield holds("a run that is killed", "its workers end", have_ended)
