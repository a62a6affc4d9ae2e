"""Workbooks, statistical packages' files, Parquet and archives give the values written."""

import bz2
import gzip
import io
import lzma
import zipfile
from itertools import permutations
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from pygmh import InputError
from pygmh.io.files import sha256
from pygmh.io.read import read_data
from pygmh.io.request import Reading
from pygmh.runs.forms import Groups
from pygmh.verify import version_2
from tests.support.paths import FIXTURES
from tests.support.reading import decimals, form_of, read, sitting, text, values, written

pytestmark = pytest.mark.usefixtures("empty_folder")


@pytest.fixture
def data():
    return sitting()


def typed(data):
    return decimals(data).fillna({"group": ""})


def zipped(name, **members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member.replace("_", "."), content)


def book(name="book.xlsx", **sheets):
    with pd.ExcelWriter(name, engine="openpyxl") as writer:
        for sheet, frame in sheets.items():
            frame.to_excel(writer, sheet_name=sheet, index=False)
    return openpyxl.load_workbook(name)


WRITERS = {
    "book.xlsx": lambda d, name: d.to_excel(name, startrow=3, startcol=1, index=False),
    "data.parquet": lambda d, name: d.to_parquet(name),
    "DATA.SAV": lambda d, name: pyreadstat.write_sav(
        d, name, variable_value_labels={"Q1": {0: "wrong", 1: "right"}}
    ),
    "data.dta": lambda d, name: pyreadstat.write_dta(d, name),
    "data.xpt": lambda d, name: pyreadstat.write_xport(d, name),
    "data.csv.gz": lambda d, name: Path(name).write_bytes(gzip.compress(text(d).encode())),
    "data.csv.bz2": lambda d, name: Path(name).write_bytes(bz2.compress(text(d).encode())),
    "data.csv.xz": lambda d, name: Path(name).write_bytes(lzma.compress(text(d).encode())),
    "data.zip": lambda d, name: zipped(name, codebook_txt="group: where\n" * 900, a_csv=text(d)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_whole_misnamed_packed_and_cut_short(name, data):
    WRITERS[name](typed(data), name)
    content = Path(name).read_bytes()
    assert read(name) == written(data)
    assert read("download", content) == written(data)
    assert read(f"{name}.gz", gzip.compress(content)) == written(data)
    with pytest.raises(InputError, match="cut short"):
        read(name, content[: len(content) // 2 + 1])


def test_a_sas_data_set(demo):
    # Written from the demo's first 200 rows by R's haven::write_sas.
    assert read(FIXTURES / "demo_first_200.sas7bdat") == written(demo[:200])


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("data.json", '[\n{"group": 1}]', "is JSON"),
        ("data.txt", '{"group": 1}', "is JSON"),
        ("data.pdf", "%PDF-1.4", "is a PDF"),
        ("data.accdb", b"\0\1", "is a database"),
        ("data.xpt", "**COMPRESSED** **COMPRESSED**", "is a SAS CPORT"),
        ("data.tar.gz", gzip.compress(b"data.csv"), "is a tar"),
    ],
)
def test_a_format_that_is_not_read_is_named(name, content, words):
    with pytest.raises(InputError, match=f"{words}.*does not read"):
        read(name, content)


def test_the_member_of_an_archive_is_found_or_must_be_chosen(data):
    zipped("data.zip", autumn_csv=text(data[:50]), spring_csv=text(data))
    with pytest.raises(InputError, match="`member`"):
        read("data.zip")
    assert read("data.zip", member="autumn.csv") == written(data[:50])
    zipped("data.zip", whole_csv=text(data)[:-9], readme_txt="Hello")
    with pytest.raises(InputError, match=r"Line 121 of data.zip \[whole.csv\]"):
        read("data.zip")


def test_an_archive_past_the_limit_is_refused(data, monkeypatch):
    monkeypatch.setattr("pygmh._base.limits.UNPACKED_BYTES", 1_000)
    for name in ("data.zip", "data.csv.gz"):
        WRITERS[name](data, name)
        with pytest.raises(InputError, match="past the limit"):
            read(name)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input_is_both_hashed_and_read(pack, data, monkeypatch):
    content = pack(text(data).encode())
    Path("same").write_bytes(content)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert sha256(Path("-")) == sha256(Path("same"))
    assert read("-") == written(data)


def test_the_sheet_is_found_or_must_be_chosen(data):
    data = data[:20]
    book(Codebook=pd.DataFrame({"group": ["North"] * 30, "means": "x"}), Spring=data)
    form = form_of("book.xlsx")
    assert values(form) == written(data)
    assert (form.source.sheet, form.notices) == ("Spring", ("The sheet 'Spring' was read.",))
    book(Autumn=data[:10], Spring=data)
    with pytest.raises(InputError, match="`sheet`"):
        read("book.xlsx")
    assert read("book.xlsx", sheet="autumn") == written(data[:10])
    with pytest.raises(InputError, match="Did you mean 'Spring'"):
        read("book.xlsx", sheet="Sprng")


def test_a_hidden_sheet_is_read_only_if_named(data):
    def save(final):
        workbook = book(Final=final, Draft=data[:10])
        workbook["Draft"].sheet_state = "hidden"
        workbook.create_chartsheet("Chart").add_chart(openpyxl.chart.BarChart())
        workbook.save("book.xlsx")

    save(data[:20])
    assert read("book.xlsx") == written(data[:20])
    assert read("book.xlsx", sheet="Draft") == written(data[:10])
    save(data[:20].rename(columns={"group": "site"}))
    with pytest.raises(InputError, match=r"no column 'group'.*hidden.*'Draft'"):
        read("book.xlsx")
    assert read("book.xlsx", version=1) == written(data[:10])


def test_a_merged_label_applies_to_all_its_rows(data):
    data = data[:20].assign(group=["North"] * 8 + [None] + ["South"] * 11)
    workbook = book(Spring=data)
    workbook["Spring"].insert_rows(1)
    workbook["Spring"].insert_cols(1)
    for cells in ("C3:C10", "C12:C22"):
        workbook["Spring"].merge_cells(cells)
    workbook.save("book.xlsx")
    assert read("book.xlsx") == written(data)
    assert read("book.xlsx", version=1)["group"].count(None) == 18


def test_merged_cells_in_an_opendocument_file_are_refused():
    def cell(value, more=""):
        start = f'<table:table-cell office:value-type="string" {more}>'
        return f"{start}<text:p>{value}</text:p></table:table-cell>"

    rows = [
        cell("group") + cell("Q1"),
        cell("North", 'table:number-rows-spanned="2"') + cell(1),
        "<table:covered-table-cell/>" + cell(0),
    ]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile("book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="A">{table}</table:table>')
    with pytest.raises(InputError, match=r"merged cells.*\.xlsx"):
        read("book.ods")


def test_a_workbooks_errors_and_truth_values_are_read_as_in_its_csv():
    book(Spring=pd.DataFrame({"group": [True, 1, False], "Q1": ["#N/A", "#REF!", 1]}))
    assert read("book.xlsx") == {"group": ["TRUE", "1", "FALSE"], "Q1": [None, "#ref!", 1]}


def test_missing_codes_that_spss_declares(data):
    coded = decimals(data).fillna({"Q20": 98, "group": "98"})
    ranges = {"Q20": [{"lo": 97, "hi": 99}], "group": ["98"]}
    pyreadstat.write_sav(coded, "data.sav", missing_ranges=ranges)
    assert read("data.sav") == written(data)
    # A meaning that the user gives to a code comes before the file's.
    for settings in ({"omitted": 98}, {"recode": "0=0,1=1,2=2,3=3,98=0"}):
        assert read("data.sav", settings=settings) == written(data.fillna({"Q20": 98}))


def test_a_portable_file(data):
    data["group"] = data["group"].str[0]
    pyreadstat.write_por(typed(data).rename(columns=str.upper), "data.por")
    assert read("data.por") == written(data)
    with pytest.raises(InputError, match=r"code 98 .*\.sav"):
        read("data.por", settings={"omitted": 98})


def test_statas_own_missing_codes_can_be_given_a_meaning(data):
    coded = typed(data).astype({"Q20": object}).fillna({"Q20": "a"})
    pyreadstat.write_dta(coded, "data.dta", missing_user_values={"Q20": ["a"]})
    assert read("data.dta") == written(data)
    assert read("data.dta", settings={"omitted": ".a"})["Q20"].count(".a") == 30


@pytest.mark.parametrize("scores", list(permutations([1, "a", None])))
def test_statas_plain_missing_value_is_blank_beside_tagged_ones_in_whole_numbers(scores):
    frame = pd.DataFrame({"group": "North", "Q1": pd.Series(scores, dtype=object)})
    pyreadstat.write_dta(frame, "data.dta", missing_user_values={"Q1": ["a"]})
    assert read("data.dta")["Q1"] == [1 if x == 1 else None for x in scores]
    assert read("data.dta", settings={"omitted": ".a"})["Q1"] == [
        ".a" if x == "a" else x for x in scores
    ]


ENCODED = {
    "latin_1": "Åsà",  # The last byte of either letter is a space to some programs.
    "L1": "Süd",
    "cp1252": "Süd€",
    "utf_8": "Åsà",
    "utf_8_sig": "Sud",
    "mac_roman": "Côte",
    "iso8859_2": "Łódź",
    "shift_jis": "南表",  # Its last byte is a backslash.
    "euc_kr": "남부",
    "gbk": "南方",
    "big5": "南方",
    "cp1255": "דרום",
}


@pytest.mark.parametrize("encoding", ENCODED)
@pytest.mark.parametrize("suffix", ["sav", "dta", "xpt", "sas7bdat"])
def test_pythons_names_of_encodings(suffix, encoding, demo):
    name, label = f"data.{suffix}", ENCODED[encoding]
    if suffix == "sas7bdat":
        content = (FIXTURES / "demo_first_200.sas7bdat").read_bytes()
    else:
        WRITERS["DATA.SAV" if suffix == "sav" else name](typed(demo[:200]), name)
        content = Path(name).read_bytes()
    content = content.replace(b"South", label.encode(encoding.removesuffix("_sig")).ljust(5))
    assert read(name, content, encoding=encoding) == written(demo[:200].replace("South", label))


def test_an_encoding_applies_to_names_labels_and_missing_codes():
    frame = pd.DataFrame({"group": ["n", "s", "xxx"], "Qxxx": [1, 0, 1]})
    labels = {"group": {"n": "North", "s": "Sxxx"}}
    pyreadstat.write_sav(
        frame, "data.sav", variable_value_labels=labels, missing_ranges={"group": ["xxx"]}
    )
    content = Path("data.sav").read_bytes().replace(b"xxx", "üße".encode("mac_roman"))
    expected = {"group": ["North", "Süße", None], "Qüße": [1, 0, 1]}
    assert read("data.sav", content, encoding="mac_roman") == expected
    with pytest.raises(InputError, match="`encoding`"):
        read("data.sav", encoding="utf_8")


def test_statas_long_strings_and_text_that_was_cut_within_a_character():
    frame = pd.DataFrame({"group": ["Café", "North"], "Q1": [1, 0]})
    frame.to_stata("data.dta", version=118, convert_strl=["group"], write_index=False)
    assert read("data.dta", encoding="utf_8") == written(frame)
    pyreadstat.write_xport(frame, "data.xpt")
    content = Path("data.xpt").read_bytes().replace(b"North", "南部".encode()[:5])
    assert read("data.xpt", content, encoding="utf_8")["group"] == ["Café", "南"]


def test_a_transport_files_own_missing_codes_can_be_given_a_meaning():
    frame = pd.DataFrame({"group": ["North"] * 4, "Q1": [1, 0, None, 1], "Q2": [None] * 3 + [1]})
    pyreadstat.write_xport(frame, "data.xpt")
    # A missing number is a full stop or a letter, and then seven zero bytes.
    header, mark, rows = Path("data.xpt").read_bytes().partition(b"North")
    for letter in (b"A", b"B"):
        rows = rows.replace(b"." + bytes(7), letter + bytes(7), 1)
    assert read("data.xpt", header + mark + rows) == written(frame)
    tagged = read("data.xpt", settings={"omitted": ".A", "not_reached": ".b"})
    assert (tagged["Q1"], tagged["Q2"]) == ([1, 0, None, 1], [".a", ".b", None, 1])
    assert read("data.xpt", settings={"omitted": ".A"}, version=1) == written(frame)


def test_a_transport_file_cut_at_a_whole_record_or_in_another_encoding(data):
    pyreadstat.write_xport(typed(data), "data.xpt")
    content = Path("data.xpt").read_bytes()
    with pytest.raises(InputError, match="cut short"):
        read("data.xpt", content[:10_240])
    with pytest.raises(InputError, match="`encoding`"):
        read("data.xpt", content.replace("Süd, Côte".encode(), "Süd, Côte  ".encode("cp1252")))
    assert read("data.xpt", encoding="windows-1252") == written(data)


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_name_the_groups(write):
    labels = {1: "North", 2: "South, far", 3: "Other", 4: "Other", 5: "6", 7: "Nobody"}
    frame = pd.DataFrame({"group": [1, 2, 3, 4, 5, 6], "Q1": 1})
    name = f"data.{write.__name__[-3:]}"
    write(frame, name, variable_value_labels={"group": labels, "Q1": {1: "right"}})
    form = form_of(name)
    groups = ["North", "South, far", "Other (3)", "Other (4)", "6 (5)", "6"]
    assert values(form) == {"group": groups, "Q1": [1] * 6}

    def resolved(**given):
        groups = form.resolved(Groups(group="group", **given))
        return groups.reference, groups.focal

    assert resolved(reference=1, focal="2,6") == ("North", ("South, far", "6"))
    assert resolved(reference="North", focal="South, far") == ("North", ("South, far",))
    assert resolved(reference="North", labels={1: "N"}) == ("N", None)


def test_a_folder_of_parquet_files(data):
    data["group"] = np.repeat(["01", "2"], 60)
    data = data.rename(columns={"Q1": "Q1.a"})
    data.to_parquet("parts", partition_cols=["group"])
    Path("parts/_SUCCESS").touch()
    assert read("parts") == written(data)
    digest = sha256(Path("parts"))
    Path("parts/group=2").rename("parts/group=3")
    assert sha256(Path("parts")) != digest


def test_parquet_files_that_differ_in_their_columns(data):
    Path("parts").mkdir()
    with pytest.raises(InputError, match="no Parquet files"):
        read("parts")
    data[:60].drop(columns="Q20").to_parquet("parts/a.parquet", index=False)
    decimals(data[60:]).to_parquet("parts/b.parquet", index=False)
    data.loc[:59, "Q20"] = None
    assert read("parts") == written(data)


def test_binary_and_half_precision_columns():
    def save(groups):
        scores = pa.array(np.array([0, 1, np.nan], np.float16))
        pq.write_table(pa.table({"group": pa.array(groups), "Q1": scores}), "data.parquet")

    expected = {"group": ["Süd", None, "North"], "Q1": [0, 1, None]}
    save(["Süd".encode(), None, b"North"])
    assert read("data.parquet") == expected
    save(["Süd".encode("cp1252"), None, b"North"])
    with pytest.raises(InputError, match="`encoding`"):
        read("data.parquet")
    assert read("data.parquet", encoding="cp1252") == expected
    save([[1], [2], [3]])
    with pytest.raises(InputError, match="lists or records"):
        read("data.parquet")


@pytest.mark.parametrize("mark", ["\f", "\x1a", "\ufeff", "\x1a\ufeff"])
def test_a_page_break_or_the_seam_of_joined_files_shifts_no_record(mark):
    Path("scan.dat").write_bytes(f"A 101\r\n{mark}B 01\r\nB 1\r\n".encode())
    path, reading = Path("scan.dat"), Reading(fields="group:1,Q:3-5")
    today = read_data(path, reading, ["group", "Q"]).columns
    assert today.to_dict("list") == {"group": ["A", "B", "B"], "Q": ["101", "01 ", "1  "]}


def test_a_page_break_still_takes_a_column_in_the_runs_of_0_2_0():
    Path("scan.dat").write_bytes(b"A 101\n\fB 01\n")
    reading = Reading(fields="group:1-2,Q:3-5")
    stored = read_data(Path("scan.dat"), reading, ["group", "Q"], readers=version_2.READERS)
    assert list(stored.columns["Q"]) == ["101", " 01"]
