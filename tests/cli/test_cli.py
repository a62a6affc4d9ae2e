import errno
import inspect
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
import typer

import pygmh
from pygmh._base.bundled import DEMO
from pygmh.cli import console
from pygmh.cli.main import without_single_quotes

DIF = ["dif", DEMO, "--items", "Q*", "--group", "group", "--reference", "North"]
PROGRAM = [sys.executable, "-m", "pygmh"]


def test_the_demo_leads_with_what_a_person_needs(cli):
    lines = cli("demo").stdout.splitlines()
    opening = "\n".join(lines[:11])
    for words in ("South (focal, 694", "Left out: 6", "Q4 (C-)", "Purification (median)"):
        assert words in opening
    assert max(map(len, lines)) <= 100


def test_every_keyword_of_detect_dif_is_an_option(cli):
    keywords = set(inspect.signature(pygmh.detect_dif).parameters) - {"responses", "design"}
    shown = cli("dif", "--help").stdout.split()
    assert {f"--{name.replace('_', '-')}" for name in keywords} <= set(shown)


def test_json_is_valid_and_keeps_full_precision(cli, demo):
    demo = demo.assign(Q1=1, Q2=(demo["group"] == "North") * demo["Q2"])
    demo.to_csv("odd.csv", index=False)
    printed = cli("dif", "odd.csv", *DIF[2:], "--format", "json").stdout
    rows = json.loads(printed, parse_constant=pytest.fail)["table"]
    expected = pygmh.detect_dif(demo.filter(like="Q"), demo["group"], reference="North").table
    assert (rows[0]["statistic"], rows[1]["delta"]) == (None, "-Infinity")
    assert rows[2]["delta"] == expected["delta"][2]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--group", "gorup"], "Did you mean 'group'"),
        (["--reference", "Norht"], "Did you mean 'North'"),
        (["--items", "Q1:Q21"], "Nothing is named 'Q21'"),
        (["--items", "Q9:Q1"], "runs backwards"),
        (["--items", "*"], "'group' describes people"),
        (["--items", "id,Q*"], "as an id"),
        (["--group", "id"], "'id' has too many groups: 1,600"),
        (["--anchor", "X*"], "items in anchor"),
        (["--missing", "drop"], "'prorate', 'separate', 'zero', 'timed' or 'bank'"),
        (["--delta-thresholds", "1"], "delta_thresholds"),
        (["--preset", "naep", "--purification", "iterative"], "preset naep sets"),
        (["--preset", "naep", "--purification", "stepwise"], "preset naep sets"),
        (["--match", ""], "match cannot be ''"),
        (["--long", "id,item"], "too few values"),
        (["--labels", "Sud=S"], "which nobody has"),
        (["--labels", "North:N"], "0=boys"),
        (["--key", "absent.csv"], "no file absent.csv"),
        (["--scale", "a=Q1:Q9"], "Leave out --items"),
        (["--scale", "Q1:Q9"], "needs a name and items"),
        (["--scale", "a=Q1:Q9", "--scale", "a=Q10"], "Two scales are called 'a'"),
        (["--recode", "absent.csv"], "no file absent.csv"),
        (["--out", DEMO], "is a file"),
    ],
)
def test_bad_input_gets_one_message(cli, options, words):
    finished = cli(*DIF, *options, status=2)
    assert words in finished.stderr
    lines = [line for line in finished.stderr.splitlines() if "pygmh inspect" not in line]
    assert (finished.stdout, len(lines)) == ("", 1)


def test_json_and_csv_carry_the_cautions(cli):
    small = [*DIF, "--min-group-size", "800", "--format"]
    content = json.loads(cli(*small, "json").stdout)
    caution = "This comparison is too small to classify items: each group needs 800 people."
    assert content["cautions"][0]["caution"] == content["table"][0]["caution"] == caution
    assert content["summary"][0]["no_class"] == 20
    assert cli(*small, "csv").stdout.count(caution) == 20


def test_each_scale_is_matched_on_its_own_total(cli, demo):
    demo.assign(Q18=3 - demo["Q18"], same=1, also=0).to_csv("mixed.csv", index=False)
    scales = ["--scale", "short=Q1:Q16", "--scale", "long=Q17:Q20", "--scale", "flat=same,also"]
    command = ["dif", "mixed.csv", *scales, *DIF[4:], "--reverse", "Q18", "--field-test", "Q3"]
    content = json.loads(cli(*command, "--format", "json", "--out", "run").stdout)
    assert [each["scale"] for each in content["skipped"]] == ["flat"]
    rows = pd.DataFrame(content["table"]).groupby("scale")
    for name, items, settings in (
        ("short", slice(2, 18), {"field_test": "Q3"}),
        ("long", slice(18, 22), {}),
    ):
        alone = pygmh.detect_dif(demo.iloc[:, items], demo["group"], reference="North", **settings)
        assert rows.get_group(name)["delta"].tolist() == alone.table["delta"].tolist()
    assert cli("verify", "run", "--data", "mixed.csv").stdout.count("rebuilt from") == 2
    assert "'long': anchor lists none" in cli(*command, "--anchor", "Q5:Q9", status=2).stderr


@pytest.mark.shared
@pytest.mark.slow
def test_five_real_scales_in_one_command(cli, shared):
    path, reverse = shared / "data/bfi.csv", ["A1", "C4", "C5", "E1", "E2", "O2", "O5"]
    scales = [word for name in "ACENO" for word in ("--scale", f"{name}={name}1:{name}5")]
    groups = ["--group", "gender", "--reference", "1"]
    cli("dif", path, *scales, *groups, "--reverse", ",".join(reverse), "--out", "run")
    data = pd.read_csv(path)
    data[reverse] = 7 - data[reverse]
    for name, rows in pd.read_csv("run/results.csv").groupby("scale"):
        alone = pygmh.detect_dif(data.filter(like=name), data["gender"], reference=1)
        assert rows["statistic"].tolist() == pytest.approx(alone.table["statistic"].tolist())
    assert cli("verify", "run", "--data", path).stdout.count("rebuilt from") == 5


def test_an_earlier_run_is_never_overwritten(cli):
    cli(*DIF, "--out", "run")
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    assert "never overwrites" in cli(*DIF, "--missing", "zero", "--out", "run", status=2).stderr
    assert before == {path: path.read_bytes() for path in Path("run").iterdir()}
    cli(*DIF, "--out", "again")
    assert Path("again/results.csv").read_bytes() == before[Path("run/results.csv")]


@pytest.mark.parametrize(
    ("accident", "status"), [(KeyboardInterrupt, 130), (OSError(28, "No space left on device"), 2)]
)
def test_an_interrupted_run_leaves_nothing(cli, accident, status):
    rename, renamed = Path.rename, []

    def fail_at_the_third(path, target):
        renamed.append(target)
        if len(renamed) == 3:
            raise accident
        return rename(path, target)

    with mock.patch.object(Path, "rename", fail_at_the_third):
        cli(*DIF, "--out", "run", status=status)
    assert not Path("run").exists()


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no always-full device")
def test_a_full_disk():
    with Path("/dev/full").open("w") as full:
        finished = subprocess.run(
            [*PROGRAM, "demo"], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert finished.returncode == 2
    assert finished.stderr.startswith("Error: No space left")
    assert finished.stderr.count("\n") == 1


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="closed pipes are reported differently")
def test_a_closed_pipe_ends_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    finished = subprocess.run([*PROGRAM, "demo"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (finished.returncode, finished.stderr) == (141, b"")


def test_a_closed_pipe_on_windows_is_not_taken_for_a_full_disk(capsys):
    def status_when_output_fails_with(number):
        stream = mock.Mock(**{"flush.side_effect": OSError(number, os.strerror(number))})
        with mock.patch("sys.stdout", stream), pytest.raises(typer.Exit) as stopped:
            console.without_tracebacks(lambda: console.show("results"))()
        return stopped.value.exit_code

    assert (status_when_output_fails_with(errno.EINVAL), capsys.readouterr().err) == (141, "")
    assert status_when_output_fails_with(errno.ENOSPC) == 2
    assert "free space" in capsys.readouterr().err


def test_help_starts_with_a_first_run_and_has_a_heading_for_every_option(cli):
    sections = cli("dif", "--help").stdout.split("\n\n")[2:]
    options = {x.split(":")[0]: re.findall(r"(?m)^  (?:-h, )?(--[a-z-]+)", x) for x in sections}
    assert next(iter(options)) == "A first run"
    assert options["A first run"] == ["--items", "--group", "--reference", "--key", "--out"]
    assert options["Other options"] == ["--help"]


def test_a_closed_pipe_does_not_lose_the_folder(cli):
    closed = mock.Mock(side_effect=BrokenPipeError)
    with mock.patch.multiple("pygmh.cli.dif", show=closed, notice=closed):
        cli(*DIF, "--out", "run", status=141)
    assert Path("run/record.json").exists()


@pytest.mark.slow
def test_help_imports_nothing_heavy():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", *PROGRAM[1:], "--help"],
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    assert "typer" in imports
    assert not {"numpy", "pandas", "pydantic"} & {line.split()[-1] for line in imports.splitlines()}


def test_the_single_quotes_that_cmd_leaves_in_are_removed_or_explained(capsys):
    typed = ["--items", "'Q*'", "--where='a=1'", "--title", "'t Gooi", "--focal", "O'Neill"]
    assert without_single_quotes(typed) == ["--items", "Q*", "--where=a=1", *typed[3:]]
    with pytest.raises(SystemExit, match="2"):
        without_single_quotes(["--reference", "'North", "America'"])
    assert "double quotes" in capsys.readouterr().err
