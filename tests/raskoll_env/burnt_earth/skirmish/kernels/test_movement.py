from itertools import combinations
from math import dist

import pytest

from tests.raskoll_env.burnt_earth.skirmish.helpers import (
    create_activated_game,
    get_character,
    get_legal_names,
    iterate_steps,
    make_character,
    make_crew,
    play_actions,
)

DISTANT_ENEMY = make_character("driver", 22, 22)


@pytest.mark.parametrize(("role", "move_allowance"), [("driver", 6), ("gunner", 5), ("mechanic", 4)])
def test_move_covers_full_or_half_distance(role, move_allowance):
    game = play_actions(create_activated_game(make_character(role, 2, 2), DISTANT_ENEMY), "move N full")
    assert get_character(game, 0, role)["at"] == [2, 2 + move_allowance]
    assert get_character(play_actions(game, "move E half"), 0, role)["at"] == [
        2 + move_allowance / 2,
        2 + move_allowance,
    ]


def test_diagonal_move_has_same_length_as_straight_move():
    game = play_actions(create_activated_game(make_character("driver", 2, 2), DISTANT_ENEMY), "move NE full")
    assert dist(get_character(game, 0, "driver")["at"], (2, 2)) == pytest.approx(6, abs=0.01)


@pytest.mark.parametrize(
    ("edge", "forward_location", "right_location"),
    [("south", [12, 15], [15, 12]), ("east", [9, 12], [12, 15]), ("west", [15, 12], [12, 9])],
)
def test_directions_are_named_from_crews_own_edge(edge, forward_location, right_location):
    game = create_activated_game(make_crew(make_character("driver", 12, 12), edge=edge), DISTANT_ENEMY)
    assert get_character(play_actions(game.copy(), "move N half"), 0, "driver")["at"] == forward_location
    assert get_character(play_actions(game, "move E half"), 0, "driver")["at"] == right_location


@pytest.mark.parametrize(
    ("rules", "other_characters", "expected_y"),
    [
        ({"field_walls": [[0, 6, 8, 7]]}, [DISTANT_ENEMY], 5.5),
        ({"field_wreck": [2, 7]}, [DISTANT_ENEMY], 5.75),
        ({}, [make_character("driver", 2, 7)], 6),
        ({"field_piles": [[2, 5]]}, [DISTANT_ENEMY], 8),
    ],
)
def test_move_stops_at_wall_wreck_or_enemy_but_crosses_pile(rules, other_characters, expected_y):
    game = play_actions(
        create_activated_game(make_character("driver", 2, 2), *other_characters, rules=rules), "move N full"
    )
    assert get_character(game, 0, "driver")["at"] == [2, expected_y]


def test_move_stops_at_teammate_and_edge():
    game = create_activated_game(
        make_crew(make_character("driver", 2, 2), make_character("gunner", 2, 7)), DISTANT_ENEMY
    )
    assert get_character(play_actions(game.copy(), "move N full"), 0, "driver")["at"] == [2, 6]
    assert get_character(play_actions(game, "move W half"), 0, "driver")["at"] == [0.5, 2]


def test_legal_moves_exclude_zero_length_and_duplicate_moves():
    game = create_activated_game(make_character("driver", 0.5, 2), DISTANT_ENEMY)
    assert get_legal_names(game, "move W") == get_legal_names(game, "move NW") == []
    assert get_legal_names(game, "move S ") == ["move S half"]
    assert get_legal_names(game, "move N ") == ["move N half", "move N full"]


def test_leaving_adjacent_enemy_has_no_penalty():
    game = play_actions(
        create_activated_game(make_character("driver", 8, 8), make_character("driver", 8, 9)), "move S full"
    )
    assert [event.kind for event in game.events] == ["move"]


def test_reflex_boosters_add_inch_to_whole_crews_move():
    build = {"faction": "chrome_lords", "upgrades": ["reflex_boosters"]}
    game = play_actions(
        create_activated_game(make_crew(make_character("mechanic", 2, 2), build=build), DISTANT_ENEMY), "move N full"
    )
    assert get_character(game, 0, "mechanic")["at"] == [2, 7]


def test_characters_never_overlap_obstacles_or_each_other():
    for seed in range(3):
        for _, game in iterate_steps({"players": 4, "loadout": "random"}, seed):
            crews, walls = game.position()["crews"], game.ruleset.rules.field_walls
            locations = [character["at"] for crew in crews for character in crew["characters"] if character["at"]]
            assert all(dist(*location_pair) > 0.9999 for location_pair in combinations(locations, 2))
            for x, y in locations:
                assert dist((x, y), (12, 12)) > 1.2499
                for west_edge, south_edge, east_edge, north_edge in walls:
                    nearest_point = min(max(x, west_edge), east_edge), min(max(y, south_edge), north_edge)
                    assert dist((x, y), nearest_point) > 0.4999
