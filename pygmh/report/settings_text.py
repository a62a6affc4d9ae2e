"""The settings of an analysis, as the report and the workbook list them."""

from pygmh.dif.result import DifResult


def settings_as_text(result: DifResult) -> dict[str, str]:
    """Every setting in force. The key's answers are secure material, and stay out of reports."""
    variables = {role: result.names.get(role) for role in ("match", "by")}
    scored_by = "scoring" if result.scoring else "key"
    given = {scored_by: "given" if result.scoring or result.key else None}
    values = dict(result.settings) | variables | given
    return {name: _as_text(value) for name, value in values.items()}


def _as_text(value: object) -> str:
    if value is None or value == ():
        return "none"
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_as_text(each)}" for name, each in value.items()) or "none"
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
