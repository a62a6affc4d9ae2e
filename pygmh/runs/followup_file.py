"""From a run in memory to its `followup.json`."""

from typing import Any

from pygmh._base import limits
from pygmh._base.arrays import Integers
from pygmh.audit.followup import FORMAT, StoredFollowup
from pygmh.audit.inputs import VERSION
from pygmh.audit.names import FOLLOWUP
from pygmh.dif.followup.follow import FollowedUp
from pygmh.dif.followup.previous import EarlierRow
from pygmh.runs.run import Run


def followup_json(run: Run) -> bytes:
    """It holds small counts, and with distractors the key, so it is not for sharing."""
    facts, previous = run.item_facts, run.previous
    content = {
        "format": FORMAT,
        "version": VERSION,
        "notices": run.notices,
        "facts": facts
        and {"names": facts.names, "rows": [(*place, x) for place, x in facts.values.items()]},
        "bundled_by": run.bundled_by,
        "previous": previous
        and {
            "title": previous.title,
            "created": previous.created,
            "rows": list(map(_earlier, previous.rows)),
            "absent_flags": list(map(_earlier, previous.absent_flags)),
        },
        "pools": [
            {
                "analyses": [position + 1 for position in pool.analyses],
                "settings": pool.settings.model_dump(mode="json"),
            }
            for pool in run.pools
        ],
        "counts": [[_counts(each) for each in analysis.followups] for analysis in run.analyses],
    }
    written = f"{StoredFollowup.checked(content).model_dump_json()}\n".encode()
    remedy = "Ask for distractors or bundles on fewer forms at a time."
    limits.enforce(len(written), limits.RECORD_BYTES, f"{FOLLOWUP} has too many bytes", remedy)
    return written


def _earlier(row: EarlierRow) -> dict[str, Any]:
    return row._asdict() | {"delta": repr(row.delta)}


def _counts(followed: FollowedUp) -> dict[str, Any]:
    return {
        "with_flagged": [tuple(each) for each in followed.gap.with_flagged] or None,
        "without_flagged": [tuple(each) for each in followed.gap.without_flagged] or None,
        "bundles": [
            {"name": each.name, "table": _by_stratum(each.table), "totals": each.totals.tolist()}
            for each in followed.bundles
        ],
        "options": [
            {
                "item": each.item + 1,
                "options": each.options,
                "is_key": each.is_key.tolist(),
                "table": _by_stratum(each.counts),
                "is_withheld": each.is_withheld,
            }
            for each in followed.options
        ],
    }


def _by_stratum(table: Integers) -> Any:
    return table.transpose(2, 0, 1).tolist()
