"""The stored record: its frozen schemas, the migration from version 1, and the key's digest."""

import hashlib
import json
import shutil
import typing
from pathlib import Path

import pandas as pd
import pytest

import pygmh
from pygmh.audit import record, version_1
from pygmh.audit.migration import read_record
from pygmh.audit.record import Record
from pygmh.dif.settings import Settings
from pygmh.runs.forms import Groups, Source
from tests.support.paths import FIXTURES

OLD_RULES = FIXTURES / "format_1_rules"
ANSWERS = "BDACCA"
TWINS = [
    (Settings, record.RecordedSettings),
    (Source, record.RecordedSource),
    (Groups, record.RecordedGroups),
]


def choices(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return set(typing.get_args(annotation))
    return {choice for part in typing.get_args(annotation) for choice in choices(part)}


@pytest.mark.parametrize(("live", "frozen"), TWINS)
def test_every_live_option_can_be_recorded(live, frozen):
    assert live.model_fields.keys() <= frozen.model_fields.keys(), "Add it to audit/options.py"
    for name, field in live.model_fields.items():
        recordable = choices(frozen.model_fields[name].annotation)
        assert not recordable or choices(field.annotation) <= recordable, name


def test_a_record_that_lacks_a_setting_means_what_release_0_1_did():
    assert record.RecordedSettings().model_dump(exclude_none=True) == {
        **version_1.Settings().model_dump(exclude_none=True),
        "match_codes": (),
        "min_total_size": 0,
        "field_test_matching": "with_item",
        "review": "B",
        "wording": "test",
    }


def test_the_migration_keeps_all_that_version_1_said():
    written = json.loads((OLD_RULES / "run" / "record.json").read_text("utf-8"))
    record = read_record(OLD_RULES / "run")
    assert record.model_dump(mode="json", exclude_unset=True) == written
    assert (record.version, record.analyses[0].version) == (1, 1)


def test_version_1_has_no_newer_setting(tmp_path):
    record = json.loads((OLD_RULES / "run" / "record.json").read_text("utf-8"))
    record["analyses"][0]["settings"]["purification"] = "median"
    (tmp_path / "record.json").write_text(json.dumps(record))
    with pytest.raises(pygmh.InputError, match="purification cannot be 'median'"):
        read_record(tmp_path)


def test_a_setting_from_a_later_release_is_refused_and_not_ignored():
    with pytest.raises(pygmh.InputError, match="Unknown key 'smoothing'"):
        record.RecordedSettings.checked({"smoothing": 2})


def test_the_json_schema_is_that_of_versions_2_and_3():
    assert Record.model_json_schema()["properties"]["version"]["enum"] == [2, 3]


@pytest.mark.parametrize("r", [False, pytest.param(True, marks=[pytest.mark.r, pytest.mark.slow])])
def test_a_version_1_run_is_judged_by_its_own_rules(r):
    verdict = pygmh.verify_run(OLD_RULES / "run", data=OLD_RULES / "form.csv", r=r)
    assert verdict.problems == []
    assert sum("rebuilt from form.csv" in what for what, _ in verdict.checks) == 3


def swap_hash(run, other):
    record = json.loads((run / "record.json").read_text("utf-8"))
    (entry,) = (file for file in record["inputs"] if file["role"] == "key")
    entry["sha256"] = hashlib.sha256(other.read_bytes()).hexdigest()
    (run / "record.json").write_text(json.dumps(record))


def test_a_swapped_hash_does_not_pass_another_key_off_in_version_1(tmp_path):
    run, other = shutil.copytree(OLD_RULES / "run", tmp_path / "run"), tmp_path / "key.csv"
    assert pygmh.verify_run(run, data=OLD_RULES / "key.csv").problems == []
    other.write_text("item,key\nA1,10²\nA2,Cl\nA3,B\n", "utf-8")
    swap_hash(run, other)
    assert pygmh.verify_run(run, data=other).problems == [
        "key.csv is not the key that the run used"
    ]


@pytest.fixture
def answers(cli, demo):
    """Raw answers and two keys, in the working folder."""
    items = [f"Q{number}" for number in range(1, 7)]
    raw = demo.loc[::4, ["group"]]
    for item, right in zip(items, ANSWERS, strict=True):
        raw[item] = demo[item].map({1: right, 0: "B" if right == "A" else "A"})
    raw.to_csv("raw.csv", index=False)
    for name, key in {"key.csv": ANSWERS, "other.csv": "BDACCB"}.items():
        pd.DataFrame({"item": items, "key": list(key)}).to_csv(name, index=False)
    return raw


def analyse(cli, key, out="run"):
    options = ["--items", "Q*", "--group", "group", "--reference", "North"]
    cli("dif", "raw.csv", *options, "--key", key, "--as-is", "Q6", "--out", out)


@pytest.mark.parametrize("key", ["key.csv", ANSWERS])
def test_the_folder_keeps_no_key_and_verify_takes_it_in_any_form(cli, answers, key):
    analyse(cli, key)
    everything = b"".join(path.read_bytes() for path in Path("run").iterdir())
    plain_hashes = (hashlib.sha256(x) for x in (Path("key.csv").read_bytes(), ANSWERS.encode()))
    for secret in (ANSWERS, '"D"', *(digest.hexdigest() for digest in plain_hashes)):
        assert secret.encode() not in everything

    shutil.copy("key.csv", "renamed.csv")
    for offered in (["--data", "key.csv"], ["--data", "renamed.csv"], ["--key", ANSWERS]):
        assert "rebuilt from raw.csv" in cli("verify", "run", "--data", "raw.csv", *offered).stdout
    assert "not checked  the key" in cli("verify", "run", "--data", "raw.csv").stdout
    for offered in (["--data", "other.csv"], ["--key", "BDACCB"]):
        printed = cli("verify", "run", *offered, status=1).stdout
        assert "is not the key that the run used" in printed
        assert "BDACCB" not in printed


def test_neither_a_swapped_hash_nor_a_swapped_digest_passes_another_key_off(cli, answers):
    analyse(cli, "key.csv")
    analyse(cli, "other.csv", "other")
    swap_hash(Path("run"), Path("other.csv"))
    assert not pygmh.verify_run("run", data=["raw.csv", "other.csv"])
    assert not pygmh.verify_run("run", data=["raw.csv", "key.csv"])

    ours, theirs = (json.loads(Path(x, "record.json").read_text()) for x in ("run", "other"))
    ours["analyses"][0]["key_digest"] = theirs["analyses"][0]["key_digest"]
    Path("run/record.json").write_text(json.dumps(ours))
    (problem,) = pygmh.verify_run("run", data=["raw.csv", "other.csv"]).problems
    assert "item Q6 differ" in problem


def test_a_key_from_python_is_taken_again_from_python_or_from_a_file(answers):
    key = dict(zip(answers.columns[1:], ANSWERS, strict=True))
    result = pygmh.detect_dif(answers[list(key)], answers["group"], reference="North", key=key)
    pygmh.write_run(result, "run", data="raw.csv")
    for offered in ({"data": "raw.csv", "keys": [key]}, {"data": ["raw.csv", "key.csv"]}):
        verdict = pygmh.verify_run("run", **offered)
        assert verdict.problems == []
        assert "rebuilt from raw.csv" in repr(verdict)
