"""The Pit as plain text, for the `ansi` render mode."""

from raskoll_env.core.presentation.text_format import JsonObject, format_count, format_round
from raskoll_env.skull_bash.rendering.commentary import (
    ENDING_TEXTS,
    TEAM_NAMES,
    format_basher_name,
    format_result,
    format_title,
)
from raskoll_env.skull_bash.schema import SkullBashRules

CELL_WIDTH = 6  # characters; even, so that a row of hexagons can shift by half
LEGEND_TEXT = "D Dog, B Blighter (lower case if stunned), * Skull, = goal"
DIRECTION_NOTE = "Dogs attack the top row, and their N is up, E right. Blighters' N is down, E left."
SHORT_ROW_NOTE = "In a short row, a hexagon's x is the number to its left."
STATUS_FLAGS = ("carrying", "stunned", "scrapped", "guarding", "activated", "recovering", "skill_used")
PHASE_PROMPTS = {
    "draft": "to pick an archetype",
    "deploy": "to place a Basher",
    "initiative": "to choose who starts",
    "activate": "to activate a Basher",
    "act": "to move or act",
    "push_or_stun": "to Push or Stun",
    "bonus_move": "to take a bonus move",
}


def format_status_line(position: JsonObject) -> str:
    """Return the result, or else the deciding team and its decision."""
    if position["phase"] == "over":
        return f"{ENDING_TEXTS[position['ending']]} {format_result(position['winner'])}"
    return f"{TEAM_NAMES[position['to_move']]} {PHASE_PROMPTS[position['phase']]}"


def list_status_labels(basher: JsonObject) -> list[str]:
    """Return the labels for the archetype and status of the JSON `basher`."""
    status_labels = [format_title(basher["archetype"])] if "archetype" in basher else []
    status_labels += [flag.replace("_", " ") for flag in STATUS_FLAGS if basher.get(flag)]
    if token_count := basher.get("tokens"):
        status_labels.append(format_count(token_count, "token"))
    if basher["square"] is None and not basher["scrapped"]:
        status_labels.append("to be placed")
    return status_labels


def _format_round(rules: SkullBashRules, round_number: int) -> str:
    if round_number > rules.max_rounds:
        return f"Round {round_number}, a tie-break"
    return format_round(round_number, rules.max_rounds, "Set-up")


def get_brawl_winner_and_loser(position: JsonObject) -> tuple[tuple[int, int], tuple[int, int]]:
    """Return the Brawl's winner and loser as `(side, index)` pairs, in the phase `push_or_stun`."""
    activation = position["activation"]
    side = activation["side"]
    attacker, defender = (side, activation["basher"]), (1 - side, activation["target"])
    return (attacker, defender) if side == position["to_move"] else (defender, attacker)


def _format_activation(position: JsonObject) -> str:
    activation = position["activation"]
    side = activation["side"]
    active_name = format_basher_name(side, activation["basher"])
    if activation["target"] is not None:
        winner, loser = (format_basher_name(*basher_id) for basher_id in get_brawl_winner_and_loser(position))
        return f"{winner} has won the Brawl with {loser}"
    action = f"its Action is {'unspent' if activation['spent'] == 'nothing' else 'spent'}"
    if activation["mover"] is None:
        return f"{active_name} can move no more; {action}"
    mover = format_basher_name(position["to_move"], activation["mover"])
    movement_text = f"{mover} has {activation['moves_left']} movement left"
    return f"{movement_text}; {action}" if mover == active_name else movement_text


def format_position(rules: SkullBashRules, position: JsonObject) -> str:
    """Return `position` as a text grid with a status line, a legend and the status of each Basher."""
    symbols_by_square: dict[tuple[int, ...], str] = {}
    basher_lines = []
    for side, team in enumerate(position["bashers"]):
        for index, basher in enumerate(team):
            letter = ("db" if basher["stunned"] else "DB")[side]
            symbols_by_square[tuple(basher["square"] or ())] = f"{letter}{index}"
            if status_labels := list_status_labels(basher):
                basher_lines.append(f"{format_basher_name(side, index)}: {', '.join(status_labels)}")
    for symbol, squares in (("*", [position["skull"]]), ("^", position.get("rubble", []))):
        for square in squares:
            symbols_by_square[tuple(square)] = symbols_by_square.get(tuple(square), "") + symbol

    text_lines = [f"{_format_round(rules, position['round'])}: {format_status_line(position)}"]
    if "activation" in position:
        text_lines.append(_format_activation(position))
    for y in reversed(range(rules.length)):
        empty_symbol = "=" if y in (0, rules.length - 1) else "."
        indent = " " * (CELL_WIDTH // 2) * (rules.width - rules.get_row_width(y))
        cell_texts = (
            symbols_by_square.get((x, y), empty_symbol).center(CELL_WIDTH) for x in range(rules.get_row_width(y))
        )
        text_lines.append(f"{y:>2} {indent}{''.join(cell_texts)}".rstrip())
    text_lines.append("   " + "".join(str(x).center(CELL_WIDTH) for x in range(rules.width)).rstrip())
    legend_text = f"{LEGEND_TEXT}, ^ rubble" if position.get("rubble") else LEGEND_TEXT
    short_rows = [SHORT_ROW_NOTE] if rules.is_hex else []
    return "\n".join([*text_lines, legend_text, DIRECTION_NOTE, *short_rows, *basher_lines])
