import subprocess

import numpy as np
import pandas as pd
import pytest

import pygmh


def test_each_step_of_a_table_worked_by_hand():
    shown = " ".join(str(pygmh.explain([[3, 1], [2, 4]])).split())
    for step in (
        "n_h' = [ 3 2 1 4 ]",
        "m_h' = N (c ⊗ r)' = [ 2 3 2 3 ]",
        "diag(r) - r r' = [ 0.24 -0.24 ]",
        "A_h = C_h ⊗ R_h = [ 1 -1 -1 1 ]",
        "W = Σ W_h = [ 10.67 ]",
        "rank(W) = 1",
        "Q = G' W⁻ G = 1.5",
        "= 0.220671",
    ):
        assert step in shown
    assert "Abridged" not in shown


def test_it_shows_the_results_own_matrices():
    explanation = pygmh.explain([[3, 1], [2, 4]])
    explanation.result.G[0] = 12345
    assert "12345" in str(explanation)


def test_a_large_table_is_abridged_and_says_so():
    table = np.random.default_rng(0).poisson(5, (6, 7, 300))
    shown = str(pygmh.explain(table, "correlation", column_scores="rank"))
    assert "only the first 4 of the 300 strata" in shown
    assert "dots stand for" in shown
    assert max(map(len, shown.splitlines())) <= 100
    assert len(shown) < 20_000


def test_an_undefined_test_says_why():
    assert "The test is undefined" in str(pygmh.explain(np.zeros((2, 2))))


def test_labels_stay_text_in_latex_and_markdown():
    data = pd.DataFrame({"a": [0, 1, 0, 1], "b": [0, 1, 1, 1], "s": r"$\input{x}_<b>"})
    explanation = pygmh.explain(pygmh.stratified_table(data, "a", "b", "s"))
    unbroken = explanation.to_latex().replace(r"\penalty500{}", "")
    assert r"\$\textbackslash{}input\{x\}\_\textless{}b" in unbroken
    assert r"\begin{bmatrix}" in explanation.to_latex()
    markdown = explanation._repr_markdown_()
    assert "$$V_h" in markdown
    assert "<b>" not in markdown
    assert r"\input" not in markdown


def test_the_command(cli):
    pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "n": [3, 1, 2, 4]}).to_csv("t.csv")
    printed = cli("table", "t.csv", "--rows", "a", "--columns", "b", "--weight", "n", "--explain")
    assert "Q = G' W⁻ G = 1.5" in printed.stdout


def test_the_counts_have_their_labels():
    data = pd.DataFrame({"age": ["<65", "<65", "≥65"], "town": ["東京", "a|b", "東京"]})
    worked = pygmh.explain(pygmh.stratified_table(data, "age", "town"))
    assert (
        "3 people, by age (rows) and town (columns).\n"
        "         a|b  東京\n"
        "    <65    1     1\n"
        "    ≥65    0     1\n"
    ) in str(worked)
    assert r"{$\ge$65} & {0} & {1}" in worked.to_latex()
    rows = [line for line in worked._repr_markdown_().splitlines() if line.startswith("|")]
    assert [row.count("|") for row in rows] == [4, 4, 4, 4]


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
    with pytest.raises(pygmh.InputError, match="max_strata must be a whole number"):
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
