"""The rule tables that the road games share: close-range damage, row order and ineffective keys."""

import json
import warnings

import pytest

import raskoll_env as rk

SKIRMISHES_ONLY = {"schedule": ["skirmish"] * 2}
RACES_ONLY = {"schedule": ["race"] * 2}
RIFLE_LOADOUT = [{"faction": "chrome_lords", "chassis": "truck", "weapons": ["rust_cannon", "rifle"]}] * 2


def load_quietly(game_name, overrides):
    with warnings.catch_warnings(action="ignore"):
        return rk.load_rules(game_name, overrides)


def list_warned_keys(game_name, overrides):
    with warnings.catch_warnings(record=True, action="always") as recorded_warnings:
        rk.load_rules(game_name, overrides)
    return [str(warning.message).partition(" has no effect")[0].split()[-1] for warning in recorded_warnings]


def play_scripted(game_name, rules):
    """Return the observation and the event texts after each step of one scripted game."""
    game, history = rk.Game(game_name, rules, seed=3), []
    while not game.done:
        game.step(game.ask("scripted"))
        history.append((game.observe(0).tolist(), [str(event) for event in game.events]))
    return history


@pytest.mark.parametrize("lone_key", [{"close_range": 12}, {"close_damage": 5}])
@pytest.mark.parametrize(("game_name", "base_rules"), [("race", {"mode": "last_rig"}), ("skirmish", {})])
def test_close_range_or_close_damage_alone_leaves_game_and_glossary_unchanged(game_name, base_rules, lone_key):
    base_rules = base_rules | {"loadout": RIFLE_LOADOUT}
    default_rules = load_quietly(game_name, base_rules)
    edited_rules = load_quietly(game_name, base_rules | {"weapons": {"rust_cannon": lone_key, "rifle": lone_key}})
    assert play_scripted(game_name, edited_rules) == play_scripted(game_name, default_rules)
    controls = rk.Game(game_name).ruleset.spec.controls
    assert controls.build_glossary(edited_rules) == controls.build_glossary(default_rules)


@pytest.mark.parametrize("game_name", ["race", "skirmish", "campaign"])
def test_sorting_stored_rule_keys_preserves_row_order(game_name):
    rules = load_quietly(game_name, {"stars.sister_ashara.effects.armour": 1})
    sorted_json = json.dumps(rules.model_dump(mode="json"), sort_keys=True)
    table_names = {"factions", "weapons", "upgrades", "stars", "crew"}
    restored_rules = type(rules).model_validate_json(sorted_json)
    assert restored_rules.model_dump_json(include=table_names) == rules.model_dump_json(include=table_names)


@pytest.mark.parametrize(
    ("game_name", "base_rules", "key", "rule_value"),
    [
        ("race", {}, "weapons.rust_cannon.close_damage", 3),
        ("race", {}, "weapons.rust_cannon.close_range", 4),
        ("race", {}, "weapons.rust_cannon.crew_damage", 1),
        ("race", {}, "weapons.ramspike.range", 4),
        ("race", {}, "weapons.boom_barrels.hits_on", 2),
        ("race", {}, "weapons.oil_spewer.damage", 2),
        ("race", {"weapons.shotgun.close_range": 4}, "weapons.shotgun.damage", 3),
        ("race", {"weapons.rifle.enabled": False}, "weapons.rifle.range", 20),
        ("race", {}, "weapons.flame_belcher.traits", ["flame", "pierces"]),
        ("race", {}, "factions.chrome_lords.blast_radius", 3),
        ("race", {}, "factions.chrome_lords.blast_damage", 3),
        ("race", {}, "stars.sister_ashara.blast_on", 3),
        ("race", {}, "upgrades.shortcut_map.cost", 3),
        ("race", {}, "upgrades.optics_suite.effects.foot_move", 1),
        ("race", {}, "crew.driver.move", 3),
        ("race", {"loadout": "shop"}, "factions.chrome_lords.stock", ["rifle"]),
        ("race", {"loadout": "mirror"}, "weapons.rifle.damage", 3),
        ("race", {"mode": "last_rig"}, "factions.chrome_lords.effects.head_start", 3),
        ("campaign", {"loadout": "mirror"}, "mounts", 1),
        ("skirmish", {}, "factions.chrome_lords.health", 9),
        ("skirmish", {}, "weapons.rust_cannon.damage", 3),
        ("skirmish", {}, "weapons.nail_spitter.blast", 3),
        ("skirmish", {}, "weapons.rifle.traits", ["pierces"]),
        ("skirmish", {"loadout": "random"}, "upgrades.optics_suite.effects.armour", 1),
        ("campaign", {}, "upgrades.optics_suite.campaign_only", True),
        ("campaign", {}, "factions.chrome_lords.chassis", "truck"),
        ("campaign", {}, "max_rounds", 200),
        ("campaign", {}, "tracks.dogleg.tokens", []),
        ("campaign", {"knocked_out_up_to": 6}, "hero_xp", 3),
        ("campaign", {"cards": "off"}, "hand_size", 1),
        ("campaign", {"schedule": ["race"]}, "income", 5),
        ("campaign", RACES_ONLY, "foot_actions", 3),
        ("campaign", RACES_ONLY, "lap_tokens", 5),
        ("campaign", SKIRMISHES_ONLY, "kill_points", 2),
        ("campaign", SKIRMISHES_ONLY, "ram_damage", 2),
        ("campaign", SKIRMISHES_ONLY, "stars.sister_ashara.health", 9),
    ],
)
def test_changing_ineffective_key_warns(game_name, base_rules, key, rule_value):
    (warned_key,) = list_warned_keys(game_name, {"base": load_quietly(game_name, base_rules), key: rule_value})
    assert warned_key.startswith(key) or key.startswith(warned_key)


def test_ineffective_key_of_schedule_entry_warns():
    assert list_warned_keys("campaign", {"schedule": ["race", {"mode": "last_rig", "laps": 2}]}) == ["schedule.1.laps"]


@pytest.mark.parametrize(
    ("game_name", "overrides"),
    [
        ("race", {"weapons.rust_cannon": {"close_range": 4, "close_damage": 3, "damage": 1}}),
        ("race", {"factions.chrome_lords": {"blast_radius": 3, "blast_damage": 1, "blast_on": 3, "stock": []}}),
        ("race", {"weapons.rifle.enabled": False, "upgrades.optics_suite.campaign_only": True}),
        ("skirmish", {"weapons.nail_spitter.crew_damage": 0, "crew.driver.move": 3}),
        ("campaign", {"max_rounds": 60, "lap_tokens": 5, "foot_actions": 3, "budget": 9, "tracks.oval.tokens": []}),
        ("campaign", {"upgrades.shortcut_map.cost": 3, "cone_end": 5, "recruit_cost": 2, "hero_xp": 2}),
    ],
)
def test_changing_effective_keys_does_not_warn(game_name, overrides):
    assert list_warned_keys(game_name, overrides) == []
