"""What the steps of validation share: checks, the demo data and the command line.

Each step runs in an empty folder of its own, so it names its files plainly.
"""

import io
import math
import re
import runpy
import shlex
import sys
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, NamedTuple, TypeAlias
from unittest.mock import patch

import numpy as np
import pandas as pd

from pygmh._base.bundled import DEMO
from pygmh.api import detect_dif
from pygmh.dif.result import DifResult
from pygmh.tables.quantities import TOLERANCE, absolute_tolerance
from pygmh.verify.verification import verify_run

_MOST_DIGITS = 15.0


class NotRunError(Exception):
    """A step cannot run on this machine. The arguments say why, and how to run it."""


@dataclass(frozen=True)
class Check:
    case: str
    """The table, data set or situation. Its many numbers are one piece of evidence."""
    name: str
    expected: float | str
    obtained: float | str
    tolerance: float | None = None
    """The largest absolute error that passes. Words must be equal."""
    source: str = ""
    """Where the expected value comes from, if that is not the same for the whole step."""

    @property
    def status(self) -> Literal["passed", "failed"]:
        expected, obtained = self.expected, self.obtained
        is_equal = expected == obtained
        if isinstance(expected, float) and isinstance(obtained, float):
            both_undefined = math.isnan(expected) and math.isnan(obtained)
            is_close = math.isfinite(expected) and abs(obtained - expected) <= (self.tolerance or 0)
            is_equal = is_equal or both_undefined or is_close
        return "passed" if is_equal else "failed"

    @property
    def digits(self) -> float | None:
        """NIST's log relative error, or the log absolute error where zero is expected."""
        expected, obtained = self.expected, self.obtained
        if not (
            isinstance(expected, float) and isinstance(obtained, float) and math.isfinite(expected)
        ):
            return None
        if not math.isfinite(obtained):
            return 0.0
        error = abs(obtained - expected) / (abs(expected) or 1)
        return round(min(max(-math.log10(error), 0), _MOST_DIGITS), 1) if error else _MOST_DIGITS


Checks: TypeAlias = Iterator[Check]


def numeric(case: str, name: str, expected: float, obtained: float, source: str = "") -> Check:
    tolerance = max(TOLERANCE * abs(expected), absolute_tolerance(name))
    finite = tolerance if math.isfinite(expected) else None
    return Check(case, name, float(expected), float(obtained), finite, source)


def printed(case: str, name: str, expected: str, obtained: float, source: str = "") -> Check:
    """A printed value agrees within 0.6 of its last digit, or 1e-9 of itself if that is more."""
    last_digit = 10.0 ** int(Decimal(expected).as_tuple().exponent)
    tolerance = max(0.6 * last_digit, TOLERANCE * abs(float(expected)))
    return Check(case, name, float(expected), float(obtained), tolerance, source)


def sampled(case: str, name: str, chance: float, share: float, draws: float) -> Check:
    """A share of random draws agrees with its chance within 4.5 standard errors."""
    tolerance = 4.5 * math.sqrt(chance * (1 - chance) / draws)
    return Check(case, name, float(chance), float(share), tolerance)


def holds(case: str, name: str, is_so: object) -> Check:
    return Check(case, name, "yes", "yes" if is_so else "no")


def says(case: str, name: str, words: str, text: str) -> Check:
    """The text has these words, wherever its lines break."""
    flat = " ".join(text.split())
    return Check(case, name, words, words if words in flat else f"other words: {flat[:200]}")


def found(pattern: str, text: str) -> str:
    """What the pattern's one group matches, in order, wherever the text's lines break."""
    return " ".join(re.findall(pattern, " ".join(text.split())))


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
