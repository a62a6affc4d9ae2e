"""From cells to scores: what must give the plain scores' results, and what must be refused."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.errors import InputError
from pygmh.api import detect_dif, inspect_items
from pygmh.qualify.harness import (
    BINARY,
    BY_GROUP,
    ITEMS,
    Check,
    Checks,
    analysed,
    attempt,
    command,
    demo,
    holds,
    numeric,
    same_results,
    says,
)
from pygmh.tables.build.rows import stratified_table
from pygmh.tables.diagnostics import breslow_day_test
from pygmh.tables.gmh import gmh_test
from pygmh.tables.mh import mh_test

_Analysis = tuple[pd.DataFrame, dict[str, Any]]


def _spellings(data: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    """Other ways to write the same scores, and the settings that say so."""
    is_even = data["id"] % 2 == 0

    def answers(item: str, right: Any, wrong: Any) -> pd.DataFrame:
        return data.assign(**{item: np.where(data[item] == 1, right, wrong)})

    scored = dict.fromkeys(data.filter(like="Q"), "scored")
    yield "a key", answers("Q4", "B", np.where(is_even, "A", "C")), {"key": scored | {"Q4": "B"}}
    either = answers("Q4", np.where(is_even, "A", "C"), "B")
    yield "two right answers", either, {"key": scored | {"Q4": "A|C"}}
    yield "options that look alike", answers("Q4", "10²", "102"), {"key": scored | {"Q4": "10²"}}
    words = {"never": 0, "often": 1}
    yield "words for scores", answers("Q4", "often", "never"), {"recode": {"Q4": words}}
    yield "a platform's scores", answers("Q4", "1.00 / 1", "0.00 / 1"), {}
    yield "a code for omitted", answers("Q4", 1, np.where(is_even, 8, 0)), {"omitted": [8]}
    yield (
        "blanks that are wrong",
        answers("Q4", 1, np.where(is_even, np.nan, 0)),
        {"missing": "zero"},
    )
    turned = data.assign(Q4=1 - data["Q4"], Q18=3 - data["Q18"])
    yield "items worded in reverse", turned, {"reverse": ["Q4", "Q18"]}
    items = data.filter(like="Q")
    yield "a signed scale", data.assign(**(items - 1)), {"min_score": -1}
    rules = {"*": {0: 0, 1: 1, 2: 2, 3: 3, 9: "omitted"}, "Q4": {10: 1, 11: 1, 70: 0}}
    coded = answers("Q4", np.where(is_even, 10, 11), np.where(is_even, 70, 9))
    yield "scoring rules", coded, {"scoring": rules}
    draft = inspect_items(coded.filter(like="Q"), omitted=[9]).values
    draft["score"] = draft["score"].mask(draft["score"] == "?", draft["suggestion"])
    yield "a draft with its suggestions", coded, {"scoring": draft}
    from_one = data.assign(**(items + 1).mask(items.eq(0).mul(is_even, axis=0), 8))
    yield "omissions on a scale from 1", from_one, {"omitted": [8]}
    yield "half points", data.assign(**(items / 2)), {}


def scoring_checks() -> Checks:
    data = demo()
    expected = analysed(data).table
    for case, spelt, options in _spellings(data):
        yield from same_results(case, expected, analysed(spelt, **options).table)

    # Someone whose last answer is to Q3 omitted Q2, and did not reach the rest.
    case, is_slow = "a timed test", data["id"] % 10 == 0
    later = [item for item in ITEMS if item not in ("Q1", "Q2", "Q3")]
    timed, coded = data.astype(dict.fromkeys(ITEMS, float)), data.copy()
    timed.loc[is_slow, ["Q2", *later]] = np.nan
    coded.loc[is_slow, "Q2"], coded.loc[is_slow, later] = 0, 9
    expected = analysed(coded, not_reached=[9]).table
    yield from same_results(case, expected, analysed(timed, missing="timed").table)

    data.to_csv("data.csv", index=False)
    case = "a scoring file"
    command("inspect data.csv --items Q* --out rules.csv")
    command(f"dif data.csv --scoring rules.csv {BY_GROUP} --out run")
    yield from same_results(case, analysed(data).table, pd.read_csv("run/results.csv"))
    verify = "verify run --data data.csv --data rules.csv"
    yield Check(case, "verify's exit status", "0", str(attempt(verify).status))
    pd.read_csv("rules.csv").replace({"score": {3: 2}}).to_csv("rules.csv", index=False)
    yield Check(case, "the same with another score", "1", str(attempt(verify).status))


def inspection_checks() -> Checks:
    items = demo().filter(like="Q")
    case, found, total = "the demo", inspect_items(items), items.sum(axis=1)
    alpha = len(ITEMS) / (len(ITEMS) - 1) * (1 - items.var().sum() / total.var())
    yield numeric(case, "Cronbach's alpha", alpha, found.reliability)
    for item, correlation in zip(ITEMS, found.items["item_rest_correlation"], strict=True):
        expected = items[item].corr(total - items[item])
        yield numeric(case, f"{item}: item-rest correlation", expected, correlation)
    for row in found.values.query("item in ['Q4', 'Q18']").to_dict("records"):
        item, value = row["item"], int(row["value"])
        rest = (total - items[item])[items[item] == value]
        yield numeric(case, f"{item} = {value}: people", len(rest), row["people"])
        yield numeric(case, f"{item} = {value}: mean rest", rest.mean(), row["mean_rest"])


def _refused(case: str, words: str, call: Callable[[], object]) -> Check:
    try:
        call()
        message = "no refusal"
    except InputError as refusal:
        message = str(refusal)
    return says(case, "the refusal", words, message)


def accident_checks() -> Checks:
    data = demo()
    items, is_rare = data.filter(like="Q"), data["id"] % 50 == 0
    total = items.sum(axis=1)
    from_one = (data[BINARY] + 1).mask(np.random.default_rng(0).random((len(data), 8)) < 0.03, 0)
    key = np.resize([1, 2, 3, 4], len(BINARY))
    others = np.random.default_rng(0).integers(0, 3, (len(data), len(BINARY)))
    chosen = pd.DataFrame(np.where(data[BINARY], key, (key + others) % 4 + 1), columns=BINARY)
    accidents: dict[str, tuple[str, _Analysis]] = {
        "a reversed item": ("reverse='Q18'", (data.assign(Q18=3 - data["Q18"]), {})),
        "options taken for scores": ("`key`", (chosen.assign(group=data["group"]), {})),
        "an item twice": ("'Qcopy' repeats 'Q4'", (data.assign(Qcopy=data["Q4"]), {})),
        "a value that the rules leave out": (
            "value 3",
            (data, {"scoring": {"*": {0: 0, 1: 1, 2: 2}}}),
        ),
        "a rare 0 for no answer": ("missing_codes='0'", (from_one.assign(group=data["group"]), {})),
        "a subtotal": (
            "'Qsum' follows from a sum",
            (data.assign(Qsum=data[BINARY[:3]].sum(axis=1)), {}),
        ),
        "a code in match": ("match_codes='-99'", (data, {"match": total.mask(is_rare, -99)})),
        "a code among scores": (
            "`missing_codes='9'`",
            (data.assign(Q1=data["Q1"].mask(is_rare, 9)), {}),
        ),
    }
    for case, (words, (spoilt, options)) in accidents.items():
        yield _refused(case, words, partial(analysed, spoilt, **options))

    stray = analysed(data.assign(Q4=data["Q4"].mask(data.index == 0, 2))).table
    yield Check("one stray cell", "its item's class", "C-", stray["dif_class"][ITEMS.index("Q4")])
    case, turned = "a reversed item", data.assign(Q4=1 - data["Q4"])
    studied = analysed(turned, field_test=["Q4"]).table["dif_class"][ITEMS.index("Q4")]
    yield Check(case, "its class as a field-test item", "none", studied or "none")
    meant = analysed(turned, as_is=["Q4"]).table["dif_class"][ITEMS.index("Q4")]
    yield Check(case, "its class if it is meant as it is", "C+", meant)


def refusal_checks() -> Checks:
    data = demo()
    items, group = data.filter(like="Q"), data["group"]
    scattered = data.assign(**items.mask(np.random.default_rng(0).random(items.shape) < 0.5))
    words = pd.DataFrame({"arm": list("ababab"), "pain": ["high", "low", "medium"] * 2})
    counted = words.assign(id=[1, 2, 3, 4, 5, 1], n=1.5)
    attempts: dict[str, tuple[str, Callable[[], object]]] = {
        "a negative count": ("not negative", lambda: gmh_test([[1, -1], [2, 3]])),
        "three columns in mh_test": ("2 x 2", lambda: mh_test([[1, 2, 3], [4, 5, 6]])),
        "scores for unordered words": (
            "no order",
            lambda: gmh_test(stratified_table(words, "arm", "pain"), "correlation"),
        ),
        "sampling weights as counts": (
            "sampling_weight",
            lambda: stratified_table(counted, "arm", "pain", weight="n"),
        ),
        "a subject counted twice": (
            "id = 1",
            lambda: stratified_table(counted, "arm", "pain", id="id"),
        ),
        "answers with no key": ("`key`", lambda: analysed(data.assign(Q1="A"))),
        "a random part of a bank": ("missing='bank'", lambda: analysed(scattered)),
        "two spellings of a group": (
            "case or spacing",
            lambda: analysed(data.assign(group=group.mask(group.index < 3, "north"))),
        ),
        "groups of other people": (
            "same people",
            lambda: detect_dif(items, group.set_axis(group.index + 1), reference="North"),
        ),
        "a setting that a preset would override": (
            "cannot be stepwise",
            lambda: analysed(data, preset="naep", purification="stepwise"),
        ),
        "nothing to test": ("No item could be tested", lambda: analysed(data[["group", "Q1"]])),
    }
    for case, (cause, call) in attempts.items():
        yield _refused(case, cause, call)
    pairs = breslow_day_test([[[1, 0], [0, 1]]] * 40 + [[[0, 1], [1, 0]]] * 20)
    yield holds("matched pairs", "Breslow-Day's p-value is withheld", np.isnan(pairs.pvalue))
    data.to_csv("data.csv")
    case, finished = "a misspelt item", attempt(f"dif data.csv --items Q1,Q22 {BY_GROUP}")
    yield says(case, "the refusal", "'Q22'", finished.errors)
    yield Check(case, "the exit status", "2", str(finished.status))
