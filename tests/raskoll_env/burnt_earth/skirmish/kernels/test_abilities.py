"""Abilities as data in Skirmish, by exact odds and forced dice."""

import pytest

import raskoll_env as rk
from tests.raskoll_env.burnt_earth.skirmish.helpers import (
    compute_probability,
    create_activated_game,
    create_game,
    get_character,
    get_health,
    get_legal_names,
    get_target_number,
    make_character,
    make_crew,
    play_actions,
)

SHOOT, FIGHT = "shoot 1 driver", "melee 1 driver"
HOLDER_BUILD = {"faction": "desert_rogues"}


def make_rules(**ability):
    """Return rules in which the crew with `HOLDER_BUILD` has `ability`."""
    return {
        "loadout": "random",
        "abilities": {"knack": ability},
        "factions": {"desert_rogues": {"abilities": ["knack"]}},
    }


def make_duel(ability, holder_seat=0, gap=3, builds=None, attacker_keys=None, defender_keys=None):
    """Return a game in which seat 0's active Driver (Pistol, 5+) is `gap` from seat 1's. Each has a far Gunner."""
    drivers = (
        make_character("driver", 10, 10, **attacker_keys or {}),
        make_character("driver", 11 + gap, 10, **defender_keys or {}),
    )
    builds = builds or [HOLDER_BUILD if seat == holder_seat else None for seat in range(2)]
    crews = [
        make_crew(driver, make_character("gunner", 2 + 20 * seat, 22), build=builds[seat])
        for seat, driver in enumerate(drivers)
    ]
    return create_activated_game(*crews, rules=make_rules(**ability))


def get_wound_probability(game, action, seat=1):
    return compute_probability(game, action, lambda next_game: get_health(next_game, seat, "driver") < 2)


@pytest.mark.parametrize(
    ("ability", "expected"),
    [
        ({"to_hit": 2}, 4 / 6),
        ({"reroll": ["to_hit"]}, 5 / 9),
        ({"extra_die": ["to_hit"]}, 5 / 9),
        ({"damage": -1}, 0),
        ({"to_hit": 2, "when": ["near_ally"]}, 2 / 6),
        ({"to_hit": 2, "when": ["near_ally"], "near": 14}, 4 / 6),
        ({"to_hit": 2, "when": ["outnumbered"], "near": 30}, 2 / 6),
        ({"to_hit": 2, "affects": "allies", "within": 13}, 2 / 6),
        ({"to_hit": 2, "affects": "allies", "within": 14}, 4 / 6),
        ({"to_hit": 2, "affects": "allies", "within": 14, "target_when": ["damaged"]}, 2 / 6),
    ],
)
def test_modifiers_change_the_odds_of_a_shot(ability, expected):
    assert get_wound_probability(make_duel(ability), SHOOT) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("ability", "expected_wins", "expected_losses"),
    [
        ({"move": 1}, 12, 12),
        ({"wins_ties": ["contest"]}, 15, 12),
        ({"wins_ties": ["contest"], "who": "everyone"}, 12, 12),
        ({"contest": 1}, 18, 9),
        ({"contest": -1, "affects": "opponent"}, 15, 7),
        ({"reroll": ["contest"]}, 18, 9),
    ],
)
def test_modifiers_change_the_odds_of_a_melee(ability, expected_wins, expected_losses):
    game = make_duel(ability, gap=0.5)
    probabilities = [get_wound_probability(game, FIGHT, seat) for seat in (1, 0)]
    assert probabilities == pytest.approx([expected_wins / 36, expected_losses / 36])


def test_melee_with_the_most_dice_can_be_enumerated():
    abilities = {name: {"who": "everyone", "extra_die": ["contest"], "reroll": ["contest"]} for name in ("one", "two")}
    characters = make_character("driver", 10, 10), make_character("driver", 11.5, 10)
    game = create_activated_game(*characters, rules={"abilities": abilities})
    assert get_wound_probability(game, FIGHT, 0) == pytest.approx(get_wound_probability(game, FIGHT, 1))


def test_copy_of_reflex_boosters_has_the_same_destinations():
    original_build = {"faction": "chrome_lords", "upgrades": ["reflex_boosters"]}
    copy, original = make_duel({"move": 1}), make_duel({"move": 1}, builds=[original_build, None])
    assert copy.position()["places"] == original.position()["places"]
    assert copy.position()["places"]["move N full"] == [10, 17]


def test_copy_of_always_in_cover_has_the_odds_of_veyra():
    ability, veyra_build = {"affects": "opponent", "to_hit": -1}, {"faction": "chrome_lords", "star": "veyra_the_veil"}
    games = make_duel(ability, holder_seat=1), make_duel(ability, builds=[None, veyra_build])
    assert [get_wound_probability(game, SHOOT) for game in games] == pytest.approx([1 / 6, 1 / 6])


def test_abilities_of_a_star_are_the_drivers_alone():
    rules = {
        "loadout": "random",
        "abilities": {"knack": {"to_hit": 1}},
        "stars": {"sister_ashara": {"abilities": ["knack"]}},
    }
    build, target = {"faction": "desert_rogues", "star": "sister_ashara"}, make_character("driver", 13, 10)
    own_characters = make_character("driver", 10, 10), make_character("gunner", 16, 10, stats={"aim": 4})
    game = create_game(make_crew(*own_characters, build=build), target, rules=rules)
    games = (play_actions(game.copy(), f"activate {role}") for role in ("driver", "gunner"))
    assert [get_target_number(next_game, SHOOT) for next_game in games] == [4, 5]


def test_range_modifier_changes_the_legal_shots():
    assert [SHOOT in get_legal_names(make_duel({"range": 2}, gap=gap)) for gap in (8, 8.01)] == [True, False]


def test_limited_move_is_spent_by_a_move_and_a_large_penalty_forbids_moving():
    game = play_actions(make_duel({"move": -2, "uses_per_game": 1}), "move N full")
    assert (get_character(game, 0, "driver")["at"], game.position()["places"]["move N full"]) == ([10, 14], [10, 20])
    assert get_legal_names(make_duel({"move": -9}), "move") == []


def test_resilience_absorbs_lethal_damage_once():
    game = make_duel({"resilience": 1}, holder_seat=1, defender_keys={"health": 1})
    assert get_character(play_actions(game, SHOOT, dice=[6]), 1, "driver")["absorbed_damage"] == 1
    assert get_character(play_actions(game, SHOOT, dice=[6]), 1, "driver")["status"] == "out_of_action"


def test_stunned_character_misses_exactly_one_activation():
    game = play_actions(make_duel({"on": "win", "affects": "opponent", "stun": True, "push": 2}), SHOOT, dice=[6])
    assert get_character(game, 1, "driver")["at"] == [16, 10]
    play_actions(game, "end")
    assert (game.player, game.position()["activation"]["role"]) == (1, "gunner")
    play_actions(game, "end", "end", dice=[2])
    assert (game.position()["round"], get_legal_names(game)) == (2, ["activate driver", "activate gunner"])


def test_stun_ends_the_activation_and_cancels_the_next():
    game = play_actions(make_duel({"on": "hit", "affects": "opponent", "stun": True}, holder_seat=1), SHOOT, dice=[6])
    assert (game.player, get_character(game, 0, "driver")["stun_rounds"]) == (1, 2)
    play_actions(game, "activate driver", "end", "end", "end", dice=[1])
    assert (game.position()["round"], game.player, game.position()["activation"]["role"]) == (2, 0, "gunner")


def test_game_in_which_everyone_is_always_stunned_ends():
    rules = {"deploy": "fixed", "abilities": {"nap": {"who": "everyone", "on": "activation", "stun": True}}}
    game = rk.Game("skirmish", rules, 0)
    while not game.done:
        game.step(game.legal_actions()[0])
    assert game.position()["round"] == 8


def test_bonus_move_costs_no_action_and_can_be_declined():
    game = play_actions(make_duel({"on": "lose", "bonus_move": 2}), SHOOT, dice=[1])
    assert {name.split()[0] for name in get_legal_names(game)} == {"move", "end"}
    declined_game = play_actions(game.copy(), "end")
    assert (declined_game.position()["activation"]["actions_left"], SHOOT in get_legal_names(declined_game)) == (
        1,
        True,
    )
    play_actions(game, "move N full", SHOOT, dice=[1])
    assert (get_character(game, 0, "driver")["at"], game.position()["activation"]["actions_left"]) == ([10, 12], 0)
    assert rk.Game("skirmish", game.rules, 0, game.position()).position() == game.position()
    assert play_actions(game, "move N half").player == 1


def test_bonus_move_of_a_defender_waits_for_its_activation():
    game = play_actions(make_duel({"on": "hit", "bonus_move": 4}, holder_seat=1), SHOOT, dice=[6])
    play_actions(game, "end", "activate driver")
    assert game.position()["places"]["move N full"] == [14, 6]


def test_activation_heals_and_scrap_scores():
    game = make_duel({"on": "activation", "heal": 3, "scrap": 2}, attacker_keys={"health": 1})
    assert (get_health(game, 0, "driver"), game.position()["crews"][0]["points"]) == (2, 2)


@pytest.mark.parametrize(("within", "expected_points"), [(3, [2, 2]), (2, [2, 0])])
def test_removal_trigger_measures_from_where_the_holder_fell(within, expected_points):
    ability = {"on": "removed", "affects": "enemies", "within": within, "damage": 2}
    game = play_actions(make_duel(ability, holder_seat=1, defender_keys={"health": 1}), SHOOT, dice=[6])
    assert [crew["points"] for crew in game.position()["crews"]] == expected_points


def test_falling_to_an_own_ability_credits_nobody():
    game = make_duel({"on": "activation", "damage": 2, "when": ["near_enemy"]})
    assert "Red Driver is put Out of Action." in map(str, game.events)
    assert (game.player, [crew["points"] for crew in game.position()["crews"]]) == (1, [0, 0])


def test_scripted_bot_takes_the_shot_that_a_range_ability_allows():
    game = make_duel({"range": 4, "to_hit": 3, "damage": 1}, gap=9)
    assert game.action_name(game.ask("scripted")) == SHOOT
