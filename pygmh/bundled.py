"""Files that live at the top of the repository and ship inside the wheel."""

from pathlib import Path


def bundled(name: str) -> Path:
    package = Path(__file__).parent
    in_wheel = package / "_bundled"
    return (in_wheel if in_wheel.is_dir() else package.parent) / name
