"""The play page's layout: the Pit with each side's Dominion, the score, and a card for each Basher."""

from collections.abc import Iterator
from dataclasses import replace

from raskoll_env.core.abilities.description import format_ability_name
from raskoll_env.core.abilities.use_counts import count_remaining_uses
from raskoll_env.core.jit.ctypes_records import create_record
from raskoll_env.core.presentation.page_view import Card, Chip, PageView, Panel
from raskoll_env.core.presentation.picture import Picture, Scene
from raskoll_env.core.presentation.text_format import JsonObject, format_count
from raskoll_env.rendering.palette import OUTLINE_COLOR, SECONDARY_TEXT
from raskoll_env.rendering.svg import draw_rect, translate_group
from raskoll_env.rendering.symbols import build_centered_sprite, build_legend_cards
from raskoll_env.skull_bash.kernels.grid import ROW_STRIDE
from raskoll_env.skull_bash.kernels.victory import (
    FloodFillBitmaps,
    compute_points,
    find_dominion_columns,
    flood_from_enemies,
)
from raskoll_env.skull_bash.rendering import pieces
from raskoll_env.skull_bash.rendering.commentary import BASHER_NAMES, TEAM_NAMES, format_basher_name, format_title
from raskoll_env.skull_bash.rendering.element_ids import format_basher_id
from raskoll_env.skull_bash.rendering.frame import compute_layout
from raskoll_env.skull_bash.rendering.kernel_records import load_records
from raskoll_env.skull_bash.rendering.scene import BasherId, PitScene, Square
from raskoll_env.skull_bash.rendering.status_panel import format_round_label, list_legend_entries
from raskoll_env.skull_bash.rendering.team_panel import get_status_label
from raskoll_env.skull_bash.rule_packing import unpack_square
from raskoll_env.skull_bash.schema import LeagueRules, SkullBashRules
from raskoll_env.skull_bash.state import PitState, Rules

DOMINION_ICONS = tuple(
    draw_rect(-16, -16, 32, 32, rx=5, fill=colors.body, fill_opacity=0.45, stroke=OUTLINE_COLOR, stroke_dasharray="3 3")
    for colors in pieces.TEAM_COLORS
)


def _iterate_dominion(rules: SkullBashRules, state: PitState, record: Rules, side: int) -> Iterator[Square]:
    flood_from_enemies(state, record, side, bitmaps := create_record(FloodFillBitmaps))
    for y in range(rules.length):
        column_mask = find_dominion_columns(record, bitmaps, y)
        for column in range(column_mask.bit_length()):
            if column_mask >> column & 1:
                yield unpack_square(rules, ROW_STRIDE * y + column)[0], y


def _list_ability_chips(rules: SkullBashRules, basher: JsonObject) -> list[Chip]:
    """Return a chip for each ability of the JSON `basher`, except those that everyone has without a limit."""
    chips = []
    for name in rules.list_abilities(basher.get("archetype")):
        use_count, text = count_remaining_uses(name, rules.abilities[name], basher), format_ability_name(name)
        if use_count is not None or rules.abilities[name].who != "everyone":
            chips.append(Chip(f"{text} ({use_count} left)" if use_count else text, strikethrough=use_count == 0))
    return chips


def _build_basher_card(pit_scene: PitScene, basher_id: BasherId, ability_chips: list[Chip]) -> Card:
    rules, position = pit_scene.rules, pit_scene.position
    basher, is_active = position.get_displayed_basher(basher_id), basher_id == position.active
    chips = []
    if archetype := rules.find_archetype(basher.archetype):
        chips.append(Chip(f"Mv {archetype.move}, Br {archetype.brawl:+}, Rs {archetype.resilience}", SECONDARY_TEXT))
        if archetype.skill != "none":
            chips.append(Chip(format_title(archetype.skill), strikethrough=basher.skill_used))
    return Card(
        format_title(basher.archetype) if basher.archetype else format_basher_name(*basher_id),
        get_status_label(rules, basher, is_active)[0],
        chips=chips + ability_chips,
        color=pieces.TEAM_COLORS[basher_id[0]].accent,
        icon=build_centered_sprite(pieces.draw_basher(rules, basher_id, basher), 18, 0.8),
        spot=format_basher_id(basher_id),
        active=is_active,
        muted=basher.scrapped,
    )


def build_page_view(rules: SkullBashRules, scene: Scene, picture: Picture) -> PageView:
    """Return the layout of `scene`, whose picture is `picture`. A League game shows the points as they stand."""
    pit_scene = PitScene.from_scene(scene)
    position, viewport = pit_scene.position, compute_layout(pit_scene.rules)[0]
    board = picture.crop(viewport.left, viewport.top, viewport.width, viewport.height)
    status, team_notes = format_round_label(pit_scene.rules, position), ["", ""]
    legend_entries = list_legend_entries(pit_scene.rules.guard_name, bool(position.rubble))
    if isinstance(rules, LeagueRules) and not position.in_setup and position.ending not in ("goal", "wipe_out"):
        state, record = load_records(rules, scene.position)
        points = [compute_points(state, record, side) for side in range(2)]
        status += f". Points: {BASHER_NAMES[0]}s {points[0]}, {BASHER_NAMES[1]}s {points[1]}"
        for side, icon in enumerate(DOMINION_ICONS):
            squares = list(_iterate_dominion(rules, state, record, side))
            dominion_layers = (viewport.build_layer(viewport.get_center(square), icon) for square in squares)
            board = replace(board, layers=(*board.layers, *dominion_layers))
            team_notes[side] = (
                f"{format_count(points[side], 'point')}, {format_count(len(squares), 'square')} of Dominion"
            )
        legend_entries.append((translate_group(0, 0, DOMINION_ICONS[0], scale=0.6), "Dominion"))
    panels = [
        Panel(
            TEAM_NAMES[side],
            [
                _build_basher_card(pit_scene, (side, index), _list_ability_chips(rules, basher))
                for index, basher in enumerate(scene.position["bashers"][side])
            ],
            team_notes[side],
        )
        for side in (1, 0)  # as in the Pit, where the second side starts at the top
    ]
    focus = position.active and format_basher_id(position.active)
    return PageView(board, status, focus, panels, build_legend_cards(legend_entries))
