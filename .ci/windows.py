"""What a user does on Windows, through cmd.exe. Name checks to run only those.

Run it with pygmh installed, in an empty folder with README.md and the demo's data as sitting.csv.
`.ci/windows` does that under Wine.
"""

import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

DIF = 'pygmh dif sitting.csv --items "Q*" --group group --reference North'
PLAN = """
version = 2
forms = [
    {name = "Süd", file = 'forms\\first.csv', items = "Q1:Q10"},
    {name = "東", file = "sitting.csv", items = "Q*"},
]
comparisons = [{group = "group", reference = "North"}]
"""
DESIGN = """
version = 2
replications = 40
conditions = {items = 10, n_reference = 200, n_focal = [100, 200]}
"""


@contextmanager
def started(command, status=0, **options):
    """A process that must end with this status. What it prints is then in its `printed`.

    That goes to a file, since a service of Wine's can inherit a pipe and hold it open for ever.
    """
    with tempfile.TemporaryFile() as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        process = subprocess.Popen(command, **streams | options)
        try:
            yield process
            process.wait(timeout=600)
        finally:
            process.kill()
        log.seek(0)
        process.printed = log.read().decode(errors="replace")
    ending = f"{command} ended with {process.returncode}:\n{process.printed[-6000:]}"
    assert process.returncode == status, ending


def run(command, status=0):
    with started(command, status, shell=True) as process:
        pass
    return process.printed


def run_python(name, program):
    Path(name).write_text(program, "utf-8")
    run(f"python {name}")


def readme():
    text = Path("README.md").read_text("utf-8")
    shell = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    commands = re.findall(r"^pygmh [^#\n]*", shell, re.MULTILINE)
    programs = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert commands
    assert programs
    for command in ["pygmh demo --out demo-run", *commands]:
        run(command)
    for program in programs:
        run_python("readme.py", program)


def single_quotes():
    """cmd.exe hands them to the program."""
    assert run(DIF.replace('"', "'")) == run(DIF)
    assert "double quotes" in run(f"{DIF} --title 'Spring sitting'", status=2)


def plan():
    """Two forms take two worker processes. The files are as Notepad saves them."""
    Path("forms").mkdir()
    Path("forms", "first.csv").write_text(Path("sitting.csv").read_text(), "utf-8-sig")
    Path("plan.toml").write_text(PLAN, "utf-8-sig")
    assert "東" in run("pygmh run plan.toml --out spring")
    run(r"pygmh verify spring --data sitting.csv --data forms\first.csv")


def streams():
    run(f"{DIF} --format csv --out whole > redirected.csv")
    assert Path("redirected.csv").read_bytes() == Path("whole", "results.csv").read_bytes()
    run(DIF.replace("sitting.csv", "-") + " --out piped < sitting.csv")
    run("pygmh verify piped --data sitting.csv")


def file_names():
    """Each library opens files in its own way. An unzipped one cannot be deleted while open."""
    run_python(
        "names.py",
        "import pandas, pygmh, pyreadstat, zipfile\n"
        "data = pandas.read_csv('sitting.csv')\n"
        "data.to_parquet('東é.parquet')\n"
        "data.to_excel('東é.xlsx', index=False)\n"
        "pyreadstat.write_sav(data, '東é.sav')\n"
        "with zipfile.ZipFile('東é.zip', 'w') as archive:\n"
        "    for kind in ('parquet', 'xlsx', 'sav'):\n"
        "        archive.write(f'東é.{kind}')\n",
    )
    kinds = ("parquet", "xlsx", "sav")
    forms = [f"{{name = '{x}', file = '東é.{x}', items = 'Q*'}}" for x in kinds]
    forms += [
        f"{{name = 'z{x}', file = '東é.zip', member = '東é.{x}', items = 'Q*'}}" for x in kinds
    ]
    top = f"version = 2\nforms = [{', '.join(forms)}]\n"
    Path("names.toml").write_text(top + PLAN.splitlines()[-1], "utf-8")
    run("pygmh run names.toml --out named")


def closed_pipe():
    with started(DIF, 141, stdout=subprocess.PIPE) as process:
        process.stdout.close()


def data_frame():
    """On Windows, pandas ends lines with CRLF."""
    run_python(
        "frame.py",
        "import pandas, pygmh\n"
        "data = pandas.read_csv('sitting.csv')\n"
        "result = pygmh.detect_dif(data.filter(like='Q'), data['group'], reference='North')\n"
        "pygmh.write_run(result, 'from-frame', data=data)\n"
        "data.to_csv('saved.csv', index=False)\n",
    )
    run("pygmh verify from-frame --data saved.csv")


def study():
    """Windows cannot replace a file that is open, as a virus scanner may have the checkpoint."""
    Path("design.toml").write_text(DESIGN)
    run("pygmh study design.toml --workers 1 --out alone")
    with started("pygmh study design.toml --workers 2 --out watched") as process:
        checkpoint = Path("watched", "checkpoint.json")
        while process.poll() is None and not checkpoint.exists():
            time.sleep(0.02)
        with checkpoint.open():
            process.wait(timeout=600)
    assert Path("watched", "results.csv").read_bytes() == Path("alone", "results.csv").read_bytes()


def validate():
    run("pygmh validate --out evidence")


def passes(check):
    start, outcome = time.monotonic(), "passed"
    try:
        check()
    except (AssertionError, OSError, subprocess.TimeoutExpired) as error:
        outcome = f"FAILED. {error}"
    print(f"{check.__name__} ({time.monotonic() - start:.0f} s): {outcome}")
    return outcome == "passed"


def main(names):
    assert sys.platform == "win32"
    sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)
    checks = [
        validate,
        study,
        readme,
        plan,
        single_quotes,
        closed_pipe,
        data_frame,
        streams,
        file_names,
    ]
    # Under Wine a program spends much of its time waiting, so several run at once.
    with ThreadPoolExecutor(4) as threads:
        passed = list(threads.map(passes, [globals()[name] for name in names] or checks))
    print(f"Windows: {passed.count(True)} passed, {passed.count(False)} failed")
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
