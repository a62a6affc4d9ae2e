"""`where` and `id` choose the people of a file, and `names` reads one that has no header."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import pygmh
from pygmh import InputError
from pygmh._base.bundled import DEMO
from tests.support.reading import OPTIONS, form_of, read, sitting, text, written

pytestmark = pytest.mark.usefixtures("empty_folder")


@pytest.fixture
def data():
    return pd.read_csv(DEMO, nrows=600)


@pytest.fixture
def dif(cli):
    def run(file, *options, status=0):
        finished = cli("dif", file, *OPTIONS, *options, status=status)
        return finished.stderr if status else finished.stdout

    return run


@pytest.fixture
def truth(data, dif):
    data.to_csv("truth.csv", index=False)
    return dif("truth.csv")


def in_waves(data):
    """Wave 2 is the data. The others hold values that would be refused."""
    others = data.assign(Q1=7), data.assign(group="north")
    waves = pd.concat([others[0].assign(wave=1), data.assign(wave=2), others[1].assign(wave=3)])
    return waves.sort_values("id", kind="stable")


def as_strings(data):
    items = data.filter(like="Q")
    return data.drop(columns=items.columns).assign(Q=items.astype(str).agg("".join, axis=1))


def first_option(message):
    return re.search(r"--[a-z-]+", message)[0]


FILES = {
    "waves.csv": lambda d, name: d.to_csv(name, index=False),
    "waves.xlsx": lambda d, name: d.to_excel(name, index=False),
    "waves.parquet": lambda d, name: d.to_parquet(name, index=False),
    "waves.sav": lambda d, name: pyreadstat.write_sav(d, name),
    "strings.csv --split Q": lambda d, name: as_strings(d).to_csv(name, index=False),
    "long.csv --long id,variable,value": lambda d, name: d.melt(["id", "group", "wave"]).to_csv(
        name, index=False
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_repeated_people_stop_a_run_and_where_gives_the_truth(kind, data, truth, dif, cli):
    file, *options = kind.split()
    FILES[kind](in_waves(data), file)
    assert first_option(dif(file, *options, status=2)) == "--where"
    assert dif(file, *options, "--where", "WAVE=2", "--out", "run") == truth
    cli("verify", "run", "--data", file)


def test_rows_left_out_are_in_every_account(data, cli):
    in_waves(data).to_csv("waves.csv", index=False)
    options = ["--where", "wave>1", "--where", "wave!=3", "--out", "run"]
    shown = cli("dif", "waves.csv", *OPTIONS[:-2], *options).stdout
    reason = "not meeting wave > 1 and wave != 3"
    assert "600 people" in shown
    assert f"1,200 rows of the file, as {reason}" in shown
    assert "1,200 rows of the file" in Path("run/report.html").read_text("utf-8")
    record = json.loads(Path("run/record.json").read_text("utf-8"))
    assert record["analyses"][0]["set_aside"] == {reason: 1200}
    assert record["analyses"][0]["source"]["id"] == "id"
    record["analyses"][0]["source"]["where"] = ["wave=1"]
    Path("run/record.json").write_text(json.dumps(record))
    assert "sets aside the rows" in cli("verify", "run", "--data", "waves.csv", status=1).output


def test_where_on_an_item_leaves_it_an_item(data):
    form = form_of("a.csv", text(data), where="q1=1")
    assert (form.items[0], len(form.people)) == ("Q1", data["Q1"].sum())


@pytest.mark.parametrize("name", ["id", "ID", "Record_ID"])
def test_ids_that_start_again_in_each_school(name, data, truth, dif):
    schools = data.assign(pupil=data["id"], id=np.arange(600) % 30).rename(columns={"id": name})
    schools.to_csv("schools.csv", index=False)
    refusal = dif("schools.csv", status=2)
    assert f"30 people would be counted more than once, such as {name} = 0 in rows 1, 31" in refusal
    assert "--id none" in refusal
    assert dif("schools.csv", "--id", "none") == truth
    assert dif("schools.csv", "--id", "Pupil") == truth
    assert "Did you mean 'pupil'" in dif("schools.csv", "--id", "pupl", status=2)


@pytest.mark.parametrize("blank", ["", "NA", ".", " "])
def test_blank_ids_are_no_repeats(blank, data):
    data["id"] = data["id"].astype(str).mask(data.index % 2 == 0, blank)
    assert len(form_of("a.csv", text(data)).people) == 600


@pytest.mark.parametrize("twin", ["7", "7.0", "7 "])
def test_a_repeat_is_found_however_it_is_written_and_named_by_its_row_in_the_file(twin, data):
    data = data.assign(id=[*map(str, range(599)), twin], n=range(600))
    with pytest.raises(InputError, match="id = 7 in rows 8 and 600"):
        form_of("a.csv", text(data), where="n>3")


def test_a_column_with_another_role_or_another_name_is_no_id(data):
    data = data.drop(columns="id")
    assert form_of("a.csv", text(data.assign(ID=1)), items="Q1,ID").items == ["Q1", "ID"]
    assert form_of("a.csv", text(data.assign(id=1)), by="id").source.id == "none"
    assert form_of("a.csv", text(data.assign(school_id=1))).source.id == "none"


def test_long_data_take_an_id_beside_their_person(data):
    rows = data.assign(pupil=np.arange(600) // 2).melt(["id", "pupil", "group"])
    with pytest.raises(InputError, match="300 people would be counted more than once"):
        form_of("long.csv", text(rows), long=["id", "variable", "value"], id="pupil")


def test_a_run_written_from_python_is_not_searched_for_repeats(data):
    data.assign(id=1).to_csv("a.csv", index=False)
    result = pygmh.detect_dif(data.filter(like="Q"), data["group"], reference="North")
    pygmh.write_run(result, "run", data="a.csv")
    verdict = pygmh.verify_run("run", data="a.csv")
    assert verdict.ok
    assert "rebuilt from a.csv" in str(verdict)


def run_plan(top, *forms):
    parts = [f'[[forms]]\nname = "f{n}"\nitems = "Q*"\n{x}' for n, x in enumerate(forms)]
    comparison = '[[comparisons]]\ngroup = "group"\nreference = "North"'
    Path("plan.toml").write_text("\n".join(["version = 2", top, *parts, comparison]))
    return pygmh.run_plan("plan.toml", f"run{len(list(Path().glob('run*')))}")


def test_forms_of_one_file_pool_as_two_files_do(data):
    data["form"] = np.resize(["A", "B"], 600)
    in_waves(data).assign(id=1).to_csv("all.csv", index=False)
    for name, part in data.groupby("form"):
        part.to_csv(f"{name}.csv", index=False)
    apart = run_plan("pool = true", 'file = "A.csv"', 'file = "B.csv"')
    top = 'pool = true\nwhere = "wave=2"\nid = "none"'
    together = run_plan(top, *(f'file = "all.csv"\nwhere = ["form={x}"]' for x in "AB"))
    pd.testing.assert_frame_equal(together.pooled, apart.pooled)
    assert pygmh.verify_run("run1", data="all.csv").problems == []
    with pytest.raises(InputError, match="the same data in 300 rows"):
        run_plan(top, 'file = "all.csv"\nwhere = "form=A"', 'file = "all.csv"')


def headerless(data, **options):
    return text(data, header=False, **{"na_rep": "."} | options)


def padded(data):
    rows = data.astype("string").fillna(".").to_numpy()
    return "".join("".join(cell.rjust(10) for cell in row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "write",
    [
        headerless,
        padded,
        lambda d: headerless(d, sep="\t"),
        lambda d: headerless(d, sep="\t", na_rep="").replace("\n", "\t\r\n"),
        lambda d: headerless(d, sep=" ").replace("1\n", "1  \n"),
        lambda d: "\n  \n" + padded(d),
    ],
)
def test_a_file_with_no_header(write):
    data = sitting().replace("Süd, Côte", "South")
    assert read("a.dat", write(data), names=list(data)) == written(data)
    for names in (list(data)[1:], [*data, "more", "yet more"]):
        with pytest.raises(InputError, match=rf"has {len(names)} names, but .* fields"):
            read("a.dat", names=names)
    with pytest.raises(InputError, match="`names`"):
        read("a.dat")


def test_mplus_writes_decimals_and_stars(data, dif, cli):
    data = data.assign(Q1=data["Q1"].mask(data.index % 9 == 0))
    data.to_csv("truth.csv", index=False)
    numbers = data.assign(group=data["group"].map({"North": 1, "South": 2})).astype(float)
    Path("a.dat").write_text(numbers.to_string(None, header=False, index=False, na_rep="*"))
    names = ["--names", ",".join(data)]
    options = [*names, "--missing-codes", "*", "--labels", "1=North,2=South", "--out", "run"]
    assert dif("a.dat", *options) == dif("truth.csv")
    cli("verify", "run", "--data", "a.dat")
    table = ["--rows", "Q2", "--columns", "Q3", "--format", "csv"]
    shown = cli("table", "a.dat", *table, *names, "--out", "table").stdout
    assert shown == cli("table", "truth.csv", *table).stdout
    cli("verify", "table", "--data", "a.dat")


@pytest.mark.parametrize("prefix", ["", "V"])
def test_names_are_not_laid_over_a_header(prefix):
    data = sitting()
    with pytest.raises(InputError, match=r"Line 1 .* looks like a header.*`drop_lines='1'`"):
        read("a.csv", text(data.add_prefix(prefix)), names=list(data))
    assert read("a.csv", names=list(data), drop_lines=1) == written(data)
    with pytest.raises(InputError, match="not both"):
        read("a.csv", names=list(data), header_row=1)


WINSTEPS = {"fields": "Q:1-2,group:4", "split": "Q"}


def test_comments_were_people_in_version_2():
    content = "END NAMES\n10 A\n; see above\n01 B\n"
    assert form_of("a.txt", content, **WINSTEPS).set_aside == {"comments": 1}
    assert len(form_of("a.txt", version=2, **WINSTEPS).people) == 3
    assert len(form_of("a.txt", keep_lines=3, **WINSTEPS).people) == 3


def test_version_1_did_not_read_winsteps_settings():
    content = "XWIDE=2\nKEY1=10\nEND NAMES\n10 A\n01 B\n"
    assert form_of("a.txt", content, version=2, **WINSTEPS).items == ["Q1"]
    form = form_of("a.txt", version=1, **WINSTEPS)
    assert (form.items, form.is_keyed) == (["Q1", "Q2"], False)


def test_a_rescoring_that_is_not_applied_gets_a_notice():
    form = form_of("a.txt", "NEWSCORE=10\nEND NAMES\n10 A\n01 B\n", **WINSTEPS)
    assert "NEWSCORE is not applied" in form.notices[0]


@pytest.mark.shared
def test_files_of_other_programs(shared, cli):
    def run(file, *options, group="group", items="Q*", status=0):
        path = shared / "cases/scoring/other" / file
        common = ["--items", items, "--group", group, "--reference", "A", "--format", "csv"]
        finished = cli("dif", path, *common, *options, status=status)
        return finished.stderr if status else list(pd.read_csv(io.StringIO(finished.stdout)).delta)

    truth, layout = run("truth.csv"), ["--fields", "Q:1-10,group:12", "--split", "Q"]
    refusal = run("control_key.txt", *layout, status=2)
    assert first_option(refusal) == "--key"
    assert "3433443434" not in refusal
    assert run("control_key.txt", *layout, "--key", "3433443434", "--out", "run") == truth
    file = shared / "cases/scoring/other/control_key.txt"
    cli("verify", "run", "--data", file, "--key", "3433443434")
    assert run("control_comments.txt", *layout) == truth
    assert "in records.txt, which DATA= names" in run("control_only.txt", *layout, status=2)
    assert run("records.txt", *layout) == truth
    assert run("paired_points.csv", "--key", "abcdabcdab", group="section", items="5*") == truth
    for options in ([], ["--id", "none"]):
        assert "No row has both a group and answers" in run("events.csv", *options, status=2)
