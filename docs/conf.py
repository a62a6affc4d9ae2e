"""The manual as a site that works from disk: sphinx-build docs site"""

import sys
from pathlib import Path

import pygmh

sys.path.insert(0, str(Path(__file__).parents[1] / "tools"))

project = "pygmh"
release = pygmh.__version__
extensions = [
    "myst_nb",
    "site_extension",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
]
default_role = "code"

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
# The course's notebooks are run by the build, and one that fails stops it.
nb_execution_raise_on_error = True
nb_execution_timeout = 300
nb_merge_streams = True
nb_code_prompt_show, nb_code_prompt_hide = "Show the working", "Hide the working"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_use_ivar = True

html_theme = "pydata_sphinx_theme"
html_title = f"pygmh {release}"
html_math_renderer = "mathml"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_copy_source = html_show_copyright = False
html_theme_options = {"navbar_center": [], "footer_start": [], "footer_end": []}
html_sidebars = {"**": ["pages"]}
# A page opened from disk may not read its neighbours, which is how summaries are made.
html_show_search_summary = False
exclude_patterns = ["**.ipynb"]
templates_path = ["_templates"]
