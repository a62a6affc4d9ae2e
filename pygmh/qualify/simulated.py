"""Simulation: the generators, the rates of a study, and the answers of a power analysis."""

import json
import math
from pathlib import Path

import numpy as np
from scipy.special import ndtri

from pygmh.api import detect_dif
from pygmh.io.studies import read_design
from pygmh.qualify.harness import Check, Checks, command, command_table, holds, numeric, sampled
from pygmh.simulation.abilities import Shape
from pygmh.simulation.items import Item, ItemBank, simulate_test
from pygmh.simulation.power import power_analysis
from pygmh.simulation.replicate import Replication
from pygmh.simulation.runner import run_study

_PEOPLE = 100_000
_DESIGN = """
version = 2
replications = 12
conditions = { items = 10, group_size = 300, dif_share = 0.2, shift = 0.6 }
analysis = { measure = ["type_1_error", "power", "flag"] }
"""


def generator_checks() -> Checks:
    # At an ability of ln 3, these chances are simple fractions.
    cases = {
        Item(model="rasch", b=(0,)): [1 / 4, 3 / 4],
        Item(model="2pl", a=2, b=(0,)): [1 / 10, 9 / 10],
        Item(model="3pl", a=2, b=(0,), c=0.2): [2 / 25, 23 / 25],
        Item(model="partial_credit", b=(0, math.log(3))): [1 / 7, 3 / 7, 3 / 7],
        Item(model="graded", b=(0, math.log(3))): [1 / 4, 1 / 4, 1 / 2],
    }
    bank = ItemBank.of(list(cases))
    chances = bank.probabilities(math.log(3))[0]
    scores = bank.respond(np.full(_PEOPLE, math.log(3)), np.random.default_rng(0))
    for position, (item, expected) in enumerate(cases.items()):
        for score, chance in enumerate(expected):
            case, share = f"a {item.model} item", (scores[:, position] == score).mean()
            yield numeric(case, f"the chance of {score}", chance, chances[position, score])
            yield sampled(case, f"the share with {score}", chance, share, _PEOPLE)

    steps = ItemBank.of([Item(model="partial_credit", b=(-1, 1))])
    for pattern, item in {
        "shift-low": Item(model="partial_credit", b=(-0.5, 1)),
        "shift-high": Item(model="partial_credit", b=(-1, 1.5)),
        "balanced": Item(model="partial_credit", b=(-0.5, 0.5)),
        "non-uniform": Item(model="partial_credit", a=math.exp(-0.5), b=(-1, 1)),
    }.items():
        stated, shifted = ItemBank.of([item]), steps.with_dif([0], pattern, 0.5)
        is_same = np.allclose(stated.probabilities(0.3), shifted.probabilities(0.3))
        yield holds("the patterns of DIF", f"{pattern} gives the stated item", is_same)

    abilities = Shape.from_moments(0.75, 1).sample(_PEOPLE, np.random.default_rng(0))
    for power, moment in enumerate((0, 1, 0.75, 4), start=1):
        values = abilities**power
        errors = 4.5 * values.std() / math.sqrt(_PEOPLE)
        yield Check("skewed abilities", f"moment {power}", float(moment), values.mean(), errors)

    # This shape gives everyone their group's mean ability, so the logits are 0, -ln 3 and -ln 9.
    responses, group = simulate_test(
        [Item(model="rasch", b=(0,))] * 2,
        _PEOPLE,
        _PEOPLE,
        dif_items=[1],
        shift=math.log(3),
        focal_mean=-math.log(3),
        shape=Shape(b=1e-9),
    )
    for name, expected in (("reference", [1 / 2, 1 / 2]), ("focal", [1 / 4, 1 / 10])):
        for column, chance in zip(responses, expected, strict=True):
            share = responses[column][group == name].mean()
            yield sampled("a test with DIF and impact", f"{name}: {column}", chance, share, _PEOPLE)


def study_checks() -> Checks:
    Path("design.toml").write_text(_DESIGN, encoding="utf-8")
    design, group = read_design("design.toml"), np.repeat([0, 1], 300)
    has_dif, tables = design.has_dif(design.cells[0]), []
    for number in range(design.replications):
        scores = Replication(design, 0, number).sample()
        tables.append(detect_dif(scores, group, reference=0, as_is=range(10)).table)
    is_significant = np.array([table["pvalue"] < 0.05 for table in tables])
    is_flag = np.array([table["dif_class"] != "A" for table in tables])
    expected = [is_significant[:, ~has_dif], is_significant[:, has_dif], is_flag[:, has_dif]]
    rates = command_table("study design.toml --workers 1")
    for events, row in zip(expected, rates.to_dict("records"), strict=True):
        name = f"{row['measure']}, counted from detect_dif on the same samples"
        yield numeric("a small study", name, events.mean(), row["rate"])

    null = read_design(
        "design.toml",
        replications=300,
        conditions={"items": 10, "group_size": 300, "focal_mean": -0.5},
        analysis={"measure": "type_1_error", "statistic": "general", "purification": "none"},
    )
    rate = run_study(null, workers=1)["rate"].item()
    yield sampled("Rasch items with no DIF", "type_1_error", 0.05, rate, 3000)


def power_checks() -> Checks:
    case, options = "the size for 80% power", "--n-reference 500 --shift 0.8 --workers 1"
    answer = command(f"power 10 {options} --power 0.8 --replications 100 --format json")
    size = json.loads(answer)["n_focal"]
    fresh = power_analysis(
        10, n_reference=500, n_focal=size, shift=0.8, replications=200, seed=1, workers=1
    )
    rate = fresh.curve.query(f"measure == 'power' and n_focal == {size}")["rate"].item()
    yield sampled(case, "the power of that size in new samples", 0.8, rate, 200)

    items, found = [Item(model="rasch", b=(b,)) for b in ndtri(np.arange(0.05, 1, 0.1))], []
    for seed in range(80):
        scores, group = simulate_test(items, 500, size, dif_items=[4], shift=0.8, seed=seed)
        result = detect_dif(scores, group, reference="reference", as_is=scores.columns)
        found.append(result.table["pvalue"][4] < 0.05)
    yield sampled(case, "its power in detect_dif", 0.8, sum(found) / len(found), len(found))
