"""Comparisons with R and statsmodels, and the register of known differences."""

import tempfile
import tomllib
import warnings
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pygmh import r
from pygmh._base.arrays import Floats
from pygmh._base.bundled import DEMO, bundled
from pygmh.api import detect_dif
from pygmh.qualify.harness import BINARY, Check, Checks, NotRunError, demo, holds, numeric
from pygmh.qualify.references import reference
from pygmh.r.compare import in_difr_terms
from pygmh.r.session import INSTALL_ADVICE, has_rscript, robjects, run_script
from pygmh.tables.build.any_form import as_table
from pygmh.tables.quantities import Quantities, is_same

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
    advice = f'In R, run `install.packages("{package}")`.'
    return NotRunError(f"R has no package {package}.", advice)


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


def _require_rpy2() -> None:
    if not r.is_available():
        raise NotRunError("rpy2 is not installed, or cannot start R.", INSTALL_ADVICE)


def conversion_checks() -> Checks:
    _require_rpy2()
    case, in_r = "R's UCBAdmissions", robjects().r
    counts = reference("peer_tables.json")["ucb_admissions"]
    table = as_table(r.from_r(in_r("datasets::UCBAdmissions")))
    yield holds(case, "from_r: the counts", np.array_equal(table.counts, as_table(counts).counts))
    cell = in_r("function(x) x['Admitted', 'Female', 'B']")(r.to_r(table))[0]
    yield numeric(case, "to_r: the women admitted to B", 17, cell)

    levels = pd.Categorical(["low", None, "high"], ["low", "high"], ordered=True)
    frame = r.to_r(pd.DataFrame({"pain": levels, "dose": [0.5, 2, np.nan]}))
    seen = in_r("function(x) paste(c(levels(x$pain), is.na(x$pain), x$dose), collapse = ' ')")
    expected = "low high FALSE TRUE FALSE 0.5 2 NA"
    yield Check("a data frame with blanks", "to_r: what R sees", expected, seen(frame)[0])

    recorded = recorded_values().query("peer == 'mantelhaen.test' and case == 'ucb_admissions'")
    compared = r.compare_table(counts).set_index("quantity")
    name = "mh correction=true alternative=two-sided: statistic"
    statistic = float(recorded["value"][recorded["quantity"] == name].item())
    for side in ("pygmh", "r"):
        yield numeric(case, f"compare_table: {side}, {name}", statistic, compared[side][name])
    yield holds(case, "compare_table: everything agrees", compared["agrees"].all())
    # Here R skips the continuity correction.
    differing = r.compare_table([[[1, 1], [1, 2]]] * 2).query("not agrees")
    is_shown = len(differing) and differing["note"].str.contains("continuity").all()
    yield holds("a table on which R differs", "compare_table: shows it, and why", is_shown)


def difr_checks() -> Checks:
    _require_rpy2()
    data = demo()
    try:
        compared = r.compare_dif(data[BINARY], data["group"], reference="North")
    except r.RUnavailableError:
        raise lacks_package("difR") from None
    for row in compared.query("quantity == 'odds_ratio'").to_dict("records"):
        yield numeric(
            "compare_dif on the demo", f"{row['item']}: odds_ratio", row["r"], row["pygmh"]
        )


VERSION = f"statsmodels {metadata.version('statsmodels')}"

_THIN = [[[2, 1], [1, 2]], [[1, 2], [2, 1]], [[3, 1], [1, 1]], [[2, 1], [1, 3]]]


def statsmodels_values(counts: Floats) -> dict[str, float]:
    """statsmodels' own answers, for counts indexed `[row, column, stratum]`."""
    from statsmodels.stats.contingency_tables import StratifiedTable

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It divides by zero where the register says so.
        table = StratifiedTable(counts.copy())
        low, high = table.oddsratio_pooled_confint()
        values = {
            "odds_ratio: estimate": table.oddsratio_pooled,
            "odds_ratio: standard_error": table.logodds_pooled_se,
            "odds_ratio: low": low,
            "odds_ratio: high": high,
            "risk_ratio: estimate": table.riskratio_pooled,
        }
        for word, flag in (("true", True), ("false", False)):
            tests = {
                f"mh correction={word}": table.test_null_odds(flag),
                f"breslow_day tarone={word}": table.test_equal_odds(flag),
            }
            for call, test in tests.items():
                values |= {f"{call}: statistic": test.statistic, f"{call}: pvalue": test.pvalue}
            call = f"breslow_day tarone={word}"
            values[f"{call}: nominal_pvalue"] = values[f"{call}: pvalue"]
    return {name: float(value) for name, value in values.items()}


def comparable_values(table: Any) -> dict[str, float]:
    """statsmodels' answers, where its registered differences do not apply.

    Strata that would break it are taken out first. Which values are kept depends only on the
    table and on statsmodels, never on pygmh's answers.
    """
    counts = np.moveaxis(np.array(table, float), 0, 2)
    full = (counts.sum(axis=0) > 0).all(axis=0) & (counts.sum(axis=1) > 0).all(axis=0)
    if not full.any():
        return {}
    values = statsmodels_values(counts[:, :, full])
    usable = counts[:, :, counts.sum(axis=(0, 1)) >= 2]
    values["risk_ratio: estimate"] = statsmodels_values(usable)["risk_ratio: estimate"]
    (a, b), (c, d) = counts[:, :, full]
    odds_ratio = values["odds_ratio: estimate"]
    # pygmh withholds this p-value where the strata are too thin for its chi-square.
    is_thin = (1 / (a + b + c + d - 1)).sum() > 0.2 * (2 * (len(a) - 1)) ** 0.5
    broken = {
        "breslow_day tarone=true: pvalue": is_thin,
        "breslow_day tarone=false: pvalue": is_thin,
        "mh correction=true": abs(((a * d - b * c) / (a + b + c + d)).sum()) < 0.5,
        "breslow_day": len(a) < 2 or odds_ratio in (0, np.inf) or abs(odds_ratio - 1) < 1e-3,
    }
    return {
        name: value
        for name, value in values.items()
        if not any(is_broken and name.startswith(call) for call, is_broken in broken.items())
        and not (name.endswith("pvalue") and value < 1e-6)  # 1 - cdf has lost nine digits' worth.
    }


def statsmodels_checks() -> Checks:
    for case, table in (reference("peer_tables.json") | {"thin strata": _THIN}).items():
        ours = Quantities(table)
        if ours.table.shape[:2] == (2, 2):
            for name, value in comparable_values(table).items():
                yield numeric(case, name, value, ours[name], VERSION)


def python_checks() -> Checks:
    for entry in known_differences():
        ours, name = Quantities(entry["table"]), entry["quantity"]
        yield numeric(entry["id"], f"{name} in pygmh", entry["ours"], ours[name])
        if entry["peer"] == "statsmodels":
            value = statsmodels_values(ours.table.counts)[entry["call"]]
            yield _in_the_peer(entry, VERSION, value)


def difference_checks_in_r(values: pd.DataFrame) -> Checks:
    for entry in known_differences():
        for row in values[values["case"] == entry["id"]].to_dict("records"):
            yield _in_the_peer(entry, row["version"], float(row["value"]))


def sas_checks() -> Checks:
    raise NotRunError(
        "pygmh never runs SAS, and has only its published output.",
        "Run PROC FREQ yourself on the SAS tables under Known differences in the report.",
    )


def _in_the_peer(entry: dict[str, Any], version: str, value: float) -> Check:
    name = f"{entry['quantity']} in {entry['peer']}"
    # Another release of the peer may have mended the difference, and then it agrees.
    is_mended = entry["version"] not in version and is_same(name, entry["ours"], value)
    return numeric(entry["id"], name, entry["ours" if is_mended else "theirs"], value, version)
