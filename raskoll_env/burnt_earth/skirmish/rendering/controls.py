"""UI controls for the play page: prompts, captions, and the element that triggers each action."""

from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.rendering.abilities import format_held_abilities
from raskoll_env.burnt_earth.rendering.element_ids import format_character_id, format_deployment_id
from raskoll_env.burnt_earth.rendering.text_format import format_winners, get_seat_names
from raskoll_env.burnt_earth.skirmish.rendering.commentary import format_character_name
from raskoll_env.burnt_earth.skirmish.rendering.glossary import build_glossary, describe_weapon
from raskoll_env.burnt_earth.skirmish.rendering.lobby import select_rules, select_seat_rules
from raskoll_env.burnt_earth.skirmish.rendering.page_view import build_page_view
from raskoll_env.burnt_earth.skirmish.rendering.text_format import (
    format_character_status,
    format_status_line,
    get_bonus_move,
    get_undeployed_character,
    iterate_characters,
)
from raskoll_env.burnt_earth.skirmish.schema import FootRules
from raskoll_env.core.kernel.events import Event
from raskoll_env.core.presentation.controls import Control, Controls, Mark
from raskoll_env.core.presentation.text_format import JsonObject, format_point

MARKS: dict[Mark, str] = {
    "piece": "A character that can go now. You may pick another until it does something.",
    "place": "A spot to move to or deploy on.",
    "target": "An enemy to shoot or fight.",
}
STATS_TEMPLATE = "Move {move}, Aim {aim}+, Melee {melee}+, Salvage {salvage}+."
CONSEQUENCE_TEMPLATES = {
    "miss": "A miss",
    "wound": "{who} takes {damage} damage",
    "out_of_action": "{who} is Out of Action",
    "drag": "{who} is dragged",
    "push": "{who} is pushed",
    "stun": "{who} is stunned",
    "heal": "{who} regains {amount} Health",
    "scrap": "{who} gains {scrap} Scrap",
    "bonus_move": "{who} gets a bonus move",
}


def format_prompt(rules: FootRules, position: JsonObject) -> str:
    """Return the instruction for the deciding player of `position`."""
    match position["phase"]:
        case "deploy":
            return f"Deploy your {format_title(get_undeployed_character(position)['role'])}: choose a marked spot."
        case "activate":
            return "Choose a framed character to see what it can do."
        case "act" if get_bonus_move(position):
            return f"{format_status_line(position)}. Choose a spot, or decline it."
        case "act":
            return f"{format_status_line(position)}. Choose a spot, a target or a button."
    return format_status_line(position)


def build_control(rules: FootRules, position: JsonObject, action: str) -> Control:
    """Return the label and clickable element of the legal `action`."""
    seat = position["to_move"]
    match action.split():
        case ["move", _, length]:
            destination = format_point(position["places"][action])
            return Control(f"{length.title()} move to {destination}", "place", format_deployment_id(action))
        case ["place", _]:
            destination = format_point(position["places"][action])
            return Control(f"Deploy at {destination}", "place", format_deployment_id(action))
        case ["activate", role]:
            return Control(f"Activate the {format_title(role)}", "piece", format_character_id(seat, role))
        case ["shoot" | "melee" | "fire" as action_type, seat_offset, role]:
            target_seat = (seat + int(seat_offset)) % rules.seats
            name, element_id = format_character_name(target_seat, role), format_character_id(target_seat, role)
            if action_type == "fire":  # a button, since clicking the enemy can already mean `shoot`
                note_text = describe_weapon(rules, rules.wreck_weapon)
                return Control(f"Fire the wreck's gun at {name}", note=note_text)
            return Control(f"{'Shoot' if action_type == 'shoot' else 'Fight'} {name}", "target", element_id)
        case ["salvage"]:
            return Control("Salvage", note=f"A success wins {rules.foot_salvage} Scrap.")
    return Control("Decline the bonus move" if get_bonus_move(position) else "End the activation")


def _format_caption(rules: FootRules, seat: int, crew: JsonObject, character: JsonObject) -> str:
    ability_text = format_held_abilities(
        rules,
        character,
        crew["build"],
        (character["gun"], character["blade"]),
        star_present=any(member["role"] == "driver" for member in crew["characters"]),
        includes_star=character["role"] == "driver",
    )
    name, stats_text = format_character_name(seat, character["role"]), STATS_TEMPLATE.format_map(character["stats"])
    return f"{name}: {format_character_status(character)}. {stats_text} {ability_text}".rstrip()


def build_captions(rules: FootRules, position: JsonObject, seat: int | None) -> dict[str, str]:
    """Return the tooltip of each character by element id. Every `seat` gets the same captions."""
    return {
        format_character_id(crew_seat, character["role"]): _format_caption(
            rules, crew_seat, position["crews"][crew_seat], character
        )
        for crew_seat, character in iterate_characters(position)
    }


def describe_consequence(rules: FootRules, event: Event) -> str:
    """Return a short phrase for `event` in a list of possible outcomes, or "" to omit it."""
    details = event.details
    match event.kind:
        case "melee" if details["winner"] is None:
            return "Nobody wins the melee"
        case "salvage":
            return f"It finds {details['scrap'] or 'no'} Scrap"
        case "wound" if not details["health"]:
            return ""
        case "result":
            return format_winners(details["winners"]).rstrip(".")
        case kind if kind in CONSEQUENCE_TEMPLATES:
            name = format_character_name(details["seat"], details["role"])
            return CONSEQUENCE_TEMPLATES[kind].format(who=name, **details)
    return ""


CONTROLS = Controls(
    get_seat_names=get_seat_names,
    format_prompt=format_prompt,
    build_control=build_control,
    build_captions=build_captions,
    describe_consequence=describe_consequence,
    build_glossary=build_glossary,
    summary="Crews of three shoot it out on foot, among junk walls and Scrap Piles.",
    marks=MARKS,
    build_page_view=build_page_view,
    select_rules=select_rules,
    select_seat_rules=select_seat_rules,
)
