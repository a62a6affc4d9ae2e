"""The R package as it is installed on this machine, with this Python behind it."""

import os
import sys
from unittest.mock import patch

import pandas as pd

from pygmh._base.bundled import bundled
from pygmh.qualify.harness import Check, Checks, NotRunError, numeric
from pygmh.qualify.peers import require_r
from pygmh.r.session import run_script
from pygmh.r.values import r_code

_NOT_INSTALLED = 3


def _run_checks(kind: str) -> list[list[str]]:
    require_r()
    with patch.dict(os.environ, RETICULATE_PYTHON=sys.executable):
        finished = run_script("qualify_package.R", kind, "checks.csv")
    if finished.returncode == _NOT_INSTALLED:
        folder = r_code((bundled("r_scripts") / "pygmh").as_posix())
        raise NotRunError(
            "R has no package pygmh.",
            f'In R, run install.packages("reticulate"), and then install.packages({folder}, '
            'repos = NULL, type = "source"). If it is in a library that only your .Renviron or '
            ".Rprofile names, set R_LIBS to that library.",
        )
    if finished.returncode:
        raise RuntimeError(f"R stopped: {finished.stderr.strip()}")
    rows: list[list[str]] = pd.read_csv("checks.csv", dtype=str, na_filter=False).values.tolist()
    return rows


def number_checks() -> Checks:
    for case, name, *numbers in _run_checks("numbers"):
        expected, obtained = (float("nan" if x == "NA" else x) for x in numbers)
        yield numeric(case, name, expected, obtained)


def example_checks() -> Checks:
    for case, name, expected, obtained in _run_checks("examples"):
        yield Check(case, name, expected, obtained)
