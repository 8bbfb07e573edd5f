from collections import Counter

import numba
import numpy as np
import pytest

import raskoll_env as rk
from raskoll_env.burnt_earth.kernels.crews import CrewStatus, hire_member
from raskoll_env.burnt_earth.skirmish.positions.schema import write_position
from raskoll_env.burnt_earth.skirmish.rule_packing import pack_foot_rules
from raskoll_env.burnt_earth.skirmish.state import (
    DEPLOY_POINT_COUNT,
    END_CHOICE,
    FIRST_PLACE_CHOICE,
    Rules,
    SkirmishState,
)
from raskoll_env.core.jit.ctypes_records import view_first_record
from raskoll_env.core.jit.records import get_dtype
from raskoll_env.core.kernel import contract
from raskoll_env.core.kernel.step_context import StepContext
from tests.raskoll_env.burnt_earth.skirmish.helpers import get_character, get_legal_names, play_actions


def get_crews(game):
    return game.position()["crews"]


def test_standard_crew_has_rulebook_stats_and_guns():
    for crew in get_crews(rk.Game("skirmish")):
        assert [
            (character["role"], character["gun"], *character["stats"].values()) for character in crew["characters"]
        ] == [
            ("driver", "pistol", 6, 2, 4, 4, 5),
            ("gunner", "rifle", 5, 1, 3, 5, 6),
            ("mechanic", "shotgun", 4, 2, 5, 4, 3),
        ]


def test_crews_alternate_deploying_on_free_points():
    game = rk.Game("skirmish", seed=0)
    first_seat, locations = game.player, {"south": [4, 1.5], "north": [20, 22.5]}
    assert play_actions(game, "place 0").player == 1 - first_seat
    play_actions(game, "place 0")
    for seat, crew in enumerate(get_crews(game)):
        assert get_character(game, seat, "driver")["at"] == locations[crew["edge"]]
    assert get_legal_names(game) == [f"place {point_index}" for point_index in range(1, DEPLOY_POINT_COUNT)]
    assert play_actions(game, "place 1", "place 1", "place 2", "place 2").position()["round"] == 1


def test_wall_blocks_deploy_points():
    rules = {"field_walls": [[0, 0, 11, 3], [13, 21, 24, 24]]}
    assert get_legal_names(rk.Game("skirmish", rules)) == [
        f"place {point_index}" for point_index in range(4, DEPLOY_POINT_COUNT)
    ]


@pytest.mark.parametrize("deploy_mode", ["random", "fixed"])
@pytest.mark.parametrize("player_count", [2, 3, 4])
def test_automatic_deployment_stays_within_deploy_depth(deploy_mode, player_count):
    game = rk.Game("skirmish", {"deploy": deploy_mode, "players": player_count}, seed=1)
    assert game.position()["phase"] == "activate"
    assert len({crew["edge"] for crew in get_crews(game)}) == player_count
    for crew in get_crews(game):
        for x, y in (character["at"] for character in crew["characters"]):
            assert {"south": y, "east": 24 - x, "north": 24 - y, "west": x}[crew["edge"]] == 1.5


def test_edges_and_first_player_are_random():
    batch = rk.Batch("skirmish", 300, {"players": 3})
    games = map(batch.game, range(len(batch)))
    draw_counts = Counter((get_crews(game)[0]["edge"], game.player) for game in games)
    assert len(draw_counts) == 9
    assert min(draw_counts.values()) > 15


def test_random_crews_buy_only_items_usable_on_foot():
    batch, observed_setups = rk.Batch("skirmish", 150, {"loadout": "random", "players": 4}), set()
    for slot_index in range(len(batch)):
        crews = get_crews(batch.game(slot_index))
        stars = [crew["build"]["star"] for crew in crews if crew["build"]["star"]]
        assert len(set(stars)) == len(stars)
        for crew in crews:
            assert len(crew["characters"]) == 3
            observed_setups |= {*stars, *crew["build"]["upgrades"], *crew["build"]["mounts"]}
            observed_setups |= {
                character[weapon_key] for character in crew["characters"] for weapon_key in ("gun", "blade")
            }
    assert observed_setups - {None} == {
        *("pistol", "rifle", "shotgun", "thrown_junk"),
        *("laser_cutter", "boom_wrench", "whip_chain", "molten_pike"),
        *("reflex_boosters", "burnproof_overalls", "fuel_sacrifice_tanks"),
        *("veyra_the_veil", "kragg_the_cinderking"),
    }


def test_explicit_build_fields_only_hired_members():
    rogues_build = {"faction": "desert_rogues", "crew": [{"role": "mechanic", "weapons": ["whip_chain"]}]}
    game = rk.Game("skirmish", {"loadout": [rogues_build, {"faction": "chrome_lords"}]})
    assert get_character(game, 0, "mechanic")["blade"] == "whip_chain"
    assert [len(crew["characters"]) for crew in get_crews(game)] == [3, 2]
    assert [crew["scrap"] for crew in get_crews(game)] == [4, 6]


KRAGG_BUILD = {"faction": "scorched_earth_clan", "star": "kragg_the_cinderking"}


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"loadout": [KRAGG_BUILD]}, "1 builds for 2 players"),
        ({"loadout": [KRAGG_BUILD, KRAGG_BUILD]}, "loadout.1 is an illegal build: .* only one Star Driver"),
        ({"loadout": [{**KRAGG_BUILD, "weapons": ["whip_chain"]}, KRAGG_BUILD]}, "another faction's armoury"),
        ({"standard_guns": ["pistol", "rifle", "boom_wrench"]}, "unknown crew gun"),
        ({"wreck_weapon": "nail_splitter"}, "did you mean 'nail_spitter'"),
        ({"wreck_weapon": "ramspike"}, "ramspike has no range"),
        ({"weapons.rifle.traits": ["charge_only"]}, "'crew_gun' cannot have 'charge_only'"),
        ({"field_walls": [[5, 5, 4, 6]]}, "is not .west, south, east, north."),
        ({"field_piles": [[25, 3]]}, "field_piles: .* is off the table"),
        ({"field_walls": [[0, 0, 18, 3]]}, "no room on the south edge"),
        ({"deploy_depth": 6}, "no room for a line"),
        ({"players": 5}, "players"),
    ],
)
def test_invalid_rules_raise_with_cause(rules, message):
    with pytest.raises(ValueError, match=message):
        rk.load_rules("skirmish", rules)


@pytest.mark.parametrize(
    ("other_changes", "key", "rule_value", "message"),
    [
        ({"loadout": "random"}, "dust_penalty", 2, "no dust"),
        ({"loadout": "random"}, "recruit_cost", 2, "replaces no crew member"),
        ({}, "budget", 9, "uses no builds"),
        ({}, "charge_distance", 5, "no melee weapons"),
        ({}, "backfire_damage", 2, "backfires"),
        ({"loadout": "random"}, "standard_guns", ["rifle"] * 3, "standard"),
        ({"loadout": "random"}, "mounts", 1, "no mounted weapons"),
        ({"field_wreck": "none"}, "wreck_weapon", "rust_cannon", "field_wreck"),
        ({"field_piles": []}, "foot_salvage", 3, "field_piles is empty"),
        ({"foot_salvage": 0}, "scrap_points", 3, "foot_salvage = 0"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_ineffective_key_warns_with_reason(other_changes, key, rule_value, message):
    rk.load_rules("skirmish", other_changes)
    with pytest.warns(rk.IneffectiveRuleWarning, match=f"^{key} has no effect: .*{message}"):
        rk.load_rules("skirmish", other_changes | {key: rule_value})


@numba.njit
def _start_and_step(states, rule_records, contexts, action):
    contract.start_game(states[0], rule_records[0], contexts[0])
    if not states[0].over:
        contract.apply_action(states[0], rule_records[0], contexts[0], action)
        contract.list_legal_actions(states[0], rule_records[0], contexts[0])
    return [contract.compute_return(states[0], rule_records[0], seat) for seat in range(rule_records[0].players)]


def start_embedded_game(roles):
    """Start a Skirmish as the campaign does: with the caller's crews, and action ids from 100."""
    rules = rk.load_rules("skirmish", {"players": len(roles)})
    states, rule_records, contexts = (
        np.zeros(1, get_dtype(record_type)) for record_type in (SkirmishState, Rules, StepContext)
    )
    rule_record, state = view_first_record(rule_records), view_first_record(states)
    pack_foot_rules(rules, rule_record, max_rounds=8, first_action=100)
    states[0] = rule_records[0]["opening"]
    for seat, present_roles in enumerate(roles):
        for role in present_roles:
            hire_member(rule_record.catalogue, state.sides[seat].crew.members[role], role)
            assert state.sides[seat].crew.members[role].status == CrewStatus.FIT
    game_returns = _start_and_step(states, rule_records, contexts, 100 + FIRST_PLACE_CHOICE)
    legal_indices = np.unpackbits(contexts["legal_bits"].view(np.uint8), bitorder="little").nonzero()[0]
    return write_position(rules, state), game_returns, legal_indices.tolist()


def test_embedded_game_accepts_partial_crews_and_action_offset():
    position, _, legal_indices = start_embedded_game([[1], [], [0, 2]])
    assert (position["phase"], position["to_move"] != 1) == ("deploy", True)
    assert legal_indices == [100 + END_CHOICE + 1 + point_index for point_index in range(DEPLOY_POINT_COUNT)]


@pytest.mark.parametrize(("roles", "game_returns"), [([[], [0]], [-1, 1]), ([[], []], [0, 0])])
def test_embedded_game_with_fewer_than_two_crews_ends_immediately(roles, game_returns):
    position, actual_returns, _ = start_embedded_game(roles)
    assert (position["phase"], actual_returns) == ("over", game_returns)
