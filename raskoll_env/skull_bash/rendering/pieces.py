"""SVG markup for Bashers, the Skull and status icons, centered on the origin and sized for `CELL_SIZE`."""

from typing import NamedTuple

from raskoll_env.rendering.glyphs import draw_text
from raskoll_env.rendering.palette import DARK_RED, GOLD, LIGHT_GRAY, OUTLINE_COLOR, PRIMARY_TEXT
from raskoll_env.rendering.svg import (
    build_group,
    build_pointer_target,
    draw_circle,
    draw_line,
    draw_path,
    draw_rect,
    draw_star,
    translate_group,
)
from raskoll_env.rendering.symbols import STAR_ICON, draw_highlight, draw_outlined_path
from raskoll_env.skull_bash.rendering.commentary import format_basher_name, format_title
from raskoll_env.skull_bash.rendering.element_ids import format_basher_id
from raskoll_env.skull_bash.rendering.scene import BasherId, SceneBasher, ScenePitRules

CELL_SIZE = 44


class TeamColors(NamedTuple):
    """The colors of one team. The two teams have opposite contrast, so they also differ in grayscale."""

    body: str
    text: str  # text on the body
    activated: str  # the body of an activated Basher
    accent: str  # text on a panel
    goal_row: str  # the team's own end row


TEAM_COLORS = (
    TeamColors(body="#b23a17", text=PRIMARY_TEXT, activated="#873a20", accent="#ff9460", goal_row="#c9744a"),
    TeamColors(body="#74dcc6", text="#0d2b28", activated="#6a9f93", accent="#74dcc6", goal_row="#4f8f80"),
)
STUNNED_COLORS = ("#7a5548", "#b3c6bf")

EMBLEM_PATHS = {
    "skull_runner": "M4-12-8 2H-1L-4 12 8-3H1Z",
    "brawler": "M-10-5a2.2 2.2 0 0 1 4.4 0v4h-4.4zM-4.8-8a2.2 2.2 0 0 1 4.4 0v7h-4.4zM.4-8"
    "a2.2 2.2 0 0 1 4.4 0v7h-4.4zM5.6-6a2.2 2.2 0 0 1 4.4 0v5h-4.4zM-10 .2H10V3L5 8v3H-5V8l-5-5z",
    "blocker": "M-9-10h4.4v3.5h2.4V-10h4.4v3.5h2.4V-10H9v7L6-1V6l3 1v3H-9V7l3-1V-1l-3-2z",
    "all_rounder": "M0-13 5-7H2V-2H7V-5L13 0 7 5V2H2V7H5L0 13-5 7H-2V2H-7V5L-13 0-7-5V-2H-2V-7H-5Z",
    "slicer": "M11-11Q10 0 0 5L2 7 0 9-3 6-8 11-11 8-6 3-9 0-7-2-5 0Z",
    "overwatcher": "M-13 0Q0-16 13 0 0 16-13 0ZM-5.5 0a5.5 5.5 0 1 0 11 0 5.5 5.5 0 1 0-11 0Z"
    "M-3 0a3 3 0 1 0 6 0 3 3 0 1 0-6 0Z",
    "harrier": "M0-11 10-3V2L0-5-10 2V-3ZM0-2 10 6v5L0 4-10 11V6Z",
}


SKULL_MARKUP = "".join(
    [
        draw_outlined_path(
            "M0-13C8-13 13-8 13-2 13 3 10 5 8 6V11Q8 13 6 13H-6Q-8 13-8 11V6C-10 5-13 3-13-2-13-8-8-13 0-13Z",
            "#fffaf0",
            2,
        ),
        draw_circle(-5.3, -1.5, 3.7, fill=OUTLINE_COLOR),
        draw_circle(5.3, -1.5, 3.7, fill=OUTLINE_COLOR),
        draw_path("M0 2.2 2 6H-2Z", fill=OUTLINE_COLOR),
        draw_line("M-4 9.5v3M0 9.5v3M4 9.5v3", OUTLINE_COLOR, 1.3),
    ]
)
GLOW_MARKUP = draw_circle(0, 0, 20, fill=GOLD, stroke=OUTLINE_COLOR, stroke_width=1.5)
HELD_SKULL = GLOW_MARKUP + SKULL_MARKUP
SHIELD_ICON = draw_outlined_path("M0-9 8-6.5V0Q8 7 0 10-8 7-8 0V-6.5Z", LIGHT_GRAY, 1.5) + draw_path(
    "M0-6.5 5.8-4.8V0Q5.8 5.2 0 7.7Z", fill="#5f7f99"
)
TICK_ICON = draw_circle(0, 0, 6.5, fill=OUTLINE_COLOR) + draw_line("M-3.2 0-1 2.6 3.3-2.6", PRIMARY_TEXT, 1.8)
HIGHLIGHT_MARKUP = draw_highlight(25)
CROSS_ICON = draw_line("M-11-11 11 11M11-11-11 11", OUTLINE_COLOR, 8) + draw_line(
    "M-11-11 11 11M11-11-11 11", DARK_RED, 5
)
RUBBLE_MARKUP = "".join(
    [
        draw_outlined_path("M-9 2-6-11 3-15 11-7 9 4Z", "#8d8073", 1.2),
        draw_path("M-6-11 3-15 11-7 1-6Z", fill="#b0a496"),
        draw_outlined_path("M-18 12-16 1-7-3 1 4-1 14Z", "#74685d", 1.2),
        draw_path("M-16 1-7-3 1 4-8 5Z", fill="#9c9083"),
        draw_outlined_path("M2 14 4 4 12 0 18 6 16 14Z", "#81756a", 1.2),
        draw_path("M4 4 12 0 18 6 10 7Z", fill="#a99d8f"),
    ]
)


def draw_body(side: int, color: str) -> str:
    """Return the body of a Basher of `side`: a spiked circle for side 0, a rounded square for side 1."""
    if side == 0:
        collar_markup = draw_star(12, 21.5, 15.5, fill=OUTLINE_COLOR)
        return collar_markup + draw_circle(0, 0, 16.5, fill=color, stroke=OUTLINE_COLOR, stroke_width=1.5)
    return draw_rect(-16.5, -16.5, 33, 33, rx=6, fill=color, stroke=OUTLINE_COLOR, stroke_width=2.5)


def _format_initials(name: str) -> str:
    name_words = name.replace("_", " ").split() or ["?"]
    return (name_words[0][0] + name_words[1][0]).upper() if len(name_words) > 1 else name_words[0][:2].title()


def _draw_emblem(rules: ScenePitRules, archetype: str, color: str) -> str:
    """Return a rulebook archetype's icon, or else the archetype's initials, numbered if they are not unique."""
    if archetype in EMBLEM_PATHS:
        return draw_path(EMBLEM_PATHS[archetype], fill=color, fill_rule="evenodd")
    initials = _format_initials(archetype)
    matching_names = [card.name for card in rules.archetypes if card.name not in EMBLEM_PATHS]
    matching_names = [name for name in matching_names if _format_initials(name) == initials]
    if archetype in matching_names[1:]:
        initials = f"{initials[0]}{matching_names.index(archetype) + 1}"
    return draw_text(0, 0, initials, 19 if len(initials) < 3 else 14, color, "middle")


def draw_basher(rules: ScenePitRules, basher_id: BasherId, basher: SceneBasher) -> str:
    """Return the markup of `basher` with its index and archetype emblem."""
    side, index = basher_id
    team_colors = TEAM_COLORS[side]
    color = team_colors.activated if basher.activated else team_colors.body
    if basher.archetype is None:
        face, badge_markup = draw_text(0, 0, str(index), 23, team_colors.text, "middle"), ""
    else:
        face = _draw_emblem(rules, basher.archetype, team_colors.text)
        badge_markup = draw_circle(-14, -14, 8.5, fill=PRIMARY_TEXT, stroke=OUTLINE_COLOR, stroke_width=1.3)
        badge_markup += draw_text(-14, -14, str(index), 14 if index < 10 else 12, OUTLINE_COLOR, "middle")
    if basher.stunned or basher.scrapped:
        body_markup = translate_group(0, 0, draw_body(side, STUNNED_COLORS[side]), rotation=-28)
        return translate_group(0, 0, body_markup, face, scale=0.9) + badge_markup  # a tilted 1 would look like a 7
    return draw_body(side, color) + face + badge_markup


def _draw_stun_tokens(token_count: int) -> str:
    if token_count > 3:
        return translate_group(13, -14, STAR_ICON, scale=1.5) + draw_text(
            13, -13.5, str(token_count), 11, OUTLINE_COLOR, "middle"
        )
    return "".join(translate_group(x, y, STAR_ICON) for x, y in [(14, -14), (2, -17), (18, -2)][: max(token_count, 1)])


def make_clickable(basher_id: BasherId, basher: SceneBasher, *markup: str) -> str:
    """Wrap `markup` in the clickable element of `basher_id`, with a tooltip."""
    tooltip = ", ".join(
        [format_basher_name(*basher_id), *([format_title(basher.archetype)] if basher.archetype else [])]
    )
    return build_pointer_target(format_basher_id(basher_id), tooltip, *markup)


def draw_status_icons(basher: SceneBasher) -> str:
    """Return the status icons of `basher`, in the corners of its cell."""
    if basher.scrapped:
        return translate_group(2, 2, CROSS_ICON, scale=0.8)
    corner_icon = SHIELD_ICON if basher.guarding else TICK_ICON if basher.activated and not basher.stunned else ""
    return build_group(
        _draw_stun_tokens(basher.tokens) if basher.stunned else "",
        translate_group(-14, 13, corner_icon) if corner_icon else "",
        translate_group(12, 12, HELD_SKULL, scale=0.62) if basher.carrying else "",
    )
