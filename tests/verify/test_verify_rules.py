"""Runs under each of today's rules, against the second implementation and the R script."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh._base.bundled import DEMO
from pygmh.io.write import to_workbook
from pygmh.verify import numbers
from pygmh.verify.numbers import read_sheets
from tests.support.folders import replace_file

ITEMS = [f"Q{number}" for number in (1, 2, 3, 4, 5, 6, 9, 13, 17, 18)]
DATA = pd.read_csv(DEMO)
SCORES, PERSON = DATA[ITEMS], DATA["id"]
CHANCE = np.random.default_rng(0).random(SCORES.shape)
TOTAL = DATA.filter(like="Q").sum(axis=1)
THREE_GROUPS = DATA["group"].mask(PERSON % 9 == 0, "East")
IS_RARE = (DATA["group"] == "South") & (PERSON % 100 != 0)
WORDS = {0: "never", 1: "rarely", 2: "often", 3: "always", 4: "ever"}

RULES = {
    "prorate": (
        SCORES.mask(CHANCE < 0.02).assign(Q1=SCORES["Q1"].mask(PERSON % 2 == 0)),
        {"group": THREE_GROUPS},
    ),
    "an item that one group lacks": (
        SCORES.assign(Q2=SCORES["Q2"].where(DATA["group"] == "North")),
        {},
    ),
    "a short form that empty rows make rare": (
        SCORES.assign(Q1=SCORES["Q1"].mask(PERSON % 14 == 1))[PERSON % 2 == 1].reindex(DATA.index),
        {},
    ),
    "bank": (SCORES.mask(CHANCE < 0.4), {"missing": "bank"}),
    "the privacy floor": (
        SCORES.assign(Q2=SCORES["Q2"].mask(IS_RARE)),
        {"group": THREE_GROUPS, "field_test": ["Q2"]},
    ),
    "minimum sizes": (
        SCORES,
        {"group": THREE_GROUPS, "min_focal_size": 200, "min_total_size": 900},
    ),
    "levels and codes": (
        SCORES,
        {"match": (TOTAL * 30 + PERSON % 29).mask(PERSON % 50 == 0, -99), "match_codes": [-99]},
    ),
    "difr": (SCORES, {"preset": "difr", "purification": "iterative"}),
    "jmetrik": (SCORES / 2, {"preset": "jmetrik", "thick": 15}),
    "a rule of one's own": (
        SCORES * 2,
        {
            "class_rule": "measure=smd,b=0.1,c=0.2,test=uncorrected",
            "polytomous_class_rule": {"measure": "delta", "b": 0.5, "c": 1, "c_test": "two_sided"},
            "purification": "two-stage",
            "purify_on": "class_c",
        },
    ),
    "the operational score alone": (
        SCORES,
        {"field_test": ["Q4", "Q18"], "field_test_matching": "operational"},
    ),
    "a rare score": (SCORES.assign(Q4=SCORES["Q4"].mask(PERSON % 400 == 0, 2)), {}),
    "sixteen items for the Bayes estimates": (DATA.loc[:, "Q1":"Q16"], {}),
    "given levels": (SCORES, {"match": TOTAL, "match_levels": 6}),
    "reverse": (SCORES.assign(Q3=1 - SCORES["Q3"]), {"reverse": ["Q3"]}),
    "a studied item against the test": (SCORES.assign(Q3=1 - SCORES["Q3"]), {"field_test": ["Q3"]}),
    "signed half points": (SCORES / 2 - 1, {"min_score": -1}),
    "recode": (SCORES.map(WORDS.get), {"recode": {word: x for x, word in WORDS.items()}}),
    "several right answers": (
        SCORES.clip(upper=1).replace({0: "A", 1: "B"}).mask((SCORES > 0) & (CHANCE < 0.3), "C"),
        {"key": ["B|C"] * len(ITEMS)},
    ),
}


def written(folder, scores, settings):
    settings = {"group": DATA["group"]} | settings
    people = {
        name: settings.pop(name).rename(name) for name in ("group", "match") if name in settings
    }
    data = scores.assign(id=PERSON, **people)
    data.to_csv(folder / "data.csv", index=False)
    result = pygmh.detect_dif(scores, reference="North", **people, **settings)
    pygmh.write_run(result, folder / "run", data=folder / "data.csv")
    return folder / "run"


@pytest.mark.parametrize("rule", RULES)
def test_the_second_implementation_rebuilds_the_run(rule, tmp_path):
    scores, settings = RULES[rule]
    keys = [settings["key"]] if "key" in settings else []
    run = written(tmp_path, scores, settings)
    verdict = pygmh.verify_run(run, data=tmp_path / "data.csv", keys=keys)
    assert verdict.problems == []
    assert "rebuilt from data.csv" in repr(verdict)


@pytest.mark.r
@pytest.mark.slow
def test_r_reproduces_a_run_under_all_the_rules_that_it_knows(tmp_path):
    scores = SCORES.assign(Q2=SCORES["Q2"].mask(IS_RARE), Q3=1 - SCORES["Q3"]) / 2 - 1
    settings = RULES["minimum sizes"][1] | {"field_test": ["Q2", "Q3"], "min_score": -1}
    verdict = pygmh.verify_run(written(tmp_path, scores, settings), r=True)
    assert verdict.problems == []
    assert "that Q3 ran against the test, and so got no class" in verdict.not_checked


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return written(tmp_path_factory.mktemp("original"), SCORES, {"group": THREE_GROUPS})


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def forge(run, name, **columns):
    table = pd.read_csv(run / name, dtype=str, keep_default_na=False).assign(**columns)
    replace_file(run, name, table.to_csv(index=False).encode())


@pytest.mark.parametrize(
    ("name", "column", "value"),
    [
        ("results.csv", "surplus", 12345),
        ("results.csv", "note", 12345),
        ("results.csv", "delta_unpurified", 0.5),
        ("results.csv", "class_unpurified", "A"),
        ("results.csv", "inconclusive", True),
        ("results.csv", "mean_focal", 0.5),
        ("omnibus.csv", "surplus", 12345),
        ("comparisons.csv", "alpha", 0.01),
    ],
)
def test_a_number_that_was_not_recomputed_fails(run, name, column, value):
    forge(run, name, **{column: value})
    problems = pygmh.verify_run(run).problems
    assert problems
    assert all(name in problem and column in problem for problem in problems)


@pytest.mark.parametrize(
    ("sheet", "column"),
    [
        ("Results", "surplus"),
        ("Left out", "people"),
        ("Purification", "anchors"),
        ("Settings", "value"),
        ("Surplus", "number"),
    ],
)
def test_every_sheet_of_the_workbook_is_checked(run, sheet, column):
    sheets = {name: pd.DataFrame(rows) for name, rows in read_sheets(run / "results.xlsx").items()}
    sheets[sheet] = sheets.get(sheet, pd.DataFrame(index=[0])).assign(**{column: 12345})
    replace_file(run, "results.xlsx", to_workbook(sheets))
    problems = pygmh.verify_run(run).problems
    assert problems
    assert all(sheet in problem for problem in problems)


def test_verify_takes_the_run_of_a_table_too(cli):
    cli("table", DEMO, "--rows", "group", "--columns", "Q1", "--strata", "Q2", "--out", "run")
    assert "demo.csv" in cli("verify", "run", "--data", DEMO).stdout
    assert "has no key" in cli("verify", "run", "--key", "ABC", status=2).stderr


def test_a_file_that_the_record_does_not_list_is_named(run):
    (run / "results-final.csv").write_text("item,dif_class\nQ4,A\n")
    assert "results-final.csv, which is in the folder but not in" in repr(pygmh.verify_run(run))


@pytest.mark.r
@pytest.mark.slow
def test_r_checks_the_anchors_of_the_median_rule(run):
    forge(run, "results.csv", anchor=True)
    problems = pygmh.verify_run(run, r=True).problems
    assert "reproduce.R reports: results.csv differs: item Q4, column anchor" in problems


@pytest.mark.slow
def test_several_processes_find_what_one_finds(run, monkeypatch):
    forge(run, "results.csv", delta=0.5)
    alone = pygmh.verify_run(run).problems
    monkeypatch.setattr(numbers, "_TABLES_FOR_MORE_CORES", 0)
    assert pygmh.verify_run(run).problems == alone != []


def test_the_people_left_out_are_counted_again_from_the_data(run, original):
    record = json.loads((run / "record.json").read_text())
    record["analyses"][0]["left_out"][0]["people"] += 1
    (run / "record.json").write_text(json.dumps(record))
    problems = pygmh.verify_run(run, data=original.parent / "data.csv").problems
    assert any("people are left out, but the record says" in problem for problem in problems)
