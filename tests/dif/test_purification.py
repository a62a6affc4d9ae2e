"""The stopping rules, on scripted passes."""

from unittest.mock import Mock

import numpy as np
import pytest

from pygmh.dif.purification import purify
from pygmh.dif.settings import Settings
from pygmh.dif.tabulate.passes import Pass, Screened


def scripted(statistics_of_pass, method, anchors, tie_order=None):
    """Returns who is out in each pass, and the outcome."""
    done = []

    def screen(anchors, before):
        done.append(anchors)
        return Screened(Pass(anchors, anchors, Mock(score=[])), statistics_of_pass(len(done) - 1))

    order = np.array(tie_order or range(len(anchors)))
    result = purify(screen, anchors, Settings(purification=method), order)
    return [np.flatnonzero(~step.anchors).tolist() for step in result.passes], result.outcome.item()


def run(method, flagged_by_pass, items=4, tie_order=None, field_test=()):
    """Each pass flags the next set of items, all equally."""

    def statistics(number):
        flagged = np.isin(range(items), flagged_by_pass[min(number, len(flagged_by_pass) - 1)])
        effects = dict.fromkeys(["statistic", "delta", "effect_size"], flagged * 9.0)
        kinds = {"categories": np.full(items, 2), "is_polytomous": np.zeros(items, bool)}
        return effects | kinds | {"pvalue": np.where(flagged, 0.01, 0.5)}

    return scripted(statistics, method, ~np.isin(range(items), field_test), tie_order)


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


@pytest.mark.parametrize("method", ["two-stage", "iterative", "stepwise"])
def test_a_field_test_item_never_becomes_an_anchor(method):
    assert run(method, [[0]], field_test=[3]) == ([[3], [0, 3]], "converged")


@pytest.mark.parametrize(
    ("deltas", "changes", "leave"),
    [
        ([0, 0.1, -0.1, 0.74, -0.75], {}, [4]),
        ([2, 2.1, 1.9, 0, 2], {}, [3]),  # The zero of the scale is the median, not 0.
        ([-2, -1, 0, 1, 2], {}, [0, 4]),  # Half the items always stay.
        ([-1.1, 2.3], {}, []),
        ([0, 0, 0, 1, 1], {"delta_se": [0.1, 0.1, 0.1, 0.51, 0.511]}, [3]),
        ([0, 0, 0, np.inf, -np.inf], {"pvalue": [1, 1, 1, 0.04, 0.05]}, [3]),
        ([np.inf, np.inf, 0], {}, []),
        ([0, 0, 1, 1, 1], {"matched_focal": [50, 50, 50, 49, 49]}, [2]),
        ([0, 0, 3], {"matched_focal": [49, 49, 49]}, []),
    ],
)
def test_the_median_rule(deltas, changes, leave):
    usual = {"delta_se": 0.1, "pvalue": 0.01, "is_polytomous": False, "effect_size": 0}
    usual |= {"matched_reference": 50, "matched_focal": 50, "delta": deltas}
    first = {name: np.broadcast_to(x, len(deltas)) for name, x in (usual | changes).items()}
    passes, outcome = scripted(lambda _: first, "median", np.ones(len(deltas), bool))
    assert (passes, outcome) == ([[], leave] if leave else [[]], "converged")
