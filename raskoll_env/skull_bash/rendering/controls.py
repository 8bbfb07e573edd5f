"""UI controls for the play page: prompts, captions, and the element that triggers each action."""

from collections.abc import Sequence
from typing import Any

from raskoll_env.core.abilities.description import format_ability_name
from raskoll_env.core.abilities.terms import Roll
from raskoll_env.core.kernel.events import Event
from raskoll_env.core.presentation.controls import Control, Controls, Mark, Route
from raskoll_env.core.presentation.text_format import JsonObject, format_point
from raskoll_env.skull_bash.kernels.abilities import create_roll_context
from raskoll_env.skull_bash.kernels.brawl import compute_attack_bonus, count_attack_dice, is_immovable_against
from raskoll_env.skull_bash.kernels.grid import DIRECTION_NAMES, get_distance, orient_direction, orient_square
from raskoll_env.skull_bash.kernels.modified_rolls import RollModifiers, find_roll_modifiers
from raskoll_env.skull_bash.kernels.passing import find_pass_modifiers, get_pass_threshold
from raskoll_env.skull_bash.rendering.commentary import TEAM_NAMES, format_basher_name, format_result, format_title
from raskoll_env.skull_bash.rendering.element_ids import format_basher_id, format_square_id
from raskoll_env.skull_bash.rendering.glossary import (
    build_glossary,
    describe_archetype,
    describe_guard,
    describe_named_ability,
    describe_skill,
)
from raskoll_env.skull_bash.rendering.kernel_records import load_records
from raskoll_env.skull_bash.rendering.lobby import select_rules
from raskoll_env.skull_bash.rendering.page_view import build_page_view
from raskoll_env.skull_bash.rendering.routes import draw_route, find_safest_paths, get_viewport
from raskoll_env.skull_bash.rendering.text_format import (
    format_status_line,
    get_brawl_winner_and_loser,
    list_status_labels,
)
from raskoll_env.skull_bash.rule_packing import get_direction_offsets, get_grid_record, pack_square, unpack_square
from raskoll_env.skull_bash.schema import LeagueRules, SkullBashRules

BasherId = tuple[int, int]  # (side, index in the team)

ACTION_TYPES = ("brawl", "pass", "pick", "drop", "block", "guard")  # the first words of the rulebook's Actions
MARKS: dict[Mark, str] = {
    "piece": "A Basher that can go now. You may pick another until it does something.",
    "place": "A square to go to, with no dice on the way.",
    "risky place": "A square to go to, if the dice allow. The Basher takes the route with the fewest contests.",
    "target": "An enemy to attack.",
    "friendly target": "A team-mate to pass to.",
}


def _get_bashers_by_id(position: JsonObject) -> dict[BasherId, Any]:
    teams = enumerate(position["bashers"])
    return {(side, index): basher for side, team in teams for index, basher in enumerate(team)}


def _format_full_name(position: JsonObject, basher_id: BasherId) -> str:
    archetype = position["bashers"][basher_id[0]][basher_id[1]].get("archetype")
    return format_basher_name(*basher_id) + (f" ({format_title(archetype)})" if archetype else "")


def _get_acting_basher(position: JsonObject) -> BasherId:
    """Return the moving Basher, which can be a catcher or an interceptor, or else the active Basher."""
    activation = position["activation"]
    return position["to_move"], activation["basher" if activation["mover"] is None else "mover"]


def _get_skill(rules: SkullBashRules, position: JsonObject, basher_id: BasherId) -> str:
    """Return the skill of `basher_id`, or "none" if it has none or has used it up."""
    basher = position["bashers"][basher_id[0]][basher_id[1]]
    return rules.cards[basher["archetype"]].skill if "archetype" in basher and not basher["skill_used"] else "none"


def _get_bonus_move_name(position: JsonObject) -> str:
    """Return the name of the current bonus move. Only a team-mate of the active Basher takes a Brutal Mark."""
    activation = position["activation"]
    if "bonus_ability" in activation:
        return format_ability_name(activation["bonus_ability"])
    is_mark = activation["side"] == position["to_move"] and activation["mover"] != activation["basher"]
    return "Brutal Mark" if is_mark else "Evasive Dash"


def _is_unspent_dash(rules: SkullBashRules, position: JsonObject) -> bool:
    """Return whether the next step would use up the mover's Evasive Dash."""
    is_dash = position["phase"] == "bonus_move" and _get_bonus_move_name(position) == "Evasive Dash"
    is_dash = is_dash and "bonus_ability" not in position["activation"]
    return is_dash and _get_skill(rules, position, _get_acting_basher(position)) == "evasive_dash"


def _get_square_in_direction(
    rules: SkullBashRules, position: JsonObject, basher_id: BasherId, direction: str, leg_length: int
) -> list[int]:
    """Return the square `leg_length` steps from `basher_id`. `direction` is relative to the deciding side."""
    square_offset = get_direction_offsets(rules)[
        orient_direction(position["to_move"], DIRECTION_NAMES.index(direction))
    ]
    start_square = pack_square(rules, position["bashers"][basher_id[0]][basher_id[1]]["square"])
    return unpack_square(rules, start_square + leg_length * square_offset)


def _format_budget(rules: SkullBashRules, team: Sequence[JsonObject]) -> str:
    """Return a sentence on the budget that the drafted `team` leaves, or "" if there is no budget."""
    if not (isinstance(rules, LeagueRules) and rules.has_binding_budget):
        return ""
    remaining_budget = rules.budget - sum(rules.archetypes[basher["archetype"]].cost for basher in team)
    return f" You have {remaining_budget} of your budget of {rules.budget} left."


def format_prompt(rules: SkullBashRules, position: JsonObject) -> str:
    """Return the instruction for the deciding player of `position`."""
    side = position["to_move"]
    team = position["bashers"][side]
    goal_hint = f"You score in row {0 if side else rules.length - 1}."
    match position["phase"]:
        case "draft":
            return f"Draft your team: pick Basher {len(team) + 1} of {rules.team_size}.{_format_budget(rules, team)}"
        case "deploy":
            waiting_index = next(index for index, basher in enumerate(team) if not basher["square"])
            return f"Place {_format_full_name(position, (side, waiting_index))}: choose a marked square. {goal_hint}"
        case "initiative":
            return f"You won the initiative. Who starts round {position['round']}?"
        case "activate":
            return f"Choose a framed Basher to see where it can go. {goal_hint}"
        case "push_or_stun":
            winner, loser = (format_basher_name(*basher_id) for basher_id in get_brawl_winner_and_loser(position))
            return f"{winner} won the Brawl. Stun {loser}, or push it to any marked square."
        case "over":
            return format_status_line(position)
    basher_id, activation = _get_acting_basher(position), position["activation"]
    name, moves_left = _format_full_name(position, basher_id), activation["moves_left"]
    if position["phase"] == "bonus_move":
        return f"{_get_bonus_move_name(position)}: {name} may run {moves_left} more. Choose a square, or stay."
    if not moves_left and activation["spent"] != "nothing":
        return f"{name} may use its Unpredictable Sprint for one more Action, or keep it and end the activation."
    pass_hint = " Green frames are team-mates to pass to." * (team[basher_id[1]]["carrying"] and len(team) > 1)
    if not moves_left:
        return f"{name} can move no further. Choose an Action, or end the activation.{pass_hint}"
    return f"{name} has {moves_left} movement left. Choose a square or an Action.{pass_hint}"


def _interrupts_route(event: Event) -> bool:
    """Return whether `event` is a contest that the mover did not win, or a Push, which may block its route."""
    return event.kind == "push" or (event.kind == "contest" and event.details["margin"] <= 0)


def _build_move_control(rules: SkullBashRules, position: JsonObject, destination: Sequence[int]) -> Control:
    note = "This uses up its Evasive Dash." if _is_unspent_dash(rules, position) else ""
    activation = position["activation"]
    if (name := activation.get("bonus_ability")) and not activation.get("bonus_started"):
        note = f"This is a use of {format_ability_name(name)}." if rules.abilities[name].has_use_limit else ""
    label = f"Run to {format_point(destination)}"
    return Control(label, "place", format_square_id(destination), note, is_interruption=_interrupts_route)


def list_routes(rules: SkullBashRules, position: JsonObject) -> list[Route]:
    """Return the safest route to each square for which that route has more than one leg."""
    if position["phase"] not in ("act", "bonus_move"):
        return []
    viewport, routes = get_viewport(rules), []
    for path in find_safest_paths(rules, position):
        if len(path.actions) > 1:
            control = _build_move_control(rules, position, path.squares[-1])
            preview = draw_route(viewport, path.squares)
            routes.append(Route(path.actions, control._replace(preview=preview, risky=path.contest_count > 0)))
    return routes


def _list_ability_names(rules: SkullBashRules, *sides: RollModifiers) -> list[str]:
    """Return the display names of the abilities that affect any of the `sides` of a roll."""
    return [
        format_ability_name(name)
        for index, name in enumerate(rules.abilities)
        if any((side.dice_abilities | side.reroll_abilities | side.tie_abilities) >> index & 1 for side in sides)
    ]


def _describe_attack(rules: SkullBashRules, position: JsonObject, enemy_id: BasherId) -> str:
    """Return the dice of the active Basher's attack on `enemy_id`, and the skills and abilities that modify them."""
    state, record = load_records(rules, position)
    enemy_index = enemy_id[0] * rules.team_size + enemy_id[1]
    roll = create_roll_context(Roll.BRAWL, state.active, enemy_index)
    attacker = find_roll_modifiers(state, record, roll, state.active, count_attack_dice(state, record, enemy_index))
    defender = find_roll_modifiers(state, record, roll, enemy_index, rules.brawl_dice)
    bonus = compute_attack_bonus(state, record, state.active, enemy_index) + attacker.bonus - defender.bonus
    modifiers = {
        "Guard" if isinstance(rules, LeagueRules) else "Block": state.bashers[enemy_index].guarding,
        "Immovable Object": is_immovable_against(state, record, state.active, enemy_index),
        "Distracting Advance": state.distracted,
    }
    names = [name for name, applies in modifiers.items() if applies] + _list_ability_names(rules, attacker, defender)
    modifier_text = " and ".join(names)
    roll_text = f"{attacker.dice_count}d6{f'{bonus:+}' if bonus else ''}"
    return f"{roll_text} against {defender.dice_count}d6{modifier_text and ', counting '}{modifier_text}."


def _describe_pass(rules: SkullBashRules, position: JsonObject, teammate_id: BasherId) -> str:
    """Return the roll that a pass to `teammate_id` needs, and the skill and abilities that apply."""
    state, record = load_records(rules, position)
    teammate = state.bashers[teammate_id[0] * rules.team_size + teammate_id[1]]
    modifiers = find_pass_modifiers(state, record, state.active)
    threshold = get_pass_threshold(record, int(get_distance(record, state.skull, teammate.square)), modifiers.bonus)
    total_text = f"{threshold - 1} or less" if record.pass_rolls_low else f"{threshold} or more"
    is_precise = _get_skill(rules, position, _get_acting_basher(position)) == "precise_pass"
    ability_text = " and ".join(_list_ability_names(rules, modifiers))
    notes = f"{', with a re-roll from Precise Pass' * is_precise}{ability_text and ', counting '}{ability_text}"
    return f"Caught on {total_text} on {rules.pass_dice}d6{notes}."


def build_control(rules: SkullBashRules, position: JsonObject, action: str) -> Control:
    """Return the control of the legal `action`. A second Action in one activation warns that it spends a skill."""
    control = _build_action_control(rules, position, action)
    if action.split()[0] in ACTION_TYPES and position["activation"]["spent"] != "nothing":
        warning = f"{format_basher_name(*_get_acting_basher(position))} can use its Sprint only once a game."
        return control._replace(label=f"{control.label} (Unpredictable Sprint)", warning=warning)
    return control


def _build_action_control(rules: SkullBashRules, position: JsonObject, action: str) -> Control:
    side = position["to_move"]
    match action.split():
        case ["move", direction, length]:
            mover_id = _get_acting_basher(position)
            squares = [_get_square_in_direction(rules, position, mover_id, direction, end) for end in (0, int(length))]
            preview = draw_route(get_viewport(rules), squares)
            return _build_move_control(rules, position, squares[-1])._replace(preview=preview)
        case ["push", direction]:
            loser = get_brawl_winner_and_loser(position)[1]
            square = _get_square_in_direction(rules, position, loser, direction, 1)
            label = f"Push {format_basher_name(*loser)} to {format_point(square)}"
            return Control(label, "place", format_square_id(square))
        case ["place", x, y]:
            relative_square = pack_square(rules, (int(x), int(y)))  # relative to the deciding side
            square = unpack_square(rules, orient_square(get_grid_record(rules), side, relative_square))
            return Control(f"Line up at {format_point(square)}", "place", format_square_id(square))
        case ["brawl", direction]:
            square = _get_square_in_direction(rules, position, _get_acting_basher(position), direction, 1)
            enemy = next(
                basher_id for basher_id, basher in _get_bashers_by_id(position).items() if basher["square"] == square
            )
            note = _describe_attack(rules, position, enemy)
            return Control(f"Attack {format_basher_name(*enemy)}", "target", format_basher_id(enemy), note)
        case ["pass", index]:
            teammate_id = side, int(index)
            name, note = format_basher_name(*teammate_id), _describe_pass(rules, position, teammate_id)
            spot = format_basher_id(teammate_id)
            return Control(f"Pass to {name}", "target", spot, note, group="Pass to", short=name, friendly=True)
        case ["activate", index]:
            teammate_id = side, int(index)
            return Control(f"Activate {format_basher_name(*teammate_id)}", "piece", format_basher_id(teammate_id))
        case ["draft", name]:
            return Control(f"Draft: {format_title(name)}", note=describe_archetype(rules, name))
        case ["stun"]:
            return Control(f"Stun {format_basher_name(*get_brawl_winner_and_loser(position)[1])}")
        case ["slam"]:
            label = f"Brutal Slam {format_basher_name(*get_brawl_winner_and_loser(position)[1])}"
            return Control(label, note=describe_skill(rules, "brutal_slam"))
        case ["pick", "up"] if _get_skill(rules, position, _get_acting_basher(position)) == "evasive_dash":
            return Control("Pick up the Skull", note=describe_skill(rules, "evasive_dash"))
        case ["pick", "up"] | ["drop"]:
            return Control(f"{action.capitalize()} the Skull")
        case ["block" | "guard"]:
            return Control(action.capitalize(), note=describe_guard(rules))
        case ["end"] if _is_unspent_dash(rules, position):
            return Control("Decline the Evasive Dash", note="The Basher keeps it for later.")
        case ["end"] if position["phase"] == "bonus_move":
            return Control(f"Stay here, and end the {_get_bonus_move_name(position)}")
        case ["end"]:
            return Control("End the activation")
    return Control(action.capitalize())


def build_captions(rules: SkullBashRules, position: JsonObject, seat: int | None) -> dict[str, str]:
    """Return the tooltip of each Basher and rubble square by element id. Every `seat` gets the same captions."""
    captions = {}
    for basher_id, basher in _get_bashers_by_id(position).items():
        status_text = ", ".join(list_status_labels(basher))
        archetype_text = describe_archetype(rules, basher["archetype"]) if "archetype" in basher else ""
        sentences = [f"{format_basher_name(*basher_id)}{status_text and ': '}{status_text}.", archetype_text]
        sentences += [describe_named_ability(rules, name) for name in rules.list_abilities(None)]
        captions[format_basher_id(basher_id)] = " ".join(filter(None, sentences))
    if isinstance(rules, LeagueRules):
        for square in position["rubble"]:
            captions[format_square_id(square)] = f"Rubble costs {rules.rubble_cost} movement to enter."
    return captions


# Outcomes that lead to the same position are merged and keep the events of only one dice sequence, so these
# templates describe only what the position shows.
CONSEQUENCE_TEMPLATES = {
    "stun": "{basher} is stunned",
    "scrap": "{basher} is Scrapped",
    "destroy": "{basher} is Scrapped",
    "surrounded": "{basher} is surrounded and Scrapped",
    "fumble": "{basher} loses the Skull",
    "intercept": "{basher} snatches the Skull",
    "mark": "{basher} may run on",
}


def describe_consequence(rules: SkullBashRules, event: Event) -> str:
    """Return a short phrase for `event` in a list of possible outcomes, or "" to omit it."""
    details = event.details
    match event.kind:
        case "brawl" if details["margin"]:
            winner = details["basher" if details["margin"] > 0 else "enemy"]
            return f"{format_basher_name(*winner)} wins, and may Push or Stun"
        case "brawl":
            return "A tie"
        case "pass" if details["caught"]:
            return f"{format_basher_name(*details['mate'])} catches it"
        case "pass":
            return "The pass misses"
        case "push" if rules.abilities:  # otherwise a Push is the chosen action, and not a consequence
            return f"{format_basher_name(*details['enemy'])} is pushed"
        case "scatter":
            return "The Skull scatters"
        case "result":
            return format_result(details["winner"]).rstrip(".")
        case kind if kind in CONSEQUENCE_TEMPLATES:
            return CONSEQUENCE_TEMPLATES[kind].format(basher=format_basher_name(*details["basher"]))
    return ""


CONTROLS = Controls(
    get_seat_names=lambda rules: TEAM_NAMES,
    format_prompt=format_prompt,
    build_control=build_control,
    build_captions=build_captions,
    describe_consequence=describe_consequence,
    build_glossary=build_glossary,
    summary="Two teams fight over a Skull in a pit. Run it into the enemy's end row to win.",
    marks=MARKS,
    build_page_view=build_page_view,
    list_routes=list_routes,
    select_rules=select_rules,
)
