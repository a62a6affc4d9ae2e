import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import pygmh
from pygmh.report.study.power import power_text
from pygmh.simulation import Item
from pygmh.simulation.power import ProbitCurve, find_size


def z_test(size):
    """A two-sample test's power with a continuity correction, which no probit line fits exactly."""
    root = np.sqrt(size * 1000 / (size + 1000))
    return stats.norm.cdf(0.27 * root - 1.96 - 1.1 / root)


def search(chance, target, seed, smallest=10):
    generator = np.random.default_rng(seed)
    return find_size(
        lambda size: generator.binomial(1000, chance(size)) / 1000,
        target,
        n_reference=1000,
        replications=1000,
        smallest=smallest,
    )[0]


@pytest.mark.slow
def test_the_size_is_unbiased_and_its_interval_covers():
    sizes = np.arange(10, 1000)
    truth = sizes[z_test(sizes) >= 0.8][0]
    found = [search(z_test, 0.8, seed) for seed in range(150)]
    assert np.mean([each.size for each in found]) == pytest.approx(truth, rel=0.01)
    lows, highs = np.array([each.interval for each in found]).T
    assert np.mean((lows <= truth) & (truth <= highs)) >= 0.9
    assert np.mean(highs - lows) < 0.08 * truth


def test_the_curve_is_the_probit_regression_of_statsmodels():
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    sizes, hits = np.array([80, 100, 150, 200]), np.array([560, 670, 815, 925])
    terms = np.column_stack([np.ones(4), (1 / sizes + 1 / 700) ** -0.5])
    family = families.Binomial(families.links.Probit())
    expected = GLM(np.column_stack([hits, 1000 - hits]), terms, family).fit().get_prediction()
    curve = ProbitCurve.through(dict(zip(sizes, hits / 1000, strict=True)), 1000, 700).at(sizes)
    assert curve["chance"].to_numpy() == pytest.approx(expected.predicted_mean, abs=2e-4)
    assert curve[["low", "high"]].to_numpy() == pytest.approx(expected.conf_int(), abs=2e-4)


@pytest.mark.parametrize(
    ("chance", "smallest", "expected"),
    [
        (lambda size: 1.0, 10, 10),
        (lambda size: 0.95 * special.expit(size - 52), 50, 54),
        (lambda size: stats.norm.cdf(3 * np.log(size / 15) + 0.8416), 10, 15),
    ],
    ids=["certain", "a step above the fewest for a class", "below the first size tried"],
)
def test_curves_that_are_no_probit_line(chance, smallest, expected):
    assert search(chance, 0.8, 0, smallest).size == pytest.approx(expected, abs=1)


def test_one_lucky_draw_is_no_answer():
    draws = iter([0.81])
    found, _ = find_size(
        lambda size: next(draws, 0.7), 0.8, n_reference=100, replications=1000, smallest=10
    )
    assert found is None


def test_no_figure_contradicts_the_size_found():
    result = pygmh.power_analysis(
        6, n_reference=300, shift=1, power=0.8, replications=60, workers=1
    )
    assert result.design.outcomes[0].purification == "median"
    printed = power_text(result)
    low, high = result.interval
    assert f"About {result.n_focal} focal people (95% interval {low} to {high})" in printed
    rows = re.findall(r"^(\d+) +(0\.\d+)", printed, re.M)
    assert str(result.n_focal) in dict(rows)
    for size, chance in rows:
        assert (float(chance) >= 0.8) == (int(size) >= result.n_focal)


def test_a_file_of_items_gives_a_size_and_a_page(cli):
    Path("items.csv").write_text("item;a;b\n" + "".join(f"I{n};1,2;{n - 3},5\n" for n in range(6)))
    options = "--n-reference 600 --shift 0.7 --item I3 --replications 50 --workers 1 --power 0.8"
    printed = cli("power", "items.csv", *options.split(), "--format", "json", "--out", "power")
    found = json.loads(printed.stdout)
    assert found["n_focal_low"] < found["n_focal"] < found["n_focal_high"]
    page = Path("power/report.html").read_text(encoding="utf-8")
    for words in ("<svg", "Item 4 of 6", "median purification", f"About {found['n_focal']} "):
        assert words in page
    rows = pd.read_csv("power/results.csv")
    (answer,) = rows.dropna(subset="n_focal_low").to_dict("records")
    assert all(answer[name] == found[name] for name in ("n_focal", "n_focal_low", "n_focal_high"))
    assert answer["fitted"] == pytest.approx(0.8, abs=0.01)
    fitted = rows[["fitted", "fitted_low", "fitted_high"]].dropna().to_numpy()
    assert len(fitted) >= 6
    assert all(f">{chance:.3f}<" in page for chance in fitted.ravel())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--n-reference 500 --n-focal 30", "too small for any class"),
        ("--n-reference 30 --n-focal 500", "too small for any class"),
        ("--n-reference 500 --power 0.3", "too small for any class"),
        ("--n-reference 52 --n-focal 52", "gets no class"),
    ],
)
def test_a_size_too_small_for_a_class_is_said_to_be(options, words, cli):
    printed = cli("power", 20, *options.split(), "--shift", 1, "--replications", 40, "--workers", 1)
    answer = " ".join(printed.stdout.split("\n\n")[0].split())
    assert words in answer
    assert ("class B or C" in answer) == (words == "gets no class")


def test_a_group_that_is_never_analysed_is_refused():
    with pytest.raises(ValueError, match="fewer than 10 people"):
        pygmh.power_analysis(4, n_reference=100, n_focal=9, shift=1)


def test_a_criterion_needs_a_power(cli):
    options = "--n-reference 100 --n-focal 100 --shift 1 --criterion flag"
    assert "leave --criterion out" in cli("power", 4, *options.split(), status=2).stderr


@pytest.mark.slow
def test_power_is_near_its_large_sample_approximation():
    # With many other items, matching is on ability, and the log odds ratio is the shift.
    information = integrate.quad(
        lambda t: special.expit(t) * special.expit(-t) * stats.norm.pdf(t), -8, 8
    )[0]
    z = 0.4 * np.sqrt(information * 500 / 2)
    items = [Item(model="rasch", b=-0.2)] + [Item(model="rasch", b=0)] * 59
    design = pygmh.power_analysis(
        items,
        item=1,
        n_reference=500,
        n_focal=500,
        shift=0.4,
        purification="none",
        replications=1,
        workers=1,
    ).design
    design = design.model_copy(update={"replications": 400})
    rates = pygmh.run_study(design, workers=1).set_index("measure")["rate"]
    correction = 0.5 / np.sqrt(information * 500 / 2)
    assert rates["power"] == pytest.approx(stats.norm.cdf(z - 1.96 - correction), abs=0.07)
    assert rates[["class_a", "class_b", "class_c", "no_class"]].sum() == pytest.approx(1)
    assert rates["flag"] == pytest.approx(rates["class_b"] + rates["class_c"])


def test_the_curve_holds_the_rates_of_its_design():
    result = pygmh.power_analysis(5, n_reference=90, n_focal=80, shift=1, replications=9, workers=1)
    assert result.curve["n_focal"].unique().tolist() == [40, 80, 160]
    expected = pygmh.run_study(result.design, workers=1)["rate"].tolist()
    assert result.curve.query("n_focal == 80")["rate"].tolist() == expected


def test_a_power_that_no_size_reaches(cli):
    options = ["--n-reference", 30, "--shift", 0.1, "--replications", 10, "--workers", 1]
    assert "No focal group of up to" in cli("power", 4, *options, "--power", 0.99).stdout
    table = pd.read_csv(
        io.StringIO(cli("power", 4, *options, "--n-focal", 20, "--format", "csv").stdout)
    )
    assert set(table.query("measure == 'no_class'")["rate"]) == {1}
