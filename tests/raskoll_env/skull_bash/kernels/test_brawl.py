import pytest

from tests.raskoll_env.skull_bash.helpers import (
    LEAGUE,
    PIT_BRAWL,
    begin_round,
    finish_round,
    get_basher,
    get_event_details,
    get_event_kinds,
    get_legal_names,
    get_phase,
    get_skull_square,
    get_square,
    make_basher,
    play_actions,
    skip_activation,
)


def play_brawl(edition, dice, attacker=None, defender=None, rules=None):
    game = edition.create_activated_game(
        [make_basher(5, 6, **attacker or {})], [make_basher(5, 7, **defender or {})], rules
    )
    return play_actions(game, ("brawl N", dice))


def get_margin(game):
    return get_event_details(game, "brawl")[0]["margin"]


def test_brawl_targets_are_adjacent_enemies(edition):
    game = edition.create_activated_game(
        [make_basher(5, 6), make_basher(4, 6)], [make_basher(6, 7), make_basher(5, 5, stunned=True), make_basher(5, 8)]
    )
    assert get_legal_names(game, "brawl") == {"brawl NE", "brawl S"}


def test_stun_choice_stuns_loser_and_ends_activation(edition):
    game = play_actions(play_brawl(edition, edition.win_dice), "stun")
    assert (get_basher(game, 1)["stunned"], get_square(game, 1), get_phase(game)) == (True, [5, 7], "activate")


def test_push_choice_moves_loser(edition):
    game = play_actions(play_brawl(edition, edition.win_dice), "push NE")
    assert (get_basher(game, 1)["stunned"], get_square(game, 1), get_square(game, 0)) == (False, [6, 8], [5, 6])


def test_winning_defender_chooses_out_of_turn_in_its_own_directions(edition):
    game = play_brawl(edition, edition.loss_dice)
    assert (game.player, get_legal_names(game)) == (1, {"stun", "push N", "push NE", "push NW"})
    assert get_square(play_actions(game, "push NE"), 0) == [4, 5]
    assert game.player == (0 if edition is LEAGUE else 1)


def test_stunned_defender_can_win_and_choose(edition):
    game = play_actions(play_brawl(edition, edition.loss_dice, defender={"stunned": True}), "stun")
    assert get_basher(game, 0)["stunned"]


def test_tie_stuns_both_with_no_choice(edition):
    game = play_brawl(edition, edition.tie_dice)
    assert get_basher(game, 0)["stunned"]
    assert (get_basher(game, 1)["stunned"], get_phase(game)) == (True, "activate")


def test_push_goes_to_any_empty_neighbor_farther_from_winner(edition):
    game = play_actions(
        edition.create_activated_game([make_basher(5, 6), make_basher(7, 8)], [make_basher(6, 7)]),
        ("brawl NE", edition.win_dice),
    )
    assert get_legal_names(game, "push") == {"push NW", "push N", "push E", "push SE"}


def test_blocked_push_leaves_only_stun(edition):
    game = play_actions(
        edition.create_activated_game([make_basher(9, 6)], [make_basher(10, 6)]), ("brawl E", edition.win_dice)
    )
    assert get_legal_names(game) == {"stun"}


def test_being_pushed_starts_no_contest(edition):
    game = edition.create_activated_game([make_basher(5, 6), make_basher(5, 9)], [make_basher(5, 7)])
    assert get_event_kinds(play_actions(game, ("brawl N", edition.win_dice), "push N")) == ["push"]


@pytest.mark.parametrize("choice", ["stun", "push N"])
def test_losing_carrier_drops_skull_on_its_square(edition, choice):
    game = play_actions(play_brawl(edition, edition.win_dice, defender={"carrying": True}), choice)
    assert (get_skull_square(game), get_basher(game, 1)["carrying"]) == ([5, 7], False)


def test_winning_carrier_keeps_skull(edition):
    game = play_actions(play_brawl(edition, edition.win_dice, attacker={"carrying": True}), "stun")
    assert get_basher(game, 0)["carrying"]


def test_only_attacker_adds_br():
    brawler, overwatcher = {"archetype": "brawler"}, {"archetype": "overwatcher"}
    assert get_margin(play_brawl(LEAGUE, LEAGUE.tie_dice, attacker=brawler)) == 1
    assert get_margin(play_brawl(LEAGUE, LEAGUE.tie_dice, attacker=overwatcher)) == -1
    assert get_margin(play_brawl(LEAGUE, LEAGUE.tie_dice, defender=brawler)) == 0


def test_defender_adds_br_applies_both_modifiers():
    game = play_brawl(LEAGUE, LEAGUE.tie_dice, {}, {"archetype": "brawler"}, {"defender_adds_br": True})
    assert get_margin(game) == -1


def test_brawl_dice_sets_dice_count(edition):
    game = play_brawl(edition, [1, 1, 6, 2, 2, 3], rules={"brawl_dice": 3})
    assert (get_margin(game), len(game.events[0].dice)) == (1, 6)


@pytest.mark.parametrize(("rules", "tie_dice"), [({}, [4, 3]), ({"block_bonus": 3}, [6, 3])])
def test_block_adds_one_to_defense(rules, tie_dice):
    assert get_margin(play_brawl(PIT_BRAWL, tie_dice, defender={"guarding": True}, rules=rules)) == 0


@pytest.mark.parametrize(
    ("rules", "tie_dice"),
    [({}, [5, 2, 3]), ({"guard_dice": 0}, [1, 4, 2, 3]), ({"brawl_dice": 3, "guard_dice": 2}, [3, 1, 1, 1])],
)
def test_attack_on_guard_rolls_one_die_less(rules, tie_dice):
    assert get_margin(play_brawl(LEAGUE, tie_dice, defender={"guarding": True}, rules=rules)) == 0


@pytest.mark.parametrize("is_enabled", [False, True])
def test_guard_requires_unmoved_basher(edition, is_enabled):
    game = edition.create_activated_game([make_basher(5, 6)], [], {"guard_after_move": is_enabled})
    assert edition.guard_action in get_legal_names(game)
    assert (edition.guard_action in get_legal_names(play_actions(game, "move N 1", "move S 1"))) == is_enabled


def test_guard_ends_activation_and_lasts_until_next(edition):
    game = play_actions(edition.create_activated_game([make_basher(5, 6)], []), edition.guard_action)
    assert get_phase(game) == "activate"
    skip_activation(begin_round(finish_round(game), 1))
    assert get_basher(game, 0)["guarding"]
    assert not get_basher(play_actions(game, "activate 0"), 0)["guarding"]


@pytest.mark.parametrize("choice", ["stun", "push N"])
def test_stun_or_push_clears_guard(edition, choice):
    game = play_actions(play_brawl(edition, [6, 1, 1], defender={"guarding": True}), choice)
    assert not get_basher(game, 1)["guarding"]


def test_guard_persists_after_won_brawl(edition):
    game = play_actions(play_brawl(edition, [1, 6, 6], defender={"guarding": True}), "stun")
    assert get_basher(game, 1)["guarding"]
