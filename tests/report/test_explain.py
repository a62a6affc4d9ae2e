import re
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import pygmh


def read_matrices(worked):
    """What a student reads: each formula's left side, with its matrix in each stratum."""
    found = {}
    for formula in BeautifulSoup(worked.to_html(), "html.parser").select(".formula"):
        name, *_, number = formula.text.split("=")
        rows = [[number]]
        if not number.strip():
            body = formula.find_next("table").select("tr:has(th[scope=row])")
            rows = [[cell.text for cell in row.select("td")] for row in body]
        matrix = np.array([[Fraction(entry) for entry in row] for row in rows])
        found.setdefault(name.strip(), []).append(matrix)
    return found


def test_each_step_of_a_table_worked_by_hand():
    worked = pygmh.explain([[3, 1], [2, 4]], fractions=True)
    shown = {name: " ".join(map(str, x[0].ravel())) for name, x in read_matrices(worked).items()}
    assert shown.pop("Vh").startswith("2/3 -2/3 -2/3 2/3 -2/3")
    assert shown == {
        "rh": "2/5 3/5",
        "ch": "1/2 1/2",
        "nh": "3 2 1 4",
        "mh": "2 3 2 3",
        "nh - mh": "1 -1 -1 1",
        "Vc": "1/4 -1/4 -1/4 1/4",
        "Vr": "6/25 -6/25 -6/25 6/25",
        "Rh": "1 -1",
        "Ch": "1 -1",
        "Ah": "1 -1 -1 1",
        "Gh": "4",
        "Wh": "32/3",
        "G": "4",
        "W": "32/3",
        "df": "1",
        "W⁻": "3/32",
        "W⁻ G": "3/8",
        "Q": "3/2",
        "p": "220671/1000000",
    }
    assert "Abridged" not in str(worked)
    assert "Null hypothesis: in every stratum, the row and the column are" in str(worked)


TABLE = np.random.default_rng(1).integers(0, 4, (4, 4, 2))
SINGULAR = TABLE[:3, :3] * np.array([1, 0, 1])[:, np.newaxis, np.newaxis]


@pytest.mark.parametrize("fractions", [False, True])
@pytest.mark.parametrize(
    ("table", "arguments"),
    [
        (TABLE, {}),
        (SINGULAR, {}),
        (TABLE, {"hypothesis": "row_means", "column_scores": "ridit"}),
        (TABLE, {"hypothesis": "correlation", "row_scores": [0, 0.1, 5, 20]}),
        (TABLE, {"row_contrasts": [[1, 1, 0, 0], [3, 0, 0, 1]]}),
        (TABLE[:2, :3], {"stratum_scores": [10, 30]}),
        (SINGULAR, {"stratum_scores": [10, 30]}),
    ],
)
def test_the_entries_that_are_shown_give_the_result_that_is_shown(table, arguments, fractions):
    worked = pygmh.explain(table, **arguments, fractions=fractions)
    shown = {name: np.array(matrices, float) for name, matrices in read_matrices(worked).items()}

    def same(one, other):
        np.testing.assert_allclose(one, other, atol=1e-4 * np.abs(other).max())

    A, N = shown["Ah"], shown["nh"].sum(axis=1).ravel()
    for h in range(2):
        same(shown["mh"][h], N[h] * np.kron(shown["ch"][h], shown["rh"][h]))
        same(shown["Vh"][h], N[h] ** 2 / (N[h] - 1) * np.kron(shown["Vc"][h], shown["Vr"][h]))
        same(A[h], np.kron(shown["Ch"][h], shown["Rh"][h]))
    G_h, W_h = A @ shown["nh - mh"], A @ shown["Vh"] @ A.mT
    same(shown["Gh"], G_h)
    same(shown["Wh"], W_h)
    if "stratum_scores" in arguments:
        same(shown["ū"][0] @ shown["Σ Wh"][0], np.tensordot([10, 30], W_h, 1))
        U = shown["Uh"]
        G_h, W_h = U @ shown["Gh"], U @ shown["Wh"] @ U.mT
    (G,), (W,), (inverse,) = shown["G"], shown["W"], shown["W⁻"]
    same(G, G_h.sum(axis=0))
    same(W, W_h.sum(axis=0))
    same(W @ inverse @ W, W)
    same(shown["W⁻ G"][0], inverse @ G)
    same(shown["Q"][0], G.T @ shown["W⁻ G"][0])
    assert shown["Q"].item() == pytest.approx(pygmh.gmh_test(table, **arguments).statistic, 1e-5)


def test_the_sums_can_be_followed_where_strata_are_not_worked_out():
    lines = str(pygmh.explain(pygmh.datasets.berkeley_admissions())).splitlines()
    start = lines.index("These are the variances of the strata's contributions.") + 2
    shown = [float(line.split()[1]) for line in lines[start : start + 6]]
    # Department F, by the hypergeometric variance. A adds four cells, which multiplies it by 16.
    assert shown[5] == pytest.approx(16 * 373 * 341 * 46 * 668 / (714**2 * 713), 1e-5)
    assert sum(shown) == pytest.approx(float(lines[start + 9].split()[-1]), 1e-5)


@pytest.mark.parametrize("hypothesis", ["general", "row_means", "correlation"])
def test_what_is_zero_in_fractions_is_zero_in_decimals(hypothesis):
    scores = {} if hypothesis == "general" else {"column_scores": [0.1, 0.2, 0.3]}
    for table in np.random.default_rng(0).integers(0, 6, (8, 3, 3, 2)):
        table[:, 2] = table[:, 0]  # So every row's mean score is the middle one.
        exact, rounded = (
            read_matrices(pygmh.explain(table, hypothesis, **scores, fractions=fractions))
            for fractions in (True, False)
        )
        for name in exact:
            assert np.array_equal(np.equal(exact[name], 0), np.equal(rounded[name], 0)), name


def test_scores_and_contrasts_are_shown_as_given():
    worked = pygmh.explain(
        TABLE, "row_means", row_contrasts=[1, 1, 0, 0], column_scores=[1, 2, 3, 9]
    )
    shown = read_matrices(worked)
    assert (shown["Rh"][0].tolist(), shown["Ch"][0].tolist()) == ([[1, 1, 0, 0]], [[1, 2, 3, 9]])


def test_each_entry_is_labelled_with_its_cell_or_contrast():
    counts = pd.DataFrame([[3, 1, 0], [2, 4, 6]], ["drug", "placebo"], ["good", "fair", "poor"])
    shown = " ".join(str(pygmh.explain(counts)).split())
    assert "(2,1) placebo, good 2 (1,2) drug, fair 1" in shown
    assert "[2] drug − placebo, fair − poor 0 0 1 -1 -1 1" in shown


def test_any_size_is_shown_whole_on_request():
    table = np.random.default_rng(0).poisson(5, (5, 4, 6))
    assert "..." in str(pygmh.explain(table))
    whole = pygmh.explain(table, max_strata=None, max_size=None)
    assert "..." not in str(whole)
    assert np.shape(read_matrices(whole)["Vh"]) == (6, 20, 20)


@pytest.mark.parametrize(
    ("table", "scores", "words"),
    [
        (np.ones((5, 4)), None, "up to 16 cells"),
        (np.ones((2, 2, 31)), None, "30 strata"),
        (np.ones((2, 2)), [1, np.pi], "3.14159265358979 is no simple fraction"),
    ],
)
def test_fractions_are_exact_or_refused(table, scores, words):
    with pytest.raises(pygmh.InputError, match=words):
        pygmh.explain(table, "row_means", column_scores=scores, fractions=True)


def test_the_page_needs_no_network():
    assert not re.search(r"https?:|src=|href=|url\(", pygmh.explain(TABLE).to_html())


def test_it_shows_the_results_own_matrices():
    explanation = pygmh.explain([[3, 1], [2, 4]])
    explanation.result.G[0] = 12345
    assert "12345" in str(explanation)


def test_a_large_table_is_abridged_and_says_so():
    table = np.random.default_rng(0).poisson(5, (6, 7, 300))
    shown = str(pygmh.explain(table, "correlation", column_scores="rank"))
    assert "the steps cover 4 of 300 strata" in shown
    assert "dots stand for" in shown
    assert max(map(len, shown.splitlines())) <= 100
    assert len(shown) < 60_000


@pytest.mark.parametrize("fractions", [False, True])
@pytest.mark.parametrize("scores", [None, [1]])
@pytest.mark.parametrize("table", [np.zeros((2, 2)), [[1, 2, 3]], [[1, 2], [0, 0]]])
def test_an_undefined_test_says_why(table, scores, fractions):
    worked = pygmh.explain(table, stratum_scores=scores, fractions=fractions)
    assert "The test is undefined" in str(worked)


def test_labels_stay_text_in_latex_and_html():
    data = pd.DataFrame({"a": [0, 1, 0, 1], "b": [0, 1, 1, 1], "s": r"$\input{x}_<b>"})
    explanation = pygmh.explain(pygmh.stratified_table(data, "a", "b", "s"))
    unbroken = explanation.to_latex().replace(r"\penalty500{}", "")
    assert r"\$\textbackslash{}input\{x\}\_\textless{}b" in unbroken
    assert "<b>" not in explanation._repr_html_()
    assert "_&lt;b&gt;" in explanation.to_html()


def test_the_command(cli):
    pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "n": [3, 1, 2, 4]}).to_csv("t.csv")
    printed = cli("table", "t.csv", "--rows", "a", "--columns", "b", "--weight", "n", "--explain")
    assert "Q = G' W⁻ G = 1.5" in printed.stdout


def test_the_command_shows_any_size_and_puts_the_steps_in_a_private_report(cli):
    rows = [(a, b, 1 + a * b % 3) for a in range(5) for b in range(4)]
    pd.DataFrame(rows, columns=["a", "b", "n"]).to_csv("t.csv")
    command = ["table", "t.csv", "--rows", "a", "--columns", "b", "--weight", "n"]
    assert "--max-size shows more" in " ".join(cli(*command, "--explain").stdout.split())
    whole = cli(*command, "--explain", "--max-size", 20, "--out", "run")
    assert "..." not in whole.stdout
    assert "For sharing: results.csv and strata.csv." in whole.stderr
    page = BeautifulSoup(Path("run/report.html").read_text(encoding="utf-8"), "html.parser")
    assert max(len(table.select("tr")) for table in page.select(".matrix")) == 21
    cli("verify", "run")
    assert "--fractions is for" in cli(*command, "--explain", "--fractions", status=2).stderr
    assert "Add --explain" in cli(*command, "--max-strata", 0, status=2).stderr


def test_the_counts_have_their_labels():
    data = pd.DataFrame({"age": ["<65", "<65", "≥65"], "town": ["東京", "a|b", "東京"]})
    worked = pygmh.explain(pygmh.stratified_table(data, "age", "town"))
    assert (
        "3 people, by age (rows) and town (columns).\n"
        "           a|b  東京  total\n"
        "    <65      1     1      2\n"
        "    ≥65      0     1      1\n"
        "    total    1     2      3\n"
    ) in str(worked)
    assert r"{$\ge$65} & $0$ & $1$" in worked.to_latex()


def test_a_long_label_is_spelt_out_below_its_table():
    label = "Much improved, in the opinion of the investigator"
    worked = pygmh.explain(pd.DataFrame([[3, 1], [2, 4]], ["a", "b"], ["Same", label]))
    assert "Same  column 2" in str(worked)
    assert f"Column 2 is {label}." in str(worked)
    assert "Column 2 is Much improved" in worked.to_latex()


def test_a_continuous_endpoint_is_explained_or_refused():
    data = pd.DataFrame({"arm": [0, 1] * 150, "change": np.arange(300) / 7})
    few, many = (pygmh.stratified_table(rows, "arm", "change") for rows in (data[:30], data))
    assert "0.142857" in str(pygmh.explain(few, "row_means", column_scores="modridit"))
    with pytest.raises(pygmh.InputError, match=r"2 x 300 x 1 table is too large.*run gmh_test"):
        pygmh.explain(many, "row_means", column_scores="modridit")


@pytest.mark.parametrize("number", [-1, 2.5])
def test_max_strata_is_a_count(number):
    with pytest.raises(pygmh.InputError, match="`max_strata` must be a whole number"):
        pygmh.explain([[3, 1], [2, 4]], max_strata=number)


AWKWARD = [
    "≥65",
    "[0,5) Émile Żółć Việt",
    "東京都 Москва 🙂",
    r"\end{document} $&%#_{}~^<>|" + '"`--',
    "W" * 300,
    "Xanomeline High Dose",
    "[" + "W" * 16,
    "*5 µg/m² ± β-blocker, twice a day until the pain stops",
]


def awkward_explanations():
    generator = np.random.default_rng(0)
    data = pd.DataFrame({name: generator.choice(AWKWARD, 400) for name in AWKWARD[:3]})
    survey = data.assign(weight=generator.uniform(1, 1e5, 400))
    tutorial = [
        [[12, 2, 0, 0], [11, 2, 0, 0]],
        [[38, 14, 2, 0], [29, 12, 0, 0]],
        [[35, 34, 8, 2], [37, 54, 13, 0]],
        [[18, 61, 32, 7], [18, 56, 50, 4]],
        [[5, 30, 80, 14], [4, 26, 75, 7]],
        [[0, 3, 30, 38], [0, 7, 43, 31]],
        [[0, 0, 5, 30], [0, 0, 5, 16]],
    ]
    rare = generator.poisson(2, (9, 12, 2)) * 10.0 ** generator.integers(0, 9, (9, 12, 1))
    yield pygmh.explain(tutorial, max_strata=None)
    yield pygmh.explain(tutorial, "row_means")
    yield pygmh.explain(pygmh.stratified_table(data, *AWKWARD[:3]), max_strata=None)
    yield pygmh.explain(pygmh.stratified_table(survey, *AWKWARD[:3], sampling_weight="weight"))
    yield pygmh.explain(rare, "correlation", column_scores="logrank")
    yield pygmh.explain(generator.poisson(9, (2, 4, 2)) * 10.0 ** np.array([[0], [4], [7], [12]]))
    yield pygmh.explain(TABLE, stratum_scores=[1, 2], fractions=True)
    yield pygmh.explain(generator.poisson(3, (2, 2, 60)), max_strata=0, max_size=None)
    yield pygmh.explain(np.zeros((2, 2)))
    yield pygmh.explain([[1, 2, 3]])


@pytest.mark.tex
@pytest.mark.slow
@pytest.mark.parametrize("size", ["10pt", "12pt"])
def test_the_latex_compiles_and_fits_the_page(size, tmp_path):
    body = "".join(worked.to_latex() for worked in awkward_explanations())
    preamble = rf"\documentclass[{size}]{{article}}\usepackage{{amsmath}}"
    document = rf"{preamble}\begin{{document}}{body}\typeout{{ALL SET}}\end{{document}}"
    (tmp_path / "worked.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=batchmode", "worked"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True)
    log = (tmp_path / "worked.log").read_text(errors="replace")
    assert finished.returncode == 0, log[-2000:]
    assert "ALL SET" in log
    assert [x for x in log.splitlines() if x.startswith(("Overfull", "Missing character"))] == []
