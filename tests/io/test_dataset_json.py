"""CDISC's Dataset-JSON. The files are laid out by the standard's schemas, of 1.0 and of 1.1."""

import gzip
import json
import zlib
from pathlib import Path

import pandas as pd
import pytest

from pygmh import InputError
from tests.support.reading import read, sitting, written

pytestmark = pytest.mark.usefixtures("empty_folder")

DATA = sitting()
ROWS = DATA.astype(object).where(DATA.notna(), None).to_numpy().tolist()
TYPES = {name: "string" if name == "group" else "integer" for name in DATA}


def version_1_1(rows=ROWS, types=TYPES, **changes):
    columns = [{"itemOID": x, "name": x, "label": x, "dataType": types[x]} for x in types]
    top = {"datasetJSONCreationDateTime": "2026-01-01T00:00:00", "datasetJSONVersion": "1.1.0"}
    named = {"itemGroupOID": "IG.QS", "records": len(rows), "name": "QS", "label": "Answers"}
    return top | named | {"columns": columns, "rows": rows} | changes


def version_1_0(part="clinicalData", names=("IG.QS",)):
    types = {"ITEMGROUPDATASEQ": "integer"} | TYPES
    items = [{"OID": x, "name": x, "label": x, "type": types[x]} for x in types]
    rows = [[number, *row] for number, row in enumerate(ROWS, start=1)]
    group = {"records": len(rows), "name": "QS", "label": "", "items": items, "itemData": rows}
    top = {"creationDateTime": "2026-01-01T00:00:00", "datasetJSONVersion": "1.0.0"}
    return top | {part: {"itemGroupData": dict.fromkeys(names, group)}}


def ndjson(end="\n"):
    top = version_1_1()
    rows = top.pop("rows")
    return "".join(json.dumps(x, ensure_ascii=False) + end for x in [top, *rows]).encode()


FILES = {
    "qs.json": json.dumps(version_1_1()),
    "rows-first.json": json.dumps(dict(reversed(version_1_1().items()))),
    "indented-and-marked": "\ufeff" + json.dumps(version_1_1(), indent=2, ensure_ascii=False),
    "from-powershell.json": json.dumps(version_1_1(), ensure_ascii=False).encode("utf-16"),
    "clinical.json": json.dumps(version_1_0()),
    "reference.json": json.dumps(version_1_0("referenceData")),
    "qs.ndjson": ndjson(),
    "crlf.ndjson": ndjson("\r\n"),
    "zlib.dsjc": zlib.compress(ndjson()),
    "gzip.dsjc": gzip.compress(ndjson()),
    "qs.ndjson.gz": gzip.compress(ndjson()),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_data(name):
    assert read(name, FILES[name]) == written(DATA)


def one_item(kind, *cells):
    return json.dumps(version_1_1([["A", x] for x in cells], {"group": "string", "Q1": kind}))


@pytest.mark.parametrize(
    ("kind", "cells", "expected"),
    [
        (
            "decimal",
            ["1.50", "1,200", "-1,234.5", "", None, 2],
            [1.5, 1200, -1234.5, None, None, 2],
        ),
        ("decimal", ["  1,200", "  .", " ", "NA", "1E-2 "], [1200, None, None, None, 0.01]),
        ("boolean", [True, None, False], [1, None, 0]),
        ("float", [1, 0.5, None], [1, 0.5, None]),
        ("string", ["B", "", None], ["b", None, None]),
        ("integer", [None, None], [None, None]),
    ],
)
def test_the_types(kind, cells, expected):
    assert read("qs.json", one_item(kind, *cells))["Q1"] == expected


FAULTS = {
    "has 119 rows, but says that it has 120": ndjson().rsplit(b"\n", 2)[0],
    "cannot be read .*line 121": ndjson()[:-9],
    "Row 2 .* not a list of 22 values": json.dumps(version_1_1([ROWS[0], ROWS[1][1:]])),
    "no rows of data": json.dumps(version_1_1([])),
    "holds 2 data sets": json.dumps(version_1_0(names=("IG.QS", "IG.DM"))),
    "Dataset-JSON 2.0": json.dumps(version_1_1(datasetJSONVersion="2.0")),
    "'Q1' .* not of its type, decimal .*1,5": one_item("decimal", "1,5"),
    "'1_0' is not a number": one_item("decimal", "1_0"),
    "'inf' is not a number": one_item("decimal", "inf"),
    "True is not a number": one_item("decimal", True),
    "'Q1' .* not of its type, integer": one_item("integer", 1, "absent"),
    "lists or records": one_item("integer", [1]),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_is_named(words):
    with pytest.raises(InputError, match=words):
        read("qs.json", FAULTS[words])


@pytest.mark.shared
def test_the_cdisc_pilot_study_gives_sass_statistics(cli, shared):
    """PHUSE's CSRMLW published PROC FREQ's results, as schema 9."""
    file = shared / "data" / "sas" / "adcibc.json"
    options = "--rows TRTP --columns AVAL --strata SITEID --where EFFFL=Y --where ANL01FL=Y"
    cli("table", file, *options.split(), "--where", "AVISITN=8", "--out", "run")
    results = pd.read_csv(Path("run", "results.csv"))
    for printed in (7.0338784418797164, 2.476313666660218):
        assert (abs(results["statistic"] - printed) < 1e-10).any()
    cli("verify", "run", "--data", file)
