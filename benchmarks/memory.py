"""The peak memory of `pygmh dif` on census-sized files: python benchmarks/memory.py (Linux)."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FILES = {"1,000,000 × 60 CSV": ("data.csv", 10), "10,000,000 × 60 Parquet": ("data.parquet", 100)}


def write(path, parts):
    """Scores as 64-bit integers, which is how pandas saves them."""
    import pyarrow
    from pyarrow import csv, parquet
    from speed import sitting

    responses, group = sitting(100_000, 60)
    columns = {f"Q{number}": scores.astype(int) for number, scores in enumerate(responses.T)}
    table = pyarrow.table({"sex": pyarrow.array(["m", "f"]).take(group), **columns})
    writer = csv.CSVWriter if path.endswith(".csv") else parquet.ParquetWriter
    with writer(path, table.schema) as file:
        for _ in range(int(parts)):
            file.write_table(table)


def main():
    for work, (name, parts) in FILES.items():
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, name)
            # In another process, because a child's peak starts from its parent's size.
            subprocess.run([sys.executable, __file__, path, str(parts)], check=True)
            options = ["--items", "Q*", "--group", "sex", "--reference", "m"]
            start = time.perf_counter()
            command = [sys.executable, "-m", "pygmh", "dif", path, *options]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as program:
                _, status, usage = os.wait4(program.pid, 0)
            assert status == 0
            elapsed = time.perf_counter() - start
            print(f"| {work} | {usage.ru_maxrss / 1024:,.0f} MiB | {elapsed:.1f} s |")


if __name__ == "__main__":
    write(*sys.argv[1:]) if sys.argv[1:] else main()
