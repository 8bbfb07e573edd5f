"""The ids of the clickable SVG elements, shared by the renderer and the controls."""

from collections.abc import Sequence


def format_square_id(square: Sequence[int]) -> str:
    """Return the element id of the `[x, y]` pair `square`."""
    return "square:{},{}".format(*square)


def format_basher_id(basher_id: Sequence[int]) -> str:
    """Return the element id of the `(side, index)` pair `basher_id`."""
    return "basher:{},{}".format(*basher_id)
