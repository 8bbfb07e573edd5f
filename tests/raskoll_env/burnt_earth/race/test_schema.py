"""Rule keys that imply other keys, and rule keys that other keys disable."""

from pathlib import Path

import pytest

import raskoll_env as rk
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_experiments.rule_formatting import format_rules_file

OVERRIDE_MESSAGE = "scenarios.race_ashara.players has no effect: players = 4 overrides its value of 2"


def export_rules(**overrides):
    """Return the TOML that `raskoll rules race` prints with these `--set` options."""
    return format_rules_file("race", rk.load_rules("race", overrides))


def load_toml(tmp_path, text):
    path = tmp_path / "rules.toml"
    path.write_text(text, encoding="utf-8")
    return rk.load_rules("race", path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("old_scenario", "new_scenario", "expected"),
    [
        ("none", "race_ashara", (2, "race")),
        ("none", "ambush_kragg", (3, "last_rig")),
        ("ambush_kragg", "survive_kragg", (2, "last_rig")),
        ("race_ashara", "survive_kragg", (2, "last_rig")),
        ("ambush_kragg", "none", (4, "race")),
    ],
)
def test_editing_the_exported_scenario_changes_players_and_mode(tmp_path, old_scenario, new_scenario, expected):
    text = export_rules(scenario=old_scenario).replace(f'scenario = "{old_scenario}"', f'scenario = "{new_scenario}"')
    rules = load_toml(tmp_path, text)
    assert (rules.players, rules.mode) == expected


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "changes",
    [
        {"players": 3, "mode": "laps"},
        {"scenario": "race_ashara", "mode": "laps"},
        {"scenario": "ambush_kragg", "scenarios.ambush_kragg.players": 5},
        {"loadout": [{"faction": "chrome_lords"}] * 3},
        {"base": "balanced"},
    ],
)
def test_exported_rules_load_unchanged(tmp_path, changes):
    assert load_toml(tmp_path, export_rules(**changes)) == rk.load_rules("race", changes)


def test_editing_the_exported_scenario_rejects_an_explicit_unsupported_mode(tmp_path):
    with pytest.raises(ValueError, match="last_rig, not laps"):
        load_toml(tmp_path, export_rules(mode="laps").replace('scenario = "none"', 'scenario = "ambush_kragg"'))


def test_players_override_survives_an_export(tmp_path):
    with pytest.warns(rk.IneffectiveRuleWarning, match=OVERRIDE_MESSAGE):
        rules = load_toml(tmp_path, export_rules(scenario="race_ashara", players=4))
    assert (rules.players, rules.sides) == (4, (0, 1, 1, 1))


def test_released_export_with_a_players_override_loads_with_a_warning():
    with pytest.warns(rk.IneffectiveRuleWarning, match=OVERRIDE_MESSAGE):
        rules = rk.load_rules("race", Path(__file__).with_name("released_scenario_rules.toml"))
    assert (rules.players, rules.scenarios["race_ashara"].players, rules.sides) == (4, 2, (0, 1, 1, 1))


def test_stored_rules_keep_their_players_override():
    stored_rules = rk.load_rules("race").model_dump() | {"scenario": "race_ashara", "players": 5}
    rules = RaceRules.model_validate(stored_rules)
    assert rules.players == rk.load_rules("race", rules.model_dump(), warn=False).players == 5


@pytest.mark.parametrize(
    ("base_rules", "key", "rule_value", "message"),
    [
        ({"mode": "last_rig"}, "laps", 5, "last_rig"),
        ({"mode": "last_rig"}, "finish", "end_of_round", "last_rig"),
        ({"mode": "last_rig"}, "factions.chrome_lords.effects.head_start", 2, "finish line"),
        ({}, "lap_tokens", 4, "laps"),
        ({"mode": "laps", "laps": 1}, "lap_tokens", 4, "laps"),
        ({}, "rough_radius", 2, "laps"),
        ({"events": False}, "spot_clearance", 5, "event card"),
        ({"events": False}, "event_target", 2, "events = false"),
        ({"event_target": 7}, "god_damage", 3, "event_target = 7"),
        ({"cards": "off"}, "hand_size", 4, "cards"),
        ({"hand_size": 0}, "nitro_distance", 5, "hand_size = 0"),
        ({"hand_size": 0}, "cards", "open", "hand_size = 0"),
        ({"boarding": False}, "hijack_target", 2, "boarding = false"),
        ({}, "harpoon_target", 2, "one_turn"),
        ({"ram_target": 7}, "ram_damage", 3, "ram_target = 7"),
        ({"skid_spin": 0}, "hard_skid_speed", 3, "skid_spin = 0"),
        ({"max_rounds": 3}, "ram_target", 2, "ceasefire_rounds"),
        ({"loadout": "mirror"}, "sidearm", "rifle", "mirror"),
        ({}, "crew.driver.move", 3, "on foot"),
        ({}, "tracks.arena.tokens", [], "oval"),
        ({}, "scenarios.ambush_kragg.budget", 5, "none"),
        ({"scenario": "ambush_kragg"}, "scenarios.ambush_kragg.starts_back", 5, "outrun"),
        ({"scenario": "ambush_kragg", "max_rounds": 9}, "scenarios.ambush_kragg.rounds", 5, "max_rounds"),
    ],
)
def test_changing_an_ineffective_key_warns(base_rules, key, rule_value, message):
    with pytest.warns(rk.IneffectiveRuleWarning, match=f"{key.split('.')[0]}.* has no effect: .*{message}"):
        rk.load_rules("race", base_rules | {key: rule_value})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "overrides",
    [
        {"laps": 2, "finish": "end_of_round", "spot_clearance": 5, "hand_size": 4},
        {"mode": "laps", "events": False, "lap_tokens": 4, "rough_radius": 2, "spot_clearance": 5},
        {"harpoon": "until_4plus", "harpoon_target": 2},
        {"cards": "off"},
        {"base": "balanced", "mode": "last_rig"},
        {"scenario": "race_ashara", "players": 5, "scenarios.race_ashara.starts_back": 5},
    ],
)
def test_changing_effective_keys_does_not_warn(overrides):
    rk.load_rules("race", overrides)
