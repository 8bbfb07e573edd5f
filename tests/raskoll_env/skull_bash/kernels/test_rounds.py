"""Initiative, the order of play, and how long a stun lasts."""

import pytest

from tests.raskoll_env.skull_bash.helpers import (
    LEAGUE,
    PIT_BRAWL,
    begin_round,
    finish_round,
    get_basher,
    get_legal_names,
    get_phase,
    make_basher,
    play_actions,
    skip_activation,
)

FREE_CHOICE = {"activation": "free_choice"}


def collect_turn_order(game):
    sides = []
    while get_phase(game) == "activate":
        sides.append(game.player)
        skip_activation(game)
    return sides


def create_last_activation(edition):
    return edition.create_activated_game([make_basher(5, 3)], [make_basher(5, 11, activated=True)], add_reserves=False)


def stun_enemy(edition, **overrides):
    return play_actions(
        edition.create_activated_game([make_basher(5, 6)], [make_basher(5, 7, **overrides)]),
        ("brawl N", edition.win_dice),
        "stun",
    )


@pytest.mark.parametrize(
    ("dice", "winning_side"), [([5, 2], 0), ([2, 5], 1), ([3, 3, 1, 2], 1), ([3, 3, 5, 5, 4], 0), ([3, 3, 5, 5, 3], 1)]
)
def test_higher_roll_wins_initiative_and_ties_reroll(edition, dice, winning_side):
    game = play_actions(create_last_activation(edition), ("end", dice))
    assert (game.player, game.position()["round"]) == (winning_side, 2)


@pytest.mark.parametrize(("choice", "starting_side"), [("go first", 1), ("go second", 0)])
def test_initiatives_winner_chooses_who_starts(edition, choice, starting_side):
    game = play_actions(create_last_activation(edition), ("end", [1, 6]))
    assert get_legal_names(game) == {"go first", "go second"}
    assert (play_actions(game, choice).player, get_legal_names(game)) == (starting_side, {"activate 0"})


def test_pit_brawl_sides_alternate_and_longer_team_finishes():
    game = PIT_BRAWL.create_game(
        [make_basher(2, 3), make_basher(4, 3), make_basher(6, 3)], [make_basher(5, 11)], to_move=1
    )
    assert collect_turn_order(game) == [1, 0, 1, 0, 0, 0]


def test_league_side_activates_its_whole_team_in_its_turn():
    game = LEAGUE.create_game([make_basher(2, 3), make_basher(4, 3)], [make_basher(5, 11)], to_move=1)
    assert collect_turn_order(game) == [1, 1, 0, 0, 0]


def test_each_basher_activates_once_round_in_any_order(edition):
    game = edition.create_game(
        [make_basher(2, 3), make_basher(4, 3), make_basher(6, 3)],
        [make_basher(5, 11, stunned=True)],
        add_reserves=False,
    )
    assert get_legal_names(play_actions(game, "activate 1", "end")) == {"activate 0", "activate 2"}


def test_free_choice_allows_repeats_up_to_team_size():
    game = PIT_BRAWL.create_game(
        [make_basher(5, 3)], [make_basher(5, 11)], FREE_CHOICE | {"team_size": 3}, add_reserves=False
    )
    assert collect_turn_order(game) == [0, 1] * 3
    assert collect_turn_order(begin_round(game, 1)) == [1, 0] * 3


def test_free_choice_excludes_stunned_basher():
    game = PIT_BRAWL.create_game([make_basher(5, 3, stunned=True), make_basher(6, 3, activated=True)], [], FREE_CHOICE)
    assert get_legal_names(game) == {"activate 1", "activate 2"}


def test_round_without_ready_bashers_is_skipped(edition):
    teams = [make_basher(5, 3, stunned=True)], [make_basher(5, 11, stunned=True)]
    game = play_actions(edition.create_game(*teams, add_reserves=False, phase="initiative"), "go first")
    assert (get_phase(game), game.position()["round"]) == ("initiative", 2)


class TestPitBrawlStuns:
    def test_stun_before_activation_skips_current_round(self):
        game = stun_enemy(PIT_BRAWL)
        assert (game.player, get_legal_names(game)) == (1, {"activate 1"})
        assert not get_basher(finish_round(game), 1)["stunned"]

    def test_stun_after_activation_skips_next_round(self):
        game = begin_round(finish_round(stun_enemy(PIT_BRAWL, activated=True)), 1)
        assert get_legal_names(game) == {"activate 1"}
        assert not get_basher(finish_round(game), 1)["stunned"]

    def test_stuns_neither_stack_nor_scrap(self):
        game = finish_round(stun_enemy(PIT_BRAWL, stunned=True))
        assert "activate 0" in get_legal_names(begin_round(game, 1))


class TestStunnedTokens:
    def collect_turn_states(self, game, side, starting_sides):
        """Basher 0's tokens as each of its side's coming turns opens, and whether it may act."""
        turn_states, starting_sides, current_side = [], list(starting_sides), game.player
        while starting_sides or get_phase(game) == "activate":
            if get_phase(game) == "initiative":
                current_side = None
                begin_round(game, starting_sides.pop(0))
            if game.player == side != current_side:
                turn_states.append((get_basher(game, side)["tokens"], "activate 0" in get_legal_names(game)))
            current_side = game.player
            skip_activation(game)
        return turn_states

    @pytest.mark.parametrize("starting_side", [0, 1])
    def test_stunned_basher_skips_one_turn_then_recovers(self, starting_side):
        assert self.collect_turn_states(stun_enemy(LEAGUE), 1, [starting_side]) == [(1, False), (0, True)]

    def test_stun_in_own_turn_skips_next_turn(self):
        game = play_actions(
            LEAGUE.create_activated_game([make_basher(5, 6)], [make_basher(5, 7)]),
            ("brawl N", LEAGUE.loss_dice),
            "stun",
        )
        assert self.collect_turn_states(game, 0, [0, 0]) == [(1, False), (0, True)]

    def test_stun_in_own_turn_cancels_unspent_activation(self):
        game = LEAGUE.create_game([make_basher(5, 7), make_basher(5, 3, carrying=True)], [make_basher(5, 9)])
        play_actions(game, "activate 1", ("pass 0", LEAGUE.catch_dice), ("move N 1", [1, 6]))
        assert get_legal_names(game) == {"activate 2"}
        assert self.collect_turn_states(game, 0, [1, 1]) == [(1, False), (0, True)]

    def test_tokens_persist_through_enemy_turn(self):
        game = begin_round(finish_round(stun_enemy(LEAGUE)), 0)
        assert get_basher(game, 1)["tokens"] == 1

    def test_additional_token_restarts_recovery(self):
        game = begin_round(finish_round(stun_enemy(LEAGUE)), 0)
        play_actions(game, "activate 0", ("brawl N", LEAGUE.win_dice), "stun")
        assert self.collect_turn_states(game, 1, [1]) == [(2, False), (0, True)]

    @pytest.mark.parametrize(
        ("archetype", "token_count", "is_scrapped"),
        [("slicer", 0, True), ("brawler", 0, False), ("brawler", 1, True), ("blocker", 1, False), ("blocker", 2, True)],
    )
    def test_tokens_that_reach_resilience_scrap(self, archetype, token_count, is_scrapped):
        assert get_basher(stun_enemy(LEAGUE, archetype=archetype, tokens=token_count), 1)["scrapped"] == is_scrapped

    def test_excess_tokens_scrap_and_drop_skull(self):
        game = LEAGUE.create_activated_game(
            [make_basher(5, 5, "brawler")], [make_basher(5, 6, "harrier", carrying=True)]
        )
        position = play_actions(game, ("brawl N", LEAGUE.win_dice), "slam").position()
        assert (position["bashers"][1][0]["square"], position["skull"]) == (None, [5, 6])
