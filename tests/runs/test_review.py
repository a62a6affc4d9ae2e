"""The committee's sheet, the filing of its decisions, and what next year's run makes of them."""

import datetime
import json
import re
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import pygmh
from pygmh.io.files import sha256
from pygmh.runs.review import read_date
from tests.support.folders import replace_file
from tests.support.forms import GROUPS, ITEMS, scores_of, sitting
from tests.support.paths import FIXTURES

SHIFTS = {"Q1": 1.5, "Q2": -0.62, "Q3": 1.5}
REASON = '=fair; see "Müller, 2020"\nand <b>the panel</b>'
FILED_REASON = REASON.replace("\n", " ")


def analyse(out, seed=1, shifts=SHIFTS, forms=("A",), names=None, **options):
    data = {x: scores_of(sitting(seed + at, shifts, 1500, 1500)) for at, x in enumerate(forms)}
    items = [(names or {}).get(item, item) for item in ITEMS]
    given = [{"name": x, "file": data[x].rename(columns=names or {}), "items": items} for x in data]
    return pygmh.run_plan({"forms": given, "comparisons": [GROUPS]} | options, out)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review") / "run"
    analyse(folder, item_info=pd.DataFrame({"item": ITEMS, "date": "2019", "strand": "Shape"}))
    return folder


@pytest.fixture
def sheet(original, empty_folder):
    """The sheet of the folder `run`, filled in."""
    shutil.copytree(original, "run")
    blank = pygmh.review_sheet("run")
    assert blank["item"].tolist() == ["Q1", "Q3", "Q2"]
    entries = {"decision": ["keep", "remove", "defer"], "reason": [REASON, "A sport", "Ask"]}
    return blank.assign(**entries, reviewer="Panel 1", date="2026-05-14")


def page_text(path):
    page = BeautifulSoup(Path(path).read_text("utf-8"), "html.parser")
    return " ".join(page.main.get_text(" ").split())


def test_the_sheet_has_the_runs_evidence_and_a_list_of_choices(cli, sheet):
    assert "3 rows to review" in cli("review", "run", "--out", "sheet.xlsx").stderr
    page = openpyxl.load_workbook("sheet.xlsx").active
    headings, first, _, third = (dict(enumerate(row)) for row in page.values)
    first, third = ({headings[at]: x for at, x in row.items()} for row in (first, third))
    result = pd.read_csv("run/results.csv").iloc[0]
    assert first["evidence"].startswith("Large DIF (class C-): disadvantages group = F.")
    assert (
        f"Delta {result['delta']:.2f}, p < 0.001, among {result['n_matched']:,} "
        in first["evidence"]
    )
    assert third["evidence"].startswith("Moderate DIF (class B+): disadvantages group = R.")
    assert first["facts"] == "date: 2019; strand: Shape"
    assert [first[x] for x in ("decision", "reason", "reviewer", "date")] == [None] * 4
    (choice,) = page.data_validations.dataValidation
    assert (choice.formula1, str(choice.sqref)) == ('"keep,revise,remove,defer"', "I2:I4")
    assert page["I1"].value == "decision"


def test_a_workbook_is_taken_as_a_committee_leaves_it(cli, sheet):
    before = {path: sha256(path) for path in Path("run").iterdir()}
    edited = sheet.assign(
        decision=[" Keep", "REMOVE", "defer"],
        date=[datetime.datetime(2026, 5, 14), "15 May 2026", 46158],
        evidence="Nothing to see",
        votes=[3, 2, 1],
    ).rename(columns=str.title)
    with pd.ExcelWriter(
        "filled.xlsx",
        engine="xlsxwriter",
        engine_kwargs={"options": {"strings_to_formulas": False}},
    ) as book:
        pd.DataFrame({"present": ["Panel 1"]}).to_excel(book, sheet_name="Attendance")
        edited.iloc[::-1, ::-1].to_excel(book, sheet_name="Review", startrow=2, index=False)
    said = cli("review", "run", "--decisions", "filled.xlsx", "--out", "review").stderr
    assert "These columns are not filed: votes." in said

    filed = pd.read_csv("review/decisions.csv")
    assert filed["decision"].tolist() == ["keep", "remove", "defer"]
    assert filed["date"].tolist() == ["2026-05-14", "2026-05-15", "2026-05-16"]
    assert filed["evidence"].tolist() == sheet["evidence"].tolist()
    assert filed["reason"][0] == f"'{FILED_REASON}"
    minutes = page_text("review/minutes.html")
    assert "3 decisions on 3 items: 1 kept, 1 removed and 1 deferred." in minutes
    assert FILED_REASON in minutes
    assert {path: sha256(path) for path in Path("run").iterdir()} == before
    checked = cli("verify", "review", "--data", "run", "--data", "filled.xlsx").stdout
    assert "the entries in filled.xlsx" in checked
    for path in ("run/record.json", "review/decisions.csv"):
        assert sha256(Path(path)) in minutes
        assert sha256(Path(path)) in checked


@pytest.mark.parametrize(
    ("mark", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")]
)
def test_a_csv_is_taken_as_excel_saves_it(empty_folder, mark, encoding):
    analyse("run", names={"Q1": "007", "Q3": "1-2"})
    pygmh.review_sheet("run", "sheet.csv")
    rows = pd.read_csv("sheet.csv", dtype=str).assign(decision="keep", reason=REASON, date="3/4/26")
    rows["item"] = rows["item"].replace({"007": "7", "1-2": "02-Jan"})
    rows.to_csv("sheet.csv", sep=mark, encoding=encoding, index=False, lineterminator="\r\n")
    notices = []
    filed = pygmh.file_decisions("run", "sheet.csv", "review", on_notice=notices.append)
    assert filed["item"].tolist() == ["007", "1-2", "Q2"]
    assert filed.loc[0, ["reason", "date", "year"]].tolist() == [FILED_REASON, "3/4/26", "2026"]
    assert notices[0] == "No reviewer is given for 007, 1-2 and Q2."
    assert notices[1].endswith("do not name one day for certain: 3/4/26.")
    assert pygmh.verify_run("review", data="sheet.csv").problems == []


@pytest.mark.parametrize(
    "typed",
    [
        *"2026-05-14 2026/5/14 20260514 14/05/2026 5/14/26 14.5.2026 14-May-26 46156".split(),
        *("May 14, 2026", "Thursday, 14th of May 2026", "2026年5月14日"),
        *("2026-05-14 00:00:00", "2026-05-14T09:30", "5/14/2026 9:30 AM"),
    ],
)
def test_usual_spellings_of_a_date(typed):
    assert read_date(typed) == ("2026-05-14", "2026")


def test_a_date_is_never_guessed():
    for typed in ("03/04/2026", "May 2026", "14 mai 2026", "2026"):
        assert read_date(typed) == (typed, "2026")
    assert read_date("03.04.2026") == ("2026-04-03", "2026")
    assert read_date("2026-03-04") == ("2026-03-04", "2026")
    assert read_date("14 May") == ("14 May", "")


def test_every_undecided_row_is_named(cli, sheet):
    sheet.assign(decision=["", "fine", "keep"])[:2].to_csv("sheet.csv", index=False)
    said = cli("review", "run", "--decisions", "sheet.csv", "--out", "review", status=2).stderr
    place = "(Form A, group: F compared with R)"
    assert said.splitlines()[1:] == [
        f"  Q1 {place} is undecided.",
        f"  Q3 {place} has the decision 'fine'.",
        f"  Q2 {place} is undecided, since its row is missing.",
    ]
    assert not Path("review").exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda x: pd.concat([x, x[:1]]), "Q1 .* has 2 rows"),
        (lambda x: x.assign(item=sorted(x["item"])), "Q3 .* only some columns were sorted"),
        (lambda x: x.assign(date="soon"), "has the date 'soon'"),
        (lambda x: pd.concat([x, x[:1].assign(item="Q9", row_id="")]), "Q9 has a decision and no"),
        (lambda x: pd.concat([x, x[["reason"]][:1]]), "no item has a reason and no"),
        (lambda x: x.drop(columns="row_id"), "lacks the column row_id"),
        (lambda x: x.assign(Decision="keep"), "two columns named decision"),
        (lambda x: x.to_dict(), "a file or a data frame"),
    ],
)
def test_a_damaged_sheet_is_refused(sheet, change, words):
    with pytest.raises(pygmh.InputError, match=words):
        pygmh.file_decisions("run", change(sheet), "review")


def test_the_wrong_run_or_folder_is_refused(cli, sheet):
    sheet.to_csv("sheet.csv", index=False)
    analyse("again")
    pygmh.file_decisions("run", sheet, "review")
    for arguments, words in [
        ("again --decisions sheet.csv --out new", "the sheet of another run"),
        ("run --decisions sheet.csv --out run/review", "outside run in --out"),
        ("run --decisions sheet.csv --out review", "never overwrites"),
        ("run --decisions sheet.csv --out new.xlsx", "filed in a folder"),
        ("run --out sheet.csv", "never overwrites"),
        ("run --out run/pooled.csv", "outside run in --out"),
        ("run --out new", "give it in --decisions"),
        ("review --out new.csv", "holds a review already"),
        (". --out new.csv", "not a run's folder"),
    ]:
        assert words in cli("review", *arguments.split(), status=2).stderr
    with pytest.raises(pygmh.InputError, match="holds no DIF run"):
        pygmh.review_sheet(FIXTURES / "format_2/table/run")
    assert pygmh.verify_run("review", data="again").problems == ["again holds another run"]
    Path("run/results.csv").write_text("item\n")
    with pytest.raises(pygmh.InputError, match="has changed since that run"):
        pygmh.review_sheet("run")
    assert "results.csv has changed" in pygmh.verify_run("review", data="run").problems[0]


@pytest.mark.parametrize(
    ("name", "right", "wrong", "words"),
    [
        ("decisions.csv", "remove", "keep", "minutes.html is not the page"),
        ("decisions.csv", "Large", "Small", "its evidence is not that of the run"),
        ("decisions.csv", ",C-,", ",A,", "its dif_class is not that of the run"),
        ("decisions.csv", r"A,Q3,.*\n", "", "Q3 .* its row is missing"),
        ("minutes.html", "Q3: remove", "Q3: keep", "minutes.html is not the page"),
        ("results.csv", ",C-,", ",A,", "results.csv has changed"),
    ],
)
def test_a_change_is_found_even_with_a_new_hash(sheet, name, right, wrong, words):
    pygmh.file_decisions("run", sheet, "review")
    changed = re.sub(right.encode(), wrong.encode(), Path("review", name).read_bytes())
    Path("review", name).write_bytes(changed)
    assert pygmh.verify_run("review").problems == [f"{name} has changed since the run"]
    if name.endswith(".csv"):
        with pytest.raises(pygmh.InputError, match="has changed"):
            analyse(None, previous="review")
    replace_file(Path("review"), name, changed)
    assert re.search(words, " ".join(pygmh.verify_run("review").problems))


def test_a_changed_sheet_is_found(sheet):
    sheet.to_csv("sheet.csv", index=False)
    pygmh.file_decisions("run", "sheet.csv", "review")
    sheet.assign(decision="keep").to_csv("sheet.csv", index=False)
    assert pygmh.verify_run("review", data="sheet.csv").problems[:2] == [
        "sheet.csv is not the file that the run read",
        "decisions.csv, item Q3: its decision is not that of sheet.csv",
    ]


def test_decisions_are_carried_on_until_they_are_replaced(sheet):
    pygmh.file_decisions("run", sheet, "review")
    shutil.rmtree("run")
    kept = f'kept in 2026, because "{FILED_REASON}"'
    removed = 'removed in 2026, because "A sport"'
    turned = {"group": "group", "reference": "F"}
    second = analyse(
        "second", 2, {"Q1": 1.5}, names={"Q3": "N1"}, previous="review", comparisons=[turned]
    )
    assert second.results["previous_decision"][:3].tolist() == [
        kept,
        'deferred in 2026, because "Ask"',
        "",
    ]
    assert second.results["flag_history"][0] == "repeated"
    inputs = ["review"]
    verdict = pygmh.verify_run("second", data=inputs)
    assert verdict.problems == []
    assert "the previous decisions" in repr(verdict)

    next_sheet = pygmh.review_sheet("second")
    assert next_sheet["previous_decision"].tolist() == [kept]
    assert "Last time it was class C+." in next_sheet["evidence"][0]
    pygmh.file_decisions("second", next_sheet.assign(decision="revise"), "second_review")
    for previous, on_q1 in (
        ("second_review", "sent for revision"),
        ("second", kept),
        (second, kept),
    ):
        third = analyse(None, 3, previous=previous).results["previous_decision"]
        assert (third[0], third[2]) == (on_q1, removed)

    followup = Path("second/followup.json").read_bytes()
    replace_file(Path("second"), "followup.json", followup.replace(b"A sport", b"Too easy"))
    assert "another decision on item Q3" in " ".join(
        pygmh.verify_run("second", data=inputs).problems
    )


def test_to_defer_does_not_erase_the_decision_that_stands(sheet):
    pygmh.file_decisions("run", sheet, "2026")
    for year in (2027, 2028):
        analyse(f"run{year}", year, {"Q3": 1.5}, previous=str(year - 1))
        deferred = pygmh.review_sheet(f"run{year}").assign(decision="defer", date=f"{year}-05-14")
        pygmh.file_decisions(f"run{year}", deferred, str(year))
    said = analyse("last", previous="2028").results["previous_decision"][2]
    assert said == 'deferred in 2028; removed in 2026, because "A sport"'
    assert pygmh.verify_run("last", data="2028").problems == []


def test_a_name_that_excel_turns_into_another_items_is_filed(empty_folder):
    analyse("run", names={"Q1": "1.1", "Q3": "1.10"})
    sheet = pygmh.review_sheet("run").assign(decision=["keep", "remove", "defer"])
    filed = pygmh.file_decisions("run", sheet.assign(item=[1.1, 1.1, "Q2"]), "review")
    assert filed[["item", "decision"]][:2].to_numpy().tolist() == [
        ["1.1", "keep"],
        ["1.10", "remove"],
    ]


@pytest.mark.parametrize(
    ("names", "rewritten", "dropped"),
    [(["001", "003"], [1, 3], ["evidence"]), (["1-2", "1-3"], ["02-Jan", "03-Jan"], [])],
)
def test_a_partial_sort_is_found_among_rewritten_names(empty_folder, names, rewritten, dropped):
    analyse("run", shifts={"Q1": 1.5, "Q3": 1.5}, names=dict(zip(["Q1", "Q3"], names, strict=True)))
    sheet = pygmh.review_sheet("run").assign(item=rewritten, decision=["keep", "remove"])
    mixed = sheet[::-1].assign(row_id=sheet["row_id"].tolist()).drop(columns=dropped)
    with pytest.raises(pygmh.InputError, match="only some columns were sorted"):
        pygmh.file_decisions("run", mixed, "review")


def test_odd_entries_are_filed_as_typed_and_verify(sheet):
    odd = sheet.assign(date="2026-02-30", reason=["a\x1b[2Jb", "\u202eab", " '=x"])
    notices = []
    pygmh.file_decisions("run", odd, "review", on_notice=notices.append)
    assert notices[0].endswith("one day for certain: 2026-02-30.")
    odd.to_csv("sheet.csv", index=False)
    assert pygmh.verify_run("review", data="sheet.csv").problems == []


def test_another_releases_minutes_must_name_these_decisions(sheet):
    pygmh.file_decisions("run", sheet, "review")
    record = json.loads(Path("review/record.json").read_bytes())
    record["software"]["pygmh"] = "0.0.1"
    Path("review/record.json").write_text(json.dumps(record))
    assert pygmh.verify_run("review").problems == []
    filed = Path("review/decisions.csv").read_bytes()
    replace_file(Path("review"), "decisions.csv", filed.replace(b"remove", b"keep"))
    assert pygmh.verify_run("review").problems == ["minutes.html is about another decisions.csv"]
    replace_file(Path("review"), "decisions.csv", filed.replace(b"remove", b"drop"))
    with pytest.raises(pygmh.InputError, match="without a valid decision"):
        analyse(None, previous="review")


def test_a_value_of_the_wrong_kind_is_explained(sheet):
    with pytest.raises(pygmh.InputError, match="bound to a run's folder, and this is a Run"):
        pygmh.review_sheet(analyse(None))
    with pytest.raises(pygmh.InputError, match="a dict or a path, not a DataFrame"):
        pygmh.run_plan(sheet)
    with pytest.raises(pygmh.InputError, match="read no earlier one"):
        pygmh.verify_run("run", data="run")


def test_a_line_break_in_a_name_does_not_lose_the_decision(empty_folder):
    names = {"Q1": "Sums\nand carrying"}
    analyse("run", names=names)
    pygmh.file_decisions("run", pygmh.review_sheet("run").assign(decision="keep"), "review")
    first = analyse("second", 2, names=names, previous="review").results.iloc[0]
    assert (first["flag_history"], first["previous_decision"]) == ("repeated", "kept")
    assert pygmh.verify_run("second", data="review").problems == []


def test_next_years_report_shows_the_decision(sheet):
    pygmh.file_decisions("run", sheet, "review")
    analyse("second", 2, previous="review")
    assert f'kept in 2026, because "{FILED_REASON}"' in page_text("second/report.html")


def test_forms_that_were_judged_differently_are_both_shown(empty_folder):
    analyse("run", shifts={"Q1": 1.5}, forms="AB")
    pygmh.file_decisions(
        "run", pygmh.review_sheet("run").assign(decision=["keep", "remove"]), "review"
    )
    pooled = analyse("second", 3, {"Q1": 1.5}, "AB", pool=True, previous="review").pooled
    assert pooled["previous_decision"][0] == "on A: kept; on B: removed"
    sheet = pygmh.review_sheet("second")
    assert (sheet["item"].tolist(), "form" in sheet) == (["Q1"], False)
    assert pygmh.verify_run("second").problems == []


def test_each_comparison_lists_what_its_own_settings_say(empty_folder):
    only_c = {"group": "group", "reference": "F", "review": "C", "wording": "questionnaire"}
    run = analyse("run", comparisons=[only_c, GROUPS])
    sheet = pygmh.review_sheet("run")
    assert sheet.groupby("focal")["item"].agg(list).to_dict() == {
        "R": ["Q1", "Q3"],
        "F": ["Q1", "Q3", "Q2"],
    }
    assert len(run.flagged) == 5
    assert "group = R scores higher" in sheet["evidence"][0]


def test_a_pattern_and_a_reversed_item_are_put_in_words(empty_folder):
    rng, is_focal = np.random.default_rng(1), np.arange(4000) % 2 == 1
    ability = rng.normal(size=4000)
    data = pd.DataFrame({x: (rng.logistic(size=4000) < 1.5 * ability) * 1 for x in ITEMS})
    data["Q1"] = (rng.logistic(size=4000) < np.where(is_focal, 2.5, 0.6) * ability) * 1
    data["Q2"] = (rng.logistic(size=4000) > 1.5 * ability - 1.5 * is_focal) * 1
    groups = np.where(is_focal, "South", "North")
    pygmh.write_run(pygmh.detect_dif(data, groups, reference="North", reverse="Q2"), "run")
    flag, pattern = pygmh.review_sheet("run")["evidence"]
    assert "disadvantages South" in flag
    assert "after its scores were reversed" in flag
    assert "harder for South among low scorers, and easier among high scorers" in pattern
    assert "The test of crossing has p < 0.001" in pattern
    assert "reversed" not in pattern


def test_a_run_with_nothing_to_review_gets_minutes_that_say_so(cli):
    analyse("run", shifts={})
    cli("review", "run", "--out", "sheet.xlsx")
    cli("review", "run", "--decisions", "sheet.xlsx", "--out", "review")
    assert "lists no item for review" in page_text("review/minutes.html")
    cli("verify", "review")
    assert "previous_decision" not in analyse(None, previous="review").results


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_releases_run_can_be_reviewed(empty_folder, version):
    run = FIXTURES / f"format_{version}/run"
    results = pd.read_csv(run / ("results.csv" if version == 1 else "pooled.csv"))
    flagged = results[results["dif_class"].str.contains("[BC]", na=False)]
    filed = pygmh.file_decisions(run, pygmh.review_sheet(run).assign(decision="keep"), "review")
    assert sorted(filed["item"]) == sorted(flagged["item"]) != []
    assert pygmh.verify_run("review", data=run).problems == []
    assert json.loads(Path("review/run_record.json").read_bytes())["version"] == version
