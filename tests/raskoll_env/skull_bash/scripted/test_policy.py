"""The scripted bot's choices in positions with one clearly best action."""

import pytest

import raskoll_env as rk
from tests.raskoll_env.skull_bash.helpers import (
    LEAGUE,
    PIT_BRAWL,
    SMALL_PIT_VARIANTS,
    get_basher,
    get_square,
    iterate_random_states,
    make_basher,
    play_actions,
)
from tests.raskoll_env.skull_bash.reference_geometry import ReferenceBoard, rotate_position

WINNING_DICE = [6, 1] * 8


def play_bot_activation(game, dice=None):
    """Let the bot play until the current activation ends, and return the events."""
    events = []
    while not game.done and (not events or "activation" in game.position()):
        game.step(game.ask("scripted"), dice)
        events += game.events
    return events


def filter_event_details(events, event_kind):
    return [event.details for event in events if event.kind == event_kind]


def get_bot_action(game):
    return game.action_name(game.ask("scripted"))


def test_bot_activates_carrier_and_scores(edition):
    game = edition.create_game([make_basher(2, 3), make_basher(5, 8, carrying=True)], [make_basher(5, 2)])
    play_bot_activation(game)
    assert game.returns == (1, -1)


def test_bot_avoids_contests_on_route_to_goal(edition):
    game = edition.create_game([make_basher(5, 9, carrying=True)], [make_basher(5, 12), make_basher(7, 12)])
    assert not filter_event_details(play_bot_activation(game), "contest")
    assert game.returns == (1, -1)


def test_bot_picks_up_skull_before_scoring_move(edition):
    game = edition.create_game([make_basher(5, 9)], [make_basher(1, 1)], skull=[5, 9])
    play_bot_activation(game)
    assert game.returns == (1, -1)


def test_bot_routes_around_rubble():
    game = LEAGUE.create_game([make_basher(5, 8, carrying=True)], [make_basher(1, 1)], rubble=[[5, 9], [4, 9], [6, 10]])
    play_bot_activation(game)
    assert game.returns == (1, -1)


def test_bot_reaches_distant_goal_when_alternative_routes_exceed_buffer():
    rules = {"width": 25, "length": 31, "team_size": 12, "archetypes.plain": {"move": 16, "brawl": 0, "resilience": 3}}
    enemies = [make_basher(x, y) for x in range(2, 24, 4) for y in (10, 18)]
    rubble = [[x, y] for x in range(1, 25, 2) for y in (9, 13)]
    game = LEAGUE.create_game([make_basher(12, 14, carrying=True)], enemies, rules, add_reserves=False, rubble=rubble)
    play_bot_activation(game)
    assert game.returns == (1, -1)


def test_bot_scraps_last_enemy_by_surrounding_it(edition):
    first_team = [make_basher(1, 14, activated=True), make_basher(3, 10)]
    game = edition.create_game(first_team, [make_basher(0, 14, stunned=True)], add_reserves=False)
    play_bot_activation(game)
    assert game.position()["ending"] == "wipe_out"


def test_bot_risks_contest_for_goal_in_last_round():
    game = PIT_BRAWL.create_game(
        [make_basher(5, 11, carrying=True)], [make_basher(5, 12)], add_reserves=False, round=20
    )
    play_bot_activation(game, WINNING_DICE)
    assert game.returns == (1, -1)


def test_bot_picks_up_loose_skull(edition):
    game = edition.create_activated_game([make_basher(5, 2)], [make_basher(5, 12)])
    play_bot_activation(game)
    assert get_basher(game, 0)["carrying"]


def test_bot_attacks_carrier_that_is_about_to_score(edition):
    game = edition.create_game([make_basher(2, 6)], [make_basher(5, 3, carrying=True)])
    play_bot_activation(game, WINNING_DICE)
    assert not get_basher(game, 1)["carrying"]


def test_bot_defends_carrier_from_ready_enemy():
    game = PIT_BRAWL.create_game(
        [make_basher(5, 9, carrying=True, activated=True), make_basher(2, 5)], [make_basher(5, 3)]
    )
    play_bot_activation(play_actions(game, "activate 1"))
    x, y = get_square(game, 0, 1)
    assert abs(x - 5) <= 1
    assert 7 <= y <= 8


@pytest.mark.parametrize(("pass_target", "expects_pass"), [(1, True), (7, False)])
def test_bot_passes_only_when_pass_can_succeed(pass_target, expects_pass):
    first_team = [make_basher(5, 4, carrying=True), make_basher(5, 12)]
    game = PIT_BRAWL.create_game(first_team, [make_basher(0, 1, activated=True)], {"pass_target": pass_target}, False)
    assert bool(filter_event_details(play_bot_activation(game), "pass")) == expects_pass


@pytest.mark.parametrize(("pass_target", "receiver_y"), [(1, 12), (7, 12), (1, 1)])
def test_cached_plan_is_used_only_for_same_position_and_rules(pass_target, receiver_y):
    def create_game(pass_target, receiver_y):
        first_team = [make_basher(5, 4, carrying=True), make_basher(5, receiver_y)]
        return PIT_BRAWL.create_game(
            first_team, [make_basher(0, 1, activated=True)], {"pass_target": pass_target}, False
        )

    batch = rk.Batch("pit_brawl", 1)
    batch.load(create_game(1, 12).states())
    (activation,) = batch.scripted()
    game = create_game(pass_target, receiver_y)
    game.step(activation)
    batch.load(game.states())
    fresh_batch = rk.Batch("pit_brawl", 1)
    fresh_batch.load(game.states())
    assert batch.scripted() == fresh_batch.scripted()


def test_bot_slams_when_one_token_would_not_scrap():
    game = LEAGUE.create_activated_game(
        [make_basher(5, 6, "brawler")], [make_basher(5, 7, "all_rounder")], skull=[0, 7]
    )
    assert get_bot_action(play_actions(game, ("brawl N", LEAGUE.win_dice))) == "slam"


def test_bot_drafts_strongest_custom_archetype():
    large_archetype = {"move": 8, "brawl": 4, "resilience": 5}
    assert get_bot_action(rk.Game("league", {"archetypes.titan": large_archetype}, 0)) == "draft titan"


def get_used_skills(events):
    return {event_details["skill"] for event_details in filter_event_details(events, "skill")}


def test_bot_dashes_to_score_from_beyond_its_move():
    game = LEAGUE.create_game([make_basher(5, 6, "skull_runner")], [make_basher(1, 1)], skull=[5, 6])
    assert get_used_skills(play_bot_activation(game)) == {"evasive_dash"}
    assert game.returns == (1, -1)


def test_bot_sprints_to_scrap_enemy():
    game = LEAGUE.create_activated_game(
        [make_basher(5, 4, "all_rounder")], [make_basher(5, 7, tokens=1)], add_reserves=False
    )
    play_actions(game, "move N 2", ("brawl N", LEAGUE.win_dice), "stun")
    assert get_used_skills(play_bot_activation(game, LEAGUE.win_dice)) == {"unpredictable_sprint"}
    assert game.position()["ending"] == "wipe_out"


def test_bot_uses_precise_pass_and_mark_to_score():
    first_team = [make_basher(5, 4, "slicer", carrying=True), make_basher(5, 12, activated=True), {"scrapped": True}]
    game = LEAGUE.create_game(first_team, [make_basher(0, 1)], add_reserves=False, round=8)
    assert get_used_skills(play_bot_activation(game, [6, 3, 1])) == {"precise_pass"}
    assert game.returns == (1, -1)


def test_bot_guards_when_threatened():
    first_team, second_team = [make_basher(5, 7, "overwatcher")], [make_basher(x, 8, "brawler") for x in (4, 5, 6)]
    assert get_bot_action(LEAGUE.create_activated_game(first_team, second_team, skull=[0, 7])) == "guard"


def test_bot_scores_on_long_pit_without_stalling():
    escorts = [make_basher(x, y) for x in (9, 11) for y in (3, 5)]
    rules, first_team = {"width": 21, "length": 31}, [make_basher(10, 4, carrying=True), *escorts]
    game = PIT_BRAWL.create_game(first_team, [make_basher(0, 0)], rules, add_reserves=False)
    while not game.done:
        game.step(game.ask("scripted") if game.player == 0 else game.legal_actions()[-1])
    assert game.returns == (1, -1)


@pytest.mark.parametrize("variant", SMALL_PIT_VARIANTS)
def test_bot_actions_are_seat_symmetric(variant):
    name, rules = SMALL_PIT_VARIANTS[variant]
    board = ReferenceBoard.from_game(rk.Game(name, rules, 0))
    for game in iterate_random_states(name, rules, 0):
        if not game.done:
            assert get_bot_action(game) == get_bot_action(
                rk.Game(name, rules, 1, rotate_position(board, game.position()))
            )
