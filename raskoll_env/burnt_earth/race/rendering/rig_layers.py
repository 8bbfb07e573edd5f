"""The layers that show the rigs and the events of the last step."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from raskoll_env.burnt_earth.kernels.geometry import HEADING_NAMES, get_step_x, get_step_y
from raskoll_env.burnt_earth.race.rendering.scene import RaceSceneEvent, RaceScenePosition, RaceSceneRules, SceneRig
from raskoll_env.burnt_earth.rendering import figures, overlays
from raskoll_env.burnt_earth.rendering.colors import SEAT_COLORS
from raskoll_env.burnt_earth.rendering.element_ids import format_rig_id
from raskoll_env.burnt_earth.rendering.scene import ScenePoint
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES
from raskoll_env.burnt_earth.rendering.tokens import FIGURE_RADIUS, SAND_COLOR, draw_token
from raskoll_env.burnt_earth.rendering.viewport import Viewport
from raskoll_env.core.presentation.picture import Layer
from raskoll_env.rendering.palette import LIGHT_GRAY, OUTLINE_COLOR, PRIMARY_TEXT
from raskoll_env.rendering.svg import (
    build_group,
    build_pointer_target,
    draw_circle,
    draw_line,
    draw_star,
    translate_group,
)
from raskoll_env.rendering.symbols import BURST_ICON

OUT_OF_CONTROL_COLOR = "#4b423c"
WRECK_MARKUP = build_group(
    draw_star(9, 19, 10, fill=OUTLINE_COLOR), translate_group(0, 0, figures.CROSS_SVG, scale=0.6), opacity=0.45
)
SPIN_ICON = draw_line("M0-25A25 25 0 0 1 22-12M25 3A25 25 0 0 1 8 24M-12 22A25 25 0 0 1-24-7", PRIMARY_TEXT, 3)
SMOKE_ICON = build_group(
    *(draw_circle(x, y, 10) for x, y in [(-15, -9), (-17, 7), (15, 11), (14, -13)]), fill="#8c8c90", opacity=0.75
)
HARPOON_ICON = draw_circle(0, 0, 8, fill=OUTLINE_COLOR) + draw_line("M-4 4 4-4M-1-4H4V1", LIGHT_GRAY, 1.8)
COVER_ICON = draw_circle(0, 0, FIGURE_RADIUS + 3, fill="none", stroke="#2a5f8a", stroke_width=3, stroke_dasharray="5 4")
BOARDER_ICON = translate_group(0, 0, figures.draw_character(0, "passenger"), scale=0.42)

LEGEND_ENTRIES = (
    (translate_group(0, 0, figures.HALO_SVG, scale=0.36), "Its turn"),
    (BOARDER_ICON, "Boarder"),
    (HARPOON_ICON, "Harpooned"),
    (translate_group(0, 0, draw_circle(0, 0, FIGURE_RADIUS, fill=SAND_COLOR), WRECK_MARKUP, scale=0.5), "Wreck"),
)


@lru_cache(maxsize=2048)
def _draw_rig(seat: int, chassis: str | None, heading: str, is_running: bool) -> str:
    figure_markup = figures.draw_rig(seat, chassis, heading, None if is_running else OUT_OF_CONTROL_COLOR)
    return build_pointer_target(format_rig_id(seat), SEAT_NAMES[seat], figure_markup)


def _draw_status_icons(display_rules: RaceSceneRules, position: RaceScenePosition, seat: int) -> str:
    rig, stat_source = position.rigs[seat], display_rules.find_rig_row(position.rigs[seat])
    boarder_seats = (other_seat for other_seat, other_rig in enumerate(position.rigs) if other_rig.boarded == seat)
    return "".join(
        [
            SMOKE_ICON * rig.smoking,
            COVER_ICON * rig.evading,
            translate_group(-19, -14, draw_token("oil_slick"), scale=0.38) * rig.oiled,
            translate_group(-19, 12, HARPOON_ICON) * rig.harpooned,
            *(
                translate_group(19 - 12 * index, -17, figures.draw_character(other_seat, "passenger"), scale=0.45)
                for index, other_seat in enumerate(boarder_seats)
            ),
            translate_group(0, FIGURE_RADIUS + 2, figures.draw_health_bar(rig.health, stat_source.health))
            if stat_source
            else "",
        ]
    )


def get_point_ahead(rig: SceneRig) -> ScenePoint:
    """Return a point in the direction of the heading of `rig`, in inches."""
    heading = HEADING_NAMES.index(rig.heading)
    return rig.at[0] + get_step_x(heading), rig.at[1] + get_step_y(heading)


def compute_weapon_cone(
    display_rules: RaceSceneRules,
    rig: SceneRig,
    name: str | None,
    target_point: ScenePoint,
    length: float | None = None,
) -> list[ScenePoint]:
    """Return the corners, in inches, of the cone of the weapon `name` aimed at `target_point`, or [] if it has none.

    `length` replaces the weapon's range.
    """
    weapon = display_rules.find_weapon(name)
    if weapon is None or weapon.delivery not in ("cone", "scatter"):
        return []
    aim_point = get_point_ahead(rig) if weapon.delivery == "cone" else target_point
    length = weapon.range if length is None else length
    cone_dimensions = display_rules.rig_radius, length, display_rules.cone_mouth, display_rules.cone_end
    return overlays.compute_cone_corners(rig.at, aim_point, *cone_dimensions)


def _collect_paths(events: Sequence[RaceSceneEvent]) -> Iterator[tuple[int, list[ScenePoint]]]:
    """Join each seat's consecutive `drive` events into a polyline."""
    rig_paths: list[tuple[int, list[ScenePoint]]] = []
    for details in (event.details for event in events if event.kind == "drive"):
        if details.seat is None or details.origin is None or details.at is None:
            continue
        if not rig_paths or rig_paths[-1][0] != details.seat:
            rig_paths.append((details.seat, [details.origin]))
        rig_paths[-1][1].append(details.at)
    return iter(rig_paths)


def _draw_event_traces(
    table_view: Viewport, display_rules: RaceSceneRules, position: RaceScenePosition, events: Sequence[RaceSceneEvent]
) -> tuple[list[Layer], list[Layer]]:
    """Return the layers for `events` that go below the rigs, and those that go above."""
    lower_layers = [
        overlays.draw_trail(table_view, path, SEAT_COLORS[seat].fill) for seat, path in _collect_paths(events)
    ]
    upper_layers, is_cone_drawn = [], False
    for event in events:
        details = event.details
        rig, target_rig = position.get_rig(details.seat), position.get_rig(details.target)
        match event.kind:
            case "attack" if rig and target_rig:
                if not (cone_corners := compute_weapon_cone(display_rules, rig, details.weapon, target_rig.at)):
                    lower_layers.append(overlays.draw_shot(table_view, rig.at, target_rig.at, bool(details.hit)))
                elif not is_cone_drawn:  # A cone emits one attack event per rig.
                    lower_layers.append(overlays.draw_cone(table_view, cone_corners))
                is_cone_drawn = bool(cone_corners)
            case "ram" | "slingshot" | "board" | "melee" if rig and target_rig:
                upper_layers.append(overlays.draw_impact(table_view, rig.at, target_rig.at))
            case "damage" | "wound" if rig:
                flash_markup = translate_group(15, -15, BURST_ICON)
                upper_layers.append(table_view.draw_piece(rig.at, flash_markup, display_rules.rig_radius))
            case "blast" if details.at:
                lower_layers.append(overlays.draw_blast(table_view, details.at, details.radius))
            case "spin_out" if rig:
                upper_layers.append(table_view.draw_piece(rig.at, SPIN_ICON, display_rules.rig_radius))
    return lower_layers, upper_layers


def draw_rig_layers(
    table_view: Viewport, display_rules: RaceSceneRules, position: RaceScenePosition, events: Sequence[RaceSceneEvent]
) -> Iterator[Layer]:
    """Yield the wrecks, event traces, rigs and status icons, from bottom to top."""
    lower_layers, upper_layers = _draw_event_traces(table_view, display_rules, position, events)
    radius, active_rig = display_rules.rig_radius, None if position.is_over else position.get_rig(position.to_move)
    intact_rigs = [(seat, rig) for seat, rig in enumerate(position.rigs) if not rig.is_destroyed]
    yield from (table_view.draw_piece(rig.at, WRECK_MARKUP, radius) for rig in position.rigs if rig.is_destroyed)
    yield from lower_layers
    if active_rig and not active_rig.is_destroyed:
        yield table_view.draw_piece(active_rig.at, figures.HALO_SVG, radius)
    for seat, rig in intact_rigs:
        yield table_view.draw_piece(rig.at, _draw_rig(seat, rig.chassis, rig.heading, rig.is_running), radius)
    for seat, rig in intact_rigs:
        yield table_view.draw_piece(rig.at, _draw_status_icons(display_rules, position, seat), radius)
    yield from upper_layers
