"""pygmh from R. The checks are in from_r.R, so that one R process makes them all."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh._base.bundled import DEMO, bundled

WRAPPERS = bundled("r_scripts") / "pygmh.R"
CHECKS = Path(__file__).with_name("from_r.R")


def test_every_public_name_has_a_wrapper():
    modules = (pygmh, pygmh.simulation)
    public = {name for x in modules for name in x.__all__ if callable(getattr(x, name))}
    wrapped = set(re.findall(r"^pygmh_(\w+) <- ", WRAPPERS.read_text(), re.M))
    assert "gmh_test" in public
    assert public - wrapped == set()


@pytest.mark.r
@pytest.mark.slow
def test_the_wrappers_beside_base_r(demo, tmp_path):
    finished = subprocess.run(
        ["Rscript", CHECKS, WRAPPERS, DEMO],
        cwd=tmp_path,
        env=os.environ | {"RETICULATE_PYTHON": sys.executable},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    outcomes = dict(x.split("\t") for x in (tmp_path / "checks.tsv").read_text().splitlines())
    names = re.findall(r'^check\("(.+?)"', CHECKS.read_text(), re.M)
    assert outcomes == dict.fromkeys(names, "passed")

    assert "6 people with no group" in finished.stderr
    responses = demo.filter(like="Q").astype(float)
    responses.iloc[:100, :2] = np.nan
    expected = pygmh.detect_dif(responses, demo["group"], reference="North", min_group_size=40)
    expected.table.to_csv(tmp_path / "expected.csv", index=False)
    pd.testing.assert_frame_equal(*(pd.read_csv(tmp_path / x) for x in ("dif.csv", "expected.csv")))
