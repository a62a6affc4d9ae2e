"""Whatever says who is disadvantaged: sentences, signs and plots, from either group's side."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.bundled import DEMO
from pygmh.dif.result import DifResult
from pygmh.qualify.check import Check, Checks, found, holds, numeric, says
from pygmh.qualify.harness import BINARY, analysed, command, demo
from pygmh.runs.folder import write_run

# How the demo's responses were made.
_HARDER_FOR = {"South": "Q18 Q4 Q9", "North": "Q13"}


def _from_each_side(data: pd.DataFrame) -> Iterator[tuple[str, DifResult, str, str]]:
    for reference, focal in (("North", "South"), ("South", "North")):
        case = f"the demo, with {reference} as the reference"
        yield case, analysed(data, reference=reference), reference, focal


def _flagged(case: str, where: str, text: str) -> Checks:
    for group, items in _HARDER_FOR.items():
        named = found(r"Q\d+", found(rf"Flagged against {group}: ([^.]*)\.", text)).split()
        yield Check(case, f"{where}: flagged against {group}", items, " ".join(sorted(named)))


def sentence_checks() -> Checks:
    shown = command("demo")
    yield from _flagged("pygmh demo", "the terminal", shown)
    gap = found(r"South scored [\d.]+ SD (\w+) North", shown)
    yield Check("pygmh demo", "the terminal: South's scores against North's", "below", gap)
    yield says("pygmh demo", "the terminal's legend", "A minus is against the focal group", shown)
    row = analysed(pd.read_csv(DEMO)).table.set_index("item").loc["Q4"]
    line = "Q4 {dif_class} {delta:.2f} {delta_se:.2f} {smd:.3f} {effect_size:.3f}".format_map(row)
    yield says("pygmh demo", "the terminal's row for Q4", line, shown)

    for case, result, reference, focal in _from_each_side(pd.read_csv(DEMO)):
        yield from _flagged(case, "the summary", result.summary())
        yield from _flagged(case, "a notebook", result._repr_html_())
        write_run(result, reference)
        page = Path(reference, "report.html").read_text(encoding="utf-8")
        for words in (f"Left of zero disadvantages {focal}", f"A minus disadvantages {focal}"):
            yield says(case, "the report's legend", words, page)
        rows = result.table.set_index("item")
        for group, items in _HARDER_FOR.items():
            named = found(rf"(Q\d+): \w+ DIF \([^)]*\), disadvantages {group}", page).split()
            yield Check(case, f"the report: disadvantages {group}", items, " ".join(sorted(named)))
            flags, sign = rows.loc[items.split()], -1 if group == focal else 1
            yield holds(
                case,
                f"the class, delta and SMD of {items} are {'negative' if sign < 0 else 'positive'}",
                flags["dif_class"].str.endswith("-" if sign < 0 else "+").all()
                and (np.sign(flags[["delta", "smd"]]) == sign).all(axis=None),
            )
        about_q4 = found(r"Q4: \w+ DIF(.*?% of \w+.*?% of \w+)", page)
        south, north = (found(rf"(\d+)% of {group}", about_q4) for group in _HARDER_FOR)
        yield holds(case, "the report: fewer of South got Q4 right", int(south) < int(north))


def doubt_checks() -> Checks:
    data, case = demo(), "too few people for a class"
    result = analysed(data[:80])
    yield says(case, "the summary", "No item could be classed", result.summary())
    yield holds(case, "it does not say that no item is flagged", "is flagged" not in str(result))
    yield says(case, "the column of cautions", "too small", result.table["caution"][0])

    few, case = data[:150], "just enough people, of whom one has no equal"
    smaller = few["group"].value_counts().index[-1]
    score = few[BINARY].sum(axis=1).mask(few.index == (few["group"] == smaller).idxmax(), 9)
    options = {"match": score, "min_group_size": int((few["group"] == smaller).sum())}
    yield says(case, "the note", "--thick 3", analysed(few, **options).table["note"][0])
    yield holds(
        case, "thick gives a class", analysed(few, **options, thick=3).table["dif_class"][0]
    )

    result, case = analysed(data[:200]), "too few people to rule out large DIF"
    table = result.table[result.table["dif_class"] == "A"]
    unsure = table["item"][table["delta"].abs() + 1.96 * table["delta_se"] >= 1.5]
    named = found(r"Q\d+", found(r"Inconclusive [^:]*: ([^.]*)\.", result.summary())).split()
    expected, obtained = " ".join(unsure), " ".join(item for item in named if item in BINARY)
    yield Check(
        case, "the right-or-wrong items that are inconclusive", expected or "some", obtained
    )


def _lines(figure: Any) -> dict[str, Any]:
    """Each line's heights, under the name that the legend gives to its colour."""
    legend = figure.legends[0]
    colours = [line.get_color() for line in legend.get_lines()]
    names = dict(zip(colours, (text.get_text() for text in legend.get_texts()), strict=True))
    return {names[line.get_color()]: line for line in figure.axes[0].lines}


def plot_checks() -> Checks:
    from pygmh.report.dif_plots import plot_effects, plot_item, plot_score_distributions

    data = pd.read_csv(DEMO)
    for case, result, _, focal in _from_each_side(data):
        figure: Any = plot_effects(result)
        axes, title = figure.axes[0], figure.get_suptitle()
        yield says(case, "plot_effects: the title", f"Left of zero disadvantages {focal}", title)
        names = {
            y: x.get_text() for y, x in zip(axes.get_yticks(), axes.get_yticklabels(), strict=True)
        }
        points = [line for line in axes.lines if line.get_linestyle() == "None"]
        drawn = {names[y]: x for line in points for x, y in line.get_xydata()}
        for item, delta in result.table.set_index("item")["delta"][["Q4", "Q13"]].items():
            yield numeric(case, f"plot_effects: the point of {item}", delta, drawn[item])

        for item, group in (("Q4", "South"), ("Q13", "North")):
            lines = _lines(plot_item(result, item))
            grid = lines["South"].get_xdata()
            means = {name: np.interp(grid, *x.get_data()).mean() for name, x in lines.items()}
            lower = min(means, key=means.__getitem__)
            yield Check(case, f"plot_item: the lower line of {item}", group, lower)

        anchors = result.table["item"][result.table["anchor"]]
        for group, line in _lines(plot_score_distributions(result)).items():
            scores = data.loc[data["group"] == group, anchors].sum(axis=1)
            x, share = line.get_data()
            name = f"plot_score_distributions: {group}'s"
            yield numeric(case, f"{name} mean score", scores.mean(), x @ share)
            yield holds(case, f"{name} points have 10 people", share.min() * len(scores) > 9.99)
    yield from _plot_floor_checks(data)


def _plot_floor_checks(data: pd.DataFrame) -> Checks:
    """So few people would be plotted in fours and fives, were it not for the floor."""
    from pygmh.report.dif_plots import plot_item

    for people, points in ((9, 0), (19, 1)):
        is_kept = (data["group"] == "North") | ((data["group"] == "South").cumsum() <= people)
        result = analysed(data.assign(Q4=data["Q4"].where(is_kept)), field_test=["Q4"])
        drawn = len(_lines(plot_item(result, "Q4"))["South"].get_xdata())
        yield numeric(
            f"an item that {people} of a group answered", "plot_item: points", points, drawn
        )
