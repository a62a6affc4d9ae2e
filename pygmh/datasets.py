"""Classic published tables, each as a `LabelledTable` that any test takes."""

from collections.abc import Hashable

import numpy as np

from pygmh.tables.labelled import Axis, LabelledTable

__all__ = ["arthritis", "berkeley_admissions", "four_point_item", "job_satisfaction"]


def berkeley_admissions() -> LabelledTable:
    """4,526 applicants to the six largest graduate departments at Berkeley in 1973.

    It is the best-known case of Simpson's paradox.

    Returns:
        Gender by decision, in six departments (2 × 2 × 6).

    References:
        Bickel, Hammel and O'Connell (1975), Science 187, 398-403, through R's `UCBAdmissions`.

    Examples:
        >>> import pygmh
        >>> pygmh.datasets.berkeley_admissions().counts.sum(axis=2).tolist()
        [[1198.0, 1493.0], [557.0, 1278.0]]
    """
    return _table(
        _ordered("gender", "male", "female"),
        _ordered("decision", "admitted", "rejected"),
        Axis("department", tuple("ABCDEF"), is_laid_out=True),
        [
            [[512, 313], [89, 19]],
            [[353, 207], [17, 8]],
            [[120, 205], [202, 391]],
            [[138, 279], [131, 244]],
            [[53, 138], [94, 299]],
            [[22, 351], [24, 317]],
        ],
    )


def arthritis() -> LabelledTable:
    """84 patients in a double-blind trial of a treatment for rheumatoid arthritis.

    Returns:
        Treatment by improvement, for each sex (2 × 3 × 2). Improvement is scored 1, 2 and 3.

    References:
        Koch and Edwards (1988), in Peace (ed.), Biopharmaceutical Statistics for Drug Development,
        403-451, through `Arthritis` in the R package vcd.

    Examples:
        >>> import pygmh
        >>> round(pygmh.gmh_test(pygmh.datasets.arthritis(), "row_means").statistic, 4)
        14.6319
    """
    return _table(
        _ordered("treatment", "treated", "placebo"),
        _ordered("improvement", "none", "some", "marked"),
        _ordered("sex", "female", "male"),
        [[[6, 5, 16], [19, 7, 6]], [[7, 2, 5], [10, 0, 1]]],
    )


def job_satisfaction() -> LabelledTable:
    """The income and job satisfaction of 104 people.

    Returns:
        Income by satisfaction, for each gender (4 × 4 × 2). Both are scored from 1 to 4. The
        satisfactions are very dissatisfied, a little satisfied, moderately satisfied and very
        satisfied.

    References:
        Agresti (2002), Categorical Data Analysis, second edition, Table 7.8, through
        `jobsatisfaction` in the R package coin.

    Examples:
        >>> import pygmh
        >>> round(pygmh.gmh_test(pygmh.datasets.job_satisfaction(), "correlation").statistic, 4)
        6.6235
    """
    return _table(
        _ordered("income", "<5000", "5000-15000", "15000-25000", ">25000"),
        _ordered("satisfaction", "dissatisfied", "a little", "moderately", "very"),
        _ordered("gender", "female", "male"),
        [
            [[1, 3, 11, 2], [2, 3, 17, 3], [0, 1, 8, 5], [0, 2, 4, 2]],
            [[1, 1, 2, 1], [0, 3, 5, 1], [0, 0, 7, 3], [0, 1, 9, 6]],
        ],
    )


def four_point_item() -> LabelledTable:
    """1,000 simulated answers to an item whose top score is harder for the focal group.

    Returns:
        Group by score, at seven levels of ability (2 × 4 × 7).

    References:
        Fidalgo and Quintanilla (2018), Revista Brasileira de Biometria 36(2), 438-452, Table 2.

    Examples:
        >>> import pygmh
        >>> round(pygmh.gmh_test(pygmh.datasets.four_point_item()).statistic, 4)
        10.0935
    """
    return _table(
        _ordered("group", "reference", "focal"),
        Axis.numbered("score", 4),
        Axis.numbered("ability", 7),
        [
            [[12, 2, 0, 0], [11, 2, 0, 0]],
            [[38, 14, 2, 0], [29, 12, 0, 0]],
            [[35, 34, 8, 2], [37, 54, 13, 0]],  # The paper misprints the 35.
            [[18, 61, 32, 7], [18, 56, 50, 4]],
            [[5, 30, 80, 14], [4, 26, 75, 7]],
            [[0, 3, 30, 38], [0, 7, 43, 31]],
            [[0, 0, 5, 30], [0, 0, 5, 16]],
        ],
    )


def _ordered(name: str, *levels: Hashable) -> Axis:
    return Axis(name, levels, tuple(range(1, len(levels) + 1)), is_laid_out=True)


def _table(
    rows: Axis, columns: Axis, strata: Axis, by_stratum: list[list[list[int]]]
) -> LabelledTable:
    return LabelledTable(np.stack(by_stratum, axis=2).astype(np.float64), rows, columns, strata)
