"""A power analysis as text and as a page."""

import textwrap

import numpy as np
import pandas as pd

from pygmh._base import text
from pygmh.report.study.findings import CHANCE_NAMES, level_name
from pygmh.simulation.formats import MIN_GROUP_SIZE
from pygmh.simulation.power import LARGEST_FOCAL, PowerResult

_EVENTS = {"power": "a significant test", "flag": "a flag (class B or C)", "class_c": "class C"}


def power_text(result: PowerResult) -> str:
    caption, cells = _table(result)
    paragraphs = [
        textwrap.fill(words, text.WIDTH) for words in (power_answer(result), _setting(result))
    ]
    return "\n\n".join([*paragraphs, f"{caption}\n{text.columns(cells, left=0)}"])


def power_page(result: PowerResult) -> str:
    from pygmh.report.pages import render
    from pygmh.report.study.plots import plot_power

    caption, cells = _table(result)
    return render(
        "study.html",
        title=result.design.title,
        lead=power_answer(result),
        paragraphs=[_setting(result)],
        plots=[(plot_power(result), "The chance of finding the DIF, by the focal group's size.")],
        tables=[(caption, [cells])],
        conclusion=[],
    )


def power_answer(result: PowerResult) -> str:
    rates = result.curve.pivot(index="n_focal", columns="measure", values="rate")
    size = result.n_focal or rates.index[-1]
    unclassed = float(np.interp(size, rates.index, rates["no_class"]))
    if min(size, result.design.cells[0].sizes[0]) < MIN_GROUP_SIZE:
        unclassed = 1
    answer = _describe_size(result, rates, gives_classes=unclassed < 1)
    rule = f"a class needs {MIN_GROUP_SIZE} matched people in each group"
    if unclassed == 1:
        return f"{answer} The sample is too small for any class or flag, since {rule}."
    if unclassed >= 0.01:
        return f"{answer} The item gets no class {unclassed:.0%} of the time, since {rule}."
    return answer


def _describe_size(result: PowerResult, rates: pd.DataFrame, gives_classes: bool) -> str:
    if result.n_focal is None:
        return _no_size(result)
    if result.interval is None:
        chances = rates.loc[result.n_focal]
        of_flag = f", and that of a flag (class B or C) is {chances['flag']:.0%}"
        return (
            f"With {text.people(result.n_focal)} in the focal group, the chance of a significant "
            f"test is {chances['power']:.0%}{of_flag if gives_classes else ''}."
        )
    low, high = result.interval
    upper = f"over {LARGEST_FOCAL:,}" if high is None else f"{high:,}"
    event, target = _EVENTS[result.criterion], _percent(result.target)
    answer = (
        f"About {result.n_focal:,} focal people (95% interval {low:,} to {upper}) give {event} "
        f"{target} of the time."
    )
    if result.n_focal == rates.index[0]:
        answer = (
            f"Even {result.n_focal:,} focal people, the fewest for which pygmh gives {event}, "
            f"give it at least {target} of the time (95% interval {low:,} to {upper} people)."
        )
    elif result.criterion == "power" and gives_classes:
        # As a share of the significant tests, the flags cannot come out above them.
        share = np.interp(result.n_focal, rates.index, (rates["flag"] / rates["power"]).fillna(0))
        answer += f" Of those significant tests, about {share:.0%} are flags (class B or C)."
    return answer


def _no_size(result: PowerResult) -> str:
    best = result.curve.loc[result.curve["measure"] == result.criterion, "rate"].max()
    answer = (
        f"No focal group of up to {LARGEST_FOCAL:,} people was shown to give "
        f"{_EVENTS[result.criterion]} {_percent(result.target)} of the time."
    )
    if best >= (result.target or 0):
        return f"{answer} The chance levels off near that; more replications may settle it."
    return f"{answer} The reference group or the DIF is too small."


def _percent(chance: float | None) -> str:
    return f"{100 * (chance or 0):g}%"


def _setting(result: PowerResult) -> str:
    design, cell = result.design, result.design.cells[0]
    purification = level_name("purification", design.outcomes[0].purification)
    words = (
        f"Item {design.dif_items[0]} of {len(design.test)} has {cell.pattern} DIF with a shift of "
        f"{cell.size_of_shift:g}. The reference group has {text.people(cell.sizes[0])}, and the "
        f"focal group's mean ability is {cell.focal_mean:g}. Each of "
        f"{result.curve['n_focal'].nunique()} sizes was simulated "
        f"{text.counted(design.replications, 'time')}, with "
        f"{'no' if purification == 'none' else purification} purification and a significance "
        f"level of {design.alpha:g}."
    )
    if result.fitted is not None:
        return (
            f"{words} The answer is read from a curve fitted to them. Its interval is for Monte "
            "Carlo error, and narrows with more replications."
        )
    if design.replications == 1:
        return words
    error = result.curve["se"].max()
    return f"{words} No chance has a Monte Carlo standard error above {error:.3f}."


def _table(result: PowerResult) -> tuple[str, dict[str, list[str]]]:
    """Beside a fitted size stand only fitted chances, since a raw one could contradict it."""
    if result.fitted is None:
        rates = result.curve.pivot(index="n_focal", columns="measure", values="rate")
        caption = "Chances by the size of the focal group"
        columns = {name: rates[measure] for measure, name in CHANCE_NAMES.items()}
    else:
        sizes = sorted(filter(None, {*result.curve["n_focal"], result.n_focal}))
        rates = result.fitted.set_index("n_focal").loc[sizes]
        caption = f"The fitted chance of {_EVENTS[result.criterion]}, with its 95% interval"
        columns = {name: rates[name] for name in ("chance", "low", "high")}
    cells = {name: [text.number(rate, 3) for rate in column] for name, column in columns.items()}
    return caption, {"focal size": [f"{size:,}" for size in rates.index], **cells}
