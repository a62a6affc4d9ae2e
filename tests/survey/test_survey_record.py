"""`verify` recomputes a design-based run from its folder, and rebuilds it from the data."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy
from scipy import stats

import pygmh
from pygmh.qualify.survey import DESIGNS
from pygmh.verify.weighted.statistics import t_quantile, wald_pvalue
from tests.support.survey import REAL_CASES, SAMPLE, analysed, with_blanks


def written(folder, data, design, group="group", **options):
    data.to_csv(folder / "sample.csv", index=False)
    result = analysed(data, design, group, **options)
    pygmh.write_run(result, folder / "run", data=folder / "sample.csv")
    return folder / "run", folder / "sample.csv"


def rehash(run, file):
    """Change the record as a forger would, so that only the numbers can give the change away."""
    record = json.loads((run / "record.json").read_text())
    digest = hashlib.sha256(file.read_bytes()).hexdigest()
    if file.name in record["outputs"]:
        record["outputs"][file.name] = digest
    elif "data" in record:
        record["data"]["sha256"] = digest
    else:
        record["inputs"][0]["sha256"] = record["analyses"][0]["data"]["sha256"] = digest
    (run / "record.json").write_text(json.dumps(record))


@pytest.mark.parametrize("case", DESIGNS)
def test_every_design_verifies(case, tmp_path):
    data = with_blanks(SAMPLE.drop(columns=["Q3", "Q5", "Q6"]))
    data["weight"] = data["weight"].mask(data.index % 50 == 7, 0)
    group = "region" if case in ("fay", "units in strata", "weight alone") else "group"
    run, file = written(tmp_path, data, DESIGNS[case], group, purification="two-stage", alpha=0.3)
    verdict = pygmh.verify_run(run, data=file)
    assert verdict.ok, verdict
    assert any("rebuilt from sample.csv" in what for what, _ in verdict.checks)
    assert "in R, any result that rests on a sampling design" in verdict.not_checked
    assert {
        (run / name).stat().st_mode & 0o077 for name in ("units.parquet", "weights.parquet")
    } == {0}


@pytest.mark.parametrize(
    ("name", "column", "problem"),
    [
        ("weights.parquet", "weight", "column delta"),
        ("weights.parquet", "unit", "column delta_se"),
        ("weights.parquet", "people", "does not have the people"),
        ("units.parquet", "design_stratum", "column delta_se"),
    ],
)
def test_a_changed_weight_or_unit_in_the_folder_fails(name, column, problem, tmp_path):
    run, _ = written(tmp_path, SAMPLE, DESIGNS["units in strata"])
    stored = pd.read_parquet(run / name)
    known = stored[column] >= 0
    stored.loc[known, column] = np.roll(stored.loc[known, column], 1)
    stored.to_parquet(run / name)
    rehash(run, run / name)
    assert problem in " ".join(pygmh.verify_run(run).problems)


@pytest.mark.parametrize(
    ("case", "column"), [("weight alone", "weight"), ("units", "school"), ("brr", "brr_3")]
)
def test_other_weights_or_units_in_the_data_fail(case, column, tmp_path):
    run, file = written(tmp_path, SAMPLE, DESIGNS[case])
    SAMPLE.assign(**{column: SAMPLE[column].mask(SAMPLE.index == 5, 91)}).to_csv(file, index=False)
    rehash(run, file)
    problems = pygmh.verify_run(run, data=file).problems
    assert "the data's weights or units give other numbers in pass 1" in problems[-1]


@pytest.mark.parametrize(
    "options",
    [
        "--rows group --columns Q2 --event 1 --strata school --psu school",
        "--rows region --control 2 --columns Q18 --event 2,3 --by half --where Q1=1",
        "--rows region --control 2 --columns Q18 --strata Q17,Q1 --column-scores 0,1,5,6 "
        "--replicates brr* --replicate-method brr",
    ],
)
def test_a_survey_table_verifies(options, cli):
    data = SAMPLE.assign(weight=SAMPLE["weight"].mask(SAMPLE.index % 50 == 7, 0))
    data.to_csv(file := Path("sample.csv"), index=False)
    cli("table", file, *options.split(), "--sampling-weight", "weight", "--out", "run")
    assert "not checked  in R" in cli("verify", "run", "--data", file).stdout
    assert Path("run/weights.parquet").stat().st_mode & 0o077 == 0

    data.assign(weight=data["weight"] + data["Q1"] * (data.index % 50 == 8)).to_csv(
        file, index=False
    )
    rehash(Path("run"), file)
    assert "weights or units give another" in cli("verify", "run", "--data", file, status=1).stdout


@pytest.mark.parametrize("df", [1, 2, 15, 80, 999_999])
def test_the_verifiers_f_and_t_are_scipys(df):
    for k in {1, min(df, 6), min(df, 15)}:
        for Q in (1e-6, 0.8, 4, 30, 900):
            expected = stats.beta.sf(Q / (df + Q), k / 2, (df - k + 1) / 2)
            assert wald_pvalue(Q, k, df) == pytest.approx(expected, rel=1e-9, abs=0)
    assert t_quantile(0.05, df) == pytest.approx(stats.t.isf(0.025, df), rel=1e-9)


@pytest.mark.shared
@pytest.mark.slow
def test_the_pisa_folder_is_small(cli, shared):
    file, *options = REAL_CASES["pisa_fay"].split()
    cli("dif", shared / "data" / file, *options, "--out", "run")
    assert sum(path.stat().st_size for path in Path("run").iterdir()) < 20_000_000


def test_the_df_count_only_the_units_that_hold_the_compared_people(cli, demo):
    data = demo.dropna().assign(school=lambda x: x["id"] % 30, region=lambda x: x["id"] % 30 // 2)
    # Three whole regions and one school of a fourth have only the third group: 23 units in 12.
    data["group"] = data["group"].mask(data["school"] < 7, "East")
    data.to_csv("data.csv", index=False)
    design = "--psu school --design-strata region --items Q1:Q8 --group group --reference North"
    assert "11 df" in " ".join(
        cli("dif", "data.csv", *design.split(), "--out", "run").stdout.split()
    )
    row = pd.read_csv("run/results.csv").query("focal == 'South'").iloc[0]
    assert row["pvalue"] == pytest.approx(scipy.stats.f.sf(row["statistic"], 1, 11))
    cli("verify", "run", "--data", "data.csv")
    record = json.loads(Path("run/record.json").read_text())
    assert record["analyses"][0]["design_dfs"] == {"0": 15, "1": 15, "2": 11}
