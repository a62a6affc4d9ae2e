"""Every row of the shared list of files as people have them, through the command line."""

import io
import shlex
from functools import cache

import pandas as pd
import pytest
from typer.testing import CliRunner

from pygmh.cli.main import app
from tests.support.paths import SHARED

pytestmark = pytest.mark.shared

FOLDER = SHARED / "cases" / "inputs"
LIST = FOLDER / "cases.csv"
CASES = pd.read_csv(LIST, keep_default_na=False).to_dict("records") if LIST.exists() else []
COMMON = "--items 'Q*' --group site --reference East --format csv"

# The twins hold the scores 0 to 4. Whatever is in an item's own points follows its scale.
STEP_AND_LOWEST = {"half_points.csv": (0.5, 0), "signed.csv": (1, -2)}


@pytest.fixture(autouse=True)
def _in_the_folder(monkeypatch):
    monkeypatch.chdir(FOLDER)


@cache
def run(file, options):
    arguments = ["dif", file, *shlex.split(f"{COMMON} {options}")]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def table(finished):
    assert finished.exit_code == 0, finished.output
    return pd.read_csv(io.StringIO(finished.stdout))


def cases(is_wanted):
    wanted = list(filter(is_wanted, CASES))
    return pytest.mark.parametrize("case", wanted, ids=[case["file"] for case in wanted])


@cases(lambda case: case["options"] or not case["named"])
def test_with_its_options_a_file_gives_its_twins_numbers(case):
    found = table(run(case["file"], f"{case['options']} {case['always']}"))
    expected = table(run(case["twin"], case["always"]))
    step, lowest = STEP_AND_LOWEST.get(case["file"], (1, 0))
    for column in ("smd", "smd_se"):
        expected[column] *= step
    for column in ("mean_reference", "mean_focal"):
        expected[column] = lowest + step * expected[column]
    pd.testing.assert_frame_equal(found, expected, rtol=1e-12)


@cases(lambda case: case["named"])
def test_an_accident_is_named_or_changes_no_class(case):
    finished = run(case["file"], case["always"])
    classes = table(run(case["twin"], case["always"]))["dif_class"]
    assert classes.notna().all()
    if case["file"] == "one_stray_cell.csv":
        assert table(finished)["dif_class"].equals(classes)
    else:
        assert finished.exit_code == 2
        assert case["named"] in finished.stderr
