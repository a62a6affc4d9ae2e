"""R's own files. `fixtures/r/write.R` wrote them; `pygmh validate` has haven's and foreign's."""

import pytest

from pygmh import InputError
from pygmh._base.bundled import bundled
from pygmh.io.read import read_data
from pygmh.io.request import Reading
from pygmh.io.selection import with_value_labels
from pygmh.io.table_file import TableSource, read_table_file
from tests.support.paths import FIXTURES
from tests.support.reading import form_of, read, values

pytestmark = pytest.mark.usefixtures("empty_folder")

FOLDER = FIXTURES / "r"
CODEBOOKS = bundled("validation") / "reference" / "codebooks.RData"
GROUPS, FIRST, SECOND = ["Nord", "Süd", None, "Nord"], [1, 0, None, 1], [0, 0, 1, 2]
SITTING = {"group": GROUPS, "Q1": FIRST, "Q2": SECOND}


@pytest.mark.parametrize("version", [2, 3])
def test_data_frames_matrices_lists_and_workspaces(version):
    for name in ("frame.rds", "tibble.rds", "wrapped.rds", "workspace.RData"):
        assert read(FOLDER / name, version=version) == SITTING
    numbered = SITTING | {"group": ["1", "2", None, "1"]}
    assert read(FOLDER / "matrix.rds", version=version) == numbered
    form = form_of(FOLDER / "list.rda", items="resp.*", version=version)
    assert values(form) == {"group": GROUPS, "resp.Q1": FIRST, "resp.Q2": SECOND}
    assert form.source.sheet == "study$data"
    with pytest.raises(InputError, match=r"'spring' and 'autumn'.*`sheet`"):
        read(FOLDER / "two.RData", version=version)
    assert read(FOLDER / "two.RData", sheet="spring", version=version) == SITTING


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("raw.rds", {}, "holds a raw vector"),
        ("model.rds", {}, "a fitted model"),
        ("unmarked.rds", {}, "`encoding`"),
        ("odd.rds", {}, "2 columns named 'Q1'"),
        ("odd.rds", {"items": "R1"}, "'R1' .* holds lists"),
    ],
)
def test_a_file_that_cannot_be_read_gets_its_true_cause(name, options, cause):
    with pytest.raises(InputError, match=cause):
        read(FOLDER / name, **options)


@pytest.mark.parametrize("name", ["frame.rds", "tibble.rds", "matrix.rds", "list.rda"])
def test_a_file_that_is_cut_short_says_so(name):
    with pytest.raises(InputError, match="cut short"):
        read(name, (FOLDER / name).read_bytes()[:100])


def test_text_that_r_did_not_mark_takes_the_encoding_named():
    assert read(FOLDER / "unmarked.rds", encoding="cp1252")["group"] == ["Nord", "Süd"]


def test_version_2_read_havens_codes_as_they_stood():
    found = read(CODEBOOKS, sheet="haven_spss", items="Q1", version=2)
    assert found == {"group": list("123459"), "Q1": [0, 1, 8, 9, 1, None]}


@pytest.mark.parametrize("sheet", ["haven_spss", "foreign_factors", "foreign_codes"])
def test_a_table_has_the_labels_and_no_missing_code(sheet):
    data = read_table_file(CODEBOOKS, TableSource(sheet=sheet, rows="site", columns="Q1")).data
    assert data.astype(object).fillna("").to_dict("list") == {
        "site": ["Nord", "Nord", "Sud", "Sud", "", "X"],
        "Q1": ["wrong", "right", "", "", "right", ""],
    }


@pytest.mark.shared
def test_real_data_with_havens_labels(shared):
    data = read_data(shared / "data/public/timss2019.rda", Reading(), ["ITSEX"])
    sexes = with_value_labels(data.columns["ITSEX"], data.value_labels["ITSEX"])
    # From R's table(haven::as_factor(ITSEX)).
    assert sexes.value_counts().to_dict() == {"Female": 935, "Male": 884}
