"""SVG markup for rigs, characters and their indicators, centered on the origin with radius `FIGURE_RADIUS`."""

from raskoll_env.burnt_earth.kernels.geometry import HEADING_NAMES
from raskoll_env.burnt_earth.rendering.colors import SEAT_COLORS
from raskoll_env.burnt_earth.rendering.tokens import FIGURE_RADIUS
from raskoll_env.rendering.glyphs import draw_text
from raskoll_env.rendering.palette import DARK_RED, LIGHT_GRAY, OUTLINE_COLOR, PRIMARY_TEXT
from raskoll_env.rendering.svg import draw_circle, draw_line, draw_rect, translate_group
from raskoll_env.rendering.symbols import draw_highlight, draw_outlined_path

MAX_PIPS = 6

# The body path, nose path and axle x coordinates of each chassis, facing east.
CHASSIS_SHAPES = {
    "light_racer": ("M-17-9H-4L12-6V6L-4 9H-17Z", "M11-6.5 23 0 11 6.5Z", (-10, 7)),
    "truck": ("M-17-10H12V10H-17Z", "M12-10 16-9 23 0 16 9 12 10Z", (-9, 7)),
    "heavy_rig": ("M-16-11.5H11V11.5H-16Z", "M11-13 18-9 15-5 23 0 15 5 18 9 11 13Z", (-11, -3, 6)),
}  # fmt: skip

HALO_SVG = draw_highlight(FIGURE_RADIUS + 6)
CROSS_SVG = draw_line("M-9-9 9 9M9-9-9 9", OUTLINE_COLOR, 7) + draw_line("M-9-9 9 9M9-9-9 9", DARK_RED, 4)


def heading_to_degrees(heading: str) -> int:
    """Return the SVG rotation of `heading`: degrees clockwise from east."""
    return -45 * HEADING_NAMES.index(heading)


def draw_chassis(chassis: str | None, fill_color: str) -> str:
    """Return the markup of `chassis`, facing east. An unknown chassis is drawn as a truck."""
    body_path, nose_path, axle_positions = CHASSIS_SHAPES.get(chassis or "", CHASSIS_SHAPES["truck"])
    wheel_markup = (draw_rect(x - 3.6, -14, 7.2, 28, rx=2, fill=OUTLINE_COLOR) for x in axle_positions)
    return "".join(
        [*wheel_markup, draw_outlined_path(nose_path, LIGHT_GRAY, 1.5), draw_outlined_path(body_path, fill_color, 1.5)]
    )


def draw_rig(seat: int, chassis: str | None, heading: str = "E", fill_color: str | None = None) -> str:
    """Return the markup of a rig on its collision disc. `fill_color` overrides the color of `seat`."""
    color, angle = SEAT_COLORS[seat].fill, heading_to_degrees(heading)
    disc_markup = draw_circle(0, 0, FIGURE_RADIUS, fill=color, fill_opacity=0.45, stroke=OUTLINE_COLOR, stroke_width=1)
    initial_markup = translate_group(-3, 0, _draw_initial(seat, fill_color), rotation=-angle)
    return disc_markup + translate_group(
        0, 0, draw_chassis(chassis, fill_color or color), initial_markup, rotation=angle
    )


def _draw_initial(seat: int, fill_color: str | None) -> str:
    seat_colors = SEAT_COLORS[seat]
    font_size = 15 if len(seat_colors.initial) == 1 else 13
    return draw_text(
        0, 0, seat_colors.initial, font_size, seat_colors.accent if fill_color else seat_colors.text, "middle"
    )


def draw_character(seat: int, role: str, fill_color: str | None = None) -> str:
    """Return the markup of a character, labeled with the initial of `role`. `fill_color` overrides the seat's color."""
    seat_colors = SEAT_COLORS[seat]
    disc_markup = draw_circle(
        0, 0, FIGURE_RADIUS - 1, fill=fill_color or seat_colors.fill, stroke=OUTLINE_COLOR, stroke_width=3
    )
    return disc_markup + draw_text(
        0, 0, role[:1].upper(), 27, seat_colors.accent if fill_color else seat_colors.text, "middle"
    )


def draw_badge(seat: int) -> str:
    """Return the markup of the initial of `seat` on a disc of radius 10."""
    disc_markup = draw_circle(0, 0, 10, fill=SEAT_COLORS[seat].fill, stroke=OUTLINE_COLOR, stroke_width=1.2)
    return disc_markup + translate_group(0, 0, _draw_initial(seat, None), scale=0.85)


def draw_health_bar(health: int, max_health: int) -> str:
    """Return the markup of one pip for each point of Health, or of a number if there are more than `MAX_PIPS`."""
    max_health = max(max_health, health, 1)
    if max_health > MAX_PIPS:
        background_markup = draw_rect(-19, -6, 38, 12, rx=3, fill=OUTLINE_COLOR)
        return background_markup + draw_text(0, 0, f"{health}/{max_health}", 11, PRIMARY_TEXT, "middle")
    left_x = -4 * max_health
    pip_markup = (
        draw_rect(left_x + 8 * pip + 1, -2.5, 6, 5, rx=1, fill="#7be06f" if pip < health else "#6b2a22")
        for pip in range(max_health)
    )
    return draw_rect(left_x - 1, -4.5, 8 * max_health + 2, 9, rx=3, fill=OUTLINE_COLOR) + "".join(pip_markup)
