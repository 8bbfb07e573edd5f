"""The team panel: a card for each Basher, with each team next to its own end of the Pit."""

from collections.abc import Iterator
from functools import lru_cache

from raskoll_env.core.presentation.picture import Layer, Sprite
from raskoll_env.rendering.glyphs import build_sprite, draw_text, measure_text
from raskoll_env.rendering.palette import (
    GOLD,
    LIGHT_RED,
    MUTED_TEXT,
    PANEL_COLOR,
    PRIMARY_TEXT,
    RAISED_PANEL,
    SECONDARY_TEXT,
)
from raskoll_env.rendering.svg import draw_rect, translate_group
from raskoll_env.skull_bash.rendering import pieces
from raskoll_env.skull_bash.rendering.commentary import TEAM_NAMES, format_basher_name, format_title
from raskoll_env.skull_bash.rendering.pieces import TEAM_COLORS
from raskoll_env.skull_bash.rendering.scene import BasherId, SceneBasher, ScenePitPosition, ScenePitRules

PANEL_WIDTH = 264
HEADING_HEIGHT = 38
MIN_CARD_HEIGHT, MAX_CARD_HEIGHT = 39, 64
CARD_GAP = 3  # below each card
TEAM_GAP = 16


def compute_min_height(rules: ScenePitRules) -> int:
    """Return the height in pixels that both teams' cards require."""
    return 2 * (HEADING_HEIGHT + rules.team_size * MIN_CARD_HEIGHT) + TEAM_GAP


@lru_cache(maxsize=256)
def _draw_heading(side: int, scrapped_count: int) -> Sprite:
    team_colors, center_y = TEAM_COLORS[side], (HEADING_HEIGHT - CARD_GAP) / 2
    return build_sprite(
        PANEL_WIDTH,
        HEADING_HEIGHT,
        draw_rect(0, 0, PANEL_WIDTH, HEADING_HEIGHT - CARD_GAP, rx=6, fill=team_colors.body),
        draw_text(10, center_y, TEAM_NAMES[side].upper(), 16.5, team_colors.text),
        draw_text(PANEL_WIDTH - 10, center_y, f"{scrapped_count} Scrapped", 13, team_colors.text, "end"),
    )


def get_status_label(rules: ScenePitRules, basher: SceneBasher, is_active: bool) -> tuple[str, str]:
    """Return the highest-priority status of `basher` and its color."""
    status_conditions = [
        (basher.scrapped, "Scrapped", LIGHT_RED),
        (basher.stunned, "Stunned" + f" \u00d7{basher.tokens}" * (basher.tokens > 1), GOLD),
        (basher.carrying, "Has the Skull", GOLD),
        (is_active, "Active", GOLD),
        (basher.guarding, f"On {rules.guard_name}", "#a9c9e4"),
        (basher.activated, "Activated", SECONDARY_TEXT),
        (basher.square is None, "To be placed", SECONDARY_TEXT),
    ]
    return next(((label, color) for applies, label, color in status_conditions if applies), ("", SECONDARY_TEXT))


def _draw_stats(rules: ScenePitRules, basher: SceneBasher, y: float, left_x: float) -> str:
    if (card := rules.find_archetype(basher.archetype)) is None:
        return ""
    stats_text = f"Mv {card.move}  Br {card.brawl:+}  Rs {card.resilience}"
    skill = "" if card.skill == "none" else format_title(card.skill)
    markup = draw_text(left_x, y, stats_text, 11.5, SECONDARY_TEXT)
    markup += draw_text(
        PANEL_WIDTH - 8, y, skill, 11.5, MUTED_TEXT if basher.skill_used else SECONDARY_TEXT, "end", 104
    )
    if basher.skill_used:
        strike_width = min(measure_text(skill, 11.5), 104)
        markup += draw_rect(PANEL_WIDTH - 8 - strike_width, y, strike_width, 1.2, fill=SECONDARY_TEXT)
    return markup


@lru_cache(maxsize=2048)
def _draw_card(
    rules: ScenePitRules, basher_id: BasherId, basher: SceneBasher, is_active: bool, card_spacing: int
) -> Sprite:
    height = card_spacing - CARD_GAP
    center_y, piece_scale = height / 2, min(1, (height - 2) / (pieces.CELL_SIZE + 2))
    left_x = 14 + pieces.CELL_SIZE * piece_scale
    name = format_basher_name(*basher_id) if basher.archetype is None else format_title(basher.archetype)
    text_y = center_y if basher.archetype is None else center_y - 8
    status_label, color = get_status_label(rules, basher, is_active)
    max_width = PANEL_WIDTH - left_x - 14 - measure_text(status_label, 12)
    border_color = GOLD if is_active else None
    background_markup = draw_rect(
        1, 1, PANEL_WIDTH - 2, height - 2, rx=6, fill=RAISED_PANEL, stroke=border_color, stroke_width=2
    )
    return build_sprite(
        PANEL_WIDTH,
        card_spacing,
        pieces.make_clickable(basher_id, basher, background_markup),
        translate_group(
            left_x / 2,
            center_y,
            pieces.draw_basher(rules, basher_id, basher),
            pieces.draw_status_icons(basher),
            scale=piece_scale,
        ),
        draw_text(left_x, text_y, name, 15, MUTED_TEXT if basher.scrapped else PRIMARY_TEXT, max_width=max_width),
        draw_text(PANEL_WIDTH - 8, text_y, status_label, 12, color, "end"),
        _draw_stats(rules, basher, center_y + 9, left_x),
    )


@lru_cache(maxsize=32)
def _draw_empty_card(card_spacing: int) -> Sprite:
    return build_sprite(
        PANEL_WIDTH, card_spacing, draw_rect(1, 1, PANEL_WIDTH - 2, card_spacing - CARD_GAP - 2, rx=6, fill=PANEL_COLOR)
    )


def draw_team_panel(
    rules: ScenePitRules, position: ScenePitPosition, left_x: int, top_y: int, height: int
) -> Iterator[Layer]:
    """Yield the layers of a panel `height` pixels high at `left_x`, `top_y`."""
    card_spacing = min(MAX_CARD_HEIGHT, ((height - TEAM_GAP) // 2 - HEADING_HEIGHT) // rules.team_size)
    for side, team in enumerate(position.bashers):
        y = top_y if side else top_y + height + CARD_GAP - HEADING_HEIGHT - rules.team_size * card_spacing
        yield Layer(left_x, y, _draw_heading(side, sum(basher.scrapped for basher in team)))
        for index in range(rules.team_size):
            basher_id, card = (side, index), _draw_empty_card(card_spacing)
            if index < len(team):
                card = _draw_card(
                    rules,
                    basher_id,
                    position.get_displayed_basher(basher_id),
                    basher_id == position.active,
                    card_spacing,
                )
            yield Layer(left_x, y + HEADING_HEIGHT + index * card_spacing, card)
