import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import pygmh
from pygmh._base.bundled import DEMO
from pygmh.io.files import sha256
from pygmh.io.studies import read_checkpoint
from pygmh.r import session
from pygmh.runs.plan import read_plan
from tests.support.paths import FIXTURES

FROZEN = FIXTURES / "format_1"
NUMBERS = """
    categories n_reference n_focal n_matched statistic df pvalue p_adjusted q_general df_general
    p_general q_logrank p_logrank odds_ratio delta delta_se smd smd_se effect_size
""".split()


@pytest.fixture
def run(tmp_path):
    return Path(shutil.copytree(FROZEN / "run", tmp_path / "run"))


def edit_record(run, change):
    record = json.loads((run / "record.json").read_text())
    change(record)
    (run / "record.json").write_text(json.dumps(record))


def forge(run, name, row, column, change):
    """Change one cell, and update the hash to match."""
    table = pd.read_csv(run / name, dtype=str, keep_default_na=False)
    table.loc[row, column] = str(change(table.loc[row, column]))
    table.to_csv(run / name, index=False)
    edit_record(run, lambda record: record["outputs"].update({name: sha256(run / name)}))


def test_a_frozen_record_of_format_1_opens_and_verifies(cli):
    printed = cli("verify", FROZEN / "run", "--data", FROZEN / "form.csv").stdout
    assert "every purification decision" in printed
    assert "not checked  the results in R" in printed


def test_a_frozen_plan_of_format_1_gives_its_results_under_the_old_defaults(tmp_path):
    assert read_plan(FROZEN / "plan.toml").title == "A frozen run"
    old = '[settings]\npurification = "stepwise"\nmissing = "separate"'
    plan = (FROZEN / "plan.toml").read_text().replace("[settings]", old)
    (tmp_path / "plan.toml").write_text(plan)
    shutil.copy(FROZEN / "form.csv", tmp_path)
    pygmh.run_plan(tmp_path / "plan.toml", tmp_path / "run")
    now, then = (pd.read_csv(folder / "run" / "results.csv") for folder in (tmp_path, FROZEN))
    pd.testing.assert_frame_equal(now[then.columns], then, rtol=1e-10)


def test_a_frozen_design_and_checkpoint_of_format_1_resume():
    design = pygmh.read_design(FROZEN / "design.toml")
    progress = read_checkpoint(FROZEN, design)
    assert progress.done == [20, 10]
    stored = [list(sums) for sums in progress.sums]
    pygmh.run_study(design, workers=1, progress=progress)
    assert (progress.done, progress.sums[0]) == ([20, 20], stored[0])


def test_an_error_of_1e_4_in_any_number_is_named_though_the_hash_matches(run, cli):
    for column in NUMBERS:
        forge(run, "results.csv", 3, column, lambda value: float(value) + 1e-4)
    printed = " ".join(cli("verify", run, status=1).stdout.split())
    assert [column for column in NUMBERS if f"item Q4, column {column}:" not in printed] == []
    assert f"with {len(NUMBERS)} problems" in printed


@pytest.mark.parametrize(
    ("name", "column", "value", "words"),
    [
        ("results.csv", "dif_class", "A", "column dif_class"),
        ("results.csv", "anchor", "True", "column anchor"),
        ("results.csv", "item", "Q5", "column item"),
        ("results.csv", "delta", "", "column delta"),
        ("omnibus.csv", "q_general", "1", "column q_general"),
        ("tables.csv", "n0", "1", "item Q2"),
        ("tables.csv", "n0", "many", "cannot be read"),
        ("tables.csv", "group", "7", "lacks rows"),
    ],
)
def test_other_forgeries(run, name, column, value, words):
    forge(run, name, 3, column, lambda _: value)
    assert any(words in problem for problem in pygmh.verify_run(run).problems)


@pytest.mark.parametrize(
    "change",
    [
        lambda comparison: comparison["non_anchors"].__setitem__(1, [1]),
        lambda comparison: comparison.update(outcome="cycle"),
    ],
)
def test_a_forged_purification_decision(run, change):
    edit_record(run, lambda record: change(record["analyses"][0]["comparisons"][0]))
    assert any("the rule gives" in problem for problem in pygmh.verify_run(run).problems)


def test_changed_and_missing_files(run):
    (run / "report.html").write_text("all fine")
    (run / "results.xlsx").unlink()
    problems = pygmh.verify_run(run).problems
    assert {"report.html has changed since the run", "results.xlsx is missing"} <= set(problems)


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [
        ("Q3", lambda old: 1 - old, "item Q3 differ"),
        ("Q3", lambda old: "x", "'Q3' has the value"),
        ("id", lambda old: 0, "not the file"),
    ],
)
def test_one_changed_value_in_the_data(run, cli, column, value, words):
    data = pd.read_csv(FROZEN / "form.csv").astype(object)
    data.loc[5, column] = value(data.loc[5, column])
    data.to_csv("changed.csv", index=False)
    assert words in " ".join(cli("verify", run, "--data", "changed.csv", status=1).stdout.split())


def test_two_responses_swapped_between_people_are_found(run, tmp_path):
    data = pd.read_csv(FROZEN / "form.csv")
    north = data[data["group"] == "North"]
    pair = [north["Q1"].idxmin(), north["Q1"].idxmax()]
    data.loc[pair, "Q1"] = [1, 0]
    data.to_csv(tmp_path / "form.csv", index=False)
    problems = pygmh.verify_run(run, data=tmp_path / "form.csv").problems
    assert any("other tables in pass 1" in problem for problem in problems)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda record: record.update(version=4), "from a newer pygmh"),
        (lambda record: record.pop("analyses"), "'analyses' is required"),
        (lambda record: record["outputs"].update({"../secret": "0"}), "outputs"),
    ],
)
def test_a_record_that_cannot_be_used_is_refused(run, cli, change, words):
    edit_record(run, change)
    assert words in cli("verify", run, status=2).stderr


def test_the_record_has_hashes_settings_and_versions_and_no_person_or_path(cli, demo):
    demo["id"] = "person-" + demo["id"].astype(str)
    file = Path("private-folder/sitting.csv").resolve()
    file.parent.mkdir()
    demo.to_csv(file, index=False)
    cli("dif", file, "--items", "Q*", "--group", "group", "--reference", "North", "--out", "run")
    record = json.loads(Path("run/record.json").read_text())
    assert record["inputs"][0]["sha256"] == hashlib.sha256(file.read_bytes()).hexdigest()
    assert {*record["outputs"], "record.json"} == {path.name for path in Path("run").iterdir()}
    assert record["analyses"][0]["settings"]["min_group_size"] == 50
    assert record["software"]["pandas"] == pd.__version__
    everything = b"".join(path.read_bytes() for path in Path("run").iterdir())
    assert b"person-" not in everything
    assert b"private-folder" not in everything


def test_a_run_from_python_verifies_against_its_frame(demo, tmp_path):
    result = pygmh.detect_dif(demo.filter(like="Q"), demo["group"], reference="North")
    pygmh.write_run(result, tmp_path, data=demo)
    assert pygmh.verify_run(tmp_path, data=DEMO).problems == []


def test_without_r_the_message_says_what_to_install(run, cli, monkeypatch):
    monkeypatch.setattr(session, "has_rscript", lambda: False)
    assert "Install R" in cli("verify", run, "--r", status=2).stderr


@pytest.mark.r
@pytest.mark.slow
def test_the_runs_own_r_script_reproduces_it_and_can_fail(run):
    def in_r():
        return subprocess.run(["Rscript", run / "reproduce.R"], capture_output=True, text=True)

    assert in_r().returncode == 0
    forge(run, "results.csv", 3, "smd", lambda value: float(value) + 1e-4)
    finished = in_r()
    assert finished.returncode == 1
    assert "item Q4, column smd" in finished.stdout
    assert any("(in R)" in problem for problem in pygmh.verify_run(run, r=True).problems)


def test_a_repeated_column_cannot_hide_forged_classes(run):
    table = pd.read_csv(run / "results.csv", dtype=str, keep_default_na=False)
    forged = pd.concat([table.assign(dif_class="A"), table["dif_class"]], axis=1)
    forged.to_csv(run / "results.csv", index=False)
    assert any("repeats a column" in problem for problem in pygmh.verify_run(run).problems)


def test_a_record_cannot_drop_its_hashes(run):
    edit_record(run, lambda record: record.update(outputs={}))
    assert "the record has no hash for report.html" in pygmh.verify_run(run).problems


def test_the_plans_hash_can_be_checked_too(run, tmp_path):
    assert "the plan file plan.toml" in repr(pygmh.verify_run(run))
    assert pygmh.verify_run(run, data=FROZEN / "plan.toml").ok
    (tmp_path / "plan.toml").write_text("changed")
    assert not pygmh.verify_run(run, data=tmp_path / "plan.toml").ok


def test_a_run_on_derived_data_verifies_as_far_as_it_can(demo, tmp_path):
    part = demo[:900]
    result = pygmh.detect_dif(part.filter(like="Q"), part["group"] == "North", reference=True)
    pygmh.write_run(result, tmp_path, data=DEMO)
    verification = pygmh.verify_run(tmp_path, data=DEMO)
    assert verification.problems == []
    assert any("tables against the data" in gap for gap in verification.not_checked)
