"""Writing a run's folder: who may read it, what it must not hold, and when writing fails."""

import json
import os
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import pygmh
from pygmh.audit import stored_tables
from pygmh.dif import purification
from pygmh.runs import folder

ITEMS = [f"Q{number}" for number in (1, 2, 3, 4, 5, 9, 13, 17)]


def write(data, out, **settings):
    result = pygmh.detect_dif(data[ITEMS], data["group"], reference="North", **settings)
    pygmh.write_run(result, out, data=data)
    return result


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits")
def test_files_with_small_counts_are_their_owners_alone_and_the_command_says_so(cli):
    before = os.umask(0o022)
    try:
        advice = " ".join(cli("demo", "--out", "run").stderr.split())
    finally:
        os.umask(before)
    shared, private = advice.partition("For sharing:")[2].split("Only you")
    for name, mode, sentence in [
        ("tables.csv", 0o600, private),
        ("record.json", 0o600, private),
        ("results.csv", 0o644, shared),
        ("report.html", 0o644, shared),
    ]:
        assert Path("run", name).stat().st_mode & 0o777 == mode
        assert name in sentence


def contents(run):
    """Every file, less the times, and the hashes that follow from them or from the data."""
    record = json.loads((run / "record.json").read_text())
    for entry in (record, *record["analyses"]):
        for name in ("created", "inputs", "outputs", "data"):
            entry.pop(name, None)
    with zipfile.ZipFile(run / "results.xlsx") as workbook:
        sheets = [workbook.read(name) for name in workbook.namelist() if name.startswith("xl/")]
    others = [*run.glob("*.csv"), run / "followup.json"]
    return record, sheets, {path.name: path.read_bytes() for path in others}


def test_nothing_in_the_folder_depends_on_a_small_groups_answers(demo, tmp_path):
    demo.loc[:8, "group"] = "West"
    demo.loc[9:300, "group"] = "East"
    for name, score in (("low", 0), ("high", 1)):
        demo.loc[:8, ITEMS] = score
        write(demo, tmp_path / name)
    assert contents(tmp_path / "low") == contents(tmp_path / "high")
    assert "West" not in (tmp_path / "low" / "results.csv").read_text()


def test_a_frame_verifies_against_its_csv_from_any_system(demo, tmp_path):
    run, data = tmp_path / "run", tmp_path / "export.csv"
    write(demo, run)
    for line_end in ("\n", "\r\n", "\r\r\n"):
        demo.to_csv(data, index=False, lineterminator=line_end)
        verdict = pygmh.verify_run(run, data=data)
        assert verdict.problems == []
        assert "rebuilt from export.csv" in repr(verdict)
    demo.assign(id=demo["id"][::-1].to_numpy()).to_csv(data, index=False, lineterminator="\r\n")
    problems = pygmh.verify_run(run, data=data).problems
    assert problems == ["export.csv is not the file that the run read"]


@pytest.mark.parametrize("r", [False, pytest.param(True, marks=[pytest.mark.r, pytest.mark.slow])])
def test_large_counts_are_packed_and_passes_are_left_to_the_data(demo, tmp_path, monkeypatch, r):
    monkeypatch.setattr(purification, "_MOST_STRATA_BETWEEN", 0)
    monkeypatch.setattr(stored_tables, "_MOST_STRATA_UNPACKED", 0)
    run, data = tmp_path / "run", tmp_path / "data.csv"
    passes = len(write(demo, run, purification="stepwise").history)
    assert passes > 3
    assert set(pd.read_csv(run / "tables.csv.gz")["pass"]) == {0, 1, passes}
    verdict = pygmh.verify_run(run, r=r)
    assert verdict.problems == []
    assert any("between the first and the last pass" in gap for gap in verdict.not_checked)

    demo.to_csv(data, index=False, lineterminator="\n")
    assert pygmh.verify_run(run, data=data).problems == []
    record = json.loads((run / "record.json").read_text())
    record["analyses"][0]["comparisons"][0]["non_anchors"][2] = [1, 2]
    (run / "record.json").write_text(json.dumps(record))
    assert any("the rule gives" in x for x in pygmh.verify_run(run, data=data).problems)


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), MemoryError()])
def test_the_results_outlive_a_folder_that_cannot_be_written(cli, monkeypatch, failure):
    def fail(*_):
        raise failure

    monkeypatch.setattr(folder, "tables_file", fail)
    message = cli("demo", "--out", "run", status=2).stderr
    (rescued,) = Path().iterdir()
    assert rescued.name in message
    assert len(pd.read_csv(rescued)) == 20


def test_write_run_takes_the_hash_of_a_file_that_it_cannot_read(demo, tmp_path):
    data = tmp_path / "own.format"
    data.write_bytes(b"\0\1\2")
    result = pygmh.detect_dif(demo[ITEMS], demo["group"], reference="North")
    pygmh.write_run(result, tmp_path / "run", data=data)
    verdict = pygmh.verify_run(tmp_path / "run", data=data)
    assert verdict.problems == []
    assert any("tables against the data" in gap for gap in verdict.not_checked)
    data.write_bytes(b"\0\1\3")
    assert not pygmh.verify_run(tmp_path / "run", data=data)
