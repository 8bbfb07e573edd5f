"""Descriptions of the shop's events."""

from collections.abc import Sequence

from raskoll_env.burnt_earth.conversion import format_title, get_row_name
from raskoll_env.burnt_earth.kernels.catalogue import Chassis
from raskoll_env.burnt_earth.kernels.shop import ShopEventType
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES
from raskoll_env.burnt_earth.schema import ROLE_NAMES, RoadRules
from raskoll_env.core.presentation.text_format import get_enum_name
from raskoll_env.core.rules.game_spec import EventDescription


def describe_shop_event(rules: RoadRules, event_type: int, details: Sequence[int]) -> EventDescription:
    """Return the description of a `ShopEventType` event from its four logged `details`."""
    seat, row_index, role, scrap_cost = details
    buyer = SEAT_NAMES[seat]
    if event_type == ShopEventType.FACTION:
        faction = list(rules.factions)[row_index]
        text = f"{buyer} joins the {format_title(faction)}."
        return EventDescription("faction", {"seat": seat, "faction": faction}, text)
    if event_type == ShopEventType.CHASSIS:
        chassis = get_enum_name(Chassis, row_index)
        text = f"{buyer} chooses a {format_title(chassis)}."
        return EventDescription("chassis", {"seat": seat, "chassis": chassis}, text)
    item_name = next(name for name, item_id in rules.item_ids.items() if item_id == row_index)
    carrier = get_row_name(role, ROLE_NAMES)
    carrier_text = f" for the {format_title(carrier)}" if carrier else ""
    text = f"{buyer} pays {scrap_cost} Scrap: {format_title(item_name)}{carrier_text}."
    return EventDescription("purchase", {"seat": seat, "ware": item_name, "carrier": carrier, "cost": scrap_cost}, text)
