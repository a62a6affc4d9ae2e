"""The course's notebooks run, and their own assertions hold."""

import re

import matplotlib.pyplot as plt
import pytest

import pygmh
from pygmh import datasets
from pygmh.qualify.references import reference
from tests.support.paths import ROOT

NOTEBOOKS = sorted((ROOT / "docs" / "course").glob("*.md"))
CELL = re.compile(r"^```\{code-cell\} ipython3\n(?::.*?\n)*(.*?)^```", re.S | re.M)


@pytest.mark.slow
@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs(notebook):
    cells, namespace = CELL.findall(notebook.read_text(encoding="utf-8")), {}
    assert any("assert " in cell for cell in cells)
    plt.switch_backend("agg")
    for cell in cells:
        exec(cell, namespace)
        plt.close("all")


def test_the_datasets_are_the_tables_that_r_was_given():
    theirs = reference("peer_tables.json")
    assert (
        datasets.job_satisfaction().counts.transpose(2, 0, 1).tolist() == theirs["job_satisfaction"]
    )
    assert datasets.four_point_item().counts.transpose(2, 0, 1).tolist() == theirs["paper_table_2"]
    # R has the decision on the rows.
    assert datasets.berkeley_admissions().counts.T.tolist() == theirs["ucb_admissions"]
    assert pygmh.gmh_test(datasets.arthritis()).statistic == pytest.approx(14.6322653062946)
