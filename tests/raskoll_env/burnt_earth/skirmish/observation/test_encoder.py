import pytest

import raskoll_env as rk
from tests.raskoll_env.burnt_earth.skirmish.helpers import (
    create_activated_game,
    get_features,
    get_legal_names,
    get_target_number,
    iterate_steps,
    make_character,
    make_crew,
)

ATTACK_FEATURES = {"shoot": "shot", "fire": "wreck_shot", "melee": "in_reach"}


def quantize_inches(inches):
    return round(inches / 0.32)


def test_coordinates_are_relative_to_edge_and_active_character():
    game = create_activated_game(
        make_character("driver", 4.8, 3.2), make_character("gunner", 14.4, 16), rules={"field_piles": [[8, 8]]}
    )
    own_features, opponent_features = get_features(game, 0), get_features(game, 1)
    keys = ("x", "y", "dx", "dy", "distance")
    assert [own_features[f"crew[1].gunner.{key}"] for key in keys] == [45, 50, 30, 40, 50]
    assert [opponent_features[f"crew[0].gunner.{key}"] for key in keys] == [30, 25, -30, -40, 50]
    assert [own_features[f"pile[0].{key}"] for key in ("there", "dx", "dy")] == [1, 10, 15]
    assert (own_features["clear[N]"], own_features["clear[S]"]) == (quantize_inches(6), quantize_inches(2.7))


@pytest.mark.parametrize(("x", "action"), [(0.5, "move W half"), (3.5, "move W full")])
def test_observation_distinguishes_positions_with_different_legal_moves(x, action):
    """Both positions round to the same coordinates in the observation."""
    blocked_game, unobstructed_game = (
        create_activated_game(make_character("driver", x + offset, 4), make_character("driver", 20, 20))
        for offset in (0, 0.01)
    )
    assert set(get_legal_names(unobstructed_game, "move W")) - set(get_legal_names(blocked_game, "move W")) == {action}
    assert get_features(unobstructed_game)["clear[W]"] == get_features(blocked_game)["clear[W]"] + 1


def test_observation_encodes_stats_weapons_effects_walls_and_rules():
    build = {"faction": "chrome_lords", "upgrades": ["reflex_boosters"]}
    own_crew = make_crew(make_character("mechanic", 4, 4, blade="boom_wrench"), build=build)
    rules = {"down_points": 5, "field_walls": [[8, 16, 12.8, 19.2]], "field_wreck": [12, 12]}
    features = get_features(create_activated_game(own_crew, make_character("driver", 20, 20), rules=rules))
    expected = {
        "move": 5,
        "salvage": 3,
        "gun.range": 13,
        "gun.hits_on": 3,
        "gun.close_damage": 2,
        "blade.damage": 2,
        "blade.backfires": 1,
        "blade.breaks": 0,
    }
    assert {key: features[f"crew[0].mechanic.{key}"] for key in expected} == expected
    assert [features[f"wall[0].{key}"] for key in ("left", "near", "right", "far")] == [25, 50, 40, 60]
    assert (features["rules.down_points"], features["wreck.gun.range"], features["field.width"]) == (5, 19, 75)


def test_threat_feature_includes_cover_from_touched_pile():
    game = create_activated_game(
        make_character("gunner", 4, 4), make_character("gunner", 4, 14), rules={"field_piles": [[4, 4]]}
    )
    features = get_features(game)
    assert (features["crew[1].gunner.shot"], features["crew[1].gunner.threat"]) == (4, 3)


def test_target_features_match_legal_attacks():
    observed_cases = set()
    for seed in range(4):
        for _, game in iterate_steps({"players": 3, "loadout": "random"}, seed):
            features, legal_names = get_features(game), get_legal_names(game)
            for action in game.ruleset.action_names:
                action_type, *target_tokens = action.split()
                if action_type in ATTACK_FEATURES:
                    feature_value = features[
                        f"crew[{target_tokens[0]}].{target_tokens[1]}.{ATTACK_FEATURES[action_type]}"
                    ]
                    assert bool(feature_value) == (action in legal_names)
                    if feature_value:
                        observed_cases.add(action_type)
                        assert action_type == "melee" or feature_value == 7 - get_target_number(game, action)
    assert observed_cases == set(ATTACK_FEATURES)


def rotate_position(position):
    """Rotate `position` by 90 degrees, which maps the default walls onto themselves."""
    next_edge = {"south": "east", "east": "north", "north": "west", "west": "south"}
    for crew in position["crews"]:
        crew["edge"] = next_edge[crew["edge"]]
        for character in crew["characters"]:
            if location := character["at"]:
                character["at"] = [24 - location[1], location[0]]
    return position


def test_observation_and_actions_are_rotation_invariant():
    rules = rk.load_rules("skirmish", {"players": 3, "field_piles": [[12, 12]], "max_rounds": 4})
    for _, game in iterate_steps(rules, seed=2):
        rotated_game = rk.Game("skirmish", rules, position=rotate_position(game.position()))
        assert get_features(rotated_game) == get_features(game)
        assert rotated_game.legal_actions() == game.legal_actions()


@pytest.mark.parametrize("player_count", [2, 4])
def test_state_and_spaces_stay_within_size_limits(player_count):
    game = rk.Game("skirmish", {"players": player_count})
    ruleset = game.ruleset
    assert ruleset.action_count <= 60
    assert len(game.key()) < 700
    assert ruleset.state_dtype.itemsize + ruleset.size + ruleset.action_count < 4096
