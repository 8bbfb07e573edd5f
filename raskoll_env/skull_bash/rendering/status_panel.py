"""The status panel: the round, the prompt or result, the last step's events, and a legend."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from raskoll_env.core.presentation.picture import Layer, Sprite
from raskoll_env.core.presentation.text_format import format_round
from raskoll_env.rendering import dice, panels
from raskoll_env.rendering.glyphs import build_sprite, draw_text
from raskoll_env.rendering.palette import OUTLINE_COLOR, PRIMARY_TEXT, RAISED_PANEL, SECONDARY_TEXT
from raskoll_env.rendering.panels import CAPTION_HEIGHT, EVENTS_TOP, PANEL_WIDTH, ROUND_BAR_HEIGHT, TITLE_HEIGHT
from raskoll_env.rendering.svg import draw_rect, translate_group
from raskoll_env.rendering.symbols import BURST_ICON, STAR_ICON
from raskoll_env.skull_bash.rendering import pieces
from raskoll_env.skull_bash.rendering.commentary import ENDING_TEXTS, TEAM_NAMES, format_basher_name, format_result
from raskoll_env.skull_bash.rendering.pieces import TEAM_COLORS
from raskoll_env.skull_bash.rendering.scene import ScenePitEvent, ScenePitPosition, ScenePitRules
from raskoll_env.skull_bash.rendering.text_format import PHASE_PROMPTS

LEGEND_HEIGHT = 118  # pixels
DICE_EVENTS = ("initiative", "contest", "brawl", "pass", "scatter", "skill")  # the events whose dice are drawn


def format_round_label(rules: ScenePitRules, position: ScenePitPosition) -> str:
    """Return the label of the current round."""
    if position.round > rules.max_rounds:
        return f"Round {position.round}: tie-break"
    return format_round(position.round, rules.max_rounds, "Set-up")


def format_headline(position: ScenePitPosition) -> tuple[str, str]:
    """Return the result and its cause, or else the deciding team and its decision."""
    if position.over:
        return format_result(position.winner), ENDING_TEXTS.get(position.ending, "")
    return TEAM_NAMES[position.to_move], PHASE_PROMPTS.get(position.phase, "to decide")


def list_legend_entries(guard_name: str, has_rubble: bool) -> list[tuple[str, str]]:
    """Return the (icon markup, name) of each symbol in the Pit."""
    return [
        (translate_group(0, 0, pieces.HELD_SKULL, scale=0.5), "The Skull"),
        (translate_group(0, 0, pieces.HIGHLIGHT_MARKUP, scale=0.38), "Active"),
        (STAR_ICON, "Stunned"),
        (pieces.TICK_ICON, "Activated"),
        (pieces.SHIELD_ICON, f"On {guard_name}"),
        (translate_group(0, 0, BURST_ICON, scale=0.9), "Clash"),
        (translate_group(0, 0, pieces.CROSS_ICON, scale=0.5), "Scrapped"),
        *[(translate_group(0, 0, pieces.RUBBLE_MARKUP, scale=0.55), "Rubble")] * has_rubble,
    ]


@lru_cache(maxsize=16)
def _draw_background(title: str, guard_name: str, has_rubble: bool, height: int) -> Sprite:
    game, _, edition_name = title.partition(": ")
    return build_sprite(
        PANEL_WIDTH,
        height,
        translate_group(22, 26, pieces.SKULL_MARKUP, scale=1.55),
        draw_text(52, 16, game.upper(), 31, PRIMARY_TEXT),
        draw_text(53, 43, edition_name.upper(), 15, TEAM_COLORS[0].accent),
        panels.draw_events_background(height - LEGEND_HEIGHT - 10),
        draw_rect(0, height - LEGEND_HEIGHT, PANEL_WIDTH, LEGEND_HEIGHT, rx=8, fill=RAISED_PANEL),
        *(
            translate_group(
                22 + index % 2 * 104,
                height - LEGEND_HEIGHT + 20 + index // 2 * 26,
                icon,
                draw_text(16, 0, name, 13, SECONDARY_TEXT),
            )
            for index, (icon, name) in enumerate(list_legend_entries(guard_name, has_rubble))
        ),
    )


def _draw_prompt(position: ScenePitPosition) -> Sprite:
    heading, prompt_text = format_headline(position)
    if position.over:
        color, text_color = (
            (SECONDARY_TEXT, OUTLINE_COLOR) if position.winner is None else TEAM_COLORS[position.winner][:2]
        )
        return panels.draw_prompt(color, text_color, "Game over", heading)
    note_text, activation = "", position.activation
    if activation and activation.mover is not None and position.phase in ("act", "bonus_move"):
        mover = format_basher_name(position.to_move, activation.mover)
        note_text = f"{mover}: {activation.moves_left} movement left"
    return panels.draw_prompt(*TEAM_COLORS[position.to_move][:2], heading, prompt_text, note_text)


def _draw_dice(event: ScenePitEvent, enemy_dice: int) -> list[str]:
    """Return the dice of `event` in team colors, with a "v" between the two sides of an opposed roll.

    The defender has `enemy_dice` dice, unless the event gives another number.
    """
    details, die_faces = event.details, event.dice if event.kind in DICE_EVENTS else ()
    color, text_color = TEAM_COLORS[details.basher[0]][:2] if details.basher else (PRIMARY_TEXT, OUTLINE_COLOR)
    if not (die_faces and details.enemy):
        return [dice.draw_die(face, color, text_color) for face in die_faces]
    split_index = len(die_faces) - (details.enemy_dice or enemy_dice)
    return [
        *(dice.draw_die(face, color, text_color) for face in die_faces[:split_index]),
        draw_text(0, 0, "v", 15, SECONDARY_TEXT, "middle"),
        *(dice.draw_die(face, *TEAM_COLORS[details.enemy[0]][:2]) for face in die_faces[split_index:]),
    ]


@lru_cache(maxsize=1024)
def _draw_event(event: ScenePitEvent, enemy_dice: int) -> Sprite:
    return panels.draw_event(event.text, _draw_dice(event, enemy_dice))


def draw_status_panel(
    title: str,
    rules: ScenePitRules,
    position: ScenePitPosition,
    events: Sequence[ScenePitEvent],
    left_x: int,
    top_y: int,
    height: int,
) -> Iterator[Layer]:
    """Yield the layers of a panel `height` pixels high at `left_x`, `top_y`."""
    yield Layer(left_x, top_y, _draw_background(title, rules.guard_name, bool(position.rubble), height))
    yield Layer(
        left_x,
        top_y + TITLE_HEIGHT,
        panels.draw_round_bar(format_round_label(rules, position), position.round, rules.max_rounds),
    )
    yield Layer(left_x, top_y + TITLE_HEIGHT + ROUND_BAR_HEIGHT, _draw_prompt(position))

    y, bottom_y = top_y + EVENTS_TOP + CAPTION_HEIGHT, top_y + height - LEGEND_HEIGHT - 10
    sprites = [
        _draw_event(event, rules.brawl_dice if event.kind == "brawl" else rules.contest_dice) for event in events
    ]
    yield from panels.stack_events(sprites, left_x, y, bottom_y)
