import os
import re
import subprocess
import sys
from concurrent.futures import BrokenExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, special, stats

import pygmh
from pygmh.dif.settings import Settings
from pygmh.report.study.findings import conclusion
from pygmh.report.study.page import study_page
from pygmh.report.study.plots import study_plots
from pygmh.simulation import Design, Item, ItemBank, replicate
from pygmh.simulation.design import true_sizes

DESIGN = """
version = 2
replications = 24

[conditions]
items = 8
model = ["2pl", "partial_credit"]
group_size = 300
dif_share = 0.25
shift = 0.8

[analysis]
purification = ["none", "two-stage", "iterative", "naep", "stepwise", "median"]
"""


@pytest.fixture
def design(cli):
    Path("design.toml").write_text(DESIGN)
    return pygmh.read_design("design.toml")


def analysed(scores, purification):
    rule = {"preset": "naep"} if purification == "naep" else {"purification": purification}
    return pygmh.detect_dif(scores, np.repeat([0, 1], 300), reference=0, **rule).table


@pytest.mark.parametrize("condition", [0, 1])
def test_a_batch_flags_what_detect_dif_flags(design, condition):
    analysis = design.analysis | {
        "statistic": ["primary", "general", "logrank"],
        "measure": ["power", "flag"],
    }
    design = pygmh.read_design("design.toml", analysis=analysis)
    batch = replicate.events(design, condition, range(3, 9))
    columns = {"primary": "pvalue", "general": "p_general", "logrank": "p_logrank"}
    for position, number in enumerate(range(3, 9)):
        scores = replicate.Replication(design, condition, number).sample()
        tables = {name: analysed(scores, name) for name in design.levels("purification")}
        for outcome, events in zip(design.outcomes, batch, strict=True):
            table = tables[outcome.purification]
            expected = table[columns[outcome.statistic]] < 0.05
            if outcome.measure == "flag":
                expected = table["dif_class"].str.startswith(("B", "C"))
            assert events.happened[:, position].tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("model", "pattern", "expected"),
    [("2pl", "non-uniform", "crossing"), ("graded", "spread", "shape")],
)
def test_a_batch_marks_the_patterns_that_detect_dif_marks(model, pattern, expected):
    conditions = {"items": 10, "model": model, "group_size": 300, "dif_share": 0.3, "shift": 1.5}
    analysis = {"measure": ["crossing", "shape", "review"]}
    design = Design.checked({"conditions": conditions | {"pattern": pattern}, "analysis": analysis})
    crossing, shape, review = (each.happened for each in replicate.events(design, 0, range(8)))
    assert {"crossing": crossing, "shape": shape}[expected].sum() > 3
    for number in range(8):
        table = analysed(replicate.Replication(design, 0, number).sample(), "median")
        assert crossing[:, number].tolist() == (table["pattern"] == "crossing").tolist()
        assert shape[:, number].tolist() == (table["pattern"] == "shape").tolist()
        listed = (table["pattern"] != "") | table["dif_class"].str.startswith(("B", "C"))
        assert review[:, number].tolist() == listed.tolist()


def test_spread_draws_an_items_thresholds_toward_their_mean():
    bank = ItemBank.of([Item(model="graded", b=[0, 4]), Item(model="graded", b=[-1, 0, 4])])
    halved = bank.with_dif([0, 1], "spread", np.log(2))
    assert halved.steps == pytest.approx(np.array([[1, 3, np.inf], [0, 0.5, 2.5]]))


def test_instability_compares_two_samples_of_one_test():
    conditions = {"items": 10, "group_size": 300, "dif_sd": 1.0}
    analysis = {"purification": "stepwise", "measure": ["unstable_delta", "unstable_flag"]}
    design = Design.checked({"conditions": conditions, "analysis": analysis})
    deltas, flags = (each.happened for each in replicate.events(design, 0, range(6)))
    assert deltas.any()
    assert flags.any()
    for number in range(6):
        replication = replicate.Replication(design, 0, number)
        tables = one, other = [analysed(replication.sample(), "stepwise") for _ in range(2)]
        z = (one["delta"] - other["delta"]) / np.hypot(one["delta_se"], other["delta_se"])
        assert deltas[:, number].tolist() == (z.abs() > 1.96).tolist()
        signs = [table["dif_class"].str[1:] for table in tables]
        assert flags[:, number].tolist() == (signs[0] != signs[1]).tolist()


def test_true_sizes_lie_on_the_lines_of_the_classes():
    def graded_effect_size(shift):
        def moment(power, moved):
            def at(t):
                above = special.expit(t - moved - np.array([-1, 1]))
                return (above[0] + (2**power - 1) * above[1]) * stats.norm.pdf(t)

            return integrate.quad(at, -8, 8)[0]

        means, squares = (np.array([moment(power, 0), moment(power, shift)]) for power in (1, 2))
        return (means[0] - means[1]) / np.sqrt(squares.mean() - means.mean() ** 2)

    lines = [optimize.brentq(lambda s, e=e: graded_effect_size(s) - e, 0, 2) for e in (0.17, 0.25)]
    abilities = stats.norm.ppf((np.arange(200) + 0.5) / 200)
    for item, (small, large) in (
        (Item(model="2pl", a=2, b=0.7), (1 / 4.7, 1.5 / 4.7)),
        (Item(model="graded", b=[-1, 1]), lines),
    ):
        bank = ItemBank.of([item])
        shifts = [0.99 * small, 1.01 * small, -0.99 * large, -1.01 * large]
        focal = [bank.with_dif([0], "uniform", shift) for shift in shifts]
        sizes = [true_sizes(bank, each, abilities, Settings()) for each in focal]
        assert [size["negligible"][0] for size in sizes] == [True, False, False, False]
        assert [size["large"][0] for size in sizes] == [False, False, False, True]


def test_a_little_dif_in_every_item_leaves_none_clean():
    conditions = {"items": 50, "group_size": 20, "dif_sd": 1 / 2.35}
    analysis = {"measure": ["type_1_error", "flag_if_negligible", "flag_if_large"]}
    design = Design.checked({"conditions": conditions, "analysis": analysis})
    shares = [each.counted.mean() for each in replicate.events(design, 0, range(60))]
    assert shares == pytest.approx([0, 0.683, 0.134], abs=0.025)  # Within 1 SD, and beyond 1.5.


def test_the_standard_error_comes_from_the_replications(design):
    shares = replicate.events(design, 0, range(24))[0].happened[2:].mean(axis=0)
    first = pygmh.run_study(design, workers=1).iloc[0]
    assert (first["rate"], first["se"]) == pytest.approx((shares.mean(), stats.sem(shares)))


def test_the_standard_error_of_a_rate_whose_items_vary():
    conditions = {"items": 10, "group_size": 100, "dif_sd": 0.5}
    analysis = {"measure": "flag_if_large"}
    design = Design.checked({"replications": 30, "conditions": conditions, "analysis": analysis})
    ((counted, happened),) = replicate.events(design, 0, range(30))
    hits, items = (counted & happened).sum(axis=0), counted.sum(axis=0)
    rate = hits.sum() / items.sum()
    row = pygmh.run_study(design, workers=1, batch_size=7).iloc[0]
    expected = (rate, stats.sem(hits - rate * items) / items.mean())
    assert (row["rate"], row["se"]) == pytest.approx(expected)


@pytest.mark.slow
def test_workers_and_batches_change_nothing_and_the_seed_does(design):
    design = pygmh.read_design("design.toml", replications=7)
    expected = pygmh.run_study(design, workers=1)
    assert pygmh.run_study(design, workers=1, batch_size=1).equals(expected)
    assert pygmh.run_study(design, workers=2, batch_size=5).equals(expected)
    reseeded = pygmh.read_design("design.toml", replications=7, seed=1)
    assert not pygmh.run_study(reseeded, workers=1).equals(expected)


CLUSTER = {
    "host": "127.0.0.1",
    "protocol": "tcp",
    "processes": False,
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


@pytest.mark.slow
@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_a_cluster_that_loses_a_worker_gives_the_same_rates(design):
    distributed = pytest.importorskip("distributed")
    design = pygmh.read_design("design.toml", analysis={})
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **CLUSTER) as cluster:
        victim, lost = cluster.workers[0], []

        def lose_a_worker(progress):
            if sum(progress.done) == 5:
                lost.extend(victim.state.tasks)
                cluster.sync(victim.close)

        rates = pygmh.run_study(
            design, scheduler=cluster.scheduler_address, batch_size=1, on_batch=lose_a_worker
        )
    assert lost
    assert rates.equals(pygmh.run_study(design, workers=1))


@pytest.mark.slow
def test_work_that_a_cluster_gives_up_on_is_a_killed_worker(design):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **CLUSTER) as cluster:
        scheduler = cluster.scheduler
        scheduler.allowed_failures = 0

        def lose_a_worker(progress):
            if sum(progress.done) == 1:
                busiest = max(list(scheduler.workers.values()), key=lambda x: len(x.processing))
                cluster.sync(scheduler.remove_worker, busiest.address, stimulus_id="test")

        with pytest.raises(BrokenExecutor):
            pygmh.run_study(
                design, scheduler=cluster.scheduler_address, batch_size=1, on_batch=lose_a_worker
            )


INTERRUPTED = """
import os, runpy, signal, sys
from pygmh.cli import simulation
from pygmh.simulation import runner

blow, tally = getattr(signal, sys.argv.pop(1)), runner.tally

def struck_in_the_second_cell(design, condition, replications):
    if condition == 1 and replications.start > 0:
        os.kill(os.getpid(), blow)
    return tally(design, condition, replications)

signal.signal(signal.SIGINT, signal.default_int_handler)
runner.tally, runner._MAX_BATCH_SIZE = struck_in_the_second_cell, 12
# After Ctrl-C the last save must do it. Nothing is saved after a kill.
simulation._SECONDS_BETWEEN_CHECKPOINTS = 1000 if blow == signal.SIGINT else -1
runpy.run_module("pygmh", run_name="__main__")
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")
@pytest.mark.parametrize("blow", ["SIGINT", "SIGKILL"])
def test_an_interrupted_study_resumes_to_the_same_result(design, cli, blow):
    command = ["study", "design.toml", "--workers", "1", "--format", "csv"]
    program = [sys.executable, "-c", INTERRUPTED, blow, *command, "--out", "study"]
    study = subprocess.run(program, capture_output=True, text=True)
    assert "Traceback" not in study.stderr
    assert study.returncode == (130 if blow == "SIGINT" else -9)
    assert not Path("study/results.csv").exists()
    assert "seed changed" in cli(*command, "--out", "study", "--seed", 1, status=2).stderr
    resumed = cli(*command, "--out", "study")
    assert "Resuming after 36 of 48" in resumed.stderr
    assert resumed.stdout == cli(*command).stdout == Path("study/results.csv").read_text()


def test_stepwise_is_added_to_the_default_or_refused(cli):
    Path("design.toml").write_text("version = 2\nreplications = 1\n[conditions]\nitems = 4")
    printed = cli("study", "design.toml", "--stepwise", "--workers", 1, "--format", "csv").stdout
    assert {line.split(",")[0] for line in printed.splitlines()[1:]} == {"median", "stepwise"}
    assert "anchor fixes" in cli("study", "fidalgo-quintanilla", "--stepwise", status=2).stderr


def test_workers_and_a_scheduler_are_refused_together(cli):
    options = ["--workers", 1, "--scheduler", "unused", "--out", "study"]
    assert "Give one of them" in cli("study", "khalid", *options, status=2).stderr
    assert not Path("study").exists()


def test_the_page_opens_with_its_conclusion_in_words():
    conditions = {"items": 10, "dif_share": 0.2, "group_size": [100, 400], "shift": [0.5, 1]}
    analysis = {"purification": ["none", "median"]}
    design = Design.checked({"conditions": conditions, "analysis": analysis})
    rates = pd.DataFrame(design.row_levels)[design.factors].assign(se=0.01, published=np.nan)
    power = 0.3 + 0.001 * rates["group_size"] + 0.1 * rates["shift"]
    error = np.where(rates["purification"] == "none", 0.1, 0.05)
    rates["rate"] = np.where(rates["measure"] == "power", power, error)
    page = study_page(design, rates)
    opening, _, body = page[page.index("<main>") : page.index("<footer")].partition("<figure>")
    for words in (
        "no DIF had a significant test 7.5% of the time on average",
        "10.0% for none and 5.0% for median. No condition moved",
        "the group size mattered most: 47.5% for 100 and 77.5% for 400",
        "is met by 4 of 8",
    ):
        assert words in opening
    assert "<table" not in opening
    assert "_" not in re.sub("<[^>]*>", "", opening + body)


@pytest.mark.parametrize(("replications", "is_noisy"), [(20, True), (1000, False)])
def test_a_short_run_does_not_blame_a_statistic_for_monte_carlo_error(replications, is_noisy):
    design = pygmh.read_design("fidalgo-quintanilla", replications=replications)
    error = (0.1 * 0.9 / replications) ** 0.5
    rates = pd.DataFrame({"rate": 0.1, "se": error, "published": np.nan}, index=range(144))
    words = " ".join(conclusion(design, rates))
    assert "is met by 0 of 48" in words
    assert ("Monte Carlo error alone" in words) == is_noisy


def test_the_papers_layout_and_the_report(cli):
    printed = cli(
        "study", "khalid", "--replications", 2, "--stepwise", "--workers", 1, "--out", "study"
    ).stdout
    for words in ("Table 1", "Table 2", "stepwise 0.4", "(0.26)", "Bradley", "do not follow"):
        assert words in printed
    assert max(map(len, printed.splitlines())) <= 100
    page = Path("study/report.html").read_text(encoding="utf-8")
    order = [
        "as the paper says",
        "With group size 1000, the",
        "do not follow",
        ">Group size<",
        "nominal level, 0.05, ",
    ]
    places = [page.rindex(words) for words in [*order, "Printed rate<", "Table 1"]]
    assert places == sorted(places)


def test_the_plot_has_the_means_the_printed_means_and_the_nominal_level():
    design = pygmh.read_design("fidalgo-quintanilla")
    rates = pd.DataFrame(design.row_levels)[design.factors].assign(se=0.01, published=0.9)
    rates["rate"] = rates["pattern"].map({"none": 0.04, "constant": 0.5, "shift-high": 0.3})
    (axes,) = study_plots(design, rates)[0][0].axes
    assert [x.get_text() for x in axes.get_xticklabels()] == ["none", "constant", "shift-high"]
    heights = [tuple(np.round(np.asarray(line.get_ydata(), float), 9)) for line in axes.lines]
    assert heights == [(0.04, 0.5, 0.3), (0.9, 0.9, 0.9)] * 4 + [(0.05, 0.05)]


@pytest.mark.parametrize("refusals", [3, 1000])
def test_a_study_outlasts_a_program_that_has_its_checkpoint_open(
    design, cli, monkeypatch, refusals
):
    left, replace = iter(range(refusals)), Path.replace

    def as_on_windows(draft, target):
        if target.name == "checkpoint.json" and target.exists() and next(left, None) is not None:
            raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr("pygmh.cli.simulation._SECONDS_BETWEEN_CHECKPOINTS", -1)
    monkeypatch.setattr("pygmh.cli.simulation._WAITS_FOR_A_FILE", (0, 0))
    command = ["study", "design.toml", "--workers", 1, "--replications", 2, "--format", "csv"]
    locked = cli(*command, "--out", "study")
    assert locked.stdout == cli(*command).stdout
    assert ("Another program has" in locked.stderr) == (refusals == 1000)
    assert sorted(x.name for x in Path("study").iterdir()) == [
        "checkpoint.json",
        "report.html",
        "results.csv",
    ]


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
        ({"conditions": {"items": 5, "dif_share": 0.2, "pattern": "spread"}}, "has no spread"),
        ({"dif_items": [11]}, "from 1 to 10"),
        ({"test": [{"model": "rasch", "b": 0, "c": 0.2}]}, "no guessing parameter"),
        ({"layout": {"plot": "shift"}}, "needs a condition that is a list"),
        ({"layout": {"tables": ["shift"]}}, "layout"),
    ],
)
def test_a_wrong_design_is_refused(change, words):
    with pytest.raises(ValueError, match=words):
        Design.checked({"conditions": {"items": 10}} | change)


def test_a_design_may_hold_numpy_values():
    conditions = {"items": np.int64(4), "group_size": np.array([20, 30])}
    design = Design.checked({"replications": 2, "conditions": conditions})
    assert pygmh.run_study(design, workers=1)["group_size"].tolist() == [20, 20, 30, 30]
