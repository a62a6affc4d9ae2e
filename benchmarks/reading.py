"""`pygmh dif` on a large CSV against a bare `pandas.read_csv`: `python benchmarks/reading.py`.

Each runs as a process of its own, so the times include starting Python and the imports. The two
take turns. Name kinds of file to run only those.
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
        if kind == "letters":
            answers = np.where(answers == 1, "A", rng.choice(list("BCD"), PEOPLE))
        columns[f"Q{item + 1}"] = answers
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
    if kind == "letters":
        options += ["--key", "A" * ITEMS]
    bare = ["-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", path]
    runs = [(measure(*bare), measure("-m", "pygmh", "dif", path, *options)) for _ in range(REPEATS)]
    print(KINDS[kind])
    for name, costs in zip(("read_csv", "pygmh dif"), zip(*runs, strict=True), strict=True):
        clock, processor, memory = map(statistics.median, zip(*costs, strict=True))
        print(f"  {name:10} {clock:5.2f} s, processor {processor:5.2f} s, {memory:5.0f} MiB")
    ratios = sorted(own.seconds / other.seconds for other, own in runs)
    print(f"  ratio      {statistics.median(ratios):5.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})")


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
