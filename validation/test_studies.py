"""Both papers' studies, in small, against an independent simulation of the same designs."""

import io

import numpy as np
import pandas as pd
import pytest

REPLICATIONS = 100


@pytest.mark.shared
@pytest.mark.slow
@pytest.mark.parametrize(
    ("study", "independent_replications"), [("fidalgo-quintanilla", 4000), ("khalid", 2000)]
)
def test_rates_lie_within_monte_carlo_error(study, independent_replications, cli, shared):
    printed = cli("study", study, "--replications", REPLICATIONS, "--format", "csv", "--workers", 1)
    ours = pd.read_csv(io.StringIO(printed.stdout), dtype=str)
    theirs = pd.read_csv(shared / "cases" / f"study_{study.replace('-', '_')}.csv", dtype=str)
    keys = list(theirs.columns[:-2])
    assert list(ours.columns) == [*keys, "rate", "se", "published"]
    pd.testing.assert_frame_equal(ours[keys], theirs[keys])
    np.testing.assert_array_equal(
        ours["published"].astype(float), theirs["published"].astype(float)
    )

    gap = ours["rate"].astype(float) - theirs["independent"].astype(float)
    error = ours["se"].astype(float) * np.sqrt(1 + REPLICATIONS / independent_replications)
    # A rate near 0 or 1 can have an estimated error of 0, so one replication's worth is added.
    assert (gap.abs() <= 4.5 * error + 1 / REPLICATIONS).all()
    # The mean absolute value of a normal error is 0.8 of its standard deviation.
    assert gap.abs().mean() < 1.1 * error.mean()
