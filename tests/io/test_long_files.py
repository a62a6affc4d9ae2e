"""A long text file is parsed in pieces, and where it is cut must change nothing."""

import csv
import io
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pygmh import InputError
from pygmh.io import delimited
from pygmh.io.read import read_data
from pygmh.io.request import Reading
from tests.support.reading import text

pytestmark = pytest.mark.usefixtures("empty_folder")

NAMES = ["a", "b", "c"]
BARE = ["0", "1", "B", "NA", "", "10", "é", '5"', "\x7f"]
QUOTED = ['""', '"NA"', '"1"', '"x, y"', '" x"', '"a ""b"""', '"x\n y"', '"x\n"', '"\n\nx"']


def rows_read(content, piece_bytes=delimited._PIECE_BYTES, name="long.csv", **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_PIECE_BYTES", piece_bytes)
        patch.setattr(delimited, "_PIECE_BYTES_A_COLUMN", 0)
        columns = read_data(Path(name), Reading(keep_lines="all", **options), NAMES).columns
    return columns.astype(object).where(columns.notna(), "").to_numpy().tolist()


@st.composite
def files(draw):
    delimiter = draw(st.sampled_from(",;\t "))
    cells = [cell for cell in BARE + QUOTED if cell or delimiter != " "]
    if draw(st.booleans()):
        cells = [cell for cell in cells if "\n" not in cell]
    rows = draw(st.lists(st.tuples(*[st.sampled_from(cells)] * 3), min_size=3, max_size=25))
    padding = draw(st.sampled_from(["", "", " ", "   "]))
    lines = [padding + (delimiter + padding).join(row) for row in [NAMES, "111", *rows]]
    for filler in draw(st.lists(st.sampled_from(["", " ", delimiter * 2]), max_size=2)):
        lines.insert(draw(st.integers(1, len(lines))), filler)
    end = draw(st.sampled_from(["\n", "\r\n"]))
    return end.join(lines) + draw(st.sampled_from(["", end])), delimiter


@settings(max_examples=200)
@given(files(), st.integers(50, 120))
def test_the_cells_are_those_of_pythons_own_reader(file, piece_bytes):
    content, delimiter = file
    rows = csv.reader(io.StringIO(content, newline=""), delimiter=delimiter, skipinitialspace=True)
    expected = [row for row in rows if any(row)][1:]
    assert rows_read(content, piece_bytes, delimiter=delimiter) == expected


@pytest.mark.parametrize("piece_bytes", range(30, 60))
def test_a_cut_within_a_quotation_changes_no_cell(piece_bytes):
    """On its own, the piece that starts with the closing quote has rows of the right width."""
    content = "a,b,c\n" + "1,0,x\n" * 5 + '1,0,"end\n"\n"North",1,x\n'
    assert rows_read(content, piece_bytes)[5:] == [["1", "0", "end\n"], ["North", "1", "x"]]


@pytest.mark.parametrize("piece_bytes", range(30, 42))
def test_a_cut_within_a_quoted_line_end_makes_no_second_label(piece_bytes):
    content = "a,b,c\r\n" + '1,0,"x\r\ny"\r\n' * 10
    assert rows_read(content, piece_bytes) == [["1", "0", "x\r\ny"]] * 10


@pytest.mark.parametrize("piece_bytes", range(30, 60))
def test_a_stray_quote_is_refused_wherever_the_cut_falls(piece_bytes):
    content = "a,b,c\n" + "1,0,x\n" * 5 + '1,0,"x\n' + "1,0,x\n" * 5
    with pytest.raises(InputError, match=r"Line 7 .*quotation"):
        rows_read(content, piece_bytes)


@pytest.mark.parametrize("order", [1, -1])
def test_pieces_share_their_codes(order):
    rng = np.random.default_rng(0)
    characters = [chr(code) for code in range(35, 127) if chr(code) != ","]
    stretches = (
        *(["1"], ["0", "NA", ""], characters, ["10", "é", "NA"]),
        *(list(map(str, range(300))), ["!", ""], [""], ["1", "NA"]),
    )
    cells = np.concatenate([rng.choice(choices, 2_000) for choices in stretches[::order]]).tolist()
    rows = rows_read(text(pd.DataFrame({"a": cells, "b": 1, "c": cells[::-1]})), 4_000)
    assert rows == [[a, "1", c] for a, c in zip(cells, cells[::-1], strict=True)]


@pytest.mark.parametrize(
    ("row", "encoding", "end"),
    [
        ("South, 1, 0", "utf-8", "\n"),
        ('"South", "1", "0"', "utf-8", "\r\n"),
        ("South 1 0", "utf-8", "\n \n"),
        ("Süd,1,0", "utf-8-sig", "\r\n"),
        ("男,1,0", "utf-8", "\n"),
        ("Süd,1,0", "cp1252", "\r"),
    ],
)
def test_memory_stays_a_small_multiple_of_the_file(row, encoding, end, monkeypatch):
    delimiter = "," if "," in row else " "
    line = (row + row[row.index(delimiter) :] * 30 + end).encode(encoding.removesuffix("-sig"))
    header = delimiter.join([*NAMES, *(f"x{number}" for number in range(60))]) + "\n"
    size = Path("long.csv").write_bytes(header.encode(encoding) + line * 100_000)
    monkeypatch.setattr(delimited, "_PIECE_BYTES", 10_000)
    monkeypatch.setattr(delimited, "_PIECE_BYTES_A_COLUMN", 0)
    monkeypatch.setattr("pygmh.io.text_lines._BYTES_AT_ONCE", 10_000)
    monkeypatch.setattr("pygmh.io.delimited._MOST_THREADS", 1)
    for first in ("cp1252", "utf-8"):  # Imports and chardet's tables take memory too.
        rows_read("a,b,c\nSüd,1,0\n".encode(first), name="first.csv")
    tracemalloc.start()
    try:
        assert len(read_data(Path("long.csv"), Reading(), NAMES).columns) == 100_000
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2.5 * size


def with_late_labels(*labels):
    rows = ["North,1,0"] * 3_000
    rows[777 : 777 + len(labels)] = [f"{label},1,0" for label in labels]
    return "\n".join(["a,b,c", *rows])


@pytest.mark.parametrize(
    "label", ["männlich", "Niño", "São Paulo", "€5", "don’t know", "10²", "sí", "Ö", "élève"]
)
def test_one_accent_in_a_long_windows_1252_file_needs_no_option(label):
    assert rows_read(with_late_labels(label).encode("cp1252"))[777][0] == label


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_encoding_is_judged_by_the_whole_file(encoding):
    content = "a,b,c\n" + "North,1,0\n" * 100_000 + "Süd,1,0\n"
    assert rows_read(content.encode(encoding))[-1][0] == "Süd"


@pytest.mark.parametrize("block", [1, 7, 1 << 20])
def test_a_change_of_encoding_far_down_is_refused_by_its_line(block, monkeypatch):
    monkeypatch.setattr("pygmh.io.text_lines._BYTES_AT_ONCE", block)
    first_part = with_late_labels(*["Süd"] * 1_500).encode()
    assert rows_read(first_part)[777][0] == "Süd"
    with pytest.raises(InputError, match=r"Line 3002 of long\.csv is not utf-8"):
        rows_read(first_part + "\nSüd,1,0".encode("cp1252"), encoding="utf-8")


@pytest.mark.slow
def test_scipy_takes_no_memory_until_the_file_is_read():
    program = "import sys, pygmh.runs.execute, pygmh.report.dif.terminal; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "pandas" in modules
    assert not {"scipy.sparse", "scipy.special"} & set(modules)
