"""Checks of weighted and clustered analyses against R's survey package, live and as recorded."""

import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.bundled import DEMO, bundled
from pygmh.api import detect_dif
from pygmh.qualify.harness import Checks, numeric
from pygmh.qualify.peers import lacks_package, read_values, require_r
from pygmh.r.session import run_script
from pygmh.survey.design import SamplingDesign
from pygmh.tables.build.rows import stratified_table
from pygmh.tables.contrasts import HYPOTHESES
from pygmh.tables.estimators import common_odds_ratio, common_risk_difference, common_risk_ratio
from pygmh.tables.gmh import gmh_test

RECORDED = bundled("validation") / "reference" / "recorded_survey.csv"
DESIGNS: dict[str, dict[str, Any]] = {
    "fay": {"replicates": "fay*", "replicate_method": "fay", "fay": 0.3},
    "brr": {"replicates": "brr*", "replicate_method": "brr"},
    "jk1": {"replicates": "jk1*", "replicate_method": "jk1"},
    "jk2": {"replicates": "jk2*", "replicate_method": "jk2"},
    "zones jk2": {"zone": "zone", "half": "half", "replicate_method": "jk2"},
    "zones jk2-full": {"zone": "zone", "half": "half", "replicate_method": "jk2-full"},
    "units in strata": {"psu": "unit", "design_strata": "zone"},
    "units": {"psu": "school"},
    "weight alone": {},
}
"""The keywords of each case's design, beside `weight`."""

_ITEMS = ["Q1", "Q2", "Q3", "Q5", "Q6", "Q7", "Q17", "Q18"]
_PEOPLE, _ZONES = 240, 15


def generated_sample() -> pd.DataFrame:
    """Some of the demo's responses, with every kind of design. No number in it is random."""
    from scipy.linalg import hadamard

    data = pd.read_csv(DEMO, nrows=_PEOPLE)[["group", *_ITEMS]]
    person = np.arange(_PEOPLE)
    zone = person % _ZONES
    unit = person // _ZONES % (2 + zone % 3)
    half, school = unit % 2, 10 * zone + unit
    weight = (20 + person * 37 % 23) * (1 + zone / 4 + unit)
    signs = hadamard(_ZONES + 1)[zone + 1] * (2 * half - 1)[:, np.newaxis]
    schools = np.unique(school)
    factors = {
        "fay": 1 + 0.7 * signs,
        "brr": 1 + signs,
        "jk1": np.not_equal.outer(school, schools) * len(schools) / (len(schools) - 1),
        "jk2": 1 + np.equal.outer(zone, range(_ZONES)) * (1 - 2 * half)[:, np.newaxis],
    }
    replicates = [
        pd.DataFrame(weight[:, np.newaxis] * factor).add_prefix(f"{method}_")
        for method, factor in factors.items()
    ]
    people = data.assign(
        group=data["group"].mask(person % 31 == 0),
        region=1 + person // 7 % 3,
        weight=weight,
        zone=zone,
        half=half,
        unit=unit,
        school=school,
    )
    return pd.concat([people, *replicates], axis=1)


def recorded_values() -> pd.DataFrame:
    return read_values(RECORDED)


@cache
def live_values() -> pd.DataFrame:
    """What `r_scripts/survey.R` computes now."""
    require_r()
    with tempfile.TemporaryDirectory() as scratch:
        sample, output = Path(scratch, "sample.csv"), Path(scratch, "values.csv")
        generated_sample().to_csv(sample, index=False)
        finished = run_script("survey.R", str(sample), str(output))
        if finished.returncode:
            raise RuntimeError(f"survey.R stopped: {finished.stderr.strip()}")
        if not output.exists():
            raise lacks_package("survey")
        return read_values(output)


def survey_checks(values: pd.DataFrame, peer: str) -> Checks:
    """`svyglm` is wholly survey's. To `withReplicates`, our own script hands the formulas."""
    data, is_svyglm = generated_sample(), peer == "svyglm"
    chosen = values[values["quantity"].str.startswith("svyglm") == is_svyglm]
    for case, rows in chosen.groupby("case", sort=False):
        design = SamplingDesign(data, weight="weight", **DESIGNS[str(case)])
        ours = _crude_values(data, design) if is_svyglm else _our_values(data, design)
        source = f"survey's {peer}, by r_scripts/survey.R under {rows['version'].iloc[0]}"
        for name, expected in zip(rows["quantity"], rows["value"], strict=True):
            yield numeric(f"the design {case}", name, float(expected), ours[name], source)


def _crude_values(data: pd.DataFrame, design: SamplingDesign) -> dict[str, Any]:
    table = stratified_table(data, "group", "Q2", treatment="North", event=1, design=design)
    crude = common_risk_difference(table)
    return {"svyglm: estimate": crude.estimate, "svyglm: standard_error": crude.standard_error}


def _our_values(data: pd.DataFrame, design: SamplingDesign) -> dict[str, Any]:
    options: dict[str, Any] = {"design": design, "purification": "none"}
    two = detect_dif(data[_ITEMS], data["group"], reference="North", **options).table
    three = detect_dif(data[_ITEMS], data["region"], reference=1, **options).omnibus
    values = {
        f"{row['item']}: {kind}{name}": value
        for kind, frame in (("", two), ("omnibus ", three))
        for row in frame.to_dict("records")
        for name, value in row.items()
    }
    large = stratified_table(data, "region", "Q18", "Q17", design=design)
    for hypothesis in HYPOTHESES:
        test = gmh_test(large, hypothesis)
        values |= {f"{hypothesis}: statistic": test.statistic, f"{hypothesis}: pvalue": test.pvalue}
    small = stratified_table(data, "group", "Q2", "Q17", treatment="North", event=1, design=design)
    for estimator in (common_odds_ratio, common_risk_ratio, common_risk_difference):
        row = estimator(small).tidy_row()
        values |= {f"{row['measure']}: {name}": row[name] for name in ("estimate", "low", "high")}
    return values
