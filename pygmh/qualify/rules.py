"""The rules of a DIF analysis: who is matched with whom, on what, and what stays private."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pygmh.qualify.check import Check, Checks, holds, numeric
from pygmh.qualify.harness import BINARY, ITEMS, analysed, demo, verified
from pygmh.qualify.survey import generated_sample
from pygmh.runs.execute import run_plan
from pygmh.runs.folder import write_run
from pygmh.survey.design import SamplingDesign

_Scenario = tuple[str, pd.DataFrame, dict[str, Any]]


def _purifications(data: pd.DataFrame) -> Iterator[_Scenario]:
    for purification in ("median", "stepwise", "iterative", "two-stage"):
        yield f"{purification} purification", data, {"purification": purification}
    # So few people leave classes in doubt, where the thresholds and the intervals decide.
    rules = {"alpha": 0.1, "delta_thresholds": (0.8, 1.3), "effect_size_thresholds": (0.1, 0.2)}
    yield "a small sample, under a programme's own rules", data[:300], rules


def _matchings(data: pd.DataFrame) -> Iterator[_Scenario]:
    person, items = data["id"], data[ITEMS]
    chance = np.random.default_rng(0).random(items.shape)
    yield "scattered blanks, prorated", data.assign(**items.mask(chance < 0.04)), {}
    yield "a random part of a bank", data.assign(**items.mask(chance < 0.4)), {"missing": "bank"}
    booklets = data.assign(
        Q1=data["Q1"].mask(person % 2 == 0), Q17=data["Q17"].mask(person % 3 == 0, 9)
    )
    three_groups = booklets.assign(group=data["group"].mask(person % 5 == 0, "East"))
    yield "booklets and three groups", three_groups, {"missing_codes": [9]}
    coded = booklets.assign(Q2=data["Q2"].mask(person % 7 == 0, 8), form=person % 2)
    naep = {"omitted": [8], "not_reached": [9], "by": coded["form"], "preset": "naep"}
    yield "NAEP's procedure", coded, naep
    yield "field-test items", data, {"field_test": ["Q2", "Q9"], "thick": 40}
    scaled = data.assign(scale=np.sqrt(items.sum(axis=1) + person % 101 / 50))
    yield "the levels of an external score", scaled, {"match": scaled["scale"]}


def _recomputed(scenarios: Iterator[_Scenario]) -> Checks:
    for number, (case, data, options) in enumerate(scenarios):
        file, folder = f"data-{number}.csv", f"run-{number}"
        data.to_csv(file, index=False)
        write_run(analysed(data, **options), folder, data=file)
        yield from verified(case, folder, file)


def purification_checks() -> Checks:
    data = demo()
    settings = analysed(data).settings
    yield Check("the defaults", "purification", "median", settings.purification)
    yield Check("the defaults", "missing", "prorate", settings.missing)
    yield from _recomputed(_purifications(data))


def matching_checks() -> Checks:
    return _recomputed(_matchings(demo()))


def design_checks() -> Checks:
    data = generated_sample()
    design = SamplingDesign(data, weight="weight", psu="unit", design_strata="zone")
    return _recomputed(iter([("a purified survey", data, {"design": design})]))


def privacy_checks() -> Checks:
    data = demo()
    group = data["group"].mask(data.index < 19, "Tenfold").mask(data.index < 9, "Ninefold")
    rare = data["Q10"].where((group == "North") | (data.index > len(data) - 12))
    # A key whose text can occur in a file for no other reason.
    key = dict.fromkeys(ITEMS, "scored") | {"Q1": "quagga"}
    answers = data["Q1"].map({1: "quagga", 0: "zebra"})
    result = analysed(data.assign(group=group, Q1=answers, Q10=rare), key=key, field_test=["Q10"])
    write_run(result, "run")

    case, table = "a group of 9 people", result.table
    yield Check(case, "the groups analysed", "South Tenfold", " ".join(sorted({*table["focal"]})))
    left_out = result.left_out[result.left_out["reason"].str.contains("Ninefold")]
    yield numeric(case, "the people counted as left out", 9, left_out["people"].sum())
    row = table[(table["item"] == "Q10") & (table["focal"] == "South")]
    case, numbers = "an item that few of a group answered", ["statistic", "delta", "smd"]
    yield holds(case, "fewer than 10 answered", 0 < row["n_focal"].item() < 10)
    yield holds(case, "no number is shown", row[[*numbers, "mean_focal"]].isna().all(axis=None))
    showing = [file.name for file in Path("run").iterdir() if b"quagga" in file.read_bytes()]
    yield Check("a run with a key", "the files that show it", "none", " ".join(showing) or "none")
    yield from _subtraction_checks(data)


def _subtraction_checks(data: pd.DataFrame) -> Checks:
    """One person has no sex, and one in South outscores all of North."""
    items = data[BINARY]
    level = items.sum(axis=1).mask(data.index == (data["group"] == "South").idxmax(), 9)
    wrong = np.where(data.index % 400 < 2, "D", np.where(data.index % 3, "B", "C"))
    answers = pd.DataFrame(np.where(items, "A", wrong[:, np.newaxis]), columns=BINARY)
    sex = pd.Series(np.where(data.index % 2, "girls", "boys")).mask(data.index == 0)
    answers.assign(group=data["group"], sex=sex, level=level).to_csv("data.csv", index=False)
    form = f'file = "data.csv", items = "Q*", key = "{"A" * len(BINARY)}", match = "level"'
    plan = f"forms = [{{ {form}, match_codes = 'none' }}]\ncomparisons = ["
    by_group, by_sex = (
        f'{{ group = "{x}", reference = "{y}" }},' for x, y in (("group", "North"), ("sex", "boys"))
    )
    Path("two.toml").write_text(f"{plan}{by_group}{by_sex}]", encoding="utf-8")
    means = run_plan("two.toml", "two").results[["mean_reference", "mean_focal"]]
    case = "two comparisons that differ by one person"
    yield numeric(case, "the means that are withheld", len(BINARY), means.isna().to_numpy().sum())

    Path("options.toml").write_text(f"distractors = true\n{plan}{by_group}]", encoding="utf-8")
    run = run_plan("options.toml", "options")
    is_shown = run.distractors.query("is_key")["n_focal"].notna().to_numpy()
    both = is_shown & run.results["mean_focal"].notna()
    yield holds(
        "one unmatched person", "no item has both the key's count and the mean", ~both.any()
    )
    hidden = run.distractors["n_focal"].isna().groupby(run.distractors["item"]).sum()
    yield holds("a rare option", "its count is never withheld alone", set(hidden) - {0} == {2})
