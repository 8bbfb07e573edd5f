"""The names of the shop's actions, which the race and the campaign share."""

from collections.abc import Iterable

from raskoll_env.burnt_earth.conversion import list_enum_names
from raskoll_env.burnt_earth.kernels.catalogue import MAX_FACTIONS, MAX_STARS, MAX_UPGRADES, MAX_WEAPONS, Chassis
from raskoll_env.burnt_earth.schema import ROLE_NAMES, RoadRules
from raskoll_env.core.rules.game_spec import ActionGroup


def _build_action_group(verb: str, noun: str, action_names: Iterable[str], choice_capacity: int) -> ActionGroup:
    row_actions = [f"{verb} {name}" for name in action_names]
    spare_actions = [f"{verb} {noun} slot {slot}" for slot in range(len(row_actions), choice_capacity)]
    return ActionGroup(row_actions + spare_actions, f"Choose this {noun}; the spare slots are for your own")


def list_shop_action_groups(rules: RoadRules) -> list[ActionGroup]:
    """Return the shop's action names, in the order of the offsets in `kernels/shop.py`."""
    return [
        _build_action_group("join", "faction", rules.factions, MAX_FACTIONS),
        ActionGroup([f"chassis {name}" for name in list_enum_names(Chassis)], "Choose this chassis"),
        _build_action_group("buy", "weapon", rules.weapons, MAX_WEAPONS),
        _build_action_group("buy", "upgrade", rules.upgrades, MAX_UPGRADES),
        _build_action_group("buy", "star", rules.stars, MAX_STARS),
        ActionGroup([f"hire {role}" for role in ROLE_NAMES], "Hire this crew member"),
        ActionGroup([f"give {role}" for role in ROLE_NAMES], "Say who carries the weapon being bought"),
        ActionGroup(["done"], "Leave the shop"),
    ]
