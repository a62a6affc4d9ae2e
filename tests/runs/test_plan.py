from pathlib import Path

import pandas as pd
import pytest

import pygmh
from pygmh._base import workers
from pygmh.io.read import read_columns
from pygmh.runs import execute
from pygmh.runs.plan import read_plan

PLAN = """
[settings]
purification = "none"

[[forms]]
file = "data/spring.csv"
items = "Q*"

[[forms]]
file = "data/autumn.csv"
items = ["Q1:Q10", "Q18"]
settings = { purification = "two-stage" }

[[comparisons]]
group = "group"
reference = "North"

[[comparisons]]
group = "language"
reference = 1
focal = [2, 3]
labels = { 1 = "English", 2 = "Welsh" }
"""
ONE_FORM = """
[[forms]]
file = "data/spring.csv"
items = "Q*"

[[comparisons]]
group = "group"
reference = "North"
"""


@pytest.fixture
def run_plan(cli, demo):
    Path("plans/data").mkdir(parents=True)
    demo["language"] = 1 + demo["id"] % 2
    demo.to_csv("plans/data/autumn.csv", index=False)
    demo.loc[:29, "language"] = 3
    demo.to_csv("plans/data/spring.csv", index=False)

    def run(plan=PLAN, status=0):
        Path("plans/plan.toml").write_text(plan, encoding="utf-8-sig")
        return cli("run", "plans/plan.toml", "--out", "run", status=status)

    return run


@pytest.fixture
def analysed(run_plan):
    """A plan's run on the same files, with nothing written."""

    def run(plan):
        Path("plans/plan.toml").write_text(plan)
        return execute.analyse_plan(Path("plans/plan.toml"), on_step=lambda step: None)

    return run


def test_every_form_meets_every_comparison(run_plan, cli, demo):
    finished = run_plan()
    assert "Analysing 4 of 4" in finished.stderr
    assert "too small to classify" in finished.stdout
    assert "nobody in the group 3" in finished.stdout
    results = pd.read_csv("run/results.csv")
    assert results.groupby(["form", "focal"], sort=False).size().to_dict() == {
        ("spring", "South"): 20,
        ("spring", "Welsh"): 20,
        ("spring", "3"): 20,
        ("autumn", "South"): 11,
        ("autumn", "Welsh"): 11,
    }
    items = [f"Q{number}" for number in (*range(1, 11), 18)]
    expected = pygmh.detect_dif(
        demo[items], demo["group"], reference="North", purification="two-stage"
    )
    autumn = results.query("form == 'autumn' and focal == 'South'")
    assert autumn["delta"].tolist() == pytest.approx(expected.table["delta"].tolist())
    assert "Every item in every comparison" in Path("run/report.html").read_text(encoding="utf-8")
    data = ["--data", "plans/data/spring.csv", "--data", "plans/data/autumn.csv"]
    assert cli("verify", "run", *data).stdout.count("rebuilt from") == 4


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ('purification = "none"', 'purfication = "none"', "Did you mean 'purification'"),
        (
            "settings = { purification",
            "settings = { purifiction",
            "entry 2 > settings > purifiction'. Did you mean 'purification'",
        ),
        ('reference = "North"', 'refrence = "North"', "Did you mean 'reference'"),
        ('reference = "North"', 'reference = "Nroth"', "on any form. Did you mean 'North'"),
        ('"Q18"', '"Q81"', "Form 'autumn': Nothing is named 'Q81'"),
        ("[settings]", 'anchor = "Q1"\n[settings]', "belongs under 'settings'"),
        ("data/autumn", "data/fall", "no file"),
        ("data/autumn", "data/spring", "2 forms are called 'spring'"),
        ('items = "Q*"', "", "forms > entry 1: Name the items"),
        ('items = "Q*"', "items = Q*", "not valid TOML"),
        ("[settings]", '[settings]\nfield_test = "Q2,Q99"', "on any form is named 'Q99'"),
        (
            "[settings]",
            '[settings]\nanchor = "Q9:Q15"',
            "Form 'autumn': Nothing is named 'Q15'",
        ),
        ("[settings]", "pool = true\n[settings]\npool = false", "pool is given twice"),
        ("[settings]", "[settings]\ndistractors = true", "needs the options"),
        ('items = "Q*"', 'items = "Q*"\nscales = { a = "Q1:Q9" }', "Leave out `items`"),
        ("reference = 1", "reference = 1\npool = true", "belongs at the top level"),
        ("reference = 1", "reference = 1\nsettings = { omitted = 9 }", "whoever is compared"),
        (
            "reference = 1",
            'reference = 1\nsettings = { purification = "none" }',
            "set purification differently",
        ),
        ("[settings]", "version = 3\nnew_key = 1\n[settings]", "from a newer pygmh"),
    ],
)
def test_the_whole_plan_is_checked_before_any_work(run_plan, right, wrong, words):
    messages = run_plan(PLAN.replace(right, wrong), status=2).stderr
    assert words in messages
    assert "Analysing" not in messages
    assert not Path("run").exists()


@pytest.mark.parametrize("version", ["", "version = 1", "version = 2"])
def test_a_plan_of_any_version_gets_todays_defaults(version, tmp_path):
    (path := tmp_path / "plan.toml").write_text(version + PLAN.replace('purification = "none"', ""))
    plan = read_plan(path)
    settings = plan.settings_of(plan.forms[0], plan.comparisons[0])
    assert (settings.purification, settings.missing) == ("median", "prorate")


@pytest.mark.parametrize(
    "setting", ["match_levels = 20", 'preset = "naep"\nanchor = "Q1:Q8"', "min_group_size = 0"]
)
def test_a_version_1_plan_still_runs_with_settings_that_are_now_refused(analysed, setting):
    plan = f"[settings]\n{setting}\n{ONE_FORM}"
    assert "In a version-1 plan" in analysed(plan).notices[0]
    if "min_group_size" not in setting:
        with pytest.raises(pygmh.InputError):
            analysed(f"version = 2\n{plan}")


def test_a_comparison_with_nothing_to_test_is_reported_everywhere(run_plan, demo):
    demo.assign(language=[2] * 9 + [1] * 1591).to_csv("plans/data/autumn.csv", index=False)
    assert "fewer than 10 people" in " ".join(run_plan().stdout.split())
    sheets = {
        name: read_columns(Path("run/results.xlsx"), ["form"], list, sheet=name).astype(str)
        for name in ("Not analysed", "Summary", "Cautions")
    }
    assert sheets["Not analysed"][["form", "group"]].to_numpy().tolist()[-1] == [
        "autumn",
        "language",
    ]
    assert sheets["Summary"].query("form == 'autumn'")["items"].astype(float).tolist() == [11, 0, 0]
    caution = sheets["Cautions"].set_index("focal")["caution"]["3"]
    assert "too small to classify" in caution
    assert set(pd.read_csv("run/results.csv").query("focal == '3'")["caution"]) == {caution}


def test_minimum_sizes_differ_by_comparison(analysed):
    second = (
        '[[comparisons]]\ngroup = "language"\nreference = 1\nsettings = { min_focal_size = 20 }'
    )
    run = analysed(f"[settings]\nmin_focal_size = 700\n{ONE_FORM}{second}")
    assert run.summary.set_index("focal")["no_class"].to_dict() == {"South": 20, "2": 0, "3": 0}


def test_a_list_that_forms_share_may_name_items_that_one_lacks(analysed, demo):
    demo.drop(columns="Q15").to_csv("plans/data/autumn.csv", index=False)
    run = analysed(PLAN.replace("[settings]", '[settings]\nfield_test = "Q2,Q15"'))
    lists = {each.form: each.result.settings.field_test for each in run.analyses}
    assert lists == {"spring": ("Q2", "Q15"), "autumn": ("Q2",)}


def test_a_recode_file_serves_every_form(analysed, demo):
    Path("plans/scores.csv").write_text("item,value,score\nQ20,3,2\nQ20,2,2\nQ20,1,1\nQ20,0,0\n")
    run = analysed(PLAN.replace("[settings]", '[settings]\nrecode = "scores.csv"'))
    mean = run.results.query("item == 'Q20' and focal == 'South'")["mean_focal"].item()
    assert mean == demo.query("group == 'South'")["Q20"].clip(0, 2).mean()
    assert ("recode", "scores.csv") in [(file.role, file.name) for file in run.inputs]


def test_a_form_may_have_scales_beside_one_that_has_none(run_plan, cli):
    scales = 'scales = { late = "Q8:Q20", early = ["Q1:Q9"] }'
    plain = '[[forms]]\nfile = "data/autumn.csv"\nitems = "Q1:Q11"'
    run_plan(f"pool = true{ONE_FORM}".replace('items = "Q*"', scales) + plain)
    items = (
        pd.read_csv("run/results.csv", na_filter=False).groupby(["form", "scale"])["item"].agg(list)
    )
    assert items["spring", "early"] == [f"Q{number}" for number in range(1, 10)]
    assert items.map(len).tolist() == [11, 9, 13]
    cli("verify", "run", "--data", "plans/data/spring.csv")


@pytest.mark.slow
def test_more_cores_and_less_memory_change_nothing(analysed, monkeypatch):
    again = '[[forms]]\nname = "{}"\nfile = "data/spring.csv"\nitems = "Q{}:Q12"\n'
    plan = PLAN + again.format("third", 1) + again.format("fourth", 2)
    expected = analysed(plan).tables()
    monkeypatch.setattr(workers, "WORTH_MORE_CORES", -1)
    monkeypatch.setattr(execute, "_RESPONSES_KEPT", 4 * 2 * 1600 * 11)
    for name, table in analysed(plan).tables().items():
        pd.testing.assert_frame_equal(table, expected[name], check_exact=True)
