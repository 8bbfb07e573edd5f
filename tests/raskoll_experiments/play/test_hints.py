"""Hints from `expert`."""

import numpy as np
import pytest

import raskoll_agents
import raskoll_env as rk
from raskoll_experiments.play.hints import list_hints
from raskoll_experiments.play.host import Host
from raskoll_experiments.play.seating import load_adviser
from tests.support.play_sessions import build_race, build_rig


def test_hints_rank_a_scoring_move_first():
    position = {"bashers": [[{"square": [5, 13], "carrying": True}], [{"square": [0, 5]}]]}
    game, expert = rk.Game("pit_brawl", seed=0, position=position), raskoll_agents.load("expert", "pit_brawl")
    game.step("activate 0")
    hints = list_hints(game, expert)
    assert {hint["action"]: hint["chance"] for hint in hints} == {"move N 1": 1, "move NE 1": 1, "move NW 1": 1}


def test_adviser_is_the_expert_whatever_the_opponent():
    (host := Host(seed=0)).start_game({"deploy": "fixed", "opponent": "random"})
    while host.session.game.player:
        host.session.advance()
    action_values = raskoll_agents.load("expert", "pit_brawl").action_values(host.session.game.view())[0]
    expected_chances = np.sort(action_values[~np.isnan(action_values)])[::-1][:3]
    assert [hint["chance"] for hint in host.session.list_hints()] == pytest.approx(expected_chances)


def test_hints_are_independent_of_rival_hand_and_future_dice():
    hint_lists = []
    for seed, hand in enumerate([["nitro", "nitro"], ["evasive", "dead_eye"]]):
        race = build_race(build_rig((20, 4), hand=["caltrops"]), build_rig((24, 4), hand=hand), phase="act")
        game = rk.Game("race", race.rules, seed, race.position())
        hint_lists.append(list_hints(game, load_adviser("race", game.rules, None)))
    assert hint_lists[0] == hint_lists[1]
    assert len(hint_lists[0]) == 3
