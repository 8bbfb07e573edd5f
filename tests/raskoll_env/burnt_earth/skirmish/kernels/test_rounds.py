import pytest

from tests.raskoll_env.burnt_earth.skirmish.helpers import (
    compute_probability,
    create_activated_game,
    create_game,
    get_character,
    get_legal_names,
    make_character,
    make_crew,
    make_downed_character,
    play_actions,
)

PILE_RULES = {"field_piles": [[4, 4]]}
DISTANT_ENEMY = make_character("driver", 22, 22)


def make_crew_in_row(y, **overrides):
    return make_crew(
        make_character("driver", 2, y), make_character("gunner", 12, y), make_character("mechanic", 22, y), **overrides
    )


def test_crews_alternate_and_each_character_activates_once():
    game = play_actions(create_game(make_crew_in_row(2), make_crew_in_row(22)), "activate gunner", "end")
    assert game.player == 1
    play_actions(game, "activate driver", "end")
    assert (game.player, get_legal_names(game)) == (0, ["activate driver", "activate mechanic"])


def test_activation_allows_two_identical_actions():
    game = play_actions(create_activated_game(make_crew_in_row(2), make_crew_in_row(22)), "move N half")
    assert game.player == 0
    assert play_actions(game, "move N half").player == 1


def test_last_ready_character_activates_automatically():
    game = play_actions(create_activated_game(make_crew_in_row(2), DISTANT_ENEMY), "end")
    assert (game.player, game.position()["activation"]["role"]) == (1, "driver")


def test_larger_crew_finishes_round_alone():
    game = play_actions(
        create_activated_game(make_crew_in_row(2), DISTANT_ENEMY), "end", "end", "activate gunner", "end"
    )
    assert (game.player, game.position()["round"]) == (0, 1)


def test_initiative_is_uniform_over_standing_crews():
    activated_characters = [make_character("driver", x, 20, activated=True) for x in (4, 12)]
    game = create_activated_game(
        make_character("driver", 2, 2),
        activated_characters[0],
        make_crew(make_downed_character("driver")),
        activated_characters[1],
    )
    probabilities = [
        compute_probability(game, "end", lambda next_game, seat=seat: next_game.player == seat) for seat in range(4)
    ]
    assert probabilities == pytest.approx([1 / 3, 1 / 3, 0, 1 / 3])
    assert play_actions(game, "end", dice=[3]).player == 3
    assert game.position()["round"] == 2


def test_downed_character_loses_activation():
    first_crew = make_crew(make_character("driver", 4, 2, health=1), make_character("gunner", 20, 2))
    game = play_actions(
        create_activated_game(first_crew, make_character("driver", 4, 4)), "melee 1 driver", dice=[1, 6]
    )
    assert game.player == 1
    downed_character = get_character(game, 0, "driver")
    assert (downed_character["status"], downed_character["at"], downed_character["downed_by"]) == (
        "out_of_action",
        None,
        1,
    )


@pytest.mark.parametrize(("role", "target_number"), [("driver", 5), ("gunner", 6), ("mechanic", 3)])
def test_salvage_roll_wins_two_scrap_and_empties_pile(role, target_number):
    game = create_activated_game(make_crew(make_character(role, 4, 4), scrap=3), DISTANT_ENEMY, rules=PILE_RULES)
    assert play_actions(game, "salvage", dice=[target_number - 1]).position()["piles"] == [0]
    position = play_actions(game, "salvage", dice=[target_number]).position()
    first_crew = position["crews"][0]
    assert (position["piles"], first_crew["scrap"], first_crew["salvaged"], first_crew["points"]) == ([], 5, 2, 2)


def test_salvage_requires_touching_pile():
    assert get_legal_names(
        create_activated_game(make_character("driver", 4, 5.99), DISTANT_ENEMY, rules=PILE_RULES), "salvage"
    )
    assert not get_legal_names(
        create_activated_game(make_character("driver", 4, 6), DISTANT_ENEMY, rules=PILE_RULES), "salvage"
    )
    assert not get_legal_names(
        create_activated_game(make_character("driver", 4, 4), DISTANT_ENEMY, rules=PILE_RULES, piles=[]), "salvage"
    )


def test_wipe_out_wins_regardless_of_points():
    game = create_activated_game(make_character("gunner", 4, 2), make_crew(make_character("gunner", 4, 8), salvaged=6))
    assert play_actions(game, "shoot 1 gunner", dice=[6]).returns == (1, -1)
    assert game.events[-1].details == {"winners": [0], "ending": "wipe_out"}


def play_last_activation(*crews):
    return play_actions(create_activated_game(*crews, round=8), "end")


@pytest.mark.parametrize(("salvaged_count", "expected_returns"), [(1, (1, -1)), (2, (0, 0)), (3, (-1, 1))])
def test_after_round_eight_downed_enemy_counts_as_two_scrap(salvaged_count, expected_returns):
    second_crew = make_crew(
        make_character("driver", 22, 22, activated=True), make_downed_character("gunner"), salvaged=salvaged_count
    )
    assert play_last_activation(make_character("driver", 2, 2), second_crew).returns == expected_returns


def test_initial_scrap_scores_no_points():
    second_crew = make_crew(make_character("driver", 22, 22, activated=True), scrap=9)
    assert play_last_activation(make_character("driver", 2, 2), second_crew).returns == (0, 0)


def test_ranking_orders_by_survival_points_and_elimination():
    game = play_last_activation(
        make_character("driver", 2, 2),
        make_crew(make_downed_character("driver", downed_by=3), fell=1, salvaged=6),
        make_crew(make_downed_character("driver", downed_by=3), fell=2),
        make_character("driver", 22, 22, activated=True),
    )
    assert game.returns == pytest.approx((1 / 3, -1, -1 / 3, 1))


def test_targets_are_counted_from_next_seat_and_credit_goes_to_attacker():
    gunners = [make_character("gunner", x, y) for x, y in ((4, 8), (4, 2), (10, 2))]
    game = play_actions(create_activated_game(*gunners, to_move=1), "shoot 2 gunner", dice=[6])
    assert [crew["points"] for crew in game.position()["crews"]] == [0, 2, 0]
    assert [crew["fell"] for crew in game.position()["crews"]] == [1, 0, 0]
    assert play_actions(game, "shoot 1 gunner", dice=[6]).returns == (-1, 1, 0)


def test_fatal_backfire_scores_for_target():
    first_crew = make_crew(make_character("gunner", 4, 2, gun="thrown_junk"), make_character("mechanic", 20, 2))
    game = play_actions(
        create_activated_game(first_crew, DISTANT_ENEMY, make_character("driver", 4, 5)), "shoot 2 driver", dice=[1]
    )
    assert [crew["points"] for crew in game.position()["crews"]] == [0, 0, 2]


def test_potential_is_zero_sum_and_tracks_points_and_health():
    wounded_crew = make_crew(make_character("driver", 2, 22, health=1))
    estimate = create_game(
        make_crew(make_character("driver", 2, 2), salvaged=2), DISTANT_ENEMY, wounded_crew
    ).estimate()
    assert estimate[0] > estimate[1] > estimate[2]
    assert estimate.sum() == pytest.approx(0, abs=1e-6)


def test_potential_increases_near_pile():
    game = create_activated_game(make_character("driver", 4, 12), DISTANT_ENEMY, rules=PILE_RULES)
    initial_estimate = game.estimate()[0]
    assert play_actions(game, "move S half").estimate()[0] > initial_estimate > 0
