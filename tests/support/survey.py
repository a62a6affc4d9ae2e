"""A small weighted sample, and its analysis."""

import numpy as np
import pandas as pd

from pygmh import SamplingDesign, detect_dif
from pygmh.qualify.survey import generated_sample

ESTIMATES = ["odds_ratio", "delta", "smd", "mean_reference", "mean_focal"]
NUMBERS = [*ESTIMATES, "statistic", "pvalue", "q_general", "delta_se", "smd_se", "effect_size"]
TIMSS = "timss2011.csv.gz --items M0* --group female --reference 0 --weight TOTWGT"
ZONES = f"{TIMSS} --zone JKZONE --half JKREP --replicate-method"
REAL_CASES = {
    "timss_jk2": f"{ZONES} jk2",
    "timss_jk2_full": f"{ZONES} jk2-full",
    "timss_schools": f"{TIMSS} --psu IDSCHOOL",
    "pisa_fay": "pisa2012.csv.gz --items PM* --group female --reference 0 --weight W_FSTUWT "
    "--replicates W_FSTR* --replicate-method fay",
    "nhanes_psu": "nhanes_design.csv --items DPQ* --group RIAGENDR --reference 1 "
    "--weight WTMEC2YR --design-strata SDMVSTRA --psu SDMVPSU",
}
SAMPLE = generated_sample()


def analysed(data, design, group="group", **options):
    options = {"purification": "none", "min_group_size": 10} | options
    reference = "North" if group == "group" else 1
    if isinstance(design, dict):
        design = SamplingDesign(data, **{"weight": "weight"} | design)
    items = data.filter(regex="^Q")
    return detect_dif(items, data[group], reference=reference, design=design, **options)


def assert_same(ours, theirs, columns=NUMBERS):
    pd.testing.assert_frame_equal(ours[columns], theirs[columns], rtol=1e-9, atol=1e-11)


def with_blanks(data, share=0.04):
    items = data.filter(regex="^Q")
    return data.assign(**items.mask(np.random.default_rng(3).random(items.shape) < share))
