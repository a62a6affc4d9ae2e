"""A programme's run where a form, a group or a file is out of the ordinary."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh.cli.console import Format
from pygmh.cli.dif import _analyse
from pygmh.runs.execute import analyse_file, analyse_plan
from pygmh.runs.folder import save
from pygmh.runs.plan import read_plan
from tests.support.forms import GROUPS, ITEMS, KEY, scores_of, sitting

FORMS = (
    '[[forms]]\nfile = "a.csv"\nitems = "Q*"\n{a}\n[[forms]]\nfile = "b.csv"\nitems = "Q*"\n{b}\n'
)
COMPARISON = '[[comparisons]]\ngroup = "group"\nreference = "R"\n'


@pytest.fixture
def forms(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return scores_of(sitting(1, {"Q1": 1.2})), scores_of(sitting(2, {}))


def written(top="", a="", b="", comparison=COMPARISON):
    Path("plan.toml").write_text(f"version = 2\n{top}\n{FORMS.format(a=a, b=b)}{comparison}")
    return Path("plan.toml")


def run_of(forms, *parts, **named):
    for name, scores in zip("ab", forms, strict=True):
        scores.to_csv(f"{name}.csv", index=False)
    return analyse_plan(written(*parts, **named), on_step=lambda step: None)


def verified(run, *data):
    save(run, Path("out"))
    verdict = pygmh.verify_run("out", data=data)
    assert verdict.ok, str(verdict)
    assert not [what for what in verdict.not_checked if "--data" in what]


def test_a_form_under_the_privacy_floor_is_left_out_of_the_pool(forms):
    a, b = (form.assign(level=np.arange(1000) % 3) for form in forms)
    b.loc[603:, ["Q5", "Q6"]] = a.loc[608:, "Q6"] = np.nan
    run = run_of([a, b], "pool = true", *2 * ['match = "level"'])
    pooled, own = run.pooled.set_index("item"), run.results.query("form == 'a'").set_index("item")
    same = ["n_reference", "n_focal", "smd", "effect_size", "delta", "mean_reference", "mean_focal"]
    assert pooled.loc["Q5", same].tolist() == pytest.approx(own.loc["Q5", same].tolist())
    assert "b: Left out" in pooled.loc["Q5", "caution"]
    assert pooled.loc["Q6", same[2:]].isna().all()
    assert "each form has fewer than 10" in pooled.loc["Q6", "note"]
    means = pd.concat([a, b]).groupby("group")["Q1"].mean()[["R", "F"]]
    assert pooled.loc["Q1", same[-2:]].tolist() == pytest.approx(means.tolist())
    verified(run, "a.csv", "b.csv", "plan.toml")


def test_a_group_in_one_unit_clears_no_item(forms):
    scores = forms[0].assign(Q2=forms[0]["Q2"] + forms[1]["Q2"])
    scores["school"] = np.where(scores["group"] == "F", 20, np.arange(1000) % 20)
    scores.to_csv("a.csv", index=False)
    run = analyse_file({"file": "a.csv", "items": "Q*", "psu": "school"} | GROUPS)
    assert run.results["dif_class"][1] == "AA"
    assert run.results["inconclusive"].all()
    assert "focal group lies in one sampling unit" in run.results["caution"][0]
    assert "reference group lies" not in run.results["caution"][0]
    verified(run, "a.csv")
    replicates = (scores[["school"]].to_numpy() != np.arange(21)) * 21 / 20
    design = pygmh.SamplingDesign(
        weight=np.ones(1000), replicates=replicates, replicate_method="jk1"
    )
    result = pygmh.detect_dif(scores[ITEMS], scores["group"], reference="R", design=design)
    assert result.table["caution"][0] == run.results["caution"][0]


@pytest.mark.parametrize("name", ["more.csv", "units.parquet"])
def test_a_recorded_file_that_nothing_recomputed_fails(forms, name):
    pygmh.write_run(pygmh.detect_dif(forms[0][ITEMS], forms[0]["group"], reference="R"), "out")
    Path("out", name).write_bytes(b"12345")
    record = json.loads(Path("out/record.json").read_text())
    record["outputs"][name] = hashlib.sha256(b"12345").hexdigest()
    Path("out/record.json").write_text(json.dumps(record))
    verdict = pygmh.verify_run("out")
    assert not verdict.ok
    assert f"{name}, which was not recomputed" in str(verdict)


def test_an_item_bank_is_both_key_and_facts(forms):
    sitting(1, {}).to_csv("a.csv", index=False)
    bank = pd.DataFrame({"item": ITEMS, "key": KEY.values(), "strand": [*"nnnnnsssss"]})
    bank.to_csv("bank.csv", index=False)
    files = {"file": "a.csv", "key": "bank.csv", "item_info": "bank.csv"}
    verified(analyse_file(files | {"items": "Q*"} | GROUPS), "a.csv", "bank.csv")
    digest = hashlib.sha256(Path("bank.csv").read_bytes()).hexdigest()
    assert digest not in Path("out/record.json").read_text()
    for changed in (bank.assign(strand="n"), bank.assign(key="A")):
        changed.to_csv("bank.csv", index=False)
        assert not pygmh.verify_run("out", data=["a.csv", "bank.csv"]).ok


def test_keys_are_read_where_users_put_them(forms):
    plan = read_plan(
        written(
            '[settings]\nweight = "w"\npsu = "school"',
            'field_test = "Q9"',
            'settings = { weight = "v" }',
            f"{COMPARISON}min_focal_size = 50",
        )
    )
    assert [(x.weight, x.psu) for x in plan.forms] == [("w", "school"), ("v", "school")]
    assert [x.settings.field_test for x in plan.forms] == [("Q9",), None]
    assert plan.comparisons[0].settings.min_focal_size == 50
    assert plan.settings.min_focal_size is None


@pytest.mark.parametrize(
    ("parts", "advice"),
    [
        ({"a": 'item_info = "x.csv"'}, "at the top level"),
        ({"a": "settings = { distractors = true }"}, "at the top level"),
        ({"top": '[settings]\nmatch = "theta"'}, "under 'forms'"),
        ({"a": 'reference = "R"'}, "under 'comparisons'"),
        ({"a": "alpha = 0.1\nsettings = { alpha = 0.2 }"}, "alpha is given twice"),
    ],
)
def test_a_misplaced_key_is_shown_its_place(forms, parts, advice):
    with pytest.raises(pygmh.InputError, match=advice):
        read_plan(written(**parts))


def test_field_test_adds_its_columns_to_the_items(forms):
    a, b = forms[0].rename(columns={"Q1": "N1"}), forms[1]
    run = run_of([a, b], '[settings]\nfield_test = "N*"')
    given = {"file": "a.csv", "field_test": "N*"} | GROUPS
    listed = analyse_file(given | {"items": "Q*,N1"}).results
    pd.testing.assert_frame_equal(analyse_file(given | {"items": "Q*"}).results, listed)
    assert run.results["delta"][:10].tolist() == listed["delta"].tolist()
    verified(run, "a.csv", "b.csv", "plan.toml")
    with pytest.raises(pygmh.InputError, match="or a scale lists it"):
        analyse_file(given | {"scales": {"x": "Q2:Q5", "y": "Q6:Q10"}})


def test_false_in_a_plan_is_the_files_false(forms):
    spelt = [x.assign(group=x["group"].map({"R": "FALSE", "F": "TRUE"})) for x in forms]
    run = run_of(spelt, comparison=COMPARISON.replace('"R"', "false\nfocal = true"))
    assert set(run.results["reference"] + run.results["focal"]) == {"FALSETRUE"}


def test_a_skipped_comparison_has_a_row_in_the_summary(forms):
    run = run_of([forms[0], forms[1].assign(group="R")], comparison=f'{COMPARISON}focal = "F"')
    assert run.summary.iloc[-1].dropna().tolist() == ["b", "group", "R", "F", *[0] * 9]
    verified(run, "a.csv", "b.csv", "plan.toml")
    assert "Not analysed. Too small to compare" in Path("out/report.html").read_text()


def test_distractors_without_a_folder_say_where_they_are(forms, capsys):
    sitting(1, {}).to_csv("a.csv", index=False)
    given = {"file": "a.csv", "items": "Q*", "key": "".join(KEY.values()), "distractors": True}
    _analyse(None, given | GROUPS, Format.table, None)
    assert "--out DIR for distractors.csv" in capsys.readouterr().err


@pytest.mark.parametrize("was_pooled", [True, False])
def test_a_form_and_a_pool_do_not_clear_each_others_flags(forms, was_pooled):
    biased = [forms[0], scores_of(sitting(3, {"Q1": 1.2}))]
    then = run_of(biased, f"pool = {str(was_pooled).lower()}", 'name = "x"', 'name = "y"')
    save(then, Path("then"))
    run = run_of([scores_of(sitting(4, {})), forms[1]], 'pool = true\nprevious = "then"')
    on_form, pooled = (x["flag_history"][0] for x in (run.results, run.pooled))
    assert (on_form, pooled) == (("open", "cleared") if was_pooled else ("cleared", "open"))
    save(run, Path("out"))
    assert pygmh.verify_run("out").ok


@pytest.mark.parametrize("missing", ["zero", "prorate"])
def test_zeros_for_a_spiralled_field_test_get_a_caution(forms, missing):
    scores = forms[0].astype({"Q1": float, "Q2": float})
    scores.loc[::2, "Q1"] = scores.loc[::50, "Q2"] = np.nan
    rules = {"reference": "R", "field_test": ["Q1", "Q2"], "missing": missing}
    caution = pygmh.detect_dif(scores[ITEMS], scores["group"], **rules).table["caution"][0]
    assert ("blank on Q1, and" in caution) == (missing == "zero")


def test_a_weight_as_a_keyword_is_shown_the_design(forms):
    with pytest.raises(pygmh.InputError, match=r"design=SamplingDesign\(weight="):
        pygmh.detect_dif(forms[0][ITEMS], forms[0]["group"], reference="R", weight=np.ones(1000))
