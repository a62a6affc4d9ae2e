"""The entries to an analysis of responses: `inspect_items` and `detect_dif`."""

import os
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

from pygmh._base.schema import takes_keywords
from pygmh.dif.analysis import analyse
from pygmh.dif.input.sample import check_sample
from pygmh.dif.inspection import Inspection, inspect
from pygmh.dif.result import DifResult
from pygmh.dif.settings import Settings
from pygmh.io.keys import read_scoring
from pygmh.survey.design import SamplingDesign


@takes_keywords(Settings)
def detect_dif(
    responses: Any,
    group: Any,
    *,
    reference: Hashable,
    focal: Hashable | Iterable[Hashable] | None = None,
    key: Any = None,
    scoring: Any = None,
    match: Any = None,
    by: Any = None,
    design: SamplingDesign | None = None,
    **settings: Any,
) -> DifResult:
    """Find the items that treat equally able people differently by group.

    People are matched on their total score, and each item's group x score tables are tested over
    the levels of that score. This assumes that the items measure one ability, that most of them
    are free of large DIF, and that people are sampled independently unless `design` says how.

    Args:
        responses: A data frame or array of people x items, or the result of `long_responses`.
        group: Each person's group. A Series is aligned with a DataFrame by its index.
        reference: The group that the others are compared with.
        focal: One or several groups. The default is every other group, one at a time.
        key: The correct answer of each item, by name, for scoring raw answers.
        scoring: What each value means: a data frame or the path of a file with the columns `item`,
            `value` and `score`, or a mapping such as `{"*": {1: 0, 2: 1, 8: "omitted"}}`.
        match: An external matching score for each person. There is then no purification.
        by: A form, language or other value that matched people must share.
        design: The weights and clusters of a survey. Estimates are then weighted, and standard
            errors and tests come from its replicates.
        **settings: Any of the settings, such as `purification`, `missing` and `field_test`.

    Returns:
        The result. Its `table` has a row for each item and focal group, and printing it gives a
        summary in words.

    Raises:
        InputError: If the data would give a misleading result, as an undeclared code or an item
            worded in reverse would, or if no item can be tested. The message lists every doubt,
            each with its remedy.

    Notes:
        An item with two scores gets the Mantel-Haenszel test, MH D-DIF and the ETS classes. One
        with more gets Mantel's test and the standardized mean difference. A flag calls for
        review, and does not prove bias. A group of fewer than 10 people is only counted.

    References:
        Fidalgo, A. M. and Quintanilla Cobian, M. L. (2018). Effect of the ability distribution
        shape on the generalized Mantel-Haenszel statistics used for DIF detection. Revista
        Brasileira de Biometria 36(2), 438-452.

    Examples:
        >>> import pygmh
        >>> from pygmh.simulation import Item, simulate_test
        >>> items = [Item(model="rasch", b=b / 4) for b in range(-5, 5)]
        >>> responses, group = simulate_test(items, 2000, 2000, dif_items=[2], shift=1)
        >>> result = pygmh.detect_dif(responses, group, reference="reference")
        >>> result.table.query("dif_class != 'A'")[["item", "dif_class"]]
            item dif_class
        2  item3        C-
    """
    checked, scoring = Settings.checked(settings), _read(scoring)
    return analyse(
        check_sample(responses, group, reference, focal, key, match, by, checked, design, scoring)
    )


@takes_keywords(Settings)
def inspect_items(
    responses: Any, *, key: Any = None, scoring: Any = None, match: Any = None, **settings: Any
) -> Inspection:
    """The item analysis that comes before DIF: who has each value, and what is in doubt.

    It needs no groups, and stops for no value. It asks the questions that `detect_dif` asks.

    Args:
        responses: A data frame or array of people x items, or the result of `long_responses`.
        key: The correct answer of each item, by name, for scoring raw answers.
        scoring: What each value means, as in `detect_dif`.
        match: An external score for each person, by which an adaptive test's items are judged.
        **settings: As in `detect_dif`, such as `omitted`, `reverse` and `field_test`.

    Returns:
        The evidence and the doubts. Its `values` are a draft that `scoring` takes, once each score
        of `?` has been decided.

    Raises:
        InputError: If the responses are no table, or the key or the rules cannot be read.

    Examples:
        >>> import pandas as pd, pygmh
        >>> from pygmh._base.bundled import DEMO
        >>> scores = pd.read_csv(DEMO).filter(like="Q")
        >>> scores.loc[:40, "Q2"] = 9
        >>> draft = pygmh.inspect_items(scores).values
        >>> draft.query("score == '?'")[["value", "people", "score", "suggestion"]]
          value  people score suggestion
        4     9      41     ?      blank
    """
    return inspect(responses, key, _read(scoring), match, Settings.checked(settings))


def _read(scoring: Any) -> Any:
    return read_scoring(Path(scoring)) if isinstance(scoring, str | os.PathLike) else scoring
