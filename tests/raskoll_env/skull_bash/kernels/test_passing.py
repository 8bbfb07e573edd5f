import pytest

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

PASSING_BASHER = make_basher(5, 3, carrying=True)


def is_pass_caught(edition, dice, rules=None):
    """Return whether a pass of range 4 is caught with `dice`."""
    game = play_actions(edition.create_activated_game([PASSING_BASHER, make_basher(7, 7)], [], rules), ("pass 1", dice))
    return get_basher(game, 0, 1)["carrying"]


def play_scatter(dice, second_team=(), teammates=(), rules=None, target=(5, 7)):
    game = LEAGUE.create_activated_game([PASSING_BASHER, make_basher(*target), *teammates], second_team, rules)
    return play_actions(game, ("pass 1", LEAGUE.miss_dice + dice))


def play_mark(catcher, second_team=(), rules=None):
    return play_actions(
        LEAGUE.create_activated_game([PASSING_BASHER, catcher], second_team, rules), ("pass 1", LEAGUE.catch_dice)
    )


@pytest.mark.parametrize(
    ("edition", "rules", "distance"),
    [(PIT_BRAWL, {}, 6), (LEAGUE, {}, 8), (PIT_BRAWL, {"pass_range": 9}, 9), (LEAGUE, {"pass_range": 2}, 2)],
)
def test_pass_range_limits_receivers(edition, rules, distance):
    first_team = [make_basher(5, 1, carrying=True), make_basher(7, 1 + distance), make_basher(5, 2 + distance)]
    assert get_legal_names(edition.create_activated_game(first_team, [], rules), "pass") - {"pass 3"} == {"pass 1"}


def test_stunned_or_scrapped_teammate_cannot_be_target(edition):
    first_team = [make_basher(5, 9, carrying=True), make_basher(5, 7, stunned=True), {"scrapped": True}]
    assert not get_legal_names(edition.create_activated_game(first_team, []), "pass")


def test_pass_ignores_enemies_and_keeps_catcher_activation(edition):
    game = edition.create_activated_game([PASSING_BASHER, make_basher(5, 7)], [make_basher(5, 4), make_basher(5, 6)])
    catcher = get_basher(play_actions(game, ("pass 1", edition.catch_dice)), 0, 1)
    assert (catcher["carrying"], catcher["activated"], get_skull_square(game)) == (True, False, [5, 7])
    assert get_phase(game) == "activate"


def test_pit_brawl_pass_requires_four_or_more():
    assert [is_pass_caught(PIT_BRAWL, [die_face]) for die_face in range(1, 7)] == [False] * 3 + [True] * 3


def test_missed_pit_brawl_pass_drops_in_passers_square():
    game = play_actions(PIT_BRAWL.create_activated_game([PASSING_BASHER, make_basher(7, 7)], []), ("pass 1", [3]))
    assert (get_skull_square(game), get_basher(game, 0)["carrying"], get_basher(game, 0)["stunned"]) == (
        [5, 3],
        False,
        False,
    )


def test_pass_target_and_pass_dice_set_pit_brawl_roll():
    rules = {"pass_dice": 2, "pass_target": 9}
    assert is_pass_caught(PIT_BRAWL, [4, 5], rules)
    assert not is_pass_caught(PIT_BRAWL, [4, 4], rules)


def test_league_pass_requires_two_dice_at_most_range():
    assert is_pass_caught(LEAGUE, [1, 3])
    assert not is_pass_caught(LEAGUE, [2, 3])


def test_pass_dice_sets_league_roll():
    assert is_pass_caught(LEAGUE, [4, 6], {"pass_dice": 1})


def test_at_least_range_inverts_comparison():
    assert is_pass_caught(LEAGUE, [1, 3], {"pass_rule": "at_least_range"})
    assert not is_pass_caught(LEAGUE, [1, 2], {"pass_rule": "at_least_range"})


SCATTER_TABLE = {1: [5, 9], 2: [7, 9], 3: [7, 7], 4: [7, 5], 5: [5, 5], 6: [3, 5]}


@pytest.mark.parametrize(("die_face", "landing_square"), SCATTER_TABLE.items())
def test_miss_scatters_from_target_clockwise_from_north(die_face, landing_square):
    assert get_skull_square(play_scatter([die_face, 2])) == landing_square


@pytest.mark.parametrize(("die_face", "landing_square"), SCATTER_TABLE.items())
def test_scatter_direction_is_relative_to_passer(die_face, landing_square):
    game = LEAGUE.create_activated_game([], [make_basher(5, 11, carrying=True), make_basher(5, 7)], to_move=1)
    assert get_skull_square(play_actions(game, ("pass 1", [6, 6, die_face, 2]))) == [
        10 - landing_square[0],
        14 - landing_square[1],
    ]


@pytest.mark.parametrize(("die_face", "landing_square"), [(1, [5, 9]), (7, [3, 7]), (8, [3, 9])])
def test_d8_scatter_adds_west_and_north_west(die_face, landing_square):
    assert get_skull_square(play_scatter([die_face, 2], rules={"scatter": "d8"})) == landing_square


def test_scatter_length_sets_die_for_distance():
    assert get_skull_square(play_scatter([5, 7], rules={"scatter_length": 8})) == [5, 0]
    with pytest.raises(ValueError, match="d3"):
        play_scatter([1, 4], rules={"scatter_length": 3})


def test_scatter_ignores_bashers_in_path():
    assert get_skull_square(play_scatter([1, 6], second_team=[make_basher(5, 9)], teammates=[make_basher(5, 10)])) == [
        5,
        13,
    ]


def test_scatter_stops_at_edge():
    assert get_skull_square(play_scatter([2, 6], target=(8, 7))) == [10, 9]


def test_unstunned_enemy_under_scatter_takes_skull():
    assert get_basher(play_scatter([1, 3], second_team=[make_basher(5, 10)]), 1)["carrying"]


@pytest.mark.parametrize(
    "occupants", [{"second_team": [make_basher(5, 10, stunned=True)]}, {"teammates": [make_basher(5, 10)]}], ids=str
)
def test_scatter_onto_teammate_or_stunned_enemy_leaves_skull_loose(occupants):
    position = play_scatter([1, 3], **occupants).position()
    assert position["skull"] == [5, 10]
    assert not any(basher["carrying"] for team in position["bashers"] for basher in team)


def test_uncontested_catch_grants_two_square_mark():
    game = play_mark(make_basher(5, 7))
    assert get_legal_names(game, "move N ") == {"move N 1", "move N 2"}
    assert get_legal_names(game) - get_legal_names(game, "move") == {"end"}
    play_actions(game, "move N 1", "move E 1")
    assert (get_square(game, 0, 1), get_skull_square(game), get_phase(game)) == ([6, 8], [6, 8], "activate")
    assert "activate 1" in get_legal_names(game)


def test_mark_can_be_declined():
    game = play_actions(play_mark(make_basher(5, 7)), "end")
    assert (get_square(game, 0, 1), get_phase(game)) == ([5, 7], "activate")


def test_activated_catcher_still_gets_mark():
    assert get_phase(play_mark(make_basher(5, 7, activated=True))) == "bonus_move"


@pytest.mark.parametrize("is_stunned", [False, True])
def test_only_unstunned_enemy_beside_catcher_denies_mark(is_stunned):
    assert (
        "mark" in get_event_kinds(play_mark(make_basher(5, 7), [make_basher(6, 8, stunned=is_stunned)]))
    ) == is_stunned


@pytest.mark.parametrize(("mark_move", "expected_range"), [(0, 0), (1, 1), (5, 3)])
def test_mark_allowance_is_minimum_of_mark_move_and_move(mark_move, expected_range):
    assert (
        len(get_legal_names(play_mark(make_basher(5, 7, "blocker"), rules={"mark_move": mark_move}), "move N "))
        == expected_range
    )


def test_mark_move_triggers_contests():
    game = play_actions(play_mark(make_basher(5, 7), [make_basher(5, 9)]), ("move N 1", [1, 6]))
    assert (get_basher(game, 0, 1)["stunned"], get_skull_square(game), get_phase(game)) == (True, [5, 8], "activate")


def test_mark_can_score():
    game = LEAGUE.create_activated_game([make_basher(5, 8, carrying=True), make_basher(5, 12)], [])
    assert play_actions(game, ("pass 1", LEAGUE.catch_dice), "move N 2").returns == (1, -1)


@pytest.mark.parametrize(("action", "is_guarding"), [("end", True), ("move N 1", False)])
def test_mark_move_clears_guard(action, is_guarding):
    assert (
        get_basher(play_actions(play_mark(make_basher(5, 7, guarding=True)), action), 0, 1)["guarding"] == is_guarding
    )


def test_pit_brawl_has_no_mark():
    game = play_actions(PIT_BRAWL.create_activated_game([PASSING_BASHER, make_basher(5, 7)], []), ("pass 1", [6]))
    assert get_event_kinds(game) == ["pass"]
