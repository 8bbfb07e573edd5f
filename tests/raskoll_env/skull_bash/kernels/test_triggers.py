"""Triggered abilities and their effects."""

import pytest

from tests.raskoll_env.skull_bash.ability_examples import give_to_everyone, give_to_hero
from tests.raskoll_env.skull_bash.helpers import (
    LEAGUE,
    PIT_BRAWL,
    get_basher,
    get_event_kinds,
    get_legal_names,
    get_phase,
    get_skull_square,
    get_square,
    make_basher,
    play_actions,
)

HERO, DISTANT_ENEMY = make_basher(5, 4, "hero"), make_basher(0, 13)


def test_healing_on_activation_counts_a_use_only_with_a_stunned_ally():
    rules = give_to_hero(on="activation", affects="allies", heal=1, uses_per_game=1)
    game = LEAGUE.create_activated_game([HERO, make_basher(4, 4)], [DISTANT_ENEMY], rules)
    assert "uses_this_game" not in get_basher(game, 0)
    team = [HERO, make_basher(4, 4, tokens=1), make_basher(6, 4, tokens=2), make_basher(7, 4, tokens=1)]
    game = LEAGUE.create_activated_game(team, [DISTANT_ENEMY], rules)
    assert [get_basher(game, 0, index)["tokens"] for index in (1, 2, 3)] == [0, 1, 1]
    assert get_basher(game, 0)["uses_this_game"] == {"trick": 1}
    assert "Dog 0's Trick affects Dog 1." in map(str, game.events)


def test_a_basher_that_stuns_itself_loses_its_activation(edition):
    game = edition.create_activated_game(
        [make_basher(5, 4)], [DISTANT_ENEMY], give_to_everyone(on="activation", stun=True)
    )
    assert (get_basher(game, 0)["stunned"], get_phase(game)) == (True, "activate")


@pytest.mark.parametrize(("die_faces", "token_count"), [(LEAGUE.win_dice, 2), (LEAGUE.loss_dice, 1)])
def test_a_hit_tests_its_conditions_before_the_stun(die_faces, token_count):
    rules = give_to_hero(on="hit", when=["carrying"], affects="opponent", damage=2)
    game = LEAGUE.create_activated_game([make_basher(5, 3)], [HERO | {"carrying": True}], rules)
    assert get_basher(play_actions(game, ("brawl N", die_faces), "stun"), 0)["tokens"] == token_count


def test_a_push_stops_at_a_basher_and_costs_the_skull():
    enemies = [make_basher(6, 5, carrying=True), make_basher(9, 8), make_basher(5, 5)]
    game = LEAGUE.create_activated_game([HERO], enemies, give_to_hero(on="activation", affects="enemies", push=4))
    assert [get_square(game, 1, index) for index in range(3)] == [[8, 7], [9, 8], [5, 9]]
    assert (get_skull_square(game), get_basher(game, 1)["carrying"]) == ([6, 5], False)


def test_a_push_along_a_column_of_hexagons_veers_right():
    rules = {"grid": "hex", **give_to_hero(on="activation", affects="enemies", within=2, push=2)}
    game = LEAGUE.create_activated_game([make_basher(5, 5, "hero")], [make_basher(5, 7)], rules)
    assert get_square(game, 1) == [6, 9]


def test_a_mover_that_is_pushed_stops():
    rules = give_to_hero(on="lose", affects="opponent", push=2)
    game = LEAGUE.create_activated_game([make_basher(4, 1)], [HERO], rules)
    play_actions(game, ("move N 6", [6, 1]))
    assert (get_square(game, 0), get_legal_names(game, "move")) == ([2, 1], set())


def test_a_basher_that_is_pushed_into_a_leg_shortens_it():
    rules = give_to_hero(on="lose", affects="allies", push=1)
    enemies = [make_basher(3, 3, "hero"), make_basher(3, 4, tokens=1)]
    game = LEAGUE.create_activated_game([make_basher(1, 3)], enemies, rules)
    play_actions(game, ("move NE 4", [6, 1]))
    assert (get_square(game, 0), get_square(game, 1, 1)) == ([2, 4], [3, 5])
    assert game.position()["activation"]["moves_left"] == 5


def test_a_scrapped_basher_explodes_without_a_chain_and_can_wipe_out_both_sides():
    rules = give_to_everyone(on="removed", affects="enemies", scrap=True)
    game = LEAGUE.create_activated_game([make_basher(5, 4)], [make_basher(5, 5, "slicer")], rules, add_reserves=False)
    play_actions(game, ("brawl N", LEAGUE.win_dice), "stun")
    assert get_event_kinds(game) == ["scrap", "ability", "destroy", "result"]
    assert (game.position()["ending"], game.position()["winner"]) == ("wipe_out", None)


def test_a_surrounded_basher_triggers_and_its_effect_can_cancel_the_action():
    team = [make_basher(1, 14, carrying=True), make_basher(0, 13)]
    rules = give_to_everyone(on="removed", affects="enemies", target_when=["not_carrying"], stun=True)
    game = PIT_BRAWL.create_activated_game(team, [make_basher(0, 14)], rules)
    play_actions(game, "pass 1")
    assert get_event_kinds(game) == ["surrounded", "ability", "stun"]
    assert get_basher(game, 0)["carrying"]


def test_a_defender_takes_its_bonus_move_out_of_turn(edition):
    rules = give_to_everyone(on="win", during=["brawl"], bonus_move=3, uses_per_game=1)
    game = edition.create_activated_game([make_basher(5, 4)], [make_basher(5, 5)], rules)
    play_actions(game, ("brawl N", edition.loss_dice), "stun")
    assert (get_phase(game), game.player, game.position()["activation"]["bonus_ability"]) == ("bonus_move", 1, "trick")
    assert "uses_this_game" not in get_basher(play_actions(game.copy(), "end"), 1)
    play_actions(game, "move S 1", "move S 2")
    assert (get_square(game, 1), get_basher(game, 1)["uses_this_game"]) == ([5, 8], {"trick": 1})
    assert get_phase(game) == "activate"


def test_a_missed_pass_is_a_lost_roll():
    team = [make_basher(5, 4, carrying=True), make_basher(5, 8)]
    game = PIT_BRAWL.create_activated_game(team, [DISTANT_ENEMY], give_to_everyone(on="lose", stun=True))
    assert get_basher(play_actions(game.copy(), ("pass 1", PIT_BRAWL.miss_dice)), 0)["stunned"]
    assert not get_basher(play_actions(game, ("pass 1", PIT_BRAWL.catch_dice)), 0)["stunned"]
