"""Whole analyses of real responses, against independent results."""

import io
import shlex

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh.r.compare import in_difr_terms

pytestmark = pytest.mark.shared

CASES = {
    "verbal_binary": "--items S* --group Gender --reference 0",
    "verbal_3cat": "--items S* --group gender --reference female --purification none",
    "fims": "--items M1* --group country --reference 1",
    "matura": "--items b* --group SchTypeGY --reference 0 --purification two-stage",
    "timss_booklets": "--items M0* --group female --reference 0 --purification none",
    "nhanes_phq9": "--items DPQ010:DPQ090 --group RIDRETH3 --reference 3 --missing-codes 7,9",
}
OTHERS = {
    "msatb": "--items Item* --group gender --reference 0",
    "pisa_reading": "--items R* --group female --reference 0",
    "promis_anxiety": "--items R* --group age --reference 0",
    "conspiracist": "--items q* --group area --reference urban",
    "bfi": "--items N1:N5 --group education --reference 3",
}


@pytest.fixture
def results(cli, shared):
    def run(file, options):
        printed = cli("dif", shared / "data" / file, *shlex.split(options), "--format", "csv")
        return pd.read_csv(io.StringIO(printed.stdout))

    return run


@pytest.mark.parametrize("name", CASES)
def test_every_column_of_the_independent_analysis(name, results, shared):
    expected = pd.read_csv(shared / "cases" / f"dif_{name}.csv")
    options = f"--missing separate --purification stepwise {CASES[name]}"
    assert_same(results(f"{name}.csv", options), expected)


@pytest.mark.parametrize("name", ["verbal_3cat", "fims", "matura", "timss_booklets"])
def test_the_default_analysis(name, results, shared):
    expected = pd.read_csv(shared / "cases" / "median" / f"{name}.csv")
    options = CASES[name].partition(" --purification")[0]
    obtained = results(f"{name}.csv", options)
    assert_same(obtained, expected)
    unpurified = results(f"{name}.csv", f"{options} --purification none")
    assert obtained["delta_unpurified"].equals(unpurified["delta"])
    assert obtained["class_unpurified"].equals(unpurified["dif_class"])


def assert_same(obtained, expected):
    # The reference holds rounding specks of about 1e-30 where the exact statistic is 0.
    pd.testing.assert_frame_equal(obtained[expected.columns], expected, rtol=1e-8, atol=1e-20)


def test_difr(shared):
    recorded = pd.read_csv(shared / "cases" / "difr_5.1_difMH.csv")
    differing = 0
    for (file, group, reference, purify), theirs in recorded.groupby(
        ["file", "group", "reference", "purify"]
    ):
        data = pd.read_csv(shared / "data" / file)
        method = "iterative" if purify else "none"
        result = pygmh.detect_dif(
            data[theirs["item"]], data[group], reference=reference, purification=method
        )
        ours = in_difr_terms(result)
        assert result.converged
        np.testing.assert_allclose(ours["difr_statistic"], theirs["statistic"], rtol=1e-9)
        # difR takes 1 - cdf, which rounds a p-value to the nearest 1e-16.
        np.testing.assert_allclose(1 - (1 - ours["difr_pvalue"]), theirs["pvalue"], rtol=1e-9)
        np.testing.assert_allclose(ours["odds_ratio"], theirs["odds_ratio"], rtol=1e-9)
        np.testing.assert_allclose(ours["log_variance"], theirs["var_log_odds_ratio"], rtol=1e-9)
        differing += (ours["statistic"] != ours["difr_statistic"]).sum()
    assert differing == 2


def test_raw_answers_with_their_key_give_the_scored_results(results, shared):
    key = shlex.quote(str(shared / "data" / "msatb_key.csv"))
    raw = results("msatb_answers.csv", f"{OTHERS['msatb']} --key {key} --missing zero")
    pd.testing.assert_frame_equal(raw, results("msatb.csv", OTHERS["msatb"]), check_exact=True)


def test_the_sas_transport_file_gives_the_results_of_the_csv(results):
    options = "--items DPQ010:DPQ090 --group DPQ100 --reference 0 --missing-codes 7,9"
    from_sas, from_csv = (
        results(name, options) for name in ("nhanes_DPQ_J.xpt", "nhanes_phq9.csv")
    )
    pd.testing.assert_frame_equal(from_sas, from_csv, check_exact=True)


def test_undeclared_codes_in_a_real_survey_are_refused(cli, shared):
    options = CASES["nhanes_phq9"].removesuffix(" --missing-codes 7,9").split()
    message = cli("dif", shared / "data" / "nhanes_phq9.csv", *options, status=2).stderr
    assert "DPQ010" in message
    assert "--missing-codes 7,9" in message


@pytest.mark.r
@pytest.mark.slow
@pytest.mark.parametrize("name", CASES | OTHERS)
def test_the_run_verifies_in_exact_arithmetic_and_in_r(name, cli, shared, tmp_path):
    file = shared / "data" / f"{name}.csv"
    printed = cli("dif", file, *(CASES | OTHERS)[name].split(), "--out", "run").stdout
    assert max(map(len, printed.splitlines())) <= 100
    assert (tmp_path / "run" / "report.html").stat().st_size < 5_000_000
    assert "recomputed in base R" in cli("verify", "run", "--data", file, "--r").stdout
