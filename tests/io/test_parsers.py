"""Any input gives a result or a clear refusal, never another error."""

import copy
import json
import shutil
import tomllib
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pygmh
from pygmh.io.fixed_width import parse_fields
from pygmh.io.item_spec import select_items
from pygmh.io.read import read_columns
from pygmh.runs.plan import Plan, read_plan
from pygmh.simulation.design import Design
from tests.support.paths import FIXTURES

FROZEN = FIXTURES / "format_1"
NAMES = ["id", "Q1", "Q2", "Q10", "a:b", "x,y", "M[1]"]

values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 12)
    | st.integers()
    | st.floats()
    | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=2)
    ),
    max_leaves=4,
)


@st.composite
def damaged(draw, document):
    """The document with one value, at any depth, replaced or removed."""
    changed = parent = copy.deepcopy(document)
    while True:
        key = draw(
            st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent)))
        )
        if not (isinstance(parent[key], dict | list) and parent[key] and draw(st.integers(0, 4))):
            break
        parent = parent[key]
    if draw(st.integers(0, 4)):
        parent[key] = draw(values)
    else:
        del parent[key]
    return changed


def frozen_toml(name):
    return tomllib.loads((FROZEN / name).read_text())


@pytest.mark.parametrize(
    ("spec", "items"),
    [
        ("Q10, Q1:Q2", ["Q10", "Q1", "Q2"]),
        ("Q?,Q*", ["Q1", "Q2", "Q10"]),
        ("a:b", ["a:b"]),
        ("Q10:a:b", ["Q10", "a:b"]),
        ("x,y", ["x,y"]),
        ('"x,y",M[1]', ["x,y", "M[1]"]),
    ],
)
def test_item_specs(spec, items):
    assert select_items([spec], NAMES) == items


@settings(max_examples=300)
@given(st.text('Q12,:*?[]-!"\\ ab\n\0', max_size=8) | st.text())
def test_any_item_spec(spec):
    with suppress(pygmh.InputError):
        items = select_items([spec], NAMES)
        assert 0 < len(items) == len(set(items) & set(NAMES))


@given(st.text("ab:,-019 ", max_size=12))
def test_any_list_of_fields(fields):
    with suppress(pygmh.InputError):
        assert all(0 <= span.start < span.stop for _, span in parse_fields(fields))


@settings(max_examples=300)
@given(damaged(frozen_toml("plan.toml")))
def test_any_plan(document):
    with suppress(pygmh.InputError):
        plan = Plan.checked(document)
        assert all(0 < plan.settings_of(form, plan.comparisons[0]).alpha < 1 for form in plan.forms)


@settings(max_examples=300)
@given(damaged(frozen_toml("design.toml")))
def test_any_design(document):
    with suppress(pygmh.InputError):
        assert Design.checked(document).cells


@given(document=damaged(json.loads((FROZEN / "run" / "record.json").read_text())))
def test_any_record(document, tmp_path_factory):
    run = shutil.copytree(FROZEN / "run", tmp_path_factory.mktemp("damaged") / "run")
    (run / "record.json").write_text(json.dumps(document))
    with suppress(pygmh.InputError):
        assert pygmh.verify_run(run, data=FROZEN / "form.csv").checks


@settings(max_examples=300)
@given(content=st.binary(max_size=30) | st.text('ab1,;"\t \r\n=[', max_size=30).map(str.encode))
def test_any_bytes_as_a_plan_or_as_data(content, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "anything.txt"
    path.write_bytes(content)
    with pytest.raises(pygmh.InputError):
        read_plan(path)
    with suppress(pygmh.InputError):
        assert len(read_columns(path, ["a"])) > 0
