"""Labels, totals and notes are set aside and reported by line, and people never are."""

import json
from pathlib import Path

import pandas as pd
import pytest

from pygmh import InputError
from pygmh.io.read import read_data
from pygmh.io.request import Reading
from tests.support.paths import ROOT
from tests.support.reading import edit_line, form_of, read, sitting, text, values, written

pytestmark = pytest.mark.usefixtures("empty_folder")


@pytest.fixture
def data():
    return sitting()


def row(data, first, group, items):
    cells = items if isinstance(items, pd.Series) else dict.fromkeys(data.filter(like="Q"), items)
    return pd.DataFrame([{"id": first, "group": group, **cells}], dtype=object)


def means(data):
    return data.filter(like="Q").mean().round(2)


def deviations(data):
    return data.filter(like="Q").std().round(3)


def wordings(data):
    return pd.DataFrame([[f"How was {name}?\nPlease tick" for name in data]], columns=data.columns)


def imports(data):
    return pd.DataFrame([[json.dumps({"ImportId": name}) for name in data]], columns=data.columns)


ABOVE = {
    "Qualtrics": (lambda d: [wordings(d), imports(d)], "labels or units: lines 2 and 25"),
    "wordings": (lambda d: [wordings(d)], "labels or units: line 2"),
    "units": (lambda d: [row(d, "", "", "points")], "labels or units: line 2"),
    "most points": (lambda d: [row(d, "Points Possible", "", 5)], "summaries: line 2"),
}
BELOW = {
    "total": (lambda d: [row(d, "Total", "", d.filter(like="Q").sum())], "summaries: line 122"),
    "total as a group": (lambda d: [row(d, "", "All", d.filter(like="Q").sum())], "line 122"),
    "means without a name": (lambda d: [row(d, "", "", means(d))], "summaries: line 122"),
    "percentages": (lambda d: [row(d, "Average", "", "67%")], "line 122"),
    "a group's means": (
        lambda d: [row(d, "Mean", "North", means(d[d["group"] == "North"]))],
        "summaries: line 122",
    ),
    "several": (
        lambda d: [
            row(d, "Mean", "", means(d)),
            row(d, "SD", "SD", deviations(d)),
            row(d, "N", "Count", 120),
        ],
        "summaries: lines 122, 123 and 124",
    ),
    "a source": (lambda d: [row(d, "Source: spring sitting", "", "")], "notes: line 122"),
}


@pytest.mark.parametrize("name", [*ABOVE, *BELOW])
def test_rows_that_are_no_people(name, data):
    rows, notice = (ABOVE | BELOW)[name]
    parts = [*rows(data), data.astype(object)]
    whole = pd.concat(parts if name in ABOVE else [parts[-1], *parts[:-1]])
    form = form_of("sitting.csv", text(whole))
    assert values(form) == written(data)
    assert notice in form.notices[0]
    assert sum(form.set_aside.values()) == len(whole) - len(data)


def test_one_word_under_every_column_is_no_person():
    Path("trial.csv").write_text("arm,cured\nResponse,Response\n" + "A,yes\nA,no\nB,no\n" * 9)
    with pytest.raises(InputError, match="`drop_lines='2'`"):
        read_data(Path("trial.csv"), Reading(), ["arm", "cured"])


def test_the_end_of_a_long_file_and_of_a_worksheet():
    data = sitting(450)[["id", "group", "Q1", "Q2", "Q3"]]
    whole = pd.concat([wordings(data), data.astype(object), row(data, "Mean", "", means(data))])
    form = form_of("sitting.csv", "A title\n" + text(whole) + "\n(450 rows affected)\n")
    assert values(form) == written(data)
    assert [notice.split(": ")[1] for notice in form.notices] == [
        "line 3.",
        "line 459.",
        "line 461.",
    ]
    whole.to_excel("sitting.xlsx", index=False, startrow=2)
    form = form_of("sitting.xlsx")
    assert values(form) == written(data)
    assert [notice.split(": ")[1] for notice in form.notices[1:]] == ["line 4.", "line 455."]


@pytest.mark.parametrize(
    ("first", "group", "answer"),
    [
        ("Max", "North", 1),
        ("Mean", "North", 0),
        (9999, "North", "absent"),
        (9999, "Elsewhere", 99),
        (9999, "N", 1),
        (9999, "", ""),
        ("", "Elsewhere", 1),
        ("Total", "North", 1),
        ("Average", "", 1),
        (9999, "Total hip", 1),
        (9999, "Overall survival", 0),
    ],
)
def test_an_odd_person_at_either_end_is_kept(first, group, answer, data):
    person = row(data, first, group, answer)
    for parts in ([person, data.astype(object)], [data.astype(object), person]):
        form = form_of("sitting.csv", text(pd.concat(parts)))
        assert (len(form.people), form.notices) == (121, ())


@pytest.mark.parametrize(
    "answers", [[9, 9, *[1, 0] * 9], [7, 8, 9, 9, *[1, 0] * 8], [9] * 20, ["absent"] * 20]
)
@pytest.mark.parametrize("is_last", [True, False])
def test_someone_with_no_group_and_codes_for_no_answer_is_a_person(answers, is_last, data, cli):
    people = data.astype(object).assign(id="P" + data["id"].astype(str))
    person = row(data, "P999", "", pd.Series(answers, data.filter(like="Q").columns))
    pd.concat([people, person] if is_last else [person, people]).to_csv("s.csv", index=False)
    # The sitting has one other person with no group.
    options = "--items Q* --group group --reference North --missing-codes 7,8,9,absent"
    shown = cli("dif", "s.csv", *options.split())
    assert "Set aside" not in shown.stdout + shown.stderr
    assert "Left out: 2 people with no group" in shown.stdout


def test_a_row_that_is_unclear_is_named_and_can_go_either_way(data):
    doubtful = edit_line(text(data), 121, lambda line: "1120,Average" + ",1" * 20)
    with pytest.raises(InputError, match=r"Line 121 .*`drop_lines='121'`.*`keep_lines='121'`"):
        read("sitting.csv", doubtful)
    assert read("sitting.csv", drop_lines=121) == written(data[:-1])
    for kept in (121, "all"):
        assert read("sitting.csv", keep_lines=kept)["group"][-1] == "Average"


def test_numbers_that_are_not_the_means_are_no_proof(data):
    wrong = row(data, "Mean", "North", (means(data) + 0.2).round(2))
    with pytest.raises(InputError, match=r"Line 122 .*`drop_lines='122'`"):
        read("sitting.csv", text(pd.concat([data.astype(object), wrong])))
    assert read("sitting.csv", drop_lines=122) == written(data)


@pytest.mark.parametrize(
    ("last", "rows"),
    [("1.5,0.5", 20), ("Total,10", 20), ("Everybody,10", 20), ("3,10.5", 21), ("1,17", 21)],
)
def test_a_summary_of_two_columns_is_no_level_of_a_table(last, rows):
    Path("trial.csv").write_text("arm,cured\n" + "1,0\n2,1\n1,1\n2,0\n" * 5 + last)
    assert len(read_data(Path("trial.csv"), Reading(), ["arm", "cured"]).columns) == rows


@pytest.mark.parametrize("last", ["1.7,0.3", "Total,12", "Total,", "C,ND"])
def test_what_could_be_a_level_of_a_table_is_never_set_aside(last):
    Path("trial.csv").write_text("arm,cured\n" + "1,0\n2,1\n1,1\n2,0\n" * 5 + last)
    with pytest.raises(InputError, match="`keep_lines='22'`"):
        read_data(Path("trial.csv"), Reading(), ["arm", "cured"])


def test_dropped_rows_are_counted_but_not_titles_or_empty_lines(data):
    whole = pd.concat([wordings(data), data.astype(object)])
    form = form_of("sitting.csv", "A title\n" + text(whole) + ",,\n", drop_lines="1,3-27,146")
    assert (len(form.people), form.set_aside) == (118, {"lines dropped on request": 3})
    whole.to_excel("sitting.xlsx", index=False, startrow=1)
    form = form_of("sitting.xlsx", drop_lines="1,9-10")
    assert form.set_aside == {"lines dropped on request": 2, "labels or units": 1}
    form = form_of("a.dat", "N1\nS0\nN0\n\nS1\n", fields="group:1,Q1:2", drop_lines="3-4")
    assert form.set_aside == {"lines dropped on request": 1}


def test_the_manuals_example():
    page = (ROOT / "docs" / "files.md").read_text("utf-8")
    sample = page.partition("## Rows that are no people")[2].split("~~~")[1].removeprefix("text\n")
    form = form_of("sitting.csv", sample)
    assert values(form)["group"] == ["North", "South"] * 2
    assert [notice.split(": ")[1] for notice in form.notices] == ["line 2.", "line 7."]


def test_a_version_1_run_took_every_row(data):
    content = text(pd.concat([data.astype(object), row(data, "Source: us", "", "")]))
    assert len(form_of("sitting.csv", content, version=1).people) == 121
