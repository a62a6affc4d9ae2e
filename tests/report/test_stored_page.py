"""The report is a function of the stored files, and `verify` renders it again."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh.audit import stored_tables
from pygmh.audit.migration import read_record
from pygmh.dif.columns import COLUMNS, Column
from pygmh.dif.result import matched_counts
from pygmh.report.dif.page import dif_report
from pygmh.report.dif.stored import FILES, StoredRun
from tests.support.pages import read_page, table_named, words

pytestmark = pytest.mark.usefixtures("empty_folder")
RUN = Path("run")


def written(data, **options):
    result = pygmh.detect_dif(data.filter(like="Q"), data["group"], reference="North", **options)
    pygmh.write_run(result, RUN)
    return result


def stored():
    files = {name: (RUN / name).read_bytes() for name in FILES if (RUN / name).exists()}
    return read_record(RUN), files


def forge(name, change):
    """Change a file, and refresh its hash."""
    content = change((RUN / name).read_bytes())
    assert content != (RUN / name).read_bytes()
    (RUN / name).write_bytes(content)
    record = json.loads((RUN / "record.json").read_text("utf-8"))
    if name != "record.json":
        record["outputs"][name] = hashlib.sha256(content).hexdigest()
    (RUN / "record.json").write_text(json.dumps(record), "utf-8")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("report.html", b"4 of 20 items are", b"0 of 20 items are"),
        ("report.html", b"</html>", b"</html>\n<p>All is well."),
        ("report.json", b'"prorated":0', b'"prorated":5'),
        ("record.json", b"DIF review by group", b"Another title"),
    ],
)
def test_a_page_that_the_results_do_not_give_fails_despite_its_hash(demo, name, old, new):
    written(demo)
    assert "agrees       report.html, rendered again" in repr(pygmh.verify_run(RUN))
    forge(name, lambda content: content.replace(old, new))
    (problem,) = pygmh.verify_run(RUN).problems
    assert problem.startswith("report.html is not the page that the results give")


@pytest.mark.parametrize("content", [b"{", b'{"analyses": []}'])
def test_damaged_details_are_a_problem_and_no_crash(demo, content):
    written(demo)
    forge("report.json", lambda _: content)
    (problem,) = pygmh.verify_run(RUN).problems
    assert "report.json is missing or does not fit the run" in problem


def test_another_releases_page_is_said_not_to_be_checked(demo):
    written(demo)
    forge("report.html", lambda content: content + b"In other words.")
    release = f'"pygmh": "{pygmh.__version__}"'.encode()
    forge("record.json", lambda content: content.replace(release, b'"pygmh": "99.0"'))
    verdict = pygmh.verify_run(RUN)
    assert verdict.ok
    assert any(x.startswith("report.html beyond its hash") for x in verdict.not_checked)


def assert_same_counts(found, expected):
    for name in ("people", "sizes", "matching_scores", "scores", "observed"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), name)
    if expected.weights is not None:
        np.testing.assert_allclose(found.weights, expected.weights)


@pytest.mark.parametrize("case", ["external score", "weights", "packed"])
def test_the_plots_rest_on_the_counts_that_were_analysed(demo, case, monkeypatch):
    demo["group"] = demo["group"].mask(demo.index < 300, "East")
    demo["Q2"] = demo["Q2"].mask(demo["group"] == "East")  # It has no stratum there.
    options = {
        "external score": {"match": 100 + 5 * demo.loc[:, "Q3":"Q16"].sum(axis=1)},
        "weights": {"design": pygmh.SamplingDesign(weight=1.5 + demo.index.to_series() % 3)},
    }
    if case == "packed":
        monkeypatch.setattr(stored_tables, "_MOST_STRATA_UNPACKED", 0)
    result = written(demo, **options.get(case, {}))
    assert (RUN / "tables.csv.gz").exists() == (case == "packed")
    for read, live in zip(StoredRun(*stored()).comparisons, result.comparisons, strict=True):
        assert_same_counts(read.counts, matched_counts(result, live))


def test_pooled_plots_rest_on_the_people_of_the_pooled_rows(demo):
    data = demo.dropna(subset="group").sample(frac=1, random_state=0)
    last = data[1200:].copy()
    last.loc[last.query("group == 'South'").index[5:], ["Q5", "Q6"]] = np.nan
    forms = {"a": data[:600].drop(columns="Q1"), "b": data[600:1200].iloc[:, ::-1], "c": last}
    for name, form in forms.items():
        form.to_csv(f"{name}.csv", index=False)
    listed = ", ".join(f'{{ file = "{name}.csv", items = "Q*" }}' for name in forms)
    compared = 'comparisons = [{ group = "group", reference = "North" }]'
    Path("plan.toml").write_text(f"pool = true\nforms = [{listed}]\n{compared}")
    rows = pygmh.run_plan("plan.toml", RUN).pooled
    (pooled,) = StoredRun(*stored()).pooled
    people, scores = pooled.counts.people.astype(float), pooled.counts.scores
    tables = np.split(people, np.cumsum(pooled.counts.sizes)[:-1], axis=2)
    assert [table.sum() for table in tables] == rows["n_matched"].tolist()
    for table, smd in zip(tables, rows["smd"], strict=True):
        reference, focal = (scores @ table) / table.sum(axis=1)
        assert np.average(focal - reference, weights=table[1].sum(axis=0)) == pytest.approx(smd)

    # Two rows have the caution about the third form, and the page spells it out for both at once.
    assert rows["item"][rows["caution"].str.contains("c: Left out")].tolist() == ["Q5", "Q6"]
    page = read_page(RUN)
    (note,) = [words(x) for x in page.select(".footnote") if "Left out, since" in words(x)]
    number = note.split()[1].rstrip(":")
    shown = table_named(page, "All items of All forms, group: South compared with North")
    assert shown["Note"][shown["Note"] != ""].to_dict() == dict.fromkeys(
        ["Q5", "Q6"], f"{number} (c)"
    )


def test_a_new_column_reaches_the_page_with_every_other(demo, monkeypatch):
    result = written(demo)
    record, files = stored()
    table = pd.read_csv(RUN / "results.csv").assign(q_trend=np.arange(20) / 8)
    files["results.csv"] = table.to_csv(index=False).encode()
    monkeypatch.setitem(COLUMNS, "q_trend", Column("q_trend", "number", "a new test", decimals=3))
    (RUN / "report.html").write_bytes(dif_report(record, files))
    page = read_page(RUN)
    name = "Further statistics of group: South compared with North"
    further = pd.concat(
        [table_named(x.parent, name) for x in page.select(".further table")], axis=1
    )
    assert further["q_trend"]["Q2"] == "0.125"
    assert "q_trend a new test" in words(page)
    assert further["q_crossing"].tolist() == [f"{x:.2f}" for x in result.table["q_crossing"]]
    first = table_named(page, "All items of group: South compared with North")
    # The item is the index, the groups are in the heading, and three columns are empty here.
    assert result.table[["note", "caution", "pattern"]].eq("").all(axis=None)
    assert first.shape[1] + further.shape[1] == len(COLUMNS) - 1 - 3 - 3


@pytest.mark.parametrize("names", [["007", "1e3", "True", "NA", "nan", "'=x", "-", 'a,"b']])
def test_names_come_back_from_the_files_as_they_were(demo, names):
    scores = demo.loc[:, "Q1":"Q8"].set_axis(names, axis=1)
    group = demo["group"].map({"North": "01", "South": "1.0x"})
    pygmh.write_run(pygmh.detect_dif(scores, group, reference="01"), RUN)
    assert [words(x) for x in read_page(RUN).select("tr[data-plot] button")] == names
    assert pygmh.verify_run(RUN).problems == []
