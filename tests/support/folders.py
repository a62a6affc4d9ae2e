"""Changing a run's folder as a forger would."""

import json

from pygmh.io.files import sha256


def replace_file(run, name, content):
    """With a hash to match."""
    (run / name).write_bytes(content)
    record = json.loads((run / "record.json").read_text())
    record["outputs"][name] = sha256(run / name)
    (run / "record.json").write_text(json.dumps(record))
