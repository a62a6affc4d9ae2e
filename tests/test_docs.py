"""Every example in the docs runs. A `text` block must appear in the output of the block before."""

import contextlib
import io
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from pygmh._base.bundled import DEMO
from tests.support.paths import ROOT
from tools import write_reference
from tools.sample_files import write_samples, write_surveys

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def as_parameter(page):
    needs_r = any(language == "r" or "rpy2" in code for language, code in blocks(page))
    return pytest.param(page, id=page.name, marks=[pytest.mark.r] if needs_r else [])


@pytest.fixture(scope="module")
def imagined_files(tmp_path_factory):
    """The sample files, and the parts of a clone that the pages read."""
    folder = tmp_path_factory.mktemp("examples") / "samples"
    write_samples(folder)
    shutil.copytree(DEMO.parent, folder / "pygmh" / "data")
    return folder


def run_commands(code, cli):
    """Lines that install or test pygmh are what `.ci/run` itself does."""
    commands = [shlex.split(line)[1:] for line in code.splitlines() if line.startswith("pygmh ")]
    quick = ["--replications", "5", "--workers", "1"]
    return "".join(
        cli(*words, *(quick if words[0] in ("study", "power") else [])).stdout for words in commands
    )


def run_python(code, namespace):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, namespace)
    return printed.getvalue()


def run_r(code):
    Path("example.R").write_text(code)
    finished = subprocess.run(["Rscript", "example.R"], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


@pytest.mark.slow
@pytest.mark.parametrize("page", [as_parameter(page) for page in PAGES if blocks(page)])
def test_the_examples(page, cli, imagined_files, request):
    if "library(pygmh)" in "".join(code for _, code in blocks(page)):
        request.getfixturevalue("r_package")
    shutil.copytree(imagined_files, ".", dirs_exist_ok=True)
    namespace, output = {}, ""
    for language, code in blocks(page):
        if language == "text":
            assert code.strip() in output
        elif language == "toml":
            Path(code.splitlines()[0].removeprefix("# ")).write_text(code)
        elif language == "none":
            above = page.read_text(encoding="utf-8").partition(code)[0]
            Path(re.findall(r"`([\w-]+\.csv)`", above)[-1]).write_text(code)
        elif language == "sh":
            output = run_commands(code, cli)
        else:
            output = {"python": lambda code: run_python(code, namespace), "r": run_r}[language](
                code
            )


@pytest.mark.parametrize("survey", ["timss", "pisa", "naep"])
def test_a_surveys_recipe_gives_the_results_of_plain_scores(survey, cli, demo):
    page = blocks(ROOT / "docs" / "surveys.md")
    command = next(code for _, code in page if code.startswith(f"pygmh dif {survey}."))
    Path("timss-rules.csv").write_text(next(x for kind, x in page if kind == "none"))
    plain = re.sub(r"--(scoring|omitted|missing-codes|not-reached) \S+", "", command).strip()
    results = []
    for line, is_coded in ((command.strip(), True), (f"{plain} --not-reached 9", False)):
        write_surveys(demo, is_coded)
        run_python(next(code for _, code in page if "merge" in code), {})
        table = pd.read_csv(io.StringIO(run_commands(f"{line} --format csv", cli)))
        results.append(table.drop(columns=["mean_reference", "mean_focal", "focal", "reference"]))
    pd.testing.assert_frame_equal(*results)
    assert results[0]["dif_class"][3] == "C-"


def test_the_tables_of_columns_and_settings_are_those_that_are_declared():
    page = write_reference.PAGE.read_text(encoding="utf-8")
    assert page == write_reference.up_to_date(page), "Run python tools/write_reference.py"
