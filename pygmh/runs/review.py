"""A committee's review of a run: the sheet that goes out, and the decisions that come back."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from itertools import islice
from pathlib import Path

import pandas as pd

from pygmh._base import text
from pygmh._base.errors import FindingsError, InputError
from pygmh._base.labels import as_pandas, spelling
from pygmh.audit.followup import read_followup
from pygmh.audit.manifest import POOLED, RECORD, RESULTS, VERSION, InputFile, software
from pygmh.audit.record import Record, RecordedSettings
from pygmh.audit.review import (
    CHOICES,
    COPIED,
    DECISIONS,
    ENTRIES,
    FORMAT,
    MINUTES,
    PLACE,
    PREVIOUS_DECISION,
    REVIEW_FOLDER,
    ROW_ID,
    RUN_RECORD,
    ReviewRecord,
    stored_rows,
)
from pygmh.dif.classes import to_review
from pygmh.dif.settings import Settings
from pygmh.io.files import sha256
from pygmh.io.read import read_cells
from pygmh.io.write import csv_file, publish, without_apostrophe
from pygmh.report.review import describe_place, evidence, minutes, sheet_workbook
from pygmh.runs.previous import open_run

Row = dict[str, str]
OnNotice = Callable[[str], None]


def review_sheet(
    run: str | os.PathLike[str], out: str | os.PathLike[str] | None = None
) -> pd.DataFrame:
    """The sheet on which a committee decides about each item and comparison to review.

    Args:
        run: A DIF run's folder. If it is pooled, the rows are those of the pooled results.
        out: A new `.xlsx` or `.csv` file to write the sheet to.

    Returns:
        The sheet, as text, with the gravest rows first. Each has its `evidence` in words, and the
        empty columns `decision`, `reason`, `reviewer` and `date`. Its `row_id` ties it to the run.

    Raises:
        InputError: If the folder holds no DIF run, or its results have changed, or `out` exists
            or lies in that folder.

    Examples:
        >>> import pandas as pd, pygmh
        >>> from pygmh._base.bundled import DEMO
        >>> data = pd.read_csv(DEMO)
        >>> result = pygmh.detect_dif(data.filter(like="Q"), data["group"], reference="North")
        >>> pygmh.write_run(result, "run")
        >>> pygmh.review_sheet("run", "sheet.xlsx")["item"].tolist()
        ['Q4', 'Q9', 'Q13', 'Q18']
    """
    sheet = blank_sheet(*_open_for_review(run, out), RECORD)
    if out is not None:
        path = Path(out)
        if path.suffix.lower() not in (".xlsx", ".csv"):
            raise InputError(
                "The sheet is a file, whose name ends in .xlsx or .csv. To file a sheet that is "
                "filled in, give it in `decisions`."
            )
        if os.path.lexists(path):
            raise InputError(
                f"{path} exists, and pygmh never overwrites a file. Choose a new name."
            )
        is_workbook = path.suffix.lower() == ".xlsx"
        publish(path.parent, {path.name: sheet_workbook(sheet) if is_workbook else csv_file(sheet)})
    return sheet


def file_decisions(
    run: str | os.PathLike[str],
    decisions: str | os.PathLike[str] | pd.DataFrame,
    out: str | os.PathLike[str],
    *,
    on_notice: OnNotice = lambda notice: None,
) -> pd.DataFrame:
    """File a committee's decisions in a new folder, with a page of minutes to print and sign.

    The folder is bound to the run by its hash, and the run is not changed. `verify_run` checks the
    folder, and as `previous` it carries the decisions into next year's results.

    Args:
        run: The run's folder.
        decisions: The sheet from `review_sheet`, filled in, as a file or a data frame. It may be
            sorted, and have other columns. Each decision is keep, revise, remove or defer.
        out: The new folder.
        on_notice: Is called with each remark, such as that a row has no reason.

    Returns:
        The rows as they were filed. Their evidence comes from the run, and not from the sheet.

    Raises:
        InputError: If any row is undecided, or the sheet is that of another run. The message names
            every row that needs mending.

    Examples:
        >>> import pandas as pd, pygmh
        >>> from pygmh._base.bundled import DEMO
        >>> data = pd.read_csv(DEMO)
        >>> result = pygmh.detect_dif(data.filter(like="Q"), data["group"], reference="North")
        >>> pygmh.write_run(result, "run")
        >>> sheet = pygmh.review_sheet("run").assign(decision="defer", date="14 May 2026")
        >>> pygmh.file_decisions("run", sheet, "review").loc[0, ["item", "date"]].tolist()
        ['Q4', '2026-05-14']
        >>> pygmh.verify_run("review", data="run").ok
        True
    """
    (folder, record), target = _open_for_review(run, out), Path(out)
    if target.suffix.lower() in (".xlsx", ".csv"):
        raise InputError(f"Decisions are filed in a folder. Name one in `out`, and not {target}.")
    REVIEW_FOLDER.refuse_overwriting(target)
    given = Path(decisions) if isinstance(decisions, str | os.PathLike) else as_pandas(decisions)
    filled, notices = filled_sheet(blank_sheet(folder, record, RECORD), given)
    review = ReviewRecord(
        format=FORMAT,
        version=VERSION,
        created=datetime.now(UTC).replace(microsecond=0),
        software=software(),
        sheet=InputFile.of("decisions", given)
        if isinstance(given, Path)
        else InputFile.of_frame("decisions", "<decisions>", given),
        outputs={},
    )
    files = {name: (folder / name).read_bytes() for name in COPIED if name in record.outputs}
    files = {DECISIONS: csv_file(filled), **files, RUN_RECORD: (folder / RECORD).read_bytes()}
    hashes = {name: hashlib.sha256(files[name]).hexdigest() for name in (RUN_RECORD, DECISIONS)}
    page = minutes(review, record, rows_of(filled), hashes)
    advice = REVIEW_FOLDER.write(target, {MINUTES: page} | files, review)
    for notice in (*notices, advice):
        on_notice(notice)
    return filled


def _open_for_review(run: object, out: str | os.PathLike[str] | None) -> tuple[Path, Record]:
    if not isinstance(run, str | os.PathLike):
        raise InputError(
            f"A review is bound to a run's folder, and this is a {type(run).__name__}. Give the "
            "folder that run_plan or write_run wrote."
        )
    record, is_review = open_run(folder := Path(run))
    if is_review:
        raise InputError(f"{folder} holds a review already. Give the folder of the run itself.")
    if out is not None and Path(out).resolve().is_relative_to(folder.resolve()):
        raise InputError(f"The run is never changed. Name a place outside {folder} in `out`.")
    return folder, record


def rows_of(sheet: pd.DataFrame) -> list[Row]:
    return [dict(zip(sheet.columns, cells, strict=True)) for cells in sheet.to_numpy()]


def blank_sheet(folder: Path, record: Record, record_name: str) -> pd.DataFrame:
    """From a run's files, or from the copies of them in a review's folder."""
    followup = read_followup(folder) if record.version > 1 else None
    facts = followup.facts.names if followup and followup.facts else []
    # Each analysis or pool has its own settings, and its rows follow those of the one before.
    parts: list[tuple[int, RecordedSettings]] = []
    for pool in followup.pools if followup else ():
        members = [record.analyses[number - 1] for number in pool.analyses]
        pairs = {(y.focal, item) for x in members for y in x.comparisons for item in x.items}
        parts.append((len(pairs), pool.settings))
    results = stored_rows(folder / (POOLED if parts else RESULTS))
    parts = parts or [(len(x.items) * len(x.comparisons), x.settings) for x in record.analyses]
    if sum(size for size, _ in parts) != len(results):
        raise InputError(f"The results in {folder} do not have the rows that the record describes.")
    reversed_items = {
        (form, item)
        for analysis in record.analyses
        for item in analysis.settings.reverse or ()
        for form in (analysis.form, None)  # A pooled row has no form.
    }

    # Excel rewrites items' names such as 007 or 1-2, so a row is known by an id that it leaves be.
    run_id, numbered, rows = sha256(folder / record_name)[:8], enumerate(results, start=1), []
    for size, recorded in parts:
        part = list(islice(numbered, size))
        settings = Settings(wording=recorded.wording, alpha=recorded.alpha)
        table = {name: [row.get(name, "") for _, row in part] for name in ("dif_class", "pattern")}
        for (number, row), is_listed in zip(part, to_review(table, recorded), strict=True):
            if is_listed:
                own = {name: cell for name, cell in row.items() if name not in facts}
                rows.append(
                    own
                    | dict.fromkeys(ENTRIES, "")
                    | {
                        "evidence": evidence(
                            own, settings, (own.get("form"), own["item"]) in reversed_items
                        ),
                        "facts": "; ".join(f"{x}: {row[x]}" for x in facts if row[x]),
                        ROW_ID: f"r{run_id}-{number}",
                    }
                )
    rows.sort(key=lambda row: row["dif_class"][0], reverse=True)
    place = [name for name in PLACE if name in results[0] and name not in facts]
    context = [x for x in ("facts", PREVIOUS_DECISION) if any(row.get(x) for row in rows)]
    columns = [*place, "dif_class", "evidence", *context, *ENTRIES, ROW_ID]
    return pd.DataFrame(rows, columns=columns, dtype=object)


def filled_sheet(blank: pd.DataFrame, given: Path | pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The run's rows with the committee's entries and each date's `year`, and remarks on them."""
    name = str(given) if isinstance(given, Path) else "The sheet"
    headings, lines = _read_sheet(given, name)
    expected = {row[ROW_ID]: row for row in rows_of(blank)}
    lines = [line for line in lines if line[ROW_ID] or line["decision"] or line.get("reason")]
    if foreign := [x[ROW_ID] for x in lines if x[ROW_ID] and x[ROW_ID] not in expected]:
        raise InputError(
            f"{name} is the sheet of another run, or holds rows of one: this run has no {ROW_ID} "
            f"{foreign[0]!r}. Give the folder that the sheet was made from. A run that was made "
            "again needs a new sheet, even if its data are the same."
        )
    if problems := list(_problems(expected, lines)):
        heading = (
            f"{name} cannot be filed. Every row needs one decision: "
            f"{text.listing(list(CHOICES), 'or')}."
        )
        raise FindingsError("\n".join(map(text.printable, [heading, *problems])))

    entered, rows = {line[ROW_ID]: line for line in lines}, []
    for row_id, row in expected.items():
        entries = {x: entered[row_id].get(x, "") for x in ENTRIES}
        day, year = read_date(entries["date"])
        rows.append(
            row | entries | {"decision": entries["decision"].lower(), "date": day, "year": year}
        )
    notices = [
        f"No {entry} is given for {text.listing(lacking)}."
        for entry in ENTRIES
        if (lacking := list(dict.fromkeys(row["item"] for row in rows if not row[entry])))
    ]
    typed = [row["date"] for row in rows if row["date"] and len(_days(row["date"])) != 1]
    if typed:
        notices.append(
            f"These dates are filed as they were typed, since they do not name one day for "
            f"certain: {text.listing(list(dict.fromkeys(typed)))}."
        )
    if others := [x for x in dict.fromkeys(headings) if x and x not in (*blank.columns, "year")]:
        notices.append(f"These columns are not filed: {text.listing(others)}.")
    return pd.DataFrame(rows, columns=[*blank.columns[:-1], "year", ROW_ID], dtype=object), notices


def _read_sheet(given: Path | pd.DataFrame, name: str) -> tuple[list[str], list[Row]]:
    """The headings, in lower case, and the rows below them. Titles may stand above."""
    if isinstance(given, Path):
        sheets = read_cells(given, None)
    elif isinstance(given, pd.DataFrame):
        cells = [given.columns, *given.astype(object).where(given.notna(), "").to_numpy()]
        sheets = {"": [[list(map(spelling, row)) for row in cells]]}
    else:
        raise InputError(f"decisions must be a file or a data frame, not a {type(given).__name__}.")
    found = {
        title: grid[number:]
        for title, grids in sheets.items()
        for grid in grids
        for number, row in reversed(list(enumerate(grid)))
        if {ROW_ID, "decision"} <= {cell.lower() for cell in row}
    }
    if not found:
        raise InputError(
            f"{name} lacks the column {ROW_ID} or decision. Fill in the sheet that pygmh wrote for "
            "this run, and keep those columns."
        )
    if len(found) > 1:
        raise InputError(
            f"{name} has decisions in the worksheets {text.listing(list(map(repr, found)))}. "
            "Save the final one as a file of its own."
        )
    first, *lines = found.popitem()[1]
    headings = [cell.lower() for cell in first]
    if twice := [x for x in (*ENTRIES, ROW_ID) if headings.count(x) > 1]:
        raise InputError(f"{name} has two columns named {twice[0]}. Rename the one that is extra.")
    # A line break within a cell becomes a space.
    tidy = ([" ".join(without_apostrophe(cell).split()) for cell in line] for line in lines)
    padding = [""] * len(headings)
    return headings, [dict(zip(headings, line + padding, strict=False)) for line in tidy]


def _problems(expected: Mapping[str, Row], lines: Sequence[Row]) -> Iterator[str]:
    times, entered = Counter(line[ROW_ID] for line in lines), {x[ROW_ID]: x for x in lines}
    # The evidence tells rows apart even where Excel has turned the items' names into dates.
    known = {
        name: {_as_excel_reads(row[name]) for row in expected.values() if row.get(name)}
        for name in (*PLACE, "evidence")
    }
    for row_id, row in expected.items():
        line = entered.get(row_id, {})
        # A label that Excel has rewritten is harmless, but not one that belongs to another row.
        moved = [
            name
            for name, cells in known.items()
            if (cell := _as_excel_reads(line.get(name, ""))) in cells
            and cell != _as_excel_reads(row[name])
        ]
        if not line:
            problem = "is undecided, since its row is missing"
        elif times[row_id] > 1:
            problem = f"has {times[row_id]} rows"
        elif moved:
            other = "of another row" if moved[0] == "evidence" else repr(line[moved[0]])
            problem = (
                f"has its {ROW_ID} beside the {moved[0]} {other}, as if only some columns were "
                "sorted"
            )
        elif not line["decision"]:
            problem = "is undecided"
        elif line["decision"].lower() not in CHOICES:
            problem = f"has the decision {line['decision']!r}"
        elif line.get("date") and not read_date(line["date"])[1]:
            problem = f"has the date {line['date']!r}, which should be written as in 2026-05-14"
        else:
            continue
        yield f"  {row['item']} ({describe_place(row)}) {problem}."
    for line in lines:
        if not line[ROW_ID]:
            entry = "decision" if line["decision"] else "reason"
            yield (
                f"  A row for {line.get('item') or 'no item'} has a {entry} and no {ROW_ID}. Only "
                "the rows that the run lists can be filed."
            )


def _as_excel_reads(cell: str) -> str | float:
    """To Excel, 007 is 7 and 1.10 is 1.1."""
    return float(cell) if re.fullmatch(r"-?\d+(\.\d+)?", cell) else " ".join(cell.split())


_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_NOT_OF_THE_DAY = re.compile(
    r"[ t]\d\d?:\d\d.*|(?<=\d)(st|nd|rd|th)\b|\bof\b|\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*"
)
"""A time, the ending of 14th, and a weekday."""
_EXCEL_DAY_0 = date(1899, 12, 30)


def read_date(typed: str) -> tuple[str, str]:
    """A date as 2026-05-14, and its year, which is empty if there is none.

    One that could be two days, as 3/4/2026 could, stays as it was typed.
    """
    days = _days(typed)
    years = [str(day.year) for day in days] or _YEAR.findall(typed) or [""]
    return days.pop().isoformat() if len(days) == 1 else typed, years[0]


def _days(typed: str) -> set[date]:
    """Every day that the text could mean."""
    # A date in a cell that is formatted as a number.
    if re.fullmatch(r"[3-6]\d{4}(\.\d+)?", typed):
        return {_EXCEL_DAY_0 + timedelta(int(typed[:5]))}
    words = re.findall(r"\d+|[a-z]+", _NOT_OF_THE_DAY.sub(" ", typed.lower()))
    plain, days = " ".join(word[:3] if word.isalpha() else word for word in words), set()
    orders = ["%d %m", "%d %b", "%b %d"]
    if "." not in typed:  # Wherever dates have dots, the day comes first.
        orders.append("%m %d")
    layouts = [f"{order} {year}" for order in orders for year in ("%Y", "%y")]
    for layout in (*layouts, "%Y %m %d", "%Y %b %d", *["%Y%m%d"] * (len(plain) == 8)):
        with suppress(ValueError):
            days.add(datetime.strptime(plain, layout).date())
    return days
