"""From a file to a run and back: what was read is shown and recorded, and `verify` rebuilds it."""

import csv
import gzip
import json
import shlex
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from typer.testing import CliRunner

from pygmh.cli.main import app
from tests.support.reading import OPTIONS, decimals, sitting, text

PLAN = """
[[forms]]
file = "book.xlsx"
items = "Q*"

[[forms]]
file = "codes.sav"
items = "Q*"

[[forms]]
file = "parts"
items = "q*"

[[forms]]
file = "packed.zip"
items = "Q*"
encoding = "cp932"
delimiter = "~"
drop_lines = [2]

[[forms]]
file = "scan.dat"
items = "Q*"
fields = "group:1-5,Q:6-13"
split = "Q"
key = "1111"

[[comparisons]]
group = "group"
reference = "North"
"""


@pytest.fixture
def data():
    data = sitting()[["group", "Q1", "Q2", "Q3", "Q4"]]
    return data.assign(group=np.resize(["North", "South"], len(data)))


def save_with_labels(data, name):
    coded = decimals(data).assign(group=data["group"].map({"North": 1, "South": 2}))
    pyreadstat.write_sav(coded, name, variable_value_labels={"group": {1: "North", 2: "South"}})


@pytest.mark.slow
def test_a_plan_reads_each_kind_of_file_and_is_rebuilt_from_them(cli, data):
    total = pd.DataFrame([{"group": "Total", **data.filter(like="Q").sum()}])
    pd.concat([data, total]).to_excel("book.xlsx", sheet_name="Spring", index=False)
    save_with_labels(data, "codes.sav")
    data.to_parquet("parts", partition_cols=["group"])
    with zipfile.ZipFile("packed.zip", "w") as archive:
        archive.writestr("a.txt", text(data, sep="~").replace("\n", "\n東京\n", 1).encode("cp932"))
    lines = data["group"] + data.filter(like="Q").map("0{}".format).agg("".join, axis=1)
    Path("scan.dat").write_text("XWIDE=2\nINUMB=Y\n&END\n" + "\n".join(lines))
    Path("plan.toml").write_text(PLAN)

    finished = cli("run", "plan.toml", "--out", "run")
    forms = [rows for _, rows in pd.read_csv("run/results.csv").groupby("form")]
    assert len(forms) == 5
    for rows in forms:
        assert list(rows["delta"]) == pytest.approx(list(forms[0]["delta"]))
        assert set(rows["n_focal"]) == {60}
    record, *others = (
        Path("run", name).read_text("utf-8")
        for name in ("record.json", "followup.json", "report.html")
    )
    for shown in (finished.output, *others):
        assert "summaries: line 122" in shown
        assert "Spring" in shown
    assert json.loads(record)["analyses"][0]["source"]["sheet"] == "Spring"
    files = ["book.xlsx", "codes.sav", "parts", "packed.zip", "scan.dat"]
    options = [word for name in files for word in ("--data", name)]
    assert "packed.zip" in cli("verify", "run", *options, "--key", "1111").stdout


@pytest.mark.slow
def test_standard_input_is_analysed_and_verified(cli, data):
    def piped(content, *words):
        return CliRunner().invoke(app, words, input=gzip.compress(text(content).encode(), mtime=0))

    Path("data.csv").write_text(text(data))
    assert piped(data, "dif", "-", *OPTIONS, "--out", "run").stdout == (
        cli("dif", "data.csv", *OPTIONS).stdout
    )
    assert piped(data, "verify", "run", "--data", "-").exit_code == 0
    assert piped(data[1:], "verify", "run", "--data", "-").exit_code == 1


def test_groups_are_named_by_label_or_by_code(cli, data):
    save_with_labels(data, "codes.sav")
    Path("data.csv").write_text(text(data))
    by_code = [word.replace("North", "1") for word in OPTIONS]
    assert cli("dif", "codes.sav", *by_code).stdout == cli("dif", "data.csv", *OPTIONS).stdout


def test_a_table_leaves_out_qualtrics_rows(cli, data):
    labels = 'Where?,a,b,c,d\n"{""ImportId"":""QID1""}",w,x,y,z\n'
    Path("data.csv").write_text(text(data))
    Path("export.csv").write_text(text(data).replace("\n", "\n" + labels, 1))
    options = ["--rows", "group", "--columns", "Q1", "--format", "csv"]
    finished = cli("table", "export.csv", *options)
    assert finished.stdout == cli("table", "data.csv", *options).stdout
    assert "lines 2 and 3" in finished.stderr


@pytest.mark.shared
@pytest.mark.slow
def test_the_shared_files_give_their_twins_results(cli, shared, monkeypatch):
    monkeypatch.chdir(shared / "cases" / "inputs")
    options = ["--items", "Q*", "--group", "site", "--reference", "East", "--format", "csv"]
    expected = cli("dif", "plain.clean.csv", *options).stdout
    cases = csv.DictReader(Path("cases.csv").read_text().splitlines())
    cases = [case for case in cases if case["twin"] == "plain.clean.csv"]
    assert len(cases) >= 16
    for case in cases:
        finished = cli("dif", case["file"], *options, *shlex.split(case["options"]))
        assert finished.stdout == expected, case


@pytest.mark.shared
@pytest.mark.slow
def test_the_shared_fixed_width_tagged_and_japanese_files(cli, shared, monkeypatch):
    monkeypatch.chdir(shared / "cases" / "inputs" / "other")

    def results(name, *options, group="group", reference="North", status=0):
        words = ["--items", "Q*", "--group", group, "--reference", reference, "--format", "json"]
        finished = cli("dif", name, *words, *options, status=status)
        return finished.stderr if status else pd.DataFrame(json.loads(finished.stdout)["table"])

    expected = results("ref.csv")
    assert list(expected.query("dif_class != 'A'")["item"]) == ["Q4", "Q9", "Q13"]
    for name, span in {"bytes.dat": "12-27", "xwide.txt": "3-34", "inumb.txt": "3-18"}.items():
        table = results(name, "--fields", f"g:1,Q:{span}", "--split", "Q", group="g", reference="N")
        assert list(table["delta"]) == list(expected["delta"])
    tagged = results("tag.xpt", "--omitted", ".A")
    assert tagged.equals(results("tag.dta", "--omitted", ".a"))
    assert not tagged.equals(results("tag.xpt"))
    assert "--encoding" in results("sjis.csv", reference="A", status=2)
    table = results("sjis.csv", "--encoding", "shift_jis", reference="A")
    assert set(table["n_focal"]) == {357, 337}
