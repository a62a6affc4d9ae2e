"""A programme's further tables, against statsmodels, R and plain pandas."""

import hashlib
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.meta_analysis import combine_effects

import pygmh
from pygmh.runs.execute import analyse_file, analyse_plan
from tests.support.forms import GROUPS, ITEMS, KEY, scores_of, sitting
from tests.support.paths import FIXTURES

FROZEN = FIXTURES / "format_1"
PLAN = """
version = 2
pool = true
{options}
forms = [
  {{ file = "a.csv", items = "Q*", key = "key.csv" }},
  {{ file = "b.csv", items = "Q*", key = "key.csv" }},
]
comparisons = [{{ group = "group", reference = "R" }}]
"""


def crosstabs(rows, columns, strata):
    """Indexed [group, column, stratum], with R first, for the strata that hold both groups."""
    counts = pd.crosstab([strata, rows], columns).unstack(fill_value=0).stack(future_stack=True)
    counts = counts.to_numpy().reshape(-1, 2, counts.shape[1])[:, ::-1]
    return counts[counts.any(axis=2).all(axis=1)].transpose(1, 2, 0)


def item_table(scores, item, anchors):
    matching = scores[list({*anchors, item})].sum(axis=1)
    return crosstabs(scores["group"], 1 - scores[item], matching)


def cohens_d(score, group):
    by_group = score.groupby(group)
    variance = (by_group.var() * (by_group.count() - 1)).sum() / (score.count() - 2)
    return (by_group.mean()["F"] - by_group.mean()["R"]) / variance**0.5


def anchors_of(rows):
    return rows.loc[rows["anchor"], "item"].tolist()


@pytest.fixture
def forms(tmp_path, monkeypatch):
    """Q1 has DIF on both forms and Q2 on one. Each form has an item that the other lacks."""
    monkeypatch.chdir(tmp_path)
    forms = {
        "a": sitting(1, {"Q1": 1, "Q2": 1.2}).drop(columns="Q10"),
        "b": sitting(2, {"Q1": 1}).drop(columns="Q9"),
    }
    for name, answers in forms.items():
        answers.to_csv(f"{name}.csv", index=False)
    pd.DataFrame({"item": ITEMS, "key": KEY.values()}).to_csv("key.csv", index=False)
    facts = {"item": ITEMS, "task": [*"xxxyy", *[""] * 5], "stem": [f"={x}?" for x in ITEMS]}
    pd.DataFrame(facts).to_csv("info.csv", index=False)
    return forms


def plan(options="", text=PLAN):
    Path("plan.toml").write_text(text.format(options=options))
    return analyse_plan(Path("plan.toml"), on_step=lambda step: None)


def dif(file="a.csv", **options):
    return analyse_file({"file": file, "items": "Q*", "key": "key.csv"} | GROUPS | options)


def scored_dif(scores, **options):
    scores.to_csv("scores.csv", index=False)
    return analyse_file({"file": "scores.csv", "items": "Q*"} | GROUPS | options)


def test_pooling_is_statsmodels_on_every_forms_strata(forms):
    run = plan()
    pooled = run.pooled.set_index("item")
    assert pooled["forms"].to_dict() == dict.fromkeys(ITEMS, 2) | {"Q9": 1, "Q10": 1}
    anchors = {form: anchors_of(rows) for form, rows in run.results.groupby("form")}
    assert "Q2" in set(anchors["b"]) - set(anchors["a"])
    for item, row in pooled.iterrows():
        tables = [item_table(scores_of(x), item, anchors[f]) for f, x in forms.items() if item in x]
        whole = StratifiedTable(np.concatenate(tables, axis=2))
        assert row["odds_ratio"] == pytest.approx(whole.oddsratio_pooled, rel=1e-10)
        assert row["delta_se"] == pytest.approx(2.35 * whole.logodds_pooled_se, rel=1e-10)
        if row["statistic"]:
            assert row["pvalue"] == pytest.approx(whole.test_null_odds(True).pvalue, abs=1e-12)
        if len(tables) == 2:
            each = [StratifiedTable(table) for table in tables]
            estimates = np.array([(x.logodds_pooled, x.logodds_pooled_se**2) for x in each])
            test = combine_effects(*estimates.T).test_homogeneity()
            assert (row["q_forms"], row["p_forms"]) == pytest.approx((test.statistic, test.pvalue))
    assert pooled["p_forms"].idxmin() == "Q2"
    assert pooled.loc["Q2", "p_forms"] < 0.001
    assert (pooled.loc["Q9", "df_forms"], pooled.loc["Q1", "dif_class"]) == (0, "C-")
    assert (run.distinct_items, len(run.results)) == (10, 18)
    assert run.distinct_flagged == pooled["dif_class"].str.contains("[BC]").sum()


def test_forms_too_small_for_a_class_get_one_together(forms):
    for seed, name in enumerate(forms):
        sitting(seed, {"Q1": 2}, focal=40).to_csv(f"{name}.csv", index=False)
    run = plan()
    assert set(run.results["dif_class"]) == {""}
    assert run.pooled["dif_class"][0] == "C-"
    assert "and so for purification" in run.pooled["caution"][0]
    assert run.gaps["gap_without_flagged"].isna().all()


def test_half_points_on_one_form_leave_the_pooled_scale_alone(forms):
    text = PLAN.replace(', key = "key.csv"', "")
    a, b = (scores_of(answers) for answers in forms.values())
    a.to_csv("a.csv", index=False)
    b.assign(Q10=b["Q10"] + b["Q8"] * b["Q7"]).to_csv("b.csv", index=False)
    anchored = 'settings = { anchor = "Q3:Q6" }'
    whole = plan(anchored, text).pooled.set_index("item")
    b.assign(Q10=(b["Q10"] + b["Q8"] * b["Q7"]) / 2).to_csv("b.csv", index=False)
    halves = plan(anchored, text).pooled.set_index("item")
    pd.testing.assert_frame_equal(
        *(x.drop(index="Q10", columns="p_adjusted") for x in (halves, whole))
    )
    pygmh.run_plan("plan.toml", "run")
    assert pygmh.verify_run("run").problems == []


def test_an_item_that_the_forms_score_differently_gets_no_pooled_class(forms):
    a, b = (scores_of(answers) for answers in forms.values())
    a.to_csv("a.csv", index=False)
    b.assign(Q3=2 * b["Q3"]).to_csv("b.csv", index=False)
    row = plan(text=PLAN.replace(', key = "key.csv"', "")).pooled.iloc[2]
    assert row["dif_class"] == ""
    assert "score the item differently" in row["note"]


def test_the_same_people_are_never_pooled_twice(forms):
    shutil.copy("a.csv", "b.csv")
    with pytest.raises(pygmh.InputError, match="count answers to 'Q1' twice"):
        plan()


def test_the_summary_and_the_facts_count_the_classes(forms):
    run = plan('item_info = "info.csv"')
    columns = ["no_class", "A", "B-", "B+", "C-", "C+"]
    assert list(run.summary) == [
        "form",
        "group",
        "reference",
        "focal",
        "items",
        *columns,
        "inconclusive",
        "patterns",
        "flags_by_chance",
        "dif_sd",
    ]
    rows = run.results
    assert rows["task"].tolist()[:6] == [*"xxxyy", ""]
    assert run.pooled["stem"].tolist() == [f"={item}?" for item in ITEMS]
    for counted, by in (
        (run.summary[:2], [rows["form"]]),
        (run.fact_counts, [rows["form"], rows["task"].replace("", None)]),
    ):
        expected = pd.crosstab(by, rows["dif_class"]).reindex(columns=columns, fill_value=0)
        assert counted[columns].to_numpy().tolist() == expected.to_numpy().tolist()
    assert run.summary["C-"].sum() > 0


def test_facts_may_differ_by_form(forms):
    Path("info.csv").write_text("Form,Item,place\n,Q1,first\na,Q2,early\nb,Q2,late\n")
    run = plan('item_info = "info.csv"')
    assert [x for x in run.results["place"] if x] == ["first", "early", "first", "late"]
    assert run.pooled["place"].tolist()[:3] == ["first", "early; late", ""]
    assert "info.csv has no facts for Q3, Q4" in run.notices[0]


@pytest.mark.parametrize("name", ["Answer key", "x7"])
def test_the_key_does_not_come_in_with_the_facts(forms, name):
    pd.read_csv("info.csv").assign(**{name: list(KEY.values())}).to_csv("info.csv", index=False)
    run = dif(item_info="info.csv")
    assert run.facts == ["task", "stem"]
    assert "shows the key" in run.notices[0]
    assert name in dif(item_info="info.csv", distractors=True).results


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("name,task\nQ1,x", {}, "needs a column named item"),
        ("item\nQ1", {}, "has no facts"),
        ("item,delta\nQ1,x", {}, "a column 'delta' of their own"),
        ("item,task\nQ1,x\nQ1,y", {}, "two different rows"),
        ("item,task\nq_1,x", {}, "names none of the run's items"),
        ("item,task\nQ1,x\nQ2,x", {"bundles": "tsak"}, "Did you mean 'task'"),
        ("item,task\nQ1,x\nQ2,y", {"bundles": "task"}, "there is no bundle"),
        ("item,task\nQ1,x\nZ2,x", {"bundles": "task"}, "there is no bundle"),
        ("item,key\nQ1,A\nQ5,A", {"bundles": "key"}, "would show the key"),
        ("", {"bundles": "task", "item_info": None}, "in `item_info`"),
        ("", {"distractors": True, "key": None, "item_info": None}, "needs the options"),
        ("", {"previous": ".", "item_info": None}, "not a run's folder"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(forms, content, options, words):
    Path("info.csv").write_text(content)
    with pytest.raises(pygmh.InputError, match=words):
        dif(**{"item_info": "info.csv"} | options)


def test_the_gap_is_cohens_d_of_the_operational_total(forms):
    run, scores = dif(field_test="Q9"), scores_of(forms["a"])
    rows = run.results.query("item != 'Q9'")
    unflagged = rows.loc[rows["dif_class"] == "A", "item"]
    gap = run.gaps.iloc[0]
    assert gap[["n_reference", "n_focal", "items", "flagged"]].tolist() == [600, 400, 8, 2]
    for name, items in (("gap", rows["item"]), ("gap_without_flagged", unflagged)):
        assert gap[name] == pytest.approx(cohens_d(scores[items].sum(axis=1), scores["group"]))


def test_blanks_are_prorated_in_the_gap_and_never_scored_wrong(forms):
    scores = scores_of(forms["a"])
    items = scores.filter(like="Q").astype(float)
    items.loc[900:, "Q5"] = items.loc[:49, "Q6"] = np.nan
    gap = scored_dif(items.assign(group=scores["group"])).gaps.iloc[0]
    expected = cohens_d((items - items.mean()).mean(axis=1), scores["group"])
    assert gap["gap"] == pytest.approx(expected)
    assert "prorated" in gap["note"]


def test_a_test_that_may_be_adaptive_has_no_gap(forms):
    scores = scores_of(forms["a"])
    items = scores.filter(like="Q")
    seen = items.mask(np.random.default_rng(0).random(items.shape) < 0.4)
    run = scored_dif(seen.assign(group=scores["group"], theta=items.sum(axis=1)), match="theta")
    assert np.isnan(run.gaps["gap"][0])
    assert "sums may not be comparable" in run.gaps["note"][0]


def test_a_sampling_design_weights_the_gap_and_refuses_the_rest(forms):
    answers = forms["a"].assign(w=np.where(forms["a"]["Q3"] == "C", 4, 1))
    answers.to_csv("a.csv", index=False)
    copies = scores_of(answers).loc[answers.index.repeat(answers["w"])].reset_index()
    total = copies.filter(like="Q").sum(axis=1)
    by_group = total.groupby(copies["group"])
    spread = (total - by_group.transform("mean")).std(ddof=0)
    expected = (by_group.mean()["F"] - by_group.mean()["R"]) / spread
    assert dif(weight="w").gaps["gap"][0] == pytest.approx(expected)
    for options in ({"distractors": True}, {"item_info": "info.csv", "bundles": "task"}):
        with pytest.raises(pygmh.InputError, match="no design-based test"):
            dif(weight="w", **options)
    with pytest.raises(pygmh.InputError, match="pool has no design-based test"):
        plan(text=PLAN.replace('"a.csv"', '"a.csv", weight = "w"'))


@pytest.mark.parametrize("options", [{}, {"match": "theta"}])
def test_a_bundle_is_mantels_test_of_its_sum(forms, options):
    scores = scores_of(forms["a"])
    scores["theta"] = scores.filter(like="Q").sum(axis=1) // 2
    run = scored_dif(scores, item_info="info.csv", bundles="task", **options)
    assert run.bundles[["bundle", "items"]].to_numpy().tolist() == [["x", 3], ["y", 2]]
    for items, row in zip([ITEMS[:3], ITEMS[3:5]], run.bundles.itertuples(), strict=True):
        matching = scores[list({*items, *anchors_of(run.results)})].sum(axis=1)
        people = pd.DataFrame({"y": scores[items].sum(axis=1), "x": scores["group"] == "F"})
        strata = people.groupby(scores["theta"] if options else matching)
        excess = (people["x"] * (people["y"] - strata["y"].transform("mean"))).sum()
        variance = (strata["x"].var() * strata["y"].var() * (strata.size() - 1)).sum()
        assert row.statistic == pytest.approx(excess**2 / variance)
        assert np.sign(row.delta) == np.sign(excess)
    assert run.bundles["pvalue"][0] < 0.001


def test_each_option_against_the_key_is_statsmodels(forms):
    run, answers = dif(distractors=True), forms["a"]
    scores, rows = scores_of(answers), run.distractors.set_index(["item", "option"])
    assert rows.index[rows["is_key"]].tolist() == list(KEY.items())[:9]
    for (item, option), row in rows[~rows["is_key"]].iterrows():
        matching = scores[list({*anchors_of(run.results), item})].sum(axis=1)
        both = answers[answers[item].isin([KEY[item], option])]
        table = StratifiedTable(
            crosstabs(both["group"], both[item] == option, matching[both.index])
        )
        expected = (table.oddsratio_pooled, *table.oddsratio_pooled_confint())
        found = row[["odds_ratio", "odds_ratio_low", "odds_ratio_high"]].tolist()
        assert found == pytest.approx(expected, rel=1e-10)
        shares = (answers[item] == option).groupby([answers["group"], matching]).mean()
        standardized = matching[answers["group"] == "F"].map(shares["R"]).mean()
        assert row["share_reference"] == pytest.approx(standardized)
    assert rows["odds_ratio"].idxmax() == ("Q1", "D")
    assert rows["p_general"].idxmin()[0] == "Q1"


@pytest.mark.r
def test_q_general_over_the_wrong_options_is_rs(forms):
    from rpy2 import robjects

    run, answers = dif(distractors=True), forms["a"]
    in_r = robjects.r("function(n, dim) unlist(mantelhaen.test(array(n, dim))[1:3])")
    for row in run.distractors.drop_duplicates("item").itertuples():
        matching = scores_of(answers)[list({*anchors_of(run.results), row.item})].sum(axis=1)
        wrong = answers[answers[row.item] != KEY[row.item]]
        table = crosstabs(wrong["group"], wrong[row.item], matching[wrong.index])
        expected = in_r(robjects.FloatVector(table.ravel("F")), robjects.IntVector(table.shape))
        assert [row.q_general, row.df_general, row.p_general] == pytest.approx(list(expected))


def test_no_option_shows_a_number_for_under_ten_people(forms):
    answers = forms["a"]
    answers.loc[[*range(30), *range(600, 609)], "Q3"] = "E"
    answers.loc[100:700:10, "Q3"] = "X"
    answers.to_csv("a.csv", index=False)
    rows = dif(distractors=True, omitted="X").distractors.set_index(["item", "option"])
    rare = rows.loc["Q3", "E"]
    assert rare[["n_focal", "share_focal", "odds_ratio", "pvalue"]].isna().all()
    assert (rare["n_reference"], rare["df_general"]) == (30, 3)
    # The 11 focal people with no answer are the fewest that can hide the 9.
    assert rows.loc["Q3", "n_focal"].isna().to_dict() == {
        x: x not in "ABCD" for x in rows.loc["Q3"].index
    }


def test_distractors_need_an_item_with_options(forms):
    with pytest.raises(pygmh.InputError, match="needs the options"):
        scored_dif(scores_of(forms["a"]), key=",".join(["scored"] * 9), distractors=True)


def test_only_distractors_show_the_key(forms, cli):
    forms["a"].replace({"Q1": {"A": "Avocet"}}).to_csv("a.csv", index=False)
    Path("key.csv").write_text(Path("key.csv").read_text().replace("Q1,A", "Q1,Avocet"))
    command = "dif a.csv --items Q* --key key.csv --group group --reference R --format json"
    shown = cli(*command.split(), "--out", "run").output
    with zipfile.ZipFile("run/results.xlsx") as workbook:
        shown += "".join(workbook.read(name).decode() for name in workbook.namelist())
    assert "Avocet" not in shown
    assert not any(b"Avocet" in path.read_bytes() for path in Path("run").iterdir())
    assert "Avocet" in cli(*command.split(), "--distractors").stdout


def test_last_years_flags_are_new_repeated_reversed_or_cleared(forms):
    then = scores_of(sitting(3, {"Q1": 1.5, "Q2": -1.5, "Q3": 1.5})).drop(columns="Q10")
    now = scores_of(sitting(4, {"Q1": 1.5, "Q2": 1.5, "Q4": 1.5}))
    earlier = pygmh.detect_dif(then.filter(like="Q"), then["group"], reference="R")
    pygmh.write_run(earlier, "earlier")
    rows = scored_dif(now, previous="earlier").results
    assert rows["flag_history"].tolist()[:5] == ["repeated", "reversed", "cleared", "new", ""]
    assert rows["previous_class"].tolist() == [*earlier.table["dif_class"], ""]
    np.testing.assert_array_equal(rows["previous_delta"], [*earlier.table["delta"], np.nan])

    swapped = scored_dif(now, previous="earlier", reference="F").results
    np.testing.assert_array_equal(swapped["previous_delta"], -rows["previous_delta"])
    assert swapped["previous_class"][0] == "C+"
    with pytest.raises(pygmh.InputError, match="compared other groups"):
        scored_dif(now, previous="earlier", labels={"F": "girls"})
    with pytest.raises(pygmh.InputError, match="none of these items"):
        scored_dif(now.rename(columns=lambda x: x.replace("Q", "Q0")), previous="earlier")
    Path("earlier/results.csv").write_text("edited")
    with pytest.raises(pygmh.InputError, match="has changed since that run"):
        scored_dif(now, previous="earlier")


def test_a_version_1_run_can_be_the_previous_one():
    given = {"file": str(FROZEN / "form.csv"), "items": "Q*", "missing_codes": "9"}
    run = analyse_file(
        given | {"group": "group", "reference": "North", "previous": str(FROZEN / "run")}
    )
    earlier = pd.read_csv(FROZEN / "run/results.csv")
    both = run.results.merge(earlier, on=["item", "focal"], suffixes=("", "_then"))
    assert len(both) == len(earlier)
    assert both["previous_class"].tolist() == both["dif_class_then"].tolist()
    assert both["previous_delta"].tolist() == pytest.approx(both["delta_then"].tolist())


@pytest.fixture(scope="module")
def whole_run(tmp_path_factory):
    """A run with every further table, and its inputs beside it."""
    folder = tmp_path_factory.mktemp("programme")
    for seed, name in enumerate("ab"):
        answers = sitting(seed, {"Q1": 1.5}, 250, 200).iloc[:, :7]
        answers.loc[::15, "Q2"], answers.loc[3::20, "Q4"] = "X", None
        answers.to_csv(folder / f"{name}.csv", index=False)
    pd.DataFrame({"item": ITEMS, "key": KEY.values()}).to_csv(folder / "key.csv", index=False)
    (folder / "info.csv").write_text("item,task\nQ1,x\nQ2,x\nQ3,y\nQ4,y\n")
    options = 'settings = { omitted = "X", thick = 12 }\n'
    (folder / "plan.toml").write_text(PLAN.format(options=options))
    pygmh.run_plan(folder / "plan.toml", folder / "earlier")
    options += 'item_info = "info.csv"\nbundles = "task"\ndistractors = true\nprevious = "earlier"'
    (folder / "plan.toml").write_text(PLAN.format(options=options))
    pygmh.run_plan(folder / "plan.toml", folder / "run")
    return folder


def problems_after(whole_run, copy, name, change):
    """What `verify --data` finds when someone edits a file, and mends its hash in the record."""
    shutil.copytree(whole_run / "run", copy, dirs_exist_ok=True)
    (copy / name).write_text(change((copy / name).read_text()), newline="")
    record = json.loads((copy / "record.json").read_text())
    record["outputs"][name] = hashlib.sha256((copy / name).read_bytes()).hexdigest()
    (copy / "record.json").write_text(json.dumps(record))
    earlier = [whole_run / "earlier" / name for name in ("results.csv", "pooled.csv")]
    return pygmh.verify_run(copy, data=[*whole_run.glob("*.csv"), *earlier]).problems


def test_verify_holds_a_weighted_gap_against_the_data(forms, cli):
    scores_of(forms["a"]).assign(w=np.arange(1000) % 4).to_csv("w.csv", index=False)
    cli(*"dif w.csv --items Q1:Q6 --group group --reference R --weight w --out run".split())
    assert pygmh.verify_run("run", data="w.csv").problems == []
    stored = json.loads(Path("run/followup.json").read_text())
    stored["counts"][0][0]["with_flagged"][0][2] += 0.01
    Path("run/followup.json").write_text(json.dumps(stored))
    assert "another gap" in pygmh.verify_run("run", data="w.csv").problems[-1]


@pytest.mark.slow
def test_verify_accepts_the_run_as_it_was_written(whole_run, tmp_path):
    assert problems_after(whole_run, tmp_path, "gaps.csv", str) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", "summary pooled gaps flags_by_fact bundles distractors".split())
def test_verify_finds_a_change_in_any_column_of_a_further_table(whole_run, tmp_path, name):
    table = pd.read_csv(whole_run / f"run/{name}.csv", dtype=str)
    table.iloc[1] = "12345"
    found = problems_after(whole_run, tmp_path, f"{name}.csv", lambda _: table.to_csv(index=False))
    assert [x for x in table if not any(f"column {x}:" in problem for problem in found)] == []


@pytest.mark.slow
def test_verify_holds_the_stored_counts_against_the_inputs(whole_run, tmp_path):
    def forged(text):
        stored = json.loads(text)
        counts = stored["counts"][0][0]
        counts["with_flagged"][0][2] += 0.01
        counts["bundles"][0]["table"][0][0][0] += 1
        for stratum in counts["options"][0]["table"]:
            stratum[1][1:3] = stratum[1][2:0:-1]
        stored["facts"]["rows"].append(["", "Q9", ["z"]])
        stored["previous"]["rows"][0][7] = "0.5"
        return json.dumps(stored)

    found = " ".join(problems_after(whole_run, tmp_path, "followup.json", forged))
    for words in (
        "another gap",
        "bundle x",
        "other options for Q1",
        "other facts",
        "no such result",
    ):
        assert words in found
