"""Live comparisons through rpy2. A value must agree, or be what a known cause predicts."""

import os
import subprocess

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh import r
from pygmh._base.bundled import bundled
from pygmh.qualify.references import reference
from validation.generated import random_table

pytestmark = pytest.mark.r
PEERS = ["mantelhaen.test", "vcdExtra", "coin"]


def assert_explained(comparison):
    unexplained = comparison[~comparison["agrees"] & (comparison["note"] == "")]
    assert unexplained.empty, unexplained.to_string()


@pytest.mark.parametrize("peer", PEERS)
def test_generated_tables(peer):
    tables = [random_table(seed) for seed in range(40)]
    tables += [random_table(seed, 2, 2) for seed in range(40, 100)]
    comparisons = pd.concat([r.compare_table(table, peer) for table in tables])
    assert_explained(comparisons)
    assert comparisons["agrees"].mean() > 0.85


@pytest.mark.parametrize("peer", PEERS)
def test_fixed_tables_agree_outright(peer):
    for table in reference("peer_tables.json").values():
        assert r.compare_table(table, peer)["agrees"].all()


def test_a_difference_comes_with_its_cause():
    table = [[[1, 1], [1, 2]], [[1, 1], [1, 2]]]
    differing = r.compare_table(table).query("not agrees")
    assert set(differing["note"]) == {
        "R skips the continuity correction when the deviation is below 0.5"
    }


def test_uneven_scores_reach_r():
    data = pd.DataFrame({"dose": [0, 5, 10, 100] * 6, "ill": [0, 0, 1, 1, 0, 1, 0, 1] * 3})
    table = pygmh.stratified_table(data, "dose", "ill")
    assert r.compare_table(table, "vcdExtra")["agrees"].all()


def require_difr():
    is_installed = r.session.robjects().r("nzchar(system.file(package='difR'))")[0]
    if not (is_installed or os.environ.get("PYGMH_DIFR")):
        pytest.skip("difR is on CRAN only and is not installed; its recorded output is used")


@pytest.mark.parametrize("purification", ["none", "iterative"])
def test_difr_on_generated_responses(purification):
    require_difr()
    for seed in range(4):
        bank = pygmh.simulation.ItemBank.random(12, "2pl", np.random.default_rng(seed))
        responses, group = pygmh.simulation.simulate_test(
            bank, 400, 200, dif_items=[0], shift=1, seed=seed
        )
        assert_explained(
            r.compare_dif(responses, group, reference="reference", purification=purification)
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("mantelhaen.R", "1.42694622"),
        ("vcdextra.R", "1.52460666"),
        ("coin.R", "1.52460666"),
        ("known_differences.R", "1.426946"),
        ("record.R", "1.42694622"),
        ("difr.R", "log_variance"),
    ],
)
def test_each_script_runs_alone(script, expected, tmp_path):
    if script == "difr.R":
        require_difr()
    finished = subprocess.run(
        ["Rscript", bundled("r_scripts") / script],
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert finished.returncode == 0, finished.stderr
    assert expected in finished.stdout
