"""No sum over 1 to 9 people follows from a run's shared tables by adding and subtracting."""

import itertools
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import null_space

import pygmh
from pygmh.audit.manifest import SHEETS
from pygmh.dif.followup.disclosure import isolates_a_few

ITEMS = [f"Q{number}" for number in range(1, 9)]
REFERENCES = {"sex": "M", "eth": "White", "fluent": "yes"}
pytestmark = pytest.mark.usefixtures("empty_folder")


def people(seed, size=500, inuit=0, no_sex=0, blanks=0.0):
    """Raw answers with the key A. Option D is rare, and a few Black people have no equals."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "sex": rng.choice(["M", "F"], size),
            "eth": rng.choice(["White", "Black", "Asian"], size, p=[0.55, 0.3, 0.15]),
            "fluent": rng.choice(["yes", "no"], size, p=[0.8, 0.2]),
            "level": rng.integers(5, size=size),
        }
    )
    for item in ITEMS:
        is_right = rng.logistic(size=size) < data["level"] - 2
        wrong = rng.choice(list("BCD"), size, p=[0.5, 0.42, 0.08])
        data[item] = pd.Series(np.where(is_right, "A", wrong)).mask(rng.random(size) < blanks)
    data.loc[: inuit - 1, "eth"] = "Inuit"
    data.loc[size - no_sex :, "sex"] = None
    return data


def run(forms, groups, top=""):
    """Each form is its data and its further keys. Forms that are one frame share one file."""
    lines = ["version = 2", top]
    for name, (data, keys) in forms.items():
        file = next(first for first, (other, _) in forms.items() if other is data)
        data.to_csv(f"{file}.csv", index=False)
        lines += ["[[forms]]", f'name = "{name}"', f'file = "{file}.csv"', keys]
        lines += ['items = "Q*"', f'key = "{"A" * len(ITEMS)}"', 'match = "level"' * (not keys)]
    for group in groups:
        lines += ["[[comparisons]]", f'group = "{group}"', f'reference = "{REFERENCES[group]}"']
    Path("plan.toml").write_text("\n".join(lines))
    pygmh.run_plan("plan.toml", "run")
    files = list(Path().glob("*.csv"))
    assert pygmh.verify_run("run", data=files, keys=["A" * len(ITEMS)]).problems == []
    return {name: pd.read_csv(Path("run", name)) for name in SHEETS if Path("run", name).exists()}


def shown_sums(tables, forms):
    """By item and answer, the people whom each shown number counts, as sets of (file, row)."""
    sums = {}

    def members(row, side, form, is_matched=False):
        data, keys = forms[form]
        data = data.dropna(subset=[row["item"], *([] if keys else ["level"])])
        own = data[data[row["group"]] == row[side]]
        if is_matched:
            other = row["focal" if side == "reference" else "reference"]
            own = own[own["level"].isin(data["level"][data[row["group"]] == other])]
        return {(id(forms[form][0]), index): x for index, x in own[row["item"]].items()}

    def add(row, answer, who, total):
        assert total == pytest.approx(list(who.values()).count(answer))
        sums.setdefault((row["item"], answer), set()).add(frozenset(who))

    for name, side in itertools.product(tables, ("reference", "focal")):
        for _, row in tables[name].iterrows():
            if pd.notna(mean := row.get(f"mean_{side}")):
                names = [row["form"]] if "form" in row else forms
                who = {k: x for form in names for k, x in members(row, side, form).items()}
                add(row, "A", who, mean * row[f"n_{side}"])
            if side == "focal" and row.get("categories") == 2 and pd.notna(row["effect_size"]):
                # The SMD over the effect size is the SD, which gives the two groups' sum.
                names = [row["form"]] if "form" in row else forms
                pairs = itertools.product(("reference", "focal"), names)
                who = {k: x for each in pairs for k, x in members(row, *each).items()}
                sums.setdefault((row["item"], "A"), set()).add(frozenset(who))
            if name == "distractors.csv":
                who = members(row, side, row["form"], is_matched=True)
                if pd.notna(row[f"n_{side}"]):
                    add(row, row["option"], who, row[f"n_{side}"])
                if side == "focal" and pd.notna(row["share_focal"]):
                    add(row, row["option"], who, row["share_focal"] * len(who))
    return sums


def fewest_isolated(sets):
    """The fewest people that adding and subtracting the sets leaves, of every way to do so."""
    # A union of two sets that are shown adds nothing, and would triple the ways.
    sets = [
        x for x in sets if not any(x == y | z for y, z in itertools.combinations(sets - {x}, 2))
    ]
    everyone = list(frozenset().union(*sets))
    by_person = np.array([[person in each for each in sets] for person in everyone], np.int8)
    cells, sizes = np.unique(by_person, axis=0, return_counts=True)
    signs = np.array(list(itertools.product((-1, 0, 1), repeat=len(sets))), np.int8)
    left = (signs @ cells.T != 0) @ sizes
    return left[left > 0].min()


def assert_private(tables, forms):
    for place, sets in shown_sums(tables, forms).items():
        assert fewest_isolated(sets) >= 10, place
    # A new table of results must be brought into the subtraction above.
    summing = {name for name, x in tables.items() if len(x.filter(regex="^(mean|share)_").columns)}
    assert summing <= {"results.csv", "pooled.csv", "distractors.csv"}
    workbook = pd.read_excel("run/results.xlsx", sheet_name=None, engine="openpyxl")
    for name in summing:
        pd.testing.assert_frame_equal(workbook[SHEETS[name]].isna(), tables[name].isna())


def withheld(results):
    by_side = (results[results[f"mean_{side}"].isna()][side] for side in ("reference", "focal"))
    return set(itertools.chain(*by_side))


@pytest.mark.parametrize(
    ("accident", "groups"),
    [
        ({}, set()),
        ({"inuit": 1}, {"Asian"}),
        ({"inuit": 9}, {"Asian"}),
        ({"no_sex": 3}, {"Asian"}),
        ({"no_sex": 10}, set()),
        ({"no_sex": 10, "blanks": 0.1}, {"Asian"}),
        ({"no_sex": 6, "inuit": 6}, set()),
    ],
)
def test_two_comparisons_differ_by_nobody_or_by_ten_people(accident, groups):
    forms = {"a": (people(1, **accident), "")}
    tables = run(forms, ["sex", "eth"])
    assert_private(tables, forms)
    assert withheld(tables["results.csv"]) == groups
    assert tables["results.csv"]["delta"].notna().all()
    assert ("withheld" in Path("run/report.html").read_text("utf-8")) == bool(groups)


def test_the_subtraction_finds_the_leak_where_nothing_is_withheld(monkeypatch):
    monkeypatch.setattr("pygmh.runs.withholding.unsafe_sums", lambda analyses: [])
    forms = {"a": (people(1, inuit=1), "")}
    sums = shown_sums(run(forms, ["sex", "eth"]), forms)
    assert {fewest_isolated(sets) for sets in sums.values()} == {1}


def test_two_groupings_that_nearly_coincide():
    data = people(2)
    data["fluent"] = np.where((data["sex"] == "M") ^ (data.index < 2), "yes", "no")
    forms = {"a": (data, "")}
    assert_private(run(forms, ["sex", "fluent"]), forms)


def test_two_forms_that_read_one_file():
    data = people(3)
    data["level"] = data["level"].mask(data.index < 2)
    forms = {"a": (data, ""), "other": (people(4), ""), "b": (data, "alpha = 0.05")}
    tables = run(forms, ["sex"])
    assert_private(tables, forms)
    assert not withheld(tables["results.csv"].query("form == 'other'"))


def two_readings(data, first, second, common="", top=""):
    """The results of two forms that read one file, each with keys of its own."""
    data.to_csv("one.csv", index=False)
    form = f'[[forms]]\nfile = "one.csv"\nitems = "Q*"\nkey = "AAAAAAAA"\n{common}\n'
    plan = f'version = 2\n{top}\n{form}name = "a"\n{first}\n{form}name = "b"\n{second}\n'
    Path("plan.toml").write_text(plan + '[[comparisons]]\ngroup = "sex"\nreference = "M"')
    return pygmh.run_plan("plan.toml", "run")


@pytest.mark.parametrize(
    ("first", "second", "is_unsafe"),
    [
        ("", 'where = "n!=7"', True),
        ("", "drop_lines = 9", True),
        ("", 'where = "n>=100"', False),
        ("", 'drop_lines = "2-101"', False),
        # As many people on each form, all of whom but one have moved by a row.
        ('where = "n!=0"', 'where = "n!=499"', True),
        ("drop_lines = 2", 'where = "n!=499"', True),
        # The same people, left out in two ways.
        ('drop_lines = "2-4"', 'where = "n>=3"', False),
        ('where = "n<250"', 'where = "n>=250"', False),
    ],
)
@pytest.mark.parametrize("note", ["one line", "one line\nor two"])
def test_forms_whose_rows_differ_by_a_few_people(first, second, is_unsafe, note):
    data = people(3).assign(n=range(500), note="")
    data.loc[300, "note"] = note
    results = two_readings(data, first, second).results
    is_hidden = results[["mean_reference", "mean_focal"]].isna().any(axis=1)
    assert is_hidden.groupby(results["item"]).any().tolist() == [is_unsafe] * len(ITEMS)


@pytest.mark.parametrize(("where", "is_unsafe"), [("n!=0", True), ("n>=100", False)])
def test_long_data_are_aligned_by_person(where, is_unsafe):
    rows = people(3).assign(n=range(500)).melt(["n", "sex"], ITEMS)
    common = 'long = ["n", "variable", "value"]'
    results = two_readings(rows, "", f'where = "{where}"', common=common).results
    assert results[["mean_reference", "mean_focal"]].isna().any(axis=None) == is_unsafe


def test_counts_of_options_are_withheld_where_forms_differ_by_one_person():
    data = people(3).assign(n=range(500))
    side = "n_reference" if data["sex"][0] == "M" else "n_focal"
    common = 'match = "level"'
    table = two_readings(data, "", 'where = "n!=0"', common=common, top="distractors = true")
    shown = table.distractors.dropna(subset=side).groupby("item")["form"].nunique()
    assert shown.tolist() == [1] * len(ITEMS)


def test_a_pooled_mean_does_not_give_back_a_withheld_one():
    forms = {"a": (people(5, inuit=2), ""), "b": (people(6), "")}
    tables = run(forms, ["eth", "sex"], "pool = true")
    assert withheld(tables["pooled.csv"]) == {"Asian"}
    sets = shown_sums(tables, forms)["Q1", "A"]
    cells = np.array([[person in x for x in sets] for person in frozenset().union(*sets)], float)
    # With too many sums to try them all, no combination at all may leave the two people alone.
    is_inuit = [index < 2 and file == id(forms["a"][0]) for file, index in frozenset().union(*sets)]
    assert np.allclose(cells[is_inuit] @ null_space(cells[~np.array(is_inuit)]), 0)


@pytest.mark.parametrize("without_equals", ["M", "F", "White", "Black"])
def test_the_distractors_do_not_give_away_the_unmatched(without_equals):
    data = people(7, blanks=0.01)
    variable = "sex" if len(without_equals) == 1 else "eth"
    data.loc[data.index[data[variable] == without_equals][:2], "level"] = 5
    forms = {"a": (data, "")}
    tables = run(forms, [variable], "distractors = true")
    assert_private(tables, forms)
    options = tables["distractors.csv"].query("option == 'A'")
    assert options[["share_reference", "share_focal"]].notna().all(axis=None)


def test_no_small_count_of_an_option_follows_from_the_others():
    data = people(8, size=400)
    tables = run({"a": (data, "")}, ["sex", "fluent"], "distractors = true")
    options, checked = tables["distractors.csv"], 0
    for (item, group), rows in options.groupby(["item", "group"]):
        for side in ("reference", "focal"):
            answers = data[item][data[group] == rows[side].iloc[0]]
            shown = rows["option"][rows[f"n_{side}"].notna()]
            for among in (answers, answers[answers != "A"]):
                assert not 0 < (~among.isin(shown)).sum() < 10
            checked += 0 < (answers == "D").sum() < 10
            is_summed = rows[f"share_{side}"].notna()
            assert is_summed.all() or (~answers.isin(rows["option"][is_summed])).sum() >= 10
    assert checked > 10
    # Nor may the other comparison's total, less one group, give a hidden count of the other.
    for (item, option), rows in options.groupby(["item", "option"]):
        rest = (data[item] == option).sum() - rows[["n_reference", "n_focal"]].sum(axis=1)
        hidden = rows[["n_reference", "n_focal"]].isna().sum(axis=1)
        assert hidden.sum() != 1 or rest.max() >= 10


def test_a_card_shows_only_the_difference_where_a_mean_is_withheld():
    data = people(9, size=2000, inuit=1)
    data.loc[(data["eth"] == "Asian") & (data.index % 3 > 0), "Q1"] = "B"
    run({"a": (data, "")}, ["sex", "eth"])
    page = Path("run/report.html").read_text("utf-8")
    assert "Asian answered correctly less often than White, by" in page
    assert "% of Asian" not in page


@pytest.mark.r
def test_r_reproduces_a_run_with_withheld_means():
    run({"a": (people(1, inuit=1), "")}, ["sex", "eth"])
    assert pygmh.verify_run("run", r=True).problems == []


@pytest.mark.shared
def test_the_one_inuit_persons_answers_are_safe(shared):
    shutil.copytree(shared / "cases/faults/subtraction", "case", copy_function=shutil.copyfile)
    results = pygmh.run_plan("case/plan.toml", "run").results
    assert len(withheld(results)) == 1


@given(st.data())
def test_the_search_agrees_with_trying_every_set_of_cells(data):
    sizes = np.array(data.draw(st.lists(st.integers(1, 12), min_size=2, max_size=7)))
    row = st.lists(st.booleans(), min_size=len(sizes), max_size=len(sizes))
    members = np.array(data.draw(st.lists(row, min_size=1, max_size=4)))
    rank = np.linalg.matrix_rank(members)
    expected = any(
        sizes[few].sum() < 10
        and (0 if few.all() else np.linalg.matrix_rank(members[:, ~few])) < rank
        for few in map(np.array, itertools.product((False, True), repeat=len(sizes)))
    )
    assert isolates_a_few(members, sizes) == expected
