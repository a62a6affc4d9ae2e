"""Each rule of each reader, on a file of a few rows whose reading is written out beside it."""

import bz2
import json
import lzma
import struct
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from pygmh._base.bundled import bundled
from pygmh._base.errors import InputError
from pygmh._base.labels import BLANK_SPELLINGS, answer_form, find_levels, spelling
from pygmh.dif.settings import Settings
from pygmh.io.keys import read_key
from pygmh.io.read import read_data
from pygmh.io.request import Reading
from pygmh.qualify.harness import Check, Checks, says
from pygmh.runs.forms import Groups, Source, read_form

_CSV = "group,Q1,Q2\nNorth,1,0\nSouth,0,\nSouth,1,1\n"
_READ = "North 1 0; South 0 -; South 1 1"
"""Each person's group and scores. A dash is a blank."""
_ROWS: list[list[Any]] = [["group", "Q1", "Q2"], ["North", 1, 0], ["South", 0], ["South", 1, 1]]
_LABELS = {1: "North", 2: "South", 3: "Other", 4: "Other"}


def _people(file: str | Path, options: dict[str, Any]) -> str:
    """What `pygmh dif` goes on to analyse, or why it refuses."""

    def score(cell: Any) -> str:
        form = "" if pd.isna(cell) else answer_form(cell)
        return "-" if form in BLANK_SPELLINGS else spelling(form)

    codes: dict[str, Any] = {x: options.pop(x) for x in ("omitted", "not_reached") if x in options}
    groups = Groups(group=options.pop("group", "group"), reference=options.pop("reference", "1"))
    source = Source.checked({"file": str(file), "items": "Q*"} | options)
    try:
        form = read_form(Path(file), source, [groups.group], Settings(**codes))
        form.key(Path())
        levels = find_levels(form.group(form.resolved(groups)), groups.group)
        columns = [["-" if code < 0 else str(levels.labels[code]) for code in levels.codes]]
        assert isinstance(form.responses, pd.DataFrame)
        columns += [list(map(score, x)) for _, x in form.responses.items()]
        if form.match is not None:
            columns.append(list(map(spelling, form.match)))
    except InputError as refusal:
        return f"refused: {refusal}"
    return "; ".join(map(" ".join, zip(*columns, strict=True)))


def _reads(case: str, file: str | Path, expected: str = _READ, **options: Any) -> Check:
    return Check(case, "what is read", expected, _people(file, options))


def _refuses(case: str, file: str | Path, words: str, **options: Any) -> Check:
    return says(case, "the refusal", words, str(_reads(case, file, **options).obtained))


def _saved(content: str | bytes, name: str = "data.csv") -> str:
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def _reference(name: str) -> Path:
    return bundled("validation") / "reference" / name


def text_checks() -> Checks:
    for case, content in {
        "semicolons and decimal commas": _CSV.replace(",", ";").replace(";1", ";1,0"),
        "bars between columns": _CSV.replace(",", "|"),
        "spaces before quoted values": _CSV.replace("South,0", 'South, "0"'),
        "an old Mac's line ends": _CSV.replace("\n", "\r"),
        "a byte-order mark": "\ufeff" + _CSV.replace("group", '"group"'),
        "a title above the header": f"Spring,sitting,2026\n\n{_CSV}",
        "a row of separators alone": _CSV.replace("\nSouth,0", "\n,,\nSouth,0"),
        "a heading in capitals": _CSV.replace("group", "GROUP"),
        "truth values as scores": _CSV.replace(",1", ",TRUE").replace(",0", ",FALSE"),
    }.items():
        yield _reads(case, _saved(content))
    yield _reads("a named header", _saved(f"group,Q1,Q2\nWest,1,1\n{_CSV}"), header_row=3)
    yield _reads("dropped lines", _saved(_CSV + "West,1,1\nWest,0,0\n"), drop_lines="5-6")
    codes = _saved("group,Q1\n01,1\nNA,0\n2.0,1\n")
    yield _reads("codes and NA as labels", codes, "01 1; - 0; 2 1")
    yield _reads("NA as a named group", codes, "01 1; NA 0; 2 1", reference="NA")
    thousands = _saved('group,Q1,total\nNorth,1,"1,200"\nSouth,0,900\n')
    yield _refuses("thousands or a decimal", thousands, "could be thousands", match="total")
    for case, content, words in (
        ("two columns with one name", _CSV.replace("Q2", "Q1"), "2 columns named 'Q1'"),
        ("a row that lacks a field", _CSV.replace("South,0,", "South,0"), "Line 3 of"),
        ("values beyond the header", "group,Q1\nNorth,1,0\nSouth,0,1\n", "has 3 fields"),
        (
            "files that were joined",
            _CSV + "North,0,0\n" * 50 + _CSV + "North,0,0\n" * 50,
            "repeats",
        ),
        ("a stray quotation mark", 'group,Q1\n"North,1\nSouth,0\nSouth",1\nNorth,0\n', "stray"),
        ("a format that is not read", '{"group": "North"}', "is JSON"),
    ):
        yield _refuses(case, _saved(content), words)
    yield _refuses("an option that does not apply", _saved(_CSV), "does not apply", sheet="A")


def headerless_checks() -> Checks:
    names, rows = "group,Q1,Q2", "North 1 0\nSouth 0 .\nSouth 1 1\n"
    for case, content in {
        "tabs and no header": rows.replace(" ", "\t"),
        "padded columns and no header": "  " + rows.replace(" ", "    ").replace("\n", "\n  "),
        "a space that ends one line": rows.replace("0\n", "0 \n"),
    }.items():
        yield _reads(case, _saved(content), names=names)
    yield _refuses("no header and no names", _saved(rows), "`names`")
    yield _refuses("a name too few", _saved(rows), "has 2 names", names="group,Q1")
    yield _refuses("a name too many", _saved(rows), "has 4 names", names=f"{names},Q3")
    yield _refuses("names and a header", _saved(_CSV), "looks like a header", names="group,Q2,Q1")
    points = _saved("group,Q1,1.0,Q2,1.0\nNorth,1,1,0,0\n")
    yield _reads("one name for columns not in use", points, "North 1 0")
    yield _refuses("one name within a range", points, "2 columns named '1'", items="Q1:Q2")


def selection_checks() -> Checks:
    """`where` and `id`, in a file of responses."""
    import pyreadstat

    rows = ["ID,wave,group,Q1", "1,1,North,1", "2,1,South,0", "1.0,2,North,x", "3,10,South,1"]
    file = _saved("\n".join([*rows, ",10,North,0", ",10,South,0"]))
    yield _refuses("a person with two rows", file, "ID = 1 in rows 1 and 3")
    yield _reads("one wave", file, "North 1; South 0", where="wave=1")
    yield _reads("a bound, and blank ids", file, "South 1; North 0; South 0", where="wave>2")
    yield _reads("two conditions", file, "North 1", where=["wave!=2|10", "group=North"])
    yield _reads("no id", file, "North 1; South 0; North x", where="wave<3", id="none")
    yield _refuses("another id", file, "wave = 1 in rows 1 and 2", where="wave=1", id="wave")
    source = Source.checked({"file": file, "items": "Q1", "where": "wave=1"})
    aside = read_form(Path(file), source, ["group"], Settings()).set_aside
    yield Check("one wave", "the rows set aside", "{'not meeting wave = 1': 4}", str(aside))
    events = _saved("record_id,group,Q1\n1,North,\n1,,1\n2,South,\n2,,0\n")
    yield _refuses("groups and answers on different rows", events, "No row has both")
    frame = pd.DataFrame({"group": ["North", "South"], "wave": [1, 2], "Q1": [1, 0]})
    pyreadstat.write_sav(frame, "data.sav", variable_value_labels={"wave": {1: "pre", 2: "post"}})
    for value in ("post", "2"):
        yield _reads(f"a labelled wave as {value}", "data.sav", "South 0", where=f"wave={value}")


def encoding_checks() -> Checks:
    import pyreadstat

    def text(label: str, encoding: str) -> str:
        return _saved(_CSV.replace("South", label).encode(encoding))

    yield _reads("Windows-1252", text("Süd€", "cp1252"), _READ.replace("South", "Süd€"))
    yield _reads("UTF-16", text("Юг", "utf-16"), _READ.replace("South", "Юг"))
    yield _reads("UTF-16 without its mark", text("Юг", "utf-16-be"), _READ.replace("South", "Юг"))
    late = _saved("\n" * 300_000 + _CSV + "Süd,1,1\n")
    yield _reads("UTF-8 far down", late, f"{_READ}; Süd 1 1", header_row=300_001)
    yield _refuses("bytes that Windows-1252 lacks", text("女", "cp932"), "`encoding`")
    case, russian = "Cyrillic", text("Южный округ", "cp1251")
    # Each byte keeps a character of its own, so labels that look wrong still stay apart.
    yield _reads(case, russian, _READ.replace("South", "Þæíûé îêðóã"))
    notices = read_data(Path(russian), Reading(), ["group"]).notices
    yield says(case, "the notice", "Windows-1252", " ".join(notices))
    yield _reads(case, russian, _READ.replace("South", "Южный округ"), encoding="cp1251")
    yield _refuses("text that is not in the encoding named", russian, "Line 3", encoding="utf_8")

    frame = pd.DataFrame({"group": ["North", "South", "North"], "Q1": [1.0, 0.0, 1.0]})
    frame.assign(group=[b"North", b"S\xfcd", b"North"]).to_parquet("data.parquet")
    yield _reads("bytes in Parquet", "data.parquet", "North 1; Süd 0; North 1", encoding="cp1252")
    pyreadstat.write_sav(frame, "data.sav")
    pyreadstat.write_dta(frame, "data.dta")
    pyreadstat.write_xport(frame, "data.xpt")
    for name in ("data.sav", "data.dta", "data.xpt"):
        content = Path(name).read_bytes()
        for encoding, label in {"latin_1": "Süd", "mac_roman": "Côte", "shift_jis": "南部"}.items():
            file = _saved(content.replace(b"South", label.encode(encoding).ljust(5)), f"x-{name}")
            expected = f"North 1; {label} 0; North 1"
            yield _reads(f"{encoding} in {name}", file, expected, encoding=encoding)
    # The file gives its encoding twice: as a number, and as a name after that name's length.
    hebrew = (
        Path("data.sav")
        .read_bytes()
        .replace(b"South", "דרום ".encode("cp1255"))
        .replace(struct.pack("i", 65001), struct.pack("i", 1255))
        .replace(struct.pack("i5s", 5, b"UTF-8"), struct.pack("i12s", 12, b"windows-1255"))
    )
    yield _reads("Hebrew in SPSS", _saved(hebrew, "data.sav"), "North 1; דרום 0; North 1")


def _workbook(change: Callable[[Any], object] = id, **sheets: list[list[Any]]) -> str:
    """`change` is given the first sheet."""
    from xlsxwriter import Workbook

    with Workbook("data.xlsx") as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        sheet.activate()
        change(workbook.worksheets()[0])
    return "data.xlsx"


def _zipped(members: dict[str, str], name: str = "data.zip") -> str:
    with zipfile.ZipFile(name, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return name


def workbook_checks() -> Checks:
    once = [*_ROWS[:3], [None, 1, 1]]
    yield _reads("merged cells", _workbook(lambda x: x.merge_range("A3:A4", "South"), A=once))
    yield _reads("a blank label in a sheet", _workbook(A=once), "North 1 0; South 0 -; - 1 1")
    yield _reads("a hidden row", _workbook(lambda x: x.set_row(2, options={"hidden": 1}), A=_ROWS))
    yield _reads("a title in a sheet", _workbook(A=[["Spring"], [], *_ROWS]))
    yield _reads("a row dropped from a sheet", _workbook(A=[*_ROWS, ["West", 1, 1]]), drop_lines=5)
    yield _reads("a codebook beside the data", _workbook(Codes=[["item", "text"]] * 9, A=_ROWS))
    case, file = "two sheets of data", _workbook(A=_ROWS[:2], B=_ROWS)
    yield _refuses(case, file, "`sheet`")
    yield _reads(case, file, "North 1 0", sheet="A")
    case, file = "a hidden sheet", _workbook(lambda x: x.hide(), Draft=_ROWS[:2], B=_ROWS)
    yield _reads(case, file)
    yield _reads(case, file, "North 1 0", sheet="Draft")

    def break_formulas(sheet: Any) -> None:
        for cell, error in {"A2": "#DIV/0!", "B3": "#REF!", "B4": "#N/A"}.items():
            sheet.write_formula(cell, "=1/0", None, error)

    # A broken formula is kept for the scoring to refuse. Only #N/A means a missing score.
    yield _reads(
        "error cells", _workbook(break_formulas, A=_ROWS), "- 1 0; South #ref! -; South - 1"
    )
    truths = _workbook(A=[["group", "Q1"], [True, True], [1, False]])
    yield _reads("truth values in a sheet", truths, "TRUE 1; 1 0")

    cell = '<table:table-cell office:value-type="string" {}><text:p>{}</text:p></table:table-cell>'
    rows = [
        cell.format("", "group") + cell.format("", "Q1"),
        cell.format('table:number-rows-spanned="2"', "North") + cell.format("", 1),
        "<table:covered-table-cell/>" + cell.format("", 0),
    ]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f'<table:table table:name="A">{table}</table:table>',
    }
    yield _refuses("merged cells in .ods", _zipped(members, "data.ods"), "has merged cells")


def _as_from_spss(case: str, file: str | Path, *, keeps_codes: bool = True, **table: str) -> Checks:
    """The data that `codebooks.R` writes as SPSS's, and `statistical_checks` writes again."""
    expected = (
        "North 0 0 - 0; South 1 96 - 1; Other (3) - - 0 2; Other (4) - - 1 -; 5 1 - 2 -; - - - - -"
    )
    yield _reads(case, file, expected, **table)
    by_site = "Nord 0; Nord 96; Sud -; Sud -; - -; X -"
    yield _reads(f"{case}, with text as codes", file, by_site, group="site", items="Q2", **table)
    if keeps_codes:
        kept = "North 0; South 1; Other (3) 8; Other (4) -; 5 1; - -"
        yield _reads(f"{case}, with 8 as omitted", file, kept, items="Q1", omitted=[8], **table)


def _with_tags(case: str, file: str | Path, groups: list[str], **table: str) -> Checks:
    """The scores 0, 1, .a, .b, 1 and a blank."""
    for suffix, scores, codes in (
        ("", "0 1 - - 1 -", {}),
        (", with .b as not reached", "0 1 - .b 1 -", {"not_reached": [".b"]}),
    ):
        expected = "; ".join(map(" ".join, zip(groups, scores.split(), strict=True)))
        yield _reads(case + suffix, file, expected, **codes, **table)


_STATA_GROUPS = ["North", "South", "Other (3)", "Other (4)", "5", "-"]
_SAS_GROUPS = ["North"] * 6


def statistical_checks() -> Checks:
    import pyreadstat

    spss = {
        "group": [1, 2, 3, 4, 5, 9],
        "site": list("nnssxX"),
        "Q1": [0, 1, 8, 9, 1, None],
        "Q2": [0, 96, 97, 98, 99, 7],
        "Q3": [-9, -1, 0, 1, 2, 9],
        "Q4": [0, 1, 2, 7, 8, 99],
    }
    pyreadstat.write_sav(
        pd.DataFrame(spss),
        "data.sav",
        variable_value_labels={
            "group": _LABELS | {9: "Omitted"},
            "site": {"n": "Nord", "s": "Sud"},
            "Q1": {0: "wrong", 1: "right"},
        },
        missing_ranges={
            "group": [9],
            "site": ["x"],
            "Q1": [8, 9],
            "Q2": [{"lo": 97, "hi": 99}, 7],
            "Q3": [{"lo": -99, "hi": -1}, 9],
            "Q4": [{"lo": 7, "hi": 999}],
        },
    )
    yield from _as_from_spss("SPSS's labels and missing values", "data.sav")
    pyreadstat.write_dta(
        pd.DataFrame({"group": [1, 2, 3, 4, 5, "a"], "Q1": [0, 1, "a", "b", 1, None]}),
        "data.dta",
        variable_value_labels={"group": _LABELS},
        missing_user_values={"group": ["a"], "Q1": ["a", "b"]},
    )
    yield from _with_tags("Stata's labels and missing values", "data.dta", _STATA_GROUPS)
    yield from _with_tags("SAS's missing values", _reference("codebooks.sas7bdat"), _SAS_GROUPS)

    plain = pd.DataFrame({"GROUP": "North", "Q1": [0, 1, None, None, 1, None]})
    pyreadstat.write_por(plain, "data.por")
    yield _refuses("a code that .por may have lost", "data.por", "as .sav", omitted=[8])
    pyreadstat.write_xport(plain, "data.xpt")
    content = Path("data.xpt").read_bytes()
    for letter in (b"A", b"B"):  # A missing number is a full stop or a letter, and seven zeros.
        content = content.replace(b"North." + bytes(7), b"North" + letter + bytes(7), 1)
    case = "a transport file's missing values"
    yield from _with_tags(case, _saved(content, "data.xpt"), _SAS_GROUPS)
    yield _refuses("a transport file cut short", _saved(content[:-20], "data.xpt"), "cut short")
    yield from _dataset_json_checks()


def _dataset_json_checks() -> Checks:
    types = {"group": "string", "Q1": "integer", "Q2": "decimal"}
    rows = [["North", 1, "0.0"], ["South", 0, None], ["", 1, "1,200"]]
    expected = "North 1 0; South 0 -; - 1 1200"
    columns = [{"name": name, "dataType": kind} for name, kind in types.items()]
    top = {"datasetJSONVersion": "1.1.0", "records": 3, "columns": columns}
    items = [{"name": name, "type": kind} for name, kind in types.items()]
    group = {"records": 3, "items": items, "itemData": rows}
    documents: dict[str, list[Any]] = {
        "Dataset-JSON 1.1": [top | {"rows": rows}],
        "Dataset-JSON 1.1 as NDJSON": [top, *rows],
        "Dataset-JSON 1.0": [{"clinicalData": {"itemGroupData": {"IG.QS": group}}}],
    }
    for case, values in documents.items():
        yield _reads(case, _saved("\n".join(map(json.dumps, values)), "data.json"), expected)
    for case, changed, words in (
        ("Dataset-JSON that lacks a row", rows[:2], "says that it has 3"),
        ("Dataset-JSON with a value too many", [*rows[:2], ["", 1, "1", "0"]], "Row 3"),
    ):
        yield _refuses(case, _saved(json.dumps(top | {"rows": changed}), "data.json"), words)


def r_file_checks() -> Checks:
    """R wrote the file, with the script `codebooks.R` that lies beside it."""
    file = _reference("codebooks.RData")
    for name in ("haven_spss", "foreign_factors", "foreign_codes"):
        yield from _as_from_spss(f"R's {name}", file, sheet=name)
    # Here read.spss has itself made the missing values NA.
    yield from _as_from_spss("R's foreign_frame", file, keeps_codes=False, sheet="foreign_frame")
    yield from _with_tags("R's haven_stata", file, _STATA_GROUPS, sheet="haven_stata")
    yield from _with_tags("R's haven_sas", file, _SAS_GROUPS, sheet="haven_sas")
    for case, group, expected in (
        ("a factor with an NA level", "group", "South 0; - 1; North 1"),
        ("R's 64-bit integers", "school", "9007199254740993 0; - 1; 7 1"),
        ("R's marks of encoding", "town", "Süd 0; Süd 1; - 1"),
    ):
        yield _reads(case, file, expected, sheet="base", group=group)
    yield _reads("a matrix of answers", file, "North a; South b; - c", sheet="answers")
    yield _reads("a matrix within a list's data frame", file, "North 0 2; South 1 3", items="Q.*")
    yield _refuses("several tables in an R file", file, "`sheet`")
    yield _refuses("text named as an R file", _saved(_CSV, "data.rds"), "not written by save")


def fixed_width_checks() -> Checks:
    layout: dict[str, Any] = {"fields": "group:1-5,Q:7-8", "split": "Q"}
    records = "North 10\nSouth 0\nSouth 11\n"
    yield _reads("a record that ends in blanks", _saved(records), **layout)
    yield _reads("Winsteps' names", _saved(f"NI=2\n&END\nQ1\nQ2\nEND NAMES\n{records}"), **layout)
    yield _reads("Winsteps' INUMB", _saved(f"INUMB=Y\n&END\n{records}"), **layout)
    wide = _saved("XWIDE=2 ; XWIDE=1\nEND NAMES\nNorth 0100\nSouth 00\nSouth 0101\n")
    yield _reads("Winsteps' XWIDE", wide, fields="group:1-5,Q:7-10", split="Q")
    commented = f"END NAMES\n; school 1\n{records}"
    yield _reads("a Winsteps comment", _saved(commented), **layout)
    for case, content, words in (
        ("Winsteps' KEY1", f"KEY1=10\nEND NAMES\n{records}", "Winsteps key"),
        ("Winsteps' FORMAT", f"FORMAT=(5A,/,2A)\nEND NAMES\n{records}", "rearranges"),
        ("Winsteps' DATA", "DATA=other.txt\nEND NAMES\n; a comment\n", "data are in other.txt"),
        ("Winsteps' names with no end", f"NI=2\n&END\nQ1\nQ2\n{records}", "where the data begin"),
        ("a tab in a record", records.replace("South 0", "South\t0"), "has a tab"),
    ):
        yield _refuses(case, _saved(content), words, **layout)
    for unit, record in {"bytes": "Süd  01", "characters": "Süd   01"}.items():
        file = _saved(f"North 10\n{record}\nNorth 11\n")
        yield _reads(f"padding by {unit}", file, "North 1 0; Süd 0 1; North 1 1", **layout)
    case, file = "padding that is unclear", _saved("North 10\nNorth 1\nSüd  0\n")
    yield _refuses(case, file, "`field_unit=", **layout)
    yield _reads(case, file, "North 1 0; North 1 -; Süd 0 -", field_unit="bytes", **layout)
    shifted = _saved("group,Q\nNorth,101\nSouth,11\n")
    yield _refuses("an answer string that lost a zero", shifted, "the longest has 3", split="Q")


def container_checks() -> Checks:
    """Archives, compressed files and Parquet."""
    members = {"codebook.txt": "Q1: a sum\n" * 99, "__MACOSX/data.csv": _CSV, "data.csv": _CSV}
    yield _reads("the data among an archive's files", _zipped(members))
    case, file = "two files of data", _zipped({"a.csv": "group,Q1\nWest,1\n", "b.csv": _CSV})
    yield _refuses(case, file, "`member`")
    yield _reads(case, file, "West 1", member="a.csv")
    yield _reads("bzip2", _saved(bz2.compress(_CSV.encode()), "data.csv.bz2"))
    yield _reads("xz, known by its first bytes", _saved(lzma.compress(_CSV.encode()), "download"))

    for name, columns in {
        "group=01/a": {"Q1": [1]},
        "group=02/a": {"Q1": [0], "Q2": [1]},
        "group=02/_unfinished": {"Q1": [1], "Q2": [1]},
    }.items():
        part = Path("parts", f"{name}.parquet")
        part.parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(columns).to_parquet(part, index=False)
    yield _reads("a folder of Parquet files that differ", "parts", "01 1 -; 02 0 1")
    pd.DataFrame({"group": ["North"], "Q1": [[0, 1]]}).to_parquet("data.parquet")
    yield _refuses("lists in Parquet", "data.parquet", "lists or records")


def key_checks() -> Checks:
    def answers(key: str) -> str:
        try:
            table = read_key(key, Path(), ["Q1", "Q2", "Q3"], None)
        except InputError as refusal:
            return f"refused: {refusal}"
        return " ".join(sorted(f"{item}={answer}" for item, answer, *_ in table.to_numpy()))

    for case, content in {
        "a key with its items in another order": "item,key\nQ3,A\nQ1,B\nQ2,D\n",
        "a key with names in one row": "Q3,Q1,Q2\nA,B,D\n",
        "a key with other headings": "Question,Answer\nQ3,A\nQ1,B\nQ2,D\n",
        "a key with answers alone": "key\nB\nD\nA\n",
    }.items():
        yield Check(case, "the answers", "Q1=B Q2=D Q3=A", answers(_saved(content, "key.csv")))
    yield Check("a key as a string", "the answers", "Q1=B Q2=D Q3=A", answers("BDA"))
    yield says(
        "a key with an answer too many", "the refusal", "4 answers for 3", answers("B,D,A,C")
    )
