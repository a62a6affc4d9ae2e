"""What all plots share: colours, literal text and export."""

import io
import warnings

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, VERMILION, ORANGE, GREEN, PURPLE = "#0072B2", "#D55E00", "#E69F00", "#009E73", "#CC79A7"
GREY = "#555555"


class Plot(Figure):
    """A Matplotlib figure that needs no `pyplot`, and shows itself in a notebook."""

    def finished(self) -> "Plot":
        for axes in self.axes:
            axes.spines[["top", "right"]].set_visible(False)
            axes.tick_params(labelsize=9)
        for label in self.findobj(Text):
            label.set_parse_math(False)  # Dollar signs in users' names are not mathematics.
        return self

    def _repr_svg_(self) -> str:
        """The figure as an SVG element, with its words kept as text."""
        content = io.StringIO()
        nothing = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        with (
            rc_context({"svg.fonttype": "none", "svg.hashsalt": "pygmh"}),
            warnings.catch_warnings(),
        ):
            # The browser's fonts draw the text, so Matplotlib's need not cover every script.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            self.savefig(content, format="svg", metadata=nothing)
        return content.getvalue()[content.getvalue().index("<svg") :]


def new_plot(width: float, height: float) -> Plot:
    return Plot(figsize=(width, height), layout="constrained")


def label_axes(axes: Axes, horizontal: str, vertical: str) -> None:
    axes.set_xlabel(horizontal, fontsize=9)
    axes.set_ylabel(vertical, fontsize=9)
