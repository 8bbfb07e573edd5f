"""The `rules` command and the `--set` option."""

import json
import tomllib
import warnings
from itertools import permutations
from pathlib import Path

import pytest
import tomlkit

import raskoll_env as rk
from raskoll_experiments.cli.options import resolve_rule_options
from raskoll_experiments.rule_formatting import dump_rule_values, format_rules_file
from tests.support.random_rules import generate_random_rules

pytestmark = pytest.mark.filterwarnings("ignore:.* has no effect")  # random and edited rules have unused keys

EDITED_RULES = {
    "team_size": 2,
    "roster": [["ogre_ñ", "slicer"], ["brawler", 'the_"#1"']],
    "rubble": [[1, 6], [3, 8]],
    "archetypes": {
        "ogre_ñ": {"move": 2, "brawl": 3, "resilience": 4},
        'the_"#1"': {"move": 1, "brawl": 0, "resilience": 1},
        "harrier": {"enabled": False},
    },
}


@pytest.mark.parametrize("game", rk.GAMES)
def test_printed_rules_list_every_key_and_round_trip(run_cli, game):
    text, rules = run_cli("rules", game).out, rk.load_rules(game)
    implied_keys = {"mode", "players"} if game == "race" else set()
    optional_keys = set(rules.get_optional_keys())
    assert tomllib.loads(text).keys() == {"format_version", *type(rules).model_fields} - implied_keys - optional_keys
    assert all(f"\n# Optional key `{key}`: " in text for key in optional_keys)
    assert all(f"\n# {key} = " in text for key in implied_keys)
    assert rk.load_rules(game, tomllib.loads(text)) == rules


@pytest.mark.parametrize("seed", range(5))
def test_random_rules_round_trip_with_row_order(game_name, seed):
    rules = generate_random_rules(game_name, seed)
    printed_rules = tomllib.loads(format_rules_file(game_name, rules))
    assert rk.load_rules(game_name, printed_rules).model_dump_json() == rules.model_dump_json()
    implied_values = {key: getattr(rules, key) for key in rules.find_implied_keys()}
    assert printed_rules | implied_values == {"format_version": 1, **dump_rule_values(rules)}


def test_edited_rules_print_idempotently_and_match_json(run_cli):
    Path("mine.toml").write_text(tomlkit.dumps(EDITED_RULES), "utf-8")
    text = run_cli("rules", "league", "--rules", "mine.toml").out
    Path("complete.toml").write_text(text, "utf-8")
    assert rk.load_rules("league", "complete.toml") == rk.load_rules("league", EDITED_RULES)
    assert run_cli("rules", "league", "--rules", "complete.toml").out == text
    as_json = run_cli("rules", "league", "--rules", "mine.toml", "--json").out
    exported_rules = json.loads(as_json)
    assert exported_rules.pop("row_order") == {"archetypes": list(exported_rules["archetypes"])}
    assert exported_rules == tomllib.loads(text)


def test_comments_give_description_range_and_shape_marker(run_cli):
    text = run_cli("rules", "pit_brawl").out
    assert "# Bashers a side (1 to 12) [shape]\nteam_size = 5" in text
    assert '("legs" or "straight")\nmovement = "legs"' in text
    assert text.count("[shape]\n") == len(rk.load_rules("pit_brawl").get_shape_keys())


@pytest.mark.parametrize(
    ("assignments", "overrides"),
    [
        (["max_rounds=3", " Max-Rounds = 4"], {"max_rounds": 4}),
        (["grid=hex", "scatter='d8'"], {"grid": "hex", "scatter": "d8"}),
        (["catch_scores=true", "free_zones=8"], {"catch_scores": True, "free_zones": 8}),
        (["dominion=single square"], {"dominion": "single_square"}),
        (["rubble=[[1, 6]]"], {"rubble": [[1, 6]]}),
        (
            ["team_size=1", 'roster=[[skull-runner], ["slicer"]]'],
            {"team_size": 1, "roster": [["skull_runner"], ["slicer"]]},
        ),
        (
            ["archetypes.slicer.move=7", "archetypes.slicer.brawl=-1"],
            {"archetypes": {"slicer": {"move": 7, "brawl": -1}}},
        ),
        (
            ["archetypes.slicer={skill=pit_sight, enabled=false}"],
            {"archetypes": {"slicer": {"skill": "pit_sight", "enabled": False}}},
        ),
    ],
)
def test_set_accepts_toml_values_bare_words_and_dotted_keys(assignments, overrides):
    assert resolve_rule_options("league", None, assignments) == rk.load_rules("league", overrides)


def test_set_overrides_rules_file(tmp_path):
    (tmp_path / "mine.toml").write_text("width = 7\nmove = 3")
    rules = resolve_rule_options("pit_brawl", str(tmp_path / "mine.toml"), ["move=4"])
    assert (rules.width, rules.move) == (7, 4)


def test_nested_keys_are_documented_once(run_cli):
    text = run_cli("rules", "race").out
    assert text.count("#     armour: Damage taken off when the armour roll succeeds (0 to 3)") == 1
    assert '#     star: A name from `stars`, or "none"\nloadout = "stock"' in text
    assert "(0.25 to 3)\ntoken_radius = 1\n" in text
    assert "\neffects = { move_reroll = 1 }\n" in text


def test_set_order_does_not_change_race_rules(tmp_path):
    (track := tmp_path / "My Yard.toml").write_text(
        'width = 20\ndepth = 20\ngrid = [[2, 2, "N"], [9, 2, "N"], [16, 2, "N"], [9, 18, "S"]]'
    )
    assignments = [
        "scenario=Ambush-Kragg",
        "players=4",
        f"track={track}",
        "factions.gearhead_goblins={health=3, effects={armour=1}}",
        "factions.gearhead_goblins.blast_radius=2.5",
    ]
    (text,) = {resolve_rule_options("race", None, ordering).model_dump_json() for ordering in permutations(assignments)}
    rules = rk.load_rules("race", json.loads(text))
    goblins_faction = rules.factions["gearhead_goblins"]
    assert (rules.mode, rules.sides, rules.layout.width) == ("last_rig", (0, 1, 1, 1), 20)
    assert (goblins_faction.health, goblins_faction.blast_radius) == (3, 2.5)
    assert goblins_faction.effects == {"heal_by_enemy": 1, "armour": 1}


def test_set_accepts_build_list_and_auto():
    builds = "[{faction=desert_rogues, weapons=[harpoon_gun]}, {Faction=Chrome-Lords, star=none}]"
    rules = resolve_rule_options("race", None, [f"loadout={builds}", "laps=auto"])
    assert [build.faction for build in rules.loadout] == ["desert_rogues", "chrome_lords"]
    assert (rules.players, rules.loadout[0].weapons) == (2, ("harpoon_gun",))


def test_rules_file_of_format_1_loads_without_warnings(game_name):
    path = Path(__file__).parent / "fixtures/rules-v1" / f"{game_name}.toml"
    with warnings.catch_warnings(action="error"):
        assert rk.load_rules(game_name, path) == rk.load_rules(game_name, {"max_rounds": 7})
