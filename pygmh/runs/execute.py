"""From a plan to a run: check every form, then analyse them all, then add the follow-up."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy

from pygmh._base.errors import InputError, NothingToTestError, notices_in_errors, suggestion
from pygmh._base.labels import refuse_lookalikes, spelling
from pygmh._base.workers import in_order
from pygmh.audit.manifest import DIF_FOLDER
from pygmh.audit.record import Skipped
from pygmh.dif.analysis import analyse
from pygmh.dif.followup.facts import ItemFacts
from pygmh.dif.followup.follow import follow_up
from pygmh.dif.input.doubts.findings import refusal
from pygmh.dif.input.sample import Sample
from pygmh.runs.checked import CheckedForm, check_form, errors_about, skip
from pygmh.runs.extras import Extras, file_identity
from pygmh.runs.folder import save
from pygmh.runs.plan import Inputs, Plan, PlannedForm, plan_of_file, plan_of_options, plan_of_values
from pygmh.runs.run import Run, RunAnalysis
from pygmh.runs.withholding import coverage, without_unsafe_sums

OnStep = Callable[[str], None]

# A plan's forms are all checked first. One with more than its share of this many responses is
# dropped and read again in its turn, so that memory does not grow with the number of forms.
_RESPONSES_KEPT = 200_000_000
_FILE_BYTES_READ_AT_ONCE = 1_000_000_000


def run_plan(
    plan: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str] | None = None,
    *,
    on_step: OnStep = lambda step: None,
) -> Run:
    """Check a whole plan, and run every comparison on every form.

    This is the way to all that `detect_dif` lacks: labels, scales, pooling, the gap between the
    groups, item facts, bundles, distractors and last year's results.

    Args:
        plan: A TOML file, as `docs/plans.md` describes, whose paths are relative to its folder.
            Or a dict with the same keys, which needs no file: `file` and `item_info` may be data
            frames, `key` and `scoring` anything that `detect_dif` takes, and `previous` a run
            that this function returned.
        out: A folder for the results, report and record. An earlier run is never overwritten.
        on_step: Is called with a line of progress at each step.

    Returns:
        The run, with its tables as DataFrames: `results`, `flagged`, `summary`, `gaps` and more.

    Raises:
        InputError: If the plan or a file is unusable, or no comparison can be made at all.

    Notes:
        A comparison in which nothing can be tested on some form is listed in the run's `skipped`,
        and stops nothing.

    Examples:
        >>> import pandas as pd, pygmh
        >>> from pygmh._base.bundled import DEMO
        >>> run = pygmh.run_plan(
        ...     {
        ...         "forms": [{"name": "Spring", "file": pd.read_csv(DEMO), "items": "Q*"}],
        ...         "comparisons": [{"group": "group", "reference": "North"}],
        ...     }
        ... )
        >>> run.distinct_flagged, run.distinct_items
        (4, 20)
    """
    if out is not None:
        DIF_FOLDER.refuse_overwriting(Path(out))
    if isinstance(plan, Mapping):
        run = _run(*plan_of_values(plan, are_hashed=out is not None), on_step)
    elif isinstance(plan, str | os.PathLike):
        run = analyse_plan(Path(plan), on_step)
    else:
        raise InputError(
            f"The plan must be a dict or a path, not a {type(plan).__name__}. A data frame goes "
            "in a form's `file`."
        )
    if out is not None:
        on_step("Writing the report")
        save(run, Path(out))
    return run


def analyse_plan(path: Path, on_step: OnStep) -> Run:
    """What `pygmh run` does before it writes."""
    return _run(*plan_of_file(path), on_step)


def analyse_file(options: Mapping[str, Any], *, will_be_saved: bool = True) -> Run:
    """What `pygmh dif` does before it writes. `options` are by name, and unchecked."""
    return _run(*plan_of_options(options, are_hashed=will_be_saved), lambda step: None)


def _run(plan: Plan, inputs: Inputs, on_step: OnStep) -> Run:
    extras, workers = Extras.read(plan, inputs), _most_workers(plan, inputs)
    forms = []
    for form in in_order(_check, [(plan, x, inputs) for x in plan.forms], workers):
        forms.append(form)
        on_step(f"Checking {len(forms)} of {len(plan.forms)}: {form.name}")
    with notices_in_errors(notice for form in forms for notice in form.notices):
        _refuse_misspellings(plan, forms)
        _refuse_doubts(forms)

    calls = [
        (plan, inputs, {position: forms[position] for position in positions}, extras.facts)
        for positions in _sets_that_share_people(forms)
    ]
    outcomes, steps = dict[int, list[RunAnalysis | Skipped]](), count(1)
    total = sum(len(form.samples) for form in forms)
    for finished in in_order(_analyse_together, calls, workers):
        outcomes |= finished
        for form in (forms[position] for position in finished):
            for group in (form.compared[comparison].group for _, comparison in form.samples):
                on_step(f"Analysing {next(steps)} of {total}: {form.name}, by {group}")

    in_turn = [x for at, form in enumerate(forms) for x in (*form.skipped, *outcomes[at])]
    analyses = [x for x in in_turn if isinstance(x, RunAnalysis)]
    skipped = [x for x in in_turn if isinstance(x, Skipped)]
    if not analyses:
        opening = "" if plan.is_one_file else "No comparison in the plan can be made. "
        raise NothingToTestError(opening + skipped[0].reason)
    files = dict.fromkeys([*inputs.files, *(file for form in forms for file in form.files)])
    notices = [f"Form {form.name}: {x}" if form.name else x for form in forms for x in form.notices]
    return extras.added_to(Run(plan.title, analyses, list(files), skipped, notices))


def _most_workers(plan: Plan, inputs: Inputs) -> int:
    """Only this process has standard input and data frames, and a folder's size is unknown."""
    paths = [inputs.folder / form.file for form in plan.forms]
    if inputs.values or not all(path.is_file() for path in paths):
        return 1
    return max(_FILE_BYTES_READ_AT_ONCE // (1 + max(path.stat().st_size for path in paths)), 1)


def _check(plan: Plan, planned: PlannedForm, inputs: Inputs) -> CheckedForm:
    form = check_form(plan, planned, inputs)
    # The comparisons on one scale usually share one matrix of scores.
    scores = (sample.scored.responses.codes for sample in form.samples.values() if sample)
    responses = sum({id(matrix): matrix.size for matrix in scores}.values())
    if len(plan.forms) > 1 and responses * len(plan.forms) > _RESPONSES_KEPT:
        return replace(form, samples=dict.fromkeys(form.samples))
    return form


def _refuse_doubts(forms: Sequence[CheckedForm]) -> None:
    if findings := [finding for form in forms for finding in form.findings]:
        raise refusal(findings)


def _refuse_misspellings(plan: Plan, forms: Sequence[CheckedForm]) -> None:
    """An item or a group may be absent from one form, but not from all."""
    if unknown := set.intersection(*(form.unknown_items for form in forms)):
        name, entry = min(unknown)
        raise InputError(f"Nothing on any form is named {entry!r}, which {name} asks for. Mend it.")
    for position, wanted in enumerate(plan.comparisons):
        on_forms = [(form.requested[position], form.labels[position]) for form in forms]
        occurring = sorted(set.union(*(labels for _, labels in on_forms)))
        refuse_lookalikes(occurring, f"{wanted.group!r} across the forms")
        absent = ({x.reference, *(x.focal or ())} - labels for x, labels in on_forms)
        if nowhere := set.intersection(*absent):
            raise InputError(
                f"The group {min(nowhere)!r} does not occur in {wanted.group!r} on any form. "
                f"{suggestion(min(nowhere), occurring)}"
            )


def _sets_that_share_people(forms: Sequence[CheckedForm]) -> Iterator[list[int]]:
    """The forms' positions, in the smallest sets such that no person is in two sets."""
    by_file = defaultdict(list)
    for position, form in enumerate(forms):
        by_file[file_identity(form.files[0], form.source)].append(position)
    for positions in by_file.values():
        if len(positions) == 1:
            yield positions
            continue
        people = [forms[x].identities for x in positions]
        person = pd.factorize(np.concatenate(people))[0]
        holder = np.repeat(np.arange(len(positions)), list(map(len, people)))
        holds = scipy.sparse.csr_array((np.ones(len(person), bool), (holder, person)))
        sets, set_of = scipy.sparse.csgraph.connected_components(holds @ holds.T)
        yield from (np.compress(set_of == number, positions).tolist() for number in range(sets))


def _analyse_together(
    plan: Plan, inputs: Inputs, forms: Mapping[int, CheckedForm], facts: ItemFacts | None
) -> dict[int, list[RunAnalysis | Skipped]]:
    """Analyse forms that share people, by their positions in the plan.

    What is withheld for privacy depends on all that is published about the same people.
    """
    outcomes: dict[int, list[RunAnalysis | Skipped]] = {position: [] for position in forms}
    positions, analyses, coverages = [], [], []
    for position, form in forms.items():
        if not all(form.samples.values()):
            form = check_form(plan, plan.forms[position], inputs)
            _refuse_doubts([form])  # The file may have changed since it was checked.
        for (scale, comparison), sample in form.samples.items():
            assert sample is not None
            with errors_about("Form", form.name), errors_about("Scale", scale):
                try:
                    analysis = _analyse(sample, form, scale, comparison, facts, plan.bundles)
                except NothingToTestError as error:
                    outcomes[position].append(
                        skip(form.name, scale, form.compared[comparison], error)
                    )
                    continue
            positions.append(position)
            analyses.append(analysis)
            coverages.append(coverage(sample, form.identities, analysis))
    for position, analysis in zip(positions, without_unsafe_sums(analyses, coverages), strict=True):
        outcomes[position].append(analysis)
    return outcomes


def _analyse(
    sample: Sample,
    form: CheckedForm,
    scale: str | None,
    comparison: int,
    facts: ItemFacts | None,
    bundled_by: str | None,
) -> RunAnalysis:
    result, bundles = replace(analyse(sample), set_aside=form.set_aside), {}
    if facts is not None and bundled_by is not None:
        bundles = facts.sets(bundled_by, form.name, [spelling(x) for x in result.items])
    return RunAnalysis(
        result,
        form.compared[comparison],
        form.source,
        form.files[0],
        form.name,
        scale,
        followups=tuple(follow_up(sample, result, bundles)),
        withheld=sample.scored.withheld,
        rows=form.rows,
        comparison=comparison,
    )
