"""Random messy tests, under random rules, against the second implementation."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

import pygmh
from pygmh._base.errors import NothingToTestError
from pygmh.dif.input import responses as layouts
from pygmh.simulation import ItemBank, simulate_test
from pygmh.verify.second import decisions
from pygmh.verify.second.recount import Recount
from pygmh.verify.second.scores import scored
from pygmh.verify.second.statistics import generalized, screening_row
from pygmh.verify.verdict import agrees


@st.composite
def sittings(draw):
    generator = np.random.default_rng(draw(st.integers(0, 10**6)))
    people = draw(st.sampled_from([40, 150, 600]))
    parts = [
        simulate_test(
            ItemBank.random(count, model, generator),
            people,
            people // 2,
            dif_items=[0],
            shift=1.5,
            seed=generator,
        )
        for count, model in ((draw(st.integers(2, 5)), "2pl"), (2, "partial_credit"))
    ]
    scores = pd.concat([part for part, _ in parts], axis=1, ignore_index=True).astype(float)
    scores[1] *= 2
    people = pd.DataFrame({"group": parts[0][1]})
    options = {
        "purification": draw(
            st.sampled_from(["none", "median", "two-stage", "iterative", "stepwise"])
        )
    }
    if draw(st.booleans()):
        scores.loc[::2, 0] = np.nan
        scores.loc[generator.random(len(scores)) < 0.05, 2] = np.nan
        options["missing"] = draw(st.sampled_from(["prorate", "separate", "zero", "bank"]))
    if draw(st.booleans()):
        scores = scores.mask(scores.notna() & (generator.random(scores.shape) < 0.05), 8)
        options[draw(st.sampled_from(["omitted", "not_reached"]))] = [8]
    if draw(st.booleans()):
        people["by"] = generator.choice(["a", "b", None], len(scores), p=[0.6, 0.35, 0.05])
    matching = draw(st.sampled_from(["sum", "sum", "field test", "anchor", "whole", "continuous"]))
    if matching == "field test":
        options["field_test"] = [2]
    elif matching != "sum":
        options["purification"] = "none"
    if matching == "anchor":
        options["anchor"] = [0, 3]
    if matching in ("whole", "continuous"):
        people["match"] = generator.normal(0, 3, len(scores)).round(matching == "continuous")
        people.loc[0, "match"] = np.nan
        options |= {"match_codes": "none", "missing": "prorate"}
    options["thick"] = draw(st.sampled_from([None, None, 1, 8]))
    return scores, people, options | {"min_group_size": 10, "max_score": 3, "as_is": list(scores)}


def analyse(scores, people, options, reference="reference"):
    variables = {name: people[name] for name in ("match", "by") if name in people}
    try:
        return pygmh.detect_dif(
            scores, people["group"], reference=reference, **variables, **options
        )
    except NothingToTestError:
        reject()


@given(sittings())
def test_every_number_and_decision_agrees_with_the_second_implementation(sitting):
    scores, people, _ = sitting
    result = analyse(*sitting)
    rules, items = dict(result.settings), range(scores.shape[1])
    anchors = set() if "match" in people else set(map(int, rules["anchor"] or items))
    anchors -= set(map(int, rules["field_test"] or ()))
    coded = scored((scores[item] for item in items), people, None, rules).items
    recount = Recount(coded, people, ["reference", "focal"], anchors, rules)
    totals = [recount.totals(item, 4) for item in items]

    history, step = [], set(items) - anchors
    while isinstance(step, set):
        history.append(step)
        tables = list(recount.tables(step, items, 4))
        rows = list(map(screening_row, tables, totals))
        step = decisions.after_pass(rows, history, list(map(str, items)), rules)

    assert (result.comparison().outcome, len(result.history)) == (step, len(history))
    for item, (row, reported) in enumerate(zip(rows, result.table.to_dict("records"), strict=True)):
        row["q_general"], row["df_general"], _ = generalized(tables[item], totals[item], "general")
        row["q_logrank"] = generalized(tables[item], totals[item], "logrank")[0]
        if decisions.fewest_matched(row) < 10:
            row = decisions.without_statistics(row)
        row |= {"dif_class": decisions.dif_class(row, rules), "anchor": item not in history[-1]}
        shown = row.keys() - decisions.WORKING_COLUMNS
        assert [name for name in shown if not agrees(name, reported[name], row[name])] == []


@given(sittings())
def test_a_list_of_responses_gives_what_the_matrix_gives(sitting):
    with mock.patch.object(layouts, "_SPARSE_SHARE", 2):
        sparse = analyse(*sitting)
    dense = analyse(*sitting)
    pd.testing.assert_frame_equal(sparse.table, dense.table, rtol=1e-10, atol=1e-13)
    pd.testing.assert_frame_equal(sparse.left_out, dense.left_out)


@given(sittings(), st.integers(0, 100))
def test_the_order_of_people_and_of_items_changes_nothing(sitting, seed):
    scores, people, options = sitting
    shuffled = scores.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    table = analyse(shuffled, people, options).table.sort_values("item", ignore_index=True)
    pd.testing.assert_frame_equal(table, analyse(*sitting).table, rtol=1e-10, atol=1e-13)


@given(sittings())
def test_swapping_the_groups_flips_delta_and_keeps_p(sitting):
    scores, people, options = sitting
    options = options | {"purification": "none"}
    first, second = (
        analyse(scores, people, options, name).table for name in ("reference", "focal")
    )
    for column, sign in {"delta": -1, "delta_se": 1, "pvalue": 1, "p_general": 1}.items():
        expected = sign * first[column].to_numpy()
        assert second[column].to_numpy() == pytest.approx(expected, nan_ok=True, abs=1e-7)


def test_a_pool_is_purified_as_if_every_table_were_redone():
    generator = np.random.default_rng(0)
    scores, group = simulate_test(
        ItemBank.random(120, "rasch", generator), 3000, 3000, dif_items=range(0, 120, 9), shift=1
    )
    booklet = generator.integers(0, 24, len(scores))[:, np.newaxis]
    scores = scores.where((np.arange(120) - 5 * booklet) % 120 < 10)
    sparse = pygmh.detect_dif(scores, group, reference="reference", purification="stepwise")
    with mock.patch.object(layouts, "_SPARSE_SHARE", 0):
        dense = pygmh.detect_dif(scores, group, reference="reference", purification="stepwise")
    assert not sparse.comparison().passes[1].tabulated.all()
    pd.testing.assert_frame_equal(sparse.history, dense.history)
    pd.testing.assert_frame_equal(sparse.table, dense.table, rtol=1e-10)
