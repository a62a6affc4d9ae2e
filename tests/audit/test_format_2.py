"""What users stored in format version 2 opens whole. Studies and tables have their own tests."""

import shutil

import pandas as pd
import pytest

import pygmh
from tests.support.paths import FIXTURES

FROZEN = FIXTURES / "format_2"


@pytest.mark.parametrize(
    ("run", "inputs"),
    [
        ("run", ["form_a.csv", "form_b.csv", "key.csv", "facts.csv", "weighted/results.csv"]),
        ("weighted", ["form_b.csv", "key.csv"]),
    ],
)
def test_a_frozen_run_verifies_against_its_data(run, inputs):
    verdict = pygmh.verify_run(FROZEN / run, data=[FROZEN / name for name in inputs])
    assert verdict.problems == []
    assert "rebuilt from form_b.csv" in repr(verdict)


def test_the_frozen_plan_gives_its_tables_again(tmp_path):
    folder = shutil.copytree(FROZEN, tmp_path / "frozen")
    pygmh.run_plan(folder / "plan.toml", folder / "again")
    for name in ("results", "pooled", "summary", "gaps", "flags_by_fact", "bundles", "distractors"):
        now, then = (pd.read_csv(folder / run / f"{name}.csv") for run in ("again", "run"))
        if "flag_history" in then:  # Version 2 let an inconclusive A clear a flag.
            is_open = then["previous_class"].str.match("B|C") & then["inconclusive"]
            then["flag_history"] = then["flag_history"].mask(is_open, "open")
        if name == "summary":
            now = now[now["form"] != "(pooled)"]
        kept = then.columns.difference(["note", "caution"])
        pd.testing.assert_frame_equal(now[kept], then[kept], rtol=1e-10)
