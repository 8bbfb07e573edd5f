"""Matplotlib figures in the reports' style, encoded for embedding in a page."""

import io
import warnings
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

TEXT_COLOR, AXIS_COLOR, ACCENT_COLOR, BAND_COLOR = "#2b211c", "#8a7a6b", "#b5451b", "#dfeedb"
SERIES_COLORS = (ACCENT_COLOR, "#2166a5", "#3d8b47", "#8a5bb0", "#c79100", "#1d8f94", "#c2578f", "#6b5d52")
MATPLOTLIB_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # names come from users' files
    "svg.fonttype": "none",
    "svg.hashsalt": "raskoll",
    "font.family": "sans-serif",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": AXIS_COLOR,
    "axes.labelcolor": TEXT_COLOR,
    "xtick.color": TEXT_COLOR,
    "ytick.color": TEXT_COLOR,
    "legend.frameon": False,
}


@contextmanager
def create_axes(width: float, height: float) -> Iterator[Any]:
    """Yield the axes of a new figure of `width` by `height` inches, with the reports' style applied."""
    with matplotlib.style.context(["default", MATPLOTLIB_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text
        yield Figure((width, height)).subplots()


def encode_svg_data_url(axes: Any) -> str:
    """Return the figure of `axes` as an SVG data URL."""
    svg_buffer = io.BytesIO()
    axes.figure.savefig(svg_buffer, format="svg", bbox_inches="tight", transparent=True, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(svg_buffer.getvalue()).decode()}"
