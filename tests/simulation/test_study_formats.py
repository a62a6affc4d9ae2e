"""Stored designs and checkpoints keep their meaning."""

import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import pygmh
from pygmh.io.studies import read_checkpoint
from pygmh.simulation import Design, Item, Shape
from tests.support.paths import FIXTURES

OLD = FIXTURES / "studies_of_0_1_0"


def read_rates(source):
    return pd.read_csv(source, dtype=str).drop(columns="published", errors="ignore")


def copy_study(folder):
    for name in ("design.toml", "checkpoint.json"):
        shutil.copyfile(folder / name, name)


def resume(cli, *options, status=0):
    command = ["study", "design.toml", "--out", ".", "--workers", 1, "--format", "csv"]
    return cli(*command, *options, status=status)


@pytest.fixture(autouse=True)
def _no_page(monkeypatch):
    monkeypatch.setattr("pygmh.report.study.page.study_page", lambda design, rates: "")


@pytest.mark.parametrize(
    ("folder", "rates"),
    [
        (FIXTURES / "format_1", OLD / "format_1.csv"),
        (OLD / "unversioned", OLD / "unversioned" / "rates.csv"),
        (OLD / "anchored", OLD / "anchored" / "rates.csv"),
    ],
    ids=["format_1", "unversioned", "anchored"],
)
def test_version_1_resumes_to_exactly_the_rates_of_0_1_0(folder, rates, cli):
    copy_study(folder)
    resumed = resume(cli)
    assert "Resuming after" in resumed.stderr
    pd.testing.assert_frame_equal(read_rates(io.StringIO(resumed.stdout)), read_rates(rates))
    assert json.loads(Path("checkpoint.json").read_text())["version"] == 2
    assert resume(cli).stdout == resumed.stdout


def test_version_2_resumes_to_the_rates_of_a_fresh_run():
    design = pygmh.read_design(FIXTURES / "format_2" / "design.toml")
    progress = read_checkpoint(FIXTURES / "format_2", design)
    assert progress.done == [12, 6, 0, 0]
    resumed = pygmh.run_study(design, workers=1, progress=progress)
    assert resumed.equals(pygmh.run_study(design, workers=1))


@pytest.mark.parametrize(
    ("first_lines", "purification"),
    [
        ("", "stepwise"),
        ("version = 1", "stepwise"),
        ("version = 2", "median"),
        ("version = 1\nanchor = [1, 2]", "none"),
        ("version = 2\nanchor = [1, 2]", "none"),
    ],
)
def test_what_an_unsaid_purification_means(first_lines, purification, cli):
    Path("design.toml").write_text(f"{first_lines}\nreplications = 1\n[conditions]\nitems = 4")
    printed = cli("study", "design.toml", "--workers", 1)
    assert f"Purification: {purification}." in printed.stdout
    assert ("write version = 2" in printed.stderr) == (purification == "stepwise")


def test_a_checkpoint_follows_the_meaning_of_its_design_and_not_its_version(cli):
    copy_study(OLD / "unversioned")
    old = Path("design.toml").read_text()
    new = "version = 2\n" + old.replace("unused =", "#").replace("impact =", "#")
    Path("design.toml").write_text(new)
    assert "analysis changed; it was begun with version = 1" in resume(cli, status=2).stderr

    copy_study(FIXTURES / "format_1")
    new = Path("design.toml").read_text().replace("version = 1", "version = 2")
    Path("design.toml").write_text(new)
    assert "Resuming after 30" in resume(cli).stderr


def test_factors_in_another_order_are_another_design():
    design = pygmh.read_design(OLD / "anchored" / "design.toml")
    turned = dict(reversed(design.conditions.items()))
    design = pygmh.read_design(OLD / "anchored" / "design.toml", conditions=turned)
    with pytest.raises(ValueError, match="conditions changed"):
        read_checkpoint(OLD / "anchored", design)


@pytest.mark.parametrize("folder", ["format_1", "format_2"])
@pytest.mark.parametrize(
    ("change", "words"),
    [({"done": [1]}, "damaged"), ({"sums": [[], []]}, "damaged"), ({"version": 3}, "newer pygmh")],
)
def test_a_checkpoint_that_cannot_be_used_is_refused_and_kept(folder, change, words, cli):
    copy_study(FIXTURES / folder)
    content = json.dumps(json.loads(Path("checkpoint.json").read_text()) | change)
    Path("checkpoint.json").write_text(content)
    assert words in resume(cli, status=2).stderr
    assert Path("checkpoint.json").read_text() == content


def test_a_design_from_a_newer_pygmh_is_refused(cli):
    Path("design.toml").write_text("version = 3\nnew_key = 1")
    assert "Upgrade pygmh" in cli("study", "design.toml", status=2).stderr


def test_the_defaults_that_stored_designs_rest_on():
    design = Design.checked({"conditions": {"items": 4}})
    assert (design.replications, design.seed, design.alpha) == (1000, 0, 0.05)
    assert design.cells[0].model_dump(exclude_none=True) == {
        "items": 4,
        "model": "rasch",
        "group_size": 500,
        "shape": "normal",
        "focal_mean": 0,
        "impact": "after",
        "pattern": "uniform",
        "shift": 0.5,
        "dif_share": 0,
        "dif_sd": 0,
    }
    assert [tuple(dict(outcome).values()) for outcome in design.outcomes] == [
        ("median", "primary", "type_1_error"),
        ("median", "primary", "power"),
    ]
    assert Item(model="3pl", b=0) == Item(model="3pl", b=0, a=1, c=0, scale=1)
    assert Shape() == Shape(a=0, b=1, c=0, d=0)


@pytest.mark.parametrize(
    ("conditions", "others", "words"),
    [
        ({"shift": 1}, {}, "apply to no item"),
        ({"pattern": "balanced"}, {}, "apply to no item"),
        ({"dif_share": 0.01}, {}, "rounds to no item"),
        ({"dif_share": 0.2, "shift": {"uniform": 1, "balanced": 1}}, {}, "for balanced is not"),
        ({"impact": "before"}, {}, "Give focal_mean"),
        ({}, {"shapes": {"skewed": {"c": 0.1}}}, "'skewed' is not used"),
        ({}, {"analysis": {"statistic": "general", "measure": "flag"}}, "statistic is used only"),
        ({}, {"layout": {"tables": ["measure"], "captions": {"powr": "T"}}}, "fits no table"),
    ],
)
def test_a_key_that_changes_nothing_is_refused_from_version_2(conditions, others, words):
    values = {"conditions": {"items": 10} | conditions} | others
    assert Design.checked(values | {"version": 1}).cells
    with pytest.raises(ValueError, match=words):
        Design.checked(values)


def test_version_1_is_told_of_keys_that_change_nothing(cli):
    copy_study(OLD / "unversioned")
    assert "'unused' is not used" in resume(cli).stderr


def test_published_rates_that_fit_no_cell_are_refused(cli):
    Path("paper.csv").write_text("measure,published\nPOWER_RATE,0.5\n")
    Path("design.toml").write_text('version = 2\npublished = "paper.csv"\n[conditions]\nitems = 4')
    assert "No rate in paper.csv fits" in cli("study", "design.toml", status=2).stderr
