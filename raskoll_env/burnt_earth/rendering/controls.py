"""UI controls and prompts for the shop. Every action except `done` refers to a tile in the picture."""

from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.rendering.element_ids import format_offer_id
from raskoll_env.burnt_earth.rendering.purchases import Buyer
from raskoll_env.burnt_earth.schema import RoadRules
from raskoll_env.core.presentation.controls import Control
from raskoll_env.core.presentation.text_format import JsonObject

LABEL_TEMPLATES = {
    "join": "Join the {}",
    "chassis": "Drive a {}",
    "buy": "Buy {}",
    "hire": "Hire a {}",
    "give": "Give it to the {}",
}


def _describe_replacement(rules: RoadRules, buyer: JsonObject, weapon_name: str, role: str) -> str:
    """Return the gun that `role` would lose by taking `weapon_name`, as a sentence, or ""."""
    gun = next(member["gun"] for member in buyer["crew"] if member["role"] == role)
    if gun is None or rules.weapons[weapon_name].delivery != "crew_gun":
        return ""
    return f"It replaces the {format_title(role)}'s {format_title(gun)}."


def _format_purchase_warning(rules: RoadRules, buyer: JsonObject, item_name: str) -> str:
    """Return what buying `item_name` would replace without a further decision, or ""."""
    if item_name in rules.stars:
        chassis = format_title(rules.stars[item_name].chassis)
        return f"{format_title(item_name)} takes the place of your Driver, and a {chassis} that of your rig."
    if item_name in rules.weapons and rules.weapons[item_name].is_carried:
        first_carrier, *other_carriers = Buyer(rules, buyer).list_carriers(item_name)
        return "" if other_carriers else _describe_replacement(rules, buyer, item_name, first_carrier)
    return ""


def build_shop_control(rules: RoadRules, buyer: JsonObject, pending_weapon: str | None, action: str) -> Control | None:
    """Return the control of the legal `action` for the rig or garage `buyer`, or `None` if it is no shop action."""
    action_type, _, name = action.partition(" ")
    if action_type in LABEL_TEMPLATES:
        label = LABEL_TEMPLATES[action_type].format(format_title(name))
        note = _describe_replacement(rules, buyer, pending_weapon, name) if pending_weapon else ""
        warning = _format_purchase_warning(rules, buyer, name) if action_type == "buy" else ""
        return Control(label, "offer", format_offer_id(name), note, risky=False, warning=warning)
    if action_type == "done":
        return Control("Leave the shop", note="Scrap that is left is kept.", risky=False)
    return None


def format_shop_prompt(buyer: JsonObject, pending_weapon: str | None) -> str:
    """Return the shop's prompt for `buyer`, a JSON object with the keys of a build and `scrap`."""
    if buyer["faction"] is None:
        return "Choose the faction that you will drive for."
    if buyer["chassis"] is None:
        return "Choose a chassis. It decides only which weapons you can mount."
    if pending_weapon:
        return f"Choose who is to carry the {format_title(pending_weapon)}."
    return f"You have {buyer['scrap']} Scrap. Buy what you like, or leave the shop."
