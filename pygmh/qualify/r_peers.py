"""Checks against R: the values recorded with the release, and live ones where R is installed."""

import tempfile
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.bundled import DEMO, bundled
from pygmh.api import detect_dif
from pygmh.qualify.check import Check, Checks, NotRunError, numeric
from pygmh.qualify.references import reference
from pygmh.r.differences import in_difr_terms
from pygmh.r.scripts import has_rscript, run_script
from pygmh.tables.quantities import Quantities

RECORDED = bundled("validation") / "reference" / "recorded_r.csv"
_PEERS = ("mantelhaen.test", "vcdExtra", "coin", "base R", "difR")
_INSTALL_R = (
    "Install R, as with `conda install -c conda-forge r-base r-coin r-survey r-vcdextra`, and run "
    "`pygmh validate` with Rscript on the PATH."
)
_DICHOTOMOUS = [f"Q{number}" for number in range(1, 17)]
_ANCHORS = [f"Q{number}" for number in (1, 2, 3, 5, 6, 7, 8, 17, 19, 20)]


def known_differences() -> list[dict[str, Any]]:
    text = (bundled("validation") / "known_differences.toml").read_text(encoding="utf-8")
    return list(tomllib.loads(text)["difference"])


def read_values(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def require_r() -> None:
    if not has_rscript():
        raise NotRunError("Rscript is not on the PATH.", _INSTALL_R)


def lacks_package(package: str) -> NotRunError:
    return NotRunError(f"R has no package {package}.", f"In R, run install.packages('{package}').")


@cache
def recorded_values() -> pd.DataFrame:
    return read_values(RECORDED)


@cache
def live_values() -> pd.DataFrame:
    """What `r_scripts/record.R` computes now, with the peers that are installed."""
    require_r()
    cases = [(name, "", table) for name, table in reference("peer_tables.json").items()]
    cases += [(x["id"], x["call"], x["table"]) for x in known_differences() if x["peer"] in _PEERS]
    cells = pd.DataFrame(
        [
            (name, call, row + 1, column + 1, stratum + 1, count)
            for name, call, table in cases
            for (stratum, row, column), count in np.ndenumerate(table)
        ],
        columns=["case", "call", "row", "column", "stratum", "count"],
    )
    with tempfile.TemporaryDirectory() as scratch:
        tables, output = Path(scratch, "tables.csv"), Path(scratch, "values.csv")
        cells.to_csv(tables, index=False)
        finished = run_script("record.R", str(tables), str(DEMO), str(output))
        if finished.returncode:
            raise RuntimeError(f"record.R stopped: {finished.stderr.strip()}")
        return read_values(output)


def r_checks(values: pd.DataFrame, peer: str) -> Checks:
    tables, rows = reference("peer_tables.json"), values[values["peer"] == peer]
    if rows.empty:
        raise lacks_package(peer)
    for case in rows["case"].unique():
        found = rows[rows["case"] == case]
        source = f"{peer}, by r_scripts/record.R under {found['version'].iloc[0]}"
        if peer == "difR":
            source += "; where pygmh's statistic is 0, its registered difference is applied"
        if case in tables:
            ours: Any = Quantities(tables[case])
        elif case.startswith("demo"):
            ours = _demo_values(case)
        else:
            continue  # An entry of the register, which has its own checks.
        for name, expected in zip(found["quantity"], found["value"], strict=True):
            if isinstance(ours[name], str):
                yield Check(case, name, expected, ours[name], source=source)
            else:
                yield numeric(case, name, float(expected), ours[name], source)


def _demo_values(case: str) -> dict[str, Any]:
    data = pd.read_csv(DEMO)
    if case in ("demo none", "demo iterative"):
        method = case.removeprefix("demo ")
        result = detect_dif(
            data[_DICHOTOMOUS], data["group"], reference="North", purification=method
        )
        ours = in_difr_terms(result).set_index("item")
        ours = ours.assign(statistic=ours["difr_statistic"], pvalue=ours["difr_pvalue"])
    else:
        anchor = _ANCHORS if case == "demo anchors" else None
        result = detect_dif(
            data.filter(like="Q"),
            data["group"],
            reference="North",
            purification="none",
            anchor=anchor,
        )
        ours = result.table.set_index("item")
    return {f"{item}: {name}": value for name in ours for item, value in ours[name].items()}
