"""The stopping rules, on scripted passes."""

import numpy as np
import pytest

from pygmh.dif.purification import purify
from pygmh.dif.settings import Settings


def run(method, flagged_by_pass, items=4, tie_order=None):
    """Each pass flags the next set of items, all equally. Returns who is out in each pass."""
    passes = []

    def screen(anchors):
        flagged = np.isin(range(items), flagged_by_pass[min(len(passes), len(flagged_by_pass) - 1)])
        passes.append(np.flatnonzero(~anchors).tolist())
        effects = dict.fromkeys(["statistic", "delta", "effect_size"], flagged * 9.0)
        return effects | {"pvalue": np.where(flagged, 0.01, 0.5), "categories": np.full(items, 2)}

    order = np.array(tie_order or range(items))
    result = purify(screen, np.ones((items, 1), bool), Settings(purification=method), order)
    assert np.flatnonzero(~result.anchors).tolist() == passes[-1]
    return passes, result.outcome[0]


@pytest.mark.parametrize(
    ("method", "flagged", "passes", "outcome"),
    [
        ("none", [[0]], [[]], "converged"),
        ("two-stage", [[0, 1], [2]], [[], [0, 1]], "converged"),
        ("two-stage", [[0, 1, 2, 3]], [[]], "empty"),
        ("iterative", [[0, 1], [0], [0]], [[], [0, 1], [0]], "converged"),
        ("iterative", [[0], [1], [0]], [[], [0], [1]], "cycle"),
        ("iterative", [[0], []], [[], [0]], "cycle"),
        ("iterative", [[0], [0, 1, 2, 3]], [[], [0]], "empty"),
        ("stepwise", [[2], [2]], [[], [2]], "converged"),
        ("stepwise", [[1, 2]], [[], [1], [1, 2]], "converged"),
        ("stepwise", [[0, 1, 2]], [[], [0], [0, 1]], "limit"),
    ],
)
def test_the_passes_and_the_outcome(method, flagged, passes, outcome):
    assert run(method, flagged) == (passes, outcome)


def test_iterative_stops_after_ten_rounds():
    passes, outcome = run("iterative", [[item] for item in range(20)], items=20)
    assert (len(passes), passes[-1], outcome) == (11, [9], "limit")


def test_ties_follow_the_given_order():
    assert run("stepwise", [[1, 3], []], tie_order=[3, 2, 1, 0])[0] == [[], [3]]
