import json
import re

import numpy as np
import pytest

import raskoll_env as rk
from tests.raskoll_env.skull_bash.helpers import (
    LEAGUE,
    PIT_BRAWL,
    SMALL_PIT_VARIANTS,
    begin_round,
    finish_round,
    get_basher,
    get_legal_names,
    get_phase,
    get_skull_square,
    get_square,
    iterate_random_states,
    make_basher,
    play_actions,
    skip_activation,
)


def test_minimal_position_defaults_to_first_activation():
    first_team = [{"square": [5, 6], "archetype": "all_rounder", "carrying": True}]
    second_team = [{"square": [5, 7], "archetype": "blocker"}]
    position = {"bashers": [first_team, second_team], "skull": [5, 6], "to_move": 0, "round": 1}
    game = rk.Game("league", position=position)
    assert (get_legal_names(game), game.events, game.position()["rubble"]) == ({"activate 0"}, [], [])
    play_actions(game, "activate 0", ("brawl N", [6, 5, 1, 1]), "push N")
    assert (get_square(game, 1), game.player, game.position()["round"]) == ([5, 8], 1, 1)


@pytest.mark.parametrize("variant", SMALL_PIT_VARIANTS)
def test_every_position_round_trips_through_json(variant):
    name, rules = SMALL_PIT_VARIANTS[variant]
    for seed in range(8):
        for game in iterate_random_states(name, rules, seed):
            restored_game = rk.Game(name, game.rules, 0, json.loads(json.dumps(game.position())))
            assert (restored_game, restored_game.legal_actions()) == (game, game.legal_actions())


def test_skull_defaults_to_carrier_or_center(edition):
    assert get_skull_square(edition.create_game([make_basher(2, 3, carrying=True)], [])) == [2, 3]
    assert get_skull_square(edition.create_game([make_basher(2, 3)], [])) == [5, 7]


def test_rubble_defaults_to_squares_in_rules():
    rules = {"rubble": [[4, 4]]}
    assert LEAGUE.create_game([], [], rules).position()["rubble"] == [[4, 4]]
    assert LEAGUE.create_game([], [], rules, rubble=[]).position()["rubble"] == []


@pytest.mark.parametrize("overrides", [{"stunned": True}, {"tokens": 1}], ids=str)
@pytest.mark.parametrize("side", [0, 1])
def test_loaded_stunned_basher_misses_current_round(edition, overrides, side):
    game = edition.create_game(*([make_basher(5, 5, **overrides)], [])[:: 1 - 2 * side])
    while game.player != side:
        skip_activation(game)
    assert get_legal_names(game) == {"activate 1"}
    assert "activate 0" in get_legal_names(begin_round(finish_round(game), side))


def test_loaded_stunned_activated_basher_misses_next_round(edition):
    game = finish_round(edition.create_game([make_basher(5, 5, stunned=True, activated=True)], []))
    assert get_legal_names(begin_round(game, 0)) == {"activate 1"}


@pytest.mark.parametrize("overrides", [{}, {"square": [5, 5]}, {"square": None, "stunned": True}], ids=str)
def test_scrapped_basher_keeps_index_without_square(edition, overrides):
    game = edition.create_game([{"scrapped": True, **overrides}, make_basher(5, 5)], [])
    assert (get_legal_names(game), get_square(game, 0)) == ({"activate 1", "activate 2"}, None)


def test_activated_enemy_implies_second_turn():
    game = skip_activation(LEAGUE.create_game([], [make_basher(5, 9, activated=True)]))
    assert get_phase(game) == "initiative"


def test_permanent_skill_ignores_skill_used():
    game = LEAGUE.create_activated_game([make_basher(5, 6, "brawler", skill_used=True)], [make_basher(5, 7)])
    assert "slam" in get_legal_names(play_actions(game, ("brawl N", LEAGUE.win_dice)))


def test_position_accepts_tuples_and_numpy_values(edition):
    first_team = [{"square": np.array([5, 6]), "carrying": np.True_}]
    second_team = ({"square": (np.int8(5), np.int64(7)), "tokens": np.int32(1)},)
    game = edition.create_game(first_team, second_team, skull=(5, 6), to_move=np.int64(1), round=np.uint8(2))
    assert game == edition.create_game(
        [make_basher(5, 6, carrying=True)], [make_basher(5, 7, tokens=1)], to_move=1, round=2
    )


def test_archetype_name_is_normalized():
    assert get_basher(LEAGUE.create_game([make_basher(5, 5, "All-Rounder")], []), 0)["archetype"] == "all_rounder"


def make_activation(phase="act", **overrides):
    return {"phase": phase, "activation": {"side": 0, "basher": 0, **overrides}}


ACTIVE_BASHER = make_basher(5, 5, activated=True)
INVALID_POSITIONS = [
    ([make_basher(11, 5)], [], {}, "Basher 0 of side 0: square [11, 5] is off the 11 x 15 Pit"),
    ([make_basher(5, -1)], [], {}, "is off the"),
    ([make_basher(5, 5)], [make_basher(5, 5)], {}, "two Bashers are on [5, 5]"),
    ([make_basher(x, 5) for x in range(8)], [], {}, "side 0 has 9 Bashers, but team_size is"),
    ([{}], [], {}, "`square` is required"),
    ([{"square": [5]}], [], {}, "bashers.0.0.square"),
    ([make_basher(5.5, 5)], [], {}, "bashers.0.0.square.0"),
    ([make_basher(5, 5, stuned=True)], [], {}, "did you mean 'stunned'"),
    ([make_basher(5, 5, carrying=True)], [make_basher(6, 6, carrying=True)], {}, "already carries the Skull"),
    ([make_basher(5, 5, carrying=True)], [], {"skull": [5, 7]}, "`skull=[5, 7]` is not the carrier's square"),
    ([make_basher(5, 5, carrying=True, stunned=True)], [], {}, "a stunned Basher cannot carry"),
    ([make_basher(5, 5, guarding=True, stunned=True)], [], {}, "a stunned Basher cannot Block or Guard"),
    ([make_basher(5, 5, tokens=1, stunned=False)], [], {}, "`stunned=false` contradicts `tokens=1`"),
    ([{"scrapped": True, "carrying": True}], [], {}, "cannot carry the Skull"),
    ([], [], {"skull": [5, 15]}, "the Skull at [5, 15] is off"),
    ([], [], {"round": 0}, "round must be from 1 to"),
    ([], [], {"round": 21}, "round must be from 1 to"),
    ([], [], {"to_move": 2}, "to_move"),
    ([], [], {"winner": 0}, "`winner` requires phase over"),
    ([], [], {"phase": "over"}, "`ending` is required in phase over"),
    ([], [], {"phase": "over", "ending": "goal"}, "needs a winner"),
    ([], [], {"phase": "over", "ending": "round_cap", "winner": 0}, "is a draw"),
    ([], [], {"phase": "act"}, "phase act needs an activation"),
    ([], [], {"activations": [1, 0]}, "`activations` requires the rule"),
    ([], [], {"phase": "deploy"}, "no undeployed Basher"),
    ([make_basher(5, 5), {}], [], {"phase": "deploy"}, "[5, 5] is outside the start zone"),
    ([ACTIVE_BASHER], [], {"phase": "initiative"}, "phase initiative allows no `activated`"),
    ([make_basher(5, 5)], [], make_activation(), "must be marked activated"),
    ([ACTIVE_BASHER], [], make_activation(basher=4), "the active Basher 4 is not on side 0"),
    ([ACTIVE_BASHER], [], make_activation(moves_left=2), "require a `mover`"),
    ([ACTIVE_BASHER], [], make_activation(mover=1), "`mover` must equal `basher`"),
    ([ACTIVE_BASHER], [], make_activation() | {"to_move": 1}, "`to_move` must equal `activation.side`"),
    ([ACTIVE_BASHER], [], make_activation("push_or_stun", target=0), "target must be adjacent"),
    ([ACTIVE_BASHER], [], make_activation("bonus_move", mover=0), "`mover` must carry the Skull"),
]


@pytest.mark.parametrize(
    ("first_team", "second_team", "overrides", "message"),
    INVALID_POSITIONS,
    ids=[invalid_case[-1] for invalid_case in INVALID_POSITIONS],
)
def test_invalid_position_raises_with_cause(edition, first_team, second_team, overrides, message):
    with pytest.raises(ValueError, match=f"^position: .*{re.escape(message)}"):
        edition.create_game(first_team, second_team, **overrides)


@pytest.mark.parametrize(
    ("edition", "basher", "overrides", "message"),
    [
        (PIT_BRAWL, make_basher(5, 5, "brawler"), {}, "valid only in League"),
        (PIT_BRAWL, make_basher(5, 5, tokens=2), {}, "stuns do not stack"),
        (PIT_BRAWL, make_basher(5, 5), {"rubble": [[1, 1]]}, "Pit Brawl has no rubble"),
        (PIT_BRAWL, make_basher(5, 5), {"phase": "over", "ending": "points", "winner": 0}, "has no points"),
        (LEAGUE, {"square": [5, 5], "archetype": None}, {}, "`archetype` is required"),
        (LEAGUE, make_basher(5, 5, "blokker"), {}, "did you mean 'blocker'"),
        (LEAGUE, make_basher(5, 5, "slicer", stunned=True), {}, "`tokens=1` must be below the Resilience of 1"),
        (LEAGUE, make_basher(5, 5, recovering=True), {}, "`recovering=true` requires a stunned Basher"),
        (LEAGUE, make_basher(5, 5), {"rubble": [[1, 1], [1, 1]]}, "rubble lists [1, 1] twice"),
        (LEAGUE, make_basher(10, 6), {"rules": {"grid": "hex"}}, "row 6 has 10 hexagons"),
        (LEAGUE, ACTIVE_BASHER, {"to_move": 1, "second_turn": False}, "`second_turn` must be true"),
    ],
)
def test_position_invalid_for_edition_raises(edition, basher, overrides, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        edition.create_game([basher], [], **overrides)


@pytest.mark.parametrize(
    ("first_team", "message"),
    [
        ([], "side 0 has no Basher in play"),
        ([{"scrapped": True}], "side 0 has no Basher in play"),
        ([ACTIVE_BASHER], "no Basher that can activate"),
    ],
)
def test_position_without_legal_action_raises(edition, first_team, message):
    with pytest.raises(ValueError, match=message):
        edition.create_game(first_team, [make_basher(5, 9)], add_reserves=False)


@pytest.mark.parametrize("position", [{}, [], "start", {"bashers": [[]]}, {"bashers": None}], ids=str)
def test_malformed_position_raises(edition, position):
    with pytest.raises(ValueError, match=r"^position: "):
        rk.Game(edition.name, position=position)
