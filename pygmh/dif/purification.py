"""Taking items with DIF out of the matching score.

Every rule works along the first axis, which is the item. So a simulation can add an axis of its
own, and purify many data sets in step.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pygmh._base.arrays import Flags, Floats, Integers, ratio
from pygmh.dif.classes import LARGE, UNCLASSIFIED, severities, two_sided_quantile
from pygmh.dif.settings import Settings
from pygmh.dif.statistics import Columns
from pygmh.dif.tabulate.passes import Pass, Screened

MEDIAN_DISTANCE = 0.75
MOST_ITERATIONS = 10
STEPWISE_DELTA = 0.5
STEPWISE_EFFECT_SIZE = 0.085
# Stepwise purification of a long test has hundreds of passes, each as large as the last.
_MOST_STRATA_BETWEEN = 100_000
_TIE = 1 - 1e-10

Screen: TypeAlias = Callable[[Flags, Screened | None], Screened]
"""One pass over all items on the given anchors, which may reuse the pass before it."""


@dataclass(frozen=True, eq=False)
class Purified:
    passes: tuple[Pass, ...]
    """The first and the last always keep their tables."""
    unpurified: Columns
    """The statistics of the first pass."""
    statistics: Columns
    """Those of the last pass."""
    outcome: NDArray[np.object_]
    """Converged, or what stopped it: empty, cycle or limit."""


class _State(NamedTuple):
    history: list[Flags]
    """The anchors of each pass so far. Only the first pass's anchors can ever be anchors."""
    statistics: Columns
    settings: Settings
    tie_order: Integers

    @property
    def varying(self) -> Flags:
        # An item on which everyone has one score adds nothing to the matching. It counts neither
        # as a remaining anchor nor towards half the items, so its presence changes no other row.
        return np.asarray(self.history[0] & (self.statistics["categories"] > 1))


_Proposal: TypeAlias = tuple[Flags, dict[str, Any]]
"""The next anchors, and whether each reason to stop applies. The first that does is reported."""


def purify(screen: Screen, anchors: Flags, settings: Settings, tie_order: Integers) -> Purified:
    """`tie_order` lists the items in the order in which equal statistics are dropped."""
    first = last = screen(anchors, None)
    passes, strata_between = [first.step], 0
    outcome = np.full(anchors.shape[1:], "", dtype=object)
    while True:
        history = [step.anchors for step in passes]
        state = _State(history, last.statistics, settings, tie_order)
        proposed, stops = _RULES[settings.purification](state)
        for name, applies in stops.items():
            outcome[(outcome == "") & applies] = name
        is_running = outcome == ""
        if not np.any(is_running):
            return Purified(tuple(passes), first.statistics, last.statistics, outcome)
        last = screen(np.where(is_running, proposed, history[-1]), last)
        if len(passes) > 1:
            strata_between += len(passes[-1].tables.score)
            if strata_between > _MOST_STRATA_BETWEEN:
                passes[-1] = passes[-1].without_tables()
        passes.append(last.step)


def _none(state: _State) -> _Proposal:
    return state.history[-1], {"converged": True}


def _median(state: _State) -> _Proposal:
    """Purifying only chooses the zero of the delta scale, and the median is a stable zero."""
    if len(state.history) == 2:
        return _none(state)
    anchors, statistics, alpha = state.history[0], state.statistics, state.settings.alpha
    delta = statistics["delta"]
    has_class = anchors & (severities(statistics, state.settings) != UNCLASSIFIED)
    centre = _median_of(delta, has_class)
    distance = np.abs(delta - np.where(np.isfinite(centre), centre, np.nan))
    is_sure = np.where(
        np.isinf(delta),
        statistics["pvalue"] < alpha,
        ratio(distance, statistics["delta_se"]) > two_sided_quantile(alpha),
    )
    is_far = (distance >= MEDIAN_DISTANCE) & (_TIE * distance > _median_of(distance, has_class))
    leaves = has_class & is_far & is_sure
    return anchors & ~leaves, {"converged": ~leaves.any(axis=0)}


def _median_of(values: Floats, counted: Flags) -> Floats:
    """NaN if no item is counted. (`np.nanmedian` would warn of that, and is slow.)"""
    ordered, count = np.sort(np.where(counted, values, np.nan), axis=0), counted.sum(axis=0)
    middle = np.take_along_axis(ordered, np.array([(count - 1) // 2, count // 2]), axis=0)
    with np.errstate(invalid="ignore"):  # The two can be infinite, with opposite signs.
        return np.asarray(middle.sum(axis=0) / 2)


def _two_stage(state: _State) -> _Proposal:
    return _none(state) if len(state.history) == 2 else _iterative(state)


def _iterative(state: _State) -> _Proposal:
    *earlier, anchors = state.history
    if state.settings.purify_on == "class_c":
        flagged = severities(state.statistics, state.settings) == LARGE
    else:
        flagged = state.statistics["pvalue"] < state.settings.alpha
    proposed = state.history[0] & ~flagged
    return proposed, {
        "converged": (proposed == anchors).all(axis=0),
        "empty": ~(proposed & state.varying).any(axis=0),
        "cycle": np.any([(proposed == seen).all(axis=0) for seen in earlier], axis=0),
        "limit": len(earlier) == MOST_ITERATIONS,
    }


def _stepwise(state: _State) -> _Proposal:
    anchors, statistics, order = state.history[-1], state.statistics, state.tie_order
    is_notable = np.where(
        statistics["is_polytomous"],
        np.abs(statistics["effect_size"]) >= STEPWISE_EFFECT_SIZE,
        np.abs(statistics["delta"]) >= STEPWISE_DELTA,
    )
    candidates = anchors & (statistics["pvalue"] < state.settings.alpha) & is_notable
    size = np.where(candidates, statistics["statistic"], -1)
    worst = order[(size >= _TIE * size.max(axis=0))[order].argmax(axis=0)]
    dropped = (state.history[0] & ~anchors).sum(axis=0)
    return anchors & np.not_equal.outer(np.arange(len(anchors)), worst), {
        "converged": ~candidates.any(axis=0),
        "limit": dropped >= state.varying.sum(axis=0) // 2,
    }


_RULES: dict[str, Callable[[_State], _Proposal]] = {
    "none": _none,
    "median": _median,
    "two-stage": _two_stage,
    "iterative": _iterative,
    "stepwise": _stepwise,
}
