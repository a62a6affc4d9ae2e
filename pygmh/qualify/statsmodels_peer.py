"""Live checks against statsmodels' `StratifiedTable`."""

import warnings
from importlib import metadata
from typing import Any

import numpy as np

from pygmh._base.arrays import Floats
from pygmh.qualify.check import Checks, numeric
from pygmh.qualify.references import reference
from pygmh.tables.quantities import Quantities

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
