"""A design that would give a wrong variance is refused, by the name of its column."""

import io

import numpy as np
import pandas as pd
import pytest

from pygmh import InputError, SamplingDesign
from pygmh.qualify.survey import DESIGNS
from tests.support.survey import SAMPLE, analysed, assert_same

FAY, ZONES, STRATA = DESIGNS["fay"], DESIGNS["zones jk2"], DESIGNS["units in strata"]
REPLICATES = SAMPLE.filter(like="fay_")


def one_cell(column, value):
    return {column: SAMPLE[column].astype(object).mask(SAMPLE.index == 4, value)}


@pytest.mark.parametrize(
    ("changes", "design", "message"),
    [
        (one_cell("weight", -1), {}, "'weight' must hold weights of 0 or more, but row 5 .* -1"),
        (one_cell("weight", np.nan), {}, "'weight' .* row 5 of the data has a blank"),
        (one_cell("weight", "heavy"), {}, "'weight' .* has heavy"),
        (one_cell("weight", np.inf), {}, "'weight' .* has inf"),
        (one_cell("weight", 1e308), {}, "'weight' must hold weights from 1e-50 to 1e50"),
        ({"weight": 0}, {}, "Every weight in 'weight' is 0"),
        ({"weight": SAMPLE.index == 0}, {}, "Only one person has a weight"),
        (one_cell("fay_3", -2), FAY, "'fay_3' must hold weights of 0 or more"),
        (one_cell("fay_3", np.nan), FAY, "'fay_3' .* a blank"),
        ({"fay_3": 0}, FAY, "Every weight in 'fay_3' is 0"),
        (REPLICATES.div(SAMPLE["weight"], axis=0), FAY, "'fay_0' .* factors and not weights"),
        (
            REPLICATES.div(SAMPLE["weight"], axis=0).assign(weight=SAMPLE["weight"] / 130),
            FAY,
            "factors and not weights",
        ),
        ({"weight": SAMPLE["weight"] * 4}, FAY, "do not lie around 'weight'"),
        ({"fay_stratum": SAMPLE["zone"]}, FAY, "'fay_stratum' sums to"),
        ({"fay_all": SAMPLE["weight"]}, FAY | {"weight": "fay_all"}, "include 'fay_all', which"),
        ({"fay_copy": SAMPLE["weight"]}, FAY, "'fay_copy' is the full sample's weight"),
        ({}, FAY | {"replicates": ["fay_1"]}, "Too few replicates: only 'fay_1'"),
        ({}, FAY | {"replicates": ["fay_1", "fay_2", "fay_1"]}, "name 'fay_1' twice"),
        ({}, FAY | {"replicates": "W_FSTR*"}, r"no column 'W_FSTR\*'"),
        ({}, FAY | {"replicates": np.ones((240, 2_001))}, "past the limit of 2,000"),
        ({"half": SAMPLE["half"] + 1}, ZONES, "'half' must be 0 or 1"),
        (one_cell("half", np.nan), ZONES, "'half' must be 0 or 1 .* a blank"),
        ({"half": SAMPLE["zone"] % 2}, ZONES, "'half' has both halves in only 0 of the 15 zones"),
        (one_cell("zone", np.nan), ZONES, "'zone' must give everyone's zone"),
        (one_cell("unit", np.nan), STRATA, "'unit' must give everyone's unit"),
        (one_cell("zone", 99), STRATA, "only one where 'zone' is 99"),
        ({"school": 1}, {"psu": "school"}, "'school' has one unit"),
        ({}, {"replicates": "fay*"}, r"must be fay \(PISA\), jk2 \(NAEP\), jk1 or brr"),
        ({}, ZONES | {"replicate_method": None}, "must be jk2-full .* or jk2"),
        ({}, ZONES | {"replicate_method": "fay"}, "not 'fay'"),
        ({}, FAY | {"replicate_method": "jk2-full"}, "not 'jk2-full'"),
        ({}, FAY | {"replicate_method": "brr"}, "applies only to the method fay"),
        ({}, FAY | {"fay": 1}, "below 1"),
        ({}, FAY | {"weight": None}, "needs the full sample's weight"),
        ({}, FAY | {"psu": "school"}, "each describe the whole design"),
        ({}, {"psu": "school", "replicate_method": "jk1"}, "applies only with replicates"),
        ({}, {"zone": "zone"}, "also needs half"),
        ({}, {"design_strata": "zone"}, "also needs psu"),
        ({}, {"weight": None}, "needs weight, psu or both"),
        ({}, {"weight": SAMPLE["weight"][:100]}, "each of the 240 people, but it has 100"),
        ({}, {"psu": SAMPLE["school"].set_axis(SAMPLE.index + 1)}, "index of 'school'"),
    ],
)
def test_a_bad_design_is_refused(changes, design, message):
    with pytest.raises(InputError, match=message):
        SamplingDesign(SAMPLE.assign(**changes), **{"weight": "weight"} | design)


@pytest.mark.parametrize(
    ("group", "units", "message"),
    [("group", 3, "Q general has rank 3, .* 2 df"), ("region", 6, "3 groups has rank 6, .* 5 df")],
)
def test_too_few_replicates_for_the_rank_are_refused(group, units, message):
    data = SAMPLE.assign(school=SAMPLE.index % units)
    with pytest.raises(InputError, match=f"{message}.*school"):
        analysed(data, {"psu": "school"}, group)
    analysed(SAMPLE.assign(school=SAMPLE.index % (units + 1)), {"psu": "school"}, group)


def test_units_are_nested_in_their_strata():
    numbered_throughout = analysed(SAMPLE, STRATA | {"psu": "school"})
    assert_same(analysed(SAMPLE, STRATA).table, numbered_throughout.table)


def test_series_are_aligned_by_label_or_refused():
    expected = analysed(SAMPLE, FAY).table
    method = {"replicate_method": "fay", "fay": 0.3}
    mixed = SamplingDesign(
        weight=SAMPLE["weight"][::-1],
        replicates=REPLICATES.sample(frac=1, random_state=1),
        **method,
    )
    assert_same(analysed(SAMPLE, mixed).table, expected)
    with pytest.raises(InputError, match="index of the design"):
        analysed(SAMPLE.set_axis(SAMPLE.index + 1), mixed)
    with pytest.raises(InputError, match="make the others' group blank"):
        analysed(SAMPLE[:200], mixed)
    with pytest.raises(InputError, match=r"pass SamplingDesign\(weight="):
        analysed(SAMPLE, SAMPLE["weight"])


def test_an_arrow_table_is_a_data_frame():
    import pyarrow as pa

    design = SamplingDesign(pa.table(SAMPLE), weight=pa.array(SAMPLE["weight"]), **FAY)
    assert_same(analysed(SAMPLE, design).table, analysed(SAMPLE, FAY).table)


def test_spare_jk2_columns_add_nothing_to_the_variance():
    padded = analysed(SAMPLE.assign(jk2_spare=SAMPLE["weight"]), DESIGNS["jk2"])
    assert_same(padded.table, analysed(SAMPLE, DESIGNS["jk2"]).table, ["statistic", "delta_se"])


def test_a_method_that_does_not_fit_the_replicates_draws_a_caution():
    for design in DESIGNS.values():
        assert SamplingDesign(SAMPLE, weight="weight", **design).cautions == ()
    wrong = analysed(SAMPLE, {"replicates": "fay*", "replicate_method": "jk2"})
    assert "vary 2.8 times as much as their method (jk2)" in wrong.table["caution"][0]
    assert "give design_strata too" in SamplingDesign(SAMPLE, psu="unit").cautions[0]


def test_a_file_gives_the_design_that_python_does(cli):
    SAMPLE.to_csv("sample.csv", index=False, sep=";", decimal=",")
    common = "dif sample.csv --items Q* --group group --reference North --purification none"
    design = "--weight weight --replicates fay_0:fay_15 --replicate-method fay --fay 0.3"
    output = cli(*common.split(), *design.split(), "--format", "csv").stdout
    assert_same(pd.read_csv(io.StringIO(output)), analysed(SAMPLE, FAY).table)
    refused = cli(*common.split(), "--weight", "weight", "--replicates", "fay*", status=2)
    assert "--replicate-method" in refused.stderr
