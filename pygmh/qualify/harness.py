"""What the steps share: the program as a user runs it, the demo's data, and an odds ratio by hand.

Each step runs in an empty folder of its own, so it names its files plainly.
"""

import io
import runpy
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd

from pygmh._base.bundled import DEMO
from pygmh.api import detect_dif
from pygmh.dif.result import DifResult
from pygmh.qualify.check import Check, Checks, holds
from pygmh.verify.verification import verify_run

BINARY = [f"Q{number}" for number in (1, 2, 3, 4, 5, 9, 10, 13)]
ITEMS = [*BINARY, "Q17", "Q18"]
"""Of the demo's items, Q4, Q9 and Q18 were made harder for South, and Q13 easier."""
BY_GROUP = "--group group --reference North"

_INTERRUPTED = 130
_COMPARED = ["n_matched", "statistic", "delta", "effect_size"]


class Finished(NamedTuple):
    status: int
    out: str
    errors: str


def attempt(line: str, piped: bytes = b"") -> Finished:
    """Run `python -m pygmh LINE` in this process, which saves importing the libraries again."""
    out, errors, status = io.StringIO(), io.StringIO(), 0
    program: dict[str, Any] = {
        "argv": ["pygmh", *shlex.split(line)],
        "stdin": io.TextIOWrapper(io.BytesIO(piped)),
    }
    with patch.multiple(sys, **program), redirect_stdout(out), redirect_stderr(errors):
        try:
            runpy.run_module("pygmh", run_name="__main__")
        except SystemExit as ended:
            status = int(ended.code or 0)
    if status == _INTERRUPTED:
        raise KeyboardInterrupt
    return Finished(status, out.getvalue(), errors.getvalue())


def command(line: str, piped: bytes = b"") -> str:
    """The output of a command that must succeed."""
    status, out, errors = attempt(line, piped)
    if status:
        raise RuntimeError(f"pygmh {line} ended with status {status}: {errors.strip()}")
    return out


def command_table(line: str, piped: bytes = b"") -> pd.DataFrame:
    return pd.read_csv(io.StringIO(command(f"{line} --format csv", piped)))


def demo() -> pd.DataFrame:
    """The people who have a group."""
    return pd.read_csv(DEMO).dropna(ignore_index=True)[["id", "group", *ITEMS]]


def analysed(data: pd.DataFrame, **options: Any) -> DifResult:
    options.setdefault("reference", "North")
    return detect_dif(data.filter(like="Q"), data["group"], **options)


def same_results(case: str, expected: pd.DataFrame, obtained: pd.DataFrame) -> Checks:
    classes = (" ".join(table["dif_class"].fillna("")) for table in (expected, obtained))
    yield Check(case, "the classes", next(classes), next(classes))
    first, second = (table[_COMPARED].to_numpy(float) for table in (expected, obtained))
    agrees = first.shape == second.shape and np.allclose(first, second, 1e-9, 0, equal_nan=True)
    yield holds(case, f"every item has the same {', '.join(_COMPARED)}", agrees)


def verified(case: str, folder: str, *data: str, r: bool = False) -> Checks:
    verdict = verify_run(folder, data=data, r=r)
    yield Check(case, "the problems found", "none", "; ".join(verdict.problems[:3]) or "none")
    if data:
        skipped = [what for what in verdict.not_checked if "against the data" in what]
        yield holds(case, "the tables were counted again from the data", not skipped)


def odds_ratio(scores: Any, is_focal: Any, strata: Any) -> float:
    """Σ ad/N ÷ Σ bc/N, over the people whose score is 0 or 1."""
    scores, focal, strata = (np.asarray(each, float) for each in (scores, is_focal, strata))
    a, b, c, d = cells = np.array(
        [
            np.bincount(strata.astype(int), (focal == group) & (scores == score))
            for group in (0, 1)
            for score in (1, 0)
        ]
    )
    N = np.maximum(cells.sum(axis=0), 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return float((a * d / N).sum() / (b * c / N).sum())
