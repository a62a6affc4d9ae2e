import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import pygmh
from pygmh.simulation import Item, replicate
from pygmh.simulation.design import Design

DESIGN = """
replications = 24

[conditions]
items = 8
model = ["2pl", "partial_credit"]
group_size = 300
dif_share = 0.25
shift = 0.8

[analysis]
purification = ["none", "two-stage", "iterative", "stepwise"]
"""


@pytest.fixture
def design(cli):
    Path("design.toml").write_text(DESIGN)
    return pygmh.read_design("design.toml")


@pytest.mark.parametrize("condition", [0, 1])
def test_a_batch_flags_what_detect_dif_flags(design, condition):
    analysis = design.analysis | {
        "statistic": ["primary", "general", "logrank"],
        "measure": ["power", "flag"],
    }
    design = pygmh.read_design("design.toml", analysis=analysis)
    batch = replicate.events(design, condition, range(3, 9))
    columns = {"primary": "pvalue", "general": "p_general", "logrank": "p_logrank"}
    for outcome, flags in zip(design.outcomes, batch, strict=True):
        for position, replication in enumerate(range(3, 9)):
            scores = replicate.simulate(design, condition, replication)
            table = pygmh.detect_dif(
                scores, np.repeat([0, 1], 300), reference=0, purification=outcome.purification
            ).table
            expected = table[columns[outcome.statistic]] < 0.05
            if outcome.measure == "flag":
                expected = table["dif_class"].str.startswith(("B", "C"))
            assert flags[:, position].tolist() == expected.tolist()


def test_the_standard_error_comes_from_the_replications(design):
    shares = replicate.events(design, 0, range(24))[0][2:].mean(axis=0)
    first = pygmh.run_study(design, workers=1).iloc[0]
    assert (first["rate"], first["se"]) == pytest.approx((shares.mean(), stats.sem(shares)))


@pytest.mark.slow
def test_workers_and_batches_change_nothing_and_the_seed_does(design):
    expected = pygmh.run_study(design, workers=1)
    assert pygmh.run_study(design, workers=1, batch_size=1).equals(expected)
    assert pygmh.run_study(design, workers=2, batch_size=5).equals(expected)
    assert not pygmh.run_study(pygmh.read_design("design.toml", seed=1), workers=1).equals(expected)


@pytest.mark.slow
@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_a_cluster_that_loses_a_worker_gives_the_same_rates(design):
    distributed = pytest.importorskip("distributed")
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        victim, killed = cluster.workers[0].pid, []

        def kill_once(progress):
            if sum(progress.done) == 5:
                os.kill(victim, signal.SIGTERM)
                killed.append(victim)

        rates = pygmh.run_study(
            design, scheduler=cluster.scheduler_address, batch_size=1, on_batch=kill_once
        )
    assert killed
    assert rates.equals(pygmh.run_study(design, workers=1))


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")
@pytest.mark.parametrize("blow", ["SIGINT", "SIGKILL"])
def test_an_interrupted_study_resumes_to_the_same_result(design, cli, blow):
    command = [
        "study",
        "design.toml",
        "--replications",
        "3000",
        "--workers",
        "1",
        "--format",
        "csv",
    ]
    Path("design.toml").write_text(DESIGN.replace('["2pl", "partial_credit"]', '"2pl"'))
    checkpoint = Path("study/checkpoint.json")
    program = [sys.executable, "-m", "pygmh", *command, "--out", "study"]
    with subprocess.Popen(
        program,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as study:
        while study.poll() is None and not (
            checkpoint.exists() and any(json.loads(checkpoint.read_text())["done"])
        ):
            time.sleep(0.005)
        study.send_signal(getattr(signal, blow))
        assert "Traceback" not in study.communicate()[1]
    assert study.returncode == (130 if blow == "SIGINT" else -9)
    assert not Path("study/results.csv").exists()
    assert "seed changed" in cli(*command, "--out", "study", "--seed", 1, status=2).stderr
    resumed = cli(*command, "--out", "study")
    assert "Resuming after" in resumed.stderr
    assert resumed.stdout == cli(*command).stdout == Path("study/results.csv").read_text()


def test_the_papers_layout_and_the_report(cli):
    printed = cli(
        "study", "khalid", "--replications", 2, "--stepwise", "--workers", 1, "--out", "study"
    ).stdout
    for words in ("Table 1", "Table 2", "stepwise 0.4", "(0.26)", "Bradley", "do not follow"):
        assert words in printed
    assert max(map(len, printed.splitlines())) <= 100
    assert "Printed rate" in Path("study/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"conditions": {"itmes": 10}}, "Did you mean 'items'"),
        ({"conditions": {}}, "either test"),
        ({"conditions": {"items": []}}, "one or more levels"),
        ({"conditions": {"items": 10, "shape": "skewed"}}, "shape cannot be 'skewed'"),
        ({"analysis": {"measure": "powr"}}, "Did you mean 'power'"),
        ({"shapes": {"odd": {"skewness": 3, "kurtosis": 0}}}, "cannot have skewness"),
        ({"conditions": {"items": 5, "model": "graded", "pattern": "shift-low"}}, "can cross"),
        ({"dif_items": [11]}, "from 1 to 10"),
        ({"test": [{"model": "rasch", "b": 0, "c": 0.2}]}, "no guessing parameter"),
        ({"layout": {"tables": ["shift"]}}, "layout"),
    ],
)
def test_a_wrong_design_is_refused(change, words):
    with pytest.raises(ValueError, match=words):
        Design.checked({"conditions": {"items": 10}} | change)


def test_power_is_near_its_large_sample_approximation():
    # With many other items, matching is on ability, and the log odds ratio is the shift.
    information = integrate.quad(
        lambda t: special.expit(t) * special.expit(-t) * stats.norm.pdf(t), -8, 8
    )[0]
    z = 0.4 * np.sqrt(information * 500 / 2)
    items = [Item(model="rasch", b=-0.2)] + [Item(model="rasch", b=0)] * 59
    result = pygmh.power_analysis(
        items,
        item=1,
        n_reference=500,
        n_focal=500,
        shift=0.4,
        purification="none",
        replications=400,
        workers=1,
    )
    rates = result.curve.query("n_focal == 500").set_index("measure")["rate"]
    correction = 0.5 / np.sqrt(information * 500 / 2)
    assert rates["power"] == pytest.approx(stats.norm.cdf(z - 1.96 - correction), abs=0.07)
    assert rates[["class_a", "class_b", "class_c", "no_class"]].sum() == pytest.approx(1)
    assert rates["flag"] == pytest.approx(rates["class_b"] + rates["class_c"])


def test_the_size_found_is_the_first_to_reach_the_power(cli):
    Path("items.csv").write_text("item;a;b\n" + "".join(f"I{n};1,2;{n - 3},5\n" for n in range(6)))
    options = [
        "--n-reference",
        600,
        "--shift",
        0.7,
        "--item",
        "I3",
        "--replications",
        100,
        "--workers",
        1,
    ]
    found = json.loads(
        cli(
            "power", "items.csv", *options, "--power", 0.8, "--format", "json", "--out", "power"
        ).stdout
    )
    curve = pd.DataFrame(found["curve"]).query("measure == 'power'").set_index("n_focal")["rate"]
    assert curve[found["n_focal"]] >= 0.8 > curve[curve.index < found["n_focal"]].iloc[-1]
    assert "<svg" in Path("power/report.html").read_text(encoding="utf-8")


def test_a_power_that_no_size_reaches(cli):
    options = ["--n-reference", 30, "--shift", 0.1, "--replications", 10, "--workers", 1]
    assert "No focal group of up to" in cli("power", 4, *options, "--power", 0.99).stdout
    table = pd.read_csv(
        io.StringIO(cli("power", 4, *options, "--n-focal", 20, "--format", "csv").stdout)
    )
    assert set(table.query("measure == 'no_class'")["rate"]) == {1}


def test_a_design_may_hold_numpy_values():
    conditions = {"items": np.int64(4), "group_size": np.array([20, 30])}
    design = Design.checked({"replications": 2, "conditions": conditions})
    assert pygmh.run_study(design, workers=1)["group_size"].tolist() == [20, 20, 30, 30]
