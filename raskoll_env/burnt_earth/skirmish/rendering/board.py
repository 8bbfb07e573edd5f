"""Rendering of the field: characters, the wreck, and overlays for the last step's events."""

from collections.abc import Iterator, Sequence

from raskoll_env.burnt_earth.rendering import figures, overlays
from raskoll_env.burnt_earth.rendering.colors import SEAT_COLORS, get_seat_colors
from raskoll_env.burnt_earth.rendering.element_ids import format_character_id, format_deployment_id
from raskoll_env.burnt_earth.rendering.scene import ScenePoint
from raskoll_env.burnt_earth.rendering.tokens import FIGURE_RADIUS
from raskoll_env.burnt_earth.rendering.viewport import Viewport
from raskoll_env.burnt_earth.schema import CHARACTER_NAMES
from raskoll_env.burnt_earth.skirmish.rendering.commentary import format_character_name
from raskoll_env.burnt_earth.skirmish.rendering.scene import (
    SceneCharacter,
    SceneSkirmishEvent,
    SceneSkirmishPosition,
    SceneSkirmishRules,
)
from raskoll_env.core.presentation.picture import Layer
from raskoll_env.rendering.palette import LIGHT_GRAY, OUTLINE_COLOR, PRIMARY_TEXT
from raskoll_env.rendering.svg import build_pointer_target, draw_circle, draw_line, draw_rect, translate_group
from raskoll_env.rendering.symbols import draw_outlined_path

ACTIVATED_COLOR = "#2e2622"
DESTINATION_RADIUS = 0.4  # inches
WRECK_MARKUP = draw_circle(
    0, 0, FIGURE_RADIUS, fill=PRIMARY_TEXT, stroke=OUTLINE_COLOR, stroke_width=2
) + translate_group(
    0,
    0,
    *(draw_rect(x, -14, 7, 28, rx=2, fill=OUTLINE_COLOR) for x in (-12, 4)),
    draw_outlined_path("M-16-10H11L17-5V5L11 10H-16Z", "#3f6b70", 1.5),
    draw_line("M-3 0H17", OUTLINE_COLOR, 6) + draw_line("M-3 0H17", LIGHT_GRAY, 3),
    draw_circle(-3, 0, 5, fill=LIGHT_GRAY, stroke=OUTLINE_COLOR, stroke_width=1.5),
    rotation=-25,
)
LEGEND_ENTRIES = (
    (translate_group(0, 0, WRECK_MARKUP, scale=0.5), "Wreck"),
    *((translate_group(0, 0, figures.draw_character(0, role), scale=0.48), role.title()) for role in CHARACTER_NAMES),
    (translate_group(0, 0, figures.HALO_SVG, scale=0.36), "Active"),
    (translate_group(0, 0, figures.draw_character(0, "driver", ACTIVATED_COLOR), scale=0.48), "Has activated"),
    (translate_group(0, 0, figures.CROSS_SVG, scale=0.7), "Just downed"),
)


def _draw_edges(viewport: Viewport, position: SceneSkirmishPosition) -> Iterator[Layer]:
    """Yield a stripe in each crew's color along its edge."""
    width, table_depth = viewport.track.width, viewport.track.depth
    edge_segments: dict[str, list[ScenePoint]] = {
        "south": [(0, 0), (width, 0)],
        "east": [(width, 0), (width, table_depth)],
        "north": [(0, table_depth), (width, table_depth)],
        "west": [(0, 0), (0, table_depth)],
    }
    for seat, crew in enumerate(position.crews):
        if segment := edge_segments.get(crew.edge):
            yield viewport.draw_overlay(segment, 3, draw_line(viewport.format_path(segment), SEAT_COLORS[seat].fill, 5))


def _find_previous_locations(
    position: SceneSkirmishPosition, events: Sequence[SceneSkirmishEvent]
) -> dict[object, ScenePoint | None]:
    """Return the location of each `(seat, role)` before `events` dragged, pushed or downed it."""
    crews = enumerate(position.crews)
    locations: dict[object, ScenePoint | None] = {
        (seat, character.role): character.at for seat, crew in crews for character in crew.characters
    }
    for event in reversed(events):
        if event.kind in ("drag", "push", "out_of_action"):
            details = event.details
            locations[details.seat, details.role] = details.origin or details.at
    return locations


def _draw_event_overlays(
    viewport: Viewport, rules: SceneSkirmishRules, position: SceneSkirmishPosition, events: Sequence[SceneSkirmishEvent]
) -> Iterator[Layer]:
    locations, shot_origin = _find_previous_locations(position, events), None
    for event in events:
        details = event.details
        start_point = shot_origin or locations.get((details.seat, details.role))
        end_point = locations.get((details.target, details.target_role))
        if event.kind == "vehicle_action":
            shot_origin = rules.wreck
        elif details.origin and details.at:
            yield overlays.draw_trail(viewport, [details.origin, details.at], get_seat_colors(details.seat).fill)
        elif event.kind in ("hit", "miss") and start_point and end_point:
            yield overlays.draw_shot(viewport, start_point, end_point, event.kind == "hit")
        elif event.kind == "melee" and start_point and end_point:
            yield overlays.draw_impact(viewport, start_point, end_point)
        elif event.kind == "out_of_action" and details.at:
            yield viewport.draw_piece(
                details.at, translate_group(0, 0, figures.CROSS_SVG, scale=1.5), rules.body_radius
            )


def _draw_character(seat: int, character: SceneCharacter, is_active: bool) -> str:
    body_markup = figures.draw_character(
        seat, character.role, ACTIVATED_COLOR if character.activated and not is_active else None
    )
    health_markup = translate_group(
        0, FIGURE_RADIUS + 5, figures.draw_health_bar(character.health, character.stats.health), scale=1.5
    )
    name = format_character_name(seat, character.role)
    return (
        figures.HALO_SVG * is_active
        + build_pointer_target(format_character_id(seat, character.role), name, body_markup)
        + health_markup
    )


def draw_board(
    viewport: Viewport, rules: SceneSkirmishRules, position: SceneSkirmishPosition, events: Sequence[SceneSkirmishEvent]
) -> Iterator[Layer]:
    """Yield the layers of the field, from bottom to top."""
    yield from viewport.draw_terrain(rules.list_pile_tokens(position.piles))
    yield from _draw_edges(viewport, position)
    if rules.wreck:
        yield viewport.draw_piece(
            rules.wreck, build_pointer_target("wreck", "The wreck", WRECK_MARKUP), rules.wreck_radius
        )
    yield from _draw_event_overlays(viewport, rules, position, events)
    for action, point in sorted(position.places.items()):
        dot_markup = draw_circle(0, 0, FIGURE_RADIUS, fill="none") + draw_circle(
            0, 0, 5, fill=OUTLINE_COLOR, fill_opacity=0.3
        )
        yield viewport.draw_piece(
            point, build_pointer_target(format_deployment_id(action), "", dot_markup), DESTINATION_RADIUS, 1
        )
    active_character = position.activation and (position.to_move, position.activation.role)
    for seat, crew in enumerate(position.crews):
        for character in crew.characters:
            if character.at:
                markup = _draw_character(seat, character, active_character == (seat, character.role))
                yield viewport.draw_piece(character.at, markup, rules.body_radius, 2)
