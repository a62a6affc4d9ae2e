"""What users stored in format version 3 opens whole."""

import shutil

import pandas as pd
import pytest

import pygmh
from tests.support.paths import FIXTURES

FROZEN = FIXTURES / "format_3"
OF_THE_PLAN = ["form_a.csv", "form_b.csv", "scoring.csv", "facts.csv", "review"]


@pytest.mark.parametrize(
    ("folder", "inputs", "check"),
    [
        ("run", OF_THE_PLAN, "rebuilt from form_b.csv"),
        ("weighted", ["form_b.csv", "scoring.csv"], "rebuilt from form_b.csv"),
        ("review", ["weighted", "filled.csv"], "filled.csv"),
        ("table/run", ["table/trial.csv"], "counted again from trial.csv"),
        ("table/comparison", ["table/run", "table/theirs.csv"], "made again from both sides"),
    ],
)
def test_a_frozen_folder_verifies_against_its_data(folder, inputs, check):
    verdict = pygmh.verify_run(FROZEN / folder, data=[FROZEN / name for name in inputs])
    assert verdict.problems == []
    assert any(check in what for what, _ in verdict.checks)


@pytest.mark.r
@pytest.mark.slow
@pytest.mark.parametrize("folder", ["run", "table/run"])
def test_a_frozen_run_agrees_with_r(folder):
    assert pygmh.verify_run(FROZEN / folder, r=True).problems == []


def test_the_frozen_plan_gives_its_tables_again(tmp_path):
    folder = shutil.copytree(FROZEN, tmp_path / "frozen")
    pygmh.run_plan(folder / "plan.toml", folder / "again")
    for name in ("results", "pooled", "summary", "gaps", "flags_by_fact", "bundles", "distractors"):
        now, then = (pd.read_csv(folder / run / f"{name}.csv") for run in ("again", "run"))
        kept = then.columns.difference(["note", "caution"])
        pd.testing.assert_frame_equal(now[kept], then[kept], rtol=1e-10)
    assert pd.read_csv(folder / "again" / "results.csv")["previous_decision"].notna().any()
