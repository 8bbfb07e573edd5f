"""A Skirmish as plain text, for the `ansi` render mode."""

from collections.abc import Iterator, Sequence
from math import ceil, dist

from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES, format_winners
from raskoll_env.burnt_earth.skirmish.rendering.commentary import format_character_name
from raskoll_env.burnt_earth.skirmish.schema import FootRules, SkirmishRules
from raskoll_env.core.presentation.text_format import JsonObject, format_count, format_point, format_round

HALF_DIAGONAL = 0.71  # of a cell; the minimum radius, so that every object covers at least one cell
LEGEND_TEXT = "A cell is an inch, north is up. Rd is Red's Driver; ## wall, :: Scrap Pile, [] wreck."
DIRECTION_NOTE = "In actions, N is away from the crew's own edge."


def iterate_characters(position: JsonObject) -> Iterator[tuple[int, JsonObject]]:
    """Yield `(seat, character)` for every character of `position`."""
    for seat, crew in enumerate(position["crews"]):
        for character in crew["characters"]:
            yield seat, character


def get_undeployed_character(position: JsonObject) -> JsonObject:
    """Return the character that the deciding seat deploys next."""
    crew: list[JsonObject] = position["crews"][position["to_move"]]["characters"]
    return next(character for character in crew if character["status"] == "fit" and not character["at"])


def format_actions_left(action_count: int, bonus_move: int) -> str:
    """Return a phrase such as "has 2 actions left", unless a `bonus_move` of that many inches comes first."""
    return f'has a bonus move of {bonus_move}"' if bonus_move else f"has {format_count(action_count, 'action')} left"


def get_bonus_move(position: JsonObject) -> int:
    """Return the inches of the active character's pending bonus move, or 0."""
    characters = position["crews"][position["to_move"]]["characters"]
    role = position["activation"]["role"]
    return int(next(character.get("bonus_move", 0) for character in characters if character["role"] == role))


def format_status_line(position: JsonObject) -> str:
    """Return the result, or else the deciding crew and its decision."""
    seat = position["to_move"]
    match position["phase"]:
        case "over":
            return format_winners(position["winners"])
        case "deploy":
            return f"{SEAT_NAMES[seat]} to deploy its {format_title(get_undeployed_character(position)['role'])}"
        case "activate":
            return f"{SEAT_NAMES[seat]} to activate a character"
    role, actions_left = position["activation"]["role"], position["activation"]["actions_left"]
    return f"{format_character_name(seat, role)} {format_actions_left(actions_left, get_bonus_move(position))}"


def format_round_label(round_number: int, max_rounds: int) -> str:
    """Return the label of `round_number`, where 0 is deployment."""
    return format_round(round_number, max_rounds, "Deployment")


def format_weapons(character: JsonObject) -> str:
    """Return the names of the weapons of `character`, or "unarmed"."""
    weapon_names = [format_title(weapon) for weapon in (character["gun"], character["blade"]) if weapon]
    return " and ".join(weapon_names) or "unarmed"


def format_character_status(character: JsonObject) -> str:
    """Return the Health, weapons, re-rolls and activation status of `character`."""
    if character["status"] != "fit":
        return "Out of Action"
    status_labels = [f"Health {character['health']}", format_weapons(character)]
    status_labels += [f"re-rolls {character['rerolls']}"] * bool(character["rerolls"])
    status_labels += [f'bonus move {character.get("bonus_move")}"'] * ("bonus_move" in character)
    return ", ".join(
        status_labels + (["stunned"] if "stun_rounds" in character else ["activated"] * character["activated"])
    )


def list_build_names(crew: JsonObject) -> list[str]:
    """Return the display names of the faction, Star Driver and upgrades of `crew`."""
    build = crew["build"]
    build_names = [build["faction"], build["star"], *build["upgrades"]] if build else []
    return [format_title(name) for name in build_names if name]


def _format_terrain_cell(rules: FootRules, position: JsonObject, x: int, y: int) -> str:
    """Return the two-character symbol of the cell whose south-west corner is `x`, `y`."""

    def is_covered_by(center: Sequence[float], radius: float) -> bool:
        return dist((x + 0.5, y + 0.5), center) <= max(radius, HALF_DIAGONAL)

    for west_x, south_y, east_x, north_y in rules.field_walls:
        if west_x - 1 < x < east_x and south_y - 1 < y < north_y:
            return "##"
    if rules.field_wreck != "none" and is_covered_by(rules.field_wreck, rules.wreck_radius):
        return "[]"
    pile_points = (rules.field_piles[pile] for pile in position["piles"])
    return "::" if any(is_covered_by(pile, rules.field_pile_radius) for pile in pile_points) else " ."


def format_position(rules: SkirmishRules, position: JsonObject) -> str:
    """Return `position` as a text grid with a status line, a legend and the status of each crew."""
    symbols_by_cell = {
        (int(character["at"][0]), int(character["at"][1])): SEAT_NAMES[seat][0] + character["role"][0]
        for seat, character in iterate_characters(position)
        if character["at"]
    }
    column_indices = range(ceil(rules.field_width))
    text_lines = [f"{format_round_label(position['round'], rules.max_rounds)}: {format_status_line(position)}"]
    for y in reversed(range(ceil(rules.field_depth))):
        cell_texts = (
            symbols_by_cell.get((x, y)) or _format_terrain_cell(rules, position, x, y) for x in column_indices
        )
        text_lines.append(f"{y:>2} {''.join(cell_texts)}")
    text_lines += ["   " + "".join(f"{x:<8}" for x in column_indices[::4]).rstrip(), LEGEND_TEXT, DIRECTION_NOTE]
    for seat, crew in enumerate(position["crews"]):
        status_labels = [f"{crew['edge']} edge", f"points {crew['points']}", *list_build_names(crew)]
        text_lines.append(f"{SEAT_NAMES[seat]}: {', '.join(status_labels)}")
        for character in crew["characters"]:
            location_text = f" at {format_point(character['at'])}" if character["at"] else ""
            text_lines.append(
                f"  {format_title(character['role'])}{location_text}: {format_character_status(character)}"
            )
    return "\n".join(text_lines)
