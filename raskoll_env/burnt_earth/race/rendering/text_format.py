"""The race as plain text, for the `ansi` render mode."""

from collections.abc import Mapping
from math import ceil
from typing import Any

from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.race.rendering.commentary import ENDING_TEXTS, format_race_result
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES
from raskoll_env.core.presentation.text_format import JsonObject, format_point, format_round

TOKEN_SYMBOLS = {
    "spike_strip": "^",
    "oil_slick": "o",
    "boom_barrel": "!",
    "jump_ramp": "/",
    "repair_bay": "+",
    "scrap_pile": "$",
    "pit_zone": "P",
    "rough_ground": "~",
    "dust": ":",
}
MAP_LEGEND = "# wall, " + ", ".join(f"{symbol} {kind.replace('_', ' ')}" for kind, symbol in TOKEN_SYMBOLS.items())
MAX_COLUMNS = 48
STATUS_FLAGS = ("oiled", "harpooned", "stunned", "smoking", "evading", "finished")
PHASE_PROMPTS = {
    "shop": "to build a rig",
    "roll": "to roll",
    "move": "to choose a manoeuvre",
    "stopping": "to stop or drive on",
    "contact": "to stop or take a Slingshot Slide",
    "stunt": "to try a stunt or drive on",
    "act": "to take an Action",
    "dead_eye": "to take Dead Eye's shot",
    "melee": "to wound or eject",
    "hijack": "to switch rigs or not",
}


def format_status_line(position: JsonObject, is_scenario: bool) -> str:
    """Return who decides what in `position`, or the result of a finished game."""
    if position["phase"] == "over":
        return f"{ENDING_TEXTS[position['ending']]} {format_race_result(position['winners'], is_scenario)}"
    speed = f' at {position["turn"]["speed"]}"' if position["phase"] == "move" else ""
    return f"{SEAT_NAMES[position['to_move']]} {PHASE_PROMPTS[position['phase']]}{speed}"


def format_table_map(track: JsonObject, tokens: Any, piece_locations: Mapping[str, Any]) -> list[str]:
    """Return the rows of a top-down map, two characters per cell. `piece_locations` maps labels to points in inches."""
    cell_size = ceil(track["width"] / MAX_COLUMNS)
    labels_by_cell = {(int(x // cell_size), int(y // cell_size)): label for label, (x, y) in piece_locations.items()}

    def format_cell(column: int, row: int) -> str:
        x, y = (column + 0.5) * cell_size, (row + 0.5) * cell_size
        for west_x, south_y, east_x, north_y in track["walls"]:
            if west_x <= x <= east_x and south_y <= y <= north_y:
                return labels_by_cell.get((column, row), "##")
        token_symbols = (
            TOKEN_SYMBOLS[token["kind"]]
            for token in tokens
            if abs(complex(x, y) - complex(*token["at"])) <= token["radius"]
        )
        return labels_by_cell.get((column, row), next(token_symbols, ".")).ljust(2)

    column_indices, row_indices = range(ceil(track["width"] / cell_size)), range(ceil(track["depth"] / cell_size))
    return ["".join(format_cell(column, row) for column in column_indices).rstrip() for row in reversed(row_indices)]


def _format_rig(seat: int, rig: JsonObject, is_arena: bool) -> str:
    if rig["faction"] is None:
        return f"{seat} {SEAT_NAMES[seat]}: not yet built"
    description_parts = [format_title(rig["star"] or rig["faction"])]
    if rig["fate"] != "running":
        description_parts.append(rig["fate"].replace("_", " "))
    if rig["fate"] != "destroyed":
        description_parts += [f"at {format_point(rig['at'])} facing {rig['heading']}"]
        description_parts += [f"Health {rig['health']}", *(flag for flag in STATUS_FLAGS if rig.get(flag))]
    description_parts.append(f"{rig['kills']} destroyed" if is_arena else f'progress {rig["progress"]:g}"')
    description_parts += [format_title(name) for name in (*rig["mounts"], *rig["upgrades"]) if name]
    description_parts += [
        f"{format_title(member['role'])} {member['health']}" for member in rig["crew"] if member["health"]
    ]
    description_parts += [f"{rig['scrap']} Scrap", f"{len(rig['hand'])} cards"]
    return f"{seat} {SEAT_NAMES[seat]}: {', '.join(description_parts)}"


def format_position(rules: RaceRules, position: JsonObject) -> str:
    """Return `position` as text. The text is public, so it shows card counts but no card names."""
    rigs, round_number = list(enumerate(position["rigs"])), position["round"]
    round_label = format_round(round_number, rules.resolve_auto("max_rounds"), "Set-up")
    piece_locations = {str(seat): rig["at"] for seat, rig in rigs if rig["fate"] != "destroyed"}
    return "\n".join(
        [
            f"{round_label}: {format_status_line(position, rules.active_scenario is not None)}",
            *format_table_map(position["track"], position["tokens"], piece_locations),
            MAP_LEGEND,
            *(_format_rig(seat, rig, rules.mode == "last_rig") for seat, rig in rigs),
        ]
    )
