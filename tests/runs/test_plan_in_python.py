"""A plan of data frames gives what the same plan of files gives, and each step is done once."""

from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh.dif.input import sample
from pygmh.runs import forms
from tests.support.forms import GROUPS, ITEMS, KEY, scores_of, sitting

pytestmark = pytest.mark.usefixtures("empty_folder")

FACTS = pd.DataFrame({"item": ITEMS, "task": [*"xxxyy", *[None] * 5]})


def plan(*given, **options):
    named = [{"name": f"F{at}", "items": "Q*"} | form for at, form in enumerate(given)]
    return {"forms": named, "comparisons": [GROUPS]} | options


def test_frames_give_every_table_that_files_give():
    last_year = {"file": sitting(3, {"Q1": 1, "Q5": 1.5}), "key": KEY}
    frames = [sitting(1, {"Q1": 1}), sitting(2, {"Q1": 1, "Q2": 1}).set_axis(range(7, 1007))]
    options = {"pool": True, "bundles": "task", "distractors": True}
    in_memory = pygmh.run_plan(
        plan(
            *({"file": frame, "key": KEY} for frame in frames),
            item_info=FACTS.set_index("item"),
            previous=pygmh.run_plan(plan(last_year)),
            **options,
        )
    )
    assert list(Path().iterdir()) == []

    for name, frame in zip("abc", [*frames, FACTS], strict=True):
        frame.to_csv(f"{name}.csv", index=False)
    pygmh.run_plan(plan(last_year), "last_year")
    files = ({"file": Path(f"{name}.csv"), "key": "".join(KEY.values())} for name in "ab")
    on_disk = pygmh.run_plan(plan(*files, item_info="c.csv", previous="last_year", **options))
    assert len(on_disk.tables()) == 7
    for name, table in on_disk.tables().items():
        pd.testing.assert_frame_equal(in_memory.tables()[name], table)
    assert set(in_memory.pooled["flag_history"]) >= {"repeated", "cleared"}
    assert in_memory.flagged.equals(in_memory.pooled.query("dif_class != 'A' or pattern != ''"))


def test_a_run_of_frames_verifies_against_their_csv_files():
    data = sitting(1, {"Q1": 1}).assign(group=lambda x: (x["group"] == "F") + 1.0)
    before = data.copy()
    rules = {item: {x: int(x == right) for x in "ABCD"} for item, right in KEY.items()}
    groups = {"group": "group", "reference": "boys", "labels": {1: "boys", 2: "girls"}}
    given = plan({"file": data}, scoring=rules, item_info=FACTS, comparisons=[groups])
    earlier = pygmh.run_plan(given, "earlier")
    run = pygmh.run_plan(given | {"previous": earlier}, "run")
    assert set(run.results["focal"]) == {"girls"}
    assert data.equals(before)
    assert given["forms"][0]["file"] is data

    data.to_csv("answers.csv", index=False)
    FACTS.to_csv("facts.csv", index=False)
    inputs = ["answers.csv", "facts.csv", "earlier/results.csv"]
    verdict = pygmh.verify_run("run", data=inputs, keys=[rules])
    assert verdict.problems == []
    for words in ("rebuilt from answers.csv", "facts from facts.csv", "previous run's classes"):
        assert words in repr(verdict)


def test_long_frames_and_other_libraries_frames():
    import pyarrow

    wide = scores_of(sitting(1, {"Q1": 1}))
    long = wide.reset_index().melt(["index", "group"], var_name="item", value_name="score")
    layouts = [{"file": long, "long": ["index", "item", "score"]}, {"file": pyarrow.table(wide)}]
    deltas = pygmh.run_plan(plan(*layouts)).results.pivot_table("delta", "item", "form")
    expected = pygmh.detect_dif(wide[ITEMS], wide["group"], reference="R").table.set_index("item")
    for form in deltas:
        assert deltas.loc[ITEMS, form].to_numpy() == pytest.approx(expected["delta"].to_numpy())


SCORES = scores_of(sitting(1, {}))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (plan({"file": SCORES}, {"file": SCORES.copy()}, pool=True), "count answers to 'Q1' twice"),
        (plan({"file": SCORES.to_numpy()}), "must be a data frame or a path"),
        (plan({"file": SCORES, "sheet": "x"}), "a data frame, to which `sheet` does not apply"),
        (plan({"file": SCORES[:0]}), "has no rows"),
        (plan({"file": SCORES[ITEMS]}), "has no column 'group'"),
        (plan({"file": SCORES.assign(id=1)}), "counted more than once"),
        (plan({"file": SCORES}, previous=SCORES), "a run that run_plan returned"),
        (plan({"file": SCORES}, item_info=FACTS[["task"]]), "needs a column named item"),
        (plan({"file": SCORES}, pol=True), "Did you mean 'pool'"),
    ],
)
def test_bad_values_are_refused(given, words):
    with pytest.raises(pygmh.InputError, match=words):
        pygmh.run_plan(given)


def test_a_file_is_read_once_and_each_scale_scored_once():
    data = SCORES.assign(half=np.arange(len(SCORES)) % 2)
    data.loc[::3, "Q5"] = np.nan
    data.to_csv("a.csv", index=False)
    settings = {"missing": "zero", "field_test": "Q5"}
    form = {"file": "a.csv", "scales": {"x": "Q1:Q5", "y": "Q6:Q10"}, "settings": settings}
    halves = {"group": "half", "reference": 0, "min_focal_size": 60}
    with (
        mock.patch.object(forms, "read_data", wraps=forms.read_data) as read,
        mock.patch.object(sample, "score_items", wraps=sample.score_items) as score,
    ):
        run = pygmh.run_plan({"forms": [form], "comparisons": [GROUPS, halves]}, "run")
    assert (read.call_count, score.call_count, len(run.analyses)) == (1, 2, 4)
    alone = pygmh.detect_dif(data[ITEMS[:5]], data["half"], reference=0, **settings)
    pd.testing.assert_frame_equal(
        run.analyses[1].result.table.drop(columns=["reference", "focal"]),
        alone.table.drop(columns=["reference", "focal"]),
    )
    assert pygmh.verify_run("run", data="a.csv").problems == []
