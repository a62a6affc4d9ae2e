import numpy as np
import pandas as pd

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
    assert r"\$\textbackslash{}input\{x\}\_\textless{}b" in explanation.to_latex()
    assert r"\begin{bmatrix}" in explanation.to_latex()
    markdown = explanation._repr_markdown_()
    assert "$$V_h" in markdown
    assert "<b>" not in markdown
    assert r"\input" not in markdown


def test_the_command(cli):
    pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "n": [3, 1, 2, 4]}).to_csv("t.csv")
    printed = cli("table", "t.csv", "--rows", "a", "--columns", "b", "--weight", "n", "--explain")
    assert "Q = G' W⁻ G = 1.5" in printed.stdout
