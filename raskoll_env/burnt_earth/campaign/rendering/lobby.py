"""The campaign's fields in the lobby."""

from collections.abc import Sequence
from typing import Any

from raskoll_env.burnt_earth.campaign.rendering.commentary import MODE_TITLES
from raskoll_env.burnt_earth.campaign.schema import CampaignRules
from raskoll_env.burnt_earth.rendering.lobby import (
    CHOSEN_LOADOUT,
    BuildSelector,
    select_loadout_name,
    select_player_count,
)
from raskoll_env.core.presentation.lobby import Form, Option
from raskoll_env.core.presentation.text_format import format_count


def select_rules(rules: CampaignRules, form: Form) -> dict[str, Any]:
    """Add the length of the schedule and the player count to `form`, and return the selected rule values."""
    mode_titles = [MODE_TITLES[entry.mode] for entry in rules.schedule]
    options = [
        Option(str(game_count), format_count(game_count, "game"), f"{', '.join(mode_titles[:game_count])}.")
        for game_count in range(len(mode_titles), 0, -1)
    ]
    schedule = rules.schedule[: int(form.select("games", "Schedule", options))]
    return {"schedule": [entry.model_dump() for entry in schedule], "players": select_player_count(rules, form)}


def select_seat_rules(rules: CampaignRules, form: Form, seats: Sequence[int]) -> dict[str, Any]:
    """Add the loadout to `form`, with the rigs of `seats` if they choose their own, and return it."""
    loadout_names = ("dealt", *[CHOSEN_LOADOUT] * bool(seats), "shop", "stock", "random")
    if (loadout_name := select_loadout_name(form, loadout_names, rules.loadout)) != CHOSEN_LOADOUT:
        return {"loadout": loadout_name}
    return {"loadout": BuildSelector(rules, form, is_campaign=True).select_rigs(seats)}
