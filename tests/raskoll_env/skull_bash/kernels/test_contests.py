from tests.raskoll_env.skull_bash.helpers import (
    LEAGUE,
    get_basher,
    get_event_details,
    get_event_kinds,
    get_phase,
    get_skull_square,
    get_square,
    make_basher,
    play_actions,
)

WIN_DICE, TIE_DICE, LOSS_DICE = [5, 4], [2, 2], [4, 5]


def get_contested_enemies(game):
    return [contest_details["enemy"][1] for contest_details in get_event_details(game, "contest")]


def get_stunned_flags(game):
    return get_basher(game, 0)["stunned"], get_basher(game, 1)["stunned"]


def move_past_enemy(edition, dice, **overrides):
    return play_actions(
        edition.create_activated_game([make_basher(5, 4, **overrides)], [make_basher(6, 7)]), ("move N 5", dice)
    )


def test_winning_mover_stuns_enemy_and_continues(edition):
    game = move_past_enemy(edition, WIN_DICE)
    assert (get_stunned_flags(game), get_square(game, 0), get_phase(game)) == ((False, True), [5, 9], "act")


def test_losing_mover_stops_and_ends_activation(edition):
    game = move_past_enemy(edition, LOSS_DICE)
    assert (get_stunned_flags(game), get_square(game, 0), get_phase(game)) == ((True, False), [5, 6], "activate")


def test_contest_dice_sets_dice_count(edition):
    game = edition.create_activated_game([make_basher(5, 4)], [make_basher(6, 7)], {"contest_dice": 2})
    assert get_stunned_flags(play_actions(game, ("move N 5", [1, 6, 3, 3]))) == (False, True)
    assert any("1+6 against 3+3" in str(event) for event in game.events)


def test_tie_stuns_both(edition):
    assert get_stunned_flags(move_past_enemy(edition, TIE_DICE)) == (True, True)


def test_stunned_carrier_drops_skull_in_its_own_square(edition):
    game = move_past_enemy(edition, LOSS_DICE, carrying=True)
    assert (get_skull_square(game), get_basher(game, 0)["carrying"]) == ([5, 6], False)


def test_leaving_adjacent_square_contests_before_step(edition):
    game = play_actions(
        edition.create_activated_game([make_basher(5, 6)], [make_basher(5, 7)]), ("move S 3", LOSS_DICE)
    )
    assert (get_stunned_flags(game), get_square(game, 0)) == ((True, False), [5, 6])


def test_contest_order_is_origin_enemies_then_index(edition):
    game = edition.create_activated_game([make_basher(5, 6)], [make_basher(6, 8), make_basher(4, 8), make_basher(5, 5)])
    assert get_contested_enemies(play_actions(game, ("move N 1", WIN_DICE * 3))) == [2, 0, 1]


def test_stunned_mover_faces_no_further_contest(edition):
    game = edition.create_activated_game([make_basher(5, 6)], [make_basher(6, 8), make_basher(4, 8)])
    assert get_contested_enemies(play_actions(game, ("move N 1", LOSS_DICE))) == [0]


def test_standing_still_starts_no_contest(edition):
    assert "contest" not in get_event_kinds(
        play_actions(edition.create_activated_game([make_basher(5, 6)], [make_basher(5, 7)]), "end")
    )


def test_teammates_and_stunned_enemies_do_not_contest(edition):
    game = edition.create_activated_game([make_basher(5, 4), make_basher(4, 6)], [make_basher(6, 6, stunned=True)])
    assert get_event_kinds(play_actions(game, "move N 4")) == ["move"]


def test_stunned_contest_rolls_once_per_enemy_per_move(edition):
    game = edition.create_activated_game(
        [make_basher(5, 4)], [make_basher(6, 6, stunned=True)], {"stunned_contest": True}
    )
    assert get_contested_enemies(play_actions(game, ("move N 3", WIN_DICE))) == [0]
    assert get_contested_enemies(play_actions(game, "move S 2")) == []


def test_bonus_move_resets_contested_enemies():
    first_team, second_team = [make_basher(5, 5, "skull_runner")], [make_basher(6, 7)]
    game = LEAGUE.create_activated_game(first_team, second_team, {"stunned_contest": True}, skull=[5, 7])
    play_actions(game, ("move N 2", WIN_DICE), "pick up", ("move N 1", WIN_DICE))
    assert (get_contested_enemies(game), get_basher(game, 1)["tokens"]) == ([0], 2)


def test_contest_ignores_br_and_guard():
    game = LEAGUE.create_activated_game([make_basher(5, 5, "brawler")], [make_basher(5, 7, guarding=True)])
    assert get_stunned_flags(play_actions(game, ("move N 1", TIE_DICE))) == (True, True)
