import pytest

import raskoll_env as rk
from tests.raskoll_env.skull_bash.helpers import (
    LEAGUE,
    begin_round,
    finish_round,
    get_basher,
    get_event_details,
    get_legal_names,
    get_phase,
    get_square,
    make_basher,
    play_actions,
)

WIN_DICE, TIE_DICE, LOSS_DICE = LEAGUE.win_dice, LEAGUE.tie_dice, LEAGUE.loss_dice


def roll_attack_bonus(game, attack_action="brawl N"):
    return get_event_details(play_actions(game, (attack_action, WIN_DICE)), "brawl")[0]["bonus"]


def test_archetypes_match_rulebook():
    archetype_cards = rk.load_rules("league").archetypes
    assert {name: (card.move, card.brawl, card.resilience, card.skill) for name, card in archetype_cards.items()} == {
        "skull_runner": (6, 0, 1, "evasive_dash"),
        "brawler": (4, 1, 2, "brutal_slam"),
        "blocker": (3, 0, 3, "immovable_object"),
        "all_rounder": (5, 0, 2, "unpredictable_sprint"),
        "slicer": (5, 0, 1, "precise_pass"),
        "overwatcher": (4, -1, 2, "pit_sight"),
        "harrier": (5, 0, 1, "distracting_advance"),
    }


def test_custom_archetype_uses_its_stats_and_skill():
    rules = {"archetypes.ogre": {"move": 2, "brawl": 3, "resilience": 4, "skill": "brutal_slam"}}
    game = LEAGUE.create_activated_game([make_basher(5, 6, "ogre")], [make_basher(5, 7)], rules)
    assert len(get_legal_names(game, "move S ")) == 2
    assert roll_attack_bonus(game) == 3
    assert "slam" in get_legal_names(game)


class TestEvasiveDash:
    def play_pick_up(self, rules=None, **overrides):
        game = LEAGUE.create_activated_game([make_basher(5, 5, "skull_runner", **overrides)], [], rules, skull=[5, 7])
        return play_actions(game, "move N 2", "pick up")

    @pytest.mark.parametrize(("rules", "expected_range"), [({}, 2), ({"dash_move": 4}, 4), ({"dash_move": 0}, 0)])
    def test_pick_up_grants_dash_move_squares(self, rules, expected_range):
        assert len(get_legal_names(self.play_pick_up(rules), "move N ")) == expected_range

    def test_first_step_consumes_dash(self):
        game = play_actions(self.play_pick_up(), "move N 1", "end")
        assert (get_basher(game, 0)["skill_used"], get_phase(game)) == (True, "activate")

    def test_declined_dash_stays_unused(self):
        game = play_actions(self.play_pick_up(), "end")
        assert (get_basher(game, 0)["skill_used"], get_phase(game)) == (False, "activate")

    def test_used_dash_is_not_offered(self):
        assert get_phase(self.play_pick_up(skill_used=True)) == "activate"

    @pytest.mark.parametrize(("dash_action", "row"), [("move N 2", 13), ("end", 11)])
    def test_dash_precedes_saved_move(self, dash_action, row):
        game = LEAGUE.create_activated_game([make_basher(5, 5, "skull_runner")], [], skull=[5, 5])
        assert get_square(play_actions(game, "pick up", dash_action, "move N 6"), 0) == [5, row]

    def test_dash_can_score(self):
        game = LEAGUE.create_activated_game([make_basher(5, 11, "skull_runner")], [], skull=[5, 12])
        assert play_actions(game, "move N 1", "pick up", "move N 2").returns == (1, -1)

    def test_mark_does_not_consume_dash(self):
        game = LEAGUE.create_activated_game([make_basher(5, 3, carrying=True), make_basher(5, 7, "skull_runner")], [])
        play_actions(game, ("pass 1", LEAGUE.catch_dice), "move N 2")
        assert (get_basher(game, 0, 1)["skill_used"], get_phase(game)) == (False, "activate")


class TestEvasiveDashAfterScatter:
    def intercept_pass(self, rules=None, passer=None, receiver=(5, 5), scatter_dice=(1, 3), **overrides):
        """Miss a pass from side 0 so that it scatters onto side 1's Skull-Runner, by default at [5, 8]."""
        runner = make_basher(5, 8, "skull_runner") | overrides
        game = LEAGUE.create_activated_game(
            [passer or make_basher(5, 2, carrying=True), make_basher(*receiver)], [runner], rules
        )
        return play_actions(game, ("pass 1", [*LEAGUE.miss_dice, *scatter_dice]))

    def test_interceptor_is_offered_dash_out_of_turn(self):
        game = self.intercept_pass()
        assert (game.player, get_phase(game), get_legal_names(game, "move E ")) == (
            1,
            "bonus_move",
            {"move E 1", "move E 2"},
        )
        assert "Blighter 0 has 2 movement left\n" in str(game)
        assert rk.Game("league", game.rules, 0, game.position()) == game

    def test_dash_uses_skill_and_returns_turn_to_passing_side(self):
        game = play_actions(self.intercept_pass(), "move E 2")
        runner = get_basher(game, 1)
        assert (runner["square"], runner["carrying"], runner["skill_used"]) == ([3, 8], True, True)
        assert (runner["activated"], game.player, get_legal_names(game)) == (False, 0, {"activate 1", "activate 2"})

    def test_declined_dash_keeps_skill(self):
        game = play_actions(self.intercept_pass(), "end")
        assert (get_basher(game, 1)["skill_used"], game.player, get_phase(game)) == (False, 0, "activate")

    @pytest.mark.parametrize("overrides", [{"skill_used": True}, {"archetype": "slicer"}, {"rules": {"dash_move": 0}}])
    def test_dash_requires_unused_skill_and_allowance(self, overrides):
        game = self.intercept_pass(**overrides)
        assert (get_basher(game, 1)["carrying"], game.player, get_phase(game)) == (True, 0, "activate")

    def test_scripted_bot_dashes_to_score(self):
        game = self.intercept_pass(None, make_basher(9, 5, carrying=True), scatter_dice=(5, 3), square=[5, 2])
        game.step(game.ask("scripted"))
        assert game.returns == (-1, 1)

    @pytest.mark.parametrize("archetype", ["blocker", "harrier"])
    def test_dash_continues_after_stunning_or_scrapping_passer(self, archetype):
        game = play_actions(
            self.intercept_pass(None, make_basher(4, 8, archetype, carrying=True)), ("move S 1", [6, 1])
        )
        assert (game.player, get_legal_names(game, "move S ")) == (1, {"move S 1"})
        assert rk.Game("league", game.rules, 0, game.position()) == game
        assert get_legal_names(play_actions(game, "end")) == {"activate 1", "activate 2"}

    def test_passer_keeps_sprint_after_dash(self):
        first_team = [make_basher(5, 5, "all_rounder", carrying=True), make_basher(1, 7)]
        game = LEAGUE.create_activated_game(
            first_team, [make_basher(5, 11, "skull_runner"), make_basher(6, 6, stunned=True)]
        )
        play_actions(game, "move N 1", ("pass 1", [*LEAGUE.miss_dice, 2, 4]), "move S 2")
        assert (game.player, get_legal_names(game)) == (0, {"brawl E", "end"})


class TestBrutalSlam:
    @pytest.mark.parametrize(
        ("choice", "rules", "token_count"), [("slam", {}, 2), ("stun", {}, 1), ("slam", {"slam_tokens": 1}, 1)]
    )
    def test_winning_brawler_can_inflict_two_tokens(self, choice, rules, token_count):
        game = LEAGUE.create_activated_game([make_basher(5, 6, "brawler")], [make_basher(5, 7)], rules)
        assert get_basher(play_actions(game, ("brawl N", WIN_DICE), choice), 1)["tokens"] == token_count

    def test_slam_scraps_resilience_two_and_is_reusable(self):
        game = LEAGUE.create_activated_game([make_basher(5, 6, "brawler")], [make_basher(5, 7, "all_rounder")])
        play_actions(game, ("brawl N", WIN_DICE), "slam")
        assert (get_basher(game, 1)["scrapped"], get_basher(game, 0)["skill_used"]) == (True, False)

    @pytest.mark.parametrize("is_stunned", [False, True])
    def test_slam_is_available_to_stunned_defender(self, is_stunned):
        game = LEAGUE.create_activated_game([make_basher(5, 6)], [make_basher(5, 7, "brawler", stunned=is_stunned)])
        assert get_basher(play_actions(game, ("brawl N", LOSS_DICE), "slam"), 0)["tokens"] == 2

    def test_slam_is_unavailable_to_opponent(self):
        game = LEAGUE.create_activated_game([make_basher(5, 6, "brawler")], [make_basher(5, 7)])
        assert "slam" not in get_legal_names(play_actions(game, ("brawl N", LOSS_DICE)))


class TestImmovableObject:
    @pytest.mark.parametrize(
        ("attacker", "rules", "expected"),
        [
            ("brawler", {}, 0),
            ("all_rounder", {}, 0),
            ("all_rounder", {"immovable": "anyone"}, -1),
            ("brawler", {"immovable_penalty": 3}, -2),
        ],
    )
    @pytest.mark.parametrize("is_stunned", [False, True])
    def test_penalty_applies_to_brawler_attack(self, attacker, rules, expected, is_stunned):
        game = LEAGUE.create_activated_game(
            [make_basher(5, 6, attacker)], [make_basher(5, 7, "blocker", stunned=is_stunned)], rules
        )
        assert roll_attack_bonus(game) == expected

    def test_penalty_does_not_apply_to_blocker_attack(self):
        assert (
            roll_attack_bonus(
                LEAGUE.create_activated_game([make_basher(5, 6, "blocker")], [make_basher(5, 7, "brawler")])
            )
            == 0
        )


class TestUnpredictableSprint:
    def move_onto_skull(self, **overrides):
        """An All-Rounder that has moved onto the Skull, beside a stunned enemy."""
        first_team, second_team = [make_basher(5, 5, "all_rounder", **overrides)], [make_basher(5, 7, stunned=True)]
        return play_actions(LEAGUE.create_activated_game(first_team, second_team, skull=[5, 6]), "move N 1")

    def test_sprint_brawl_can_follow_action(self):
        game = play_actions(self.move_onto_skull(), "pick up")
        assert get_legal_names(game) == {"brawl N", "end"}
        play_actions(game, ("brawl N", WIN_DICE), "stun")
        assert (get_basher(game, 0)["skill_used"], get_phase(game)) == (True, "activate")

    def test_sprint_brawl_can_precede_action(self):
        game = play_actions(self.move_onto_skull(), ("brawl N", WIN_DICE), "stun")
        assert get_legal_names(game) == {"brawl N", "pick up", "end"}
        play_actions(game, "pick up")
        assert (get_basher(game, 0)["skill_used"], get_phase(game)) == (True, "activate")

    def test_single_brawl_keeps_sprint(self):
        game = play_actions(self.move_onto_skull(), ("brawl N", WIN_DICE), "stun", "end")
        assert not get_basher(game, 0)["skill_used"]

    def test_sprint_allows_at_most_two_brawls(self):
        game = play_actions(self.move_onto_skull(), ("brawl N", WIN_DICE), "stun", ("brawl N", LOSS_DICE), "push N")
        assert (get_basher(game, 0)["skill_used"], get_phase(game)) == (True, "activate")

    def test_used_sprint_is_not_offered(self):
        assert get_phase(play_actions(self.move_onto_skull(skill_used=True), "pick up")) == "activate"

    def test_sprint_requires_movement(self):
        game = LEAGUE.create_activated_game([make_basher(5, 6, "all_rounder")], [make_basher(5, 7)])
        assert get_phase(play_actions(game, ("brawl N", WIN_DICE), "stun")) == "activate"

    def test_tied_brawl_ends_activation(self):
        assert get_phase(play_actions(self.move_onto_skull(), ("brawl N", TIE_DICE))) == "activate"

    def test_sprint_is_available_after_teammate_mark(self):
        first_team = [make_basher(5, 5, "all_rounder", carrying=True), make_basher(1, 6)]
        game = LEAGUE.create_activated_game(first_team, [make_basher(5, 7, stunned=True)])
        play_actions(game, "move N 1", ("pass 1", LEAGUE.catch_dice), "move N 2")
        assert get_legal_names(game) == {"brawl N", "end"}


class TestPrecisePass:
    def play_pass(self, dice, rules=None):
        game = LEAGUE.create_activated_game([make_basher(5, 2, "slicer", carrying=True), make_basher(5, 7)], [], rules)
        return play_actions(game, ("pass 1", dice))

    @pytest.mark.parametrize("first_dice", [[6, 2], [2, 6]])
    @pytest.mark.parametrize(("re_roll", "is_caught"), [(3, True), (4, False)])
    def test_failed_pass_rerolls_worst_die(self, first_dice, re_roll, is_caught):
        assert get_event_details(self.play_pass([*first_dice, re_roll]), "pass")[0]["caught"] == is_caught

    def test_successful_pass_is_not_rerolled(self):
        assert [event.dice for event in self.play_pass([2, 3, 6]).events] == [(2, 3), ()]

    def test_at_least_range_rerolls_lowest_die(self):
        game = self.play_pass([3, 1, 2], {"pass_rule": "at_least_range"})
        assert get_event_details(game, "pass")[0]["caught"]

    def test_precise_pass_is_reusable(self):
        assert not get_basher(self.play_pass([6, 2, 3]), 0)["skill_used"]


class TestPitSight:
    def play_contest(self, mover, enemy, dice, rules=None):
        game = play_actions(LEAGUE.create_activated_game([mover], [enemy], rules), ("move N 1", dice))
        return get_basher(game, 0)["tokens"], get_basher(game, 1)["tokens"]

    def test_tied_contest_stuns_only_mover(self):
        assert self.play_contest(make_basher(5, 5), make_basher(5, 7, "overwatcher"), [3, 3]) == (1, 0)

    def test_higher_roll_beats_pit_sight(self):
        assert self.play_contest(make_basher(5, 5), make_basher(5, 7, "overwatcher"), [4, 3]) == (0, 1)

    def test_pit_sight_does_not_apply_to_own_move(self):
        assert self.play_contest(make_basher(5, 5, "overwatcher"), make_basher(5, 7), [3, 3]) == (1, 1)

    def test_stunned_overwatcher_loses_pit_sight(self):
        rules = {"stunned_contest": True, "archetypes.overwatcher.resilience": 3}
        assert self.play_contest(make_basher(5, 5), make_basher(5, 7, "overwatcher", tokens=1), [3, 3], rules) == (1, 2)

    def test_pit_sight_does_not_apply_to_brawl(self):
        game = play_actions(
            LEAGUE.create_activated_game([make_basher(5, 6)], [make_basher(5, 7, "overwatcher")]), ("brawl N", TIE_DICE)
        )
        assert get_basher(game, 1)["tokens"] == 1


class TestDistractingAdvance:
    @pytest.mark.parametrize(("rules", "expected"), [({}, -1), ({"distraction_penalty": 2}, -2)])
    def test_penalty_applies_once_for_adjacent_harriers(self, rules, expected):
        second_team = [make_basher(5, 7), make_basher(4, 5, "harrier"), make_basher(6, 6, "harrier")]
        assert roll_attack_bonus(LEAGUE.create_activated_game([make_basher(5, 6)], second_team, rules)) == expected

    def test_penalty_skips_contests_and_persists_after_harrier_is_scrapped(self):
        game = LEAGUE.create_activated_game(
            [make_basher(5, 5)], [make_basher(5, 4, "harrier"), make_basher(5, 8, stunned=True)]
        )
        play_actions(game, ("move N 2", [4, 3]))
        assert get_basher(game, 1)["scrapped"]
        assert roll_attack_bonus(game) == -1

    def test_approaching_harrier_causes_no_penalty(self):
        game = LEAGUE.create_activated_game(
            [make_basher(5, 5)], [make_basher(5, 7, "harrier")], {"archetypes.harrier.resilience": 3}
        )
        assert roll_attack_bonus(play_actions(game, ("move N 1", [6, 1]))) == 0

    def test_stunned_or_friendly_harrier_causes_no_penalty(self):
        first_team, second_team = (
            [make_basher(5, 6), make_basher(5, 5, "harrier")],
            [make_basher(5, 7, "harrier", stunned=True)],
        )
        assert (
            roll_attack_bonus(
                LEAGUE.create_activated_game(first_team, second_team, {"archetypes.harrier.resilience": 3})
            )
            == 0
        )

    def test_penalty_ends_with_activation(self):
        game = LEAGUE.create_activated_game(
            [make_basher(5, 6)], [make_basher(5, 5, "harrier"), make_basher(5, 7, stunned=True)]
        )
        play_actions(game, ("brawl S", WIN_DICE), "stun")
        assert roll_attack_bonus(play_actions(begin_round(finish_round(game), 0), "activate 0")) == 0
