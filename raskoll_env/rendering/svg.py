"""SVG primitives. Each returns markup, and `style` keywords become attributes as in `build_element`."""

from collections.abc import Iterable
from math import atan2, cos, degrees, hypot, pi, sin

from raskoll_env.core.presentation.picture import escape_text

Point = tuple[float, float]


def format_number(value: float) -> str:
    """Return `value` with at most three decimals, and without a negative zero."""
    return f"{round(value, 3) + 0:g}"


def build_element(tag: str, *children: str, **attributes: str | float | None) -> str:
    """Return the element `tag` around `children`. In `attributes`, `_` becomes `-` and `None` is omitted."""
    attribute_markup = "".join(
        f' {name.replace("_", "-")}="{escape_text(value) if isinstance(value, str) else format_number(value)}"'
        for name, value in attributes.items()
        if value is not None
    )
    return f"<{tag}{attribute_markup}>{''.join(children)}</{tag}>" if children else f"<{tag}{attribute_markup}/>"


def build_group(*children: str, **style: str | float | None) -> str:
    """Return a `<g>` element around `children`."""
    return build_element("g", *children, **style)


def translate_group(x: float, y: float, *children: str, scale: float = 1, rotation: float = 0) -> str:
    """Return `children`, scaled, rotated by `rotation` degrees clockwise, and translated to (`x`, `y`)."""
    transform = f"translate({format_number(x)} {format_number(y)})"
    transform += f" rotate({format_number(rotation)})" if rotation else ""
    transform += f" scale({format_number(scale)})" if scale != 1 else ""
    return build_group(*children, transform=transform)


def build_pointer_target(element_id: str, tooltip: str, *children: str) -> str:
    """Return a group that receives pointer events, with `element_id` as its `data-spot` and an optional `tooltip`."""
    title = [build_element("title", escape_text(tooltip))] if tooltip else []
    return build_group(*title, *children, data_spot=element_id, pointer_events="all")


def draw_rect(x: float, y: float, width: float, height: float, **style: str | float | None) -> str:
    """Return a rectangle whose top left corner is (`x`, `y`)."""
    return build_element("rect", x=x, y=y, width=width, height=height, **style)


def draw_circle(x: float, y: float, radius: float, **style: str | float | None) -> str:
    """Return a circle centered on (`x`, `y`)."""
    return build_element("circle", cx=x, cy=y, r=radius, **style)


def draw_path(path_data: str, **style: str | float | None) -> str:
    """Return a path with the SVG path data `path_data`."""
    return build_element("path", d=path_data, **style)


def draw_line(path_data: str, color: str, width: float, dash_array: str | None = None) -> str:
    """Return the SVG path data `path_data` as an unfilled stroke with round caps and joins."""
    return draw_path(
        path_data,
        fill="none",
        stroke=color,
        stroke_width=width,
        stroke_linecap="round",
        stroke_linejoin="round",
        stroke_dasharray=dash_array,
    )


def draw_polygon(points: Iterable[Point], **style: str | float | None) -> str:
    """Return a polygon through `points`, rounded to 0.1 pixels."""
    points_text = " ".join(f"{format_number(round(x, 1))},{format_number(round(y, 1))}" for x, y in points)
    return build_element("polygon", points=points_text, **style)


def draw_star(point_count: int, outer_radius: float, inner_radius: float, **style: str | float | None) -> str:
    """Return a star centered on the origin, with one of its `point_count` points at the top."""
    polar_vertices = (
        (inner_radius if index % 2 else outer_radius, pi * index / point_count) for index in range(2 * point_count)
    )
    return draw_polygon(((radius * sin(angle), -radius * cos(angle)) for radius, angle in polar_vertices), **style)


def draw_arrow(
    start_point: Point,
    end_point: Point,
    gap_distance: float,
    width: float,
    color: str,
    outline_color: str,
    is_dashed: bool = False,
) -> str:
    """Return an outlined arrow from `start_point` whose tip stops `gap_distance` pixels before `end_point`."""
    dx, dy = end_point[0] - start_point[0], end_point[1] - start_point[1]
    tip_x, head_length = hypot(dx, dy) - gap_distance, 2.2 * width
    shaft_path = f"M0 0H{format_number(max(tip_x - head_length, 0))}"
    dash_array = f"{format_number(width)} {format_number(2 * width)}" if is_dashed else None
    head_vertices = [
        (tip_x, 0),
        (tip_x - 1.3 * head_length, -0.85 * head_length),
        (tip_x - 1.3 * head_length, 0.85 * head_length),
    ]
    return translate_group(
        *start_point,
        draw_line(shaft_path, outline_color, width + 2.5, dash_array),
        draw_polygon(head_vertices, fill=color, stroke=outline_color, stroke_width=1.25, stroke_linejoin="round"),
        draw_line(shaft_path, color, width, dash_array),
        rotation=degrees(atan2(dy, dx)),
    )
