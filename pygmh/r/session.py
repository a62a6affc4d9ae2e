"""R's session through rpy2, and the bundled scripts through Rscript."""

import shutil
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from typing import Any

from pygmh._base.bundled import bundled
from pygmh._base.errors import InputError

INSTALL_ADVICE = (
    "Install R 4.5 or later and rpy2 (pygmh's extra `r`), for example with "
    "`conda install -c conda-forge rpy2 r-base=4.5 r-vcdextra r-coin`."
)


class RUnavailableError(InputError, ImportError):
    """R, rpy2 or an R package is missing. The message says what to install.

    It is both an `InputError` and an `ImportError`, so either catches it.

    Examples:
        >>> from pygmh import r
        >>> try:
        ...     table = r.to_r([[3, 1], [2, 4]])
        ... except r.RUnavailableError as error:
        ...     print(error)
    """


@cache
def _obstacle() -> str:
    if sys.modules.get("rpy2.robjects") is not None:
        return ""
    if find_spec("rpy2") is None:
        return "rpy2 is not installed"
    # An rpy2 that does not fit its R can crash the interpreter, so another one tries it first.
    probe = subprocess.run(
        [sys.executable, "-c", "import rpy2.robjects"],
        capture_output=True,
        text=True,
        errors="replace",
    )
    last_words = probe.stderr.strip().rpartition("\n")[2]
    return f"rpy2 cannot start R ({last_words})" if probe.returncode else ""


def is_available() -> bool:
    """Whether rpy2 can start R.

    Returns:
        True if the other functions of `pygmh.r` can run. It says nothing of R's packages.

    Notes:
        The first call tries R in a separate process, which takes a second or so.

    Examples:
        >>> from pygmh import r
        >>> r.is_available()
        True
    """
    return not _obstacle()


def robjects() -> Any:
    if _obstacle():
        raise RUnavailableError(f"This needs R, but {_obstacle()}. {INSTALL_ADVICE}")
    import rpy2.robjects

    return rpy2.robjects


def call(script: str, function: str, *arguments: Any) -> Any:
    """Call a function of a file in `r_scripts`, which is kept out of the user's R workspace."""
    r = robjects()
    with r.default_converter.context():
        environment = _sourced(script)
        if missing := list(environment["missing_packages"]()):
            advice = f"In R, run install.packages({missing[0]!r})."
            raise RUnavailableError(f"This needs the R package {missing[0]}. {advice}")
        return environment[function](*arguments)


@cache
def _sourced(script: str) -> Any:
    base = robjects().baseenv
    environment = base["new.env"](parent=robjects().globalenv)
    for name in ("common.R", script):
        base["sys.source"](str(bundled("r_scripts") / name), envir=environment)
    return environment


def has_rscript() -> bool:
    return shutil.which("Rscript") is not None


def require_rscript() -> None:
    if not has_rscript():
        raise RUnavailableError(
            "This needs R, but Rscript is not on the PATH. Install R, for example with "
            "`conda install -c conda-forge r-base`."
        )


def run_script(name: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    require_rscript()
    # R would run an .Rprofile in the working folder, which may be the folder under audit.
    command = [
        "Rscript",
        "--no-init-file",
        "--no-environ",
        str(bundled("r_scripts") / name),
        *arguments,
    ]
    return subprocess.run(command, capture_output=True, text=True, errors="replace")
