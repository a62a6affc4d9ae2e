import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import pygmh
from pygmh.cli.main import app
from tests.support.paths import FIXTURES

OPTIONS = {
    "binary": "--columns flag --event Y --blank-is-no --where age>20 --id id --margin -0.1 --exact "
    "--zelen --intervals binomial,newcombe,klingenberg,summary_score --treatment =high",
    "ordered": "--columns grade --column-scores none=0,some=1,much=5 --by sex --resamples 199",
    "continuous": "--columns change --column-scores logrank --treatment <low>",
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("runs"), np.random.default_rng(1)
    arms, size = ["placebo", "<low>", "=high"], 330
    change = random.normal(np.arange(size) % 3 / 2)
    data = {
        "id": range(size),
        "arm": arms * (size // 3),
        "site": random.choice(["A", "B", "C", None], size, p=[0.4, 0.3, 0.28, 0.02]),
        "sex": random.choice(["f", "m"], size),
        "age": random.integers(18, 80, size),
        "flag": np.where(change > 1, "Y", ""),
        "grade": pd.cut(change, [-9, 0, 1, 9], labels=["none", "some", "much"]),
        "change": change,
    }
    pd.DataFrame(data).to_csv(folder / "trial.csv", index=False)
    for name, options in OPTIONS.items():
        command = f"table {folder}/trial.csv --rows arm --strata site --control placebo {options}"
        finished = CliRunner().invoke(app, [*command.split(), "--out", str(folder / name)])
        assert finished.exit_code == 0, finished.output
    return folder


def forged(run, tmp_path, name, change):
    """A copy in which one file was changed by somebody who also mended its hash."""
    copy = Path(shutil.copytree(run, tmp_path / "copy"))
    frame = pd.read_csv(copy / name, dtype=str, keep_default_na=False)
    change(frame)
    frame.to_csv(copy / name, index=False)
    record = json.loads((copy / "record.json").read_text())
    record["outputs"][name] = hashlib.sha256((copy / name).read_bytes()).hexdigest()
    (copy / "record.json").write_text(json.dumps(record))
    return copy


@pytest.mark.parametrize("name", OPTIONS)
def test_a_run_is_proved_again_from_its_data(runs, name):
    verdict = pygmh.verify_run(runs / name, data=runs / "trial.csv")
    assert verdict.problems == []
    assert "counted again from trial.csv" in repr(verdict)


@pytest.mark.r
@pytest.mark.slow
@pytest.mark.parametrize("name", ["binary", "ordered"])
def test_base_r_agrees_and_can_disagree(runs, tmp_path, name):
    def change(results):
        results.loc[1, "statistic"] = "1.5"

    verdict = pygmh.verify_run(forged(runs / name, tmp_path, "results.csv", change), r=True)
    (problem,) = dict(verdict.checks)["the results recomputed in base R"]
    assert "line 3, column statistic has 1.5" in problem


@pytest.mark.parametrize("name", ["binary", "ordered"])
def test_every_number_of_the_results_is_checked(runs, tmp_path, name):
    changed = []

    def change(results):
        for column in results.columns.drop(["by", "treatment", "control"]):
            numbers = pd.to_numeric(results[column], errors="coerce").dropna()
            results.loc[numbers.index, column] = (numbers + 0.5).astype(str)
            changed.extend((line + 2, column) for line in numbers.index)

    problems = "\n".join(
        pygmh.verify_run(forged(runs / name, tmp_path, "results.csv", change)).problems
    )
    assert len(changed) > 100
    assert [x for x in changed if f"line {x[0]}, column {x[1]}:" not in problems] == []


def test_counts_that_are_not_those_of_the_data_are_found(runs, tmp_path):
    def change(counts):
        counts.loc[0, "count"] = "2"

    copy = forged(runs / "continuous", tmp_path, "counts.csv", change)
    problems = pygmh.verify_run(copy, data=runs / "trial.csv").problems
    assert any("holds 2, but 1 in the file" in problem for problem in problems)


def test_a_damaged_file_of_counts_is_a_failure_and_no_crash(runs, tmp_path):
    def change(counts):
        counts.loc[0, "stratum"] = "99"

    verdict = pygmh.verify_run(forged(runs / "binary", tmp_path, "counts.csv", change))
    assert "do not fit the record" in verdict.problems[0]


def test_the_report_keeps_labels_as_text_and_the_cells_stay_private(runs):
    page = (runs / "continuous" / "report.html").read_text()
    assert "&lt;low&gt;" in page
    assert "<low>" not in page
    assert "van Elteren test" in page
    assert (runs / "continuous" / "counts.csv").stat().st_mode & 0o077 == 0


def test_an_earlier_run_is_never_overwritten(cli, runs):
    command = ["table", runs / "trial.csv", "--rows", "arm", "--columns", "grade"]
    assert "never overwrites" in cli(*command, "--out", runs / "binary", status=2).stderr


@pytest.mark.parametrize("r", [False, pytest.param(True, marks=[pytest.mark.r, pytest.mark.slow])])
def test_the_frozen_sample_of_format_2_still_opens_and_agrees(r):
    sample = FIXTURES / "format_2" / "table"
    verdict = pygmh.verify_run(sample / "run", data=sample / "trial.csv", r=r)
    assert verdict.problems == []
    assert "counted again from trial.csv" in repr(verdict)


@pytest.mark.parametrize("r", [False, pytest.param(True, marks=[pytest.mark.r, pytest.mark.slow])])
def test_zelen_past_its_limit_is_a_row_and_a_part_without_events_has_an_interval(cli, r):
    strata = {"large": [[50_000] * 4] * 6 + [[1, 0, 0, 1]], "none": [[0, 5, 0, 3]]}
    cells = [
        (part, h, "ab"[k // 2], "YN"[k % 2], n)
        for part, tables in strata.items()
        for h, table in enumerate(tables)
        for k, n in enumerate(table)
    ]
    pd.DataFrame(cells, columns=["part", "site", "arm", "y", "n"]).to_csv("t.csv", index=False)
    options = "--strata site --weight n --by part --event Y --zelen --intervals klingenberg"
    cli(*f"table t.csv --rows arm --columns y {options} --out run".split())
    rows = pd.read_csv("run/results.csv").set_index(["by", "measure"])
    assert "neither test applies" in rows.loc[("part = large", "zelen"), "note"]
    assert rows.loc[("part = none", "risk_difference_klingenberg"), "low"] < 0
    assert pygmh.verify_run("run", data="t.csv", r=r).problems == []


def test_zelen_cannot_be_blanked_within_its_limit(runs, tmp_path):
    def change(results):
        results.loc[results["measure"] == "zelen", ["statistic", "pvalue"]] = ""

    assert pygmh.verify_run(forged(runs / "binary", tmp_path, "results.csv", change)).problems


@pytest.mark.parametrize(("levels", "defined"), [(12, 2), (210, 0)])
def test_a_survey_test_with_too_many_levels_is_a_row_with_its_reason(cli, levels, defined):
    random, k = np.random.default_rng(0), np.arange(240)
    data = {"arm": random.choice(["a", "b"], 240), "y": k % levels, "school": k // 40}
    pd.DataFrame(data).to_csv("t.csv", index=False)
    cli(*"table t.csv --rows arm --columns y --psu school --out run".split())
    rows = pd.read_csv("run/results.csv")
    assert rows["pvalue"].notna().tolist() == [k < defined for k in range(4)]
    assert rows["note"][defined:].str.contains("merge levels").all()
    assert pygmh.verify_run("run", data="t.csv").problems == []


@pytest.mark.shared
@pytest.mark.r
@pytest.mark.slow
def test_sas_breslow_day_cell_for_the_cdisc_pilot_is_recorded_and_verified(cli, shared):
    import pyreadstat

    folder = shared / "data" / "sas"
    sas = pyreadstat.read_sas7bdat(folder / "result_part2.sas7bdat")[0].set_index("schema").loc[4]
    options = ["--rows", "TRTP", "--columns", "SEX", "--strata", "SITEID", "--out", "run"]
    cli("table", folder / "adcibc.csv", *options, "--where", "TRTP!=Xanomeline High Dose")
    row = pd.read_csv("run/results.csv").set_index("measure").loc["breslow_day"]
    assert np.isnan(row["pvalue"])
    assert row["nominal_pvalue"] == pytest.approx(sas["HP_value"], rel=1e-9)
    assert pygmh.verify_run("run", data=folder / "adcibc.csv", r=True).problems == []


def test_what_a_missing_key_means_in_a_record_never_changes():
    from pygmh.audit.table_record import RecordedTableSettings
    from pygmh.io.table_file import TableSource

    defaults = (
        RecordedTableSettings().model_dump() | TableSource(rows="r", columns="c").model_dump()
    )
    assert {name: value for name, value in defaults.items() if value} == {
        "confidence_level": 0.95,
        "alternative": "two-sided",
        "rate_interval": "clopper_pearson",
        "rows": "r",
        "columns": "c",
    }


@pytest.mark.r
@pytest.mark.slow
def test_both_twins_find_a_forged_weight(runs, tmp_path):
    def change(strata):
        strata.loc[2, "weight"] = "0.5"

    verdict = pygmh.verify_run(forged(runs / "binary", tmp_path, "strata.csv", change), r=True)
    assert ["line 4, column weight" in problem for problem in verdict.problems] == [True, True]
