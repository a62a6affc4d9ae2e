"""A plan with everything that a programme's year adds, worked again by hand and by `verify`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pygmh.qualify.check import Check, Checks, found, holds, numeric, says
from pygmh.qualify.harness import (
    BINARY,
    BY_GROUP,
    analysed,
    command,
    command_table,
    demo,
    odds_ratio,
    same_results,
    verified,
)
from pygmh.runs.execute import run_plan
from pygmh.runs.folder import write_run

_BUNDLE = ["Q3", "Q4", "Q9"]
_PLAN = """
version = 2
pool = true
previous = "last-year"
item_info = "facts.csv"
bundles = "task"
distractors = true
settings = { purification = "none" }
forms = [
    { name = "A", file = "A.csv", items = "Q*", key = "key.csv" },
    { name = "B", file = "B.csv", items = "Q*", key = "key.csv" },
]
comparisons = [{ group = "group", reference = "North" }]
"""


def _write_the_year() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores and the answers. The key is A, and last year's run had South as its reference."""
    data = demo()[["id", "group", *BINARY]]
    data = data.assign(form=np.where(data["id"] % 2, "A", "B"))
    wrong = np.random.default_rng(0).choice(["B", "C"], (len(data), len(BINARY)))
    answers = data.assign(**pd.DataFrame(np.where(data[BINARY], "A", wrong), columns=BINARY))
    for form, rows in answers.groupby("form"):
        rows.to_csv(f"{form}.csv", index=False)
    items = pd.DataFrame({"item": BINARY})
    items.assign(key="A").to_csv("key.csv", index=False)
    items.assign(task=np.where(items["item"].isin(_BUNDLE), "T", "")).to_csv(
        "facts.csv", index=False
    )
    write_run(analysed(data.drop(columns="Q9"), reference="South"), "last-year")
    Path("plan.toml").write_text(_PLAN, encoding="utf-8")
    return data, answers


def _row(name: str, **labels: str) -> Any:
    table = pd.read_csv(Path("year", name))
    return table[(table[list(labels)] == pd.Series(labels)).all(axis=1)].iloc[0]


def by_hand_checks() -> Checks:
    data, answers = _write_the_year()
    run_plan("plan.toml", "year")
    total, is_focal, on_a = data[BINARY].sum(axis=1), data["group"] == "South", data["form"] == "A"

    case, pooled = "two forms, pooled", _row("pooled.csv", item="Q4")
    expected = odds_ratio(data["Q4"], is_focal, 2 * total + on_a)
    yield numeric(case, "Q4: odds_ratio", expected, pooled["odds_ratio"])
    a, b = (_row("results.csv", form=form, item="Q4") for form in "AB")
    expected = (a["delta"] - b["delta"]) ** 2 / (a["delta_se"] ** 2 + b["delta_se"] ** 2)
    yield numeric(case, "Q4: q_forms", expected, pooled["q_forms"])

    case, then = "last year, from the other side", pd.read_csv("last-year/results.csv")
    expected = -then["delta"][then["item"] == "Q4"].item()
    yield numeric(case, "Q4: previous_delta", expected, pooled["previous_delta"])
    for item, history in (("Q4", "repeated"), ("Q9", "new")):
        obtained = _row("pooled.csv", item=item)["flag_history"]
        yield Check(case, f"{item}: flag_history", history, str(obtained))

    yield from _one_form_checks(data[on_a], answers[on_a])
    yield from _open_flag_checks(data)
    yield from _pooled_review_checks(data)

    is_able = data[BINARY[:4]].sum(axis=1) > 2
    routed = {**data[BINARY[4:6]].mask(is_able), **data[BINARY[6:]].mask(~is_able)}
    data.assign(**routed).to_csv("stages.csv", index=False)
    shown = command(f"dif stages.csv --items Q* {BY_GROUP}")
    yield says("a multistage test", "the terminal", "gap between the groups is not given", shown)


def _open_flag_checks(data: pd.DataFrame) -> Checks:
    """Q4 is flagged, and then absent, too thinly sampled to tell, and flagged again."""
    sittings = [
        data.drop(columns="Q4"),
        data[:150].assign(Q4=data["Q5"][::-1].to_numpy()[:150]),
        data,
    ]
    write_run(analysed(data), "0")
    for number, sitting in enumerate(sittings, start=1):
        sitting.to_csv("sitting.csv", index=False)
        command(f"dif sitting.csv --items Q* {BY_GROUP} --previous {number - 1} --out {number}")
    thin, last = (pd.read_csv(f"{run}/results.csv", index_col="item") for run in (2, 3))
    case = "a flag through an absence and an inconclusive A"
    history = " ".join(str(rows["flag_history"]["Q4"]) for rows in (thin, last))
    yield Check(case, "Q4: flag_history", "open repeated", history)
    counted = pd.read_csv("2/summary.csv")["inconclusive"].item()
    yield numeric(case, "summary.csv: inconclusive", thin["inconclusive"].sum(), counted)


def _pooled_review_checks(data: pd.DataFrame) -> Checks:
    """No form has enough people for a class, so only pooling can flag an item."""
    for form, rows in data.groupby("form"):
        rows.to_csv(f"{form}.csv", index=False)
    forms = ", ".join(f'{{ file = "{form}.csv", items = "Q*" }}' for form in "AB")
    comparison = '{ group = "group", reference = "North", min_focal_size = 500 }'
    plan = f"pool = true\nforms = [{forms}]\ncomparisons = [{comparison}]"
    Path("small.toml").write_text(plan, encoding="utf-8")
    run_plan("small.toml", "small")
    page = Path("small/report.html").read_text(encoding="utf-8")
    cards = " ".join(sorted(found(r"<h4>(Q\d+): ", page).split()))
    yield Check("forms that are each too small", "the items to review", "Q13 Q4 Q9", cards)


def _one_form_checks(data: pd.DataFrame, answers: pd.DataFrame) -> Checks:
    total, is_focal = data[BINARY].sum(axis=1), data["group"] == "South"
    for option in "BC":
        expected = odds_ratio(answers["Q4"].map({"A": 1, option: 0}), is_focal, total)
        obtained = _row("distractors.csv", form="A", item="Q4", option=option)["odds_ratio"]
        yield numeric("distractors", f"Q4, option {option}: odds_ratio", expected, obtained)

    sums = data[_BUNDLE].sum(axis=1).groupby([total, is_focal]).agg(["mean", "size"])
    matched: Any = sums.unstack().dropna()
    differences = matched["mean", True] - matched["mean", False]
    expected = np.average(differences, weights=matched["size", True])
    yield numeric("a bundle", "smd", expected, _row("bundles.csv", form="A")["smd"])

    classes = pd.read_csv("year/results.csv").query("form == 'A'").set_index("item")["dif_class"]
    for name, items in (
        ("gap", BINARY),
        ("gap_without_flagged", list(classes.index[classes == "A"])),
    ):
        scores = data[items].sum(axis=1)
        within = scores - scores.groupby(is_focal).transform("mean")
        expected = (scores[is_focal].mean() - scores[~is_focal].mean()) / within.std(ddof=2)
        yield numeric("the gap between groups", name, expected, _row("gaps.csv", form="A")[name])

    for file, counted in (("summary.csv", classes), ("flags_by_fact.csv", classes[_BUNDLE])):
        row = _row(file, form="A")
        agrees = all(row[x] == (counted == x).sum() for x in ("A", "B-", "B+", "C-", "C+"))
        yield holds("counts of classes", f"{file} counts the rows of results.csv", agrees)


def scale_checks() -> Checks:
    data, scales = demo(), {"First": BINARY[:5], "Second": [*BINARY[5:], "Q17", "Q18"]}
    data.to_csv("data.csv", index=False)
    options = " ".join(f"--scale {name}={','.join(items)}" for name, items in scales.items())
    both = command_table(f"dif data.csv {options} {BY_GROUP}")
    alone = pd.concat([analysed(data[["group", *items]]).table for items in scales.values()])
    yield from same_results("two scales in one run", alone, both)


def plan_checks() -> Checks:
    _write_the_year()
    Path("plan.toml").write_text(_PLAN.replace('"none"', '"median"'), encoding="utf-8")
    command("run plan.toml --out year")
    inputs = ["plan.toml", "A.csv", "B.csv", "key.csv", "facts.csv", "last-year/results.csv"]
    yield from verified("a programme's year", "year", *inputs)
