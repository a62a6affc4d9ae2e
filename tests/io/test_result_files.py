"""Result files open rightly in other programs, keep users' text whole, and still verify."""

import codecs
import io
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pandas as pd
import pytest

import pygmh
from pygmh.io import write
from pygmh.verify.numbers import read_sheets
from tests.support.folders import replace_file

DIF = ["dif", "data.csv", "--items", "Q1:Q8", "--group", "group", "--reference", "North"]
TABLE = ["table", "data.csv", "--rows", "group", "--columns", "Q1", "--strata", "site"]
TABLE += ["--event", "1", "--control", "North"]
STUDY = ["study", "design.toml", "--workers", "1"]
DESIGN = """
version = 2
replications = 2
[conditions]
items = 4
shape = ["normal", "Süd"]
[shapes."Süd"]
skewness = 0.5
kurtosis = 1
"""
ITEMS = [f"Q{number}" for number in range(1, 9)]
ROOT = Path(pygmh.__file__).parents[1]


@pytest.fixture(autouse=True)
def _inputs(cli, demo):
    data = demo.replace("South", "Süd").assign(site=demo["id"] % 2)
    data.to_csv("data.csv", index=False)
    Path("design.toml").write_text(DESIGN, encoding="utf-8")


def run_with(cli, facts, *more, out="run"):
    pd.DataFrame({"item": ITEMS} | facts).to_parquet("facts.parquet")
    cli(*DIF, "--item-info", "facts.parquet", "--out", out, *more)


def in_r(code, locale):
    environment = os.environ | {"LC_ALL": locale}
    return subprocess.check_output(["Rscript", "-e", code], env=environment).decode().split("\n")


@pytest.mark.parametrize("command", [DIF, TABLE, STUDY], ids=lambda command: command[0])
def test_csv_files_are_marked_as_utf_8_for_excel(cli, command):
    printed = cli(*command, "--format", "csv", "--out", "run").stdout
    assert "Süd" in printed
    assert Path("run/results.csv").read_bytes() == codecs.BOM_UTF8 + printed.encode()
    assert pd.read_csv("run/results.csv").equals(pd.read_csv(io.StringIO(printed)))
    for path in Path("run").glob("*.csv"):
        if path.name not in ("levels.csv", "settings.csv"):  # These two are for reproduce.R.
            assert path.read_bytes().isascii() or path.read_bytes().startswith(codecs.BOM_UTF8)
    if command is STUDY:
        cli(*command, "--out", "run")  # It knows its own results again.
    else:
        cli("verify", "run", "--data", "data.csv")


def test_a_plain_ascii_file_has_no_mark(cli):
    cli("demo", "--out", "run")
    assert Path("run/results.csv").read_bytes().startswith(b"item,")


@pytest.mark.r
@pytest.mark.slow
@pytest.mark.parametrize("command", [DIF, TABLE, STUDY], ids=lambda command: command[0])
def test_r_reads_the_marked_files(cli, command):
    printed = cli(*command, "--format", "csv", "--out", "run").stdout
    show = '; cat(names(x)[1], nrow(x), any(grepl("S\\u00fcd", as.matrix(x))), sep = "\\n")'
    expected = [printed.partition(",")[0], str(len(pd.read_csv(io.StringIO(printed)))), "TRUE", ""]
    assert in_r('x <- read.csv("run/results.csv")' + show, "C.UTF-8") == expected
    # As the manual gives it for a locale that is not UTF-8.
    lines = 'sub("^\\ufeff", "", readLines("run/results.csv", encoding = "UTF-8"))'
    assert in_r(f"x <- read.csv(text = {lines})" + show, "C") == expected


@pytest.mark.r
@pytest.mark.slow
@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
@pytest.mark.parametrize("command", [DIF, TABLE], ids=lambda command: command[0])
def test_the_marked_files_verify_in_r(cli, command, locale, monkeypatch):
    cli(*command, "--out", "run")
    monkeypatch.setenv("LC_ALL", locale)
    cli("verify", "run", "--r")


@pytest.mark.slow
@pytest.mark.parametrize("command", [DIF, TABLE, STUDY], ids=lambda command: command[0])
def test_redirected_csv_is_marked_only_at_the_start_of_a_file(cli, command):
    printed = cli(*command, "--format", "csv").stdout.encode()

    def run(target):
        program = [sys.executable, "-m", "pygmh", *command, "--format", "csv"]
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        return subprocess.run(program, stdout=target, env=environment, check=True).stdout

    assert run(subprocess.PIPE) == printed
    for _ in range(2):
        with Path("out.csv").open("ab") as file:
            run(file)
    assert Path("out.csv").read_bytes() == codecs.BOM_UTF8 + printed + printed


IN_CSV = {
    "=1+1": "'=1+1",
    "'=1+1": "''=1+1",
    "+/- words": "'+/- words",
    "@risk": "'@risk",
    "-5": "-5",
    "{=SUM(A1)}": "{=SUM(A1)}",
    "https://example.org": "https://example.org",
    "mailto:a@example.org": "mailto:a@example.org",
    "internal:Results!A1": "internal:Results!A1",
    "<r>a & b</r>": "<r>a & b</r>",
    "two\nlines": "two\\nlines",
}


def test_headings_and_cells_stay_text(cli):
    run_with(cli, {text: text for text in IN_CSV})
    in_csv = pd.read_csv("run/results.csv", dtype=str).iloc[:, -len(IN_CSV) :]
    assert list(in_csv.columns) == list(in_csv.iloc[0]) == list(IN_CSV.values())
    sheet = openpyxl.load_workbook("run/results.xlsx")["Results"]
    for row in (1, 2):
        cells = [(x.value, x.data_type, x.hyperlink) for x in sheet[row][-len(IN_CSV) :]]
        assert cells == [(text, "s", None) for text in IN_CSV]
    cli("verify", "run", "--data", "data.csv", "--data", "facts.parquet")
    run_with(cli, {text: text for text in IN_CSV}, "--previous", "run", out="next")
    assert pd.read_csv("next/results.csv")["previous_class"].notna().all()
    cli("verify", "next", "--data", "run/results.csv")


def test_items_that_look_like_formulas_are_found_in_the_previous_run(cli):
    names = {"Q2": "=Q", "Q3": "'=Q", "Q4": "-Q"}
    pd.read_csv("data.csv").rename(columns=names).to_csv("data.csv", index=False)
    cli(*DIF, "--out", "run")
    cli(*DIF, "--previous", "run", "--out", "next")
    results = pd.read_csv("next/results.csv")
    assert results["previous_delta"].tolist() == results["delta"].tolist()
    cli("verify", "next", "--data", "run/results.csv")


def test_a_changed_cell_under_such_a_heading_is_found(cli):
    run_with(cli, {"=strand": "algebra"})
    content = Path("run/results.csv").read_bytes()
    replace_file(Path("run"), "results.csv", content.replace(b"algebra", b"number", 1))
    assert "column =strand" in cli("verify", "run", status=1).stdout


def test_a_heading_as_version_2_wrote_it_still_verifies(cli):
    run_with(cli, {"+/- words": "few"})
    content = Path("run/results.csv").read_bytes()
    assert b",'+/- words" in content
    replace_file(Path("run"), "results.csv", content.replace(b",'+/-", b",+/-"))
    cli("verify", "run")


@pytest.mark.parametrize(
    ("text", "pieces"),
    [("x" * 32_767, 0), ("x" * 32_768, 2), ("😀" * 16_384, 1), ("=1, 2 " * 30_000 + ".", 11)],
    ids=["fits", "one over", "over as Excel counts", "past Python's CSV limit too"],
)
def test_long_text_is_kept_whole(cli, text, pieces):
    run_with(cli, {"passage": [text, *ITEMS[1:]]})
    book = openpyxl.load_workbook("run/results.xlsx")
    cell = book["Results"][2][-1]
    rest = list(book["Long text"].values)[1:] if "Long text" in book else []
    assert [row[:3] for row in rest] == [("Results", 2, cell.column)] * pieces
    cells = [cell.value, *(row[3] for row in rest)]
    assert max(len(each.encode("utf-16-le")) // 2 for each in cells) <= 32_767
    assert "".join(cells).replace(" [continued in the sheet Long text]", "") == text
    cli("verify", "run")
    cli(*DIF, "--previous", "run")


@pytest.mark.parametrize(
    ("sheet", "cell", "value"),
    [
        ("Long text", "D2", "other words"),
        ("Long text", "B2", 3),
        ("Long text", "A1", "class C"),
        ("Results (2)", "A2", "other"),
        ("Results (3)", "A2", "Q1"),
        ("Results (4)", "A1", "other"),
    ],
)
def test_tables_past_a_sheets_limits_verify_until_they_are_changed(
    cli, monkeypatch, sheet, cell, value
):
    monkeypatch.setattr(write, "_SHEET_ROWS", 6)
    monkeypatch.setattr(write, "_SHEET_COLUMNS", 30)
    run_with(cli, {"passage": ["x" * 40_000, *[""] * 7]})
    book = openpyxl.load_workbook("run/results.xlsx")
    assert max(each.max_row for each in book) == 6
    assert max(each.max_column for each in book) == 30

    def verify(status):
        book.save("saved.xlsx")
        replace_file(Path("run"), "results.xlsx", Path("saved.xlsx").read_bytes())
        return cli("verify", "run", status=status).stdout

    verify(0)
    book[sheet][cell] = value
    assert "results.xlsx" in verify(1)


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "columns"), [(1_048_576, 1), (1, 16_385)])
def test_excels_own_limits(rows, columns):
    cells = pd.RangeIndex(rows * columns).to_numpy().reshape(rows, columns)
    table = pd.DataFrame(cells).add_prefix("c")
    Path("large.xlsx").write_bytes(write.to_workbook({"Results": table}))
    book = openpyxl.load_workbook("large.xlsx", read_only=True)
    assert list(book["Results (2)"].values) == [(f"c{columns - 1}",), (rows * columns - 1,)]
    book.close()
    assert pd.DataFrame(read_sheets(Path("large.xlsx"))["Results"]).eq(table).all(axis=None)


@pytest.mark.parametrize(
    ("platform", "readers"), [("linux", "Only you"), ("win32", "Anyone with access to the folder")]
)
@pytest.mark.parametrize("command", [DIF, TABLE], ids=lambda command: command[0])
def test_the_advice_says_who_can_read_the_private_files(
    cli, monkeypatch, command, platform, readers
):
    monkeypatch.setattr(write, "sys", SimpleNamespace(platform=platform))
    advice = cli(*command, "--out", "run").stderr.partition("For sharing")[2]
    assert "record.json" in advice.partition(f". {readers} can read ")[2]
