from itertools import product

import pytest
from pytest import approx  # noqa: PT013

from tests.raskoll_env.skull_bash.helpers import (
    LEAGUE,
    PIT_BRAWL,
    compute_distribution,
    get_basher,
    get_event_details,
    get_skull_square,
    make_basher,
)


def approximate_margins(outcome_count, win_count, tie_count, loss_count):
    return approx(
        {1: win_count / outcome_count, 0: tie_count / outcome_count, -1: loss_count / outcome_count}, abs=1e-12
    )


def compute_brawl_distribution(edition, attacker, defender):
    game = edition.create_activated_game([attacker], [defender])
    return compute_distribution(game, "brawl N", lambda next_game: get_event_details(next_game, "brawl")[0]["margin"])


def compute_catch_probability(edition, distance, archetype=None, rules=None):
    game = edition.create_activated_game(
        [make_basher(5, 3, archetype, carrying=True), make_basher(5, 3 + distance)], [], rules
    )
    return compute_distribution(game, "pass 1", lambda next_game: get_basher(next_game, 0, 1)["carrying"]).get(True, 0)


def test_contest_distribution_is_symmetric(edition):
    game = edition.create_activated_game([make_basher(5, 5)], [make_basher(5, 7)])
    actual_distribution = compute_distribution(
        game, "move N 1", lambda next_game: get_event_details(next_game, "contest")[0]["margin"]
    )
    assert actual_distribution == approximate_margins(36, 15, 6, 15)


def test_consecutive_contest_probabilities_multiply(edition):
    game = edition.create_activated_game(
        [make_basher(5, 5)], [make_basher(4, 7), make_basher(6, 7), make_basher(6, 10)]
    )
    assert compute_distribution(game, "move N 4", lambda next_game: get_basher(next_game, 0)["stunned"])[
        False
    ] == approx((15 / 36) ** 3)


def test_pit_sight_wins_ties():
    game = LEAGUE.create_activated_game([make_basher(5, 5)], [make_basher(5, 7, "overwatcher")])
    assert compute_distribution(game, "move N 1", lambda next_game: get_basher(next_game, 1)["stunned"])[
        False
    ] == approx(21 / 36)


def test_pit_brawl_attack_distribution_is_symmetric():
    assert compute_brawl_distribution(PIT_BRAWL, make_basher(5, 6), make_basher(5, 7)) == approximate_margins(
        36, 15, 6, 15
    )


def test_block_shifts_distribution_to_defender():
    assert compute_brawl_distribution(
        PIT_BRAWL, make_basher(5, 6), make_basher(5, 7, guarding=True)
    ) == approximate_margins(36, 10, 5, 21)


@pytest.mark.parametrize(
    ("attacker", "defender", "outcome_count"),
    [
        ("plain", "plain", (575, 146, 575)),
        ("brawler", "plain", (721, 140, 435)),
        ("brawler", "blocker", (575, 146, 575)),
        ("overwatcher", "plain", (435, 140, 721)),
    ],
)
def test_league_attack_follows_net_modifier(attacker, defender, outcome_count):
    assert compute_brawl_distribution(
        LEAGUE, make_basher(5, 6, attacker), make_basher(5, 7, defender)
    ) == approximate_margins(1296, *outcome_count)


def test_guard_shifts_distribution_to_defender():
    assert compute_brawl_distribution(
        LEAGUE, make_basher(5, 6), make_basher(5, 7, guarding=True)
    ) == approximate_margins(216, 20, 15, 181)


@pytest.mark.parametrize("distance", [1, 6])
def test_pit_brawl_pass_probability_is_half_at_any_range(distance):
    assert compute_catch_probability(PIT_BRAWL, distance) == approx(1 / 2)


@pytest.mark.parametrize(("distance", "outcome_count"), list(enumerate([0, 1, 3, 6, 10, 15, 21, 26], 1)))
def test_league_pass_probability_increases_with_range(distance, outcome_count):
    assert compute_catch_probability(LEAGUE, distance) == approx(outcome_count / 36)


@pytest.mark.parametrize("distance", [1, 2, 5, 8])
def test_precise_pass_probability_matches_best_die_reroll(distance):
    rolls = product(range(1, 7), repeat=3)
    outcome_count = sum(
        first_face + second_face <= distance or min(first_face, second_face) + reroll_face <= distance
        for first_face, second_face, reroll_face in rolls
    )
    assert compute_catch_probability(LEAGUE, distance, "slicer") == approx(outcome_count / 216)


def test_at_least_range_makes_short_pass_certain():
    rules = {"pass_rule": "at_least_range"}
    assert [compute_catch_probability(LEAGUE, distance, rules=rules) for distance in (2, 8)] == approx([1, 15 / 36])


@pytest.mark.parametrize(("scatter_die", "landing_count"), [("d6", 36), ("d8", 48)])
def test_scatter_distribution_is_uniform(scatter_die, landing_count):
    first_team = [make_basher(7, 6, carrying=True), make_basher(7, 7)]
    game = LEAGUE.create_activated_game(first_team, [], {"width": 15, "scatter": scatter_die})
    actual_distribution = compute_distribution(game, "pass 1", lambda next_game: tuple(get_skull_square(next_game)))
    assert list(actual_distribution.values()) == approx([1 / landing_count] * landing_count)


def test_initiative_distribution_is_uniform(edition):
    game = edition.create_activated_game([make_basher(5, 3)], [make_basher(5, 11, activated=True)], add_reserves=False)
    assert sorted((next_game.player, probability) for probability, next_game in game.outcomes("end")) == [
        (0, 0.5),
        (1, 0.5),
    ]
