"""The race's fields in the lobby."""

from collections.abc import Sequence
from typing import Any

from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.race.rendering.frame import MODE_TITLES
from raskoll_env.burnt_earth.race.rendering.glossary import format_victory_condition
from raskoll_env.burnt_earth.race.schema import MODE_DEFAULTS, NO_SCENARIO, RANDOM_TRACK, RaceRules
from raskoll_env.burnt_earth.rendering.lobby import (
    CHOSEN_LOADOUT,
    BuildSelector,
    select_loadout_name,
    select_player_count,
)
from raskoll_env.core.presentation.lobby import Form, Option


def select_rules(rules: RaceRules, form: Form) -> dict[str, Any]:
    """Add the mode or scenario, the track and the player count to `form`, and return the selected rule values."""
    changes_by_mode = {
        mode: {"mode": mode, "scenario": NO_SCENARIO, "players": rules.players} for mode in MODE_DEFAULTS
    }
    changes_by_mode |= {
        f"scenario {name}": {"mode": scenario.modes[0], "scenario": name, "players": scenario.players}
        for name, scenario in rules.scenarios.items()
        if rules.stars[scenario.star].enabled
    }
    mode_options = [
        Option(
            name,
            MODE_TITLES.get(name) or format_title(name.replace("scenario", "scenario:", 1)),
            format_victory_condition(rules.model_copy(update=rule_changes)),
        )
        for name, rule_changes in changes_by_mode.items()
    ]
    rule_changes = changes_by_mode[form.select("mode", "Mode", mode_options, rules.mode)]
    rules = rules.model_copy(update=rule_changes)
    track_names = [name for name, track in rules.tracks.items() if track.gates or rules.mode == "last_rig"]
    track_options = [Option(name, format_title(name)) for name in (*track_names, RANDOM_TRACK)]
    track_name = form.select("track", "Track", track_options, rules.resolve_auto("track"))
    max_count = len(rules.tracks[track_name].grid) if track_name in rules.tracks else None
    rule_changes["players"] = select_player_count(rules, form, max_count)
    return rule_changes | ({} if track_name == rules.resolve_auto("track") else {"track": track_name})


def select_seat_rules(rules: RaceRules, form: Form, seats: Sequence[int]) -> dict[str, Any]:
    """Add the loadout to `form`, with the rigs of `seats` if they choose their own, and return it."""
    can_choose = bool(seats) and rules.active_scenario is None  # a scenario's Star Driver has a budget of its own
    loadout_names = ("stock", *[CHOSEN_LOADOUT] * can_choose, "shop", "random", "mirror_armed", "mirror")
    loadout_name = select_loadout_name(form, loadout_names, rules.loadout)
    return {
        "loadout": BuildSelector(rules, form).select_rigs(seats) if loadout_name == CHOSEN_LOADOUT else loadout_name
    }
