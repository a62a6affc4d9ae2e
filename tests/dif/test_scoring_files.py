"""Scoring files, the drafts that `inspect` writes, and a stop whose every remedy works."""

import io
import json
import os
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import pygmh
from pygmh import InputError
from tests.support.paths import SHARED

CASES = SHARED / "cases" / "scoring"
LISTED = pd.read_csv(CASES / "cases.csv", keep_default_na=False) if CASES.exists() else None
NORTH = ["--group", "group", "--reference", "North"]
CODES = {10: 1, 11: 1, 70: 0, 99: "omitted"}


@pytest.fixture
def scores(demo):
    return demo.loc[:799, ["group", *(f"Q{n}" for n in range(1, 9))]].dropna()


@pytest.fixture
def coded(scores, empty_folder):
    """Q1 to Q4 hold options, of which 2 is right, and Q5 to Q8 hold two-digit codes."""
    rng, data = np.random.default_rng(0), scores.copy()
    for number in range(1, 9):
        right, wrong = ([2], [1, 3, 4]) if number < 5 else ([10, 11], [70, 70, 99])
        drawn = (rng.choice(values, len(data)) for values in (right, wrong))
        data[f"Q{number}"] = np.where(scores[f"Q{number}"], *drawn)
    data.to_csv("coded.csv", index=False)
    return data


@pytest.fixture
def rules(coded):
    by_item = {f"Q{n}": {1: 0, 2: 1, 3: 0, 4: 0} if n < 5 else CODES for n in range(1, 9)}
    rows = [(item, *rule) for item, table in by_item.items() for rule in table.items()]
    table = pd.DataFrame(rows, columns=["item", "value", "score"])
    table.to_csv("rules.csv", index=False)
    return table


def analysed(data, **options):
    return pygmh.detect_dif(data.filter(like="Q"), data["group"], reference="North", **options)


def results(cli, *arguments):
    return pd.read_csv(io.StringIO(cli("dif", *arguments, "--format", "csv").stdout))


def assert_same(found, expected):
    columns = ["item", "dif_class", "statistic", "delta", "smd", "n_matched", "categories"]
    pd.testing.assert_frame_equal(found[columns], expected[columns], check_dtype=False)


def accept_suggestions(path):
    draft = pd.read_csv(path, dtype=str, keep_default_na=False)
    draft["score"] = draft["score"].mask(draft["score"] == "?", draft["suggestion"])
    draft.to_csv(path, index=False)


WRITERS = {
    "rules.xlsx": lambda table, path: table.to_excel(path, index=False, startrow=2),
    "rules.parquet": lambda table, path: table.astype(str).to_parquet(path),
    "rules.sav": lambda table, path: pyreadstat.write_sav(table.astype({"score": str}), path),
    "rules.txt": lambda table, path: table.to_csv(path, sep=";", encoding="utf-16"),
    "upper.csv": lambda table, path: table.rename(columns=str.upper)[::-1].to_csv(path),
    "dexter.csv": lambda table, path: table.to_csv(
        path, index=False, header=["item_id", "response", "item_score"]
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_scoring_file_of_any_format_names_the_items_and_verifies(cli, scores, rules, name):
    WRITERS[name](rules, name)
    found = results(cli, "coded.csv", "--scoring", name, *NORTH, "--out", "run")
    assert_same(found, analysed(scores).table)
    for offered in (name, "rules.csv"):
        assert "rebuilt" in cli("verify", "run", "--data", "coded.csv", "--data", offered).stdout


def test_python_takes_a_table_a_mapping_or_a_path(scores, coded, rules):
    mapping = {"*": CODES} | {f"Q{n}": {1: 0, 2: 1, 3: 0, 4: 0} for n in range(1, 5)}
    for scoring in (rules, mapping, "rules.csv", Path("rules.csv")):
        assert_same(analysed(coded, scoring=scoring).table, analysed(scores).table)
    pygmh.write_run(analysed(coded, scoring=rules), "run", data="coded.csv")
    verdict = pygmh.verify_run("run", data="coded.csv", keys=[rules])
    assert verdict.ok
    assert "rebuilt" in str(verdict)


def test_a_plan_has_one_scoring_file_for_forms_with_different_items(cli, scores, coded, rules):
    coded.drop(columns="Q8").to_csv("short.csv", index=False)
    Path("plan.toml").write_text(
        'scoring = "rules.csv"\npool = true\n'
        'forms = [{ file = "coded.csv" }, { file = "short.csv" }]\n'
        'comparisons = [{ group = "group", reference = "North" }]'
    )
    run = pygmh.run_plan("plan.toml", "run")
    assert_same(run.results[:8], analysed(scores).table)
    assert run.notices == ["Form short: The scoring file also names 'Q8', which the data lack."]
    assert pygmh.verify_run("run", data=["coded.csv", "short.csv", "rules.csv", "plan.toml"]).ok


def test_a_scoring_file_is_guarded_as_a_key_is(cli, rules):
    cli("dif", "coded.csv", "--scoring", "rules.csv", *NORTH, "--out", "run")
    record = json.loads(Path("run/record.json").read_text())
    assert {"role": "key", "name": "rules.csv", "sha256": None} in record["inputs"]
    assert "not checked  the scoring rules" in cli("verify", "run", "--data", "coded.csv").stdout
    rules.replace({"score": {"omitted": "blank"}}).to_csv("rules.csv", index=False)
    failed = cli("verify", "run", "--data", "coded.csv", "--data", "rules.csv", status=1)
    assert "is not the scoring that the run used" in failed.stdout


def test_distractors_are_the_options_that_the_rules_list(cli, rules):
    cli("dif", "coded.csv", "--scoring", "rules.csv", *NORTH, "--distractors", "--out", "run")
    options = pd.read_csv("run/distractors.csv", dtype=str).query("item == 'Q1'")
    assert dict(zip(options["option"], options["is_key"], strict=True)) == {
        "1": "False", "2": "True", "3": "False", "4": "False"
    }  # fmt: skip
    cli("verify", "run", "--data", "coded.csv", "--data", "rules.csv")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda x: x[x["value"] != 70], "have the value 70 .* which the rules leave out"),
        (lambda x: x.replace({"score": {"omitted": "?"}}), r"still \? for '99' of Q5"),
        (lambda x: x.replace({"score": {"omitted": "wrong"}}), "has the score 'wrong'"),
        (lambda x: x.replace({"score": {"omitted": None}}), "has the score ''"),
        (lambda x: pd.concat([x, x[:1].assign(score=1)]), "'1' of Q1 has two scores"),
        (lambda x: x.drop(columns="score"), "columns item, value and score"),
        (lambda x: x[:0], "no rule"),
        (lambda x: x.assign(item=x["item"] + "x"), "none of the scoring file's items"),
        (lambda x: x.replace({"item": {"Q8": "*"}}), "does not say which columns are items"),
    ],
)
def test_rules_that_are_not_whole_are_refused(cli, rules, change, words):
    change(rules).to_csv("rules.csv", index=False)
    refusal = cli("dif", "coded.csv", "--scoring", "rules.csv", *NORTH, status=2).stderr
    assert re.search(words, refusal)


@pytest.mark.parametrize("header", ["item,value,score", "item,key,points", "name,answer,right"])
def test_rules_are_never_taken_for_a_key(cli, coded, rules, header):
    rules.to_csv("key.csv", index=False, header=header.split(","))
    refusal = cli("dif", "coded.csv", "--items", "Q*", "--key", "key.csv", *NORTH, status=2)
    assert "--scoring" in refusal.stderr
    with pytest.raises(InputError, match="scoring"):
        analysed(coded, key=pd.read_csv("key.csv"))


def test_what_is_declared_is_not_doubted_but_an_item_against_the_test_has_no_class(scores):
    scoring = {"*": {0: 0, 1: 1}, "Q2": {0: 1, 1: 0}, "Qcopy": {0: 0, 1: 1}}
    table = analysed(scores.assign(Qcopy=scores["Q1"]), scoring=scoring).table
    assert table["item"][table["dif_class"] == ""].tolist() == ["Q2"]
    assert "against the test" in table["note"][1]


def test_a_rule_may_score_the_empty_cell(cli, scores, empty_folder):
    scores.assign(Q3=scores["Q3"].where(scores["Q3"] == 1)).to_csv("data.csv", index=False)
    Path("rules.csv").write_text("item,value,score\n*,0,0\n*,1,1\nQ3,,omitted\n")
    options = ["--items", "Q*", "--scoring", "rules.csv", *NORTH, "--out", "run"]
    assert_same(results(cli, "data.csv", *options), analysed(scores).table)
    cli("verify", "run", "--data", "data.csv", "--data", "rules.csv")


@pytest.mark.parametrize("name", ["draft.csv", "draft.xlsx"])
def test_a_plain_files_draft_changes_nothing(cli, demo, name):
    data = demo.assign(Q2=demo["Q2"].mask(demo.index < 3, 2), Q5=demo["Q5"].mask(demo.index < 40))
    data.rename(columns={"Q7": "=Q7"}).to_csv("data.csv", index=False)
    cli("inspect", "data.csv", "--items", "Q1:Q20", "--out", name)
    expected = results(cli, "data.csv", "--items", "Q1:Q20", *NORTH)
    found = results(cli, "data.csv", "--scoring", name, *NORTH, "--out", "run")
    pd.testing.assert_frame_equal(found, expected)
    assert found["dif_class"][1] == "A"
    cli("verify", "run", "--data", "data.csv", "--data", name)


def test_a_draft_is_private_is_refused_until_it_is_decided_and_is_never_overwritten(
    cli, scores, coded
):
    inspect = ["inspect", "coded.csv", "--items", "Q*", *NORTH, "--out", "draft.csv"]
    assert "32 scores marked ?" in cli(*inspect).stderr
    assert os.name == "nt" or Path("draft.csv").stat().st_mode & 0o077 == 0
    assert "still ?" in cli("dif", "coded.csv", "--scoring", "draft.csv", *NORTH, status=2).stderr
    accept_suggestions("draft.csv")
    assert "never overwrites" in cli(*inspect, status=2).stderr
    assert_same(results(cli, "coded.csv", "--scoring", "draft.csv", *NORTH), analysed(scores).table)


def test_a_draft_shows_the_labels_and_the_codes_that_a_file_declares_missing(cli, scores, coded):
    declared = {f"Q{n}": [99] for n in range(5, 9)}
    labels = {"Q5": {99: "Omitted", 10: "Correct"}}
    pyreadstat.write_sav(coded, "coded.sav", missing_ranges=declared, variable_value_labels=labels)
    cli("inspect", "coded.sav", "--items", "Q*", "--out", "draft.csv")
    accept_suggestions("draft.csv")
    draft = pd.read_csv("draft.csv")
    row = draft.query("item == 'Q5' and value == 99").iloc[0]
    assert (row["score"], row["label"], row["people"]) == ("blank", "Omitted", sum(coded.Q5 == 99))
    draft.replace({"score": {"blank": "omitted"}}).to_csv("draft.csv", index=False)
    found = results(cli, "coded.sav", "--scoring", "draft.csv", *NORTH, "--out", "run")
    assert_same(found, analysed(scores).table)
    cli("verify", "run", "--data", "coded.sav", "--data", "draft.csv")


def test_names_stay_text_in_a_notebook(scores):
    page = pygmh.inspect_items(scores.filter(like="Q").assign(**{"<b>": "<i>"}))._repr_html_()
    assert "&lt;b&gt;" in page
    assert not re.search("<[bi]>", page)


@pytest.mark.parametrize("missing", ["zero", "timed"])
def test_an_item_that_a_form_lacks_is_not_scored_as_omitted(cli, scores, missing):
    data = scores.assign(form=np.arange(len(scores)) % 2)
    data["Q1"] = data["Q1"].where(data["form"] == 0)
    skipped = data.assign(Q2=data["Q2"].where(data["Q2"] == 1))
    skipped.to_csv("data.csv", index=False)
    options = ["--items", "Q*", *NORTH, "--by", "form", "--missing", missing, "--out", "run"]
    assert_same(results(cli, "data.csv", *options), analysed(data, by=data["form"]).table)
    cli("verify", "run", "--data", "data.csv")


def test_a_timed_test_from_1_verifies(cli, scores):
    data = scores.assign(**(scores.filter(like="Q") + 1.0))
    data.loc[::7, "Q6":] = data.loc[::5, "Q3"] = np.nan
    data.to_csv("data.csv", index=False)
    found = results(cli, "data.csv", "--items", "Q*", *NORTH, "--missing", "timed", "--out", "run")
    coded = data.fillna({"Q3": 1}).fillna(10)
    assert_same(found, analysed(coded.assign(**coded.filter(like="Q") - 1), not_reached=9).table)
    cli("verify", "run", "--data", "data.csv")


def test_one_stop_covers_every_scale_and_its_advice_holds_for_all(cli, demo):
    demo.to_csv("clean.csv", index=False)
    demo.assign(Q2=1 - demo["Q2"], Q3=1 - demo["Q3"], Q18=3 - demo["Q18"]).to_csv("data.csv")
    options = ["--scale", "a=Q1:Q8", "--scale", "b=Q9:Q15", "--scale", "c=Q17:Q20", *NORTH]
    refusal = cli("dif", "data.csv", *options, "--reverse", "Q3", status=2).stderr
    assert re.findall(r"Scale '(.)'.*--reverse (\S+)\.", refusal) == [
        ("a", "Q2,Q3,Q18"),
        ("c", "Q2,Q3,Q18"),
    ]
    found = results(cli, "data.csv", *options, "--reverse", "Q2,Q3,Q18")
    assert_same(found, results(cli, "clean.csv", *options))


def test_no_list_of_codes_is_offered_that_would_blank_another_scales_scores(cli, demo):
    demo.assign(Q2=demo["Q2"].mask(demo.index < 50, 9), Q20=demo["Q20"] * 3).to_csv("data.csv")
    options = ["--scale", "a=Q1:Q8", "--scale", "b=Q17:Q20", "--as-is", "Q20", *NORTH]
    refusal = cli("dif", "data.csv", *options, status=2).stderr
    assert "--scoring" in refusal
    assert "--missing-codes" not in refusal


@pytest.mark.shared
@pytest.mark.parametrize("case", [] if LISTED is None else LISTED.to_dict("records"), ids=str)
def test_the_shared_cases(cli, monkeypatch, case):
    monkeypatch.chdir(CASES)

    def arguments(file, options):
        items = "" if "--items" in options else "--items 'Q*'"
        return file, *shlex.split(f"{items} --group site --reference East {options}")

    expected = results(cli, *arguments(case["twin"], case["twin_options"]))
    assert_same(results(cli, *arguments(case["file"], case["options"])), expected)
    if case["first_remedy"]:
        refusal = cli("dif", *arguments(case["file"], ""), status=2).stderr
        assert re.fullmatch(case["first_remedy"], re.search(r"--[a-z-]+", refusal)[0])


@pytest.mark.shared
@pytest.mark.parametrize(
    ("name", "items"),
    [(x, "Q*") for x in ("options", "options_high_keys", "options_and_codes", "ten_is_right")]
    + [("weighted_marks", "Q*")],
)
def test_a_drafts_suggestions_give_the_clean_files_numbers(cli, name, items):
    east = ["--group", "site", "--reference", "East"]
    cli("inspect", CASES / f"{name}.csv", "--items", items, "--out", "draft.csv")
    accept_suggestions("draft.csv")
    found = results(cli, CASES / f"{name}.csv", "--scoring", "draft.csv", *east)
    assert_same(found, results(cli, CASES / "clean.csv", "--items", "Q*", *east))


@pytest.mark.shared
def test_the_shared_keys_and_codes(cli, monkeypatch):
    monkeypatch.chdir(CASES / "other")
    common = shlex.split("--items 'Q*' --group group --reference A --purification none")
    truth = results(cli, "truth.csv", *common)
    assert_same(results(cli, "letters.csv", *common, "--key", "key_matrix.csv"), truth)
    omit = ["letters_omit.csv", *common, "--omitted", "omit"]
    assert "--scoring" in cli("dif", *omit, "--key", "rules.csv", status=2).stderr
    assert results(cli, *omit, "--scoring", "rules.csv")["dif_class"][2] == "C-"
    refusal = cli("dif", "booklet_code7.csv.gz", *common, status=2).stderr
    assert "--missing-codes 7" in refusal
    assert "doubts" not in refusal


@pytest.mark.shared
def test_timss_as_haven_reads_it_keeps_every_pupil(cli):
    data = SHARED / "data" / "public" / "timss2019.rda"
    cli("inspect", data, "--items", "MP*", "--out", "draft.csv")
    draft = pd.read_csv("draft.csv", dtype=str, keep_default_na=False)
    # The labels mark each right option with a star.
    is_option = draft["doubt"] == "options"
    draft.loc[is_option, "suggestion"] = (
        draft["label"].str.contains("*", regex=False).map(int).map(str)
    )
    draft.to_csv("draft.csv", index=False)
    accept_suggestions("draft.csv")
    options = "--scoring draft.csv --group ITSEX --reference 2 --by IDBOOK --missing zero --out run"
    assert "Left out: nobody" in cli("dif", data, *options.split()).stdout
    cli("verify", "run", "--data", data, "--data", "draft.csv")


def test_an_omission_that_scores_above_the_tests_lowest_is_named_with_a_remedy(scores):
    data = scores.assign(Q8=(scores["Q8"] + 1).mask(scores.index % 3 == 0, 9))
    assert "Nobody has the score 0 on Q8" in analysed(data, omitted=9).table["caution"][0]
    assert_same(
        analysed(data, omitted=9, min_score=0).table, analysed(data.replace(9, 0), as_is="Q8").table
    )


def test_filling_a_booklets_blanks_or_timing_long_data_gets_a_caution(scores):
    booklets = scores.assign(Q1=scores["Q1"].where(scores.index % 2 == 0))
    assert "blank on Q1" in analysed(booklets, missing="timed").table["caution"][0]
    long = pygmh.long_responses(
        scores.reset_index().melt(["index", "group"]), "index", "variable", "value"
    )
    result = pygmh.detect_dif(long, long.per_person("group"), reference="North", missing="timed")
    assert "Q8 as the last" in result.table["caution"][0]


def test_a_draft_survives_r_and_a_misspelt_item_is_named(cli, scores, empty_folder):
    scores.to_csv("data.csv", index=False)
    cli("inspect", "data.csv", "--items", "Q*", "--out", "draft.csv")
    draft = pd.read_csv("draft.csv")
    pd.concat([draft, draft[:1].assign(item="Q01")]).to_csv("r.csv", index=False, na_rep="NA")
    assert (
        "also names 'Q01'"
        in cli("dif", "data.csv", "--items", "Q*", "--scoring", "r.csv", *NORTH).stderr
    )


def test_options_beside_a_code_are_offered_a_key(coded, scores):
    options = coded.loc[:, "group":"Q4"]
    options.loc[::9, "Q2"] = 9
    with pytest.raises(InputError, match=r"(?s)`key`.*`omitted='9'`"):
        analysed(options)


def test_a_recode_by_item_is_not_in_the_files_for_sharing(cli, scores):
    scores.assign(Q1=scores["Q1"].map({0: "ant", 1: "zebra"})).to_csv("data.csv", index=False)
    Path("recode.csv").write_text("item,value,score\nQ1,ant,0\nQ1,zebra,1\n")
    cli("dif", "data.csv", "--items", "Q*", "--recode", "recode.csv", *NORTH, "--out", "run")
    sheets = pd.read_excel("run/results.xlsx", sheet_name=None, engine="openpyxl").values()
    assert not any(
        "zebra" in x
        for x in (Path("run/report.html").read_text("utf-8"), *(x.to_csv() for x in sheets))
    )
