"""`pygmh dif` on a large CSV against a bare `pandas.read_csv`: `python benchmarks/reading.py`.

Each runs as a process of its own, so the times include starting Python and the imports. The two
take turns. Name kinds of file to run only those. The kind `fixed-width` takes turns with
`pygmh dif` on the same answers as a CSV instead.
"""

import csv
import statistics
import sys
import tempfile
from pathlib import Path

from processes import measure

PEOPLE, ITEMS, REPEATS = 1_000_000, 60, 5
KINDS = {
    "scores": "0 and 1",
    "no-id": "the same with no id column to search for repeats",
    "quoted": "every cell in quotes",
    "blanks": "four booklets, with empty cells",
    "r": "the same as R writes it, with NA",
    "decimals": "the same as pandas writes it, with 1.0",
    "letters": "A to D, with a key",
    "spaced": "a space after each comma",
    "fixed-width": "A to D in a scanner's records, with a key",
}


def write_responses(kind, path):
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    ability = rng.normal(size=PEOPLE)
    columns = {"id": np.arange(PEOPLE), "group": rng.choice(["North", "South"], PEOPLE)}
    for item, difficulty in enumerate(rng.normal(size=ITEMS)):
        answers = pd.Series(ability + rng.logistic(size=PEOPLE) > difficulty, dtype="Int8")
        if kind in ("blanks", "r", "decimals"):
            answers = answers.mask(columns["id"] % 4 == 4 * item // ITEMS)
        if kind == "decimals":
            answers = answers.astype(float)
        if kind in ("letters", "fixed-width"):
            answers = np.where(answers == 1, "A", rng.choice(list("BCD"), PEOPLE))
        columns[f"Q{item + 1}"] = answers
    if kind == "fixed-width":
        person, group, *items = columns.values()
        strings = np.column_stack(items).astype("U1").view(f"U{ITEMS}")[:, 0]
        records = zip(person, group, strings, strict=True)
        Path(path).write_text("".join(f"{n:7} {name} {text}\n" for n, name, text in records))
        return
    if kind == "no-id":
        del columns["id"]
    quoting = csv.QUOTE_ALL if kind == "quoted" else csv.QUOTE_MINIMAL
    text = pd.DataFrame(columns).to_csv(index=False, quoting=quoting, na_rep="NA" * (kind == "r"))
    if kind == "r":
        text = text.replace("North", '"North"').replace("South", '"South"')
    Path(path).write_text(text.replace(",", ", ") if kind == "spaced" else text)


def compare(kind, path):
    measure(__file__, "--write", kind, path)
    options = ["--items", "Q*", "--group", "group", "--reference", "North"]
    if kind in ("letters", "fixed-width"):
        options += ["--key", "A" * ITEMS]
    peer, bare = "read_csv", ["-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", path]
    if kind == "fixed-width":
        twin = path.with_stem("twin")
        measure(__file__, "--write", "letters", twin)
        peer, bare = "as a CSV", ["-m", "pygmh", "dif", twin, *options]
        options += ["--fields", f"id:1-7,group:9-13,Q:15-{14 + ITEMS}", "--split", "Q"]
    runs = [(measure(*bare), measure("-m", "pygmh", "dif", path, *options)) for _ in range(REPEATS)]
    print(KINDS[kind])
    for name, costs in zip((peer, "pygmh dif"), zip(*runs, strict=True), strict=True):
        clock, processor, memory = map(statistics.median, zip(*costs, strict=True))
        print(f"  {name:10} {clock:5.2f} s, processor {processor:5.2f} s, {memory:5.0f} MiB")
    for name, cost in (("ratio", "seconds"), ("processor", "processor_seconds")):
        ratios = sorted(getattr(own, cost) / getattr(other, cost) for other, own in runs)
        print(f"  {name:10} {statistics.median(ratios):5.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})")


def main(kinds):
    print(f"{PEOPLE:,} people x {ITEMS} items, the median of {REPEATS}")
    with tempfile.TemporaryDirectory() as folder:
        for kind in kinds:
            compare(kind, Path(folder, "responses.csv"))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        write_responses(*sys.argv[2:])
    else:
        main(sys.argv[1:] or KINDS)
