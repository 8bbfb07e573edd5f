"""Abilities with modifiers: their conditions, targets, dice and use limits."""

import pytest

from raskoll_env.core.kernel.probability import PROBABILITY_ONE
from raskoll_env.skull_bash.rendering.kernel_records import load_records
from raskoll_env.skull_bash.scripted.probabilities import compute_brawl_odds
from tests.raskoll_env.skull_bash.ability_examples import ENCUMBERED, give_to_everyone, give_to_hero
from tests.raskoll_env.skull_bash.helpers import (
    LEAGUE,
    PIT_BRAWL,
    begin_round,
    compute_distribution,
    finish_round,
    get_basher,
    get_event_details,
    get_legal_names,
    get_phase,
    make_basher,
    play_actions,
)

ENCUMBERED_RULES = {"abilities.encumbered": ENCUMBERED}
DISTANT_ENEMY = make_basher(0, 13)


def get_allowance(game):
    return game.position()["activation"]["moves_left"]


def compute_margins(game, action, kind):
    """Return the probabilities of a win and of a tie in the roll of `action`."""
    margins = compute_distribution(game, action, lambda successor: get_event_details(successor, kind)[0]["margin"])
    return margins.get(1, 0), margins.get(0, 0)


def test_an_encumbered_carrier_moves_two_less(edition):
    team = [make_basher(5, 4, carrying=True), make_basher(8, 4)]
    game = edition.create_game(team, [DISTANT_ENEMY], ENCUMBERED_RULES)
    assert get_allowance(play_actions(game.copy(), "activate 1")) == 6
    assert get_legal_names(play_actions(game, "activate 0"), "move N ") == {f"move N {n}" for n in range(1, 5)}
    assert str(play_actions(game, "move N 1").events[0]) == "Encumbered affects Dog 0."
    assert get_allowance(game) == 3


@pytest.mark.parametrize(("is_carrying", "action", "allowances"), [(False, "pick up", (6, 4)), (True, "drop", (4, 6))])
def test_gaining_or_dropping_the_skull_changes_the_move_that_follows(edition, is_carrying, action, allowances):
    game = edition.create_activated_game([make_basher(5, 7, carrying=is_carrying)], [DISTANT_ENEMY], ENCUMBERED_RULES)
    assert (get_allowance(game), get_allowance(play_actions(game, action))) == allowances


def test_a_basher_runs_its_whole_move_to_the_skull_and_stops_there(edition):
    game = edition.create_activated_game([make_basher(5, 1)], [DISTANT_ENEMY], ENCUMBERED_RULES)
    play_actions(game, "move N 6", "pick up")
    assert get_basher(game, 0)["carrying"]
    assert get_phase(game) == "activate"


def test_the_move_after_an_evasive_dash_is_encumbered():
    game = LEAGUE.create_activated_game([make_basher(5, 7, "skull_runner")], [DISTANT_ENEMY], ENCUMBERED_RULES)
    assert get_allowance(play_actions(game, "pick up")) == 2
    assert get_allowance(play_actions(game, "move N 2")) == 4


def test_move_is_never_negative(edition):
    rules = give_to_everyone(move=-16)
    assert not get_legal_names(edition.create_activated_game([make_basher(5, 4)], [DISTANT_ENEMY], rules), "move")


@pytest.mark.parametrize(
    ("ability", "applies"),
    [
        ({"when": ["own_half"]}, True),
        ({"when": ["enemy_half"]}, False),
        ({"when": ["near_ally"]}, False),
        ({"when": ["near_ally"], "near": 2}, True),
        ({"when": ["near_enemy", "not_carrying"]}, True),
        ({"when": ["outnumbered"]}, True),
        ({"when": ["outnumbered"], "near": 2}, False),
        ({"when": ["leading"]}, True),
        ({"when": ["last"]}, False),
        ({"when": ["damaged"]}, False),
        ({"from_round": 3}, True),
        ({"from_round": 4}, False),
        ({"enabled": False}, False),
    ],
)
def test_conditions(ability, applies):
    enemies = [make_basher(5, 5), make_basher(4, 5), {"scrapped": True}]
    team = [make_basher(5, 4, "hero"), make_basher(7, 4)]
    game = LEAGUE.create_activated_game(team, enemies, give_to_hero(move=1, **ability), round=3)
    assert get_allowance(game) == 6 + applies


@pytest.mark.parametrize(("affects", "allowances"), [("allies", [7, 7, 7, 6]), ("enemies", [7, 6, 6, 6])])
def test_an_area_ability_reaches_its_range_and_counts_once(affects, allowances):
    team = [make_basher(3, 4, "hero"), make_basher(5, 4, "hero"), make_basher(4, 2), make_basher(8, 4)]
    game = LEAGUE.create_game(team, [make_basher(1, 6, "hero")], give_to_hero(move=1, affects=affects, within=2))
    assert [get_allowance(play_actions(game.copy(), f"activate {index}")) for index in range(4)] == allowances


WIN, TIE = 15 / 36, 6 / 36  # of one die against one


@pytest.mark.parametrize(
    ("ability", "odds"),
    [
        ({"when": ["attacking"], "brawl": 1}, (21 / 36, 5 / 36)),
        ({"when": ["attacking"], "affects": "opponent", "brawl": -1}, (21 / 36, 5 / 36)),
        ({"when": ["defending"], "extra_die": ["brawl"]}, (20 / 216, 15 / 216)),
        ({"when": ["attacking"], "wins_ties": ["brawl"]}, (WIN + TIE, 0)),
        ({"wins_ties": ["brawl"]}, (WIN, TIE)),
        ({"when": ["attacking"], "reroll": ["brawl"]}, (WIN + WIN * WIN, TIE + WIN * TIE)),
        ({"when": ["defending"], "reroll": ["brawl"]}, (WIN * WIN, TIE + WIN * TIE)),
        ({"reroll": ["brawl"]}, (WIN**2 + 2 * WIN**3, TIE * (1 + 2 * WIN + 2 * WIN**2))),
        ({"when": ["attacking"], "contest": 3, "reroll": ["contest"]}, (WIN, TIE)),
    ],
)
def test_exact_brawl_odds_and_those_of_the_bot(ability, odds):
    game = PIT_BRAWL.create_activated_game([make_basher(5, 4)], [make_basher(5, 5)], give_to_everyone(**ability))
    assert compute_margins(game, "brawl N", "brawl") == pytest.approx(odds)
    bot_odds = compute_brawl_odds(*load_records(game.rules, game.position()), 0, game.rules.team_size)
    assert [int(probability) / PROBABILITY_ONE for probability in bot_odds] == pytest.approx(odds, abs=1e-3)


def test_a_contest_shows_its_bonus_and_extra_die():
    rules = give_to_everyone(when=["defending"], contest=-2, extra_die=["contest"])
    game = PIT_BRAWL.create_activated_game([make_basher(5, 3)], [make_basher(5, 5)], rules)
    play_actions(game, ("move N 1", [4, 2, 3]))
    assert "Dog 0 is contested by Blighter 0 and wins (4, modified by +2, against 2+3)." in map(str, game.events)
    assert get_event_details(game, "contest")[0]["enemy_dice"] == 2


@pytest.mark.parametrize(("game_edition", "probability"), [(PIT_BRAWL, 4 / 6), (LEAGUE, 10 / 36)])
def test_a_pass_bonus_helps_whether_dice_must_be_high_or_low(game_edition, probability):
    team = [make_basher(5, 4, carrying=True), make_basher(5, 8)]
    game = game_edition.create_activated_game(team, [DISTANT_ENEMY], give_to_everyone(**{"pass": 1}))
    catches = compute_distribution(game, "pass 1", lambda successor: get_event_details(successor, "pass")[0]["caught"])
    assert catches[True] == pytest.approx(probability)


def test_range_changes_the_legal_passes():
    team = [make_basher(5, 2, carrying=True), make_basher(5, 10), make_basher(5, 11)]
    game = PIT_BRAWL.create_activated_game(team, [DISTANT_ENEMY], give_to_everyone(range=2))
    assert get_legal_names(game, "pass") == {"pass 1", "pass 3"}


@pytest.mark.parametrize(
    ("ability", "token_count"),
    [({"damage": 1}, 2), ({"damage": -1}, 0), ({"damage": 1, "during": ["contest"]}, 1)],
)
def test_damage_changes_the_tokens_of_a_stun(ability, token_count):
    game = LEAGUE.create_activated_game([make_basher(5, 4, "hero")], [make_basher(5, 5)], give_to_hero(**ability))
    assert get_basher(play_actions(game, ("brawl N", LEAGUE.win_dice), "stun"), 1)["tokens"] == token_count


@pytest.mark.parametrize("is_carrying", [False, True])
def test_resilience_is_tested_before_the_token_costs_the_skull(is_carrying):
    rules = give_to_everyone(when=["carrying"], resilience=1)
    game = LEAGUE.create_activated_game([make_basher(5, 4)], [make_basher(5, 5, "slicer", carrying=is_carrying)], rules)
    assert get_basher(play_actions(game, ("brawl N", LEAGUE.win_dice), "stun"), 1)["scrapped"] != is_carrying


@pytest.mark.parametrize(("limit_key", "allowances"), [("uses_per_game", [8, 8, 6]), ("uses_per_round", [8, 8, 8])])
def test_a_use_limit_spans_its_period(limit_key, allowances):
    game = LEAGUE.create_game([make_basher(5, 1, "hero")], [DISTANT_ENEMY], give_to_hero(move=2, **{limit_key: 2}))
    for allowance in allowances:
        assert get_allowance(play_actions(game, "activate 0")) == allowance
        begin_round(finish_round(play_actions(game, "move N 1", "move N 1", "end")), 0)


def test_a_modifier_that_leaves_no_move_counts_a_use(edition):
    game = edition.create_activated_game(
        [make_basher(5, 4)], [DISTANT_ENEMY], give_to_everyone(move=-6, uses_per_game=1)
    )
    assert get_basher(play_actions(game, "end"), 0)["uses_this_game"] == {"trick": 1}


def test_one_roll_counts_one_use_and_only_if_the_ability_acts():
    def play_brawl(die_faces, **ability):
        rules = give_to_hero(reroll=["brawl"], uses_per_game=3, **ability)
        game = LEAGUE.create_activated_game([make_basher(5, 4, "hero")], [make_basher(5, 5)], rules)
        return get_basher(play_actions(game, ("brawl N", die_faces)), 0).get("uses_this_game")

    assert play_brawl(LEAGUE.win_dice) is None
    assert play_brawl(LEAGUE.loss_dice + LEAGUE.win_dice) == {"trick": 1}
    assert play_brawl(LEAGUE.loss_dice + LEAGUE.win_dice, brawl=1) == {"trick": 1}
