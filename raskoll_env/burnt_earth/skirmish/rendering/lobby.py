"""Skirmish's fields in the lobby."""

from collections.abc import Sequence
from typing import Any

from raskoll_env.burnt_earth.builds import BuildRules
from raskoll_env.burnt_earth.rendering.lobby import (
    CHOSEN_LOADOUT,
    BuildSelector,
    select_loadout_name,
    select_player_count,
)
from raskoll_env.burnt_earth.skirmish.rendering.glossary import describe_foot_effects, describe_foot_items
from raskoll_env.burnt_earth.skirmish.schema import SkirmishRules
from raskoll_env.core.presentation.lobby import Form, Option

DEPLOY_OPTIONS = (
    Option("choose", "The players place their crews"),
    Option("fixed", "A set line"),
    Option("random", "At random"),
)


def select_rules(rules: SkirmishRules, form: Form) -> dict[str, Any]:
    """Add the deployment and the player count to `form`, and return the selected rule values."""
    deploy = form.select("deploy", "Deployment", DEPLOY_OPTIONS, rules.deploy)
    return {"deploy": deploy, "players": select_player_count(rules, form)}


def select_seat_rules(rules: SkirmishRules, form: Form, seats: Sequence[int]) -> dict[str, Any]:
    """Add the loadout to `form`, with the crews of `seats` if they choose their own, and return it.

    Stock builds are made for rigs, so the other seats copy the first chosen crew.
    """
    loadout_name = select_loadout_name(form, ("standard", *[CHOSEN_LOADOUT] * bool(seats), "random"), rules.loadout)
    if loadout_name != CHOSEN_LOADOUT:
        return {"loadout": loadout_name}
    selector, descriptions, builds = BuildSelector(rules, form), describe_foot_items(rules), {}
    for seat in seats:
        faction = selector.select_faction(seat, describe_foot_effects)
        builds[seat] = selector.select_purchases(seat, BuildRules(faction=faction), descriptions)
    return {
        "loadout": [builds.get(seat, builds[seats[0]]).model_dump(exclude_none=True) for seat in range(rules.seats)]
    }
