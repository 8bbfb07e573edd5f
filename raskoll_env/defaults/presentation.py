"""The default text, picture, controls and outcome summary, built from a position's JSON and the event log."""

import json
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any

from raskoll_env.core.presentation.controls import Control, Controls, Glossary
from raskoll_env.core.presentation.picture import Layer, Picture, Scene
from raskoll_env.core.presentation.text_format import JsonObject, get_enum_name
from raskoll_env.core.rules.game_spec import EventDescription, OutcomeSummary
from raskoll_env.core.rules.schema import Rules
from raskoll_env.rendering import glyphs, palette, panels

type PositionFormatter = Callable[[Any, JsonObject], str]

_PICTURE_WIDTH, _PICTURE_HEIGHT, _TEXT_MARGIN = 640, 360, 20
_FONT_SIZE, _LINE_HEIGHT = 18, 24
_MAX_LINES = (_PICTURE_HEIGHT - 2 * _TEXT_MARGIN) // _LINE_HEIGHT


def format_position(rules: Rules, position: JsonObject) -> str:
    """Return one `key: value` line for each key of `position`."""
    return "\n".join(f"{key}: {json.dumps(value)}" for key, value in position.items())


def describe_event(
    event_types: type[IntEnum] | None, rules: Rules, event_type: int, details: Sequence[int], die_faces: Sequence[int]
) -> EventDescription:
    """Return the name of `event_type` in `event_types`, or else its number, followed by `details` and `die_faces`."""
    event_name = f"event_{event_type}" if event_types is None else get_enum_name(event_types, event_type)
    text = f"{event_name} {list(details)}" + (f", dice {list(die_faces)}" if die_faces else "")
    return EventDescription(event_name, {"values": list(details)}, text)


def summarize_outcomes(rules: Rules, positions: Any) -> OutcomeSummary:
    """Count every game as the ending `game_over`, and sum the field `round` if the position record has one."""
    round_count = int(positions["round"].sum()) if "round" in positions.dtype.names else 0
    return OutcomeSummary(round_count, {"game_over": len(positions)})


def draw_scene(
    schema: type[Rules], format_text: PositionFormatter, has_hidden_information: bool, scene: Scene
) -> Picture:
    """Draw the position's text above the last step's events.

    `format_text` shows the whole position, so a seat's view of a game with hidden information has only the events.
    """
    is_visible = scene.player is None or not has_hidden_information
    # The rules of a replay from another version of the game may be invalid in this one.
    text = format_text(schema.model_construct(**scene.rules), scene.position) if is_visible else ""
    paragraphs = [(line, palette.PRIMARY_TEXT) for line in text.splitlines()]
    paragraphs += [(event["text"], palette.SECONDARY_TEXT) for event in scene.events]
    text_lines = [
        (line, color)
        for paragraph, color in paragraphs
        for line in glyphs.wrap_text(paragraph, _FONT_SIZE, _PICTURE_WIDTH - 2 * _TEXT_MARGIN)
    ]
    if len(text_lines) > _MAX_LINES:
        text_lines[_MAX_LINES - 1 :] = [
            (f"\u2026 and {len(text_lines) - _MAX_LINES + 1} more lines", palette.MUTED_TEXT)
        ]
    markup = [
        glyphs.draw_text(_TEXT_MARGIN, _TEXT_MARGIN + (index + 0.5) * _LINE_HEIGHT, line, _FONT_SIZE, color)
        for index, (line, color) in enumerate(text_lines)
    ]
    sprites = (
        panels.draw_background(_PICTURE_WIDTH, _PICTURE_HEIGHT),
        glyphs.build_sprite(_PICTURE_WIDTH, _PICTURE_HEIGHT, *markup),
    )
    return Picture(_PICTURE_WIDTH, _PICTURE_HEIGHT, text, tuple(Layer(0, 0, sprite) for sprite in sprites))


def build_controls(has_hidden_information: bool) -> Controls:
    """Return controls with a button for each legal action, and a glossary of the rule keys."""
    return Controls(
        get_seat_names=lambda rules: [f"Player {seat + 1}" for seat in range(rules.seats)],
        format_prompt=lambda rules, position: "The game is over." if position.get("over") else "Choose an action.",
        build_control=lambda rules, position, action_name: Control(action_name.replace("_", " ").capitalize()),
        build_captions=lambda rules, position, seat: {},
        describe_consequence=lambda rules, event: event.text.rstrip("."),
        build_glossary=_build_glossary,
        has_hidden_information=lambda rules: has_hidden_information,
    )


def _build_glossary(rules: Rules) -> Glossary:
    model_fields = type(rules).model_fields
    return {"Rules": {key: f"{model_fields[key].description or key}: {value}" for key, value in rules}}
