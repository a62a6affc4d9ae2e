"""The R package. Its own tests are under r_scripts/pygmh/tests, and R CMD check runs them."""

import os
import re
import subprocess

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh._base.bundled import DEMO
from pygmh.qualify.qualification import run_step
from pygmh.r.values import r_code, respell
from tools import write_r_package
from tools.write_r_package import PACKAGE


def run(*command, folder):
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def test_the_versions_are_equal():
    assert f"\nVersion: {pygmh.__version__}\n" in (PACKAGE / "DESCRIPTION").read_text()


def test_the_functions_and_help_pages_are_those_that_are_declared():
    files = write_r_package.up_to_date()
    stale = [
        path.name
        for path in {*files, *write_r_package.written_pages()}
        if not path.exists() or path.read_text(encoding="utf-8") != files.get(path)
    ]
    assert stale == [], "Run python tools/write_r_package.py"


def test_r_names_no_internal_module():
    code = "".join(path.read_text(encoding="utf-8") for path in PACKAGE.glob("R/*.R"))
    named = set(re.findall(r'"pygmh\.([\w.]+)"', code))
    assert named == {"datasets", "r.values", "simulation"}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Give `ordered=True`.", "Give `ordered = TRUE`."),
        ("`reverse=['Q1', 'Q\"2']`", '`reverse = c("Q1", "Q\\"2")`'),
        (
            "`missing_codes=[9]`, `omitted=[8, 'X']`",
            '`missing_codes = 9`, `omitted = list(8, "X")`',
        ),
        ("`recode={'no': 0, 'so so': 0.5}`", '`recode = c(no = 0, "so so" = 0.5)`'),
        ("`confidence_level=0.9` or `correction`", "`conf.level = 0.9` or `correct`"),
        ("`alternative='two-sided'`", '`alternative = "two.sided"`'),
        ("Use zelen_test, or pygmh.gmh_test.", "Use pygmh_zelen_test, or pygmh_gmh_test."),
        ("(add `r=True`) or (add --data FILE)", "(add `r = TRUE`) or (add `data`)"),
        ("run pygmh inspect (inspect_items).", "run pygmh_inspect_items."),
        ("The item 'mh_test' has `a=b c`.", "The item 'mh_test' has `a=b c`."),
    ],
)
def test_a_message_is_respelt(message, expected):
    assert respell(message) == expected


@pytest.mark.r
@pytest.mark.slow
def test_r_cmd_check(r_package, tmp_path):
    """It also runs the examples, the testthat tests and the vignette."""
    run("R", "CMD", "build", PACKAGE, folder=tmp_path)
    archive = f"pygmh_{pygmh.__version__}.tar.gz"
    # Its search for circular dependencies would ask CRAN.
    (tmp_path / "profile.R").write_text("options(repos = character())\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("R_PROFILE_USER", str(tmp_path / "profile.R"))
        log = run("R", "CMD", "check", "--no-manual", "--no-vignettes", archive, folder=tmp_path)
    assert "Status: OK" in log, log
    tested = (tmp_path / "pygmh.Rcheck" / "tests" / "testthat.Rout").read_text()
    assert re.search(r"FAIL 0 \| WARN 0 \| SKIP 0 \| PASS \d{3}", tested), tested


@pytest.mark.r
@pytest.mark.slow
def test_r_gets_every_column_of_pythons_results(r_package, demo, tmp_path):
    code = f"""data <- read.csv({r_code(DEMO.as_posix())}, na.strings = ""); data[1:100, 3:4] <- NA
        results <- pygmh::pygmh_detect_dif(data[-(1:2)], data$group, "North", min_group_size = 40)
        write.csv(results, "r.csv", row.names = FALSE)"""
    run("Rscript", "-e", code, folder=tmp_path)
    responses = demo.filter(like="Q").astype(float)
    responses.iloc[:100, :2] = np.nan
    expected = pygmh.detect_dif(responses, demo["group"], reference="North", min_group_size=40)
    expected.table.to_csv(tmp_path / "python.csv", index=False)
    pd.testing.assert_frame_equal(*(pd.read_csv(tmp_path / x) for x in ("r.csv", "python.csv")))


@pytest.mark.r
@pytest.mark.slow
def test_validate_says_how_to_install_it_and_then_qualifies_it(tmp_path, monkeypatch):
    monkeypatch.setenv("R_LIBS", str(tmp_path))
    monkeypatch.setenv("R_LIBS_USER", os.devnull)
    why, how = run_step("the R package").obstacle
    assert why == "R has no package pygmh."
    run("Rscript", "-e", re.search(r'then (.*"source"\))', how)[1], folder=tmp_path)
    assert {check.status for check in run_step("the R package").checks} == {"passed"}
